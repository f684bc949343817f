"""Marks a move as not yet proved, in the tenant itself, where every checkout sees it.

They are tags of the probe bucket. Nodes hold those in memory, so they can be read while a pool is down.
"""

from orchestrator.engines.minio.admin.api import ADMIN_TIMEOUT
from orchestrator.engines.minio.admin.moved_objects import bucket_setting, put_tags
from orchestrator.model.spec import PROBE_BUCKET
from orchestrator.s3.client import Client, parse_xml
from orchestrator.s3.probe import create_bucket


def unproved(client: Client) -> dict[str, str]:
    with client.attempt(f"bucket {PROBE_BUCKET}", ADMIN_TIMEOUT):
        tags = parse_xml(bucket_setting(client, PROBE_BUCKET, "tagging") or b"<none/>").iter("Tag")
        return {tag.findtext("Key", ""): tag.findtext("Value", "") for tag in tags}


def mark(client: Client, move: str, token: str | None) -> None:
    marks = unproved(client)
    if marks.get(move) == token:
        return
    with client.attempt(f"bucket {PROBE_BUCKET}", ADMIN_TIMEOUT):
        create_bucket(client, PROBE_BUCKET)
        if pairs := [(name, value) for name, value in {**marks, move: token}.items() if value]:
            put_tags(client, f"/{PROBE_BUCKET}", {}, pairs)
        else:
            client.fetch("DELETE", f"/{PROBE_BUCKET}", {"tagging": ""})
