"""The collection `s3fleet.storage`, with local tenants."""

import json
import os
import re
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
import yaml

from orchestrator.resources import PLAYBOOKS
from tests import binaries
from tests.driver import PROGRAM, LocalProject, s3_client
from tests.manual import ROOT
from tests.playing import ansible, write_playbook

COLLECTION = PLAYBOOKS / "collections/ansible_collections/s3fleet/storage"
PASSPHRASE = "correct horse"


@pytest.fixture
def project(tmp_path):
    with LocalProject(tmp_path / "storage", "28500-28519") as project:
        project.tenants["acme"] = {
            "engine": "garage",
            "binary": {"path": str(binaries.garage())},
            "buckets": {"logs": {}},
            "users": {"app": {"read_write": ["logs"]}},
        }
        project.save()
        yield project


def module(name, register, keywords=(), **options):
    options = {"spec": "storage/fleet.yml", "passphrase": "{{ lookup('env', 'KEPT') }}", **options}
    return {f"s3fleet.storage.{name}": options, "register": register, "ignore_errors": True, **dict(keywords)}


def lookup(register, arguments):
    shared = "spec='storage/fleet.yml', passphrase=lookup('env', 'KEPT')"
    keys = f"{{{{ lookup('s3fleet.storage.credentials', {arguments}, {shared}) }}}}"
    hidden = "user='app'" in arguments
    return {"set_fact": {"keys": keys}, "register": register, "ignore_errors": True, "no_log": hidden}


def play(project, program, *tasks, **env):
    """From a folder that is not the playbook's. Returns what each task registered, and all that was shown."""
    top, names = project.folder.parent, [task["register"] for task in tasks if "register" in task]
    kept = f"{{{{ dict({', '.join(f'{name}={name}' for name in names)}) | to_json }}}}"
    keep = {"copy": {"content": kept, "dest": f"{top}/kept.json"}, "no_log": True, "diff": False}
    book = write_playbook(top / "play.yml", *tasks, keep, hosts="localhost")
    (top / "elsewhere").mkdir(exist_ok=True)
    said = ansible(
        program, "playbook", book, "--diff", "-vvvv", cwd=top / "elsewhere", KEPT=PASSPHRASE, **env
    )
    assert "Traceback" not in said.text and PASSPHRASE not in said.text
    return json.loads((top / "kept.json").read_text()), said.text


def test_a_play_plans_deploys_once_and_gets_the_keys(wheel_program, project):
    found, said = play(
        project,
        wheel_program,
        module("deploy", "planned", {"check_mode": True}),
        module("deploy", "unlocked", {"check_mode": True}, frozen=True),
        module("deploy", "first"),
        module("deploy", "second"),
        module("status", "status"),
        lookup("app", "'acme', user='app'"),
        lookup("misspelt", "'acme', usr='app'"),
    )
    changed = [found[name]["changed"] for name in ("planned", "first", "second", "status")]
    assert (
        changed == [True, True, False, False] and found["first"]["wrote"] and "wrote" not in found["planned"]
    )
    assert found["unlocked"]["errors"][0]["code"] == "frozen"
    assert said.count("acme:\n  * localhost: install") == 2
    assert found["status"]["healthy"] and found["status"]["tenants"]["acme"]["state"] == "healthy"
    assert found["misspelt"]["failed"] and "no option usr" in said

    keys, root = found["app"]["ansible_facts"]["keys"], project.credentials("acme")
    s3_client(keys).put_object(Bucket="logs", Key="a", Body=b"stored")
    assert keys["access_key"] != root["access_key"]
    assert keys["ca_certificate"] == Path(root["ca_bundle"]).read_text()
    assert not any(each[part] in said for each in (keys, root) for part in ("access_key", "secret_key"))


