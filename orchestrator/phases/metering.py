"""Asks the hosts for what they have kept of the tenants' usage. It needs no secret."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import UTC, datetime

from orchestrator.model import Json
from orchestrator.model.errors import Problem
from orchestrator.model.results import TenantUsage
from orchestrator.phases.edge import edge_hosts
from orchestrator.planning.usage import Period, Records, add_up
from orchestrator.platforms.hosts import Question
from orchestrator.project import is_selected
from orchestrator.run import Run


def edge_records(run: Run, since: float) -> dict[str, float]:
    """The hosts that may have records of the edge from that time on, each with the end of its time there."""
    locked = run.project.locked_edge
    left = {
        host: datetime.fromisoformat(day).replace(tzinfo=UTC)
        for host, day in (locked.left if locked else {}).items()
    }
    ends = {host: day.timestamp() + 86400 for host, day in left.items()}
    current = (*edge_hosts(run), *((*locked.layout.hosts, *locked.layout.former_hosts) if locked else ()))
    return {host: end for host, end in ends.items() if end > since} | dict.fromkeys(
        current, run.now.timestamp()
    )


def ask_hosts(
    run: Run, question: Question, requests: Mapping[str, Json]
) -> tuple[dict[str, Json], dict[str, Problem]]:
    """The replies, of each machine once, and why the other hosts gave none."""
    known = {host: request for host, request in requests.items() if host in run.connections.inventory.hosts}
    answers = run.connections.hosts.ask(question, known)
    fix = "put it back there, for its records"
    lost = {
        host: Problem(host, "it is not in the inventory", fix, "inventory")
        for host in requests
        if host not in known
    }
    speakers = {reply["machine"]: host for host, reply in answers.replies.items()}
    return {host: answers.replies[host] for host in speakers.values()}, lost | answers.problems


def _nodes(run: Run, name: str) -> tuple[str, ...]:
    tenant, layout = run.project.spec.tenants.get(name), run.project.lock.get(name)
    if layout:
        return layout.nodes if layout.platform.host_code else ()
    pools = tenant.pools if tenant and not tenant.kubernetes else ()
    return tuple(host for pool in pools for host in run.connections.inventory.matches[pool.hosts])


def metered(run: Run, globs: Collection[str], period: Period) -> tuple[dict[str, TenantUsage], list[Problem]]:
    """With purged tenants, which still get their last bill. The problems are those that leave gaps."""
    project = run.project
    nodes = {name: _nodes(run, name) for name in {*project.spec.tenants, *project.lock}}
    chosen = [name for name in nodes if is_selected(name, globs)]
    # A purged tenant may have been on any host.
    searched = chosen if globs and set(globs) <= project.lock.keys() else nodes
    edges = edge_records(run, period.start)
    fresh: dict[str, list[str]] = {
        host: [] for host in (*edges, *(h for name in searched for h in nodes[name]))
    }
    for name in chosen if period.now < period.end else ():
        for host in nodes[name][:1]:
            fresh[host].append(name)
    run.reporter.step("Reading the hosts' records")
    requests = {
        host: {"start": period.start, "end": period.end, "fresh": names} for host, names in fresh.items()
    }
    replies, silent = ask_hosts(run, "metered", requests)
    period = replace(period, now=max(period.now, int(datetime.now(UTC).timestamp())))
    records = Records(period, replies, {host: end for host, end in edges.items() if host in silent})
    recorded = records.names()
    names = project.select(globs, also={*project.lock, *recorded})
    live = {name: found for reply in replies.values() for name, found in reply["ids"].items()}
    live = {name: layout.id for name, layout in project.lock.items() if layout.deployment_id} | live
    ids = {name: live.get(name) for name in names if name in live or name in recorded}
    public = {name for name, record in project.deployed.items() if record.public_url}
    public |= {name for name, tenant in project.spec.tenants.items() if tenant.publish}
    needed = {host for name in chosen if set(nodes[name]) <= silent.keys() for host in nodes[name]}
    needed |= edges.keys() if public.intersection(names) else set()
    for host in sorted(silent.keys() - needed):
        run.reporter.warn(f"{host} gave no records: {silent[host].problem}.")
    return add_up(records, ids, public), [silent[host] for host in sorted(needed) if host in silent]
