"""Reads and changes the users and policies that s3fleet manages."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Literal

from orchestrator.engines.minio.admin.api import call, read_encrypted, sealed
from orchestrator.model.keys import Keys
from orchestrator.model.provisioning import (
    METRICS,
    ConfineUser,
    Document,
    LiveUser,
    PutPolicy,
    PutUser,
    RemovePolicy,
    RemoveUser,
    RetiredPolicy,
    UserStep,
    keys_by_label,
    policy_label,
    policy_name,
)
from orchestrator.model.secrets import TenantSecrets
from orchestrator.model.spec import Tenant
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError, tolerating


def read(
    client: Client, tenant: Tenant, secrets: TenantSecrets
) -> tuple[dict[str, LiveUser], tuple[RetiredPolicy, ...]]:
    current = {
        label: keys for label, keys in keys_by_label(secrets).items() if label in (METRICS, *tenant.users)
    }
    policies = _policies(client, {policy_name(label, keys.access_key) for label, keys in current.items()})
    users = {}
    for label, keys in current.items():
        users[label] = _read_user(client, keys, policies.pop(policy_name(label, keys.access_key), None))
    others = {name: owner for name in sorted(policies) if (owner := policy_label(name)) is not None}
    in_use = {keys.access_key for keys in current.values()}
    return users, _read_retired(client, others, in_use) if others else ()


def _policies(client: Client, wanted: set[str]) -> dict[str, Document]:
    with tolerating("InternalError"):
        return dict(call(client, "GET", "list-canned-policies", {}))
    # One policy with NotAction, whoever made it, breaks the listing. Ours are then read one by one.
    users = _users(client)
    attached = {name for user in users.values() for name in user.get("policyName", "").split(",")}
    policies: dict[str, Document] = {}
    for name in wanted | {name for name in attached if policy_label(name) is not None}:
        try:
            policies[name] = call(client, "GET", "info-canned-policy", {"name": name})
        except ProbeError as error:
            if error.code == "InternalError":
                policies[name] = {}  # it is the unreadable one
            elif error.code != "XMinioAdminNoSuchPolicy":
                raise
    return policies


def policy_warnings(client: Client) -> tuple[str, ...]:
    with tolerating("InternalError"):
        call(client, "GET", "list-canned-policies", {})
        return ()
    names = sorted(name for name in _holders(client, ()) if _is_unreadable(client, name))
    which = f"policy {', '.join(names)}" if names else "a policy that is attached to nobody"
    return (
        f"MinIO cannot read {which}, as happens with `NotAction`. Users' uploads can fail, and a restart "
        "makes it worse. Rewrite it with `Action`, or remove it",
    )


def _is_unreadable(client: Client, policy: str) -> bool:
    try:
        call(client, "GET", "info-canned-policy", {"name": policy})
    except ProbeError as error:
        return error.code == "InternalError"
    return False


def _read_user(client: Client, keys: Keys, policy: Document | None) -> LiveUser:
    login: Literal["works", "disabled", "other-secret"] = "works"
    try:
        # A user may ask about itself, and the answer proves its secret too.
        info = call(client.with_keys(keys), "GET", "user-info", {"accessKey": keys.access_key})
    except ProbeError as refusal:
        if refusal.kind != "denied":
            raise
        try:
            info = call(client, "GET", "user-info", {"accessKey": keys.access_key})
        except ProbeError as error:
            if error.code != "XMinioAdminNoSuchUser":
                raise
            return LiveUser("absent", policy)
        if info["status"] != "enabled":
            login = "disabled"
        elif refusal.code != "AccessDenied":  # which means that its own policy forbids the question
            login = "other-secret"
    attached = frozenset(filter(None, info.get("policyName", "").split(",")))
    return LiveUser(login, policy, attached, tuple(sorted(info.get("memberOf") or ())))


def _users(client: Client) -> Any:
    return json.loads(read_encrypted(client, "list-users"))


def access_keys(client: Client) -> set[str]:
    return set(_users(client))


def _holders(client: Client, policies: Iterable[str]) -> dict[str, Any]:
    """The users and groups of each of these policies, or with none, of each that has any."""
    entities = read_encrypted(client, "idp/builtin/policy-entities", [("policy", name) for name in policies])
    return {each["policy"]: each for each in json.loads(entities).get("policyMappings") or ()}


def _read_retired(client: Client, labels: dict[str, str], in_use: set[str]) -> tuple[RetiredPolicy, ...]:
    others, holders = access_keys(client) - in_use, _holders(client, labels)
    retired = []
    for name, label in labels.items():
        owner = next((key for key in others if policy_name(label, key) == name), None)
        held = holders.get(name, {})
        borrowed = held.get("groups") or set(held.get("users") or ()) - in_use - {owner}
        retired.append(RetiredPolicy(name, label, owner, bool(borrowed)))
    return tuple(retired)


def apply(client: Client, step: UserStep, secrets: TenantSecrets) -> None:
    keys = keys_by_label(secrets)
    match step:
        case PutPolicy(label, document):
            name = policy_name(label, keys[label].access_key)
            call(client, "PUT", "add-canned-policy", {"name": name}, dict(document))
        case PutUser(label):
            user = sealed(client, {"status": "enabled", "secretKey": keys[label].secret_key})
            call(client, "PUT", "add-user", {"accessKey": keys[label].access_key}, user)
        case ConfineUser(label, groups):
            access_key = keys[label].access_key
            name = policy_name(label, access_key)
            link = {"policyName": name, "userOrGroup": access_key, "isGroup": "false"}
            call(client, "PUT", "set-user-or-group-policy", link)
            for group in groups:
                leaving = {"group": group, "members": [access_key], "isRemove": True}
                call(client, "PUT", "update-group-members", {}, leaving)
        case RemoveUser(_, access_key):
            # MINIO_FS_OSYNC syncs this write and not the delete, so a power cut revives only a disabled user.
            with suppress(ProbeError):
                call(client, "PUT", "set-user-status", {"accessKey": access_key, "status": "disabled"})
            with tolerating("XMinioAdminNoSuchUser"):
                call(client, "DELETE", "remove-user", {"accessKey": access_key})
        case RemovePolicy(_, name):
            call(client, "DELETE", "remove-canned-policy", {"name": name})
