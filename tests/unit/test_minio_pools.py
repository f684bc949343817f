"""Draining and rebalancing, against one real server with two pools."""

from orchestrator.engines.minio.admin.api import call
from tests.minio_server import ADMIN, eventually, running_minio


def test_a_drain_follows_a_rebalance_and_is_never_begun_twice(tmp_path):
    with running_minio(tmp_path, pools=(2, 2)) as server:
        client = server.client
        eventually(lambda: ADMIN.rebalancing(client).state == "idle")
        ADMIN.start_rebalance(client)
        eventually(lambda: ADMIN.rebalancing(client).state == "complete")
        assert [move.state for move in ADMIN.drains(client)] == ["idle", "idle"]

        ADMIN.start_drain(client, 1)
        eventually(lambda: not call(client, "GET", "rebalance/status", {}, None)["stoppedAt"].startswith("0"))
        eventually(lambda: [move.state for move in ADMIN.drains(client)] == ["idle", "complete"])

        def began():
            return call(client, "GET", "pools/list", {}, None)[1]["decommissionInfo"]["startTime"]

        first = began()
        ADMIN.start_drain(client, 1)
        assert began() == first
