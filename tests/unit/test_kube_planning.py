"""What s3fleet decides about a cloud-scale tenant, with no cluster."""

import copy
import json
from dataclasses import asdict, replace

import pytest

from orchestrator.model.errors import Refusal
from orchestrator.model.generation import Instance
from orchestrator.model.inventory import Inventory
from orchestrator.model.keys import Keys
from orchestrator.model.paths import TenantPaths
from orchestrator.model.plan import Record
from orchestrator.model.secrets import Authority, TenantSecrets
from orchestrator.platforms.kubernetes.planning import drift, images, objects, pod_state, trial_pods, workload
from orchestrator.platforms.kubernetes.planning import manifest as manifests
from orchestrator.platforms.kubernetes.planning.facts import RECORD, Snapshot
from orchestrator.platforms.kubernetes.planning.layout import Neighbours, cloud_layout
from tests.cases.world import World, pem

MAIN = {"servers": 4, "size": "10Gi"}
IMAGE = {"image": "r.example/minio:1"}


@pytest.fixture
def make(tmp_path):
    def instance(name="a", held=None, others=None, kubernetes=None, **keys):
        tenant = {
            "topology": "cloud-scale",
            "kubernetes": IMAGE | (kubernetes or {}),
            "pools": {"main": MAIN},
        }
        spec = World(tmp_path, {name: tenant | keys}).spec
        pods = Inventory({}, {pool.hosts: pool.hosts for pool in spec.tenants[name].pools}, ())
        neighbours = Neighbours(spec, others or {})
        layout = replace(cloud_layout(spec.tenants[name], pods, held, held, neighbours), id="ID")
        root = Keys("HIDDEN-access", "HIDDEN-secret")
        secrets = TenantSecrets("ID", 1, "HIDDEN-salt", root, root, Authority(pem("CA"), "HIDDEN"), "HIDDEN")
        builds = dict.fromkeys(layout.nodes, *layout.builds.values())
        return Instance(spec.tenants[name], layout, TenantPaths("prod", name), secrets, {}, builds)

    return instance


def generation(instance):
    return workload.render_pods(instance, pem("CA"))[instance.layout.nodes[0], "server"]


def template(instance):
    return json.loads(generation(instance).contents["unit"])


def around(instance):
    return {objects.title(each): each for each in objects.surroundings(instance)}


def test_a_tenant_named_like_a_variable_gets_no_service_links(make):
    instance = make("minio-a")
    trial = trial_pods.image_trial("trial", "prod-minio-a", template(instance), [], None)
    assert template(instance)["spec"]["enableServiceLinks"] is trial["spec"]["enableServiceLinks"] is False


def test_values_reach_a_pod_only_through_its_secret(make):
    made = generation(make(env={"PLAIN": "$(HOME)"}))
    assert "HIDDEN" not in made.contents["unit"] + repr(made) and "$(HOME)" not in made.contents["unit"]
    assert json.loads(made.contents["env"])["MINIO_ROOT_PASSWORD"] == "HIDDEN-secret"


@pytest.mark.parametrize(
    ("pool", "storage", "spare"),
    [
        ({"servers": 1}, "/volume1/data", 0),
        ({"servers": 1, "volumes": 4}, "/volume{1...4}/data", 0),
        ({"servers": 4}, "https://main-{0...3}.nodes.prod-a.svc.cluster.local:9000/volume1/data", 1),
        (
            {"servers": 2, "volumes": 12},
            "https://main-{0...1}.nodes.prod-a.svc.cluster.local:9000/volume{1...12}/data",
            0,
        ),
        ({"servers": 16}, "https://main-{0...15}.nodes.prod-a.svc.cluster.local:9000/volume1/data", 4),
    ],
)
def test_the_servers_arguments_and_the_disruption_budget(make, pool, storage, spare):
    instance = make(pools={"main": MAIN | pool})
    assert template(instance)["spec"]["containers"][0]["args"][-1] == storage
    assert around(instance)["PodDisruptionBudget quorum"]["spec"]["maxUnavailable"] == spare


@pytest.mark.parametrize(
    ("keys", "rolls"),
    [
        ({"limits": {"memory": "1GiB"}}, True),
        ({"kubernetes": {"node_selector": {"disk": "ssd"}}}, True),
        ({"kubernetes": {"pull_secrets": "registry", "tolerations": [{"operator": "Exists"}]}}, True),
        ({"kubernetes": {"image": "r.example/minio:2"}}, False),
        ({"env": {"MINIO_API_REQUESTS_MAX": 5}}, False),
        ({"pools": {"main": MAIN, "extra": MAIN}}, False),
    ],
)
def test_which_changes_can_roll(make, keys, rolls):
    old, new = generation(make()), generation(make(**keys))
    assert old.id != new.id and (old.lockstep == new.lockstep) is rolls


