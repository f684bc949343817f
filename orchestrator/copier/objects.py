"""Copies one object, and proves a copy by reading it back. Nothing holds more than a chunk of it."""

import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from itertools import accumulate, pairwise
from typing import TypeVar

from orchestrator.copier.store import Store
from orchestrator.copier.wire import with_retries
from orchestrator.model.migration import Described, Headers, part_count, parts_to_write
from orchestrator.planning.migration import mismatches
from orchestrator.s3.errors import ProbeError
from orchestrator.threads import in_background

T = TypeVar("T")


class SourceChanged(Exception):
    """The object is no longer the one that was examined."""


def _spans(sizes: Sequence[int]) -> list[range]:
    return [range(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]


class Copier:
    """Thread-safe. At most `streams` objects or parts are on their way at once."""

    def __init__(self, source: Store, destination: Store, streams: int) -> None:
        self.source, self.destination = source, destination
        self.bytes_read = 0  # for progress only: attempts that fail count too
        self._turns = threading.Semaphore(streams)
        self._helpers = threading.Semaphore(streams)  # threads for parts, among all objects

    def close(self) -> None:
        """What is still on its way fails at its next chunk."""
        self.source.wire.close()
        self.destination.wire.close()

    def copy(self, bucket: str, key: str, wanted: Described, replaces: str | None) -> None:
        if wanted.size and (count := part_count(wanted.etag)):
            self._copy_parts(bucket, key, wanted, count, replaces)
            return

        def attempt() -> None:
            with (
                self._turns,
                self._reading(self.source, bucket, key, wanted) as body,
                self._untouched(bucket, key, wanted, replaces) as condition,
            ):
                self.destination.put(bucket, key, wanted, body, condition)

        with_retries(attempt)

    @contextmanager
    def _untouched(self, bucket: str, key: str, wanted: Described, replaces: str | None) -> Iterator[Headers]:
        """Hours may have passed since it was examined, and not every server honours a condition on a PUT."""
        taken = ProbeError(f"it was written at {self.destination.name} during the run, so it was left alone")
        found = self.destination.describe(bucket, key)
        if found and found.etag not in (replaces, wanted.etag):
            raise taken
        try:
            yield {"if-match": f'"{found.etag}"'} if found else {"if-none-match": "*"}
        except ProbeError as error:
            if error.status == 412:
                raise taken from None
            raise

    def _copy_parts(self, bucket: str, key: str, wanted: Described, count: int, replaces: str | None) -> None:
        destination = self.destination
        spans = _spans(parts_to_write(wanted.size, self._part_sizes(self.source, bucket, key, count)))
        for abandoned in destination.unfinished_uploads(bucket, key):
            destination.abort_upload(bucket, key, abandoned)
        upload = destination.begin_upload(bucket, key, wanted)

        def attempt(index: int) -> str:
            with self._turns, self._reading(self.source, bucket, key, wanted, spans[index]) as body:
                return destination.put_part(bucket, key, upload, index + 1, body, len(spans[index]))

        try:
            etags = self._each(lambda index: with_retries(lambda: attempt(index)), len(spans))
            with self._untouched(bucket, key, wanted, replaces) as condition:
                destination.finish_upload(bucket, key, upload, etags, condition)
        except (ProbeError, SourceChanged):
            with suppress(ProbeError):  # then the next run does it
                destination.abort_upload(bucket, key, upload)
            raise

    def verify(self, bucket: str, key: str, wanted: Described) -> tuple[list[str], str]:
        """What is wrong with the copy, and its ETag."""
        if count := part_count(wanted.etag):
            found, digest = self._read_back_parts(bucket, key, count)
        else:
            found, digest = with_retries(lambda: self._read_back(bucket, key))
        if wrong := mismatches(wanted, found):
            return wrong, found.etag
        # An ETag that is the digest of these bytes saves reading the source again.
        same = digest == wanted.etag or self.same_bytes(bucket, key, wanted, found)
        return [] if same else ["bytes"], found.etag

    def _read_back(self, bucket: str, key: str) -> tuple[Described, str]:
        with self._turns, self.destination.read(bucket, key) as response:
            digest = self._digest("md5", self._counted(response.chunks()))
        return self.destination.described(bucket, key, response.headers), digest.hex()

    def _read_back_parts(self, bucket: str, key: str, count: int) -> tuple[Described, str]:
        found = self.destination.describe(bucket, key)
        if found is None:
            raise ProbeError(f"{self.destination.name}: it has no such object", status=404)
        if part_count(found.etag) != count:
            return found, ""
        spans = _spans(self._part_sizes(self.destination, bucket, key, count))
        if spans[-1].stop != found.size:
            return found, ""
        parts = self._each(
            lambda at: self._hash("md5", self.destination, bucket, key, found, spans[at]), count
        )
        return found, f"{self._digest('md5', parts).hex()}-{count}"

    def same_bytes(self, bucket: str, key: str, wanted: Described, found: Described) -> bool:
        spans = _spans(parts_to_write(wanted.size, ()))

        def same(index: int) -> bool:
            ours = self._hash("sha256", self.source, bucket, key, wanted, spans[index])
            return ours == self._hash("sha256", self.destination, bucket, key, found, spans[index])

        return same(0) and all(self._each(lambda index: same(index + 1), len(spans) - 1))

    def _hash(self, kind: str, store: Store, bucket: str, key: str, pinned: Described, span: range) -> bytes:
        def attempt() -> bytes:
            with self._turns, self._reading(store, bucket, key, pinned, span) as body:
                return self._digest(kind, body)

        return with_retries(attempt)

    @staticmethod
    def _digest(kind: str, chunks: Iterable[bytes]) -> bytes:
        digest = hashlib.new(kind, usedforsecurity=False)
        for chunk in chunks:
            digest.update(chunk)
        return digest.digest()

    @contextmanager
    def _reading(
        self, store: Store, bucket: str, key: str, pinned: Described, span: range | None = None
    ) -> Iterator[Iterable[bytes]]:
        size = pinned.size if span is None else len(span)
        if not size:
            yield ()
            return
        opened = False
        try:
            with store.read(bucket, key, pinned.etag, span if size < pinned.size else None) as response:
                opened = True
                if response.headers.get("content-length") != str(size):
                    raise ProbeError(f"{store.name}: it did not offer the {size} bytes that were asked for")
                yield self._counted(response.chunks())
        except ProbeError as error:
            if not opened and store is self.source and error.status in (404, 412, 416):
                raise SourceChanged from None
            raise

    def _counted(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.bytes_read += len(chunk)
            yield chunk

    def _part_sizes(self, store: Store, bucket: str, key: str, count: int) -> list[int]:
        try:
            return self._each(lambda index: store.part_size(bucket, key, index + 1), count)
        except ProbeError as error:
            if store is self.source and error.status == 404:
                raise SourceChanged from None
            raise

    def _each(self, work: Callable[[int], T], count: int) -> list[T]:
        """In parallel. After a failure, nothing of it is still running."""
        futures: list[Future[T]] = []
        failed = threading.Event()

        def finished(future: Future[T]) -> None:
            if future.exception():
                failed.set()
            self._helpers.release()

        for index in range(count):
            self._helpers.acquire()
            if failed.is_set():
                self._helpers.release()
                break
            futures.append(in_background(partial(work, index)))
            futures[-1].add_done_callback(finished)
        wait(futures)
        return [future.result() for future in futures]
