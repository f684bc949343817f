"""Requests to one cluster, as plain JSON."""

import copy
import hashlib
import json
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlencode, urlsplit

import urllib3

from orchestrator.model import Json
from orchestrator.model.errors import Refusal
from orchestrator.platforms.kubernetes.planning.objects import KINDS, POLICY_KINDS

_MANAGER = "s3fleet"
_TIMEOUT = urllib3.Timeout(connect=10, read=30)
# A kept connection may have been closed, and a busy server asks for a pause.
_RETRIES = urllib3.Retry(3, connect=0, other=0, redirect=0, allowed_methods=None, raise_on_status=False)
_CLUSTER_WIDE = ("Namespace", *POLICY_KINDS)


class ClusterError(Exception):
    def __init__(
        self,
        problem: str,
        fix: str,
        kind: Literal["unreachable", "host-key", "privilege", "newer", "failed"] = "failed",
        status: int = 0,
    ) -> None:
        super().__init__(problem)
        self.problem, self.fix, self.kind, self.status = problem, fix, kind, status


@contextmanager
def tolerating(*statuses: int) -> Iterator[None]:
    try:
        yield
    except ClusterError as error:
        if error.status not in statuses:
            raise


def _configuration(context: str | None) -> Any:
    try:
        from kubernetes import config
        from kubernetes.client.configuration import Configuration
    except ImportError:
        problem = "cloud-scale tenants need the Kubernetes client, which is not installed"
        fix = "install s3fleet again with its `kubernetes` extra: pip install '.[kubernetes]' in its source"
        raise Refusal.at("kubernetes", problem, fix, "cluster") from None
    found = Configuration()
    try:
        config.load_kube_config(context=context, client_configuration=found, persist_config=False)  # type: ignore[no-untyped-call]
    except config.ConfigException as error:
        fix = "set KUBECONFIG, or correct `kubernetes.context`"
        raise Refusal.at("kubeconfig", str(error).rstrip("."), fix, "cluster") from None
    except Exception as error:  # its parser's message would quote the file, which holds keys
        problem = f"it cannot be read ({type(error).__name__})"
        raise Refusal.at("kubeconfig", problem, "repair it", "cluster") from None
    if not (found.verify_ssl and found.host.startswith("https://")):
        problem = "it does not verify the API server's certificate, and s3fleet sends secrets there"
        raise Refusal.at("kubeconfig", problem, "use https with certificate-authority", "cluster")
    return found


