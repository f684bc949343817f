"""`maintenance --playbook`: takes each host out in turn, runs the playbook on it, and brings it back."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from orchestrator.commands.maintenance.steps import (
    Maintenance,
    assess,
    bring_back,
    observe_hosts,
    take_out,
    way_back,
)
from orchestrator.connectors.ansible.user_playbook import UserPlaybook, find_playbook
from orchestrator.connectors.inventory import load_inventory
from orchestrator.model import Json
from orchestrator.model.errors import Failure, Faults, FleetError, Problem, Refusal, collecting, refuse_if
from orchestrator.model.maintenance import MaintenanceResult, Played
from orchestrator.model.observation import Observation
from orchestrator.model.paths import EDGE, SHARED, is_shared, spoken
from orchestrator.model.plan import Plan
from orchestrator.model.results import Outcome, TenantChange
from orchestrator.model.wording import format_age, listed, plural
from orchestrator.phases.consent import ask
from orchestrator.planning.maintenance import residents, why_unwell
from orchestrator.planning.playbook_round import (
    Turn,
    already_played,
    foreseen_faults,
    other_fleets,
    published_changes,
    turns,
    unsafe,
)
from orchestrator.planning.records import standing_record
from orchestrator.platforms.base import parsed
from orchestrator.project import is_selected
from orchestrator.rollout.lease import Leases
from orchestrator.run import ChangeRequest, Run, Selection

_TIMEOUTS_PER_REBOOT = 10  # a server's firmware alone can take minutes


@dataclass(frozen=True, kw_only=True)
class Maintain(Selection, ChangeRequest):
    pattern: str
    playbook: Path

    @property
    def words(self) -> list[str]:
        return ["maintenance", "--playbook"]


def maintain(run: Run, request: Maintain) -> MaintenanceResult:
    run.project.claim_folder()
    playbook, hosts = _prepare(run, request)
    seen = observe_hosts(run, hosts, (), changing=True)
    note = Played(request.pattern, playbook.file.name, playbook.file.digest, int(run.now.timestamp()))
    notes = {h: parsed(Played, reply["note"]) for h, reply in _ask(run, hosts).items() if reply["note"]}
    played = already_played(notes, note, seen)
    due = _plan(run, request, hosts, played, note, seen)
    result = _show(run, hosts, due, seen)
    _consent(run, request, due, seen)
    # Those of a round that was given up would pass for this one's.
    _ask(run, [host for host, old in notes.items() if old.succeeded and host not in played], note=None)
    for number, turn in enumerate(due, 1):
        run.reporter.notice(f"Host {number} of {len(due)}: {turn.host}")
        with _accounted(run, result, turn.host, is_first=number == 1) as progress:
            step = Maintenance(host=turn.host, step="begin", playbook=note.playbook)
            if turn.plays:
                assessed = _await_safety(run, step, turn, patiently=number > 1)
                _note(run, turn.host, note)
                progress.left = "partly out"
                take_out(run, step, *assessed)
                _stop_if_failed(run)
                progress.left = "still out"
                _play(run, step, playbook, assessed[0])
                _note(run, turn.host, replace(note, succeeded=True))
            progress.left = "not wholly back"
            bring_back(replace(run, now=datetime.now(UTC)), replace(step, step="end"))
            _stop_if_failed(run)
    _ask(run, hosts, note=None)
    return result


def _prepare(run: Run, request: Maintain) -> tuple[UserPlaybook, tuple[str, ...]]:
    spec, pattern = run.project.spec, (request.pattern,)
    file = find_playbook(request.playbook, spec.folder)
    run.connections.extra_patterns[pattern] = "maintenance"
    hosts = run.connections.inventory.matches[pattern]
    loaded = load_inventory(spec, {pattern: "maintenance"}, (), run.project.vault.passphrase)
    loaded = replace(loaded, folder=spec.folder) if loaded.inventory.local else loaded
    playbook = UserPlaybook(file, loaded, spec.known_hosts, run.reporter)
    run.reporter.step(f"Checking {file.name}")
    playbook.check(hosts)
    return playbook, hosts


def _ask(run: Run, hosts: Sequence[str], **request: object) -> dict[str, Json]:
    return run.connections.hosts.ask("played", dict.fromkeys(hosts, request)).complete()


def _note(run: Run, host: str, note: Played) -> None:
    _ask(run, [host], note=asdict(replace(note, time=int(time.time()))))


def _plan(
    run: Run,
    request: Maintain,
    hosts: Sequence[str],
    played: Mapping[str, Played],
    note: Played,
    seen: Observation,
) -> list[Turn]:
    refuse_if(problem for host in hosts for problem in seen.hosts[host].damaged.values())
    due = turns(hosts, played, note, seen)
    refuse_if([*_obstacles(run, request, due, seen), *foreseen_faults(due, seen)])
    if done := [host for host in hosts if host not in (turn.host for turn in due)]:
        age = format_age(max(0, note.time - max(played[host].time for host in done)))
        run.reporter.notice(f"Resuming after {listed(done)}, done {age} ago by an earlier run.")
    if outdated := [host for host in done if played[host].digest != note.digest]:
        run.reporter.warn(
            f"{note.playbook} has been edited since it ran on {listed(outdated)}. "
            "Once this ends, the same command runs it on every host."
        )
    return due


def _obstacles(run: Run, request: Maintain, due: Sequence[Turn], seen: Observation) -> list[Problem]:
    """Nothing is taken out that could not be brought back."""
    problems: list[Problem] = []
    tried = {EDGE}
    for host, name in ((turn.host, name) for turn in due for name in turn.changes):
        if not (is_shared(name) or is_selected(name, request.tenants)):
            problem = f"it also has {name}, and a playbook affects all the tenants of a host"
            problems.append(Problem(host, problem, "leave out -t, and choose hosts by the pattern", "usage"))
        elif name not in tried and seen.state(name) == "active" and host in seen.members(name):
            tried.add(name)
            with collecting(problems):
                if not way_back(run, name, host, seen.seen_by(name)):
                    problem = "it could not be started again as it is deployed"
                    problems.append(Problem(name, problem, f"run `s3fleet deploy -t {name}`", "wrong-state"))
    return problems


def _show(run: Run, hosts: Sequence[str], due: Sequence[Turn], seen: Observation) -> MaintenanceResult:
    entries = {name: TenantChange() for host in hosts for name in residents(seen.hosts[host])}
    for turn in due:
        for name, change in (*turn.changes.items(), *published_changes(turn, seen).items()):
            entry = entries.setdefault(name, TenantChange())
            entry.changes.append(change)
            if change.disruption != "none" and entry.disruption != "downtime":
                entry.disruption = change.disruption
    result = MaintenanceResult({name: entries[name] for name in sorted(entries) if not is_shared(name)})
    result.services = {n.removeprefix(SHARED): each for n, each in entries.items() if is_shared(n)} or None
    result.hosts = dict.fromkeys(hosts, "unchanged")
    result.hosts.update((turn.host, "not-attempted") for turn in due)
    _sum_up(result)
    run.reporter.show_plan(run.reporter.so_far(result))
    return result


def _sum_up(result: MaintenanceResult) -> None:
    for entry in (*result.tenants.values(), *(result.services or {}).values()):
        outcomes = {result.hosts[change.host or ""] for change in entry.changes} or {"unchanged"}
        several: Outcome = "failed" if "failed" in outcomes else "interrupted"
        entry.result = outcomes.pop() if len(outcomes) == 1 else several


def _consent(run: Run, request: Maintain, due: Sequence[Turn], seen: Observation) -> None:
    grave, names = [], dict[str, None]()
    for turn in due:
        for name in sorted(turn.outages):
            names[spoken(name)] = None
            problem = f"it has an outage while {turn.host} is out"
            fix = "add --allow-downtime, or leave that host out of the pattern"
            grave.append(Problem(spoken(name), problem, fix, "downtime"))
        for fleet in other_fleets(run.project.spec.name, seen.hosts[turn.host]) if turn.plays else ():
            names[f"fleet {fleet}"] = None
            problem = f"it also serves fleet {fleet}, which this spec cannot check or drain"
            fix = "take it out of that fleet with `maintenance --begin`, or add --allow-downtime"
            grave.append(Problem(turn.host, problem, fix, "downtime"))
    if due:
        run.reporter.notice(f"One host at a time: {listed([turn.host for turn in due])}.")
        question = f"This takes {', '.join(names)} down for a while. Go ahead?" if names else "Go ahead?"
        doing = f"take {plural(len(due), 'host')} out in turn"
        ask(run.reporter, "maintenance", question, None, [] if request.allow_downtime else grave, doing)


@dataclass
class _Progress:
    left: str | None = None  # how a failure now would leave the host; None if untouched


@contextmanager
def _accounted(run: Run, result: MaintenanceResult, host: str, is_first: bool) -> Iterator[_Progress]:
    """Once something has changed, no fault is a mere refusal."""
    progress, result.hosts[host] = _Progress(), "interrupted"  # until it is overwritten
    try:
        yield progress
        result.hosts[host] = "done"
    except FleetError as error:
        result.hosts[host] = "failed" if progress.left else "not-attempted"
        if not progress.left:
            raise (error if is_first else Failure(*error.problems)) from None
        fix = f"the same command goes on from there; or bring it back with `s3fleet maintenance {host} --end`"
        stopped = Problem(host, f"the maintenance stopped with this host {progress.left}", fix, "wrong-state")
        raise Failure(*error.problems, stopped) from None
    finally:
        _sum_up(run.reporter.so_far(result))


def _stop_if_failed(run: Run) -> None:
    """A tenant that is full is no worse for it, and must not keep the hosts from being patched."""
    if faults := [problem for problem in run.reporter.errors if problem.code != "full"]:
        raise Failure(*faults)


def _await_safety(
    run: Run, step: Maintenance, turn: Turn, patiently: bool
) -> tuple[Observation, dict[str, str | None], Faults]:
    """Consent is only to the outages that were foreseen. The last host's return may take a while to show."""
    deadline = time.monotonic() + run.connections.timeout * patiently
    while True:
        seen, risks, _ = assessed = assess(run, step)
        judged = risks | {name: why_unwell(name, turn.host, seen) for name in turn.outages & risks.keys()}
        faults = [unsafe(name, turn.host, why) for name, why in judged.items() if why]
        if not faults:
            return assessed
        if time.monotonic() >= deadline:
            raise Refusal(*faults)
        run.reporter.tick(f"waiting for {faults[0].where}: {faults[0].problem}")
        run.reporter.pause(2)


