"""Queueing behind other runs from one folder."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import s3fleet
from orchestrator.state.run_lock import sole_run
from tests.driver import Project


@pytest.fixture
def project(tmp_path):
    (tmp_path / "customers").mkdir()
    return Project(tmp_path, include="customers")


def queued(project, pool, work):
    """Returns once the run waits."""
    waits = threading.Event()
    fleet = project.open(
        wait=600, on_event=lambda event: event.text.startswith("Waiting for") and waits.set()
    )
    running = pool.submit(fleet._run, work, None)
    assert waits.wait(60)
    return fleet, running


def test_runs_go_in_order_and_read_the_spec_after_their_wait(project):
    turns = []

    def run_named(name):
        def work(run, _):
            run.project.claim_folder()
            turns.append((name, list(run.project.spec.tenants)))
            project.write_tenant(name, {"topology": "standalone", "drives": "/data"})
            return s3fleet.Result()

        return work

    with ThreadPoolExecutor(4) as pool:
        with sole_run(project.folder / "fleet.yml"):
            runs = {name: queued(project, pool, run_named(name)) for name in ("c", "gives-up", "b", "a")}
            fleet, running = runs.pop("gives-up")
            fleet.cancel()
            assert isinstance(running.exception(), s3fleet.Cancelled) and not turns
        assert all(running.result().ok for _, running in runs.values())
    assert turns == [("c", []), ("b", ["c"]), ("a", ["b", "c"])]


@pytest.mark.parametrize(("wait", "fix"), [("0", "add --wait"), ("0.2", "it waited for 0.2 s")])
def test_a_wait_that_runs_out_is_refused_as_busy(project, wait, fix):
    with sole_run(project.folder / "fleet.yml"):
        (error,) = project.run("lock", "--wait", wait, "--json", code=2).json["errors"]
    assert error["code"] == "busy" and fix in error["fix"]


@pytest.mark.parametrize("wait", ["-1", "nan", "inf", "5m"])
def test_a_wait_is_a_number_of_seconds(project, wait):
    assert project.run("deploy", "--wait", wait, "--json", code=2).json["errors"][0]["code"] == "usage"
