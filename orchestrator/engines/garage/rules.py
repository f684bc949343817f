"""What Garage lacks or would silently ignore, and the layouts that it is not run in."""

import re
from collections import Counter
from collections.abc import Iterator

from orchestrator.model.errors import Problem
from orchestrator.model.layout import Layout
from orchestrator.model.spec import Tenant

COPIES = 3
RPC = "rpc"  # the name of the port between nodes

_OR_MINIO = "remove it, or use `engine: minio`"
_MANAGED = re.compile(
    r"GARAGE_(RPC_SECRET|ADMIN_TOKEN|METRICS_TOKEN|CONFIG)(_FILE)?|S3FLEET_.*|HOME|RUNTIME_DIRECTORY"
)


def check(tenant: Tenant) -> list[Problem]:
    return [Problem(tenant.where(*keys), problem, fix, "spec") for keys, problem, fix in _faults(tenant)]


def _faults(tenant: Tenant) -> Iterator[tuple[tuple[str, ...], str, str]]:
    if tenant.topology == "cloud-scale":
        fix = "use `topology: standalone` or `distributed`, or `engine: minio`"
        yield ("topology",), "s3fleet does not run Garage in the cloud-scale topology", fix
    if tenant.topology == "standalone" and len(tenant.pools[0].directories) > 1:
        problem = (
            "Garage has no erasure coding, so losing any one of a standalone tenant's drives loses objects"
        )
        yield ("pools", tenant.pools[0].name, "drives"), problem, "give it one drive, or use `engine: minio`"
    if tenant.parity is not None:
        problem = f"Garage has no `parity`: a distributed tenant keeps {COPIES} whole copies"
        yield ("parity",), problem, _OR_MINIO
    if tenant.console:
        yield ("console",), "Garage has no `console`", _OR_MINIO
    for name, bucket in tenant.buckets.items():
        if bucket.object_lock:
            problem = "Garage accepts `object_lock` and does not enforce it"
            yield ("buckets", name, "object_lock"), problem, _OR_MINIO
        elif bucket.versioning:
            yield ("buckets", name, "versioning"), "Garage has no `versioning`", _OR_MINIO
        if bucket.public_read:
            problem = "`public_read` needs a bucket policy, and Garage has none"
            yield ("buckets", name, "public_read"), problem, _OR_MINIO
    for label, user in tenant.users.items():
        if user.policy is not None:
            fix = "use `read` and `read_write`, or `engine: minio`"
            yield ("users", label, "policy"), "Garage has no `policy` documents", fix
    for name in tenant.env:
        if _MANAGED.fullmatch(name):
            yield ("env", name), f"s3fleet manages {name}", "remove it"
        elif name.lstrip("_").startswith("MINIO_"):
            yield ("env", name), f"Garage would ignore {name}", _OR_MINIO
    generate = "correct it, or remove `root` to have the keys generated"
    if tenant.root.access_key and not re.fullmatch("GK[0-9a-f]{24}", tenant.root.access_key):
        yield ("root",), "Garage's access keys are GK and 24 hexadecimal digits", generate
    if tenant.root.secret_key and not re.fullmatch("[0-9a-f]{64}", tenant.root.secret_key):
        yield ("root",), "Garage's secret keys are 64 hexadecimal digits", generate


def layout_fault(layout: Layout) -> tuple[str, str] | None:
    if layout.topology == "distributed" and len(layout.nodes) < COPIES:
        problem = (
            f"Garage keeps {COPIES} copies, each on a host of its own, and has only {', '.join(layout.nodes)}"
        )
        return problem, f"give it {COPIES} hosts or more"
    pools_on = Counter(host for pool in layout.pools for host in pool.hosts)
    if twice := [host for host, count in pools_on.items() if count > 1]:
        problem = f"{twice[0]} is in two pools, and Garage runs one node on a host"
        return problem, "give each pool its own hosts"
    return None
