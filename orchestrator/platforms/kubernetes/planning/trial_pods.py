"""Pods that only print the server's release. They meet a change's obstacles before any server does."""

from orchestrator.model import Json, cluster
from orchestrator.model.layout import Pool
from orchestrator.platforms.kubernetes.planning.objects import make

TRIAL_LABEL = "s3fleet/trial"
_SPREADING = ("affinity", "topologySpreadConstraints")
_SHARED = (
    "automountServiceAccountToken",
    "enableServiceLinks",
    "securityContext",
    "imagePullSecrets",
    "tolerations",
)


def _trial(name: str, namespace: str, template: Json, purpose: str, spec: Json, container: Json) -> Json:
    """No Service selects it, and its deadline keeps it out of the quota."""
    server = template["spec"]["containers"][0]
    kept = {key: server[key] for key in ("name", "image", "imagePullPolicy", "securityContext")}
    spec = {
        **{key: template["spec"][key] for key in _SHARED},
        "activeDeadlineSeconds": 1800,
        "terminationGracePeriodSeconds": 0,
        "containers": [kept | container],
        **spec,
    }
    metadata = {"name": name, "namespace": namespace, "labels": {TRIAL_LABEL: purpose}}
    return make("Pod", metadata, spec=spec)


def image_trial(name: str, namespace: str, template: Json, arguments: list[str], node: str | None) -> Json:
    place = {"nodeName": node} if node else {"nodeSelector": template["spec"]["nodeSelector"]}
    spec = {**place, "restartPolicy": "Never"}
    return _trial(name, namespace, template, "image", spec, {"args": arguments})


def _among(value: object, labels: Json) -> object:
    """The same rules for spreading, applied to other pods."""
    if isinstance(value, dict):
        return {key: labels if key == "matchLabels" else _among(each, labels) for key, each in value.items()}
    return [_among(each, labels) for each in value] if isinstance(value, list) else value


def room_trial(
    name: str, namespace: str, template: Json, arguments: list[str], pool: Pool, host: str
) -> Json:
    """Is scheduled as the server would be, with its claims. It restarts, so it keeps its place."""
    purpose, wanted = f"room-{pool.name}", template["spec"]
    claims = {cluster.volume_of(path): cluster.claim_name(host, path) for path in pool.directories}
    spec = {
        **{key: _among(wanted[key], {TRIAL_LABEL: purpose}) for key in _SPREADING},
        "nodeSelector": wanted["nodeSelector"],
        "restartPolicy": "Always",
        "volumes": [{"name": key, "persistentVolumeClaim": {"claimName": claims[key]}} for key in claims],
    }
    container = {
        "args": arguments,
        "resources": wanted["containers"][0]["resources"],
        "volumeMounts": [{"name": volume, "mountPath": f"/{volume}"} for volume in claims],
    }
    return _trial(name, namespace, template, purpose, spec, container)
