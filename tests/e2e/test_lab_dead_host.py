"""`status` names a dead host and no other, and waits for one that is only slow."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import BotoCoreError, ClientError

from tests import binaries
from tests.driver import s3_client
from tests.edge import DOMAIN
from tests.lab.project import NODES, LabProject, distributed, eventually, standalone
from tests.lab.reaching import Reach

pytestmark = [pytest.mark.lab, pytest.mark.full]
GIVEN_UP = "neither SSH nor any server"


@pytest.fixture(scope="module")
def project(lab, lab_programs, tmp_path_factory):
    """pt4 is a node of two tenants and the only one of a third, and is reached through pt5, as pt3 is."""
    with lab.inside(), LabProject(lab, tmp_path_factory.mktemp("dead"), "dead") as project:
        hosts = {host: f"ansible_host={lab.address(host)}" for host in lab.hosts}
        behind = f"Host {lab.address('pt3')} {lab.address('pt4')}\n ProxyJump {lab.address('pt5')}\n"
        Reach(lab, project.folder).write(hosts, behind)
        project.spec |= {"inventory": "hosts.ini", "known_hosts": "known_hosts"}
        project.spec["edge"] = {"hosts": "pt5", "domain": DOMAIN}
        garage = {"engine": "garage", "binary": {"path": str(binaries.garage())}}
        project.tenants.update(
            acme=distributed(gateway={"hosts": "pt5"}, buckets={"logs": {}}, publish=True),
            globex=distributed(["pt2", "pt3", "pt4"], **garage),
            lone=standalone("pt4", **garage),
        )
        project.deploy()
        yield project


def read_through(project, hosts):
    """As clients would. It is from a read that a node learns the last of its peer's death."""
    keys = project.credentials("acme")

    def read(host):
        s3 = s3_client(keys, keys["endpoints"][NODES.index(host)], read_timeout=60)
        with contextlib.suppress(BotoCoreError, ClientError):
            s3.get_object(Bucket="s3fleet-probe", Key="witness/plain")["Body"].read()

    with ThreadPoolExecutor() as pool:
        list(pool.map(read, hosts))


def await_health(project):
    eventually(lambda: project.run("status", code=None).code == 0)


@pytest.mark.parametrize("host", ["pt2", "pt4"], ids=["direct", "behind a bastion"])
def test_only_the_dead_host_is_named_before_and_after_its_peers_give_up_on_it(lab, project, host):
    def is_proved():
        status = project.run("status", "--json", code=1).json
        assert {error["where"].rpartition(" on ")[2] for error in status["errors"]} == {host}
        assert GIVEN_UP in status["errors"][0]["problem"]
        states = {name: tenant["state"] for name, tenant in status["tenants"].items()}
        assert states == {
            "acme": "degraded",
            "globex": "degraded",
            "lone": "unknown" if host == "pt4" else "healthy",
        }
        for tenant in status["tenants"].values():
            assert {name for name, node in tenant["nodes"].items() if node["state"] != "up"} <= {host}
        assert status["tenants"]["acme"]["spare_hosts"] == {"writes": 0, "reads": 1}
        if stalled := any("were not all checked" in warning for warning in status["warnings"]):
            read_through(project, set(NODES) - {host})
        return not stalled

    await_health(project)
    with lab.partitioned(host, controller=True, peers=True):
        eventually(is_proved)


@pytest.mark.parametrize("host", ["pt2", "pt4", "pt5"], ids=["direct", "behind a bastion", "the bastion"])
def test_a_host_whose_sshd_is_slow_is_waited_for(lab, project, host):
    await_health(project)
    signal = "systemctl kill --kill-who=main ssh -s"
    lab.ssh(host, f"systemd-run -q sh -c 'sleep 7; {signal} CONT'; {signal} STOP")
    project.run("status")
