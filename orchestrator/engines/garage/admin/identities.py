"""Restores the keys that were made through Garage's admin API, with their grants."""

from collections.abc import Collection

from orchestrator.engines.admin import KeyState
from orchestrator.engines.garage.admin.access import ROOT, bucket_ids
from orchestrator.engines.garage.admin.api import call
from orchestrator.model import Json
from orchestrator.model.provisioning import policy_label
from orchestrator.model.secrets import TenantSecrets
from orchestrator.s3.client import Client
from orchestrator.s3.errors import tolerating

_UNFINISHED = "s3fleet-restoring"
_LONG_AGO = "2000-01-01T00:00:00Z"  # Garage disables a key by its expiry


def labels(export: Json) -> dict[str, str]:
    return {key: label for key, info in export["keys"].items() if (label := policy_label(info["name"]))}


def _state(export: Json, info: Json) -> KeyState:
    held = {grant["id"]: grant["permissions"] for grant in info["buckets"]}
    grants = tuple((bucket, held.get(bucket)) for bucket in export["bucket_names"])
    return KeyState(info["secretAccessKey"], (info["expiration"], info["permissions"]), grants=grants)


def keys(export: Json) -> dict[str, KeyState]:
    return {
        key: _state(export, info)
        for key, info in export["keys"].items()
        if info["name"] not in (ROOT, _UNFINISHED) and not policy_label(info["name"])
    }


def _new(saved: Json, present: Json) -> list[str]:
    taken = {present["root"], *(key for key, info in present["keys"].items() if info["name"] != _UNFINISHED)}
    return sorted(keys(saved).keys() - taken)


def lacking(saved: Json, present: Json, secrets: TenantSecrets) -> dict[str, int]:
    return {"keys": len(new)} if (new := _new(saved, present)) else {}


def restore(
    client: Client, saved: Json, present: Json, revoked: Collection[str], secrets: TenantSecrets
) -> None:
    """Each gets its expiry before any right, and its name last."""
    ids = bucket_ids(client)
    for key in _new(saved, present):
        info = saved["keys"][key]
        if key not in present["keys"]:
            body = {"accessKeyId": key, "secretAccessKey": info["secretAccessKey"], "name": _UNFINISHED}
            with tolerating(409):  # it was deleted here, and Garage never takes one again
                call(client, "ImportKey", body)
            if not any(each["id"] == key for each in call(client, "ListKeys")):
                continue
        if expiry := _LONG_AGO if key in revoked else info["expiration"]:
            call(client, "UpdateKey", {"expiration": expiry}, id=key)
        for grant in info["buckets"]:
            if found := ids.get(saved["bucket_names"].get(grant["id"])):
                which = {"bucketId": found[0], "accessKeyId": key}
                call(client, "AllowBucketKey", {**which, "permissions": grant["permissions"]})
                for alias in grant["localAliases"]:
                    call(client, "AddBucketAlias", {**which, "localAlias": alias})
        call(client, "UpdateKey", {"name": info["name"], "allow": info["permissions"]}, id=key)
