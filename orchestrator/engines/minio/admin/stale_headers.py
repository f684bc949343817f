"""Sets a version's legal hold, retention or tags again, which writes them to every drive."""

from collections.abc import Collection
from html import escape
from urllib.parse import parse_qsl

from orchestrator.engines.minio.admin.api import ADMIN_TIMEOUT
from orchestrator.engines.minio.admin.moved_objects import put_tags
from orchestrator.model.stored import LEGAL_HOLD, RETAIN_UNTIL, RETENTION_MODE, TAGS, StoredVersion
from orchestrator.s3.client import Client
from orchestrator.s3.signing import content_md5


def set_again(client: Client, version: StoredVersion, names: Collection[str]) -> None:
    """Each write also spreads the first drive's other headers, stale or not. So the locks go first."""
    path, which = f"/{version.name}", {"versionId": version.id}

    def put(setting: str, root: str, **headers: str) -> None:
        values = {tag: version.headers.get(name) for tag, name in headers.items()}
        inner = "".join(f"<{tag}>{escape(value)}</{tag}>" for tag, value in values.items() if value)
        body = f"<{root}>{inner}</{root}>".encode()
        sent = {"content-md5": content_md5(body), "x-amz-bypass-governance-retention": "true"}
        client.fetch("PUT", path, {setting: "", **which}, body=body, headers=sent)

    with client.attempt(repr(version.name), ADMIN_TIMEOUT):
        if LEGAL_HOLD in names:
            put("legal-hold", "LegalHold", Status=LEGAL_HOLD)
        if RETENTION_MODE in names or RETAIN_UNTIL in names:
            put("retention", "Retention", Mode=RETENTION_MODE, RetainUntilDate=RETAIN_UNTIL)
        if TAGS in names:
            put_tags(client, path, which, parse_qsl(version.headers.get(TAGS, ""), keep_blank_values=True))
