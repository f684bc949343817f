"""What version 1 left on a host and in a Kubernetes namespace is read whole."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from orchestrator.model.generation import Instance
from orchestrator.model.layout import Build
from orchestrator.model.paths import TenantPaths
from orchestrator.planning.render import render_tenant
from orchestrator.planning.takeover import inheriting
from orchestrator.platforms.hosts import Hosts
from orchestrator.platforms.kubernetes import reading
from orchestrator.platforms.kubernetes.namespace import Namespace
from orchestrator.platforms.kubernetes.planning.workload import render_pods
from orchestrator.spec.load import load_spec
from orchestrator.state.secret_store import SecretStore
from playbooks.module_utils.s3fleet_host import dispatch, manifest
from playbooks.module_utils.s3fleet_host.site import Site
from tests.formats.stored import PASSPHRASE, V1, as_written, contents, lay_out_host, listing
from tests.formats.values import INITECH_DRIVES, LAYOUTS, MINIO_RELEASE, builds


def host(fleet, root):
    lay_out_host({"local": "local/host.yml", "prod": "prod/node1.yml"}[fleet], root)
    transport = SimpleNamespace(call=lambda asked: {name: dispatch.handle(asked[name]) for name in asked})
    return Hosts(transport, fleet, str(root))


class StoredCluster:
    """Answers reads from the stored objects. It has no pods, as after `stop`."""

    server, identity = "https://cluster.invalid", "test-cluster"

    def __init__(self):
        self.objects = listing("prod/namespace.yml")

    def every(self, kind, namespace, **selectors):
        return [found for found in self.objects if found["kind"] == kind]

    def get(self, kind, namespace, name):
        return next((each for each in self.every(kind, namespace) if each["metadata"]["name"] == name), None)

    def apply(self, found, dry_run=False):
        assert dry_run, "a read wrote to the cluster"


def namespace():
    return Namespace(StoredCluster(), "storage", TenantPaths("prod", "hooli"), 1, print)


def pods():
    return SimpleNamespace(observe=lambda asked: reading.observe(namespace(), asked))


def facts_of(hosts, name):
    return hosts.observe({name: []}).complete()[name]


def service(active, previous=None):
    return {"active": active, "verified": active, "previous": previous, "edits": []}


def installed(tenant, host, revision, certificate, key, trust, **others):
    usual = {"epoch": 1, "state": "active", "pending": False, "maintenance": False, "secrets_serial": 1}
    usual["fallback"] = {}
    usual |= {"newest_release": MINIO_RELEASE, "directories": LAYOUTS[tenant]["pools"][0]["directories"]}
    tls = {
        "certificate": f"PEM {certificate}",
        "key_digest": key,
        "trust": f"PEM {trust}",
        "tls_protected": True,
    }
    return {"layout": LAYOUTS[tenant], "host": host, "revision": revision} | tls | usual | others


INSTALLED = {
    "local": {
        "acme": installed(
            "acme",
            host="localhost",
            revision=6,
            certificate="3a57f18ce3a8",
            key="79e537f489378f6d15e47fc5680172401a87fc4352f2c5175a7ede837804255a",
            trust="fa640b39dedd",
            secrets_serial=2,
            services={"server": service("d1a7292aa800", previous="351f8f5a386b")},
            fallback={"localhost": "d1a7292aa800"},
        ),
        "globex": installed(
            "globex",
            host="localhost",
            revision=5,
            certificate="d738c7be31fb",
            key="28cc4e6e77a2a85d8ba87e408851c5645894cc9110a5d510f19789d9b0c3a458",
            trust="99f17c0b1c93",
            secrets_serial=2,
            newest_release="2.2.0",
            services={"server": service("904d4aedf510", previous="c5c74dcae043")},
            fallback={"localhost": "c5c74dcae043"},
        ),
    },
    "prod": {
        "initech": installed(
            "initech",
            host="node1",
            revision=5,
            certificate="2aa33fc644e5",
            key="cc2a032aa73aecbc18056763080a78fd7c086d593545e4fdfd240719651f2d78",
            trust="d793d145eedf",
            epoch=3,
            secrets_serial=4,
            pending=True,
            maintenance=True,
            services={"server": service("e6bb851e1c22"), "gateway": service("a439cf662c84")},
        ),
        "legacy": installed(
            "legacy",
            host="node1",
            revision=4,
            certificate="6921ae97a201",
            key="aa677282ac5a94428dfcf82c3f7d17fa4ea6f8e46f326e98872b71f50ef858a6",
            trust="02c119e92904",
            state="stopped",
            services={"server": service("64c3f2019e37")},
        ),
    },
}


@pytest.fixture(autouse=True)
def _no_systemd(monkeypatch):
    """An adopted tenant's host is asked about the unit that it was taken over from."""
    monkeypatch.setattr("playbooks.module_utils.s3fleet_host.takeover.is_back", lambda _: False)


@pytest.mark.parametrize("fleet", INSTALLED)
def test_manifests_open_whole_and_reading_writes_nothing(fleet, tmp_path):
    hosts = host(fleet, tmp_path)
    before = contents(tmp_path)
    assert as_written(facts_of(hosts, "any").tenants, INSTALLED[fleet]) == INSTALLED[fleet]
    assert contents(tmp_path) == before


