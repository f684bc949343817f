"""The Python API, on real local tenants."""

import inspect
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import s3fleet
from orchestrator.model.results import to_json
from tests import binaries
from tests.driver import LocalProject, end_local_servers, local_servers
from tests.manual import ROOT, replaced, section

PAGE = "docs/api.md"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with LocalProject(tmp_path_factory.mktemp("api"), "21700-21719", "acme") as project:
        project.tenants["acme"] |= {"engine": "garage", "binary": {"path": str(binaries.garage())}}
        project.save()
        project.open().deploy()
        yield project


def changed(project, **options):
    """The fleet with one more setting, as data."""
    acme = {**project.tenants["acme"], "env": {"RUST_BACKTRACE": "full"}}
    spec = {**project.spec, "tenants": {"acme": acme}}
    return s3fleet.open(spec, folder=project.folder, passphrase=project.env["S3FLEET_PASSPHRASE"], **options)


def codes(caught):
    return [problem.code for problem in caught.value.problems]


def test_the_examples_run_and_are_well_typed_from_a_wheel(wheel_program, tmp_path):
    python, pinned = wheel_program.with_name("python"), {"conda": binaries.NEW_MINIO}
    first, second = re.findall(r"```python\n(.*?)```", (ROOT / PAGE).read_text(), re.S)
    local = '"inventory": "local",'
    second = replaced(second, {local: f'{local} "ports": "21740-21759", "defaults": {{"binary": {pinned}}},'})
    (tmp_path / "first.py").write_text(first)
    (tmp_path / "second.py").write_text(second)
    (tmp_path / "wrong.py").write_text("import s3fleet\n\ns3fleet.open().plan().tenants['a'].chnages\n")

    def run(*argv):
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)

    run(wheel_program, "init", "--topology", "local")
    with (tmp_path / "fleet.yml").open("a") as spec:
        spec.write("ports: 21720-21739\n")
    try:
        done = run(python, "first.py")
        assert (done.returncode, done.stderr) == (0, "")
        assert re.search(r"^install .*^healthy\nhttps://127.0.0.1:217\d\d\n\Z", done.stdout, re.M | re.S)
        done = run(python, "second.py")
        assert (done.returncode, done.stderr) == (0, "") and "['downtime']" in done.stdout
        assert local_servers(tmp_path / "shop") == {}
    finally:
        end_local_servers(tmp_path)
        end_local_servers(tmp_path / "shop")
    mypy = sys.executable, "-m", "mypy", "--strict", "--python-executable", python
    errors = re.findall(r".*error:.*", run(*mypy, "--cache-dir", ROOT / ".mypy_cache", ".").stdout)
    assert len(errors) == 1 and '"TenantChange" has no attribute "chnages"' in errors[0]


def test_the_manual_names_all_that_is_exported():
    methods = [name for name, _ in inspect.getmembers(s3fleet.Fleet, inspect.isfunction) if name[0] != "_"]
    text = (ROOT / PAGE).read_text()
    assert [name for name in (*s3fleet.__all__, *methods) if not re.search(rf"[`.]{name}\b", text)] == []
    assert "`ChangeResult`" in section(PAGE, "Calls")


def test_a_call_prints_nothing_and_leaves_the_process_as_it_was(project, capfd):
    def state():
        handlers = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]
        children = sorted(Path(f"/proc/self/task/{os.getpid()}/children").read_text().split())
        lasting = [thread for thread in threading.enumerate() if not thread.daemon]
        return dict(os.environ), os.getcwd(), handlers, children, lasting

    before = state()
    with project.open() as fleet:
        assert fleet.deploy().tenants["acme"].result == "unchanged"
        assert fleet.smoke().ok
        credentials = fleet.credentials("acme")
        assert credentials.secret_key not in repr((credentials, fleet, fleet.status()))
        assert project.env["S3FLEET_PASSPHRASE"] not in repr(fleet)
    assert state() == before
    assert capfd.readouterr() == ("", "")


def test_json_is_the_result(project):
    printed = project.run("plan", "--json").json
    keys = "tenants", "errors", "warnings", "needs_lock"
    assert to_json(project.open().plan()) == {key: printed[key] for key in keys}


def test_an_outage_needs_consent_and_the_refusal_carries_the_plan(project):
    with pytest.raises(s3fleet.Refusal) as caught:
        changed(project).deploy()
    assert codes(caught) == ["downtime"] and caught.value.result.tenants["acme"].disruption == "downtime"
    asked = []
    with pytest.raises(s3fleet.Refusal) as caught:
        changed(project, confirm=lambda question: asked.append(question) or 0).destroy(
            "acme", purge_data=True
        )
    assert codes(caught) == ["declined"] and asked[0].word == "acme"


