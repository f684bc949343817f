"""The decisions of `migrate`: what a destination can hold, and what to do with each object."""

import re
from collections.abc import Collection
from email.errors import HeaderParseError
from email.header import decode_header
from email.utils import mktime_tz, parsedate_tz
from typing import Literal

from orchestrator.model.capabilities import Capabilities
from orchestrator.model.migration import CLASS, METADATA, NEVER_KEPT, Described, Headers, Listed, stored
from orchestrator.model.spec import BucketSpec

# `compare` means that only the bytes can tell; `newer`, that copying would destroy a later write.
Verdict = Literal["new", "same", "differs", "newer", "compare"]

LOSSES = {
    "history": "old versions and delete markers",
    "locks": "retention, legal holds and bucket locks",
    "tags": "tags",
    "encryption": "encryption at rest",
    "storage_classes": "storage classes",
    "headers": "headers that the destination would refuse or drop",
    "unfit_objects": "whole objects, whose key, size or metadata the destination cannot hold",
    "unreadable_objects": "whole objects, encrypted with a client's own key",
}

_LARGEST_OBJECT = 5 << 40
_LONGEST_KEY, _LONGEST_FILE_NAME = 1024, 255

_HTTP_DATE = re.compile(r"[A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d GMT")
_ENCODED_WORDS = re.compile(r"(?i)(?:=\?utf-8\?[bq]\?[!->@-~]*\?=(?: |$))+")
_MARKER_SUFFIX = "__XLDIR__"  # stands for the last slash in the name under which a folder's marker is stored
_DEFAULT_TYPES = ("binary/octet-stream", "application/octet-stream")


def parents(key: str) -> list[str]:
    """The keys that would stand where a filesystem needs this one's folders."""
    return [key[:at] for at, char in enumerate(key[:-1]) if char == "/"]


def key_fits(key: str, can: Capabilities) -> bool:
    if key.startswith("/") or len(key.encode()) > _LONGEST_KEY:
        return False
    if not can.keys_are_paths:
        return True
    if "\0" in key or key.endswith(_MARKER_SUFFIX):
        return False
    if any(name.strip() in (".", "..") for name in re.split(r"[/\\]", key)):  # later releases split at both
        return False
    path = (key[:-1] + _MARKER_SUFFIX if key.endswith("/") else key).encode()
    return "//" not in key and all(len(name) <= _LONGEST_FILE_NAME for name in path.split(b"/"))


def expiry_time(headers: Headers) -> float | None:
    """When a lifecycle rule is to delete the object, if the server says."""
    found = re.search(r'expiry-date="([^"]*)"', headers.get("x-amz-expiration", ""))
    date = parsedate_tz(found[1]) if found else None
    return mktime_tz(date) if date else None


def _header_fits(name: str, value: str, can: Capabilities) -> bool:
    if name == "expires" and can.parses_expires:
        return bool(_HTTP_DATE.fullmatch(value))
    if can.binary_headers or value.isascii():
        return True
    raw = value.encode("latin-1")
    return name.startswith(METADATA) and raw.decode(errors="ignore").encode() == raw


def carry(source: Described, can: Capabilities) -> tuple[Described | None, list[str]]:
    """The object as the destination can hold it, if at all, and the LOSSES on the way."""
    headers, kept, lost = source.headers, stored(source.headers), []
    metadata = sum(len(name) + len(value) for name, value in kept.items() if name.startswith(METADATA))
    if source.size > _LARGEST_OBJECT or metadata > (can.metadata_limit or metadata):
        return None, ["unfit_objects"]
    if headers.get("x-amz-object-lock-mode") or headers.get("x-amz-object-lock-legal-hold") == "ON":
        lost.append("locks")
    if source.tags and not can.tags:
        lost.append("tags")
    if "x-amz-server-side-encryption" in headers:
        lost.append("encryption")
    if CLASS in kept and not (can.storage_classes and kept[CLASS] == "REDUCED_REDUNDANCY"):
        del kept[CLASS]
        lost.append("storage_classes")
    refused = [name for name, value in kept.items() if not _header_fits(name, value, can)]
    if refused or any(name.startswith(NEVER_KEPT) for name in headers):
        lost.append("headers")
    kept = {name: value for name, value in kept.items() if name not in refused}
    return Described(source.size, source.etag, kept, source.tags if can.tags else {}), lost


def unlisted(source: Described) -> str:
    """Its tags and locks, which change with no sign in a listing."""
    locks = [pair for pair in source.headers.items() if pair[0].startswith("x-amz-object-lock-")]
    return repr((sorted(source.tags.items()), sorted(locks)))


def _as_written(name: str, value: str | None) -> str | None:
    """MinIO since 2025-05 stores metadata as it comes, but returns any that is not ASCII as in RFC 2047."""
    if not (value and name.startswith(METADATA) and _ENCODED_WORDS.fullmatch(value)):
        return value
    try:
        decoded = b"".join(part for part, _ in decode_header(value)).decode("latin-1")
    except HeaderParseError:
        return value
    return decoded if re.search(r"[^\t -~]", decoded) else value


def mismatches(wanted: Described, found: Described) -> list[str]:
    """What differs, of the size, each header and the tags."""
    ours, theirs = wanted.headers, stored(found.headers)
    if "content-type" not in ours and theirs.get("content-type") in _DEFAULT_TYPES:
        del theirs["content-type"]
    # A server may write the same date in its own way.
    if (date := parsedate_tz(ours.get("expires", ""))) and date == parsedate_tz(theirs.get("expires", "")):
        theirs["expires"] = ours["expires"]
    names = sorted(
        name
        for name in ours.keys() | theirs.keys()
        if _as_written(name, ours.get(name)) != _as_written(name, theirs.get(name))
    )
    return ["size"] * (wanted.size != found.size) + names + ["tags"] * (wanted.tags != found.tags)


def original_of(wanted: Described, found: Described, source_can: Capabilities) -> Described | None:
    """On the way back: `found` whole, if it only has more than the source's server could hold of it."""
    reduced, lost = carry(found, source_can)
    if lost and reduced and mismatches(wanted, found) and not mismatches(reduced, wanted):
        return Described(wanted.size, wanted.etag, stored(found.headers), found.tags)
    return None


def judge(
    source: Listed, wanted: Described, there: Listed, found: Described, same_bytes: bool | None = None
) -> Verdict:
    """For a key that both sides have. Equal bytes may have unequal ETags, as under encryption."""
    if wanted.size != found.size:
        same_bytes = False
    elif wanted.etag == found.etag:
        same_bytes = True
    if same_bytes is None:
        return "compare"
    if same_bytes:
        return "differs" if mismatches(wanted, found) else "same"
    return "newer" if there.modified >= source.modified else "differs"


def bucket_notes(settings: Collection[str], declared: BucketSpec | None) -> list[str]:
    """What an operator should know about one bucket, given the settings that it has at the source."""
    spec = declared or BucketSpec()
    covered = {"versioning": spec.versioning, "policy": spec.public_read, "lifecycle": spec.expire_days}
    notes = []
    if missing := [name for name in settings if not covered.get(name)]:
        notes.append(f"these settings are not copied: {', '.join(missing)}")
    if spec.public_read:
        notes.append("it has `public_read` at the destination, so anyone can read the copies")
    if spec.expire_days:
        notes.append("it has `expire_days` at the destination, which count from the day of the copy")
    return notes
