"""MinIO on the lab's hosts as people install it themselves, for `adopt` to find."""

import contextlib
import subprocess
from concurrent.futures import ThreadPoolExecutor

from botocore.exceptions import BotoCoreError, ClientError
from minio import MinioAdmin
from minio.credentials.providers import StaticProvider

from tests import binaries
from tests.driver import s3_client
from tests.lab.project import eventually

PROGRAM = "/usr/local/bin/minio"

_REMOVE = """
cd /etc/systemd/system
for unit in byhand*.service; do systemctl kill --signal=KILL $unit; systemctl stop $unit; done
systemctl reset-failed 'byhand*'
rm -rf byhand* */byhand* /etc/default/byhand /etc/byhand /usr/local/bin/minio
rm -rf /root/.minio /disk*/byhand* /srv/byhand*
systemctl daemon-reload
userdel minio-user; groupdel storage
"""

# Everything that s3fleet could write to, and the process.
_SNAPSHOT = """
find /etc /opt /var/lib/s3fleet /usr/local -xdev -printf '%p %U %G %m %s %T@\\n' 2>/dev/null | sort | md5sum
find /disk*/byhand* /srv/byhand* -maxdepth 1 -printf '%p %U %G %m\\n' 2>/dev/null | sort
systemctl show --value -p MainPID 'byhand*'
"""


@contextlib.contextmanager
def installed(project, hosts, version):
    """Gives the hosts the binary and an account, and afterwards removes every unit named byhand*."""
    lab = project.lab

    def send(host):
        with binaries.minio(version).open("rb") as program:
            argv = lab.command([*lab._ssh(host), f"sudo sh -c 'cat >{PROGRAM}; chmod 755 {PROGRAM}'"])
            subprocess.run(argv, stdin=program, check=True)
        lab.ssh(host, "groupadd --system storage; useradd --system --no-create-home minio-user")

    try:
        with ThreadPoolExecutor() as pool:
            list(pool.map(send, hosts))
        yield
    finally:
        project.wipe(*hosts)
        project.everywhere(_REMOVE, hosts, check=False)


def writing(path, text):
    return f"mkdir -p $(dirname {path}); cat >{path} <<'END_OF_FILE'\n{text}\nEND_OF_FILE\n"


def starting(unit, service):
    text = f"[Service]\n{service}\n[Install]\nWantedBy=multi-user.target"
    start = f"systemctl daemon-reload; systemctl enable --now --no-block {unit}\n"
    return writing(f"/etc/systemd/system/{unit}.service", text) + start


def snapshot(project, hosts):
    return project.everywhere(_SNAPSHOT, hosts, check=False)


def keys_for(endpoint, access_key, secret_key, ca_bundle=None, region="us-east-1"):
    names = ("endpoint", "access_key", "secret_key", "ca_bundle", "region")
    return dict(zip(names, (endpoint, access_key, secret_key, ca_bundle, region), strict=True))


def admin(keys):
    credentials = StaticProvider(keys["access_key"], keys["secret_key"])
    return MinioAdmin(
        endpoint=keys["endpoint"].removeprefix("http://"), credentials=credentials, secure=False
    )


def await_bucket(keys, bucket):
    def made():
        with contextlib.suppress(BotoCoreError, ClientError):
            client = s3_client(keys)
            with contextlib.suppress(client.exceptions.BucketAlreadyOwnedByYou):
                client.create_bucket(Bucket=bucket)
            return client.put_object(Bucket=bucket, Key="first", Body=b"first")

    eventually(made, 90)
