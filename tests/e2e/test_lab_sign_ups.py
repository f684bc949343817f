"""Sign-up scripts that each write one tenant's file, run from an installed wheel."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.driver import Project, read_until, s3_client
from tests.lab.project import standalone

pytestmark = [pytest.mark.lab, pytest.mark.full]
CUSTOMER = {"buckets": {"files": {}}, "users": {"app": {"read_write": ["files"]}}}


@pytest.fixture
def project(wheel_program, lab_project):
    lab_project.program = wheel_program
    lab_project.spec["include"] = "customers"
    lab_project.spec["defaults"] |= standalone("lab")
    del lab_project.spec["tenants"]
    lab_project.save()
    return lab_project


def sign_up(project, name, **keys):
    project.write_tenant(name, CUSTOMER | keys)
    project.run("deploy", "-t", name, "--yes", "--wait", "1200")
    found = project.credentials(name, "--user", "app")
    s3_client(found).put_object(Bucket="files", Key="owner", Body=name.encode())
    return found


@pytest.mark.timeout(1800)
def test_twenty_at_once_all_succeed_beside_broken_files(project):
    broken = {"empty": "", "half": "buckets: {fi", "lost": "hosts: pt99"}
    for name, text in broken.items():
        project.write_tenant(name, text)
    project.env["S3FLEET_PASSPHRASE"] = None  # so the first of them generates it
    names = [f"c{number:02}" for number in range(20)]
    with ThreadPoolExecutor(len(names)) as pool:
        keys = dict(zip(names, pool.map(lambda name: sign_up(project, name), names), strict=True))
    assert len({each["endpoint"] for each in keys.values()}) == 20
    for name, each in keys.items():
        assert s3_client(each).get_object(Bucket="files", Key="owner")["Body"].read() == name.encode()
    assert list(json.loads((project.folder / "fleet.lock").read_text())["tenants"]) == names

    # A running tenant's file is damaged, and a new one asks for the place of another.
    project.write_tenant("c00", "users: [")
    address, port = keys["c19"]["endpoint"].removeprefix("https://").split(":")
    host = next(host for host in project.hosts if project.lab.address(host) == address)
    project.write_tenant("a-clash", {"hosts": host, "port": port})
    whole = project.deploy(code=2).json  # as nothing else had to change
    skipped = {*broken, "c00", "a-clash"}
    assert {name: each["result"] for name, each in whole["tenants"].items()} == {
        **dict.fromkeys(names, "unchanged"),
        **dict.fromkeys(skipped, "skipped"),
    }
    assert {each["where"].partition(".yml:")[0] for each in whole["errors"]} == {
        f"customers/{n}" for n in skipped
    }
    entry = project.run("status", "-t", "c00", "--json").json["tenants"]["c00"]
    assert (entry["state"], entry["in_spec"]) == ("healthy", True) and "c00.yml:1" in entry["warnings"][0]

    (project.folder / "customers").rename(project.folder / "away")
    assert "cannot be read" in project.deploy(code=2).err


def test_another_controller_waits_for_the_hosts_leases(project, tmp_path):
    (project.folder / "customers").mkdir()
    other = Project(tmp_path / "other", program=project.program)
    shutil.copytree(project.folder, other.folder, dirs_exist_ok=True)
    other.spec = project.spec
    for name in ("slow", "late"):
        (project if name == "slow" else other).write_tenant(name, CUSTOMER | {"hosts": "pt1"})
    # Its server cannot be reached, so the first run keeps the lease until the rule goes.
    with project.start("deploy", "--yes", "--timeout", "600") as first:
        with project.lab.firewall("pt1", "tcp dport 9500 reject with tcp reset"):
            read_until(first, "installing", [])
            (error,) = other.run("deploy", "--yes", "--wait", "4", "--json", code=2).json["errors"]
            assert (error["where"], error["code"]) == ("pt1", "busy") and "waited for 4 s" in error["fix"]
            second = other.start("deploy", "--yes", "--wait", "600", "--json")
            read_until(second, "Waiting", [])
            other.write_tenant("late", CUSTOMER | {"hosts": "pt1", "region": "after-the-wait"})
        assert first.wait() == 0, first.stderr.read()
    out, err = second.communicate()
    assert second.returncode == 0, err
    assert json.loads(out)["tenants"]["late"]["endpoint"].endswith(":9501")
    assert other.credentials("late")["region"] == "after-the-wait"
