"""The operations that only read a tenant's namespace."""

import re
from collections.abc import Collection, Mapping
from datetime import datetime

from orchestrator.connectors.transport import HostError
from orchestrator.model import Json, cluster
from orchestrator.model.errors import Problem
from orchestrator.model.layout import ANY_CPU
from orchestrator.model.observation import HostFacts
from orchestrator.model.paths import SERVER
from orchestrator.model.secrets import HeldSecrets
from orchestrator.platforms.base import NEW_CONTAINER, Answers, Log, Running
from orchestrator.platforms.kubernetes import leasing
from orchestrator.platforms.kubernetes.api import ClusterError, tolerating
from orchestrator.platforms.kubernetes.namespace import SERVICE_KINDS, Namespace, stored
from orchestrator.platforms.kubernetes.planning import drift, objects, pod_state
from orchestrator.platforms.kubernetes.planning.facts import Snapshot, decoded
from orchestrator.platforms.kubernetes.planning.trial_pods import TRIAL_LABEL
from orchestrator.platforms.kubernetes.planning.workload import secret_name

_SURROUNDINGS = (
    f"Service {cluster.HEADLESS_SERVICE}",
    f"Service {cluster.CLIENT_SERVICE}",
    "PodDisruptionBudget quorum",
    "NetworkPolicy servers",
)
_TIMED_LINE = re.compile(r"^(\d{4}-\S+) ?(.*)", re.MULTILINE)  # a kubelet's own remarks have no time


def _check_owner(space: Namespace, found: Json, snapshot: Snapshot) -> None:
    """An empty namespace that an admin made for the tenant is welcome. One in other use is not."""
    if "deletionTimestamp" in found["metadata"]:
        fix = "wait for that, then run the command again"
        raise ClusterError(f"namespace {space.name} is being deleted", fix)
    labels, ours = found["metadata"].get("labels", {}), objects.tenant_labels(space.paths)
    fix = "give this tenant another `kubernetes.namespace`"
    if cluster.TENANT_LABEL in labels and any(labels.get(key) != value for key, value in ours.items()):
        owner = f"tenant {labels[cluster.TENANT_LABEL]} of fleet {labels.get(cluster.FLEET_LABEL)}"
        raise ClusterError(f"namespace {space.name} belongs to {owner}", fix, "privilege")
    taken = [
        name
        for name, each in snapshot.objects.items()
        if each["kind"] in ("Pod", "StatefulSet", "Service")
        and TRIAL_LABEL not in each["metadata"].get("labels", {})
    ]
    if cluster.TENANT_LABEL not in labels and snapshot.manifest is None and taken:
        raise ClusterError(f"namespace {space.name} is in other use: it has {taken[0]}", fix, "privilege")


def _policy(space: Namespace) -> dict[str, Json | None]:
    """Those parts of the admission policy that are in place, or that the deployer could put there."""
    found = {}
    for wanted in objects.scale_policy():
        with tolerating(403, 404):
            live = space.api.get(wanted["kind"], "", objects.POLICY)
            if live is None or drift.edited_fields(wanted, live):
                space.api.apply(wanted, dry_run=True)
            found[objects.title(wanted)] = live
    return found


