"""The requests that Garage's front shows to the checker: changes to a bucket's settings."""

from typing import Any

from orchestrator.services.front.caddy import ask_checker, query_names

# Garage routes all of these to any key that may write. Version 2.2.0 implements only the lifecycle.
_SETTINGS = (
    "accelerate", "acl", "analytics", "encryption", "intelligent-tiering", "inventory", "lifecycle",
    "logging", "metrics", "notification", "object-lock", "ownershipControls", "policy", "publicAccessBlock",
    "replication", "requestPayment", "tagging", "versioning",
)  # fmt: skip


def routes() -> list[dict[str, Any]]:
    return [{"match": [{"method": ["PUT", "DELETE"], **query_names(*_SETTINGS)}], "handle": [ask_checker()]}]
