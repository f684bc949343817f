"""Signature version 4 over raw header bytes, which botocore's signer would encode a second time."""

from __future__ import annotations

import base64
import functools
import hashlib
import hmac
import re
import time
from collections.abc import Mapping

from orchestrator.model.keys import Access

Headers = Mapping[str, str]  # names in lower case, and values as Latin-1

PAYLOAD_DIGEST = "x-amz-content-sha256"


def content_md5(body: bytes) -> str:
    return base64.b64encode(hashlib.md5(body, usedforsecurity=False).digest()).decode()


def _any_blanks_as_one(value: str) -> str:
    text = value.encode("latin-1").decode(errors="surrogateescape")
    return " ".join(text.split()).encode(errors="surrogateescape").decode("latin-1")


def _trimmed(value: str) -> str:
    text = value.encode("latin-1").decode(errors="surrogateescape")
    return text.strip().encode(errors="surrogateescape").decode("latin-1")


def _spaces_as_one(value: str) -> str:
    return re.sub(r"[ \t]+", " ", value)


# Servers disagree on how blanks inside a value are signed, and only a refusal tells which way is theirs.
SPACINGS = (_any_blanks_as_one, _trimmed, _spaces_as_one)


def spacing_matters(headers: Headers) -> bool:
    return any(
        len({spacing(value) for spacing in SPACINGS}) > 1
        for name, value in headers.items()
        if name.startswith("x-amz-")
    )


@functools.lru_cache(maxsize=8)
def _signing_key(secret: str, scope: str) -> bytes:
    key = f"AWS4{secret}".encode()
    for word in scope.split("/"):
        key = hmac.digest(key, word.encode(), "sha256")
    return key


def signed(access: Access, method: str, path: str, query: str, headers: Headers, spacing: int) -> Headers:
    """`path` and `query` are in canonical form, and `headers` has the host. TLS protects the body."""
    now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    payload = hashlib.sha256().hexdigest() if method in ("GET", "HEAD") else "UNSIGNED-PAYLOAD"
    sent = {PAYLOAD_DIGEST: payload, **headers, "x-amz-date": now}
    names = sorted(name for name in sent if name == "host" or name.startswith("x-amz-"))
    lines = "".join(f"{name}:{SPACINGS[spacing](sent[name])}\n" for name in names)
    listed, scope = ";".join(names), f"{now[:8]}/{access.region}/s3/aws4_request"
    request = hashlib.sha256(
        "\n".join((method, path, query, lines, listed, sent[PAYLOAD_DIGEST])).encode("latin-1")
    )
    text = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{request.hexdigest()}"
    signature = hmac.digest(_signing_key(access.keys.secret_key, scope), text.encode(), "sha256").hex()
    credential = f"Credential={access.keys.access_key}/{scope}"
    sent["authorization"] = f"AWS4-HMAC-SHA256 {credential}, SignedHeaders={listed}, Signature={signature}"
    return sent
