import hashlib
import io
import json
import os
import tarfile

from orchestrator.binaries.oci import write_image


def build(program):
    out = io.BytesIO()
    return write_image(out, "r.example/minio:1", program, "minio", "aarch64", {}), out.getvalue()


def test_only_the_programs_content_decides_the_archive(tmp_path):
    for name, content in (("one", b"same"), ("two", b"same"), ("three", b"other")):
        (tmp_path / name).write_bytes(content)
    os.utime(tmp_path / "two", (1, 1))
    (tmp_path / "two").chmod(0o700)
    assert build(tmp_path / "one") == build(tmp_path / "two")
    assert build(tmp_path / "one")[0] != build(tmp_path / "three")[0]


def test_every_digest_holds_and_the_server_is_not_root(tmp_path):
    (tmp_path / "program").write_bytes(b"server")
    digest, archive = build(tmp_path / "program")
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        files = {entry.name: tar.extractfile(entry).read() for entry in tar}

    def blob(described):
        content = files[f"blobs/{described['digest'].replace(':', '/')}"]
        assert f"sha256:{hashlib.sha256(content).hexdigest()}" == described["digest"]
        assert len(content) == described["size"]
        return content

    [listed] = json.loads(files["index.json"])["manifests"]
    manifest = json.loads(blob(listed))
    config = json.loads(blob(manifest["config"]))
    assert (listed["digest"], config["architecture"], config["config"]["User"]) == (
        digest,
        "arm64",
        "1000:1000",
    )
    with tarfile.open(fileobj=io.BytesIO(blob(*manifest["layers"]))) as layer:
        assert layer.extractfile(config["config"]["Entrypoint"][0].lstrip("/")).read() == b"server"
