"""A roll leaves every drive with all that was written, though it does not heal the whole tenant."""

import base64
import io
import tarfile
from concurrent.futures import ThreadPoolExecutor
from signal import SIGKILL

import pytest

from tests.driver import s3_client
from tests.lab.load import BUCKET, Load
from tests.lab.project import NODES, distributed, eventually
from tests.missed_writes import Writes, uneven

pytestmark = [pytest.mark.lab, pytest.mark.full]

# The service waits before it stops and before it starts, each time until a file goes.
PAUSES = """
mkdir /etc/systemd/system/{unit}.d
cat >/etc/systemd/system/{unit}.d/pauses.conf <<'END'
[Service]
ExecStop=+/bin/sh -c 'touch /run/stopping; while [ -e /run/stopping ]; do sleep 0.1; done'
ExecStartPre=+/bin/sh -c 'touch /run/starting; while [ -e /run/starting ]; do sleep 0.1; done'
END
rm -f /run/stopping /run/starting
systemctl daemon-reload
"""
# Only the names of the parts matter, and the server may remove a file meanwhile.
PACK = """
cd {drive}
find * .minio.sys/config .minio.sys/buckets -name xl.meta | tar c --ignore-failed-read -T - | base64 -w0
echo; find * -name 'part.*'
"""


def differences(project, disks):
    drives = []
    for disk in disks:
        for text in project.everywhere(PACK.format(drive=f"/disk{disk}/data/acme"), NODES).values():
            packed, *parts = text.splitlines()
            with tarfile.open(fileobj=io.BytesIO(base64.b64decode(packed))) as tar:
                drives.append(
                    {each.name: tar.extractfile(each).read() for each in tar} | dict.fromkeys(parts)
                )
    return uneven(drives)


def deployed(project, drives):
    project.tenants["acme"] = distributed(drives=drives, buckets={BUCKET: {}})
    project.deploy()
    keys = project.credentials("acme")
    project.everywhere(PAUSES.format(unit=project.unit("acme")), NODES)
    return keys, [s3_client(keys, endpoint, read_timeout=60) for endpoint in keys["endpoints"]]


def test_a_roll_under_a_mixed_load_leaves_all_drives_alike(lab, lab_project):
    project = lab_project
    keys, nodes = deployed(project, "/disk{1...2}/data")
    scenes = [Writes(nodes[0], host) for host in NODES]
    # The heal of the configuration runs on into the newest buckets for a moment. It must not get further.
    nodes[0].create_bucket(Bucket="ballast")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: nodes[n % 4].put_object(Bucket="ballast", Key=str(n)), range(600)))
    load = Load.failing_over(keys)

    def await_pause(host, name):
        eventually(lambda: rolling.done() or project.holds(host, f"test -e /run/{name}"))
        assert not rolling.done(), rolling.result().text

    with load.running("a roll that heals what was written"), ThreadPoolExecutor(1) as pool:
        rolling = pool.submit(project.run, "restart", "acme", "--yes")
        try:
            for number, host in enumerate(NODES):
                other = (number + 1) % len(NODES)
                await_pause(host, "stopping")
                if number:  # its part missed the last node, which has been healed since
                    scenes[number - 1].afterwards(nodes[other])
                lab.ssh(host, "rm /run/stopping")
                await_pause(host, "starting")
                scenes[number].while_away(nodes[other])
                if number:  # the front has these wait until the first node is back
                    scenes[number].change_locks(nodes[other])
                through = keys | {"endpoint": keys["endpoints"][other]}
                assert (
                    project.mc(through, "admin", "user", "add", "t", "app", f"secret-of-{host}").returncode
                    == 0
                )
                lab.ssh(host, "rm /run/starting")
        finally:
            unpause(project)
        assert "healing every object" not in rolling.result().text
    scenes[0].change_locks(nodes[0])
    assert differences(project, (1, 2)) == set()
    for scene in scenes:
        scene.check_served(nodes[0])
    load.check_nothing_lost()


def unpause(project):
    script = f"rm -rf /etc/systemd/system/{project.unit('acme')}.d; systemctl daemon-reload"
    project.everywhere(f"{script}; rm -f /run/stopping /run/starting", NODES)


def test_the_rerun_of_a_killed_roll_heals_what_it_has_no_record_of(lab, lab_project):
    project = lab_project
    _, nodes = deployed(project, "/disk1/data")
    nodes[1].put_object(Bucket=BUCKET, Key="key", Body=b"old")
    with project.midway("restart", "acme", "--yes", after="restarting pt1") as process:
        eventually(lambda: project.holds("pt1", "rm /run/stopping"))
        eventually(lambda: project.holds("pt1", "test -e /run/starting"))
        nodes[1].put_object(Bucket=BUCKET, Key="key", Body=b"new")
        process.send_signal(SIGKILL)
    assert differences(project, (1,)) == {f"{BUCKET}/key"}
    unpause(project)
    project.deploy()
    assert differences(project, (1,)) == set()
