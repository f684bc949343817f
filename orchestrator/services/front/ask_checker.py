"""Caddy's side of the question to the checker, which is playbooks/files/s3fleet_front/checker.py."""

from orchestrator.services.front.caddy import CLIENT, HOST, Json, set_headers


def ask_checker(*, with_body: bool = False) -> Json:
    """A handler that goes on only after a 2xx. Any other reply goes to the client, and no reply is a 502.

    With `with_body` Caddy holds the whole body in memory, so limit its size first.
    """
    described = {
        "Host": HOST,
        "S3fleet-Method": "{http.request.method}",
        "S3fleet-Target": "{http.request.uri}",
        "S3fleet-Length": "{http.request.header.Content-Length}",
        "S3fleet-Client": CLIENT,
        "S3fleet-Body": "{http.request.body_base64}" if with_body else "",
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
