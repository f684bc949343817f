"""Everything that runs on one host without Ansible: its persistent session, uploads and tunnels."""

import contextlib
import socket
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from orchestrator.connectors.ssh import errors
from orchestrator.connectors.ssh.access import HostAccess
from orchestrator.connectors.ssh.errors import NoReply
from orchestrator.connectors.ssh.network import SshNetwork
from orchestrator.connectors.ssh.pipe import Pipe, ProcessPipe
from orchestrator.connectors.ssh.route import Route, dash_o
from orchestrator.connectors.ssh.session import LOCAL_COMMAND, START_SECONDS, Session, remote_command
from orchestrator.connectors.ssh.trust import FallBackToOpenSsh

if TYPE_CHECKING:
    from orchestrator.connectors.ssh.native import Connection


class Link:
    """Sessions in child processes of this machine. `SshLink` opens them on another."""

    def __init__(self, host: str, folder: Path, network: SshNetwork) -> None:
        self.host = host
        self._network = network
        self.python: str | None = None  # the one that its sessions use
        self.needs_ansible = False
        self._folder = folder
        self._lock = threading.Lock()
        self._session: Session | None = None
        self._open_sessions: set[Session] = set()
        self._closed = False

    def call(self, request: Mapping[str, Any], despite_outage: bool = False) -> dict[str, Any]:
        with self._turn(despite_outage):
            return self._persistent().ask({"request": request})

    def call_apart(self, request: Mapping[str, Any], file: BinaryIO | None = None) -> dict[str, Any]:
        """In a session of its own, so that it holds up no other call."""
        self._network.outages.check(self.host)
        with self._network.outages.watching(self.host):
            session = self._open(persistent=False)
            try:
                return session.upload(request, file) if file else session.ask({"request": request})
            finally:
                session.close()
                self._open_sessions.discard(session)

    def dial(self, address: str, port: int) -> socket.socket:
        direct = socket.create_connection((address, port), 5)
        direct.settimeout(None)
        return direct

    def close(self) -> None:
        self._closed = True
        if self._lock.acquire(blocking=False):
            if self._session:
                self._session.close()
            self._lock.release()
        busy = list(self._open_sessions)
        for session in busy:
            session.interrupt()
        for session in busy:
            session.ended.wait(1)  # its thread ends its process, and would not outlive this one

    @contextlib.contextmanager
    def _turn(self, despite_outage: bool = False) -> Iterator[None]:
        """Checks twice: a retry may hold the lock, and the call ahead in the queue may time out."""
        if not despite_outage:
            self._network.outages.check(self.host)
        with self._lock:
            if not despite_outage:
                self._network.outages.check(self.host)
            with self._network.outages.watching(self.host):
                yield

    def _persistent(self) -> Session:
        if self._session and self._session.is_alive():
            return self._session
        self._session = self._open(persistent=True)
        self.python = self._session.python
        return self._session

    def _open(self, persistent: bool) -> Session:
        return self._start(self._spawn(list(LOCAL_COMMAND)), START_SECONDS, None, persistent)

    def _spawn(self, argv: list[str]) -> ProcessPipe:
        try:
            return ProcessPipe(argv, self._folder)
        except OSError as error:
            raise NoReply(errors.failed(self.host, f"cannot start {argv[0]}: {error.strerror}")) from None

    def _start(self, pipe: Pipe, seconds: float, python: str | None, persistent: bool) -> Session:
        session = Session(self.host, pipe)
        self._open_sessions.add(session)
        try:
            if self._closed:
                raise NoReply(errors.failed(self.host, "the run was cancelled"))
            session.start(seconds, python, persistent)
        except BaseException:
            session.close()
            self._open_sessions.discard(session)
            raise
        return session


class SshLink(Link):
    def __init__(self, host: str, access: HostAccess, route: Route, network: SshNetwork) -> None:
        super().__init__(host, route.folder, network)
        self.needs_ansible = access.needs_ansible
        self._access = access
        self._route = route
        self._connection: Connection | None = None
        self._tunnels: list[ProcessPipe] = []
        self._tunnel_lock = threading.Lock()

    def dial(self, address: str, port: int) -> socket.socket:
        self._network.outages.check(self.host)
        if not self.needs_ansible and (self._session is None or self._session.closed):
            with self._turn():
                self._persistent()
        if self._connection:
            from orchestrator.connectors.ssh.native import Unreachable

            try:
                return self._connection.dial(address, port)
            except Unreachable as error:
                raise ConnectionError(f"{self.host}: {error}") from None
            except FallBackToOpenSsh:
                pass
        return self._relay(address, port)

    def close(self) -> None:
        super().close()
        with self._tunnel_lock:
            for tunnel in self._tunnels:
                tunnel.close()

    def _relay(self, address: str, port: int) -> socket.socket:
        """Through the host's Python, since `ssh -W` never says that it has connected."""
        master = self._network.path(self.host, "ctl" if self.needs_ansible else "session")
        with self._network.gate(self._route), self._network.outages.watching(self.host):
            pipe = self._ssh(f"ControlPath={master}", "ControlMaster=no", as_root=False)
            session = self._start(pipe, self._patience, self._access.python, persistent=False)
        self._open_sessions.discard(session)
        if refusal := session.ask({"dial": [address, port]}).get("error"):
            session.close()
            raise ConnectionError(f"{self.host}: cannot connect to {address} port {port}: {refusal}")
        with self._tunnel_lock:
            for ended in [tunnel for tunnel in self._tunnels if tunnel.ended]:
                ended.close()
                self._tunnels.remove(ended)
            self._tunnels.append(pipe)
        tunnel = socket.socket(fileno=session.socket.detach())
        tunnel.settimeout(None)
        return tunnel

    @property
    def _patience(self) -> int:
        return self._route.timeout + START_SECONDS

    def _open(self, persistent: bool) -> Session:
        if persistent:
            self._connection = None
            try:
                return self._open_with_paramiko()
            except FallBackToOpenSsh as reason:
                self._network.log(f"{self.host}: using the ssh program, as {reason}")
        # Tunnels share the persistent session's login. An upload shares Ansible's, and cannot crowd it.
        sharing = self._network.sharing(self.host)
        if persistent:
            master = self._network.path(self.host, "session")
            master.unlink(missing_ok=True)
            sharing = [f"ControlPath={master}", "ControlMaster=yes", "ControlPersist=no"]
        with self._network.gate(self._route):
            return self._start(self._ssh(*sharing), self._patience, self._access.python, persistent)

    def _open_with_paramiko(self) -> Session:
        connector = self._network.connector
        from orchestrator.connectors.ssh.native import ChannelPipe, Unreachable

        try:
            with self._network.gate_at(self._route):
                connection = connector.connect(self._route)
            command = remote_command(self._access.python, self._access.sudo)
            pipe = ChannelPipe(connection, command, START_SECONDS)
        except Unreachable as error:
            raise NoReply(errors.unreachable(self.host, str(error))) from None
        except OSError as error:
            raise FallBackToOpenSsh(f"its keys cannot be looked up ({error.strerror})") from None
        session = self._start(pipe, START_SECONDS, self._access.python, persistent=True)
        self._network.log(f"{self.host}: connected with paramiko")
        self._connection = connection
        return session

    def _ssh(self, *settings: str, as_root: bool = True) -> ProcessPipe:
        route, batch = self._route, dash_o("BatchMode=yes")
        options = [*batch, *dash_o(*settings), *route.arguments(self._network.known_hosts, batch)]
        command = remote_command(self._access.python, self._access.sudo if as_root else ())
        return self._spawn([route.program, *options, "--", route.destination, command])
