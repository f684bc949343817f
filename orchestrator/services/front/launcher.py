"""Puts the launcher, and with it Caddy, in a service."""

import hashlib
import hmac
from dataclasses import replace

from pydantic_core import to_json

from orchestrator.model.generation import FOLDER, Instance, Process
from orchestrator.model.layout import Build, release_order
from orchestrator.model.paths import TenantPaths
from orchestrator.model.secrets import TenantSecrets
from orchestrator.resources import launcher_files, sampler_files
from orchestrator.services.front import caddy

EXECUTABLE = "caddy"
IDLE_MEMORY = 64 * 1024**2  # of Caddy and the launcher
TESTED_RELEASE = "2.11.2"  # what `latest` gives
_FIRST_RELEASE, _FIRST_LOSSY_RELEASE = "2.11.2", "2.11.4"
_MARGIN_SECONDS = 10


def build_fault(build: Build) -> str | None:
    if build.product not in (None, EXECUTABLE):
        return f"this is {build.product}, not Caddy"
    if build.release and release_order(build.release) < release_order(_FIRST_RELEASE):
        return f"releases before {_FIRST_RELEASE} cannot tell when a node has finished its requests"
    if build.release and release_order(build.release) >= release_order(_FIRST_LOSSY_RELEASE):
        return f"releases from {_FIRST_LOSSY_RELEASE} drop the metadata of objects if its name has a _"
    return None


def derived(secret: str, purpose: str) -> bytes:
    return hmac.digest(secret.encode(), f"s3fleet front {purpose}".encode(), hashlib.sha256)


def proxy_token(secrets: TenantSecrets) -> str:
    """It changes with the root keys, so that a host that has left can no longer speak for clients."""
    return secrets.kept(derived(secrets.salt, f"proxy {secrets.root.secret_key}").hex()[:32])


def as_file(document: object) -> str:
    return to_json(document, indent=1, ensure_ascii=True).decode() + "\n"  # `json` indents slowly


def sampled(instance: Instance, server: Process, **settings: object) -> Process:
    """With the settings of the sampler, which notes what the buckets hold. A launcher runs it."""
    folder = f"{instance.paths.state(server.role)}/{instance.layout.id}"
    text = as_file({"engine": instance.layout.engine, "folder": folder, **settings})
    return replace(server, files={**server.files, "sampler.json": text}, keeps_state=True)


def beside_sampler(paths: TenantPaths, server: Process) -> Process:
    """For a server that has no launcher."""
    command = (paths.python, "-IS", f"{FOLDER}/with_sampler.py", *server.command)
    return replace(server, command=command, programs={**server.programs, **sampler_files()})


def launched(
    paths: TenantPaths,
    build: Build,
    process: Process,
    config: str,
    *,
    finish_seconds: int,
    **settings: object,
) -> Process:
    """`config` is Caddy's, and `settings` the launcher's. Requests get `finish_seconds` at a stop."""
    launcher = paths.python, "-IS"
    settings |= {
        "caddy": paths.program(build.sha256, EXECUTABLE),
        "finish_seconds": finish_seconds,
        "stop_seconds": process.stop_seconds,
    }
    files = {"caddy.json": config, "front.json": as_file(settings)}
    return replace(
        process,
        command=(*launcher, f"{FOLDER}/launcher.py", "run", *process.command),
        check=(*launcher, "launcher.py", "check", *process.check),
        certificate_file=caddy.CERTIFICATE,
        key_file=caddy.KEY,
        stop_seconds=finish_seconds + process.stop_seconds + _MARGIN_SECONDS,
        files={**process.files, **files},
        programs={**process.programs, **launcher_files()},
        front=build,
    )
