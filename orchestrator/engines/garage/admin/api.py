"""Calls to Garage's admin API, which each node's front offers on the S3 port."""

import json
import re
from typing import Any

from orchestrator.engines.garage import ADMIN_PATH
from orchestrator.engines.garage.keys import admin_token
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError, printable, reply_error

_TIMEOUT = 20.0  # a call may wait for a silent peer more than once


def call(client: Client, endpoint: str, body: object = None, **query: str) -> Any:
    """With a body it is a POST. Use the answer inside `client.attempt`."""
    return call_with(admin_token(client.access.keys), client, endpoint, body, **query)


def call_with(token: str, client: Client, endpoint: str, body: object = None, **query: str) -> Any:
    with client.attempt(timeout=_TIMEOUT):
        reply = client.request(
            "GET" if body is None else "POST",
            f"{ADMIN_PATH}/v2/{endpoint}",
            query,
            body=b"" if body is None else json.dumps(body).encode(),
            headers={"Authorization": f"Bearer {token}"},
            signed=False,
        )
        answer = json.loads(reply.body) if reply.body.startswith((b"{", b"[")) else {}
    if reply.status < 300:
        return answer
    message = re.sub(r"GK[0-9a-f]{24}", "***", answer.get("message", ""))
    raise reply_error(reply.status, answer.get("code", ""), message, client.hidden)


def on_node(client: Client, endpoint: str, node: str, body: object = None) -> Any:
    """One node's answer, fetched through the client's node. `node` is its id, or "self"."""
    answers = call(client, endpoint, body, node=node)
    for error in answers["error"].values():
        raise ProbeError(f"a node does not answer: {printable(error)}", status=503)
    return next(iter(answers["success"].values()))
