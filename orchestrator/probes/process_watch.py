"""Tells a server that is slow to start from one that has exited, so that nobody waits on the dead."""

import time
from typing import TYPE_CHECKING

from orchestrator.model.errors import Failure, Problem

if TYPE_CHECKING:
    from orchestrator.probes.probe import Probe

# A process younger than this may yet exit on a setting that it reads late.
SETTLED_SECONDS = 2.0
_LISTEN_SECONDS = 15  # after that, the probes say what is wrong


class ProcessWatch:
    def __init__(self, probe: "Probe", keys: list[tuple[str, str]]) -> None:
        self._probe, self._keys = probe, [key for key in keys if key[0] in probe.layout.hosts]
        self._pids: dict[tuple[str, str], int] = {}
        self._created = self._last_look = time.monotonic()
        self._next_look = self._last_look + 0.5
        self._deployments: set[str] = set()

    def await_listening(self) -> None:
        """The hosts say so at little cost, where each refused probe would be tried through SSH as well."""
        probe, hosts = self._probe, {host for host, _ in self._keys}
        if probe.layout.cluster or not all(map(probe.hosts.transport.has_session, hosts)):
            return
        asked = began = time.monotonic()
        while time.monotonic() - began < min(probe.timeout, _LISTEN_SECONDS):
            replies = probe.hosts.ports.look(hosts, probe.name, asked).replies
            if all(
                key[0] not in replies or probe.clients[key].endpoint.port in replies[key[0]]["listening"]
                for key in self._keys
            ):
                return
            self.check_now_and_then()
            asked = time.monotonic()
            time.sleep(min(0.3, 0.05 + (asked - began) / 10))

    def check_now_and_then(self) -> None:
        if time.monotonic() > self._next_look:
            began = time.monotonic()
            self._look(self._last_look)
            self._next_look = time.monotonic() + max(
                1, 3 * (time.monotonic() - began), min(5, began - self._created)
            )

    def _look(self, since: float) -> float:
        """Returns the age of the youngest process."""
        name = self._probe.name
        answers = self._probe.hosts.processes.look({host for host, _ in self._keys}, name, since)
        self._last_look = time.monotonic()
        if answers.problems:
            raise Failure(
                *(Problem(f"{name} on {h}", p.problem, p.fix, p.code) for h, p in answers.problems.items())
            )
        found = {host: reply["tenants"].get(name, {}) for host, reply in answers.replies.items()}
        states = {key: found[key[0]].get("roles", {}).get(key[1], {"pid": 0}) for key in self._keys}
        pids = {key: state["pid"] for key, state in states.items()}
        if gone := [key for key, pid in pids.items() if not pid or self._pids.setdefault(key, pid) != pid]:
            raise self._probe.unhealthy({key: f"the {key[1]} exited" for key in gone})
        self._deployments = {each for reply in found.values() for each in reply["deployment_ids"]}
        return float(min(state["age"] for state in states.values()))

    def settle(self) -> str | None:
        if (youngest := self._look(time.monotonic())) < SETTLED_SECONDS:
            time.sleep(SETTLED_SECONDS - youngest)
            self._look(time.monotonic())
        expected = self._probe.layout.deployment_id
        if self._probe.layout.cluster:  # only the servers can read their volumes
            self._deployments = self._probe.reported_deployments()
        if len(self._deployments | {expected} - {None}) > 1:
            problem = "its drives hold more than one deployment, or another than it had"
            raise Failure(
                Problem(
                    self._probe.name, problem, "check that each drive is mounted where it was", "unhealthy"
                )
            )
        return next(iter(self._deployments), None)
