"""Writes the versions of one key, and reads them back."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from orchestrator.backup.repository import Chunks, Repository, md5
from orchestrator.backup.source import Source
from orchestrator.copier.store import which
from orchestrator.copier.wire import with_retries
from orchestrator.model.backup import Entry, Piece
from orchestrator.model.migration import Described, Headers, part_count, stored
from orchestrator.planning.migration import mismatches
from orchestrator.planning.restoring import KeyPlan, Put
from orchestrator.s3.documents import tagging
from orchestrator.s3.errors import ProbeError, tolerating

_AS_REPLICA = {"x-minio-source-deletemarker": "true", "x-minio-source-replication-request": "true"}
_LOCK = "x-amz-object-lock-"


class WrittenMeanwhile(Exception):
    """A client wrote the key after it was examined."""


class Writer:
    """Thread-safe."""

    def __init__(self, repository: Repository, target: Source) -> None:
        self._repository, self._target, self._store = repository, target, target.store
        self._keeps_versions = target.exporter.HAS_VERSIONS
        self.bytes_written = 0  # for progress only

    def same_headers(self, bucket: str, entry: Entry, found: Entry) -> bool:
        now = self._store.describe(bucket, found.key, self._target.version(found))
        return now is not None and not self._differences(entry._replace(tags=now.tags), now)

    def restore(self, bucket: str, plan: KeyPlan) -> None:
        for place, put in enumerate(plan.puts):
            # Times are listed in milliseconds, and the server orders versions by nanoseconds.
            moment = f"{put.entry.modified[:-1]}{min(len(plan.puts) - place, 999_999):06}Z"
            headers = {"x-minio-source-mtime": moment} if put.keeps_time and self._keeps_versions else {}
            if put.entry.deleted:
                with_retries(partial(self._put_marker, bucket, put.entry, headers))
            else:
                self._put(bucket, put, headers)
                with_retries(partial(self._read_back, bucket, put))
        for put in plan.present:
            with_retries(partial(self._read_back, bucket, put, is_new=False))
        for entry in plan.retags:
            query = {"tagging": "", **which(entry.version)}
            self._store.write_setting(f"/{bucket}/{entry.key}", query, tagging(entry.tags.items()))
        for marker in plan.markers:
            self._store.call("DELETE", f"/{bucket}/{plan.key}", which(marker))
        if plan.markers or plan.retags:
            self._check_current(bucket, plan)

    def _check_current(self, bucket: str, plan: KeyPlan) -> None:
        if plan.markers and not self._store.describe(bucket, plan.key):
            raise ProbeError("it is still deleted")
        for entry in plan.retags:
            if not (now := self._store.describe(bucket, entry.key, entry.version)) or now.tags != entry.tags:
                raise ProbeError("its tags did not come back")

    def _put_marker(self, bucket: str, marker: Entry, headers: Headers) -> None:
        """Made twice, a marker is gone. So the request is never repeated without a look."""
        if not self._target.has_marker(bucket, marker):
            path, sent = f"/{bucket}/{marker.key}", {**_AS_REPLICA, **headers}
            with self._store.wire.open("DELETE", path, which(marker.version), sent):
                pass
            if not self._target.has_marker(bucket, marker):
                raise ProbeError("the server did not keep its delete marker")

    def _counted(self, chunks: Chunks) -> Iterator[bytes]:
        for chunk in chunks:
            self.bytes_written += len(chunk)
            yield chunk

    def _condition(self, bucket: str, put: Put) -> Headers:
        if put.replaces is None:
            return {}
        if not self._keeps_versions:  # Garage ignores conditions
            now = self._store.describe(bucket, put.entry.key)
            if now and now.etag not in (put.replaces, put.entry.etag):
                raise WrittenMeanwhile
        return {"if-match": f'"{put.replaces}"'} if put.replaces else {"if-none-match": "*"}

    def _put(self, bucket: str, put: Put, headers: Headers) -> None:
        entry, store = put.entry, self._store
        wanted = entry.described._replace(headers={**entry.headers, **headers})

        def whole(chunks: Chunks) -> None:
            store.put(
                bucket, entry.key, wanted, self._counted(chunks), self._condition(bucket, put), put.version
            )

        try:
            if part_count(entry.etag) and entry.pieces:
                self._put_parts(bucket, put, wanted, headers)
            else:
                self._repository.with_pieces(entry.pieces, whole)
        except ProbeError as error:
            if error.status != 412:
                raise
            now = store.describe(bucket, entry.key)
            if not now or now.etag != entry.etag:  # or it is ours, from an attempt whose reply was lost
                raise WrittenMeanwhile from None

    def _put_parts(self, bucket: str, put: Put, wanted: Described, headers: Headers) -> None:
        store, key, entry = self._store, put.entry.key, put.entry
        for abandoned in store.unfinished_uploads(bucket, key):
            store.abort_upload(bucket, key, abandoned)
        upload = store.begin_upload(bucket, key, wanted, put.version)

        def part(number: int, piece: Piece, chunks: Chunks) -> str:
            return store.put_part(bucket, key, upload, number, self._counted(chunks), piece.size)

        try:
            etags = [
                self._repository.with_piece(p, partial(part, n, p)) for n, p in enumerate(entry.pieces, 1)
            ]
            store.finish_upload(
                bucket, key, upload, etags, {**headers, **self._condition(bucket, put)}, put.version
            )
        except (ProbeError, WrittenMeanwhile):
            with suppress(ProbeError):  # then the next run does it
                store.abort_upload(bucket, key, upload)
            raise

    @staticmethod
    def _differences(entry: Entry, found: Described) -> list[str]:
        return mismatches(entry.described._replace(headers=stored(entry.headers)), found)

    def _read_back(self, bucket: str, put: Put, is_new: bool = True) -> None:
        """Clients may have changed the tags and locks of one that is not new."""
        entry = put.entry
        with tolerating("NoSuchKey", "NoSuchVersion"):
            with self._store.read(bucket, entry.key, version=put.version) as response:
                digests = _digests(response.chunks(), [piece.size for piece in entry.pieces])
            found = self._store.described(bucket, entry.key, response.headers, put.version)
            wrong = self._differences(entry, found) + ["bytes"] * (digests != [p.md5 for p in entry.pieces])
            wrong += [
                n for n, v in entry.headers.items() if n.startswith(_LOCK) and found.headers.get(n) != v
            ]
            if wrong := [name for name in wrong if is_new or not name.startswith((_LOCK, "tags"))]:
                raise ProbeError(f"what was written differs from the backup in: {', '.join(wrong)}")
            return
        raise ProbeError("it was gone as soon as it was written; a lifecycle rule may have expired it")


def _digests(chunks: Chunks, sizes: list[int]) -> list[str]:
    """Of each piece. Bytes past the last show as a wrong size."""
    found, rest = [], memoryview(b"")
    for size in sizes:
        digest, left = md5(), size
        while left and (rest := rest or memoryview(next(chunks, b""))):
            taken, rest = rest[:left], rest[left:]
            digest.update(taken)
            left -= len(taken)
        found.append(digest.hexdigest())
    next(chunks, None)  # which ends the reply, so that its connection is kept
    return found
