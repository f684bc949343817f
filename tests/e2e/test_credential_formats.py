"""Each format of `credentials`, given to the client that it is for, with TLS verified."""

import os
import re
import subprocess
import sys
from datetime import UTC, datetime

import pytest
import urllib3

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
        project.tenants["depot"] = {
            "engine": "garage",
            "binary": {"path": str(binaries.garage())},
            "region": "eu-west-1",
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


BOTO3_ROUND = """
import boto3, os
s3, bucket = boto3.client('s3'), os.environ['BUCKET']
s3.create_bucket(Bucket=bucket, CreateBucketConfiguration={'LocationConstraint': s3.meta.region_name})
s3.upload_file('file', bucket, 'file')
print(s3.list_objects_v2(Bucket=bucket)['Contents'][0]['Key'])
print(s3.generate_presigned_url('get_object', {'Bucket': bucket, 'Key': 'file'}))
"""
AWS_ROUND = (
    '"$AWS" s3 mb s3://$BUCKET >&2; "$AWS" s3 cp file s3://$BUCKET >&2; '
    '"$AWS" s3 ls s3://$BUCKET; "$AWS" s3 presign s3://$BUCKET/file'
)
# By format and client: commands that make a bucket, put `file`, list it, and print a presigned URL.
ROUNDS = {
    ("aws", "boto3"): 'AWS_CONFIG_FILE=given AWS_PROFILE=$ALIAS "$PYTHON" -c "$BOTO3_ROUND"',
    ("aws", "aws"): f"export AWS_CONFIG_FILE=given AWS_PROFILE=$ALIAS; {AWS_ROUND}",
    ("env", "aws"): f". ./given; {AWS_ROUND}",
    ("rclone", "rclone"): 'r() { "$RCLONE" --config given --retries 1 --low-level-retries 1 "$@"; }; '
    "at=$ALIAS:$BUCKET; r mkdir $at; r lsf $at; r copy file $at; r lsf $at; r link $at/file",
    ("mc", "mc"): '. ./given; at=$(echo $ALIAS | tr - _)/$BUCKET; "$MC" mb $at >&2; "$MC" cp file $at >&2; '
    '"$MC" ls $at; "$MC" share download $at/file',
}
PROGRAMS = {"rclone": binaries.rclone, "mc": binaries.mc, "aws": binaries.aws_cli, "restic": binaries.restic}


def run_client(script, text, alias, folder, **more):
    (folder / "given").write_text(text)
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_MAX_ATTEMPTS": "1",
        "PYTHON": sys.executable,
        "BOTO3": BOTO3,
        "BOTO3_ROUND": BOTO3_ROUND,
        "ALIAS": alias,
        **{name.upper(): str(find()) for name, find in PROGRAMS.items() if f'"${name.upper()}"' in script},
        **more,
    }
    command = ["sh", "-ec", script]
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("form", CLIENTS)
@pytest.mark.parametrize(("alias", "arguments"), [("acme-eu", ()), ("acme-eu-app", ("--user", "app"))])
def test_the_real_client_reads_an_object(project, tmp_path, form, alias, arguments):
    text = project.run("credentials", "acme-eu", "--format", form, *arguments).out
    done = run_client(CLIENTS[form], text, alias, tmp_path)
    assert (done.returncode, done.stdout) == (0, "hello"), done.stderr
    assert ("a$b" in text) == (not arguments)


@pytest.mark.parametrize("tenant", ["acme-eu", "depot"])
@pytest.mark.parametrize(
    ("form", "client"),
    [pytest.param(*pair, marks=[pytest.mark.full] * (pair[1] == "aws")) for pair in ROUNDS],
)
def test_the_real_client_makes_a_bucket_puts_lists_and_presigns(project, tmp_path, tenant, form, client):
    (tmp_path / "file").write_text("hello")
    text = project.run("credentials", tenant, "--format", form).out
    done = run_client(ROUNDS[form, client], text, tenant, tmp_path, BUCKET=f"{form}-{client}")
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[0].endswith("file")
    with urllib3.PoolManager(ca_certs=project.credentials(tenant)["ca_bundle"]) as http:
        assert http.request("GET", re.findall(r"https://\S+", done.stdout)[-1]).data == b"hello"


@pytest.mark.full
@pytest.mark.parametrize("tenant", ["acme-eu", "depot"])
def test_restic_needs_only_the_variables(project, tmp_path, tenant):
    script = (
        '. ./given; export RESTIC_PASSWORD=x RESTIC_REPOSITORY="s3:$AWS_ENDPOINT_URL/restic"; '
        'timeout 60 "$RESTIC" init; printf hello | "$RESTIC" backup --stdin; "$RESTIC" dump latest stdin'
    )
    done = run_client(script, project.run("credentials", tenant).out, tenant, tmp_path)
    assert done.returncode == 0 and done.stdout.endswith("hello"), done.stderr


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
    done = run_client(
        CLIENTS[form], text.replace(project.ca_bundle, str(tmp_path / "other.pem")), "acme-eu", tmp_path
    )
    assert done.returncode != 0
    assert "certificate" in done.stderr.lower()
