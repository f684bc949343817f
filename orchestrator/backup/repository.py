"""A tenant's folder in a store.

Its files are named after what they hold, and never change. So one that is not what its name promises is
damaged, and in a bucket with versioning, an earlier copy can stand in for it.
"""

from __future__ import annotations

import gzip
import hashlib
import json
import os
import subprocess
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict
from functools import partial
from typing import IO, TypeVar

from orchestrator.backup.rclone import REMOTE, Rclone, StoreError
from orchestrator.backup.versioned_store import VersionedStore
from orchestrator.copier.wire import with_retries
from orchestrator.model.backup import FORMAT, ID_FORM, Entry, Piece, Remote, Snapshot, derived, time_of
from orchestrator.s3.errors import ProbeError
from orchestrator.s3.pool import Body, Response

T = TypeVar("T")
Chunks = Iterator[bytes]

FOLDERS = ("catalogues", *(f"objects/{number:02x}" for number in range(256)))
_OWNER = "owner/name"
_SILENCE = 600.0
_CHUNK = 256 * 1024


class Damaged(ProbeError):
    """A file of the store is missing, or is not what was written."""


class NewerFormat(StoreError):
    pass


def _is_id(name: str) -> bool:
    with suppress(ValueError):
        return time_of(name).strftime(ID_FORM) == name
    return False


def md5() -> hashlib._Hash:
    return hashlib.md5(usedforsecurity=False)


def digest_of(chunks: Iterable[bytes]) -> tuple[int, str]:
    size, digest = 0, md5()
    for chunk in chunks:
        size += len(chunk)
        digest.update(chunk)
    return size, digest.hexdigest()


