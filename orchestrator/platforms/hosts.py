"""Machines as a platform. The host code answers, over SSH or locally, and can do more than a pod."""

import socket
import threading
import time
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from pydantic import ValidationError

from orchestrator.connectors.connector import PING
from orchestrator.connectors.roll_call import Servers
from orchestrator.connectors.transport import HostError, Reply, Transport
from orchestrator.engines.adoption import UnmanagedService
from orchestrator.model import Json
from orchestrator.model.capabilities import HOSTS
from orchestrator.model.errors import Code, Problem
from orchestrator.model.generation import Instance
from orchestrator.model.layout import Layout
from orchestrator.model.observation import HostFacts, Installed, Lease, Observation
from orchestrator.model.orders import BESIDE_MANIFEST, Manifest, Order
from orchestrator.model.paths import is_shared
from orchestrator.model.results import Change
from orchestrator.model.secrets import HeldSecrets, SecretPlaces
from orchestrator.planning.checks.hosts import check_hosts
from orchestrator.planning.generations import UNIT, Generations
from orchestrator.planning.render import render_tenant
from orchestrator.platforms.base import (
    Answers,
    Bid,
    Deliveries,
    Edit,
    Log,
    Proof,
    Running,
    Verdicts,
    Written,
    parsed,
)
from orchestrator.resources import host_program

# What the host code can be asked beyond the `Platform` interface. Its dispatch.py has each one's handler,
# but for `health`, which only reader.py answers.
Question = Literal[
    "audit", "backup", "certificates", "clear-data", "health", "inspect", "largest-tenants", "listen",
    "metered", "played", "ports", "reach", "readers", "search", "unmanaged-program", "unsettled", "usage",
]  # fmt: skip


@dataclass
class _Look:
    turn: threading.Lock = field(default_factory=threading.Lock)
    tenants: set[str] = field(default_factory=set)  # all that have asked
    covers: frozenset[str] = frozenset()
    began: float = 0.0
    answers: Answers[Json] = field(default_factory=Answers)


