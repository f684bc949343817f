"""s3fleet's own lifecycle rules in a bucket. Other rules stay as they are.

`versions` says whether the server keeps old versions, which the rule must then expire too.
"""

from typing import Literal
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from orchestrator.model.provisioning import EXPIRY_RULE, UPLOAD_DAYS, UPLOADS_RULE
from orchestrator.s3.client import Client
from orchestrator.s3.documents import parse_xml


def read(client: Client, bucket: str, *, versions: bool) -> int | Literal["edited"] | None:
    rule = next((rule for rule in _rules(client, bucket) if rule.findtext("ID") == EXPIRY_RULE), None)
    if rule is None:
        return None
    days = int(rule.findtext("Expiration/Days") or 0)
    return days if _values(rule) == _values(_rule(days, versions)) else "edited"


def write(client: Client, bucket: str, days: int | None, *, versions: bool) -> None:
    _replace(client, bucket, EXPIRY_RULE, [_rule(days, versions)] if days else [])


def aborts_uploads(client: Client, bucket: str) -> bool:
    """By any rule for the whole bucket, so that its owner can choose another number of days."""
    return any(
        rule.findtext("Status") == "Enabled"
        and rule.find("AbortIncompleteMultipartUpload") is not None
        and not any(_values(limit) for limit in (*rule.findall("Filter"), *rule.findall("Prefix")))
        for rule in _rules(client, bucket)
    )


def abort_old_uploads(client: Client, bucket: str) -> None:
    rule = ElementTree.fromstring(
        f"<Rule><ID>{UPLOADS_RULE}</ID><Status>Enabled</Status><Filter><Prefix/></Filter>"
        f"<AbortIncompleteMultipartUpload><DaysAfterInitiation>{UPLOAD_DAYS}</DaysAfterInitiation>"
        "</AbortIncompleteMultipartUpload></Rule>"
    )
    _replace(client, bucket, UPLOADS_RULE, [rule])


def _replace(client: Client, bucket: str, name: str, own: list[Element]) -> None:
    rules = Element("LifecycleConfiguration")
    rules.extend([*(rule for rule in _rules(client, bucket) if rule.findtext("ID") != name), *own])
    client.write_setting(bucket, "lifecycle", ElementTree.tostring(rules) if len(rules) else None)


def _rule(days: int, versions: bool) -> Element:
    # In a versioned bucket, Expiration only hides an object; the second action frees its space.
    old = (
        f"<NoncurrentVersionExpiration><NoncurrentDays>{days}</NoncurrentDays></NoncurrentVersionExpiration>"
    )
    return ElementTree.fromstring(
        f"<Rule><ID>{EXPIRY_RULE}</ID><Status>Enabled</Status><Filter><Prefix/></Filter>"
        f"<Expiration><Days>{days}</Days></Expiration>{old if versions else ''}</Rule>"
    )


def _values(rule: Element) -> set[tuple[str, str]]:
    return {(node.tag, node.text) for node in rule.iter() if node.text and node.text.strip()}


def _rules(client: Client, bucket: str) -> list[Element]:
    body = client.read_setting(bucket, "lifecycle")
    return parse_xml(body).findall("Rule") if body else []
