"""Asks the hosts for what they have kept of the tenants' usage. It needs no secret."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import UTC, datetime

from orchestrator.model import Json
from orchestrator.model.errors import Problem
from orchestrator.model.results import TenantUsage
from orchestrator.phases.edge import edge_hosts
from orchestrator.planning.usage import Account, Period, Records, Span, add_up
from orchestrator.platforms.hosts import Question
from orchestrator.project import Project, is_selected
from orchestrator.run import Run


def edge_spans(run: Run, since: float) -> dict[str, Span]:
    """The hosts that may have records of the edge from that time on, each with its time there."""
    locked = run.project.locked_edge
    joined, left = (locked.joined, locked.left) if locked else ({}, {})
    current = (*edge_hosts(run), *((*locked.layout.hosts, *locked.layout.former_hosts) if locked else ()))
    ends = {host: end for host, end in left.items() if end > since} | dict.fromkeys(
        current, run.now.timestamp()
    )
    return {host: (joined.get(host, 0), end) for host, end in ends.items()}


def ask_hosts(
    run: Run, question: Question, requests: Mapping[str, Json]
) -> tuple[dict[str, Json], dict[str, Problem]]:
    """The replies, of each machine once, and why the other hosts gave none."""
    run.connections.include_hosts(requests)
    known = {host: request for host, request in requests.items() if host in run.connections.inventory.hosts}
    answers = run.connections.hosts.ask(question, known)
    fix = "put it back there, for its records"
    lost = {host: run.connections.lacking(host, fix) for host in requests if host not in known}
    speakers = {reply["machine"]: host for host, reply in reversed(answers.replies.items())}
    for host, reply in answers.replies.items():
        if reply["ledger_fault"]:
            fix = "if it is damaged, move it away and restart the edge"
            run.reporter.fail(Problem(host, reply["ledger_fault"], fix, "host-failed"))
    return {host: answers.replies[host] for host in speakers.values()}, lost | answers.problems


def _nodes(run: Run, name: str) -> tuple[str, ...]:
    tenant, layout = run.project.spec.tenants.get(name), run.project.lock.get(name)
    if layout:
        return layout.nodes if layout.platform.host_code else ()
    pools = tenant.pools if tenant and not tenant.kubernetes else ()
    return tuple(host for pool in pools for host in run.connections.inventory.matches[pool.hosts])


def _accounts(project: Project, records: Records) -> dict[str, Account]:
    """By name. A purged one whose name was used again has the start of its id after it."""
    live = {name: layout.id for name, layout in project.lock.items() if layout.deployment_id}
    live |= {name: key for reply in records.replies.values() for name, key in reply["ids"].items()}
    found = {}
    for name, key in live.items():
        tenant, record = project.spec.tenants.get(name), project.deployed.get(name)
        published = bool((tenant and tenant.publish) or (record and record.public_url))
        found[name] = Account(name, key, published=published, since=record.since if record else None)
    purged = records.accounts() - set(live.items())
    holders = Counter([*live, *(name for name, _ in purged)])
    for name, key in purged:
        found[name if holders[name] == 1 else f"{name}.{key[:8]}"] = Account(name, key, purged=True)
    return dict(sorted(found.items()))


def metered(run: Run, globs: Collection[str], period: Period) -> tuple[dict[str, TenantUsage], list[Problem]]:
    """With purged tenants, which still get their last bill. The problems are those that leave gaps."""
    project, edges = run.project, edge_spans(run, period.start)
    nodes = {
        name: _nodes(run, name) for name in {*project.spec.tenants, *project.lock} if is_selected(name, globs)
    }
    former = (host for host, end in project.former_nodes.items() if end > period.start)
    fresh: dict[str, list[str]] = {host: [] for hosts in (edges, *nodes.values(), former) for host in hosts}
    for name, hosts in nodes.items() if period.now < period.end else ():
        for host in hosts[:1]:
            fresh[host].append(name)
    run.reporter.step("Reading the hosts' records")
    requests = {
        host: {"start": period.start, "end": period.end, "fresh": names} for host, names in fresh.items()
    }
    replies, silent = ask_hosts(run, "metered", requests)
    period = replace(period, now=max(period.now, int(datetime.now(UTC).timestamp())))
    records = Records(period, replies, {h: span for h, span in edges.items() if h in replies or h in silent})
    accounts = _accounts(project, records)
    names = project.select(globs, also={*project.lock, *(account.name for account in accounts.values())})
    accounts = {title: account for title, account in accounts.items() if account.name in names}
    needed = {host for hosts in nodes.values() if set(hosts) <= silent.keys() for host in hosts}
    needed |= (
        edges.keys() if any(account.published or account.purged for account in accounts.values()) else set()
    )
    for host in sorted(silent.keys() - needed):
        run.reporter.warn(f"{host} gave no records: {silent[host].problem}.")
    return add_up(records, accounts), [silent[host] for host in sorted(needed) if host in silent]