def _play(run: Run, step: Maintenance, playbook: UserPlaybook, seen: Observation) -> None:
    """Under the leases of its tenants' hosts, so that no other run brings it back meanwhile."""
    host, plans = step.host, []
    for name in residents(seen.hosts[host]):
        record = standing_record(name, seen)
        plans.append(Plan(name, record, unreached=frozenset(seen.missing(record.layout.hosts))))
    with Leases(run.connections.platforms, seen, plans, step.command):
        before = _ask(run, [host])[host]
        playbook.play(host)
        rebooted = _await_host(run, host, before)
    run.reporter.notice(f"{playbook.file.name} has run on {host}{', which has rebooted' * rebooted}.")


def _await_host(run: Run, host: str, before: Json) -> bool:
    """Until it answers, has booted, and has no reboot to come. Says whether there was one."""
    seconds = _TIMEOUTS_PER_REBOOT * run.connections.timeout
    deadline, said = time.monotonic() + seconds, None
    while True:
        answers = run.connections.hosts.ask("unsettled", {host: before})
        if (error := answers.errors.get(host)) and error.kind == "host-key":
            raise Failure(error.problem)
        if not (why := "it does not answer" if error else answers.replies[host]["why"]):
            return bool(answers.replies[host]["rebooted"])
        if time.monotonic() > deadline:
            problem = (
                f"it is not back {seconds:g} s after the playbook: {error.problem.problem if error else why}"
            )
            fix = "look at its console; a longer --timeout waits longer"
            raise Failure.at(host, problem, fix, "unreachable")
        (run.reporter.tick if why == said else run.reporter.step)(f"Waiting for {host}: {why}")
        said = why
        run.reporter.pause(1)
