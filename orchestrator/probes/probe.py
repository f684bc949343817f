"""Questions put to a running tenant, each retried until it holds or its deadline passes."""

import math
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from orchestrator.engines import engine_named
from orchestrator.engines.admin import Admin, PathKeys
from orchestrator.model import PROBE_BUCKET
from orchestrator.model.errors import Failure, Problem
from orchestrator.model.health import DriveReport
from orchestrator.model.migration import Tally
from orchestrator.model.orders import Certificate, Services
from orchestrator.model.paths import SERVER
from orchestrator.model.plan import Gate, Plan, Write
from orchestrator.model.stored import named
from orchestrator.model.wording import format_size, plural
from orchestrator.planning.generations import Key
from orchestrator.platforms.base import Proof
from orchestrator.probes.catch_up import CatchUp, Incomplete, States
from orchestrator.probes.drive_search import DriveSearch, heal_hidden
from orchestrator.probes.server_search import ServerSearch
from orchestrator.probes.stale_copies import set_stale_again
from orchestrator.probes.watch import SETTLED_SECONDS, ProcessWatch, Unhealthy, Watched
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError, tolerating
from orchestrator.s3.probe import (
    ENCRYPTED,
    NO_ROOM,
    PLAIN,
    WRONG_SECRET_TAKEN,
    has_plain_witness,
    leave_witness,
    read_witness,
    round_trip,
    takes_wrong_secret,
)
from orchestrator.threads import in_parallel
from orchestrator.tls.certificates import fingerprint

Answer = TypeVar("Answer")

_HEAL_ATTEMPTS = 3


