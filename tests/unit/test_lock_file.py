import codecs
from dataclasses import replace

import pytest

from orchestrator.model.errors import Refusal
from orchestrator.state.lock_file import Lock, lock_path, read_lock, update_lock, write_lock
from tests.cases.world import FOUR, ONE, World


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path, {"a": {**FOUR, "gateway": {"hosts": "edge"}}, "b": ONE})
    world.deploy()
    write_lock(world.spec, Lock(world.lock, world.deployed))
    return world


@pytest.mark.parametrize(("start", "newline"), [(b"", b"\n"), (codecs.BOM_UTF8, b"\n"), (b"", b"\r\n")])
def test_round_trip_however_it_was_saved(world, start, newline):
    path = lock_path(world.spec)
    path.write_bytes(start + path.read_bytes().replace(b"\n", newline))
    assert read_lock(world.spec) == Lock(world.lock, world.deployed)


def test_the_order_of_tenants_makes_no_diff(world):
    before = lock_path(world.spec).read_bytes()
    write_lock(world.spec, Lock(dict(reversed(world.lock.items())), world.deployed))
    assert lock_path(world.spec).read_bytes() == before


def test_a_run_leaves_what_arrived_while_it_ran(world):
    read = Lock({"a": world.lock["a"]})  # before b was pulled
    moved = replace(world.lock["a"], ports={"s3": 9050})
    update_lock(world.spec, read, Lock({"a": moved}))
    assert read_lock(world.spec) == Lock({"a": moved, "b": world.lock["b"]}, {"b": world.deployed["b"]})


def test_no_file_is_no_tenants(tmp_path):
    assert read_lock(World(tmp_path).spec) == Lock()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (' "tenants"', '<<<<<<< HEAD\n "tenants"', "perhaps by a merge"),
        ('"version": 2', '"version": 3', "from a newer s3fleet"),
        ('"version": 2', '"other": 1', "not an s3fleet lock file"),
        ('"s3": 9001', '"s3": "x"', "damaged at tenants.a.ports.s3"),
        ('"s3"', '"s4"', "damaged at tenants.a"),
        ('"engine": "minio"', '"engine": "other"', "damaged at tenants.a.engine"),
        ('"version": 2', '"version": true', "not an s3fleet lock file"),
        ('"version": 2', '"version": 0', "not an s3fleet lock file"),
        ('"a": {', '"../a": {', r"damaged at tenants\.\.\./a"),
        ('"name": "main"', '"name": "Main pool"', "damaged at tenants.a.pools"),
        ('"order": []', '"order": [99]', "damaged at tenants.a.pools"),
        ('"directories": [', '"directories": ["/a/../etc",', "damaged at tenants.a.pools"),
        ('"directories": [', '"directories": ["data",', "damaged at tenants.a.pools"),
        ('"hosts": [', '"hosts": ["twice", "twice",', "damaged at tenants.a.pools"),
        ('"former_hosts": []', r'"former_hosts": ["one\ntwo"]', "damaged at tenants.a "),
        ('"region": "', r'"region": "one\n', "damaged at tenants.a.deployed"),
        ('"parity": 0', '"parity": 1', "damaged at tenants.b.parity"),
        ('"s3": 9001', '"s3": 90001', "damaged at tenants.a.ports"),
        ('"sha256": "', '"sha256": "../', "damaged at tenants.a.builds"),
    ],
)
def test_damage_is_refused(world, old, new, words):
    path = lock_path(world.spec)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(Refusal, match=words):
        read_lock(world.spec)


def test_the_lock_of_another_fleet_is_refused(world):
    with pytest.raises(Refusal, match="belongs to fleet prod, and the spec says test"):
        read_lock(replace(world.spec, name="test"))
