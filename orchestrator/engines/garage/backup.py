"""What a backup takes from Garage besides S3. Hosts run this."""

from __future__ import annotations

import json
from typing import Any

from orchestrator.engines.garage import ADMIN_PATH
from orchestrator.engines.garage.keys import admin_token
from orchestrator.model import Json
from orchestrator.model.backup import Call
from orchestrator.model.keys import Keys

HAS_VERSIONS = False


def _ask(call: Call, root: Keys, endpoint: str, **query: str) -> Any:
    token = {"authorization": f"Bearer {admin_token(root)}"}
    return json.loads(call("GET", f"{ADMIN_PATH}/v2/{endpoint}", query, token)[1])


def _readable(call: Call, root: Keys) -> dict[str, str]:
    """Their ids, by each name that root may use."""
    grants = _ask(call, root, "GetKeyInfo", id=root.access_key)["buckets"]
    readable = (grant for grant in grants if grant["permissions"]["read"])
    return {name: each["id"] for each in readable for name in (*each["globalAliases"], *each["localAliases"])}


def identities(call: Call, root: Keys) -> Json:
    ids = sorted({key["id"] for key in _ask(call, root, "ListKeys")} - {root.access_key})
    return {
        "keys": {each: _ask(call, root, "GetKeyInfo", id=each, showSecretKey="true") for each in ids},
        "bucket_names": {bucket: name for name, bucket in sorted(_readable(call, root).items())},
    }


def quota(call: Call, root: Keys, bucket: str) -> int | None:
    found = _readable(call, root).get(bucket)
    return _ask(call, root, "GetBucketInfo", id=found)["quotas"]["maxSize"] if found else None


def closed_buckets(call: Call, root: Keys) -> list[str]:
    """Garage has no true root, so another key may own a bucket alone."""
    buckets, readable = _ask(call, root, "ListBuckets"), set(_readable(call, root).values())
    return [
        next(iter([*each["globalAliases"], *(alias["alias"] for alias in each["localAliases"])]), each["id"])
        for each in buckets
        if each["id"] not in readable
    ]
