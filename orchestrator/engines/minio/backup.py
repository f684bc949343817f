"""What a backup takes from MinIO besides S3. Hosts run this."""

from __future__ import annotations

import io
import json
import zipfile
from pathlib import PurePath

from orchestrator.model import Json
from orchestrator.model.backup import Call
from orchestrator.model.keys import Keys
from orchestrator.s3.errors import NOT_UNDERSTOOD, ProbeError

HAS_VERSIONS = True
_ADMIN = "/minio/admin/v3"


def unpacked(export: bytes) -> Json:
    """Each file's document, by its bare name."""
    try:
        with zipfile.ZipFile(io.BytesIO(export)) as archive:
            return {PurePath(name).stem: json.loads(archive.read(name)) or {} for name in archive.namelist()}
    except (zipfile.BadZipFile, ValueError):
        raise ProbeError(NOT_UNDERSTOOD) from None


def identities(call: Call, root: Keys) -> Json:
    return unpacked(call("GET", f"{_ADMIN}/export-iam", {}, {})[1])


def quota(call: Call, root: Keys, bucket: str) -> int | None:
    found = json.loads(call("GET", f"{_ADMIN}/get-bucket-quota", {"bucket": bucket}, {})[1])
    return found.get("size") or found.get("quota") or None


def closed_buckets(call: Call, root: Keys) -> list[str]:
    return []
