"""Reads an entry of Caddy's access log as an S3 request. Nothing secret is in what comes out."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote
from xml.etree import ElementTree

_BUCKET = re.compile(r"[a-z0-9][a-z0-9._-]{1,61}[a-z0-9]", re.IGNORECASE)
_IN_HEADER = re.compile(r"Credential=\s*([^/,]+)|^AWS ([^:]+):")
_LONGEST_KEY = 1024
# Of a query, only these names are kept, and no value.
_ACTIONS = (
    "acl", "attributes", "cors", "delete", "encryption", "legal-hold", "lifecycle", "location",
    "notification", "object-lock", "policy", "replication", "restore", "retention", "select", "tagging",
    "uploadId", "uploads", "versionId", "versioning", "versions", "website",
)  # fmt: skip


class Event(NamedTuple):
    time: float
    user: str
    address: str
    method: str
    bucket: str
    key: str
    status: int
    detail: str


class Request(NamedTuple):
    tenant: str  # its id
    time: float
    bucket: str
    succeeded: bool
    billed: bool
    sent: int
    received: int
    events: list[Event]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _user(headers: Mapping[str, list[str]], query: list[tuple[str, str]], labels: Mapping[str, str]) -> str:
    """As the request claims. Its status says whether the server believed that."""
    matches = (match for value in headers.get("Authorization", ()) for match in _IN_HEADER.finditer(value))
    keys = {(match[1] or match[2]).strip() for match in matches}
    keys |= {value.split("/")[0] for name, value in query if name in ("X-Amz-Credential", "AWSAccessKeyId")}
    if len(keys) == 1:
        mark = digest(keys.pop())
        return labels.get(mark, f"key:{mark[:12]}")
    is_form = any("multipart/form-data" in value.lower() for value in headers.get("Content-Type", ()))
    return "(unknown)" if keys or is_form or "Authorization" in headers else "(anonymous)"


def _deleted_keys(body: str) -> list[str]:
    """The server has taken this body, but it may hold what no S3 client would send."""
    text = base64.b64decode(body).decode(errors="replace")
    try:
        root = ElementTree.fromstring(re.sub(r"<!(?:DOCTYPE|ENTITY)[^>]*>", "", text))
    except ElementTree.ParseError:
        return []
    return [key.text or "" for key in root.iterfind(".//{*}Key")]


def read_request(entry: Mapping[str, Any], route_of: Callable[[str], Mapping[str, Any]]) -> Request | None:
    """None for one that named no tenant, and for s3fleet's own probes."""
    if not entry.get("tenant"):
        return None
    route, request, status = route_of(entry["tenant"]), entry["request"], entry["status"]
    headers = request["headers"]
    if route["probe"] in map(digest, headers.get("S3fleet-Probe", ())):
        return None
    path, _, raw_query = re.sub("^https?://[^/?]*", "", request["uri"]).partition("?")
    bucket, key = request["host"].partition(":")[0][: -len(route["public"]["name"]) - 1], path[1:]
    if not bucket:
        bucket, _, key = unquote(key, errors="backslashreplace").partition("/")
    else:
        key = unquote(key, errors="backslashreplace")
    succeeded, received, method = 200 <= status < 400, entry["bytes_read"], request["method"]
    # Without the framing of a streamed upload.
    decoded = headers.get("X-Amz-Decoded-Content-Length", [""])[0]
    if succeeded and decoded.isdecimal() and "STREAMING" in headers.get("X-Amz-Content-Sha256", [""])[0]:
        received = min(received, int(decoded[:20])) if method == "PUT" and key else received
    events = []
    if route["audit"]:
        query = parse_qsl(raw_query, keep_blank_values=True)
        named = {name for name, _ in query}
        detail = [name for name in _ACTIONS if name in named] + ["copy"] * ("X-Amz-Copy-Source" in headers)
        keys = _deleted_keys(entry["body"]) if succeeded and entry.get("body") else []
        who = entry["ts"], _user(headers, query, route["labels"]), request["remote_ip"], method[:16]
        events = [
            Event(*who, bucket[:63], each[:_LONGEST_KEY], status, " ".join(detail)) for each in keys or [key]
        ]
    # Strangers must not be able to run up a bill, and a failure of ours is not for the customer to pay.
    billed = status not in (401, 403) and status < 500
    bucket = bucket if _BUCKET.fullmatch(bucket) else ""
    return Request(route["id"], entry["ts"], bucket, succeeded, billed, entry["size"], received, events)
