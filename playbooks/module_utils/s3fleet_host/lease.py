"""Keeps two runs of one fleet from interleaving on a host."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from . import files, formats, machine
from .site import HostProblem, Json, Site


def _file(site: Site) -> Path:
    return site.leases / f"{site.fleet}.json"


def _load(site: Site) -> Json | None:
    stored = formats.read(_file(site))
    return stored and {key: value for key, value in stored.items() if key != "version"}


@contextmanager
def _locked(folder: Path, kind: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, kind)
        yield
    finally:
        os.close(descriptor)


def writing(site: Site) -> AbstractContextManager[None]:
    """One write at a time on a host, across fleets."""
    files.make_folder(site.leases, 0o700)
    return _locked(site.leases, fcntl.LOCK_EX)


def reading(site: Site) -> AbstractContextManager[None]:
    """Waits out a write in flight, such as the last one of a killed run."""
    return _locked(site.leases, fcntl.LOCK_SH) if site.leases.is_dir() else nullcontext()


def _heartbeat(site: Site, token: str) -> Path:
    # Apart from the lease, so that renewing needs no lock and cannot revive a lease taken over.
    return site.leases / f"{site.fleet}.{token}.alive"


def current(site: Site) -> Json | None:
    """The lease, unless it has lapsed. Times count from boot, so setting the clock has no effect."""
    lease = _load(site)
    beat = lease and files.read_json(_heartbeat(site, lease["token"]))
    if not lease or not beat:
        return None
    silent = machine.since_boot() - beat["at"]
    return {**lease, "silent_for": silent} if silent < lease["ttl"] else None


def _beat(site: Site, token: str) -> None:
    path = _heartbeat(site, token)
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_text(json.dumps({"at": machine.since_boot()}))
    draft.replace(path)


def acquire(site: Site, lease: Json, dead_tokens: list[str]) -> Json | None:
    """Takes the lease, or returns its holder's."""
    with writing(site):
        held = current(site)
        if held and held["token"] not in (lease["token"], *dead_tokens):
            return held
        for old in site.leases.glob(f"{site.fleet}.*.alive"):
            old.unlink(missing_ok=True)
        _beat(site, lease["token"])
        files.write_json(_file(site), formats.stamped(lease))
    return None


def renew(site: Site, token: str) -> None:
    """A lapsed lease still serves its holder, until another run takes it."""
    lease = _load(site)
    if not lease or lease["token"] != token or not _heartbeat(site, token).exists():
        holder = f"{lease['holder']} took" if lease and lease["token"] != token else "this run lost"
        raise HostProblem(f"{holder} the lease, so nothing more was written", "run the command again")
    _beat(site, token)


def release(site: Site, token: str) -> None:
    _heartbeat(site, token).unlink(missing_ok=True)


def held_by_another_fleet(site: Site) -> bool:
    fleets = (path.stem for path in site.leases.glob("*.json"))
    try:
        return any(current(Site(fleet, site.root)) for fleet in fleets if fleet != site.fleet)
    except formats.NewerFormat:
        return True


@contextmanager
def guarded(site: Site, request: Json) -> Iterator[None]:
    """Every write happens inside this: on the machine that was observed, under the run's lease."""
    check(site, request)
    with writing(site):
        renew(site, request["token"])
        yield


def check(site: Site, request: Json) -> None:
    if request["machine"] != machine.identity():
        raise HostProblem(
            "this is not the machine that the plan was made for, or it has rebooted since",
            "check the inventory, then run the command again",
        )
    renew(site, request["token"])
