"""A bucket's S3 settings as documents, untouched by boto3, which drops the fields that it does not know."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from orchestrator.adapters.s3.client import Client, content_md5


def parse_xml(body: bytes) -> Element:
    root = ElementTree.fromstring(body)
    for node in root.iter():
        node.tag = node.tag.rpartition("}")[2]  # some replies have S3's namespace and some do not
    return root


def read_setting(client: Client, bucket: str, setting: str) -> bytes | None:
    """None when the bucket or the setting does not exist."""
    reply = client.request("GET", f"/{bucket}", {setting: ""})
    if reply.status not in (200, 204, 404):
        raise reply.error(client.hidden)
    return reply.body if reply.status == 200 else None


def write_setting(client: Client, bucket: str, setting: str, body: bytes | None) -> None:
    if body is None:
        reply = client.request("DELETE", f"/{bucket}", {setting: ""})
    else:
        headers = {"Content-MD5": content_md5(body)}
        reply = client.request("PUT", f"/{bucket}", {setting: ""}, body=body, headers=headers)
    if reply.status >= 300:
        raise reply.error(client.hidden)
