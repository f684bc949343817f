"""The decisions of backups and restores, and their keys in the spec."""

import itertools
import random
import subprocess
from datetime import datetime

import pytest

from orchestrator.backup.prune import expired
from orchestrator.commands.export import natural_path
from orchestrator.engines import engine_named
from orchestrator.model.backup import NULL, Entry, time_of
from orchestrator.model.errors import Refusal
from orchestrator.planning.restoring import Room, fitted, plan_key
from orchestrator.services.backup import calendar
from orchestrator.spec.load import load_spec
from tests import binaries

NAS = "backup_stores: {nas: {host: n, path: /srv/b}}"
BUCKET = "backup_stores: {nas: {bucket: vault, access_key_file: id, secret_key_file: key, url: '%s'}}"
NOW = "2026-01-01T00:00:30.000Z"


def load(folder, backup, top=NAS, **options):
    tenants = f"  a: {{topology: standalone, hosts: n, drives: /data, backup: {backup}}}\n"
    tenants += "  b: {topology: standalone, hosts: n, drives: /data}\n"
    (folder / "fleet.yml").write_text(f"version: 1\nname: p\ninventory: h\n{top}\ntenants:\n{tenants}")
    return load_spec(folder / "fleet.yml", **options)


@pytest.mark.parametrize(
    ("written", "every", "keep"),
    [
        ("{to: nas}", 86400, 30 * 86400),
        ("{to: nas, every: 6H, keep: 2 weeks}", 6 * 3600, 14 * 86400),
        ("{to: nas, every: hourly, keep: 1y}", 3600, 365 * 86400),
        ("{to: nas, every: 1m, keep: 10m}", 60, 600),
    ],
)
def test_a_schedule_as_people_write_it(tmp_path, written, every, keep):
    backup = load(tmp_path, written).tenants["a"].backup
    assert (backup.every, backup.keep) == (every, keep)


def test_one_tenant_can_do_without_the_default(tmp_path):
    tenants = load(tmp_path, "false", f"{NAS}\ndefaults: {{backup: {{to: nas}}}}").tenants
    assert (tenants["a"].backup, tenants["b"].backup.store) == (None, "nas")


@pytest.mark.parametrize(
    ("backup", "top", "where", "words"),
    [
        ("{to: nsa}", NAS, "backup.to", "not declared"),
        ("{to: nas}", "", "backup.to", "not declared"),
        ("{every: 6h}", NAS, "backup.to", "missing"),
        ("true", NAS, "a.backup", "expected a mapping"),
        ("{to: nas, every: 6}", NAS, "backup.every", "not a length of time"),
        ("{to: nas, every: 1s}", NAS, "backup.every", "out of range"),
        ("{to: nas, keep: 0d}", NAS, "backup.keep", "not a length of time"),
        ("{to: nas, keep: 6M}", NAS, "backup.keep", "is minutes"),
        ("{to: nas}", "backup_stores: {nas: {host: n}}", "backup_stores.nas", "lacks `path`"),
        ("{to: nas}", "backup_stores: {nas: /srv}", "backup_stores.nas", "lacks"),
        ("{to: nas}", "backup_stores: {nas: {host: n, path: srv}}", "nas.path", "not an absolute path"),
        ("{to: nas}", "backup_stores: {nas: {host: n, path: /b, bucket: abc}}", "stores.nas", "not both"),
        ("{to: nas}", BUCKET % "https://id:hunter2@s3.example", "nas.url", "not a server's address"),
        ("{to: nas}", BUCKET % "https://s3.example/vault", "nas.url", "not a server's address"),
        ("{to: nas}", BUCKET % "https://s3.example", "access_key_file", "does not exist"),
    ],
)
def test_a_mistake_is_named(tmp_path, backup, top, where, words):
    with pytest.raises(Refusal) as refused:
        load(tmp_path, backup, top)
    assert any(p.where.endswith(where) and words in p.problem for p in refused.value.problems), refused.value
    assert "hunter2" not in str(refused.value)


def test_a_stores_missing_key_stops_no_tenant(tmp_path):
    spec = load(tmp_path, "{to: nas}", BUCKET % "https://s3.example", isolating=True)
    assert not spec.bad_files and len(spec.stores["nas"].bad_files) == 2


@pytest.mark.parametrize("every", [10, 45, 60, 2700, 5400, 5 * 3600, 86400, 7 * 86400, 28 * 86400])
def test_systemd_leaves_no_gap_longer_than_every(every):
    command = [binaries.installed("systemd-analyze", "systemd"), "calendar", "--iterations=60"]
    said = subprocess.check_output([*command, f"{calendar(every, 'a')} UTC"], text=True, env={"TZ": "UTC"})
    times = [
        datetime.fromisoformat(" ".join(line.split()[-3:-1]))
        for line in said.splitlines()
        if line.endswith(" UTC") and "form" not in line
    ]
    gaps = [(b - a).total_seconds() for a, b in itertools.pairwise(times)]
    assert len(gaps) == 59 and every / 2 < max(gaps) <= every


