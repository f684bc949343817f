"""What version 2 stored opens whole: its files, its tenants' data, their backups and their bills."""

import json

import pytest

from orchestrator.model.secrets import key_id
from orchestrator.spec.load import load_spec
from orchestrator.state import vault
from orchestrator.state.access_file import read_access
from orchestrator.state.lock_file import read_lock
from orchestrator.state.secret_store import SecretStore
from playbooks.module_utils.s3fleet_host.volume import Volume
from tests.backups import client
from tests.edge import resolving
from tests.formats.interface import replay
from tests.formats.stored import PASSPHRASE, V2, StoredProject, as_written, contents, local_project, unpack
from tests.lab.harness import why_unavailable

BODY = b"stored by version 2\n" * 500
APP_KEYS = {
    "acme": (
        "GK881f6c68ba0b5a5db196e5d6",
        "1518717d1ca6e17fe049345190a4fef0f1cf1ce17a5b830b4c53b22a112096a7",
    ),
    "globex": (
        "GK5e5ba79d220e468afbd16a05",
        "07a3076cd488f9eb54ee39b5e8b9b011e0aae20ffea95c05cdf7f8424b454512",
    ),
}


@pytest.fixture(autouse=True)
def _passphrase(monkeypatch):
    monkeypatch.setenv("S3FLEET_PASSPHRASE", PASSPHRASE)


def assert_holds(found, document):
    """Each value of the JSON document, but for the keys that only say whose and what it is."""
    values = {key: value for key, value in document.items() if key not in ("version", "fleet", "tenant")}
    assert as_written(found, values) == as_written(values, values)


def decrypted(path):
    return json.loads(vault.decrypt(path.read_bytes(), PASSPHRASE.encode()))


@pytest.mark.parametrize("fleet", ["local", "prod"])
def test_the_lock_file_and_secrets_open_whole_and_reading_writes_nothing(fleet, tmp_path):
    spec = load_spec(StoredProject(tmp_path, fleet, V2).folder / "fleet.yml")
    before, store = contents(tmp_path), SecretStore(spec, pytest.fail)
    lock = json.loads((tmp_path / "fleet.lock").read_text())
    layouts = lock.pop("tenants")
    deployed = {name: layout.pop("deployed") for name, layout in layouts.items()}
    assert_holds(read_lock(spec), lock | {"layouts": layouts, "deployed": deployed})
    for path in (tmp_path / "fleet.secrets").iterdir():
        secrets = decrypted(path)
        if path.name.endswith(".backup.vault"):
            assert_holds(store.kept_backup_key(secrets["tenant"]), secrets["backup"])
        else:
            assert_holds(store.load(secrets["tenant"]), secrets)
    assert contents(tmp_path) == before


def test_a_readers_file_opens_whole():
    path = V2 / "prod/finance.access"
    assert_holds(read_access(path), json.loads(path.read_text()))


def test_each_new_spec_key_keeps_its_meaning():
    acme = {"email": "ops@example.com", "directory": "https://ca.example/directory"}
    store = {"url": "https://s3.other.example", "bucket": "vault", "region": "eu-west-1"}
    initech = {
        "binary": {"kind": "conda", "location": "latest", "package": "silo"},
        "accept_known_holes": True,
        "durability": "relaxed",
        "size": 1073741824,
        "encryption": True,
        "domain": "files.initech.example",
        "publish": True,
        "access": "read-only",
        "audit": False,
        "backup": {"store": "offsite", "every": 21600, "keep": 7776000},
        "buckets": {"site": {"cors": ["https://*.example.com"]}},
    }
    expected = {
        "connection": "ansible",
        "edge": {"hosts": ["node1"], "domain": "s3.example.com", "port": 8443, "acme": acme},
        "stores": {
            "offsite": store | {"keys": {"access_key": "store-access", "secret_key": "store-test-secret"}}
        },
        "tenants": {"initech": initech},
    }
    assert_holds(load_spec(V2 / "prod/fleet.yml"), expected)


