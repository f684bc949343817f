"""Restores users, groups, policies and service accounts from an export."""

import hmac
import io
import json
import time
import zipfile
from collections.abc import Collection, Mapping

from orchestrator.engines.admin import KeyState
from orchestrator.engines.minio.admin.api import call, sealed
from orchestrator.engines.minio.backup import unpacked
from orchestrator.model import Json
from orchestrator.model.migration import seconds_at
from orchestrator.model.provisioning import policy_label
from orchestrator.model.secrets import TenantSecrets
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError

_KINDS = {"users": "users", "svcaccts": "service accounts", "groups": "groups", "policies": "policies"}


def _policies(export: Json, kind: str, name: str) -> list[str]:
    return sorted(filter(None, export.get(f"{kind}_mappings", {}).get(name, {}).get("policy", "").split(",")))


def labels(export: Json) -> dict[str, str]:
    found = (
        (user, policy_label(name)) for user in export["users"] for name in _policies(export, "user", user)
    )
    return {user: label for user, label in found if label is not None}


def _unordered(value: object) -> object:
    """MinIO keeps a policy's lists as sets, and writes them in any order."""
    if isinstance(value, dict):
        return {name: _unordered(value[name]) for name in sorted(value)}
    return sorted(map(_unordered, value), key=repr) if isinstance(value, list) else value


def _rights(export: Json, kind: str, name: str) -> object:
    return _unordered([export["policies"].get(policy) for policy in _policies(export, kind, name)])


def keys(export: Json) -> dict[str, KeyState]:
    found, managed = {}, labels(export)
    for key, user in export["users"].items():
        groups = {
            name: (group.get("status"), _rights(export, "group", name))
            for name, group in export["groups"].items()
            if key in (group.get("members") or ())
        }
        if key not in managed:
            found[key] = KeyState(user["secretKey"], (user["status"], _rights(export, "user", key), groups))
    for key, account in export["svcaccts"].items():
        rights = account["status"], _unordered(account.get("sessionPolicy")), account.get("expiration")
        parent = "" if account["parent"] == export["root"] else account["parent"]
        found[key] = KeyState(account["secretKey"], rights, parent)
    return found


def _stand_in(secret: str, secrets: TenantSecrets) -> str:
    """An import enables every service account. One that is to be disabled gets its real secret only then."""
    return hmac.digest(secrets.salt.encode(), secret.encode(), "sha256").hex()[:40]


def _has_expired(account: Json) -> bool:
    return 0 < seconds_at(account.get("expiration") or "1970-01-01T00:00:00Z") < time.time() + 60


def _lacks_group(saved: Json, present: Json, name: str) -> bool:
    """One that is to be disabled is made bare first, and a kill may have left it so."""
    had, has = saved["groups"][name], present["groups"].get(name)
    if not has or had.get("status") != "disabled":
        return not has
    is_bare = not (has.get("members") or _policies(present, "group", name))
    return is_bare and (has.get("status") != "disabled" or bool(_policies(saved, "group", name)))


def _new(saved: Json, present: Json, secrets: TenantSecrets) -> dict[str, Json]:
    """By kind. A service account follows its parent to root, or to the user of the same label."""
    managed, taken = labels(saved), {present["root"], *present["users"], *present["svcaccts"]}
    owners = {saved["root"]: secrets.root} | {key: secrets.users.get(label) for key, label in managed.items()}
    accounts = {}
    for key, account in saved["svcaccts"].items():
        owner, held = owners.get(account["parent"]), present["svcaccts"].get(key, {})
        is_half_made = held.get("secretKey") == _stand_in(account["secretKey"], secrets)
        if (key not in taken or is_half_made) and (owner or account["parent"] not in owners):
            parent = owner.access_key if owner else account["parent"]
            accounts[key] = {
                **account,
                "parent": parent,
                "claims": {**(account.get("claims") or {}), "parent": parent},
            }
    return {
        "users": {key: user for key, user in saved["users"].items() if key not in {*managed, *taken}},
        "svcaccts": {key: account for key, account in accounts.items() if not _has_expired(account)},
        "groups": {
            name: group for name, group in saved["groups"].items() if _lacks_group(saved, present, name)
        },
        "policies": {
            name: policy
            for name, policy in saved["policies"].items()
            if name not in present["policies"] and policy_label(name) is None
        },
    }


def lacking(saved: Json, present: Json, secrets: TenantSecrets) -> dict[str, int]:
    return {_KINDS[kind]: len(new) for kind, new in _new(saved, present, secrets).items() if new}


def _import(client: Client, documents: Mapping[str, Json]) -> None:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, document in documents.items():
            archive.writestr(f"iam-assets/{name}.json", json.dumps(document))
    call(client, "PUT", "import-iam", {}, packed.getvalue())


def restore(
    client: Client, saved: Json, present: Json, revoked: Collection[str], secrets: TenantSecrets
) -> None:
    """Nothing that the tenant has is changed, but that groups regain the users that come back."""
    new = _new(saved, present, secrets)
    users = {
        key: {**user, "status": "disabled"} if key in revoked else user for key, user in new["users"].items()
    }
    groups = {}
    for name, group in saved["groups"].items():
        members = [member for member in group.get("members") or () if member in users]
        if members or name in new["groups"]:
            groups[name] = {**group, "members": members}
    accounts, disabled = dict(new["svcaccts"]), {}
    for key, account in new["svcaccts"].items():
        if account["status"] == "off" or {key, account["parent"]} & {*revoked} or key in present["svcaccts"]:
            disabled[key] = account["secretKey"]
            accounts[key] = {**account, "secretKey": _stand_in(account["secretKey"], secrets)}
    mappings = {kind: saved.get(f"{kind}_mappings", {}) for kind in ("user", "group")}
    rights = {name: mapping for name, mapping in mappings["group"].items() if name in new["groups"]}
    documents = {"policies": new["policies"], "users": users, "groups": groups, "svcaccts": accounts}
    documents["user_mappings"] = {key: mapping for key, mapping in mappings["user"].items() if key in users}
    for name in (name for name, group in new["groups"].items() if group.get("status") == "disabled"):
        _import(client, {"groups": {name: {"members": []}}})
        call(client, "PUT", "set-group-status", {"group": name, "status": "disabled"})
    _import(client, {**documents, "group_mappings": rights})
    for key, secret in disabled.items():
        change = {"newStatus": "off", "newSecretKey": secret, "newPolicy": accounts[key].get("sessionPolicy")}
        call(client, "POST", "update-service-account", {"accessKey": key}, sealed(client, change))
    now = {**unpacked(client.fetch("GET", "/minio/admin/v3/export-iam")), "root": present["root"]}
    if left := lacking(saved, now, secrets):
        raise ProbeError(f"the server did not take {', '.join(f'{n} {kind}' for kind, n in left.items())}")
