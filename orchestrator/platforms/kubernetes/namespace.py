"""One tenant's namespace, and the manifest and history that it holds."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from pydantic import ValidationError

from orchestrator.model import Json, cluster
from orchestrator.model.layout import Layout
from orchestrator.model.paths import TenantPaths
from orchestrator.platforms.base import T, parsed
from orchestrator.platforms.kubernetes.api import Api, ClusterError
from orchestrator.platforms.kubernetes.planning import objects
from orchestrator.platforms.kubernetes.planning.facts import Snapshot
from orchestrator.threads import in_parallel

VERSION = 1
MANIFEST = "s3fleet-manifest"
_HISTORY = "s3fleet-history"
_HISTORY_BYTES = 512 * 1024  # a ConfigMap holds 1 MiB
_CREATED = "s3fleet/created"
# What `destroy` removes. Claims, the manifest and the history stay.
SERVICE_KINDS = ("StatefulSet", "Service", "PodDisruptionBudget", "NetworkPolicy", "ResourceQuota", "Secret")


def stored(kind: type[T], value: object) -> T:
    """A value that comes from the manifest."""
    try:
        return parsed(kind, value)
    except ValidationError:
        raise ClusterError(f"ConfigMap {MANIFEST} is damaged", "restore it from a backup") from None


def layout_in(manifest: Json) -> Layout:
    return stored(Layout, manifest.get("layout"))


def read_document(title: str, text: str | None, fix: str = "restore it from a backup") -> Json:
    try:
        document: Json = json.loads(text or "")
        newer = document["version"] > VERSION
    except (KeyError, TypeError, ValueError):
        raise ClusterError(f"{title} is damaged", fix) from None
    if newer:
        raise ClusterError(f"{title} was written by a newer s3fleet", "upgrade s3fleet", "newer")
    return document


@dataclass
class Namespace:
    api: Api
    name: str
    paths: TenantPaths
    timeout: float
    tick: Callable[[str], None]
    locked_cluster: str | None = None

    def get(self, kind: str, name: str) -> Json | None:
        return self.api.get(kind, self.name, name)

    def every(self, kind: str, **selectors: str) -> list[Json]:
        return self.api.every(kind, self.name, **selectors)

    def ours(self, kind: str) -> list[Json]:
        return self.every(kind, labelSelector=f"{cluster.TENANT_LABEL}={self.paths.tenant}")

    def delete(self, found: Json) -> None:
        self.api.delete(found["kind"], self.name, found["metadata"]["name"], found["metadata"]["uid"])

    def named(self, name: str) -> Json:
        return {"name": name, "namespace": self.name, "labels": objects.MANAGED}

    def itself(self) -> Json | None:
        return self.api.get("Namespace", "", self.name)

    def ensure(self) -> None:
        if self.itself() is None:
            made = objects.namespace(self.paths, self.name)
            made["metadata"]["annotations"][_CREATED] = "true"
            self.api.save(made)

    def was_made_by_us(self) -> bool:
        return _CREATED in (self.itself() or {}).get("metadata", {}).get("annotations", {})

    def snapshot(self, *kinds: str) -> Snapshot:
        """Secrets by label: the namespace may hold others, such as those for pulling images."""
        lists = in_parallel(lambda kind: self.ours(kind) if kind == "Secret" else self.every(kind), kinds)
        manifest, _ = self._document(MANIFEST)
        found = {objects.title(each): each for items in lists for each in items}
        return Snapshot(self.paths, manifest, layout_in(manifest) if manifest else None, found)

    def _document(self, name: str) -> tuple[Json | None, Json]:
        """Its content, and the metadata with which saving it fails if another has saved meanwhile."""
        found = self.get("ConfigMap", name)
        if found is None:
            return None, self.named(name)
        text = found.get("data", {}).get("document.json")
        return read_document(f"ConfigMap {name}", text), found["metadata"]

    def _save(self, document: Json, metadata: Json) -> None:
        data = {"document.json": json.dumps({**document, "version": VERSION}, indent=1, sort_keys=True)}
        self.api.save({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})

    def planned_manifest(self, revision: int) -> Json:
        """The manifest to edit, provided that it is still the one that the plan was made from."""
        blank = {"revision": 0, "state": "active", "pools": {}, "images": {}}
        manifest: Json = self._document(MANIFEST)[0] or blank
        if manifest["revision"] != revision:
            problem = "another run changed this tenant after the plan was made"
            raise ClusterError(problem, "run the command again")
        return manifest

    def revision(self) -> int:
        return int((self._document(MANIFEST)[0] or {"revision": 0})["revision"])

    def save_manifest(self, manifest: Json) -> None:
        stored, metadata = self._document(MANIFEST)
        if (stored["revision"] if stored else 0) != manifest["revision"]:
            raise ClusterError("another run changed this tenant meanwhile", "run the command again")
        manifest["revision"] += 1
        self._save(manifest, metadata)

    def history(self) -> list[Json]:
        return list((self._document(_HISTORY)[0] or {}).get("entries", ()))

    def add_history(self, added: list[Json]) -> None:
        document, metadata = self._document(_HISTORY)
        entries = [*(document or {}).get("entries", ()), *added]
        while len(json.dumps(entries, indent=1)) > _HISTORY_BYTES:
            entries = entries[len(entries) // 2 + 1 :]
        self._save({"entries": entries}, metadata)
