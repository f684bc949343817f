"""Decides whether a request may reach MinIO. docs/advisories.md says what each advisory is."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

from . import minio_forms as forms
from .accounts import Accounts
from .minio_api import UNSIGNED_TRAILER, MinioApi
from .minio_joining import Joining
from .minio_room import MinioRoom
from .request import Refused, Request
from .signature import Authorization

_BUCKET = re.compile("[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]")
_REPLICATION_HEADERS = ("x-minio-source-", "x-minio-replication-", "x-amz-replication-status")
_ANYONE_MAY_SEND = "x-minio-source-proxy-request"  # it only stops a read from being passed to another site
_SITE_REPLICATOR = "site-replicator-0"  # MinIO reserves this key, and leaves it out of exports
_EXTRACT = "x-amz-meta-snowball-auto-extract"
_LENGTH = re.compile("[0-9]{1,19}")
_RANGE = re.compile("bytes=([0-9]{1,19})-([0-9]{1,19})")
# With these few bytes a restart proves that every drive is back, so they may come out of the reserve.
_DRIVE_PROBES = "/s3fleet-probe/drives/"
_RESTART_SECONDS = 45  # enough for a node's restart, and less than the minute that boto3 waits


class MinioRules:
    def __init__(
        self,
        api: MinioApi,
        accounts: Accounts,
        room: MinioRoom,
        joining: Joining,
        domains: list[str],
        now: Callable[[], float] = time.time,
        encrypts: bool = False,
        lacks_first_drive: Callable[[], bool] = lambda: False,
    ) -> None:
        self._api = api
        self._accounts = accounts
        self._room = room
        self._joining = joining
        self._domains = domains
        self._now = now
        self._encrypts = encrypts
        self._lacks_first_drive = lacks_first_drive

    def check(self, request: Request) -> None:
        bucket, key = bucket_and_key(request, self._domains)
        is_admin = bucket == "minio"  # no bucket can have this name

        self._joining.check(bucket)
        forms.check_credentials(request)
        forms.check_condition_keys(request, is_admin)
        forms.check_presigned_digest(request, bool(key))
        forms.check_internode_read(request)
        forms.check_bulk_delete(request)
        forms.check_identity_token(request)
        forms.check_new_policy(request)
        # Without any credentials MinIO has nobody to mistake the caller for.
        if UNSIGNED_TRAILER in request.header("x-amz-content-sha256").upper() and (
            "authorization" in request.headers
        ):
            self._check_upload(request)
        if (
            self._encrypts
            and request.path.startswith("/minio/admin/")
            and request.path.endswith("/start-job")
        ):
            raise Refused("AccessDenied", "This server would not encrypt what a batch job writes.")
        if request.path.startswith("/minio/admin/") and request.path.endswith("/add-service-account"):
            self._check_new_service_account(request)
        if (
            not is_admin
            and request.method == "POST"
            and "form-data" in request.header("content-type").lower()
        ):
            self._check_form_upload(bucket)
        if not is_admin and self._acts_as_replication(request, bucket):
            self._check_replicator(request, bucket, key)
        if not is_admin and _stores_data(request, key):
            self._check_room(request, f"/{bucket}/{key}")
            if self._encrypts and _BUCKET.fullmatch(bucket) and "uploadId" not in request.query:
                self._api.encrypt_by_default(bucket)
        if request.method == "PUT" and request.query.keys() & {"legal-hold", "retention"}:
            self._await_first_drive(request)

    def _await_first_drive(self, request: Request) -> None:
        """Once that drive was back, MinIO would forget the lock and let the version be deleted."""
        deadline = time.monotonic() + _RESTART_SECONDS
        while self._lacks_first_drive():
            if time.monotonic() > deadline or not self._is_signed(request):
                raise Refused(
                    "SlowDown", "A drive that must record holds and retention is offline. Try again."
                )
            time.sleep(1)

    def _check_room(self, request: Request, path: str) -> None:
        lengths = request.header("x-amz-decoded-content-length"), request.header("content-length")
        size = max((int(length) for length in lengths if _LENGTH.fullmatch(length)), default=0)
        if path.startswith(_DRIVE_PROBES) and size < 1024 and "x-amz-copy-source" not in request.headers:
            return
        # MinIO itself compares the size of a whole copy with the space.
        if part := _RANGE.fullmatch(request.header("x-amz-copy-source-range")):
            size = max(size, int(part[2]) - int(part[1]) + 1)
        self._room.admit(size, lambda: self._is_signed(request))

    def _is_signed(self, request: Request) -> bool:
        """By a permanent key, in a header."""
        if "authorization" not in request.headers or _session_tokens(request):
            return False
        try:
            claim = Authorization(request)
            claim.check_form(self._now())
            self._accounts.secret(claim.access_key, claim.made_with)
        except Refused:
            return False
        return True

    def _check_upload(self, request: Request) -> None:
        """CVE-2025-31489, CVE-2026-40344 and SN-2026-023."""
        claim = Authorization(request)
        claim.check_form(self._now())
        if _session_tokens(request) or claim.access_key == _SITE_REPLICATOR:
            if not self._engine_checks(request):
                raise Refused(
                    "AccessDenied",
                    "This server cannot verify temporary credentials on an upload with a trailing checksum. "
                    "Set request_checksum_calculation=when_required in the client.",
                )
            return
        try:
            self._accounts.secret(claim.access_key, claim.made_with)
        except Refused as refusal:
            if refusal.code != "SlowDown" or not self._engine_checks(request):
                raise

    def _engine_checks(self, request: Request) -> bool:
        """Later builds do, except for archives. That serves where the checker cannot have the secret."""
        return _EXTRACT not in request.headers and self._api.checks_uploads()

    def _acts_as_replication(self, request: Request, bucket: str) -> bool:
        """CVE-2026-34204, SN-2026-008 and SN-2026-016."""
        if request.method == "DELETE" and request.header("x-amz-replication-status") == "REPLICA":
            return False  # here MinIO asks for s3:ReplicateDelete itself
        if any(
            name.startswith(_REPLICATION_HEADERS) and name != _ANYONE_MAY_SEND for name in request.headers
        ):
            return True
        if forms.writes_a_chosen_version(request):
            return True
        # Each file in an archive can name the version that it replaces.
        is_archive = request.method == "PUT" and "true" in request.header(_EXTRACT)
        return is_archive and (not _BUCKET.fullmatch(bucket) or self._api.has_object_lock(bucket))

    def _check_replicator(self, request: Request, bucket: str, key: str) -> None:
        if "authorization" in request.headers and not _session_tokens(request) and _BUCKET.fullmatch(bucket):
            claim = Authorization(request)
            if claim.access_key == _SITE_REPLICATOR and "TRAILER" not in request.header(
                "x-amz-content-sha256"
            ):
                return  # in every other mode MinIO checks the signature
            claim.check_form(self._now())
            keys = claim.access_key, self._accounts.secret(claim.access_key, claim.made_with)
            if keys == self._api.root or self._api.may_replicate(keys, bucket, key or "-", request.client):
                return
        raise Refused(
            "AccessDenied",
            "Only a key with s3:ReplicateObject may send replication headers, choose a new object's version "
            "or unpack an archive into a bucket with object lock.",
        )

    def _check_form_upload(self, bucket: str) -> None:
        """MinIO gives such an object neither retention nor encryption."""
        if self._encrypts:
            raise Refused("AccessDenied", "This server would not encrypt an upload by form. Use PUT.")
        if not _BUCKET.fullmatch(bucket) or self._api.has_default_retention(bucket):
            raise Refused(
                "AccessDenied", "A bucket with a default retention takes no upload by form. Use PUT."
            )

    def _check_new_service_account(self, request: Request) -> None:
        """CVE-2025-62506: the new account would have all the rights of the caller's parent."""
        if not all(map(_allows_new_accounts, self._own_policies(request))):
            raise Refused("AccessDenied", "This key's own policy does not allow admin:CreateServiceAccount.")

    def _own_policies(self, request: Request) -> list[dict[str, Any]]:
        claim, tokens = Authorization(request), _session_tokens(request)
        if claim.access_key == self._api.root[0]:
            return []
        claim.check_form(self._now())
        try:
            # A token proves nothing yet: MinIO ignores one that comes with an expiring service account.
            self._accounts.secret(claim.access_key, claim.made_with)
        except Refused as refusal:
            if refusal.code != "InvalidAccessKeyId" or not tokens:
                raise
            # It is a session, so MinIO compares the token with the one that it issued.
            sessions = [forms.decode_json(token.partition(".")[2].partition(".")[0]) for token in tokens]
            return [forms.decode_json(str(s["sessionPolicy"])) for s in sessions if "sessionPolicy" in s]
        account = self._accounts.exported_now().get(claim.access_key)
        policy = account.own_policy if account else None
        return [policy] if policy and any(policy.values()) else []


def bucket_and_key(request: Request, domains: list[str]) -> tuple[str, str]:
    bucket, key = request.bucket_in_host(domains), request.path[1:]
    if bucket in ("", "minio"):
        bucket, _, key = key.partition("/")
    return bucket, key


def _stores_data(request: Request, key: str) -> bool:
    if request.method == "PUT":
        return bool(key) and not forms.changes_object_setting(request)
    is_form = "form-data" in request.header("content-type").lower()
    return request.method == "POST" and (is_form or "uploads" in request.query)


def _session_tokens(request: Request) -> list[str]:
    tokens = request.headers.get("x-amz-security-token", []) + request.query.get("X-Amz-Security-Token", [])
    return [token for token in tokens if token]


def _allows_new_accounts(policy: dict[str, Any]) -> bool:
    """MinIO applies a Deny itself. An Allow with a condition does not count, since it may not hold."""
    return any(
        fnmatchcase("admin:CreateServiceAccount", str(action))
        for statement in _listed(policy.get("Statement"))
        if isinstance(statement, dict)
        and statement.get("Effect") == "Allow"
        and not statement.get("Condition")
        for action in _listed(statement.get("Action"))
    )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
