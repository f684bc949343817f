"""The `edge` key, and the rules for the tenant keys that only the edge can honour."""

from collections.abc import Iterator

from orchestrator.model.spec import Acme, EdgeSpec, SuppliedTls
from orchestrator.spec import schema
from orchestrator.spec.document import Place
from orchestrator.spec.settings import Conflict, Settings


def edge_spec(keys: schema.Edge, place: Place) -> EdgeSpec:
    def places(at: Place, *path: str) -> Iterator[tuple[tuple[str, ...], str]]:
        yield path, at.where
        for key, entry in at.entries().items():
            yield from places(entry, *path, key)

    tls, acme = keys.tls, keys.tls.acme if keys.tls else None
    return EdgeSpec(
        tuple(keys.hosts),
        keys.domain,
        keys.port,
        SuppliedTls(tls.cert, tls.key, tls.ca) if tls and tls.cert and tls.key else None,
        Acme(acme.email, acme.directory, acme.ca, acme.root) if acme else None,
        dict(places(place)),
    )


def publishing_conflicts(
    keys: schema.Tenant, settings: Settings, place: Place, has_edge: bool
) -> Iterator[Conflict]:
    if "publish" in settings and settings["publish"].broken:
        return
    if keys.publish:
        if keys.topology == "cloud-scale":
            fix = "remove `publish`, and expose its Service with `kubernetes.service`"
            yield settings["publish"].place, "the edge does not serve cloud-scale tenants", fix
        elif not has_edge:
            fix = "add `edge` with `hosts` and `domain` at the top of the spec"
            yield settings["publish"].place, "there is no edge to publish it at", fix
        return
    own, problem = place.entries(), "works only at the edge, and the tenant is not published"
    if "suspended" in own and keys.suspended in ("read-only", "suspended"):
        yield own["suspended"], f"`suspended` {problem}", "remove it; `s3fleet stop` closes any tenant"
    if "publish" in own:  # who writes `publish: false` may keep the rest for later
        return
    fix = "add `publish: true`, or `publish: false` to keep the setting for later"
    if "audit" in own and keys.audit:
        yield own["audit"], f"`audit` {problem}", fix
    for name, bucket in (keys.buckets or {}).items() if "buckets" in own else ():
        if bucket and bucket.cors:
            yield own["buckets"].at(name, "cors"), f"`cors` {problem}", fix
