"""What a Garage tenant's hosts and servers still know of its secrets."""

from orchestrator.engines.garage import keys
from orchestrator.engines.garage.admin.access import ROOT
from orchestrator.engines.garage.admin.api import call, call_with
from orchestrator.model.keys import Keys
from orchestrator.model.provisioning import owner_of
from orchestrator.model.secrets import HeldSecrets, Inheritance, TenantSecrets
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError

NODE_KEY_FILE: str | None = "meta/node_key"


def root(held: HeldSecrets, client: Client) -> Keys:
    """A host has only a token that was made from them, so the server is asked."""
    token = held.env["GARAGE_ADMIN_TOKEN"]
    with client.attempt("root keys"):
        for key in (key["id"] for key in call_with(token, client, "ListKeys") if key["name"] == ROOT):
            info = call_with(token, client, "GetKeyInfo", id=key, showSecretKey="true")
            if keys.admin_token(found := Keys(key, info["secretAccessKey"])) == token:
                return found
    raise ProbeError("it does not have the root keys that it was started for")


def users(client: Client) -> list[tuple[str, Keys]]:
    def whole(key: str) -> Keys:
        return Keys(key, call(client, "GetKeyInfo", id=key, showSecretKey="true")["secretAccessKey"])

    with client.attempt("users"):
        owners = ((owner_of(key["name"], key["id"]), key["id"]) for key in call(client, "ListKeys"))
        return [(label, whole(key)) for label, key in owners if label]


def identity(held: HeldSecrets, host: str, fresh: TenantSecrets) -> dict[str, str] | None:
    """Under another id, a node would be a stranger to the layout that says what it stores."""
    key = held.env.get("S3FLEET_NODE_KEY") or held.node_key or ""
    return {keys.node_key(fresh, host): key} if len(key) == len(keys.node_key(fresh, host)) else None


def derived(held: HeldSecrets, fresh: TenantSecrets) -> dict[str, str]:
    return {
        keys.rpc_secret(fresh): held.env["GARAGE_RPC_SECRET"],
        keys.metrics_token(fresh.metrics): held.env["GARAGE_METRICS_TOKEN"],
    }


def inheritance(held: HeldSecrets, keys: Keys, secret_env: dict[str, str]) -> Inheritance:
    raise AssertionError("no Garage is adopted")
