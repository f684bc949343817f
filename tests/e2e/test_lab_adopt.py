"""Adopting MinIO that was installed by hand on real hosts, and taking it over."""

import base64
import json
import shutil
import signal
from datetime import UTC, datetime

import pytest
from botocore.exceptions import ClientError

from orchestrator.state import generate
from orchestrator.tls import certificates
from tests import binaries
from tests.driver import s3_client
from tests.lab import by_hand
from tests.lab.by_hand import PROGRAM, await_bucket, keys_for, snapshot, starting, writing
from tests.lab.corpus import Corpus
from tests.lab.project import NODES, eventually, release

pytestmark = pytest.mark.lab

SECRET = "old $ecret #marker"
KMS_KEY = "main:" + base64.b64encode(b"kms-marker".ljust(32, b"!")).decode()
DEFAULT_FILE = f"""\
# The cluster
MINIO_VOLUMES="http://pt{{1...4}}:9000/disk{{1...2}}/byhand{{01...01}}"
MINIO_OPTS="--address=:9000
  --console-address :9001"
MINIO_ROOT_USER=keeper
MINIO_ROOT_PASSWORD='{SECRET}'
MINIO_UPDATE=off
MINIO_API_CORS_ALLOW_ORIGIN=https://a.example,\\
https://b.example"""
PACKAGED_UNIT = f"""\
Type=notify
User=minio-user
Group=storage
WorkingDirectory=/usr/local
EnvironmentFile=-/etc/default/byhand
ExecStart={PROGRAM} server \\
    $MINIO_OPTS $MINIO_VOLUMES
Restart=always"""


def write_spec(project, text):
    head = f"version: 1\nname: {project.name}\ninventory: {project.spec['inventory']}\nports: 9500-9599\n"
    head += f"tools: {json.dumps(project.spec['tools'])}\n"
    (project.folder / "fleet.yml").write_text(head + text)
    project.save = lambda: None  # from here on, the file is the spec


def edit_spec(project, old, new):
    path = project.folder / "fleet.yml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def committed(project):
    paths = [
        project.folder / "fleet.yml",
        project.folder / "fleet.lock",
        *project.folder.glob("fleet.secrets/*"),
    ]
    return "".join(path.read_text() for path in paths)


def adopt(project, tenant, hosts, unit, code=0):
    return project.run("adopt", tenant, "--hosts", hosts, "--unit", unit, code=code)


def take_over(project, *more, code=0):
    return project.run("deploy", "--yes", "--allow-downtime", "--json", *more, code=code)


def test_a_packaged_server_is_taken_over_with_its_keys_and_objects(lab, lab_project):
    project = lab_project
    settings = "MINIO_VOLUMES=/disk1/byhand01\nMINIO_UPDATE=off\n"
    settings += f"MINIO_ROOT_USER=keeper\nMINIO_ROOT_PASSWORD='{SECRET}'"
    with by_hand.installed(project, ["pt1"], binaries.NEW_MINIO):
        drive = "install -d -o minio-user -g storage /disk1/byhand01\n"
        lab.ssh("pt1", drive + writing("/etc/default/byhand", settings) + starting("byhand", PACKAGED_UNIT))
        await_bucket(keys_for(f"http://{lab.address('pt1')}:9000", "keeper", SECRET), "other")
        write_spec(project, "tenants: {}\n")
        before = snapshot(project, ["pt1"])
        assert "must switch to HTTPS" in adopt(project, "legacy", "pt1", "byhand").text
        assert "marker" not in committed(project) and snapshot(project, ["pt1"]) == before

        take_over(project)
        keys = project.credentials("legacy")
        assert (keys["access_key"], keys["secret_key"]) == ("keeper", SECRET)
        assert s3_client(keys).get_object(Bucket="other", Key="first")["Body"].read() == b"first"
        assert project.pids("legacy") and not project.holds("pt1", "systemctl is-active byhand")
        project.run("plan", "--check")

        s3_client(keys).put_object(Bucket="other", Key="second", Body=b"second")
        project.run("destroy", "legacy", "--yes")  # and the rest of "The way back" in docs/adopting.md
        leftovers = "/disk1/byhand01/.s3fleet /etc/systemd/system/byhand.service.d/zz-s3fleet.conf"
        lab.ssh("pt1", f"set -e; rm -r {leftovers} {project.home('legacy')}")
        lab.ssh("pt1", "systemctl daemon-reload && systemctl enable --now byhand")
        await_bucket(old := keys_for(f"http://{lab.address('pt1')}:9000", "keeper", SECRET), "other")
        assert s3_client(old).get_object(Bucket="other", Key="second")["Body"].read() == b"second"


