"""States from which every command once pointed to another, or that left stored keys ahead of the servers."""

import json
import os
import shutil
import signal

import pytest

from tests.driver import LocalProject, Result, read_until, s3_client


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    with LocalProject(tmp_path_factory.mktemp("dead-ends"), "9760-9769", "acme") as project:
        (project.folder / "key").write_text("the first secret")
        project.tenants["acme"] = {
            "drives": "/disk{1...4}",
            "shared_drives": True,
            "root": {"secret_key_file": "key"},
            "buckets": {"kept": {}},
        }
        project.deploy()
        s3_client(project.credentials("acme")).put_object(Bucket="kept", Key="k", Body=b"value")
        yield project


def read_back(project):
    return s3_client(project.credentials("acme")).get_object(Bucket="kept", Key="k")["Body"].read()


def test_smoke_finds_a_tenant_whose_new_port_is_locked_and_not_deployed(deployed):
    served = deployed.credentials("acme")["endpoint"]
    deployed.tenants["acme"]["port"] = 9769
    deployed.save()
    deployed.run("lock")
    result = deployed.run("smoke", "--json", code=None)
    del deployed.tenants["acme"]["port"]
    deployed.save()
    deployed.run("lock")
    assert result.code == 0 and "checked on its deployed ports" in result.err
    assert {check["endpoint"] for check in result.json["tenants"]["acme"]["checks"]} == {served}
    assert deployed.credentials("acme")["endpoint"] == served


def test_keys_that_are_locked_and_not_deployed_are_not_used_yet(deployed):
    (deployed.folder / "key").write_text("the second secret")
    deployed.run("lock")
    assert deployed.credentials("acme")["secret_key"] == "the first secret"
    assert deployed.run("status", "--json").json["tenants"]["acme"]["state"] == "healthy"

    deployed.deploy("--frozen", "--allow-downtime")
    assert deployed.credentials("acme")["secret_key"] == "the second secret"
    assert read_back(deployed) == b"value"


def deploy_while_it_wakes(project):
    """The server is silent while the plan is made, and answers from then on."""
    pid, progress = project.pid("acme"), []
    os.kill(pid, signal.SIGSTOP)
    with project.start("deploy", "--yes", "--json") as process:
        try:
            read_until(process, "Proving S3", progress)
        finally:
            os.kill(pid, signal.SIGCONT)
        out, err = process.communicate()
    return Result(process.returncode, out, "".join(progress) + err)


@pytest.mark.full
def test_a_server_that_answers_only_after_the_plan_is_compared_then(deployed):
    result = deploy_while_it_wakes(deployed)
    assert result.code == 0, result.text
    assert result.json["tenants"]["acme"]["result"] == "unchanged"


@pytest.mark.full
def test_a_difference_found_after_the_plan_fails_the_run_and_is_left_for_the_next(deployed):
    client = s3_client(deployed.credentials("acme"))
    deployed.tenants["acme"]["buckets"]["lost"] = {}
    deployed.deploy()
    client.delete_bucket(Bucket="lost")
    result = deploy_while_it_wakes(deployed)
    assert result.code == 1 and "differ from the spec" in result.json["errors"][0]["problem"]
    assert "lost" not in str(client.list_buckets()["Buckets"])
    deployed.deploy()
    client.head_bucket(Bucket="lost")


def test_without_its_secrets_nothing_takes_it_down_for_good(deployed):
    client = s3_client(deployed.credentials("acme"))
    vault = deployed.folder / "fleet.secrets/acme.vault"
    away = vault.rename(vault.with_suffix(".away"))
    try:
        assert "acme.vault: it is missing" in deployed.run("destroy", "acme", "--yes", code=2).err
        deployed.run("stop", "acme", "--yes")
        assert "nothing proves" in deployed.run("start", "acme", "--yes", code=1).err
    finally:
        away.rename(vault)
    pid = deployed.pid("acme")
    deployed.deploy()
    assert pid and deployed.pid("acme") == pid
    assert client.get_object(Bucket="kept", Key="k")["Body"].read() == b"value"


def test_a_host_with_a_newer_manifest_stops_the_run(deployed):
    (path,) = deployed.root.rglob("manifest.json")
    saved = path.read_text()
    path.write_text(json.dumps({**json.loads(saved), "version": 3}))
    result = deployed.run("status", code=None)
    path.write_text(saved)
    assert result.code == 2 and "upgrade s3fleet" in result.err


def test_a_rotation_does_not_carry_other_changes_out(deployed):
    pid = deployed.pid("acme")
    deployed.tenants["acme"]["env"] = {"MINIO_SERVER_URL": "ftp://x/y"}
    deployed.save()
    refused = deployed.run("rotate", "acme", "--certs", "--yes", "--allow-downtime", code=2)
    del deployed.tenants["acme"]["env"]
    deployed.save()
    assert "not deployed" in refused.err
    assert deployed.pid("acme") == pid


@pytest.mark.full
def test_a_drive_swapped_while_stopped_is_healed_and_a_purge_names_what_it_leaves(deployed):
    deployed.run("stop", "acme", "--yes")
    shutil.rmtree(deployed.root / "disk2/acme")
    assert "s3fleet heal acme" in deployed.run("start", "acme", "--yes", code=2).err
    deployed.run("heal", "acme", "--yes")
    assert (deployed.root / "disk2/acme/kept/k/xl.meta").exists()

    (deployed.root / "disk3/acme/.s3fleet").unlink()
    assert "disk3/acme on localhost lacks" in deployed.run("destroy", "acme", "--purge-data", "--yes").err
    assert [path.parent.name for path in deployed.root.glob("disk*/acme")] == ["disk3"]
