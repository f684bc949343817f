"""MinIO's heal sequences: repairing shards, and, as a dry run, one node's own view of the drives."""

import secrets
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from itertools import chain
from typing import Any
from urllib.parse import quote

from orchestrator.engines.minio.admin.api import ADMIN_TIMEOUT, call, drives_in, server_info
from orchestrator.model import PROBE_BUCKET
from orchestrator.model.stored import StoredVersion
from orchestrator.model.wording import plural
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError, printable
from orchestrator.s3.probe import probe_objects, put_probe

_EVERYTHING = ""  # as a heal path: the server's configuration, then every bucket
_CONFIG_BUCKET = ".minio.sys"
_HEAL_STALL = 600.0  # a large object reports nothing until it is whole
_DRY_RUN_STALL = 15.0
_PROBES_PER_DRIVE = 4
_MOST_LEFTOVERS = 8
_GONE = ("object not found", "version not found", "bucket not found", "file not found", "volume not found")


def heal(client: Client, progress: Callable[[int], None]) -> None:
    if len(drives_in(server_info(client))) == 1:
        return  # one drive has no shards to rebuild from, and no heal API
    short = _heal_everything(client, progress)
    if short:  # an object that was being written or deleted is not short twice
        short &= _heal_everything(client, lambda _: None)
    if short:
        # Only buckets are named: the paths of the server's own objects hold access keys.
        buckets = {"the server's configuration" if name == _CONFIG_BUCKET else name for name, *_ in short}
        places = printable(", ".join(sorted(buckets)))
        raise ProbeError(f"could not restore the shards of {plural(len(short), 'object')} in {places}")


def _heal_everything(client: Client, progress: Callable[[int], None]) -> set[tuple[str, str, str]]:
    scanned, short = 0, set()
    with closing(_sequence(client, _EVERYTHING, _HEAL_STALL)) as batches:
        for items in batches:
            scanned += sum(item["type"] == "object" for item in items)
            short |= {
                (item.get("bucket", ""), item.get("object", ""), item.get("versionId", ""))
                for item in items
                if left_short(item)
            }
            progress(scanned)
    return short


def heal_version(client: Client, version: StoredVersion) -> None:
    """A heal by name finds nothing directly below an object `a`, unless `a/` exists too."""
    draw_attention(client, version)
    _heal_path(client, version.name, recursive=False)


def draw_attention(client: Client, version: StoredVersion) -> None:
    """A read makes the server remove the remains of a deleted version, which its heals see on only half of
    the drives. Soon after, it heals a version that a drive lacks, but no delete marker, nor one that a drive
    has an older copy of. This read waits for every drive, as a HEAD does not.
    """
    with client.attempt("heal", ADMIN_TIMEOUT):
        client.request("GET", f"/{version.name}", {"tagging": "", "versionId": version.id})


def heal_name(client: Client, name: str) -> None:
    """The server does not decode the path, so a key with a space, say, is reached by what comes before."""
    plain, escaped, _ = quote(name).partition("%")
    _heal_path(client, plain.rstrip(".") if escaped else name, recursive=bool(escaped))


def _heal_path(client: Client, path: str, recursive: bool) -> None:
    with client.attempt("heal"):
        for _ in _sequence(client, path, _HEAL_STALL, recursive=recursive):
            pass


def heal_configuration(client: Client) -> None:
    """It has no path of its own, but a heal of everything begins with it."""
    with client.attempt("heal"), closing(_sequence(client, _EVERYTHING, _HEAL_STALL)) as batches:
        for item in chain.from_iterable(batches):
            if item["type"] == "bucket":
                return
            if left_short(item):
                raise ProbeError("could not restore the shards of the server's configuration")


def left_short(item: Any) -> bool:
    """Whether a heal result shows an object that still exists and lacks a shard on an online drive."""
    detail = item.get("detail", "")
    if detail:
        return not detail.lower().startswith(_GONE)
    # A bucket is "corrupt" on a drive that does not work at all, which no heal can help.
    lacking = ("missing",) if item["type"] == "bucket" else ("missing", "corrupt")
    return any(state in lacking for state in _states(item, "after").values())


