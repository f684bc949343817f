"""MinIO drops an object's tags and Expires when it moves it between pools. This puts them back."""

import json
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from email.utils import formatdate
from typing import Any
from urllib.parse import parse_qsl, quote

from orchestrator.engines.minio.admin.api import ADMIN_TIMEOUT, call, read_encrypted, unzipped
from orchestrator.engines.minio.admin.events import OWN_AGENT
from orchestrator.engines.minio.admin.listed_objects import modified_in, read_tags
from orchestrator.model.stored import EXPIRES, SECOND, TAGS, StoredVersion
from orchestrator.s3.client import Client
from orchestrator.s3.documents import parse_xml, tagging
from orchestrator.s3.errors import tolerating
from orchestrator.s3.signing import content_md5

_TAG_CONDITION = "existingobjecttag"
COPIED = (
    *("content-type", "content-encoding", "content-language", "content-disposition", "cache-control"),
    *("x-amz-storage-class", "x-amz-meta-", TAGS, EXPIRES),
)
_HARMLESS = ("inline-data", "actual-size", "crc", "data-mov", "erasure-upgraded", "tagging-timestamp")


def _names_tags(policy: object) -> bool:
    return _TAG_CONDITION in json.dumps(policy).lower()


def tags_guard(client: Client, bucket: str) -> bool:
    with client.attempt("policies", ADMIN_TIMEOUT):
        return _names_tags(json.loads(client.read_setting(bucket, "policy") or b"{}"))


def tags_guard_identities(client: Client) -> bool:
    with client.attempt("policies", ADMIN_TIMEOUT):
        return any(map(_names_tags, _identities_policies(client)))


def _identities_policies(client: Client) -> Iterator[object]:
    yield call(client, "GET", "list-canned-policies", {})
    export = unzipped(client.fetch("GET", "/minio/admin/v3/export-iam"))
    for account in json.loads(export.read("iam-assets/svcaccts.json")).values():
        yield account.get("sessionPolicy")
    users = _decrypted(client, "list-access-keys-bulk", {"listType": "sts-only", "all": "true"})
    for session in (session for user in users.values() for session in user.get("stsKeys") or ()):
        yield _decrypted(client, "temporary-account-info", {"accessKey": session["accessKey"]}).get("policy")


def _decrypted(client: Client, path: str, query: Mapping[str, str]) -> Any:
    """Empty for a session that has ended since, and from a release that lacks the call."""
    with tolerating(404, 426):
        return json.loads(read_encrypted(client, path, list(query.items())))
    return {}


def _compresses(client: Client) -> bool:
    query = [("key", "compression"), ("subSys", "")]
    settings = read_encrypted(client, "get-config-kv", query).decode()  # with its variables, as comments
    variables = re.findall(r"(?:ENABLE|COMPRESS)=(\w+)", settings)
    return "enable=off" not in settings or any(value != "off" for value in variables)  # `on` is left out


def rewrites_in_place(client: Client, bucket: str) -> bool:
    """Otherwise a copy onto itself would lock or encrypt a version, call it compressed, or not find it."""
    with client.attempt(f"bucket {bucket}", ADMIN_TIMEOUT):
        if any(client.read_setting(bucket, name) for name in ("object-lock", "encryption")):
            return False
        if _compresses(client):
            return False
        versioning = parse_xml(client.read_setting(bucket, "versioning") or b"<none/>")
        return versioning.findtext("Status") != "Suspended" and all(n.tag == "Status" for n in versioning)


def is_plain(version: StoredVersion) -> bool:
    """Whether a copy onto itself can repeat all that it has."""
    names = (name for name in (*version.headers, *version.internal) if name != "etag")
    known = all(name.startswith(COPIED) or name.endswith(_HARMLESS) for name in names)
    return known and version.size <= 5 << 30 and all(map(str.isascii, version.headers.values()))


def touch(client: Client, name: str) -> None:
    with client.attempt(repr(name), ADMIN_TIMEOUT):
        client.request("HEAD", f"/{name}")


def put_tags(client: Client, path: str, query: Mapping[str, str], pairs: Iterable[tuple[str, str]]) -> None:
    body = tagging(pairs).encode()
    headers = {"content-md5": content_md5(body), "user-agent": OWN_AGENT}
    client.fetch("PUT", path, {"tagging": "", **query}, body=body, headers=headers)


def keeping_time(modified: int) -> dict[str, str]:
    seconds, nanoseconds = divmod(modified, SECOND)
    moment = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
    return {"x-minio-source-mtime": f"{moment}.{nanoseconds:09}Z"}


def put_back(client: Client, version: StoredVersion, lost: Mapping[str, str]) -> None:
    """Keeps the version's id, time and ETag. Leaves alone what a client has just replaced or tagged."""
    path, which = f"/{version.name}", {"versionId": version.id}
    with client.attempt(repr(version.name), ADMIN_TIMEOUT):
        now = client.request("HEAD", path, which, expect=(200, 400, 404, 405))  # 400: it wants its own key
        is_replaced = now.status == 200 and modified_in(now.headers) // SECOND != version.modified // SECOND
        if now.status > 400 or is_replaced:
            return
        if TAGS in lost and not read_tags(client, version.name, version.id):
            put_tags(client, path, which, parse_qsl(lost[TAGS], keep_blank_values=True))
        if EXPIRES in lost:
            headers = {n: v for n, v in {**version.headers, **lost}.items() if n.startswith(COPIED)}
            headers.pop(TAGS, None)  # the copy keeps them
            # With a new time, an old version would become the current one.
            headers |= keeping_time(version.modified) | {
                "x-amz-copy-source": f"{quote(path)}?versionId={version.id}",
                "x-amz-copy-source-if-match": version.headers.get("etag", ""),
                "x-amz-copy-source-if-unmodified-since": formatdate(version.modified // SECOND, usegmt=True),
                "x-amz-metadata-directive": "REPLACE",
                "user-agent": OWN_AGENT,
            }
            client.fetch("PUT", path, which, headers=headers)
