"""Which secrets a tenant should have. New ones are saved elsewhere, once the operator consents."""

from dataclasses import dataclass, replace

from orchestrator.engines import engine_named
from orchestrator.model.errors import Refusal
from orchestrator.model.keys import Keys
from orchestrator.model.observation import Observation
from orchestrator.model.secrets import BackupKey, TenantSecrets, joined_trust
from orchestrator.model.spec import Tenant
from orchestrator.planning.generations import in_service
from orchestrator.planning.takeover import inheriting
from orchestrator.project import Project
from orchestrator.run import Run
from orchestrator.state import generate
from orchestrator.tls import certificates
from orchestrator.tls.supplied import check_supplied


@dataclass(frozen=True)
class Rotation:
    root: bool = False
    access_key: bool = False
    user: str | None = None
    certs: bool = False
    ca: bool = False


def stored_secrets(project: Project, name: str, observation: Observation) -> TenantSecrets | None:
    """None only for a tenant that nothing knows of yet. Missing or stale secrets are never replaced."""
    stored, path = project.vault.load(name), str(project.vault.path(name))
    installed = observation.installed(name)
    newest = observation.newest(name)
    layout = newest.layout if newest else project.lock.get(name)
    if layout is None:
        return stored
    if stored is None:
        fix = "restore it from version control or a backup"
        if newest or layout.deployment_id:
            fix += f"; failing that, `s3fleet recover {name}` rebuilds it from the hosts"
        else:
            fix += f"; if {name} was never deployed, `s3fleet destroy {name} --purge-data` forgets it"
        raise Refusal.at(path, f"it is missing, and {name}'s secrets are never made anew", fix, "secrets")
    if stored.id != layout.id:
        problem = f"these are not the secrets that {name} was {'deployed' if newest else 'locked'} with"
        raise Refusal.at(path, problem, "restore the original file from version control or a backup", "stale")
    if ahead := [host for host, found in installed.items() if found.secrets_serial > stored.serial]:
        problem = f"it is older than the secrets that {ahead[0]} was last given, and would undo a rotation"
        raise Refusal.at(path, problem, "get the newest copy, for example with `git pull`", "stale")
    lineage = ("", *stored.lineage)
    if forked := [host for host, found in installed.items() if found.secrets_edition not in lineage]:
        problem = (
            f"it has diverged from the secrets that {forked[0]} was last given: "
            "each was edited in another checkout, and this one may hold revoked keys"
        )
        fix = (
            "replace this file with the one from the checkout that deployed last, merge the specs, "
            "and run `s3fleet lock`; users that were added here get new keys"
        )
        raise Refusal.at(path, problem, fix, "stale")
    return stored


def required_secrets(project: Project, name: str, observation: Observation) -> TenantSecrets:
    stored = stored_secrets(project, name, observation)
    if stored is None:
        raise Refusal.at(name, "it has no secrets yet", f"run `s3fleet deploy -t {name}`", "not-deployed")
    return as_served(stored, name, observation)


def as_served(secrets: TenantSecrets, name: str, observation: Observation) -> TenantSecrets:
    """With the root keys that the servers have: `lock`, or a run cut short, may have stored newer."""
    anchors = {anchor for found in in_service(name, observation) for anchor in found.anchors.values()}
    if secrets.previous_root and secrets.mask_keys(secrets.previous_root) in anchors:
        return replace(secrets, root=secrets.previous_root)
    return secrets


def wanted_secrets(
    run: Run,
    tenant: Tenant,
    stored: TenantSecrets | None,
    rotation: Rotation | None,
    observation: Observation,
    frozen: bool,
) -> TenantSecrets:
    base = stored or generate.new_secrets(run.project.spec.name, tenant.name, run.now)
    root = Keys(
        tenant.root.access_key or base.root.access_key, tenant.root.secret_key or base.root.secret_key
    )
    users = {label: base.users.get(label) or generate.new_keys() for label in tenant.users}
    if frozen:
        users = {**base.users, **users}  # the keys of a user that left can be dropped by the next `lock`
    wanted = replace(base, root=root, users=users, backup=_backup_key(run.project, tenant, base.backup))
    if tenant.encryption and not base.encryption_key:
        wanted = replace(wanted, encryption_key=generate.new_encryption_key())
    wanted = _outgrown_certificate(run, tenant, wanted, rotation or Rotation())
    if rotation:
        wanted = _rotated(run, tenant, wanted, rotation)
    if stored and wanted.root != stored.root:
        served = as_served(stored, tenant.name, observation)
        _check_new_root(tenant, wanted.root, served, observation)
        wanted = replace(wanted, previous_root=served.root)
    if stored and wanted != stored:
        return replace(wanted, serial=stored.serial + 1, editions=(*stored.lineage, generate.new_edition()))
    return wanted


def _backup_key(project: Project, tenant: Tenant, key: BackupKey | None) -> BackupKey | None:
    """It outlasts `backup` in the spec, and passes to the next tenant of its name."""
    if not tenant.backup:
        return key
    key = key or project.vault.kept_backup_key(tenant.name) or BackupKey(generate.new_backup_key(), ())
    return replace(key, stores=tuple(dict.fromkeys((tenant.backup.store, *key.stores))))


