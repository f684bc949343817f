"""Reads the versions of an object from MinIO's `xl.meta`, which is MessagePack behind a short header."""

from __future__ import annotations

import io
import struct
import uuid
from typing import IO, Any

_MAGIC = b"XL2 "
_MOST_BYTES = 256 << 20
_DELETE_MARKER = 2
_CONSTANTS = {0xC0: None, 0xC2: False, 0xC3: True}
_NUMBERS = dict(zip(range(0xCA, 0xD4), "fdBHIQbhiq"))
_LENGTHS = {
    **{first + n: ("bytes", width) for first in (0xC4, 0xD9) for n, width in enumerate("BHI")},
    0xDC: ("list", "H"),
    0xDD: ("list", "I"),
    0xDE: ("map", "H"),
    0xDF: ("map", "I"),
}


def _take(stream: IO[bytes], count: int) -> bytes:
    data = stream.read(min(count, _MOST_BYTES))
    if len(data) < count:
        raise ValueError("cut short")
    return data


def _number(stream: IO[bytes], code: str) -> Any:
    return struct.unpack(f">{code}", _take(stream, struct.calcsize(code)))[0]


def _value(stream: IO[bytes]) -> Any:
    """Strings stay bytes."""
    first = _take(stream, 1)[0]
    if first < 0x80 or first >= 0xE0:
        return first if first < 0x80 else first - 0x100
    if first in _CONSTANTS:
        return _CONSTANTS[first]
    if first in _NUMBERS:
        return _number(stream, _NUMBERS[first])
    if first >= 0xC0:
        kind, length = _LENGTHS[first][0], _number(stream, _LENGTHS[first][1])
    elif first >= 0xA0:
        kind, length = "bytes", first & 0x1F
    else:
        kind, length = "list" if first >= 0x90 else "map", first & 0x0F
    if kind == "bytes":
        return _take(stream, length)
    if kind == "list":
        return [_value(stream) for _ in range(length)]
    return {_value(stream): _value(stream) for _ in range(length)}


def _parts(body: dict[bytes, Any]) -> list[str]:
    """The files that hold its data, unless that is in the metadata or in a remote tier."""
    notes = {name.lower(): value for name, value in (body.get(b"MetaSys") or {}).items()}
    remote = notes.get(b"x-minio-internal-transition-status") == b"complete"
    if remote or b"x-minio-internal-inline-data" in notes or not (body.get(b"Size") and body.get(b"DDir")):
        return []
    return [f"{uuid.UUID(bytes=body[b'DDir'])}/part.{number}" for number in body.get(b"PartNums") or ()]


def _version(entry: dict[bytes, Any]) -> dict[str, Any]:
    body = entry.get(b"V2Obj") or entry.get(b"DelObj")
    if not body:  # written before 2020, and carried over
        old = entry[b"V1Obj"]
        body = {b"MetaUsr": old.get(b"Meta"), b"Size": old[b"Stat"][b"Size"]}
        body[b"EcM"] = old[b"Erasure"][b"DataBlocks"]
    identity = body.get(b"ID", b"")
    return {
        "id": str(uuid.UUID(bytes=identity)) if any(identity) else "null",
        "modified": body.get(b"MTime", 0),
        "deleted": entry[b"Type"] == _DELETE_MARKER,
        "size": body.get(b"Size", 0),
        "headers": {
            name.decode("latin-1").lower(): value.decode("latin-1")
            for name, value in (body.get(b"MetaUsr") or {}).items()
        },
        "internal": sorted(name.decode("latin-1").lower() for name in body.get(b"MetaSys") or {}),
        "parts": _parts(body),
        "data_shards": body.get(b"EcM", 0),
    }


def versions(file: IO[bytes]) -> list[dict[str, Any]] | None:
    """None if it is damaged, or of an unknown format. Small objects' data follows, and is not read."""
    try:
        header = _take(file, 8)
        if not header.startswith(_MAGIC):
            return None
        if header[4:] == b"1   " or header[6] == 0:
            entries = _value(file)[b"Versions"]
        elif header[6] < 3:
            entries = _value(io.BytesIO(_value(file)))[b"Versions"]
        else:
            stream = io.BytesIO(_value(file))
            count = [_value(stream) for _ in range(3)][-1]  # after two format numbers
            pairs = ((_value(stream), _value(stream)) for _ in range(count))
            entries = [_value(io.BytesIO(entry)) for _, entry in pairs]
        found = [_version(entry) for entry in entries]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    # A free version only reminds the server to delete something from a remote tier.
    return [version for version in found if "x-minio-internal-free-version" not in version["internal"]]