@pytest.mark.full
def test_refusals_and_failures_say_what_to_do_and_what_changed(project):
    project.deploy()
    project.tenants["acme"]["region"] = "eu-west-1"
    project.tenants["broken"] = {"binary": {"path": "absent"}}
    project.save()
    only = {"tenants": "acme"}
    found, said = play(
        project,
        PROGRAM,
        module("deploy", "planned", {"check_mode": True}, **only),
        module("deploy", "outage", **only),
        module("deploy", "partly", allow_downtime=True),
        module("status", "unwell"),
        module("deploy", "nobody", tenants=[]),
        module("status", "locked", passphrase="a wrong one"),
        module("status", "absent", spec="absent.yml"),
        module("status", "far", {"delegate_to": "node1"}),
        module("status", "misspelt", tenant="acme"),
        module(
            "status",
            "by_environment",
            {"environment": {"S3FLEET_PASSPHRASE": "{{ lookup('env', 'KEPT') }}"}},
            passphrase="{{ omit }}",
            **only,
        ),
        lookup("empty", "'acme', user=none"),
        lookup("unknown", "'acne'"),
    )
    assert found["planned"]["changed"] and "so it needs `allow_downtime: true`" in said
    assert "add `allow_downtime: true`" in found["outage"]["msg"] and not found["outage"]["changed"]
    assert found["partly"]["failed"] and found["partly"]["changed"]
    assert {n: each["result"] for n, each in found["partly"]["tenants"].items()} == {
        "acme": "done",
        "broken": "skipped",
    }
    assert not found["unwell"]["healthy"] and not found["unwell"]["failed"]
    codes = {name: found[name]["errors"][0]["code"] for name in ("outage", "nobody", "locked")}
    assert codes == {"outage": "downtime", "nobody": "usage", "locked": "passphrase"}
    assert found["by_environment"]["healthy"] and "a wrong one" not in found["locked"]["msg"]
    words = {"absent": "no spec 'absent.yml'", "far": "delegate_to", "misspelt": "Unsupported parameters"}
    for name, expected in (words | {"empty": "`user` is empty", "unknown": "did you mean acme"}).items():
        assert found[name]["failed"] and expected in found[name]["msg"]


@pytest.mark.full
def test_it_builds_with_galaxy_and_serves_an_ansible_that_is_installed_apart(
    wheel_program, project, tmp_path
):
    venv.create(apart := tmp_path / "apart", symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(apart)}))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib") + "\n")
    program, env = apart / "bin/s3fleet", {"ANSIBLE_COLLECTIONS_PATH": str(tmp_path / "installed")}
    ansible(program, "galaxy", "collection", "build", COLLECTION, cwd=tmp_path)
    (archive,) = tmp_path.glob("s3fleet-storage-*.tar.gz")
    ansible(program, "galaxy", "collection", "install", "--offline", archive, cwd=tmp_path, **env)
    task = module("deploy", "planned", {"check_mode": True})
    assert "s3fleet is not installed for" in play(project, program, task, **env)[0]["planned"]["msg"]

    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/s3fleet").symlink_to(wheel_program)  # as pipx does
    assert play(project, program, task, **env, PATH=f"{tmp_path}/bin:{os.defpath}")[0]["planned"]["changed"]


@pytest.mark.full
def test_the_secrets_open_with_the_passphrase_that_the_command_would_use(project, tmp_path):
    """That of the ansible.cfg beside the spec, or else of the play's."""
    for folder in (tmp_path, project.folder):
        (folder / "ansible.cfg").write_text("[defaults]\nvault_password_file = password\n")
    (project.folder / "password").write_text(PASSPHRASE)
    (tmp_path / "password").write_text("the play's own")
    env, task = {"ANSIBLE_CONFIG": "../ansible.cfg"}, module("deploy", "done", passphrase="{{ omit }}")
    assert play(project, PROGRAM, task, **env)[0]["done"]["changed"]
    project.run("status")
    (project.folder / "ansible.cfg").unlink()
    (tmp_path / "password").write_text(PASSPHRASE)
    assert play(project, PROGRAM, task, **env)[0]["done"]["tenants"]["acme"]["result"] == "unchanged"


@pytest.mark.parametrize(("kind", "names"), [("module", ["deploy", "status"]), ("lookup", ["credentials"])])
def test_each_plugin_has_a_manual_that_the_editable_install_shows(tmp_path, kind, names):
    names = [f"s3fleet.storage.{name}" for name in names]
    pages = ansible(sys.executable, "doc", "--json", "-t", kind, *names, cwd=tmp_path).json
    for page in map(pages.get, names):
        assert {"spec", "passphrase"} <= page["doc"]["options"].keys() and page["return"]
        assert yaml.safe_load(page["examples"]) and Path(page["doc"]["filename"]).is_relative_to(COLLECTION)


def test_the_collection_has_the_packages_version_and_the_manual_quotes_the_examples():
    version = yaml.safe_load((COLLECTION / "galaxy.yml").read_text())["version"]
    assert f'\nversion = "{version}"' in (ROOT / "pyproject.toml").read_text()
    examples = "".join(path.read_text() for path in (PLAYBOOKS / "examples").iterdir())
    quoted = re.findall(r"```yml\n(.*?)```", (ROOT / "docs/ansible.md").read_text(), re.S)
    assert quoted and all(block in examples for block in quoted)