class Api:
    """Thread-safe. With `dial`, connections go through it, and the certificate is checked all the same."""

    def __init__(self, context: str | None, dial: Callable[[str, int], socket.socket] | None) -> None:
        self._credentials = _configuration(context)
        # A copy, since asking for a token puts the kubeconfig's own address and proxy back.
        self._settings = settings = copy.copy(self._credentials)
        from kubernetes.client.rest import RESTClientObject

        self.server: str = settings.host
        # Its CA outlasts its address, and differs between clusters that contexts name alike.
        authority = Path(settings.ssl_ca_cert).read_bytes() if settings.ssl_ca_cert else self.server.encode()
        self.identity = hashlib.sha256(b"".join(authority.split())).hexdigest()[:16]
        self._forwarder = None
        if dial:
            url = urlsplit(self.server)
            self._forwarder = Forwarder(partial(dial, url.hostname or "", url.port or 443))
            settings.tls_server_name = settings.tls_server_name or url.hostname
            settings.host, settings.proxy = f"https://127.0.0.1:{self._forwarder.port}{url.path}", None
        settings.connection_pool_maxsize = 16
        self._http = RESTClientObject(settings).pool_manager
        self._clock_offset: float | None = None

    def close(self) -> None:
        self._http.clear()
        if self._forwarder:
            self._forwarder.close()

    def now(self) -> float:
        """By the API server's clock, which all controllers share."""
        return time.time() + (self._clock_offset or 0)

    def _authorization(self) -> dict[str, str]:
        entries = self._credentials.auth_settings().values()
        return {entry["key"]: entry["value"] for entry in entries if entry["value"]}

    def _url(self, kind: str, namespace: str, name: str, **query: object) -> str:
        version, resource = KINDS[kind]
        group = "api/v1" if version == "v1" else f"apis/{version}"
        scope = "" if kind in _CLUSTER_WIDE else f"/namespaces/{namespace}"
        path = f"{self._settings.host.rstrip('/')}/{group}{scope}/{resource}/{name}".rstrip("/")
        return f"{path}?{urlencode(query)}"

    def _send(self, method: str, url: str, body: object = None, form: str = "json") -> bytes:
        headers = {**self._authorization(), "Content-Type": f"application/{form}", "User-Agent": _MANAGER}
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode()
        try:
            reply = self._http.request(method, url, data, headers=headers, timeout=_TIMEOUT, retries=_RETRIES)
        except urllib3.exceptions.HTTPError as error:
            raise self._unreachable(getattr(error, "reason", None) or error) from None
        if self._clock_offset is None and "Date" in reply.headers:
            self._clock_offset = parsedate_to_datetime(reply.headers["Date"]).timestamp() - time.time()
        if reply.status >= 300:
            raise _rejected(reply.status, reply.data)
        return reply.data

    def _unreachable(self, error: Exception) -> ClusterError:
        cause = next((each for each in error.args if isinstance(each, OSError)), error.__cause__ or error)
        if isinstance(cause, ssl.SSLCertVerificationError):
            problem = f"the certificate of {self.server} was rejected: {cause.verify_message}"
            return ClusterError(problem, "check the kubeconfig's certificate-authority", "host-key")
        fault = self._forwarder.fault if self._forwarder else None
        reason = fault or getattr(cause, "strerror", None) or "no answer"
        fix = "check the kubeconfig and the network, or reach it over SSH with `kubernetes.via`"
        return ClusterError(f"cannot reach the API server {self.server}: {reason}", fix, "unreachable")

    def get(self, kind: str, namespace: str, name: str) -> Json | None:
        with tolerating(404):
            return dict(json.loads(self._send("GET", self._url(kind, namespace, name))))
        return None

    def every(self, kind: str, namespace: str, **selectors: str) -> list[Json]:
        items = json.loads(self._send("GET", self._url(kind, namespace, "", **selectors)))["items"]
        return [{**item, "kind": kind} for item in items or ()]

    def _write(self, method: str, found: Json, named: bool, form: str, **query: str) -> Json:
        metadata = found["metadata"]
        name = metadata["name"] if named else ""
        url = self._url(found["kind"], metadata.get("namespace", ""), name, fieldManager=_MANAGER, **query)
        return dict(json.loads(self._send(method, url, found, form)))

    def apply(self, found: Json, dry_run: bool = False) -> Json:
        """Server-side. It takes back fields that others have set."""
        query = {"force": "true", "fieldValidation": "Strict"} | ({"dryRun": "All"} if dry_run else {})
        return self._write("PATCH", found, True, "apply-patch+yaml", **query)

    def merge(self, found: Json) -> Json:
        """Replaces lists whole, where applying would keep the items that others added."""
        return self._write("PATCH", found, True, "merge-patch+json")

    def save(self, found: Json) -> Json:
        """Creates, or with a resourceVersion replaces. Fails with status 409 if another got there first."""
        exists = "resourceVersion" in found["metadata"]
        return self._write("PUT" if exists else "POST", found, exists, "json")

    def delete(self, kind: str, namespace: str, name: str, uid: str | None = None) -> None:
        """With `uid`, a successor of the same name is spared."""
        with tolerating(404, 409):
            self._send("DELETE", self._url(kind, namespace, name), uid and {"preconditions": {"uid": uid}})

    def log(self, namespace: str, pod: str, **query: object) -> str:
        """Empty for a pod that is absent or has not started."""
        url = self._url("Pod", namespace, f"{pod}/log", **query)
        with tolerating(400, 404):
            return self._send("GET", url).decode(errors="replace")
        return ""

    def port_forward(self, namespace: str, pod: str, port: int) -> socket.socket:
        from orchestrator.platforms.kubernetes.port_forward import connect

        url = self._url("Pod", namespace, f"{pod}/portforward", ports=port).replace("https", "wss", 1)
        try:
            return connect(self._settings, url, self._authorization(), port)
        except Exception as error:  # the WebSocket library has errors of its own
            status = getattr(error, "status_code", None)
            reason = f"HTTP {status}" if status else error
            raise ConnectionError(f"port-forwarding to {pod} failed: {reason}") from None


def _rejected(status: int, body: bytes) -> ClusterError:
    try:
        message = str(json.loads(body)["message"])[:600]
    except (ValueError, KeyError, TypeError):
        message = f"HTTP {status}"
    if status == 401:
        problem = "the API server does not accept our credentials"
        return ClusterError(problem, "log in again", "privilege", status)
    if status == 403 and " cannot " in message:
        fix = "bind the deployer to the s3fleet-deployer role, from the rbac.yml that `s3fleet render` writes"
        return ClusterError(f"denied: {message}", fix, "privilege", status)
    fix = "correct what it names, then run the command again"
    return ClusterError(f"the API server refused: {message}", fix, "failed", status)


class Forwarder:
    """A loopback port whose connections go to one place over SSH. It carries TLS, and sees none of it."""

    def __init__(self, dial: Callable[[], socket.socket]) -> None:
        self._dial = dial
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        self.fault: str | None = None  # why the last connection could not be made
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=(self._listener.accept()[0],), daemon=True).start()

    def _carry(self, near: socket.socket) -> None:
        with near:
            try:
                far = self._dial()
            except OSError as error:
                self.fault = str(error)
                return
            with far:
                far.settimeout(None)
                back = threading.Thread(target=_copy, args=(far, near), daemon=True)
                back.start()
                _copy(near, far)
                back.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
