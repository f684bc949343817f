"""The proof that an endpoint stores and returns an object."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from orchestrator.adapters.s3.client import Client
from orchestrator.adapters.s3.errors import ProbeError
from orchestrator.model.spec import PROBE_BUCKET


def bucket_configuration(region: str) -> str:
    """The body that creates a bucket there. S3 wants none for its default region."""
    place = f"<LocationConstraint>{region}</LocationConstraint>"
    return "" if region == "us-east-1" else f"<CreateBucketConfiguration>{place}</CreateBucketConfiguration>"


def create_bucket(client: Client, name: str, *, object_lock: bool = False) -> None:
    """Succeeds too when another node or run got there first."""
    headers = {"x-amz-bucket-object-lock-enabled": "true"} if object_lock else {}
    try:
        client.fetch(
            "PUT", f"/{name}", body=bucket_configuration(client.access.region).encode(), headers=headers
        )
    except ProbeError as error:
        if error.code != "BucketAlreadyOwnedByYou":
            raise


def put_probe(client: Client, key: str, body: bytes) -> None:
    """Writes to the probe bucket, making it if need be."""
    try:
        client.fetch("PUT", f"/{PROBE_BUCKET}/{key}", body=body)
    except ProbeError as error:
        if error.code != "NoSuchBucket":
            raise
        create_bucket(client, PROBE_BUCKET)
        client.fetch("PUT", f"/{PROBE_BUCKET}/{key}", body=body)


@contextmanager
def probe_objects(client: Client) -> Iterator[list[str]]:
    """Deletes the keys that are added to the list, after a failure too."""
    keys: list[str] = []
    try:
        yield keys
    except BaseException:
        with suppress(ProbeError):  # the first failure is the one to report
            _delete(client, keys)
        raise
    _delete(client, keys)


def _delete(client: Client, keys: list[str]) -> None:
    with client.attempt("delete"):
        for key in keys:
            client.fetch("DELETE", f"/{PROBE_BUCKET}/{key}")


def round_trip(client: Client) -> float:
    """One signed write, read, compare and delete. Returns the seconds that they took."""
    # Large enough that Garage does not keep it among the metadata.
    key, body = f"probe/{secrets.token_hex(16)}", secrets.token_bytes(4096)
    started = time.monotonic()
    with probe_objects(client) as written:
        with client.attempt("write"):
            put_probe(client, key, body)
        written.append(key)
        with client.attempt("read"):
            if client.fetch("GET", f"/{PROBE_BUCKET}/{key}") != body:
                raise ProbeError("the object differs from what was written")
    return time.monotonic() - started
