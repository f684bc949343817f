"""A real MinIO on loopback, with TLS from a CA of its own."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import urllib3
from minio import MinioAdmin as Sdk
from minio.credentials.providers import StaticProvider

from orchestrator.engines.minio.admin.admin import MinioAdmin
from orchestrator.model.inventory import Endpoint
from orchestrator.model.keys import Access
from orchestrator.model.spec import Tenant
from orchestrator.planning.provisioning import plan_provisioning
from orchestrator.s3.client import Network
from orchestrator.s3.errors import ProbeError
from orchestrator.state.generate import new_secrets
from orchestrator.tls.certificates import issue
from tests.binaries import NEW_MINIO, OLD_MINIO, minio

RELEASES = (NEW_MINIO, OLD_MINIO)
ADMIN = MinioAdmin()


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(ProbeError):
            if condition():
                return
        time.sleep(0.05)
    raise AssertionError(f"still not so after {seconds} s")


def sdk(client):
    """MinIO's own admin client, for what an operator does by hand."""
    keys = client.access.keys
    return Sdk(
        endpoint=client.endpoint.url.removeprefix("https://"),
        credentials=StaticProvider(keys.access_key, keys.secret_key),
        http_client=urllib3.PoolManager(ca_cert_data=client.access.trust),
    )


def tenant_with(buckets=None, users=None):
    return Tenant("acme", "standalone", (), buckets=buckets or {}, users=users or {})


class Server:
    def __init__(self, folder, version, pools, region):
        now = datetime.now(UTC)
        self.folder = folder
        self.secrets = new_secrets("test", "acme", now)
        self.certificate = issue(self.secrets.authority, self.secrets.server_key, ["127.0.0.1"], now)
        self.endpoint = Endpoint("node1", "127.0.0.1", free_port())
        self.access = Access(self.secrets.root, region, self.secrets.authority.certificate)
        self.network = Network()
        self.client = self.network.client(self.endpoint, self.access)
        self.drives = [
            folder / f"pool{pool}" / f"d{number + 1}"
            for pool, size in enumerate(pools)
            for number in range(size)
        ]
        self._program = minio(version)
        self._pools = [
            f"{folder}/pool{pool}/d" + (f"{{1...{size}}}" if size > 1 else "1")
            for pool, size in enumerate(pools)
        ]
        self._process = None
        (folder / "certs").mkdir()
        (folder / "certs/public.crt").write_text(self.certificate)
        (folder / "certs/private.key").write_text(self.secrets.server_key)

    def start(self):
        environment = {
            "HOME": str(self.folder),
            "MINIO_ROOT_USER": self.secrets.root.access_key,
            "MINIO_ROOT_PASSWORD": self.secrets.root.secret_key,
            "MINIO_SITE_REGION": self.access.region,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_ROOTDRIVE_THRESHOLD_SIZE": "1B",
        }
        options = ["--address", f"127.0.0.1:{self.endpoint.port}", "--certs-dir", self.folder / "certs"]
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [self._program, "server", *options, *self._pools], env=environment, stdout=log, stderr=log
            )
        eventually(lambda: ADMIN.service(self.client) == "read-write")

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def plan(self, tenant, secrets):
        return plan_provisioning(tenant, secrets, ADMIN.read_provisioned(self.client, tenant, secrets))

    def converge(self, tenant, secrets):
        """Provisions, checks that nothing is left to do, and returns what was changed."""
        plan = self.plan(tenant, secrets)
        assert plan.problems == ()
        ADMIN.provision(self.client, plan, secrets)
        assert self.plan(tenant, secrets).changes == ()
        return [change.what for change in plan.changes]

    def stored(self, bucket):
        """Everything on the drives in a bucket's folder."""
        return sorted(path for drive in self.drives for path in (drive / bucket).rglob("*"))


@contextmanager
def running_minio(folder, version=NEW_MINIO, pools=(1,), region="us-east-1", trusting=None):
    """`pools` gives the number of drives in each. `trusting` is the CA file of a server that it calls."""
    server = Server(folder, version, pools, region)
    if trusting:
        (folder / "certs/CAs").mkdir()
        shutil.copy(trusting, folder / "certs/CAs/other.crt")
    with server.network:
        try:
            server.start()
            yield server
        finally:
            server.stop()
