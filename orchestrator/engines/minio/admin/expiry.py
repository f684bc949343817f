"""A bucket's lifecycle rules. A move drops the versions that they have expired, and reports nothing."""

from datetime import datetime
from xml.etree.ElementTree import Element

from orchestrator.engines.minio.admin.api import ADMIN_TIMEOUT
from orchestrator.engines.minio.admin.moved_objects import bucket_setting
from orchestrator.model.stored import SECOND, ExpiryRule
from orchestrator.s3.client import Client, parse_xml


def expiry_rules(client: Client, bucket: str) -> list[ExpiryRule]:
    with client.attempt(f"bucket {bucket}", ADMIN_TIMEOUT):
        rules = parse_xml(bucket_setting(client, bucket, "lifecycle") or b"<none/>").iter("Rule")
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
