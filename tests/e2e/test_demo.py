"""`make demo` and the README's quick start, in a copy of the checkout."""

import os
import re
import subprocess

import pytest

from tests import wrong_secret
from tests.driver import end_local_servers, local_servers
from tests.following import Reader
from tests.installing import PACKAGED, commit_all, copy_checkout


@pytest.mark.full
def test_the_demo_on_a_fresh_checkout(tmp_path):
    checkout = commit_all(copy_checkout(tmp_path / "my checkout", (*PACKAGED, "Makefile", "scripts")))

    def run(*argv):
        env = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
        done = subprocess.run(
            argv, cwd=checkout, env=env, input="", capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    try:
        said = run("make", "demo")
        assert said.count("healthy") == 3 and "make demo-clean" in said
        servers = local_servers(checkout / ".demo")
        assert len(servers) == 3
        for name, pid in servers.items():
            keys = run(".venv/bin/s3fleet", "credentials", name.partition(".")[2], "-f", ".demo/fleet.yml")
            key = re.search(r"AWS_ACCESS_KEY_ID='?(\w+)", keys)[1]
            assert set(wrong_secret.answers(key, pid).values()) == {0, 403}
        assert "No changes" in run("make", "demo") and local_servers(checkout / ".demo") == servers
        advice = [line[20:] for line in said.splitlines() if line.startswith(("  Get the", "  Use one"))]
        client = "import boto3; boto3.client('s3').create_bucket(Bucket='tried')"
        run("bash", "-ec", "\n".join([*advice, f'python -c "{client}"']))
        assert (checkout / ".demo/.s3fleet/local/data/tenant1/tried").is_dir()
        assert run("git", "status", "--porcelain") == ""
        lister = "import boto3; print(boto3.client('s3').list_buckets()['Buckets'])"
        reader = Reader(checkout, tmp_path / "home", HOME=os.environ["HOME"], MAKEFLAGS="")
        said = reader.follow("README.md", "s3fleet", changes={"cd ..": f'python -c "{lister}"\ncd ..'})
        assert "3 healthy" in said and "'tried'" in said and said.count("Done in") == 3
        assert not (checkout / ".demo").exists()
    finally:
        end_local_servers(checkout / ".demo")
