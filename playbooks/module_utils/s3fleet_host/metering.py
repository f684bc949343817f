"""Reads what the nodes' samplers and the edge's ledger have kept."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import files, formats, machine, manifest, services
from .site import EDGE, HostProblem, Json, Service, Site

_KEPT_SECONDS = 400 * 86400
_SAMPLE_SECONDS = 20
# As the file's owner: a service that faces the internet writes it, so root does not open it.
_QUERY = """
import json, sqlite3, sys
db = sqlite3.connect(sys.argv[1], timeout=30)
json.dump([db.execute(*query).fetchall() for query in json.load(sys.stdin)], sys.stdout)
"""
_TRAFFIC = """
SELECT name, hour / 24, bucket, sum(sent), sum(received), sum(requests) FROM tenants CROSS JOIN traffic
WHERE tenant = id AND hour >= ? AND hour < ? GROUP BY 1, 2, 3
"""
_EVENTS = """
SELECT time, user, address, method, bucket, key, status, detail FROM events
WHERE tenant IN (SELECT id FROM tenants WHERE name = :tenant AND :id IN (id, '')) AND time >= :since
AND (:bucket IS NULL OR bucket = :bucket) AND (:key IS NULL OR key = :key) ORDER BY time DESC LIMIT :limit
"""
_KEPT = """
SELECT min(since), max(trimmed), max(EXISTS (SELECT 1 FROM events WHERE tenant = id)) FROM tenants
WHERE name = :tenant AND :id IN (id, '')
"""


def _ask_ledger(site: Site, *queries: tuple[str, Any]) -> list[Any] | None:
    """The rows of each, and then the gaps. None where there is no ledger."""
    edge = Service(site, EDGE, "gateway")
    if not (edge.state / "ledger.db").exists():
        return None
    owner = edge.state.stat()
    become: Json = {} if site.local else {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
    more = ["SELECT what, began, ended FROM gaps", "SELECT seen FROM running", "PRAGMA user_version"]
    done = subprocess.run(
        [
            str(site.python) if site.python.exists() else sys.executable,
            "-IS",
            "-c",
            _QUERY,
            f"{edge.state}/ledger.db",
        ],
        input=json.dumps([*queries, *([query] for query in more)]),
        capture_output=True,
        text=True,
        cwd="/",
        check=False,
        **become,
    )
    if done.returncode:
        problem = f"{edge.state}/ledger.db cannot be read: {done.stderr.strip().splitlines()[-1]}"
        raise HostProblem(problem, "if it is damaged, move it away and restart the edge")
    *rows, gaps, running, [[version]] = json.loads(done.stdout)
    formats.refuse_newer(edge.state / "ledger.db", {"version": version})
    # It has crashed, or cannot write.
    is_up = services.supervisor_for(site).states([edge])[edge]["pid"]
    gaps += [["all", seen, time.time()] for (seen,) in running if not is_up or time.time() - seen > 90]
    return [*rows, gaps]


def _day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(moment))


def _samples(folder: Path, start: int, end: int) -> Json:
    """Of one tenant that has had the name: each day's totals, and its newest sample of all."""
    paths = sorted(folder.glob("*.json"))
    newest = next(filter(None, map(files.read_json, reversed(paths))), {})
    days = {}
    for path in (path for path in paths if _day(start) <= path.stem < _day(end)):
        record, byte_seconds = files.read_json(path) or {}, Counter[str]()
        for hour in record.get("hours", {}).values():
            byte_seconds.update(hour["byte_seconds"])
        days[path.stem] = {
            "seconds": {number: hour["seconds"] for number, hour in record.get("hours", {}).items()},
            "byte_seconds": byte_seconds,
            "time": record.get("time", 0),
            "bytes": record.get("bytes", {}),
        }
        # Whole hours are the rule, and would make up most of the reply.
        if sum(days[path.stem]["seconds"].values()) == 86400:
            days[path.stem]["seconds"] = None
    return {"since": newest.get("since", 0), "until": newest.get("time", 0), "days": days}


def usage(site: Site, request: Json) -> Json:
    """`start` and `end` are at midnight. The tenants under `fresh` are sampled first."""

    def sample(tenant: str) -> None:
        with suppress(OSError), services.connected(Service(site, tenant, "server"), "sample.sock") as link:
            link.settimeout(_SAMPLE_SECONDS)
            link.recv(1)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(sample, request["fresh"]))
    start, end = request["start"], request["end"]
    stored = {
        state.name.partition(".")[2]: {
            each.name: _samples(each, start, end) for each in files.children(state) if not each.is_symlink()
        }
        for state in site.states.glob(f"{site.fleet}.[a-z0-9]*")
    }
    queries = (
        (_TRAFFIC, [start // 3600, end // 3600]),
        ("SELECT name, min(since) FROM tenants GROUP BY 1", ()),
    )
    traffic, since, gaps = _ask_ledger(site, *queries) or ([], [], [])
    created, ids = {}, {}
    for name, saved in manifest.load_each(site, manifest.tenants(site))[0].items():
        if name != EDGE:
            ids[name] = saved["layout"]["id"]
        with suppress(OSError, IndexError):
            created[name] = (site.path(saved["directories"][0]) / ".s3fleet").lstat().st_mtime
    return {
        "machine": machine.identity(),
        "ids": ids,
        "stored": stored,
        "created": created,
        "traffic": traffic,
        "published": dict(since),
        "gaps": gaps,
    }


def audit(site: Site, request: Json) -> Json:
    values = {name: request[name] for name in ("tenant", "id", "since", "bucket", "key", "limit")}
    events, [(since, trimmed, audited)], gaps = _ask_ledger(site, (_EVENTS, values), (_KEPT, values)) or (
        [],
        [(None, 0, 0)],
        [],
    )
    return {
        "machine": machine.identity(),
        "events": events,
        "audited": audited,
        "since": since,
        "trimmed": trimmed or 0,
        "gaps": gaps,
    }


def keep_records(site: Site, tenant: str) -> None:
    """Of a tenant or an edge that goes, for the last bill. Its Unix user goes too, and its id is reused."""
    for role in ("server", "gateway"):
        state = Service(site, tenant, role).state
        if state.is_dir():
            for path in (state, *state.rglob("*")):
                os.chown(path, os.geteuid(), os.getegid(), follow_symlinks=False)
    for state in site.states.glob(f"{site.fleet}.*"):
        ages = (time.time() - path.lstat().st_mtime for path in state.rglob("*"))
        gone = state.name.split(".")[1] == tenant or not site.tenant(state.name.split(".")[1]).exists()
        if gone and all(age > _KEPT_SECONDS for age in ages):
            files.remove(state)
