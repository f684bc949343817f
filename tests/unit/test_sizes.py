"""From a tenant's size to its volumes. The real mkfs and resize2fs say what a volume holds."""

import re
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.model.errors import Refusal
from orchestrator.model.health import RESERVE
from orchestrator.model.layout import Layout, Pool
from orchestrator.model.results import TenantStatus
from orchestrator.model.spec import EnvValue, Tenant
from orchestrator.planning.render import render_tenant
from orchestrator.planning.sizes import MIB, capacity, journal_mib, with_size
from orchestrator.planning.volume_status import assess_encryption
from orchestrator.platforms.kubernetes.planning.layout import lay_out_clusters
from playbooks.module_utils.s3fleet_host import volume, volumes
from tests.cases.world import GIB, ONE, World


def sized(size, engine="minio", hosts=1, set_size=1, parity=0, held=None):
    pool = Pool("main", tuple(f"n{number}" for number in range(hosts)), ("/d",), set_size)
    layout = held or Layout("id", engine, "distributed", (pool,), parity)
    return with_size(Tenant("a", "distributed", (), engine, size=size), layout, held)


SHAPES = [("minio", 1, 1, 0), ("minio", 4, 4, 2), ("minio", 16, 16, 2), ("minio", 32, 16, 4)]
SHAPES += [("garage", 1, 1, 0), ("garage", 3, 3, 2), ("garage", 7, 3, 2)]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sampled_from(SHAPES), st.integers(2 * GIB, 2**50), st.floats(1.02, 50))
def test_the_shares_add_up_to_the_size_and_grow_with_it(shape, size, factor):
    first = sized(size, *shape)
    assert size <= capacity(first, first.pools) <= size + 64
    assert sized(size, *shape, held=first) == first
    grown = sized(int(size * factor), *shape, held=first)
    assert grown.pools[0].volume_size >= first.pools[0].volume_size
    assert sized(size, *shape, held=grown).pools == first.pools


def room_in(image):
    """What uploads may take of it."""
    facts = dict(re.findall(r"(.+): +(\d+)\n", volume.run("dumpe2fs", "-h", image)))
    blocks, free = int(facts["Block count"]), int(facts["Free blocks"])
    available = (free - min(blocks // 50, 4096)) * 4096  # the kernel keeps the rest
    return available - max(RESERVE["least_bytes"], free * 4096 * RESERVE["share"])


@pytest.mark.parametrize("mib", [64, 91, 100, 215, 1000, 30_000])
def test_a_volume_has_room_for_its_share_and_so_it_has_once_it_has_grown(tmp_path, mib):
    first, image = sized(mib * MIB), tmp_path / "image"
    (pool,), (grown,) = first.pools, sized(3 * mib * MIB, held=first).pools
    subprocess.run(["truncate", "-s", str(pool.volume_size), image], check=True)
    volume.run("mkfs.ext4", *volumes._FORMAT, "-J", f"size={journal_mib(pool.allowance)}", image)
    assert 1.02 <= room_in(image) / pool.allowance <= 1.15
    subprocess.run(["truncate", "-s", str(grown.volume_size), image], check=True)
    volume.run("resize2fs", image)
    assert 1.01 <= room_in(image) / grown.allowance <= 1.15


def on_kubernetes(folder, held=None, **keys):
    world = World(folder, {"a": {"topology": "cloud-scale", "kubernetes": {"image": "minio:1"}, **keys}})
    return lay_out_clusters(world.spec, world.inventory, {}, {"a": held})["a"]


def test_on_kubernetes_the_size_and_the_claims_agree(tmp_path):
    first = on_kubernetes(tmp_path, size="20GiB", pools={"main": {"servers": 4}})
    assert first.pools[0].volume_size == 10.5 * GIB
    assert on_kubernetes(tmp_path, first, size="20GiB", pools={"main": {"servers": 4}}) == first
    pools = {"main": {"servers": 4}, "more": {"servers": 4}}
    grown = on_kubernetes(tmp_path, first, size="24GiB", pools=pools)
    assert [round(pool.volume_size / GIB, 1) for pool in grown.pools] == [10.5, 2.1]
    assert on_kubernetes(tmp_path, size="20GiB", pools={"main": {"servers": 4, "size": "10Gi"}}).size
    with pytest.raises(Refusal, match="its claims give 20 GiB"):
        on_kubernetes(tmp_path, first, size="30GiB", pools={"main": {"servers": 4}})


@pytest.mark.parametrize(
    ("top", "keys", "words"),
    [
        ({"inventory": "local"}, {"size": "1GiB"}, "tenants.a.size: `size` takes root to enforce"),
        ({}, {"engine": "garage", "encryption": True}, "tenants.a.encryption: garage cannot encrypt"),
        ({}, {"encryption": True, "env": {"MINIO_KMS_SERVER": "x"}}, "to keep a KMS of your own"),
        ({}, {"size": 0}, "tenants.a.size: .0. is out of range"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(tmp_path, top, keys, words):
    world = World(tmp_path)
    world.settings.update(top)
    with pytest.raises(Refusal, match=words):
        world.edit({"a": {"topology": "standalone", "hosts": "localhost", "drives": "/data", **keys}})


def test_kubernetes_refuses_encryption_by_name(tmp_path):
    with pytest.raises(Refusal, match="`encryption` does not apply on Kubernetes"):
        on_kubernetes(tmp_path, encryption=True, pools={"main": {"servers": 4, "size": "1Gi"}})


def test_the_kms_that_an_adopted_server_brought_is_not_replaced(tmp_path):
    world = World(tmp_path, {"a": {**ONE, "encryption": True}})
    instance = world.instance("a", world.lay_out()["a"])
    inherited = replace(instance.tenant, env={"MINIO_KMS_SECRET_KEY": EnvValue("old:key", secret=True)})
    with pytest.raises(Refusal, match="in place of MINIO_KMS_SECRET_KEY"):
        render_tenant(replace(instance, tenant=inherited), "")


def test_status_does_not_call_a_tenant_encrypted_once_that_was_undone(tmp_path):
    def status():
        seen = world.observe()
        assess_encryption("a", seen.newest("a").layout, seen, entry := TenantStatus(state="healthy"))
        return entry

    (world := World(tmp_path, {"a": ONE})).deploy()
    world.edit({"a": {"encryption": True}})
    world.carry_out(world.plan()["a"], writes=1)
    assert status().encrypted
    world.set_service("n1", "a", pid=0)
    world.carry_out(world.command("rollback", "a"))
    assert not status().encrypted and "stores uploads in clear" in status().warnings[0]
