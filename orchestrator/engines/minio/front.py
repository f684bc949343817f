"""The front of a MinIO that has known holes. It takes the server's ports, for clients and peers alike.

The server keeps its S3 port, but on a loopback address. So its pools stay the same, and nodes with a front
and without one can work together during a roll.
"""

import functools
from dataclasses import replace

from orchestrator.engines.minio import erasure, guard, private_listener
from orchestrator.engines.minio.private_listener import ADDRESS
from orchestrator.model.generation import FOLDER, Instance, Process
from orchestrator.model.health import RESERVE
from orchestrator.model.secrets import TenantSecrets
from orchestrator.services.front import caddy
from orchestrator.services.front.caddy import Json, route
from orchestrator.services.front.launcher import as_file, derived, launched, proxy_token

CONSOLE_PORT = "CONSOLE_PORT"  # the launcher puts a free one in its place
_TRANSPORT = caddy.transport(
    tls={**caddy.tls(private_listener.CERTIFICATE), "server_name": "{env.S3FLEET_ENGINE_NAME}"}
)
# Exact, since under a bucket's host name any other path is an object's key.
_PEERS_AND_LIVENESS = (
    guard.between_nodes(),
    {
        "method": ["GET", "HEAD"],
        **caddy.matches("{http.request.uri}", r"^/minio/(?:grid/(?:lock/)?v1|health/live)(?:\?|$)"),
    },
)
_METRICS = (
    r"^/minio/(?:metrics/v3|(?:v2/metrics/(?:cluster|bucket|node|resource)|prometheus/metrics)(?:\?|$))"
)
# The host's minio_joining.py keeps this file. Operators and monitoring still get through.
_JOINING = {
    "file": {"root": ".", "try_files": ["joining"]},
    "not": [
        *_PEERS_AND_LIVENESS,
        caddy.matches("{http.request.uri}", "^/minio/admin/"),
        {"method": ["GET"], **caddy.matches("{http.request.uri}", _METRICS)},
    ],
}
# Its minio_isolation.py keeps these for as long as the node has not been frozen.
_LEASE_ENDED = {
    "not": [*_PEERS_AND_LIVENESS, {"file": {"root": ".", "try_files": ["awake.{time.now.unix}"]}}],
}
# A read that fails at the data gets an error with the object's own headers. The checksum crashes boto3
# before it can retry, the encoding garbles the error, and a cache would keep it as long as the object.
_PLAIN_ERRORS = {
    "require": {"status_code": [4, 5]},
    "delete": ["X-Amz-Checksum-*", "Content-Encoding", "Content-Disposition", "Cache-Control", "Expires"],
    "deferred": True,
}


def engine_name(secrets: TenantSecrets) -> str:
    return secrets.kept(f"{derived(secrets.salt, 'engine name').hex()[:32]}.invalid")


def engine_seed(secrets: TenantSecrets) -> str:
    return secrets.kept(derived(secrets.salt, "engine key").hex())


def guarded(instance: Instance, host: str, server: Process, listen: str, console_listen: str) -> Process:
    """`server` listens on ADDRESS. The last two are where it would have, without a front."""
    layout, secrets = instance.layout, instance.secrets
    name = engine_name(secrets)
    port, console = layout.ports["s3"], layout.ports.get("console")
    interface = server.env["MINIO_INTERFACE"].text if "MINIO_INTERFACE" in server.env else None
    has_peers = len(layout.nodes) > 1
    addresses = [f"{listen}:{port}"]
    if interface or listen not in ("", "0.0.0.0", "[::]"):  # its console and its FTP server call localhost
        addresses += [f"127.0.0.1:{port}", f"[::1]:{port}"]
    hidden = replace(
        server,
        secret_files={
            **private_listener.certificates(name, bytes.fromhex(engine_seed(secrets))),
            "engine-name": name,
            caddy.TOKEN_FILE: proxy_token(secrets),
        },
    )
    return launched(
        instance.paths,
        instance.fronts[host],
        hidden,
        _config(tuple(dict.fromkeys(addresses)), port, console_listen, console, has_peers),
        # Short: when all nodes stop together, a request may be waiting for a peer that has gone.
        finish_seconds=5,
        engine="minio",
        interface=interface,
        has_peers=has_peers,
        keep_streams=has_peers,
        checker={
            "engine": "minio",
            "address": ADDRESS,
            "port": port,
            "certificate": f"{caddy.CONFIG}/{private_listener.CERTIFICATE}",
            "region": instance.tenant.region,
            "reserve": RESERVE,
            "pools": _pools(instance, host),
            "in_volumes": layout.has_volumes,
            "encrypts": layout.server_encrypts,
        },
    )


