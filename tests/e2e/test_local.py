"""One deployed fleet of local tenants, as an operator works with it. Each test leaves it as it found it."""

import contextlib
import copy
import os
import socket
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from botocore.exceptions import ClientError, SSLError

from orchestrator.spec.load import load_spec
from orchestrator.state.secret_store import SecretStore
from orchestrator.tls import certificates
from tests.binaries import OLD_MINIO, minio
from tests.driver import LocalProject, Terminal, s3_client

FIRST_PORT = 21040
HOSTILE = {
    "NOTE_SHELL": "$(touch /x) `id` $HOME ; 'one' \"two\" \\n \\",
    "NOTE_TEMPLATE": "{{ 7 * 7 }} {% raw %} %n %% [bold]",
    "NOTE_SPACES": "  é # 雪  ",
    "NOTE_WORD": "off",
}
ROOT_SECRET = "a'b\"c $X {{d}} %i \\ #é"


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local") / "Données d'été"
    with LocalProject(folder, f"{FIRST_PORT}-21059", "acme", "globex") as project:
        (folder / "secret").write_text(ROOT_SECRET + "\n")
        project.tenants["acme"] = {"buckets": {"logs": {}}, "users": {"app": {"read_write": ["logs"]}}}
        project.tenants["globex"] = {"env": dict(HOSTILE), "root": {"secret_key_file": "secret"}}
        with socket.create_server(("127.0.0.1", FIRST_PORT)):
            project.deploy()
        s3_client(project.credentials("acme")).put_object(Bucket="logs", Key="kept", Body=b"data")
        yield project


@pytest.fixture
def project(deployed):
    spec, env = copy.deepcopy(deployed.spec), dict(deployed.env)
    yield deployed
    deployed.spec, deployed.env = spec, env
    deployed.save()


def read_back(credentials):
    return s3_client(credentials).get_object(Bucket="logs", Key="kept")["Body"].read()


def environment(pid):
    pairs = Path(f"/proc/{pid}/environ").read_bytes().decode().rstrip("\0").split("\0")
    return dict(pair.split("=", 1) for pair in pairs)


def served_certificate(credentials):
    return ssl.get_server_certificate(("127.0.0.1", urlsplit(credentials["endpoint"]).port))


@contextlib.contextmanager
def replaced(path, content):
    original = path.read_bytes()
    path.unlink() if content is None else path.write_bytes(content)
    try:
        yield original
    finally:
        path.write_bytes(original)


def test_text_reaches_the_server_byte_for_byte(project):
    expected = HOSTILE | {"MINIO_ROOT_PASSWORD": ROOT_SECRET}
    assert expected.items() <= environment(project.pid("globex")).items()
    credentials = project.credentials("globex")
    assert credentials["secret_key"] == ROOT_SECRET
    assert "logs" not in [bucket["Name"] for bucket in s3_client(credentials).list_buckets()["Buckets"]]


def test_ports_skip_a_listener_and_stay_once_it_is_gone(project):
    project.tenants["aardvark"] = {}
    project.save()
    tenants = project.run("plan", "--json").json["tenants"]
    ports = {name: urlsplit(entry["endpoint"]).port - FIRST_PORT for name, entry in tenants.items()}
    assert ports == {"aardvark": 0, "acme": 1, "globex": 2}
    assert [name for name, entry in tenants.items() if entry["changes"]] == ["aardvark"]


