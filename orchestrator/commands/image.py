"""`image`: an OCI archive from the pinned binary."""

import platform
import re
from dataclasses import dataclass
from pathlib import Path

from orchestrator.binaries import Binaries
from orchestrator.binaries.oci import ARCHITECTURES, write_image
from orchestrator.engines import engine_named
from orchestrator.model.errors import Refusal
from orchestrator.model.results import Image, ImageResult
from orchestrator.model.spec import Tenant
from orchestrator.phases.binaries import blaming
from orchestrator.platforms.kubernetes.planning.images import REMEDY, exposure
from orchestrator.run import Run, Selection
from orchestrator.state.files import writing

_REFERENCE = re.compile(r"([A-Za-z0-9.-]+(:\d+)?/)?[a-z0-9._-]+(/[a-z0-9._-]+)*:\w[\w.-]{0,127}", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class BuildImage(Selection):
    out: Path
    tag: str
    cpu: str | None = None


def _tenant(run: Run, request: BuildImage) -> Tenant:
    """One of those that the image is for. They must agree on the binary."""
    spec = run.project.spec
    chosen = [spec.tenants[name] for name in run.project.select(request.tenants)]
    tenants = [tenant for tenant in chosen if tenant.kubernetes] or chosen
    if len({(tenant.engine, tenant.binary) for tenant in tenants}) > 1:
        raise Refusal.at(spec.title, "the tenants name different binaries", "pick one with -t", "usage")
    return tenants[0] if tenants else Tenant("defaults", "cloud-scale", (), binary=spec.default_binary)


def image(run: Run, request: BuildImage) -> ImageResult:
    out, reference = request.out, request.tag
    cpu = request.cpu or platform.machine().replace("arm64", "aarch64")
    if not _REFERENCE.fullmatch(reference):
        problem = f"{reference!r} is not an image name with a tag"
        raise Refusal.at("--tag", problem, "write registry.example/minio:1", "usage")
    if cpu not in ARCHITECTURES:
        raise Refusal.at("--cpu", f"{cpu} is not known", f"use one of {', '.join(ARCHITECTURES)}", "usage")
    tenant = _tenant(run, request)
    engine = engine_named(tenant.engine)
    if not engine.capabilities.containers:
        problem = f"s3fleet does not run {tenant.engine} on Kubernetes, so it makes no image of it"
        raise Refusal.at(tenant.where("engine"), problem, "pick another tenant with -t", "unsupported")
    supply = Binaries(run.project.spec.folder, engine.conda_package, engine.executable)
    pins = (layout.builds.get(cpu) for layout in run.project.lock.values() if layout.binary == tenant.binary)
    pinned = next(filter(None, pins), None)
    if pinned is None and (tenant.binary.kind, tenant.binary.location) == ("conda", "latest"):
        run.reporter.warn(
            "`conda: latest` is pinned only for hosts. Name a version, to build this image again."
        )
    with blaming(tenant.where("binary")):
        build = supply.resolve(tenant.binary, cpu, pinned)
        program = supply.fetch(tenant.binary, build)
    if build.cpu != cpu:
        problem = "it is a script, and the image has no shell"
        raise Refusal.at(tenant.where("binary"), problem, "name the server itself", "binary")
    if engine.has_known_holes(build):
        refused = f"{build.label} has known security holes, and `deploy` will refuse this image: {REMEDY}."
        run.reporter.warn(exposure(tenant.name, accepted=True) if tenant.accept_known_holes else refused)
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
    return ImageResult(image=Image(str(out), reference, digest, build.label))
