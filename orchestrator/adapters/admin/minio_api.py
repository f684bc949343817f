"""Calls to MinIO's admin API, over a client's own route."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs, urlsplit

from urllib3 import BaseHTTPResponse, PoolManager

from orchestrator.adapters.s3.client import Client, Reply

if TYPE_CHECKING:
    from minio import MinioAdmin

# The server itself waits ten seconds for a silent peer.
ADMIN_TIMEOUT = 20.0


def call(client: Client, method: str, path: str, query: Mapping[str, str], body: object) -> Any:
    """For the calls that the SDK lacks."""
    with client.attempt(timeout=ADMIN_TIMEOUT):
        content = b"" if body is None else json.dumps(body).encode()
        reply = client.request(method, f"/minio/admin/v3/{path}", query, body=content)
        if reply.status == 200:
            answer = json.loads(reply.body)
            if "Code" not in answer:  # a slow call sends its 200 first and its error later
                return answer
        raise reply.error(client.hidden)


def server_info(client: Client) -> Any:
    with client.attempt(timeout=ADMIN_TIMEOUT):
        return json.loads(sdk(client).info())


def drives_in(info: Any) -> list[Any]:
    return [drive for server in info.get("servers") or () for drive in server.get("drives") or ()]


class _Routed(PoolManager):
    """The SDK accepts only a PoolManager as its HTTP client."""

    def __init__(self, client: Client) -> None:
        super().__init__()
        self._client = client

    def urlopen(self, method: str, url: str, **options: Any) -> BaseHTTPResponse:  # type: ignore[override]
        stream = not options["preload_content"]
        response = self._client.send(method, url, options["headers"], options["body"], stream=stream)
        if response.status >= 300:
            query = parse_qs(urlsplit(url).query)
            named = (*query.get("accessKey", ()), *query.get("userOrGroup", ()))
            raise Reply(response.status, response.data).error((*self._client.hidden, *named))
        return response


def sdk(client: Client) -> "MinioAdmin":
    """Use it inside `client.attempt`."""
    from minio import MinioAdmin
    from minio.credentials.providers import StaticProvider

    keys = client.access.keys
    return MinioAdmin(
        endpoint=client.endpoint.url.removeprefix("https://"),
        credentials=StaticProvider(keys.access_key, keys.secret_key),
        http_client=_Routed(client),
    )
