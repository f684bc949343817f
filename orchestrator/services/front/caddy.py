"""Pieces of Caddy's JSON config. Caddy expands `{...}` in most strings, so no free text goes in."""

from collections.abc import Mapping, Sequence
from typing import Any

from orchestrator.model.edge import PROBE_HEADER
from orchestrator.resources import plain_template

Json = dict[str, Any]

CONFIG = "config"  # the launcher's link to the generation's folder
CERTIFICATE, KEY = "server.pem", "server.pem.key"
# Whoever sends the tenant's token in this header is believed about the client's address.
TOKEN_HEADER, TOKEN_FILE = "S3fleet-Proxy", "proxy-token"
TOKEN = f"{{file.{CONFIG}/{TOKEN_FILE}}}"
CLIENT = "{http.vars.client_ip}"
HOST = "{http.request.hostport}"
EXPIRY_TARGET = "/?s3fleet=certificate"  # needs no token: any handshake tells as much
BACKUP_TARGET = "/?s3fleet=backup"  # two times and a flag
FORM = {"header_regexp": {"Content-Type": {"pattern": "(?i)x-www-form-urlencoded"}}}
# For a body that is held in memory. Once it has been read, as a POST's is, a deadline would end the reply.
WITHIN_A_MINUTE = {"handler": "request_body", "read_timeout": 60 * 10**9}  # in ns
AT_MOST_2_MIB = {"handler": "request_body", "max_size": 2 << 20}  # a bulk delete: 1,000 keys of 1,024 bytes

_RESTORE_HEADERS = plain_template("caddy/restore-headers.gotmpl").strip()


def route(*handlers: Json, match: Sequence[Json] = ()) -> Json:
    """It applies if any one of `match` holds."""
    return {**({"match": list(match)} if match else {}), "handle": list(handlers)}


def set_headers(headers: Mapping[str, str]) -> Json:
    return {"set": {name: [value] for name, value in headers.items()}}


def is_one_of(placeholder: str, *values: str) -> Json:
    return {"vars": {placeholder: list(values)}}


def matches(placeholder: str, pattern: str) -> Json:
    return {"vars_regexp": {placeholder: {"pattern": pattern}}}


def answer(body: str, headers: Mapping[str, str]) -> Json:
    """A 200 of our own. Without Via, it would be taken for one that Go made up."""
    sent = {"Via": "1.1 Caddy", "Content-Type": "text/plain", **headers}
    return {"handler": "static_response", "headers": {k: [v] for k, v in sent.items()}, "body": body}


def s3_error(status: int, code: str, message: str) -> Json:
    return {
        "handler": "static_response",
        "status_code": status,
        "headers": {"Content-Type": ["application/xml"]},
        "body": f"<Error><Code>{code}</Code><Message>{message}</Message></Error>",
        "close": True,  # an upload has not been read to its end
    }


UNAVAILABLE = s3_error(503, "ServiceUnavailable", "No server can take the request now. Try again.")


def transport(**more: Any) -> Json:
    return {
        "protocol": "http",
        "versions": ["1.1"],
        "compression": False,
        "dial_timeout": "3s",
        # The server can then refuse an upload before the client has sent it.
        "expect_continue_timeout": "5s",
        "response_header_timeout": "15m",
        # Shorter than the 30 s after which MinIO hangs up.
        "keep_alive": {"idle_timeout": "15s", "max_idle_conns_per_host": 1024},
        **more,
    }


def tls(trust_file: str | None) -> Json:
    """The kernel accepts connections for a frozen server, so only the handshake shows that it is frozen."""
    trust = {"ca": {"provider": "file", "pem_files": [f"{CONFIG}/{trust_file}"]}} if trust_file else {}
    return {**trust, "handshake_timeout": "5s"}


def proxy(addresses: Sequence[str], transport: Json, headers: Mapping[str, str], **more: Any) -> Json:
    """`headers` are set on the request. Signatures cover Host, so it stays the client's."""
    return {
        "handler": "reverse_proxy",
        "upstreams": [{"dial": address} for address in addresses],
        "transport": transport,
        "headers": {
            "request": {
                **set_headers({"Host": HOST, **headers}),
                "delete": ["X-Real-Ip", "Forwarded", PROBE_HEADER],
            }
        },
        **more,
    }


