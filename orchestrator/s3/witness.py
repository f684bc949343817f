"""Two small objects that a deploy leaves for good, so that reading them proves that old data reads."""

import hashlib

from orchestrator.model.spec import PROBE_BUCKET
from orchestrator.s3.client import Client
from orchestrator.s3.errors import tolerating
from orchestrator.s3.probe import compare

PLAIN, ENCRYPTED = (f"{PROBE_BUCKET}/witness/{kind}" for kind in ("plain", "encrypted"))
# Large enough that Garage does not keep it among the metadata.
_BODY = hashlib.shake_128(b"s3fleet").digest(4096)
_NO_KMS = 501


def read_witness(client: Client, path: str) -> bool:
    """False if there is none. MinIO answers 404 for an unknown KMS key too, so the code decides."""
    with client.attempt(path), tolerating("NoSuchKey", "NoSuchBucket"):
        compare(client.fetch("GET", f"/{path}"), _BODY)
        return True
    return False


def has_plain_witness(client: Client) -> bool:
    with client.attempt(PLAIN):
        return client.request("HEAD", f"/{PLAIN}").status != 404


def leave_witness(client: Client, path: str) -> None:
    """The encrypted one is left only where the server has a KMS."""
    headers = {"x-amz-server-side-encryption": "AES256"} if path == ENCRYPTED else {}
    with client.attempt(path):
        client.request("PUT", f"/{path}", body=_BODY, headers=headers, expect=(200, _NO_KMS))
