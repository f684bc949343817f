"""fleet.lock: each tenant's ports, placement and binary digests, as JSON that is safe to commit."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, is_dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from orchestrator.engines import ENGINES
from orchestrator.model.errors import Code, Refusal
from orchestrator.model.layout import Build, Deployed, Layout, LockedEdge, Pool
from orchestrator.model.spec import Spec
from orchestrator.spec.files import CONTROL
from orchestrator.spec.mistakes import printable
from orchestrator.spec.values import NAME
from orchestrator.state.files import write_atomically

VERSION = 2
_REBUILD = "restore it from version control, or delete it and run `s3fleet lock` to rebuild it from the hosts"


def lock_path(spec: Spec) -> Path:
    return spec.path.with_suffix(".lock")


@dataclass(frozen=True)
class Lock:
    layouts: dict[str, Layout] = field(default_factory=dict)
    deployed: dict[str, Deployed] = field(default_factory=dict)  # version 1 has none
    edge: LockedEdge | None = None
    # When a tenant last left each of these hosts, in seconds. They still have its records of usage.
    former_nodes: dict[str, int] = field(default_factory=dict)
    readers: dict[str, tuple[str, ...]] = field(
        default_factory=dict
    )  # the hosts that may have each one's key


@dataclass(frozen=True)
class _Rest:
    """The keys besides the tenants. Those that are empty are left out."""

    edge: LockedEdge | None = None
    former_nodes: dict[str, int] = field(default_factory=dict)
    readers: dict[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class _Entry:
    """What a tenant's entry has besides its layout's keys."""

    deployed: Deployed | None = None


def read_lock(spec: Spec) -> Lock:
    path = lock_path(spec)

    def refuse(problem: str, fix: str = _REBUILD, code: Code = "lock-file") -> Refusal:
        return Refusal.at(path.name, problem, fix, code)

    try:
        document = json.loads(path.read_bytes())
    except FileNotFoundError:
        return Lock()
    except OSError as error:
        raise refuse(f"it cannot be read: {error.strerror}", "check its permissions") from None
    except (ValueError, RecursionError) as error:
        raise refuse(f"it is damaged, perhaps by a merge: {error}") from None
    version = document.get("version") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise refuse("it is not an s3fleet lock file")
    if version > VERSION:
        raise refuse(f"it has format version {version}, from a newer s3fleet", "upgrade s3fleet", "upgrade")
    if document.get("fleet") != spec.name:
        problem = f"it belongs to fleet {document.get('fleet')}, and the spec says {spec.name}"
        fix = "a fleet cannot be renamed: restore `name`, or start the new one in its own folder"
        raise refuse(problem, fix)
    try:
        rest = TypeAdapter(_Rest).validate_python(document)
    except ValidationError as error:
        raise refuse(f"it is damaged at {printable('.'.join(map(str, error.errors()[0]['loc'])))}") from None
    try:
        layouts = TypeAdapter(dict[str, Layout]).validate_python(document.get("tenants"))
        entries = TypeAdapter(dict[str, _Entry]).validate_python(document.get("tenants"))
    except ValidationError as error:
        first = error.errors()[0]
        key = printable(".".join(map(str, ("tenants", *first["loc"]))))
        raise refuse(f"it is damaged at {key}: {first['msg']}") from None
    for key in unsound_keys(Lock(layouts)):
        raise refuse(f"it is damaged at {key}")
    deployed = {name: entry.deployed for name, entry in entries.items() if entry.deployed}
    for name, record in deployed.items():
        unsound = record.outgoing and list(_unsound_keys(name, record.outgoing))
        if unsound or not _is_plain(record):
            raise refuse(f"it is damaged at tenants.{name}.deployed")
    if rest.edge and not _has_digests(rest.edge.layout.caddy_builds):
        raise refuse("it is damaged at edge.layout.caddy_builds")
    if not _is_plain(rest):
        raise refuse("it is damaged at edge, former_nodes or readers")
    return Lock(layouts, deployed, rest.edge, rest.former_nodes, rest.readers)


def unsound_keys(lock: Lock) -> Iterator[str]:
    for name, layout in lock.layouts.items():
        yield from (f"tenants.{printable(name)}{key}" for key in _unsound_keys(name, layout))


def _has_digests(builds: Mapping[str, Build]) -> bool:
    return all(re.fullmatch("[0-9a-f]{64}", build.sha256) for build in builds.values())


def _unsound_keys(name: str, layout: Layout) -> Iterator[str]:
    """The file is merged and edited by hand, and its values go on into paths, units and configs."""
    pools = (*layout.pools, *layout.retired_pools)
    sound = {
        "": re.fullmatch(NAME, name) and _is_plain(layout),
        ".engine": layout.engine in ENGINES,
        ".pools": layout.pools and all(map(_is_sound, pools)),
        ".parity": all(0 <= layout.parity < pool.set_size for pool in layout.pools),
        ".ports": "s3" in layout.ports and all(0 < port < 65536 for port in layout.ports.values()),
        ".builds": all(b.image or re.fullmatch("[0-9a-f]{64}", b.sha256) for b in layout.builds.values()),
        ".caddy_builds": _has_digests(layout.caddy_builds),
        ".rclone_builds": _has_digests(layout.rclone_builds),
        ".public_name": re.fullmatch("[a-z0-9.-]*", layout.public_name or ""),
    }
    return (key for key, holds in sound.items() if not holds)


def _is_sound(pool: Pool) -> bool:
    return bool(
        re.fullmatch(NAME, pool.name)
        and pool.set_size > 0
        and all(0 < len(names) == len(set(names)) for names in (pool.hosts, pool.directories))
        and all(path.startswith("/") and ".." not in path.split("/") for path in pool.directories)
        and sorted(pool.order) in ([], list(range(pool.drive_count)))
    )


def _is_plain(value: object) -> bool:
    """Whether each text in it is one line, without control characters."""
    if isinstance(value, str):
        return "\n" not in value and not CONTROL.search(value)
    if isinstance(value, dict | tuple):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return not is_dataclass(value) or all(map(_is_plain, filter(None, vars(value).values())))


def write_lock(spec: Spec, lock: Lock) -> None:
    tenants = {
        name: asdict(layout) | asdict(_Entry(lock.deployed.get(name)))
        for name, layout in lock.layouts.items()
    }
    document = {"version": VERSION, "fleet": spec.name, "tenants": tenants}
    rest = {
        key: value
        for key, value in asdict(_Rest(lock.edge, lock.former_nodes, lock.readers)).items()
        if value
    }
    text = json.dumps(document | rest, indent=1, sort_keys=True)
    write_atomically(lock_path(spec), f"{text}\n".encode(), 0o644)


def update_lock(spec: Spec, read: Lock, wanted: Lock) -> None:
    """Writes only the tenants that this run has changed: a `git pull` may have brought others meanwhile."""
    now = read_lock(spec) if lock_path(spec).exists() else read
    layouts, deployed = dict(now.layouts), dict(now.deployed)
    for name in read.layouts.keys() | wanted.layouts.keys():
        before, after = ((lock.layouts.get(name), lock.deployed.get(name)) for lock in (read, wanted))
        if before != after:
            layouts.pop(name, None)
            deployed.pop(name, None)
            layouts |= {name: after[0]} if after[0] else {}
            deployed |= {name: after[1]} if after[1] else {}
    edge = now.edge if read.edge == wanted.edge else wanted.edge
    changed = {name for name, _ in read.readers.items() ^ wanted.readers.items()}
    readers = {name: hosts for name, hosts in now.readers.items() if name not in changed}
    readers |= {name: hosts for name, hosts in wanted.readers.items() if name in changed}
    write_lock(spec, Lock(layouts, deployed, edge, now.former_nodes | wanted.former_nodes, readers))
