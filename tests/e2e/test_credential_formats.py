"""Each format of `credentials`, given to the client that it is for, with TLS verified."""

import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from orchestrator.state.generate import new_authority
from tests import binaries
from tests.driver import LocalProject, s3_client

AWKWARD_SECRET = "a$b 'c\"d#e;f%41g@h/i\\j=+"
BOTO3 = (
    "import boto3, sys; "
    "sys.stdout.buffer.write(boto3.client('s3').get_object(Bucket='logs', Key='a')['Body'].read())"
)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with LocalProject(tmp_path_factory.mktemp("formats") / "my fleet", "27080-27089") as project:
        (project.folder / "secret").write_text(AWKWARD_SECRET)
        project.tenants["acme-eu"] = {
            "region": "eu-west-1",
            "domain": "s3.acme.example",
            "root": {"secret_key_file": "./secret"},
            "buckets": {"logs": {}},
            "users": {"app": {"read_write": ["logs"]}},
        }
        project.deploy()
        keys = project.credentials("acme-eu")
        s3_client(keys).put_object(Bucket="logs", Key="a", Body=b"hello")
        project.ca_bundle = keys["ca_bundle"]
        yield project


# Shell commands that print the object. The credentials are in the file `given`.
CLIENTS = {
    "env": '. ./given && "$PYTHON" -c "$BOTO3"',
    "aws": 'AWS_CONFIG_FILE=given AWS_PROFILE=$ALIAS "$PYTHON" -c "$BOTO3"',
    "rclone": 'r() { "$RCLONE" --config given --retries 1 --low-level-retries 1 "$@"; }; '
    'printf hello >b && r copyto b "$ALIAS:logs/$ALIAS" && r cat "$ALIAS:logs/$ALIAS"',
    "mc": '. ./given && "$MC" cat "$(echo "$ALIAS" | tr - _)/logs/a"',
}


def run_client(form, text, alias, folder):
    (folder / "given").write_text(text)
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_MAX_ATTEMPTS": "1",
        "PYTHON": sys.executable,
        "BOTO3": BOTO3,
        "ALIAS": alias,
    }
    if form in ("rclone", "mc"):
        variables[form.upper()] = str(getattr(binaries, form)())
    command = ["sh", "-c", CLIENTS[form]]
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("form", CLIENTS)
@pytest.mark.parametrize(("alias", "arguments"), [("acme-eu", ()), ("acme-eu-app", ("--user", "app"))])
def test_the_real_client_reads_an_object(project, tmp_path, form, alias, arguments):
    text = project.run("credentials", "acme-eu", "--format", form, *arguments).out
    done = run_client(form, text, alias, tmp_path)
    assert (done.returncode, done.stdout) == (0, "hello"), done.stderr
    assert ("a$b" in text) == (not arguments)


def test_a_file_that_takes_the_keys_is_closed_to_others(project, tmp_path):
    saved = tmp_path / "keys"
    with saved.open("w") as output:
        saved.chmod(0o664)
        command = [project.program, "credentials", "acme-eu"]
        subprocess.run(command, cwd=project.folder, env=os.environ | project.env, stdout=output, check=True)
    assert "a$b" in saved.read_text() and saved.stat().st_mode & 0o777 == 0o600


@pytest.mark.full
@pytest.mark.parametrize("form", CLIENTS)
def test_the_client_verifies_tls_against_the_named_bundle(project, tmp_path, form):
    (tmp_path / "other.pem").write_text(new_authority("test", "other", datetime.now(UTC)).certificate)
    text = project.run("credentials", "acme-eu", "--format", form).out
    done = run_client(form, text.replace(project.ca_bundle, str(tmp_path / "other.pem")), "acme-eu", tmp_path)
    assert done.returncode != 0
    assert "certificate" in done.stderr.lower()
