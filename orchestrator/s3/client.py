"""One endpoint of a tenant, seen with one pair of keys."""

import base64
import functools
import hashlib
import json
import math
import ssl
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode, urlsplit
from xml.etree import ElementTree

from urllib3 import BaseHTTPResponse
from urllib3.exceptions import HTTPError

from orchestrator.model.inventory import Endpoint
from orchestrator.model.secrets import Access, Keys
from orchestrator.s3.connections import Connections, http_error
from orchestrator.s3.errors import NOT_UNDERSTOOD, ProbeError, printable, reply_error
from orchestrator.s3.routes import TIMEOUT
from orchestrator.s3.signing import PAYLOAD_DIGEST
from orchestrator.s3.signing import signed as sign

if TYPE_CHECKING:
    from botocore.awsrequest import AWSPreparedRequest, AWSResponse
    from mypy_boto3_s3 import S3Client

# Neither boto3 nor the admin SDK takes a time-out for a single call.
_timeout: ContextVar[float] = ContextVar("timeout", default=TIMEOUT)


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes = field(repr=False)
    header_names: tuple[str, ...] = ()  # as they were spelt
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)  # by name, in any case

    def error(self, hidden: Iterable[str] = ()) -> ProbeError:
        """The error that the body describes, in S3's XML or the admin API's JSON."""
        try:
            if self.body.lstrip().startswith(b"{"):
                fields = json.loads(self.body)
            else:
                fields = {child.tag: child.text for child in ElementTree.fromstring(self.body)}
        except (ValueError, ElementTree.ParseError):
            fields = {}
        code, message = (str(fields.get(name) or "") for name in ("Code", "Message"))
        return reply_error(self.status, code, message, hidden)


class Client:
    def __init__(self, connections: Connections, endpoint: Endpoint, access: Access) -> None:
        self.endpoint = endpoint
        self.access = access
        self.hidden = (access.keys.access_key, access.keys.secret_key)
        self._connections = connections

    @property
    def tunnelled(self) -> bool:
        """Whether the latest connection went through SSH. False before the first."""
        return self._connections.router.tunnelled.get(self.endpoint, False)

    @property
    def s3(self) -> "S3Client":
        """Use it inside `attempt`, which turns boto3's errors into ProbeError."""
        return _boto_client(self)

    def with_keys(self, keys: Keys) -> "Client":
        return Client(self._connections, self.endpoint, Access(keys, self.access.region, self.access.trust))

    def connect(self) -> ssl.SSLSocket:
        """A new, verified connection, which the caller closes."""
        return self._connections.router.connect(self.endpoint, self.access.trust)

    def served_certificate(self, since: float = math.inf) -> str:
        """The leaf of a verified connection, as PEM: a new one, unless one was made after `since`."""
        presented = self._connections.router.presented
        if self.endpoint not in presented or presented[self.endpoint].when < since:
            self.connect().close()
        return ssl.DER_cert_to_PEM_cert(presented[self.endpoint].leaf)

    @contextmanager
    def attempt(self, doing: str = "", timeout: float | None = None) -> Iterator[None]:
        """Sets the time-out of the requests inside, and lets them fail only as ProbeError."""
        token = _timeout.set(timeout or _timeout.get())
        try:
            yield
        except ProbeError as error:
            failure = error
        except HTTPError as error:
            failure = http_error(error)
        except (ElementTree.ParseError, ValueError, KeyError):
            failure = ProbeError(NOT_UNDERSTOOD)
        except Exception as error:
            if not type(error).__module__.startswith("botocore"):  # which most runs never import
                raise
            from orchestrator.s3.boto import probe_error

            failure = probe_error(error, self.hidden)
        else:
            return
        finally:
            _timeout.reset(token)
        raise (failure.during(doing) if doing else failure) from None

    def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        *,
        body: bytes = b"",
        headers: Mapping[str, str] | None = None,
        signed: bool = True,
    ) -> Reply:
        """A request without boto3's cost, whose status the caller judges."""
        url, sent = self._prepare(method, path, (query or {}).items(), body, headers or {}, signed)
        response = self.send(method, url, sent, body or None)
        return Reply(response.status, response.data, tuple(response.headers), response.headers)

    def stream(self, path: str, query: Iterable[tuple[str, str]]) -> BaseHTTPResponse:
        """A GET whose body the caller reads as it comes, and closes."""
        return self.send("GET", *self._prepare("GET", path, query, b"", {}, signed=True), stream=True)

    def _prepare(
        self,
        method: str,
        path: str,
        query: Iterable[tuple[str, str]],
        body: bytes,
        headers: Mapping[str, str],
        signed: bool,
    ) -> tuple[str, dict[str, str]]:
        target, sent = quote(path), {name.lower(): value for name, value in headers.items()}
        parameters = urlencode(sorted(query), quote_via=quote)
        if signed:
            sent.setdefault("host", self.endpoint.url.removeprefix("https://").removesuffix(":443"))
            sent.setdefault(PAYLOAD_DIGEST, hashlib.sha256(body).hexdigest())
            sent = dict(sign(self.access, method, target, parameters, sent, 0))
        return f"{self.endpoint.url}{target}?{parameters}", sent

    def fetch(self, method: str, path: str, query: Mapping[str, str] | None = None, **more: Any) -> bytes:
        """The body of a request that must succeed."""
        reply = self.request(method, path, query, **more)
        if reply.status >= 300:
            raise reply.error(self.hidden)
        return reply.body

    def send(
        self, method: str, url: str, headers: Mapping[str, str], body: Any = None, *, stream: bool = False
    ) -> BaseHTTPResponse:
        """Sends a finished request. It goes to this endpoint, whichever host the URL names."""
        parts = urlsplit(url)
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        trust, timeout = self.access.trust, _timeout.get()
        return self._connections.send(
            self.endpoint, trust, method, target, headers, body, timeout=timeout, stream=stream
        )

    def _send_for_boto(self, request: "AWSPreparedRequest") -> "AWSResponse":
        from botocore.awsrequest import AWSResponse

        # The body follows at once, so there is no "100 Continue" to ask for.
        headers = {name: value for name, value in request.headers.items() if name.lower() != "expect"}
        raw = self.send(request.method, request.url, headers, request.body, stream=True)
        return AWSResponse(request.url, raw.status, raw.headers, raw)  # type: ignore[arg-type]


@functools.lru_cache(maxsize=64)  # each holds half a megabyte, and takes a few milliseconds to make again
def _boto_client(client: Client) -> "S3Client":
    from orchestrator.s3.boto import new_s3_client

    try:
        return new_s3_client(client.endpoint.url, client.access, client._send_for_boto)
    except ValueError as error:  # an address or region that boto3 does not accept
        raise ProbeError(printable(str(error), client.hidden), "connection") from None


def content_md5(body: bytes) -> str:
    return base64.b64encode(hashlib.md5(body, usedforsecurity=False).digest()).decode()


def parse_xml(body: bytes) -> ElementTree.Element:
    root = ElementTree.fromstring(body)
    for node in root.iter():
        node.tag = node.tag.rpartition("}")[2]  # some replies have S3's namespace and some do not
    return root
