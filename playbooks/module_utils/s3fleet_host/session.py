"""The host's end of a session: imports the host code from memory, then answers requests until input ends.

This file is run on its own, before the package exists, so it imports nothing from it.
A frame is a four-byte length and that much JSON. An empty frame means "still working".
"""

from __future__ import annotations

import contextlib
import fcntl
import importlib
import io
import json
import os
import socket
import sys
import threading
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, BinaryIO

PACKAGE = "s3fleet_host"
TICK_SECONDS = 2
DIAL_SECONDS = 5
_SET_PIPE_SIZE = 1031  # Python 3.9 has no name for it


class MemoryImporter:
    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = {f"{PACKAGE}.{file.removesuffix('.py')}": text for file, text in sources.items()}
        self.sources[PACKAGE] = ""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=name == PACKAGE) if name in self.sources else None

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        exec(compile(self.sources[name], f"{name.replace('.', '/')}.py", "exec"), vars(module))


class Payload(io.RawIOBase):
    """The next `size` bytes of the input, as a file."""

    def __init__(self, source: io.BufferedReader, size: int) -> None:
        self.source = source
        self.left = size
        if size:
            # With the usual 64 kB, sshd and this process spend a third of their CPU on waking each other.
            with contextlib.suppress(OSError):  # not a pipe
                fcntl.fcntl(source, _SET_PIPE_SIZE, 1 << 20)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self.left:
            return 0
        count = self.source.readinto(memoryview(buffer)[: self.left])
        if not count:
            raise OSError("the upload was cut short")
        self.left -= count
        return count


def send(output: BinaryIO, body: bytes) -> None:
    output.write(len(body).to_bytes(4, "big") + body)
    output.flush()


@contextlib.contextmanager
def ticking(output: BinaryIO) -> Iterator[None]:
    """Lets the controller tell a slow request from a frozen host."""
    done = threading.Event()

    def tick() -> None:
        with contextlib.suppress(OSError):
            while not done.wait(TICK_SECONDS):
                send(output, b"")

    ticker = threading.Thread(target=tick, daemon=True)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()


def relay(source: io.BufferedReader, output: BinaryIO, address: str, port: int) -> None:
    """Turns the session into a connection to address:port."""
    try:
        peer = socket.create_connection((address, port), DIAL_SECONDS)
    except OSError as error:
        send(output, json.dumps({"error": error.strerror or str(error)}).encode())
        return
    peer.settimeout(None)
    send(output, b"{}")

    def forward() -> None:
        with contextlib.suppress(OSError):
            while data := os.read(source.fileno(), 65536):
                peer.sendall(data)
            peer.shutdown(socket.SHUT_WR)

    threading.Thread(target=forward, daemon=True).start()
    while data := peer.recv(65536):
        output.write(data)
        output.flush()


def private_output() -> BinaryIO:
    """Moves the session off descriptors 0 and 1, where any child process could read or garble it."""
    output = os.fdopen(os.dup(1), "wb")
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    os.dup2(null, 1)
    os.close(null)
    return output


def serve(source: io.BufferedReader, sources: dict[str, str], persistent: bool) -> None:
    """`source` is a copy of standard input, and may already hold the first request."""
    output = private_output()
    sys.meta_path.insert(0, MemoryImporter(sources))
    dispatch = None
    try:
        while len(header := source.read(4)) == 4:
            with ticking(output):
                size = int.from_bytes(header, "big")
                body = source.read(size)
                if len(body) < size:
                    return
                message, reply = json.loads(body), {}
                payload = Payload(source, message.get("size", 0))
                if "request" in message:
                    dispatch = importlib.import_module(f"{PACKAGE}.dispatch")
                    upload = io.BufferedReader(payload) if "size" in message else None
                    reply = dispatch.handle(message["request"], upload)
            if "dial" in message:
                relay(source, output, *message["dial"])
                return
            send(output, json.dumps(reply).encode())
            if payload.left:
                return  # what the handler left unread is not a frame
    except ConnectionError:
        pass  # the controller is gone, which is one way for input to end
    finally:
        if persistent and dispatch:
            dispatch.end_session()