def unseen_drives(client: Client, drive_count: int) -> list[str]:
    # Health checks and `info` ask each peer about its own drives, so they miss a node that has
    # not yet connected to them. A heal reads through this node's connections.
    states = _probe_sets(client, drive_count)
    if 1 < drive_count > len(states):
        states = _sample_other_sets(client, states)
        if len(states) < drive_count:
            raise ProbeError(f"the server knows {len(states)} of {plural(drive_count, 'drive')}")
    return sorted(drive for drive, state in states.items() if state not in ("ok", "missing"))


def _probe_sets(client: Client, drive_count: int) -> dict[str, str]:
    """An object lies in one erasure set, so more are written until every drive has been named."""
    states: dict[str, str] = {}
    with probe_objects(client) as keys:
        while len(states) < drive_count and len(keys) < _PROBES_PER_DRIVE * drive_count:
            prefix = f"drives/{secrets.token_hex(16)}/"
            for number in range(max(1, len(keys))):
                put_probe(client, f"{prefix}{number}", b"probe")
                keys.append(f"{prefix}{number}")
            if drive_count == 1:
                break  # there is no heal API, and the write has shown that the drive works
            for items in _sequence(client, f"{PROBE_BUCKET}/{prefix}", _DRY_RUN_STALL, dryRun=True):
                states |= _object_states(items)
    return states


def _sample_other_sets(client: Client, known: dict[str, str]) -> dict[str, str]:
    """A full, small or draining pool gets no probe object, so one that it already holds is used."""
    states = dict(known)
    for drive in drives_in(server_info(client)):
        if drive["endpoint"] in states:
            continue
        place = {"pool": drive["pool_index"], "set": drive["set_index"]}
        if min(place.values()) >= 0:
            with closing(_sequence(client, _EVERYTHING, _DRY_RUN_STALL, dryRun=True, **place)) as batches:
                states = next(filter(None, map(_object_states, batches)), {}) | states
        states.setdefault(drive["endpoint"], drive["state"])  # an empty set has only its owner's word
    return states


def _object_states(items: list[Any]) -> dict[str, str]:
    objects = (item for item in items if item["type"] != "bucket")
    return {drive: state for item in objects for drive, state in _states(item, "before").items()}


def _states(item: Any, when: str) -> dict[str, str]:
    return {drive["endpoint"]: drive["state"] for drive in item.get(when, {}).get("drives") or ()}


def _sequence(client: Client, path: str, stall: float, **options: object) -> Generator[list[Any], None, None]:
    """Runs a recursive heal, and yields the results that each poll brings."""
    token = _start(client, path, {"recursive": True, "scanMode": 1, **options})
    last_result, pause = time.monotonic(), 0.01
    finished = False
    try:
        while not finished:
            time.sleep(pause)
            pause = min(pause * 2, 0.25)  # the server pauses once 1,000 results are waiting
            status = call(client, "POST", f"heal/{path}", {"clientToken": token}, {})
            # A server that has forgotten the sequence calls it finished, with no start time.
            if status["Summary"] == "finished" and status["StartTime"].startswith("0001"):
                raise ProbeError("interrupted by a restart or by another heal")
            if status["Summary"] == "stopped":
                raise ProbeError(f"the server gave up: {printable(status.get('Detail', ''), client.hidden)}")
            finished = status["Summary"] == "finished"
            if status["Items"]:
                last_result = time.monotonic()
            elif not finished and time.monotonic() - last_result > stall:
                raise ProbeError(f"no progress for {stall:.0f} s")
            yield status["Items"] or []
    finally:
        if not finished:
            with suppress(ProbeError):
                _stop(client, path)


def _start(client: Client, path: str, options: dict[str, object]) -> str:
    leftovers = 0
    while True:
        try:
            return str(call(client, "POST", f"heal/{path}", {"forceStart": "true"}, options)["clientToken"])
        except ProbeError as error:
            # A killed run's sequence waits a day for its reader, and blocks every path that overlaps.
            _, named, other = str(error).partition("existing heal path:")
            leftovers += 1
            if not named or leftovers > _MOST_LEFTOVERS:
                raise
            _stop(client, other.strip())


def _stop(client: Client, path: str) -> None:
    call(client, "POST", f"heal/{path}", {"forceStop": "true"}, {})
