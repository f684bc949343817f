"""The erasure arithmetic against what a real server chooses when it is left to."""

import json

import pytest
import urllib3

from orchestrator.engines.minio import erasure
from orchestrator.model.layout import Pool
from tests.minio_server import running_minio


@pytest.mark.full
@pytest.mark.parametrize("drives", [3, 4, 7, 18, 28])  # each default parity, then several sets
def test_the_server_forms_the_planned_sets_with_the_planned_quorum(tmp_path, drives):
    with running_minio(tmp_path, pools=(drives,)) as server:
        trusting = urllib3.PoolManager(ca_cert_data=server.secrets.authority.certificate)
        health = trusting.request("GET", f"{server.endpoint.url}/minio/health/cluster")
    formats = {str(d): json.loads((d / ".minio.sys/format.json").read_text())["xl"] for d in server.drives}
    size = erasure.set_size(drives)
    sets = Pool("main", ("node1",), tuple(formats), size).sets
    planned = [[formats[drive]["this"] for _, drive in each] for each in sets]
    assert all(found["sets"] == planned for found in formats.values())
    parity = erasure.default_parity(size)
    assert int(health.headers["X-Minio-Write-Quorum"]) == size - parity + (size == 2 * parity)
