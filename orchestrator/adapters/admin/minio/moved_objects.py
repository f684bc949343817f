"""MinIO drops an object's tags and Expires when it moves it between pools. This puts them back."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import formatdate
from html import escape
from urllib.parse import parse_qsl, quote

from orchestrator.adapters.admin.minio.api import ADMIN_TIMEOUT, call, sdk
from orchestrator.adapters.s3.client import Client, content_md5, parse_xml
from orchestrator.model.stored import EXPIRES, TAGS, StoredVersion

_TAG_CONDITION = "existingobjecttag"
_COPIED = (
    *("content-type", "content-encoding", "content-language", "content-disposition", "cache-control"),
    *("x-amz-storage-class", "x-amz-meta-", TAGS, EXPIRES),
)
_HARMLESS = ("inline-data", "actual-size", "crc", "data-mov", "erasure-upgraded", "tagging-timestamp")


def _setting(client: Client, bucket: str, name: str) -> bytes:
    reply = client.request("GET", f"/{bucket}", {name: ""})
    if reply.status not in (200, 404):
        raise reply.error(client.hidden)
    return reply.body if reply.status == 200 else b""


def tags_guard(client: Client, bucket: str) -> bool:
    with client.attempt("policies", ADMIN_TIMEOUT):
        policies = [call(client, "GET", "list-canned-policies", {})]
        policies.append(json.loads(_setting(client, bucket, "policy") or b"{}"))
        return _TAG_CONDITION in json.dumps(policies).lower()


def _compresses(client: Client) -> bool:
    settings = sdk(client).config_get("compression")  # with its variables, as comments
    variables = re.findall(r"(?:ENABLE|COMPRESS)=(\w+)", settings)
    return "enable=off" not in settings or any(value != "off" for value in variables)  # `on` is left out


def rewrites_in_place(client: Client, bucket: str) -> bool:
    """Otherwise a copy onto itself would lock or encrypt a version, call it compressed, or not find it."""
    with client.attempt(f"bucket {bucket}", ADMIN_TIMEOUT):
        if (
            _setting(client, bucket, "object-lock")
            or _setting(client, bucket, "encryption")
            or _compresses(client)
        ):
            return False
        versioning = parse_xml(_setting(client, bucket, "versioning") or b"<none/>")
        return versioning.findtext("Status") != "Suspended" and all(n.tag == "Status" for n in versioning)


def is_plain(version: StoredVersion) -> bool:
    """Whether a copy onto itself can repeat all that it has."""
    names = (name for name in (*version.headers, *version.internal) if name != "etag")
    known = all(name.startswith(_COPIED) or name.endswith(_HARMLESS) for name in names)
    return known and version.size <= 5 << 30 and all(map(str.isascii, version.headers.values()))


def put_back(client: Client, version: StoredVersion, lost: Mapping[str, str]) -> None:
    """Keeps the version's id, time and ETag."""
    path, which = f"/{version.name}", {"versionId": version.id}
    with client.attempt(repr(version.name), ADMIN_TIMEOUT):
        if TAGS in lost:
            pairs = parse_qsl(lost[TAGS], keep_blank_values=True)
            tags = "".join(f"<Tag><Key>{escape(k)}</Key><Value>{escape(v)}</Value></Tag>" for k, v in pairs)
            body = f"<Tagging><TagSet>{tags}</TagSet></Tagging>".encode()
            digest = {"content-md5": content_md5(body)}
            client.fetch("PUT", path, {"tagging": "", **which}, body=body, headers=digest)
        if EXPIRES in lost:
            headers = {n: v for n, v in {**version.headers, **lost}.items() if n.startswith(_COPIED)}
            headers.pop(TAGS, None)  # the copy keeps them
            seconds, nanoseconds = divmod(version.modified, 10**9)
            moment = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
            headers |= {
                # With a new time, an old version would become the current one.
                "x-minio-source-mtime": f"{moment}.{nanoseconds:09}Z",
                "x-amz-copy-source": f"{quote(path)}?versionId={version.id}",
                "x-amz-copy-source-if-match": version.headers.get("etag", ""),
                "x-amz-copy-source-if-unmodified-since": formatdate(seconds, usegmt=True),
                "x-amz-metadata-directive": "REPLACE",
            }
            client.fetch("PUT", path, which, headers=headers)
