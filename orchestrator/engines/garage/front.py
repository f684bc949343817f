"""The front of a Garage node: HTTPS, which Garage lacks, and its admin API on the S3 port."""

from orchestrator.engines.garage import ADMIN_PATH
from orchestrator.model.generation import Instance, Process
from orchestrator.model.health import RESERVE
from orchestrator.services.front import caddy
from orchestrator.services.front.caddy import Json, ask_checker, query_names, route
from orchestrator.services.front.launcher import as_file, launched, sampled

HEALTH_PATH = f"{ADMIN_PATH}/health"
_ROOM_PATH = f"{ADMIN_PATH}/room"  # where the fronts ask each other about free space, and to sync
# Garage may hang up on a kept connection, and waits 10 s for one when it stops.
_TRANSPORT = caddy.transport(keep_alive={"enabled": False})
# Garage routes all of these to any key that may write. Version 2.2.0 implements only the lifecycle.
_SETTINGS = (
    "accelerate", "acl", "analytics", "encryption", "intelligent-tiering", "inventory", "lifecycle",
    "logging", "metrics", "notification", "object-lock", "ownershipControls", "policy", "publicAccessBlock",
    "replication", "requestPayment", "tagging", "versioning",
)  # fmt: skip


def fronted(instance: Instance, host: str, server: Process, peers: list[str]) -> Process:
    everywhere = "[::]" if ":" in instance.addresses[host] else "0.0.0.0"
    listen = f"{'127.0.0.1' if instance.local else everywhere}:{instance.layout.ports['s3']}"
    return launched(
        instance.paths,
        instance.fronts[host],
        sampled(instance, server),
        as_file(caddy.config({"s3": caddy.server([listen], _routes())})),
        finish_seconds=30,
        engine="garage",
        keep_streams=False,
        drives=server.directories,
        deployment=instance.layout.id,
        checker={"engine": "garage", "domain": next(iter(instance.domains), None)},
        durability=instance.tenant.durability,
        reserve=RESERVE,
        peers={
            "addresses": [instance.addresses[node] for node in instance.layout.nodes if node != host],
            "nodes": peers,
            "port": instance.layout.ports["s3"],
            "path": _ROOM_PATH,
            "certificate": f"{caddy.CONFIG}/{caddy.CERTIFICATE}",
        },
    )


def _proxy(socket: str) -> Json:
    return caddy.proxy([f"unix/{socket}.sock"], _TRANSPORT, {})


def _routes() -> list[Json]:
    """With virtual hosts, a key may begin as the admin path does, so the path alone decides nothing."""
    tokens = [f"Bearer {{env.GARAGE_{name}_TOKEN}}" for name in ("ADMIN", "METRICS")]
    known = {"path": [f"{ADMIN_PATH}/*"], "header": {"Authorization": tokens}}
    health = {"vars": {"{http.request.uri}": [f"{ADMIN_PATH}/health"]}, "header": {"Authorization": None}}
    strip = {"handler": "rewrite", "strip_path_prefix": ADMIN_PATH}
    # Garage spends 19 MiB on each token that it checks, so strangers' tokens never reach it.
    stranger = {"header": {"Authorization": ["Bearer *"]}}
    from_peer = {"vars": {"{http.request.uri}": [_ROOM_PATH]}, "header": {"Authorization": tokens[:1]}}
    return [
        route(caddy.proxy(["unix/room.sock"], caddy.transport(), {}), match=[from_peer]),
        route(strip, _proxy("admin-changes"), match=[{**known, "method": ["POST"]}]),
        route(strip, _proxy("admin"), match=[known, health]),
        route(caddy.s3_error(403, "AccessDenied", "The token is not known."), match=[stranger]),
        route(ask_checker(), match=[{"method": ["PUT", "DELETE"], **query_names(*_SETTINGS)}]),
        *caddy.s3_routes(_proxy("s3"), _proxy("uploads")),
    ]
