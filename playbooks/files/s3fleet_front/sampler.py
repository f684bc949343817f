"""Asks the server what each bucket holds, and keeps hourly totals in a file for each day.

A file has `time` and `bytes` (by bucket) of its last sample, `since`, when sampling began, and under `hours`,
the `seconds` of each hour that samples cover, with each bucket's `byte_seconds`.
The host code's metering.py reads them.
"""

from __future__ import annotations

import json
import os
import socket
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote_plus

from .engine_client import EngineClient, garage_admin, to_peer
from .minio_api import MinioApi

_FIRST_AFTER, _INTERVAL, _RETRY = 15, 900, 60
_LONGEST_SPAN = 1800  # between two samples; a longer one is a gap
_KEPT_DAYS = 400
_MOST_BUCKETS = 1000  # the smallest of any more are added up under ""
_MOST_PAGES = 20
# The probes' bucket is left out, unless it holds more than they would.
_PROBE_BUCKET, _PROBE_BYTES = "s3fleet-probe", 64 << 20


def _garage(settings: dict[str, Any]) -> Counter[str]:
    admin, token = garage_admin(), {"authorization": f"Bearer {os.environ['GARAGE_ADMIN_TOKEN']}"}
    sizes = Counter[str]()
    for bucket in json.loads(admin.send("GET", "/v2/ListBuckets", token)[1]):
        names = [*bucket["globalAliases"], *(each["alias"] for each in bucket["localAliases"]), ""]
        status, body = admin.send("GET", f"/v2/GetBucketInfo?id={bucket['id']}", token)
        sizes[names[0]] += 0 if status == 404 else json.loads(body)["bytes"]
    return sizes


def _minio(settings: dict[str, Any]) -> Counter[str]:
    """Its own count lags by minutes, so small buckets are listed."""
    from xml.etree.ElementTree import fromstring  # here, since loading it would delay every start

    def pages(bucket: str) -> Iterator[tuple[int, bool]]:
        place: dict[str, str] = {}
        while body := api.read(f"/{bucket}", {"versions": "", "encoding-type": "url", **place}):
            page = fromstring(body)
            yield (
                sum(int(size.text or 0) for size in page.iterfind(".//{*}Size")),
                page.findtext("{*}IsTruncated") != "true",
            )
            key, version = (page.findtext(f"{{*}}Next{name}Marker", "") for name in ("Key", "VersionId"))
            place = {"key-marker": unquote_plus(key), "version-id-marker": version}

    place = settings["address"], settings["port"], settings["certificate"], 60
    root = os.environ["MINIO_ROOT_USER"], os.environ["MINIO_ROOT_PASSWORD"]
    api = MinioApi(EngineClient(lambda: to_peer(*place), kept=0), root, settings["region"])
    counted = json.loads(api.read("/minio/admin/v3/datausageinfo", {}) or "").get("bucketsUsageInfo") or {}
    sizes, spare_pages = Counter[str](), _MOST_PAGES
    for name in fromstring(api.read("/", {}) or "").iterfind(".//{*}Bucket/{*}Name"):
        known, listed, whole = counted.get(name.text, {}), 0, False
        if max(known.get("objectsCount", 0), known.get("versionsCount", 0)) < 1000 * (spare_pages + 1):
            for size, whole in pages(str(name.text)):
                listed += size
                if whole or not spare_pages:
                    break
                spare_pages -= 1
        sizes[str(name.text)] = listed if whole else max(listed, known.get("size", 0))
    return sizes


def _day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(moment))


class Samples:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _load(self, day: str) -> Any:
        with suppress(OSError, ValueError):
            return json.loads((self._folder / f"{day}.json").read_text())
        return {"hours": {}}

    def _save(self, day: str, record: Any) -> None:
        with open(self._folder / "draft", "w") as draft:
            json.dump(record, draft)
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(draft.name, self._folder / f"{day}.json")

    def _days(self, now: int) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("*.json") if path.stem <= _day(now))

    def first_wait(self, now: int) -> int:
        """A restart brings no sample forward: in a roll, each node's listing would slow the next one down."""
        last = int(self._load(days[-1]).get("time", 0)) if (days := self._days(now)) else 0
        return max(_FIRST_AFTER, min(_INTERVAL, last + _INTERVAL - now))

    def add(self, now: int, sizes: Counter[str]) -> None:
        """The time since the last sample counts with what that one found."""
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        days = self._days(now)
        last = self._load(days[-1]) if days else {}
        begun = last.get("time", now)
        if begun > now:
            return  # the clock went back, and no second is counted twice
        records = {day: self._load(day) for day in (_day(begun), _day(now))}
        for hour in range(begun // 3600, now // 3600 + 1) if now - begun <= _LONGEST_SPAN else ():
            seconds = min(now, (hour + 1) * 3600) - max(begun, hour * 3600)
            totals = records[_day(hour * 3600)]["hours"].setdefault(str(hour), {})
            totals["seconds"] = totals.get("seconds", 0) + seconds
            added = Counter({name: size * seconds for name, size in last.get("bytes", {}).items()})
            totals["byte_seconds"] = added + Counter(totals.get("byte_seconds", {}))
        kept = dict(sizes.most_common(_MOST_BUCKETS))
        if rest := sum(sizes.values()) - sum(kept.values()):
            kept[""] = kept.get("", 0) + rest
        records[_day(now)].update(time=now, bytes=kept, since=last.get("since", now))
        for day in sorted(records, reverse=True):  # a kill in between leaves a gap, and nothing twice
            self._save(day, records[day])
        for day in days:
            if day < _day(now - _KEPT_DAYS * 86400):
                (self._folder / f"{day}.json").unlink()


def _run(measure: Callable[[], Counter[str]], samples: Samples) -> None:
    """A connection to its socket asks for a sample now, and is closed when that has been tried."""
    Path("sample.sock").unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("sample.sock")
        listener.listen()
        listener.settimeout(samples.first_wait(int(time.time())))
        while True:
            asker = None
            with suppress(OSError):
                asker = listener.accept()[0]
            try:
                sizes = measure()
                if sizes[_PROBE_BUCKET] <= _PROBE_BYTES:
                    del sizes[_PROBE_BUCKET]
                samples.add(int(time.time()), sizes)
                listener.settimeout(_INTERVAL)
            except Exception as error:  # whatever went wrong, it shows as a gap and this goes on
                print(f"s3fleet: storage was not sampled: {type(error).__name__}", file=sys.stderr)
                listener.settimeout(_RETRY)
            if asker:
                asker.close()


def start(settings: dict[str, Any]) -> None:
    measure = {"minio": _minio, "garage": _garage}[settings["engine"]]
    arguments = (lambda: measure(settings), Samples(Path(settings["folder"])))
    threading.Thread(target=_run, args=arguments, daemon=True).start()