def observe(space: Namespace, directories: Mapping[str, Collection[str]]) -> Answers[HostFacts]:
    itself = space.itself()
    snapshot = space.snapshot(*SERVICE_KINDS, "Pod", "PersistentVolumeClaim")
    if snapshot.manifest is None and space.locked_cluster not in (None, space.api.identity):
        fix = "choose the right context; if that cluster is gone, delete the tenant's lock entry and secrets"
        raise ClusterError(f"{space.api.server} is not the cluster that it was locked for", fix, "host-key")
    if itself:
        _check_owner(space, itself, snapshot)
    around = {name: snapshot.objects.get(name) for name in _SURROUNDINGS}
    shared = {
        "machine": f"{space.api.server} {space.name}",
        "cpu": ANY_CPU,
        "cluster": space.api.identity,
        "lease": leasing.current(space),
        "objects": {f"Namespace {space.name}": itself, **around, **_policy(space)},
    }
    answers = Answers[HostFacts]()
    for host, asked in directories.items():
        pod, installed = snapshot.pod(host), snapshot.installed(host)
        if pod and pod_state.is_on_lost_node(pod):
            problem = f"its node {pod['spec']['nodeName']} has stopped reporting"
            lost = Problem(host, problem, "bring the node back", "unreachable")
            answers.errors[host] = HostError("unreachable", lost)
            continue
        paths = {*asked, *(installed["directories"] if installed else ())}
        drives = {path: snapshot.directory(host, path) for path in paths}
        tenants = {space.paths.tenant: installed} if installed else {}
        answers.replies[host] = stored(HostFacts, {**shared, "directories": drives, "tenants": tenants})
    return answers


def processes(space: Namespace, hosts: Collection[str]) -> dict[str, Running]:
    pods = {pod["metadata"]["name"]: pod for pod in space.ours("Pod")}
    found = {}
    for host in hosts:
        pod, age = pods.get(cluster.pod_of(host)), 0.0
        if (pid := pod_state.process_id(pod)) and pod:
            started = pod_state.container_status(pod)["state"]["running"]["startedAt"]
            age = max(0, space.api.now() - datetime.fromisoformat(started).timestamp())
        found[host] = Running({SERVER: (pid, age)})
    return found


def _secrets_of(space: Namespace, pod: str) -> list[str]:
    labels = (space.get("Pod", pod) or {}).get("metadata", {}).get("labels", {})
    secret = space.get("Secret", secret_name(labels.get(cluster.GENERATION_LABEL, "none")))
    names = (decoded(secret, "secret.names") or "").split()
    return [line for name in names for line in (decoded(secret, name) or "").splitlines() if len(line) >= 3]


def held_secrets(space: Namespace, generation: str | None) -> HeldSecrets:
    secret = space.get("Secret", secret_name(generation)) if generation else None
    variables = (name for name in (secret or {}).get("data", {}) if name.isidentifier())
    return HeldSecrets({name: decoded(secret, name) or "" for name in variables})


def log(space: Namespace, host: str, cursor: str | None, count: int) -> Log:
    pod, extent = cluster.pod_of(host), {"sinceTime": cursor[:19] + "Z"} if cursor else {"tailLines": count}

    def read(**which: str) -> list[tuple[str, str]]:
        query = {"container": cluster.CONTAINER, "timestamps": "true", **extent, **which}
        return _TIMED_LINE.findall(space.api.log(space.name, pod, **query))

    # The server's times have nanoseconds, and `sinceTime` only whole seconds.
    entries = [entry for entry in read() if entry[0] > (cursor or "")]
    # Only the previous container can say why it exited. Asked second, it cannot slip by in a restart.
    if not cursor and (earlier := read(previous="true")):
        later = [entry for entry in entries if entry[0] > earlier[-1][0]]
        entries = [*earlier, (later[0][0], NEW_CONTAINER), *later] if later else earlier
    lines = [f"{when[:19]}Z {message}" for when, message in entries if message.strip()]
    lines = lines if cursor else lines[-count:]
    for secret in _secrets_of(space, pod) if lines else ():
        lines = [line.replace(secret, "<secret>") for line in lines]
    return Log(lines, entries[-1][0] if entries else cursor)


def ready_pod(space: Namespace) -> str:
    """One that the clients' Service would send a request to."""
    selector = f"kubernetes.io/service-name={cluster.CLIENT_SERVICE}"
    for found in space.every("EndpointSlice", labelSelector=selector):
        for endpoint in found.get("endpoints") or ():
            if endpoint["conditions"].get("ready"):
                return str(endpoint["targetRef"]["name"])
    raise ConnectionError("its Service has no ready pod")
