import pytest

from orchestrator.model.errors import Refusal
from orchestrator.model.orders import Services
from orchestrator.planning.converge.steps import converge
from orchestrator.planning.durability import unsynced_drives
from orchestrator.planning.goals import going_back
from tests.cases.world import FOUR, World


@pytest.fixture
def changed(tmp_path):
    world = World(tmp_path, {"a": FOUR})
    world.deploy()
    world.edit({"a": {"env": {"MINIO_X": "1"}}})
    return world


def test_an_automatic_rollback_never_undoes_a_verified_change(changed):
    changed.deploy()
    assert going_back("a", changed.observe(), unverified_only=True).generations == changed.running("a")


@pytest.mark.parametrize("variable", ["MINIO_X", "GOGC"])
def test_a_rollback_reaches_the_nodes_that_had_recorded_the_change_as_verified(changed, variable):
    before = changed.running("a")
    changed.edit({"a": {"env": {variable: "1"}}})
    plan = changed.plan()["a"]
    changed.carry_out(plan, writes=2)
    server = changed.hosts["n1"].tenants["a"].server
    changed.set_service("n1", "a", verified=server.active, previous=server.verified)
    changed.set_installed("n1", "a", pending=False)
    staged, had = (
        plan.steps[0].orders["n2"][Services].stage["server"],
        changed.hosts["n2"].tenants["a"].server,
    )
    generations = {**had.generations, staged.id: staged}
    changed.set_service("n2", "a", active=staged.id, running=staged.id, generations=generations)
    changed.set_installed("n2", "a", fallback=changed.hosts["n1"].tenants["a"].fallback)
    assert going_back("a", changed.observe()).generations == before


@pytest.mark.parametrize("variable", ["MINIO_X", "GOGC"])
@pytest.mark.parametrize("only", [["n1"], None])
def test_a_rollback_that_was_cut_short_is_finished_and_not_undone(changed, variable, only):
    before = changed.running("a")
    changed.edit({"a": {"env": {variable: "1"}}})
    changed.deploy()
    after = changed.running("a")

    def roll_back(**cut):
        changed.carry_out(converge(going_back("a", changed.observe()), changed.observe(), set()), **cut)

    roll_back(writes=1, only=only)
    assert going_back("a", changed.observe(), unverified_only=True).generations == after
    roll_back()
    assert changed.running("a") == before != after
    with pytest.raises(Refusal, match="undone already"):
        roll_back()


def test_a_rollback_never_brings_back_what_a_deploy_has_undone(changed):
    changed.deploy()
    changed.edit({"a": {"env": {}}})
    changed.deploy()
    with pytest.raises(Refusal, match="undone already"):
        going_back("a", changed.observe())


def test_the_epoch_rises_only_with_the_layout(changed):
    epoch = changed.deploy()["a"].record.epoch
    assert changed.plan()["a"].record.epoch == epoch
    changed.edit({"a": {"port": 9500}})
    assert changed.plan()["a"].record.epoch == epoch + 1


@pytest.mark.parametrize(("durability", "found"), [("strict", ["/d1/a on n2"]), ("relaxed", [])])
def test_a_drive_that_stops_committing_renames_is_found_until_the_next_deploy(tmp_path, durability, found):
    world = World(tmp_path, {"a": {**FOUR, "drives": "/d1", "durability": durability}})
    world.deploy()
    world.set_drive("n2", "/d1/a", syncs_renames=False)
    assert unsynced_drives("a", world.lock["a"], world.observe()) == found
    world.deploy()
    assert unsynced_drives("a", world.lock["a"], world.observe()) == []
