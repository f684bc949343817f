"""Caddy in front of a tenant: one HTTPS endpoint that outlives any node's restart."""

from orchestrator.model.generation import Instance, Process
from orchestrator.model.inventory import url_host
from orchestrator.model.paths import GATEWAY
from orchestrator.services.front import caddy
from orchestrator.services.front.caddy import Json, route
from orchestrator.services.front.launcher import launched, proxy_token

# Under the 60 s after which boto3 and the AWS CLI give up on a request.
_LONGEST_WAIT = "50s"
# The launcher deals the nodes that serve into slots. With two for each, those left share the load fairly.
_SLOTS_PER_NODE = 2


def process(instance: Instance, host: str, trust: str, liveness_path: str, quorum_path: str) -> Process:
    layout = instance.layout
    port, slots = layout.ports["gateway"], _SLOTS_PER_NODE * len(layout.nodes)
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
        {"s3": caddy.server([f"{everywhere}:{port}"], _routes(port, slots, trust))},
        finish_seconds=10,
        nodes={node: f"{url_host(instance.addresses[node])}:{layout.ports['s3']}" for node in layout.nodes},
        slots=slots,
        liveness_path=liveness_path,
        quorum_path=quorum_path,
    )


def _routes(port: int, slots: int, trust: str) -> list[Json]:
    nodes = caddy.proxy(
        [f"{{file.slot-{slot}}}" for slot in range(slots)],
        caddy.transport(tls=caddy.tls("ca.crt" if trust else None)),
        {"Host": "{http.vars.host}", caddy.TOKEN_HEADER: caddy.TOKEN},
        load_balancing={
            "selection_policy": {"policy": "least_conn"},
            "try_duration": _LONGEST_WAIT,
            "try_interval": "50ms",
        },
    )
    routes = [
        route(caddy.UNAVAILABLE, match=[{"vars": {"{file.state}": ["closed"]}}]),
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
