"""Cloud-scale tenants in the spec."""

import json

import pytest

from orchestrator.model.errors import Refusal
from orchestrator.spec.load import load_spec

POOLS = {"main": {"servers": 4, "size": "10Gi"}}
CLOUD = {"topology": "cloud-scale", "kubernetes": {"image": "r.example/minio:1"}, "pools": POOLS}


@pytest.fixture
def load(tmp_path):
    def write_and_load(tenants, **top):
        (tmp_path / "fleet.yml").write_text(
            json.dumps({"version": 1, "name": "prod", "tenants": tenants, **top})
        )
        return load_spec(tmp_path / "fleet.yml")

    return write_and_load


def test_it_needs_no_inventory(load):
    tenant = load({"a": CLOUD}).tenants["a"]
    [pool] = tenant.pools
    assert pool.hosts == ("a/main-0", "a/main-1", "a/main-2", "a/main-3")
    assert (pool.directories, pool.volume_size) == (("/volume1/data",), 10 * 1024**3)
    assert tenant.kubernetes.place.namespace == "prod-a"


def test_three_topologies_share_defaults_and_each_takes_those_that_apply(load):
    defaults = {"hosts": "rack", "drives": "/d", "gateway": {"hosts": "edge"}, "shared_drives": True}
    tenants = {
        "a": {"topology": "standalone"},
        "b": {"topology": "distributed"},
        "c": {"topology": "cloud-scale", "pools": POOLS},
    }
    spec = load(tenants, inventory="hosts.ini", defaults={**defaults, "kubernetes": CLOUD["kubernetes"]})
    found = [(bool(t.kubernetes), bool(t.gateway), t.shared_drives) for t in spec.tenants.values()]
    assert found == [(False, True, True), (False, True, True), (True, False, False)]


def test_default_pools_of_servers_do_not_reach_a_tenant_on_hosts(load):
    tenants = {"a": {"topology": "standalone", "drives": "/d"}, "b": {}}
    spec = load(tenants, inventory="local", defaults=CLOUD)
    assert [len(tenant.pools[0].hosts) for tenant in spec.tenants.values()] == [1, 4]


def test_long_names_give_distinct_namespaces_that_fit(load):
    spec = load({"t" * 39 + end: CLOUD for end in "ab"}, name="f" * 40)
    names = {tenant.kubernetes.place.namespace for tenant in spec.tenants.values()}
    assert [len(name) for name in names] == [63, 63]


def kubernetes(**keys):
    return {"kubernetes": {**CLOUD["kubernetes"], **keys}}


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"kubernetes": None}, "s3fleet image"),
        ({"kubernetes": {"context": "prod"}}, "kubernetes.image"),
        ({"pools": None}, "`pools` is missing"),
        ({"pools": {"main": {"servers": 4}}}, "needs `servers` and `size`"),
        ({"pools": {"main": {**POOLS["main"], "hosts": "n1"}}}, "does not apply on Kubernetes"),
        ({"pools": {**POOLS, "one": {"servers": 1, "size": "1Gi"}}}, "cannot be combined"),
        ({"gateway": {"hosts": "edge"}}, "does not apply on Kubernetes"),
        (kubernetes(image="two words"), "not an image reference"),
        (kubernetes(namespace="Prod"), "not a namespace"),
        (kubernetes(service="Ingress"), "NodePort"),
        (kubernetes(node_port=30443), "has no node port"),
        (kubernetes(annotations={"s3fleet/digest": "x"}), "reserved"),
        (kubernetes(tolerations=[{"efect": "NoSchedule"}]), "did you mean `effect`"),
        (kubernetes(via="bastion"), "needs an SSH host"),
    ],
)
def test_a_mistake(load, keys, says):
    with pytest.raises(Refusal) as refusal:
        load({"a": CLOUD | keys}, inventory="local")
    [problem] = refusal.value.problems
    assert says in str(problem)
