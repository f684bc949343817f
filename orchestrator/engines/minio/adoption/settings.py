"""Divides a hand-installed MinIO's settings between the spec, the lock file and the vault."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from orchestrator.engines.minio import endpoints
from orchestrator.engines.minio.adoption.node import COPY_INSTEAD, Node
from orchestrator.engines.minio.adoption.process import DEFAULT_KEYS, FOLDER_VARIABLE, PATH_VARIABLE
from orchestrator.model.errors import Refusal
from orchestrator.model.layout import Build, Origin

# The flags and variables that s3fleet gives a server are all there from this release on.
_OLDEST = "2021-07-08"
# Generous: a harmless value in the vault costs little, and a secret in the spec gets committed.
_SECRET_NAME = re.compile(
    r"SECRET|PASS|PWD|TOKEN|_KEY|CONNECTION_STRING|DSN|LICENSE|CREDENTIAL|SALT|SASL|SEED"
)
_SECRET_VALUE = re.compile(r"[@?\x00-\x1f\x7f-\x9f]|(?i:password|secret|token)\w*=")


@dataclass(frozen=True)
class Report:
    """What only the server can say, since these may be stored with its data."""

    parity: int
    region: str
    writable: tuple[str, ...] = ()
    root_has_service_accounts: bool = False


def check_release(where: str, build: Build, node: Node) -> None:
    exact = [argument for pool in node.settings.pools for argument in pool]
    rewritten = [old for old, new in zip(node.settings.written, exact, strict=True) if old != new]
    only_scheme = all(map(endpoints.is_url, rewritten))
    free = endpoints.FIRST_WITH_FREE_SCHEME if only_scheme else endpoints.FIRST_WITH_FREE_ARGUMENTS
    if build.release and build.release < _OLDEST:
        problem = f"{build.label} is older than {_OLDEST}, the first release that s3fleet can run"
    elif rewritten and endpoints.holds_arguments(build.release, until=free):
        change = "use HTTPS" if only_scheme else "are absolute paths"
        problem = f"{build.label} would not start once its endpoints {change}; {free} and later do"
    else:
        return
    raise Refusal.at(where, problem, f"upgrade it first, or {COPY_INSTEAD}", "unsupported")


def has_default_keys(node: Node) -> bool:
    return node.settings.root.secret_key == DEFAULT_KEYS.secret_key


def _is_secret(name: str, value: str) -> bool:
    if PATH_VARIABLE.fullmatch(name) and value.startswith("/") and value.isprintable():
        return False
    webhook = "WEBHOOK_ENDPOINT" in name  # whose path is often the token
    return webhook or bool(_SECRET_NAME.search(name.upper()) or _SECRET_VALUE.search(value))


def server_url_name(node: Node) -> str | None:
    """The name by which the console calls this very server, rather than a proxy in front of it."""
    try:
        url = urlsplit(node.env.get("MINIO_SERVER_URL", ""))
        port = url.port or {"http": 80, "https": 443}.get(url.scheme)
        return url.hostname if port == node.settings.port else None
    except ValueError:
        return None


def divide_env(node: Node) -> tuple[dict[str, str], dict[str, str]]:
    """The variables for the spec, and those for the vault."""
    env = node.env
    env.pop("MINIO_CERT_PASSWD", None)  # the key that s3fleet installs is not encrypted
    console = node.settings.console
    own = {"MINIO_SERVER_URL": node.settings.port, "MINIO_BROWSER_REDIRECT_URL": console and console[1]}
    for name, port in own.items():
        if name in env:  # its own ports no longer speak HTTP
            env[name] = re.sub(rf"^http(?=://[^/]*:{port}(/|$))", "https", env[name])
    secret = {name: value for name, value in env.items() if _is_secret(name, value)}
    return {name: value for name, value in env.items() if name not in secret}, secret


def limits_of(node: Node) -> dict[str, str]:
    """The unit's, unless the variables that s3fleet would derive from them are set by hand."""
    told, limits = node.unit.properties, {}
    if told.get("MemoryMax", "").isdigit() and "GOMEMLIMIT" not in node.env:
        limits["memory"] = f"{int(told['MemoryMax']) // 1024**2}MiB"
    seconds = {"min": 60.0, "s": 1.0, "ms": 0.001}
    spans = re.findall(r"([0-9.]+)(min|ms|s)", told.get("CPUQuotaPerSecUSec", ""))
    if spans and "GOMAXPROCS" not in node.env:
        limits["cpu"] = f"{sum(float(count) * seconds[unit] for count, unit in spans):g}"
    return limits


def limits_left_out(node: Node) -> Iterator[str]:
    for key, limit in (("MemoryMax", "memory"), ("CPUQuotaPerSecUSec", "cpu")):
        if node.unit.properties.get(key, "infinity") != "infinity" and limit not in limits_of(node):
            yield f"Its {limit} limit is left out, since `limits` would replace a GO variable that it sets."


def origin_of(nodes: Mapping[str, Node], names: Mapping[str, str], report: Report) -> Origin:
    node = next(iter(nodes.values()))
    process = node.process
    assert process.user and process.group
    folders = (
        value for name, value in node.env.items() if FOLDER_VARIABLE.fullmatch(name) and value[0] == "/"
    )
    consoles = {host: each.settings.console[0] for host, each in nodes.items() if each.settings.console}
    return Origin(
        unit=node.unit.name,
        user=process.user,
        group=process.group,
        sha256=process.sha256,
        groups=tuple(node.unit.properties.get("SupplementaryGroups", "").split()),
        umask=process.umask,
        names=names,
        listen={host: each.settings.listen for host, each in nodes.items() if each.settings.listen},
        console_listen={host: address for host, address in consoles.items() if address},
        flags=node.settings.flags,
        writable=tuple(sorted({*folders, *report.writable})),
        any_region=not report.region,
    )
