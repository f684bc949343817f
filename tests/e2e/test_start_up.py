"""Start-up stays quick because of what is not loaded, and nothing reads differently for it."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest

from orchestrator.cli.arguments import Call
from orchestrator.cli.screen import Screen
from tests.driver import Project

FOR_SERVERS = {"ansible_runner", "boto3", "botocore", "kubernetes", "minio", "paramiko", "rattler"}
HEAVY = FOR_SERVERS | {"cryptography", "jinja2", "pydantic", "rich", "urllib3", "yaml"}


def imported_by(folder, *words):
    argv = [sys.executable, "-X", "importtime", "-m", "orchestrator", *words]
    env = {name: value for name, value in os.environ.items() if name not in ("FORCE_COLOR", "TTY_COMPATIBLE")}
    done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True, check=True)
    modules = set(re.findall(r"^import time:.*\| +(\S+)$", done.stderr, re.MULTILINE))
    assert "orchestrator.cli.main" in modules
    return modules


def test_help_loads_no_heavy_library_and_no_command(tmp_path):
    modules = imported_by(tmp_path, "--help")
    assert not modules & HEAVY
    ours = {name for name in modules if re.match(r"orchestrator\.(?!cli|model)\w+\.", name)}
    assert not ours


def test_validate_into_a_log_loads_neither_clients_nor_rich(tmp_path):
    Project(tmp_path, tenants={"acme": {"topology": "standalone", "drives": "/data"}})
    assert not imported_by(tmp_path, "validate") & (FOR_SERVERS | {"rich"})


@pytest.mark.parametrize("by", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_while_it_loads_is_reported_like_any_other(tmp_path, by):
    script = (
        "import os, sys\n"
        "def interrupt(event, of):\n"
        f"    if event == 'import' and of[0] == 'typer': os.kill(os.getpid(), {by})\n"
        "sys.addaudithook(interrupt)\n"
        "from orchestrator.__main__ import main\n"
        "main()"
    )
    argv = [sys.executable, "-c", script, "plan", "--json"]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (
        130,
        "error: s3fleet: interrupted\n  fix: run the command again\n",
    )
    assert [error["code"] for error in json.loads(done.stdout)["errors"]] == ["interrupted"]


def test_a_log_reads_like_a_terminal_without_its_colours(capsys, monkeypatch):
    def shown():
        screen = Screen(Call("plan"))
        screen.say(("[bold]a\x1b", "red"), " b\nc")
        screen.say("a\tb")
        screen.table(["A", "B", "C"], [["日本語", ("x", "green"), ""], ["y", "", ("z ", "dim")]])
        return capsys.readouterr().out

    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    log = shown()
    assert log == "[bold]a\\x1b b\nc\na       b\nA       B  C\n日本語  x\ny          z\n"
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    coloured = shown()
    assert coloured != log and re.sub(r"\x1b\[[0-9;]*m", "", coloured) == log
