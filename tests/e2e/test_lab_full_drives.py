"""The drives of distributed tenants fill, together and one at a time."""

import random
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError

from tests import binaries
from tests.driver import s3_client
from tests.lab.project import distributed, eventually

pytestmark = [pytest.mark.lab, pytest.mark.full]

MIB = 2**20
THREE = ["pt1", "pt2", "pt3"]


@pytest.fixture(scope="module")
def garage():
    return {"engine": "garage", "binary": {"path": str(binaries.garage())}}


def body_of(key):
    return random.Random(key).randbytes(2 * MIB)


def put(client):
    """The new key, or None after a 507."""
    key = uuid.uuid4().hex
    try:
        client.put_object(Bucket="files", Key=key, Body=body_of(key))
    except ClientError as error:
        if error.response["ResponseMetadata"]["HTTPStatusCode"] != 507:
            raise
        return None
    return key


def until_refused(client):
    keys = []
    while key := put(client):
        keys.append(key)
        assert len(keys) < 150, "it acknowledges more than the drives hold"
    return keys


def clients_of(project):
    keys = project.credentials("acme")
    return [s3_client(keys, endpoint) for endpoint in keys["endpoints"]]


def reads_back(client, keys):
    return all(client.get_object(Bucket="files", Key=key)["Body"].read() == body_of(key) for key in keys)


def test_three_garage_nodes_fill_together_and_lose_nothing(lab, lab_project, garage):
    project, users = lab_project, {"app": {"read_write": ["files"]}}
    acme = distributed(THREE, "/disk{1...2}/data", buckets={"files": {}}, users=users, **garage)
    project.tenants["acme"] = acme
    project.deploy()
    clients, user = clients_of(project), s3_client(project.credentials("acme", "--user", "app"))
    stored = [put(client) for client in clients]

    # One drive of another node, which Garage's own figures would hide in that node's sum.
    with lab.filled("pt3", "/disk2"):
        assert [put(client) for client in clients] == [None] * 3
        assert project.state("acme") == "read-only"
        server = f"$(pgrep -P {project.pids('acme')['pt3']})"
        with lab.altered("pt3", f"kill -STOP {server}", f"kill -CONT {server}"):
            stored.append(eventually(lambda: put(clients[0]), 20))
    stored += [eventually(lambda: put(client)) for client in clients]  # noqa: B023

    with lab.all_filled(THREE, "/disk1", leaving=110 * MIB):
        with ThreadPoolExecutor(9) as pool:
            stored += [key for keys in pool.map(until_refused, clients * 3) for key in keys]
        stored += until_refused(clients[0])
        assert len(stored) > 40
        assert all(reads_back(client, stored) for client in clients)
        assert set(project.everywhere("find /disk*/data/acme/data -type f -empty", THREE).values()) == {""}
        assert project.state("acme") == "read-only"
        del acme["users"]
        project.deploy(code=1)
        with pytest.raises(ClientError, match="AccessDenied"):
            user.list_objects_v2(Bucket="files")
        clients[1].delete_object(Bucket="files", Key=stored.pop())
    assert all(map(put, clients))
    assert project.state("acme") == "healthy"


def test_minio_writes_past_one_full_node_and_keeps_the_reserve_of_the_rest(lab, lab_project):
    project = lab_project
    project.tenants["acme"] = distributed(buckets={"files": {}})
    project.deploy()
    clients = clients_of(project)
    with lab.filled("pt1", "/disk1"):
        stored = [put(client) for client in clients]
        assert all(stored)
        with lab.filled("pt2", "/disk1", leaving=70 * MIB):
            stored += until_refused(clients[3])
            eventually(lambda: not any(map(put, clients)), 20)
            free = lab.ssh("pt2", "df --output=avail -B1 /disk1 | tail -1").stdout
            assert int(free) > 10 * MIB
            assert reads_back(clients[0], stored)
