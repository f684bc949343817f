"""`status` on real local tenants: once, and live."""

import contextlib
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

from tests.driver import LocalProject, s3_client


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with LocalProject(tmp_path_factory.mktemp("status"), "27120-27129", "acme", "frail") as project:
        project.tenants["acme"] = {"drives": "/d{1...4}", "shared_drives": True}
        project.deploy()
        yield project


def read_until(stream, wanted):
    """The test's own time limit ends a wait for what never comes."""
    seen = ""
    while wanted not in seen:
        piece = stream.read(1)
        assert piece, f"it ended without {wanted!r}:\n{seen}"
        seen += piece
    return seen


def children(pid):
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # it has just ended
            if f"\nPPid:\t{pid}\n" in (process / "status").read_text(errors="replace"):
                found.add(process.name)
    return found


def test_a_healthy_tenant_is_described_and_left_untouched(project):
    def state():
        """Its drives take a probe object, so there it is the objects that count."""
        files = {path: found for path, found in project.files().items() if ".minio.sys" not in path.parts}
        return files, client.list_objects_v2(Bucket="s3fleet-probe")["Contents"]

    client = s3_client(project.credentials("acme"))
    before = state()
    acme = project.run("status", "-t", "acme", "--json").json["tenants"]["acme"]
    assert acme["state"] == "healthy"
    assert acme["release"].startswith("2025-01-20")
    assert [drive["state"] for drive in acme["nodes"]["localhost"]["drives"].values()] == ["ok"] * 4
    disk = os.statvfs(project.folder)
    assert acme["usable_bytes"] == pytest.approx(disk.f_blocks * disk.f_frsize / 2, rel=0.01)
    assert state() == before


def test_it_reads_in_an_ascii_locale(project, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    out = project.run("status", "-t", "acme").out
    assert "localhost  [####]" in out
    assert all(len(line) <= 80 and line.isprintable() and "\\" not in line for line in out.splitlines())


def test_watching_refuses_json_and_bad_input(project):
    assert "cannot --watch" in project.run("status", "--watch", "--json", code=2).json["errors"][0]["problem"]
    assert "no tenant nobody" in project.run("status", "--watch", "-t", "nobody", code=2).err


def test_a_page_that_cannot_be_written_is_a_failure(project):
    assert "cannot be written" in project.run("status", "-t", "acme", "--html", project.folder, code=1).err


def test_on_a_terminal_it_redraws_and_gives_the_cursor_back(project):
    ours, theirs = pty.openpty()
    env = os.environ | project.env | {"TERM": "xterm"}
    command = [project.program, "status", "--watch", "-t", "acme"]
    process = subprocess.Popen(
        command, cwd=project.folder, env=env, stdin=theirs, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    try:
        with open(ours) as terminal:
            assert "\x1b[2K" in read_until(terminal, "1 healthy")  # erased what stood there
            process.send_signal(signal.SIGINT)
            read_until(terminal, "\x1b[?25h")
            assert process.wait() == 0, read_until(terminal, "fix:")
    finally:
        process.kill()


def test_watching_outlives_a_lost_session_and_a_dead_server(project):
    process = project.start("status", "--watch")
    try:
        seen = read_until(process.stdout, "2 healthy")
        (session,) = children(process.pid)
        seen += read_until(process.stdout, "2 healthy")
        assert children(process.pid) == {session}
        os.kill(int(session), signal.SIGKILL)
        os.kill(project.pid("frail"), signal.SIGKILL)
        seen += read_until(process.stdout, "frail on localhost: the server is not running")
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    finally:
        process.kill()
    assert (process.returncode, err) == (0, "")
    assert "1 healthy, 1 down" in seen
    assert "\x1b" not in seen + out

    result = project.run("status", "--json", "--html", "page.html", code=1)
    assert result.json["tenants"]["frail"]["state"] == "down"
    assert "the server is not running" in (project.folder / "page.html").read_text()
