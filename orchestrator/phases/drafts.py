"""Layouts from the spec, the inventory and the lock file alone, for commands that connect to nothing."""

from contextlib import suppress
from dataclasses import replace

from orchestrator.model.errors import Faults, Problem, Refusal, refuse_if
from orchestrator.model.layout import Layout
from orchestrator.model.spec import Tenant
from orchestrator.phases.certificates import addressing_faults, supplied_tls
from orchestrator.planning.layout.lay_out import lay_out
from orchestrator.planning.takeover import inheriting
from orchestrator.run import Fleet


def draft_layouts(fleet: Fleet) -> dict[str, Layout]:
    layouts, faults = sound_drafts(fleet)
    refuse_if(faults.problems)
    return layouts


def sound_drafts(fleet: Fleet) -> tuple[dict[str, Layout], Faults]:
    """Of the tenants that -t picks, with the faults of the rest. All are laid out, as any two may clash."""
    names, faults = fleet.select(), Faults()
    for name in names:
        faults.add(name, fleet.spec.bad_files.get(name, ()))
    faults.refuse_if_all(names)
    layouts = lay_out(fleet.spec, fleet.spec.tenants, fleet.inventory, fleet.lock, None)
    for name in [name for name in names if name not in faults]:
        tenant, locked = fleet.spec.tenants[name], fleet.lock.get(name)
        with faults.of(name):
            refuse_if(_certificate_faults(fleet, tenant, layouts[name]))
        source, pinned = tenant.binary, locked and locked.binary == tenant.binary
        if (
            source.kind == "path"
            and not (pinned or tenant.kubernetes)
            and not fleet.spec.resolve(source.location).is_file()
        ):
            problem = f"{source.location} does not exist"
            faults.add(
                name, [Problem(tenant.where("binary"), problem, "paths start at the spec's folder", "binary")]
            )
    return {name: layouts[name] for name in names if name not in faults}, faults


def _certificate_faults(fleet: Fleet, tenant: Tenant, layout: Layout) -> list[Problem]:
    tls, locked = supplied_tls(fleet, tenant, layout), fleet.lock.get(tenant.name)
    if tls is None and locked and locked.origin:
        # An adopted certificate is in the vault. Without the passphrase, it is left to `plan`.
        with suppress(Refusal):
            secrets = fleet.store.load(tenant.name)
            tenant = inheriting(tenant, secrets) if secrets else tenant
            tls = supplied_tls(fleet, replace(tenant, domain=None), layout)
    return addressing_faults(fleet, tenant, layout, tls.certificate if tls else None)
