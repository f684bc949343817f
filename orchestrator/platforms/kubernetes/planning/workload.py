"""A pool's pods. Its generation is a pod template and an immutable Secret that the template names."""

import base64
import json
from collections.abc import Mapping

from orchestrator.engines import engine_named
from orchestrator.model import Json, cluster
from orchestrator.model.generation import FOLDER, Generation, Instance, Process
from orchestrator.model.layout import Layout, Pool
from orchestrator.model.paths import SERVER, TenantPaths
from orchestrator.planning.endpoints import reads_stop_with_writes
from orchestrator.planning.generations import ENV, UNIT, Generations, masked_env, name_of, settings
from orchestrator.platforms.kubernetes.planning.objects import SERVERS, STOPPED, make, named, tenant_labels
from orchestrator.templating import render

TRUST = "ca.crt"
_CONFIG = "/etc/s3fleet"
_USER = 1000
# Time for every node's proxy to drop a pod from the Service, since the server does not drain.
_LEAVE_SERVICE_SECONDS = 3
# A sound server waits 10 s for a frozen peer before it answers its health check. With less patience than
# that, one frozen pod takes every pod out of the Service.
_READY_SECONDS = 15
_READY_PERIOD = 2
# MinIO's health check counts a peer's drives before the server uses them: it looks for those every 15 s.
JOINING_SECONDS = 18


def secret_name(generation: str) -> str:
    return f"server-{generation}"


def render_pods(instance: Instance, trust: str) -> Generations:
    process = engine_named(instance.tenant.engine).container(instance, trust)
    generations: Generations = {}
    for pool in instance.layout.pools:
        generation = _generation(instance, pool, process)
        generations.update({(host, SERVER): generation for host in pool.hosts})
    return generations


def _generation(instance: Instance, pool: Pool, process: Process) -> Generation:
    def template(name: str) -> str:
        return json.dumps(_pod_template(instance, pool, process, name), indent=1)

    masked = masked_env(instance.secrets.mask, process)
    shown = {UNIT: template("GENERATION"), ENV: render("systemd/env.j2", env=masked), TRUST: process.trust}
    name = name_of(shown)
    env = {variable: value.text for variable, value in process.env.items()}
    described = settings(instance.tenant, process, masked)
    assert instance.tenant.kubernetes
    for key in ("spread", "node_selector", "tolerations", "pull_secrets", "annotations"):
        described[key] = json.dumps(getattr(instance.tenant.kubernetes, key))
    return Generation(
        id=name,
        shown=shown,
        contents={UNIT: template(name), ENV: json.dumps(env), TRUST: process.trust},
        settings=described,
        lockstep=process.lockstep,
        anchors=process.anchors,
        check=process.check,
        ports=process.ports,
        build=process.build,
        trust=process.trust,
    )


def _pod_template(instance: Instance, pool: Pool, process: Process, generation: str) -> Json:
    wishes = instance.tenant.kubernetes
    assert wishes
    labels = {**tenant_labels(instance.paths), cluster.POOL_LABEL: pool.name}
    apart = {"labelSelector": {"matchLabels": labels}, "topologyKey": "kubernetes.io/hostname"}
    term = apart if wishes.spread == "required" else {"weight": 100, "podAffinityTerm": apart}
    zones = {
        **apart,
        "topologyKey": "topology.kubernetes.io/zone",
        "maxSkew": 1,
        "whenUnsatisfiable": "ScheduleAnyway",
    }
    pair = {"tls.crt": process.certificate_file, "tls.key": process.key_file}
    served = [{"key": key, "path": path} for key, path in pair.items()]
    sources = [{"secret": {"name": cluster.TLS_SECRET, "items": served}}]
    for path in process.files:
        sources.append({"secret": {"name": secret_name(generation), "items": [{"key": TRUST, "path": path}]}})
    spec = {
        "automountServiceAccountToken": False,
        # A Service named minio-a would otherwise set MINIO_A_PORT, and nodes compare every MINIO_ variable.
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": process.stop_seconds,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _USER,
            "runAsGroup": _USER,
            "fsGroup": _USER,
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "affinity": {"podAntiAffinity": {f"{wishes.spread}DuringSchedulingIgnoredDuringExecution": [term]}},
        "topologySpreadConstraints": [zones],
        "nodeSelector": dict(wishes.node_selector),
        "tolerations": list(wishes.tolerations),
        "imagePullSecrets": [{"name": name} for name in wishes.pull_secrets],
        "containers": [_container(instance, pool, process, generation)],
        "volumes": [
            {"name": "config", "projected": {"defaultMode": 0o440, "sources": sources}},
            {"name": "tmp", "emptyDir": {}},
        ],
    }
    metadata = {
        "labels": {**labels, cluster.GENERATION_LABEL: generation},
        "annotations": dict(wishes.annotations),
    }
    return {"metadata": metadata, "spec": spec}


