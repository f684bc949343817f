"""Adds to a tenant's plan the steps that keep its route at the edge right, before and after its own."""

import hashlib
import ipaddress
import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, replace

from orchestrator.engines import engine_named
from orchestrator.model import Json
from orchestrator.model.edge import Published, SeenRoute
from orchestrator.model.generation import Instance
from orchestrator.model.observation import Observation
from orchestrator.model.orders import Order, Orders, Route
from orchestrator.model.plan import Plan, SetGatewayTraffic, Step, Verify, Write
from orchestrator.model.results import Change, DnsRecord
from orchestrator.model.secrets import TenantSecrets, joined_trust, trust_digest
from orchestrator.model.spec import EdgeSpec, PublicAccess
from orchestrator.planning.generations import PUBLIC_NAME, in_service
from orchestrator.services.edge.route import tenant_route
from orchestrator.services.front.gateway import upstream
from orchestrator.services.front.launcher import derived, proxy_token

_ACCESS = {
    "open": "end its suspension",
    "read-only": "make it read-only at the edge",
    "suspended": "suspend it at the edge",
}


_WITHDRAW = "stop serving it at the edge"


def _access(access: PublicAccess) -> str:
    ports = "; its dedicated ports still serve, and must stay closed to customers"
    return _ACCESS[access] + (ports if access != "open" else "")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def probe_mark(secrets: TenantSecrets) -> str:
    """From the salt, which no customer has, so that none can pass their traffic off as ours."""
    return derived(secrets.salt, "probe").hex()[:32]


@dataclass(frozen=True)
class WantedRoute:
    instance: Instance
    public: Published
    trust: str  # of its nodes
    certificate: str | None = None  # from the edge's generated CA
    by_acme: bool = False

    def document(self, former_nodes: Mapping[str, str] | None = None) -> Json:
        """As the host's s3fleet_edge reads it."""
        tenant, secrets, public = self.instance.tenant, self.instance.secrets, self.public
        engine = engine_named(tenant.engine)
        nodes = upstream(self.instance, engine.liveness_path, engine.health_path)
        token, trust = proxy_token(secrets), joined_trust(self.trust)
        holders = {"user root" if label == "root" else label: keys for label, keys in secrets.users.items()}
        holders = {**holders, "root": secrets.root} if tenant.audit else {}
        labels = {_digest(keys.access_key): label for label, keys in holders.items()}
        about = {
            "its nodes": ", ".join(nodes["nodes"].values()),
            "its nodes' CA": trust_digest(trust),
            "its keys": secrets.mask(token + "".join(sorted(labels))),
            "its certificate": _digest(repr((self.certificate, public.trust, public.bucket_names)))[:16],
            "audit": "on" if tenant.audit else "off",
            **{f"cors of {name}": ", ".join(each.cors) for name, each in tenant.buckets.items() if each.cors},
        }
        return {
            "id": secrets.id,
            "public": asdict(public),
            "certificate": self.certificate,
            "acme": [public.name, *public.bucket_names] if self.by_acme else [],
            "upstream": {**nodes, "nodes": {**(former_nodes or {}), **nodes["nodes"]}},
            "trust": trust,
            "trust_digest": trust_digest(trust),
            "probe": _digest(probe_mark(secrets)),
            "audit": tenant.audit,
            "labels": labels,
            "about": about,
            "caddy": tenant_route(tenant, public, nodes["slots"], trust, token, engine.own_paths),
        }


def _text(document: Json) -> str:
    return json.dumps(document, sort_keys=True, separators=(",", ":"))


def _writing(title: str, texts: Mapping[str, str | None]) -> list[Step]:
    return [Write(title, {host: Order(Route(text)) for host, text in texts.items()})] if texts else []


def withdrawn(plan: Plan, hosts: Collection[str], then: tuple[Step, ...] = ()) -> Plan:
    """`then` is what a plan with no steps of its own goes on with."""
    if not hosts:
        return plan
    changes = [Change(host, _WITHDRAW) for host in hosts]
    steps = _writing("withdrawing it from the edge", dict.fromkeys(hosts))
    return replace(plan, changes=(*changes, *plan.changes), steps=(*steps, *(plan.steps or then)))