def test_an_encrypted_volume_opens_with_the_key_in_the_secrets(tmp_path):
    if reason := why_unavailable():
        pytest.skip(reason)
    spec = load_spec(V2 / "prod/fleet.yml")
    key = SecretStore(spec, pytest.fail).load("initech").encryption_key
    assert key_id(key) == read_lock(spec).layouts["initech"].encryption.key_id
    (tmp_path / "key").write_text(key)
    unpack(V2 / "prod/volume.tar.xz", tmp_path)
    volume = Volume(tmp_path / "initech")
    try:
        volume.open(tmp_path / "key")
        assert (tmp_path / "initech/kept.txt").read_bytes() == BODY
    finally:
        volume.close()


def test_the_bills_and_the_audit_trail_are_still_there(tmp_path):
    with local_project(tmp_path, V2) as project:
        bills = project.run("usage", "--month", "2026-12", "--json").json["tenants"]
        events = project.run("audit", "acme", "--since", "2026-12-31", "--json").json["tenants"]["acme"][
            "events"
        ]
    figures = ("stored_bytes", "byte_hours", "sent_bytes", "received_bytes", "requests")
    assert [bills["acme"][name] for name in figures] == [10023, 11, 10000, 10023, 5]
    assert [bills["globex"]["buckets"]["logs"][name] for name in figures] == [10000, 11, 10000, 10000, 2]
    assert [(each["user"], each["method"], each["key"], each["status"]) for each in events] == [
        ("app", "PUT", "kept.txt", 200),
        ("app", "PUT", "deleted.txt", 200),
        ("app", "DELETE", "deleted.txt", 204),
        ("app", "PUT", "kept.txt", 200),
        ("app", "GET", "kept.txt", 200),
    ]


def old_client(project, tenant):
    """With the URL, keys and CA that it was given then."""
    edge = decrypted(V2 / "local/fleet.secrets/_edge.vault")
    (bundle := project.folder.parent / "ca.pem").write_text(edge["authority"]["certificate"])
    place = {
        "endpoint": f"https://{tenant}.s3.example.test:28220",
        "region": "us-east-1",
        "ca_bundle": str(bundle),
    }
    return client(place | dict(zip(("access_key", "secret_key"), APP_KEYS[tenant], strict=True)))


def kept(s3):
    reply = s3.get_object(Bucket="logs", Key="kept.txt")
    return reply["Body"].read(), reply["ContentType"], reply["Metadata"]


def history(s3):
    listed = s3.list_object_versions(Bucket="logs")
    return [
        (each["Key"], each["VersionId"], each.get("Size"))
        for each in listed.get("Versions", []) + listed.get("DeleteMarkers", [])
    ]


def test_a_deploy_keeps_urls_keys_and_objects_and_the_backups_bring_them_back(tmp_path):
    with resolving("127.0.0.1"), local_project(tmp_path / "project", V2) as project:
        replay(project, "deploying")
        clients = {name: old_client(project, name) for name in APP_KEYS}
        for name, s3 in clients.items():
            assert kept(s3) == (BODY, "text/plain", {"owner": name})

        root = client(project.credentials("acme"))
        versions = history(root)
        assert [size for _, _, size in versions] == [7, 10000, 16, None]
        for key, version, _ in versions:
            root.delete_object(Bucket="logs", Key=key, VersionId=version)
        clients["globex"].delete_object(Bucket="logs", Key="kept.txt")
        for name, s3 in clients.items():
            project.run("restore", name, "--yes")
            assert kept(s3) == (BODY, "text/plain", {"owner": name})
        assert history(root) == versions
        assert root.get_object_tagging(Bucket="logs", Key="kept.txt")["TagSet"] == [
            {"Key": "colour", "Value": "blue"}
        ]

        replay(project, "operating")  # which restores a purged tenant's backup over globex's object
        assert kept(clients["globex"]) == (BODY, "text/plain", {"owner": "gone"})