class Hosts:
    traits = HOSTS
    render = staticmethod(render_tenant)
    preflight = staticmethod(check_hosts)

    def __init__(self, transport: Transport, fleet: str, root: str) -> None:
        self._transport, self._site = transport, {"fleet": fleet, "root": root}
        self._looks: dict[tuple[str, frozenset[str]], _Look] = {}
        self._servers: Servers | None = None

    def give_up_on_the_dead(self, servers: Servers) -> None:
        """From now on `observe` waits only briefly for a host whose sshd and `servers` are all silent."""
        self._servers = servers

    @property
    def dead(self) -> Collection[str]:
        return self._transport.dead

    def review(self, instance: Instance, generations: Generations) -> dict[str, str]:
        return {
            f"{quote(host, safe=':')}/{role}/{instance.paths.unit(role) if file == UNIT else file}": text
            for (host, role), generation in generations.items()
            for file, text in generation.shown.items()
        }

    def surroundings(self, instance: Instance, seen: Observation) -> list[tuple[Json, Change]]:
        return []

    def volume_faults(
        self, name: str, layout: Layout, held: Layout | None, seen: Observation
    ) -> list[Problem]:
        return []

    def observe(self, directories: Mapping[str, Collection[str]]) -> Answers[HostFacts]:
        asked = time.time()
        requests = {host: {"directories": sorted(paths)} for host, paths in directories.items()}
        answers = self._call("observe", requests, self._servers)
        answered, facts = time.time(), {}
        for host, reply in answers.replies.items():
            # The host read its clock at some moment in between, so only what lies outside is skew.
            skew = reply["clock"] - min(max(reply["clock"], asked), answered)
            try:
                facts[host] = self._facts(host, {**reply, "clock_skew": skew})
            except ValidationError as error:
                fault = f"its reply makes no sense at {'.'.join(map(str, error.errors()[0]['loc']))}"
                problem = Problem(host, fault, "report this as a bug in s3fleet", "bug")
                answers.errors[host] = HostError("failed", problem)
        return Answers(facts, answers.errors)

    def _facts(self, host: str, reply: Json) -> HostFacts:
        tenants, shared = dict[str, Installed](), dict[str, Installed]()
        damaged = {name: Problem(host, **why, code="host-failed") for name, why in reply["damaged"].items()}
        for name, found in reply["tenants"].items():
            try:
                (shared if is_shared(name) else tenants)[name] = parsed(Installed, found)
            except ValidationError as error:
                path = f"{self._site['root']}/etc/s3fleet/{self._site['fleet']}/{name}/manifest.json"
                problem = f"{path} is damaged at {'.'.join(map(str, error.errors()[-1]['loc']))}"
                fix = "there, stop its units and delete that file; "
                fix += f"`s3fleet deploy -t {name}` then writes it anew"
                damaged[name] = Problem(host, problem, fix, "host-failed")
        return parsed(HostFacts, {**reply, "tenants": tenants, "shared": shared, "damaged": damaged})

    def processes(self, tenant: str, hosts: Collection[str], since: float) -> Answers[Running]:
        def read(reply: Json) -> Running:
            found = reply["tenants"].get(tenant, {"roles": {}, "deployment_ids": ()})
            roles = {role: (state["pid"], state["age"]) for role, state in found["roles"].items()}
            return Running(roles, found["deployment_ids"])

        return self._coalesced("processes", tenant, hosts, since).map(read)

    def listening(self, tenant: str, hosts: Collection[str], since: float) -> dict[str, list[int]]:
        """The open ports of those that answer."""
        return self._coalesced("ports", tenant, hosts, since).map(lambda reply: reply["listening"]).replies

    def logs(self, tenant: str, role: str, cursors: Mapping[str, str | None], lines: int) -> Answers[Log]:
        request = {"tenant": tenant, "role": role, "lines": lines}
        requests = {host: {**request, "cursor": cursor} for host, cursor in cursors.items()}
        return self._call("logs", requests).map(lambda reply: Log(**reply))

    def history(self, hosts: Collection[str]) -> Answers[list[Json]]:
        return self._call("history", {host: {} for host in hosts}).map(lambda reply: reply["entries"])

    def held_secrets(self, tenant: str, places: Mapping[str, SecretPlaces]) -> Answers[HeldSecrets]:
        requests = {host: {"tenant": tenant, **asdict(each)} for host, each in places.items()}
        return self._call("held-secrets", requests).map(lambda reply: parsed(HeldSecrets, reply))

    def lease(self, hosts: Collection[str]) -> Answers[Lease | None]:
        answers = self._call("lease", {host: {} for host in hosts})
        return answers.map(lambda reply: reply["holder"] and Lease(**reply["holder"]))

    def acquire(self, bids: Mapping[str, Bid]) -> Answers[list[Problem]]:
        requests = {host: {**bid._asdict(), "lease": asdict(bid.lease)} for host, bid in bids.items()}
        answers = self._call("acquire", requests)
        refusals = {
            host: [Lease(**reply["holder"]).in_the_way(host)]
            if reply["holder"]
            else list(_by_tenant(host, reply.get("taken", {}), "conflict").values())
            for host, reply in answers.replies.items()
        }
        return Answers(refusals, answers.errors)

    def renew(self, proof: Proof, hosts: Collection[str]) -> Answers[Json]:
        return self._call("renew", {host: _proved(proof, host) for host in hosts})

    def release(self, proof: Proof, hosts: Collection[str], prune: bool) -> Answers[Json]:
        return self._call("release", {host: _proved(proof, host, prune=prune) for host in hosts})

    def apply(self, proof: Proof, orders: Deliveries) -> Answers[Written]:
        request = {"op": "apply", **self._site, "guard": host_program("start_guard.py")}
        requests = {
            host: _proved(proof, host, **request, orders={name: as_json(*pair) for name, pair in own.items()})
            for host, own in orders.items()
        }
        return _written(_answers(self._transport.change(requests)))

    def record(self, proof: Proof, verdicts: Verdicts) -> Answers[Written]:
        requests = {
            host: _proved(proof, host, verified={n: e._asdict() for n, e in edits.items()}, history=entries)
            for host, (edits, entries) in verdicts.items()
        }
        return _written(self._call("record", requests))

    def has_session(self, host: str) -> bool:
        return self._transport.has_session(host)

    def behind_bastion(self, host: str) -> bool:
        return self._transport.behind_bastion(host)

    def dial(self, host: str, address: str, port: int) -> socket.socket:
        return self._transport.dial(host, address, port)

    def install(self, proof: Proof, host: str, name: str, sha256: str, file: Path) -> Problem | None:
        request = _proved(proof, host, op="install", **self._site, sha256=sha256, name=name)
        return _answers({host: self._transport.upload(host, request, file)}).problems.get(host)

    def prepare_for_orders(self, hosts: Collection[str]) -> None:
        """Opens the sessions that `apply` will use, which takes several round trips."""
        self._transport.change({host: PING for host in hosts if self.has_session(host)})

    def steer(
        self, proof: Proof, tenant: str, gateways: Collection[str], drain: tuple[str, ...], hold: int
    ) -> list[tuple[str, Json]]:
        """`hold` is in seconds. Returns each node as each gateway sees it."""
        requests = {host: _proved(proof, host, tenant=tenant, drain=drain, hold=hold) for host in gateways}
        replies = self._call("steer", requests).complete()
        return [node for reply in replies.values() for node in reply["nodes"].items()]

    def set_aside(self, proof: Proof, copies: Mapping[str, Json]) -> None:
        """Outdated copies of objects' metadata: by host, directory and name, as they were inspected."""
        self._call("set-aside", {h: _proved(proof, h, drives=each) for h, each in copies.items()}).complete()

    def settle(self, proof: Proof, copies: Mapping[str, Json], put_back: list[str]) -> None:
        """Deletes those copies, but for the ones of these names."""
        requests = {h: _proved(proof, h, drives=each, put_back=put_back) for h, each in copies.items()}
        self._call("settle", requests).complete()

    def share(self, proof: Proof, requests: Mapping[str, Json]) -> Answers[Json]:
        proved = {
            host: _proved(proof, host, op="share", **self._site, **each) for host, each in requests.items()
        }
        return _answers(self._transport.change(proved))

    def unmanaged(self, hosts: Collection[str], unit: str) -> UnmanagedService:
        return UnmanagedService(lambda op, requests: self._call(op, requests).complete(), hosts, unit)

    def ask(self, question: Question, requests: Mapping[str, Json]) -> Answers[Json]:
        return self._call(question, requests)

    def _call(self, op: str, requests: Mapping[str, Json], servers: Servers | None = None) -> Answers[Json]:
        addressed = {host: {"op": op, **self._site, **request} for host, request in requests.items()}
        if servers is not None:
            return _answers(self._transport.call_unless_dead(addressed, servers))
        return _answers(self._transport.call(addressed))

    def _coalesced(self, op: str, tenant: str, hosts: Collection[str], since: float) -> Answers[Json]:
        """Tenants on the same hosts share a question, where each would otherwise poll with its own."""
        look = self._looks.setdefault((op, frozenset(hosts)), _Look())
        look.tenants.add(tenant)
        with look.turn:
            if look.began < since or tenant not in look.covers:
                began, covers = time.monotonic(), frozenset(look.tenants)
                look.answers = self._call(op, {host: {"tenants": sorted(covers)} for host in hosts})
                look.began, look.covers = began, covers
            return look.answers