def restricting(plan: Plan, wanted: Mapping[str, PublicAccess | None], seen: Observation) -> Plan:
    """Adds to the edge's own plan. It only closes routes further, or with None withdraws them."""
    openness: list[PublicAccess | None] = [None, "suspended", "read-only", "open"]
    orders, changes = Orders(), []
    for name, access in wanted.items():
        for host, route in seen.routes(name).items():
            had = route.public.access if route.public else "open"
            if host in plan.record.layout.hosts and openness.index(access) < openness.index(had):
                orders.add(host, Route(restrict={name: access}))
                changes.append(Change(host, f"{name}: {_access(access) if access else _WITHDRAW}"))
    if not changes:
        return plan
    steps = (Write("closing routes", dict(orders)), *(plan.steps or [Verify(final=True)]))
    return replace(plan, changes=(*changes, *plan.changes), steps=steps)


def published(
    plan: Plan,
    wanted: WantedRoute,
    hosts: Collection[str],
    seen: Observation,
    uncertified: Collection[str] = (),
) -> Plan:
    """`uncertified` are the hosts on which ACME has failed it."""
    document, have = wanted.document(), seen.routes(plan.name)
    text = _text(document)
    due = [host for host in hosts if host not in have or have[host].digest != _digest(text)]
    changes = [change for host in due for change in _changes(host, have.get(host), wanted.public, document)]
    changes += [Change(host, "ask for its certificates again") for host in uncertified if host not in due]
    if not changes:
        return plan
    steps, restarts = (
        list(plan.steps or [Verify(final=True)]),
        any(isinstance(step, Write) for step in plan.steps),
    )
    # While requests are held, so that they are released to the nodes as those now are.
    held = (n for n, step in enumerate(steps) if isinstance(step, SetGatewayTraffic) and step.held)
    at = next(held, len(steps)) if restarts else 0
    steps[at:at] = _writing("publishing", dict.fromkeys((*due, *uncertified), text))
    if restarts:
        bridges = {host: _bridge(wanted, have[host], seen) for host in due if host in have}
        steps[:0] = _writing("preparing the edge", {host: each for host, each in bridges.items() if each})
    edges = tuple(dict.fromkeys((*plan.edges, *hosts)))
    return replace(plan, changes=(*plan.changes, *changes), steps=tuple(steps), edges=edges)


def _bridge(wanted: WantedRoute, old: SeenRoute, seen: Observation) -> str | None:
    """For while its servers change: it reaches and trusts them both as they were and as they will be."""
    if not old.public:
        return None
    serving = in_service(wanted.instance.tenant.name, seen)
    virtual = wanted.public.virtual and all(
        g.settings.get(PUBLIC_NAME) == wanted.public.name for g in serving
    )
    both = replace(wanted, public=replace(wanted.public, virtual=virtual), trust=wanted.trust + old.trust)
    now = wanted.document()["upstream"]["nodes"]
    former = {
        f"{node} at {address}" if node in now else node: address
        for node, address in old.upstream["nodes"].items()
        if address not in now.values()
    }
    return _text(both.document(former))


def _changes(host: str, old: SeenRoute | None, public: Published, document: Json) -> Iterator[Change]:
    was = old.public if old else None
    found = []
    if was is None:
        found.append(Change(host, f"{'restore its route' if old else 'publish it'} at {public.url}"))
    elif was.url != public.url:
        found.append(Change(host, f"move it from {was.url} to {public.url}", "downtime"))
    if public.access != (was.access if was else "open"):
        found.append(Change(host, _access(public.access)))
    before, after = old.about if old and was else document["about"], document["about"]
    if keys := sorted(key for key in {*before, *after} if before.get(key) != after.get(key)):
        said = (
            f"{key} changed" if key.startswith("its") else f"{key}: {after.get(key, 'none')}" for key in keys
        )
        found.append(Change(host, f"update its route at the edge: {'; '.join(said)}"))
    yield from found or [Change(host, "update its route at the edge")]


def dns_records(edge: EdgeSpec, addresses: Collection[str]) -> list[DnsRecord]:
    """In DNS, a wildcard also covers the names further down, so one serves all tenants and buckets."""

    def record(address: str) -> DnsRecord:
        try:
            return DnsRecord(
                f"*.{edge.domain}", "A" if ipaddress.ip_address(address).version == 4 else "AAAA", address
            )
        except ValueError:
            return DnsRecord(f"*.{edge.domain}", "CNAME", address)

    return [record(address) for address in dict.fromkeys(addresses)]
