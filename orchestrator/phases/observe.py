"""Finds out what the hosts have of some tenants."""

from collections import Counter
from collections.abc import Collection

from orchestrator.model.errors import Problem, refuse_if
from orchestrator.model.layout import Layout
from orchestrator.model.observation import HostFacts, Observation
from orchestrator.model.units import plural
from orchestrator.planning.checks.machines import swapped_machines
from orchestrator.planning.checks.tenants import renamed_hosts
from orchestrator.planning.layout.lay_out import held_layout
from orchestrator.planning.wording import listed
from orchestrator.rollout.lease import outwait
from orchestrator.run import Fleet

Wanted = dict[str, set[str]]  # host -> directories to look at

_ALWAYS_FATAL = ("host-key", "newer")
_FATAL_IF_STRICT = ("privilege", "python")


def _add_layout(wanted: Wanted, layout: Layout) -> None:
    for host in (*layout.hosts, *layout.past_hosts):
        wanted.setdefault(host, set()).update(layout.directories_on(host))


def _from_spec(fleet: Fleet, name: str, placed: Layout | None) -> Wanted:
    wanted: Wanted = {}
    if tenant := fleet.spec.tenants.get(name):
        for pool in tenant.pools:
            hosts = fleet.inventory.matches[pool.hosts]
            if tenant.topology == "standalone" and placed and placed.nodes[0] in hosts:
                hosts = placed.nodes[:1]
            for host in hosts:
                wanted.setdefault(host, set()).update(pool.directories)
        for host in fleet.inventory.matches[tenant.gateway.hosts] if tenant.gateway else ():
            wanted.setdefault(host, set())
    return wanted


class _Survey:
    def __init__(self, fleet: Fleet, strict: bool) -> None:
        self.fleet, self.strict = fleet, strict
        self.facts: dict[str, HostFacts] = {}
        self.unreachable: dict[str, Problem] = {}
        self.refused: set[str] = set()

    @property
    def observation(self) -> Observation:
        return Observation(dict(self.facts), dict(self.unreachable), refused=frozenset(self.refused))

    def visit(self, wanted: Wanted, searching: bool = False) -> None:
        """While `searching` hosts that no tenant is known to use, their faults stop nothing."""
        self.fleet.include_hosts(wanted)
        due = {}
        for host, directories in wanted.items():
            seen = self.facts[host].directories.keys() if host in self.facts else None
            if host not in self.fleet.inventory.hosts:
                self.unreachable[host] = Problem(
                    host, "it is not in the inventory", "put it back there", "inventory"
                )
            elif host not in self.unreachable and (seen is None or directories - seen):
                due[host] = directories.union(seen or ())
        if not due:
            return
        kinds = Counter("pod" if self.fleet.is_pod(host) else "host" for host in due)
        self.fleet.reporter.step(
            f"Reading {' and '.join(plural(n, kind) for kind, n in sorted(kinds.items()))}"
        )
        facts, answers = self.fleet.hosts.observe(due)
        self.facts.update(facts)
        self.unreachable.update(answers.problems)
        if not searching:
            fatal = _ALWAYS_FATAL + (_FATAL_IF_STRICT if self.strict else ())
            kinds_of = {h: kind for h, kind in answers.kinds.items() if h not in self.fleet.options.gone}
            self.refused.update(host for host, kind in kinds_of.items() if kind in fatal)


def survey(
    fleet: Fleet, names: Collection[str], strict: bool = False, also: Collection[str] = ()
) -> Observation:
    """With `strict`, a host that lacks sudo or Python is a refusal, not merely unreachable."""
    found = _Survey(fleet, strict)
    wanted: Wanted = {host: set() for host in also}
    for name in names:
        for host, directories in _from_spec(fleet, name, fleet.lock.get(name)).items():
            wanted.setdefault(host, set()).update(directories)
        if name in fleet.lock:
            _add_layout(wanted, fleet.lock[name])
    found.visit(wanted)

    # Secrets without a lock entry: the tenant may be deployed on a host that the spec no longer names.
    seen = found.observation.tenants
    unplaced = any(name not in fleet.lock and name not in seen and fleet.store.has(name) for name in names)
    if unplaced or fleet.options.gone:  # and a machine that is said to be gone may have another name now
        found.visit({host: set() for host in fleet.inventory.names}, searching=True)

    observation = found.observation
    for newest in filter(None, map(observation.newest, names)):
        _add_layout(wanted, newest.layout)
    found.visit(wanted)
    observation = found.observation
    if found.refused.intersection(also) or all(host_refusals(fleet, name, observation) for name in names):
        refuse_if([found.unreachable[host] for host in sorted(found.refused)])
    # Callers with several tenants take each one's view themselves, or ask `unreachable_hosts`.
    return observation.seen_by(*names) if len(names) == 1 else observation


