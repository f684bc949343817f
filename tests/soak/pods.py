"""The soak on Kubernetes: its fleet, its faults, and the operations that differ from those on hosts."""

import contextlib
import functools
import os
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock
from urllib.parse import urlsplit

from tests.lab.kube import NEW_IMAGE, OLD_IMAGE
from tests.lab.kube_project import KubeProject, cloud, pool
from tests.lab.project import eventually
from tests.soak import impostor, operations
from tests.soak.faults import CONTROLLER_FAULTS, Layer, Missed
from tests.soak.fleet import BYSTANDER, access
from tests.soak.operations import arrive, command, leave

NODES = ["node1", "node2", "node3", "node4"]
PODS = ["main-0", "main-1", "main-2", "main-3"]


class PodFleet(KubeProject):
    apart = True
    # The lab's images are MinIO's. No front runs in a pod, so they take an upload with a trailer from anyone,
    # which is why s3fleet refuses them without `accept_known_holes`.
    wrong_secret_forms = (impostor.upload, impostor.delete)
    # Without a front, a failed read's error has the object's checksum, on which boto3 crashes.
    checksum_validation = "when_required"

    def __init__(self, kube, folder, name, tenants):
        specs = {tenant: cloud(**access()) for tenant in tenants}
        super().__init__(kube, folder, name, **specs, **{BYSTANDER: cloud(main=pool(1), **access())})
        self._leaving = contextlib.ExitStack()

    def __enter__(self):
        """A thread cannot have a resolv.conf of its own, so a process asks the cluster's DNS for it."""
        resolve = socket.getaddrinfo

        @functools.lru_cache
        def ask(name, _second):
            argv = [*self.kube.wrapper(), "getent", "ahostsv4", name]
            return subprocess.run(argv, capture_output=True, text=True, check=False).stdout.split()[:1]

        def look_up(name, *more):
            if not (found := ask(name, int(time.monotonic()))):
                raise socket.gaierror(socket.EAI_NONAME, name)
            return resolve(*found, *more)

        self._leaving.enter_context(mock.patch("socket.getaddrinfo", look_up))
        return self

    def __exit__(self, *_):
        self._leaving.close()
        super().__exit__()

    def hosts_of(self, tenant):
        return PODS

    def choose_victims(self, operation, tenant, chance):
        return tuple(chance.sample(NODES, 2))

    def doors(self, tenant, keys):
        urls = map(urlsplit, [keys["endpoint"], *keys["endpoints"]])
        return {impostor.Door(url.hostname, url.port) for url in urls}

    def pids(self, tenant):
        return {env["HOSTNAME"]: pid for pid, env in self.processes(tenant).items() if env}

    def servers(self):
        """What tells each server from the next one, by node, tenant and pod."""
        return {
            (pod["spec"].get("nodeName"), tenant, name): (
                pod["metadata"]["uid"],
                [each["restartCount"] for each in pod["status"].get("containerStatuses", ())],
            )
            for tenant in self.tenants
            for name, pod in self.objects(tenant, "pods").items()
        }

    def evidence(self):
        return "\n".join(
            self.kubectl(tenant, *words, check=False).stdout
            for tenant in self.tenants
            for words in (
                ["get", "pods", "-o", "wide"],
                ["logs", "--prefix", "-l", "controller-revision-hash"],
            )
        )


def _victim_pods(scene, count):
    return [PODS[NODES.index(node)] for node in scene.victims[:count]]


@contextlib.contextmanager
def _deleted(scene, pods):
    with scene.fleet.traffic.hurrying():
        done = scene.fleet.kubectl(scene.tenant, "delete", "pod", "--wait=false", *pods, check=False)
    if done.stdout.count("deleted") < min(len(pods), 2):
        raise Missed
    yield


@contextlib.contextmanager
def _killed(scene, pods):
    with scene.fleet.traffic.hurrying():
        running = scene.fleet.pids(scene.tenant)
        if not running.keys() >= set(pods):
            raise Missed
        for pod in pods:
            with contextlib.suppress(ProcessLookupError):
                os.kill(running[pod], signal.SIGKILL)
    yield


def pod_deleted(scene):
    return _deleted(scene, _victim_pods(scene, 1))


def every_pod_deleted(scene):
    return _deleted(scene, PODS)


def pod_killed(scene):
    return _killed(scene, _victim_pods(scene, 1))


def two_pods_killed(scene):
    return _killed(scene, _victim_pods(scene, 2))


def every_pod_killed(scene):
    return _killed(scene, PODS)


def _bring_back(kube, node):
    def renewed():
        return kube.get("-n", "kube-node-lease", "lease", node)["spec"]["renewTime"]

    before = renewed()
    kube.control("start-node", node.removeprefix("node"))
    eventually(lambda: time.sleep(0.5) or renewed() != before)
    kube.kubectl("wait", "--for=condition=Ready", "--timeout=120s", f"node/{node}")


@contextlib.contextmanager
def _lost(scene, nodes):
    kube = scene.fleet.kube
    scene.shaken.update(nodes)
    with ThreadPoolExecutor() as threads:
        with scene.fleet.traffic.hurrying():
            list(threads.map(lambda node: kube.control("stop-node", node.removeprefix("node")), nodes))
        try:
            yield
        finally:
            list(threads.map(functools.partial(_bring_back, kube), nodes))


def node_lost(scene):
    return _lost(scene, scene.victims[:1])


def two_nodes_lost(scene):
    return _lost(scene, scene.victims)


FAULTS = CONTROLLER_FAULTS | {
    pod_deleted: (Layer.SERVER, 4),
    every_pod_deleted: (Layer.SERVER, 2),
    pod_killed: (Layer.SERVER, 3),
    two_pods_killed: (Layer.SERVER, 2),
    every_pod_killed: (Layer.SERVER, 2),
    node_lost: (Layer.HOST, 3),
    two_nodes_lost: (Layer.HOST, 1),
}


def upgrade(project, tenant, victim, chance):
    """A tenant's whole life: it is deployed, upgraded and purged."""
    yield from arrive(project, tenant, spec := cloud(OLD_IMAGE, **access()))
    spec["kubernetes"]["image"] = NEW_IMAGE
    yield command("deploy")
    pods = project.objects(tenant, "pods")
    assert [pods[pod]["spec"]["containers"][0]["image"] for pod in PODS] == [NEW_IMAGE] * len(PODS)
    yield from leave(project, tenant)
    assert not project.objects(tenant, "pods,pvc,secrets"), "the purge left something"


OPERATIONS = {
    operations.rolling_setting: ["cloud"],
    operations.shared_setting: ["cloud"],
    operations.change_and_roll_back: ["cloud"],
    operations.new_bucket_and_user: ["cloud"],
    operations.restart: ["cloud"],
    operations.rotate_root: ["cloud"],
    operations.rotate_user: ["cloud"],
    operations.rotate_certificate: ["cloud"],
    operations.stop_and_start: ["cloud"],
    upgrade: ["guest"],
}
