"""Ansible ignores a setting that it does not know, and a hook that it no longer calls."""

import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from orchestrator.connectors.ansible import environment, playbook

ANSIBLE = Path(find_spec("ansible").origin).parent


def test_it_reads_every_variable_that_is_set_for_it():
    known = set(re.findall(r"name: (ANSIBLE_\w+)", (ANSIBLE / "config/base.yml").read_text()))
    assert {*environment._FORCED, *playbook._SETTINGS} <= known


@pytest.mark.parametrize(
    ("file", "call"),
    [
        ("plugins/connection/ssh.py", "self._send_initial_data(stdin, in_data, p)"),
        ("plugins/connection/ssh.py", "Host Key checking is enabled"),
        ("plugins/inventory/ini.py", "self.loader._get_file_contents(path)"),
        ("plugins/strategy/__init__.py", "time.sleep(C.DEFAULT_INTERNAL_POLL_INTERVAL)"),
        ("executor/playbook_executor.py", "connection_loader.all(class_only=True)"),
        ("inventory/manager.py", "display.error_as_warning(msg="),
    ],
)
def test_it_still_uses_what_is_replaced_or_matched(file, call):
    assert call in (ANSIBLE / file).read_text()