def host_refusals(fleet: Fleet, name: str, observation: Observation) -> list[Problem]:
    """Of the hosts that the spec, the lock file or a manifest gives the tenant."""
    if not observation.refused:
        return []
    wanted = _from_spec(fleet, name, fleet.lock.get(name))
    for layout in filter(None, (fleet.lock.get(name), layout_of(fleet, name, observation))):
        _add_layout(wanted, layout)
    return [observation.unreachable[host] for host in sorted(observation.refused.intersection(wanted))]


def survey_for_change(fleet: Fleet, names: Collection[str], also: Collection[str] = ()) -> Observation:
    observation = survey(fleet, names, strict=True, also=also)
    while outwait(fleet.hosts, observation, fleet.reporter):
        observation = survey(fleet, names, strict=True, also=also)
    return observation


def known_tenants(fleet: Fleet) -> list[str]:
    """Those that -t picks, of the spec's and those that only local state remembers."""
    return fleet.select(also={*fleet.lock, *fleet.store.tenants()})


def layout_of(fleet: Fleet, name: str, observation: Observation) -> Layout | None:
    newest = observation.newest(name)
    return newest.layout if newest else fleet.lock.get(name)


def unreachable_hosts(fleet: Fleet, name: str, observation: Observation, following_spec: bool) -> list[str]:
    """Hosts without which nothing may be decided for the tenant: unreachable never means absent."""
    seen = observation.seen_by(name)
    return list(dict.fromkeys((*_silent_hosts(fleet, name, seen, following_spec), *sorted(seen.unread))))


def _silent_hosts(fleet: Fleet, name: str, observation: Observation, following_spec: bool) -> list[str]:
    layout = layout_of(fleet, name, observation)
    if layout and not following_spec:
        return observation.missing(layout.hosts)
    held = held_layout(name, fleet.lock, observation)
    if held and len(held.nodes) > 1:  # a node that the spec has dropped is refused, drained or replaced
        return observation.missing(_from_spec(fleet, name, layout))
    # A host that the lock gave it may have been deployed to, by a run that could not write that down.
    placed = [host for host in layout.nodes if held or host in fleet.inventory.hosts] if layout else []
    return observation.missing(dict.fromkeys((*_from_spec(fleet, name, layout), *placed)))


def report_unreachable(fleet: Fleet, observation: Observation, skipped: dict[str, list[str]]) -> None:
    by_problem: dict[Problem, list[str]] = {}
    for name, hosts in skipped.items():
        for host in hosts:
            by_problem.setdefault(observation.seen_by(name).unreachable[host], []).append(name)
    for problem, names in by_problem.items():
        fleet.outcome.fail(
            Problem(problem.where, f"{problem.problem}; skipped {listed(names)}", problem.fix, problem.code)
        )


def survey_one(fleet: Fleet, name: str, giving_back: bool = False) -> Observation | None:
    """For a command that changes one tenant. None, with the reason reported, if a host is unreachable."""
    fleet.claim_folder()
    fleet.require(name)
    fleet.outcome.tenant(name)["changes"] = []
    observation = survey_for_change(fleet, [name])
    newest = observation.newest(name)
    in_any_case = giving_back and newest and newest.layout.awaits_takeover  # a dead host must not trap it
    missing = unreachable_hosts(fleet, name, observation, following_spec=False)
    if not in_any_case and (missing := [host for host in missing if host not in fleet.options.gone]):
        report_unreachable(fleet, observation, {name: missing})
        if giving_back:
            fleet.reporter.notice("If a machine is gone for good, `--gone HOST` goes ahead without it.")
        return None
    refuse_if(renamed_hosts(name, observation))
    if not giving_back and (layout := layout_of(fleet, name, observation)):  # `destroy` checks more
        refuse_if(swapped_machines(name, layout, fleet.deployed, observation))
    return observation
