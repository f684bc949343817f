"""`render`: each tenant's files, for review. Connects to nothing, and needs no passphrase."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.model.build import Build
from orchestrator.model.generation import Instance
from orchestrator.model.layout import Layout
from orchestrator.model.results import Result, TenantFiles
from orchestrator.model.secrets import Authority, Keys, TenantSecrets
from orchestrator.phases.drafts import draft_layouts
from orchestrator.planning.endpoints import peer_addresses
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
    result, rendered = run.reporter.so_far(Result[TenantFiles]()), {}
    layouts, faults = draft_layouts(run, request.tenants)
    for name, layout in layouts.items():
        platform, instance = run.connections.platforms.of(layout), _drafted(run, name, layout)
        with faults.of(name):
            rendered[name] = platform.review(instance, platform.render(instance, _TRUST))
    faults.refuse_if_all(layouts)
    run.reporter.fail(*faults.problems)
    if rendered.keys() - run.project.lock.keys():
        run.reporter.warn(
            "Ports and placement of tenants not yet locked are drafts; `s3fleet lock` fixes them."
        )
    for name, files in rendered.items():
        for path, text in files.items():
            write_atomically(out / name / path, re.sub(r"<secret \w+>", "<secret>", text).encode(), 0o644)
        result.tenants[name] = TenantFiles(sorted(str(out / name / path) for path in files))
    return result


def _drafted(run: Run, name: str, layout: Layout) -> Instance:
    tenant, locked = run.project.spec.tenants[name], run.project.lock.get(name)
    pins = list(locked.builds.values()) if locked and locked.binary == tenant.binary else []
    pins = [*layout.builds.values(), *pins]  # a draft has only an image
    caddy_pins = locked.caddy_builds.values() if locked and locked.caddy == run.project.spec.caddy else ()
    drafted = replace(layout, id=layout.id or "ID", origin=locked.origin if locked else None)
    return Instance(
        tenant,
        drafted,
        run.project.paths(name),
        _NO_SECRETS,
        addresses=peer_addresses(drafted, run.connections.inventory),
        builds=dict.fromkeys(layout.nodes, pins[0] if pins else _UNPINNED),
        fronts=dict.fromkeys(layout.hosts, next(iter(caddy_pins), _UNPINNED)),
    )
