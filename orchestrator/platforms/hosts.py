"""Asks the host code for things, over SSH or locally, and turns what goes wrong into problems."""

import functools
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from orchestrator.connectors.transport import HostError, Reply, Transport
from orchestrator.model import Json
from orchestrator.model.errors import Failure, Problem
from orchestrator.model.observation import HostFacts
from orchestrator.platforms.coalesced_queries import CoalescedQueries
from orchestrator.platforms.kubernetes.channel import ClusterChannel


@dataclass
class Answers:
    replies: dict[str, Json] = field(default_factory=dict)
    problems: dict[str, Problem] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)  # of each problem, as HostError names them

    def complete(self) -> dict[str, Json]:
        if self.problems:
            raise Failure(*self.problems.values())
        return self.replies


@functools.cache
def _facts_shape() -> TypeAdapter[HostFacts]:
    return TypeAdapter(HostFacts)


class Hosts:
    def __init__(self, transport: Transport | ClusterChannel, fleet: str, root: str) -> None:
        self.transport = transport
        self._site = {"fleet": fleet, "root": root}
        self.ports: CoalescedQueries[Answers] = CoalescedQueries(
            lambda hosts, _: self.ask("ports", {host: {} for host in hosts})
        )
        self.processes: CoalescedQueries[Answers] = CoalescedQueries(
            lambda hosts, tenants: self.ask("processes", {host: {"tenants": tenants} for host in hosts})
        )

    def ask(self, op: str, requests: Mapping[str, Json]) -> Answers:
        """Reads and bookkeeping, with no playbook where a session is possible."""
        return _answers(self.transport.call(self._addressed(op, requests)))

    def change(self, requests: Mapping[str, Json]) -> Answers:
        return _answers(self.transport.change(self._addressed("apply", requests)))

    def upload(self, host: str, request: Json, file: Path) -> Answers:
        return _answers({host: self.transport.upload(host, {"op": "install", **self._site, **request}, file)})

    def _addressed(self, op: str, requests: Mapping[str, Json]) -> dict[str, Json]:
        return {host: {"op": op, **self._site, **request} for host, request in requests.items()}

    def observe(self, directories: Mapping[str, Collection[str]]) -> tuple[dict[str, HostFacts], Answers]:
        asked = time.time()
        answers = self.ask("observe", {host: {"directories": sorted(d)} for host, d in directories.items()})
        answered = time.time()
        facts = {}
        for host, reply in answers.replies.items():
            # The host read its clock at some moment in between, so only what lies outside is skew.
            skew = reply["clock"] - min(max(reply["clock"], asked), answered)
            try:
                facts[host] = self._facts(host, {**reply, "clock_skew": skew})
            except ValidationError as error:
                problem = f"its reply makes no sense at {'.'.join(map(str, error.errors()[0]['loc']))}"
                answers.problems[host] = Problem(host, problem, "report this as a bug in s3fleet", "bug")
                answers.kinds[host] = "failed"
        return facts, answers

    def _facts(self, host: str, reply: Json) -> HostFacts:
        damaged = {
            name: Problem(host, **error, code="host-failed")
            for name, error in reply.get("damaged", {}).items()
        }
        try:
            return _facts_shape().validate_python({**reply, "damaged": damaged})
        except ValidationError as error:
            places = [found["loc"] for found in error.errors() if found["loc"][0] == "tenants"]
        for _, name, *keys in places:
            path = f"{self._site['root']}/etc/s3fleet/{self._site['fleet']}/{name}/manifest.json"
            problem = f"{path} is damaged at {'.'.join(map(str, keys))}"
            fix = (
                f"there, stop its units and delete that file; `s3fleet deploy -t {name}` then writes it anew"
            )
            damaged[name] = Problem(host, problem, fix, "host-failed")
        tenants = {name: found for name, found in reply["tenants"].items() if name not in damaged}
        return _facts_shape().validate_python({**reply, "tenants": tenants, "damaged": damaged})

    def logs(self, tenant: str, role: str, cursors: Mapping[str, str | None], lines: int) -> Answers:
        request = {"tenant": tenant, "role": role, "lines": lines}
        return self.ask("logs", {host: {**request, "cursor": cursor} for host, cursor in cursors.items()})


def _answers(replies: Mapping[str, Reply]) -> Answers:
    answers = Answers()
    for host, reply in replies.items():
        if isinstance(reply, HostError):
            answers.problems[host], answers.kinds[host] = reply.problem, reply.kind
        elif "error" in reply:
            answers.problems[host] = Problem(
                host, **reply["error"], code="upgrade" if reply.get("kind") == "newer" else "host-failed"
            )
            answers.kinds[host] = reply.get("kind", "failed")
        else:
            answers.replies[host] = reply
    return answers