def test_the_service_changes_without_a_restart_but_a_new_port_cuts_clients_off(make):
    old, new = make(), make(port=443, kubernetes={"service": "LoadBalancer"}, tls={"names": "s3.example"})
    assert generation(old).id == generation(new).id
    assert new.layout.cluster.public_url == "https://s3.example:443"
    [(_, change)] = drift.outdated(objects.surroundings(new), around(old))
    assert change.what.startswith("update Service s3: spec.type") and change.disruption == "downtime"


def test_the_quota_holds_exactly_the_servers(make):
    instance = make(limits={"memory": "1GiB", "cpu": 1.5}, pools={"main": MAIN, "extra": MAIN})
    quota = workload.resource_quota(instance.paths, instance.layout, template(instance))
    assert quota["spec"]["hard"] == {"limits.memory": str(8 * 1024**3), "limits.cpu": "12000m"}
    assert workload.resource_quota(instance.paths, instance.layout, template(make())) is None


def test_a_trial_takes_a_servers_claims_but_none_of_its_traffic(make):
    instance = make(pools={"main": MAIN | {"volumes": 2}})
    [pool] = instance.layout.pools
    trial = trial_pods.room_trial("trial", "prod-a", template(instance), [], pool, "a/main-3")
    claims = [claim["metadata"]["name"] for claim in workload.claims(instance.paths, instance.layout, pool)]
    mounted = [volume["persistentVolumeClaim"]["claimName"] for volume in trial["spec"]["volumes"]]
    assert mounted == claims[-2:] == ["volume1-main-3", "volume2-main-3"]
    assert "s3fleet/tenant" not in json.dumps(trial)


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"pools": {"main": MAIN | {"servers": 6}}}, "grow by adding a pool"),
        ({"pools": {"main": MAIN | {"volumes": 2}}}, "`volumes` of pool main cannot change"),
        ({"pools": {"main": MAIN | {"size": "20Gi"}}}, "`size` of pool main cannot change"),
        ({"pools": {"other": MAIN}}, "s3fleet drain a main"),
        ({"kubernetes": {"namespace": "elsewhere"}}, "data is in namespace prod-a"),
        ({"console": True, "port": 9090}, "the console has port 9090"),
    ],
)
def test_an_edit_that_is_refused(make, keys, says):
    with pytest.raises(Refusal) as refusal:
        make(held=make().layout, **keys)
    assert says in str(refusal.value.problems[0])


def test_a_tenant_that_is_laid_out_again_frees_its_old_port_and_namespace(make, tmp_path):
    old, new = make().layout, make(port=443, kubernetes={"namespace": "other"}).layout
    neighbours = Neighbours(World(tmp_path, {}).spec, {"a": old})
    assert (neighbours.is_taken(old.cluster, "a"), neighbours.is_taken(old.cluster, "b")) == (False, True)
    assert neighbours.free_port() == old.ports["service"] + 1
    neighbours.note("a", new)
    assert (neighbours.is_taken(old.cluster, "b"), neighbours.is_taken(new.cluster, "b")) == (False, True)
    assert neighbours.free_port() == old.ports["service"]


def test_a_manifest_keeps_two_verified_generations_and_the_newest_release():
    said = {"old": ["garage", "2.9.0"], "new": ["garage", "2.10.0"], "silent": []}
    manifest = {"pools": {}, "images": said}
    for generation, image in (("g1", "old"), ("g2", "new"), ("g3", "silent")):
        assert manifests.downgrade(manifest, image) is None
        manifests.activate(manifest, "main", generation, image)
        for _ in range(2):
            manifests.verify(manifest)
    assert manifest["pools"] == {"main": {"active": "g3", "verified": "g3", "previous": "g2"}}
    assert manifests.downgrade(manifest, "old") == ("2.9.0", "2.10.0")
    manifests.activate(manifest, "main", "g2", "new")
    manifests.verify(manifest)
    assert manifest["pools"] == {"main": {"active": "g2", "verified": "g2", "previous": None}}


