"""A client sees one endpoint of a tenant with one pair of keys. The network owns its connections."""

import functools
import hashlib
import math
import ssl
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote, urlencode, urlsplit
from xml.etree import ElementTree

from orchestrator.model.edge import PROBE_HEADER
from orchestrator.model.inventory import Endpoint
from orchestrator.model.keys import Access, Keys
from orchestrator.s3.errors import NOT_UNDERSTOOD, ProbeError, printable
from orchestrator.s3.pool import Reply, Response
from orchestrator.s3.routes import Dial, Router, host_header
from orchestrator.s3.signing import PAYLOAD_DIGEST, content_md5
from orchestrator.s3.signing import signed as sign
from orchestrator.s3.sockets import TIMEOUT

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

# boto3 takes no time-out for a single call.
_timeout: ContextVar[float] = ContextVar("timeout", default=TIMEOUT)


class Client:
    def __init__(self, router: Router, endpoint: Endpoint, access: Access) -> None:
        self.endpoint = endpoint
        self.access = access
        self.hidden = (access.keys.access_key, access.keys.secret_key)
        self._router = router

    @property
    def tunnelled(self) -> bool:
        """Whether the latest connection went through SSH. False before the first."""
        return self._router.tunnelled.get(self.endpoint, False)

    @property
    def s3(self) -> "S3Client":
        """Use it inside `attempt`, which turns boto3's errors into ProbeError."""
        return _boto_client(self)

    def with_keys(self, keys: Keys) -> "Client":
        return Client(self._router, self.endpoint, replace(self.access, keys=keys))

    def named(self, name: str) -> "Client":
        return Client(self._router, replace(self.endpoint, name=name), self.access)

    def connect(self) -> ssl.SSLSocket:
        """A new, verified connection, which the caller closes."""
        return self._router.connect(self.endpoint, self.access.trust)

    def served_certificate(self, since: float = math.inf) -> str:
        """The leaf of a verified connection, as PEM: a new one, unless one was made after `since`."""
        presented = self._router.presented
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
        raise failure.during(doing) from None

    def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        *,
        body: bytes = b"",
        headers: Mapping[str, str] | None = None,
        signed: bool = True,
        expect: Collection[int] = (),
    ) -> Reply:
        """A request without boto3's cost. Without `expect`, the caller judges its status."""
        url, sent = self._prepare(method, path, (query or {}).items(), body, headers or {}, signed)
        reply = self.send(method, url, sent, body)
        if expect and reply.status not in expect:
            raise reply.error(self.hidden)
        return reply

    def stream(self, path: str, query: Iterable[tuple[str, str]]) -> Response:
        """A GET whose body the caller reads as it comes, and closes."""
        return self._open("GET", *self._prepare("GET", path, query, b"", {}, signed=True), b"")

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
            sent.setdefault("host", host_header(self.endpoint))
            sent.setdefault(PAYLOAD_DIGEST, hashlib.sha256(body).hexdigest())
            sent = dict(sign(self.access, method, target, parameters, sent, 0))
        return f"{self.endpoint.url}{target}?{parameters}", sent

    def fetch(self, method: str, path: str, query: Mapping[str, str] | None = None, **more: Any) -> bytes:
        """The body of a request that must succeed."""
        return self.request(method, path, query, expect=range(300), **more).body

    def read_setting(self, bucket: str, setting: str) -> bytes | None:
        """Without boto3, which drops the fields that it does not know. None if there is no such thing."""
        reply = self.request("GET", f"/{bucket}", {setting: ""}, expect=(200, 204, 404))
        return reply.body if reply.status == 200 else None

    def write_setting(self, bucket: str, setting: str, body: bytes | None) -> None:
        if body is None:
            self.fetch("DELETE", f"/{bucket}", {setting: ""})
        else:
            headers = {"content-md5": content_md5(body)}
            self.fetch("PUT", f"/{bucket}", {setting: ""}, body=body, headers=headers)

    def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes = b"") -> Reply:
        """Sends a finished request. It goes to this endpoint, whichever host the URL names."""
        with closing(self._open(method, url, headers, body)) as response:
            return Reply(response.status, response.read(), response.headers, response.spelt)

    def _open(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Response:
        parts = urlsplit(url)
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        pool = self._router.pool(self.endpoint, self.access.trust)
        headers = {**headers, PROBE_HEADER: self.access.mark} if self.access.mark else headers
        return pool.request(method, target, headers, body, _timeout.get())


@functools.lru_cache(maxsize=64)  # each holds half a megabyte, and takes a few milliseconds to make again
def _boto_client(client: Client) -> "S3Client":
    from orchestrator.s3.boto import new_s3_client

    try:
        return new_s3_client(client.endpoint.url, client.access, client.send)
    except ValueError as error:  # an address or region that boto3 does not accept
        raise ProbeError(printable(str(error), client.hidden), "connection") from None


class Network:
    """Thread-safe. `dial(host, address, port)` gives a socket over SSH or raises OSError."""

    def __init__(
        self, dial: Dial | None = None, prefer_tunnel: Callable[[str], bool] = lambda host: False
    ) -> None:
        self._router = Router(dial, prefer_tunnel)
        self._clients: dict[tuple[Endpoint, Access], Client] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """A thread that is still running fails at its next request."""
        self._router.close()

    def client(self, endpoint: Endpoint, access: Access) -> Client:
        """Connects to nothing: a client finds its route when it is used."""
        return self._clients.setdefault((endpoint, access), Client(self._router, endpoint, access))
