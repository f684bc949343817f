"""Carries requests to the host code: reads over persistent sessions, changes through Ansible."""

import socket
import sys
import threading
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Self, TypeVar

from orchestrator.adapters.ansible.playbook import Playbook
from orchestrator.adapters.inventory import LoadedInventory
from orchestrator.adapters.ssh import errors
from orchestrator.adapters.ssh.errors import HostError, NoReply, Reply
from orchestrator.adapters.ssh.link import Link, SshLink
from orchestrator.adapters.ssh.network import Network
from orchestrator.model.spec import Spec

__all__ = ["HostError", "Reply", "Transport"]

Requests = Mapping[str, Mapping[str, Any]]
T = TypeVar("T")


class Transport:
    """Thread-safe. Calls to one host take turns; changes, uploads and tunnels run beside them."""

    def __init__(self, spec: Spec, loaded: LoadedInventory, forks: int, log: Callable[[str], None]) -> None:
        self._access = loaded.access
        self._forks = max(1, forks)
        self._network = Network(spec.known_hosts, log)
        self._links: dict[str, Link] = {}
        for host in loaded.inventory.hosts:
            access = loaded.access.get(host)
            if access and access.route:
                self._links[host] = SshLink(host, access, access.route, self._network)
            else:
                self._links[host] = Link(host, spec.folder)
        self._playbook = None
        if isinstance(spec.inventory, Path):
            self._playbook = Playbook(spec.inventory, loaded, self._forks, self._network)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._playbook:
                self._playbook.cancel()
            closing = _start_each({host: link.close for host, link in self._links.items()}, len(self._links))
            _results(closing)
        finally:
            self._network.close()

    def has_session(self, host: str) -> bool:
        return host not in self._access or not self._access[host].needs_ansible

    def behind_bastion(self, host: str) -> bool:
        route = self._access[host].route if host in self._access else None
        return route is not None and route.proxied

    def prepare(self, hosts: Collection[str]) -> None:
        """Says that these hosts are about to be changed. Returns at once, and writes nothing on them."""

    def call(self, requests: Requests) -> dict[str, Reply]:
        def job(host: str) -> Callable[[], Reply]:
            return lambda: _reply(self._links[host].call, requests[host])

        direct = _start_each({host: job(host) for host in requests if self.has_session(host)}, self._forks)
        replies = self.change({host: request for host, request in requests.items() if host not in direct})
        replies |= _results(direct)
        return {host: replies[host] for host in requests}

    def change(self, requests: Requests) -> dict[str, Reply]:
        if self._playbook:
            return self._playbook.run(requests, self._pythons())
        return {host: _reply(self._links[host].call_apart, request) for host, request in requests.items()}

    def upload(self, host: str, request: Mapping[str, Any], file: Path) -> Reply:
        try:
            payload = file.open("rb")
        except OSError as error:
            return errors.failed(host, f"cannot read {file}: {error.strerror}")
        with payload:
            if self._playbook and not self.has_session(host):
                return self._playbook.run({host: request}, self._pythons(), file)[host]
            return _reply(self._links[host].call_apart, request, payload)

    def dial(self, host: str, address: str, port: int) -> socket.socket:
        """A connection to address:port as `host` sees it."""
        access = self._access.get(host)
        try:
            if access and access.login_secret and not self._network.path(host, "ctl").exists():
                # Only Ansible can log in. The tunnel then shares the connection that it leaves open.
                reply = self.change({host: {"op": "ping", "echo": None}})[host]
                if isinstance(reply, HostError):
                    raise NoReply(reply)
            return self._links[host].dial(address, port)
        except NoReply as error:
            raise ConnectionError(f"{host}: {error.error.problem.problem}") from None

    def _pythons(self) -> dict[str, str | None]:
        return {
            host: self._links[host].python if access.route else access.python or sys.executable
            for host, access in self._access.items()
        }


def _reply(send: Callable[..., dict[str, Any]], *arguments: object) -> Reply:
    try:
        return send(*arguments)
    except NoReply as error:
        return error.error


def _start_each(jobs: Mapping[str, Callable[[], T]], at_once: int) -> dict[str, Future[T]]:
    """On daemon threads, unlike an executor's, so that Ctrl-C need not wait for a host to time out."""
    slots = threading.Semaphore(at_once)
    futures: dict[str, Future[T]] = {host: Future() for host in jobs}

    def work(host: str) -> None:
        with slots:
            try:
                futures[host].set_result(jobs[host]())
            except BaseException as error:
                futures[host].set_exception(error)

    for host in jobs:
        threading.Thread(target=work, args=(host,), daemon=True).start()
    return futures


def _results(futures: Mapping[str, Future[T]]) -> dict[str, T]:
    return {host: future.result() for host, future in futures.items()}
