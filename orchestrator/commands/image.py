"""`image`: an OCI archive from the pinned binary."""

import platform
import re
from pathlib import Path

from orchestrator.binaries import Binaries
from orchestrator.binaries.oci import ARCHITECTURES, write_image
from orchestrator.engines import engine_named
from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.spec import Tenant
from orchestrator.phases.binaries import at_binary
from orchestrator.planning.kubernetes.images import REMEDY, exposure
from orchestrator.run import Fleet
from orchestrator.state.files import writing

_REFERENCE = re.compile(r"([A-Za-z0-9.-]+(:\d+)?/)?[a-z0-9._-]+(/[a-z0-9._-]+)*:\w[\w.-]{0,127}", re.ASCII)


def _tenant(fleet: Fleet) -> Tenant:
    """One of those that the image is for. They must agree on the binary."""
    chosen = [fleet.spec.tenants[name] for name in fleet.select()]
    tenants = [tenant for tenant in chosen if tenant.kubernetes] or chosen
    if len({(tenant.engine, tenant.binary) for tenant in tenants}) > 1:
        raise Refusal(
            Problem(
                str(fleet.options.file), "the tenants name different binaries", "pick one with -t", "usage"
            )
        )
    return tenants[0] if tenants else Tenant("defaults", "cloud-scale", (), binary=fleet.spec.default_binary)


def _qualified(reference: str) -> str:
    if not _REFERENCE.fullmatch(reference):
        raise Refusal(
            Problem(
                "--tag",
                f"{reference!r} is not an image name with a tag",
                "write registry.example/minio:1",
                "usage",
            )
        )
    return reference


def image(fleet: Fleet, out: Path, reference: str, cpu: str | None) -> None:
    reference, cpu = _qualified(reference), cpu or platform.machine().replace("arm64", "aarch64")
    if cpu not in ARCHITECTURES:
        raise Refusal(
            Problem("--cpu", f"{cpu} is not known", f"use one of {', '.join(ARCHITECTURES)}", "usage")
        )
    tenant = _tenant(fleet)
    engine = engine_named(tenant.engine)
    if not engine.capabilities.containers:
        problem = f"s3fleet does not run {tenant.engine} on Kubernetes, so it makes no image of it"
        raise Refusal(Problem(tenant.where("engine"), problem, "pick another tenant with -t", "unsupported"))
    supply = Binaries(fleet.spec.folder, engine.conda_package, engine.executable)
    pins = (layout.builds.get(cpu) for layout in fleet.lock.values() if layout.binary == tenant.binary)
    pinned = next(filter(None, pins), None)
    if pinned is None and (tenant.binary.kind, tenant.binary.location) == ("conda", "latest"):
        fleet.reporter.warn(
            "`conda: latest` is pinned only for hosts. Name a version, to build this image again."
        )
    with at_binary(tenant):
        build = supply.resolve(tenant.binary, cpu, pinned)
        program = supply.fetch(tenant.binary, build)
    if build.cpu != cpu:
        raise Refusal(
            Problem(
                tenant.where("binary"),
                "it is a script, and the image has no shell",
                "name the server itself",
                "binary",
            )
        )
    if engine.has_known_holes(build):
        refused = f"{build.label} has known security holes, and `deploy` will refuse this image: {REMEDY}."
        fleet.reporter.warn(exposure(tenant.name, accepted=True) if tenant.accept_known_holes else refused)
    # The server prints the name that it is run by, and that is how a deploy tells an image's product.
    name = "silo" if build.product == "silo" else engine.executable
    labels = {
        "org.opencontainers.image.version": build.release or "unknown",
        "s3fleet/binary-sha256": build.sha256,
    }
    draft = out.with_name(f".{out.name}.new")
    with writing(out):
        try:
            with draft.open("wb") as stream:
                digest = write_image(stream, reference, program, name, cpu, labels)
            draft.replace(out)
        finally:
            draft.unlink(missing_ok=True)
    fleet.outcome.extra["image"] = {
        "file": str(out),
        "tag": reference,
        "digest": digest,
        "binary": build.label,
    }
