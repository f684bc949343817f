"""What Garage is refused, and how it is laid out and rendered."""

import ast
import tomllib
from dataclasses import replace
from pathlib import Path
from unittest.mock import MagicMock

import pytest

import orchestrator
from orchestrator.engines import ENGINES
from orchestrator.engines.garage.admin import access, heal, roles
from orchestrator.model.errors import Refusal
from orchestrator.model.inventory import Endpoint
from orchestrator.model.layout import Build, release_order
from orchestrator.model.provisioning import CreateBucket
from orchestrator.model.results import Tolerance
from orchestrator.model.spec import BinarySource
from orchestrator.planning.render import render_tenant
from orchestrator.platforms.base import Answers
from orchestrator.probes.probe import Probe
from orchestrator.probes.watch import Unhealthy
from orchestrator.s3.errors import ProbeError, reply_error
from tests.cases.world import ONE, World, pem

GARAGE = ENGINES["garage"]
THREE = {"engine": "garage", "topology": "distributed", "hosts": ["n1", "n2", "n3"], "drives": "/d1"}
CLOUD = {"kubernetes": {"image": "a:1"}, "pools": {"main": {"servers": 3, "volumes": 1, "size": "1Gi"}}}
POOL = {"hosts": ["n1", "n2", "n3"], "drives": "/d1"}


@pytest.mark.parametrize(
    ("keys", "where", "says"),
    [
        ({"buckets": {"logs": {"versioning": True}}}, "logs.versioning", "no `versioning`"),
        ({"buckets": {"logs": {"object_lock": True}}}, "logs.object_lock", "does not enforce it"),
        ({"buckets": {"logs": {"public_read": True}}}, "logs.public_read", "`public_read` needs"),
        ({"users": {"etl": {"policy": "p.json"}}}, "etl.policy", "no `policy`"),
        ({"parity": 1}, "parity", "no `parity`"),
        ({"console": True}, "console", "no `console`"),
        ({"env": {"MINIO_BROWSER": "on"}}, "MINIO_BROWSER", "would ignore"),
        ({"env": {"GARAGE_RPC_SECRET_FILE": "/x"}}, "GARAGE_RPC_SECRET_FILE", "s3fleet manages"),
        ({"root": {"access_key": "admin"}}, "root", "GK and 24"),
        ({"hosts": ["n1", "n2"]}, "hosts", "has only n1, n2"),
        ({**ONE, "drives": "/d{1...4}"}, "drives", "no erasure coding"),
        ({"topology": "cloud-scale", "hosts": None, "drives": None, **CLOUD}, "topology", "cloud-scale"),
        (
            {"hosts": None, "drives": None, "pools": {"a": POOL, "b": {"hosts": "n3", "drives": "/d2"}}},
            "hosts",
            "n3 is in two pools",
        ),
    ],
)
def test_what_garage_cannot_do_is_refused_by_name(tmp_path, keys, where, says):
    statement = '{"Effect": "Allow", "Action": "s3:*", "Resource": "arn:aws:s3:::*"}'
    (tmp_path / "p.json").write_text(f'{{"Version": "2012-10-17", "Statement": [{statement}]}}')
    with pytest.raises(Refusal) as refusal:
        World(tmp_path, {"a": THREE | keys}).lay_out()
    (problem,) = refusal.value.problems
    assert problem.where.endswith(where) and says in problem.problem


def test_defaults_for_another_engine_are_ignored(tmp_path):
    world = World(tmp_path)
    defaults = {"binary": {"path": "minio"}, "env": {"MINIO_X": "1"}, "parity": 1, "console": True}
    world.settings["defaults"] = defaults | {"region": "eu-west-1"}
    world.edit({"a": THREE})
    found = world.spec.tenants["a"]
    assert (found.binary, found.env, found.parity, found.console) == (BinarySource(), {}, None, False)
    assert found.region == "eu-west-1"


@pytest.mark.parametrize(
    ("sizes", "usable"), [((9, 9, 9), 9), ((9, 9, 90), 9), ((9, 9, 9, 9), 12), ((6, 6, 6, 90), 9)]
)
def test_no_host_counts_for_two_copies(tmp_path, sizes, usable):
    hosts = [f"n{number + 1}" for number in range(len(sizes))]
    layout = World(tmp_path, {"a": THREE | {"hosts": hosts}}).lay_out()["a"]
    by_drive = {(host, "/d1/a"): size for host, size in zip(hosts, sizes, strict=True)}
    assert GARAGE.usable_bytes(layout, by_drive) == usable
    assert [GARAGE.tolerance(layout, list(by_drive)[:lost]) for lost in range(3)] == [
        Tolerance(spare, spare) for spare in (1, 0, -1)
    ]


