"""Whether an adopted server can go on serving the certificate that its clients trust."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from orchestrator.engines.minio.adoption.node import Node
from orchestrator.engines.minio.adoption.settings import server_url_name
from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.layout import Layout
from orchestrator.model.spec import DOMAINS_VARIABLE, SuppliedTls, Tenant
from orchestrator.phases.certificates import addressing_faults, supplied_tls
from orchestrator.planning.domains import address_faults
from orchestrator.run import Fleet
from orchestrator.spec import values
from orchestrator.spec.mistakes import Invalid
from orchestrator.tls.certificates import UNREADABLE, key_text, names_in


@dataclass(frozen=True)
class KeptTls:
    pair: SuppliedTls | None = None
    fault: str = ""  # why a certificate that it has cannot be kept
    names: tuple[str, ...] = ()  # that clients may use, for a certificate of the tenant's own CA


def _key(node: Node) -> str:
    if password := node.settings.env.get("MINIO_CERT_PASSWD"):
        with suppress(*UNREADABLE, TypeError):
            return key_text(load_pem_private_key(node.settings.key.encode(), password.encode()))
    return node.settings.key


def _client_names(nodes: Mapping[str, Node]) -> tuple[str, ...]:
    found = []
    for node in nodes.values():
        with suppress(*UNREADABLE):
            leaf = x509.load_pem_x509_certificate(node.settings.certificate.encode())
            found += [str(name.value) for name in names_in(leaf)]
        for domain in filter(None, node.env.get(DOMAINS_VARIABLE, "").split(",")):
            found += [domain, f"*.{domain}"]
        found.append(server_url_name(node) or "")
    names = []
    for name in found:
        with suppress(Invalid):
            names.append(values.tls_name(name))
    return tuple(dict.fromkeys(names))


def choose_adopted_tls(fleet: Fleet, name: str, layout: Layout, nodes: Mapping[str, Node]) -> KeptTls:
    node = next(iter(nodes.values()))
    found, fault = node.settings, ""
    if len({each.settings.certificate for each in nodes.values()}) > 1:
        fault = "each node has its own, and a tenant has one"
    elif found.other_certificates:
        fault = f"it serves several, from {', '.join(found.other_certificates)} too, and a tenant has one"
    elif found.certificate:
        # Its root may be among its CAs, be one of the system's, or end its own chain.
        for ca in dict.fromkeys((found.cas or None, None, found.certificate)):
            pair = SuppliedTls(found.certificate, _key(node), ca)
            try:
                supplied_tls(fleet, Tenant(name, layout.topology, (), tls=pair), layout)
            except Refusal as refusal:
                fault = fault or "; ".join(problem.problem for problem in refusal.problems)
            else:
                return KeptTls(pair)
    return KeptTls(None, fault, _client_names(nodes))


def check_addressing(fleet: Fleet, tenant: Tenant, layout: Layout, kept: KeptTls) -> list[Problem]:
    """Refuses what the inventory must mend before adopting. Returns what the spec has yet to decide."""
    tenant = replace(tenant, tls=kept.pair, places={})
    refuse_if(address_faults(tenant, {host: fleet.inventory.hosts[host].address for host in layout.nodes}))
    tls = supplied_tls(fleet, tenant, layout)
    return addressing_faults(fleet, tenant, layout, tls.certificate if tls else None)
