"""Proofs that an endpoint stores and returns an object, and still has an old one."""

import base64
import hashlib
import secrets
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from orchestrator.model import PROBE_BUCKET
from orchestrator.model.keys import Keys
from orchestrator.s3.client import Client
from orchestrator.s3.documents import bucket_configuration
from orchestrator.s3.errors import ProbeError, tolerating
from orchestrator.s3.signing import PAYLOAD_DIGEST

WRONG_SECRET_TAKEN = "it stored an upload that was signed with a wrong secret key"
NO_ROOM = 507
_METADATA = "x-amz-meta-probe"
# Two small objects that a deploy leaves for good.
PLAIN, ENCRYPTED = (f"{PROBE_BUCKET}/witness/{kind}" for kind in ("plain", "encrypted"))
_SIZE = 4096  # large enough that Garage does not keep it among the metadata
_BODY = hashlib.shake_128(b"s3fleet").digest(_SIZE)
_NO_KMS = 501


def create_bucket(client: Client, name: str, *, object_lock: bool = False) -> None:
    """Succeeds too when another node or run got there first."""
    headers = {"x-amz-bucket-object-lock-enabled": "true"} if object_lock else {}
    body = bucket_configuration(client.access.region).encode()
    with tolerating("BucketAlreadyOwnedByYou"):
        client.fetch("PUT", f"/{name}", body=body, headers=headers)


def put_probe(client: Client, key: str, body: bytes) -> None:
    """Writes to the probe bucket, making it if need be."""
    put = partial(client.fetch, "PUT", f"/{PROBE_BUCKET}/{key}", body=body, headers={_METADATA: "yes"})
    with tolerating("NoSuchBucket"):
        put()
        return
    create_bucket(client, PROBE_BUCKET)
    put()


def compare(found: bytes, written: bytes) -> None:
    if found != written:
        raise ProbeError("the object differs from what was written")


def read_probe(client: Client, key: str, body: bytes) -> None:
    reply = client.request("GET", f"/{PROBE_BUCKET}/{key}", expect=[200])
    compare(reply.body, body)
    if _METADATA not in dict(reply.spelt):  # boto3 gives the name as it is spelt
        raise ProbeError("the name of the object's metadata is missing or no longer in lower case")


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
    key, body = f"probe/{secrets.token_hex(16)}", secrets.token_bytes(_SIZE)
    started = time.monotonic()
    with probe_objects(client) as written:
        with client.attempt("write"):
            put_probe(client, key, body)
        written.append(key)
        with client.attempt("read"):
            read_probe(client, key, body)
    return time.monotonic() - started


def write_and_delete(client: Client) -> None:
    """For where a read may hang, and the object would then be left behind."""
    key = f"probe/{secrets.token_hex(16)}"
    with probe_objects(client) as written, client.attempt("write"):
        put_probe(client, key, _BODY)
        written.append(key)


def takes_wrong_secret(client: Client) -> bool:
    """Uploads as boto3 does, in the mode whose signature MinIO does not check. Needs the probe bucket."""
    key, content = f"probe/{secrets.token_hex(16)}", b"wrong secret"
    checksum = base64.b64encode(zlib.crc32(content).to_bytes(4))
    body = b"%x\r\n%b\r\n0\r\nx-amz-checksum-crc32:%b\r\n\r\n" % (len(content), content, checksum)
    headers = {
        PAYLOAD_DIGEST: "STREAMING-UNSIGNED-PAYLOAD-TRAILER",
        "content-encoding": "aws-chunked",
        "x-amz-decoded-content-length": str(len(content)),
        "x-amz-trailer": "x-amz-checksum-crc32",
    }
    impostor = client.with_keys(Keys(client.access.keys.access_key, secrets.token_hex(20)))
    with client.attempt("upload with a wrong secret"):
        reply = impostor.request("PUT", f"/{PROBE_BUCKET}/{key}", body=body, headers=headers)
        if reply.status >= 500 and reply.status != NO_ROOM:
            raise reply.error(client.hidden)
    if reply.status < 300:
        _delete(client, [key])
    return reply.status < 300


def read_witness(client: Client, path: str) -> bool:
    """False if there is none. MinIO answers 404 for an unknown KMS key too, so the code decides."""
    with client.attempt(path), tolerating("NoSuchKey", "NoSuchBucket"):
        compare(client.fetch("GET", f"/{path}"), _BODY)
        return True
    return False


def has_plain_witness(client: Client) -> bool:
    with client.attempt(PLAIN):
        return client.request("HEAD", f"/{PLAIN}", expect=(200, 404)).status == 200


def leave_witness(client: Client, path: str) -> None:
    """The encrypted one is left only where the server has a KMS."""
    headers = {"x-amz-server-side-encryption": "AES256"} if path == ENCRYPTED else {}
    with client.attempt(path):
        client.request("PUT", f"/{path}", body=_BODY, headers=headers, expect=(200, _NO_KMS))
