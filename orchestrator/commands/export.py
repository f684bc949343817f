"""`export`: a tenant's current objects as plain files, with a catalogue."""

import errno
import hashlib
import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from orchestrator.backup.repository import md5
from orchestrator.backup.source import Source
from orchestrator.copier.versions import Table, as_served
from orchestrator.copier.wire import with_retries
from orchestrator.model import Json
from orchestrator.model.backup import Entry
from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.migration import Tally, seconds_at, stored
from orchestrator.model.results import Result, TenantExport
from orchestrator.model.wording import format_size
from orchestrator.phases.backups import explained, live_tenant
from orchestrator.run import Run
from orchestrator.s3.errors import ProbeError
from orchestrator.state.files import writing
from orchestrator.threads import as_finished

# No bucket's name has an underscore.
CATALOGUE, _UNFINISHED, _RENAMED = "_catalogue.jsonl", "_unfinished.jsonl", "_renamed"
_NO_SUCH_NAME = (errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ)


@dataclass(frozen=True)
class Export:
    tenant: str
    out: Path


def export(run: Run, request: Export) -> Result[TenantExport]:
    name, out, failed = request.tenant, request.out, Tally()
    with writing(out):
        # In a folder that begins empty, and holds only what this makes, no link can lead outside.
        if os.path.lexists(out) and (not out.is_dir() or any(out.iterdir())):
            raise Refusal.at(str(out), "it is not an empty folder", "name a new or empty one", "conflict")
    entry = TenantExport(str(out))
    result = run.reporter.so_far(Result({name: entry}))
    with explained(name), live_tenant(run, name) as live:
        buckets = live.source.buckets()
        with writing(out):
            out.mkdir(0o700, parents=True, exist_ok=True)
        with (out / _UNFINISHED).open("x") as catalogue:
            for bucket in buckets:
                run.reporter.step(f"Exporting {bucket}")
                catalogue.writelines(_export_bucket(run, live.source, bucket, out, entry, failed))
        closed = [f"bucket {bucket}: root may not read it" for bucket in live.source.closed_buckets()]
        missing = [*failed.examples, *closed, *live.unsearched()]
    missing += [f"{failed.count:,} objects in all"] * (failed.count > len(failed.examples))
    fix = "repair or delete that, then export to another folder"
    run.reporter.fail(*(Problem(name, f"it could not export {what}", fix, "backup") for what in missing))
    subprocess.run(["sync", "--file-system", "--", out], check=True)
    if not missing:
        (out / _UNFINISHED).rename(out / CATALOGUE)
    return result


def natural_path(bucket: str, entry: Entry) -> str | None:
    """None where the key, read as a path, would lead elsewhere or not come back the same."""
    path = f"{bucket}/{entry.key}"
    if path.endswith("/") and entry.size:
        return None
    names = path.removesuffix("/").replace("\\", "/").split("/")  # Windows splits at both
    return None if {"", ".", ".."}.intersection(names) or not path.isprintable() else path


def _make(out: Path, path: str) -> None:
    """Folders one by one, since `mkdir` recurses, and a key can be 512 deep."""
    for parent in reversed(
        (out / path / "-" if path.endswith("/") else out / path).parents[: path.count("/")]
    ):
        parent.mkdir(0o700, exist_ok=True)
    if not path.endswith("/"):
        (out / path).touch(0o600, exist_ok=False)


def _place(out: Path, bucket: str, entry: Entry) -> str:
    """The filesystem itself says which names it cannot hold, or takes for the same."""
    try:
        if path := natural_path(bucket, entry):
            _make(out, path)
            return path
    except UnicodeError:
        pass
    except OSError as error:
        if error.errno not in _NO_SUCH_NAME:
            raise
    path = f"{_RENAMED}/{hashlib.sha256(f'{bucket}/{entry.key}'.encode()).hexdigest()}"
    _make(out, path)
    return path


def _download(source: Source, bucket: str, out: Path, listed: Entry, path: str) -> Json:
    digest, version = md5(), source.version(listed)
    with source.store.read(bucket, listed.key, version=version) as response:
        entry = as_served(listed, response.headers)
        if not path.endswith("/"):
            with (out / path).open("wb") as file:
                for chunk in response.chunks():
                    digest.update(chunk)
                    file.write(chunk)
            os.utime(out / path, (seconds_at(entry.modified),) * 2)
    # Values come as the bytes on the wire, which are nearly always UTF-8.
    headers = {
        n: v.encode("latin-1").decode(errors="backslashreplace") for n, v in stored(response.headers).items()
    }
    tags = source.store.described(bucket, entry.key, response.headers, version).tags
    about = {"size": entry.size, "md5": digest.hexdigest(), "etag": entry.etag, "modified": entry.modified}
    return {"bucket": bucket, "key": entry.key, "file": path, **about, "headers": headers, "tags": tags}


def _export_bucket(
    run: Run, source: Source, bucket: str, out: Path, total: TenantExport, failed: Tally
) -> Iterator[str]:
    def tick(done: int) -> None:
        run.reporter.tick(f"Exporting {bucket}: {done:,} objects, {format_size(total.bytes)} so far")

    def download(item: tuple[Entry, str]) -> Json | None:
        try:
            return with_retries(partial(_download, source, bucket, out, *item))
        except ProbeError as error:
            if not item[1].endswith("/"):
                (out / item[1]).unlink()
            if source.is_gone(bucket, item[0], error):
                return None
            raise

    _make(out, f"{bucket}/")
    with closing(Table()) as listed:
        listed.add(source.listing(bucket), newest_first=True)
        current = (versions[-1] for versions in listed.by_key() if not versions[-1].deleted)
        placed = ((entry, _place(out, bucket, entry)) for entry in current)
        for (entry, path), outcome in as_finished(download, placed, run.connections.forks, tick):
            try:
                if line := outcome.result():
                    total.objects, total.bytes = total.objects + 1, total.bytes + line["size"]
                    total.renamed += path.startswith(_RENAMED)
                    yield json.dumps(line) + "\n"
            except ProbeError as error:
                if error.kind != "server":
                    raise
                failed.add(f"{f'{bucket}/{entry.key}'!r}: {error}")
