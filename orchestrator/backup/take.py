"""Copies what is new in one bucket, and writes its catalogue."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial

from orchestrator.backup.rclone import StoreError
from orchestrator.backup.repository import Damaged, Repository, digest_of, md5
from orchestrator.backup.source import Source
from orchestrator.copier.versions import Table, as_served
from orchestrator.copier.wire import with_retries
from orchestrator.model.backup import Entry, Piece, SavedBucket
from orchestrator.model.migration import NEVER_KEPT, Headers, Tally, part_count, parts_to_write, stored
from orchestrator.s3.errors import ProbeError
from orchestrator.threads import as_finished

_ALSO_KEPT = ("x-amz-object-lock-", "x-amz-server-side-encryption", *NEVER_KEPT)
_TRIES_IF_REPLACED = 3
_FAILURES_IN_A_ROW = 40


class Taker:
    def __init__(self, source: Source, repository: Repository, streams: int, tick: Callable[[str], object]):
        self._source, self._store, self._repository = source, source.store, repository
        self._streams, self._tick = streams, tick
        self.store_is_empty = False
        self.copied_bytes = 0
        self._sent = 0  # for progress only: attempts that fail count too
        self.missing, self._gone = Tally(), 0

    def bucket(self, name: str, earlier: SavedBucket | None) -> SavedBucket:
        saved = SavedBucket(self._source.settings(name), self._source.quota(name))
        with closing(Table()) as listed, closing(Table()) as before, closing(Table()) as taken:
            digest = hashlib.sha256()

            def listing() -> Iterator[Entry]:
                for number, entry in enumerate(self._source.listing(name), 1):
                    if number % 1000 == 0:
                        self._tick(f"listing {name}: {number:,} objects")
                    digest.update(repr(entry).encode())
                    yield entry

            listed.add(listing(), newest_first=True)
            if earlier and earlier.listing == digest.hexdigest():
                return SavedBucket(**{**vars(earlier), "settings": saved.settings, "quota": saved.quota})
            with suppress(Damaged):  # then each object is compared with what the store has
                before.add(self._repository.entries(earlier.catalogue) if earlier else ())
            missed = self.missing.count + self._gone
            taken.add(self._new_entries(name, listed, before))
            saved.catalogue = self._repository.save_catalogue(_catalogue(saved, listed, taken))
            saved.listing = digest.hexdigest() if missed == self.missing.count + self._gone else ""
        return saved

    def _new_entries(self, bucket: str, listed: Table, before: Table) -> Iterator[Entry]:
        def tick(done: int) -> None:
            self._tick(f"copying {bucket}: {done:,} objects, {self._sent >> 20:,} MiB so far")

        pairs, in_a_row = ((entry, before.get(entry.key, entry.version)) for entry in listed), 0
        for (entry, _), outcome in as_finished(partial(self._take, bucket), pairs, self._streams, tick):
            try:
                found, copied = outcome.result()
            except StoreError:
                raise
            except ProbeError as error:
                why = str(error).removeprefix(f"{self._store.name}: ")
                self.missing.add(f"{f'{bucket}/{entry.key}'!r}: {why}", entry.size)
                in_a_row += error.kind != "server"
                if in_a_row == _FAILURES_IN_A_ROW:
                    raise
            else:
                in_a_row, self.copied_bytes = 0, self.copied_bytes + copied
                self._gone += not found
                if found:
                    yield found

    def _take(self, bucket: str, pair: tuple[Entry, Entry | None]) -> tuple[Entry | None, int]:
        """None for one that is gone. With the bytes that were sent."""
        entry, earlier = pair
        if entry.deleted:
            return entry, 0
        if earlier and earlier[:8] == entry[:8]:
            return earlier, 0
        tries = _TRIES_IF_REPLACED
        while True:
            try:
                if earlier and earlier[:6] == entry[:6]:
                    with self._store.read(
                        bucket, entry.key, entry.etag, range(min(entry.size, 1)), self._source.version(entry)
                    ) as response:
                        response.read()
                    return self._described(bucket, entry, response.headers)._replace(pieces=earlier.pieces), 0
                return self._copy(bucket, entry)
            except (StoreError, Damaged):
                raise
            except ProbeError as error:
                if self._source.is_gone(bucket, entry, error):
                    return None, 0
                tries -= 1
                if error.status not in (412, 416) or not tries:
                    raise
            if not (now := self._store.describe(bucket, entry.key, self._source.version(entry))):
                return None, 0
            entry, earlier = as_served(entry, now.headers), None

    def _described(self, bucket: str, entry: Entry, headers: Headers) -> Entry:
        tags = entry.tags
        if headers.get("x-amz-tagging-count", "0") != str(len(tags)):
            tags = self._store.described(bucket, entry.key, headers, self._source.version(entry)).tags
        kept = {**stored(headers), **{n: value for n, value in headers.items() if n.startswith(_ALSO_KEPT)}}
        return entry._replace(headers=dict(sorted(kept.items())), tags=tags)

    def _copy(self, bucket: str, entry: Entry) -> tuple[Entry, int]:
        """Its pieces are its parts, which give the same ETag again."""
        version = self._source.version(entry)
        numbers = range(1, part_count(entry.etag) + 1)
        sizes = parts_to_write(
            entry.size, [self._store.part_size(bucket, entry.key, n, version) for n in numbers]
        )
        pieces, start, copied = [], 0, 0
        for size in sizes:
            span = range(start, start + size) if len(sizes) > 1 else None
            entry, piece, is_new = with_retries(partial(self._copy_piece, bucket, entry, span))
            pieces += [piece] * bool(piece.size)
            start, copied = start + size, copied + piece.size * is_new
        return entry._replace(pieces=pieces), copied

    def _name(self, bucket: str, entry: Entry, span: range | None) -> str:
        place = (span.start, span.stop) if span else (0, entry.size)
        return self._repository.object_name(
            bucket, entry.key, entry.version, entry.modified, entry.etag, *place
        )

    def _copy_piece(
        self, bucket: str, listed: Entry, span: range | None, is_fresh: bool = False
    ) -> tuple[Entry, Piece, bool]:
        """A file that exists is compared, not overwritten: a kill would damage the backups that need it."""
        etag, version = listed.etag if span else "", self._source.version(listed)
        read = partial(self._store.read, bucket, listed.key, etag, span, version)
        name = self._name(bucket, listed, span)
        if listed.size and not self.store_is_empty and (held := self._repository.current_digest(name)):
            with read() as response:
                is_same = digest_of(response.chunks()) == held
            if is_same:
                self._repository.renew_lock(name)
                return self._described(bucket, listed, response.headers), Piece(name, *held), False
        digest = md5()

        def hashed(chunks: Iterable[bytes]) -> Iterator[bytes]:
            for chunk in chunks:
                digest.update(chunk)
                self._sent += len(chunk)
                yield chunk

        with read() as response:
            entry = listed if span else as_served(listed, response.headers)
            if entry is not listed and not is_fresh:  # its file has another name, which may exist
                return self._copy_piece(bucket, entry, span, is_fresh=True)
            name, size = self._name(bucket, entry, span), len(span) if span else entry.size
            if response.headers.get("content-length") != str(size):
                raise ProbeError(f"it did not offer the {size} bytes that were asked for", status=416)
            if size:
                self._repository.write(name, hashed(response.chunks()), size)
        return self._described(bucket, entry, response.headers), Piece(name, size, digest.hexdigest()), True


def _catalogue(saved: SavedBucket, listed: Table, taken: Table) -> Iterator[bytes]:
    """Counts as it goes. The listing has the order of versions that share a millisecond."""
    for versions in listed.by_key():
        entries = sorted(
            filter(None, (taken.get(e.key, e.version) for e in versions)), key=lambda e: e.modified
        )
        for entry in entries:
            is_current = entry is entries[-1] and not entry.deleted
            saved.objects += is_current
            saved.versions += 1
            saved.bytes += entry.size
            yield entry._replace(current=is_current).line()
