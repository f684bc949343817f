"""The run's lease on a tenant, as a Lease in its namespace. It lapses when its heartbeats stop."""

import json
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime

from orchestrator.model import Json
from orchestrator.model.observation import Lease
from orchestrator.platforms.base import parsed
from orchestrator.platforms.kubernetes.api import ClusterError, tolerating
from orchestrator.platforms.kubernetes.namespace import VERSION, Namespace, read_document

_NAME = "s3fleet"
_HOLDER = "s3fleet/holder"
_CONFLICT = 409
_ATTEMPTS = 5


def _holder(space: Namespace, found: Json | None) -> Lease | None:
    if found is None or _HOLDER not in found["metadata"].get("annotations", {}):
        return None
    title, fix = f"Lease {_NAME}", f"if no run is under way, delete it from namespace {space.name}"
    try:
        lease = parsed(Lease, read_document(title, found["metadata"]["annotations"][_HOLDER], fix))
        silent = space.api.now() - datetime.fromisoformat(found["spec"]["renewTime"]).timestamp()
    except (KeyError, ValueError):
        raise ClusterError(f"{title} is damaged", fix) from None
    return replace(lease, silent_for=silent) if silent < lease.ttl else None


def current(space: Namespace) -> Lease | None:
    return _holder(space, space.get("Lease", _NAME))


def _write(space: Namespace, metadata: Json, spec: Json) -> bool:
    """False if another wrote it since it was read."""
    now = datetime.fromtimestamp(space.api.now(), UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata}
    with tolerating(_CONFLICT):
        space.api.save({**lease, "spec": {**spec, "renewTime": now}})
        return True
    return False


def acquire(space: Namespace, lease: Lease, dead_tokens: list[str]) -> Lease | None:
    """Takes the lease, or returns its holder's."""
    space.ensure()
    for _ in range(_ATTEMPTS):
        found = space.get("Lease", _NAME)
        held = _holder(space, found)
        if held and held.token not in (lease.token, *dead_tokens):
            return held
        metadata = {
            **(found["metadata"] if found else space.named(_NAME)),
            "annotations": {_HOLDER: json.dumps({**asdict(lease), "version": VERSION})},
        }
        if _write(space, metadata, {"holderIdentity": lease.token, "leaseDurationSeconds": lease.ttl}):
            return None
    raise ClusterError("its Lease keeps changing hands", "run the command again")


def renew(space: Namespace, token: str) -> None:
    """Comes before every write. The run's own heartbeat may get in between, hence the attempts."""
    for _ in range(_ATTEMPTS):
        found = space.get("Lease", _NAME)
        if found is None or found["spec"].get("holderIdentity") != token:
            break
        if _write(space, found["metadata"], found["spec"]):
            return
    raise ClusterError("this run lost the lease, so nothing more was written", "run the command again")


def release(space: Namespace, token: str) -> None:
    with suppress(ClusterError):  # then it lapses
        found = space.get("Lease", _NAME)
        if found and found["spec"].get("holderIdentity") == token:
            space.delete(found)
