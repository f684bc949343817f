"""A reproducible OCI image archive that holds one static executable, built with no container tools."""

import hashlib
import io
import json
import tarfile
import tempfile
from pathlib import Path
from typing import IO

from orchestrator.model import Json

ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "ppc64le": "ppc64le", "s390x": "s390x"}
_MEDIA = "application/vnd.oci.image."
_USER = "1000:1000"
_Content = io.BytesIO | io.BufferedRandom


def _add(tar: tarfile.TarFile, name: str, content: IO[bytes] | None = None, mode: int = 0o644) -> None:
    """With the defaults of TarInfo: owned by root, dated 1970."""
    entry = tarfile.TarInfo(name)
    entry.mode = mode
    if content is None:
        entry.type = tarfile.DIRTYPE
    else:
        entry.size = content.seek(0, io.SEEK_END)
        content.seek(0)
    tar.addfile(entry, content)


def _digest(content: _Content) -> str:
    content.seek(0)
    return f"sha256:{hashlib.file_digest(content, 'sha256').hexdigest()}"


def _document(value: Json | list[Json]) -> io.BytesIO:
    return io.BytesIO(json.dumps(value, sort_keys=True, separators=(",", ":")).encode())


def _layer(out: IO[bytes], program: Path, name: str) -> None:
    with (
        tarfile.open(fileobj=out, mode="w", format=tarfile.USTAR_FORMAT) as tar,
        program.open("rb") as content,
    ):
        for folder in ("usr", "usr/bin"):
            _add(tar, folder, mode=0o755)
        _add(tar, "tmp", mode=0o1777)
        _add(tar, f"usr/bin/{name}", content, 0o755)


def write_image(out: IO[bytes], reference: str, program: Path, name: str, cpu: str, labels: Json) -> str:
    """Returns the manifest's digest, by which a registry will know the image."""
    with (
        tempfile.TemporaryFile() as plain,
        tarfile.open(fileobj=out, mode="w", format=tarfile.USTAR_FORMAT) as archive,
    ):
        _layer(plain, program, name)

        def blob(kind: str, content: _Content) -> Json:
            digest = _digest(content)
            _add(archive, f"blobs/{digest.replace(':', '/')}", content)
            return {"mediaType": _MEDIA + kind, "digest": digest, "size": content.seek(0, io.SEEK_END)}

        platform = {"os": "linux", "architecture": ARCHITECTURES[cpu]}
        running = {
            "User": _USER,
            "Entrypoint": [f"/usr/bin/{name}"],
            "Env": ["PATH=/usr/bin"],
            "Labels": labels,
        }
        rootfs = {"type": "layers", "diff_ids": [_digest(plain)]}
        config = blob("config.v1+json", _document({**platform, "config": running, "rootfs": rootfs}))
        layer = blob("layer.v1.tar", plain)  # not compressed: builds of zlib differ, and the digest must not
        described = {
            "schemaVersion": 2,
            "mediaType": _MEDIA + "manifest.v1+json",
            "config": config,
            "layers": [layer],
        }
        manifest = blob("manifest.v1+json", _document(described))
        names = {
            "io.containerd.image.name": reference,
            "org.opencontainers.image.ref.name": reference.rpartition(":")[2],
        }
        listed = {**manifest, "platform": platform, "annotations": names}
        _add(archive, "index.json", _document({"schemaVersion": 2, "manifests": [listed]}))
        _add(archive, "oci-layout", _document({"imageLayoutVersion": "1.0.0"}))
        # For `docker load`, which before version 25 reads only this.
        paths = [f"blobs/{each['digest'].replace(':', '/')}" for each in (config, layer)]
        image = {"Config": paths[0], "Layers": paths[1:], "RepoTags": [reference]}
        _add(archive, "manifest.json", _document([image]))
    return str(manifest["digest"])
