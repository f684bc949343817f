"""Manifests, binaries, and what host code and controller must agree on."""

import ast
import hashlib
import io
import os
import shutil
import sys

import pytest

from orchestrator.model.paths import GATEWAY, SERVER, TenantPaths
from orchestrator.resources import PLAYBOOKS, backup_files
from playbooks.module_utils.s3fleet_host import binaries, envfile, files, manifest, processes, unmanaged
from playbooks.module_utils.s3fleet_host.site import HostProblem, Service, Site, describe


@pytest.fixture
def site(tmp_path):
    return Site("prod", str(tmp_path))


def install(site, content):
    sha256 = hashlib.sha256(content).hexdigest()
    binaries.install(site, sha256, "minio", io.BytesIO(content))
    return sha256


def test_a_plan_holds_for_one_revision(site):
    record = {"layout": {}, "user": "u", "ports": [], "directories": []}
    manifest.save(site, manifest.load_planned(site, "a", 0) | record)
    assert manifest.load_planned(site, "a", 1)["tenant"] == "a"
    for tenant, revision in (("a", 0), ("a", 2), ("purged", 1)):
        with pytest.raises(HostProblem, match="another run changed this tenant"):
            manifest.load_planned(site, tenant, revision)


@pytest.mark.parametrize(
    ("text", "words"),
    [('{"version": 3}', "newer s3fleet"), *((text, "is damaged") for text in ("", "{}", '{"version": 1}'))],
)
def test_an_unreadable_manifest_is_never_taken_for_none(site, text, words):
    files.write(site.tenant("a") / "manifest.json", text, 0o600)
    with pytest.raises(HostProblem, match=words):
        manifest.load(site, "a")


def test_a_binary_with_the_wrong_digest_leaves_the_good_one(site):
    sha256 = install(site, b"server")
    with pytest.raises(HostProblem, match="incomplete or altered"):
        binaries.install(site, sha256, "minio", io.BytesIO(b"serv"))
    assert (site.programs / sha256 / "minio").read_bytes() == b"server"
    assert binaries.present(site) == [sha256]


def test_an_altered_binary_counts_as_absent(site):
    (site.programs / install(site, b"server") / "minio").write_bytes(b"something else")
    assert binaries.present(site) == []


def test_pruning_keeps_what_any_fleet_uses_and_all_when_in_doubt(site):
    used, unused = install(site, b"used"), install(site, b"unused")
    record = Service(Site("other", site.root), "a", SERVER).folder / "1" / "generation.json"
    files.write(record, "damaged", 0o600)
    files.write(site.guard, "guard", 0o755)
    binaries.prune(site)
    assert set(binaries.present(site)) == {used, unused}
    files.write_json(record, {"build": {"sha256": used}})
    binaries.prune(site)
    assert binaries.present(site) == [used]
    assert site.guard.exists()


def test_an_edited_env_file_is_described_by_its_keys():
    written = "A='1'\nB='secret'\nC='3'\n"
    assert envfile.edited_names(written, '# note\n A = "1"\r\nB=other\nD=4\n') == ["B", "C", "D"]


@pytest.mark.parametrize("root", ["", "/home/me/.s3fleet/local"])
@pytest.mark.parametrize("role", [SERVER, GATEWAY])
def test_host_and_controller_name_the_same_places(root, role):
    paths, service = TenantPaths("prod", "a", root), Service(Site("prod", root), "a", role)
    assert paths.guard == str(service.site.guard)
    assert paths.program("00", "minio") == str(service.site.programs / "00/minio")
    assert paths.generation(role, "1") == str(service.folder / "1")
    assert paths.runtime(role) == str(service.runtime)
    assert paths.unit(role) == service.unit


def test_long_names_get_users_of_their_own():
    users = {TenantPaths(fleet, "a" * 39 + end).user for fleet in ("prod", "test") for end in "12"}
    assert [len(user) for user in users] == [32] * 4


def test_host_code_needs_only_python_3_9_and_its_library():
    sources = [*PLAYBOOKS.glob("module_utils/**/*.py"), *PLAYBOOKS.glob("files/**/*.py")]
    sources.remove(PLAYBOOKS / "files/backup.py")  # the next test has it, with all that it imports
    nodes = [
        node
        for path in sources
        for node in ast.walk(ast.parse(path.read_text(), path, feature_version=(3, 9)))
    ]
    modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    assert "fcntl" in modules
    assert {module.partition(".")[0] for module in modules} - {"s3fleet_front"} <= sys.stdlib_module_names - {
        "tomllib"
    }


def test_a_backup_job_imports_only_its_own_files_and_that_library():
    shipped = {
        name.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for name in backup_files()
    }
    shipped |= {name.rpartition(".")[0] for name in shipped}
    nodes = [
        node for text in backup_files().values() for node in ast.parse(text, feature_version=(3, 9)).body
    ]
    modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    assert "orchestrator.s3.pool" in modules
    assert {
        name for name in modules - shipped if name.partition(".")[0] not in sys.stdlib_module_names
    } == set()


def test_a_units_environment_files_may_be_named_by_a_wildcard(tmp_path, monkeypatch):
    (tmp_path / "1.env").write_text("A=1\nB=1\n")
    (tmp_path / "2.env").write_text("B=2\n")
    shown = f"EnvironmentFiles={tmp_path}/*.env (ignore_errors=yes)\nEnvironment=A=0 C=0\n"
    monkeypatch.setattr(unmanaged.machine, "run", lambda *_: shown)
    assert unmanaged._declared("minio.service") == {"A": "1", "B": "2", "C": "0"}


def test_a_local_process_goes_with_a_moved_project_but_not_with_a_copy(tmp_path):
    def pid_seen_from(folder):
        service = Service(Site("prod", str(tmp_path / folder)), "a", SERVER)
        return processes.Processes().states([service])[service]["pid"]

    processes._note(Service(Site("prod", str(tmp_path / "first")), "a", SERVER), os.getpid())
    shutil.copytree(tmp_path / "first", tmp_path / "copy")
    (tmp_path / "link").symlink_to("first")
    assert [pid_seen_from(folder) for folder in ("first", "link", "copy")] == [os.getpid(), os.getpid(), 0]
    (tmp_path / "first").rename(tmp_path / "moved")
    assert pid_seen_from("moved") == os.getpid()


def test_a_system_error_is_told_in_words(tmp_path):
    with pytest.raises(OSError) as raised:
        tmp_path.read_text()
    assert describe(raised.value)["problem"] == f"{tmp_path}: Is a directory"
