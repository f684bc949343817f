"""Whether clients and servers would agree on which bucket a request names.

A server reads BUCKET.DOMAIN as a bucket only under its domains. Under any other name it takes the path's
first segment, which a virtual-host client meant as part of the key, and answers 200.
"""

from collections.abc import Collection, Iterator, Mapping

from orchestrator.engines import engine_named
from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.layout import Layout, platform_of
from orchestrator.model.spec import DOMAINS_VARIABLE, EdgeSpec, Tenant


def client_names(tenant: Tenant) -> list[str]:
    """What its certificate must cover, besides its hosts."""
    return [*tenant.tls_names, *([tenant.domain, f"*.{tenant.domain}"] if tenant.domain else [])]


def is_under(name: str, domain: str) -> bool:
    return name.lower().removesuffix(".").endswith(f".{domain.lower()}")


def covers(names: Collection[str], name: str) -> bool:
    """Whether a certificate with these names is valid for that one."""
    parent = name.partition(".")[2]
    return name in names or ("." in parent and f"*.{parent}" in names)  # OpenSSL ignores the likes of *.lan


def public_name(edge: EdgeSpec | None, tenant: Tenant, held: Layout | None) -> str | None:
    """Giving a server one restarts it. So a new tenant gets it unasked, and none loses it without need."""
    name = held.public_name if held else None
    if edge and (tenant.publish or not held):
        name = edge.name_of(tenant.name)
    if not name or tenant.path_style_only:
        return None
    several = engine_named(tenant.engine).capabilities.several_domains
    for other in tenant.domains:
        if other != name and (not several or is_under(name, other) or is_under(other, name)):
            if not tenant.publish:
                return None
            why = "they overlap" if several else f"{tenant.engine} has only one domain"
            problem = f"it cannot serve buckets under both {other} and its public name {name}: {why}"
            raise Refusal.at(tenant.where("domain"), problem, f"remove `domain`, or make it {name}", "spec")
    return name


def public_name_faults(tenant: Tenant, public: str | None, addresses: Mapping[str, str]) -> list[Problem]:
    names = [name for name in (*addresses.values(), *tenant.tls_names) if public and is_under(name, public)]
    fix = "give the edge a domain with no host or other name under it"
    return [
        Problem(tenant.where("publish"), _read_as_bucket(name, public), fix, "spec")
        for name in names[:1]
        if public and public not in tenant.domains
    ]


def address_faults(tenant: Tenant, addresses: Mapping[str, str]) -> list[Problem]:
    """`addresses` are where probes and `credentials` send path-style requests, by host."""
    problems = []
    for domain in tenant.domains:
        if beneath := [host for host, address in addresses.items() if is_under(address, domain)]:
            where = tenant.where(*(["domain"] if domain == tenant.domain else ["env", DOMAINS_VARIABLE]))
            fix = f"choose a domain with no host under it, such as s3.{domain}"
            if platform_of(tenant).machines:
                fix += f", or set s3fleet_address for {', '.join(beneath)} to an address outside it"
            problems.append(Problem(where, _read_as_bucket(addresses[beneath[0]], domain), fix, "spec"))
    return problems


def domain_faults(tenant: Tenant, addresses: Mapping[str, str], certified: Collection[str]) -> list[Problem]:
    """`certified` are the names in the certificate that it would serve."""
    ambiguous = [] if tenant.path_style_only else _ambiguous(tenant, addresses.values(), certified)
    return [
        *address_faults(tenant, addresses),
        *_conflicts(tenant),
        *([_ambiguity(tenant, ambiguous)] if ambiguous else []),
    ]


def _read_as_bucket(name: str, domain: str) -> str:
    bucket = name.removesuffix(".")[: -len(domain) - 1]
    return f"{name} is under the domain {domain}, so the server would read it as the bucket `{bucket}`"


def _conflicts(tenant: Tenant) -> Iterator[Problem]:
    if tenant.path_style_only and tenant.domains:
        problem = f"it is `none`, but {DOMAINS_VARIABLE} under `env` gives the tenant a domain"
        yield Problem(tenant.where("domain"), problem, "remove one of the two", "spec")
    if not (domain := tenant.domain):
        return
    for other in tenant.domains:
        if is_under(other, domain) or is_under(domain, other):
            problem = f"{domain} overlaps {other}, which {DOMAINS_VARIABLE} lists"
            yield Problem(tenant.where("domain"), problem, "keep one of the two", "spec")
    buckets = {f"{bucket}.{domain}" for bucket in tenant.buckets}
    for name in tenant.tls_names:
        if is_under(name, domain) and not name.startswith("*.") and name not in buckets:
            fix = f"remove that name and let clients use {domain}, or declare that bucket"
            yield Problem(tenant.where("tls", "names"), _read_as_bucket(name, domain), fix, "spec")


def _ambiguous(tenant: Tenant, addresses: Collection[str], certified: Collection[str]) -> list[str]:
    served = [domain.lower() for domain in tenant.domains]

    def is_settled(name: str) -> bool:
        """It is served, or the domain that the spec chose rules it out as one."""
        nested = any(name == domain or is_under(name, domain) or is_under(domain, name) for domain in served)
        return nested or (bool(served) and any(is_under(address, name) for address in addresses))

    parents = dict.fromkeys(name[2:] for name in certified if name.startswith("*."))
    return [name for name in parents if covers(certified, name) and not is_settled(name)]


def _ambiguity(tenant: Tenant, ambiguous: list[str]) -> Problem:
    domain = max(ambiguous, key=len)  # of nested ones, the innermost settles the rest
    problem = (
        f"the certificate covers both {domain} and *.{domain}, so a client may call BUCKET.{domain}, "
        "and the server would put its objects in another bucket"
    )
    if not tenant.domains:
        fix = f"add `domain: {domain}` to serve those names, or `domain: none` if all clients use path style"
    else:
        fix = f"{'use a certificate without' if tenant.tls else 'remove'} *.{domain}"
        fix += f"; MinIO can also serve it, if {DOMAINS_VARIABLE} under `env` lists {domain}"
    return Problem(tenant.where("tls"), problem, fix, "spec")