def test_a_second_deploy_changes_nothing_whatever_the_aws_settings(project, tmp_path):
    (tmp_path / "config").write_text("[[[not ini")
    project.env |= {
        "AWS_CONFIG_FILE": str(tmp_path / "config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "config"),
        "AWS_PROFILE": "absent",
        "AWS_CA_BUNDLE": str(tmp_path / "absent"),
        "AWS_ENDPOINT_URL": "not a url",
        "AWS_SESSION_TOKEN": "expired",
        "AWS_MAX_ATTEMPTS": "many",
    }
    before = project.files(), project.pid("acme"), project.pid("globex")
    result = project.run("deploy", "--frozen", "--json")
    assert result.changes("acme") == result.changes("globex") == []
    assert result.err.count("security holes") == 1
    project.run("plan", "--check")
    assert (project.files(), project.pid("acme"), project.pid("globex")) == before


def test_a_deleted_lock_is_rebuilt_byte_for_byte(project):
    with replaced(project.folder / "fleet.lock", None) as original:
        assert project.deploy().changes("acme") == []
        assert (project.folder / "fleet.lock").read_bytes() == original


def test_secrets_that_cannot_be_had_are_never_made_anew(project):
    vault = project.folder / "fleet.secrets/acme.vault"
    with replaced(vault, None):
        assert "acme.vault: it is missing" in project.deploy(code=2).err
        assert not vault.exists()
        status = project.run("status", "--json", code=1).json["tenants"]
        assert {name: entry["state"] for name, entry in status.items()} == {
            "acme": "unknown",
            "globex": "healthy",
        }
        assert "s3fleet recover acme" in project.run("status", "-t", "acme", code=2).err
    before = project.files()
    for passphrase in ("wrong", None):
        project.env["S3FLEET_PASSPHRASE"] = passphrase
        assert "passphrase" in project.deploy(code=2).err
    assert os.listdir(os.environ["XDG_CONFIG_HOME"]) == []
    assert project.files()[vault] == before[vault]


def test_a_downgrade_is_refused(project):
    project.tenants["acme"]["binary"] = {"path": str(minio(OLD_MINIO))}
    assert "is older than 2025-01-20" in project.deploy("--allow-downtime", code=2).err


def test_a_second_run_from_the_folder_is_refused(project):
    with Terminal(project, "stop", "acme") as first:
        first.read_until("[y/N]")
        assert f"(pid {first.process.pid})" in project.run("deploy", "--yes", code=2).err
        project.run("plan", "--check")
        first.type("n\n")
        first.finish(code=2)


def test_an_outage_needs_consent_and_can_be_rolled_back(project):
    acme, globex = project.pid("acme"), project.pid("globex")
    project.tenants["globex"]["env"]["NOTE_WORD"] = "on"
    refused = project.deploy(code=2)
    assert "add --allow-downtime" in refused.err and project.pid("globex") == globex
    assert [change["disruption"] for change in refused.changes("globex")] == ["downtime"]
    with Terminal(project, "deploy") as terminal:
        terminal.read_until("This takes globex down for a while. Go ahead? [y/N]")
        terminal.type("y\n")
        assert "Deployed in" in terminal.finish()
    assert environment(project.pid("globex"))["NOTE_WORD"] == "on"
    project.run("rollback", "globex", "--yes", code=2)
    assert "revert it too" in project.run("rollback", "globex", "--yes", "--allow-downtime").err
    assert "undone already" in project.run("rollback", "globex", "--yes", "--allow-downtime", code=2).err
    assert environment(project.pid("globex"))["NOTE_WORD"] == "off"
    assert project.pid("acme") == acme


def test_a_change_that_kills_the_server_is_undone(project):
    project.tenants["acme"]["env"] = {"MINIO_DOMAIN": "two..dots"}
    with (project.root / "var/log/s3fleet/test.acme.log").open("a") as log:
        log.write("Error: of an earlier start\n")
    result = project.deploy("--allow-downtime", code=1)
    assert result.json["tenants"]["acme"]["result"] == "rolled-back"
    assert "MINIO_DOMAIN" in result.err and "of an earlier start" not in result.err
    assert read_back(project.credentials("acme")) == b"data"


def test_a_stop_outlasts_deploys(project):
    assert "left running" not in project.run("stop", "acme", "--yes").err
    assert project.deploy().changes("acme") == []
    project.run("plan", "--check")
    assert "s3fleet start acme" in project.run("restart", "acme", "--yes", code=2).err
    assert project.pid("acme") is None
    port = urlsplit(project.credentials("acme")["endpoint"]).port
    with socket.create_server(("127.0.0.1", port)):
        assert f"port {port} is in use" in project.run("start", "acme", "--yes", code=2).err
        assert "which is left running" in project.run("stop", "acme", "--yes").err
    assert project.run("start", "acme", "--yes", "--json").changes("acme")
    assert read_back(project.credentials("acme")) == b"data"
    entries = project.run("history", "-t", "acme", "--json").json["tenants"]["acme"]["history"]
    assert [(e["command"], e["outcome"]) for e in entries[-2:]] == [("stop", "done"), ("start", "done")]


@pytest.mark.full
def test_a_restart_needs_consent_to_the_outage(project):
    before = project.pid("acme")
    project.run("restart", "acme", "--yes", code=2)
    assert project.pid("acme") == before
    project.run("restart", "acme", "--yes", "--allow-downtime")
    assert project.pid("acme") not in (before, None)


def test_logs_follow_until_interrupted(project):
    log = project.root / "var/log/s3fleet/test.globex.log"
    with replaced(log, b""):
        assert "has logged nothing" in project.run("logs", "globex").err
        log.write_text("one\ntwo\n")
        assert project.run("logs", "globex", "-n", "1").out == "localhost | two\n"
        with Terminal(project, "logs", "globex", "--follow") as terminal:
            terminal.read_until("| two")
            with log.open("a") as stream:
                stream.write("three \x1b[2J\n")
            terminal.read_until("| three \\x1b[2J")
            terminal.type("\x03")
            assert terminal.finish(code=130).count("| two") == 1


@pytest.mark.parametrize(("rotated", "who"), [(["--root"], []), (["--user", "app"], ["--user", "app"])])
def test_rotated_keys_replace_the_old_ones(project, rotated, who):
    vault = project.folder / "fleet.secrets/acme.vault"
    old, stale = project.credentials("acme", *who), vault.read_bytes()
    result = project.run("rotate", "acme", *rotated, "--yes", "--allow-downtime", "-v")
    new = project.credentials("acme", *who)
    assert read_back(new) == b"data"
    assert old["secret_key"] not in result.text and new["secret_key"] not in result.text
    with pytest.raises(ClientError, match=r"SignatureDoesNotMatch|InvalidAccessKeyId"):
        read_back(old)
    with replaced(vault, stale):
        assert "would undo a rotation" in project.deploy("--allow-downtime", code=2).err


def test_certificates_rotate_without_a_restart(project, tmp_path):
    credentials, pid = project.credentials("acme"), project.pid("acme")
    old_ca = {**credentials, "ca_bundle": str(tmp_path / "old.pem")}
    (tmp_path / "old.pem").write_text(Path(credentials["ca_bundle"]).read_text())
    before = served_certificate(credentials)
    project.run("rotate", "acme", "--certs", "--yes")
    assert served_certificate(credentials) != before and read_back(old_ca) == b"data"
    project.run("rotate", "acme", "--ca", "--yes")
    assert read_back(credentials) == b"data" and project.pid("acme") == pid
    with pytest.raises(SSLError):
        read_back(old_ca)


def test_a_frozen_deploy_renews_a_certificate_with_five_days_left(project, monkeypatch):
    monkeypatch.setenv("S3FLEET_PASSPHRASE", project.env["S3FLEET_PASSPHRASE"])
    secrets = SecretStore(load_spec(project.folder / "fleet.yml"), print).load("globex")
    now = datetime.now(UTC)
    long_ago = now - certificates.LIFE + certificates.CLOCK_SKEW + timedelta(days=5, hours=1)
    aged = certificates.issue(secrets.authority, secrets.server_key, ["127.0.0.1", "localhost"], long_ago)
    (project.root / "etc/s3fleet/test/globex/tls/current/public.crt").write_text(aged)
    state = [project.folder / "fleet.lock", project.folder / "fleet.secrets/globex.vault"]
    before = [path.read_bytes() for path in state]
    (change,) = project.deploy("--frozen").changes("globex")
    assert "expires in 5 days" in change["what"] and change["disruption"] == "none"
    assert certificates.expires(served_certificate(project.credentials("globex"))) > now + timedelta(days=30)
    assert [path.read_bytes() for path in state] == before


@pytest.mark.full
def test_the_life_of_a_tenant_on_a_release_that_demands_content_md5(tmp_path):
    with LocalProject(tmp_path, "21060-21069", "old") as project:
        tenant = {"binary": {"path": str(minio(OLD_MINIO))}, "buckets": {"logs": {"expire_days": 3}}}
        project.tenants["old"] = tenant
        project.deploy()
        credentials = project.credentials("old")
        client = s3_client(credentials, request_checksum_calculation="when_required")
        assert client.get_bucket_lifecycle_configuration(Bucket="logs")["Rules"][0]["Expiration"]["Days"] == 3
        assert [each["Key"] for each in client.list_objects_v2(Bucket="s3fleet-probe")["Contents"]] == [
            "witness/plain"
        ]
        client.put_object(Bucket="logs", Key="kept", Body=b"data")

        del project.tenants["old"]
        assert "s3fleet destroy old" in project.deploy().json["tenants"]["old"]["drift"][0]
        assert "Drift that a deploy leaves as it is: old" in project.run("plan", "--check", code=3).out
        assert read_back(credentials) == b"data"
        project.run("destroy", "old", "--yes")
        assert project.pid("old") is None
        project.run("plan", "--check")

        project.tenants["old"] = {**tenant, "binary": {"path": str(minio())}}
        project.deploy()
        assert read_back(credentials) == b"data"

        for typed, code in (("y\n", 2), ("old\n", 0)):
            assert (project.root / "data/old/logs").exists()
            with Terminal(project, "destroy", "old", "--purge-data") as terminal:
                terminal.read_until("Type old to confirm")
                terminal.type(typed)
                terminal.finish(code)
        assert not (project.root / "data/old").exists() and project.pid("old") is None
        assert not (tmp_path / "fleet.secrets/old.vault").exists()


@pytest.mark.full
def test_an_interrupted_deploy_is_finished_by_the_next(tmp_path):
    with LocalProject(tmp_path, "21070-21079", "acme", "globex") as project:
        with Terminal(project, "deploy", "--yes") as terminal:
            terminal.read_until("acme: ")
            terminal.type("\x03")
            assert "run the command again" in terminal.finish(code=130)
        project.deploy()
        project.run("plan", "--check")
