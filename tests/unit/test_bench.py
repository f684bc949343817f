"""The benchmark's choices and verdicts. Nothing here is timed."""

import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from bench import report, serving, trials
from bench.rows import PLAN, ROWS, Trial
from bench.running import ROOT, Invalid, Programs


def named(*names):
    return [row for row in ROWS if row.name in names]


def test_rows_share_a_deploy_and_run_without_the_peer():
    rows = named("first-4x1", "again-4x1", "plain-peer")
    assert trials.needed(rows, Programs("s3fleet")) == {
        Trial("s3fleet", 4, 1): {"first", "again"},
        Trial("floor", 4, 1): {"first"},
    }
    with_peer = trials.needed(rows, Programs("s3fleet", peer="role", mitogen="mitogen"))
    assert [trial.kind for trial in with_peer] == ["s3fleet", "floor", "mitogen", "peer"]


def test_sides_take_turns_at_going_first():
    ours, floor = Trial("s3fleet", 4, 1), Trial("floor", 4, 1)
    assert list(trials.schedule([ours, floor, PLAN], 3)) == [ours, floor, PLAN, floor, ours, ours, floor]


@pytest.mark.parametrize(
    ("name", "ours", "theirs", "verdict"),
    [
        ("first-4x3", [14, 13, 99], [10], ("1.40 as long", "yes")),
        ("first-4x3", [14.1], [10], ("1.41 as long", "**no**")),
        ("again-4x1", [2], [30], ("15.00 as fast", "yes")),
        ("again-4x1", [2], [29], ("14.50 as fast", "**no**")),
        ("dead-host", [6], [1], ("5.00 s more", "yes")),
        ("dead-host", [6.1], [1], ("5.10 s more", "**no**")),
        ("plain-peer", [2], [15], ("7.50 as fast", "")),
        ("throughput", [96, 99] * 3, [100] * 6, ("0.97 (0.96-0.99) the rate", "yes")),
        ("throughput", [90, 110] * 3, [100] * 6, ("1.00 (0.90-1.10) the rate", "too close to tell")),
        ("throughput", [90, 94] * 3, [100] * 6, ("0.92 (0.90-0.94) the rate", "**no**")),
    ],
)
def test_verdicts(name, ours, theirs, verdict):
    row = replace(named(name)[0], limit=0.95) if name == "throughput" else named(name)[0]
    assert report.judge(row, ours, theirs) == verdict


@pytest.mark.parametrize(("count", "ranks"), [(6, (1, 6)), (12, (3, 10)), (36, (12, 25)), (100, (40, 61))])
def test_the_interval_has_the_ranks_of_the_sign_test(count, ranks):
    assert report.median_interval(range(count, 0, -1)) == ranks


def test_a_missing_or_failed_side_meets_no_target():
    ours, floor = Trial("s3fleet", 4, 1), Trial("floor", 4, 1)
    results = {ours: {"first": [9, 8, 12]}, floor: {"first": [8]}}
    start = "| First deploy, 4 x 1 | 9.00 s (8.00-12.0)"
    assert report.table(named("first-4x1"), results, failed=[]).splitlines()[2:] == [
        f"{start} | floor: 8.00 s (1 run) | 1.12 as long | at most 1.6 | yes |",
        f"{start} | peer with Mitogen: not run |  | at least 1.8 |  |",
    ]
    assert report.table(named("first-4x1"), results, failed=[ours]).count("a run failed") == 2


def test_a_deploy_that_does_not_serve_does_not_count():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        node = serving.Node(f"https://127.0.0.1:{unused.getsockname()[1]}", serving.Keys())
        with pytest.raises(Invalid, match="does not serve S3"):
            serving.check([node])


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["frist"], "no row is named frist"),
        (["--repeats", "0"], "at least 1"),
        (["--peer", "docs"], "has no"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(words, said):
    argv = [sys.executable, "-m", "bench", *words]
    done = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and said in done.stderr
