"""`render`: each tenant's files, for review. Connects to nothing, and needs no passphrase."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from orchestrator.commands.render.manifests import UNCHECKED, cluster_manifests, tenant_manifests
from orchestrator.model.build import Build
from orchestrator.model.generation import Instance
from orchestrator.model.observation import Observation
from orchestrator.model.results import Result, TenantFiles
from orchestrator.model.secrets import Authority, Keys, TenantSecrets
from orchestrator.phases.drafts import draft_layouts
from orchestrator.planning.endpoints import peer_addresses
from orchestrator.planning.generations import UNIT
from orchestrator.planning.render import render_tenant
from orchestrator.platforms.kubernetes.planning.images import image_faults
from orchestrator.run import Run, Selection
from orchestrator.state.files import require_folder, write_atomically

_NO_KEYS = Keys("", "")
_NO_SECRETS = TenantSecrets("", 0, "", _NO_KEYS, _NO_KEYS, Authority("", ""), "")
_UNPINNED = Build("SHA256", "")
_TRUST = "The tenant's CA certificate goes here.\n"


@dataclass(frozen=True, kw_only=True)
class Render(Selection):
    out: Path


def render(run: Run, request: Render) -> Result[TenantFiles]:
    require_folder(out := request.out)
    result = run.reporter.so_far(Result[TenantFiles]())
    layouts, faults = draft_layouts(run, request.tenants)
    for name in (name for name, layout in layouts.items() if layout.cluster):
        faults.add(name, image_faults(run.project.spec.tenants[name], Observation()))
    faults.refuse_if_all(layouts)
    run.reporter.fail(*faults.problems)
    layouts = {name: layout for name, layout in layouts.items() if name not in faults}
    if any(layout.cluster for layout in layouts.values()):
        run.reporter.warn(UNCHECKED)
    for name, layout in layouts.items():
        tenant, locked, paths = (
            run.project.spec.tenants[name],
            run.project.lock.get(name),
            run.project.paths(name),
        )
        if locked is None:
            run.reporter.warn(
                "Ports and placement of tenants not yet locked are drafts; `s3fleet lock` fixes them."
            )
        pins = list(locked.builds.values()) if locked and locked.binary == tenant.binary else []
        pins = [*layout.builds.values(), *pins]  # a draft has only an image
        caddy_pins = locked.caddy_builds.values() if locked and locked.caddy == run.project.spec.caddy else ()
        drafted = replace(layout, id=layout.id or "ID", origin=locked.origin if locked else None)
        instance = Instance(
            tenant,
            drafted,
            paths,
            _NO_SECRETS,
            addresses=peer_addresses(drafted, run.connections.inventory),
            builds=dict.fromkeys(layout.nodes, pins[0] if pins else _UNPINNED),
            fronts=dict.fromkeys(layout.hosts, next(iter(caddy_pins), _UNPINNED)),
        )
        files = _files(instance)
        for path, text in files.items():
            write_atomically(out / path, re.sub(r"<secret \w+>", "<secret>", text).encode(), 0o644)
        result.tenants[name] = TenantFiles(sorted(str(out / path) for path in files))
    return result


def _files(instance: Instance) -> dict[str, str]:
    name, generations = instance.tenant.name, render_tenant(instance, _TRUST)
    if instance.layout.cluster:
        files = {"manifests.yml": tenant_manifests(instance, generations), **cluster_manifests()}
        return {f"{name}/{file}": text for file, text in files.items()}
    return {
        f"{name}/{quote(host, safe=':')}/{role}/{instance.paths.unit(role) if file == UNIT else file}": text
        for (host, role), generation in generations.items()
        for file, text in generation.shown.items()
    }
