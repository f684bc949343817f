"""Signs in to the web console. It serves its pages even when it cannot reach the server behind it."""

import json

from orchestrator.model.results import Check
from orchestrator.probes.smoke.run import Run
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError

_JSON = {"Content-Type": "application/json"}


def check_console(client: Client, skip: str | None = None) -> list[Check]:
    """`client` is for the console's port."""
    run = Run(client)
    run.check("console sign-in", lambda: _sign_in(client), skip)
    return run.checks


def _sign_in(client: Client) -> None:
    keys, api = client.access.keys, f"{client.endpoint.url}/api/v1"
    body = json.dumps({"accessKey": keys.access_key, "secretKey": keys.secret_key}).encode()
    reply = client.send("POST", f"{api}/login", _JSON, body)
    cookie = "; ".join(value.partition(";")[0] for name, value in reply.spelt if name.lower() == "set-cookie")
    if reply.status < 300:
        reply = client.send("GET", f"{api}/session", {"Cookie": cookie})
    if reply.status >= 300:
        hint = "it must reach S3 by any MINIO_SERVER_URL under `env`"
        raise ProbeError(f"the console answered the root keys with HTTP {reply.status}; {hint}")
