"""Cloud-scale tenants on a real cluster, deployed under the role in templates/kubernetes/rbac.yml."""

import contextlib
import copy
import json
import os
import signal
import socket
import time
from pathlib import Path

import pytest
from botocore.exceptions import ClientError

from orchestrator.platforms.kubernetes.planning import workload
from tests import backups, binaries
from tests.driver import Project, s3_client
from tests.lab import false_start
from tests.lab.kube import NEW_IMAGE, OLD_IMAGE
from tests.lab.kube_project import KubeProject, cloud, pool
from tests.lab.project import eventually, served_certificate

pytestmark = pytest.mark.kube
full = pytest.mark.full

A, B = "minio-a", "beta"
PODS = ["main-0", "main-1", "main-2", "main-3"]
DOWNTIME = "--allow-downtime"


@pytest.fixture(autouse=True)
def _cluster_network(kube, monkeypatch):
    """A test reaches the cluster and nothing else. A thread cannot have a resolv.conf of its own."""
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda name, *rest: resolve(kube.address(name), *rest))
    with kube.inside():
        yield


@pytest.fixture(scope="module")
def deployed(kube, tmp_path_factory):
    beta = cloud(
        limits={"memory": "1GiB", "cpu": 1},
        buckets={"logs": {"versioning": True}},
        users={"audit": {"read": ["logs"]}},
    )
    with KubeProject(
        kube, tmp_path_factory.mktemp("fleet"), "prod", **{A: cloud(OLD_IMAGE), B: beta}
    ) as project:
        project.run("deploy", "--yes")
        yield project


@pytest.fixture
def fleet(deployed):
    """The two tenants that the tests share. Only the lasting changes of one test reach the next."""
    beta = copy.deepcopy(deployed.tenants[B])
    yield deployed
    deployed.far, deployed.tenants[B] = False, beta
    deployed.save()


@pytest.fixture
def scratch(kube, tmp_path, request):
    name = request.node.name.removeprefix("test_").replace("_", "-")[:24].strip("-")
    with KubeProject(kube, tmp_path, name) as project:
        yield project


def said(result):
    return "\n".join(f"{e['where']}: {e['problem']} ({e['fix']})" for e in result.json["errors"])


def disruptions(result, tenant):
    return {change["disruption"] for change in result.changes(tenant)}


def all_replaced(before, after):
    return before.keys() == after.keys() and all(before[pod] != after[pod] for pod in before)


