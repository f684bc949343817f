"""boto3 clients that owe nothing to the user's AWS settings."""

import functools
import io
import threading
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import boto3
import botocore.session
from botocore.awsrequest import AWSPreparedRequest, AWSRequest, AWSResponse
from botocore.config import Config
from botocore.configprovider import BOTOCORE_DEFAUT_SESSION_VARIABLES, ConfigValueStore, ConstantProvider
from botocore.exceptions import BotoCoreError, ClientError
from botocore.loaders import Loader
from urllib3 import HTTPResponse

from orchestrator.model.keys import Access, Keys
from orchestrator.s3.errors import NOT_UNDERSTOOD, ProbeError, printable, reply_error
from orchestrator.s3.pool import Reply
from orchestrator.s3.signing import content_md5

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

# MinIO before 2025-01-20 refuses these without Content-MD5, which boto3 no longer sends.
_NEED_MD5 = ("DeleteObjects", "PutBucketLifecycleConfiguration", "PutObjectRetention", "PutObjectLegalHold")

_session_lock = threading.Lock()  # clients are thread-safe; making them is not


class _SealedSession(botocore.session.Session):
    """Has botocore's defaults in place of variables, config files and profiles."""

    def __init__(self) -> None:
        super().__init__()
        defaults = {name: ConstantProvider(row[2]) for name, row in BOTOCORE_DEFAUT_SESSION_VARIABLES.items()}
        self.register_component("config_store", ConfigValueStore(defaults))
        self.register_component(
            "data_loader", Loader([Loader.BUILTIN_DATA_PATH], include_default_search_paths=False)
        )

    @property
    def full_config(self) -> dict[str, Any]:
        return {"profiles": {}}

    def get_auth_token(self, **_: Any) -> Any:
        return None


def _add_content_md5(**event: Any) -> None:
    request: AWSRequest = event["request"]
    if isinstance(request.body, bytes) and "Content-MD5" not in request.headers:
        request.headers["Content-MD5"] = content_md5(request.body)


@functools.cache
def _session() -> boto3.Session:
    core = _SealedSession()
    for operation in _NEED_MD5:
        core.register(f"before-sign.s3.{operation}", _add_content_md5)
    return boto3.Session(botocore_session=core)


def boto3_client(
    url: str, keys: Keys, region: str, config: Config, ca_bundle: str | None = None
) -> "S3Client":
    usual = Config(signature_version="s3v4", s3={"addressing_style": "path"}, proxies={})
    with _session_lock:
        return _session().client(
            "s3",
            endpoint_url=url,
            region_name=region,
            aws_access_key_id=keys.access_key,
            aws_secret_access_key=keys.secret_key,
            verify=ca_bundle,
            config=usual.merge(config),
        )


def new_s3_client(url: str, access: Access, send: Callable[..., Reply]) -> "S3Client":
    """A client that builds, signs and parses requests, and leaves the sending to `send`."""
    config = Config(
        retries={"total_max_attempts": 1, "mode": "standard"},
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    client = boto3_client(url, access.keys, access.region, config)

    def on_send(request: AWSPreparedRequest, **_: Any) -> Any:
        # The body follows at once, so there is no "100 Continue" to ask for.
        headers = {name: value for name, value in request.headers.items() if name.lower() != "expect"}
        body: Any = request.body or b""
        reply = send(request.method, request.url, headers, body.read() if hasattr(body, "read") else body)
        raw = HTTPResponse(io.BytesIO(reply.body), preload_content=False)
        return AWSResponse(request.url, reply.status, dict(reply.spelt), raw)  # type: ignore[arg-type]

    client.meta.events.register("before-send.s3", on_send)
    return client


def probe_error(error: Exception, hidden: Iterable[str]) -> ProbeError:
    if isinstance(error, ClientError):
        details = error.response.get("Error", {})
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        return reply_error(status, details.get("Code") or "", details.get("Message") or "", hidden)
    if isinstance(error, BotoCoreError):
        return ProbeError(printable(str(error), hidden), "connection")
    return ProbeError(NOT_UNDERSTOOD)