def s3_routes(reads: Json, writes: Json) -> list[Json]:
    """Each proxy has connections of its own.

    MinIO hangs up unannounced after refusing some reads. Caddy repeats a read that meets such a
    connection, but it cannot repeat an upload.
    """
    return [route(_keeping_metadata_names(reads), match=[{"method": ["GET", "HEAD"]}]), route(writes)]


def _keeping_metadata_names(proxy: Json) -> Json:
    """Go respells `x-amz-meta-name` as `X-Amz-Meta-Name`, and boto3 would then give the key as `Name`.

    A template writes the lower-case names into the reply's headers. It ends in an error, so that its own
    output is never sent, and the handler of that error streams the real reply without the respelt names.
    """
    template: list[Json] = [
        # The path names the template, and a % in that name would garble the error's text.
        {"handler": "rewrite", "uri": "/"},
        {"handler": "copy_response_headers"},
        {"handler": "templates", "mime_types": [""]},
        {"handler": "static_response", "headers": {"Content-Type": ["text/plain"]}, "body": _RESTORE_HEADERS},
    ]
    restored = {"vars_regexp": {"{http.error.message}": {"pattern": "error calling fail: restored$"}}}
    reply = route({"handler": "copy_response"}, match=[restored])
    restore = {
        "handler": "subroute",
        "routes": [route(*template)],
        "errors": {"routes": [reply, route(UNAVAILABLE)]},
    }
    of_an_object = {"headers": {"Last-Modified": ["*"]}}
    return {
        **proxy,
        "headers": {**proxy["headers"], "response": {"delete": ["X-Amz-Meta-*"]}},
        "handle_response": [
            *proxy.get("handle_response", ()),
            {"match": of_an_object, "routes": [route(restore)]},
        ],
    }


def _never_silent() -> Json:
    """Caddy gives up a request whose client has closed its sending side, and Go would then answer 200.

    `templates` matches no reply, but writes that 200 while `intercept` can still replace it. After a
    100 Continue it does not, so `intercept` also acts when that was the last thing written.
    """
    failure = [route({"handler": "headers", "response": {"delete": ["Content-Length"]}}, UNAVAILABLE)]
    unanswered = ({"status_code": [100]}, {"status_code": [200], "headers": {"Via": None}})
    return route(
        {"handler": "intercept", "handle_response": [{"match": m, "routes": failure} for m in unanswered]},
        {"handler": "templates", "mime_types": ["\n"]},
    )


def _read_posts_first() -> list[Json]:
    """Go closes a request's body once the reply begins. If the proxy is still looking for the end of that
    body, it then cuts the reply off. Only a POST has both a body and a long reply.
    """

    def post(length: str) -> Json:
        return {"method": ["POST"], "header_regexp": {"Content-Length": {"pattern": f"^{length}$"}}}

    documents = query_names("delete", "select")  # other long bodies are uploads, which must stream
    under_100_kb, under_2_mb = post("[1-9][0-9]{0,4}"), post("1?[0-9]{6}") | documents
    return [
        route(WITHIN_A_MINUTE, match=[{"method": ["POST"], **each} for each in (documents, FORM)]),
        route({"handler": "vars", "body": "{http.request.body}"}, match=[under_100_kb, under_2_mb]),
    ]


def server(listen: Sequence[str], routes: Sequence[Json]) -> Json:
    """One of a tenant's."""
    expiry = route(answer("{file.expiry}\n", {}), match=[is_one_of("{http.request.uri}", EXPIRY_TARGET)])
    backup = route(answer("{file.backup}\n", {}), match=[is_one_of("{http.request.uri}", BACKUP_TARGET)])
    # One certificate, whichever name the client asks for.
    policies = [{"certificate_selection": {"any_tag": ["tenant"]}}]
    return {**any_server(listen, [expiry, backup, *routes]), "tls_connection_policies": policies}


