"""Multipart uploads under way in a pool. A drain makes them unusable as it begins."""

import hashlib
import posixpath
import re
import time
from base64 import urlsafe_b64decode
from collections import Counter
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from orchestrator.engines.minio.admin.api import ADMIN_TIMEOUT, drives_in, server_info
from orchestrator.engines.minio.admin.drive_files import matching
from orchestrator.engines.minio.admin.listed_objects import buckets
from orchestrator.s3.client import Client
from orchestrator.s3.documents import parse_xml

_FILE = re.compile(r"(?P<drive>.*)/\.minio\.sys/multipart/(?P<digest>\w+)/(?P<upload>[^/]+)/xl\.meta")


def _on_drives(client: Client, index: int, least: int) -> list[tuple[str, str]]:
    """The digest of each one's name, and its id. S3 lists neither all uploads, nor their pools."""
    urls = (urlsplit(d["endpoint"]) for d in drives_in(server_info(client)) if d["pool_index"] == index)
    drives = {f"{url.netloc}{unquote(url.path)}".lower() for url in urls}
    names = matching(client, ".minio.sys", "multipart/*/*/xl.meta").namelist()
    files = filter(None, map(_FILE.fullmatch, names))
    copies = Counter((file["digest"], file["upload"]) for file in files if file["drive"].lower() in drives)
    return [upload for upload, count in copies.items() if count >= least]


def _remembered_keys(client: Client, bucket: str) -> dict[str, str]:
    """By upload. A node lists those of all buckets that were begun through it, until it restarts."""
    keys = {}
    for node in parse_xml(client.fetch("GET", f"/{bucket}", {"uploads": ""})).iter("Upload"):
        upload = urlsafe_b64decode(node.findtext("UploadId", "") + "==").decode().partition(".")[2]
        keys[upload] = node.findtext("Key", "")
    return keys


def unfinished(clients: Sequence[Client], index: int, least: int) -> list[str]:
    """Names those that at least `least` drives of that pool hold. `clients` has one for each node."""
    with clients[0].attempt("multipart uploads", ADMIN_TIMEOUT):
        found = _on_drives(clients[0], index, least)
        present = buckets(clients[0]) if found else []
        if not present:
            return []
        keys = {u: key for client in clients for u, key in _remembered_keys(client, present[0]).items()}

    def title(digest: str, upload: str) -> str:
        for name in (posixpath.join(bucket, keys.get(upload, "")) for bucket in present):
            if hashlib.sha256(name.encode()).hexdigest() == digest:
                return name
        _, timed, began = upload.partition("x")
        moment = (
            time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(int(began) / 1e9)) if timed else "an unknown time"
        )
        return f"one begun at {moment} whose key the servers have forgotten"

    return sorted(title(*each) for each in found)
