"""Waits for services to pass a check. One that exits fails the wait, unless its log shows a false start."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from orchestrator.model.errors import Failure, Problem
from orchestrator.model.layout import Layout
from orchestrator.model.paths import GATEWAY, SERVER
from orchestrator.planning.generations import Key
from orchestrator.platforms.base import Platform
from orchestrator.platforms.hosts import Hosts
from orchestrator.probes.exits import excerpt, is_false_start, untimed
from orchestrator.s3.errors import ProbeError
from orchestrator.threads import in_parallel

C = TypeVar("C")

# A process younger than this may yet exit on a setting that it reads late.
SETTLED_SECONDS = 2.0
_LISTEN_SECONDS = 15  # after that, the probes say what is wrong
_LINES_TO_READ = 200


class Unhealthy(Failure):
    """The tenant itself is at fault, so a change just made to it is suspect."""

    def __init__(self, suspects: Iterable[str], *problems: Problem) -> None:
        super().__init__(*problems)
        self.suspects = frozenset(suspects)


@dataclass
class Watched(Generic[C]):
    """The services of a tenant or of the fleet, each with what a check needs to call it."""

    name: str
    layout: Layout
    clients: Mapping[Key, C]
    platform: Platform
    timeout: float
    tick: Callable[[str], None]

    @property
    def hosts(self) -> Hosts | None:
        return self.platform if isinstance(self.platform, Hosts) else None

    def prove(self, check: Callable[[C], object]) -> None:
        watch = ProcessWatch(self, list(self.clients))
        watch.await_listening()
        self.until(list(self.clients), check, "it does not serve", watch.check_now_and_then)
        watch.settle()

    def _logs(self, role: str, hosts: Iterable[str]) -> dict[str, list[str]]:
        logs = self.platform.logs(self.name, role, dict.fromkeys(hosts), _LINES_TO_READ)
        return logs.map(lambda log: log.lines).replies

    def excerpts(self, role: str, hosts: Iterable[str]) -> dict[str, list[str]]:
        return {host: excerpt(lines) for host, lines in self._logs(role, hosts).items()}

    def false_starts(self, keys: Iterable[Key]) -> set[Key]:
        """A lone server has no peer to race with, and a local one is not started again."""
        hosts = [host for host, role in keys if role == SERVER and len(self.layout.nodes) > 1]
        return {(host, SERVER) for host, lines in self._logs(SERVER, hosts).items() if is_false_start(lines)}

    def faults(self, keys: Iterable[Key], check: Callable[[C], object]) -> dict[Key, str]:
        """One attempt on each. A check fails by raising ProbeError."""

        def attempt(key: Key) -> tuple[Key, str | None]:
            try:
                check(self.clients[key])
            except ProbeError as error:
                return key, str(error)
            return key, None

        return {key: fault for key, fault in in_parallel(attempt, keys) if fault}

    def until(
        self,
        keys: list[Key],
        check: Callable[[C], object],
        complaint: str,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> None:
        began = time.monotonic()
        while faults := self.faults(keys, check):
            keys = list(faults)
            meanwhile()
            if time.monotonic() - began > self.timeout:
                late = f"{complaint} after {self.timeout:g} s"
                raise self.unhealthy({key: f"{late}: {fault}" for key, fault in faults.items()})
            self.tick(f"waiting for {', '.join(host for host, _ in keys)}: {faults[keys[0]]}")
            time.sleep(min(0.4, 0.05 + (time.monotonic() - began) / 50))

    def unhealthy(self, faults: Mapping[Key, str]) -> Unhealthy:
        problems = self._lost_hosts() or self._with_logs(faults)
        return Unhealthy((host for host, role in faults if role == SERVER), *problems)

    def _lost_hosts(self) -> list[Problem]:
        """Their peers' complaints would only hide the cause."""
        errors = self.hosts.ask("ports", {host: {} for host, _ in self.clients}).errors if self.hosts else {}
        lost = {host: error.problem for host, error in errors.items() if error.kind == "unreachable"}
        return [replace(problem, where=f"{self.name} on {host}") for host, problem in lost.items()]

    def _with_logs(self, faults: Mapping[Key, str]) -> list[Problem]:
        problems = []
        for role in (SERVER, GATEWAY):
            hosts = [host for host, its_role in faults if its_role == role]
            logs = self.excerpts(role, hosts)
            alike: dict[tuple[str, ...], list[str]] = {}
            for host in hosts:  # nodes that fail alike, but for the time on each line, are named together
                said = map(untimed, logs.get(host, ()))
                alike.setdefault((faults[host, role], *said), []).append(host)
            for (fault, *_), names in alike.items():
                log = "".join(f"\n  | {line}" for line in logs.get(names[0], ()))
                where = f"{self.name} on {', '.join(names)}"
                problem = fault + (f". The {role}'s last log lines:{log}" if log else "")
                fix = f"`s3fleet logs {self.name}` shows more"
                problems.append(Problem(where, problem, fix, "unhealthy"))
        return problems


class ProcessWatch:
    def __init__(self, probe: Watched[Any], keys: list[Key]) -> None:
        self._probe, self._keys = probe, [key for key in keys if key[0] in probe.layout.hosts]
        self._pids: dict[Key, int] = {}
        self._created = self._last_look = time.monotonic()
        self._next_look = self._last_look + 0.5
        self._deployments: set[str] = set()

    def await_listening(self) -> None:
        """The hosts say so at little cost, where each refused probe would be tried through SSH as well."""
        probe, hosts = self._probe, {host for host, _ in self._keys}
        if not (probe.hosts and all(map(probe.hosts.has_session, hosts))):
            return
        asked = began = time.monotonic()
        while time.monotonic() - began < min(probe.timeout, _LISTEN_SECONDS):
            ports = probe.hosts.listening(probe.name, hosts, asked)
            if all(probe.layout.port_of(role) in ports[host] for host, role in self._keys if host in ports):
                return
            self.check_now_and_then()
            asked = time.monotonic()
            time.sleep(min(0.3, 0.05 + (asked - began) / 10))

    def check_now_and_then(self) -> None:
        if time.monotonic() > self._next_look:
            began = time.monotonic()
            self._look(self._last_look, starting=True)
            self._next_look = time.monotonic() + max(
                1, 3 * (time.monotonic() - began), min(5, began - self._created)
            )

    def _look(self, since: float, starting: bool = False) -> float:
        """Returns the age of the youngest process."""
        name = self._probe.name
        answers = self._probe.platform.processes(name, {host for host, _ in self._keys}, since)
        self._last_look = time.monotonic()
        if answers.errors:
            raise Failure(*(replace(p, where=f"{name} on {host}") for host, p in answers.problems.items()))
        states = {key: answers.replies[key[0]].roles.get(key[1], (0, 0.0)) for key in self._keys}
        running = {key: pid for key, (pid, _) in states.items() if pid}
        if gone := [key for key, (pid, _) in states.items() if not pid or self._pids.get(key, pid) != pid]:
            excused = self._probe.false_starts(key for key in gone if starting or key in running)
            if exited := {key: f"the {key[1]} exited" for key in gone if key not in excused}:
                raise self._probe.unhealthy(exited)
        self._pids |= running
        self._deployments = {each for reply in answers.replies.values() for each in reply.deployment_ids}
        return min(age for _, age in states.values())

    def settle(self) -> set[str]:
        """Returns the deployments that the drives hold."""
        if (youngest := self._look(time.monotonic())) < SETTLED_SECONDS:
            time.sleep(SETTLED_SECONDS - youngest)
            self._look(time.monotonic())
        return self._deployments
