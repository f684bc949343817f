"""Whether each host's name still leads to the machine that the lock file knows by it."""

from collections.abc import Collection, Iterable, Mapping

from orchestrator.model.errors import Problem
from orchestrator.model.layout import Deployed, Layout
from orchestrator.model.observation import HostFacts, Observation

Known = Mapping[str, Deployed]  # by tenant


def _holds(facts: HostFacts, layout: Layout) -> bool:
    """A machine with the tenant's manifest or drives is its machine, however its identity has changed."""
    return any(found.layout.id == layout.id for found in facts.tenants.values()) or any(
        drive.mark and drive.mark.id == layout.id for drive in facts.directories.values()
    )


def _recorded(name: str, known: Known) -> Mapping[str, str]:
    return known[name].machines if name in known else {}


def _without_trace(layout: Layout, hosts: Iterable[str], observation: Observation) -> dict[str, str]:
    """Their identities. A cluster's is checked as it is read."""
    seen = {h: observation.hosts[h] for h in hosts if h in observation.hosts and layout.platform.machines}
    return {host: facts.identity for host, facts in seen.items() if not _holds(facts, layout)}


def _strangers(name: str, layout: Layout, known: Known, observation: Observation) -> dict[str, str]:
    recorded, found = _recorded(name, known), _without_trace(layout, layout.hosts, observation)
    return {host: identity for host, identity in found.items() if recorded.get(host, identity) != identity}


def machines_of(name: str, layout: Layout, known: Known, observation: Observation) -> dict[str, str]:
    """What to record. A machine takes another's place only by being deployed to."""
    hosts = (*layout.hosts, *layout.past_hosts) if layout.platform.machines else ()
    machines = {host: identity for host, identity in _recorded(name, known).items() if host in hosts}
    for host in (host for host in hosts if host in observation.hosts):
        facts = observation.hosts[host]
        if _holds(facts, layout) or not (host in machines or layout.deployment_id):
            machines[host] = facts.identity
    return machines


def swapped_machines(name: str, layout: Layout, known: Known, observation: Observation) -> list[Problem]:
    """Not even `heal` takes these: the inventory is wrong, and the right machine may be running."""
    return [
        Problem(
            f"{name} on {host}",
            f"it is another machine: the one that the lock file knows as {other}",
            f"correct the addresses of {host} and {other} in the inventory",
            "wrong-machine",
        )
        for host, identity in _strangers(name, layout, known, observation).items()
        for deployed in known.values()
        for other, recorded in deployed.machines.items()
        if recorded == identity and other != host
    ]


def replaced_machines(name: str, layout: Layout, known: Known, observation: Observation) -> list[Problem]:
    """Nodes that should have data. A gateway has none, so a deploy installs it anew."""
    strangers = _strangers(name, layout, known, observation) if layout.deployment_id else {}
    return [
        Problem(
            f"{name} on {host}",
            "it is another machine than the one that was deployed to",
            "correct its address in the inventory; if it was reinstalled or replaced, "
            + (f"`s3fleet heal {name}` refills it" if layout.parity else "restore the tenant's directories"),
            "wrong-machine",
        )
        for host in layout.nodes
        if host in strangers
    ]


def removal_faults(
    name: str,
    layout: Layout,
    hosts: Collection[str],
    gone: Collection[str],
    known: Known,
    observation: Observation,
) -> list[Problem]:
    """Finding nothing to remove on these hosts proves something only if they are the right machines."""
    recorded, bare = _recorded(name, known), _without_trace(layout, hosts, observation)
    problems = []
    for host in gone:
        if host not in hosts:
            problem = f"{host} is not one of its hosts"
            problems.append(Problem(name, problem, f"they are {', '.join(hosts)}", "usage"))
        elif host in observation.unread or (host in observation.hosts and host not in bare):
            problem = "it is not gone: it answers, and has the tenant"
            fix = f"leave out `--gone {host}`"
            problems.append(Problem(f"{name} on {host}", problem, fix, "wrong-machine"))
    for host, identity in bare.items():
        if host in gone or recorded.get(host) == identity:
            continue
        if host in recorded:
            problem = "it is another machine than the one in the lock file"
        elif layout.deployment_id and not layout.awaits_takeover:
            problem = "it has no trace of the tenant, so it may be another machine"
        else:
            continue
        fix = f"correct its address in the inventory; if that machine is gone for good, add `--gone {host}`"
        problems.append(Problem(f"{name} on {host}", problem, fix, "wrong-machine"))
    return problems
