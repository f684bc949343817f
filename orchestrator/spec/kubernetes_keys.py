"""The `kubernetes` section of a tenant."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from orchestrator.model.inventory import DNS_LABEL
from orchestrator.spec import values
from orchestrator.spec.fields import Port, Section, Text, choice, described, one_or_more, text
from orchestrator.spec.mistakes import Invalid, quoted

_DOMAIN = rf"{DNS_LABEL}(?:\.{DNS_LABEL})*"
_WORD = r"[A-Za-z0-9](?:[A-Za-z0-9._-]{0,61}[A-Za-z0-9])?"


def _matching(pattern: str, what: str, example: str) -> Callable[[str], str]:
    def check(written: str) -> str:
        if len(written) > 317 or not re.fullmatch(pattern, written):
            raise Invalid(f"{quoted(written)} is not {what}", f"write it like {example}")
        return written

    return check


def _own_key(written: str) -> str:
    if written.startswith("s3fleet/"):
        raise Invalid("keys that begin with s3fleet/ are reserved", "choose another prefix")
    return _matching(rf"(?:{_DOMAIN}/)?{_WORD}", "a Kubernetes key", "example.com/disk")(written)


image_reference = _matching(
    r"[A-Za-z0-9][A-Za-z0-9._:/@\[\]-]*", "an image reference", "registry.example/minio:1"
)
ObjectName = Annotated[str, text(_matching(_DOMAIN, "a Kubernetes name", "fast-ssd"))]
MetadataKey = Annotated[str, AfterValidator(_own_key)]
LabelValue = Annotated[str, text(_matching(_WORD, "a label's value", "ssd"), str | float | bool)]
Annotations = dict[MetadataKey, Annotated[str, PlainValidator(values.env_text, json_schema_input_type=Any)]]
ServiceType = Literal["ClusterIP", "NodePort", "LoadBalancer"]
Spread = Literal["required", "preferred"]
Operator = Literal["Equal", "Exists"]
Effect = Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


class Toleration(Section):
    """A taint that the pods tolerate, as Kubernetes spells it."""

    key: Annotated[str, text(_own_key)] | None = described("The taint's key. Without one, any taint.")
    operator: Annotated[str, choice(Operator)] | None = described("Whether its value must equal `value`.")
    value: LabelValue | None = described("The taint's value.")
    effect: Annotated[str, choice(Effect)] | None = described("The taint's effect. Without one, any.")
    tolerationSeconds: int | None = described("How long a pod stays on a node with a NoExecute taint.")

    def as_kubernetes(self) -> dict[str, Any]:
        return {name: value for name, value in self if value is not None}


class Kubernetes(Section):
    """The image, the cluster and the pods of a cloud-scale tenant."""

    image: Annotated[str, text(image_reference)] = Field(description="Such as one from `s3fleet image`.")
    context: Text | None = described("The kubeconfig context. The default is its current one.")
    via: Text | None = described("An inventory host through which to reach the API server.")
    namespace: Annotated[str, text(_matching(DNS_LABEL, "a namespace", "storage-acme"))] | None = described(
        "The default is FLEET-TENANT."
    )
    cluster_domain: ObjectName = described("The cluster's DNS domain.", "cluster.local")
    service: Annotated[str, choice(ServiceType)] = described("The type of the clients' Service.", "ClusterIP")
    node_port: Port | None = described("For a NodePort or LoadBalancer Service. Automatic unless given.")
    spread: Annotated[str, choice(Spread)] = described(
        "Whether a pool's pods must be on different nodes.", "required"
    )
    node_selector: dict[MetadataKey, LabelValue] | None = described("Labels that a pod's node must have.")
    tolerations: list[Toleration] | None = described("Taints that the pods tolerate.")
    pull_secrets: Annotated[list[ObjectName], one_or_more(str)] | None = described(
        "Secrets in the tenant's namespace."
    )
    annotations: Annotations | None = described("For each pod.")
    service_annotations: Annotations | None = described("For the clients' Service.")

    @model_validator(mode="after")
    def _node_port_is_used(self) -> Self:
        if self.node_port and self.service == "ClusterIP":
            raise Invalid("a ClusterIP Service has no node port", "set `service: NodePort`", key="node_port")
        return self
