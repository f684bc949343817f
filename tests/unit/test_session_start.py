"""A session that ends before it is ready is blamed on what ended it."""

import shlex
import sys

import pytest

from orchestrator.connectors.errors import NoReply
from orchestrator.connectors.pipe import ProcessPipe
from orchestrator.connectors.session import Session, remote_command

WITH_PYTHON = remote_command(sys.executable, [])
GONE = "echo 'Timeout, server 10.0.0.1 not responding.' >&2"


def first_lines(count):
    return f"{WITH_PYTHON} </dev/null 2>/dev/null | head -{count}"


@pytest.mark.parametrize(
    ("script", "kind"),
    [
        (remote_command("/no/such/python", []), "python"),
        (f"{first_lines(2)}; echo {shlex.quote('sudo: a password is required')} >&2", "privilege"),
        (first_lines(1), "unreachable"),
        (first_lines(2), "unreachable"),
        (f"{first_lines(2)}; {GONE}", "unreachable"),
    ],
    ids=["no python", "no sudo", "lost after the login", "lost at sudo", "timed out at sudo"],
)
def test_the_cause(tmp_path, script, kind):
    with pytest.raises(NoReply) as raised:
        Session("n1", ProcessPipe(["sh", "-c", script], tmp_path)).start(60, None, persistent=False)
    assert raised.value.error.kind == kind
