"""What a pod's status says: whether it runs, and if it cannot, why."""

import re
import zlib
from dataclasses import dataclass

from orchestrator.model import Json
from orchestrator.model.cluster import CONTAINER

_IMAGE_FIX = "check `kubernetes.image` and `pull_secrets`, and that the nodes can reach the registry"
_IMAGE_FAULTS = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
_CONTAINER_FAULTS = ("CreateContainerConfigError", "CreateContainerError")


@dataclass(frozen=True)
class Obstacle:
    problem: str
    fix: str
    may_pass: bool = False  # as when a volume is being provisioned


def container_status(pod: Json) -> Json:
    statuses = pod.get("status", {}).get("containerStatuses", ())
    return next((status for status in statuses if status["name"] == CONTAINER), {"state": {}})


def _condition(pod: Json, kind: str) -> Json:
    return next((each for each in pod.get("status", {}).get("conditions", ()) if each["type"] == kind), {})


def process_id(pod: Json | None) -> int:
    """Like a host's: 0 unless the server runs, and another number after each restart."""
    if pod is None or "deletionTimestamp" in pod["metadata"]:
        return 0
    status = container_status(pod)
    if "running" not in status["state"]:
        return 0
    return zlib.crc32(f"{pod['metadata']['uid']} {status['restartCount']}".encode()) + 1


def has_started(pod: Json) -> bool:
    status = container_status(pod)
    return bool({"running", "terminated"} & status["state"].keys() or status.get("restartCount"))


def is_ready(pod: Json) -> bool:
    return _condition(pod, "Ready").get("status") == "True"


def is_on_lost_node(pod: Json) -> bool:
    """The node controller marks such a pod unready, while the silent kubelet's last word stands."""
    ready, containers = _condition(pod, "Ready"), _condition(pod, "ContainersReady")
    return ready.get("status") == "False" and containers.get("status") == "True" and "reason" not in ready


def obstacle(pod: Json) -> Obstacle | None:
    waiting = container_status(pod)["state"].get("waiting", {})
    if (reason := waiting.get("reason")) in (*_IMAGE_FAULTS, *_CONTAINER_FAULTS):
        fix = _IMAGE_FIX if reason in _IMAGE_FAULTS else "run `s3fleet deploy` again"
        return Obstacle(f"{reason}: {waiting.get('message', '')}", fix)
    scheduled = _condition(pod, "PodScheduled")
    if scheduled.get("reason") == "Unschedulable":
        why = re.split(r" (?:no new claims|preemption:)", scheduled.get("message", ""))[0]
        fix = "add nodes, or see `node_selector`, `tolerations`, `limits` and `spread: preferred`"
        if "volume" in why.lower() and "Insufficient" not in why:  # its own node lacks only that
            fix = "check `storage_class` and `size`, and that volumes are available on enough nodes"
        return Obstacle(f"it cannot be scheduled: {why}", fix, may_pass=True)
    return None
