"""Answers the front's question, over a Unix socket, whether a request may go on to the engine.

204 lets it pass. Any other reply is an S3 error, which the front copies to the client.
"""

from __future__ import annotations

import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from .accounts import Accounts
from .engine_client import EngineClient, over_tls, over_unix
from .garage_rules import GarageRules
from .minio_api import MinioApi
from .minio_rules import MinioRules
from .request import Refused, Request

SOCKET = "checker.sock"
PASS = b"HTTP/1.1 204 No Content\r\n\r\n"
_LONGEST_HEAD = 8 << 20  # a body may come in a header


def start(settings: dict[str, Any], environ: Mapping[str, str]) -> None:
    """Listens in the current directory, and serves from daemon threads."""
    check = _rules(settings, environ)
    with suppress(FileNotFoundError):
        os.unlink(SOCKET)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(SOCKET)
    os.chmod(SOCKET, 0o600)
    listener.listen(4096)
    threading.Thread(target=_accept, args=(listener, check), daemon=True).start()


def _rules(settings: dict[str, Any], environ: Mapping[str, str]) -> Callable[[Request], None]:
    if settings["engine"] == "garage":
        domains = [settings["domain"]] if settings.get("domain") else []
        admin = EngineClient(lambda: over_unix("admin.sock"))
        return GarageRules(admin, environ["GARAGE_ADMIN_TOKEN"], domains).check
    place = settings["address"], settings["port"], environ["S3FLEET_ENGINE_NAME"], settings["certificate"]
    root = environ["MINIO_ROOT_USER"], environ["MINIO_ROOT_PASSWORD"]
    api = MinioApi(EngineClient(lambda: over_tls(*place)), root, settings["region"])
    domains = [domain for domain in environ.get("MINIO_DOMAIN", "").split(",") if domain]
    return MinioRules(api, Accounts(api), domains).check


def answer(head: bytes, check: Callable[[Request], None]) -> bytes:
    try:
        check(Request(head))
    except Refused as refusal:
        return _error(refusal)
    except Exception as error:
        # Only its type, since its text may quote the request.
        print(
            f"s3fleet: the checker failed on a request: {type(error).__name__}", file=sys.stderr, flush=True
        )
        return _error(Refused("InternalError", "The request could not be checked."))
    return PASS


def _error(refusal: Refused) -> bytes:
    body = (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f"<Error><Code>{refusal.code}</Code><Message>{refusal.message}</Message></Error>"
    )
    return (
        f"HTTP/1.1 {refusal.status} {refusal.code}\r\nContent-Type: application/xml\r\n"
        f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n{body}"
    ).encode()


def _accept(listener: socket.socket, check: Callable[[Request], None]) -> None:
    while True:
        try:
            link, _ = listener.accept()
            threading.Thread(target=_serve, args=(link, check), daemon=True).start()
        except (OSError, RuntimeError):  # out of descriptors or threads, for now
            time.sleep(0.1)


def _serve(link: socket.socket, check: Callable[[Request], None]) -> None:
    """A refusal ends the connection, so that no stray body is ever read as the next question."""
    with link, suppress(OSError):
        while head := _read_head(link):
            reply = answer(head, check)
            link.sendall(reply)
            if reply is not PASS:
                return


def _read_head(link: socket.socket) -> bytes:
    received = bytearray()
    while len(received) < _LONGEST_HEAD and (more := link.recv(65536)):
        searched = max(0, len(received) - 3)
        received += more
        if (end := received.find(b"\r\n\r\n", searched)) >= 0:
            return bytes(received[:end])
    return b""
