"""The edge's own configuration, which names no tenant. Its launcher adds their routes."""

import re

from orchestrator.model.edge import OWN_NAME
from orchestrator.model.generation import Process
from orchestrator.model.layout import Build
from orchestrator.model.paths import GATEWAY, TenantPaths
from orchestrator.model.secrets import ServerTls, TenantSecrets
from orchestrator.model.spec import Acme, EdgeSpec
from orchestrator.resources import host_package
from orchestrator.services.front import caddy
from orchestrator.services.front.caddy import Json, route
from orchestrator.services.front.launcher import as_file, derived, launched

NO_SUCH_NAME = caddy.s3_error(404, "NoSuchEndpoint", "Nothing is published under this name.")
_PACKAGE = "s3fleet_edge"
_ACCESS_LOG = "http.log.access"
_TOKEN_FILE = "metrics-token"


def metrics_token(secrets: TenantSecrets) -> str:
    return derived(secrets.salt, "edge metrics").hex()


def settings_of(edge: EdgeSpec) -> dict[str, str]:
    """Those that the tenants' routes depend on."""
    source = edge.acme.directory if edge.acme else "your files" if edge.tls else "its own CA"
    return {"domain": edge.domain, "ports": str(edge.port), "source of certificates": source}


def process(
    edge: EdgeSpec, secrets: TenantSecrets, supplied: ServerTls | None, paths: TenantPaths, build: Build
) -> Process:
    server = caddy.any_server([f"{'127.0.0.1' if paths.root else ''}:{edge.port}"], _routes(edge.domain))
    config = caddy.config({"edge": {**server, "logs": {"should_log_credentials": True}}})
    config["storage"] = {"module": "file_system", "root": f"{paths.state(GATEWAY)}/caddy"}
    _log_to_the_launcher(config["logging"]["logs"])
    files, secret_files, tls = {}, {_TOKEN_FILE: metrics_token(secrets)}, config["apps"]["tls"]
    if supplied:
        files["public.pem"], secret_files["public.pem.key"] = supplied.certificate, supplied.key
        pair = {"certificate": f"{caddy.CONFIG}/public.pem", "key": f"{caddy.CONFIG}/public.pem.key"}
        tls["certificates"]["load_files"].append(pair)
    if edge.acme:
        files |= {"directory.pem": edge.acme.ca} if edge.acme.ca else {}
        tls |= {"automation": _automation(edge.acme, edge.port), "disable_storage_clean": False}
    bare = Process(
        role=GATEWAY,
        ports=(edge.port,),
        files=files,
        secret_files=secret_files,
        programs=host_package(_PACKAGE),
        reloads_files=True,
        keeps_state=True,
        settings=settings_of(edge),
    )
    settings = {"port": edge.port, "routes": paths.routes, "state": paths.state(GATEWAY)}
    return launched(
        paths, build, bare, as_file(config), finish_seconds=10, runs=f"{_PACKAGE}.service", **settings
    )


def _routes(domain: str) -> list[Json]:
    own = caddy.is_one_of("{http.request.tls.server_name}", OWN_NAME)
    token = {"header": {"Authorization": [f"Bearer {{file.{caddy.CONFIG}/{_TOKEN_FILE}}}"]}}
    # In lower case only: a server would not know any other spelling, and so would read path style.
    pattern = rf"^(?:([a-z0-9.-]+)\.)?([a-z0-9-]+\.{re.escape(domain)})(?::[0-9]+)?$"
    named = {"handler": "vars", "bucket": "{http.regexp.host.1}", "name": "{http.regexp.host.2}"}
    return [
        route(
            caddy.proxy(["unix/metrics.sock"], caddy.transport(), {}),
            match=[{**own, **token, "method": ["GET"]}],
        ),
        route(caddy.answer("ok", {}), match=[{**own, "host": [OWN_NAME], "path": ["/"]}]),
        route(named, match=[{"header_regexp": {"Host": {"name": "host", "pattern": pattern}}}]),
        route(NO_SUCH_NAME),
    ]


def _log_to_the_launcher(logs: dict[str, Json]) -> None:
    unused = {name: {"filter": "delete"} for name in ("resp_headers", "request>tls")}
    logs["default"]["exclude"] = [*logs["default"]["exclude"], _ACCESS_LOG]
    logs["launcher"] = {
        "include": [_ACCESS_LOG, "tls.obtain", "tls.renew"],
        "writer": {"output": "stdout"},
        "encoder": {"format": "filter", "wrap": {"format": "json"}, "fields": unused},
    }


def _automation(acme: Acme, port: int) -> Json:
    """The only issuer, and only for the names that the launcher lists. It needs no other port."""
    issuer = {
        "module": "acme",
        "ca": acme.directory,
        "email": acme.email,
        "challenges": {"http": {"disabled": True}, "tls-alpn": {"alternate_port": port}},
        **({"trusted_roots_pem_files": [f"{caddy.CONFIG}/directory.pem"]} if acme.ca else {}),
    }
    # Often enough for certificates that last a minute. It only looks at those in memory.
    return {"policies": [{"issuers": [issuer]}], "renew_interval": "5s"}
