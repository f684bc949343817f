"""Runs the Ansible that is installed beside an s3fleet, and writes playbooks for it."""

import json
import os
import subprocess
from pathlib import Path

from tests.driver import Result


def write_playbook(path, *tasks, hosts="all", **more):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps([{"hosts": hosts, "gather_facts": False, **more, "tasks": tasks}], indent=1))
    return path


def ansible(program, tool, *arguments, cwd, code=0, **env):
    """`program` is that s3fleet. Its folder is not on PATH."""
    done = subprocess.run(
        [Path(program).with_name("python"), "-P", "-m", "ansible", tool, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PATH": os.defpath, "LC_ALL": "C.UTF-8", "ANSIBLE_HOME": f"{cwd}/.ansible"} | env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    result = Result(done.returncode, done.stdout, done.stderr)
    assert result.code == code, result.text
    return result
