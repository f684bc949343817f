"""What the edge's tests share: names that resolve in this process, raw requests, and an ACME server."""

import contextlib
import http.client
import json
import socket
import ssl
import subprocess
from datetime import UTC, datetime
from unittest import mock

from orchestrator.state.generate import new_secrets
from orchestrator.tls.certificates import issue
from tests.binaries import installed
from tests.lab.project import eventually, fetch

DOMAIN = "s3.example.test"


def resolving(*addresses):
    """Every name under the domain leads there, and no DNS server is asked."""
    real = socket.getaddrinfo

    def look_up(host, *more, **named):
        places = addresses if str(host).lower().endswith(DOMAIN) else [host]
        return [found for place in places for found in real(place, *more, **named)]

    return mock.patch("socket.getaddrinfo", look_up)


def connect(keys):
    """It does not reconnect by itself, so a dropped connection shows."""
    context = ssl.create_default_context(cafile=keys["ca_bundle"])
    link = http.client.HTTPSConnection(keys["endpoint"].removeprefix("https://"), context=context, timeout=60)
    link.connect()
    link.auto_open = False
    return contextlib.closing(link)


def exchange(link, method="GET", path="/", **headers):
    link.request(method, path, headers={name.replace("_", "-"): value for name, value in headers.items()})
    reply = link.getresponse()
    reply.text = reply.read().decode(errors="replace")
    return reply


def ask(keys, *request, **headers):
    with connect(keys) as link:
        return exchange(link, *request, **headers)


def own_certificate(folder, stem, *names):
    """Writes STEM.crt, STEM.key and STEM-ca.crt, and returns them as the spec's `tls`."""
    keys = new_secrets("test", stem, now := datetime.now(UTC))
    texts = issue(keys.authority, keys.server_key, names, now), keys.server_key, keys.authority.certificate
    files = {"cert": f"{stem}.crt", "key": f"{stem}.key", "ca": f"{stem}-ca.crt"}
    for file, text in zip(files.values(), texts, strict=True):
        (folder / file).write_text(text)
    return files


class Pebble:
    """It takes `port` and the three after it on `address`, and calls the edge where its own DNS says."""

    def __init__(self, folder, address, port, edge_address, edge_port, lifetime):
        self.folder, self.log = folder, folder / "pebble.log"
        self._api, self._management, self._dns, self._zone = (f"{address}:{port + n}" for n in range(4))
        self._edge_address, files = edge_address, own_certificate(folder, "pebble", address)
        settings = {
            "listenAddress": self._api,
            "managementListenAddress": self._management,
            "certificate": files["cert"],
            "privateKey": files["key"],
            "httpPort": edge_port,
            "tlsPort": edge_port,
            "certificateValidityPeriod": lifetime,
        }
        (folder / "pebble.json").write_text(json.dumps({"pebble": settings}))
        directory = f"https://{self._api}/dir"
        self.acme = {
            "email": "ops@example.com",
            "directory": directory,
            "ca": files["ca"],
            "root": "root.crt",
        }

    @contextlib.contextmanager
    def running(self):
        dns = [
            installed("pebble-challtestsrv", "pebble"),
            "-defaultIPv4",
            self._edge_address,
            "-defaultIPv6=",
        ]
        dns += ["-dns01", self._dns, "-management", self._zone, "-http01=", "-https01=", "-tlsalpn01="]
        server = [installed("pebble", "pebble"), "-config", "pebble.json", "-dnsserver", self._dns]
        env = {"PEBBLE_VA_NOSLEEP": "1", "PEBBLE_WFE_NONCEREJECT": "0"}
        with contextlib.ExitStack() as stack, self.log.open("w") as log:
            for command in (dns, server):
                process = subprocess.Popen(command, cwd=self.folder, env=env, stdout=log, stderr=log)
                stack.enter_context(process)
                stack.callback(process.kill)
            (self.folder / "root.crt").write_bytes(eventually(self._root, explain=self.log.read_text))
            yield self

    def _root(self):
        with (
            contextlib.suppress(OSError),
            fetch(f"https://{self._management}/roots/0", self.folder / self.acme["ca"]) as reply,
        ):
            return reply.read()

    def tell_dns(self, order, **body):
        with contextlib.closing(http.client.HTTPConnection(self._zone, timeout=30)) as link:
            link.request("POST", f"/{order}", json.dumps(body))
            assert link.getresponse().status == 200
