"""Connectors that keep sessions with one host's code open: the local one, and the base of SSH's."""

import contextlib
import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, Literal

from orchestrator.connectors import errors
from orchestrator.connectors.connector import CHANGE_SECONDS, Request, Requests, dial_directly
from orchestrator.connectors.errors import NoReply, Reply
from orchestrator.connectors.outages import Outages
from orchestrator.connectors.pipe import Pipe, spawn
from orchestrator.connectors.session import LOCAL_COMMAND, START_SECONDS, Session

Purpose = Literal["calls", "orders", "upload"]


class SessionConnector(ABC):
    """Calls take turns in the persistent session. Orders and uploads run beside it, in others."""

    _sends_code = True

    def __init__(self, host: str, outages: Outages) -> None:
        self._host, self._outages = host, outages
        self._lock = threading.Lock()
        self._persistent: Session | None = None
        self._idle: list[Session] = []  # kept for the next order
        self._started: list[Session] = []
        self._closed = False

    @abstractmethod
    def _open(self, purpose: Purpose) -> Session:
        """Makes a pipe, and hands it to `_start`."""

    def call(self, requests: Requests) -> dict[str, Reply]:
        return {host: _reply(self._call, request) for host, request in requests.items()}

    def change(self, requests: Requests) -> dict[str, Reply]:
        return {host: _reply(self._change, request) for host, request in requests.items()}

    def upload(self, host: str, request: Request, file: BinaryIO) -> Reply:
        return _reply(self._upload, request, file)

    def spoke_since(self, moment: float) -> bool:
        return any(session.heard > moment for session in self._started)

    def close(self) -> None:
        self._closed = True
        while session := self._take_idle():
            session.close()
        if self._lock.acquire(blocking=False):
            if self._persistent:
                self._persistent.close()
            self._lock.release()
        for session in self._started:
            session.abort()

    def _call(self, request: Request) -> dict[str, Any]:
        with self._turn() as session:
            return session.ask({"request": request})

    def _change(self, request: Request) -> dict[str, Any]:
        with self._outages.watching(self._host):
            session = self._take_idle()
            if not (session and session.is_alive()):
                session = self._open("orders")
            reply = session.ask({"request": request}, CHANGE_SECONDS)
        self._idle.append(session)
        return reply

    def _upload(self, request: Request, file: BinaryIO) -> dict[str, Any]:
        with self._outages.watching(self._host), contextlib.closing(self._open("upload")) as session:
            return session.upload(request, file)

    def _take_idle(self) -> Session | None:
        with contextlib.suppress(IndexError):
            return self._idle.pop()
        return None

    @contextlib.contextmanager
    def _turn(self) -> Iterator[Session]:
        self._outages.check(self._host)  # also before the lock, which a retry may hold
        with self._lock, self._outages.watching(self._host):
            if not (self._persistent and self._persistent.is_alive()):
                self._persistent = self._open("calls")
            yield self._persistent

    def _start(self, pipe: Pipe, purpose: Purpose, seconds: float, python: str | None = None) -> Session:
        session = Session(self._host, pipe)
        self._started.append(session)
        try:
            if self._closed:
                raise NoReply(errors.cancelled(self._host))
            session.start(seconds, python, persistent=purpose == "calls", sends_code=self._sends_code)
        except BaseException:
            session.abort()
            raise
        return session


class LocalConnector(SessionConnector):
    """For `inventory: local`: the host code in child processes, as the operator."""

    def __init__(self, host: str, folder: Path, outages: Outages) -> None:
        super().__init__(host, outages)
        self._folder = folder

    def dial(self, host: str, address: str, port: int) -> socket.socket:
        return dial_directly(address, port)

    def _open(self, purpose: Purpose) -> Session:
        pipe = spawn(self._host, LOCAL_COMMAND, self._folder)
        return self._start(pipe, purpose, START_SECONDS)


def _reply(send: Callable[..., dict[str, Any]], *arguments: object) -> Reply:
    try:
        return send(*arguments)
    except NoReply as error:
        return error.error
