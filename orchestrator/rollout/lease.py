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
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from orchestrator.model import Json
from orchestrator.model.errors import Busy, Problem
from orchestrator.model.events import Reporter
from orchestrator.model.observation import Lease, Observation
from orchestrator.model.plan import Plan, Write
from orchestrator.platforms import Platforms
from orchestrator.platforms.base import Bid, Proof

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


def outwait(platforms: Platforms, observation: Observation, reporter: Reporter) -> bool:
    """Refuses if another run is alive, and waits out one that went silent. Says whether it waited."""
    leases = {h: f.lease for h, f in observation.hosts.items() if f.lease and not is_dead(f.lease)}
    waited = bool(leases)
    while leases:
        reporter.tick(f"checking whether {next(iter(leases.values())).holder}'s run is still alive")
        time.sleep(0.5)
        for host, now in platforms.each(leases, lambda on, hosts: on.lease(hosts)).complete().items():
            if now is None:
                del leases[host]
            elif now.silent_for < leases[host].silent_for:
                raise Busy.on(leases, now.in_the_way(host))
            else:
                leases[host] = now
    return waited


def are_free(platforms: Platforms, hosts: Collection[str]) -> bool:
    """A host that does not answer is for the command itself to report."""
    held = platforms.each(dict.fromkeys(hosts), lambda on, share: on.lease(share)).replies
    return all(lease is None or is_dead(lease) for lease in held.values())


class Leases:
    def __init__(
        self,
        platforms: Platforms,
        observation: Observation,
        plans: Sequence[Plan],
        command: str,
        also: Collection[str] = (),
    ) -> None:
        """`also` are hosts to lease besides the plans'."""
        self._platforms, self._command, self._plans = platforms, command, plans
        names = sorted({host for plan in plans for host in plan.hosts}.union(also))
        self._machines = {name: observation.hosts[name].machine for name in names}
        self._failed: dict[str, Problem] = {}  # by machine
        # One lease for a machine with several names, or for a namespace with its pods.
        speakers = {machine: name for name, machine in self._machines.items()}
        self._facts = {name: observation.hosts[name] for name in speakers.values()}
        self._ended = threading.Event()
        self.proof = Proof(secrets.token_hex(8), self._machines)
        self.since = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def _timing(self, host: str) -> tuple[int, int]:
        return _OVER_A_SESSION if self._platforms.holding(host).has_session(host) else _THROUGH_ANSIBLE

    def _bid(self, host: str) -> Bid:
        pid, seen = os.getpid(), self._facts[host].lease
        _, ttl = self._timing(host)
        lease = Lease(
            self.proof.token, operator(), self._command, self.since, _controller(), pid, _started(pid), ttl
        )
        dead = [seen.token] if seen and is_dead(seen) else []
        known = [*self._facts[host].manifests, *self._facts[host].damaged]
        return Bid(lease, dead, self._claims(self._machines[host]), known)

    def _claims(self, machine: str) -> Json:
        return {
            plan.name: {
                "ports": sorted(plan.record.layout.ports_on(host).values()),
                "directories": plan.record.layout.directories_on(host),
            }
            for plan in self._plans
            for step in plan.steps
            if isinstance(step, Write)
            for host, order in step.orders.items()
            if self._machines.get(host) == machine and order.installs()
        }

    def faults(self, plan: Plan) -> list[Problem]:
        """Why some of its hosts could not be leased."""
        failed = {host: self._failed.get(self._machines[host]) for host in plan.hosts}
        return [replace(found, where=f"{plan.name} on {host}") for host, found in failed.items() if found]

    def __enter__(self) -> Self:
        answers = self._platforms.each(
            {h: self._bid(h) for h in self._facts}, lambda on, bids: on.acquire(bids)
        )
        refusals = [problem for found in answers.replies.values() for problem in found]
        self._facts = {host: self._facts[host] for host in answers.replies}
        self._failed = {self._machines[host]: problem for host, problem in answers.problems.items()}
        if refusals or (self._plans and all(map(self.faults, self._plans))):
            self._release(prune=False)
            answers.complete()
            raise Busy.on(self._facts, *refusals)
        # A thread for each session, so that one dead host cannot starve the others of heartbeats.
        slow = [host for host in self._facts if self._timing(host) is _THROUGH_ANSIBLE]
        for group in filter(None, [slow, *([host] for host in self._facts if host not in slow)]):
            threading.Thread(target=self._beat, args=(group,), daemon=True).start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._ended.set()
        if kind is not KeyboardInterrupt:  # then the sessions end, which frees the leases without a wait
            self._release(prune=kind is None)

    def _beat(self, group: list[str]) -> None:
        while not self._ended.wait(self._timing(group[0])[0]):
            self._platforms.holding(group[0]).renew(self.proof, group)

    def _release(self, prune: bool) -> None:
        """Where another run has the lease, this changes nothing."""
        self._platforms.each(self._facts, lambda on, hosts: on.release(self.proof, hosts, prune))
