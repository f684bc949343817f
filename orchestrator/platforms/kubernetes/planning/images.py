"""Which images may face clients. No front runs in a pod, so nothing guards a server with known holes."""

import re
from collections.abc import Iterator, Sequence

from orchestrator.engines import engine_named
from orchestrator.model.errors import Problem
from orchestrator.model.layout import ANY_CPU, Build
from orchestrator.model.observation import Observation
from orchestrator.model.spec import Tenant
from orchestrator.planning.generations import in_service

REMEDY = (
    "nothing guards a pod, so pack Silo under a new tag, with `binary: {conda: latest, package: silo}` and "
    "`s3fleet image`; or set `accept_known_holes: true`, if you trust everyone who can reach the tenant"
)
_DATE = re.compile(r"(?<![0-9a-z])(20\d\d)[.-](0[1-9]|1[0-2])[.-]([0-3]\d)(?!\d)")


def holes(engine: str, image: str, said: Sequence[str] | None) -> str | None:
    """Why the image counts as affected. `said` is its product and release, or None until it is tried."""
    is_affected = engine_named(engine).has_known_holes
    if said is None:
        # Whatever the product, an image cannot hold a fix that is newer than the date in its tag.
        date = _DATE.search(image.partition("@")[0].rpartition("/")[2].partition(":")[2])
        if date and is_affected(Build("", ANY_CPU, "silo", "-".join(date.groups()))):
            return f"the tag of {image} is older than the fixes for known security holes"
    elif is_affected(Build("", ANY_CPU, *said)):
        if said:
            return f"{image} is {' '.join(said)}, which has known security holes"
        return f"{image} does not name its release, so it may have known security holes"
    return None


def _said(name: str, image: str, observation: Observation) -> Sequence[str] | None:
    newest = observation.newest(name)
    return newest.images.get(image) if newest else None


def wanted_holes(tenant: Tenant, observation: Observation) -> str | None:
    """Those of the spec's image, as far as can be told without running it."""
    assert tenant.kubernetes
    image = tenant.kubernetes.image
    return holes(tenant.engine, image, _said(tenant.name, image, observation))


def deployed_holes(name: str, observation: Observation) -> str | None:
    """Those of the image that its pods run, or would start with. None for a tenant on hosts."""
    newest = observation.newest(name)
    for generation in in_service(name, observation):
        image = generation.build and generation.build.image
        if newest and image and (why := holes(newest.layout.engine, image, newest.images.get(image, ()))):
            return why
    return None


def image_faults(tenant: Tenant, observation: Observation) -> list[Problem]:
    why = None if tenant.accept_known_holes else wanted_holes(tenant, observation)
    return [Problem(tenant.where("kubernetes", "image"), why, REMEDY, "unsafe")] if why else []


def exposure(name: str, accepted: bool) -> str:
    start = f"{name}'s image has known security holes, such as writes without the secret key"
    return f"{start}, and runs unguarded under `accept_known_holes`." if accepted else f"{start}: {REMEDY}."


def image_warnings(tenant: Tenant, observation: Observation) -> Iterator[str]:
    assert tenant.kubernetes
    name, image = tenant.name, tenant.kubernetes.image
    if wanted_holes(tenant, observation):
        if tenant.accept_known_holes:
            yield exposure(name, accepted=True)
    elif _said(name, image, observation) is None:
        verdict = (
            "With `accept_known_holes`, `deploy` runs it even if it has known security holes."
            if tenant.accept_known_holes
            else "`deploy` asks it for its release first, and refuses it if it has known security holes."
        )
        yield f"{name}'s image has not been tried. {verdict}"
        newest = observation.newest(name)
        if newest and any("minio" in said[:1] for said in newest.images.values()):
            yield f"If {image} is Silo, {name} leaves MinIO for good: s3fleet refuses the way back."
