"""From samples and log entries, through the hosts' files and their readers, to a bill."""

import base64
import json
import random
import sqlite3
import sys
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from orchestrator.model.edge import HeldCertificate
from orchestrator.planning.usage import Account, Period, Records, add_up
from orchestrator.probes.public import issuance_problem
from orchestrator.resources import PLAYBOOKS
from orchestrator.state.generate import new_secrets
from orchestrator.tls.certificates import issue
from playbooks.module_utils.s3fleet_host import metering
from playbooks.module_utils.s3fleet_host.site import EDGE, Service, Site

sys.path.append(str(PLAYBOOKS / "files"))  # as the launcher does
from s3fleet_edge import access_log, ledger
from s3fleet_front import certificates, sampler

HOUR, DAY = 3600, 86400
START = int(time.time()) // DAY * DAY - 3 * DAY
ROUTE = {
    "id": "ID",
    "public": {"name": "a.s3.test"},
    "probe": access_log.digest("mark"),
    "audit": True,
    "labels": {access_log.digest("APP"): "app"},
}


def sampled(site, times, size=lambda _: 1000, life="ID"):
    samples = sampler.Samples(Service(site, "a", "server").state / life)
    for moment in times:
        samples.add(moment, Counter(photos=size(moment)))
    return site


def bill(*sites, now, start=START, end=START + 4 * DAY, edges=None, since=None):
    request = {"start": start, "end": end, "fresh": []}
    replies = {str(n): json.loads(json.dumps(metering.usage(site, request))) for n, site in enumerate(sites)}
    records = Records(Period(start, end, now), replies, edges or {})
    return add_up(records, {"a": Account("a", "ID", published=True, since=since)})["a"]


def gaps(usage):
    return [(gap.what, gap.start.timestamp() - START, gap.end.timestamp() - START) for gap in usage.gaps]


@pytest.fixture
def site(tmp_path):
    return Site("prod", str(tmp_path / "one"))


@pytest.mark.parametrize("seed", range(3))
def test_byte_hours_are_the_integral_however_samples_fall_and_periods_are_cut(site, seed):
    chance, times = random.Random(seed), [START + DAY - 5 * HOUR]
    for _ in range(40):
        times.append(times[-1] + chance.choice([0, 1, 900, 1799, 1800]))
    sizes = {moment: chance.randrange(10**6) * HOUR for moment in times}
    sampled(site, times, sizes.get)
    exact = sum(sizes[a] * (b - a) for a, b in zip(times, times[1:], strict=False)) // HOUR  # noqa: RUF007
    whole = bill(site, now=times[-1])
    assert (whole.byte_hours, whole.stored_bytes, whole.gaps) == (exact, sizes[times[-1]], [])
    assert whole.buckets["photos"].byte_hours == exact
    halves = bill(site, now=times[-1], end=START + DAY), bill(site, now=times[-1], start=START + DAY)
    assert sum(half.byte_hours for half in halves) == exact


def test_a_time_without_samples_is_a_gap_unless_another_node_has_them(site, tmp_path):
    every = range(START, START + 6 * HOUR + 1, 900)
    sampled(site, [moment for moment in every if not START + 2 * HOUR < moment < START + 4 * HOUR])
    alone = bill(site, now=every[-1] + 600)
    assert (alone.byte_hours, gaps(alone)) == (4000, [("storage", 2 * HOUR, 4 * HOUR)])
    both = bill(site, sampled(Site("prod", str(tmp_path / "two")), every), now=every[-1] + 600)
    assert (both.byte_hours, both.gaps) == (6000, [])
    assert gaps(bill(site, now=START + 2 * DAY))[1:] == [("storage", 6 * HOUR, 2 * DAY)]


def test_nothing_is_guessed_of_hosts_that_do_not_answer():
    usage = bill(now=START + HOUR, edges={"edge1": (0, START + HOUR)})
    assert (usage.stored_bytes, gaps(usage)) == (None, [("storage", 0, HOUR), ("traffic", 0, HOUR)])


