"""Checks who may do what in a tenant's declared buckets and its console, without touching an object."""

import json
import time
from collections.abc import Callable
from functools import partial
from secrets import token_hex

from orchestrator.engines import engine_named
from orchestrator.model.inventory import Endpoint
from orchestrator.model.keys import Access
from orchestrator.model.provisioning import as_list, opens_bucket
from orchestrator.model.results import Check
from orchestrator.model.secrets import TenantSecrets
from orchestrator.model.spec import Tenant, UserSpec
from orchestrator.probes.smoke.run import Series, is_allowed
from orchestrator.s3.client import Client, Network
from orchestrator.s3.errors import ProbeError
from orchestrator.s3.pool import Reply

_WRONG_MD5 = "A" * 22 + "=="  # well formed, and no body's digest
_PUT_WAS_AUTHORISED = ("BadDigest", "InvalidDigest", "XMinioAdminBucketQuotaExceeded", "XMinioStorageFull")
_DOUBT_SECONDS = 40
_READ = frozenset({"get", "list"})


def check_access(
    network: Network, endpoint: Endpoint, access: Access, tenant: Tenant, secrets: TenantSecrets
) -> list[Check]:
    root = network.client(endpoint, access)
    run = Series(root)
    policies = engine_named(tenant.engine).capabilities.policies
    for name, bucket in sorted(tenant.buckets.items()):
        run.check(f"bucket {name}", partial(_check_bucket, root, name, bucket.public_read, policies))
    for label, user in sorted(tenant.users.items()):
        caller = root.with_keys(secrets.users[label]) if label in secrets.users else None
        run.check(f"user {label}", partial(_check_user, caller, user, tenant))
    return run.checks


def _check_bucket(root: Client, bucket: str, public: bool, policies: bool) -> None:
    reply = root.request("GET", f"/{bucket}", {"policy" if policies else "location": ""})
    if reply.status != 200 and (error := reply.error(root.hidden)).code != "NoSuchBucketPolicy":
        raise ProbeError(f"bucket {bucket} does not exist") if error.code == "NoSuchBucket" else error
    expected = frozenset({"get"} if public else ())
    if faults := _faults(_allowed(root, bucket, signed=False), expected, bucket):
        raise ProbeError(f"anonymous callers {' and '.join(faults)}")
    # A random key cannot find an opening that is limited to a prefix, an address or another action.
    statements = json.loads(reply.body).get("Statement") or () if policies and reply.status == 200 else ()
    for statement in filter(opens_bucket, statements):
        if not public or as_list(statement.get("Action")) != ["s3:GetObject"]:
            raise ProbeError(f"the policy of bucket {bucket} gives anonymous access that is not declared")


def _check_user(caller: Client | None, user: UserSpec, tenant: Tenant) -> None:
    if caller is None:
        raise ProbeError("it has no keys yet; deploy first")
    reply = caller.request("GET", "/")
    if reply.status != 200 and (error := reply.error(caller.hidden)).code != "AccessDenied":
        raise error.during("cannot sign in")
    if user.policy is not None:
        return
    faults = []
    for name, bucket in sorted(tenant.buckets.items()):
        expected = _READ | {"put"} if name in user.read_write else _READ if name in user.read else frozenset()
        allowed = _allowed(caller, name, signed=True)
        if bucket.public_read and not expected:
            allowed -= {"get"}  # servers differ on whether "anyone" includes a signed caller
        faults += _faults(allowed, expected, name)
    if faults:
        raise ProbeError("; ".join(faults))


def _once_certain(read: Callable[[], Reply]) -> Reply:
    """For half a minute after an outage, a front will not say that a key is absent."""
    deadline = time.monotonic() + _DOUBT_SECONDS
    while (
        (reply := read()).status == 503 and reply.error().code == "SlowDown" and time.monotonic() < deadline
    ):
        time.sleep(1)
    return reply


def _allowed(caller: Client, bucket: str, *, signed: bool) -> frozenset[str]:
    """Each request can only be refused or come to nothing: the key is absent and the digest wrong."""
    key = f"s3fleet-smoke-{token_hex(16)}"
    request = partial(caller.request, signed=signed)
    replies = {
        "get": _once_certain(partial(request, "GET", f"/{bucket}/{key}")),
        "list": request("GET", f"/{bucket}", {"list-type": "2", "prefix": key}),
        "put": request("PUT", f"/{bucket}/{key}", body=b"smoke", headers={"Content-MD5": _WRONG_MD5}),
    }
    if replies["put"].status < 300:
        raise ProbeError(f"the server ignored a wrong checksum and stored {bucket}/{key}")
    harmless = ("NoSuchKey", *_PUT_WAS_AUTHORISED)
    return frozenset(action for action, reply in replies.items() if is_allowed(caller, reply, *harmless))


def _faults(allowed: frozenset[str], expected: frozenset[str], bucket: str) -> list[str]:
    wrong = {"can": allowed - expected, "cannot": expected - allowed}
    return [
        f"{verb} {', '.join(sorted(actions))} in bucket {bucket}"
        for verb, actions in wrong.items()
        if actions
    ]


def check_console(client: Client, skip: str | None = None) -> list[Check]:
    """`client` is for the console's port. Its pages load even when it cannot reach the server behind it."""
    run = Series(client)
    run.check("console sign-in", lambda: _sign_in(client), skip)
    return run.checks


def _sign_in(client: Client) -> None:
    keys, api = client.access.keys, f"{client.endpoint.url}/api/v1"
    body = json.dumps({"accessKey": keys.access_key, "secretKey": keys.secret_key}).encode()
    reply = client.send("POST", f"{api}/login", {"Content-Type": "application/json"}, body)
    cookie = "; ".join(value.partition(";")[0] for name, value in reply.spelt if name.lower() == "set-cookie")
    if reply.status < 300:
        reply = client.send("GET", f"{api}/session", {"Cookie": cookie})
    if reply.status >= 300:
        hint = "it must reach S3 by any MINIO_SERVER_URL under `env`"
        raise ProbeError(f"the console answered the root keys with HTTP {reply.status}; {hint}")
