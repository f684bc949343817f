"""A hand-installed MinIO's settings, worked out from its process in the order that it reads them."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml  # type: ignore[import-untyped]

from orchestrator.engines.adoption import Unadoptable
from orchestrator.engines.minio.endpoints import has_ellipsis, is_url
from orchestrator.engines.minio.rules import ON
from orchestrator.model.keys import Keys
from orchestrator.model.unmanaged import UnmanagedFiles, UnmanagedProcess

DEFAULT_KEYS = Keys("minioadmin", "minioadmin")
_SHORT = {"S": "certs-dir", "C": "config-dir"}
_SWITCHES = ("quiet", "json", "anonymous", "compat", "no-compat", "log-compress")
_KEPT = ("json", "anonymous", "no-compat", "ftp", "sftp")
# Each is a variable too, such as MINIO_IDLE_TIMEOUT, and as one it can go in the spec.
_AS_VARIABLES = (
    *("config", "address", "console-address", "listeners", "interface", "memlimit", "crossdomain-xml"),
    *("shutdown-timeout", "idle-timeout", "read-header-timeout", "conn-user-timeout", "dns-cache-ttl"),
    *("max-idle-conns-per-host", "send-buf-size", "recv-buf-size"),
    *("log-dir", "log-size", "log-compress", "log-prefix"),
)
_KEY_FILES = {
    "MINIO_ACCESS_KEY_FILE": "MINIO_ROOT_USER",
    "MINIO_SECRET_KEY_FILE": "MINIO_ROOT_PASSWORD",
    "MINIO_ROOT_USER_FILE": "MINIO_ROOT_USER",
    "MINIO_ROOT_PASSWORD_FILE": "MINIO_ROOT_PASSWORD",
}
_KMS_KEY_FILE = "MINIO_KMS_SECRET_KEY_FILE"
# A target's name, which the operator chooses, may follow some: MINIO_NOTIFY_WEBHOOK_QUEUE_DIR_UPLOADS.
_TARGET = r"MINIO_(NOTIFY|AUDIT|LOGGER|LAMBDA)_[A-Z]+"
FOLDER_VARIABLE = re.compile(rf"MINIO_LOG_DIR|{_TARGET}_QUEUE_DIR(_\w+)?")
PATH_VARIABLE = re.compile(
    rf"{FOLDER_VARIABLE.pattern}|{_TARGET}_(CLIENT_(TLS_)?(CERT|KEY)|CERT_AUTHORITY)(_\w+)?"
    r"|MINIO_(KMS_KES_(CERT_FILE|KEY_FILE|CAPATH)|ETCD_CLIENT_CERT(_KEY)?|CROSSDOMAIN_XML)"
)
# All that the server reads from a config file's `options`. It ignores the rest, which its flags would not.
_CONFIG_OPTIONS = {"ftp": ("address", "passive-port-range"), "sftp": ("address", "ssh-private-key")}
_PATH_OPTIONS = ("ssh-private-key", "trusted-user-ca-key", "tls-private-key", "tls-public-cert")


@dataclass(frozen=True)
class Settings:
    pools: tuple[tuple[str, ...], ...]  # the arguments of each
    written: tuple[str, ...]  # the same, before they were made absolute and HTTPS
    from_file: bool
    listen: str
    port: int
    console: tuple[str, int] | None  # port 0 is one that it chose at random
    flags: tuple[str, ...]
    root: Keys
    env: Mapping[str, str] = field(repr=False)
    certificate: str = ""
    key: str = field(default="", repr=False)
    cas: str = ""
    other_certificates: tuple[str, ...] = ()  # served by name, from folders beside the main one
    sources: tuple[str, ...] = ()  # files that it read only as it started


def _variable(flag: str) -> str:
    return "MINIO_" + flag.upper().replace("-", "_")


def _split_command(argv: Sequence[str]) -> tuple[list[tuple[str, str]], list[str]]:
    flags = []
    words: list[str] = []
    rest = iter(argv[1:])
    for word in rest:
        if word == "--":
            words += rest
        elif word.startswith("-"):
            name, equals, value = word.lstrip("-").partition("=")
            name = _SHORT.get(name, name)
            if name not in (*_SWITCHES, *_KEPT, *_AS_VARIABLES, *_SHORT.values()):
                raise Unadoptable(f"s3fleet does not know its flag --{name}", "restart it without that flag")
            flags.append((name, value if equals else "true" if name in _SWITCHES else next(rest, "")))
        else:
            words.append(word)
    if words[:1] != ["server"]:
        raise Unadoptable("it does not run `minio server`", "name the unit of a MinIO server")
    return flags, words[1:]


def _env_file(text: str) -> dict[str, str]:
    """MinIO's own reading of MINIO_CONFIG_ENV_FILE: no escapes, and one line for each value."""
    values = {}
    for line in (line.strip() for line in text.split("\n")):
        name, equals, value = line.removeprefix("export").strip().partition("=")
        if equals and not line.startswith("#"):
            quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
            values[name] = value[1:-1] if quoted else value
    return values


def _config_file(path: str, text: str) -> dict[str, Any]:
    try:
        config = dict(yaml.load(text, yaml.BaseLoader))
        pools = [pool["args"] if config["version"] == "v2" else pool for pool in config["pools"]]
        config["pools"] = tuple(tuple(map(str, pool)) for pool in pools)
        config["options"] = [
            (service, f"{name}={value}")
            for service, options in (config.get("options") or {}).items()
            for name, value in (options or {}).items()
            if value and name in _CONFIG_OPTIONS.get(service, ())
        ]
    except (yaml.YAMLError, KeyError, TypeError, ValueError, AttributeError):
        raise Unadoptable(f"{path} is no longer a valid MinIO config", "restore the file") from None
    return config


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not re.fullmatch("[0-9]{1,5}", port):
        raise Unadoptable(f"its address {text} has no port number", "restart it with one, as in :9000")
    host = host.strip("[]").lower()
    return "" if host in ("0.0.0.0", "::") else host, int(port)


