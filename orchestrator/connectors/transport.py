"""Picks a connector for each host, and sends requests to many hosts at once."""

import socket
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from pathlib import Path
from typing import Any, Self

from orchestrator.connectors import errors
from orchestrator.connectors.ansible.connector import AnsibleConnector
from orchestrator.connectors.connector import PING, Connector, Request, Requests
from orchestrator.connectors.errors import HostError, NoReply, Reply
from orchestrator.connectors.inventory import LoadedInventory
from orchestrator.connectors.outages import Outages
from orchestrator.connectors.reader import ReaderConnector
from orchestrator.connectors.roll_call import RollCall, Servers
from orchestrator.connectors.session_connector import LocalConnector, SessionConnector
from orchestrator.connectors.ssh.connector import SshConnector
from orchestrator.connectors.ssh.network import SshNetwork
from orchestrator.model.spec import Spec
from orchestrator.threads import in_background, in_parallel, results, start_each

__all__ = ["HostError", "Reply", "Transport"]


class Transport:
    """Thread-safe. Leaving `with` ends every process that it started, and removes its temporary files."""

    def __init__(self, spec: Spec, loaded: LoadedInventory, forks: int, log: Callable[[str], None]) -> None:
        self._access, self._forks, self._log = loaded.access, max(1, forks), log
        self.dead: set[str] = set()  # as the last roll call of each found
        outages = Outages(lambda host: self._connectors[host].call({host: PING})[host])
        self._network = SshNetwork(spec.known_hosts, self._forks, outages, log)
        self._ansible = AnsibleConnector(loaded, self._forks, self._network)
        self._connectors: dict[str, Connector] = {}
        for host in loaded.inventory.hosts:
            if loaded.inventory.local:
                self._connectors[host] = LocalConnector(host, spec.folder, outages)
            elif loaded.access[host].reads_only:
                self._connectors[host] = ReaderConnector(host, loaded.access[host], self._network)
            elif spec.connection == "ansible" or loaded.access[host].needs_ansible:
                self._connectors[host] = self._ansible
            else:
                self._connectors[host] = SshConnector(host, loaded.access[host], self._network)
        self._opened = {self._ansible, *self._connectors.values()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            in_parallel(lambda connector: connector.close(), self._opened, len(self._opened))
        finally:
            self._network.close()

    def has_session(self, host: str) -> bool:
        """Whether requests are quick, and the host notices at once when the run ends."""
        return self._connectors.get(host) is not self._ansible

    def behind_bastion(self, host: str) -> bool:
        route = self._access[host].route if host in self._access else None
        return route is not None and route.proxied

    def call(self, requests: Requests) -> dict[str, Reply]:
        return self._fan_out(lambda connector, share: connector.call(share), requests)

    def call_unless_dead(self, requests: Requests, servers: Servers) -> dict[str, Reply]:
        """For reads only, since a request may be left behind or sent twice."""
        began = time.monotonic()

        def spoke(host: str) -> bool:
            connector = self._connectors[host]
            return isinstance(connector, SessionConnector) and connector.spoke_since(began)

        self.dead -= requests.keys()
        roll_call = RollCall(self._access, self._network, servers, spoke)
        return self._fan_out(partial(self._call_unless_dead, roll_call), requests)

    def _call_unless_dead(
        self, roll_call: RollCall, connector: Connector, share: Requests
    ) -> dict[str, Reply]:
        asked = in_background(lambda: connector.call(share))
        judged = in_background(lambda: in_parallel(roll_call.verdict, share, self._forks))
        wait(list[Future[Any]]((asked, judged)), return_when=FIRST_COMPLETED)

        def has_replied(host: str) -> bool:
            return asked.done() and not (
                isinstance(reply := asked.result()[host], HostError) and reply.silent
            )

        if not all(map(has_replied, share)):
            for host, error in zip(share, judged.result(), strict=True):
                if error and not has_replied(host):
                    self._network.outages.note(host, error)
                    self.dead.add(host)
        # Asked again, the dead fail at once, and a playbook goes ahead without them.
        replies = connector.call(share) if self.dead & share.keys() and not asked.done() else asked.result()
        self.dead -= {host for host, reply in replies.items() if not isinstance(reply, HostError)}
        return replies

    def change(self, requests: Requests) -> dict[str, Reply]:
        return self._fan_out(lambda connector, share: connector.change(share), requests)

    def upload(self, host: str, request: Request, file: Path) -> Reply:
        try:
            payload = file.open("rb")
        except OSError as error:
            return errors.failed(host, f"cannot read {file}: {error.strerror}")
        with payload:
            return self._connectors[host].upload(host, request, payload)

    def dial(self, host: str, address: str, port: int) -> socket.socket:
        try:
            return self._connectors[host].dial(host, address, port)
        except NoReply as error:
            raise ConnectionError(f"{host}: {error.error.problem.problem}") from None

    def _fan_out(
        self, send: Callable[[Connector, Requests], dict[str, Reply]], requests: Requests
    ) -> dict[str, Reply]:
        shares: dict[Connector, dict[str, Request]] = {}
        for host, request in requests.items():
            shares.setdefault(self._connectors[host], {})[host] = request
        jobs = {connector: partial(send, connector, share) for connector, share in shares.items()}
        replies, again = {}, {}
        for connector, answered in results(start_each(jobs, self._forks)).items():
            replies.update(answered)
            for host, reply in answered.items():
                refused = isinstance(reply, HostError) and reply.kind == "privilege"
                if refused and connector is not self._ansible:
                    # Nothing was sent. Ansible may yet succeed, as where sudo wants a terminal.
                    self._log(f"{host}: using Ansible, as sudo refused a session")
                    self._connectors[host], again[host] = self._ansible, requests[host]
        if again:
            replies.update(send(self._ansible, again))
        return {host: replies[host] for host in requests}
