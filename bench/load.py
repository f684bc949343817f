"""A load generator that leaves the CPU to the server: one thread sends presigned requests."""

import itertools
import os
import re
import select
import socket
import ssl
import time
from typing import Self
from urllib.parse import urlsplit

from bench.running import Invalid
from bench.serving import BUCKET, Node

_CONNECTIONS = 8
_OBJECTS = 32
_PATIENCE = 60
_LENGTH = re.compile(rb"\r\ncontent-length: (\d+)", re.IGNORECASE)


class Load:
    """Keeps one request in flight on each connection. They stay open, so no burst pays for a handshake."""

    def __init__(self, node: Node, operation: str, size: int) -> None:
        s3, body, requests = node.client(), os.urandom(size), []
        writes = operation == "put_object"
        for number in range(_OBJECTS):
            key = f"{operation}/{size}/{number}"
            url = urlsplit(s3.generate_presigned_url(operation, {"Bucket": BUCKET, "Key": key}))
            head = f"{url.path}?{url.query} HTTP/1.1\r\nHost: {url.netloc}\r\n"
            if writes:
                requests.append(f"PUT {head}Content-Length: {size}\r\n\r\n".encode() + body)
            else:
                s3.put_object(Bucket=BUCKET, Key=key, Body=body)
                requests.append(f"GET {head}\r\n".encode())
        self._requests = itertools.cycle(requests)
        self._answer_size = 0 if writes else size
        self._buffer = bytearray(1 << 16)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # as for Node.client
        self._connections = []
        for _ in range(_CONNECTIONS):
            plain = socket.create_connection((url.hostname, url.port or 443), _PATIENCE)
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self._connections.append(context.wrap_socket(plain))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for connection in self._connections:
            connection.close()

    def _read_answer(self, connection: ssl.SSLSocket) -> None:
        received = b""
        while b"\r\n\r\n" not in received:
            received += self._buffer[: self._receive(connection)]
        head, _, start = received.partition(b"\r\n\r\n")
        length = _LENGTH.search(head)
        if not (head.startswith(b"HTTP/1.1 200") and length and int(length[1]) == self._answer_size):
            raise Invalid(f"a wrong answer under load: {head.splitlines()[0].decode()}")
        left = self._answer_size - len(start)
        while left:
            left -= self._receive(connection)

    def _receive(self, connection: ssl.SSLSocket) -> int:
        if count := connection.recv_into(self._buffer):
            return count
        raise Invalid("the server closed a connection under load")

    def burst(self, seconds: float) -> tuple[float, float]:
        """Requests a second, and the cores that sending them took."""
        began, cpu, answered = time.perf_counter(), time.thread_time(), 0
        busy = list(self._connections)
        for connection in busy:
            connection.sendall(next(self._requests))
        while busy:
            # With none ready, the read below times out.
            for connection in select.select(busy, [], [], _PATIENCE)[0] or busy[:1]:
                self._read_answer(connection)
                answered += 1
                if time.perf_counter() - began < seconds:
                    connection.sendall(next(self._requests))
                else:
                    busy.remove(connection)
        took = time.perf_counter() - began
        return answered / took, (time.thread_time() - cpu) / took
