"""Which certificate a tenant should serve, and which CAs its clients should trust."""

import re
from datetime import timedelta
from pathlib import Path

from orchestrator.connections import Connections
from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.inventory import Inventory
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.secrets import ServerTls, TenantSecrets, joined_trust
from orchestrator.model.spec import SuppliedTls, Tenant
from orchestrator.planning.domains import client_names, domain_faults, public_name_faults
from orchestrator.planning.endpoints import endpoints
from orchestrator.planning.takeover import inheriting
from orchestrator.project import Project
from orchestrator.run import Run
from orchestrator.state.files import write_atomically
from orchestrator.tls import certificates
from orchestrator.tls.supplied import check_supplied

WARN_AHEAD = timedelta(days=30)
_CA_WARN_AHEAD = timedelta(days=400)
_DNS_NAME = re.compile(r"([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z]([a-z0-9-]{0,61}[a-z0-9])?")


def _required_names(tenant: Tenant, layout: Layout, inventory: Inventory) -> list[str]:
    service = [layout.cluster.service_address] if layout.cluster else []
    addresses = (inventory.hosts[host].address for host in layout.hosts)
    return [*service, *addresses, *layout.peer_names.values(), *client_names(tenant)]


def _generated_names(tenant: Tenant, layout: Layout, inventory: Inventory) -> list[str]:
    names = _required_names(tenant, layout, inventory)
    names += [host.lower() for host in layout.hosts if _DNS_NAME.fullmatch(host.lower())]
    if layout.cluster:
        names = [*layout.cluster.certificate_names, *client_names(tenant)]
    return [*names, "localhost", "127.0.0.1"]  # for an SSH tunnel of the operator's own


def addressing_faults(
    connections: Connections, tenant: Tenant, layout: Layout, supplied: str | None
) -> list[Problem]:
    """`supplied` is its certificate, unless that is generated."""
    if supplied:
        names = certificates.dns_names(supplied)
    else:
        names = [name.lower() for name in _generated_names(tenant, layout, connections.inventory)]
    if layout.cluster:  # no client calls the pods
        names = [name for name in names if name != f"*.{layout.cluster.nodes_domain}"]
    addresses = {host: found.address for (host, _), found in endpoints(layout, connections.inventory).items()}
    return domain_faults(tenant, addresses, names) + public_name_faults(tenant, layout.public_name, addresses)


def supplied_tls(run: Run, tenant: Tenant, layout: Layout) -> ServerTls | None:
    if tenant.tls is None:
        return None
    return check_supplied(tenant, _required_names(tenant, layout, run.connections.inventory), run.now)


def _is_adopted(tls: SuppliedTls | None, secrets: TenantSecrets) -> bool:
    return bool(tls and secrets.inherited and tls == secrets.inherited.tls)


def _replacing_adopted(name: str) -> str:
    return f"name a new one under `tls`, or run `s3fleet rotate {name} --ca`"


def choose_tls(
    run: Run, tenant: Tenant, layout: Layout, secrets: TenantSecrets, observation: Observation
) -> tuple[ServerTls, str | None]:
    """The certificate, and why it is a new one. The hosts keep it, so a renewal needs no local write."""
    refuse_if(run.project.spec.bad_files.get(tenant.name, []))
    try:
        supplied = supplied_tls(run, tenant, layout)
    except Refusal as refusal:
        if not _is_adopted(tenant.tls, secrets):
            raise
        where, serves = tenant.where("tls"), "it serves the certificate that it was adopted with"
        fix = f"{_replacing_adopted(tenant.name)}, before any change that needs it"
        problems = (
            Problem(where, f"{serves}, and {p.problem}", fix, "certificate") for p in refusal.problems
        )
        raise Refusal(*problems) from None
    refuse_if(addressing_faults(run.connections, tenant, layout, supplied.certificate if supplied else None))
    if supplied:
        return supplied, "the spec supplies another"
    names = _generated_names(tenant, layout, run.connections.inventory)
    trust, reason = secrets.authority.certificate, None
    for found in observation.members(tenant.name).values():
        if found.certificate:
            reason = certificates.renewal_reason(
                found.certificate, secrets.authority, secrets.server_key, names, run.now
            )
            if reason is None:
                return ServerTls(found.certificate, secrets.server_key, trust), None
    issued = certificates.issue(secrets.authority, secrets.server_key, names, run.now)
    return ServerTls(issued, secrets.server_key, trust), reason


def has_expired_certificate(run: Run, name: str, observation: Observation) -> bool:
    ends = (certificates.expires(found.certificate or "") for found in observation.members(name).values())
    return any(end is None or end <= run.now for end in ends)


def expiry_warnings(run: Run, name: str, certificate: str | None, secrets: TenantSecrets | None) -> list[str]:
    """A reader has no `secrets`, and cannot tell whose certificate it is."""
    tenant = run.project.spec.tenants.get(name)
    supplied = inheriting(tenant, secrets).tls if tenant and secrets else None
    renew = "replace its files and deploy" if supplied else "`s3fleet deploy` renews it"
    if not secrets:
        renew = "tell the fleet's operator"
    elif _is_adopted(supplied, secrets):
        renew = _replacing_adopted(name)
    watched = [("certificate", certificate or "", WARN_AHEAD, renew)]
    if secrets and not supplied:
        rotate = f"run `s3fleet rotate {name} --ca`"
        watched.append(("CA", secrets.authority.certificate, _CA_WARN_AHEAD, rotate))
    return [
        f"{name}'s {what} {'expires' if end > run.now else 'expired'} on {end:%Y-%m-%d}; {fix}."
        for what, pem, ahead, fix in watched
        if (end := certificates.expires(pem)) and end - run.now < ahead
    ]


def client_trust(run: Run, name: str, secrets: TenantSecrets) -> str:
    refuse_if(run.project.spec.bad_files.get(name, []))
    tenant = inheriting(run.project.spec.tenants.get(name) or Tenant(name, "standalone", ()), secrets)
    if tenant.tls:
        return check_supplied(tenant, (), run.now).trust
    return joined_trust(secrets.authority.certificate, secrets.retired_authorities)


def write_ca_bundle(project: Project, name: str, trust: str) -> Path:
    path = project.scratch() / "ca" / project.spec.name / f"{name}.pem"
    if not path.is_file() or path.read_text(errors="replace") != trust:
        write_atomically(path, trust.encode(), 0o644)
    return path
