"""Caddy in front of a tenant: one HTTPS endpoint that outlives any node's restart."""

from orchestrator.model.generation import Instance, Process
from orchestrator.model.inventory import url_host
from orchestrator.model.paths import GATEWAY
from orchestrator.services.front import caddy
from orchestrator.services.front.caddy import Json, route
from orchestrator.services.front.launcher import as_file, launched, proxy_token

# Under the 60 s after which boto3 and the AWS CLI give up on a request.
_LONGEST_WAIT = "50s"
# The launcher deals the nodes that serve into slots. With two for each, those left share the load fairly.
_SLOTS_PER_NODE = 2


def process(instance: Instance, host: str, trust: str, liveness_path: str, quorum_path: str) -> Process:
    layout = instance.layout
    port, nodes = layout.ports["gateway"], upstream(instance, liveness_path, quorum_path)
    routes = node_routes(port, nodes["slots"], caddy.tls("ca.crt" if trust else None), caddy.TOKEN)
    everywhere = "[::]" if any(":" in instance.addresses[host] for host in layout.gateways) else "0.0.0.0"
    bare = Process(
        role=GATEWAY,
        ports=(port,),
        files={"ca.crt": trust} if trust else {},
        secret_files={caddy.TOKEN_FILE: proxy_token(instance.secrets)},
        trust=trust,
        reloads_files=True,
        anchors={"node port": str(layout.ports["s3"])},
    )
    return launched(
        instance.paths,
        instance.fronts[host],
        bare,
        as_file(caddy.config({"s3": caddy.server([f"{everywhere}:{port}"], routes)})),
        finish_seconds=10,
        **nodes,
    )


def upstream(instance: Instance, liveness_path: str, quorum_path: str) -> Json:
    """What the launcher needs to watch the nodes."""
    nodes, port = instance.layout.nodes, instance.layout.ports["s3"]
    return {
        "nodes": {node: f"{url_host(instance.addresses[node])}:{port}" for node in nodes},
        "slots": _SLOTS_PER_NODE * len(nodes),
        "liveness_path": liveness_path,
        "quorum_path": quorum_path,
    }


def node_routes(port: int, slots: int, tls: Json, token: str, folder: str = "") -> list[Json]:
    """The edge has these too, with a `folder` for each tenant's files."""
    nodes = caddy.proxy(
        [f"{{file.{folder}slot-{slot}}}" for slot in range(slots)],
        caddy.transport(tls=tls),
        {"Host": "{http.vars.host}", caddy.TOKEN_HEADER: token},
        load_balancing={
            "selection_policy": {"policy": "least_conn"},
            "try_duration": _LONGEST_WAIT,
            "try_interval": "50ms",
        },
    )
    routes = [
        route(caddy.UNAVAILABLE, match=[caddy.is_one_of(f"{{file.{folder}state}}", "closed")]),
        route({"handler": "vars", "host": caddy.HOST}),
    ]
    if port == 443:
        # Signers leave the default port out, and some clients that fetch a presigned URL put it in.
        with_port = {
            "query": {"X-Amz-Signature": ["*"]},
            "header_regexp": {"Host": {"pattern": "^(.+):443$"}},
        }
        routes.append(route({"handler": "vars", "host": "{http.regexp.1}"}, match=[with_port]))
    return [*routes, *caddy.s3_routes(nodes, nodes)]
