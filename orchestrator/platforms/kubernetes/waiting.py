"""Waits for pods. What will not come right by itself is explained at once, not after a time-out."""

import time
from collections.abc import Callable, Collection, Mapping

from orchestrator.model import Json, cluster
from orchestrator.platforms.kubernetes.api import ClusterError
from orchestrator.platforms.kubernetes.namespace import Namespace
from orchestrator.platforms.kubernetes.planning.objects import title
from orchestrator.platforms.kubernetes.planning.pod_state import Obstacle, obstacle

_PAUSE = 0.25
# For the scheduler to try again once a volume is bound or an old pod has gone.
_GRACE_SECONDS = 8
# Pulling an image or making a volume is slow, and says so when it fails.
_PATIENCE = 4
_UNDER_WAY = ("TriggeredScaleUp", "Nominated", "Provisioning", "ExternalProvisioning")


def until(space: Namespace, what: str, pending: Callable[[], Collection[str]]) -> None:
    limit = space.timeout * _PATIENCE
    deadline = time.monotonic() + limit
    while left := pending():
        if time.monotonic() > deadline:
            problem = f"{', '.join(sorted(left))} did not {what} in {limit:g} s"
            raise ClusterError(problem, f"see `kubectl -n {space.name} get events`, or raise --timeout")
        space.tick(f"waiting for {', '.join(sorted(left))} to {what}")
        time.sleep(_PAUSE)


def delete_claims(space: Namespace, tenant_id: str, is_meant: Callable[[str], bool]) -> None:
    """Only those that carry the tenant's mark. `is_meant` is given their names."""

    def left() -> list[Json]:
        marked = space.every("PersistentVolumeClaim", labelSelector=f"{cluster.ID_LABEL}={tenant_id}")
        return [claim for claim in marked if is_meant(claim["metadata"]["name"])]

    for claim in left():
        space.delete(claim)
    until(space, "go", lambda: list(map(title, left())))


def await_pods(space: Namespace, replaced: Mapping[str, str | None], is_done: Callable[[Json], bool]) -> None:
    """`replaced` gives each pod's name and the uid of its predecessor, if it had one."""
    stuck_since: dict[str, float] = {}
    began = space.api.now() - _GRACE_SECONDS  # claims are made a little before their pods

    def pending() -> list[str]:
        pods = {pod["metadata"]["name"]: pod for pod in space.every("Pod")}
        left = []
        for name, old in replaced.items():
            pod = pods.get(name)
            new = pod if pod and pod["metadata"]["uid"] != old else None
            if new and is_done(new):
                continue
            left.append(name)
            found = obstacle(new) if new else None
            if found and not found.may_pass:
                raise ClusterError(f"pod {name}: {found.problem}", found.fix)
            if not found and pod:
                stuck_since.pop(name, None)
            elif time.monotonic() - stuck_since.setdefault(name, time.monotonic()) > _GRACE_SECONDS:
                _explain(space, name, new, found, began)
                del stuck_since[name]
        return left

    until(space, "start", pending)


def _explain(space: Namespace, name: str, pod: Json | None, found: Obstacle | None, since: float) -> None:
    """Returns if something is being done about it."""
    volumes = pod["spec"].get("volumes", ()) if pod else ()
    claims = [v["persistentVolumeClaim"]["claimName"] for v in volumes if "persistentVolumeClaim" in v]
    subjects = {name, *claims} if pod else {cluster.pool_of(f"/{name}")}
    stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(since))
    events = [
        event
        for event in space.every("Event")
        if event["involvedObject"].get("name") in subjects
        and (event.get("lastTimestamp") or event.get("eventTime") or "") >= stamp
    ]
    for event in events:
        if event.get("reason") in ("FailedCreate", "ProvisioningFailed", "FailedBinding"):
            subject = f"{event['involvedObject']['kind']} {event['involvedObject']['name']}"
            fix = found.fix if found else "correct what it names, then run the command again"
            raise ClusterError(f"{subject} is stuck: {event.get('message')}", fix)
    if found and not any(event.get("reason") in _UNDER_WAY for event in events):
        statuses = {c: (space.get("PersistentVolumeClaim", c) or {}).get("status", {}) for c in claims}
        unbound = [claim for claim, status in statuses.items() if status.get("phase") != "Bound"]
        is_the_cause = unbound and "volume" in found.problem.lower()
        about = f" Its claim {unbound[0]} is pending." if is_the_cause else ""
        raise ClusterError(f"pod {name}: {found.problem}{about}", found.fix)
