"""What `adopt` reads of a real MinIO's process, drives and admin API. The lab tests add systemd."""

from dataclasses import replace
from pathlib import Path

import pytest

from orchestrator.engines.minio.adoption import reading
from orchestrator.engines.minio.adoption.old_server import OldServer
from orchestrator.engines.minio.adoption.settings import Report
from orchestrator.model.errors import Refusal
from orchestrator.model.keys import Keys
from orchestrator.phases.takeover import copy_program
from orchestrator.platforms.hosts import Hosts
from orchestrator.s3.errors import ProbeError
from playbooks.module_utils.s3fleet_host import dispatch, systemd, unmanaged
from tests.binaries import OLD_MINIO, minio
from tests.minio_server import running_minio, sdk


class InProcess:
    def call(self, requests):
        return {host: dispatch.handle(request) for host, request in requests.items()}


@pytest.mark.full
def test_a_running_server_is_read_and_asked(tmp_path, monkeypatch):
    hosts = Hosts(InProcess(), "test", "")
    with running_minio(tmp_path, OLD_MINIO, pools=(4,), region="eu-west-1") as server:
        pid = server._process.pid
        monkeypatch.setattr(systemd, "show", lambda unit, _: [("MainPID", str(pid))] * ("MainPID" in _))
        monkeypatch.setattr(unmanaged, "_members", lambda main: [Path(f"/proc/{main}")])
        sdk(server.client).config_set("storage_class", {"standard": "EC:1"})
        hook = {"enable": "off", "endpoint": "http://127.0.0.1:1", "queue_dir": str(tmp_path / "queue")}
        sdk(server.client).config_set("audit_webhook:a", hook | {"enable": "on"})

        service = hosts.unmanaged(["n1"], "minio.service")
        nodes = reading.read_nodes(service, ["n1"])
        (pool,), deployment = reading.read_pools(service, nodes, reading.find_hosts(service, nodes))
        node = nodes["n1"]
        assert (pool.directories, pool.set_size) == (tuple(map(str, server.drives)), 4)
        assert (node.settings.root, node.settings.certificate) == (server.secrets.root, server.certificate)
        assert reading.read_report(service, nodes) == Report(1, "eu-west-1", (hook["queue_dir"],))
        OldServer(service.ask, "n1", node).round_trip(deployment)
        with pytest.raises(ProbeError, match="another deployment"):
            OldServer(service.ask, "n1", node).round_trip("other")

        copy_program(
            hosts, {"n0": "/missing", "n1": f"/proc/{pid}/exe"}, node.process.sha256, tmp_path / "copy"
        )
        assert (tmp_path / "copy").read_bytes() == minio(OLD_MINIO).read_bytes()

        for wrong, said in (
            ({"root": Keys("abc", "12345678")}, "rejects"),
            ({"certificate": "x"}, "another cert"),
        ):
            with pytest.raises(Refusal, match=said):
                reading.read_report(service, {"n1": replace(node, settings=replace(node.settings, **wrong))})
