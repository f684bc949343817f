"""Whether each host can carry its tenants: clock, programs, memory and ports."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from orchestrator.engines import engine_named
from orchestrator.model.errors import Faults, Problem
from orchestrator.model.generation import Instance
from orchestrator.model.layout import Layout
from orchestrator.model.observation import HostFacts, Observation
from orchestrator.model.paths import SHARED, is_shared, title_of
from orchestrator.model.spec import Spec
from orchestrator.model.wording import format_size
from orchestrator.planning.checks.distributions import arrival_warnings, system_faults
from orchestrator.services.front.launcher import IDLE_MEMORY as FRONT_MEMORY

# S3 signatures are refused beyond 15 minutes, between nodes too.
MAX_CLOCK_SKEW = 300
_NOTABLE_CLOCK_SKEW = 10
_ROOM_FOR_A_BINARY = 256 * 1024**2


@dataclass
class Findings:
    faults: Faults = field(default_factory=Faults)
    warnings: list[str] = field(default_factory=list)

    def stop(self, instances: Iterable[Instance], problem: Problem) -> None:
        for instance in instances:
            self.faults.add(instance.tenant.name, [problem])


def check_hosts(spec: Spec, instances: Mapping[str, Instance], observation: Observation) -> Findings:
    found = Findings()
    by_host: dict[str, list[Instance]] = {}
    for instance in instances.values():
        for host in instance.layout.hosts:
            by_host.setdefault(host, []).append(instance)
    for host, residents in sorted(by_host.items()):
        facts = observation.hosts[host]
        _check_machine(found, host, facts, residents)
        _check_memory(found, spec, host, facts, residents)
        in_maintenance = any(installed.maintenance for installed in facts.manifests.values())
        for instance in residents:
            if in_maintenance and instance.tenant.name not in facts.tenants:
                fix = f"end that first, with `s3fleet maintenance {host} --end`"
                where = f"{instance.tenant.name} on {host}"
                found.stop([instance], Problem(where, "the host is in maintenance", fix, "wrong-state"))
    for name, instance in instances.items():
        found.faults.add(name, port_faults(name, instance.layout, observation))
    return found


def _check_machine(found: Findings, host: str, facts: HostFacts, residents: list[Instance]) -> None:
    for problem in system_faults(host, facts, residents[0].local):
        found.stop(residents, problem)
    called = {port for each in residents for port in ports_to_open(each.layout, host).values()}
    found.warnings += arrival_warnings(host, facts, called.difference(*(c.ports for c in facts.claims)))
    clock = f"clock is {abs(facts.clock_skew):.0f} s {'ahead of' if facts.clock_skew > 0 else 'behind'} ours"
    if abs(facts.clock_skew) > MAX_CLOCK_SKEW:
        fix = "set the time on both, for example with NTP"
        found.stop(residents, Problem(host, f"its {clock}", fix, "unfit-host"))
    elif abs(facts.clock_skew) > _NOTABLE_CLOCK_SKEW:
        found.warnings.append(f"{host}'s {clock}; check NTP.")

    def unsent(*instances: Instance) -> set[str]:
        builds = (by_host.get(host) for each in instances for by_host in (each.builds, each.fronts))
        return {build.sha256 for build in builds if build} - facts.binaries

    if facts.system_free_bytes < _ROOM_FOR_A_BINARY * len(unsent(*residents)):
        lack = f"only {format_size(facts.system_free_bytes)} is free for binaries under /opt/s3fleet"
        fix = f"free {format_size(_ROOM_FOR_A_BINARY)} for each"
        found.stop(filter(unsent, residents), Problem(host, lack, fix, "full"))


def _check_memory(
    found: Findings, spec: Spec, host: str, facts: HostFacts, residents: list[Instance]
) -> None:
    nodes = [instance.tenant for instance in residents if host in instance.layout.nodes]
    serving = {name for name, installed in facts.tenants.items() if installed.server}
    new = [tenant for tenant in nodes if tenant.name not in serving]
    needed = sum(engine_named(tenant.engine).idle_memory for tenant in new)
    needed += FRONT_MEMORY * sum(host in i.fronts and i.tenant.name not in serving for i in residents)
    if needed > facts.memory_available:
        problem = f"the new servers need {format_size(needed)} of memory when idle, and only "
        problem += f"{format_size(facts.memory_available)} is available"
        arriving = (instance for instance in residents if instance.tenant.name not in serving)
        fix = "add memory, or put some tenants on other hosts"
        found.stop(arriving, Problem(host, problem, fix, "unfit-host"))
    names = serving.union(tenant.name for tenant in nodes) & spec.tenants.keys()
    memory = sum(spec.tenants[name].limits.memory or 0 for name in names)
    cpu = sum(spec.tenants[name].limits.cpu or 0 for name in names)
    if memory > facts.memory_total:
        found.warnings.append(
            f"{host} is overcommitted: its tenants' memory limits add up to {format_size(memory)}, "
            f"and it has {format_size(facts.memory_total)}."
        )
    if cpu > facts.cores:
        found.warnings.append(
            f"{host} is overcommitted: its tenants' CPU limits add up to {cpu:g} cores, "
            f"and it has {facts.cores}."
        )


def ports_to_open(layout: Layout, host: str) -> dict[str, int]:
    closed = engine_named(layout.engine).peer_ports if len(layout.nodes) == 1 else ()  # on loopback
    return {kind: port for kind, port in layout.ports_on(host).items() if kind not in closed}


def port_faults(name: str, layout: Layout, observation: Observation) -> list[Problem]:
    """Its ports on which something listens that s3fleet does not know as the tenant's."""
    owner = title_of(name) if is_shared(name) else "the tenant"
    return [
        Problem(
            f"{name.removeprefix(SHARED)} on {host}",
            f"its {'' if is_shared(name) else f'{kind} '}port {port} is in use by something else",
            f"find it with `ss -ltnp sport = :{port}` and stop it, or give {owner} another `port`",
            "conflict",
        )
        for host in layout.hosts
        if host in observation.hosts and layout.platform.own_ports
        for kind, port in layout.ports_on(host).items()
        if port in observation.hosts[host].listening and port not in _own_ports(name, observation.hosts[host])
    ]


def _own_ports(name: str, facts: HostFacts) -> Iterator[int]:
    if installed := facts.manifests.get(name):
        for service in installed.services.values():
            if service.pid:
                running = service.generation(service.running)
                yield from running.ports if running else installed.layout.ports.values()
