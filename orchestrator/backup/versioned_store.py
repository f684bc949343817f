"""What rclone does not do in a bucket with versioning: find a file's older copies, lock it, and erase it."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial
from urllib.parse import urlsplit

from orchestrator.copier.store import Store, which
from orchestrator.copier.versions import list_versions
from orchestrator.copier.wire import Wire
from orchestrator.model.backup import Entry, Remote, as_listed
from orchestrator.model.keys import Access, Keys
from orchestrator.s3.errors import ProbeError, tolerating
from orchestrator.s3.sockets import connect_unencrypted, connect_verified

_SUFFIX = ".bin"  # that rclone's crypt gives every file
_DAY = 86400
_LONGEST_OWN_LOCK = 30 * _DAY


class VersionedStore:
    def __init__(self, remote: Remote) -> None:
        options, url = remote.options, urlsplit(remote.options["endpoint"])
        connect = partial(connect_verified, url.hostname or "", url.port or 443, remote.ca)
        plain = partial(connect_unencrypted, url.hostname or "", url.port or 80)
        access = Access(Keys(options["access_key_id"], options["secret_access_key"]), options["region"], None)
        endpoints = [(url.netloc, connect if url.scheme == "https" else plain)]
        self._store = store = Store(Wire(f"store {remote.store}", endpoints, access, writable=True))
        self._bucket, _, self._folder = remote.path.partition("/")
        self.is_versioned = self.has_lock = False
        self._mode, self._days = "COMPLIANCE", 0
        try:
            store.call("GET", f"/{self._bucket}", {"list-type": "2", "max-keys": "1", "prefix": self._folder})
            with tolerating(403):  # keys that may not ask cannot use versions either
                self.is_versioned = bool(store.setting(self._bucket, "versioning"))
                self._read_lock()
        except ProbeError:
            self.close()
            raise

    def _read_lock(self) -> None:
        if self.is_versioned and (document := self._store.setting(self._bucket, "object-lock")):
            lock, self.has_lock = self._store.parse(document.encode()), True
            self._mode = lock.findtext(".//Mode") or self._mode
            self._days = int(lock.findtext(".//Days") or 0) + 365 * int(lock.findtext(".//Years") or 0)

    def close(self) -> None:
        self._store.wire.close()

    @property
    def locks_by_itself(self) -> bool:
        return bool(self._days)

    def period(self, keep: int) -> int:
        return self._days * _DAY or min(keep, _LONGEST_OWN_LOCK)

    def _copies(self, prefix: str) -> Iterator[Entry]:
        return list_versions(self._store, self._bucket, f"{self._folder}/{prefix}")

    def names(self, folder: str) -> set[str]:
        """With those that lie behind a delete marker."""
        keys = (copy.key for copy in self._copies(f"{folder}/") if not copy.deleted)
        return {key.rpartition("/")[2].removesuffix(_SUFFIX) for key in keys if key.endswith(_SUFFIX)}

    def older_names(self, name: str) -> list[str]:
        """As rclone calls its earlier copies, the oldest first."""
        times = [copy.modified for copy in self._copies(name + _SUFFIX) if not copy.deleted]
        return [f"{name}-v{t[:10]}-{t[11:19].replace(':', '')}-{t[20:23]}" for t in reversed(times)]

    def lock(self, name: str, keep: int, is_new: bool = False) -> None:
        """Every copy, since only reading them would tell the true one."""
        until = as_listed(time.time() + max(self.period(keep), 60))
        document = (
            f"<Retention><Mode>{self._mode}</Mode><RetainUntilDate>{until}</RetainUntilDate></Retention>"
        )
        path = f"/{self._bucket}/{self._folder}/{name}{_SUFFIX}"
        for version in [""] if is_new else [c.version for c in self._copies(name + _SUFFIX) if not c.deleted]:
            try:
                self._store.write_setting(path, {"retention": "", **which(version)}, document)
            except ProbeError:
                headers = self._store.call("HEAD", path, which(version))[0]
                if headers.get("x-amz-object-lock-retain-until-date", "") < until:
                    raise

    def erase(self, name: str) -> bool:
        """False while a lock holds it."""
        for copy in list(self._copies(name + _SUFFIX)):
            try:
                self._store.call("DELETE", f"/{self._bucket}/{copy.key}", which(copy.version))
            except ProbeError as error:
                if self.has_lock and error.status in (400, 403):
                    return False
                raise
        return True
