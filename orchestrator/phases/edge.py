"""Decides what the edge is to be, and how each tenant is published there."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial

from orchestrator.model import PROBE_BUCKET
from orchestrator.model.edge import OWN_NAME, HeldCertificate, Published
from orchestrator.model.errors import Refusal, refuse_if
from orchestrator.model.generation import Instance, SharedService
from orchestrator.model.inventory import Endpoint
from orchestrator.model.keys import Access, Keys
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.paths import EDGE, GATEWAY
from orchestrator.model.secrets import ServerTls, TenantSecrets
from orchestrator.model.spec import EdgeSpec, Tenant
from orchestrator.model.wording import listed
from orchestrator.phases.binaries import Pins
from orchestrator.planning.checks.distributions import arrival_warnings, system_faults
from orchestrator.planning.domains import covers
from orchestrator.planning.layout.pools import natural
from orchestrator.planning.publishing import WantedRoute, probe_mark
from orchestrator.planning.shared import shared_layout
from orchestrator.probes.public import PublicProbe, held_certificates, unresolved
from orchestrator.run import Run
from orchestrator.services.edge.process import process, settings_of
from orchestrator.state import generate
from orchestrator.tls import certificates
from orchestrator.tls.supplied import check_authorities, check_supplied


def spec_hosts(run: Run) -> tuple[str, ...]:
    edge = run.project.spec.edge
    return tuple(sorted(run.connections.inventory.matches[edge.hosts], key=natural)) if edge else ()


def edge_hosts(run: Run) -> tuple[str, ...]:
    """Those that should run it, and those of the inventory that may still do so."""
    locked = run.project.locked_edge
    earlier = (*locked.layout.hosts, *locked.layout.former_hosts) if locked else ()
    known = (host for host in earlier if host in run.connections.inventory.hosts)
    return tuple(dict.fromkeys((*spec_hosts(run), *known)))


def is_public(run: Run, name: str) -> bool:
    """Whether the spec publishes it, or the edge did when the lock file was last written."""
    tenant, recorded = run.project.spec.tenants.get(name), run.project.deployed.get(name)
    return bool((tenant and tenant.publish) or (recorded and recorded.public_url))


def silent_edges(run: Run, seen: Observation) -> list[str]:
    return seen.seen_by(EDGE).missing(edge_hosts(run))


def running_settings(seen: Observation, host: str) -> Mapping[str, str] | None:
    installed = seen.installed(EDGE).get(host)
    service = installed.services.get(GATEWAY) if installed else None
    active = service.generation(service.active) if service else None
    return active.settings if active else None


@dataclass(frozen=True)
class Edge:
    """The spec's, with its files checked."""

    spec: EdgeSpec
    hosts: tuple[str, ...]
    supplied: ServerTls | None
    secrets: TenantSecrets | None  # None until it is first locked or deployed

    @property
    def trust(self) -> str | None:
        """None where the public trust store serves."""
        if acme := self.spec.acme:
            return acme.root or acme.ca
        if self.spec.tls and self.supplied:
            is_private = self.spec.tls.ca or self.supplied.trust == self.supplied.certificate
            return self.supplied.trust if is_private else None
        return self.secrets.authority.certificate if self.secrets else ""

    def publishing(self, tenant: Tenant) -> Published:
        name, virtual = self.spec.name_of(tenant.name), not tenant.path_style_only
        # No client calls a bucket with a dot by its own name, since no wildcard could cover that.
        buckets = [f"{bucket}.{name}" for bucket in sorted(tenant.buckets) if virtual and "." not in bucket]
        if self.supplied:
            certified = certificates.dns_names(self.supplied.certificate)
            if not covers(certified, name):
                problem, fix = f"the edge's certificate lacks {name}", f"reissue it with *.{self.spec.domain}"
                raise Refusal.at(tenant.where("publish"), problem, fix, "certificate")
            buckets = [each for each in buckets if covers(certified, each)]
        elif virtual and not self.spec.acme:
            buckets = [f"{PROBE_BUCKET}.{name}"]  # which stands for the wildcard
        return Published(name, self.spec.port, self.trust, tenant.access, virtual, tuple(buckets))


def read_edge(run: Run, with_secrets: bool = True) -> Edge | None:
    if not (spec := run.project.spec.edge):
        return None
    hosts = spec_hosts(run)
    if spec.acme and len(hosts) > 1:
        problem = f"with ACME the edge has one host, not {listed(hosts)}: a challenge could reach any of them"
        fix = "name one of them, or give the edge your own certificate, such as a wildcard"
        raise Refusal.at(spec.where("hosts"), problem, fix, "unsupported")
    if spec.acme:
        for key, text in (("ca", spec.acme.ca), ("root", spec.acme.root)):
            refuse_if(check_authorities(spec.where("tls", "acme", key), text) if text else ())
    supplied = check_supplied(spec, (), run.now) if spec.tls else None
    return Edge(spec, hosts, supplied, run.project.vault.load(EDGE) if with_secrets else None)


