"""Bookkeeping around a change: the manifest, what was verified, and who did what."""

from __future__ import annotations

import json
import os
import threading
from contextlib import suppress

from . import accounts, claims, files, formats, generations, lease, machine, manifest, metering
from .manifest import Work
from .mounts import Mounts, can_be_synced
from .site import HostProblem, Json, Site, describe

_HISTORY_BYTES = 4 * 1024 * 1024
_adding_users = threading.Lock()  # useradd fails while another has the password file


def open_manifest(work: Work, part: Json) -> None:
    work.saved = manifest.load_planned(work.site, work.tenant, part["revision"])
    if part["installs"] and "ports" in part["record"]:
        claims.check(work.site, work.tenant, part["record"])
    if not work.saved["revision"]:
        work.saved.update(part["record"], newest_release=None)


def make_owner(work: Work, part: Json) -> None:
    """A manifest and, for what is to be installed, a Unix user."""
    if not work.saved["revision"]:
        manifest.save(work.site, work.saved)
    if part["installs"]:
        groups = (work.saved["layout"].get("origin") or {}).get("groups", ())
        with _adding_users:
            work.owner = accounts.ensure(work.site, work.saved["user"], groups)


def note_deployment(work: Work, part: Json) -> None:
    if part["installs"] and (deployment := {**work.saved, **part["record"]}["layout"]["deployment_id"]):
        files.write(work.site.tenant(work.tenant) / "deployment-id", deployment, 0o644)


def save_manifest(work: Work, part: Json) -> None:
    work.saved.update(part["record"])
    manifest.save(work.site, work.saved)


def forget(work: Work, part: Json) -> None:
    if part["forget"]:
        metering.keep_records(work.site, work.tenant)
        accounts.remove(work.site, work.saved["user"])
        files.remove(work.site.tenant(work.tenant))


def _history_lines(site: Site) -> list[str]:
    return (files.read(site.history) or "").splitlines()


def _append(site: Site, entries: list[Json]) -> None:
    files.make_folder(site.history.parent, 0o700)
    with site.history.open("a") as stream:
        # The leading newline ends a line that a power cut left unfinished.
        stream.write("".join(f"\n{json.dumps(formats.stamped(entry))}" for entry in entries))
        stream.flush()
        os.fsync(stream.fileno())
    files.sync_folder(site.history.parent)
    if site.history.stat().st_size > _HISTORY_BYTES:
        lines = _history_lines(site)
        files.write(site.history, "\n".join(lines[len(lines) // 2 :]), 0o600)


def _sync_drives(site: Site, directories: list[str]) -> None:
    """MinIO does not sync its renames, and a power cut must not undo what is recorded as there."""
    paths = [path for path in map(site.path, directories) if path.exists()]
    if site.local:  # a workstation's disk may have much to flush, so only where it is needed
        mounts = Mounts()
        paths = [path for path in paths if not can_be_synced(path, mounts)]
    one_each = {path.stat().st_dev: str(path) for path in paths}
    if one_each:
        machine.run("sync", "--file-system", *one_each.values(), check=False)


def _mark_verified(site: Site, tenant: str, verdict: Json) -> int:
    saved = manifest.load_planned(site, tenant, verdict["revision"])
    for ids in saved["services"].values():
        if ids["verified"] != ids["active"]:
            # A change that has been undone is nothing to roll back to.
            ids["previous"] = None if ids["previous"] == ids["active"] else ids["verified"]
            ids["verified"] = ids["active"]
    saved.update(verdict["record"], pending=False)
    if saved["layout"]["deployment_id"]:
        files.write(site.tenant(tenant) / "deployment-id", saved["layout"]["deployment_id"], 0o644)
    files.remove(site.tenant(tenant) / "may-start-empty")
    manifest.save(site, saved)
    for service in manifest.services(site, saved):
        generations.prune(service, set(saved["services"][service.role].values()))
    return int(saved["revision"])


def record(site: Site, request: Json) -> Json:
    with lease.guarded(site, request):
        verdicts = request["verified"]
        _sync_drives(site, [path for found in verdicts.values() for path in found["record"]["directories"]])
        revisions, errors = {}, {}
        for name, verdict in verdicts.items():
            try:
                revisions[name] = _mark_verified(site, name, verdict)
            except (HostProblem, OSError, *manifest.SIGNS_OF_DAMAGE) as error:
                errors[name] = describe(error)
        history = [
            {**entry, "outcome": "failed"} if entry.get("tenant") in errors else entry
            for entry in request["history"]
        ]
        _append(site, history)
    return {"revisions": revisions, "errors": errors}


def history(site: Site, request: Json) -> Json:
    entries = []
    for line in _history_lines(site):
        with suppress(ValueError):  # a line that a power cut left unfinished
            if isinstance(entry := json.loads(line), dict):
                formats.refuse_newer(site.history, entry)
                entries.append(entry)
    return {"entries": entries}
