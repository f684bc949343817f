"""The `s3_tenant` fixture. pytest imports this in every run, so all else is loaded on first use."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pytest

import s3fleet

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

__all__ = ["S3Tenant"]

_ENGINES = ("minio", "garage")
# Exact, so that a suite meets the same server every day, and needs no network once they are cached.
_VERSIONS = {"minio": "2025.01.20", "garage": "2.2.0", "caddy": "2.11.2"}
_ENVIRONMENT = pytest.StashKey[dict[str, str]]()


@dataclass(frozen=True)
class S3Tenant:
    """What `s3_tenant` gives a test."""

    client: "S3Client"
    endpoint: str
    credentials: "s3fleet.Credentials"
    engine: str


def pytest_addoption(parser: pytest.Parser) -> None:
    about = "the S3 server behind s3_tenant: minio (the default) or garage"
    parser.getgroup("s3fleet").addoption("--s3fleet-engine", choices=_ENGINES, help=about)
    parser.addini("s3fleet_engine", about, default=_ENGINES[0])
    for name, version in _VERSIONS.items():
        about = f"the {name} for s3_tenant: a file, or a version on conda-forge (default: {version})"
        parser.addini(f"s3fleet_{name}", about, default=version)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "s3fleet_engine(name): the server behind s3_tenant, minio or garage")
    # Taken now, since fixtures and tests may change it.
    config.stash[_ENVIRONMENT] = {
        name: value
        for name, value in os.environ.items()
        if name == "S3FLEET_CONDA_MIRROR" or not name.startswith(("AWS_", "S3FLEET_", "ANSIBLE_"))
    }


def _binary(config: pytest.Config, name: str) -> dict[str, str]:
    value = config.getini(f"s3fleet_{name}") or _VERSIONS[name]
    if re.fullmatch(r"latest|[0-9][0-9.]*", value):
        return {"conda": value}
    folder = config.inipath.parent if config.inipath else config.invocation_params.dir
    return {"path": str(folder / os.path.expanduser(value))}


class _Ended(Exception):
    """Holds the last words of a server's process."""


class _Server:
    """One engine's server, which starts when it is needed and is replaced when it cannot be emptied."""

    def __init__(self, config: pytest.Config, engine: str) -> None:
        self._config = config
        self._engine = engine
        self._process: subprocess.Popen[bytes] | None = None
        self._failure = "" if sys.platform == "linux" else "it runs on Linux only"

    def empty_tenant(self) -> dict[str, Any]:
        """Returns the arguments of `s3fleet.open`."""
        if self._process:
            with suppress(_Ended):
                return self._ask()
        if not self._failure:  # one failure to start stands for the whole run
            try:
                self._start()
                return self._ask()
            except (_Ended, OSError) as error:
                self._failure = str(error) or "its process was killed"
        pytest.fail(f"s3_tenant cannot start {self._engine}: {self._failure}", pytrace=False)

    def _start(self) -> None:
        binaries = (_binary(self._config, name) for name in (self._engine, "caddy"))
        arguments = json.dumps([os.getpid(), self._engine, *binaries])
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "s3fleet._pytest_server", arguments],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=self._config.invocation_params.dir,
            env=self._config.stash[_ENVIRONMENT],
            start_new_session=True,  # it must outlive a signal to pytest's whole group, to clean up
        )

    def _ask(self) -> dict[str, Any]:
        from s3fleet._pytest_server import READY

        assert self._process and self._process.stdin and self._process.stdout
        said = ""
        try:
            with suppress(BrokenPipeError):
                self._process.stdin.write(b"\n")
            while line := self._process.stdout.readline().decode(errors="replace"):
                if line.startswith(READY):
                    return dict(json.loads(line.removeprefix(READY)))
                said += line
            raise _Ended(said.strip())
        except BaseException:  # after a time-out too, or the next test would take this one's answer
            self.stop()
            raise

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with process:
                process.terminate()


def _engine(request: pytest.FixtureRequest) -> str:
    if hasattr(request, "param"):
        where, given = "its parameter", (request.param,)
    elif marker := request.node.get_closest_marker("s3fleet_engine"):
        where, given = "the marker s3fleet_engine", (*marker.args, *marker.kwargs.values())
    else:
        chosen = request.config.getoption("s3fleet_engine") or request.config.getini("s3fleet_engine")
        where, given = "the setting s3fleet_engine", (chosen,)
    if len(given) != 1 or given[0] not in _ENGINES:
        named = ", ".join(map(repr, given)) or "nothing"
        pytest.fail(f"s3_tenant: {where} names {named} (name either minio or garage)", pytrace=False)
    return str(given[0])


@pytest.fixture(scope="session")
def _s3fleet_servers(pytestconfig: pytest.Config) -> Iterator[dict[str, _Server]]:
    servers = {engine: _Server(pytestconfig, engine) for engine in _ENGINES}
    yield servers
    for server in servers.values():
        server.stop()


@pytest.fixture
def s3_tenant(request: pytest.FixtureRequest, _s3fleet_servers: dict[str, _Server]) -> Iterator[S3Tenant]:
    """A real S3 server on this machine, without any bucket. It has .client, .endpoint and .credentials."""
    from s3fleet._pytest_server import TENANT

    engine = _engine(request)
    with s3fleet.open(**_s3fleet_servers[engine].empty_tenant()) as fleet:
        credentials = fleet.credentials(TENANT)
        yield S3Tenant(fleet.client(TENANT), credentials.endpoint, credentials, engine)
