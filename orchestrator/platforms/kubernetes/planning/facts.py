"""A namespace's objects, read as the facts that a host would give. One set for each pod."""

import base64
import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from orchestrator.model import Json, cluster
from orchestrator.model.layout import Layout, Pool
from orchestrator.model.paths import SERVER, TenantPaths
from orchestrator.platforms.kubernetes.planning import drift, pod_state, workload
from orchestrator.platforms.kubernetes.planning.objects import title

RECORD = "generation.json"  # in a generation's Secret; no variable's name has a dot


def decoded(secret: Json | None, key: str) -> str | None:
    value = (secret or {}).get("data", {}).get(key)
    return None if value is None else base64.b64decode(value).decode(errors="replace")


@dataclass
class Snapshot:
    paths: TenantPaths
    manifest: Json | None
    layout: Layout | None
    objects: Mapping[str, Json]  # by title

    @cached_property
    def records(self) -> dict[str, Json]:
        """By generation. A damaged one counts as missing."""
        records = {}
        for secret in (found for name, found in self.objects.items() if name.startswith("Secret ")):
            with suppress(KeyError, TypeError, ValueError):
                record = json.loads(decoded(secret, RECORD) or "")
                if record["template"]:
                    records[record["id"]] = record
        return records

    def pod(self, host: str) -> Json | None:
        return self.objects.get(f"Pod {cluster.pod_of(host)}")

    def directory(self, host: str, directory: str) -> Json:
        name = cluster.claim_name(host, directory)
        claim = self.objects.get(f"PersistentVolumeClaim {name}")
        owner = (claim or {}).get("metadata", {}).get("labels", {}).get(cluster.ID_LABEL)
        slot = cluster.slot_of(host, directory)
        mark = owner and {"fleet": self.paths.fleet, "tenant": self.paths.tenant, "id": owner, "slot": slot}
        return {"real_path": name, "device": name, "exists": bool(claim), "empty": not claim, "mark": mark}

    def installed(self, host: str) -> Json | None:
        if not (self.manifest and self.layout and host in self.layout.nodes):
            return None
        pool = next(pool for pool in self.layout.pools if host in pool.hosts)
        tls = self.objects.get(f"Secret {cluster.TLS_SECRET}")
        key = decoded(tls, "tls.key")
        ids = self.manifest["pools"].get(pool.name)
        return {
            **self.manifest,
            "host": host,
            "directories": pool.directories,
            "certificate": decoded(tls, "tls.crt"),
            "key_digest": key and hashlib.sha256(key.encode()).hexdigest(),
            "services": {SERVER: self._service(host, pool, ids)} if ids else {},
        }

    def _service(self, host: str, pool: Pool, ids: Json) -> Json:
        pod = self.pod(host)
        running = pod["metadata"].get("labels", {}).get(cluster.GENERATION_LABEL, "") if pod else ""
        names = {*ids.values(), running} & self.records.keys()
        return {
            **ids,
            "running": running,
            "pid": pod_state.process_id(pod),
            "generations": {name: self.records[name] for name in names},
            "edits": self._edits(pool, ids["active"]),
            "started_edited": bool(pod and running in names and _was_edited(pod, self.records[running])),
        }

    def _edits(self, pool: Pool, active: str) -> list[str]:
        assert self.manifest and self.layout
        if active not in self.records:
            return [f"Secret {workload.secret_name(active)} is missing"]
        template = self.records[active]["template"]
        wanted = [workload.stateful_set(self.paths, self.layout, pool, template)]
        # The quota is lifted while pods change, since old and new ones may not both fit it.
        if not self.manifest.get("pending"):
            wanted += filter(None, [workload.resource_quota(self.paths, self.layout, template)])
        edits = []
        for each in wanted:
            if title(each) not in self.objects:
                edits.append(f"{title(each)} is missing")
            elif self.manifest["state"] == "stopped" and each["kind"] == "StatefulSet":
                edits.append(f"{title(each)} is scaled to zero")
            elif fields := drift.edited_fields(each, self.objects[title(each)]):
                edits.append(f"{title(each)} was edited ({fields})")
        return edits


def _was_edited(pod: Json, record: Json) -> bool:
    """Only in what its peers would notice: admission may add sidecars, mounts and other variables."""
    wanted = record["template"]["spec"]["containers"][0]
    found: Json = next((each for each in pod["spec"]["containers"] if each["name"] == wanted["name"]), {})
    names = {variable["name"] for variable in wanted["env"]}
    prefixes = tuple({name.partition("_")[0] + "_" for name in names if "_" in name})
    env = [
        each for each in found.get("env", ()) if each["name"] in names or each["name"].startswith(prefixes)
    ]
    # Admission may also point an image at a mirror.
    images = {each.get("image", "").rpartition("/")[2] for each in (found, wanted)}
    if len(images) > 1 or found.get("args") != wanted["args"]:
        return True
    return any(drift.differing(wanted["env"], env, ("env",)))
