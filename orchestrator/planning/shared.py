"""Plans for a service that the fleet shares. Its layout has gateways, and no nodes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.generation import SharedService
from orchestrator.model.layout import Build, Layout
from orchestrator.model.observation import Observation
from orchestrator.model.orders import Manifest, Order, Services
from orchestrator.model.paths import GATEWAY, TenantPaths, title_of
from orchestrator.model.plan import Plan, Write
from orchestrator.model.results import Change
from orchestrator.model.secrets import masked
from orchestrator.model.spec import BinarySource
from orchestrator.planning.checks.hosts import port_faults
from orchestrator.planning.converge.steps import converge
from orchestrator.planning.goals import Goal
from orchestrator.planning.records import record_for, standing_record
from orchestrator.planning.render import render_process


def shared_layout(
    secrets_id: str, hosts: tuple[str, ...], port: int, caddy: BinarySource, builds: Mapping[str, Build]
) -> Layout:
    bare = Layout(secrets_id, "", "standalone", (), 0, {"gateway": port}, hosts)
    return replace(bare, caddy=caddy, caddy_builds=builds)


def plan_shared(
    service: SharedService,
    paths: TenantPaths,
    layout: Layout,
    tenants: Mapping[str, Layout],
    seen: Observation,
) -> Plan:
    """`tenants` have ports that the hosts may not know of yet."""
    clashes = _clashes(service.name, layout, paths.fleet, tenants, seen)
    refuse_if(list(clashes) or port_faults(service.name, layout, seen))
    generations, absent = {}, frozenset(seen.missing(layout.hosts))
    for host in (host for host in layout.hosts if host not in absent):
        process = service.process(paths, layout.caddy_builds[seen.hosts[host].cpu])
        generations[host, GATEWAY] = render_process(process, paths, layout, partial(masked, service.tls.key))
    record = record_for(service.name, layout, seen)
    out = seen.in_maintenance(service.name).intersection(layout.hosts)
    goal = Goal(service.name, record, generations, service.tls, "its own is due", absent=absent | out)
    plan = converge(goal, seen)
    for host in sorted(out):  # it returns with the settings that it has, and the routes depend on those
        has = seen.installed(service.name)[host].services[GATEWAY]
        active = has.generation(has.active)
        if plan.disruption != "none" or (active and active.settings != generations[host, GATEWAY].settings):
            problem = f"this change needs restarts, and {host} is in maintenance"
            fix = f"first run `s3fleet maintenance {host} --end`"
            raise Refusal.at(title_of(service.name), problem, fix, "wrong-state")
    services = (each for found in seen.members(service.name).values() for each in found.services.values())
    return replace(plan, live=any(each.verified for each in services))


def _clashes(
    service: str, layout: Layout, fleet: str, tenants: Mapping[str, Layout], seen: Observation
) -> Iterator[Problem]:
    port = layout.port_of(GATEWAY)
    for host in (host for host in layout.hosts if host in seen.hosts):
        holders = {(fleet, name) for name, each in tenants.items() if port in each.ports_on(host).values()}
        holders |= {(claim.fleet, claim.tenant) for claim in seen.hosts[host].claims if port in claim.ports}
        for its_fleet, name in sorted(holders - {(fleet, service)}):
            problem = f"{title_of(name)} of fleet {its_fleet} has port {port} on {host}"
            yield Problem(title_of(service), problem, "give one of them another `port`", "conflict")


def plan_removal(name: str, seen: Observation) -> Plan:
    orders, changes = {}, []
    for host, found in seen.installed(name).items():
        orders[host] = Order(Services(remove=tuple(found.services)), Manifest(forget=True))
        changes.append(Change(host, "remove it", "downtime" if found.anything_runs else "none"))
    return Plan(name, standing_record(name, seen), tuple(changes), (Write("removing", orders),), live=True)
