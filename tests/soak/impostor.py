"""A client that knows a tenant's access keys but no secret, and keeps trying to write and delete."""

import collections
import itertools
import socket
import ssl
import threading
import time
import uuid
from dataclasses import dataclass

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests import wrong_secret
from tests.lab.load import BUCKET
from tests.soak.tally import say

PREFIX = "wrong-secret/"
_ANYONE = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_ANYONE.check_hostname, _ANYONE.verify_mode = False, ssl.CERT_NONE


@dataclass(frozen=True)
class Door:
    """One node, one gateway or one host of the edge."""

    address: str
    port: int
    name: str | None = None  # at the edge

    @property
    def host(self):
        return f"{self.name or self.address}:{self.port}".removesuffix(":443")

    def status(self, request):
        """0 if there is no answer."""
        try:
            with (
                socket.create_connection((self.address, self.port), timeout=5) as plain,
                _ANYONE.wrap_socket(plain, server_hostname=self.name or self.address) as secured,
            ):
                secured.sendall(request)
                return int(secured.recv(12)[-3:])
        except (OSError, ValueError):
            return 0


def _signed(method, door, keys, key, body=b""):
    request = AWSRequest(method, f"https://{door.host}/{BUCKET}/{key}", data=body)
    S3SigV4Auth(Credentials(keys["access_key"], keys["secret_key"]), "s3", keys["region"]).add_auth(request)
    headers = {"Host": door.host, **request.headers, "Content-Length": len(body)}
    lines = [f"{method} /{BUCKET}/{key} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode() + body


def upload(door, keys, key):
    return _signed("PUT", door, keys, key, b"x")


def delete(door, keys, key):
    return _signed("DELETE", door, keys, key)


def upload_with_trailer(door, keys, key):
    """The form whose signature a bare MinIO does not check."""
    day, hour = time.strftime("%Y%m%d %H%M%S", time.gmtime()).split()
    text = wrong_secret.REQUEST.format(key=keys["access_key"], day=day, hour=hour, signature="0" * 64)
    text = text.replace("/s3fleet-probe/wrong-secret", f"/{BUCKET}/{key}").replace("localhost", door.host)
    return text.replace("\n", "\r\n").encode()


FORMS = (upload_with_trailer, upload, delete)


class Impostor:
    def __init__(self, tenant, existing_key, forms=FORMS):
        self._tenant, self._existing_key, self._forms = tenant, existing_key, forms
        self._lock, self._turns = threading.Lock(), collections.defaultdict(itertools.count)
        self._statuses, self._accepted, self._counted = collections.Counter(), set(), 0
        self._keys = []

    def know(self, *credentials):
        self._keys = [keys | {"secret_key": "not-the-secret"} for keys in credentials]

    def knock(self, door):
        attempts = list(itertools.product(self._keys, self._forms))
        keys, form = attempts[next(self._turns[door]) % len(attempts)]
        name = f"{PREFIX}{uuid.uuid4().hex}"
        if status := door.status(form(door, keys, self._existing_key if form is delete else name)):
            with self._lock:
                self._statuses[status] += 1
                if 200 <= status < 300:
                    self._accept(name, f"{door} answered {status} to {form.__name__}")

    def _accept(self, name, how):
        self._accepted.add(name)
        say(f"WRONG SECRET ACCEPTED by {self._tenant}: {how}")

    def count(self, stored):
        """What has happened since the last count. `stored` are the tenant's keys under the PREFIX."""
        with self._lock:
            for name in set(stored) - self._accepted:
                self._accept(name, f"it has the object {name}")
            statuses, self._statuses = self._statuses, collections.Counter()
            accepted, self._counted = len(self._accepted) - self._counted, len(self._accepted)
        say(f"  {self._tenant} answered wrong secrets with {dict(statuses)}")
        return {"wrong_secrets_sent": statuses.total(), "wrong_secrets_accepted": accepted}
