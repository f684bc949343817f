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
from .site import EDGE, MARK, Json, Service, Site

_KEPT_SECONDS = 400 * 86400
_SAMPLE_SECONDS = 20
# As the file's owner: a service that faces the internet writes it, so root does not open it.
_QUERY = """
import json, sqlite3, sys
db = sqlite3.connect(sys.argv[1], timeout=30)
json.dump([db.execute(*query).fetchall() for query in json.load(sys.stdin)], sys.stdout)
"""
_ABOUT_THE_LEDGER = (
    "SELECT what, began, ended FROM gaps",
    "SELECT seen FROM running",
    "SELECT min(time) FROM created",
    "PRAGMA user_version",
)
_TRAFFIC = """
SELECT name, id, hour / 24, bucket, sum(sent), sum(received), sum(requests) FROM tenants CROSS JOIN traffic
WHERE tenant = id AND hour >= ? AND hour < ? GROUP BY 2, 3, 4
"""
_EVENTS = """
SELECT time, user, address, method, bucket, key, status, detail FROM events
WHERE tenant IN (SELECT id FROM tenants WHERE name = :tenant AND instr(id, :id) = 1) AND time >= :since
AND (:bucket IS NULL OR bucket = :bucket) AND (:key IS NULL OR key = :key) ORDER BY time DESC LIMIT :limit
"""
_KEPT = """
SELECT min(since), max(trimmed), max(EXISTS (SELECT 1 FROM events WHERE tenant = id)) FROM tenants
WHERE name = :tenant AND instr(id, :id) = 1
"""


def _ask_ledger(site: Site, **queries: tuple[str, Any]) -> Json:
    """The rows of each, with what every reply says of the ledger. Without one, there are no rows."""
    edge = Service(site, EDGE, "gateway")
    path, now = edge.state / "ledger.db", time.time()
    reply: Json = {"machine": machine.identity(), "gaps": [], "ledger_since": now, "ledger_fault": None}
    if not path.exists():
        return {**reply, **dict.fromkeys(queries, ())}
    owner = edge.state.stat()
    become: Json = {} if site.local else {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
    done = subprocess.run(
        [str(site.python) if site.python.exists() else sys.executable, "-IS", "-c", _QUERY, str(path)],
        input=json.dumps([*queries.values(), *([query] for query in _ABOUT_THE_LEDGER)]),
        capture_output=True,
        text=True,
        cwd="/",
        check=False,
        **become,
    )
    if done.returncode:
        fault = f"{path} cannot be read: {done.stderr.strip().rpartition(': ')[2]}"
        return {**reply, **dict.fromkeys(queries, ()), "ledger_fault": fault}
    *rows, gaps, running, [[since]], [[version]] = json.loads(done.stdout)
    formats.refuse_newer(path, {"version": version})
    # It has crashed, or cannot write.
    is_up = services.supervisor_for(site).states([edge])[edge]["pid"]
    gaps += [["all", seen, now] for (seen,) in running if not is_up or now - seen > 90]
    return {**reply, **dict(zip(queries, rows)), "gaps": gaps, "ledger_since": since or now}


def _day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(moment))


def _samples(folder: Path, start: int, end: int) -> Json:
    """Of one tenant that has had the name: each day's totals, and its newest sample of all."""
    paths = sorted(folder.glob("*.json"))
    newest = next(filter(None, map(files.read_json, reversed(paths))), {})
    days = {}
    for path in (path for path in paths if _day(start) <= path.stem < _day(end)):
        record = files.read_json(path) or {}
        day = days[path.stem] = {"time": record.get("time", 0), "bytes": record.get("bytes", {})}
        hours = record.get("hours", {})
        # Whole days are the rule, and their hours would make up most of the reply.
        if sum(hour["seconds"] for hour in hours.values()) == 86400:
            day["byte_seconds"] = sum((Counter(hour["byte_seconds"]) for hour in hours.values()), Counter())
        else:
            day["hours"] = hours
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
    created, ids = {}, {}
    for name, saved in manifest.load_each(site, set(manifest.tenants(site)) - {EDGE})[0].items():
        ids[name] = saved["layout"]["id"]
        with suppress(OSError, IndexError):
            created[ids[name]] = (site.path(saved["directories"][0]) / MARK).lstat().st_mtime
    hours = [start // 3600, end // 3600]
    reply = _ask_ledger(site, traffic=(_TRAFFIC, hours), published=("SELECT id, since FROM tenants", ()))
    return {**reply, "published": dict(reply["published"]), "ids": ids, "stored": stored, "created": created}


def audit(site: Site, request: Json) -> Json:
    """`id` may be only the start of one."""
    values = {name: request[name] for name in ("tenant", "id", "since", "bucket", "key", "limit")}
    reply = _ask_ledger(site, events=(_EVENTS, values), kept=(_KEPT, values))
    since, trimmed, audited = (reply.pop("kept") or [(None, 0, 0)])[0]
    return {**reply, "since": since, "trimmed": trimmed or 0, "audited": audited}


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
