"""The connector for a host with a key and passwordless sudo: through paramiko, or else the ssh program."""

import socket
from typing import TYPE_CHECKING

from orchestrator.connectors import errors
from orchestrator.connectors.errors import NoReply
from orchestrator.connectors.session import START_SECONDS, Session, remote_command
from orchestrator.connectors.session_connector import Purpose, SessionConnector
from orchestrator.connectors.ssh.access import HostAccess
from orchestrator.connectors.ssh.network import SshNetwork
from orchestrator.connectors.ssh.trust import FallBackToOpenSsh, Unreachable

if TYPE_CHECKING:
    from orchestrator.connectors.ssh.native import Connection


class SshConnector(SessionConnector):
    """Orders and tunnels share the persistent session's login. Where sshd refuses that, ssh logs in again."""

    def __init__(self, host: str, access: HostAccess, network: SshNetwork) -> None:
        super().__init__(host, network.outages)
        assert access.route  # only Ansible serves a host without one
        self._route, self._python, self._network = access.route, access.python, network
        self._command = remote_command(access.python, access.sudo)
        self._connection: Connection | None = None

    def dial(self, host: str, address: str, port: int) -> socket.socket:
        self._outages.check(host)
        if connection := self._log_in():
            try:
                return connection.dial(address, port)
            except Unreachable as error:
                raise ConnectionError(f"{host}: {error}") from None
            except FallBackToOpenSsh:
                pass
        master = self._network.path(host, "session")
        return self._network.tunnel(host, self._route, self._python, master, (address, port))

    def _log_in(self) -> "Connection | None":
        """Waits for no call if it is logged in already. None if the ssh program holds the login."""
        is_lost = self._connection is not None and not self._connection.transport.is_active()
        if self._persistent is None or self._persistent.closed or is_lost:
            with self._turn():
                pass
        return self._connection

    def _open(self, purpose: Purpose) -> Session:
        # An upload has a connection to itself, where no heartbeat waits behind its bytes. ssh is quicker too.
        if purpose == "upload":
            # sntrup761 takes a tenth of a second of CPU, and a binary is no secret.
            exchanges = sorted(self._route.get("kexalgorithms").split(","), key=lambda name: "sntrup" in name)
            preferred = [f"KexAlgorithms={','.join(exchanges)}"] if any(exchanges) else []
            return self._open_with_ssh(purpose, "ControlPath=none", *preferred)
        try:
            if purpose == "calls":
                return self._connect_with_paramiko()
            if connection := self._log_in():
                return self._start(connection.run(self._command), purpose, START_SECONDS, self._python)
        except Unreachable as error:
            raise NoReply(errors.unreachable(self._host, str(error))) from None
        except FallBackToOpenSsh as reason:
            self._network.log(f"{self._host}: using the ssh program for {purpose}, as {reason}")
        master = self._network.path(self._host, "session")
        if purpose == "orders":
            return self._open_with_ssh(purpose, f"ControlPath={master}", "ControlMaster=no")
        master.unlink(missing_ok=True)
        return self._open_with_ssh(purpose, f"ControlPath={master}", "ControlMaster=yes", "ControlPersist=no")

    def _connect_with_paramiko(self) -> Session:
        self._connection, client = None, self._network.paramiko
        try:
            with self._network.gate(self._route):
                connection = client.connect(self._route)
        except OSError as error:
            raise FallBackToOpenSsh(f"its keys cannot be looked up ({error.strerror})") from None
        pipe = connection.run(self._command, owns_connection=True)
        session = self._start(pipe, "calls", START_SECONDS, self._python)
        self._network.log(f"{self._host}: connected with paramiko")
        self._connection = connection
        return session

    def _open_with_ssh(self, purpose: Purpose, *settings: str) -> Session:
        with self._network.gate(self._route.first_hop):
            pipe = self._network.ssh(self._host, self._route, settings, self._command)
            return self._start(pipe, purpose, self._route.timeout + START_SECONDS, self._python)