class _Reader:
    def __init__(self, process: UnmanagedProcess, files: UnmanagedFiles) -> None:
        self.process, self.files = process, files
        self.sources: list[str] = []

    def absolute(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.process.cwd, path))

    def first_of(self, *paths: str) -> str:
        self.files.need(*paths)
        found = [path for path in paths if self.files[path]][:1]
        self.sources += found
        return self.files.text(found[0]) if found else ""

    def environment(self, flags: Mapping[str, str]) -> dict[str, str]:
        started = self.process.environ
        env = dict(started)
        for name, target in _KEY_FILES.items():
            if path := env.get(name):
                key = self.first_of(posixpath.normpath(f"/run/secrets/{path}"), self.absolute(path)).strip()
                env.update({target: key} if key else {})
        if path := env.get("MINIO_CONFIG_ENV_FILE"):
            env.update(_env_file(self.first_of(self.absolute(path))))
        for flag in _AS_VARIABLES:  # settled before that file is read
            env[_variable(flag)] = flags.get(flag, started.get(_variable(flag), ""))
        if path := env.pop(_KMS_KEY_FILE, ""):
            key = self.first_of(self.absolute(path), posixpath.normpath(f"/run/secrets/{path}")).strip()
            if not key and posixpath.isabs(path):
                problem = f"its KMS key file {path} is gone, and encrypted data cannot be read without it"
                raise Unadoptable(problem, f"restore the file, or restart it without {_KMS_KEY_FILE}")
            env.update({"MINIO_KMS_SECRET_KEY": key} if key else {})
        return {name: value for name, value in env.items() if value}

    def certificates(self, folder: str) -> dict[str, Any]:
        def inside(path: str) -> list[str]:
            found = self.files[path]
            return [f"{path}/{name}" for name in found.children] if found else []

        self.files.need(folder, f"{folder}/CAs")
        entries, cas = inside(folder), inside(f"{folder}/CAs")
        pair = f"{folder}/public.crt", f"{folder}/private.key"
        self.files.need(*entries, *cas, *pair)
        certificate, key = map(self.files.text, pair)
        others = (
            path for path in entries if {f"{path}/public.crt", f"{path}/private.key"} <= {*inside(path)}
        )
        blocks = re.findall(
            "-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----", "".join(map(self.files.text, cas))
        )
        return {
            "cas": "".join(sorted({block.replace("\r", "") + "\n" for block in blocks})),
            **({"certificate": certificate, "key": key} if certificate and key else {}),
            "other_certificates": tuple(others) if certificate and key else (),
        }


def _root_keys(env: Mapping[str, str], config: Mapping[str, Any]) -> Keys:
    pairs = (
        (env.get("MINIO_ROOT_USER"), env.get("MINIO_ROOT_PASSWORD")),
        (env.get("MINIO_ACCESS_KEY"), env.get("MINIO_SECRET_KEY")),
        (config.get("rootUser"), config.get("rootPassword")),
    )
    return next((Keys(user, secret) for user, secret in pairs if user and secret), DEFAULT_KEYS)


def read_settings(process: UnmanagedProcess, files: UnmanagedFiles) -> Settings:
    reader = _Reader(process, files)
    given, words = _split_command(process.argv)
    flags = dict(given)
    env = reader.environment(flags)
    config: dict[str, Any] = {}
    if path := env.get("MINIO_CONFIG"):
        config = _config_file(path, reader.first_of(reader.absolute(path)))
    listed = env.get("MINIO_ARGS") or env.get("MINIO_VOLUMES") or env.get("MINIO_ENDPOINTS")
    words = listed.split() if listed else words
    pools = config.get("pools") or ([[word] for word in words] if any(map(has_ellipsis, words)) else [words])

    def exact(argument: str) -> str:
        if is_url(argument):
            return re.sub("^https?", "https", argument, flags=re.IGNORECASE)
        return argument if argument.startswith("/") else reader.absolute(argument)

    home = flags.get("config-dir") or f"{process.environ.get('HOME') or process.home}/.minio"
    certs = reader.absolute(config.get("certs-dir") or flags.get("certs-dir") or f"{home}/certs")
    listen, port = _address(config.get("address") or env.get("MINIO_ADDRESS") or ":9000")
    if port not in process.ports:
        problem = f"its settings give port {port}, and it does not listen there"
        raise Unadoptable(problem, "restart it with a fixed port, so that it runs as its files say")
    console = None
    if env.get("MINIO_BROWSER", "on").lower() in ON:
        console = _address(config.get("console-address") or env.get("MINIO_CONSOLE_ADDRESS") or ":0")

    def anchored(option: str) -> str:
        name, _, value = option.partition("=")
        return f"{name}={reader.absolute(value)}" if name in _PATH_OPTIONS else option

    kept = [(name, anchored(value)) for name, value in (*given, *config.get("options", ())) if name in _KEPT]
    return Settings(
        pools=tuple(tuple(map(exact, pool)) for pool in pools),
        written=tuple(argument for pool in pools for argument in pool),
        from_file=bool(config),
        listen=listen,
        port=port,
        console=console,
        flags=tuple(f"--{name}" if name in _SWITCHES else f"--{name}={value}" for name, value in kept),
        root=_root_keys(env, config),
        env={
            name: reader.absolute(value) if PATH_VARIABLE.fullmatch(name) and "://" not in value else value
            for name, value in sorted(env.items())
        },
        **reader.certificates(certs),
        sources=tuple(reader.sources),
    )