class Repository:
    """Thread-safe. `keep` is for how long to lock new files, in a bucket that leaves that to its clients."""

    def __init__(self, program: str, remote: Remote, tick: Callable[[], object], keep: int = 0) -> None:
        self.remote, self._keep, self.versioned, options = remote, keep, None, {}
        with ExitStack() as opened:
            if remote.options["type"] == "s3":
                try:
                    bucket = opened.enter_context(closing(VersionedStore(remote)))
                except ProbeError as error:
                    raise StoreError(str(error), error.kind) from None
                self.versioned = bucket if bucket.is_versioned else None
                options["versions"] = str(bucket.is_versioned).lower()
                if bucket.has_lock:  # which asks for each upload's MD5, and rclone knows only that of a part
                    options["upload_cutoff"] = "0"
            self._rclone = opened.enter_context(closing(Rclone(program, remote, options, tick)))
            self.name, self.close = self._rclone.name, opened.pop_all().close

    @contextmanager
    def _failing_as_store(self) -> Iterator[None]:
        """The errors of a tenant, whose body is being passed on, stay what they are."""
        try:
            yield
        except ProbeError as error:
            if self._rclone.gave_up:
                raise self._rclone.gave_up from None
            if isinstance(error, (Damaged, StoreError)) or not str(error).startswith(f"{self.name}: "):
                raise
            raise StoreError(str(error), error.kind, status=error.status) from None

    @contextmanager
    def _request(self, method: str, name: str, body: Body = b"", size: int = 0) -> Iterator[Response]:
        headers = {"accept": "application/vnd.x.restic.rest.v2", "content-length": str(size)}
        body = body if isinstance(body, bytes) else self._rclone.sending(body)
        with self._failing_as_store(), self._rclone.waiting():
            response = self._rclone.pool.request(method, f"/{name}", headers, body, _SILENCE)
        with self._failing_as_store(), closing(response):
            if response.status not in (200, 404) or (method == "POST" and response.status == 404):
                raise self._rclone.error(f"{name} cannot be {'read' if method == 'GET' else 'changed'}")
            yield response

    def names(self, folder: str) -> set[str]:
        def attempt() -> set[str]:
            with self._request("GET", f"{folder}/") as response:
                body = response.read()
                return {file["name"] for file in json.loads(body)} if response.status == 200 else set()

        with self._failing_as_store():
            return self.versioned.names(folder) if self.versioned else with_retries(attempt)

    def write(self, name: str, body: Body, size: int) -> None:
        """One attempt."""
        with self._request("POST", name, body, size) as response:
            response.read()
        self._lock_new(name)

    def _lock_new(self, name: str) -> None:
        if self.versioned and self.versioned.has_lock and not self.versioned.locks_by_itself and self._keep:
            with self._failing_as_store():
                self.versioned.lock(name, self._keep, is_new=True)

    def delete(self, name: str) -> bool:
        """False while a lock holds it."""
        with self._failing_as_store():
            if self.versioned:
                return self.versioned.erase(name)
        with self._request("DELETE", name) as response:
            response.read()
        return True

    def _chunks(self, name: str) -> Chunks:
        with self._request("GET", name) as response:
            if response.status == 404:
                response.read()
                raise Damaged(f"{self.name}: {name} is missing or cannot be decrypted", status=404)
            try:
                yield from self._rclone.receiving(response.chunks())
            except ProbeError:
                raise Damaged(f"{self.name}: {name} is damaged: {self._rclone.last_words()}") from None

    def current_digest(self, name: str) -> tuple[int, str] | None:
        """It takes more than one broken connection for a file to count as damaged, and so be overwritten."""
        for pause in (0, 0.2, 1):
            time.sleep(pause)
            try:
                return digest_of(self._chunks(name))
            except Damaged as error:
                if error.status == 404:
                    break
        return None

    def _copies(self, name: str) -> Iterator[str]:
        yield from (name, name)  # a connection may break once
        with self._failing_as_store():
            older = self.versioned.older_names(name) if self.versioned else []
        yield from older

    def _from_a_sound_copy(self, name: str, use: Callable[[str], T]) -> T:
        first = None
        for copy in self._copies(name):
            try:
                return with_retries(partial(use, copy))
            except Damaged as error:
                first = first or error
        raise first or AssertionError

    def _wrong(self, name: str) -> Damaged:
        return Damaged(f"{self.name}: {name} is not the file that was written")

    def _checked(self, piece: Piece, copy: str) -> Chunks:
        """The last chunk waits for the digest, so that nobody completes a copy of wrong bytes."""
        left, digest, last = piece.size, md5(), b""
        for chunk in self._chunks(copy):
            left -= len(chunk)
            digest.update(chunk)
            if left > 0:
                yield chunk
            else:
                last = chunk
        if left or digest.hexdigest() != piece.md5:
            raise self._wrong(piece.file)
        yield last

    def with_piece(self, piece: Piece, use: Callable[[Chunks], T]) -> T:
        """`use` may be called again."""
        return self._from_a_sound_copy(piece.file, lambda copy: use(self._checked(piece, copy)))

    def with_pieces(self, pieces: Iterable[Piece], use: Callable[[Chunks], T]) -> T:
        """As one stream, which cannot go back for one piece. So a sound copy of each is found first."""

        def sound(piece: Piece, copy: str) -> str:
            digest_of(self._checked(piece, copy))
            return copy

        def attempt(copies: list[tuple[Piece, str]]) -> T:
            return use(chunk for piece, copy in copies for chunk in self._checked(piece, copy))

        try:
            return with_retries(partial(attempt, [(piece, piece.file) for piece in pieces]))
        except Damaged:
            found = [(piece, self._from_a_sound_copy(piece.file, partial(sound, piece))) for piece in pieces]
        return with_retries(partial(attempt, found))

    def object_name(self, *identity: object) -> str:
        name = derived(self.remote.key, "object", *identity)[:40]
        return f"objects/{name[:2]}/{name}"

    def _catalogue_name(self, lines: Iterable[bytes]) -> str:
        digest = hashlib.sha256()
        for line in lines:
            digest.update(line)
        return f"catalogues/{derived(self.remote.key, 'catalogue', digest.hexdigest())[:40]}"

    def save_catalogue(self, lines: Iterable[bytes]) -> str:
        with tempfile.TemporaryFile() as file:
            with gzip.GzipFile("", "wb", 1, file, mtime=0) as packed:
                name = self._catalogue_name(line for line in lines if packed.write(line))
            size = file.tell()

            def attempt() -> None:
                file.seek(0)
                self.write(name, iter(partial(file.read, _CHUNK), b""), size)

            try:
                self._from_a_sound_copy(name, partial(self._download, name)).close()
                self.renew_lock(name)
            except Damaged:
                with_retries(attempt)
        return name

    def _download(self, name: str, copy: str) -> IO[bytes]:
        with ExitStack() as opened:
            file = opened.enter_context(tempfile.TemporaryFile())
            file.writelines(self._chunks(copy))
            file.seek(0)
            unpacked = iter(partial(gzip.GzipFile(fileobj=file, mode="rb").read, _CHUNK), b"")
            try:
                is_whole = self._catalogue_name(unpacked) == name
            except (gzip.BadGzipFile, EOFError, zlib.error):
                is_whole = False
            if not is_whole:
                raise self._wrong(name)
            file.seek(0)
            opened.pop_all()
            return file

    def lines(self, catalogue: str) -> Chunks:
        with self._from_a_sound_copy(catalogue, partial(self._download, catalogue)) as file:
            yield from gzip.GzipFile(fileobj=file, mode="rb")

    def entries(self, catalogue: str) -> Iterator[Entry]:
        return map(Entry.from_line, self.lines(catalogue))

    def renew_lock(self, name: str) -> None:
        if self.versioned and self.versioned.has_lock:
            with self._failing_as_store():
                self.versioned.lock(name, self._keep)

    def ids(self) -> list[str]:
        """Oldest first."""
        return sorted(filter(_is_id, self.names("runs")))

    def snapshot(self, backup_id: str) -> Snapshot:
        def read(copy: str) -> Snapshot:
            try:
                fields = json.loads(b"".join(self._chunks(copy)))
                if fields["format"] > FORMAT:
                    raise NewerFormat(f"{self.name}: backup {backup_id} was taken by a newer s3fleet")
                if fields["id"] == backup_id:
                    return Snapshot.from_json(fields)
            except (ValueError, LookupError, TypeError):
                pass
            raise self._wrong(copy)

        return self._from_a_sound_copy(f"runs/{backup_id}", read)

    def _sync(self) -> None:
        """rclone syncs no file. A store's host syncs its drive whenever a session begins."""
        if self.remote.options["type"] == "sftp":
            self._rclone.run("mkdir", f"{REMOTE}runs")
        elif self.remote.options["type"] == "local":
            subprocess.run(["sync", "--file-system", self.remote.path], check=True)

    def commit(self, snapshot: Snapshot) -> None:
        """Once all else is on disk, and under its name only when it is whole."""
        name, document = f"runs/{snapshot.id}", json.dumps(asdict(snapshot), indent=1).encode()
        if self.remote.options["type"] == "s3":
            with_retries(lambda: self.write(name, document, len(document)))
            return
        if self.remote.options["type"] == "local":
            self._sync()
        (self._rclone.folder / "run").write_bytes(document)
        self._rclone.run("copyto", "run", REMOTE + name)
        self._sync()

    def owner(self) -> str | None:
        with suppress(Damaged):
            return b"".join(self._chunks(_OWNER)).decode()
        return None

    def take_over(self, owner: str) -> None:
        """A lost host that comes back still has its timer and the key, and must leave the folder alone."""
        if self.owner() != owner:
            with_retries(lambda: self.write(_OWNER, owner.encode(), len(owner.encode())))

    def check(self) -> None:
        """Writes a file, reads it back and deletes it."""
        name = f"checks/{os.urandom(8).hex()}"
        with self._request("POST", name, b"s3fleet", 7) as response:
            response.read()
        if b"".join(self._chunks(name)) != b"s3fleet":
            raise self._wrong(name)
        for each in self.names("checks"):
            self.delete(f"checks/{each}")
