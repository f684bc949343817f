"""Whether a tenant is still where it was, and may run the binary that it is given."""

from collections.abc import Iterator

from orchestrator.engines import engine_named
from orchestrator.model.errors import Problem
from orchestrator.model.generation import Instance
from orchestrator.model.layout import Layout, release_order
from orchestrator.model.observation import Observation
from orchestrator.model.spec import Tenant
from orchestrator.planning.durability import durability_warnings
from orchestrator.planning.generations import in_service
from orchestrator.planning.records import newest_release

_WAY_OUT = "To leave it, copy the objects to a new tenant"


def cpu_faults(tenant: Tenant, layout: Layout, observation: Observation) -> list[Problem]:
    cpus = {host: observation.hosts[host].cpu for host in layout.nodes}
    if len(set(cpus.values())) == 1:
        return []
    listed = ", ".join(f"{host} is {cpu}" for host, cpu in cpus.items())
    problem = f"all nodes must run the very same binary, so they cannot mix CPUs: {listed}"
    where = tenant.where("pools", layout.pools[0].name, "hosts")
    return [Problem(where, problem, "use hosts of one kind", "unfit-host")]


def renamed_hosts(name: str, observation: Observation) -> list[Problem]:
    """Signs that the inventory no longer points where it did."""
    return [
        Problem(
            f"{name} on {host}",
            f"this machine was deployed as {installed.host}",
            f"correct the inventory, so that {installed.host} is the name for it again",
            "wrong-machine",
        )
        for host, installed in observation.installed(name).items()
        if installed.host != host
    ]


def identity_faults(name: str, observation: Observation) -> list[Problem]:
    """Renamed hosts, or a purge that is unfinished."""
    problems = renamed_hosts(name, observation)
    if observation.state(name) == "purging":
        fix = f"finish it with `s3fleet destroy {name} --purge-data`"
        problems.append(Problem(name, "a purge of its data was cut short", fix, "wrong-state"))
    return problems


def old_unit_faults(name: str, observation: Observation) -> list[Problem]:
    """Two servers must never share the data, nor may it be purged under one."""
    return [
        Problem(
            f"{name} on {host}",
            f"{found.layout.origin.unit}, which it was taken over from, is running or enabled again",
            "stop and disable that unit; to keep it, see the way back in docs/adopting.md",
            "wrong-state",
        )
        for host, found in observation.installed(name).items()
        if found.old_unit_back and found.layout.origin
    ]


def _has_run_silo(name: str, observation: Observation) -> bool:
    """On any one host, as when the change was cut short. What was only ever staged has not run."""
    return any(
        build.product == "silo"
        for found in observation.installed(name).values()
        if found.services or found.newest_release or found.layout.deployment_id
        for build in found.layout.builds.values()
    )


def release_faults(instance: Instance, observation: Observation) -> list[Problem]:
    tenant, engine = instance.tenant, engine_named(instance.tenant.engine)
    ran = newest_release(tenant.name, observation)
    where, problems = tenant.where("binary"), []
    for build in instance.layout.builds.values():
        adopted = instance.layout.origin and instance.layout.origin.sha256 == build.sha256
        if not adopted and (fault := engine.build_fault(build)):
            problem = f"{build.label}: {fault}"
            problems.append(Problem(where, problem, "name another under `binary`", "binary"))
        elif build.product == "minio" and _has_run_silo(tenant.name, observation):
            problem = f"{build.label} may misread the data and rules that Silo has written for {tenant.name}"
            problems.append(Problem(where, problem, f"stay on Silo. {_WAY_OUT}", "unsafe"))
        elif ran and build.release and release_order(build.release) < release_order(ran):
            problem = f"{build.release} is older than {ran}, which may have rewritten {tenant.name}'s data "
            problem += "in a format that the older release cannot read"
            fix = f"roll forward: stay on {ran} or use a later release. {_WAY_OUT}"
            problems.append(Problem(where, problem, fix, "unsafe"))
    return problems


def unordered_releases(instance: Instance, observation: Observation) -> Iterator[str]:
    newest = observation.newest(instance.tenant.name)
    builds = {*newest.layout.builds.values(), *instance.layout.builds.values()} if newest else set()
    if len(builds) > 1 and any(not (build.release or build.image) for build in builds):
        yield (
            f"{instance.tenant.name}'s old or new binary does not name its release, so a downgrade cannot be "
            "ruled out. An older release may be unable to read the data."
        )


def is_unguarded(tenant: Tenant, layout: Layout) -> bool:
    """Whether the spec lets it take writes without the secret key, since no front can guard it."""
    engine = engine_named(tenant.engine)
    return tenant.accept_known_holes and any(
        engine.has_known_holes(build)
        and not (layout.platform.host_code and engine.needs_front(tenant, build))
        for build in layout.builds.values()
    )


def lacks_front(name: str, observation: Observation) -> bool:
    """Whether its hosts have a server with known holes and no front, as an earlier release left them."""
    newest = observation.newest(name)
    if newest is None or not newest.layout.platform.host_code:
        return False
    has_holes = engine_named(newest.layout.engine).has_known_holes
    return any(
        each.build and has_holes(each.build) and not each.front for each in in_service(name, observation)
    )


def tenant_warnings(instance: Instance) -> Iterator[str]:
    tenant, engine = instance.tenant, engine_named(instance.tenant.engine)
    yield from filter(None, map(engine.advisory, instance.layout.builds.values()))
    yield from durability_warnings(instance)
    if is_unguarded(tenant, instance.layout):
        yield f"{tenant.name} has no front, so whoever knows an access key can write without its secret."
    if len(instance.layout.nodes) > 1 and engine.tolerance(instance.layout).writes == 0:
        yield f"{tenant.name} stops taking writes when any one host is down, so its restarts cannot roll."
    if instance.local and (tenant.limits.memory or tenant.limits.cpu):
        yield "Local tenants run without systemd, so `limits` are not enforced."
