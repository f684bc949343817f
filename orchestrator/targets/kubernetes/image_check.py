"""Runs a new image once before any server does: a typo or a downgrade then costs no outage."""

import re
import secrets
from collections.abc import Collection

from orchestrator.adapters.kubernetes.api import ClusterError
from orchestrator.model.events import Json
from orchestrator.planning.kubernetes.pod_state import container_status
from orchestrator.planning.kubernetes.workload import image_check
from orchestrator.targets.kubernetes.namespace import Namespace
from orchestrator.targets.kubernetes.waiting import await_pods

_BANNER = re.compile(r"(\w+) version RELEASE\.(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\dZ)")


def _clear(space: Namespace) -> None:
    for pod in space.every("Pod", labelSelector="s3fleet/check"):
        space.delete(pod)


def check_image(space: Namespace, template: Json, arguments: list[str], nodes: Collection[str]) -> list[str]:
    """On each of the nodes, which pulls it there. Returns its product and release, if it names them."""
    image = template["spec"]["containers"][0]["image"]
    pods = {f"image-check-{secrets.token_hex(4)}": node for node in nodes or [None]}  # type: ignore[list-item]
    try:
        for name, node in pods.items():
            space.api.save(image_check(name, space.name, template, arguments, node))
        await_pods(
            space, dict.fromkeys(pods), lambda pod: pod["status"].get("phase") in ("Succeeded", "Failed")
        )
        banners = set()
        for name in pods:
            pod, said = space.get("Pod", name) or {}, space.api.log(space.name, name, tailLines=20)
            if pod.get("status", {}).get("phase") != "Succeeded":
                ending = container_status(pod)["state"].get("terminated") or pod.get("status", {})
                reason = said.strip() or ending.get("message") or ending.get("reason")
                raise ClusterError(
                    f"`{' '.join(arguments)}` failed: {reason}", "use an image whose entrypoint is the server"
                )
            banners.add(found.groups() if (found := _BANNER.search(said)) else ())
    except ClusterError as error:
        problem = re.sub(r"^pod image-check-\w+: ", "", error.problem)
        raise ClusterError(
            f"image {image} cannot run, so no server was changed: {problem}", error.fix
        ) from None
    finally:
        _clear(space)
    if len(banners) > 1:
        raise ClusterError(f"the nodes have different releases under {image}", "name the image by its digest")
    return list(banners.pop())
