"""fleet.lock: each tenant's ports, placement and binary digests, as JSON that is safe to commit."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from orchestrator.engines import ENGINES
from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.layout import Layout
from orchestrator.model.spec import Spec
from orchestrator.state.files import write_atomically

VERSION = 1
_REBUILD = "restore it from version control, or delete it and run `s3fleet lock` to rebuild it from the hosts"


def lock_path(spec: Spec) -> Path:
    return spec.path.with_suffix(".lock")


def read_lock(spec: Spec) -> dict[str, Layout]:
    path = lock_path(spec)

    def refuse(problem: str, fix: str = _REBUILD) -> Refusal:
        return Refusal(Problem(path.name, problem, fix))

    try:
        document = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise refuse(f"it cannot be read: {error.strerror}", "check its permissions") from None
    except (ValueError, RecursionError) as error:
        raise refuse(f"it is damaged, perhaps by a merge: {error}") from None
    if not isinstance(document, dict) or not isinstance(document.get("version"), int):
        raise refuse("it is not an s3fleet lock file")
    if document["version"] > VERSION:
        raise refuse(f"it has format version {document['version']}, from a newer s3fleet", "upgrade s3fleet")
    if document.get("fleet") != spec.name:
        problem = f"it belongs to fleet {document.get('fleet')}, and the spec says {spec.name}"
        raise refuse(
            problem, "a fleet cannot be renamed: restore `name`, or start the new one in its own folder"
        )
    try:
        layouts = TypeAdapter(dict[str, Layout]).validate_python(document.get("tenants"))
    except ValidationError as error:
        first = error.errors()[0]
        raise refuse(
            f"it is damaged at {'.'.join(map(str, ('tenants', *first['loc'])))}: {first['msg']}"
        ) from None
    for name, layout in layouts.items():
        pools_whole = layout.pools and all(pool.drive_count and pool.set_size > 0 for pool in layout.pools)
        if not pools_whole or "s3" not in layout.ports or layout.engine not in ENGINES:
            raise refuse(f"it is damaged at tenants.{name}")
    return layouts


def write_lock(spec: Spec, layouts: Mapping[str, Layout]) -> None:
    tenants = {name: asdict(layout) for name, layout in layouts.items()}
    text = json.dumps({"version": VERSION, "fleet": spec.name, "tenants": tenants}, indent=1, sort_keys=True)
    write_atomically(lock_path(spec), f"{text}\n".encode(), 0o644)
