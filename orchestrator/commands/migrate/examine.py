"""Reads both servers and decides about every object. Writes to neither."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from orchestrator.commands.migrate.migration import Migration
from orchestrator.copier.objects import SourceChanged
from orchestrator.copier.worklist import EXPIRED, Job
from orchestrator.model import PROBE_BUCKET
from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.migration import Described, Listed
from orchestrator.model.wording import format_size
from orchestrator.planning.migration import (
    Verdict,
    bucket_notes,
    carry,
    expiry_time,
    judge,
    key_fits,
    original_of,
    parents,
    unlisted,
)
from orchestrator.s3.errors import ProbeError
from orchestrator.spec.mistakes import Invalid
from orchestrator.spec.values import bucket_name

_BUCKET_LOSSES = {"object-lock": "locks", "tagging": "tags"}


class _Finding(NamedTuple):
    lost: Sequence[str]
    wanted: Described | None = None  # None when it stays behind
    verdict: Verdict = "new"
    expires: float | None = None
    unlisted: str = ""


def choose_buckets(migration: Migration, chosen: Sequence[str], by_url: bool) -> None:
    source, name = migration.copier.source, migration.tenant.name
    offered: Mapping[str, str]
    try:
        offered = source.buckets()
    except ProbeError as error:
        if not (chosen and error.code == "AccessDenied"):  # keys may be good for some buckets only
            raise
        offered = dict.fromkeys(chosen, "")
    present = migration.copier.destination.buckets()
    # Addresses and certificates can differ for one server, but not the moments its buckets were made.
    if by_url and offered and offered.items() <= present.items():
        raise Refusal.at("SOURCE", f"{source.name} is {name} itself", "name another server", "usage")
    if by_url and not (chosen or offered.keys() - {PROBE_BUCKET}):
        fix = "check the keys, or name the buckets with --bucket"
        raise Refusal.at("SOURCE", f"{source.name} lists no bucket for these keys", fix, "not-found")
    migration.buckets = sorted(set(chosen) or offered.keys() - {PROBE_BUCKET})
    migration.missing_buckets = [bucket for bucket in migration.buckets if bucket not in present]
    problems = []
    for bucket in migration.buckets:
        try:
            bucket_name(bucket)
        except Invalid as error:
            fix = "choose the others with --bucket"
            problems.append(Problem(f"bucket {bucket}", error.problem, fix, "migration"))
            continue
        if bucket not in offered:
            fix = f"it has {', '.join(sorted(offered.keys() - {PROBE_BUCKET})[:20]) or 'none'}"
            problems.append(Problem("--bucket", f"{source.name} has no bucket {bucket}", fix, "not-found"))
        elif bucket in migration.missing_buckets and bucket in migration.tenant.buckets:
            # Made here, it would lack its settings, and a lock cannot be added later.
            where = migration.tenant.where("buckets", bucket)
            problem = "it does not exist yet"
            problems.append(Problem(where, problem, f"run `s3fleet deploy -t {name}` first", "not-deployed"))
    refuse_if(problems)


def examine(migration: Migration) -> None:
    problems = []
    for bucket in migration.buckets:
        migration.reporter.step(f"Examining {bucket}")
        may_expire = "lifecycle" in _examine_settings(migration, bucket)
        migration.take_listing("source", bucket)
        if bucket not in migration.missing_buckets:
            migration.take_listing("destination", bucket)
        size = _examine_objects(migration, bucket, may_expire)
        for key, extra in migration.worklist.only_at_destination(bucket):
            migration.count("only_at_destination", f"{bucket}/{key}", extra)
            size += extra
        declared = migration.tenant.buckets.get(bucket)
        if declared and declared.quota and size > declared.quota:
            where = migration.tenant.where("buckets", bucket, "quota")
            held, quota = format_size(size), format_size(declared.quota)
            problem = f"the bucket would hold {held}, more than its {quota}"
            problems.append(Problem(where, problem, "raise it, and deploy", "full"))
    refuse_if(problems)


def _examine_settings(migration: Migration, bucket: str) -> Collection[str]:
    """Returns those that it has, or may have."""
    source, declared = migration.copier.source, migration.tenant.buckets.get(bucket)
    settings = source.settings(bucket)
    if unknown := [name for name, readable in settings.items() if not readable]:
        migration.reporter.warn(f"Bucket {bucket}: the source's keys may not read its {', '.join(unknown)}.")
    present = [name for name, readable in settings.items() if readable]
    for name, loss in _BUCKET_LOSSES.items():
        if name in present and not (loss == "locks" and declared and declared.object_lock):
            migration.leave(loss, bucket)
        elif name in present:
            migration.reporter.warn(f"Bucket {bucket}: its default retention, if it has one, is not copied.")
    for note in bucket_notes([name for name in present if name not in _BUCKET_LOSSES], declared):
        migration.reporter.warn(f"Bucket {bucket}: {note}.")
    if "versioning" in settings:
        try:
            for key, size in source.history(bucket):
                migration.leave("history", f"{bucket}/{key}", size)
        except ProbeError as error:
            if error.kind != "denied":
                raise
            migration.leave("history", f"{bucket} (its versions may not be listed)")
    return settings


def _examine_objects(migration: Migration, bucket: str, may_expire: bool) -> int:
    """Returns the bytes that the destination is to hold of them."""
    can, source_can, total = migration.destination_can, migration.source_can, 0

    def fitting() -> Iterator[tuple[Listed, Listed | None]]:
        for listed, there in migration.worklist.pairs(bucket):
            if there or (key_fits(listed.key, can) and not _clashes(migration, bucket, listed.key)):
                yield listed, there
            else:
                migration.leave("unfit_objects", f"{bucket}/{listed.key}", listed.size)

    for (listed, there), finding in migration.each(
        lambda pair: _examine_object(migration, bucket, *pair, may_expire),
        fitting(),
        lambda pair: (f"{bucket}/{pair[0].key}", pair[0].size),
        lambda done: f"Examining {bucket}: {done:,} objects",
    ):
        name = f"{bucket}/{listed.key}"
        if finding.expires is not None:
            migration.worklist.note_expiry(name, finding.expires)
        if finding.wanted and (not source_can or source_can.tags):
            migration.worklist.note_unlisted(bucket, listed.key, finding.unlisted)
        for loss in finding.lost:
            migration.leave(loss, name, listed.size)
        if finding.wanted:
            migration.count(finding.verdict, name, finding.wanted.size)
            job = Job(bucket, listed.key, finding.wanted, there.etag if there else None)
            migration.worklist.add(finding.verdict, job)
            total += finding.wanted.size
    for listed, _ in migration.worklist.pairs(bucket):
        name = f"{bucket}/{listed.key}"
        expired = may_expire and migration.worklist.has_expired(name)
        migration.count("expired" if expired else "source", name, listed.size)
    return total


def _clashes(migration: Migration, bucket: str, key: str) -> bool:
    """Where keys are paths, `a` hides `a/b` from every listing."""
    if not migration.destination_can.keys_are_paths:
        return False
    above, lists = parents(key), migration.worklist
    hidden = lists.lists_any("source", bucket, above) or lists.lists_any("destination", bucket, above)
    return hidden or lists.lists_below("destination", bucket, key)


def _examine_object(
    migration: Migration, bucket: str, listed: Listed, there: Listed | None, may_expire: bool
) -> _Finding:
    copier = migration.copier
    try:
        described = copier.source.describe(bucket, listed.key)
    except ProbeError as error:
        if error.status != 400 or not copier.source.needs_clients_key(bucket, listed.key):
            raise
        return _Finding(["unreadable_objects"])
    if described is None:
        if may_expire and not copier.source.is_current(bucket, listed.key):
            return _Finding([], expires=EXPIRED)
        raise SourceChanged
    finding = _compare(migration, bucket, listed, there, described)
    return finding._replace(expires=expiry_time(described.headers), unlisted=unlisted(described))


def _compare(
    migration: Migration, bucket: str, listed: Listed, there: Listed | None, described: Described
) -> _Finding:
    copier, source_can = migration.copier, migration.source_can
    wanted, lost = carry(described, migration.destination_can)
    found = copier.destination.describe(bucket, listed.key) if wanted and there else None
    if not (wanted and there and found):
        return _Finding(lost, wanted)
    original = source_can and original_of(wanted, found, source_can)
    if original and (found.etag == wanted.etag or copier.same_bytes(bucket, listed.key, wanted, found)):
        return _Finding(lost, original, "same")
    verdict = judge(listed, wanted, there, found)
    if verdict == "compare":
        verdict = judge(listed, wanted, there, found, copier.same_bytes(bucket, listed.key, wanted, found))
    return _Finding(lost, wanted, verdict)
