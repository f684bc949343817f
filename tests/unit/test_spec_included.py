"""A folder with a file for each tenant."""

import json
import os

import jsonschema
import pytest

import s3fleet
from orchestrator.model.errors import Refusal
from orchestrator.spec.editing import load_edited, with_tenant
from orchestrator.spec.load import load_spec
from tests.cases.world import ONE, World
from tests.driver import Project

SPEC = """\
version: 1
name: prod
inventory: local
include: customers
defaults:
  topology: standalone
  drives: /data
  buckets: {files: {}}
  users: {app: {read_write: [files]}}
"""
ACME = "region: eu-west-1\nport: 9100\nbuckets:\n  files: {quota: 1GiB}\n"
BOMB = "env:\n  A0: &a0 x\n" + "".join(f"  A{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(15))


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "customers").mkdir()

    def load(files, spec=SPEC, isolating=True):
        (tmp_path / "fleet.yml").write_text(spec)
        for name, text in files.items():
            (tmp_path / "customers" / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_spec((tmp_path / "fleet.yml").relative_to(tmp_path), isolating=isolating)

    return load


def test_a_file_means_what_its_keys_would_in_the_spec(load):
    inline = SPEC + "tenants:\n  bare:\n  acme:\n" + "".join(f"    {line}\n" for line in ACME.splitlines())
    expected = load({}, inline).tenants
    spec = load({"acme.yml": ACME.replace("\n", "\r\n").encode("utf-16"), "bare.YAML": "{}"})
    assert spec.tenants == expected and not spec.bad_files
    assert spec.tenants["acme"].where("port") == "customers/acme.yml:2: port"
    assert spec.tenants["acme"].where("drives") == "fleet.yml:7: defaults.drives"


@pytest.mark.parametrize(
    ("text", "where", "words"),
    [
        ("", "customers/new.yml:1", "empty"),
        ("# still to come\n", "customers/new.yml:1", "empty"),
        ("buckets: {files: {quo", "customers/new.yml:1", "not valid YAML"),
        ("region: eu-west-1\nprot: 1\n", "customers/new.yml:2: prot", "unknown key"),
        ("port: 1\nport: 2\n", "customers/new.yml:2: port", "duplicate"),
        ("- a\n", "customers/new.yml:1", "expected a mapping"),
        ("new:\n  port: 9\n", "customers/new.yml:1: new", "only its keys"),
        ("tenants:\n  new: {}\n", "customers/new.yml:1: tenants", "only its keys"),
        ("engine: garage\nconsole: true\n", "customers/new.yml:2: console", "console"),
        ("buckets: {other: {}}\n", "fleet.yml:9: defaults.users.app.read_write", "not declared"),
        (b"region: \xff\n", "customers/new.yml", "UTF-8"),
        pytest.param("#" * 300_000, "customers/new.yml", "larger than 256 KiB", id="large"),
        pytest.param(BOMB, "customers/new.yml:14: env.A12", "10,000 values", id="aliases"),
        pytest.param(
            "".join(f"k{n}: 1\n" for n in range(300)), "customers/new.yml:1: k0", "unknown key", id="many"
        ),
    ],
)
def test_a_wrong_file_stops_only_its_tenant_and_is_placed(load, text, where, words):
    spec = load({"acme.yml": ACME, "new.yml": text})
    assert (list(spec.tenants), spec.unread, list(spec.bad_files)) == (["acme"], ["new"], ["new"])
    problem = spec.bad_files["new"][0]
    assert problem.where == where and words in problem.problem
    with pytest.raises(Refusal, match=words):
        load({}, isolating=False)


def test_no_part_of_a_file_that_is_being_written_changes_a_neighbour(load):
    whole = load({"acme.yml": ACME}).tenants["acme"]
    for end in range(len(ACME)):
        spec = load({"a-new.yml": ACME[:end]})
        assert spec.tenants["acme"] == whole and spec.names("a-new")


def test_editors_files_are_no_tenants_and_a_bad_name_is_reported(load):
    names = (
        ".acme.yml.swp",
        ".#acme.yml",
        "#acme.yml#",
        "acme.yml~",
        "acme.yml.bak",
        "~$acme.yml",
        "etl.json",
    )
    spec = load({"acme.yml": ACME, "acme (copy).yml": ACME, "_edge.yml": "{}", **dict.fromkeys(names, "[")})
    assert list(spec.tenants) == ["acme"] and not spec.bad_files
    assert [each.where for each in spec.misnamed] == ["customers/_edge.yml", "customers/acme (copy).yml"]


def test_what_is_no_readable_file_has_not_left(load, tmp_path):
    os.mkfifo(tmp_path / "customers/pipe.yml")
    (tmp_path / "customers/folder.yml").mkdir()
    (tmp_path / "customers/link.yml").symlink_to("nowhere")
    assert load({}).unread == ["folder", "link", "pipe"]


def test_a_tenant_that_is_given_twice_is_taken_from_neither(load):
    spec = load({"a.yml": "{}", "a.yaml": "{}", "b.yml": "{}"}, SPEC + "tenants:\n  b:\n  c:\n")
    assert list(spec.tenants) == ["c"]
    assert "customers/a.yml" in spec.bad_files["a"][0].problem
    assert "fleet.yml:11: tenants.b" in spec.bad_files["b"][0].problem


@pytest.mark.parametrize("folder", ["missing", "fleet.yml", ".", "customers/*.yml"])
def test_a_folder_that_cannot_be_listed_stops_everything(load, folder):
    with pytest.raises(Refusal, match=r"fleet\.yml:4: include"):
        load({"acme.yml": ACME}, SPEC.replace("customers", folder))


def test_too_many_files_are_refused_unread(load):
    with pytest.raises(Refusal, match="more than 2,000 tenants"):
        load({f"t{number}.yml": "[" for number in range(2001)})


def test_paths_start_at_the_specs_folder(load, tmp_path):
    (tmp_path / "token").write_text("right")
    spec = load({"token": "wrong", "a.yml": "env: {T: {file: token}}", "b.yml": "env: {T: {file: gone}}"})
    assert spec.tenants["a"].env["T"].text == "right"
    assert spec.bad_files["b"][0].where == "customers/b.yml:1: env.T.file" and not spec.unread


def test_adopt_can_add_to_a_spec_that_has_only_the_folder(load):
    spec = load({"acme.yml": ACME})
    edited = with_tenant("fleet.yml", SPEC.encode(), "old", {"topology": "standalone", "paths": ["/mnt/a"]})
    assert edited.startswith(SPEC.encode())
    assert list(load_edited(spec, "minio.service", edited).tenants) == ["acme", "old"]


def test_editors_get_a_schema_for_each_kind_of_file():
    own, whole = s3fleet.schema(tenant_file=True), s3fleet.schema()
    jsonschema.validate({"port": 9100, "buckets": {"files": {"quota": "1GiB"}}}, own)
    jsonschema.validate({"version": 1, "name": "prod", "include": "customers"}, whole)
    for wrong, schema in (({"prot": 1}, own), ({"version": 1, "name": "prod"}, whole)):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(wrong, schema)


def test_wrong_hosts_and_clashes_are_their_own_files_mistakes(tmp_path):
    project = Project(tmp_path, include="customers", defaults={"topology": "standalone", "drives": "/data"})
    project.tenants["zed"] = {"port": 9100}
    project.save()
    files = {"clash": "port: 9100", "far": "hosts: x", "far2": "\nhosts: x", "fine": "{}", "half": "port: ["}
    for name, text in files.items():
        project.write_tenant(name, text)
    assert list(project.run("validate", "--json", "-t", "fine", "-t", "zed").json["tenants"]) == [
        "fine",
        "zed",
    ]
    errors = project.run("validate", "--json", code=2).json["errors"]
    assert [each["where"].removeprefix("customers/") for each in errors] == [
        "clash.yml:1: port",
        "far.yml:1: hosts",
        "far2.yml:2: hosts",
        "half.yml:1",
    ]
    rendered = project.run("render", "--out", "review", "--json", code=1).json
    assert (list(rendered["tenants"]), rendered["errors"]) == (["fine", "zed"], errors)
    for command in (["deploy", "-t"], ["smoke", "-t"], ["backup"], ["heal"], ["credentials"], ["stop"]):
        assert "half.yml:1" in project.run(*command, "half", code=2).err


def test_a_host_that_cannot_be_used_stops_only_the_files_that_name_it(tmp_path):
    (tmp_path / "hosts.ini").write_text("node1\noffice ansible_connection=winrm\n")
    defaults = {"topology": "standalone", "drives": "/data", "hosts": "node1"}
    project = Project(tmp_path, inventory="hosts.ini", include="customers", defaults=defaults)
    project.write_tenant("fine", "{}")
    project.write_tenant("greedy", "hosts: all")
    project.run("validate", "-t", "fine")
    (error,) = project.run("validate", "--json", code=2).json["errors"]
    assert error["where"] == "customers/greedy.yml:1: hosts" and "host office" in error["problem"]


def test_a_file_that_takes_a_running_tenants_port_is_the_one_at_fault(tmp_path):
    (tmp_path / "customers").mkdir()
    for name, port in (("aaa", 9100), ("zzz", 9101)):
        (tmp_path / f"customers/{name}.yml").write_text(json.dumps({**ONE, "port": port}))
    world = World(tmp_path)
    world.settings["include"] = "customers"
    world.edit({})
    world.deploy()
    (tmp_path / "customers/aaa.yml").write_text(json.dumps({**ONE, "port": 9101}))
    world.edit({})
    with pytest.raises(Refusal) as refusal:
        world.lay_out()
    assert [each.where.rpartition("/")[2] for each in refusal.value.problems] == ["aaa.yml:1: port"]
