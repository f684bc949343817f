"""Why a request to a tenant failed, in words that are safe to print."""

from __future__ import annotations

import socket
import ssl
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Literal

Kind = Literal["connection", "tls", "denied", "server"]

NOT_UNDERSTOOD = "the server's reply was not understood"
ENDED = "the command has ended"
_LONGEST_DETAIL = 200


class ProbeError(Exception):
    """One short reason, with no key in it.

    Raise it `from None`: the libraries' own errors quote URLs, and admin URLs hold access keys.
    """

    def __init__(self, reason: str, kind: Kind = "server", *, code: str = "", status: int = 0) -> None:
        super().__init__(reason)
        self.kind = kind
        self.code = code  # the server's name for the error, such as "NoSuchBucket"
        self.status = status  # 0 when there was no HTTP reply

    def during(self, doing: str) -> ProbeError:
        reason = f"{doing}: {self}" if doing else str(self)
        return ProbeError(reason, self.kind, code=self.code, status=self.status)


class tolerating(AbstractContextManager[None]):
    """Like `suppress`, for a ProbeError with one of these codes or HTTP statuses."""

    def __init__(self, *expected: str | int) -> None:
        self._expected = expected

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        return isinstance(error, ProbeError) and not {error.code, error.status}.isdisjoint(self._expected)


def printable(text: str, hidden: Iterable[str] = ()) -> str:
    """A server's words as one short line, without the given secrets."""
    for secret in sorted(filter(None, hidden), key=len, reverse=True):
        text = text.replace(secret, "***")
    line = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    return line if len(line) <= _LONGEST_DETAIL else line[:_LONGEST_DETAIL] + "..."


def reply_error(status: int, code: str, message: str, hidden: Iterable[str]) -> ProbeError:
    label = f"HTTP {status} {code}" if code and code != str(status) else f"HTTP {status}"
    reason = printable(f"{label}: {message.rstrip('.')}" if message else label, hidden)
    return ProbeError(reason, "denied" if status in (401, 403) else "server", code=code, status=status)


def socket_error(error: OSError) -> ProbeError:
    if isinstance(error, ssl.SSLCertVerificationError):
        return ProbeError(f"certificate rejected: {error.verify_message.rstrip('.')}", "tls")
    if isinstance(error, (ssl.SSLEOFError, ssl.SSLZeroReturnError)):
        return ProbeError("connection closed by the server", "connection")
    if isinstance(error, ssl.SSLError):
        detail = (error.reason or "unknown error").lower().replace("_", " ")
        if detail in ("wrong version number", "record layer failure"):
            return ProbeError("the server does not speak TLS", "tls")
        return ProbeError(f"TLS failed: {detail}", "tls")
    if isinstance(error, socket.timeout):
        return ProbeError("connection timed out", "connection")
    reason = printable(error.strerror or str(error) or "connection failed")
    return ProbeError(reason.lower() if error.strerror else reason, "connection")
