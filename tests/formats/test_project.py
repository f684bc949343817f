"""The spec, lock file and secrets of version 1 open whole."""

from dataclasses import replace

import pytest

from orchestrator.model.keys import Keys
from orchestrator.spec.load import load_spec
from orchestrator.state.lock_file import read_lock, write_lock
from orchestrator.state.secret_store import SecretStore
from tests.formats.stored import PASSPHRASE, StoredProject, as_written, contents
from tests.formats.values import INITECH_DRIVES, LAYOUTS, SECRETS, binary, keys

TENANTS = {"local": ["acme", "globex"], "prod": ["hooli", "initech", "legacy", "umbrella"]}


@pytest.fixture(params=TENANTS)
def spec(request, tmp_path, monkeypatch):
    monkeypatch.setenv("S3FLEET_PASSPHRASE", PASSPHRASE)
    return load_spec(StoredProject(tmp_path, request.param).folder / "fleet.yml")


def check_lock_and_secrets(spec):
    layouts = {name: LAYOUTS[name] for name in TENANTS[spec.name]}
    assert as_written(read_lock(spec).layouts, layouts) == layouts
    store = SecretStore(spec, pytest.fail)
    secrets = {name: SECRETS[name] for name in TENANTS[spec.name]}
    assert as_written({name: store.load(name) for name in store.tenants()}, secrets) == secrets


def test_the_lock_file_and_secrets_open_whole_and_reading_writes_nothing(spec):
    before = contents(spec.folder)
    check_lock_and_secrets(spec)
    assert contents(spec.folder) == before


def test_saving_them_again_loses_nothing(spec):
    write_lock(spec, read_lock(spec))
    store = SecretStore(spec, pytest.fail)
    for name in store.tenants():
        store.save(name, store.load(name))
    check_lock_and_secrets(spec)


def bucket(**settings):
    unset = {"versioning": None, "object_lock": False, "public_read": False}
    return unset | {"quota": None, "expire_days": None} | settings


def test_each_spec_key_keeps_its_meaning(tmp_path):
    spec = load_spec(StoredProject(tmp_path, "prod").folder / "fleet.yml")
    statement = {"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": ["arn:aws:s3:::logs/*"]}
    initech = {
        "topology": "distributed",
        "engine": "minio",
        "binary": binary("url", "https://downloads.example/minio", "a" * 64),
        "pools": [
            {"name": "main", "hosts": ["node2", "node1"], "directories": INITECH_DRIVES},
            {"name": "extra", "hosts": ["rack2"], "directories": INITECH_DRIVES},
        ],
        "parity": 2,
        "region": "eu-west-1",
        "env": {
            "MINIO_COMPRESSION_ENABLE": {"text": "off", "secret": False},
            "MINIO_AUDIT_WEBHOOK_AUTH_TOKEN": {"text": "test-token", "secret": True},
        },
        "limits": {"memory": 2147483648, "cpu": 1.5},
        "root": keys("initech-root", "test-secret-key"),
        "tls_names": ["s3.example.com"],
        "console": True,
        "gateway": {"hosts": ["node1"], "port": 443},
        "buckets": {
            "logs": bucket(versioning=True, quota=10737418240, expire_days=30),
            "site": bucket(public_read=True),
            "records": bucket(versioning=True, object_lock=True),
        },
        "users": {
            "app": {"read": ["site"], "read_write": ["logs"], "policy": None},
            "etl": {
                "read": [],
                "read_write": [],
                "policy": {"Version": "2012-10-17", "Statement": [statement]},
            },
        },
    }
    legacy = {
        "pools": [{"name": "main", "hosts": ["node1", "node2"], "directories": ["/mnt/a", "/mnt/b"]}],
        "shared_drives": True,
        "port": 9000,
        "binary": binary("path", "./minio", "c" * 64),
    }
    umbrella = {
        "topology": "standalone",
        "pools": [{"name": "main", "hosts": ["node3"], "directories": ["/data/umbrella"]}],
        "binary": binary("conda", "latest"),
        "root": keys("umbrella-root", None),
        "tls": {"cert": "PEM 6921ae97a201", "key": "PEM aa677282ac5a", "ca": "PEM 02c119e92904"},
        # What a tenant gets by leaving a key out.
        "port": None,
        "parity": None,
        "region": "us-east-1",
        "shared_drives": False,
        "console": False,
    }
    pool = {"name": "main", "hosts": ["hooli/main-0", "hooli/main-1"], "storage_class": "fast"}
    toleration = {"key": "storage", "operator": "Equal", "value": "s3", "effect": "NoExecute"}
    hooli = {
        "topology": "cloud-scale",
        "pools": [pool | {"directories": ["/volume1/data", "/volume2/data"], "volume_size": 10737418240}],
        "kubernetes": {
            "image": "images.example/minio:1",
            "place": {"namespace": "storage", "context": "prod", "via": "node4", "domain": "k8s.example"},
            "service": "LoadBalancer",
            "node_port": 30443,
            "spread": "preferred",
            "node_selector": {"disk": "ssd"},
            "tolerations": [toleration | {"tolerationSeconds": 60}],
            "pull_secrets": ["pull"],
            "annotations": {"team": "storage"},
            "service_annotations": {"scheme": "internal"},
        },
    }
    expected = {
        "name": "prod",
        "inventory": tmp_path / "hosts.ini",
        "known_hosts": tmp_path / "known_hosts",
        "ports": range(9001, 9100),
        "tenants": {"initech": initech, "legacy": legacy, "umbrella": umbrella, "hooli": hooli},
    }
    assert as_written(spec, expected) == expected


def test_secrets_that_version_1_edited_apart_are_told_apart(spec):
    store = SecretStore(spec, pytest.fail)
    secrets = store.load(store.tenants()[0])
    forks = [replace(secrets, users={"app": Keys(name, "secret")}) for name in ("one", "other", "one")]
    assert forks[1].edition != forks[0].edition == forks[2].edition
