"""Changes that no heal brings to a drive that missed them, and so are made again.

MinIO answers from the first drive of a set, so a version could lose its legal hold to a restart.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

from orchestrator.engines.minio.admin.api import ADMIN_TIMEOUT
from orchestrator.engines.minio.admin.moved_objects import put_tags
from orchestrator.model.stored import TAGS, StoredVersion
from orchestrator.s3.client import Client
from orchestrator.s3.documents import parse_xml
from orchestrator.s3.errors import ProbeError
from orchestrator.s3.signing import content_md5

_HOLD, _MODE, _UNTIL = (f"x-amz-object-lock-{name}" for name in ("legal-hold", "mode", "retain-until-date"))


def settings_name(bucket: str) -> str:
    return f".minio.sys/buckets/{bucket}/.metadata.bin"


def settings(clients: Sequence[Client], bucket: str) -> None:
    """They are all in one file. A change to any of them writes it anew, and has every node load it."""
    answers = defaultdict(list)
    for client in clients:
        with suppress(ProbeError), client.attempt(timeout=ADMIN_TIMEOUT):
            body = client.read_setting(bucket, "tagging")
            tags = parse_xml(body or b"<none/>").iter("Tag")
            answers[frozenset((tag.findtext("Key"), tag.findtext("Value")) for tag in tags)].append(
                (client, body)
            )
    # Each node answers from memory. One that started with too few current drives believes in no settings.
    for (client, body), *others in answers.values():
        if 2 * (1 + len(others)) > len(clients):
            with client.attempt(f"bucket {bucket}", ADMIN_TIMEOUT):
                client.write_setting(bucket, "tagging", body)


def headers(client: Client, version: StoredVersion, names: Collection[str]) -> None:
    path, which = f"/{version.name}", {"versionId": version.id}

    def put(setting: str, root: str, **fields: str) -> None:
        values = {tag: escape(version.headers.get(name, "")) for tag, name in fields.items()}
        inside = "".join(f"<{tag}>{value}</{tag}>" for tag, value in values.items() if value)
        body = f"<{root}>{inside}</{root}>".encode()
        sent = {"content-md5": content_md5(body), "x-amz-bypass-governance-retention": "true"}
        client.fetch("PUT", path, {setting: "", **which}, body=body, headers=sent)

    with client.attempt(repr(version.name), ADMIN_TIMEOUT):
        if _HOLD in names:
            put("legal-hold", "LegalHold", Status=_HOLD)
        if TAGS in names:
            put_tags(client, path, which, parse_qsl(version.headers.get(TAGS, ""), keep_blank_values=True))
        if _MODE in names or _UNTIL in names:  # last: the server refuses a date that has passed since
            put("retention", "Retention", Mode=_MODE, RetainUntilDate=_UNTIL)
