"""What the plan says about room, and about the loss of a zone."""

import pytest

from orchestrator.planning.layout.capacity import outlook, room_left, zone_losses
from tests.cases.world import FOUR, GIB, World

MAIN = {"hosts": FOUR["hosts"], "drives": "/d1"}


def outlook_of(world):
    found = outlook(world.lay_out()["a"], world.observe())
    return found.usable_bytes, found.tolerated_host_failures.writes, found.tolerated_host_failures.reads


def test_a_pool_adds_its_room_after_parity_and_may_lower_the_tolerance(tmp_path):
    world = World(tmp_path, {"a": {"topology": "distributed", "pools": {"main": MAIN}}})
    world.deploy()
    assert outlook_of(world) == (2 * GIB, 1, 2)
    world.edit({"a": {"pools": {"main": MAIN, "extra": {"hosts": ["n5", "n6"], "drives": "/d{1...4}"}}}})
    assert outlook_of(world) == (8 * GIB, 0, 0)


def test_the_smallest_drive_sets_the_pace(tmp_path):
    world = World(tmp_path, {"a": FOUR})
    world.set_drive("n1", "/d1/a", total_bytes=100 * GIB)
    world.set_drive("n2", "/d1/a", total_bytes=GIB // 2)
    assert outlook_of(world)[0] == GIB


def test_drives_on_one_filesystem_count_it_once(tmp_path):
    world = World(tmp_path, {"a": {**FOUR, "drives": ["/d1/x", "/d1/y"]}})
    assert outlook_of(world)[0] == 2 * GIB


@pytest.mark.parametrize(
    ("seen", "room"),
    [
        ({"free_bytes": GIB // 8}, GIB // 4),  # filled since the server looked
        ({"free_bytes": GIB}, GIB),
        ({"free_bytes": 0, "total_bytes": 0}, GIB),  # a pod's, which only its server sees
    ],
)
def test_the_room_for_a_drain_is_the_lesser_of_what_host_and_server_see(tmp_path, seen, room):
    world = World(tmp_path, {"a": FOUR})
    world.set_drive("n2", "/d1/a", **seen)
    layout = world.lay_out()["a"]
    assert room_left(layout, world.observe(), dict.fromkeys(layout.pools[0].drives, GIB // 2)) == room


def test_the_room_for_a_drain_counts_a_shared_filesystem_once(tmp_path):
    world = World(tmp_path, {"a": {**FOUR, "drives": ["/d1/x", "/d1/y"]}})
    layout = world.lay_out()["a"]
    assert room_left(layout, world.observe(), dict.fromkeys(layout.pools[0].drives, GIB)) == 2 * GIB


@pytest.mark.parametrize(
    ("zones", "losses"),
    [
        ("wxyz", dict.fromkeys("wxyz", "read-write")),
        ("xxyz", {"x": "read-only", "y": "read-write", "z": "read-write"}),
        ("xxxz", {"x": "down", "z": "read-write"}),
        (["x", "y", "z", None], {}),
    ],
)
def test_the_loss_of_each_zone(tmp_path, zones, losses):
    world = World(tmp_path, {"a": FOUR})
    world.zones.update(zip(FOUR["hosts"], zones, strict=True))
    assert zone_losses(world.lay_out()["a"], world.inventory) == losses
