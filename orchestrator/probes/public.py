"""Tries a published tenant as its customers do: by its public name, on each of the edge's addresses."""

import socket
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import wait
from dataclasses import dataclass
from functools import partial

from orchestrator.model import PROBE_BUCKET
from orchestrator.model.edge import SUSPENDED, HeldCertificate, Published
from orchestrator.model.errors import Problem
from orchestrator.model.paths import EDGE
from orchestrator.platforms.base import parsed
from orchestrator.platforms.hosts import Hosts
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError, printable, tolerating
from orchestrator.s3.probe import NO_ROOM, PLAIN, compare, round_trip
from orchestrator.s3.routes import host_header
from orchestrator.threads import start_each

_DNS_SECONDS = 3
_AGAIN = "then deploy again"
# By what the CA's error has in it: the cause, and the fix.
_ACME_FAULTS = {
    ("error:rateLimited",): (
        "the CA's rate limit",
        "wait until the time that it names; the edge tries again",
    ),
    ("error:dns", "error:unknownHost", "NXDOMAIN", "ould not resolve", "no such host: "): (
        "DNS",
        f"create the records that `s3fleet plan` lists, {_AGAIN}",
    ),
    ("error:connection", "error:tls", "error:unauthorized"): (
        "the port",
        f"have port 443 of that name's address lead to the edge, from the internet, {_AGAIN}",
    ),
    ("error:caa",): ("a CAA record", f"allow the CA in the domain's CAA records, {_AGAIN}"),
    ("error:rejectedIdentifier",): ("the name", "give the edge a public `domain` that the CA accepts"),
}


def issuance_problem(where: str, held: HeldCertificate) -> Problem:
    failure = held.failure or ""
    unknown = "the CA", f"check `edge.tls.acme`, and that the edge's host can reach the directory, {_AGAIN}"
    cause, fix = next(
        (told for signs, told in _ACME_FAULTS.items() if any(s in failure for s in signs)), unknown
    )
    said = printable(failure.rpartition("urn:ietf:params:acme:")[2])
    verb = "renewed" if held.expires else "issued"
    return Problem(
        where,
        f"the certificate for {held.name} was not {verb}, because of {cause}: {said}",
        fix,
        "certificate",
    )


def held_certificates(
    hosts: Hosts, edges: Collection[str], tenants: Collection[str]
) -> dict[str, dict[str, list[HeldCertificate]]]:
    """By host and tenant, of the edges that run."""
    replies = hosts.ask("certificates", {host: {"tenants": list(tenants)} for host in edges}).replies
    kind = dict[str, list[HeldCertificate]]
    return {
        host: parsed(kind, reply["tenants"])
        for host, reply in replies.items()
        if reply["tenants"] is not None
    }


def unresolved(names: Collection[str]) -> list[str]:
    """Those that this machine cannot look up. It asks for a few, since one record serves all."""
    asked = {name: partial(socket.getaddrinfo, name, None) for name in sorted(names)[:8]}
    answers = start_each(asked, len(asked))
    wait(answers.values(), _DNS_SECONDS)
    return [name for name, answer in answers.items() if not answer.done() or answer.exception()]


@dataclass
class PublicProbe:
    name: str
    public: Published
    clients: Mapping[str, Client]  # by host
    # With ACME: asks a host for the tenant's certificates.
    issued: Callable[[str], list[HeldCertificate]] | None = None

    def where(self, host: str) -> str:
        return f"{self.name} at the edge on {host}"

    def checks(self, client: Client) -> dict[str, Callable[[], object]]:
        """By name. A suspended tenant passes by being refused."""
        access, found = self.public.access, dict[str, Callable[[], object]]()
        if access == "open":
            found["path style"] = partial(_write, client)
        else:
            found["writes refused"] = partial(_is_refused, client, "DELETE")
        if access == "suspended":
            found["reads refused"] = partial(_is_refused, client, "GET")
        elif self.public.virtual:
            found["virtual-host style"] = partial(_read_both_ways, client)
        else:
            found["read"] = partial(client.fetch, "GET", "/")
        if self.public.bucket_names:
            found["buckets' certificates"] = partial(self._shake_hands, client)
        return found

    def _shake_hands(self, client: Client) -> None:
        for name in self.public.bucket_names:
            with client.attempt(name):
                client.named(name).served_certificate()

    def fault(self, host: str) -> str | None:
        client = self.clients[host]
        try:
            for name, check in self.checks(client).items():
                with client.attempt(name):
                    check()
        except ProbeError as error:
            return str(error)
        return None

    def prove(self, host: str, timeout: float, tick: Callable[[str], None]) -> list[Problem]:
        """Until it passes, its time is up, or the CA has refused."""
        deadline = time.monotonic() + timeout
        while fault := self.fault(host):
            held = self.issued(host) if self.issued else []
            if refused := [issuance_problem(self.where(host), each) for each in held if each.failure]:
                return refused[:1]
            if time.monotonic() > deadline or (self.issued and "certificate rejected" in fault):
                return [self.problem(host, fault)]
            awaited = [each.name for each in held if not each.expires]
            tick(
                f"waiting for the certificate of {awaited[0]}"
                if awaited
                else f"waiting for the edge: {fault}"
            )
            time.sleep(0.3)
        return []

    def problem(self, host: str, fault: str) -> Problem:
        fix = f"see `s3fleet plan` and `s3fleet logs {EDGE}`; the edge must reach the tenant's ports"
        if self.issued and "certificate rejected" in fault:
            fix = "name the root that the CA issues under as `edge.tls.acme.root`"
        return Problem(self.where(host), f"{self.public.url} does not serve: {fault}", fix, "unhealthy")


def _write(client: Client) -> None:
    with tolerating(NO_ROOM):  # which the nodes' own probes report
        round_trip(client)


def _is_refused(client: Client, method: str) -> None:
    reply = client.request(method, f"/{PROBE_BUCKET}/probe/suspended")
    if reply.status != 403 or SUSPENDED.encode() not in reply.body:
        raise ProbeError(f"the spec suspends it, yet a {method} is answered with HTTP {reply.status}")


def _read_both_ways(client: Client) -> None:
    """The bucket's name is only in the request, since ACME is asked for no name that was not declared."""
    by_path = client.request("GET", f"/{PLAIN}", expect=(200, 404))
    host = {"host": f"{PROBE_BUCKET}.{host_header(client.endpoint)}"}
    by_name = client.request("GET", PLAIN.removeprefix(PROBE_BUCKET), headers=host, expect=[by_path.status])
    if by_path.status == 200:
        compare(by_name.body, by_path.body)
