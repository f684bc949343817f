"""The process that keeps one server for the pytest plugin, out of reach of what tests patch.

For each line of input it empties the tenant, and answers with READY and the arguments of `s3fleet.open`.
When it cannot, it says why and ends, and the server with it.
"""

import json
import socket
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import s3fleet
from s3fleet._watchdog import watch

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

TENANT = "pytest"
READY = "ready: "
_MINIO_UPLOADS = f".s3fleet/local/data/{TENANT}/.minio.sys/multipart/*/*"


def _reserve_port() -> socket.socket:
    """While it is open, the kernel gives its port to no other run, yet a server can listen there."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


def _spec(engine: str, binary: object, caddy: object, port: int, peer_port: int) -> dict[str, Any]:
    tenant = {
        "engine": engine,
        "binary": binary,
        "topology": "standalone",
        "drives": "/data",
        "durability": "relaxed",
        "port": port,
    }
    return {
        "version": 1,
        "name": "pytest",
        "inventory": "local",
        "ports": f"{peer_port}-{peer_port}",
        "tools": {"caddy": caddy},
        "tenants": {TENANT: tenant},
    }


def _delete_objects(client: "S3Client", bucket: str) -> None:
    for page in client.get_paginator("list_objects_v2").paginate(Bucket=bucket):
        if found := page.get("Contents"):
            client.delete_objects(Bucket=bucket, Delete={"Objects": [{"Key": o["Key"]} for o in found]})


def _delete_locked_versions(client: "S3Client", bucket: str) -> None:
    delete = partial(client.delete_objects, Bucket=bucket, BypassGovernanceRetention=True)
    # Listed first, since a page starts from a version of the one before.
    for page in list(client.get_paginator("list_object_versions").paginate(Bucket=bucket)):
        found: list[Any] = [*page.get("Versions", ()), *page.get("DeleteMarkers", ())]
        versions: Any = [{"Key": each["Key"], "VersionId": each["VersionId"]} for each in found]
        for held in delete(Delete={"Objects": versions}).get("Errors", ()) if versions else ():
            version: Any = {"Key": held["Key"], "VersionId": held["VersionId"]}
            client.put_object_legal_hold(Bucket=bucket, LegalHold={"Status": "OFF"}, **version)
            client.delete_object(Bucket=bucket, BypassGovernanceRetention=True, **version)


def _empty(engine: str, client: "S3Client", forcing: "S3Client") -> None:
    for bucket in (each["Name"] for each in client.list_buckets()["Buckets"]):
        # MinIO would show them again in the next bucket of this name. Some releases list every bucket's.
        for upload in client.list_multipart_uploads(Bucket=bucket).get("Uploads", ()):
            with suppress(client.exceptions.NoSuchUpload):
                client.abort_multipart_upload(Bucket=bucket, Key=upload["Key"], UploadId=upload["UploadId"])
        if engine == "minio":
            with suppress(client.exceptions.ClientError):  # refused where there is object lock
                forcing.delete_bucket(Bucket=bucket)
                continue
            _delete_locked_versions(client, bucket)
        else:
            _delete_objects(client, bucket)
        client.delete_bucket(Bucket=bucket)


def _serve(engine: str, binary: object, caddy: object, folder: Path) -> None:
    from botocore.config import Config

    holders = _reserve_port(), _reserve_port()
    spec = _spec(engine, binary, caddy, *(holder.getsockname()[1] for holder in holders))
    # Only its owner can enter the folder, so the passphrase need not be secret.
    arguments: dict[str, Any] = {"spec": spec, "folder": str(folder), "passphrase": "pytest"}
    fleet = s3fleet.open(**arguments)
    fleet.deploy()
    config = Config(retries={"total_max_attempts": 1}, connect_timeout=10, read_timeout=10)
    client, forcing = (fleet.client(TENANT, config=config) for _ in range(2))
    forcing.meta.events.register(
        "before-sign.s3", lambda request, **_: request.headers.add_header("x-minio-force-delete", "true")
    )
    for _ in sys.stdin:
        _empty(engine, client, forcing)
        # No request finds the uploads of a bucket that a test deleted.
        if client.list_buckets()["Buckets"] or any(folder.glob(_MINIO_UPLOADS)):
            sys.exit("the tenant cannot be emptied")
        print(READY + json.dumps(arguments), flush=True)


def _explain(problem: "s3fleet.Problem", engine: str) -> str:
    """Without the place and the advice, which are about a spec and commands that the user never sees."""
    if problem.code != "binary":
        return problem.problem
    key = "s3fleet_caddy" if "tools.caddy" in problem.where else f"s3fleet_{engine}"
    return f"{problem.problem} (set `{key}` in pytest's configuration to a file, or a version to download)"


def main(parent: int, engine: str, binary: object, caddy: object) -> None:
    try:
        watch(partial(_serve, engine, binary, caddy), parent)
    except Exception as error:
        problems = error.problems if isinstance(error, s3fleet.FleetError) else ()
        sys.exit("\n".join(_explain(problem, engine) for problem in problems) or str(error))


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
