"""Tries a new image or pool before any server depends on it, so that a mistake costs no outage."""

import re
import secrets
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from orchestrator.model import Json
from orchestrator.model.layout import Layout
from orchestrator.platforms.kubernetes.api import ClusterError
from orchestrator.platforms.kubernetes.namespace import Namespace
from orchestrator.platforms.kubernetes.planning import workload
from orchestrator.platforms.kubernetes.planning.pod_state import container_status, has_started
from orchestrator.platforms.kubernetes.planning.trial_pods import TRIAL_LABEL, image_trial, room_trial
from orchestrator.platforms.kubernetes.waiting import await_pods, delete_claims, until

_BANNER = re.compile(r"(\w+) version RELEASE\.(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\dZ)")


def clear_trials(space: Namespace) -> None:
    for pod in space.every("Pod", labelSelector=TRIAL_LABEL):
        space.delete(pod)


def _create(space: Namespace, pod: Json) -> None:
    def lacking() -> list[str]:
        try:
            space.api.save(pod)
        except ClusterError as error:
            if 'serviceaccount "default" not found' not in error.problem:
                raise
            return ["the new namespace's service account"]
        return []

    until(space, "appear", lacking)


@contextmanager
def _running(space: Namespace, pods: list[Json], complaint: str) -> Iterator[None]:
    try:
        clear_trials(space)  # of a run that was killed
        for pod in pods:
            _create(space, pod)
        yield
    except ClusterError as error:
        problem = re.sub(r"pod trial-\w+: ", "", error.problem)
        raise ClusterError(f"{complaint}, so no server was changed: {problem}", error.fix) from None
    finally:
        clear_trials(space)


def _name() -> str:
    return f"trial-{secrets.token_hex(4)}"


def check_image(space: Namespace, record: Json, nodes: Collection[str]) -> list[str]:
    """On each of the nodes, which pulls it there. Returns its product and release, if it names them."""
    image, arguments = record["build"]["image"], record["check"]
    places: list[str | None] = [*nodes] or [None]
    pods = [image_trial(_name(), space.name, record["template"], arguments, node) for node in places]
    names, banners = [pod["metadata"]["name"] for pod in pods], set()
    with _running(space, pods, f"image {image} cannot run"):
        await_pods(space, dict.fromkeys(names), lambda p: p["status"].get("phase") in ("Succeeded", "Failed"))
        for name in names:
            pod, said = space.get("Pod", name) or {}, space.api.log(space.name, name, tailLines=20)
            if pod.get("status", {}).get("phase") != "Succeeded":
                ending = container_status(pod)["state"].get("terminated") or pod.get("status", {})
                reason = said.strip() or ending.get("message") or ending.get("reason")
                fix = "use an image whose entrypoint is the server"
                raise ClusterError(f"`{' '.join(arguments)}` failed: {reason}", fix)
            banners.add(found.groups() if (found := _BANNER.search(said)) else ())
    if len(banners) > 1:
        raise ClusterError(f"the nodes have different releases under {image}", "name the image by its digest")
    return list(banners.pop())


def check_room(space: Namespace, layout: Layout, records: Mapping[str, Json]) -> None:
    """Binds the claims of new pools, given by name. Once servers list a pool, they cannot run without it."""
    pods, wanted = [], []
    for pool in (pool for pool in layout.pools if pool.name in records):
        template, arguments = records[pool.name]["template"], records[pool.name]["check"]
        pods += [room_trial(_name(), space.name, template, arguments, pool, host) for host in pool.hosts]
        wanted += workload.claims(space.paths, layout, pool)
    existing = space.every("PersistentVolumeClaim")
    bound = {claim["metadata"]["name"] for claim in existing if claim["status"].get("phase") != "Pending"}
    # No server has had these, and they would outlive a corrected `size` or `storage_class`.
    fresh = {name: claim for claim in wanted if (name := claim["metadata"]["name"]) not in bound}
    clear_trials(space)
    delete_claims(space, layout.id, fresh.__contains__)
    try:
        for claim in fresh.values():
            space.api.save(claim)
        with _running(space, pods, f"there is no room for pool {' and '.join(records)}"):
            await_pods(space, dict.fromkeys(pod["metadata"]["name"] for pod in pods), has_started)
    except ClusterError:
        delete_claims(space, layout.id, fresh.__contains__)
        raise