@functools.lru_cache(maxsize=256)  # tenants on different hosts mostly have the same ports
def _config(
    addresses: tuple[str, ...], port: int, console_listen: str, console: int | None, has_peers: bool
) -> str:
    servers = {"s3": caddy.server(addresses, _routes(port, console, has_peers))}
    if console:
        servers["console"] = caddy.server([f"{console_listen}:{console}"], _console_routes())
    return as_file(caddy.config(servers))


def _pools(instance: Instance, host: str) -> list[Json]:
    pools = []
    for pool in instance.layout.pools:
        data_drives, write_quorum = erasure.quorums(pool, instance.layout.parity)
        sets = [
            [instance.paths.root + path if at == host else None for at, path in drives]
            for drives in pool.sets
        ]
        pools.append({"sets": sets, "data_drives": data_drives, "write_quorum": write_quorum})
    return pools


def ftp_certificate(server: Process) -> tuple[str, ...]:
    """An adopted FTP server would otherwise take the default certificate, which cannot sign."""
    flags = [word for word in server.command if word.startswith("--ftp=")]
    if not flags or any(flag.startswith("--ftp=tls-") for flag in flags):
        return ()
    return (
        f"--ftp=tls-public-cert={FOLDER}/{caddy.CERTIFICATE}",
        f"--ftp=tls-private-key={FOLDER}/{caddy.KEY}",
    )


def _client_is(address: str, *match: Json) -> Json:
    return route({"handler": "vars", "client_ip": address}, match=match)


def _routes(port: int, console: int | None, has_peers: bool) -> list[Json]:
    # MinIO passes the token on when it hands a request to a peer, whose front then believes the address too.
    headers = {"X-Forwarded-For": caddy.CLIENT, caddy.TOKEN_HEADER: caddy.TOKEN if has_peers else "-"}
    routes = [
        _client_is("{http.request.header.X-Forwarded-For}", {"header": {caddy.TOKEN_HEADER: [caddy.TOKEN]}}),
    ]
    if console:
        from_console = {
            "header": {"X-Forwarded-For": [f"{caddy.TOKEN}@*"]},
            "header_regexp": {"X-Forwarded-For": {"name": "console", "pattern": "@(.+)"}},
        }
        inner_port = {"search": ":{env.S3FLEET_CONSOLE_PORT}", "replace": f":{console}"}
        redirect = {
            "require": {"status_code": [307]},
            "replace": {"Location": [inner_port]},
            "deferred": True,
        }
        routes += [
            _client_is("{http.regexp.console.1}", from_console),
            route({"handler": "headers", "response": redirect}),
        ]
    if has_peers:
        routes.append(route(caddy.UNAVAILABLE, match=[_JOINING, _LEASE_ENDED]))
    engine = caddy.proxy([f"{ADDRESS}:{port}"], _TRANSPORT, headers)
    reads = {**engine, "handle_response": [_doubted_miss()]}
    plain_errors = route({"handler": "headers", "response": _PLAIN_ERRORS}, match=[{"method": ["GET"]}])
    return [*routes, *guard.routes(), plain_errors, *caddy.s3_routes(reads, engine)]


def _doubted_miss() -> Json:
    """A 404 stands only if the host's minio_quorum.py agrees.

    That it does is passed on as an error, since only an error's handler can still copy MinIO's reply.
    """
    agreed = {"match": {"status_code": [2]}, "routes": [route({"handler": "error", "status_code": 404})]}
    ask = caddy.ask_checker(also={"S3fleet-Marker": "{http.reverse_proxy.header.X-Amz-Delete-Marker}"})
    ask |= {"upstreams": [{"dial": "unix/misses.sock"}], "handle_response": [agreed]}
    stands = route({"handler": "copy_response"}, match=[caddy.is_one_of("{http.error.status_code}", "404")])
    asking = {
        "handler": "subroute",
        "routes": [route(ask)],
        "errors": {"routes": [stands, route(caddy.UNAVAILABLE)]},
    }
    return {"match": {"status_code": [404]}, "routes": [route(asking)]}


def _console_routes() -> list[Json]:
    # The console repeats only this header in its calls to S3, so the token travels inside it.
    headers = {"X-Forwarded-For": f"{caddy.TOKEN}@{caddy.CLIENT}"}
    return [route(caddy.proxy([f"{ADDRESS}:{{env.S3FLEET_CONSOLE_PORT}}"], _TRANSPORT, headers))]
