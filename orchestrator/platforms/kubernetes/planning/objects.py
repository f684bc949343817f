"""The objects around a tenant's pods. None of them needs a restart to change."""

import hashlib
import json
from functools import partial

from orchestrator.engines import engine_named
from orchestrator.model import Json, cluster
from orchestrator.model.generation import Instance
from orchestrator.model.layout import Layout
from orchestrator.model.paths import TenantPaths

DIGEST = "s3fleet/digest"
SERVERS = "s3fleet/servers"
STOPPED = "s3fleet/stopped"
POLICY = "s3fleet-fixed-pools"
POLICY_KINDS = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
MANAGED = {"app.kubernetes.io/managed-by": "s3fleet"}
_ADMISSION = "admissionregistration.k8s.io/v1"
# Kind -> API version and resource.
KINDS = {
    "ConfigMap": ("v1", "configmaps"),
    "EndpointSlice": ("discovery.k8s.io/v1", "endpointslices"),
    "Event": ("v1", "events"),
    "Lease": ("coordination.k8s.io/v1", "leases"),
    "Namespace": ("v1", "namespaces"),
    "NetworkPolicy": ("networking.k8s.io/v1", "networkpolicies"),
    "PersistentVolumeClaim": ("v1", "persistentvolumeclaims"),
    "Pod": ("v1", "pods"),
    "PodDisruptionBudget": ("policy/v1", "poddisruptionbudgets"),
    "ResourceQuota": ("v1", "resourcequotas"),
    "Secret": ("v1", "secrets"),
    "Service": ("v1", "services"),
    "StatefulSet": ("apps/v1", "statefulsets"),
    "ValidatingAdmissionPolicy": (_ADMISSION, "validatingadmissionpolicies"),
    "ValidatingAdmissionPolicyBinding": (_ADMISSION, "validatingadmissionpolicybindings"),
}


def tenant_labels(paths: TenantPaths) -> dict[str, str]:
    return {cluster.FLEET_LABEL: paths.fleet, cluster.TENANT_LABEL: paths.tenant}


def named(paths: TenantPaths, layout: Layout, name: str, **labels: str) -> Json:
    assert layout.cluster
    return {"name": name, "namespace": layout.cluster.namespace, "labels": {**tenant_labels(paths), **labels}}


def make(kind: str, metadata: Json, **body: object) -> Json:
    """With a digest of itself, by which a field that it no longer has is noticed too."""
    labels = {**MANAGED, **metadata.get("labels", {})}
    made = {"apiVersion": KINDS[kind][0], "kind": kind, "metadata": {**metadata, "labels": labels}, **body}
    digest = hashlib.sha256(json.dumps(made, sort_keys=True).encode()).hexdigest()[:12]
    annotations = {**metadata.get("annotations", {}), DIGEST: digest}
    return {**made, "metadata": {**metadata, "labels": labels, "annotations": annotations}}


def title(found: Json) -> str:
    return f"{found['kind']} {found['metadata']['name']}"


def namespace(paths: TenantPaths, name: str) -> Json:
    level = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    return make("Namespace", {"name": name, "labels": {**tenant_labels(paths), **level}})


def surroundings(instance: Instance) -> list[Json]:
    layout, wishes, place = instance.layout, instance.tenant.kubernetes, instance.layout.cluster
    assert wishes and place
    selector, own = tenant_labels(instance.paths), partial(named, instance.paths, layout)
    s3_port = {"name": "s3", "port": layout.ports["s3"], "protocol": "TCP"}
    client_ports = [{**s3_port, "port": layout.ports["service"], "targetPort": layout.ports["s3"]}]
    if wishes.node_port:
        client_ports[0]["nodePort"] = wishes.node_port
    if "console" in layout.ports:
        client_ports.append({"name": "console", "port": layout.ports["console"], "protocol": "TCP"})
    # Readiness needs quorum, and quorum needs these names, so they must resolve before it.
    nodes = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": selector, "ports": [s3_port]}
    clients = {"type": wishes.service, "selector": selector, "ports": client_ports}
    notes = {"annotations": dict(wishes.service_annotations)}
    pods, spare = {"matchLabels": selector}, engine_named(layout.engine).tolerance(layout).writes
    ports = [{"port": port, "protocol": "TCP"} for name, port in layout.ports.items() if name != "service"]
    traffic = {"podSelector": pods, "policyTypes": ["Ingress"], "ingress": [{"ports": ports}]}
    return [
        namespace(instance.paths, place.namespace),
        make("Service", own(cluster.HEADLESS_SERVICE), spec=nodes),
        make("Service", own(cluster.CLIENT_SERVICE) | notes, spec=clients),
        make("PodDisruptionBudget", own("quorum"), spec={"maxUnavailable": spare, "selector": pods}),
        make("NetworkPolicy", own("servers"), spec=traffic),
    ]


def scale_policy() -> list[Json]:
    """One for the cluster. A pool's size is fixed by its servers' arguments, so scaling only breaks it."""
    replicas = "(has({0}.spec.replicas) ? {0}.spec.replicas : 0)".format
    notes = "object.metadata.annotations"
    allowed = (
        f"{replicas('object')} == {replicas('oldObject')} || (has({notes}) && '{SERVERS}' in {notes} && "
        f"{replicas('object')} == ('{STOPPED}' in {notes} ? 0 : int({notes}['{SERVERS}'])))"
    )
    rule = {
        "apiGroups": ["apps"],
        "apiVersions": ["v1"],
        "operations": ["UPDATE"],
        "resources": ["statefulsets", "statefulsets/scale"],
    }
    message = "an s3fleet pool cannot be scaled: add a pool to the spec, or use `s3fleet stop`"
    # By namespace, since a selector on the StatefulSet's labels would miss requests to `scale`.
    ours = {"namespaceSelector": {"matchExpressions": [{"key": cluster.TENANT_LABEL, "operator": "Exists"}]}}
    policy = {
        "failurePolicy": "Fail",
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": allowed, "message": message}],
    }
    binding = {"policyName": POLICY, "validationActions": ["Deny"], "matchResources": ours}
    return [
        make(POLICY_KINDS[0], {"name": POLICY}, spec=policy),
        make(POLICY_KINDS[1], {"name": POLICY}, spec=binding),
    ]