def test_each_node_names_its_peers_and_no_file_shows_a_secret(tmp_path):
    odd = "/d \"1\" 'é' \N{FLOPPY DISK} #"
    world = World(tmp_path, {"a": THREE | {"drives": [odd, "/d2"]}})
    world.addresses["n2"] = "fd00::2"
    instance = world.instance("a", world.lay_out()["a"])
    generations = render_tenant(instance, pem("CA"))
    first, second = (generations[host, "server"] for host in ("n1", "n2"))
    config = tomllib.loads(first.contents["garage.toml"])
    assert [entry["path"] for entry in config["data_dir"]] == [f"{odd}/a/data", "/d2/a/data"]
    assert (config["replication_factor"], config["metadata_fsync"]) == (3, True)
    key = second.contents["env"].partition("S3FLEET_NODE_KEY='")[2][:128]
    assert config["bootstrap_peers"][0] == f"{key[64:]}@[fd00::2]:{instance.layout.ports['rpc']}"
    hidden = [line.split("'")[1] for line in first.contents["env"].splitlines() if line.startswith("GARAGE_")]
    assert len(hidden) == 3 and not any(secret in str(first.shown) for secret in hidden)

    rotated = replace(instance.secrets, root=replace(instance.secrets.root, secret_key="new"))
    after = render_tenant(replace(instance, secrets=rotated), pem("CA"))["n1", "server"]
    assert sum(secret in after.contents["env"] for secret in hidden) == 1  # the metrics token
    assert after.lockstep != first.lockstep


@pytest.mark.parametrize("prefix", ["10.0.0.", "fd00::", "Node-"])
def test_a_roll_waits_for_a_lost_peer_whatever_its_address(tmp_path, monkeypatch, prefix):
    layout = World(tmp_path, {"a": THREE}).lay_out()["a"]
    members = {host: roles.Member(host, host != "n3", True, False, 1, 0) for host in layout.nodes}
    monkeypatch.setattr(roles, "members", lambda _: members)
    monkeypatch.setattr(heal, "lacking_blocks", lambda *_, tries: 0)
    clients = {(h, "server"): MagicMock(endpoint=Endpoint(h, prefix + h[1], 9000)) for h in layout.nodes}
    platform = MagicMock(**{"logs.return_value": Answers()})
    probe = Probe("a", layout, clients, platform, timeout=0, tick=print)
    with pytest.raises(Unhealthy, match=f"cannot use /d1/a of {prefix.lower()}3"):
        probe.without(["n1"]).await_redundancy()
    probe.without(["n3"]).await_redundancy()  # the node that is about to restart need not be seen


def test_an_engine_refuses_the_other_ones_binary():
    for name, engine in ENGINES.items():
        assert [other for other in ENGINES if not engine.build_fault(Build("0", "x86_64", other))] == [name]


def test_releases_are_ordered_by_number():
    assert release_order("2.9.0") < release_order("2.10.0")
    assert release_order("2024-12-18T13-15-44Z") < release_order("2025-01-20T14-49-07Z")


def test_only_an_engines_own_files_compare_its_name():
    root = Path(orchestrator.__file__).parent
    others = [path for path in root.rglob("*.py") if not ENGINES.keys() & path.relative_to(root).parts]
    branches = [
        f"{path.name}:{node.lineno}"
        for path in others
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Compare | ast.Match) and "engine" in ast.dump(node)
        if any(isinstance(part, ast.Constant) and part.value in tuple(ENGINES) for part in ast.walk(node))
    ]
    assert len(others) > 100 and branches == []


@pytest.mark.parametrize(("release", "refused"), [("1.3.0", True), ("2.0.0", False), (None, False)])
def test_a_release_without_the_second_admin_api_is_refused(release, refused):
    assert bool(ENGINES["garage"].build_fault(Build("0", "x86_64", "garage", release))) == refused


@pytest.mark.parametrize(("status", "code"), [(403, "AccessDenied"), (404, "NoSuchBucket")])
def test_a_new_bucket_waits_until_the_clients_own_node_has_heard_of_it(monkeypatch, status, code):
    monkeypatch.setattr(access, "_shared_bucket", MagicMock())
    client, behind = MagicMock(), reply_error(status, code, "", ())
    client.read_setting.side_effect = [behind, None]
    access.apply(client, CreateBucket("logs", False), None)
    client.write_setting.assert_called_once()

    monkeypatch.setattr(access, "_SYNC_SECONDS", 0)
    client.read_setting.side_effect = behind
    with pytest.raises(ProbeError, match=code):
        access.apply(client, CreateBucket("logs", False), None)