@pytest.mark.parametrize(("moment", "result"), [("The plan is ready", None), ("restarting", "interrupted")])
def test_a_cancelled_deploy_frees_its_leases_and_the_next_finishes(project, moment, result):
    pid, fleet = project.pid("acme"), changed(project, on_event=lambda e: moment in e.text and fleet.cancel())
    with pytest.raises(s3fleet.Cancelled) as caught:
        fleet.deploy(allow_downtime=True)
    assert codes(caught) == ["interrupted"] and caught.value.result.tenants["acme"].changes
    assert caught.value.result.tenants["acme"].result == result
    assert project.pid("acme") == pid
    with pytest.raises(s3fleet.Cancelled):
        fleet.validate()
    events = []
    assert project.open(on_event=events.append).deploy().ok
    assert not [event for event in events if "still alive" in event.text]


def test_the_question_names_an_outage_or_a_loss_whatever_the_arguments(project):
    asked = []
    fleet = project.open(confirm=lambda question: asked.append(question.text) or False)
    for call in (
        lambda: fleet.restart("acme", allow_downtime=True),
        lambda: fleet.stop("acme"),
        lambda: fleet.destroy("acme", purge_data=True),
    ):
        with pytest.raises(s3fleet.Refusal):
            call()
    assert asked == [
        "This takes acme down for a while. Go ahead?",
        "This takes acme down. Go ahead?",
        "This deletes the data of acme for good. Go ahead?",
    ]


def test_another_thread_cancels_a_watch(project):
    fleet, seen = project.open(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(fleet.watch_status, lambda status: status.ok and seen.set())
        assert seen.wait(60)
        fleet.cancel()
        assert isinstance(watching.exception(60), s3fleet.Cancelled)


def test_an_exception_of_a_callback_comes_out_as_it_is(project):
    def fail(event):
        raise BrokenPipeError("mine")

    with pytest.raises(BrokenPipeError, match="mine"):
        project.open(on_event=fail).status()


def test_a_second_change_at_once_is_refused(project):
    def meddle(event):
        if event.kind == "plan":
            with pytest.raises(s3fleet.Refusal) as caught:
                changed(project).deploy()
            refused.extend(codes(caught))

    refused = []
    project.open(on_event=meddle).deploy()
    assert refused == ["busy"]


def test_status_returns_what_smoke_raises(project):
    fleet = project.open()
    os.kill(project.pid("acme"), signal.SIGKILL)
    try:
        status = fleet.status()
        assert not status.ok and status.tenants["acme"].state == "down"
        with pytest.raises(s3fleet.Failure) as caught:
            fleet.smoke()
        assert not caught.value.result.tenants["acme"].ok
    finally:
        fleet.start("acme")


def test_it_keeps_to_its_spec_when_the_working_folder_changes(project, tmp_path, monkeypatch):
    monkeypatch.chdir(project.folder)
    fleet = s3fleet.open()
    monkeypatch.chdir(tmp_path)
    s3fleet.init(topology="local")
    assert list(fleet.validate().tenants) == ["acme"]


SPEC = {
    "version": 1,
    "name": "shop",
    "inventory": "local",
    "tenants": {"a": {"topology": "standalone", "drives": Path("/d")}},
}
MISTAKES = {
    "no folder": (lambda _: s3fleet.open(SPEC), "folder"),
    "no such folder": (lambda here: s3fleet.open(SPEC, folder=here / "typo"), "folder"),
    "no such file": (lambda here: s3fleet.open(here / "fleet.yml").plan(), ".*fleet.yml"),
    "a key": (lambda here: s3fleet.open(SPEC | {"prots": 1}, folder=here).plan(), "spec: prots"),
    "a value": (lambda here: s3fleet.open(SPEC | {"ports": {1}}, folder=here), "spec"),
    "an empty spec": (lambda here: s3fleet.open({}, folder=here).plan(), "spec: version"),
    "no tenants": (lambda here: s3fleet.open(SPEC, folder=here).deploy([]), "tenants"),
    "an empty name": (lambda here: s3fleet.open(SPEC, folder=here).deploy(""), "spec"),
    "nothing to rotate": (lambda here: s3fleet.open(SPEC, folder=here).rotate("a"), "s3fleet rotate"),
    "an empty passphrase": (
        lambda here: s3fleet.open(SPEC, folder=here, passphrase="").lock(),
        ".*passphrase.*",
    ),
}


@pytest.mark.parametrize(("call", "where"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_refused_by_name_and_writes_nothing(tmp_path, call, where):
    with pytest.raises(s3fleet.Refusal) as caught:
        call(tmp_path)
    assert re.fullmatch(where, caught.value.problems[0].where) and list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("text", ["no", "1.10", "é 😀", "{{ 7 * 7 }}", "a: #b\\", "x" * 2000])
def test_text_in_data_stays_text(tmp_path, text):
    tenant = {**SPEC["tenants"]["a"], "env": {"NOTE": text}}
    s3fleet.open(SPEC | {"tenants": {"a": tenant}}, folder=tmp_path).render(tmp_path / "out")
    assert text.replace("\\", "\\\\") in (tmp_path / "out/a/localhost/server/env").read_bytes().decode()
