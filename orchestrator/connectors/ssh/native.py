"""SSH connections inside this process, through paramiko. Import this module only when one is needed."""

import contextlib
import logging
import socket
import threading
from collections.abc import Iterator
from pathlib import Path

import paramiko

from orchestrator.connectors.session import SILENCE_SECONDS, START_SECONDS
from orchestrator.connectors.ssh import trust
from orchestrator.connectors.ssh.route import Route
from orchestrator.connectors.ssh.trust import FallBackToOpenSsh, TimedOut, Unreachable

# paramiko logs a traceback for each failure that is reported here in words.
_LOG = logging.getLogger("s3fleet.paramiko")
_LOG.addHandler(logging.NullHandler())
_LOG.propagate = False

_BROKEN = (OSError, EOFError, paramiko.SSHException)
_DIAL_SECONDS = 5


def _bridge(channel: paramiko.Channel) -> socket.socket:
    """A real socket for a channel: TLS needs one, and its time-outs hold even when paramiko blocks."""
    ours, theirs = socket.socketpair()

    def outward() -> None:
        with contextlib.suppress(*_BROKEN):
            while data := theirs.recv(65536):
                channel.sendall(data)
            channel.shutdown_write()

    def inward() -> None:
        with contextlib.suppress(*_BROKEN):
            while data := channel.recv(65536):
                theirs.sendall(data)
        with contextlib.suppress(OSError):
            theirs.shutdown(socket.SHUT_RDWR)
        sender.join()
        theirs.close()
        with contextlib.suppress(*_BROKEN):
            channel.close()

    sender = threading.Thread(target=outward, daemon=True)
    sender.start()
    threading.Thread(target=inward, daemon=True).start()
    return ours


class Connection:
    def __init__(self, transport: paramiko.Transport) -> None:
        self.transport = transport

    @contextlib.contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """Some of paramiko's waits have no time-out, but all end when the connection does."""
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            self.close()

        timer = threading.Timer(seconds, expire)
        timer.daemon = True
        timer.start()
        try:
            yield
        except BaseException as error:
            self.close()
            if expired.is_set():
                raise Unreachable(f"no answer in {seconds:.0f} s") from None
            if isinstance(error, _BROKEN):
                raise FallBackToOpenSsh(f"paramiko gave {type(error).__name__}") from None
            raise
        finally:
            timer.cancel()

    def run(self, command: str, owns_connection: bool = False) -> "ChannelPipe":
        """With `owns_connection`, the connection ends when the command does."""
        with self.within(START_SECONDS):
            try:
                channel = self.transport.open_session()
                channel.exec_command(command)
                return ChannelPipe(channel, self if owns_connection else None)
            except paramiko.SSHException:
                if owns_connection or not self.transport.is_active():
                    raise
        raise FallBackToOpenSsh("sshd refused a second session")  # MaxSessions; the first one goes on

    def dial(self, address: str, port: int, seconds: float = _DIAL_SECONDS) -> socket.socket:
        # paramiko's time-out starts once it has sent the request, which a dead link's full buffer prevents.
        with self.within(seconds + SILENCE_SECONDS):
            try:
                return _bridge(self._forward(address, port, seconds))
            except _BROKEN as error:
                if not self.transport.is_active():
                    raise
                refusal = error  # raised outside, which leaves the connection open
        if getattr(refusal, "code", None) == paramiko.common.OPEN_FAILED_CONNECT_FAILED:
            raise Unreachable(f"cannot connect to {address} port {port}")
        if "Timeout" in str(refusal):
            raise TimedOut(f"no answer from {address} port {port} in {seconds:.0f} s")
        raise FallBackToOpenSsh("sshd did not forward the connection")

    def _forward(self, address: str, port: int, seconds: float, tries: int = 4) -> paramiko.Channel:
        try:
            return self.transport.open_channel(
                "direct-tcpip", (address, port), ("127.0.0.1", 0), timeout=seconds
            )
        except paramiko.SSHException as error:
            # paramiko keeps one refusal for all channels, so another thread may have taken ours.
            if tries > 1 and str(error) == "Unable to open channel." and self.transport.is_active():
                return self._forward(address, port, seconds, tries - 1)
            raise

    def close(self) -> None:
        self.transport.close()


class ChannelPipe:
    def __init__(self, channel: paramiko.Channel, owned: Connection | None) -> None:
        self._channel, self._owned = channel, owned
        self.socket = _bridge(channel)

    def close(self) -> str:
        self.socket.close()  # the bridge then ends the command's input
        if self._owned:
            self._owned.close()
        said = self._channel.recv_stderr(65536) if self._channel.recv_stderr_ready() else b""
        return said.decode(errors="replace")


