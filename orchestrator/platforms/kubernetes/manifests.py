"""A cloud-scale tenant's objects as YAML, for review."""

import json
from collections.abc import Iterable

from orchestrator.model import Json
from orchestrator.model.generation import Instance
from orchestrator.model.paths import SERVER
from orchestrator.planning.generations import ENV, UNIT, Generations
from orchestrator.platforms.kubernetes.planning import objects, workload
from orchestrator.resources import TEMPLATES
from orchestrator.spec.syntax import as_yaml

UNCHECKED = "manifests.yml is for review: only `s3fleet deploy` checks its image for known security holes."


def _as_yaml(documents: Iterable[Json]) -> str:
    return as_yaml(documents, explicit_start=True, allow_unicode=True)


def _masked(secret: Json, shown: dict[str, str]) -> Json:
    return {key: value for key, value in secret.items() if key != "data"} | {"stringData": shown}


def tenant_manifests(instance: Instance, generations: Generations) -> str:
    paths, layout = instance.paths, instance.layout
    pair = dict.fromkeys(("tls.crt", "tls.key"), "<secret>")
    found = [*objects.surroundings(instance), _masked(workload.tls_secret(paths, layout, "", ""), pair)]
    for pool in layout.pools:
        generation = generations[pool.hosts[0], SERVER]
        assert generation.contents
        template, env = json.loads(generation.contents[UNIT]), json.loads(generation.contents[ENV])
        shown = {
            name: "<secret>" if "<secret " in generation.settings[name] else text
            for name, text in env.items()
        }
        secret = workload.generation_secret(paths, layout, generation.id, {})
        found.append(_masked(secret, {**shown, workload.TRUST: generation.trust}))
        found.append(workload.stateful_set(paths, layout, pool, template))
    found += filter(None, [workload.resource_quota(paths, layout, template)])
    return f"# {UNCHECKED}\n{_as_yaml(filter(None, found))}"


def cluster_manifests() -> dict[str, str]:
    """What a cluster admin applies, once for all tenants."""
    rbac = (TEMPLATES / "kubernetes" / "rbac.yml").read_text()
    return {"rbac.yml": rbac, "scale-policy.yml": _as_yaml(objects.scale_policy())}
