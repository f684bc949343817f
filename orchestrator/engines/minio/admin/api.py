"""Calls to MinIO's admin API, over a client's own route."""

import hashlib
import io
import json
import os
import threading
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from orchestrator.s3.client import Client
from orchestrator.s3.errors import NOT_UNDERSTOOD, ProbeError
from orchestrator.s3.pool import Reply

# The server itself waits ten seconds for a silent peer.
ADMIN_TIMEOUT = 20.0
_PBKDF2_AES_GCM, _LAST_CHUNK = b"\2", b"\x80"
_argon2 = threading.BoundedSemaphore(4)  # an encrypted reply takes 64 MiB on each side


def call(client: Client, method: str, path: str, query: Mapping[str, str], body: object = None) -> Any:
    with client.attempt(timeout=ADMIN_TIMEOUT):
        content = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        reply = client.request(method, f"/minio/admin/v3/{path}", query, body=content)
        if reply.status in (200, 204):
            answer = json.loads(reply.body or b"{}") or {}
            # A slow call sends its 200 first, and its error later.
            if not (isinstance(answer, dict) and isinstance(answer.get("Code"), str)):
                return answer
        raise reply.error((*client.hidden, query.get("accessKey", ""), query.get("userOrGroup", "")))


def read_encrypted(client: Client, path: str, query: Sequence[tuple[str, str]] = ()) -> bytes:
    """A reply that lists keys. Use it inside `client.attempt`."""
    with _argon2, closing(client.stream(f"/minio/admin/v3/{path}", query)) as response:
        if response.status != 200:
            named = (value for name, value in query if name == "accessKey")
            raise Reply(response.status, response.read()).error((*client.hidden, *named))
        return decrypted(response.read(), client.access.keys.secret_key)


def decrypted(body: bytes, secret_key: str) -> bytes:
    from minio.crypto import decrypt  # slow to import, and most runs never get here
    from urllib3 import HTTPResponse

    return decrypt(HTTPResponse(io.BytesIO(body), preload_content=False), secret_key)


def unzipped(body: bytes) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(io.BytesIO(body))
    except zipfile.BadZipFile:
        raise ProbeError(NOT_UNDERSTOOD) from None


def sealed(client: Client, document: object) -> bytes:
    """A body of up to 16 KiB, encrypted as the server wants keys to be.

    With PBKDF2, as MinIO's FIPS clients do. The SDK's Argon2 costs each side 64 MiB, and TLS covers both.
    """
    salt, nonce = os.urandom(32), os.urandom(8)
    cipher = AESGCM(hashlib.pbkdf2_hmac("sha256", client.access.keys.secret_key.encode(), salt, 8192))
    stream_tag = cipher.encrypt(nonce + bytes(4), b"", None)
    chunk = cipher.encrypt(nonce + b"\1\0\0\0", json.dumps(document).encode(), _LAST_CHUNK + stream_tag)
    return salt + _PBKDF2_AES_GCM + nonce + chunk


def unsealed(key: bytes, stream: bytes) -> bytes:
    """The same cipher, in chunks of 16 KiB, with a key that is used once and so with no nonce."""
    cipher, size = AESGCM(key), (16 << 10) + 16
    stream_tag, chunks = cipher.encrypt(bytes(12), b"", None), []
    for number, start in enumerate(range(0, len(stream), size), 1):
        flag = _LAST_CHUNK if start + size >= len(stream) else b"\0"
        try:
            nonce = bytes(8) + number.to_bytes(4, "little")
            chunks.append(cipher.decrypt(nonce, stream[start : start + size], flag + stream_tag))
        except InvalidTag:
            raise ValueError("cut short") from None
    return b"".join(chunks)


def server_info(client: Client) -> Any:
    return call(client, "GET", "info", {})


def drives_in(info: Any) -> list[Any]:
    return [drive for server in info.get("servers") or () for drive in server.get("drives") or ()]
