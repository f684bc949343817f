"""How a tenant is encrypted at rest. The kernel encrypts volumes; without them, the server must."""

from dataclasses import replace

from orchestrator.engines import engine_named
from orchestrator.model.errors import Refusal
from orchestrator.model.layout import Encryption, Layout
from orchestrator.model.observation import Observation
from orchestrator.model.secrets import TenantSecrets, key_id
from orchestrator.model.spec import Tenant
from orchestrator.planning.stored_data import bound_variables


def in_force(name: str, held: Layout | None, observation: Observation) -> Encryption | None:
    """A layout outlasts a change that was undone, so for a server the key itself must be in use."""
    members = observation.members(name)
    if held and held.server_encrypts and members:
        given = bound_variables(name, observation, serving=members)
        return held.encryption if engine_named(held.engine).key_variable in given else None
    return held.encryption if held else None


def with_encryption(tenant: Tenant, layout: Layout, held: Layout | None, observation: Observation) -> Layout:
    """Its key is named later, once the vault is open."""
    before = in_force(tenant.name, held, observation)
    if not tenant.encryption:
        if before:
            problem = f"{tenant.name}'s data is encrypted, and that cannot be turned off"
            fix = "restore `encryption: true`; for a tenant without it, `s3fleet migrate` the objects to one"
            raise Refusal.at(tenant.where("encryption"), problem, fix, "unsafe")
        return layout
    has_data = bool(held and held.deployment_id)
    encryption = before or Encryption(in_server=not layout.size, began_clear=has_data)
    return replace(layout, encryption=encryption)


def with_key(tenant: Tenant, layout: Layout, secrets: TenantSecrets) -> Layout:
    if layout.encryption is None:
        return layout
    named = key_id(secrets.encryption_key or "")
    if layout.encryption.key_id not in ("", named):
        problem = f"its data is encrypted with key {layout.encryption.key_id}, which its vault does not hold"
        raise Refusal.at(
            tenant.name, problem, "restore the vault from version control or a backup", "secrets"
        )
    layout = replace(layout, encryption=replace(layout.encryption, key_id=named))
    engine = engine_named(layout.engine)
    for build in layout.builds.values() if layout.server_encrypts else ():
        if not engine.needs_front(tenant, build):
            problem = f"{build.label} runs without a front here, and would store some uploads in clear"
            fix = "give the tenant a `size`, so that the kernel encrypts its drives"
            raise Refusal.at(tenant.where("encryption"), problem, fix, "unsupported")
    return layout
