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

from . import minio_isolation
from .accounts import Accounts
from .engine_client import EngineClient, garage_admin, over_tls
from .garage_rules import GarageRules
from .minio_api import MinioApi
from .minio_joining import Joining
from .minio_quorum import Quorum, check_own_drives, lacks_own_first_drive
from .minio_room import MinioRoom
from .minio_rules import MinioRules, bucket_and_key
from .request import Refused, Request

SOCKET = "checker.sock"
_MISSES = "misses.sock"
PASS = b"HTTP/1.1 204 No Content\r\n\r\n"
_LONGEST_HEAD = 8 << 20  # a body may come in a header


def start(settings: dict[str, Any], environ: Mapping[str, str]) -> None:
    """Listens in the current directory, and serves from daemon threads."""
    check = _rules(settings, environ)
    listen(SOCKET, lambda head: answer(head, check))


def listen(path: str, respond: Callable[[bytes], bytes]) -> None:
    """For requests without a body."""
    with suppress(FileNotFoundError):
        os.unlink(path)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    os.chmod(path, 0o600)
    listener.listen(4096)
    threading.Thread(target=_accept, args=(listener, respond), daemon=True).start()


def _rules(settings: dict[str, Any], environ: Mapping[str, str]) -> Callable[[Request], None]:
    if settings["engine"] == "garage":
        domains = [settings["domain"]] if settings.get("domain") else []
        admin = garage_admin()
        return GarageRules(admin, environ["GARAGE_ADMIN_TOKEN"], domains).check
    place = settings["address"], settings["port"], environ["S3FLEET_ENGINE_NAME"], settings["certificate"]
    root = environ["MINIO_ROOT_USER"], environ["MINIO_ROOT_PASSWORD"]
    api = MinioApi(EngineClient(lambda: over_tls(*place)), root, settings["region"])
    domains = [domain for domain in environ.get("MINIO_DOMAIN", "").split(",") if domain]
    drives = [path for pool in settings["pools"] for paths in pool["sets"] for path in paths]
    joining, room = Joining(api, len(drives)), MinioRoom(settings, api.drives)
    quorum = None
    if None in drives:
        joining.start()
        minio_isolation.watch(api, settings["pools"])
        quorum = Quorum(settings["pools"], api, joining.found)
    _doubt_misses(settings["pools"], quorum, domains)
    return MinioRules(
        api,
        Accounts(api),
        room,
        joining,
        domains,
        encrypts=settings.get("encrypts", False),
        lacks_first_drive=quorum.lacks_first_drive
        if quorum
        else lambda: lacks_own_first_drive(settings["pools"]),
    ).check


def _doubt_misses(pools: list[dict[str, Any]], quorum: Quorum | None, domains: list[str]) -> None:
    """The front asks here about each read that MinIO has answered with 404. A lone server has no `quorum`."""

    def check(request: Request) -> None:
        bucket, key = bucket_and_key(request, domains)
        if bucket in ("minio", "s3fleet-probe"):
            return
        if not quorum:
            check_own_drives(pools)
        elif key:
            is_deleted = request.header("s3fleet-marker") == "true"
            quorum.check(
                bucket,
                key,
                is_explained=is_deleted or "uploadId" in request.query,
                is_of_version=request.query.get("versionId", ["null"]) != ["null"],
            )

    listen(_MISSES, lambda head: answer(head, check))


def answer(head: bytes, check: Callable[[Request], None]) -> bytes:
    try:
        check(Request(head))
    except Refused as refusal:
        return refusal.reply()
    except Exception as error:
        # Only its type, since its text may quote the request.
        print(
            f"s3fleet: the checker failed on a request: {type(error).__name__}", file=sys.stderr, flush=True
        )
        return Refused("InternalError", "The request could not be checked.").reply()
    return PASS


def _accept(listener: socket.socket, respond: Callable[[bytes], bytes]) -> None:
    while True:
        try:
            link, _ = listener.accept()
            threading.Thread(target=_serve, args=(link, respond), daemon=True).start()
        except (OSError, RuntimeError):  # out of descriptors or threads, for now
            time.sleep(0.1)


def _serve(link: socket.socket, respond: Callable[[bytes], bytes]) -> None:
    """A refusal ends the connection, so that no stray body is ever read as the next question."""
    with link, suppress(OSError):
        while head := _read_head(link):
            reply = respond(head)
            link.sendall(reply)
            if not reply.startswith(b"HTTP/1.1 2"):
                return


def _read_head(link: socket.socket) -> bytes:
    received = bytearray()
    while len(received) < _LONGEST_HEAD and (more := link.recv(65536)):
        searched = max(0, len(received) - 3)
        received += more
        if (end := received.find(b"\r\n\r\n", searched)) >= 0:
            return bytes(received[:end])
    return b""