def _outgrown_certificate(
    run: Run, tenant: Tenant, secrets: TenantSecrets, rotation: Rotation
) -> TenantSecrets:
    """The certificate that a tenant was adopted with is kept until it expires, or its CA is rotated."""
    inherited = secrets.inherited
    if not (inherited and inherited.tls) or tenant.tls:
        return secrets
    end = certificates.expires(inherited.tls.cert)
    if end and end <= run.now:
        run.reporter.warn(f"{tenant.name}'s adopted certificate has expired; its own CA issues the next.")
    elif rotation.ca:
        trust = check_supplied(inheriting(tenant, secrets), (), run.now).trust
        secrets = replace(secrets, retired_authorities=joined_trust(secrets.retired_authorities, trust))
    elif rotation.certs:
        problem = "it serves the certificate that it was adopted with, whose CA s3fleet does not have"
        raise Refusal.at(tenant.name, problem, "name a new one under `tls`, or use --ca", "unsupported")
    else:
        return secrets
    return replace(secrets, inherited=replace(inherited, tls=None))


def _check_new_root(tenant: Tenant, root: Keys, served: TenantSecrets, observation: Observation) -> None:
    if root == served.root or engine_named(tenant.engine).capabilities.reusable_access_keys:
        return
    in_use = root.access_key == served.root.access_key and observation.newest(tenant.name)
    if in_use or served.mask(root.access_key) in served.spent_access_keys:
        problem = f"{tenant.engine} takes each access key only once, and has had this one"
        fix = "give a new access key with each new secret key"
        raise Refusal.at(tenant.where("root"), problem, fix, "unsupported")


def _rotated(run: Run, tenant: Tenant, secrets: TenantSecrets, rotation: Rotation) -> TenantSecrets:
    if rotation.root and not engine_named(tenant.engine).capabilities.reusable_access_keys:
        rotation = replace(rotation, access_key=True)
    _check_rotation(tenant, rotation)
    asked = {"root": rotation.root, "certs": rotation.certs, "ca": rotation.ca}
    asked |= {"access-key": rotation.access_key, f"user {rotation.user}": bool(rotation.user)}
    # One that was cut short is finished, not begun again: its new secret may be in use already.
    begun = [kind for kind, wanted in asked.items() if wanted and kind not in secrets.rotating]
    fresh = generate.new_keys()
    if "root" in begun:
        secrets = replace(secrets, root=replace(secrets.root, secret_key=fresh.secret_key))
    if "access-key" in begun:
        secrets = replace(secrets, root=replace(secrets.root, access_key=fresh.access_key))
    if rotation.user and f"user {rotation.user}" in begun:
        secrets = replace(secrets, users={**secrets.users, rotation.user: generate.new_keys()})
    if "certs" in begun or "ca" in begun:
        secrets = replace(secrets, server_key=generate.new_server_key())
    if "ca" in begun:
        retired = joined_trust(secrets.retired_authorities, secrets.authority.certificate)
        authority = generate.new_authority(run.project.spec.name, tenant.name, run.now)
        secrets = replace(secrets, authority=authority, retired_authorities=retired)
    return replace(secrets, rotating=(*secrets.rotating, *begun))


def _check_rotation(tenant: Tenant, rotation: Rotation) -> None:
    yours = "yours, so s3fleet does not replace it"
    if (rotation.root and tenant.root.secret_key) or (rotation.access_key and tenant.root.access_key):
        problem = f"that key is {yours}"
        raise Refusal.at(tenant.where("root"), problem, "change it there, then deploy", "usage")
    if (rotation.certs or rotation.ca) and tenant.tls:
        problem = f"the certificate is {yours}"
        raise Refusal.at(tenant.where("tls"), problem, "replace its files, then deploy", "usage")
    if rotation.user and rotation.user not in tenant.users:
        fix = f"its users are {', '.join(tenant.users)}" if tenant.users else "it has no users"
        problem = f"{tenant.name} has no user {rotation.user}"
        raise Refusal.at(tenant.where("users"), problem, fix, "not-found")


def finish_rotation(project: Project, name: str, secrets: TenantSecrets) -> TenantSecrets:
    """Once the hosts are verified to use the new secrets."""
    if secrets.rotating or secrets.previous_root:
        if (old := secrets.previous_root) and old.access_key != secrets.root.access_key:
            spent = (*secrets.spent_access_keys, secrets.mask(old.access_key))
            secrets = replace(secrets, spent_access_keys=spent)
        secrets = replace(secrets, rotating=(), retired_authorities="", previous_root=None)
        project.vault.save(name, secrets)
    return secrets


def keep_last_keys(project: Project, name: str, observation: Observation) -> None:
    """Without the vault, the services' files are the only copy of the keys, and no deploy renews them."""
    try:
        if any(found.services for found in observation.installed(name).values()):
            required_secrets(project, name, observation)
    except Refusal as refusal:
        fault = refusal.problems[0]
        problem = f"it could not be deployed again without its secrets ({fault.where}: {fault.problem})"
        fix = f"first run `s3fleet recover {name}`; `s3fleet stop {name}` needs none, nor does --purge-data"
        raise Refusal.at(name, problem, fix, "unsafe") from None
