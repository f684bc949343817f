from orchestrator.probes.watch import excerpt

UNIT = "s3fleet-prod.acme.service"
START = [f"Starting {UNIT} - s3fleet server...", f"Started {UNIT} - s3fleet server."]
EXIT = f"{UNIT}: Main process exited, code=exited, status=2/INVALIDARGUMENT"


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


def test_only_the_end_of_a_long_log_is_shown():
    assert shown(*map(str, range(100))) == list(map(str, range(88, 100)))


def test_a_local_log_has_no_times():
    assert excerpt(["s3fleet: localhost belongs to the front", "Killed"]) == ["Killed"]