def test_minio_cannot_follow_silo_whatever_its_date():
    said = {"silo": ["silo", "2026-11-12"], "minio": ["minio", "2027-01-05"], "silent": []}
    manifest = {"pools": {}, "images": said}
    assert not manifests.leaves_silo(manifest, "minio")  # Silo was only tried
    manifests.activate(manifest, "main", "g1", "silo")
    assert [image for image in said if manifests.leaves_silo(manifest, image)] == ["minio"]


@pytest.mark.parametrize(
    ("image", "said", "why"),
    [
        ("r/minio:1", ["minio", "2025-10-15T17-29-55Z"], "is minio 2025-10-15"),
        ("r/silo:1", ["silo", "2026-10-18T00-00-00Z"], "is silo 2026-10-18"),
        ("r/silo:2026-11-12", [], "does not name its release"),
        ("r/silo:1", ["silo", "2026-11-12T00-00-00Z"], None),
        # Not yet tried:
        ("r:5000/minio:RELEASE.2025-01-20T14-49-07Z", None, "is older than the fixes"),
        ("r/store:2026.10.18@sha256:abc", None, "is older than the fixes"),
        ("r/store:2026.11.12", None, None),
        ("r/2025-01-20/store-2025-01-20:1", None, None),
    ],
)
def test_which_images_have_known_holes(image, said, why):
    found = images.holes("minio", image, said)
    assert why in found if why else found is None


def test_readiness_outwaits_a_frozen_peer(make):
    assert template(make())["spec"]["containers"][0]["readinessProbe"]["timeoutSeconds"] > 10


@pytest.mark.parametrize(
    ("pool", "path", "successes"),
    [
        ({"servers": 4}, "cluster", 9),
        ({"servers": 2, "volumes": 2}, "cluster/read", None),
        ({"servers": 1}, "cluster/read", None),
    ],
)
def test_a_pod_that_may_have_missed_writes_gets_clients_only_with_write_quorum(make, pool, path, successes):
    probe = template(make(pools={"main": MAIN | pool}))["spec"]["containers"][0]["readinessProbe"]
    assert (probe["httpGet"]["path"], probe.get("successThreshold")) == (f"/minio/health/{path}", successes)


def test_a_pool_without_a_pod_to_spare_does_not_lift_that_for_the_others(make):
    instance = make(pools={"main": MAIN, "small": MAIN | {"servers": 2, "volumes": 2}})
    assert template(instance)["spec"]["containers"][0]["readinessProbe"]["successThreshold"] == 9


def test_a_manifest_keeps_every_field_of_a_record(make):
    record, manifest = asdict(Record(make().layout, 2, 3, fallback={"a/main-0": "g1"})), {}
    manifests.note(manifest, {**record, "user": "of a host"})
    assert manifest | {"newest_release": None} == record


def test_pools_keep_their_order_and_tenants_their_own_namespace(make):
    first = make().layout
    grown = make(held=first, pools={"added": MAIN, "main": MAIN}).layout
    assert [pool.name for pool in grown.pools] == ["main", "added"] and grown.ports == first.ports
    with pytest.raises(Refusal, match="another tenant has the namespace"):
        make("b", others={"a": first}, kubernetes={"namespace": "prod-a"})


@pytest.mark.parametrize(
    ("wanted", "live", "fields"),
    [
        ({"a": 1}, {"a": 1, "filled": "in"}, []),
        ({"a": {}, "b": []}, {}, []),
        ({"limits": {"cpu": "2000m", "memory": "1073741824"}}, {"limits": {"cpu": "2", "memory": "1Gi"}}, []),
        ({"limits": {"memory": "1073741824"}}, {"limits": {"memory": "1G"}}, ["limits.memory"]),
        ({"a": [{"b": 1}]}, {"a": [{"b": 2}]}, ["a.0.b"]),
        ({"a": [1]}, {"a": [1, 2]}, ["a"]),
        ({"a": False}, {}, ["a"]),
        ({"selector": {"a": "1"}}, {"selector": {"a": "1", "b": "2"}}, ["selector.b"]),
        ({"limits": {}}, {"limits": {"cpu": "1"}}, ["limits.cpu"]),
        ({"ingress": [{"ports": []}]}, {"ingress": [{"from": [{}]}]}, ["ingress.0.from"]),
    ],
)
def test_what_counts_as_drift(wanted, live, fields):
    assert list(drift.differing(wanted, live)) == fields


def test_a_repair_takes_out_only_what_the_server_did_not_add():
    live = {"nodeSelector": {"disk": "ssd"}, "dnsPolicy": "ClusterFirst"}
    assert drift.with_removals({"nodeSelector": {}}, live) == {"nodeSelector": {"disk": None}}


