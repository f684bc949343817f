"""Whether an adopted server can go on serving the certificate that its clients trust."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from orchestrator.engines.adoption import FoundTls
from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.layout import Layout
from orchestrator.model.spec import SuppliedTls, Tenant
from orchestrator.phases.certificates import addressing_faults, supplied_tls
from orchestrator.planning.domains import address_faults
from orchestrator.run import Run
from orchestrator.spec import values
from orchestrator.spec.mistakes import Invalid
from orchestrator.tls.certificates import UNREADABLE, key_text, names_in


@dataclass(frozen=True)
class KeptTls:
    pair: SuppliedTls | None = None
    fault: str = ""  # why a certificate that it has cannot be kept
    names: tuple[str, ...] = ()  # that clients may use, for a certificate of the tenant's own CA


def _key(node: FoundTls) -> str:
    if node.key_password:
        with suppress(*UNREADABLE, TypeError):
            return key_text(load_pem_private_key(node.key.encode(), node.key_password.encode()))
    return node.key


def _client_names(nodes: Mapping[str, FoundTls]) -> tuple[str, ...]:
    found = []
    for node in nodes.values():
        with suppress(*UNREADABLE):
            leaf = x509.load_pem_x509_certificate(node.certificate.encode())
            found += [str(name.value) for name in names_in(leaf)]
        found += node.names
    names = []
    for name in found:
        with suppress(Invalid):
            names.append(values.tls_name(name))
    return tuple(dict.fromkeys(names))


def choose_adopted_tls(run: Run, name: str, layout: Layout, nodes: Mapping[str, FoundTls]) -> KeptTls:
    found, fault = next(iter(nodes.values())), ""
    if len({each.certificate for each in nodes.values()}) > 1:
        fault = "each node has its own, and a tenant has one"
    elif found.others:
        fault = f"it serves several, from {', '.join(found.others)} too, and a tenant has one"
    elif found.certificate:
        # Its root may be among its CAs, be one of the system's, or end its own chain.
        for ca in dict.fromkeys((found.cas or None, None, found.certificate)):
            pair = SuppliedTls(found.certificate, _key(found), ca)
            try:
                supplied_tls(run, Tenant(name, layout.topology, (), tls=pair), layout)
            except Refusal as refusal:
                fault = fault or "; ".join(problem.problem for problem in refusal.problems)
            else:
                return KeptTls(pair)
    return KeptTls(None, fault, _client_names(nodes))


def check_addressing(run: Run, tenant: Tenant, layout: Layout, kept: KeptTls) -> list[Problem]:
    """Refuses what the inventory must mend before adopting. Returns what the spec has yet to decide."""
    tenant = replace(tenant, tls=kept.pair, places={})
    hosts = run.connections.inventory.hosts
    refuse_if(address_faults(tenant, {node: hosts[node].address for node in layout.nodes}))
    tls = supplied_tls(run, tenant, layout)
    return addressing_faults(run.connections, tenant, layout, tls.certificate if tls else None)
