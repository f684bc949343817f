import pytest

from orchestrator.platforms.base import NEW_CONTAINER
from orchestrator.probes.exits import excerpt, is_false_start

UNIT = "s3fleet-prod.acme.service"
START = [f"Starting {UNIT} - s3fleet server...", f"Started {UNIT} - s3fleet server."]
EXIT = f"{UNIT}: Main process exited, code=exited, status=2/INVALIDARGUMENT"
UNSAVED = "FATAL Unable to initialize backend: .minio.sys/pool.bin has incomplete body"


def shown(*texts):
    return [line.partition(" ")[2] for line in excerpt(f"2026-01-01T00:00:00Z {text}" for text in texts)]


def test_the_cause_outlasts_a_long_stack_and_an_earlier_run():
    frames = ["runtime.throw({0x372aaf8?, 0xa?})", "\truntime/panic.go:1067 +0x48 fp=0x7ffec723a130"] * 20
    frames += ["       1: internal/grid/connection.go:275:grid.newConnection.func3()"]
    cause = "fatal error: malformed GOMEMLIMIT"
    assert shown("Error: an old one", *START, cause, *frames, EXIT) == [cause, EXIT]


def test_a_start_that_has_said_nothing_yet_shows_the_one_before():
    retry = [f"{UNIT}: Scheduled restart job, restart counter is at 1.", f"Stopped {UNIT} - s3fleet server."]
    assert shown(*START, "FATAL Invalid value", EXIT, *retry, *START) == ["FATAL Invalid value", EXIT]


def test_a_pods_previous_container_is_an_earlier_run():
    assert shown("FATAL an old one", NEW_CONTAINER, "FATAL Invalid value") == ["FATAL Invalid value"]


def test_only_the_end_of_a_long_log_is_shown():
    assert shown(*map(str, range(100))) == list(map(str, range(88, 100)))


def test_a_local_log_has_no_times():
    assert excerpt(["s3fleet: localhost belongs to the front", "Killed"]) == ["Killed"]


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ([*START, UNSAVED, EXIT], True),
        ([*START, UNSAVED, EXIT, *START], True),
        ([*START, UNSAVED, EXIT, *START, "Error: a peer is offline"], True),
        ([*START, UNSAVED, EXIT, *START, "panic: nil map", EXIT, *START], False),
        ([*START, UNSAVED, EXIT, *START, "panic: nil map", EXIT], False),
        ([*START, UNSAVED, EXIT, *START, f"{UNIT}: Deactivated successfully."], False),
        ([*START, UNSAVED, EXIT, *START, *START], False),
        ([UNSAVED, NEW_CONTAINER, "Error: a peer is offline"], True),
        (["panic: nil map", NEW_CONTAINER, UNSAVED], True),
        ([*START, "FATAL Unable to initialize backend: file access denied", EXIT], False),
        ([*START, "Error: photos/cat.jpg has incomplete body", "panic: nil map", EXIT], False),
        ([], False),
    ],
)
def test_only_a_recent_failure_to_save_the_pools_is_a_false_start(log, expected):
    assert is_false_start(f"2026-01-01T00:00:00Z {text}" for text in log) is expected
