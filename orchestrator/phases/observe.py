"""Finds out what the hosts have of some tenants."""

from collections import Counter
from collections.abc import Collection

from orchestrator.model.errors import Failure, Problem, Refusal, refuse_if
from orchestrator.model.layout import Layout
from orchestrator.model.observation import HostFacts, Observation
from orchestrator.model.results import ChangeResult, TenantChange
from orchestrator.model.wording import listed, plural
from orchestrator.phases.edge import edge_hosts, is_public, silent_edges
from orchestrator.planning.checks.machines import swapped_machines
from orchestrator.planning.checks.tenants import renamed_hosts
from orchestrator.planning.layout.lay_out import held_layout
from orchestrator.planning.lifecycle import require_state
from orchestrator.project import Project
from orchestrator.rollout.lease import outwait
from orchestrator.run import Run

Wanted = dict[str, set[str]]  # host -> directories to look at

_ALWAYS_FATAL = ("host-key", "newer")
_FATAL_IF_STRICT = ("privilege", "python")


def _add_layout(wanted: Wanted, layout: Layout) -> None:
    for host in (*layout.hosts, *layout.past_hosts):
        wanted.setdefault(host, set()).update(layout.directories_on(host))


def _from_spec(run: Run, name: str, placed: Layout | None) -> Wanted:
    wanted: Wanted = {}
    if tenant := run.project.spec.tenants.get(name):
        for pool in tenant.pools:
            hosts = run.connections.inventory.matches[pool.hosts]
            if tenant.topology == "standalone" and placed and placed.nodes[0] in hosts:
                hosts = placed.nodes[:1]
            for host in hosts:
                wanted.setdefault(host, set()).update(pool.directories)
        for host in run.connections.inventory.matches[tenant.gateway.hosts] if tenant.gateway else ():
            wanted.setdefault(host, set())
    return wanted


class _Observer:
    def __init__(self, run: Run, strict: bool, gone: Collection[str]) -> None:
        self.run, self.strict, self.gone = run, strict, gone
        self.facts: dict[str, HostFacts] = {}
        self.unreachable: dict[str, Problem] = {}
        self.refused: set[str] = set()

    @property
    def observation(self) -> Observation:
        return Observation(dict(self.facts), dict(self.unreachable), refused=frozenset(self.refused))

    def visit(self, wanted: Wanted, searching: bool = False) -> None:
        """While `searching` hosts that no tenant is known to use, their faults stop nothing."""
        self.run.connections.include_hosts(wanted)
        due = {}
        for host, directories in wanted.items():
            seen = self.facts[host].directories.keys() if host in self.facts else None
            if host not in self.run.connections.inventory.hosts:
                problem = "it is not in the inventory"
                self.unreachable[host] = Problem(host, problem, "put it back there", "inventory")
            elif host not in self.unreachable and (seen is None or directories - seen):
                due[host] = directories.union(seen or ())
        if not due:
            return
        platforms = self.run.connections.platforms
        kinds = Counter(platforms.holding(host).traits.node for host in due)
        counts = (plural(count, kind) for kind, count in sorted(kinds.items()))
        self.run.reporter.step(f"Reading {' and '.join(counts)}")
        answers = platforms.each(due, lambda platform, share: platform.observe(share))
        self.facts.update(answers.replies)
        self.unreachable.update(answers.problems)
        if not searching:
            fatal = _ALWAYS_FATAL + (_FATAL_IF_STRICT if self.strict else ())
            refused = (host for host, error in answers.errors.items() if error.kind in fatal)
            self.refused.update(host for host in refused if host not in self.gone)


def observe(
    run: Run,
    names: Collection[str],
    strict: bool = False,
    also: Collection[str] = (),
    gone: Collection[str] = (),
) -> Observation:
    """With `strict`, a host that lacks sudo or Python is a refusal, not merely unreachable.

    `also` are further hosts to read, and `gone` those whose machines are said to be gone for good.
    """
    found = _Observer(run, strict, gone)
    wanted: Wanted = {host: set() for host in (*also, *edge_hosts(run))}
    for name in names:
        for host, directories in _from_spec(run, name, run.project.lock.get(name)).items():
            wanted.setdefault(host, set()).update(directories)
        if name in run.project.lock:
            _add_layout(wanted, run.project.lock[name])
        if strict and (store := run.project.spec.store_of(name)) and store.host:
            wanted.setdefault(store.host, set()).add(store.path)
    found.visit(wanted)

    # Secrets without a lock entry: the tenant may be deployed on a host that the spec no longer names.
    seen = found.observation.tenants
    unplaced = any(
        name not in run.project.lock and name not in seen and run.project.vault.has(name) for name in names
    )
    if unplaced or gone:  # and a machine that is said to be gone may have another name now
        found.visit({host: set() for host in run.connections.inventory.names}, searching=True)

    observation = found.observation
    for newest in filter(None, map(observation.newest, names)):
        _add_layout(wanted, newest.layout)
    found.visit(wanted)
    observation = found.observation
    if found.refused.intersection(also) or all(host_refusals(run, name, observation) for name in names):
        refuse_if(found.unreachable[host] for host in sorted(found.refused))
    # Callers with several tenants take each one's view themselves, or ask `unreachable_hosts`.
    return observation.seen_by(*names) if len(names) == 1 else observation