@pytest.mark.full
def test_four_nodes_are_adopted_and_upgraded_with_nothing_lost(lab, lab_project):
    project = lab_project
    with by_hand.installed(project, NODES, binaries.OLD_MINIO):
        drives = "install -d -o minio-user -g storage -m 775 /disk1/byhand01 /disk2/byhand01\n"
        project.everywhere(
            drives + writing("/etc/default/byhand", DEFAULT_FILE) + starting("byhand", PACKAGED_UNIT), NODES
        )
        old = keys_for(f"http://{lab.address('pt1')}:9000", "keeper", SECRET)
        await_bucket(old, "other")
        client = s3_client(old)
        client.create_bucket(Bucket="plain")
        client.create_bucket(Bucket="versioned")
        client.put_bucket_versioning(Bucket="versioned", VersioningConfiguration={"Status": "Enabled"})
        corpus = Corpus(old).add("before", 60, multipart=1)
        admin = by_hand.admin(old)
        admin.user_add("reader", "reader-secret")
        admin.policy_set("readonly", user="reader")
        admin.config_set("storage_class", {"standard": "EC:3"})

        write_spec(project, "defaults: {region: eu-west-1, buckets: {logs: {}}}\ntenants: {}  # none yet\n")
        assert "endpoint host pt4" in adopt(project, "legacy", "pt1,pt2,pt3", "byhand", code=2).text
        before = snapshot(project, NODES)
        adopted = adopt(project, "legacy", "lab:!pt5", "byhand")
        assert "must switch to HTTPS" in adopted.text and "otherwise" not in adopted.text
        assert "# none yet" in committed(project) and "marker" not in committed(project) + adopted.text
        assert "must switch to HTTPS" in project.run("plan").text
        assert "--allow-downtime" in project.run("deploy", "--yes", code=2).text
        assert snapshot(project, NODES) == before

        # Killed as the old units stop; then from a checkout without the binary.
        arguments = ("deploy", "--yes", "--allow-downtime")
        stopping = lambda: project.holds("pt1", "ls /etc/systemd/system/byhand.service.d")  # noqa: E731
        project.interrupt(*arguments, by=signal.SIGKILL, after="taking over from", once=stopping)
        assert "serves legacy again" in project.run("destroy", "legacy", "--purge-data", "--yes").text
        assert s3_client(old).get_object(Bucket="other", Key="first")["Body"].read() == b"first"
        eventually(lambda: project.run("plan", code=None).code == 0)  # once it sees all its drives
        project.interrupt(*arguments, by=signal.SIGKILL, after="taking over from", once=stopping)
        shutil.rmtree(project.folder / ".s3fleet")
        take_over(project)
        corpus.keys = keys = project.credentials("legacy")
        assert (keys["access_key"], keys["secret_key"]) == ("keeper", SECRET)
        corpus.check()
        s3_client(keys | {"region": "ap-south-1"}).list_buckets()
        pid = f"$(pgrep -x minio -P {project.pids('legacy')['pt2']})"
        running = lab.ssh("pt2", f"cd /proc/{pid} && cmp exe {PROGRAM} && stat -c '%U %G' . && cat cmdline")
        assert running.stdout.startswith("minio-user storage\n")
        assert running.stdout.endswith("\0https://pt{1...4}:9000/disk{1...2}/byhand{01...01}\0")
        env = project.environment("legacy", "pt2")
        assert env["MINIO_API_CORS_ALLOW_ORIGIN"] == "https://a.example,https://b.example"
        assert env["MINIO_STORAGE_CLASS_STANDARD"] == "EC:3"
        state = "systemctl start byhand; systemctl is-active byhand; systemctl is-enabled byhand"
        found = project.everywhere(f"{state}; stat -c '%U %G %a' /disk1/byhand01", NODES)
        assert set(found.values()) == {"inactive\ndisabled\nminio-user storage 775"}
        project.run("plan", "--check")

        # A new release, and a second pool, which puts the first in a file.
        spec = (project.folder / "fleet.yml").read_text()
        pools = {
            "main": {"hosts": NODES, "paths": ["/disk1/byhand01", "/disk2/byhand01"]},
            "extra": {"hosts": NODES, "paths": ["/disk3/byhand01", "/disk4/byhand01"]},
        }
        edit_spec(
            project,
            spec[spec.index("    hosts:") : spec.index("    port:")],
            f"    pools: {json.dumps(pools)}\n",
        )
        binary = f"    binary: {json.dumps(release(binaries.NEW_MINIO))}\n"
        edit_spec(project, spec[spec.index("    binary:") : spec.index("    console:")], binary)
        take_over(project)
        corpus.add("after", 10).check()
        entry = project.run("status", "--json").json["tenants"]["legacy"]
        assert entry["state"] == "healthy"
        assert {node["release"][:10] for node in entry["nodes"].values()} == {"2025-01-20"}
        reader = s3_client(keys | {"access_key": "reader", "secret_key": "reader-secret"})
        assert reader.get_object(Bucket="other", Key="first")["Body"].read() == b"first"
        with pytest.raises(ClientError, match="AccessDenied"):
            reader.put_object(Bucket="other", Key="second", Body=b"")
        buckets = {bucket["Name"] for bucket in s3_client(keys).list_buckets()["Buckets"]}
        assert buckets == {"other", "plain", "versioned", "s3fleet-probe"}

        project.run("destroy", "legacy", "--purge-data", "--yes")
        assert project.holds("pt1", "id minio-user && ! ls /disk1/byhand01")