def test_pruning_spares_the_newest_the_newest_whole_and_all_of_an_earlier_life():
    ids = [f"202601{day:02}T000000Z" for day in (1, 2, 3, 20)]
    now, week = time_of("20260201T000000Z").timestamp(), 7 * 86400
    assert expired(ids, ids[1], ids[0], now, week) == [ids[0], ids[2]]
    assert expired(ids, ids[3], ids[0], now, 30 * 86400) == [ids[0]]
    assert expired(ids, ids[3], ids[3], now, 2 * week) == []


def room(engine="minio", history=True, locks=False):
    return Room(engine_named(engine).capabilities, history, locks, encryption=False)


def version(name, second, body=None):
    """Without a body it is a delete marker."""
    return Entry("k", name, f"2026-01-01T00:00:{second:02}.000Z", body is None, len(body or ""), body or "")


def after(plan, there, has_history):
    """What MinIO makes of the plan."""
    found = {each.version: each for each in there if each.version not in plan.markers}
    for put in plan.puts:
        name = put.version or ("new" if has_history else NULL)
        found[name] = put.entry._replace(version=name, modified=put.entry.modified if put.keeps_time else NOW)
    return sorted(found.values(), key=lambda each: each.modified)


@pytest.mark.parametrize("seed", range(4))
def test_a_restore_loses_nothing_newer_and_a_second_has_nothing_to_do(seed):
    chance = random.Random(seed)
    for _ in range(500):
        has_history, overwrite = chance.random() < 0.7, chance.random() < 0.5
        life = [
            version(chance.choice([NULL, f"v{n}", f"v{n}"]), n, chance.choice([None, "a", "bb", f"body{n}"]))
            for n in range(6)
        ]
        saved, there = (
            sorted({v.version: v for v in some}.values(), key=lambda v: v.modified)
            for some in (life[: chance.randint(1, 6)], [v for v in life if chance.random() < 0.5])
        )
        if not has_history:
            there = [v._replace(version=NULL) for v in there[-1:] if not v.deleted]

        def plan(there, saved=saved, has_history=has_history, overwrite=overwrite):
            return plan_key(saved, there, room(history=has_history), NOW, overwrite, lambda *_: True)

        first = plan(there)
        result, top = after(first, there, has_history), saved[-1]
        assert not plan(result).has_work, (saved, there)
        if not overwrite:
            assert all(v in result for v in there if not v.deleted and v.modified > top.modified)
            if there and not there[-1].deleted and there[-1].modified > top.modified:
                assert result[-1] == there[-1]
        if not top.deleted and not first.newer:
            assert result[-1].etag == top.etag, (saved, there)
        assert not (overwrite and first.newer)


def test_garage_loses_history_and_tags_by_name():
    saved = [version("v1", 1, "old"), version("v2", 2, "new")._replace(tags={"a": "b"})]
    plan = plan_key(saved, [], room("garage", history=False), NOW, False, lambda *_: True)
    assert sorted(plan.lost) == [("history", 3), ("tags", 3)] and [put.entry.etag for put in plan.puts] == [
        "new"
    ]


@pytest.mark.parametrize(
    ("until", "locks", "sent", "lost"),
    [("2030", True, 2, []), ("2030", False, 0, ["locks"]), ("2020", False, 0, [])],
)
def test_a_retention_that_has_ended_is_no_loss(until, locks, sent, lost):
    headers = {
        "x-amz-object-lock-mode": "COMPLIANCE",
        "x-amz-object-lock-retain-until-date": f"{until}-01-01T00:00:00.000Z",
    }
    entry, found = fitted(version("v", 1, "a")._replace(headers=headers), room(locks=locks), NOW)
    assert (len(entry.headers), found) == (sent, lost)


def test_no_key_leads_out_of_its_buckets_folder(tmp_path):
    chance, parts = random.Random(1), ["..", ".", "/", "a", "\\", "\0", " ", "~"]
    keys = ["".join(chance.choices(parts, k=chance.randint(1, 6))) for _ in range(3000)]
    paths = {key: path for key in keys if (path := natural_path("b", Entry(key, NULL, NOW)))}
    assert len(paths) > 100
    for key, path in paths.items():
        assert str((tmp_path / path).resolve()) == f"{tmp_path}/b/{key}".removesuffix("/")
