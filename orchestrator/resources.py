"""Finds the playbooks, templates and example inventories, installed or in a checkout."""

import functools
from pathlib import Path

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
def launcher_files() -> dict[str, str]:
    """The launcher and its package, by their paths in a generation's folder."""
    folder = PLAYBOOKS / "files"
    names = ["launcher.py", *sorted(str(p.relative_to(folder)) for p in folder.glob("s3fleet_front/*.py"))]
    return {name: host_program(name) for name in names}
