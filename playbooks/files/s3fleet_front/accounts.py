"""The secrets of MinIO's users and service accounts, kept true without exporting them all each time."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable

from .engine_client import unavailable
from .minio_api import Account, MinioApi
from .request import Refused

_TRUSTED_FOR = 1.0  # seconds for which a changed secret may go on working
_EXPORT_PAUSE = 0.5
_LONGEST_WAIT = 20.0


class Accounts:
    def __init__(
        self,
        api: MinioApi,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._api = api
        self._clock = clock
        self._sleep = sleep
        self._known: dict[str, Account] = {}
        self._confirmed: dict[str, tuple[str, float]] = {}
        self._exporting = threading.Lock()
        self._export_began = self._next_export = float("-inf")
        self._export_failure: Refused | None = None

    def secret(self, access_key: str, fits: Callable[[str], bool]) -> str:
        """The key's secret, if it is the one that `fits`."""
        if access_key == self._api.root[0]:
            secret = self._api.root[1]
        else:
            secret, when = self._confirmed.get(access_key, ("", float("-inf")))
            if self._clock() - when < _TRUSTED_FOR and fits(secret):
                return secret
            secret = self._current_secret(access_key)
        if not fits(secret):
            raise Refused("SignatureDoesNotMatch", "The signature does not match. Check your secret key.")
        return secret

    def _current_secret(self, access_key: str) -> str:
        """One cheap request settles a wrong secret or an unknown key, so neither causes an export."""
        asked = self._clock()
        account = self._known.get(access_key)
        if not self._api.accepts(access_key, account.secret if account else "-") or not account:
            account = self.exported_now().get(access_key)
        if not account:
            raise Refused("InvalidAccessKeyId", "The server does not export this access key's secret.")
        self._confirmed[access_key] = account.secret, asked
        return account.secret

    def exported_now(self) -> dict[str, Account]:
        """From an export that began after this call did. All who wait share it."""
        asked = self._clock()
        if not self._exporting.acquire(timeout=_LONGEST_WAIT):
            raise unavailable()
        try:
            if self._export_began <= asked:
                self._export()
            if failure := self._export_failure:
                raise Refused(failure.code, failure.message)
            return self._known
        finally:
            self._exporting.release()

    def _export(self) -> None:
        self._sleep(max(0.0, self._next_export - self._clock()))
        self._export_began, self._export_failure = self._clock(), unavailable()
        try:
            self._known = self._api.export_accounts()
            self._export_failure = None
        except Refused as failure:
            self._export_failure = failure
        finally:
            ended = self._clock()
            self._next_export = ended + max(_EXPORT_PAUSE, ended - self._export_began)
