"""Adds up what the hosts have kept of a tenant's usage, and finds the times that they do not cover."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from orchestrator.model import Json
from orchestrator.model.results import DayUsage, Gap, TenantUsage, Usage

_DAY, _HOUR = 86400, 3600
_LONGEST_SPAN = 1800  # between two samples, as in the host's sampler.py
_SLACK = 120  # nodes begin to sample at different moments, and clocks differ
_UNSAMPLED: Json = {"seconds": 0, "byte_seconds": {}}

Span = tuple[float, float]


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

    def gaps(self, what: Literal["storage", "traffic"], spans: Iterable[Span], reason: str) -> list[Gap]:
        clipped = ((max(start, self.start), min(end, self.end, self.now)) for start, end in spans)
        return [Gap(what, moment(start), moment(end), reason) for start, end in clipped if start < end]


@dataclass(frozen=True)
class Account:
    """A tenant from its first deploy to its purge. Another may have its name afterwards."""

    name: str
    id: str
    purged: bool = False
    published: bool = False  # as far as the spec and the lock file say
    since: float | None = None  # likewise


@dataclass(frozen=True)
class Records:
    """The replies of the hosts' metering.py."""

    period: Period
    replies: Mapping[str, Json]  # by host, each machine once
    edges: Mapping[str, Span]  # by host: its time as part of the edge, from 0 where that is not known

    def accounts(self) -> set[tuple[str, str]]:
        """The name and id of each that has anything in the period."""
        found = {(row[0], row[1]) for reply in self.replies.values() for row in reply["traffic"]}
        stored = (pair for reply in self.replies.values() for pair in reply["stored"].items())
        return found | {(name, key) for name, by_id in stored for key, each in by_id.items() if each["days"]}


def add_up(records: Records, accounts: Mapping[str, Account]) -> dict[str, TenantUsage]:
    found = {title: TenantUsage(days=[DayUsage(_day(d)) for d in records.period.days]) for title in accounts}
    by_id = {account.id: found[title] for title, account in accounts.items()}
    for reply in records.replies.values():
        for _, key, day, bucket, sent, received, requests in reply["traffic"]:
            if usage := by_id.get(key):
                totals: list[Usage | DayUsage] = [
                    usage,
                    *usage.days[day - records.period.start // _DAY :][:1],
                ]
                for total in (*totals, *([usage.buckets.setdefault(bucket, Usage())] if bucket else [])):
                    total.sent_bytes += sent
                    total.received_bytes += received
                    total.requests += requests
    for title, usage in found.items():
        gaps = _add_storage(usage, accounts[title], records) + list(_traffic_gaps(accounts[title], records))
        usage.gaps, usage.buckets = (
            sorted(gaps, key=lambda gap: gap.start),
            dict(sorted(usage.buckets.items())),
        )
        for bucket in usage.buckets.values():
            bucket.gaps = usage.gaps
    return found


def lost_time(span: Span, reply: Json) -> Span:
    """Of a host's time in the edge, the part from before its ledger. Empty unless an earlier one was lost."""
    begun = min(reply["ledger_since"], span[1])
    return (span[0], begun) if span[0] and begun - span[0] > _SLACK else (0, 0)


def _traffic_gaps(account: Account, records: Records) -> Iterator[Gap]:
    since = {host: reply["published"].get(account.id) for host, reply in records.replies.items()}
    for host, reply in records.replies.items():
        crashes = [
            (max(start, since[host]), end)
            for what, start, end in reply["gaps"]
            if since[host] and what == "all"
        ]
        yield from records.period.gaps(
            "traffic", crashes, f"the edge on {host} stopped before it had saved its counts"
        )
    for host, span in records.edges.items() if account.published or any(since.values()) else ():
        answer = records.replies.get(host)
        start, end = lost_time(span, answer) if answer else span
        why = f"the records of the edge on {host} are lost" if answer else f"{host} did not answer"
        yield from records.period.gaps("traffic", [(max(start, account.since or 0), end)], why)


def _add_storage(usage: TenantUsage, account: Account, records: Records) -> list[Gap]:
    """Every node samples the whole tenant, so each hour is taken from the one that covers most of it."""
    period, replies = records.period, records.replies.values()
    held = (reply["stored"].get(account.name, {}).get(account.id) for reply in replies)
    nodes = [node for node in held if node and node["until"]]
    since, until = (
        min((n["since"] for n in nodes), default=period.now),
        max((n["until"] for n in nodes), default=0),
    )
    # The time since a recent sample is counted with the next one.
    end = until if account.purged or period.now - until <= _LONGEST_SPAN else period.now
    births = [account.since, *(reply["created"].get(account.id) for reply in replies)]
    born = min(filter(None, births), default=since if nodes else 0)
    unsampled: list[Span] = [(born, since)] if not nodes or since - born > _LONGEST_SPAN else []
    byte_seconds, sizes = Counter[str](), None
    for start, shown in zip(period.days, usage.days, strict=True):
        days = [node["days"][shown.day] for node in nodes if shown.day in node["days"]]
        if newest := max((day for day in days if day["time"]), key=lambda day: day["time"], default=None):
            sizes, shown.stored_bytes = newest["bytes"], sum(newest["bytes"].values())
        if whole := next((day for day in days if "hours" not in day), None):
            byte_seconds.update(whole["byte_seconds"])
            continue
        for hour in range(start, start + _DAY, _HOUR):
            covers = (day["hours"].get(str(hour // _HOUR), _UNSAMPLED) for day in days)
            best = max(covers, key=lambda each: each["seconds"], default=_UNSAMPLED)
            byte_seconds.update(best["byte_seconds"])
            first, last = max(hour, since), min(hour + _HOUR, end)
            unsampled += [(first, last)] if last - first - best["seconds"] > _SLACK else []
    _fill_in(usage, byte_seconds, {} if account.purged and period.now < period.end else sizes)
    return period.gaps("storage", _joined(unsampled), "no node that answered has samples of all this time")


def _fill_in(usage: TenantUsage, byte_seconds: Counter[str], sizes: Mapping[str, int] | None) -> None:
    for name in filter(None, {*byte_seconds, *(sizes or ())}):
        usage.buckets.setdefault(name, Usage())
    for name, bucket in usage.buckets.items():
        bucket.stored_bytes = None if sizes is None else sizes.get(name, 0)
        bucket.byte_hours = byte_seconds[name] // _HOUR
    usage.stored_bytes = None if sizes is None else sum(sizes.values())
    usage.byte_hours = byte_seconds.total() // _HOUR


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