def test_nodes_that_are_out_in_turn_leave_no_gap_and_whole_days_count_alike(site, tmp_path):
    every, other = range(START, START + 2 * DAY + 1, 1800), Site("prod", str(tmp_path / "two"))
    for node, out in ((site, START + 2 * HOUR), (other, START + 9 * HOUR)):
        sampled(node, [moment for moment in every if not out < moment < out + 2 * HOUR])
    usage = bill(site, other, now=every[-1])
    assert (usage.byte_hours, usage.gaps) == (48_000, [])


def test_records_that_begin_later_than_the_tenant_or_the_edge_leave_a_gap(site):
    now = START + 2 * DAY
    opened(sampled(site, [now - 900, now])).close(whole=True)
    usage = bill(site, now=now, since=START + HOUR, edges={"0": (START, now)})
    assert gaps(usage) == [("storage", HOUR, 2 * DAY - 900), ("traffic", HOUR, 2 * DAY)]
    (Service(site, EDGE, "gateway").state / "ledger.db").write_text("damaged" * 100)
    assert bill(site, now=now).stored_bytes == 1000 and "cannot be read" in audited(site)["ledger_fault"]


def test_a_clock_that_goes_back_bills_nothing_twice_and_old_days_are_dropped(site):
    sampled(site, [START - 500 * DAY, START, START + 1800, START + 900, START + 3600])
    assert bill(site, now=START + HOUR).byte_hours == 1000
    assert len(list(Service(site, "a", "server").state.glob("ID/*.json"))) == 1


def entry(uri="/photos/k", method="GET", status=200, host="a.s3.test", headers=None, **more):
    request = {"uri": uri, "method": method, "host": host, "remote_ip": "192.0.2.1"}
    request["headers"] = {name: [value] for name, value in (headers or {}).items()}
    found = {
        "tenant": "a",
        "ts": START + 1.0,
        "status": status,
        "size": 10,
        "bytes_read": 0,
        "request": request,
    }
    return access_log.read_request(found | more, lambda _: ROUTE)


OTHER = f"key:{access_log.digest('OTHER')[:12]}"
SIGNED = {"Authorization": "AWS4-HMAC-SHA256 Credential=APP/20261231/r/s3/aws4_request, Signature=0"}


@pytest.mark.parametrize(
    ("request_", "event"),
    [
        ({"headers": SIGNED}, ("app", "photos", "k", "")),
        (
            {"uri": "/a%2Fb?AWSAccessKeyId=APP&tagging", "host": "x.y.a.s3.test:443"},
            ("app", "x.y", "a/b", "tagging"),
        ),
        ({"uri": "https://a.s3.test/photos/%ff?X-Amz-Credential=APP%2F1"}, ("app", "photos", "\\xff", "")),
        (
            {"uri": "/photos/k?X-Amz-Credential=OTHER", "headers": SIGNED},
            (f"app or {OTHER}", "photos", "k", ""),
        ),
        (
            {"uri": "/", "headers": {"Authorization": "AWS OTHER:x"}},
            (OTHER, "", "", ""),
        ),
        (
            {"uri": "/photos/k%3FX-Amz-Signature=0a&b"},
            ("(anonymous)", "photos", "k?X-Amz-Signature=***&b", ""),
        ),
        ({"headers": {"S3fleet-Probe": "a guess"}}, ("(anonymous)", "photos", "k", "")),
    ],
)
def test_who_asked_for_what(request_, event):
    (found,) = entry(**request_).events
    assert (found.user, found.bucket, found.key, found.detail) == event


def test_a_bulk_delete_names_its_keys_however_they_are_written():
    body = '<!DOCTYPE x><Delete xmlns="x"><Object><Key><![CDATA[a<]]></Key></Object>'
    body += "<Object><Key>&#98;</Key></Object></Delete>and more"
    events = entry("/photos?delete", "POST", body=base64.b64encode(body.encode()).decode()).events
    assert [event.key for event in events] == ["a<", "b"]


