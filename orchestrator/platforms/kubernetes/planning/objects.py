"""The objects around a tenant's pods. None of them needs a restart to change."""

import hashlib
import json

from orchestrator.engines import engine_named
from orchestrator.model import Json, cluster
from orchestrator.model.generation import Instance
from orchestrator.model.paths import TenantPaths

DIGEST = "s3fleet/digest"
SERVERS = "s3fleet/servers"
STOPPED = "s3fleet/stopped"
POLICY = "s3fleet-fixed-pools"
POLICY_KINDS = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
MANAGED = {"app.kubernetes.io/managed-by": "s3fleet"}


def tenant_labels(paths: TenantPaths) -> dict[str, str]:
    return {cluster.FLEET_LABEL: paths.fleet, cluster.TENANT_LABEL: paths.tenant}


def make(api_version: str, kind: str, metadata: Json, **body: object) -> Json:
    """With a digest of itself, by which a field that it no longer has is noticed too."""
    labels = {**MANAGED, **metadata.get("labels", {})}
    made = {"apiVersion": api_version, "kind": kind, "metadata": {**metadata, "labels": labels}, **body}
    digest = hashlib.sha256(json.dumps(made, sort_keys=True).encode()).hexdigest()[:12]
    annotations = {**metadata.get("annotations", {}), DIGEST: digest}
    return {**made, "metadata": {**metadata, "labels": labels, "annotations": annotations}}


def title(found: Json) -> str:
    return f"{found['kind']} {found['metadata']['name']}"


def namespace(paths: TenantPaths, name: str) -> Json:
    level = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    return make("v1", "Namespace", {"name": name, "labels": {**tenant_labels(paths), **level}})


def surroundings(instance: Instance) -> list[Json]:
    layout, wishes, place = instance.layout, instance.tenant.kubernetes, instance.layout.cluster
    assert wishes and place
    selector = tenant_labels(instance.paths)

    def named(name: str, **more: object) -> Json:
        return {"name": name, "namespace": place.namespace, "labels": selector, **more}

    node_port = {"name": "s3", "port": layout.ports["s3"], "protocol": "TCP"}
    client_ports = [{**node_port, "port": layout.ports["service"], "targetPort": layout.ports["s3"]}]
    if wishes.node_port:
        client_ports[0]["nodePort"] = wishes.node_port
    if "console" in layout.ports:
        client_ports.append({"name": "console", "port": layout.ports["console"], "protocol": "TCP"})
    listening = [
        {"port": port, "protocol": "TCP"} for name, port in layout.ports.items() if name != "service"
    ]
    spare = engine_named(layout.engine).tolerance(layout).writes
    return [
        namespace(instance.paths, place.namespace),
        make(
            "v1",
            "Service",
            named(cluster.HEADLESS_SERVICE),
            # Readiness needs quorum, and quorum needs these names, so they must resolve before it.
            spec={
                "clusterIP": "None",
                "publishNotReadyAddresses": True,
                "selector": selector,
                "ports": [node_port],
            },
        ),
        make(
            "v1",
            "Service",
            named(cluster.CLIENT_SERVICE, annotations=dict(wishes.service_annotations)),
            spec={"type": wishes.service, "selector": selector, "ports": client_ports},
        ),
        make(
            "policy/v1",
            "PodDisruptionBudget",
            named("quorum"),
            spec={"maxUnavailable": spare, "selector": {"matchLabels": selector}},
        ),
        make(
            "networking.k8s.io/v1",
            "NetworkPolicy",
            named("servers"),
            spec={
                "podSelector": {"matchLabels": selector},
                "policyTypes": ["Ingress"],
                "ingress": [{"ports": listening}],
            },
        ),
    ]


def scale_policy() -> list[Json]:
    """One for the cluster. A pool's size is fixed by its servers' arguments, so scaling only breaks it."""
    version = "admissionregistration.k8s.io/v1"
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
    ours = {"matchExpressions": [{"key": cluster.TENANT_LABEL, "operator": "Exists"}]}
    return [
        make(
            version,
            POLICY_KINDS[0],
            {"name": POLICY},
            spec={
                "failurePolicy": "Fail",
                "matchConstraints": {"resourceRules": [rule]},
                "validations": [{"expression": allowed, "message": message}],
            },
        ),
        make(
            version,
            POLICY_KINDS[1],
            {"name": POLICY},
            spec={
                "policyName": POLICY,
                "validationActions": ["Deny"],
                "matchResources": {"namespaceSelector": ours},
            },
        ),
    ]