def any_server(listen: Sequence[str], routes: Sequence[Json]) -> Json:
    closing = {"handler": "headers", "response": {**set_headers({"Connection": "close"}), "deferred": True}}
    retired = {"file": {"root": ".", "try_files": ["{env.S3FLEET_PROXY}.retired"]}}
    return {
        "listen": list(listen),
        "protocols": ["h1"],
        "automatic_https": {"disable": True},
        "tls_connection_policies": [{}],
        "read_header_timeout": "1m",
        # Caddy has no limit for a pause within a body, so this is time enough for 5 GiB on a slow line.
        "read_timeout": "6h",
        "idle_timeout": "2m",
        "routes": [route(closing, match=[retired]), *_read_posts_first(), _never_silent(), *routes],
        "errors": {"routes": [route(UNAVAILABLE)]},
    }


def config(servers: Mapping[str, Json]) -> Json:
    certificate = {"certificate": f"{CONFIG}/{CERTIFICATE}", "key": f"{CONFIG}/{KEY}", "tags": ["tenant"]}
    # A request's URL and headers hold keys.
    without_requests = {
        "format": "filter",
        "wrap": {"format": "console", "level_format": "upper", "time_key": "", "stacktrace_key": ""},
        "fields": {name: {"filter": "delete"} for name in ("request", "err_id", "err_trace")},
    }
    # Why a request got UNAVAILABLE is logged as a detail, since that error was handled.
    failures = {"level": "DEBUG", "include": ["http.log.error"], "sampling": {"first": 5, "thereafter": 1000}}
    logs: dict[str, Json] = {
        "default": {"level": "ERROR", "exclude": failures["include"]},
        "failures": failures,
    }
    return {
        "admin": {"listen": "unix/{env.S3FLEET_PROXY}.sock", "config": {"persist": False}},
        "logging": {"logs": {name: {**log, "encoder": without_requests} for name, log in logs.items()}},
        "apps": {
            "tls": {
                "certificates": {"load_files": [certificate]},
                "disable_ocsp_stapling": True,
                "disable_storage_check": True,
                "disable_storage_clean": True,
            },
            "http": {"servers": dict(servers)},
        },
    }


def ask_checker(*, with_body: bool = False, also: Mapping[str, str] | None = None) -> Json:
    """A handler that asks playbooks/files/s3fleet_front/checker.py, and goes on only after a 2xx.

    Any other reply goes to the client, and no reply is a 502.
    With `with_body` Caddy holds the whole body in memory, so limit its size first.
    """
    described = {
        "Host": HOST,
        "S3fleet-Method": "{http.request.method}",
        "S3fleet-Target": "{http.request.uri}",
        "S3fleet-Length": "{http.request.header.Content-Length}",
        "S3fleet-Client": CLIENT,
        "S3fleet-Body": "{http.request.body_base64}" if with_body else "",
        **(also or {}),
    }
    return {
        "handler": "reverse_proxy",
        "upstreams": [{"dial": "unix/checker.sock"}],
        # Caddy keeps the body for the engine only if this changes the request, which may be a GET already.
        "rewrite": {"method": "GET", "uri": "/_check?"},
        "headers": {"request": set_headers(described)},
        "transport": {
            "protocol": "http",
            "versions": ["1.1"],
            "compression": False,
            "keep_alive": {"max_idle_conns_per_host": 128},
        },
        "handle_response": [{"match": {"status_code": [2]}, "routes": [{"handle": [{"handler": "vars"}]}]}],
    }


def query_names(*names: str) -> Json:
    """Matches a query with one of these parameters, however it is escaped.

    Caddy's own `query` matcher sees nothing in a query that it cannot parse, though the engine may.
    """
    spelled = ("".join(f"(?:{letter}|%{ord(letter):02x})" for letter in name) for name in names)
    pattern = f"(?i)(?:^|[&;])(?:{'|'.join(spelled)})(?:$|[=&;])"
    return {"vars_regexp": {"{http.request.uri.query}": {"pattern": pattern}}}
