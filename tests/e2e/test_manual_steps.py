"""The README's first deploy and the steps of docs/controller.md, run as printed on one local fleet."""

import os
import shutil
import subprocess

import pytest

from tests.driver import PROGRAM, LocalProject, s3_client
from tests.manual import replaced, script

# An operator who says yes.
STAND_INS = """
s3fleet() { command s3fleet "$@" --yes; }
"""


def shell(folder, text, **env):
    env = os.environ | {"PATH": f"{PROGRAM.parent}{os.pathsep}{os.defpath}", **env}
    argv = ["bash", "-e", "-o", "pipefail", "-c", STAND_INS + text]
    done = subprocess.run(argv, cwd=folder, env=env, input="", capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.full
def test_a_fleet_is_deployed_and_recovered(tmp_path):
    folder, home = tmp_path / "prod", tmp_path / "home"
    folder.mkdir()
    home.mkdir()

    def follow(title, changes=None, **env):
        return shell(
            folder, replaced(script("docs/controller.md", title), changes or {}), HOME=str(home), **env
        )

    install, init, *deploy = script("README.md", "On your hosts").splitlines()
    assert install.startswith("pip install .")  # test_install.py's job
    shell(folder, init)
    with LocalProject(folder, "23410-23419", "acme", name="prod") as project:  # "edit them"
        project.spec["defaults"] |= {"buckets": {"logs": {}}, "users": {"app": {"read_write": ["logs"]}}}
        project.save()
        assert "Passed" in shell(folder, "\n".join(deploy))

        # A new controller has neither the generated passphrase in its place, nor the CA bundles.
        shutil.move(f"{os.environ['XDG_CONFIG_HOME']}/s3fleet/prod.passphrase", home)
        shutil.rmtree(folder / ".s3fleet/ca", ignore_errors=True)
        assert "Passed" in follow("A new controller")

        (home / "new.passphrase").write_text("another one\n")
        follow("Changing the passphrase")
        project.env["S3FLEET_PASSPHRASE"] = (home / "prod.passphrase").read_text().strip()
        project.run("plan", code=2)
        project.env["S3FLEET_PASSPHRASE"] = "another one"

        locked = (folder / "fleet.lock").read_text()
        (folder / "fleet.lock").write_text("<<<<<<< HEAD\n" + locked)
        follow("A lost lock file", **project.env)
        assert (folder / "fleet.lock").read_text() == locked

        old = project.credentials("acme", "--user", "app")
        s3_client(old).put_object(Bucket="logs", Key="kept", Body=b"through it all")
        shutil.rmtree(folder / "fleet.secrets")
        project.env["S3FLEET_PASSPHRASE"] = "a third"
        project.run("deploy", "--yes", code=2)
        follow("Lost secrets", **project.env)
        new = project.credentials("acme", "--user", "app")
        assert (new["access_key"], new["secret_key"]) == (old["access_key"], old["secret_key"])
        assert s3_client(new).get_object(Bucket="logs", Key="kept")["Body"].read() == b"through it all"
        project.run("plan", "--check")
