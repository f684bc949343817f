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


def test_it_is_pinned_shared_with_new_tenants_and_moved_only_on_request(tmp_path):
    project = LocalProject(tmp_path / "project", "24400-24409", "acme", tools={})
    old, new = (hashlib.sha256(caddy(version)).hexdigest() for version in ("2.11.2", "2.12.0"))
    with serving_channel(tmp_path / "channel") as channel:
        project.env |= {
            "S3FLEET_CONDA_MIRROR": channel.url,
            "XDG_CACHE_HOME": str(tmp_path / "cache"),
            "NO_PROXY": "127.0.0.1",
        }
        channel.publish("caddy", "2.11.2", {"bin/caddy": caddy("2.11.2")})
        project.run("lock")
        assert pins(project) == {"acme": old}

        channel.publish("caddy", "2.12.0", {"bin/caddy": caddy("2.12.0")})
        project.tenants["globex"] = {}
        project.save()
        project.run("lock")
        assert pins(project) == {"acme": old, "globex": old}

        project.run("lock", "--upgrade")
        assert pins(project) == {"acme": new, "globex": new}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (go_program("github.com/rclone/rclone", "golang.org/x/sys\tv0.1.0"), "this is rclone, not Caddy"),
        (caddy("2.9.1"), "releases before 2.11.2"),
    ],
    ids=["another program", "too old"],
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