def _container(instance: Instance, pool: Pool, process: Process, generation: str) -> Json:
    engine, limits = engine_named(instance.tenant.engine), instance.tenant.limits
    assert process.build

    def probe(path: str, period: int, failures: int, timeout: int = 5) -> Json:
        request = {"path": path, "port": instance.layout.ports["s3"], "scheme": "HTTPS"}
        return {
            "httpGet": request,
            "periodSeconds": period,
            "timeoutSeconds": timeout,
            "failureThreshold": failures,
        }

    # One failure is enough, or a frozen pod would get clients for twice as long.
    readiness = probe(engine.health_path, _READY_PERIOD, 1, _READY_SECONDS)
    if reads_stop_with_writes(instance.layout):
        # With only enough drives to read, a server calls an object missing that one of those has missed.
        readiness = probe(engine.write_health_path, _READY_PERIOD, 1, _READY_SECONDS)
        readiness["successThreshold"] = JOINING_SECONDS // _READY_PERIOD
    amounts = {"memory": str(limits.memory)} if limits.memory else {}
    amounts |= {"cpu": f"{round(limits.cpu * 1000)}m"} if limits.cpu else {}
    volumes = [cluster.volume_of(directory) for directory in pool.directories]
    return {
        "name": cluster.CONTAINER,
        "image": process.build.image,
        "imagePullPolicy": "IfNotPresent",
        "args": [word.replace(FOLDER, _CONFIG) for word in process.command],
        # By reference, so that no value is expanded, and a pod without its keys does not start.
        "env": [
            {"name": "HOME", "value": "/tmp"},
            *(
                {"name": name, "valueFrom": {"secretKeyRef": {"name": secret_name(generation), "key": name}}}
                for name in process.env
            ),
        ],
        "ports": [{"containerPort": port, "protocol": "TCP"} for port in process.ports],
        "resources": {"limits": amounts},
        "startupProbe": probe(engine.liveness_path, 1, 600),
        "livenessProbe": probe(engine.liveness_path, 10, 6),
        "readinessProbe": readiness,
        "lifecycle": {"preStop": {"sleep": {"seconds": _LEAVE_SERVICE_SECONDS}}},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [
            {"name": "config", "mountPath": _CONFIG, "readOnly": True},
            {"name": "tmp", "mountPath": "/tmp"},
            *({"name": volume, "mountPath": f"/{volume}"} for volume in volumes),
        ],
    }


def _claim_spec(pool: Pool) -> Json:
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": str(pool.volume_size)}}}
    return spec | ({"storageClassName": pool.storage_class} if pool.storage_class else {})


def claims(paths: TenantPaths, layout: Layout, pool: Pool) -> list[Json]:
    """Named as the StatefulSet would name them, so that it takes them up."""
    labels = {cluster.ID_LABEL: layout.id, cluster.POOL_LABEL: pool.name}
    names = (cluster.claim_name(host, directory) for host in pool.hosts for directory in pool.directories)
    spec = _claim_spec(pool)
    return [make("PersistentVolumeClaim", named(paths, layout, name, **labels), spec=spec) for name in names]


def stateful_set(
    paths: TenantPaths, layout: Layout, pool: Pool, template: Json, stopped: bool = False
) -> Json:
    claim = _claim_spec(pool)
    marked = {cluster.ID_LABEL: layout.id}
    notes = {SERVERS: str(len(pool.hosts)), **({STOPPED: "true"} if stopped else {})}
    spec = {
        "replicas": 0 if stopped else len(pool.hosts),
        "serviceName": cluster.HEADLESS_SERVICE,
        "podManagementPolicy": "Parallel",
        # The stock rollout reports success while servers with differing settings refuse each other.
        "updateStrategy": {"type": "OnDelete"},
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
        "selector": {"matchLabels": {**tenant_labels(paths), cluster.POOL_LABEL: pool.name}},
        "template": template,
        "volumeClaimTemplates": [
            {"metadata": {"name": cluster.volume_of(directory), "labels": marked}, "spec": claim}
            for directory in pool.directories
        ],
    }
    return make("StatefulSet", {**named(paths, layout, pool.name), "annotations": notes}, spec=spec)


def resource_quota(paths: TenantPaths, layout: Layout, template: Json) -> Json | None:
    """Room for exactly the servers. Pods with a deadline, such as the trials, do not count."""
    limits = template["spec"]["containers"][0]["resources"]["limits"]
    hard = {}
    for name, amount in limits.items():
        unit = "m" if amount.endswith("m") else ""
        hard[f"limits.{name}"] = f"{int(amount.removesuffix(unit)) * len(layout.nodes)}{unit}"
    spec = {"hard": hard, "scopes": ["NotTerminating"]}
    return make("ResourceQuota", named(paths, layout, "limits"), spec=spec) if hard else None


def _encoded(values: Mapping[str, str]) -> dict[str, str]:
    return {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}


def tls_secret(paths: TenantPaths, layout: Layout, certificate: str, key: str) -> Json:
    data = _encoded({"tls.crt": certificate, "tls.key": key})
    return make("Secret", named(paths, layout, cluster.TLS_SECRET), type="kubernetes.io/tls", data=data)


def generation_secret(paths: TenantPaths, layout: Layout, generation: str, values: Mapping[str, str]) -> Json:
    metadata = named(paths, layout, secret_name(generation), **{cluster.GENERATION_LABEL: generation})
    return make("Secret", metadata, immutable=True, data=_encoded(values))