def test_what_only_the_host_reads_of_a_manifest(tmp_path):
    facts, site = facts_of(host("prod", tmp_path), "node1"), Site("prod", str(tmp_path))
    assert {claim.tenant: claim.ports for claim in facts.claims} == {
        "initech": (443, 9007, 9008),
        "legacy": (9000,),
    }
    initech, legacy = manifest.load(site, "initech"), manifest.load(site, "legacy")
    assert initech["user"] == TenantPaths("prod", "initech").user == "s3f-initech-bb2dc62319"
    assert initech["format_file"] == ".minio.sys/format.json"
    assert initech["mounts"] == {"/disk1/data/initech": "/disk1", "/disk2/data/initech": "/disk2"}
    assert (legacy["user"], legacy["displaced"]) == ("minio-user:minio-group", True)


def test_drive_marks_name_the_slots_that_the_layout_gives(tmp_path):
    facts = facts_of(host("prod", tmp_path), "node1")
    slots = dict(zip(INITECH_DRIVES, ["main/2/1", "main/2/2"], strict=True))
    assert facts.tenants["initech"].layout.slots("node1") == slots
    for directory, slot in slots.items():
        mark = {"fleet": "prod", "tenant": "initech", "id": "1" * 32, "slot": slot}
        assert as_written(facts.directories[directory].mark, mark) == mark


def test_generations_open_whole(tmp_path):
    services = facts_of(host("prod", tmp_path), "node1").tenants["initech"].services
    record = listing("prod/node1.yml")["/etc/s3fleet/prod/initech/gateway/a439cf662c84/generation.json"]
    stored = json.loads(record["text"])
    gateway = {
        "id": "a439cf662c84",
        "settings": {"ports": "443"},
        "lockstep": {},
        "anchors": {"node port": "9007"},
        "links": {
            "server.pem": "../../tls/current/public.crt",
            "server.pem.key": "../../tls/current/private.key",
        },
        "command": stored["command"],
        "check": stored["check"],
        "ports": [443],
        "build": None,
        "trust": "PEM d793d145eedf",
        "front": None,  # which is how it is known to be from version 1
        "reloads_files": True,
    }
    found = services["gateway"].generation("a439cf662c84")
    assert as_written(found, gateway) == gateway
    assert len(found.shown) == 5 and found.shown == stored["shown"]
    found, build = services["server"].generation("e6bb851e1c22"), builds("x86_64", "a" * 64)["x86_64"]
    assert as_written(found.build, build) == build
    assert "MINIO_ROOT_PASSWORD='<secret c683c7a96685>'" in found.shown["env"]
    assert found.settings["S3 region"] == "eu-west-1"
    assert found.lockstep["MINIO_ROOT_PASSWORD"] == "<secret c683c7a96685>"


def test_a_namespace_opens_whole():
    facts = facts_of(pods(), "hooli/main-1")
    expected = installed(
        "hooli",
        host="hooli/main-1",
        revision=3,
        certificate="fa176f5358ef",
        key="20ce984b2bd7ca0d6724503db60474cd753a56004537a24987c796716cac78ae",
        trust="97435b8a61ec",
        epoch=2,
        images={"images.example/minio:1": ["minio", MINIO_RELEASE]},
        services={"server": service("0f1aff2a0679")},
    )
    assert as_written(facts.tenants["hooli"], expected) == expected
    mark = {"fleet": "prod", "tenant": "hooli", "id": "4" * 32, "slot": "main/2/2"}
    assert as_written(facts.directories["/volume2/data"].mark, mark) == mark
    assert namespace().was_made_by_us()


def test_histories_open_whole(tmp_path):
    def entry(tenant, time):
        done = {"command": "deploy", "changes": ["install the server"], "outcome": "done"}
        return {"run": "run1", "operator": "operator@controller", "tenant": tenant, "time": time} | done

    found = host("prod", tmp_path).history(["node1"]).complete()["node1"]
    assert [each.pop("version") for each in found] == [1, 1]
    assert found == [
        entry("initech", "2026-12-25T19:43:53.559+00:00"),
        entry("legacy", "2026-12-25T19:43:53.935+00:00"),
    ]
    assert namespace().history() == [entry("hooli", "2026-12-25T19:43:54.720+00:00")]


@pytest.mark.parametrize(
    ("name", "node"), [("initech", "node1"), ("legacy", "node1"), ("hooli", "hooli/main-0")]
)
def test_upgrading_s3fleet_needs_no_outage(name, node, tmp_path, monkeypatch):
    """Its files may change, and then nodes restart in turn. What they must agree on may not."""
    monkeypatch.setenv("S3FLEET_PASSPHRASE", PASSPHRASE)
    spec = load_spec(V1 / "prod/fleet.yml")
    found = facts_of(pods() if name == "hooli" else host("prod", tmp_path), node).tenants[name]
    layout, secrets = found.layout, SecretStore(spec, pytest.fail).load(name)
    instance = Instance(
        inheriting(spec.tenants[name], secrets),
        layout,
        TenantPaths("prod", name),
        secrets,
        {
            each: layout.cluster.address(each) if layout.cluster else f"192.0.2.{each[-1]}"
            for each in layout.hosts
        },
        dict.fromkeys(layout.nodes, *layout.builds.values()),
        dict.fromkeys(layout.hosts, Build("c" * 64, "x86_64", "caddy", "2.11.2")),
        lazy_mounts=(),
    )
    render = render_pods if layout.cluster else render_tenant
    old, new = (
        found.server.generation(found.server.active),
        render(instance, found.trust)[node, "server"],
    )
    assert old.lockstep and (new.lockstep, new.anchors) == (old.lockstep, old.anchors)
    # But for the one variable that makes writes durable on drives that do not commit renames.
    syncing = render(replace(instance, lazy_mounts=((node, "/"),)), found.trust)[node, "server"]
    assert [variable for variable, _ in syncing.lockstep.items() - old.lockstep.items()] == ["MINIO_FS_OSYNC"]
