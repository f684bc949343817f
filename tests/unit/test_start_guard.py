"""The guard, run as a unit runs it, on the files that planning renders."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from orchestrator.planning.render import render_tenant
from orchestrator.resources import PLAYBOOKS
from playbooks.module_utils.s3fleet_host.generations import was_edited_at_start
from tests.cases.world import ONE, World


class Node:
    def __init__(self, root):
        world = World(root, {"a": {**ONE, "drives": ["/d1", "/d2"]}})
        instance = world.instance("a", world.lay_out()["a"])
        paths = replace(instance.paths, root=str(root))
        self.generation = render_tenant(replace(instance, paths=paths), "")["n1", "server"]
        self.root, self.folder = root, Path(paths.generation("server", self.generation.id))
        self.tenant, self.drives = self.folder.parents[1], [root / "d1/a", root / "d2/a"]
        self.env = {"RUNTIME_DIRECTORY": str(root), "MINIO_ROOT_USER": "u", "MINIO_ROOT_PASSWORD": "p"}
        for name, text in {**self.generation.contents, **dict.fromkeys(self.generation.links, "PEM")}.items():
            write(self.folder / name, text)
        write(self.tenant / "deployment-id", "data")
        for drive in self.drives:
            write(drive / ".s3fleet", '{"id": "id-a"}')
            write(drive / ".minio.sys/format.json", '{"id": "data"}')

    def sandbox(self):
        path = self.folder / "start.json"
        write(path, json.dumps({**json.loads(path.read_text()), "sandboxed": True}))

    def empty(self):
        for drive in self.drives:
            shutil.rmtree(drive / ".minio.sys")

    def _run(self):
        command = [
            sys.executable,
            "-IS",
            PLAYBOOKS / "files/start_guard.py",
            self.folder,
            self.folder / "unit",
        ]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, check=False)

    def start(self):
        done = self._run()
        assert done.returncode == 0, done.stderr
        return json.loads((self.root / "started.json").read_text())

    def refusal(self):
        done = self._run()
        assert done.returncode == 1
        assert done.stderr.startswith("s3fleet refuses to start")
        assert not (self.root / "started.json").exists()
        return done.stderr


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)


def test_a_start_notes_its_generation_and_any_edit(node):
    record, seen = {"contents": node.generation.contents}, node.start()
    assert seen["generation"] == node.generation.id
    assert not was_edited_at_start(record, seen)
    write(node.folder / "env", "EDITED=1")
    assert was_edited_at_start(record, node.start())


def test_no_credentials(node):
    node.env["MINIO_ROOT_PASSWORD"] = ""
    assert "MINIO_ROOT_PASSWORD is not set" in node.refusal()


@pytest.mark.parametrize("name", ["server.pem.key", "certs/private.key", "certs/public.crt", "proxy-token"])
def test_no_key(node, name):
    (node.folder / name).unlink()
    assert f"/{name} is missing" in node.refusal()


@pytest.mark.parametrize("mark", ["", "[]", '{"id": "another"}'])
def test_a_drive_without_the_mark(node, mark):
    write(node.drives[1] / ".s3fleet", mark)
    assert f"{node.drives[1]} lacks this tenant's mark" in node.refusal()


def test_another_deployment(node):
    write(node.drives[0] / ".minio.sys/format.json", '{"id": "other"}')
    assert "another deployment's data" in node.refusal()


def test_a_missing_drive_is_left_out_only_where_the_server_cannot_create_it(node):
    shutil.rmtree(node.drives[0])
    assert f"{node.drives[0]} is missing" in node.refusal()
    node.sandbox()
    assert node.start()["missing_drives"] == [str(node.drives[0])]


def test_every_drive_missing(node):
    node.sandbox()
    for drive in node.drives:
        shutil.rmtree(drive)
    assert node.refusal().count("is its drive mounted?") == 2


def test_emptied_drives_start_only_to_be_refilled(node):
    node.empty()
    assert "none is there" in node.refusal()
    write(node.tenant / "may-start-empty", "")
    assert node.start()["missing_drives"] == []


def test_a_new_tenant_starts_empty(node):
    node.empty()
    (node.tenant / "deployment-id").unlink()
    assert node.start()["missing_drives"] == []
