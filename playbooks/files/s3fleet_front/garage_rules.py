"""Keeps a bucket's settings to its owners. Garage lets any key that may write change the lifecycle."""

from __future__ import annotations

import json
import threading
from typing import Any

from .engine_client import EngineClient, unavailable
from .request import Refused, Request
from .signature import Authorization, encode_query

_OBJECTS_HAVE_TOO = ("acl", "tagging")


class GarageRules:
    """engines/garage/guard.py sends only changes to settings here. Garage checks the signature itself."""

    def __init__(self, admin: EngineClient, token: str, domains: list[str]) -> None:
        self._admin = admin
        self._token = token
        self._domains = domains
        self._asking = threading.Lock()  # Garage spends 19 MiB on each check of the token

    def check(self, request: Request) -> None:
        in_host = request.bucket_in_host(self._domains)
        first, _, rest = request.path.strip("/").partition("/")
        is_object = bool(rest or (in_host and first))
        if is_object and any(name in request.query for name in _OBJECTS_HAVE_TOO):
            return
        for access_key in _access_keys(request):
            if not _may_change(self._grants(access_key), first or in_host):
                raise Refused("AccessDenied", "Only a bucket's owner may change its settings.")

    def _grants(self, access_key: str) -> list[Any]:
        target = f"/v2/GetKeyInfo?{encode_query({'id': [access_key]})}"
        with self._asking:
            status, body = self._admin.send("GET", target, {"authorization": f"Bearer {self._token}"})
        if status in (400, 404):
            raise Refused("AccessDenied", "The access key does not exist.")
        if status != 200:
            raise unavailable()
        return list(json.loads(body)["buckets"])


def _access_keys(request: Request) -> set[str]:
    """Every key that Garage might take the request to be from. It ignores case in the query's names."""
    credentials = [
        value
        for name, values in request.query.items()
        if name.lower() == "x-amz-credential"
        for value in values
    ]
    if len(credentials) > 1:
        raise Refused("InvalidArgument", "X-Amz-Credential is repeated.")
    if "authorization" in request.headers:
        credentials.append(Authorization(request).access_key)
    return {credential.partition("/")[0] for credential in credentials}


def _may_change(grants: list[Any], bucket: str) -> bool:
    if all(grant["permissions"]["owner"] or not grant["permissions"]["write"] for grant in grants):
        return True  # whichever bucket is meant, Garage's own answer is right
    named = [grant for grant in grants if bucket in (*grant["localAliases"], *grant["globalAliases"])]
    return bool(named) and all(grant["permissions"]["owner"] for grant in named)
