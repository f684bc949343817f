"""Reads an entry of Caddy's access log as an S3 request. Nothing secret is in what comes out."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote
from xml.etree import ElementTree

_BUCKET = re.compile(r"[a-z0-9][a-z0-9._-]{1,61}[a-z0-9]", re.IGNORECASE)
_IN_HEADER = re.compile(r"Credential=\s*([^/,]+)|^AWS ([^:]+):")
_LONGEST_KEY, _MOST_KEYS = 1024, 4
# A client that escapes the ? of a presigned URL makes its query part of the key.
_PRESIGNED = re.compile(r"(?i)((?:Signature|Credential|Security-Token|AWSAccessKeyId)(?:=|%3D))[^&]*")
# Other failures can come before the signature is checked, or are ours.
_BILLED_FAILURES = (404, 409, 412, 416)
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
    if keys:  # of several, the server believes one, and none may hide another
        marks = sorted(map(digest, keys), key=lambda mark: (mark not in labels, mark))
        return " or ".join(labels.get(mark, f"key:{mark[:12]}") for mark in marks[:_MOST_KEYS])
    is_form = any("multipart/form-data" in value.lower() for value in headers.get("Content-Type", ()))
    return "(unknown)" if is_form or "Authorization" in headers else "(anonymous)"


def _deleted_keys(body: str) -> list[str]:
    """The server has taken this body, but it may hold what no S3 client would send."""
    text = re.sub(r"^[^<]*|<!(?:DOCTYPE|ENTITY)[^>]*>", "", base64.b64decode(body).decode(errors="replace"))
    parser: ElementTree.XMLPullParser[ElementTree.Element] = ElementTree.XMLPullParser()
    parser.feed(text)
    keys = []
    with suppress(ElementTree.ParseError):  # servers ignore what follows the last tag
        for event in parser.read_events():
            element: Any = event[-1]
            keys += [element.text or ""] if element.tag.rpartition("}")[2] == "Key" else []
    return keys


def _recorded(name: str, longest: int) -> str:
    return _PRESIGNED.sub(r"\1***", name)[:longest]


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
            Event(*who, _recorded(bucket, 63), _recorded(each, _LONGEST_KEY), status, " ".join(detail))
            for each in keys or [key]
        ]
    billed = (succeeded and method != "OPTIONS") or status in _BILLED_FAILURES
    bucket = bucket if _BUCKET.fullmatch(bucket) else ""
    return Request(
        route["id"], entry["ts"], bucket, succeeded, billed, entry["size"], received * succeeded, events
    )
