"""The pipelines in docs/examples are well formed, and their commands do what docs/ci.md says."""

import shlex
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from ruamel.yaml import YAML

from tests.binaries import actionlint
from tests.driver import LocalProject

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
GITHUB, GITLAB = EXAMPLES / "github-actions.yml", EXAMPLES / "gitlab-ci.yml"


def github_commands(event):
    steps = YAML(typ="safe").load(GITHUB)["jobs"]["fleet"]["steps"]
    (step,) = (step for step in steps if step.get("if") == f"github.event_name == '{event}'")
    return step["run"].splitlines()


def test_actionlint_accepts_the_github_workflow():
    done = subprocess.run([actionlint(), GITHUB], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "")


def test_gitlab_runs_the_same_commands():
    jobs = YAML(typ="safe").load(GITLAB)
    for job, event in {"plan": "pull_request", "deploy": "push", "drift": "schedule"}.items():
        assert jobs[job]["script"] == github_commands(event)
    assert jobs["deploy"]["script"][-1].endswith(jobs["deploy"]["artifacts"]["reports"]["junit"])


@pytest.mark.full
def test_a_change_goes_from_pull_request_to_nightly_check(tmp_path):
    def on(event, code=0):
        for command in github_commands(event):
            project.run(*shlex.split(command)[1:], code=code)

    with LocalProject(tmp_path, "27100-27109", "acme") as project:
        project.run("lock")
        committed = (tmp_path / "fleet.lock").read_bytes()
        on("pull_request")
        on("push")
        on("schedule")
        assert (tmp_path / "fleet.lock").read_bytes() == committed
        assert int(ElementTree.parse(tmp_path / "smoke.xml").getroot().get("tests")) > 0
        project.tenants["acme"] = {"buckets": {"logs": {}}}
        project.save()
        on("schedule", code=3)
