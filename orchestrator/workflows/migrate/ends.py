"""The two servers of a migration. The source's connection cannot write."""

import functools
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from orchestrator.adapters.s3.copying.store import Store
from orchestrator.adapters.s3.copying.wire import Wire, connect_unencrypted
from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.inventory import Endpoint, url_host
from orchestrator.model.observation import Observation
from orchestrator.model.secrets import Access, Keys
from orchestrator.workflows.fleet import Fleet
from orchestrator.workflows.steps.certificates import client_trust
from orchestrator.workflows.steps.clients import probe_for
from orchestrator.workflows.steps.outside_server import region_in, trust_in
from orchestrator.workflows.steps.secrets import required_secrets
from orchestrator.workflows.steps.survey import layout_of, survey

_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
_TOKEN = "AWS_SESSION_TOKEN"
_USUAL_PORTS = {"https": 443, "http": 80}


def is_url(source: str) -> bool:
    return any(char in source for char in ":/@.")


def _host_header(endpoint: Endpoint, scheme: str = "https") -> str:
    host = url_host(endpoint.address.encode("idna").decode())
    return host if endpoint.port == _USUAL_PORTS[scheme] else f"{host}:{endpoint.port}"


def tenant_store(fleet: Fleet, name: str, *, writable: bool) -> Store:
    fleet.require(name)
    secrets, layout = required_secrets(fleet, name, Observation()), fleet.lock.get(name)
    if layout is None or secrets.previous_root:  # then only the hosts know what is in use
        observation = survey(fleet, [name])
        layout, secrets = layout_of(fleet, name, observation), required_secrets(fleet, name, observation)
    if layout is None:
        raise Refusal(Problem(name, "it is not deployed", f"run `s3fleet deploy -t {name}`"))
    trust = client_trust(fleet, name, secrets)
    clients = list(probe_for(fleet, name, layout, secrets, Observation(), trust).clients.values())
    if not clients:
        raise Refusal(Problem(name, "none of its hosts is in the inventory", "put them back there"))
    doors = [(_host_header(client.endpoint), client.connect) for client in clients]
    return Store(Wire(name, doors, clients[0].access, writable=writable))


def url_store(fleet: Fleet, url: str, ca_bundle: Path | None, environment: Mapping[str, str]) -> Store:
    variables = {name: value.strip() for name, value in environment.items()}
    scheme, endpoint = _parse(url)
    access = Access(_keys(variables), region_in(variables), trust_in(ca_bundle, variables))
    host, connect = _host_header(endpoint, scheme), fleet.network.client(endpoint, access).connect
    name, token = f"{scheme}://{host}", variables.get(_TOKEN, "")
    if scheme == "https":
        return Store(Wire(name, [(host, connect)], access, writable=False, token=token))
    if ca_bundle:
        raise Refusal(Problem("--ca-bundle", "an http:// source has no certificate", "use https://"))
    fleet.reporter.warn(f"{name} is not encrypted: its objects and the access key cross the network openly.")
    plain = functools.partial(connect_unencrypted, endpoint.address, endpoint.port)
    return Store(Wire(name, [(host, plain)], access, writable=False, token=token))


def _parse(url: str) -> tuple[str, Endpoint]:
    def refusal(problem: str, fix: str = "give a tenant, or https://HOST[:PORT]") -> Refusal:
        return Refusal(Problem("SOURCE", problem, fix))  # never quotes the URL, which may hold keys

    if "@" in url:
        raise refusal("the URL holds keys", f"put them in {' and '.join(_KEYS)}")
    try:
        parts = urlsplit(url.strip())
        port = _USUAL_PORTS.get(parts.scheme) if parts.port is None else parts.port
        (parts.hostname or "").encode("idna")
    except ValueError:
        raise refusal("its host or port is not valid") from None
    if parts.scheme not in _USUAL_PORTS or not parts.hostname or not port:
        raise refusal("it is neither a tenant's name nor the URL of a server")
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise refusal("it has more than a host and a port", "choose buckets with --bucket")
    return parts.scheme, Endpoint("", parts.hostname, port)


def _keys(variables: Mapping[str, str]) -> Keys:
    fix = "export the source's keys"
    problems = [
        Problem(name, "it is not set, and a URL takes its keys from there", fix)
        for name in _KEYS
        if not variables.get(name)
    ]
    problems += [
        Problem(name, "it holds a line break or a character that is not ASCII", fix)
        for name in (*_KEYS, _TOKEN)
        if not ((value := variables.get(name, "")).isascii() and value.isprintable())
    ]
    refuse_if(problems)
    return Keys(*(variables[name] for name in _KEYS))