def opened(site):
    state = Service(site, EDGE, "gateway").state
    state.mkdir(parents=True, exist_ok=True)
    book = ledger.Ledger(state / "ledger.db")
    book.enrol({"ID": "a"})
    return book


def audited(site):
    return metering.audit(
        site, {"tenant": "a", "id": "ID", "since": 0, "bucket": None, "key": None, "limit": 99}
    )


def test_strangers_add_nothing_to_a_bill_and_push_no_change_out_of_the_trail(site, monkeypatch):
    monkeypatch.setattr(ledger, "MOST_EVENTS", 5)
    book = opened(site)
    book.add(entry(method="DELETE", status=204))
    for number in range(20):
        book.add(entry(f"/bucket{number}/k", "DELETE", 403))
    book.add(entry("/photos?delete", "POST", 400, bytes_read=2_000_000))
    book.add(entry("/no-such-bucket/k", status=404))
    book.close(whole=True)
    usage, trail = bill(site, now=START + HOUR), audited(site)
    assert (usage.requests, list(usage.buckets), usage.buckets["photos"].requests) == (2, ["photos"], 1)
    assert sorted(row[6] for row in trail["events"]) == [204, 400, 403, 403, 403, 404] and trail["trimmed"]


def test_counts_wait_for_a_disk_that_fails_and_an_unclean_end_is_a_gap(site, monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    book = opened(site)
    with monkeypatch.context() as patch:
        patch.setattr(ledger, "_append", full)
        book.add(entry())
        book.flush()
    book.close(whole=True)
    assert (bill(site, now=START + HOUR).requests, len(audited(site)["events"]), audited(site)["gaps"]) == (
        1,
        1,
        [],
    )
    opened(site).close(whole=False)
    opened(site).close(whole=True)
    assert [gap[0] for gap in audited(site)["gaps"]] == ["all"]


def test_old_records_are_dropped(site):
    book = opened(site)
    for days in (401, 91, 89):
        book.add(entry(ts=time.time() - days * DAY))
    book.close(whole=True)
    opened(site).close(whole=True)
    assert len(audited(site)["events"]) == 1
    assert bill(site, now=START, start=START - 500 * DAY).requests == 2


@pytest.mark.parametrize("year", [2026, 2049, 2051])
def test_a_host_reads_when_a_certificate_ends(year):
    now = datetime(year, 6, 1, 1, tzinfo=UTC)
    keys, end = new_secrets("f", "t", now), now + timedelta(days=397, hours=-1)
    times = certificates.validity(issue(keys.authority, keys.server_key, ["a.test"], now))
    assert times == ((end - timedelta(days=30)).timestamp(), end.timestamp())


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ("HTTP 429 urn:ietf:params:acme:error:rateLimited - too many certificates", "the CA's rate limit"),
        ("HTTP 400 urn:ietf:params:acme:error:dns - NXDOMAIN looking up A", "DNS"),
        ("HTTP 400 urn:ietf:params:acme:error:connection - Timeout during connect", "the port"),
        ("performing request: dial tcp: lookup ca.example on 10.0.0.1:53: no such host", "the CA:"),
    ],
)
def test_a_failed_issuance_has_its_cause(failure, cause):
    assert (
        f"because of {cause}" in issuance_problem("a", HeldCertificate("a.test", None, None, failure)).problem
    )


@pytest.mark.parametrize(("age", "wait"), [(None, 15), (100, 800), (890, 15), (5 * HOUR, 15), (-50, 900)])
def test_a_restart_keeps_the_time_of_the_next_sample(tmp_path, age, wait):
    samples, now = sampler.Samples(tmp_path / "samples"), START + 12 * HOUR
    if age is not None:
        samples.add(now - age, Counter(photos=1))
    assert samples.first_wait(now) == wait
