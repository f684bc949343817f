"""Ansible ignores a setting that it does not know, and its private names change without notice."""

import ast
import re
from importlib.util import find_spec
from pathlib import Path

from orchestrator.connectors import ansible_environment
from orchestrator.connectors.ansible import playbook
from orchestrator.resources import PLAYBOOKS

ANSIBLE = Path(find_spec("ansible").origin).parent
SSH_PLUGIN = (ANSIBLE / "plugins/connection/ssh.py").read_text()


def declared(pattern):
    files = ["config/base.yml", "plugins/become/sudo.py", "plugins/become/su.py"]
    files.append("plugins/doc_fragments/shell_common.py")
    text = SSH_PLUGIN + "".join((ANSIBLE / file).read_text() for file in files)
    return set(re.findall(f"name: ({pattern})", text))


def test_it_reads_every_environment_variable_that_is_set_for_it():
    files = [Path(ansible_environment.__file__), *Path(playbook.__file__).parent.glob("*.py")]
    named = {name for file in files for name in re.findall(r'"(ANSIBLE_\w+)": ', file.read_text())}
    assert len(named) > 20 and named <= declared(r"ANSIBLE_\w+")


def test_it_reads_every_variable_that_the_playbook_sets():
    chosen = set(re.findall(r"^ +(ansible_\w+):", (PLAYBOOKS / "converge.yml").read_text(), re.MULTILINE))
    assert chosen - declared(r"ansible_\w+") == {"ansible_connection", "ansible_become"}  # no plugin's


def test_it_still_words_a_rejected_host_key_as_it_is_matched():
    assert "Host Key checking is enabled" in SSH_PLUGIN


def test_the_code_that_imports_it_uses_no_private_name():
    files = [path for path in PLAYBOOKS.rglob("*.py") if "from ansible" in path.read_text()]
    nodes = [node for path in files for node in ast.walk(ast.parse(path.read_text()))]
    names = [node.attr for node in nodes if isinstance(node, ast.Attribute)]
    names += [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert len(files) >= 4
    # Ansible's guide to writing action and lookup plugins has these two.
    names = [name for name in names if name not in ("_task", "_loader")]
    assert [name for name in names if re.search(r"\b_[a-z]", name)] == []
