"""One tenant's part of the edge's config. What may change without a reload is read from its folder."""

import re
from collections.abc import Iterator, Mapping, Sequence

from orchestrator.model.edge import SUSPENDED, Published
from orchestrator.model.secrets import pem_blocks, trust_digest
from orchestrator.model.spec import Tenant
from orchestrator.services.edge.process import NO_SUCH_NAME
from orchestrator.services.front import caddy
from orchestrator.services.front.caddy import Json, is_one_of, matches, route
from orchestrator.services.front.gateway import node_routes

_BUCKET, _PATH = "{http.vars.bucket}", "{http.request.uri.path}"
_PATH_STYLE = is_one_of(_BUCKET, "")


def tenant_route(
    tenant: Tenant, public: Published, slots: int, trust: str, token: str, own_paths: tuple[str, str]
) -> Json:
    folder = f"tenants/{tenant.name}/"
    access = "{http.vars.access}"  # read once, since Caddy takes a megabyte for each read of a file
    authorities = ["".join(block.splitlines()[1:-1]) for block in sorted(map(_bare, pem_blocks(trust)))]
    tls = {**caddy.tls(None), "ca": {"provider": "inline", "trusted_ca_certs": authorities}}
    routes = [
        route(
            {"handler": "vars", "tenant": tenant.name, "access": f"{{file.{folder}access}}"},
            _logging("tenant", "{http.vars.tenant}"),
        ),
        route(
            NO_SUCH_NAME, match=[is_one_of(access, "gone"), *([] if public.virtual else [_not(_PATH_STYLE)])]
        ),
        # An earlier Caddy would try in vain to reach nodes whose CA has changed.
        route(caddy.UNAVAILABLE, match=[_not(matches(f"{{file.{folder}trust}}", trust_digest(trust)))]),
        route(caddy.s3_error(403, "AccessDenied", "Only S3 is served here."), match=_not_s3(*own_paths)),
        *_cors({name: bucket.cors for name, bucket in sorted(tenant.buckets.items()) if bucket.cors}),
        *_suspension(access),
        *(_bulk_deletes() if tenant.audit else ()),
        *node_routes(public.port, slots, tls, token, folder),
    ]
    return route({"handler": "subroute", "routes": routes}, match=[is_one_of("name", public.name)])


def _bare(block: str) -> str:
    return block[block.index("-----BEGIN") :]


def _not(*matchers: Json) -> Json:
    return {"not": list(matchers)}


def _logging(key: str, placeholder: str) -> Json:
    """Early, since a download that its client abandons skips the rest of a handler."""
    return {"handler": "log_append", "key": key, "value": placeholder, "early": True}


def _not_s3(first: str, second: str) -> list[Json]:
    """Servers route these under a bucket's name too, where the other keys that begin alike stay keys."""
    return [
        {**_PATH_STYLE, **matches(_PATH, f"^/+{first}(/|$)")},
        matches(_PATH, f"^/+{first}/+({second})(/|$)"),
        {"header_regexp": {"Authorization": {"pattern": r"(?i)^\s*bearer"}}},
        is_one_of("{http.request.uri}", caddy.EXPIRY_TARGET, caddy.BACKUP_TARGET),
    ]


def _suspension(access: str) -> Iterator[Json]:
    closed = caddy.s3_error(403, "AccessDenied", f"{SUSPENDED}. Contact your provider.")
    read_only = caddy.s3_error(403, "AccessDenied", f"{SUSPENDED}, and is read-only. Contact your provider.")
    yield route(read_only, match=[{**is_one_of(access, "read-only"), **_not({"method": ["GET", "HEAD"]})}])
    # Whatever is not known to be open, such as a file that cannot be read.
    yield route(closed, match=[_not(is_one_of(access, "open", "read-only"))])


def _bulk_deletes() -> Iterator[Json]:
    """Their keys are in the body."""
    body = _logging("body", "{http.request.body_base64}")
    yield route(caddy.AT_MOST_2_MIB, body, match=[{"method": ["POST"], **caddy.query_names("delete")}])


def _origin_pattern(origins: Sequence[str]) -> str:
    spelt = (".+" if each == "*" else re.escape(each).replace(r"\*", "[a-z0-9_.-]+") for each in origins)
    return f"^(?:{'|'.join(spelt)})$"


def _cors(origins: Mapping[str, Sequence[str]]) -> Iterator[Json]:
    """The edge alone decides: MinIO would allow every origin, and Garage none."""
    allow = {
        "Access-Control-Allow-Origin": "{http.request.header.Origin}",
        "Access-Control-Expose-Headers": "ETag, *",
    }
    preflight = {
        **allow,
        "Access-Control-Allow-Methods": "GET, HEAD, PUT, POST, DELETE",
        "Access-Control-Allow-Headers": "{http.request.header.Access-Control-Request-Headers}",
        "Access-Control-Max-Age": "600",
    }
    options = {"method": ["OPTIONS"]}
    for bucket, allowed in origins.items():
        here = [is_one_of(_BUCKET, bucket), {**_PATH_STYLE, **matches(_PATH, f"^/{re.escape(bucket)}(/|$)")}]
        from_there = [
            {**each, "header_regexp": {"Origin": {"pattern": _origin_pattern(allowed)}}} for each in here
        ]
        yield route(
            {"handler": "headers", "response": {"add": {"Vary": ["Origin"]}, "deferred": True}}, match=here
        )
        yield route(caddy.answer("", preflight), match=[{**each, **options} for each in from_there])
        yield route(
            {"handler": "headers", "response": {**caddy.set_headers(allow), "deferred": True}},
            match=from_there,
        )
    yield route(caddy.s3_error(403, "AccessForbidden", "CORS does not allow this request."), match=[options])
    # Deferred handlers act in reverse order, so this one comes before those above.
    yield route({"handler": "headers", "response": {"delete": ["Access-Control-*"], "deferred": True}})
