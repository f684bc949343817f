"""Objects as S3 shows them, and the rules that expire them."""

from collections.abc import Mapping
from datetime import datetime
from email.utils import parsedate_to_datetime
from urllib.parse import quote, unquote_plus, urlencode
from xml.etree.ElementTree import Element

from orchestrator.engines.minio.admin.api import ADMIN_TIMEOUT
from orchestrator.model.stored import SECOND, ExpiryRule
from orchestrator.s3.client import Client
from orchestrator.s3.documents import parse_xml
from orchestrator.s3.errors import ProbeError

_PAGE = 1000


def buckets(client: Client) -> list[str]:
    with client.attempt("list buckets", ADMIN_TIMEOUT):
        return [node.text or "" for node in parse_xml(client.fetch("GET", "/")).iter("Name")]


def list_names(client: Client, bucket: str, place: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    query = {"versions": "", "encoding-type": "url", "max-keys": str(_PAGE), **place}
    with client.attempt(f"bucket {bucket}", 6 * ADMIN_TIMEOUT):
        reply = client.request("GET", f"/{bucket}", query, expect=(200, 404))
        if reply.status == 404:
            return [], {}
        page = parse_xml(reply.body)
        keys = (node.findtext("Key", "") for node in page if node.tag in ("Version", "DeleteMarker"))
        names = [f"{bucket}/{unquote_plus(key)}" for key in dict.fromkeys(keys)]
        if page.findtext("IsTruncated") != "true":
            return names, {}
        following = {
            "key-marker": unquote_plus(page.findtext("NextKeyMarker", "")),
            "version-id-marker": page.findtext("NextVersionIdMarker") or "null",
        }
        if not following["key-marker"] or following == place:
            raise ProbeError("its listing stops short of the end")
        return names, following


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
