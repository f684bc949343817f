"""The run's lease on each host that it changes.

A host frees the lease as soon as the run's SSH session ends, as it does when the run is killed.
If the controller vanishes without a word, the lease lapses when its heartbeats stop.
"""

import getpass
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from orchestrator.model import Json
from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.events import Reporter
from orchestrator.model.observation import Lease, Observation
from orchestrator.model.plan import Plan, Write
from orchestrator.platforms.hosts import Hosts

# Seconds between heartbeats, and of silence before the lease lapses.
_OVER_A_SESSION = (2, 20)
_THROUGH_ANSIBLE = (15, 60)


def operator() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = f"uid {os.getuid()}"
    return f"{user}@{socket.gethostname()}"


def _controller() -> str:
    """Names the space in which this process's id means something; empty where that is unknown."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {os.readlink('/proc/self/ns/pid')} {os.getuid()}"
    return ""


def _started(pid: int) -> str:
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return "" if fields[0] == "Z" else fields[19]
    return ""


def is_dead(lease: Lease) -> bool:
    return lease.controller == _controller() != "" and _started(lease.pid) != lease.started


def held_by(host: str, lease: Lease) -> Problem:
    problem = f"{lease.holder} (pid {lease.pid}) holds the lease, for `{lease.command}` since {lease.since}"
    return Problem(host, problem, "wait for that run to end, then run the command again", "busy")


def outwait(hosts: Hosts, observation: Observation, reporter: Reporter) -> bool:
    """Refuses if another run is alive, and waits out one that went silent. Says whether it waited."""
    leases = {h: f.lease for h, f in observation.hosts.items() if f.lease and not is_dead(f.lease)}
    waited = bool(leases)
    while leases:
        reporter.tick(f"checking whether {next(iter(leases.values())).holder}'s run is still alive")
        time.sleep(0.5)
        for host, reply in hosts.ask("lease", {host: {} for host in leases}).complete().items():
            if reply["holder"] is None:
                del leases[host]
            elif (now := Lease(**reply["holder"])).silent_for < leases[host].silent_for:
                raise Refusal(held_by(host, now))
            else:
                leases[host] = now
    return waited


class Leases:
    def __init__(self, hosts: Hosts, observation: Observation, plans: Sequence[Plan], command: str) -> None:
        self._hosts, self._command, self._plans = hosts, command, plans
        names = sorted({host for plan in plans for host in plan.hosts})
        self._machines = {name: observation.hosts[name].machine for name in names}
        self._failed: dict[str, Problem] = {}  # by machine
        # One lease for a machine with several names, or for a namespace with its pods.
        speakers = {machine: name for name, machine in self._machines.items()}
        self._facts = {name: observation.hosts[name] for name in speakers.values()}
        self._ended = threading.Event()
        self.token = secrets.token_hex(8)
        self.since = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def proof(self, host: str) -> Json:
        """Goes with every write: the host checks both before it touches anything."""
        return {"token": self.token, "machine": self._machines[host]}

    def _timing(self, host: str) -> tuple[int, int]:
        return _OVER_A_SESSION if self._hosts.transport.has_session(host) else _THROUGH_ANSIBLE

    def _request(self, host: str) -> Json:
        pid, seen = os.getpid(), self._facts[host].lease
        _, ttl = self._timing(host)
        lease = Lease(
            self.token, operator(), self._command, self.since, _controller(), pid, _started(pid), ttl
        )
        dead = [seen.token] if seen and is_dead(seen) else []
        return {"lease": asdict(lease), "dead_tokens": dead, "claims": self._claims(self._machines[host])}

    def _claims(self, machine: str) -> Json:
        """The ports and directories to reserve there against other fleets."""
        return {
            plan.name: {
                "ports": sorted(plan.record.layout.ports_on(host).values()),
                "directories": plan.record.layout.directories_on(host),
            }
            for plan in self._plans
            for step in plan.steps
            if isinstance(step, Write)
            for host, order in step.orders.items()
            if self._machines.get(host) == machine and (order.claim or order.stage or order.activate)
        }

    def faults(self, plan: Plan) -> list[Problem]:
        """Why some of its hosts could not be leased."""
        failed = {host: self._failed.get(self._machines[host]) for host in plan.hosts}
        return [replace(found, where=f"{plan.name} on {host}") for host, found in failed.items() if found]

    def __enter__(self) -> Self:
        answers = self._hosts.ask("acquire", {host: self._request(host) for host in self._facts})
        rivals = {host: reply["holder"] for host, reply in answers.replies.items() if reply["holder"]}
        refusals = [held_by(host, Lease(**lease)) for host, lease in rivals.items()]
        for host, reply in answers.replies.items():
            refusals += [
                Problem(f"{name} on {host}", **why, code="conflict")
                for name, why in reply.get("taken", {}).items()
            ]
        self._failed = {self._machines[host]: problem for host, problem in answers.problems.items()}
        if refusals or (self._plans and all(map(self.faults, self._plans))):
            self._release(answers.replies.keys() - rivals.keys(), prune=False)
            answers.complete()
            raise Refusal(*refusals)
        self._facts = {host: self._facts[host] for host in answers.replies}
        # A thread for each session, so that one dead host cannot starve the others of heartbeats.
        slow = [host for host in self._facts if self._timing(host) is _THROUGH_ANSIBLE]
        for group in filter(None, [slow, *([host] for host in self._facts if host not in slow)]):
            threading.Thread(target=self._beat, args=(group,), daemon=True).start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._ended.set()
        if kind is not KeyboardInterrupt:  # then the sessions end, which frees the leases without a wait
            self._release(self._facts, prune=kind is None)

    def _beat(self, group: list[str]) -> None:
        while not self._ended.wait(self._timing(group[0])[0]):
            self._hosts.ask("renew", {host: self.proof(host) for host in group})

    def _release(self, names: Iterable[str], prune: bool) -> None:
        self._hosts.ask("release", {host: {**self.proof(host), "prune": prune} for host in names})
