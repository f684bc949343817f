"""Carries requests to the host code: reads over persistent sessions, changes through Ansible."""

import socket
import sys
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self

from orchestrator.connectors.ansible.tasks import Tasks
from orchestrator.connectors.inventory import LoadedInventory
from orchestrator.connectors.ssh import errors
from orchestrator.connectors.ssh.errors import HostError, NoReply, Reply
from orchestrator.connectors.ssh.link import Link, SshLink
from orchestrator.connectors.ssh.network import SshNetwork
from orchestrator.connectors.ssh.outages import Outages
from orchestrator.model.spec import Spec
from orchestrator.threads import results, start_each

__all__ = ["HostError", "Reply", "Transport"]

Requests = Mapping[str, Mapping[str, Any]]
_PING = {"op": "ping", "echo": None}


class Transport:
    """Thread-safe. Calls to one host take turns; changes, uploads and tunnels run beside them."""

    def __init__(self, spec: Spec, loaded: LoadedInventory, forks: int, log: Callable[[str], None]) -> None:
        self._access = loaded.access
        self._forks = max(1, forks)
        self._network = SshNetwork(spec.known_hosts, self._forks, Outages(self._ping), log)
        self._links: dict[str, Link] = {}
        for host in loaded.inventory.hosts:
            access = loaded.access.get(host)
            if access and access.route:
                self._links[host] = SshLink(host, access, access.route, self._network)
            else:
                self._links[host] = Link(host, spec.folder, self._network)
                self._links[host].needs_ansible = access is not None
        self._tasks = None
        if isinstance(spec.inventory, Path):
            self._tasks = Tasks(spec.inventory, loaded, self._forks, self._network, self._python)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._tasks:
                self._tasks.cancel()
            results(start_each({host: link.close for host, link in self._links.items()}, len(self._links)))
            if self._tasks:
                self._tasks.wait()
        finally:
            self._network.close()

    def has_session(self, host: str) -> bool:
        return host not in self._links or not self._links[host].needs_ansible

    def behind_bastion(self, host: str) -> bool:
        route = self._access[host].route if host in self._access else None
        return route is not None and route.proxied

    def prepare(self, hosts: Collection[str]) -> None:
        """Says that these hosts are about to be changed. Returns at once, and writes nothing on them."""
        if self._tasks:
            self._tasks.prepare([host for host in hosts if host in self._access])

    def call(self, requests: Requests) -> dict[str, Reply]:
        jobs = {
            host: partial(self._call, host, requests[host]) for host in requests if self.has_session(host)
        }
        direct = start_each(jobs, self._forks)
        replies = self.change({host: request for host, request in requests.items() if host not in direct})
        replies |= results(direct)
        replies |= self.change({host: requests[host] for host in direct if not self.has_session(host)})
        return {host: replies[host] for host in requests}

    def change(self, requests: Requests) -> dict[str, Reply]:
        if self._tasks:
            return self._tasks.run(requests)
        return {host: _reply(self._links[host].call_apart, request) for host, request in requests.items()}

    def upload(self, host: str, request: Mapping[str, Any], file: Path) -> Reply:
        try:
            payload = file.open("rb")
        except OSError as error:
            return errors.failed(host, f"cannot read {file}: {error.strerror}")
        with payload:
            if self._tasks and not self.has_session(host):
                return self._tasks.run({host: request}, payload)[host]
            return _reply(self._links[host].call_apart, request, payload)

    def dial(self, host: str, address: str, port: int) -> socket.socket:
        """A connection to address:port as `host` sees it."""
        access = self._access.get(host)
        try:
            if access and access.login_secret and not self._network.path(host, "ctl").exists():
                # Only Ansible can log in. The tunnel then shares the connection that it leaves open.
                reply = self.change({host: _PING})[host]
                if isinstance(reply, HostError):
                    raise NoReply(reply)
            return self._links[host].dial(address, port)
        except NoReply as error:
            raise ConnectionError(f"{host}: {error.error.problem.problem}") from None

    def _call(self, host: str, request: Mapping[str, Any]) -> Reply:
        reply = _reply(self._links[host].call, request)
        if isinstance(reply, HostError) and reply.kind == "privilege":
            # Nothing was sent. Ansible may yet succeed, as where sudo wants a terminal or allows only sh.
            self._network.log(f"{host}: using Ansible, as sudo refused a session")
            self._links[host].needs_ansible = True
        return reply

    def _ping(self, host: str) -> Reply:
        """Tries a host that has timed out."""
        if self._tasks and not self.has_session(host):
            return self._tasks.run({host: _PING}, despite_outage=True)[host]
        return _reply(partial(self._links[host].call, despite_outage=True), _PING)

    def _python(self, host: str) -> str | None:
        access = self._access[host]
        return (
            (self._links[host].python or access.python) if access.route else access.python or sys.executable
        )


def _reply(send: Callable[..., dict[str, Any]], *arguments: object) -> Reply:
    try:
        return send(*arguments)
    except NoReply as error:
        return error.error
