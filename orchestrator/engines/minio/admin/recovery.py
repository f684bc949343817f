"""What a MinIO tenant's hosts and servers still know of its secrets."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from orchestrator.engines.minio import front
from orchestrator.engines.minio.admin.api import ADMIN_TIMEOUT
from orchestrator.engines.minio.backup import unpacked
from orchestrator.model.keys import Keys
from orchestrator.model.provisioning import owner_of
from orchestrator.model.secrets import HeldSecrets, Inheritance, TenantSecrets
from orchestrator.s3.client import Client
from orchestrator.services.front.caddy import TOKEN_FILE
from orchestrator.services.front.launcher import proxy_token

NODE_KEY_FILE: str | None = None
_ROOT = ("MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD")


def root(held: HeldSecrets, client: Client) -> Keys:
    return Keys(*(held.env[name] for name in _ROOT))


def users(client: Client) -> list[tuple[str, Keys]]:
    with client.attempt("users", ADMIN_TIMEOUT):
        export = unpacked(client.fetch("GET", "/minio/admin/v3/export-iam"))
        return [
            (label, Keys(key, user["secretKey"]))
            for key, user in export["users"].items()
            for policy in export.get("user_mappings", {}).get(key, {}).get("policy", "").split(",")
            if (label := owner_of(policy, key)) is not None
        ]


def identity(held: HeldSecrets, host: str, fresh: TenantSecrets) -> dict[str, str]:
    return {}


def derived(held: HeldSecrets, fresh: TenantSecrets) -> dict[str, str]:
    if TOKEN_FILE not in held.files:
        return {}
    key = load_pem_private_key(held.files["certs/front/private.key"].encode(), None)
    assert isinstance(key, Ed25519PrivateKey)
    return {
        proxy_token(fresh): held.files[TOKEN_FILE],
        front.engine_name(fresh): held.files["engine-name"],
        front.engine_seed(fresh): key.private_bytes_raw().hex(),
    }


def inheritance(held: HeldSecrets, keys: Keys, secret_env: dict[str, str]) -> Inheritance:
    env = {name: text for name, text in secret_env.items() if name not in _ROOT}
    return Inheritance(keys, env, trust=held.files.get("certs/CAs/adopted.crt", ""), had_tls=True)