@dataclass(frozen=True)
class EdgeDecision:
    edge: Edge
    secrets: TenantSecrets
    reached: tuple[str, ...]  # the hosts whose routes this run looks after
    layout: Layout | None = None  # None for a command that leaves the edge itself as it is


def decide_edge(run: Run, seen: Observation, pins: Pins, changing: bool) -> EdgeDecision | None:
    if not (edge := read_edge(run)):
        return None
    seen, stored = seen.seen_by(EDGE), edge.secrets
    newest, locked = seen.newest(EDGE), run.project.locked_edge
    had = newest.layout if newest else locked.layout if locked and locked.layout.hosts else None
    if had and (stored is None or stored.id != had.id):
        problem = "it is missing" if stored is None else "these are not the secrets that the edge has"
        fix = f"restore it from version control; failing that, `s3fleet recover {EDGE}` gives it a new CA"
        raise Refusal.at(str(run.project.vault.path(EDGE)), problem, fix, "stale" if stored else "secrets")
    reached = tuple(host for host in edge.hosts if host in seen.hosts)
    if not changing:
        running = tuple(host for host in reached if host in seen.installed(EDGE))
        if any(running_settings(seen, host) != settings_of(edge.spec) for host in running):
            problem, fix = (
                "the spec has changes to the edge that are not deployed",
                "deploy or revert them first",
            )
            raise Refusal.at(edge.spec.where(), problem, fix, "wrong-state")
        return EdgeDecision(edge, stored, running) if stored else None
    refuse_if(seen.unreachable[host] for host in edge.hosts if host in seen.refused)
    refuse_if(fault for h in reached for fault in system_faults(h, seen.hosts[h], bool(run.project.root)))
    for host in (host for host in reached if host not in seen.installed(EDGE)):
        for warning in arrival_warnings(host, seen.hosts[host], [edge.spec.port]):
            run.reporter.warn(warning)
    secrets = stored or generate.new_secrets(run.project.spec.name, "edge", run.now)
    builds = {
        **(had.caddy_builds if had and reached != edge.hosts else {}),
        **pins.caddy_builds(EDGE, reached),
    }
    layout = shared_layout(secrets.id, edge.hosts, edge.spec.port, run.project.spec.caddy, builds)
    return EdgeDecision(replace(edge, secrets=secrets), secrets, reached, layout)


def _issued(run: Run, secrets: TenantSecrets, names: list[str], held: Collection[str | None]) -> str:
    """One that the hosts have, while it is fit to keep."""
    keys = secrets.authority, secrets.server_key, names, run.now
    fit = (pem for pem in held if pem and not certificates.renewal_reason(pem, *keys))
    return next(fit, None) or certificates.issue(*keys)


def edge_service(run: Run, decision: EdgeDecision, seen: Observation) -> SharedService:
    edge, secrets = decision.edge, decision.secrets
    own = _issued(run, secrets, [OWN_NAME], [found.certificate for found in seen.installed(EDGE).values()])
    tls = ServerTls(own, secrets.server_key, secrets.authority.certificate)
    check = partial(greet, run, tls.trust)
    return SharedService(EDGE, tls, partial(process, edge.spec, secrets, edge.supplied), check)


def greet(run: Run, trust: str, endpoint: Endpoint) -> None:
    """Calls the edge by its own name, which takes no keys."""
    client = run.connections.network.client(replace(endpoint, name=OWN_NAME), Access(Keys("", ""), "", trust))
    client.fetch("GET", "/", signed=False)


def wanted_route(
    run: Run, decision: EdgeDecision, instance: Instance, trust: str, seen: Observation
) -> WantedRoute:
    edge, name = decision.edge, instance.tenant.name
    public, certificate = edge.publishing(instance.tenant), None
    if not (edge.supplied or edge.spec.acme):
        names = [public.name, *([f"*.{public.name}"] if public.virtual else [])]
        certificate = _issued(
            run, decision.secrets, names, [r.certificate for r in seen.routes(name).values()]
        )
    return WantedRoute(instance, public, trust, certificate, by_acme=bool(edge.spec.acme))


def public_probe(
    run: Run, name: str, public: Published, hosts: Collection[str], secrets: TenantSecrets, region: str
) -> PublicProbe:
    access, connections = Access(secrets.root, region, public.trust, probe_mark(secrets)), run.connections
    addresses = {host: connections.inventory.hosts[host].address for host in hosts}
    clients = {
        host: connections.network.client(Endpoint(host, address, public.port, public.name), access)
        for host, address in addresses.items()
    }

    def issued(host: str) -> list[HeldCertificate]:
        return held_certificates(connections.hosts, [host], [name]).get(host, {}).get(name, [])

    edge = run.project.spec.edge
    return PublicProbe(name, public, clients, issued if edge and edge.acme else None)


def warn_if_unresolved(run: Run, names: Collection[str]) -> None:
    if names and (failed := unresolved(names)):
        run.reporter.warn(
            f"This machine cannot resolve {listed(failed)}, so the edge was tried by its address. "
            "Clients need the DNS records that `s3fleet plan` lists."
        )
