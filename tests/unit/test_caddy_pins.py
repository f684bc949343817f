"""`tools.caddy` is pinned as the servers are. `lock` starts nothing, so the programs only look real."""

import hashlib
import json
import platform

import pytest

from orchestrator.binaries.identify import identify
from tests import binaries
from tests.conda_channel import serving_channel
from tests.driver import LocalProject
from tests.unit.test_binaries import elf

CPU = platform.machine()


def go_program(main, dependency):
    modules = f"\nmod\t{main}\t(devel)\t\ndep\t{dependency}\th1:\n"
    return elf(62 if CPU == "x86_64" else 183, modules.encode())


def caddy(version):
    return go_program("caddy", f"github.com/caddyserver/caddy/v2\tv{version}")


def pins(project):
    tenants = json.loads((project.folder / "fleet.lock").read_text())["tenants"]
    return {name: tenant["caddy_builds"][CPU]["sha256"] for name, tenant in tenants.items()}


def digest(version):
    return hashlib.sha256(caddy(version)).hexdigest()


@pytest.fixture
def project(tmp_path):
    project = LocalProject(tmp_path / "project", "24400-24409", "acme", tools={})
    with serving_channel(tmp_path / "channel") as channel:
        project.env |= {
            "S3FLEET_CONDA_MIRROR": channel.url,
            "XDG_CACHE_HOME": str(tmp_path / "cache"),
            "NO_PROXY": "127.0.0.1",
        }
        project.publish = lambda version: channel.publish("caddy", version, {"bin/caddy": caddy(version)})
        project.publish("2.11.2")
        yield project


def test_it_is_pinned_shared_with_new_tenants_and_moved_only_on_request(project):
    project.spec["tools"] = {"caddy": {"conda": "2.11"}}
    project.save()
    old, new = digest("2.11.2"), digest("2.11.3")
    project.run("lock")
    assert pins(project) == {"acme": old}

    project.publish("2.11.3")
    project.tenants["globex"] = {}
    project.save()
    project.run("lock")
    assert pins(project) == {"acme": old, "globex": old}

    project.run("lock", "--upgrade")
    assert pins(project) == {"acme": new, "globex": new}


def test_the_default_is_the_release_that_the_tests_run(project):
    project.publish("2.11.4")
    project.publish("2.12.0")
    for flags in ([], ["--upgrade"]):
        project.run("lock", *flags)
        assert pins(project) == {"acme": digest(binaries.CADDY)}


def test_a_default_that_was_pinned_to_a_lossy_release_is_pinned_anew(project):
    project.run("lock")
    lock = project.folder / "fleet.lock"
    lock.write_text(lock.read_text().replace("2.11.2", "2.11.4").replace(digest("2.11.2"), digest("2.11.4")))
    assert pins(project) == {"acme": digest("2.11.4")}
    project.run("lock")
    assert pins(project) == {"acme": digest("2.11.2")}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (go_program("github.com/rclone/rclone", "golang.org/x/sys\tv0.1.0"), "this is rclone, not Caddy"),
        (caddy("2.9.1"), "releases before 2.11.2"),
        (caddy("2.11.4"), "drop the metadata"),
        (caddy("2.12.0"), "drop the metadata"),
    ],
    ids=["another program", "too old", "lossy", "later still"],
)
def test_a_file_that_would_not_do_is_refused(tmp_path, content, words):
    project = LocalProject(tmp_path, "24400-24409", "acme", tools={"caddy": {"path": "./caddy"}})
    (tmp_path / "caddy").write_bytes(content)
    [error] = project.run("lock", "--json", code=2).json["errors"]
    assert error["where"].endswith("tools.caddy") and words in error["problem"]
    assert not (tmp_path / "fleet.lock").exists()


def test_the_real_one_says_what_it_is():
    found = identify(binaries.caddy())
    assert (found.product, found.release) == ("caddy", binaries.CADDY)
