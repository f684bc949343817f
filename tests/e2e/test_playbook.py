"""`maintenance --playbook`, with a local tenant."""

import pytest

import s3fleet
from tests import binaries
from tests.driver import LocalProject
from tests.playing import write_playbook

CONSENT = "--yes", "--allow-downtime", "--json"


@pytest.fixture
def project(tmp_path):
    with LocalProject(tmp_path, "28520-28539") as project:
        project.tenants["acme"] = {"engine": "garage", "binary": {"path": str(binaries.garage())}}
        project.save()
        yield project


def maintain(project, *options, code=0, playbook="work.yml", pattern="all"):
    return project.run("maintenance", pattern, "--playbook", playbook, *options, code=code)


def test_a_failure_leaves_the_host_out_until_a_run_succeeds(project):
    project.deploy()
    secret = {"name": "Sign in", "command": "test -e ready -a hush{{ 6 * 7 }}", "no_log": True}
    write_playbook(project.folder / "work.yml", secret)
    failed = maintain(project, *CONSENT, "-v", code=1)
    assert failed.json["tenants"]["acme"]["result"] == "failed" and project.pid("acme") is None
    assert (
        "at the task 'Sign in'" in failed.err and "PLAY RECAP" in failed.err and "hush42" not in failed.text
    )

    (project.folder / "ready").touch()
    done = maintain(project, "--yes", "--json").json  # its outage has begun, so needs no more consent
    assert done["tenants"]["acme"]["result"] == done["hosts"]["localhost"] == "done" and project.pid("acme")


@pytest.mark.full
def test_mistakes_are_refused_before_anything_stops(project):
    project.deploy()
    pid = project.pid("acme")
    write_playbook(project.folder / "work.yml", {"ping": {}})
    write_playbook(project.folder / "web.yml", {"ping": {}}, hosts="web")
    (project.folder / "typo.yml").write_text("- hosts: all\n  tasks:\n    - pign:\n")
    (project.folder / "empty.yml").touch()
    mistakes = {
        "absent.yml": "no such playbook",
        ".": "not a file",
        "typo.yml": "typo.yml:3: Ansible cannot run the playbook",
        "empty.yml": "Ansible cannot run the playbook",
        "fleet.yml": "Ansible cannot run the playbook",
        "web.yml": "none of its plays is for localhost",
    }
    for playbook, words in mistakes.items():
        assert words in maintain(project, *CONSENT, playbook=playbook, code=2).err
    assert "has no host" in maintain(project, *CONSENT, pattern="rack1", code=2).err
    assert "give one of" in maintain(project, "--begin", code=2).err
    assert "--allow-downtime" in maintain(project, "--yes", code=2).err
    assert "--yes" in maintain(project, "--allow-downtime", code=2).err
    project.env["S3FLEET_PASSPHRASE"] = "a wrong one"
    assert maintain(project, *CONSENT, code=2).json["errors"][0]["code"] == "passphrase"
    assert project.pid("acme") == pid


@pytest.mark.full
def test_a_playbook_may_print_what_the_locale_lacks(project):
    write_playbook(project.folder / "work.yml", {"name": "Grüße", "debug": {"msg": "酬"}})
    project.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert maintain(project, *CONSENT).json["hosts"] == {"localhost": "done"}


@pytest.mark.full
def test_the_api_asks_once_and_can_be_cancelled_in_a_task(project):
    project.deploy()
    waiting = {"name": "Wait", "wait_for": {"path": f"{project.folder}/ready"}}
    book, asked = write_playbook(project.folder / "work.yml", waiting), []
    fleet = project.open(
        on_event=lambda event: event.text == "localhost: Wait" and fleet.cancel(),
        confirm=lambda question: asked.append(question.text) or True,
    )
    with pytest.raises(s3fleet.Cancelled) as cancelled:
        fleet.maintain("localhost", book)
    assert asked == ["This takes acme down for a while. Go ahead?"]
    assert cancelled.value.result.tenants["acme"].result == "interrupted" and project.pid("acme") is None

    (project.folder / "ready").touch()
    book.write_text("\ufeff" + book.read_text(), newline="\r\n")  # as Notepad saves it
    assert project.open().maintain("localhost", book).tenants["acme"].result == "done"
