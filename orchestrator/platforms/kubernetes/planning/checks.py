"""Checks of a tenant on Kubernetes, made before any change."""

from collections.abc import Iterator

from orchestrator.engines import engine_named
from orchestrator.model.errors import Problem
from orchestrator.model.generation import Instance
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.platforms.kubernetes.planning.images import image_warnings
from orchestrator.platforms.kubernetes.planning.objects import scale_policy, title


def claim_faults(name: str, layout: Layout, held: Layout | None, seen: Observation) -> list[Problem]:
    """Kubernetes replaces a deleted claim with an empty one. That heals, unless too many are gone."""
    claims = {
        (host, directory): seen.hosts[host].directories[directory]
        for host in layout.nodes
        for directory in layout.slots(host)
    }
    foreign = [c.real_path for c in claims.values() if c.exists and not (c.mark and c.mark.id == layout.id)]
    if foreign:
        problem = f"the claims {', '.join(foreign)} exist, and are not this tenant's"
        fix = "restore the secrets that they were made with, or use another `namespace`"
        return [Problem(name, problem, fix, "conflict")]
    lost = {key for key, claim in claims.items() if not claim.exists}
    if held and held.deployment_id and engine_named(held.engine).tolerance(held, lost).reads < 0:
        fix = f"check the context, or restore them; `s3fleet destroy {name} --purge-data` starts anew"
        return [Problem(name, "too many of the claims that should hold its data are gone", fix, "drive")]
    return []


def cluster_warnings(instance: Instance, observation: Observation) -> Iterator[str]:
    facts = observation.hosts[instance.layout.nodes[0]]
    if any(title(policy) not in facts.objects for policy in scale_policy()):
        yield (
            "The deployer may not install the admission policy that refuses `kubectl scale` on a pool. "
            "Have a cluster admin apply the scale-policy.yml that `s3fleet render` writes."
        )
    assert instance.tenant.kubernetes
    image = instance.tenant.kubernetes.image.rpartition("/")[2]
    if ":" not in image or image.endswith(":latest"):
        yield f"{instance.tenant.name}'s image has no fixed tag, and its pods must all run one binary."
    yield from image_warnings(instance.tenant, observation)
    if instance.lazy_mounts:
        yield (
            "On Kubernetes, a power cut can undo the last deletes unless the storage class has `dirsync` "
            "under `mountOptions` (docs/durability.md)."
        )