def test_a_dropped_annotation_is_noticed_and_an_unmanageable_object_is_left(make):
    live = around(make(kubernetes={"service_annotations": {"a": "b"}}))
    [(_, change)] = drift.outdated([*objects.surroundings(make()), *objects.scale_policy()], live)
    assert change.what == "update Service s3: fields that it no longer has"


def pod(state=None, restarts=0, conditions=(), **metadata):
    statuses = [{"name": "server", "state": state, "restartCount": restarts}] if state else []
    status = {"containerStatuses": statuses, "conditions": list(conditions)}
    return {"kind": "Pod", "metadata": {"uid": "u", **metadata}, "status": status}


def unschedulable(message):
    return pod(conditions=[{"type": "PodScheduled", "reason": "Unschedulable", "message": message}])


def test_a_servers_process_id():
    running = {"running": {}}
    ids = {pod_state.process_id(p) for p in (pod(running), pod(running, 1), pod(running, uid="v"))}
    assert len(ids - {0}) == 3
    for absent in (None, pod(), pod({"terminated": {}}), pod(running, deletionTimestamp="now")):
        assert pod_state.process_id(absent) == 0


@pytest.mark.parametrize(
    ("seen", "fix", "may_pass"),
    [
        (pod({"waiting": {"reason": "ImagePullBackOff"}}), "kubernetes.image", False),
        (unschedulable("4 node(s) didn't find available persistent volumes"), "storage_class", True),
        (unschedulable("4 node(s) had taints. preemption: no volume"), "tolerations", True),
        (unschedulable("1 Insufficient memory, 3 node(s) had volume node affinity conflict"), "limits", True),
    ],
)
def test_an_obstacle(seen, fix, may_pass):
    found = pod_state.obstacle(seen)
    assert fix in found.fix and found.may_pass is may_pass


def test_a_starting_or_unready_pod_is_neither_stuck_nor_lost():
    def conditions(containers, **ready):
        return [
            {"type": "Ready", "status": "False", **ready},
            {"type": "ContainersReady", "status": containers},
        ]

    assert pod_state.obstacle(pod({"waiting": {"reason": "ContainerCreating"}})) is None
    assert not pod_state.is_on_lost_node(pod(conditions=conditions("False", reason="ContainersNotReady")))
    assert pod_state.is_on_lost_node(pod(conditions=conditions("True")))


def add_variable(name):
    return lambda spec: spec["containers"][0]["env"].append({"name": name, "value": "x"})


@pytest.mark.parametrize(
    ("edit", "foreign"),
    [
        (lambda spec: None, False),
        (lambda spec: spec["containers"].insert(0, {"name": "sidecar"}), False),
        (add_variable("OTEL_ENDPOINT"), False),
        (add_variable("MINIO_BY_HAND"), True),
        (lambda spec: spec["containers"][0]["args"].pop(), True),
        (lambda spec: spec["containers"][0].update(image="r.example/minio:2"), True),
        (lambda spec: spec["containers"][0].update(image="mirror.example/r.example/minio:1"), False),
    ],
)
def test_facts_tell_an_edited_server_from_what_admission_adds(make, edit, foreign):
    instance = make()
    paths, layout, name, wanted = instance.paths, instance.layout, generation(instance).id, template(instance)
    live = pod({"running": {}}, name="main-0", **wanted["metadata"]) | {"spec": copy.deepcopy(wanted["spec"])}
    edit(live["spec"])
    secret = workload.generation_secret(
        paths, layout, name, {RECORD: json.dumps({"id": name, "template": wanted})}
    )
    manifest = {"state": "active", "pools": {"main": {"active": name}}}
    claim = workload.claims(paths, layout, layout.pools[0])[0]
    snapshot = Snapshot(
        paths, manifest, layout, {objects.title(each): each for each in (live, secret, claim)}
    )

    server = snapshot.installed("a/main-0")["services"]["server"]
    assert (server["running"], server["started_edited"]) == (name, foreign)
    assert server["edits"] == ["StatefulSet main is missing"]
    assert snapshot.installed("a/main-1")["services"]["server"]["pid"] == 0
    mark = snapshot.directory("a/main-0", "/volume1/data")["mark"]
    assert (mark["id"], mark["slot"]) == ("ID", layout.slots("a/main-0")["/volume1/data"])
    assert not snapshot.directory("a/main-1", "/volume1/data")["exists"]
