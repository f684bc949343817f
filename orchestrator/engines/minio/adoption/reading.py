"""Reads a hand-installed MinIO from its hosts, for `adopt` and again before its takeover."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

from orchestrator.engines.adoption import Found, FoundTls, UnmanagedService
from orchestrator.engines.minio.adoption import cluster, settings
from orchestrator.engines.minio.adoption.node import (
    Node,
    differences,
    read_formats,
    read_node,
    restart_hazards,
)
from orchestrator.engines.minio.adoption.old_server import OldServer
from orchestrator.engines.minio.adoption.settings import Report
from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.generation import Instance
from orchestrator.model.layout import Layout, Pool
from orchestrator.model.observation import Observation
from orchestrator.model.secrets import Inheritance, TenantSecrets
from orchestrator.model.spec import DOMAINS_VARIABLE
from orchestrator.s3.errors import ProbeError


class MinioAdoption:
    def read(self, service: UnmanagedService, addresses: Mapping[str, str], fresh: TenantSecrets) -> Found:
        nodes = read_nodes(service, addresses)
        cluster.check_agreement(nodes)
        named = find_hosts(service, nodes)
        pools, deployment = read_pools(service, nodes, named)
        report = read_report(service, nodes)
        first, node = next(iter(nodes.items()))
        console = node.settings.console
        peer_names = {host: n for n, host in named.items() if n and n != addresses[host].lower()}
        layout = Layout(
            id="",
            engine="minio",
            topology="distributed" if len(nodes) > 1 else "standalone",
            pools=pools,
            parity=report.parity,
            ports={"s3": node.settings.port, **({"console": console[1]} if console and console[1] else {})},
            deployment_id=deployment,
            origin=settings.origin_of(nodes, peer_names, report),
        )
        keys = {
            "region": report.region,
            "console": console is not None,
            "limits": settings.limits_of(node),
            "env": settings.divide_env(node)[0],
        }
        return Found(
            layout,
            _inheriting(fresh, nodes, report),
            keys,
            tls={host: _tls(each) for host, each in nodes.items()},
            programs={host: f"/proc/{each.process.pid}/exe" for host, each in nodes.items()},
            notes={
                h: [*differences(n, service.files[h]), *settings.limits_left_out(n)] for h, n in nodes.items()
            },
            check_build=partial(settings.check_release, first, node=node),
        )

    def recheck(
        self, service: UnmanagedService, instance: Instance, held: Layout, seen: Observation
    ) -> Observation:
        name, secrets, origin = instance.tenant.name, instance.secrets, held.origin
        assert origin and secrets.inherited
        begun = seen.installed(name)
        nodes = read_nodes(service, [h for h in held.nodes if h not in begun or service.units[h].processes])
        adopted = secrets.inherited.fingerprints
        changed = [host for host, node in nodes.items() if secrets.mask(node.fingerprint) != adopted[host]]
        if len(nodes) == len(held.nodes) and not changed:
            report = read_report(service, nodes)
            changed = list(nodes) if secrets.mask(repr(report)) != secrets.inherited.report else []
        if changed:
            problem = (
                f"the settings, certificate or binary of {origin.unit} have changed since it was adopted"
            )
            fix = f"run `s3fleet destroy {name}`, " if begun else ""
            fix += f"remove {name} from the spec, and run `s3fleet adopt` again"
            raise Refusal.at(f"{name} on {', '.join(changed)}", problem, fix, "adoption")
        fix = "a failed takeover restarts it from its files: put them back, and run `systemctl daemon-reload`"
        refuse_if(
            Problem(f"{name} on {host}", why, fix, "adoption")
            for host, node in nodes.items()
            for why in restart_hazards(node)
        )
        formats = service.on_each(nodes, lambda h: read_formats(list(held.slots(h)), service.files[h]))
        hosts = dict(seen.hosts)
        for host, node in nodes.items():
            facts = hosts[host]
            drives = {
                path: replace(facts.directories[path], deployment_id=found.deployment_id, closed_parent=None)
                for path, found in formats[host].items()
            }
            listening = facts.listening.difference(node.process.ports)
            hosts[host] = replace(facts, directories={**facts.directories, **drives}, listening=listening)
        return replace(seen, hosts=hosts)

    def prove(self, service: UnmanagedService, host: str, deployment_id: str) -> None:
        OldServer(service.ask, host, read_nodes(service, [host])[host]).round_trip(deployment_id)


def _tls(node: Node) -> FoundTls:
    found, domains = node.settings, filter(None, node.env.get(DOMAINS_VARIABLE, "").split(","))
    names = (
        *(each for domain in domains for each in (domain, f"*.{domain}")),
        settings.server_url_name(node) or "",
    )
    password = found.env.get("MINIO_CERT_PASSWD")
    return FoundTls(found.certificate, found.key, password, found.cas, names, found.other_certificates)


def _inheriting(secrets: TenantSecrets, nodes: Mapping[str, Node], report: Report) -> TenantSecrets:
    node = next(iter(nodes.values()))
    root = node.settings.root
    if not settings.has_default_keys(node):
        secrets = replace(secrets, root=root)
    elif report.root_has_service_accounts:  # they would stop working if root were renamed
        secrets = replace(secrets, root=replace(secrets.root, access_key=root.access_key))
    inherited = Inheritance(
        root=root,
        env=settings.divide_env(node)[1],
        trust="".join(sorted({each.settings.cas for each in nodes.values()})),
        had_tls=bool(node.settings.certificate),
        fingerprints={host: secrets.mask(each.fingerprint) for host, each in nodes.items()},
        report=secrets.mask(repr(report)),
    )
    return replace(secrets, inherited=inherited)


def read_nodes(service: UnmanagedService, names: Collection[str]) -> dict[str, Node]:
    return service.on_each(names, lambda host: read_node(service.units[host], service.files[host]))


def find_hosts(service: UnmanagedService, nodes: Mapping[str, Node]) -> dict[str | None, str]:
    """As the server finds its own drives: by which names resolve to one of the host's addresses."""
    node = next(iter(nodes.values()))
    names = cluster.names_in(node)
    asked = {"targets": [(name, node.settings.port) for name in names]}
    replies = service.ask("reach", dict.fromkeys(nodes, asked))
    own = {host: [found["address"] for found in replies[host]["attempts"] if found["own"]] for host in nodes}
    return cluster.match_hosts(names, own)


def read_pools(
    service: UnmanagedService, nodes: Mapping[str, Node], named: Mapping[str | None, str]
) -> tuple[tuple[Pool, ...], str]:
    node = next(iter(nodes.values()))
    formats = service.on_each(
        nodes, lambda h: read_formats(cluster.paths_on(h, node, named), service.files[h])
    )
    return cluster.build_pools(node, named, formats)


def read_report(service: UnmanagedService, nodes: Mapping[str, Node]) -> Report:
    host, node = next(iter(nodes.items()))
    try:
        return OldServer(service.ask, host, node).report()
    except ProbeError as error:
        problem, fix = f"{node.unit.name} is not fit to be taken over: {error}", "put that right first"
        if error.kind == "denied":
            problem = f"{node.unit.name} rejects the root keys that its settings give: {error}"
            fix = "restart it with MINIO_ROOT_USER and MINIO_ROOT_PASSWORD set, and root access on"
        elif error.kind == "connection":
            fix = "restart it, so that it runs with the certificate that its files have"
        raise Refusal.at(host, problem, fix, "adoption") from None