def host_refusals(run: Run, name: str, observation: Observation) -> list[Problem]:
    """Of the hosts that the spec, the lock file or a manifest gives the tenant."""
    if not observation.refused:
        return []
    wanted = _from_spec(run, name, run.project.lock.get(name))
    for layout in filter(None, (run.project.lock.get(name), layout_of(run.project, name, observation))):
        _add_layout(wanted, layout)
    return [observation.unreachable[host] for host in sorted(observation.refused.intersection(wanted))]


def observe_for_change(
    run: Run, names: Collection[str], also: Collection[str] = (), gone: Collection[str] = ()
) -> Observation:
    observation = observe(run, names, True, also, gone)
    while outwait(run.connections.platforms, observation, run.reporter):
        observation = observe(run, names, True, also, gone)
    return observation


def layout_of(project: Project, name: str, observation: Observation) -> Layout | None:
    newest = observation.newest(name)
    return newest.layout if newest else project.lock.get(name)


def unreachable_hosts(run: Run, name: str, observation: Observation, following_spec: bool) -> list[str]:
    """Hosts without which nothing may be decided for the tenant: unreachable never means absent."""
    seen = observation.seen_by(name)
    return list(dict.fromkeys((*_silent_hosts(run, name, seen, following_spec), *sorted(seen.unread))))


def _silent_hosts(run: Run, name: str, observation: Observation, following_spec: bool) -> list[str]:
    layout = layout_of(run.project, name, observation)
    if layout and not following_spec:
        return observation.missing(layout.hosts)
    held = held_layout(name, run.project.lock, observation)
    if held and len(held.nodes) > 1:  # a node that the spec has dropped is refused, drained or replaced
        return observation.missing(_from_spec(run, name, layout))
    # A host that the lock gave it may have been deployed to, by a run that could not write that down.
    nodes = layout.nodes if layout else ()
    placed = [host for host in nodes if held or host in run.connections.inventory.hosts]
    return observation.missing(dict.fromkeys((*_from_spec(run, name, layout), *placed)))


def unreachable_problems(observation: Observation, skipped: dict[str, list[str]]) -> list[Problem]:
    """`skipped` gives each tenant's unreachable hosts."""
    by_problem: dict[Problem, list[str]] = {}
    for name, hosts in skipped.items():
        for host in hosts:
            by_problem.setdefault(observation.seen_by(name).unreachable[host], []).append(name)
    return [
        Problem(problem.where, f"{problem.problem}; skipped {listed(names)}", problem.fix, problem.code)
        for problem, names in by_problem.items()
    ]


def observe_one(run: Run, name: str, removing: bool = False, gone: Collection[str] = ()) -> Observation:
    """For a command that changes one tenant as it is deployed. Fails if one of its hosts is unreachable."""
    run.project.claim_folder()
    run.project.require(name)
    run.reporter.so_far(ChangeResult({name: TenantChange()}))
    observation = observe_for_change(run, [name], gone=gone)
    newest = observation.newest(name)
    in_any_case = removing and newest and newest.layout.awaits_takeover  # a dead host must not trap it
    missing = unreachable_hosts(run, name, observation, following_spec=False)
    if not in_any_case and (missing := [host for host in missing if host not in gone]):
        if removing:
            run.reporter.notice("If a machine is gone for good, `--gone HOST` goes ahead without it.")
        raise Failure(*unreachable_problems(observation, {name: missing}))
    for host in silent_edges(run, observation) if is_public(run, name) else ():
        if removing:
            problem = f"the edge does not answer there, so it still serves the name of {name}"
            run.reporter.fail(Problem(host, problem, "once it is back, run `s3fleet deploy`", "unreachable"))
        else:
            run.reporter.warn(f"The edge on {host} does not answer, so it cannot drain or hold requests.")
    refuse_if(renamed_hosts(name, observation))
    if not removing and (layout := layout_of(run.project, name, observation)):  # `destroy` checks more
        refuse_if(swapped_machines(name, layout, run.project.deployed, observation))
    return observation


def observe_deployed(run: Run, name: str, at_rest_too: bool = False) -> Observation:
    """For a deploy of one tenant that makes sense only once it has been deployed."""
    run.project.claim_folder()
    if name not in run.project.spec.tenants:
        raise Refusal(run.project.unknown(name, run.project.spec.tenants))
    observation = observe_for_change(run, [name])
    # Its only host may have been reinstalled, and then the lock file alone knows that it has data.
    held = held_layout(name, run.project.lock, observation)
    forgotten = at_rest_too and held and not observation.newest(name)
    if not (forgotten or unreachable_hosts(run, name, observation, following_spec=True)):
        states = ("active", "stopped", "destroyed") if at_rest_too else ("active",)
        require_state(name, observation, *states, in_maintenance_too=at_rest_too)
    return observation
