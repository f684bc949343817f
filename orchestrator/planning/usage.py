"""Adds up what the hosts have kept of a tenant's usage, and finds the times that they do not cover."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from orchestrator.model import Json
from orchestrator.model.results import DayUsage, Gap, TenantUsage, Usage

_DAY, _HOUR = 86400, 3600
_LONGEST_SPAN = 1800  # between two samples, as in the host's sampler.py
_NO_DAY: Json = {"seconds": {}, "byte_seconds": {}, "time": 0}
_SLACK = 120  # nodes begin to sample at different moments


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)


def _day(seconds: float) -> str:
    return f"{moment(seconds):%Y-%m-%d}"


@dataclass(frozen=True)
class Period:
    """In seconds. It begins and ends at midnight, UTC."""

    start: int
    end: int
    now: int

    @property
    def days(self) -> range:
        return range(self.start, min(self.end, self.now + 1), _DAY)

    def clipped(self, start: float, end: float) -> tuple[datetime, datetime] | None:
        start, end = max(start, self.start), min(end, self.end, self.now)
        return (moment(start), moment(end)) if start < end else None


@dataclass(frozen=True)
class Records:
    """The replies of the hosts' metering.py."""

    period: Period
    replies: Mapping[str, Json]  # by host, each machine once
    silent_edges: Mapping[str, float]  # hosts that did not answer -> until when each was part of the edge

    def names(self) -> set[str]:
        """The tenants that have anything in the period."""
        found = {row[0] for reply in self.replies.values() for row in reply["traffic"]}
        stored = (pair for reply in self.replies.values() for pair in reply["stored"].items())
        return found | {name for name, lives in stored if any(life["days"] for life in lives.values())}


def add_up(
    records: Records, live_ids: Mapping[str, str | None], public: Collection[str]
) -> dict[str, TenantUsage]:
    """For the tenants in `live_ids`, where a purged one has None. `public` are known to be published."""
    found = {
        name: TenantUsage(days=[DayUsage(_day(day)) for day in records.period.days]) for name in live_ids
    }
    for reply in records.replies.values():
        for name, day, bucket, sent, received, requests in reply["traffic"]:
            if usage := found.get(name):
                totals: list[Usage | DayUsage] = [
                    usage,
                    *usage.days[day - records.period.start // _DAY :][:1],
                ]
                for total in (*totals, *([usage.buckets.setdefault(bucket, Usage())] if bucket else [])):
                    total.sent_bytes += sent
                    total.received_bytes += received
                    total.requests += requests
    for name, usage in found.items():
        _add_storage(usage, name, live_ids[name], records)
        usage.gaps = sorted(
            [*usage.gaps, *_traffic_gaps(name, name in public, records)], key=lambda gap: gap.start
        )
        usage.buckets = dict(sorted(usage.buckets.items()))
        for bucket in usage.buckets.values():
            bucket.gaps = usage.gaps
    return found


def _traffic_gaps(name: str, is_public: bool, records: Records) -> Iterator[Gap]:
    since = {host: reply["published"].get(name) for host, reply in records.replies.items()}
    for host, reply in records.replies.items():
        for what, start, end in reply["gaps"] if since[host] else ():
            if what == "all" and (times := records.period.clipped(max(start, since[host]), end)):
                yield Gap("traffic", *times, f"the edge on {host} stopped before it had saved its counts")
    for host, until in records.silent_edges.items() if is_public or any(since.values()) else ():
        if times := records.period.clipped(0, until):
            yield Gap("traffic", *times, f"{host} did not answer, so its traffic is not included")


def _add_storage(usage: TenantUsage, name: str, live_id: str | None, records: Records) -> None:
    """A name may have had several lives, each with its own id. Every node samples the whole tenant."""
    period, lives = records.period, defaultdict[str, list[Json]](list)
    for reply in records.replies.values():
        for life, samples in reply["stored"].get(name, {}).items():
            lives[life] += [samples] if samples["until"] else []
    lives = defaultdict(list, {life: nodes for life, nodes in lives.items() if nodes})
    byte_seconds, newest, unsampled = Counter[str](), dict[str, Json](), list[tuple[float, float]]()
    for life, nodes in lives.items():
        since, until = min(node["since"] for node in nodes), max(node["until"] for node in nodes)
        for start in period.days:
            held = [node["days"][_day(start)] for node in nodes if _day(start) in node["days"]]
            best = max(held, key=_covered, default=_NO_DAY)
            byte_seconds.update(best["byte_seconds"])
            newest[_day(start)] = max([*held, newest.get(_day(start), _NO_DAY)], key=lambda day: day["time"])
            # The time since a recent sample is counted with the next one.
            recent = [time for time in (best["time"], until) if period.now - time <= _LONGEST_SPAN]
            end = until if life != live_id else recent[0] if recent else period.now
            unsampled += _uncovered(best["seconds"], max(start, since), min(start + _DAY, end))
    created = [reply["created"][name] for reply in records.replies.values() if name in reply["created"]]
    if live_id and live_id in lives:
        begun = min(node["since"] for node in lives[live_id])
        unsampled += [(min(created), begun)] if created and begun - min(created) > _LONGEST_SPAN else []
    elif live_id or not lives:
        unsampled.append((min(created, default=0), period.now))
    usage.gaps = [
        Gap("storage", *times, "no node that answered has samples of all this time")
        for span in _joined(unsampled)
        if (times := period.clipped(*span))
    ]
    _fill_in(usage, byte_seconds, newest, gone=live_id is None and period.now < period.end)


def _fill_in(usage: TenantUsage, byte_seconds: Counter[str], newest: Mapping[str, Json], gone: bool) -> None:
    sizes: Mapping[str, int] | None = None
    for day in usage.days:
        if newest.get(day.day, {}).get("time"):
            sizes = newest[day.day]["bytes"]
            day.stored_bytes = sum(newest[day.day]["bytes"].values())
    sizes = {} if gone else sizes
    for name in filter(None, {*byte_seconds, *(sizes or ())}):
        usage.buckets.setdefault(name, Usage())
    for name, bucket in usage.buckets.items():
        bucket.stored_bytes = None if sizes is None else sizes.get(name, 0)
        bucket.byte_hours = byte_seconds[name] // _HOUR
    usage.stored_bytes = None if sizes is None else sum(sizes.values())
    usage.byte_hours = byte_seconds.total() // _HOUR


def _covered(day: Json) -> int:
    return _DAY if day["seconds"] is None else sum(day["seconds"].values())


def _uncovered(seconds: Mapping[str, int] | None, start: int, end: int) -> Iterator[tuple[float, float]]:
    """The hours that lack samples, in part or whole. `seconds` is None for a day that lacks none."""
    for hour in range(start // _HOUR, -(-end // _HOUR)) if seconds is not None else ():
        first, last = max(start, hour * _HOUR), min(end, (hour + 1) * _HOUR)
        if last - first - (seconds or {}).get(str(hour), 0) > _SLACK:
            yield first, last


def _joined(spans: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    joined: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
