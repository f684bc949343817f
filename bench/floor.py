"""The least that any tool could spend: MinIO tenants deployed on the lab with bare ssh and no safety.

    python -m bench.floor MINIO HOSTS TENANTS     (in `lab exec`, with MINIO_ROOT_USER and _PASSWORD set)

Per host, one ssh call streams the binary and one starts every tenant as root. It ends when an object
written through each node of each tenant reads back over verified TLS.
"""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

FIRST_PORT = 9001


def certify(hosts: Sequence[str], folder: Path) -> None:
    """Writes public.crt and private.key."""
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench"
        f" -addext subjectAltName={','.join(f'DNS:{host}' for host in hosts)}"
        " -keyout private.key -out public.crt"
    )
    subprocess.run(command.split(), cwd=folder, check=True, stderr=subprocess.DEVNULL)


def ssh(host: str, command: str, **stdin: Any) -> None:
    subprocess.run(["ssh", "-F", f"{os.environ['LAB_STATE']}/ssh_config", host, command], check=True, **stdin)


def _install(host: str, binary: Path) -> None:
    with binary.open("rb") as stream:
        ssh(host, "cat >minio && chmod +x minio", stdin=stream)


def _start_script(hosts: Sequence[str], ports: range, user: str, password: str) -> bytes:
    script = ["mkdir -p certs/CAs"]
    script += [
        f"cat >certs/{name} <<END\n{Path(name).read_text()}END" for name in ("public.crt", "private.key")
    ]
    script.append("cp certs/public.crt certs/CAs/")
    for port in ports:
        nodes = f"https://{os.environ['LAB_PREFIX']}{{1...{len(hosts)}}}:{port}"
        drives = f"{nodes}/disk{{1...4}}" if len(hosts) > 1 else "/disk1"
        script.append(
            f"systemd-run -q -E MINIO_ROOT_USER={user} -E MINIO_ROOT_PASSWORD={password}"
            " -E MINIO_UPDATE=off -E MINIO_BROWSER=off -E HOME=/root $PWD/minio server"
            f" --certs-dir $PWD/certs --address :{port} '{drives}/t{port}'"
        )
    return "\n".join(script).encode()


def _await_round_trip(s3: "S3Client") -> None:
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with contextlib.suppress(Exception):  # not serving yet
            if not s3.list_buckets()["Buckets"]:
                s3.create_bucket(Bucket="probe")
            s3.put_object(Bucket="probe", Key="k", Body=b"v")
            if s3.get_object(Bucket="probe", Key="k")["Body"].read() == b"v":
                return
        time.sleep(0.1)
    sys.exit("a tenant never served")


def deploy(binary: Path, host_count: int, tenant_count: int) -> None:
    hosts = [f"{os.environ['LAB_PREFIX']}{number}" for number in range(1, host_count + 1)]
    ports = range(FIRST_PORT, FIRST_PORT + tenant_count)
    user, password = os.environ["MINIO_ROOT_USER"], os.environ["MINIO_ROOT_PASSWORD"]
    certify(hosts, Path())
    script = _start_script(hosts, ports, user, password)
    with ThreadPoolExecutor(64) as pool:
        list(pool.map(lambda host: _install(host, binary), hosts))
        list(pool.map(lambda host: ssh(host, "sudo sh -e", input=script), hosts))

        import boto3  # only now, while the servers start
        from botocore.config import Config

        session = boto3.Session(user, password, region_name="us-east-1")
        config = Config(retries={"total_max_attempts": 1}, connect_timeout=2, read_timeout=3, proxies={})
        clients = [
            session.client("s3", endpoint_url=f"https://{host}:{port}", verify="public.crt", config=config)
            for host in hosts
            for port in ports
        ]
        list(pool.map(_await_round_trip, clients))


if __name__ == "__main__":
    deploy(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
