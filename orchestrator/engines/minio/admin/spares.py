"""Spare copies, in the probe bucket, of what clients have overwritten during a move."""

import hashlib
from urllib.parse import quote

from orchestrator.engines.minio.admin.api import ADMIN_TIMEOUT
from orchestrator.engines.minio.admin.events import OWN_AGENT
from orchestrator.engines.minio.admin.listed_objects import modified_in
from orchestrator.engines.minio.admin.moved_objects import COPIED, keeping_time
from orchestrator.model import PROBE_BUCKET
from orchestrator.model.stored import SECOND, TAGS
from orchestrator.s3.client import Client

_KEPT = (*COPIED, "x-amz-server-side-encryption", "x-amz-website-redirect-location")
_SLOWEST = 5 << 20  # bytes a second


def _spare(name: str) -> str:
    return f"/{PROBE_BUCKET}/spares/{hashlib.sha256(name.encode()).hexdigest()}"


def _copy(client: Client, source: str, target: str, modified: int) -> bool:
    """False if the source is not the version of that time, or cannot be read without its client's key."""
    with client.attempt(timeout=ADMIN_TIMEOUT):
        head = client.request("HEAD", source, {"versionId": "null"}, expect=range(500))
        if head.status != 200 or modified_in(head.headers) != modified - modified % SECOND:
            return False
    headers = {n: v for n, v in head.headers.items() if n.startswith(_KEPT) and not n.startswith(TAGS)}
    # A plain copy drops Expires. Headers that are not ASCII cannot be signed, and only it keeps those.
    exact = all(map(str.isascii, headers.values()))
    headers = {n: v for n, v in headers.items() if v.isascii()} | keeping_time(modified)
    headers |= {
        "x-amz-copy-source": f"{quote(source)}?versionId=null",
        "x-amz-copy-source-if-match": head.headers["etag"],
        "x-amz-metadata-directive": "REPLACE" if exact else "COPY",
        "user-agent": OWN_AGENT,
    }
    with client.attempt(timeout=ADMIN_TIMEOUT + int(head.headers["content-length"]) / _SLOWEST):
        return client.request("PUT", target, headers=headers).status == 200


def save(client: Client, name: str, modified: int) -> bool:
    discard(client, name)  # an earlier one may lie in the pool that is moving, and would come back too
    return _copy(client, f"/{name}", _spare(name), modified)


def restore(client: Client, name: str, modified: int) -> bool:
    return _copy(client, _spare(name), f"/{name}", modified)


def delete_again(client: Client, name: str) -> None:
    with client.attempt(repr(name), ADMIN_TIMEOUT):
        client.fetch("DELETE", f"/{name}", headers={"user-agent": OWN_AGENT})


def discard(client: Client, name: str) -> None:
    with client.attempt(timeout=ADMIN_TIMEOUT):
        client.fetch("DELETE", _spare(name))
