"""Garage's own secrets, derived from the tenant's so that the vault holds nothing more for it."""

from __future__ import annotations

import hmac
from typing import TYPE_CHECKING

from orchestrator.model.keys import Keys

if TYPE_CHECKING:  # backups import this on hosts, which lack that module
    from orchestrator.model.secrets import TenantSecrets


def _derived(secret: str, purpose: str) -> bytes:
    return hmac.digest(secret.encode(), f"s3fleet garage {purpose}".encode(), "sha256")


def admin_token(root: Keys) -> str:
    return _derived(root.secret_key, "admin token").hex()


def metrics_token(metrics: Keys) -> str:
    return _derived(metrics.secret_key, "metrics token").hex()


def rpc_secret(secrets: TenantSecrets) -> str:
    """It gives full administration, so it changes with the root keys: a host that left then has nothing."""
    return secrets.kept(_derived(secrets.salt, f"rpc {secrets.root.secret_key}").hex())


def node_key(secrets: TenantSecrets, host: str) -> str:
    """Ed25519's seed, then the public key that is the node's id. By host: a replaced one may come back."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    seed = _derived(secrets.salt, f"node {host}")
    public = Ed25519PrivateKey.from_private_bytes(seed).public_key().public_bytes_raw()
    return secrets.kept((seed + public).hex())


def node_id(secrets: TenantSecrets, host: str) -> str:
    return node_key(secrets, host)[64:]