class Client:
    """Opens connections. All hosts behind one bastion share a single login to it."""

    def __init__(self, known_hosts: Path | None) -> None:
        self._known_hosts = known_hosts
        self._keys: dict[Path, paramiko.PKey | None] = {}
        self._key_lock = threading.Lock()
        self._bastions: dict[Route, Connection | Exception] = {}
        self._bastion_locks: dict[Route, threading.Lock] = {}

    def connect(self, route: Route) -> Connection:
        trust.check_settings(route)
        files = trust.identity_files(route)
        known = trust.host_keys(route, self._known_hosts)
        connection = Connection(paramiko.Transport(self._socket(route)))
        transport = connection.transport
        transport.set_log_channel(_LOG.name)
        # `within` is the real limit.
        transport.banner_timeout = transport.handshake_timeout = 2 * route.timeout
        with connection.within(route.timeout):
            _restrict_algorithms(transport, route, {kind for kind, _ in known})
            transport.start_client()
            offered = transport.get_remote_server_key()
            if (offered.get_name(), offered.get_base64()) not in known:
                raise FallBackToOpenSsh("its host key is not the one listed")
        with connection.within(3 * route.timeout):
            self._log_in(transport, route, files)
        transport.set_keepalive(5)
        return connection

    def close(self) -> None:
        for bastion in list(self._bastions.values()):
            if isinstance(bastion, Connection):
                bastion.close()

    def _socket(self, route: Route) -> socket.socket:
        if route.jump:
            bastion = self.bastion(route.jump)
            return bastion.dial(route.hostname, route.port, route.timeout)
        try:
            direct = socket.create_connection((route.hostname, route.port), route.timeout)
        except OSError as error:
            raise Unreachable(f"{route.hostname} port {route.port}: {error.strerror or error}") from None
        direct.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return direct

    def bastion(self, route: Route) -> Connection:
        before = self._bastions.get(route)
        with self._bastion_locks.setdefault(route, threading.Lock()):
            found = self._bastions.get(route)
            usable = isinstance(found, FallBackToOpenSsh) or (
                isinstance(found, Connection) and found.transport.is_active()
            )
            # Threads that waited here share the outcome, so a dead bastion costs one time-out.
            if found is None or (found is before and not usable):
                try:
                    found = self.connect(route)
                except (FallBackToOpenSsh, Unreachable) as error:
                    found = type(error)(f"bastion {route.destination}: {error}")
                self._bastions[route] = found
        if isinstance(found, Exception):
            raise found
        return found

    def _log_in(self, transport: paramiko.Transport, route: Route, files: list[Path]) -> None:
        def accepted(key: paramiko.PKey | None) -> bool:
            with contextlib.suppress(paramiko.AuthenticationException):
                if key:
                    transport.auth_publickey(route.user, key)
            return transport.is_authenticated()

        if any(accepted(self._key(file)) for file in files):
            return
        if route.get("identitiesonly") != "yes":
            with contextlib.closing(paramiko.Agent()) as agent:
                if any(map(accepted, agent.get_keys())):
                    return
        raise FallBackToOpenSsh("no key that paramiko can use was accepted")

    def _key(self, file: Path) -> paramiko.PKey | None:
        with self._key_lock:
            if file not in self._keys:
                try:
                    self._keys[file] = paramiko.PKey.from_path(file)
                except Exception:  # encrypted, on a token or of another type: each raises its own
                    self._keys[file] = None
            return self._keys[file]


def _restrict_algorithms(transport: paramiko.Transport, route: Route, known_types: set[str]) -> None:
    """Offers nothing that OpenSSH would not, and only the host key types that can be checked."""
    if "ssh-rsa" in known_types:
        known_types = known_types | {"rsa-sha2-256", "rsa-sha2-512"}

    def forbidden(offered: tuple[str, ...], setting: str) -> list[str]:
        return [name for name in offered if name not in route.get(setting).split(",")]

    keys = tuple(transport.preferred_keys)
    transport.disabled_algorithms = {
        "kex": forbidden(tuple(transport.preferred_kex), "kexalgorithms"),
        "ciphers": forbidden(tuple(transport.preferred_ciphers), "ciphers"),
        "macs": forbidden(tuple(transport.preferred_macs), "macs"),
        "pubkeys": forbidden(tuple(transport.preferred_pubkeys), "pubkeyacceptedalgorithms"),
        "keys": forbidden(keys, "hostkeyalgorithms") + [name for name in keys if name not in known_types],
    }