@pytest.mark.full
def test_standalone_servers_of_several_kinds(lab, lab_project, tmp_path):
    project, address, now = lab_project, lab.address("pt5"), datetime.now(UTC)
    authority, key = generate.new_authority("theirs", "own", now), generate.new_server_key()
    (tmp_path / "ca.pem").write_text(authority.certificate)
    script = (
        writing("/etc/byhand/certs/public.crt", certificates.issue(authority, key, [address], now))
        + writing("/etc/byhand/certs/private.key", key.strip())
        + writing("/etc/byhand/certs/CAs/ca.crt", authority.certificate)
        + writing("/etc/byhand/password", SECRET)
        + writing("/etc/byhand/env", f'export MINIO_KMS_SECRET_KEY="{KMS_KEY}"\nMINIO_SITE_REGION=eu-north-1')
        + "install -d -o minio-user /disk1/byhand /disk2/byhand /srv/byhand\n"
        + "chown -R minio-user /etc/byhand\n"
        + starting(
            "byhand-tls",
            "User=minio-user\nMemoryMax=1G\n"
            "Environment=MINIO_UPDATE=off MINIO_BROWSER=off MINIO_ROOT_USER=keeper\n"
            "Environment=MINIO_ROOT_PASSWORD_FILE=/etc/byhand/password\n"
            "Environment=MINIO_CONFIG_ENV_FILE=/etc/byhand/env\n"
            f"ExecStart={PROGRAM} server /disk2/byhand /disk1/byhand "
            f"-S /etc/byhand/certs --address {address}:9443",
        )
        # As root, behind a shell, with a relative path, on a directory of another user's.
        + starting(
            "byhand",
            "Environment=MINIO_UPDATE=off\nWorkingDirectory=/srv\n"
            f"ExecStart=/bin/sh -c '{PROGRAM} server byhand; true'",
        )
    )
    with by_hand.installed(project, ["pt5"], binaries.NEW_MINIO):
        lab.ssh("pt5", script)
        secured = keys_for(
            f"https://{address}:9443", "keeper", SECRET, str(tmp_path / "ca.pem"), "eu-north-1"
        )
        careless = keys_for(f"http://{address}:9000", "minioadmin", "minioadmin")
        for keys in (secured, careless):
            await_bucket(keys, "kept")
        s3_client(secured).put_object(
            Bucket="kept", Key="sealed", Body=b"sealed", ServerSideEncryption="AES256"
        )
        write_spec(project, "tenants:\n")

        assert "there is no unit" in adopt(project, "plain", "pt5", "byhand-none", code=2).text
        # No release that the tests have can run the FS format, so its record stands in.
        record = "/srv/byhand/.minio.sys/format.json"
        as_fs = f"""cp -p {record} /srv/byhand.json; echo '{{"version":"1","format":"fs"}}' >{record}"""
        with lab.altered("pt5", as_fs, f"cat /srv/byhand.json >{record}; systemctl restart byhand"):
            assert "old FS format" in adopt(project, "plain", "pt5", "byhand", code=2).text
        assert not (project.folder / "fleet.lock").exists()
        await_bucket(careless, "kept")

        assert "default root credentials will be replaced" in adopt(project, "plain", "pt5", "byhand").text
        assert "belongs to tenant plain" in adopt(project, "twice", "pt5", "byhand", code=2).text
        lab.ssh("pt5", "sed -i s/MINIO_BROWSER=off/MINIO_BROWSER=no/ /etc/systemd/system/byhand-tls.service")
        lab.ssh("pt5", "systemctl daemon-reload")
        adopted = adopt(project, "own", "pt5", "byhand-tls.service").text
        assert "set MINIO_BROWSER otherwise" in adopted and "At the takeover" not in adopted
        assert "MINIO_KMS_SECRET_KEY" in adopted and KMS_KEY[5:] not in committed(project) + adopted

        assert "set MINIO_BROWSER otherwise" in take_over(project, "-t", "own", code=2).out
        lab.ssh("pt5", "sed -i s/MINIO_BROWSER=no/MINIO_BROWSER=off/ /etc/systemd/system/byhand-tls.service")
        lab.ssh("pt5", "systemctl daemon-reload")
        lock = project.folder / "fleet.lock"
        lock.rename(tmp_path / "lock")
        assert "run `s3fleet adopt` again" in project.run("plan", code=2).text
        (tmp_path / "lock").rename(lock)

        edit_spec(project, "  plain:\n", "  plain:\n    env: {MINIO_DOMAIN: not..a..domain}\n")
        failed = take_over(project, "-t", "plain", code=1)
        assert failed.json["tenants"]["plain"]["result"] == "rolled-back"
        assert s3_client(careless).get_object(Bucket="kept", Key="first")["Body"].read() == b"first"
        traces = "/srv/byhand/.s3fleet /etc/systemd/system/{byhand.service.d,s3fleet-scratch*} "
        traces += project.home("plain")
        assert lab.ssh("pt5", f"ls -d {traces}; systemctl is-enabled byhand").stdout == "enabled\n"
        assert project.state("plain") == "not-deployed"

        edit_spec(project, "    env: {MINIO_DOMAIN: not..a..domain}\n", "")
        shutil.rmtree(project.folder / ".s3fleet")
        project.env["XDG_CACHE_HOME"] = str(project.folder / "cache")
        take_over(project)
        lab.power_cycle("pt5")
        await_bucket(secured, "kept")
        assert s3_client(secured).get_object(Bucket="kept", Key="sealed")["Body"].read() == b"sealed"
        keys = project.credentials("plain")
        await_bucket(keys, "later")
        assert s3_client(keys).get_object(Bucket="kept", Key="first")["Body"].read() == b"first"
        with pytest.raises(ClientError, match="InvalidAccessKeyId"):
            s3_client(keys | {"access_key": "minioadmin", "secret_key": "minioadmin"}).list_buckets()
        facts = "systemctl is-active byhand byhand-tls; stat -c %U /srv/byhand"
        limit = f"systemctl show --value -p MemoryMax {project.unit('own')}"
        assert lab.ssh("pt5", f"{facts}; {limit}").stdout.split() == [
            "inactive",
            "inactive",
            "minio-user",
            str(2**30),
        ]
        project.run("plan", "--check")

        # Only the vault has its KMS key and its certificate.
        (project.folder / "fleet.secrets/own.vault").unlink()
        assert "MINIO_KMS_SECRET_KEY, its certificate" in project.run("recover", "own").out
        project.run("plan", "--check")

        project.run("destroy", "plain", "--yes")
        lab.ssh(
            "pt5",
            "rm -r /etc/systemd/system/byhand.service.d; systemctl daemon-reload; systemctl start byhand",
        )
        assert (
            "running or enabled again"
            in project.run("destroy", "plain", "--purge-data", "--yes", code=2).text
        )
        assert "running or enabled again" in take_over(project, code=2).out

        project.run("rotate", "own", "--ca", "--yes", "--allow-downtime")
        assert (
            s3_client(project.credentials("own")).get_object(Bucket="kept", Key="sealed")["Body"].read()
            == b"sealed"
        )
