"""`validate` checks the spec and the inventory, and `render` writes each tenant's files for review.

Both connect to nothing, and need no passphrase.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.model.errors import Faults, Problem, Refusal, refuse_if
from orchestrator.model.generation import Instance
from orchestrator.model.keys import Keys
from orchestrator.model.layout import Build, Layout
from orchestrator.model.results import HostSummary, Result, TenantFiles, ValidateResult
from orchestrator.model.secrets import Authority, TenantSecrets
from orchestrator.model.spec import Tenant
from orchestrator.phases.certificates import addressing_faults, supplied_tls
from orchestrator.phases.edge import read_edge
from orchestrator.planning.endpoints import peer_addresses, summary
from orchestrator.planning.layout.pools import candidates
from orchestrator.planning.takeover import inheriting
from orchestrator.platforms import lay_out_fleet
from orchestrator.run import Run, Selection
from orchestrator.state.files import require_folder, write_atomically

_NO_KEYS = Keys("", "")
_NO_SECRETS = TenantSecrets("", 0, "", _NO_KEYS, _NO_KEYS, Authority("", ""), "")
_UNPINNED = Build("SHA256", "")
_TRUST = "The tenant's CA certificate goes here.\n"


def validate(run: Run, request: Selection) -> ValidateResult:
    layouts, faults = draft_layouts(run, request.tenants)
    refuse_if([*faults.problems, *(() if request.tenants else run.project.spec.misnamed)])
    result, inventory = ValidateResult(), run.connections.inventory
    edge = read_edge(run, with_secrets=False)
    used = set(edge.hosts if edge else ())
    for name, layout in layouts.items():
        tenant, locked = run.project.spec.tenants[name], run.project.lock.get(name)
        entry = result.tenants[name] = summary(layout)
        if edge and tenant.publish:
            edge.publishing(tenant)  # which refuses a name that the certificate lacks
        if tenant.topology == "standalone" and not (locked and locked.nodes == layout.nodes):
            entry.pools[tenant.pools[0].name].hosts = list(candidates(tenant.pools[0], inventory))
        if layout.cluster:
            used.add(layout.cluster.via or "")
        else:
            used.update(layout.gateways, *(pool.hosts for pool in entry.pools.values()))
    for host in (host for host in inventory.hosts.values() if host.name in used):
        result.hosts[host.name] = HostSummary(host.address, host.ssh_port, host.user)
    return result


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


def draft_layouts(run: Run, globs: Collection[str]) -> tuple[dict[str, Layout], Faults]:
    """Of the chosen tenants, with the faults of the rest. All are laid out, as any two may clash."""
    names, faults = run.project.select(globs), run.project.unread(globs)
    for name in names:
        faults.add(name, run.project.spec.bad_files.get(name, ()))
        faults.add(name, store.bad_files if (store := run.project.spec.store_of(name)) else ())
    faults.refuse_if_all(names)
    every, unplaced = dict.fromkeys(run.project.spec.tenants), Faults()
    inventory = run.connections.inventory
    layouts = lay_out_fleet(run.project.spec, inventory, run.project.lock, every, faults=unplaced)
    for name in names:
        faults.add(name, unplaced.get(name, ()))
    for name in [name for name in names if name not in faults]:
        tenant, locked = run.project.spec.tenants[name], run.project.lock.get(name)
        with faults.of(name):
            refuse_if(_certificate_faults(run, tenant, layouts[name]))
        source, pinned = tenant.binary, locked and locked.binary == tenant.binary
        is_read = source.kind == "path" and layouts[name].platform.host_code and not pinned
        if is_read and not run.project.spec.resolve(source.location).is_file():
            problem, fix = f"{source.location} does not exist", "paths start at the spec's folder"
            faults.add(name, [Problem(tenant.where("binary"), problem, fix, "binary")])
    return {name: layouts[name] for name in names if name not in faults}, faults


def _certificate_faults(run: Run, tenant: Tenant, layout: Layout) -> list[Problem]:
    tls, locked = supplied_tls(run, tenant, layout), run.project.lock.get(tenant.name)
    if tls is None and locked and locked.origin:
        # An adopted certificate is in the vault. Without the passphrase, it is left to `plan`.
        with suppress(Refusal):
            secrets = run.project.vault.load(tenant.name)
            tenant = inheriting(tenant, secrets) if secrets else tenant
            tls = supplied_tls(run, replace(tenant, domain=None), layout)
    return addressing_faults(run.connections, tenant, layout, tls.certificate if tls else None)
