"""Finds the playbooks, templates and example inventories, installed or in a checkout."""

import functools
import runpy
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).resolve().parent
# Looked up from this file: an editable install leaves a stale copy in site-packages.
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

PLAYBOOKS = _ROOT / "playbooks"
TEMPLATES = _ROOT / "templates"
ENGINE_PACKAGES = _PACKAGE / "engines"
EXAMPLES = _ROOT / "inventories"


def plain_template(name: str) -> str:
    """The text of a template that another program fills in."""
    return (TEMPLATES / name).read_text()


@functools.cache
def host_program(name: str) -> str:
    """The text of a script that hosts run."""
    return (PLAYBOOKS / "files" / name).read_text()


@functools.cache
def host_package(name: str) -> dict[str, str]:
    """By their paths in a generation's folder."""
    modules = sorted(f"{name}/{path.name}" for path in (PLAYBOOKS / "files" / name).glob("*.py"))
    return {module: host_program(module) for module in modules}


@functools.cache
def host_module(name: str) -> dict[str, Any]:
    """A module of the host code that imports no other, so that the controller can run it too."""
    return runpy.run_path(str(PLAYBOOKS / f"module_utils/s3fleet_host/{name}.py"))


def launcher_files() -> dict[str, str]:
    return {"launcher.py": host_program("launcher.py"), **host_package("s3fleet_front")}


def sampler_files() -> dict[str, str]:
    """Only what it needs of the launcher's package, so that other changes to that restart no such server."""
    modules = ("__init__", "engine_client", "minio_api", "request", "reserve", "sampler", "signature")
    names = ("with_sampler.py", *(f"s3fleet_front/{module}.py" for module in modules))
    return {name: host_program(name) for name in names}


_BACKUP_MODULES = (
    *("backup/*", "threads", "copier/store", "copier/versions", "copier/wire"),
    *("engines/*/__init__", "engines/*/backup", "engines/*/keys"),
    *("model/__init__", "model/backup", "model/keys", "model/migration"),
    *("s3/documents", "s3/errors", "s3/pool", "s3/signing", "s3/sockets"),
)


@functools.cache
def backup_files() -> dict[str, str]:
    """The very code that the controller runs, with the host code's search of the drives."""
    own = (path for pattern in _BACKUP_MODULES for path in _PACKAGE.glob(f"{pattern}.py"))
    files = {str(path.relative_to(_PACKAGE.parent)): path.read_text() for path in own}
    for name in (f"s3fleet_host/{module}.py" for module in ("site", "stored_keys", "xl_meta")):
        files[name] = (PLAYBOOKS / "module_utils" / name).read_text()
    return {**files, "orchestrator/__init__.py": "", "backup.py": host_program("backup.py")}


@functools.cache
def volume_program() -> str:
    return (PLAYBOOKS / "module_utils/s3fleet_host/volume.py").read_text()
