"""`migrate` between tenants that only SSH reaches."""

import pytest

from tests.awkward_objects import MIB, Bucket
from tests.lab.project import standalone
from tests.lab.reaching import Reach

pytestmark = [pytest.mark.lab, pytest.mark.full]


def test_objects_move_through_a_bastion(lab, lab_project):
    inner, gate = lab.address("pt2"), lab.address("pt5")
    route = f"Host inner\n HostName {inner}\n Port 2222\n ProxyJump gate\nHost gate\n HostName {gate}\n"
    reach = Reach(lab, lab_project.folder)
    reach.write({"inner": ""}, route)
    with reach.known_hosts.open("a") as file:
        file.write(f"[{inner}]:2222 {reach.host_key(1)}\n")
    lab_project.spec |= {"inventory": "hosts.ini", "known_hosts": "known_hosts"}
    lab_project.tenants.update(old=standalone("inner", port=9560), new=standalone("inner", port=9561))
    with reach.second_sshd(1):
        lab_project.deploy()
        source, copy = (Bucket(lab_project.credentials(name), "far") for name in ("old", "new"))
        source.create().fill(60)
        source.put_parts("parts", [6 * MIB, 5 * MIB, 1])
        with lab.firewall("pt2", f'iifname "eth0" ip saddr != {gate} tcp dport {{ 2222, 9560, 9561 }} drop'):
            assert "Copied 61 objects" in lab_project.run("migrate", "old", "new", "--yes").out
    assert copy.contents() == source.contents()
