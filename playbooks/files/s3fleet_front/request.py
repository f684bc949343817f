"""A client's request as the front describes it to the checker, read the way Go reads it."""

from __future__ import annotations

import binascii
import re
from urllib.parse import unquote

_BAD_ESCAPE = re.compile("%(?![0-9A-Fa-f]{2})")
_STATUS = {
    "AccessDenied": 403,
    "InsufficientStorage": 507,
    "InternalError": 500,
    "InvalidAccessKeyId": 403,
    "RequestTimeTooSkewed": 403,
    "SignatureDoesNotMatch": 403,
    "SlowDown": 503,
}
_MOST_FIELDS = 10_000  # as in Go; anyone may send them, and each costs memory


class Refused(Exception):
    """One of S3's error codes, and a message that holds nothing from the request."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.status = _STATUS.get(code, 400)

    def reply(self) -> bytes:
        body = (
            '<?xml version="1.0" encoding="UTF-8"?>\n'
            f"<Error><Code>{self.code}</Code><Message>{self.message}</Message></Error>"
        )
        return (
            f"HTTP/1.1 {self.status} {self.code}\r\nContent-Type: application/xml\r\n"
            f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n{body}"
        ).encode()


def as_text(raw: bytes) -> str:
    """Bytes that are not UTF-8 survive, since they may be signed."""
    return raw.decode("utf-8", "surrogateescape")


def as_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _unescape(text: str) -> str:
    return unquote(text, errors="surrogateescape")


def parse_form(form: str) -> dict[str, list[str]]:
    if form.count("&") >= _MOST_FIELDS:
        raise Refused("InvalidArgument", "The request has too many parameters.")
    fields: dict[str, list[str]] = {}
    for pair in form.replace("+", " ").split("&"):
        if pair:
            name, _, value = pair.partition("=")
            fields.setdefault(_unescape(name), []).append(_unescape(value))
    return fields


class Request:
    """`headers` has lower-case names. `path` and `query` are decoded."""

    def __init__(self, head: bytes) -> None:
        """`head` is the front's subrequest up to the empty line: see services/front/caddy.py."""
        self.headers: dict[str, list[str]] = {}
        for line in as_text(head).split("\r\n")[1:]:
            name, _, value = line.partition(":")
            self.headers.setdefault(name.lower(), []).append(value.strip(" \t"))
        if "transfer-encoding" in self.headers or self.headers.pop("content-length", ["0"]) != ["0"]:
            raise Refused("InvalidRequest", "This request takes no body.")
        self.method = self._from_front("method")
        self.client = self._from_front("client")
        self._body = self._from_front("body")
        if length := self._from_front("length"):
            self.headers["content-length"] = [length]
        target = self._from_front("target")
        path, _, query = target.partition("?")
        # Parsers disagree about a semicolon and a broken escape.
        if not path.startswith("/") or ";" in query or _BAD_ESCAPE.search(target):
            raise Refused("InvalidURI", "The path or the query is not properly percent-encoded.")
        self.path = _unescape(path)
        self.query = parse_form(query)

    def _from_front(self, name: str) -> str:
        values = self.headers.pop(f"s3fleet-{name}", [])
        if len(values) != 1:
            raise Refused("InternalError", "The front did not describe the request.")
        return values[0]

    def header(self, name: str) -> str:
        """All its values, so that a search finds what a repeated header would hide."""
        return ",".join(self.headers.get(name, ()))

    def body(self) -> bytes:
        """The front passes it for the few kinds of request that need it, and cuts off a long one."""
        try:
            body = binascii.a2b_base64(self._body)
        except ValueError:
            raise Refused("InternalError", "The front did not pass the body.") from None
        if self.header("content-length").lstrip("0") not in ("", str(len(body))):
            raise Refused("MaxMessageLengthExceeded", "The request's body is too long, or incomplete.")
        return body

    def bucket_in_host(self, domains: list[str]) -> str:
        host = self.header("host").partition(":")[0]
        return next((host[: -len(domain) - 1] for domain in domains if host.endswith(f".{domain}")), "")
