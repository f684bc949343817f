"""Layouts from the spec, the inventory and the lock file alone, for commands that connect to nothing."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from orchestrator.model.errors import Faults, Problem, Refusal, refuse_if
from orchestrator.model.layout import Layout
from orchestrator.model.spec import Tenant
from orchestrator.phases.certificates import addressing_faults, supplied_tls
from orchestrator.planning.takeover import inheriting
from orchestrator.platforms import lay_out_fleet
from orchestrator.run import Run


def draft_layouts(run: Run, globs: Collection[str]) -> tuple[dict[str, Layout], Faults]:
    """Of the chosen tenants, with the faults of the rest. All are laid out, as any two may clash."""
    names, faults = run.project.select(globs), Faults()
    for name in names:
        faults.add(name, run.project.spec.bad_files.get(name, ()))
    faults.refuse_if_all(names)
    every = dict.fromkeys(run.project.spec.tenants)
    layouts = lay_out_fleet(run.project.spec, run.connections.inventory, run.project.lock, every)
    for name in [name for name in names if name not in faults]:
        tenant, locked = run.project.spec.tenants[name], run.project.lock.get(name)
        with faults.of(name):
            refuse_if(_certificate_faults(run, tenant, layouts[name]))
        source, pinned = tenant.binary, locked and locked.binary == tenant.binary
        is_read = source.kind == "path" and layouts[name].platform.host_code and not pinned
        if is_read and not run.project.spec.resolve(source.location).is_file():
            problem = f"{source.location} does not exist"
            faults.add(
                name, [Problem(tenant.where("binary"), problem, "paths start at the spec's folder", "binary")]
            )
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