def test_two_tenants_pass_smoke_and_a_second_deploy_changes_nothing(fleet):
    def versions():
        kinds = "statefulsets,services,secrets,configmaps,networkpolicies,resourcequotas"
        found = [each for name in (A, B) for each in fleet.objects(name, kinds).values()]
        return {
            each["metadata"]["uid"]: each["metadata"].get("generation") or each.get("data") or each["spec"]
            for each in found
        }

    smoke = fleet.run("smoke", "--json").json["tenants"]
    for name in (A, B):
        assert (
            len({check["endpoint"] for check in smoke[name]["checks"]}) == 5 and not smoke[name]["tunnelled"]
        )
        assert len({pod["spec"]["nodeName"] for pod in fleet.objects(name, "pods").values()}) == 4
    before = fleet.pods(A), fleet.pods(B), versions()
    again = fleet.deploy()
    assert again.changes(A) == again.changes(B) == []
    assert (fleet.pods(A), fleet.pods(B), versions()) == before
    assert "2 healthy" in fleet.run("status").text
    labels = fleet.kube.get("namespace", f"prod-{A}")["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "restricted"


@pytest.fixture(scope="module")
def rclone():
    return {"path": str(binaries.rclone())}  # fetched before a test enters the cluster's network


@full
def test_a_cloud_scale_tenant_is_backed_up_and_restored_through_the_controller(rclone, fleet):
    store, s3 = fleet.credentials(A), backups.client(fleet.credentials(B))
    s3_client(store).create_bucket(Bucket="vault")
    backups.bucket_store(fleet, "other", store, "vault")
    fleet.spec["tools"], fleet.tenants[B]["backup"] = {"rclone": rclone}, {"to": "other"}
    fleet.deploy()
    s3.create_bucket(Bucket="photos")
    backups.fill_with_history(s3, "photos")
    for key in ("above", "above/hidden"):
        s3.put_object(Bucket="photos", Key=key, Body=b"x")
    before, both = backups.history(s3, "photos"), [fleet.start("backup", B) for _ in range(2)]
    said_by = [each.communicate()[1] for each in both]
    assert [each.returncode for each in both] == [0, 0], "".join(said_by)
    assert fleet.run("status", "-t", B, "--json").json["tenants"][B]["backup"]["state"] == "ok"
    backups.erase(s3, "photos")
    backups.erase(s3, "photos")  # what the first erasure brought to light
    fleet.run("restore", B, "--yes")
    assert backups.history(s3, "photos") == before
    assert s3.get_object(Bucket="photos", Key="above/hidden")["Body"].read() == b"x"


def test_limits_quota_budget_and_users(fleet):
    [server] = fleet.objects(B, "pods")["main-0"]["spec"]["containers"]
    assert server["resources"]["limits"] == {"cpu": "1", "memory": str(1024**3)}
    quota = fleet.objects(B, "resourcequotas")["limits"]["status"]
    assert quota["hard"] == quota["used"] == {"limits.cpu": "4", "limits.memory": str(4 * 1024**3)}
    fleet.await_ready(B)
    eventually(lambda: fleet.objects(B, "pdb")["quorum"]["status"]["disruptionsAllowed"] == 1)
    policy = fleet.objects(B, "networkpolicies")["servers"]["spec"]["podSelector"]["matchLabels"]
    selector = ",".join(f"{key}={value}" for key, value in policy.items())
    assert fleet.kubectl(B, "get", "pods", "-o", "name", "-l", selector).stdout.count("pod/") == 4

    fleet.client(B).put_object(Bucket="logs", Key="line", Body=b"text")
    audit = fleet.client(B, "--user", "audit")
    assert audit.get_object(Bucket="logs", Key="line")["Body"].read() == b"text"
    with pytest.raises(ClientError, match="AccessDenied"):
        audit.put_object(Bucket="logs", Key="line", Body=b"other")


def test_another_cluster_or_namespace_is_refused(scratch):
    scratch.tenants["acme"] = cloud()
    scratch.save()
    scratch.run("lock")
    scratch.tenants["acme"]["kubernetes"]["namespace"] = "elsewhere"
    assert "restore `namespace`" in said(scratch.deploy(code=2))

    lock = scratch.folder / "fleet.lock"
    locked = json.loads(lock.read_text())
    locked["tenants"]["acme"]["cluster"]["identity"] = "of another cluster"
    lock.write_text(json.dumps(locked))
    assert "not the cluster" in scratch.run("destroy", "acme", "--purge-data", "--yes", code=2).err
    assert (scratch.folder / "fleet.secrets/acme.vault").exists()


def test_a_pool_cannot_be_scaled(fleet):
    for attempt in (
        ["scale", "--replicas=5"],
        ["scale", "--replicas=0"],
        ["patch", "-p", '{"spec": {"replicas": 3}}'],
    ):
        refused = fleet.kubectl(B, *attempt, "statefulset/main", check=False)
        assert refused.returncode and "an s3fleet pool cannot be scaled" in refused.stderr
    assert fleet.objects(B, "statefulsets")["main"]["spec"]["replicas"] == 4
    fleet.tenants[B]["pools"]["main"]["servers"] = 6
    assert "adding a pool" in said(fleet.deploy(DOWNTIME, code=2))


@pytest.mark.full
def test_objects_survive_a_deleted_pod_whose_successor_gets_no_service_links(fleet):
    intact = fleet.fill(A, "deleted-pod")
    # With service links, this would give the new pod MINIO_A_PORT, and its peers would turn it away.
    fleet.kubectl(A, "create", "service", "clusterip", A, "--tcp=80")
    fleet.kubectl(A, "delete", "pod", "main-1")
    intact()
    eventually(lambda: fleet.status(A)["state"] == "healthy")
    environments = fleet.environments(A)
    assert sorted(environments) == PODS and "MINIO_ROOT_USER" in environments["main-1"]
    assert not [name for name in environments["main-1"] if name.startswith(("MINIO_A_", "S3_"))]
    intact()


@full
def test_objects_survive_an_upgrade_and_an_added_pool(fleet):
    intact, bystander, before = fleet.fill(A, "upgrade"), fleet.pods(B), fleet.pods(A)
    assert fleet.status(A)["release"].startswith("2024-12-18")
    fleet.tenants[A]["kubernetes"]["image"] = NEW_IMAGE
    assert DOWNTIME in said(fleet.deploy("-t", A, code=2))
    fleet.run("deploy", "--yes", DOWNTIME)
    assert all_replaced(before, fleet.pods(A)) and fleet.status(A)["release"].startswith("2025-01-20")
    intact()

    fleet.tenants[A]["pools"]["extra"] = pool()
    fleet.save()
    fleet.run("deploy", "--yes", DOWNTIME)
    status = fleet.status(A)
    assert status["state"] == "healthy" and len(status["nodes"]) == 8
    intact()
    assert fleet.pods(B) == bystander


@full
def test_a_deploy_through_a_bastion(scratch):
    state = scratch.kube.state
    login = f"ansible_host=10.201.0.1 ansible_user=root ansible_ssh_private_key_file={state}/id_ed25519"
    (scratch.folder / "hosts.ini").write_text(f"bastion {login}\n")
    scratch.spec |= {"inventory": "hosts.ini", "known_hosts": str(state / "known_hosts")}
    scratch.tenants["far"], scratch.far = cloud(), True
    assert "cannot reach the API server" in said(scratch.deploy(code=1))

    scratch.tenants["far"]["kubernetes"]["via"] = "bastion"
    scratch.save()
    assert "Probed through a port-forward" in scratch.run("deploy", "--yes").out
    assert scratch.run("smoke", "--json").json["tenants"]["far"]["tunnelled"]
    assert sorted(scratch.pods("far")) == PODS

    kubeconfig = (state / "deployer.kubeconfig").read_text()
    stranger = scratch.credentials("far")["ca_bundle"]
    (scratch.folder / "kubeconfig").write_text(kubeconfig.replace(f"{state}/pki/ca.crt", stranger))
    scratch.env["KUBECONFIG"] = str(scratch.folder / "kubeconfig")
    assert "was rejected" in said(scratch.deploy(code=2))


@full
def test_objects_survive_a_power_cut(fleet):
    intact = fleet.fill(B, "power-cut")
    node = fleet.objects(B, "pods")["main-2"]["spec"]["nodeName"].removeprefix("node")
    fleet.kube.control("stop-node", node)
    try:
        fleet.kubectl(B, "wait", "--for=condition=Ready=false", "--timeout=120s", "pod/main-2")
        intact()
        written_meanwhile = fleet.fill(B, "meanwhile", seed=1)
        status = fleet.run("status", "-t", B, code=1).text
        assert "degraded" in status and f"node{node} has stopped reporting" in status
    finally:
        fleet.kube.control("start-node", node)
    eventually(lambda: fleet.run("status", code=None).code == 0)
    intact()
    written_meanwhile()


@full
def test_heal_gives_a_pod_the_legal_hold_that_it_missed(fleet):
    s3, place = fleet.client(B), {"Bucket": "evidence", "Key": "key"}
    s3.create_bucket(Bucket="evidence", ObjectLockEnabledForBucket=True)
    s3.put_object(**place, ObjectLockLegalHoldStatus="OFF")
    node = fleet.objects(B, "pods")["main-0"]["spec"]["nodeName"].removeprefix("node")
    fleet.kube.control("stop-node", node)
    try:
        eventually(lambda: fleet.serving(B) == PODS[1:])
        s3.put_object_legal_hold(**place, LegalHold={"Status": "ON"})
    finally:
        fleet.kube.control("start-node", node)
    eventually(lambda: fleet.run("status", code=None).code == 0)
    assert s3.get_object_legal_hold(**place)["LegalHold"] == {"Status": "OFF"}  # MinIO asks the first drive
    fleet.run("heal", B, "--yes")
    assert s3.get_object_legal_hold(**place)["LegalHold"] == {"Status": "ON"}


@full
def test_one_frozen_server_leaves_the_other_three_in_the_service(fleet):
    intact, others = fleet.fill(B, "frozen"), PODS[:3]
    eventually(lambda: fleet.serving(B) == PODS)
    [pid] = [pid for pid, env in fleet.processes(B).items() if env["HOSTNAME"] == "main-3"]
    os.kill(pid, signal.SIGSTOP)
    try:
        # Its peers' checks are slow until they give up on it, which takes them up to 30 s.
        seen, until = [], time.monotonic() + 35
        while time.monotonic() < until:
            seen.append(fleet.serving(B))
            time.sleep(0.5)
        assert seen[-1] == others and all(pods in (PODS, others) for pods in seen), seen
        intact()
        written_meanwhile = fleet.fill(B, "while-frozen", seed=1)
    finally:
        with contextlib.suppress(ProcessLookupError):  # its liveness check may have ended it
            os.kill(pid, signal.SIGCONT)
    eventually(lambda: fleet.serving(B) == PODS and fleet.status(B)["state"] == "healthy")
    written_meanwhile()


@full
def test_a_server_that_its_peers_turn_away_gets_no_clients(fleet):
    fleet.kubectl(B, "set", "env", "statefulset/main", "MINIO_BY_HAND=1")
    fleet.kubectl(B, "delete", "pod", "main-3")

    def has_started():
        statuses = fleet.objects(B, "pods").get("main-3", {}).get("status", {}).get("containerStatuses", ())
        return any(status["started"] for status in statuses)

    eventually(has_started)
    time.sleep(workload.JOINING_SECONDS + 4)
    assert fleet.serving(B) == PODS[:3]
    fleet.deploy("-t", B)
    eventually(lambda: fleet.serving(B) == PODS)


def test_known_holes_are_refused_unless_accepted(fleet):
    assert f"{B}'s image has known security holes" in fleet.run("status", "-t", B).err
    before = fleet.pods(B)
    del fleet.tenants[B]["accept_known_holes"]
    problem = said(fleet.deploy("-t", B, code=2))
    assert "is minio 2025-01-20T14-49-07Z" in problem and "`accept_known_holes: true`" in problem
    assert "s3fleet image" in fleet.run("status", "-t", B).err
    assert fleet.pods(B) == before


@pytest.fixture(scope="module")
def undated_images(kube, tmp_path_factory):
    """With tags that say nothing, so that only a trial can tell what they hold."""
    project = Project(tmp_path_factory.mktemp("images"))
    programs = {"minio": binaries.minio(), "silo": binaries.pretend_silo(project.folder / "s", "2026-11-12")}
    for name, program in programs.items():
        project.spec["defaults"] = {"binary": {"path": str(program)}}
        project.save()
        project.run("image", "--out", "image.tar", "--tag", f"kubelab.invalid/{name}:1")
        kube.control("import-image", project.folder / "image.tar")
    return [f"kubelab.invalid/{name}:1" for name in programs]


@full
def test_an_affected_image_is_found_by_its_trial_and_left_for_good(undated_images, scratch):
    minio, silo = undated_images
    scratch.tenants["t"] = tenant = cloud(minio, main=pool(1), accept_known_holes=False)
    scratch.save()
    assert "has not been tried" in scratch.run("plan").err
    assert "known security holes; no server was changed" in said(scratch.deploy(code=1))
    assert not scratch.objects("t", "statefulsets,pvc,secrets")

    tenant["accept_known_holes"] = True
    scratch.deploy()
    intact = scratch.fill("t")
    tenant["accept_known_holes"] = False  # as in a spec from before the key
    scratch.save()
    assert "is minio 2025-01-20" in scratch.run("plan", code=2).err
    scratch.run("stop", "t", "--yes")
    assert "accept_known_holes" in scratch.run("start", "t", "--yes", code=2).err
    tenant["accept_known_holes"] = True
    scratch.save()
    scratch.run("start", "t", "--yes")

    tenant["kubernetes"]["image"], tenant["accept_known_holes"] = silo, False
    scratch.save()
    assert "leaves MinIO for good" in scratch.run("plan").err
    tenant["accept_known_holes"] = True  # or the deploy's own probe would find the stand-in out
    scratch.deploy(DOWNTIME)
    intact()
    tenant["accept_known_holes"] = False
    scratch.save()
    assert "holes" not in scratch.run("plan", "--check").text + scratch.run("status").text

    tenant["kubernetes"]["image"], tenant["accept_known_holes"] = minio, True
    assert "stay on Silo" in said(scratch.deploy(DOWNTIME, code=1))
    tenant["accept_known_holes"] = False
    scratch.save()
    scratch.run("destroy", "t", "--purge-data", "--yes")


@full
def test_drift_is_shown_and_repaired_without_a_restart(fleet):
    before = fleet.pods(B)
    fleet.kubectl(B, "delete", "networkpolicy/servers", "resourcequota/limits")
    fleet.kubectl(B, "patch", "pdb/quorum", "-p", '{"spec": {"maxUnavailable": 3}}')
    fleet.kubectl(B, "set", "env", "statefulset/main", "MINIO_BY_HAND=marker-value")
    plan = fleet.run("plan", "--check", "-t", B, code=3).text
    for words in ("NetworkPolicy servers", "ResourceQuota limits", "spec.maxUnavailable", "StatefulSet main"):
        assert words in plan
    assert "marker-value" not in plan
    assert disruptions(fleet.deploy("-t", B), B) == {"none"}
    fleet.run("plan", "--check", "-t", B)
    assert fleet.pods(B) == before


@full
def test_a_rolling_restart_keeps_quorum_and_keeps_a_rival_out(fleet):
    intact, before = fleet.fill(B, "rolling"), fleet.pods(B)
    rival = KubeProject(fleet.kube, fleet.folder.with_name("rival"), "prod", **fleet.tenants)
    fleet.copy_state_to(rival)
    eventually(lambda: fleet.serving(B) == PODS)
    with fleet.start("restart", B, "--yes") as process:
        eventually(lambda: fleet.objects(B, "leases"))
        assert "holds the lease" in said(rival.run("stop", B, "--yes", "--json", code=2))
        while process.poll() is None:
            pods = fleet.objects(B, "pods").values()
            assert (
                sum(
                    "deletionTimestamp" not in p["metadata"] and p["status"]["phase"] == "Running"
                    for p in pods
                )
                >= 3
            )
            assert len(fleet.serving(B)) >= 3
            time.sleep(0.5)
        assert process.returncode == 0, process.communicate()
    assert all_replaced(before, fleet.pods(B)) and not fleet.objects(B, "leases")
    intact()


@full
def test_lost_secrets_are_rebuilt_from_the_namespace(fleet):
    had, root = fleet.credentials(B, "--user", "audit"), fleet.credentials(B)["secret_key"]
    (fleet.folder / f"fleet.secrets/{B}.vault").unlink()
    fleet.run("recover", B, "--accept-loss")  # an earlier test gave it a backup key, which no pod has
    assert "downtime" not in disruptions(fleet.deploy("-t", B), B)
    keys = fleet.credentials(B, "--user", "audit")
    assert (keys["access_key"], keys["secret_key"]) == (had["access_key"], had["secret_key"])
    assert fleet.credentials(B)["secret_key"] == root
    s3_client(keys).list_objects_v2(Bucket="logs")
    fleet.run("plan", "--check", "-t", B)


@full
def test_rotating_certificates_and_root_keys(fleet):
    old, before = fleet.credentials(B), fleet.pods(B)
    serial = served_certificate(old["endpoint"], old["ca_bundle"])["serialNumber"]
    fleet.run("rotate", B, "--certs", "--yes")
    for endpoint in old["endpoints"]:
        assert served_certificate(endpoint, old["ca_bundle"])["serialNumber"] != serial
    assert fleet.pods(B) == before

    fleet.run("rotate", B, "--root", "--yes", DOWNTIME)
    assert fleet.client(B).head_bucket(Bucket="logs")
    with pytest.raises(ClientError, match=r"InvalidAccessKeyId|SignatureDoesNotMatch"):
        s3_client(old).list_buckets()


@full
def test_a_missing_or_older_image_costs_no_outage(fleet):
    before = fleet.pods(B)
    for image, words in (
        ("kubelab.invalid/minio:typo", "ErrImagePull|ImagePullBackOff"),
        (OLD_IMAGE, "older than"),
    ):
        fleet.tenants[B]["kubernetes"]["image"] = image
        problem = said(fleet.deploy("-t", B, DOWNTIME, code=1))
        assert (
            any(each in problem for each in words.split("|")) and problem.count("no server was changed") == 1
        )
        eventually(lambda: fleet.pods(B).keys() == before.keys())
        assert fleet.pods(B) == before
    fleet.tenants[B]["kubernetes"]["image"] = NEW_IMAGE
    assert fleet.deploy("-t", B).changes(B) == []


@full
def test_a_pool_or_a_limit_without_room_costs_no_outage(fleet):
    before = fleet.pods(B)
    fleet.tenants[B]["pools"]["extra"] = pool(storage_class="absent")
    problem = said(fleet.deploy("-t", B, DOWNTIME, code=1))
    assert "no room for pool extra" in problem and "absent" in problem
    assert fleet.pods(B) == before and len(fleet.objects(B, "pvc")) == 4
    del fleet.tenants[B]["pools"]["extra"]

    fleet.tenants[B]["limits"]["memory"] = "100TiB"
    failed = fleet.deploy("-t", B, code=1)
    assert failed.json["tenants"][B]["result"] == "rolled-back" and "Insufficient memory" in said(failed)
    assert len([pod for pod, now in fleet.pods(B).items() if now != before[pod]]) == 1
    fleet.tenants[B]["limits"]["memory"] = "1GiB"
    assert fleet.deploy("-t", B).changes(B) == []


@full
def test_rollback_logs_and_history(scratch):
    scratch.tenants["t"] = tenant = cloud()
    scratch.deploy()
    intact = scratch.fill("t")
    tenant["env"] = {"MINIO_API_REQUESTS_MAX": 500}
    scratch.deploy(DOWNTIME)
    tenant["env"] = {"MINIO_API_REQUESTS_MAX": 500, "MINIO_DOMAIN": "not..a..domain"}
    failed = scratch.deploy(DOWNTIME, code=1)
    assert failed.json["tenants"]["t"]["result"] == "rolled-back" and "MINIO_DOMAIN" in said(failed)
    assert {env["MINIO_API_REQUESTS_MAX"] for env in scratch.environments("t").values()} == {"500"}
    scratch.run("rollback", "t", "--yes", DOWNTIME)
    assert [env.get("MINIO_API_REQUESTS_MAX") for env in scratch.environments("t").values()] == [None] * 4
    intact()
    history = scratch.run("history", "--json").json["tenants"]["t"]["history"]
    assert [entry["outcome"] for entry in history] == ["done", "done", "rolled-back", "done"]
    scratch.kubectl("t", "delete", "pod", "main-3")  # its peers log that it went
    eventually(lambda: "t/main-" in scratch.run("logs", "t").out)


@full
def test_several_volumes_stop_start_destroy_and_purge(scratch):
    exposed = {"service": "NodePort", "node_port": 30443, "annotations": {"example.com/team": "storage"}}
    scratch.tenants["t"] = cloud(kubernetes=exposed, main=pool(2, volumes=3), tls={"names": ["10.200.0.11"]})
    planned = scratch.deploy().json["tenants"]["t"]
    assert planned["endpoint"] == "https://10.200.0.11:30443"
    assert scratch.backend("t")["totalDrivesPerSet"] == [planned["pools"]["main"]["set_size"]] == [6]
    intact, claims = scratch.fill("t"), scratch.objects("t", "pvc").keys()
    assert len(claims) == 6

    scratch.run("stop", "t", "--yes")
    assert scratch.deploy().json["tenants"]["t"]["result"] == scratch.status("t")["state"] == "stopped"
    assert not scratch.pods("t")
    scratch.run("start", "t", "--yes")
    intact()

    scratch.run("destroy", "t", "--yes")
    assert not scratch.objects("t", "pods,statefulsets,services,secrets")
    assert scratch.objects("t", "pvc").keys() == claims
    scratch.deploy()
    intact()
    scratch.run("destroy", "t", "--purge-data", "--yes")
    assert "NotFound" in scratch.kube.kubectl("get", "namespace", f"{scratch.name}-t", check=False).stderr


def deploy_with_a_false_start(project, tenant):
    links = []
    for claim in project.objects(tenant, "pvc").values():
        volume = project.kube.get("pv", claim["spec"]["volumeName"])["spec"]["local"]["path"]
        saved = Path(volume, "data", false_start.POOL_LIST)
        links.append(link := saved / false_start.backup_of((saved / "xl.meta").read_bytes()))
        link.parent.mkdir()
        link.parent.chmod(0o777)
        link.symlink_to(false_start.NOWHERE)

    old = {uid for uid, _ in project.pods(tenant).values()}

    def restarted():
        return any(any(counts) for uid, counts in project.pods(tenant).values() if uid not in old)

    project.save()
    with project.start("deploy", "--yes", DOWNTIME) as deploy:
        eventually(lambda: deploy.poll() is not None or restarted())
        for link in links:
            link.unlink(missing_ok=True)
        printed = deploy.communicate()
    assert deploy.returncode == 0, printed
    assert false_start.LAST_WORDS in project.run("logs", tenant, "-n", "1000").out


@full
def test_draining_and_removing_a_pool(scratch):
    scratch.tenants["t"] = tenant = cloud(main=pool(2, volumes=2))
    scratch.deploy()
    intact = scratch.fill("t")
    s3, tagged = scratch.client("t"), {"Bucket": "other", "Key": "tagged"}
    s3.create_bucket(Bucket="other")
    s3.put_object(**tagged, Tagging="class=secret")
    for key in ("dated", "dated/hidden"):
        s3.put_object(Bucket="other", Key=key, Expires="2040-01-02")
    upload = s3.create_multipart_upload(Bucket="other", Key="parts")["UploadId"]
    tenant["pools"]["extra"] = pool(2, volumes=2)
    deploy_with_a_false_start(scratch, "t")
    s3 = scratch.client("t")
    assert "other/dated/hidden" in scratch.run("drain", "t", "main", "--yes", code=2).err
    s3.delete_object(Bucket="other", Key="dated")
    assert "multipart uploads" in scratch.run("drain", "t", "main", "--yes", "--timeout", "5", code=1).err
    s3.abort_multipart_upload(Bucket="other", Key="parts", UploadId=upload)
    main = tenant["pools"].pop("main")
    assert "s3fleet drain t main" in said(scratch.deploy(DOWNTIME, code=2))
    tenant["pools"]["main"] = main
    scratch.save()
    scratch.run("drain", "t", "main", "--yes")
    assert s3.get_object_tagging(**tagged)["TagSet"] == [{"Key": "class", "Value": "secret"}]
    assert "2040" in s3.head_object(Bucket="other", Key="dated/hidden")["ExpiresString"]
    del tenant["pools"]["main"]
    scratch.deploy(DOWNTIME)
    assert list(scratch.objects("t", "statefulsets")) == ["extra"] and len(scratch.objects("t", "pvc")) == 8
    scratch.run("destroy", "t", "--pool", "main", "--purge-data", "--yes")
    assert ["extra" in claim for claim in scratch.objects("t", "pvc")] == [True] * 4
    intact()
    scratch.run("plan", "--check")


@full
def test_obstacles_are_explained_and_can_be_corrected(scratch):
    scratch.tenants.update(
        claim=cloud(main=pool(1, size="1Ti")),
        klass=cloud(main=pool(1, storage_class="absent")),
        node=cloud(kubernetes={"node_selector": {"disk": "none"}}, main=pool(1)),
        image=cloud("kubelab.invalid/minio:typo", main=pool(1)),
    )
    # So long a time-out that the test's own would end it first.
    failed = scratch.deploy("--timeout", "3600", code=1)
    problems = {error["where"]: error["problem"] for error in failed.json["errors"]}
    assert "volume1-main-0 is pending" in problems["claim"]
    assert "absent" in problems["klass"]
    assert "node affinity/selector" in problems["node"]
    assert "kubelab.invalid/minio:typo cannot run" in problems["image"]

    scratch.tenants.update({name: cloud(main=pool(1)) for name in scratch.tenants})
    scratch.deploy()


@full
def test_the_role_bound_in_one_namespace(kube, tmp_path):
    with KubeProject(kube, tmp_path, "confined", user="guest", t=cloud(main=pool(1))) as project:
        denied = said(project.deploy(code=2))
        assert 'User "guest" cannot' in denied and "rbac.yml" in denied
        kube.kubectl("create", "namespace", "confined-t")
        project.kubectl(
            "t", "create", "rolebinding", "s3fleet", "--clusterrole=s3fleet-deployer", "--user=guest"
        )
        assert "scale-policy.yml" in project.deploy().err
        project.run("smoke")

        project.run("render", "--out", "out")
        for file in ("manifests.yml", "rbac.yml", "scale-policy.yml"):
            text = (project.folder / "out/t" / file).read_text().replace("confined-t", "default")
            kube.kubectl("apply", "--dry-run=server", "--validate=strict", "-f", "-", text=text)
        project.run("destroy", "t", "--purge-data", "--yes")
        assert json.loads(project.kubectl("t", "get", "pvc,pods", "-o", "json").stdout)["items"] == []
        assert kube.get("namespace", "confined-t")["status"]["phase"] == "Active"
