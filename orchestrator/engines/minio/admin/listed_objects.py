"""Versions as S3 shows them, without their pools, and the rules that expire them."""

from collections.abc import Mapping
from datetime import datetime
from email.utils import parsedate_to_datetime
from urllib.parse import quote, unquote_plus, urlencode
from xml.etree.ElementTree import Element

from orchestrator.engines.minio.admin.api import ADMIN_TIMEOUT
from orchestrator.model.stored import EXPIRES, SECOND, TAGS, UNKNOWN_POOL, ExpiryRule, StoredVersion
from orchestrator.s3.client import Client
from orchestrator.s3.documents import parse_xml
from orchestrator.s3.errors import ProbeError

_PAGE = 1000
_UNSEEN = ("unseen",)  # S3 does not show the server's own notes, so no version counts as plain


def buckets(client: Client) -> list[str]:
    with client.attempt("list buckets", ADMIN_TIMEOUT):
        return [node.text or "" for node in parse_xml(client.fetch("GET", "/")).iter("Name")]


def list_versions(
    client: Client, bucket: str, place: dict[str, str]
) -> tuple[list[StoredVersion], dict[str, str]]:
    """A page, without headers, and the place of the next if there is one. Times are whole seconds."""
    query = {"versions": "", "encoding-type": "url", "max-keys": str(_PAGE), **place}
    with client.attempt(f"bucket {bucket}", 6 * ADMIN_TIMEOUT):
        reply = client.request("GET", f"/{bucket}", query, expect=(200, 404))
        if reply.status == 404:
            return [], {}
        page = parse_xml(reply.body)
        versions = [_listed(bucket, node) for node in page if node.tag in ("Version", "DeleteMarker")]
        if page.findtext("IsTruncated") != "true":
            return versions, {}
        following = {
            "key-marker": unquote_plus(page.findtext("NextKeyMarker", "")),
            "version-id-marker": page.findtext("NextVersionIdMarker") or "null",
        }
        if not following["key-marker"] or following == place:
            raise ProbeError("its listing stops short of the end")
        return versions, following


def _listed(bucket: str, node: Element) -> StoredVersion:
    name, version = f"{bucket}/{unquote_plus(node.findtext('Key', ''))}", node.findtext("VersionId", "null")
    modified = int(datetime.fromisoformat(node.findtext("LastModified", "")).timestamp()) * SECOND
    deleted, size = node.tag == "DeleteMarker", int(node.findtext("Size") or 0)
    return StoredVersion(name, version, modified, deleted, size, {}, _UNSEEN, UNKNOWN_POOL, whole=True)


def read_tags(client: Client, name: str, version: str) -> str:
    """As the drives hold them. Empty for a version that is gone."""
    with client.attempt(repr(name), ADMIN_TIMEOUT):
        query = {"tagging": "", "versionId": version}
        reply = client.request("GET", f"/{name}", query, expect=(200, 404, 405))
        if reply.status != 200:
            return ""
        tags = parse_xml(reply.body).iter("Tag")
        pairs = sorted((tag.findtext("Key", ""), tag.findtext("Value", "")) for tag in tags)
        return urlencode(pairs, quote_via=quote)


def modified_in(headers: Mapping[str, str]) -> int:
    return int(parsedate_to_datetime(headers["last-modified"]).timestamp()) * SECOND


def read_version(client: Client, name: str, version: str, modified: int) -> StoredVersion | None:
    """`modified` stands in where the server gives no time, as for a delete marker."""
    with client.attempt(repr(name), ADMIN_TIMEOUT):
        reply = client.request("HEAD", f"/{name}", {"versionId": version}, expect=(200, 400, 404, 405))
        deleted, sealed = reply.status == 405, reply.status == 400  # 400: it wants its client's own key
        if reply.status == 404:
            return None
        shown, headers = reply.headers, {}
        if reply.status == 200:
            modified = modified_in(shown)
            headers[EXPIRES] = shown.get(EXPIRES, "")
        if sealed or shown.get("x-amz-tagging-count", "0") != "0":
            headers[TAGS] = read_tags(client, name, version)
        size, held = int(shown.get("content-length", 0)), {n: v for n, v in headers.items() if v}
        return StoredVersion(name, version, modified, deleted, size, held, _UNSEEN, UNKNOWN_POOL, whole=True)


def expiry_rules(client: Client, bucket: str) -> list[ExpiryRule]:
    """A move drops the versions that they have expired, and reports nothing."""
    with client.attempt(f"bucket {bucket}", ADMIN_TIMEOUT):
        rules = parse_xml(client.read_setting(bucket, "lifecycle") or b"<none/>").iter("Rule")
        return [_rule(bucket, rule) for rule in rules if rule.findtext("Status") == "Enabled"]


def _rule(bucket: str, rule: Element) -> ExpiryRule:
    def number(path: str) -> int | None:
        return int(rule.findtext(path) or 0) or None

    date = rule.findtext("Expiration/Date")
    newer = number("NoncurrentVersionExpiration/NewerNoncurrentVersions")
    return ExpiryRule(
        prefix=f"{bucket}/" + "".join(node.text or "" for node in rule.iter("Prefix")),
        tags=frozenset(
            (t.findtext("Key", ""), t.findtext("Value", "")) for t in rule.iter("Tag") if t.findtext("Key")
        ),
        larger_than=number(".//ObjectSizeGreaterThan"),
        smaller_than=number(".//ObjectSizeLessThan"),
        date=int(datetime.fromisoformat(date).timestamp()) * SECOND if date else None,
        days=number("Expiration/Days"),
        noncurrent_days=number("NoncurrentVersionExpiration/NoncurrentDays") or (0 if newer else None),
        newer_kept=newer or 0,
    )
