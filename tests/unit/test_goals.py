import pytest

from orchestrator.model.errors import Refusal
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


def test_no_rollback_when_only_some_nodes_recorded_the_change_as_verified(changed):
    changed.carry_out(changed.plan()["a"], writes=2)
    server = changed.hosts["n1"].tenants["a"].server
    changed.set_service("n1", "a", verified=server.active, previous=server.verified)
    with pytest.raises(Refusal, match="cut short"):
        going_back("a", changed.observe())


def test_the_epoch_rises_only_with_the_layout(changed):
    epoch = changed.deploy()["a"].record.epoch
    assert changed.plan()["a"].record.epoch == epoch
    changed.edit({"a": {"port": 9500}})
    assert changed.plan()["a"].record.epoch == epoch + 1
