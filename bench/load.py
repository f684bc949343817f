"""A load generator that leaves the CPU to the server: one thread repeats requests that boto3 prepared."""

import itertools
import os
import re
import select
import socket
import ssl
import time
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from bench.running import Invalid
from bench.serving import BUCKET, Node

_CONNECTIONS = 8
_OBJECTS = 16
_PATIENCE = 60
_LENGTH = re.compile(rb"\r\ncontent-length: (\d+)", re.IGNORECASE)


class Burst(NamedTuple):
    answered: int
    seconds: float
    cpu_seconds: float  # the generator's own


def _on_the_wire(request: Any) -> tuple[bytes, bytes]:
    """The head, and the body that follows 100 Continue. The signature holds for 15 minutes."""
    url, body = urlsplit(request.url), b""
    lines = [f"{request.method} {url.path} HTTP/1.1", f"Host: {url.netloc}"]
    lines += [f"{name}: {v.decode() if isinstance(v, bytes) else v}" for name, v in request.headers.items()]
    if request.body:
        body = request.body.read()
        request.reset_stream()
    if "Transfer-Encoding" in request.headers:
        body = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
    return "\r\n".join([*lines, "", ""]).encode(), body


class Load:
    """Keeps one request in flight on each connection. They stay open, so no burst pays for a handshake."""

    def __init__(self, node: Node, operation: str, size: int) -> None:
        s3, body, url = node.client(), os.urandom(size), urlsplit(node.url)
        writes = operation == "put_object"
        requests: list[tuple[bytes, bytes]] = []
        event = f"before-send.s3.{'PutObject' if writes else 'GetObject'}"
        s3.meta.events.register(event, lambda request, **_: requests.append(_on_the_wire(request)))
        for number in range(_OBJECTS):
            key = f"{operation}/{size}/{number}"
            s3.put_object(Bucket=BUCKET, Key=key, Body=body)
            if not writes:
                s3.get_object(Bucket=BUCKET, Key=key)["Body"].read()
        self._requests = itertools.cycle(requests)
        self._bodies: dict[ssl.SSLSocket, bytes] = {}
        self._answer_size = 0 if writes else size
        self._buffer = bytearray(1 << 16)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # as for Node.client
        self._connections = []
        for _ in range(_CONNECTIONS):
            plain = socket.create_connection((url.hostname, url.port or 443), _PATIENCE)
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self._connections.append(context.wrap_socket(plain, server_hostname=url.hostname))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for connection in self._connections:
            connection.close()

    def _ask(self, connection: ssl.SSLSocket) -> None:
        head, self._bodies[connection] = next(self._requests)
        connection.sendall(head)

    def _read_answer(self, connection: ssl.SSLSocket) -> bool:
        """False if the server only asked for the body."""
        received = b""
        while b"\r\n\r\n" not in received:
            received += self._buffer[: self._receive(connection)]
        head, _, start = received.partition(b"\r\n\r\n")
        if head.startswith(b"HTTP/1.1 100"):
            connection.sendall(self._bodies.pop(connection, b""))
            return False
        length = _LENGTH.search(head)
        if not (head.startswith(b"HTTP/1.1 200") and length and int(length[1]) == self._answer_size):
            raise Invalid(f"a wrong answer under load: {head.splitlines()[0].decode()}")
        left = self._answer_size - len(start)
        while left:
            left -= self._receive(connection)
        return True

    def _receive(self, connection: ssl.SSLSocket) -> int:
        if count := connection.recv_into(self._buffer):
            return count
        raise Invalid("the server closed a connection under load")

    def burst(self, seconds: float) -> Burst:
        began, cpu, answered = time.perf_counter(), time.thread_time(), 0
        busy = list(self._connections)
        for connection in busy:
            self._ask(connection)
        while busy:
            # With none ready, the read below times out.
            for connection in select.select(busy, [], [], _PATIENCE)[0] or busy[:1]:
                if not self._read_answer(connection):
                    continue
                answered += 1
                if time.perf_counter() - began < seconds:
                    self._ask(connection)
                else:
                    busy.remove(connection)
        return Burst(answered, time.perf_counter() - began, time.thread_time() - cpu)
