"""A bucket's S3 settings as documents, untouched by boto3, which drops the fields that it does not know."""

from orchestrator.s3.client import Client, content_md5


def read_setting(client: Client, bucket: str, setting: str) -> bytes | None:
    """None when the bucket or the setting does not exist."""
    reply = client.request("GET", f"/{bucket}", {setting: ""})
    if reply.status not in (200, 204, 404):
        raise reply.error(client.hidden)
    return reply.body if reply.status == 200 else None


def write_setting(client: Client, bucket: str, setting: str, body: bytes | None) -> None:
    if body is None:
        client.fetch("DELETE", f"/{bucket}", {setting: ""})
    else:
        client.fetch(
            "PUT", f"/{bucket}", {setting: ""}, body=body, headers={"Content-MD5": content_md5(body)}
        )
