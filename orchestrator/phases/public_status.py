"""Adds to each tenant's status what its customers meet at the edge."""

from collections.abc import Collection, Iterator, Mapping

from orchestrator.model.edge import HeldCertificate, Published
from orchestrator.model.errors import Problem
from orchestrator.model.observation import Observation
from orchestrator.model.paths import EDGE
from orchestrator.model.results import GatewayStatus, TenantStatus
from orchestrator.model.wording import merged
from orchestrator.phases.clients import served_region
from orchestrator.phases.edge import edge_hosts, public_probe
from orchestrator.phases.secrets import required_secrets
from orchestrator.planning.usage import moment
from orchestrator.probes.public import held_certificates, issuance_problem
from orchestrator.run import Run
from orchestrator.threads import in_parallel

_SERVING = ("healthy", "degraded")


def add_public_status(
    run: Run, seen: Observation, entries: Mapping[str, TenantStatus], stalled: Collection[str] = ()
) -> None:
    """A request to a `stalled` tenant would hang, through no fault of the edge."""
    if not edge_hosts(run) and not seen.installed(EDGE):
        return
    held = held_certificates(run.connections.hosts, seen.installed(EDGE), entries)

    def examine(name: str) -> None:
        entry, routes = entries[name], seen.routes(name)
        public = next((route.public for route in routes.values() if route.public), None)
        faults = list(_faults(run, seen, name, public, entry, held, name in stalled))
        if len(modes := {r.public.access for r in routes.values() if r.public}) > 1:
            problem = f"the edge's hosts disagree on whether it is {' or '.join(sorted(modes))}"
            faults.append(Problem(name, problem, f"run `s3fleet deploy -t {name}`", "unhealthy"))
        if faults and entry.state == "healthy":
            entry.state = "degraded"
        elif public and public.access != "open" and entry.state == "healthy":
            entry.state = "suspended"
        run.reporter.fail(*merged(faults))
        certificates = [each for found in held.values() for each in found.get(name, ())]
        ends = [entry.certificate_expires, *(moment(each.expires) for each in certificates if each.expires)]
        entry.certificate_expires = min(filter(None, ends), default=None)
        for warning in dict.fromkeys(_warnings(run, name, public, certificates)):
            entry.warnings.append(warning)
            run.reporter.warn(warning)

    in_parallel(examine, entries, run.connections.forks)


def _faults(
    run: Run,
    seen: Observation,
    name: str,
    public: Published | None,
    entry: TenantStatus,
    held: Mapping[str, Mapping[str, list[HeldCertificate]]],
    is_stalled: bool,
) -> Iterator[Problem]:
    newest, locked, recorded = seen.newest(EDGE), run.project.locked_edge, run.project.deployed.get(name)
    hosts = newest.layout.hosts if newest else locked.layout.hosts if locked else ()
    url = public.url if public else recorded.public_url if recorded and seen.missing(hosts) else None
    if not url or entry.state == "not-deployed":
        return
    entry.endpoint = url
    for host in hosts:
        route, where = seen.routes(name).get(host), f"{name} at the edge on {host}"
        if host not in seen.hosts:
            entry.edges[host], lost = GatewayStatus("unknown"), seen.unreachable.get(host)
            fault = lost or run.connections.lacking(host)
        elif host in seen.in_maintenance(EDGE):
            fix = f"`s3fleet maintenance {host} --end` brings it back"
            fault = Problem(where, "the host is in maintenance", fix, "unhealthy")
        elif host not in held or not (route and route.public):
            problem = "it has no route there" if host in held else "the edge is not running"
            fault = Problem(
                where, problem, f"see `s3fleet logs {EDGE}`, and run `s3fleet deploy`", "unhealthy"
            )
        elif entry.state not in _SERVING or is_stalled or run.project.access:  # a reader has no keys
            entry.edges[host] = GatewayStatus("up")
            continue
        else:
            secrets, region = (
                required_secrets(run.project, name, seen),
                served_region(run.project, name, seen),
            )
            probe = public_probe(run, name, route.public, [host], secrets, region)
            if not (why := probe.fault(host)):
                entry.edges[host] = GatewayStatus("up")
                continue
            refused = (issuance_problem(where, each) for each in held[host].get(name, ()) if each.failure)
            fault = next(refused, None) or probe.problem(host, why)
        entry.edges.setdefault(host, GatewayStatus("down"))
        if entry.state != "stopped":
            yield fault


def _warnings(run: Run, name: str, public: Published | None, held: list[HeldCertificate]) -> Iterator[str]:
    edge, tenant = run.project.spec.edge, run.project.spec.tenants.get(name)
    for each in held:
        if each.expires and each.failure:
            problem = issuance_problem(name, each)
            yield f"{name}: {problem.problem}; {problem.fix}."
        if each.expires and each.overdue and each.overdue <= run.now.timestamp():
            fix = "replace its files and deploy" if edge and edge.tls else "`s3fleet deploy` renews it"
            fix = f"see `s3fleet logs {EDGE}`" if edge and edge.acme else fix
            verb = "expires" if each.expires > run.now.timestamp() else "expired"
            yield f"The certificate for {each.name} {verb} on {moment(each.expires):%Y-%m-%d}; {fix}."
    if tenant and public and (public.access != tenant.access or not tenant.publish):
        yield f"{name} is {public.access} at the edge, unlike in the spec, until `s3fleet deploy -t {name}`."
