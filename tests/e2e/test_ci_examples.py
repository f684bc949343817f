"""The pipelines in docs/examples are well formed, and their commands do what docs/ci.md says."""

import shlex
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from tests.binaries import actionlint
from tests.driver import LocalProject, Project

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
GITHUB, GITLAB = EXAMPLES / "github-actions.yml", EXAMPLES / "gitlab-ci.yml"


def github_commands(event):
    jobs = yaml.safe_load(GITHUB.read_bytes())["jobs"]
    if event == "pull_request":
        return jobs["validate"]["steps"][-1]["run"].splitlines()
    (step,) = (step for step in jobs["fleet"]["steps"] if step.get("if") == f"github.event_name == '{event}'")
    return step["run"].splitlines()


def test_on_github_only_the_environment_of_main_has_the_secrets():
    workflow = yaml.safe_load(GITHUB.read_bytes())
    jobs = workflow.pop("jobs")
    events = workflow[True]  # how YAML 1.1 reads the key `on`
    assert "secrets." not in str(workflow) and set(events) == {"pull_request", "push", "schedule"}
    assert [name for name, job in jobs.items() if "secrets." in str(job)] == ["confined", "fleet"]
    assert [name for name, job in jobs.items() if "environment" in job] == ["fleet"]
    on_main = "github.event_name != 'pull_request' && github.ref == 'refs/heads/main'"
    assert (jobs["fleet"]["if"], jobs["confined"]["if"], jobs["fleet"]["needs"]) == (
        on_main,
        on_main,
        "confined",
    )


def test_on_gitlab_only_the_protected_branch_uses_the_secrets():
    jobs = yaml.safe_load(GITLAB.read_bytes())
    for name in ("validate", "confined", "deploy", "drift"):
        job = jobs["default"] | jobs.get(jobs[name].get("extends"), {}) | jobs[name]
        protected = all(rule["if"].endswith('&& $CI_COMMIT_REF_PROTECTED == "true"') for rule in job["rules"])
        uses_key = "SSH_KEY" in str(job["before_script"] + job["script"])
        assert protected == uses_key == (name in ("deploy", "drift"))


def test_a_pull_request_needs_no_passphrase_and_reaches_no_host(tmp_path):
    stored = Path(__file__).parents[1] / "formats/v1/prod"
    project = Project(tmp_path)
    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    project.env = {"S3FLEET_PASSPHRASE": None}
    (command,) = github_commands("pull_request")
    assert command == "s3fleet validate" and any(tmp_path.glob("fleet.secrets/*.vault"))
    project.run(*shlex.split(command)[1:])


def test_actionlint_accepts_the_github_workflow():
    done = subprocess.run([actionlint(), GITHUB], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "")


def test_gitlab_runs_the_same_commands():
    jobs = yaml.safe_load(GITLAB.read_bytes())
    for job, event in {"validate": "pull_request", "deploy": "push", "drift": "schedule"}.items():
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
