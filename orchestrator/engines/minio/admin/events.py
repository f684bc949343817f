"""What clients do to objects, as every node reports it. The server's own moves are not among it."""

import json
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from typing import Any

from orchestrator.engines.minio.admin.api import ADMIN_TIMEOUT
from orchestrator.engines.minio.admin.listed_objects import read_tags
from orchestrator.model.stored import SECOND, Happening
from orchestrator.s3.client import Client
from orchestrator.s3.pool import Reply

OWN_AGENT = "s3fleet-move"
_EVENTS = ("s3:ObjectCreated:*", "s3:ObjectRemoved:*", "s3:BucketRemoved:*")
_WRITES = ("Put", "Post", "Copy", "CompleteMultipartUpload")
_DELETES = ("Delete", "DeleteMarkerCreated")  # the second also when a marker is deleted


def listen(client: Client) -> Iterator[Happening | None]:
    """Yields None twice a second while the server listens."""
    with client.attempt("listening for changes", ADMIN_TIMEOUT):
        response = client.stream("/", [("events", name) for name in _EVENTS])
        with closing(response):
            if response.status != 200:
                raise Reply(response.status, response.read()).error(client.hidden)
            rest = b""
            for chunk in response.chunks():
                *lines, rest = (rest + chunk).lstrip().split(b"\n")
                for line in filter(bytes.strip, lines):
                    for record in json.loads(line)["Records"] or ():
                        yield _happening(client, record)
                yield None


def _happening(client: Client, record: Any) -> Happening | None:
    _, family, action = record["eventName"].split(":")
    bucket, which = record["s3"]["bucket"]["name"], record["s3"]["object"]
    key = which["key"].removesuffix("__XLDIR__") + "/" * which["key"].endswith("__XLDIR__")
    name, version = f"{bucket}/{key}", which.get("versionId") or "null"
    milliseconds = round(datetime.fromisoformat(record["eventTime"]).timestamp() * 1000)
    at = (milliseconds + 1) * SECOND // 1000  # the server rounds down
    if record["source"].get("userAgent") == OWN_AGENT:
        return None
    if family == "BucketRemoved":
        return Happening("emptied", f"{bucket}/", None, at)
    if action == "DeleteAllVersions":
        return Happening("deleted", name, None, at)
    if action in _DELETES:
        return Happening("deleted", name, version, at)
    if action in _WRITES:
        return Happening("written", name, version, int(which["sequencer"], 16))  # the version's own time
    if action == "DeleteTagging":
        return Happening("tagged", name, version, at, "")
    if action == "PutTagging":  # the event lacks the tags, and the version may move at any moment
        return Happening("tagged", name, version, at, read_tags(client, name, version) or None)
    return None
