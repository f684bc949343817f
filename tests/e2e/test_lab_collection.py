"""The example playbooks, on real hosts and from an installed wheel."""

import re
import shutil
import subprocess

import pytest

from tests.driver import s3_client
from tests.lab.project import distributed
from tests.playing import ansible

pytestmark = [pytest.mark.lab, pytest.mark.full, pytest.mark.timeout(1800)]
# Each of these would break or misdirect s3fleet's own Ansible.
OF_THE_PLAY = {
    "ANSIBLE_TRANSPORT": "local",
    "ANSIBLE_BECOME_METHOD": "su",
    "ANSIBLE_SKIP_TAGS": "nothing",
    "ANSIBLE_INVENTORY_ENABLED": "host_list",
    "ANSIBLE_SSH_EXECUTABLE": "false",
}


def changed(result):
    return sum(map(int, re.findall(r" changed=(\d+)", result.out)))


def test_the_examples_deploy_a_tenant_and_connect_an_application(wheel_program, lab, lab_project, tmp_path):
    project = lab_project
    project.tenants["acme"] = distributed(buckets={"logs": {}}, users={"app": {"read_write": ["logs"]}})
    project.save()
    where = [
        wheel_program.with_name("python"),
        "-Pc",
        "import orchestrator.resources as r; print(r.PLAYBOOKS)",
    ]
    installed = subprocess.check_output(where, text=True).strip()
    shutil.copytree(f"{installed}/examples", project.folder, dirs_exist_ok=True)
    said = []

    def play(name, *arguments, **env):
        arguments = f"project/{name}.yml", "-vvv", "--diff", *arguments
        said.append(ansible(wheel_program, "playbook", *arguments, cwd=tmp_path, **project.env, **env))
        return said[-1]

    planned = play("deploy", "--check", **OF_THE_PLAY)
    assert changed(planned) == 1 and "  * pt1: install" in planned.out
    assert project.pids("acme") == {} and not (project.folder / "fleet.lock").exists()
    assert changed(play("deploy", **OF_THE_PLAY)) == 1
    pids = project.pids("acme")
    project.spec["connection"] = "ansible"
    project.save()
    assert changed(play("deploy", **OF_THE_PLAY)) == 0
    assert len(pids) == 4 and project.pids("acme") == pids
    del project.spec["connection"]
    project.save()

    (tmp_path / "app.ini").write_text(lab.inventory.read_text() + "\n[app]\npt5\n")
    with lab.altered("pt5", "", "rm -rf /etc/app"):
        assert changed(play("application", "-i", "app.ini")) == 3
        assert changed(play("application", "-i", "app.ini")) == 0
        upload = (
            "curl -fsS --cacert $AWS_CA_BUNDLE --aws-sigv4 aws:amz:$AWS_DEFAULT_REGION:s3 -X PUT -d hello"
        )
        upload += " -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' -u $AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY"
        lab.ssh("pt5", f". /etc/app/s3.env; {upload} $AWS_ENDPOINT_URL/logs/first")
    root, user = project.credentials("acme"), project.credentials("acme", "--user", "app")
    assert s3_client(root).get_object(Bucket="logs", Key="first")["Body"].read() == b"hello"
    secrets = [keys[part] for keys in (root, user) for part in ("access_key", "secret_key")]
    for secret in (*secrets, project.env["S3FLEET_PASSPHRASE"], "PRIVATE KEY"):
        assert not any(secret in result.text for result in said)
