"""What a correct spec means, however it was written and saved."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.model.errors import Refusal
from orchestrator.model.spec import (
    BinarySource,
    BucketSpec,
    EnvValue,
    GatewaySpec,
    Limits,
    PoolSpec,
    RootSpec,
    SuppliedTls,
    Tenant,
    UserSpec,
)
from orchestrator.spec import directories
from orchestrator.spec.load import load_spec
from orchestrator.spec.schema import json_schema

MANUAL = (Path(__file__).parents[2] / "docs/spec.md").read_text()
EXAMPLE = re.search(r"```yaml\n(.*?)```", MANUAL, re.S)[1]
STATEMENT = {"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": "arn:aws:s3:::logs/*"}
POLICY = {"Version": "2012-10-17", "Statement": [STATEMENT]}
FILES = {"id": "operator\n", "key": "s3cret-é-key\n", "etl.json": json.dumps(POLICY, indent=2)}
HEAD = "version: 1\nname: prod\ninventory: hosts.ini\n"
DEFAULTS = "defaults: {topology: standalone, hosts: node1, drives: /data}\n"


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, inventory=None, encoding="utf-8", newline="\n", files=FILES):
        for name, content in {**files, "fleet.yml": text}.items():
            (tmp_path / name).write_text(content, encoding=encoding, newline=newline)
        return load_spec(tmp_path / "fleet.yml", inventory)

    return write_and_load


@pytest.fixture
def acme(load):
    return lambda keys, head=DEFAULTS, **options: load(
        f"{HEAD}{head}tenants:\n  acme:\n    {keys}\n", **options
    ).tenants["acme"]


def test_the_manuals_example(load, tmp_path):
    spec = load(EXAMPLE)
    assert (spec.name, spec.inventory, spec.ports) == ("prod", tmp_path / "hosts.ini", range(9001, 10000))
    assert spec.tenants["acme"].pools == (PoolSpec("main", ("node1",), ("/data/acme",)),)
    drives = tuple(f"/disk{n}/data/initech" for n in (1, 2, 3, 4))
    assert spec.tenants["initech"] == Tenant(
        name="initech",
        topology="distributed",
        pools=(PoolSpec("main", ("rack1",), drives), PoolSpec("extra", ("rack2",), drives)),
        binary=BinarySource("path", "./minio"),
        parity=4,
        region="eu-west-1",
        console=True,
        env={"MINIO_API_REQUESTS_MAX": EnvValue("500")},
        limits=Limits(2 * 1024**3, 1.5),
        root=RootSpec("operator", "s3cret-é-key"),
        tls_names=("s3.example.com",),
        gateway=GatewaySpec(("edge",), 443),
        buckets={
            "logs": BucketSpec(versioning=True, quota=10 * 1024**3, expire_days=30),
            "site": BucketSpec(public_read=True),
            "records": BucketSpec(versioning=True, object_lock=True),
        },
        users={
            "app": UserSpec(read_write=("logs",)),
            "audit": UserSpec(read=("logs",)),
            "etl": UserSpec(policy=POLICY),
        },
    )


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encodings_and_line_ends_change_nothing(load, encoding, newline):
    clean, saved = load(EXAMPLE), load(EXAMPLE, encoding=encoding, newline=newline)
    assert saved == clean
    assert saved.tenants["initech"].places == clean.tenants["initech"].places


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_utf_16_without_a_mark_is_refused_by_name(load, encoding):
    with pytest.raises(
        Refusal, match=r"neither UTF-8 nor UTF-16 with a byte-order mark \(save the file as UTF-8"
    ):
        load(EXAMPLE, encoding=encoding)


@pytest.mark.parametrize(
    ("keys", "field", "expected"),
    [
        ("topology: Distributed", "topology", "distributed"),
        ('port: "09100"', "port", 9100),
        ("port:", "port", None),
        ("console: Yes", "console", True),
        ("shared_drives: on", "shared_drives", True),
        ("limits: {memory: 10 GB}", "limits", Limits(10**10)),
        ("limits: {memory: 10Gi, cpu: '2'}", "limits", Limits(10 * 1024**3, 2)),
        ("limits: {memory: 0.25gib}", "limits", Limits(256 * 1024**2)),
        ("binary: {conda: 2025.10}", "binary", BinarySource("conda", "2025.10")),
        ("binary: {conda: latest, package: Silo}", "binary", BinarySource(package="silo")),
        ("binary: {conda: latest, package: minio-server}", "binary", BinarySource()),
        ("binary: {path: ~/absent}", "binary", BinarySource("path", "~/absent")),
        (
            f"binary: {{url: 'https://example.com/m', sha256: {'AB' * 32}}}",
            "binary",
            BinarySource("url", "https://example.com/m", "ab" * 32),
        ),
        ("root: {access_key: 007}", "root", RootSpec("007")),
        ("tls: {names: S3.Example.com.}", "tls_names", ("s3.example.com",)),
        ("tls: {names: ['*.a.io', 10.0.0.5, '[0::1]']}", "tls_names", ("*.a.io", "10.0.0.5", "::1")),
        ("tls: {names: [::1]}", "tls_names", ("::1",)),
        ("buckets: {abc: {versioning: no}}", "buckets", {"abc": BucketSpec(versioning=False)}),
        ("buckets: {abc: {quota: 1kB}}", "buckets", {"abc": BucketSpec(versioning=None, quota=1000)}),
        ("buckets: {abc:, xyz:}", "buckets", {"abc": BucketSpec(), "xyz": BucketSpec()}),
        ("tls: {names: [a.io, ::1, 2001:db8::]}", "tls_names", ("a.io", "::1", "2001:db8::")),
        ("env: {A: 'a:, ::b:]', B: c:}", "env", {"A": EnvValue("a:, ::b:]"), "B": EnvValue("c:")}),
        ('buckets: {"abc":, "xyz":}', "buckets", {"abc": BucketSpec(), "xyz": BucketSpec()}),
        ("port:\t9100\t# aligned with tabs", "port", 9100),
        ("tls: {cert: id, key: key}", "tls", SuppliedTls("operator\n", "s3cret-é-key\n")),
        ("buckets: {2024: , a.b: {}}", "buckets", {"2024": BucketSpec(), "a.b": BucketSpec()}),
        ("env: {A: {file: key}}", "env", {"A": EnvValue("s3cret-é-key", secret=True)}),
        (r'env: {A: " a\tb\n", B: ""}', "env", {"A": EnvValue(" a\tb\n"), "B": EnvValue("")}),
    ],
)
def test_values(acme, keys, field, expected):
    assert getattr(acme(keys), field) == expected


@pytest.mark.parametrize("text", ["off", "010", "1.0", "0x1F", "null", "~", "2024-01-01", "1e3", "a$b%c#d"])
def test_env_text_stays_as_written(acme, text):
    assert acme(f"env:\n      A: {text}").env == {"A": EnvValue(text)}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("drives: /", ["/acme"]),
        ("drives: /srv/", ["/srv/acme"]),
        ("paths: //mnt/./my données/", ["/mnt/my données"]),
        ("paths: /d{1..2}", ["/d1", "/d2"]),
        ("paths: /d{08...10}", ["/d08", "/d09", "/d10"]),
        ("paths: /d{9...10}", ["/d9", "/d10"]),
        ("paths: /sd{b...c}/{0...1}", ["/sdb/0", "/sdb/1", "/sdc/0", "/sdc/1"]),
        ("paths: [/z, '/a{1...2}', /etcetera]", ["/z", "/a1", "/a2", "/etcetera"]),
    ],
)
def test_directories(acme, keys, expected):
    assert list(acme(keys).pools[0].directories) == expected


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 120), st.integers(1, 9)), max_size=3))
def test_ranges_give_each_combination_once_and_in_order(ranges):
    pattern = "/d" + "".join(f"/{{{first}...{first + length - 1}}}" for first, length in ranges)
    found = [tuple(map(int, path.split("/")[2:])) for path in directories.expand([pattern])]
    assert found == sorted(set(found))
    assert len(found) == directories.count([pattern])
    assert found[0] == tuple(first for first, _ in ranges)
    assert found[-1] == tuple(first + length - 1 for first, length in ranges)


def test_a_key_replaces_its_default_whole_and_an_empty_one_cancels_it(acme):
    head = DEFAULTS.replace("}", ", env: {A: 1}, gateway: {hosts: edge}, region: eu}")
    tenant = acme("env: {B: 2}\n    gateway:", head)
    assert (tenant.env, tenant.gateway, tenant.region) == ({"B": EnvValue("2")}, None, "eu")


def test_defaults_that_do_not_apply_are_ignored(acme):
    head = DEFAULTS.replace("}", ", parity: 2}")
    assert acme("pools: {p: {hosts: h, paths: /x}}", head).pools == (PoolSpec("p", ("h",), ("/x",)),)
    assert acme("port: 1", head).parity is None
    assert acme("parity: 1", head).parity == 1
    assert acme("drives: /d{1...4}", head).parity == 2
    assert acme("topology: distributed", head).parity == 2
    pooled = "defaults: {topology: standalone, pools: {p: {hosts: h, drives: /x}}}\n"
    assert acme("port: 1", pooled).pools[0].name == "p"
    assert acme("{hosts: n, drives: /y}", pooled).pools == (PoolSpec("main", ("n",), ("/y/acme",)),)


def test_anchors_and_merges(acme):
    head = "x-a: &a {topology: standalone, hosts: one, port: 1}\nx-b: &b {hosts: two, drives: /b}\n"
    tenant = acme("port: 2\n    <<: [*a, *b]", head)
    assert (tenant.port, tenant.pools) == (2, (PoolSpec("main", ("one",), ("/b/acme",)),))
    assert tenant.where("drives").endswith("fleet.yml:5: tenants.acme.drives")


def test_names_are_text_and_tenants_are_sorted(load):
    assert list(load(f"{HEAD}{DEFAULTS}tenants:\n  null:\n  no:\n  2024:\n").tenants) == [
        "2024",
        "no",
        "null",
    ]


@pytest.mark.parametrize("tenants", ["tenants: {}", "tenants:", "tenants: {}\n---\n"])
def test_an_empty_fleet_needs_no_inventory(load, tenants):
    spec = load(f"---\nversion: '1'\nname: prod\nports: 100 - 200\n{tenants}")
    assert (spec.tenants, spec.inventory, spec.ports) == ({}, None, range(100, 201))


def test_inventory_override_and_local_paths(load, tmp_path, monkeypatch):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(elsewhere)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    spec = load(f"{HEAD}known_hosts: ~/keys\ntenants: {{}}", inventory="other.ini")
    assert (spec.inventory, spec.known_hosts) == (elsewhere / "other.ini", tmp_path / "home/keys")
    spec = load(f"{HEAD}tenants: {{a: {{topology: standalone, drives: /data}}}}", inventory="local")
    assert (spec.inventory, spec.tenants["a"].pools[0].hosts) == ("local", ("localhost",))


def test_places(acme):
    tenant = acme("paths: /x\n    env:\n      A: 1")
    for keys, expected in {
        ("port",): ":6: tenants.acme",
        ("env", "A"): ":9: tenants.acme.env.A",
        ("pools", "main", "hosts"): ":4: defaults.hosts",
        ("pools", "main", "drives"): ":7: tenants.acme.paths",
    }.items():
        assert tenant.where(*keys).endswith(f"fleet.yml{expected}")


@pytest.mark.parametrize(("saved", "secret"), [("a\n \n\t\n", "a"), (" a \n", " a "), ("a\n\nb", "a\n\nb")])
def test_a_secret_file_loses_only_blank_lines_at_its_end(acme, saved, secret):
    assert acme("env: {A: {file: s}}", files={"s": saved}).env["A"].text == secret


def test_a_lone_policy_statement_becomes_a_list(acme):
    files = {"p.json": json.dumps({**POLICY, "Statement": POLICY["Statement"][0]})}
    assert acme("users: {u: {policy: p.json}}", files=files).users["u"].policy == POLICY


def test_json_schema_accepts_the_example_and_catches_slips():
    jsonschema.Draft202012Validator.check_schema(json_schema())
    validator = jsonschema.Draft202012Validator(json_schema())
    parse = yaml.safe_load
    validator.validate(parse(EXAMPLE + "x-anchors: [1]"))
    for right, wrong in [
        ("parity", "parrity"),
        ("distributed", "cloud"),
        ("acme:", "Acme:"),
        ("9100", "70000"),
        ("name: prod", ""),
    ]:
        assert not validator.is_valid(parse(EXAMPLE.replace(right, wrong))), wrong


def test_every_key_is_described_to_editors_and_in_the_manual():
    schema = json_schema()
    for section in (schema, *schema["$defs"].values()):
        for key, definition in section["properties"].items():
            assert definition["description"]
            assert re.search(rf"`\{{?{key}[`:]", MANUAL), key


def test_naming_the_usual_package_is_the_same_source_everywhere(tmp_path):
    (tmp_path / "fleet.yml").write_text(
        f"{HEAD}tools: {{caddy: {{conda: latest, package: caddy}}}}\n"
        "defaults: {engine: garage, binary: {conda: latest, package: garage}}\n"
        "tenants: {acme: {topology: standalone, hosts: a, drives: /data}}\n"
    )
    spec = load_spec(tmp_path / "fleet.yml")
    assert spec.caddy == spec.default_binary == spec.tenants["acme"].binary == BinarySource()