def as_json(order: Order, edit: Edit) -> Json:
    """As the host's apply.py takes it."""
    parts = {kind.__name__.lower(): asdict(part) for kind, part in order.parts.items()}
    if not order.has(*BESIDE_MANIFEST):
        parts["manifest"] = {**edit._asdict(), "installs": order.installs(), "forget": order[Manifest].forget}
    return parts


def _proved(proof: Proof, host: str, /, **request: object) -> Json:
    return {"token": proof.token, "machine": proof.machines[host], **request}


def _by_tenant(host: str, errors: Json, code: Code) -> dict[str, Problem]:
    return {name: Problem(f"{name} on {host}", **error, code=code) for name, error in errors.items()}


def _written(answers: Answers[Json]) -> Answers[Written]:
    replies = answers.replies.items()
    written = {
        host: Written(r["revisions"], _by_tenant(host, r["errors"], "host-failed")) for host, r in replies
    }
    return Answers(written, answers.errors)


def _answers(replies: Mapping[str, Reply]) -> Answers[Json]:
    answers = Answers[Json]()
    for host, reply in replies.items():
        if isinstance(reply, HostError):
            answers.errors[host] = reply
        elif "error" in reply:
            problem = Problem(host, **reply["error"], code="upgrade" if "kind" in reply else "host-failed")
            answers.errors[host] = HostError(reply.get("kind", "failed"), problem)
        else:
            answers.replies[host] = reply
    return answers
