"""Signature Version 4 in the Authorization header, with the canonical form that MinIO uses."""

from __future__ import annotations

import hashlib
import hmac
import re
import time
from datetime import datetime, timezone
from urllib.parse import quote

from .request import Refused, Request, as_bytes

ALGORITHM = "AWS4-HMAC-SHA256"
_MAX_SKEW = 15 * 60
# Stricter than any server, so that a header which fits can name only one access key.
_AUTHORIZATION = re.compile(
    ALGORITHM + r" +Credential=([^\s,][^,]*)/([0-9]{8}/[^\s,/]*/s3/aws4_request)"
    r", *SignedHeaders=([^\s,=]+), *Signature=([0-9a-f]{64})"
)
_STAMP = re.compile("([0-9]{4})([0-9]{2})([0-9]{2})T([0-9]{2})([0-9]{2})([0-9]{2})Z")
# Proxies consume these two, which have only one possible value and say nothing about the object.
_CONSUMED = {"expect": ["100-continue"], "transfer-encoding": ["chunked"]}
# The first is part of every signature anyway. CloudFront adds the second.
_MAY_BE_UNSIGNED = ("x-amz-content-sha256", "x-amz-cf-id")


class Authorization:
    """What a request's header claims. Nothing is proved until `made_with` says so."""

    def __init__(self, request: Request) -> None:
        values = request.headers.get("authorization", [])
        found = _AUTHORIZATION.fullmatch(values[0]) if len(values) == 1 else None
        if not found:
            raise Refused(
                "AuthorizationHeaderMalformed",
                "This request needs exactly one Authorization header, in Signature Version 4.",
            )
        self.access_key, self._scope, names, self._signature = found.groups()
        self.signed_headers = names.split(";")
        self._request = request

    def check_form(self, now: float) -> None:
        """Refuses all that is wrong whatever the secret."""
        require_signed(self._request, self.signed_headers)
        stamp, seconds = _date(self._request)
        if abs(now - seconds) > _MAX_SKEW:
            raise Refused("RequestTimeTooSkewed", "The request's time is more than 15 minutes off.")
        if stamp[:8] != self._scope[:8]:
            raise Refused("AuthorizationHeaderMalformed", "The credential's date is not the request's.")
        if len(self._request.headers.get("x-amz-content-sha256", ())) != 1:
            raise Refused("InvalidRequest", "This request needs exactly one x-amz-content-sha256 header.")

    def made_with(self, secret: str) -> bool:
        request = self._request
        headers = {name: request.headers.get(name) or _CONSUMED.get(name) for name in self.signed_headers}
        present = {name: values for name, values in headers.items() if values}
        if len(present) != len(self.signed_headers):
            return False
        payload = request.header("x-amz-content-sha256")
        text = _canonical(request.method, request.path, request.query, present, payload)
        return hmac.compare_digest(_sign(secret, _date(request)[0], self._scope, text), self._signature)


def require_signed(request: Request, signed: list[str]) -> None:
    signed = [name.lower() for name in signed]
    for name, values in request.headers.items():
        if name in signed or name in _MAY_BE_UNSIGNED or not (name == "host" or name.startswith("x-amz-")):
            continue
        # Some SDKs move a header into a presigned query, and their users send it as well.
        if name == "host" or request.query.get(name) != values:
            raise Refused("AccessDenied", "The host and every x-amz-* header must be signed.")


def signed_headers(
    method: str,
    path: str,
    query: dict[str, list[str]],
    headers: dict[str, str],
    keys: tuple[str, str],
    region: str,
) -> dict[str, str]:
    """The headers for a request of the checker's own. Any body goes unsigned."""
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    scope = f"{stamp[:8]}/{region}/s3/aws4_request"
    headers = {"x-amz-content-sha256": "UNSIGNED-PAYLOAD", "x-amz-date": stamp, **headers}
    listed = {name: [value] for name, value in headers.items()}
    text = _canonical(method, path, query, listed, headers["x-amz-content-sha256"])
    headers["authorization"] = (
        f"{ALGORITHM} Credential={keys[0]}/{scope}, SignedHeaders={';'.join(sorted(listed))}, "
        f"Signature={_sign(keys[1], stamp, scope, text)}"
    )
    return headers


def encode_path(path: str) -> str:
    return quote(as_bytes(path))


def encode_query(query: dict[str, list[str]]) -> str:
    """The values of a repeated name keep their order, since the server acts on the first."""
    return "&".join(
        f"{quote(as_bytes(name), safe='')}={quote(as_bytes(value), safe='')}"
        for name in sorted(query, key=as_bytes)
        for value in query[name]
    )


def _date(request: Request) -> tuple[str, float]:
    """As it is signed, and in seconds."""
    written = request.header("x-amz-date") or request.header("date")
    try:
        if found := _STAMP.fullmatch(written):
            year, month, day, hour, minute, second = map(int, found.groups())
            return written, datetime(year, month, day, hour, minute, second, tzinfo=timezone.utc).timestamp()
        moment = datetime.strptime(written.replace(" GMT", " +0000"), "%a, %d %b %Y %H:%M:%S %z")
        return moment.astimezone(timezone.utc).strftime("%Y%m%dT%H%M%SZ"), moment.timestamp()
    except (ValueError, OverflowError):
        raise Refused("AccessDenied", "This request needs a valid x-amz-date or Date header.") from None


def _canonical(
    method: str, path: str, query: dict[str, list[str]], headers: dict[str, list[str]], payload: str
) -> str:
    names = sorted(headers)
    lines = [f"{name}:{','.join(' '.join(value.split()) for value in headers[name])}" for name in names]
    return "\n".join([method, encode_path(path), encode_query(query), *lines, "", ";".join(names), payload])


def _sign(secret: str, stamp: str, scope: str, canonical: str) -> str:
    key = as_bytes(f"AWS4{secret}")
    for part in scope.split("/"):
        key = hmac.digest(key, as_bytes(part), "sha256")
    digest = hashlib.sha256(as_bytes(canonical)).hexdigest()
    return hmac.digest(key, as_bytes(f"{ALGORITHM}\n{stamp}\n{scope}\n{digest}"), "sha256").hex()