@dataclass
class Probe(Watched[Client]):
    on_full_drive: Callable[[], None] = lambda: None
    guarded: bool = False  # in the end, every endpoint must refuse a wrong secret

    @cached_property
    def admin(self) -> Admin:
        nodes = {host: self.clients[host, role] for host, role in self.nodes}
        return engine_named(self.layout.engine).admin(self.layout, nodes)

    @property
    def path_keys(self) -> PathKeys:
        assert self.admin.path_keys is not None
        return self.admin.path_keys

    @property
    def nodes(self) -> list[Key]:
        return [key for key in self.clients if key[1] == SERVER]

    @property
    def may_encrypt(self) -> bool:
        return engine_named(self.layout.engine).capabilities.encryption

    @cached_property
    def addresses(self) -> dict[str, str]:
        """By node, as the servers name them."""
        names = self.layout.peer_names
        return {key[0]: names.get(key[0]) or self.clients[key].endpoint.address.lower() for key in self.nodes}

    @property
    def search(self) -> DriveSearch | ServerSearch:
        nodes = {host: self.clients[host, role] for host, role in self.nodes}
        scope = self.name, self.layout, self.tick, set(self.layout.nodes) - nodes.keys()
        if self.hosts:
            return DriveSearch(*scope, hosts=self.hosts)
        return ServerSearch(*scope, keys=self.path_keys, clients=nodes, timeout=self.timeout)

    def covers(self, address: str | None) -> bool:
        """Whether a drive that a server reports at this address is on one of the probed nodes."""
        return len(self.nodes) == len(self.layout.nodes) or address in (None, *self.addresses.values())

    def _named(self, drive: DriveReport) -> str:
        return f"{drive.path} of {drive.address or self.name}"

    def without(self, hosts: Collection[str]) -> "Probe":
        return replace(
            self, clients={key: client for key, client in self.clients.items() if key[0] not in hosts}
        )

    def idle_nodes(self) -> set[str]:
        """Nodes known to serve nothing. One that cannot be asked is assumed to have clients."""

        def is_idle(key: Key) -> bool:
            try:
                return self.admin.service(self.clients[key]) == "offline"
            except ProbeError:
                return False

        verdicts = in_parallel(is_idle, self.nodes)
        return {host for (host, _), idle in zip(self.nodes, verdicts, strict=True) if idle}

    def assemble(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        self.until(self.nodes[:1], self.admin.assemble, "it cannot be set up", meanwhile)

    def verify(self, final: bool, certificate: str | None = None) -> str | None:
        """Proves S3 through every node, and if `final` every gateway. Returns the deployment's id."""
        keys = list(self.clients) if final else self.nodes
        watch = ProcessWatch(self, keys)
        watch.await_listening()
        self.assemble(watch.check_now_and_then)
        has_room = self._await_service(keys, certificate, watch, since=time.monotonic())
        if final:
            self._conclude(has_room)
        return self._settle(watch)

    def verify_unchanged(self, certificate: str | None, age: float) -> None:
        """The same, with no write but the probe's. `age` is its youngest process's, or 0 if unknown."""
        watch = ProcessWatch(self, list(self.clients))
        has_room = self._await_service(list(self.clients), certificate, watch, 0 if age else time.monotonic())
        self._conclude(has_room)
        if age < SETTLED_SECONDS:
            self._settle(watch)

    def _conclude(self, has_room: bool) -> None:
        if not has_room:
            self.on_full_drive()
        self._try_wrong_secret()

    def leave_witnesses(self) -> bool:
        """Those that are missing. Says whether the plain one is there, which takes room."""

        def leave() -> None:
            client = self.clients[self.nodes[0]]
            if not has_plain_witness(client):
                leave_witness(client, PLAIN)
            if self.may_encrypt and not read_witness(client, ENCRYPTED):
                self.admin.warnings(client)  # it fails if the key is already the wrong one
                leave_witness(client, ENCRYPTED)

        with tolerating(NO_ROOM):
            self.patiently(leave)
            return True
        return has_plain_witness(self.clients[self.nodes[0]])

    def _try_wrong_secret(self) -> None:
        taken: list[Client] = []

        def check(client: Client) -> None:
            taken.extend([client] * takes_wrong_secret(client))

        self.until(list(self.clients) if self.guarded else [], check, "it cannot be checked")
        if keys := [key for key, client in self.clients.items() if client in taken]:
            fix = "check that `binary` is what it says it is, and that nothing else listens on its port"
            where = f"{self.name} on {', '.join(dict.fromkeys(host for host, _ in keys))}"
            raise Unhealthy((), Problem(where, WRONG_SECRET_TAKEN, fix, "unhealthy"))

    def _await_service(
        self, keys: list[Key], certificate: str | None, watch: ProcessWatch, since: float
    ) -> bool:
        """False if a full drive let it prove only a read."""
        full: list[Client] = []

        def check(client: Client) -> None:
            try:
                round_trip(client)
            except ProbeError as error:
                if error.status != NO_ROOM:
                    raise
                # Keys must be revocable on a full tenant, and no change of its settings is to blame.
                with client.attempt("list buckets"):
                    client.fetch("GET", "/")
                full.append(client)
            shown = map(client.served_certificate, (since, math.inf))  # failing that, on a new connection
            if certificate and fingerprint(certificate) not in map(fingerprint, shown):
                raise ProbeError("it still serves its old certificate")

        self.until(keys, check, "it does not serve S3", watch.check_now_and_then)
        # MinIO starts with any key, so each node must decrypt an old object, if there is one.
        nodes = self.nodes if self.may_encrypt else []
        self.until(
            nodes, lambda client: read_witness(client, ENCRYPTED), "it cannot read an encrypted object"
        )
        return not full

    def _settle(self, watch: ProcessWatch) -> str | None:
        found = watch.settle()
        if not self.layout.platform.readable_drives:
            found = set(filter(None, [self.ask(self.admin.report, "it gives no report").deployment_id]))
        if len(found | {self.layout.deployment_id} - {None}) > 1:
            problem = "its drives hold more than one deployment, or another than it had"
            fix = "check that each drive is mounted where it was"
            raise Failure.at(self.name, problem, fix, "unhealthy")
        return next(iter(found), None)

    def await_redundancy(self) -> bool:
        """Health checks stay green while a restarted node lacks its peers' drives, so ask each node.

        Says whether any lacked one, and so may have written without it.
        """
        lacked: list[str] = []

        def check(client: Client) -> None:
            unseen = self.admin.unseen_drives(client, self.layout.drive_count)
            if named := [self._named(drive) for drive in unseen if self.covers(drive.address)]:
                lacked.extend(named)
                raise ProbeError(f"it cannot use {', '.join(named)}")

        self.until(self.nodes, check, "it does not see every drive")
        return bool(lacked)

    def await_refilled(self) -> None:
        """Until the drives of the probed nodes are all in order. Refilling has no deadline."""
        addresses = {None, *self.addresses.values()}

        def healing_drives(client: Client) -> list[DriveReport]:
            drives = [drive for drive in self.admin.report(client).drives if drive.address in addresses]
            if offline := [drive for drive in drives if drive.state == "offline"]:
                raise ProbeError(f"drive {self._named(offline[0])} is offline")
            return [drive for drive in drives if drive.state == "healing"]

        while self.nodes and (healing := self.ask(healing_drives, "it lacks a drive")):
            held = format_size(sum(drive.used_bytes for drive in healing))
            self.tick(f"refilling {plural(len(healing), 'drive')}: {held} so far")
            time.sleep(1)

    def await_safe_to_stop(self, node: str) -> None:
        def check(client: Client) -> None:
            if not self.admin.safe_to_stop(client):
                raise ProbeError("the rest would lose write quorum, or a drive is still healing")

        self.until([(node, SERVER)], check, "it is not safe to stop")

    def drive_states(self) -> States | None:
        """For a later `catch_up`. None where the drives cannot tell what is written from now on."""
        with suppress(Failure):
            if self.admin.path_keys and isinstance(search := self.search, DriveSearch) and not search.skipped:
                return search.states()
        return None

    def mend(self, heal: Callable[[], None] | None = None) -> None:
        self.await_refilled()
        self.await_redundancy()
        (heal or self.heal)()
        self.await_refilled()  # a server may mark a new drive as healing only some seconds later

    def catch_up(self, before: States, now: States, proof: Proof) -> list[str]:
        """Heals what was written between the two, or raises Incomplete. Returns the hidden keys."""
        search = self.search
        assert isinstance(search, DriveSearch)
        work = CatchUp(search, self.path_keys, [self.clients[node] for node in self.nodes], proof)
        try:
            work.run(before, now)
        except Failure as failure:
            raise Incomplete(failure.problems[0].problem) from None
        except ProbeError as error:
            raise Incomplete(str(error)) from None
        return sorted(name for name in work.hidden if not name.startswith(f"{PROBE_BUCKET}/"))

    def heal(self, after_restart: bool = False) -> None:
        heal = self.admin.catch_up if after_restart else self.admin.heal
        self._healing(lambda: heal(self.clients[self.nodes[0]], lambda text: self.tick(f"healing: {text}")))

    def _healing(self, work: Callable[[], Answer]) -> Answer:
        for _ in range(_HEAL_ATTEMPTS - 1):
            with suppress(ProbeError):
                return work()
            time.sleep(1)
        try:
            return work()
        except ProbeError as error:
            fix = f"see `s3fleet status -t {self.name}`; the next deploy heals again"
            raise Failure.at(self.name, f"healing failed: {error}", fix, "unhealthy") from None

    def mend_headers(self, proof: Proof) -> Problem | None:
        """Bucket settings, tags and holds, which the server's heal leaves as they are on a drive."""
        keys, clients = self.admin.path_keys, [self.clients[node] for node in self.nodes]
        if not (keys and self.layout.parity):
            return None
        search, left = self.search, Tally()
        if isinstance(search, DriveSearch):
            names = self._healing(CatchUp(search, keys, clients, proof).mend_headers)
        else:
            names = set_stale_again(search, clients[0])
        for name in sorted(names):
            left.add(name)
        problem = f"some drives keep outdated tags, retention, holds or settings: {named(left)}"
        fix = f"set those again with an S3 client, then run `s3fleet heal {self.name}`"
        return Problem(self.name, problem, fix, "unhealthy") if left.count else None

    def heal_hidden(self, names: Sequence[str] | None = None) -> Problem | None:
        keys, client = self.admin.path_keys, self.clients[self.nodes[0]]
        if not (keys and self.layout.parity):
            return None
        return heal_hidden(self.search, lambda version: keys.heal_version(client, version), names)

    def patiently(self, work: Callable[[], None]) -> None:
        """Repeats it while the servers are unavailable, as they can be for a while after a start."""
        deadline = time.monotonic() + self.timeout
        while True:
            try:
                return work()
            except ProbeError as error:
                may_pass = error.kind == "connection" or error.status in (500, 503)
                if not may_pass or time.monotonic() > deadline:
                    raise
                self.tick(f"trying again: {error}")
                time.sleep(0.5)

    def ask(self, question: Callable[[Client], Answer], complaint: str, node: Key | None = None) -> Answer:
        """By default, the first node."""
        answers: list[Answer] = []
        self.until([node or self.nodes[0]], lambda client: answers.append(question(client)), complaint)
        return answers[-1]


def roll_faults(plan: Plan, probe: Probe) -> list[Problem]:
    """Refuses up front a rolling change that its first gate would stop. The gates have the last word."""
    for step in plan.steps:
        if isinstance(step, Gate):
            return redundancy_faults(probe, "a rolling restart") if step.whole else []
        if not isinstance(step, Write) or any(
            order[Services].restart or order[Certificate].tls for order in step.orders.values()
        ):
            break  # the plan mends something first
    return []


def degraded_nodes(probe: Probe) -> dict[str, str]:
    """What each probed node finds wrong with itself, or with the drives of the probed nodes."""

    def check(client: Client) -> None:
        if probe.admin.service(client) != "read-write":
            raise ProbeError("it does not take writes")
        for drive in probe.admin.report(client).drives:
            if drive.state != "ok" and probe.covers(drive.address):
                raise ProbeError(f"drive {drive.path} of {drive.address} is {drive.state}")

    return {host: fault for (host, _), fault in probe.faults(probe.nodes, check).items()}


def redundancy_faults(probe: Probe, purpose: str) -> list[Problem]:
    fix = f"bring it back first; `s3fleet status -t {probe.name}` shows what is wrong"
    needs = f"{purpose} needs every node and drive"
    faults = degraded_nodes(probe).items()
    return [Problem(f"{probe.name} on {host}", f"{needs}, but {why}", fix, "unsafe") for host, why in faults]
