"""What a wrong spec is told."""

import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from orchestrator.model.errors import Refusal
from orchestrator.spec.load import load_spec
from tests.unit.test_spec_load import DEFAULTS, EXAMPLE, FILES, HEAD, STATEMENT

ACME = f"{HEAD}{DEFAULTS}tenants:\n  acme:\n    "  # its first key is on line 7


@pytest.fixture(autouse=True)
def _in_a_folder_with_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in FILES.items():
        Path(name).write_text(content, encoding="utf-8")


def problems(text, inventory=None):
    Path("fleet.yml").write_text(text, encoding="utf-8")
    with pytest.raises(Refusal) as refusal:
        load_spec(Path("fleet.yml"), inventory)
    assert all(problem.fix for problem in refusal.value.problems)
    return refusal.value.problems


@pytest.mark.parametrize(
    ("keys", "where", "says"),
    [
        ("prot: 1", "prot", "did you mean `port`"),
        ("topology: standalon", "topology", "did you mean `standalone`"),
        ("gateway: {host: edge}", "gateway.host", "did you mean `hosts`"),
        ("gateway: {port: 443}", "gateway.hosts", "missing"),
        ("engine: garag", "engine", "did you mean `garage`"),
        ("kubernetes: {image: x}", "kubernetes", "only with cloud-scale"),
        ("{port: 1, port: 2}", "port", "duplicate key, first given on line 7"),
        ("port: 65536", "port", "65535 or less"),
        ("port: true", "port", "whole number"),
        ("console: maybe", "console", "true or false"),
        ("region: eu west", "region", "not a region"),
        ("hosts: []", "hosts", "empty"),
        ("hosts: node{1...4}", "hosts", "name a group"),
        ("{drives: /a, paths: /b}", "paths", "both `drives` and `paths`"),
        ("{hosts: h, pools: {a: {hosts: h, drives: /a}}}", "hosts", "does not go with `pools`"),
        ("pools: {a: {hosts: h, drives: /a}, b: {hosts: h, drives: /b}}", "pools", "exactly one pool"),
        ("pools: {a: {hosts: h}}", "pools.a", "`drives` is missing"),
        ("pools: {a: {drives: /a}}", "pools.a", "`hosts` is missing"),
        ("pools: {A: {hosts: h, drives: /a}}", "pools.A", "such as `a`"),
        ("pools: [a]", "pools", "expected a mapping"),
        ("drives: /disk1...4", "drives", "write a range in braces"),
        ("drives: data", "drives", "not an absolute path"),
        ("drives: ~/data", "drives", "`~` has no meaning"),
        ("drives: /a/../etc", "drives", "contains `..`"),
        ("drives: /d{1,2}", "drives", "not a range"),
        ("drives: /d{1...b}", "drives", "not a range"),
        ("drives: /d{4...1}", "drives", "backwards"),
        ("drives: /d1, /d2", "drives", "several paths"),
        (r'drives: "/a\nb"', "drives", "control character"),
        ("drives: [/a, /a/]", "drives", "listed twice"),
        ("drives: [/a, /a-b, /a/b]", "drives", "`/a/b` is inside `/a`"),
        ("drives: /dev/sdb", "drives", "cannot be kept in /dev"),
        ("paths: /et{a...d}", "paths", "cannot be kept in /etc"),
        ("paths: /var/lib/s3fleet/x", "paths", "cannot be kept"),
        ("paths: /", "paths", "system directory"),
        ("paths: /var/lib/", "paths", "system directory"),
        ("drives: /d{1...99999999999999999999999}", "drives", "more than 1,024"),
        ("drives: ['/a{1...600}', '/b{1...600}']", "drives", "more than 1,024"),
        ("binary: ./minio", "binary", "path, url, sha256, conda"),
        ("binary: {path: a, conda: latest}", "binary", "exactly one"),
        ("binary: {url: 'https://example.com/m'}", "binary.url", "needs a sha256"),
        ("binary: {url: 'ftp://example.com/m'}", "binary.url", "http or https"),
        ("binary: {package: silo}", "binary.package", "add `conda: latest`"),
        ("binary: {path: a, package: silo}", "binary.package", "only with `conda`"),
        ("binary: {conda: latest, package: silo>=1}", "binary.package", "not the name of a conda package"),
        ("binary: {conda: latest, package: ../silo}", "binary.package", "not the name of a conda package"),
        ("binary: {path: a, sha256: abc}", "binary.sha256", "64 hexadecimal"),
        ("limits: {memory: 512}", "limits.memory", "at least 256 MiB"),
        ("limits: {memory: lots}", "limits.memory", "not a size"),
        ("limits: {cpu: nan}", "limits.cpu", "number"),
        ("env: {1A: x}", "env.1A", "variable name"),
        ("env: {A: one,two}", "env.two", "quote a value that has commas"),
        (r'env: {A: "\0"}', "env.A", "control character"),
        (r'env: {A: "\U0001FFFE"}', "env.A", "control character"),
        ("env: {A: {file: absent}}", "env.A.file", "`absent` does not exist"),
        ("env: {A: {file: .}}", "env.A.file", "cannot be read"),
        ("env: {MINIO_ROOT_USER: x}", "env.MINIO_ROOT_USER", "manages"),
        ("env: {A: !vault x}", "env.A", "tags"),
        ("root: {secret_key: x}", "root.secret_key", "secret_key_file"),
        ("root: {access_key: abc, access_key_file: id}", "root", "keep one"),
        ("root: {secret_key_file: etl.json}", "root.secret_key_file", "several lines"),
        ("tls: {cert: id}", "tls", "add `key`"),
        ("tls: {names: ['https://a.io']}", "tls.names", "not a DNS name"),
        ("tls: {names: [10.0.0.256]}", "tls.names", "not a DNS name"),
        ("buckets: {ab: }", "buckets.ab", "3 to 63"),
        ("buckets: {a..b: }", "buckets.a..b", "not a valid bucket name"),
        ("buckets: {10.0.0.1: }", "buckets.10.0.0.1", "IP address"),
        ("buckets: {s3fleet-probe: }", "buckets.s3fleet-probe", "reserved"),
        ("buckets: {minio: }", "buckets.minio", "reserved"),
        ("buckets: {abc: {quota: 0}}", "buckets.abc.quota", "above zero"),
        ("buckets: {abc: {object_lock: true, versioning: false}}", "buckets.abc.versioning", "needs"),
        ("{buckets: {logs: }, users: {u: {read: log}}}", "users.u.read", "did you mean `logs`"),
        ("{buckets: {abc: }, users: {u: {read: abc, policy: etl.json}}}", "users.u", "not both"),
        ("buckets: {abc: {quota: 1.5}}", "buckets.abc.quota", "as in 1.5GiB"),
        ("buckets: {abc: {quota: 1.000}}", "buckets.abc.quota", "has no unit"),
        ("buckets: {abc: {expire_days: 720h}}", "buckets.abc.expire_days", "write 30"),
        ("buckets: {abc: {expire_days: 2 Weeks}}", "buckets.abc.expire_days", "write 14"),
        ("buckets: {abc: {expire_days: 6m}}", "buckets.abc.expire_days", "whole number of days"),
        ("buckets: {abc: {expire_days: 1.000}}", "buckets.abc.expire_days", "whole number of days"),
        ("buckets: {abc: {expire_days: 0}}", "buckets.abc.expire_days", "remove the key"),
        ("limits: {cpu: 500m}", "limits.cpu", "write 0.5"),
        ("{buckets: {logs:, site:}, users: {u: {read: 'logs, site'}}}", "users.u.read", "`[logs, site]`"),
        ("{buckets: {logs: }, users: {u: {read: logs/*}}}", "users.u.read", "give the user a `policy`"),
        ("{buckets: {logs: }, users: {u: {read: a_b}}}", "users.u.read", "no bucket can have"),
        ("users: {u: }", "users.u", "no access"),
        ("users: {My_App: {policy: etl.json}}", "users.My_App", "such as `my-app`"),
    ],
)
def test_a_mistake_in_a_tenant(keys, where, says):
    [problem] = problems(ACME + keys)
    assert problem.where == f"fleet.yml:7: tenants.acme.{where}"
    assert says in str(problem)


@pytest.mark.parametrize(
    ("text", "where", "says"),
    [
        ("# nothing\n", "1", "empty"),
        ("[all]\n", "1", "not a YAML mapping"),
        ("name: a\ntenants: {}", "1: version", "add `version: 1`"),
        ("version: 2\nname: a\ntenants: {}", "1: version", "upgrade"),
        (HEAD, "1: tenants", "missing"),
        (HEAD + "tenant: {}", "4: tenant", "did you mean `tenants`"),
        (HEAD + "tenants: [a]", "4: tenants", "expected a mapping"),
        (HEAD + "tenants: {a: b}", "4: tenants.a", "expected a mapping"),
        (HEAD + "tenants: {a: {hosts: h, drives: /d}}", "4: tenants.a", "`topology` is missing"),
        (
            HEAD + "tenants: {a: {topology: standalone, hosts: h, drive: /d}}",
            "4: tenants.a.drive",
            "`drives`",
        ),
        (HEAD + "ports: 9999-9001\ntenants:", "4: ports", "LOW-HIGH"),
        (ACME.replace("defaults", "default"), "4: default", "did you mean `defaults`"),
        (ACME.replace("inventory: hosts.ini", ""), "1: inventory", "need an inventory"),
        (f"{HEAD}connection: ansibel\ntenants: {{}}", "4: connection", "unknown value"),
        (f"{HEAD.replace('hosts.ini', 'local')}connection: ansible\ntenants: {{}}", "4: connection", "local"),
        (ACME.replace("acme", "a" * 41), "6: tenants." + "a" * 41, "up to 40"),
        (ACME + "drives: [/disk{1...4}/data]", "7", "needs quotes"),
        (ACME + "pools: {a: {hosts: h, drives: /disk{1...4}}}", "7", "needs quotes"),
        (ACME + "port: 1\n\tregion: eu", "8", "tab"),
        (ACME + "port:\xa01\n    region: eu", "7", "non-breaking"),
        (ACME.replace("name: ", "name:\xa0"), "2", "non-breaking"),
        (ACME + "port: \x07", "7", "control character"),
        (ACME + "env: {A: 'a\x85b'}", "7", "line break, U+0085"),
        (ACME + "# not yet:\u2028    port: 1", "7", "line break, U+2028"),
        (ACME + "hosts: 'open\n", "8", "from line 7"),
        (ACME + "hosts: 'open", "7", "from line 7"),
        (ACME + "env: {A: é, B: &b:1 x}", "7", "an anchor or alias has more in its name"),
        (ACME + "env: &base.v1 {A: a}", "7", "an anchor or alias has more in its name"),
        (ACME + "tls: {names: *.example.com}", "7", "quote a value that starts with `*`"),
        (ACME + "# ééééé\n    port: \x07\n\n\n", "8", "control character"),
        (ACME + r'env: {A: "\ud800"}', "7", "bad escape"),
        (ACME + r'hosts: "\UFFFFFFFF"', "7", "bad escape"),
        (ACME + "hosts: {{ group }}", "7: tenants.acme.hosts", "not a template"),
        (ACME + "env: &a {A: *a}", "7: tenants.acme.env.A", "no finished anchor"),
        (ACME + "<<: text", "7: tenants.acme", "merges mappings only"),
        (ACME + "\n---\nname: b", "9", "second YAML document"),
    ],
)
def test_a_mistake_in_the_file(text, where, says):
    [problem] = problems(text)
    assert problem.where == f"fleet.yml:{where}"
    assert says in str(problem)


@pytest.mark.parametrize(
    ("folder", "given", "fix"),
    [
        ("below", "fleet.yml", "did you mean -f ../fleet.yml?"),
        ("below", "..", "did you mean -f ../fleet.yml?"),
        (".", "fleet.lock", "did you mean -f fleet.yml?"),
        (".", "below", "name the spec itself with -f"),
        (".", "other.yml", "run `s3fleet init` to write one, or name yours with -f"),
    ],
)
def test_a_path_near_the_spec_points_to_it(monkeypatch, folder, given, fix):
    Path("below").mkdir()
    Path("fleet.yml").write_text(EXAMPLE, encoding="utf-8")
    Path("fleet.lock").write_text('{"version": 1}')
    monkeypatch.chdir(folder)
    with pytest.raises(Refusal) as refusal:
        load_spec(Path(given))
    assert [problem.fix for problem in refusal.value.problems] == [fix]


def test_every_mistake_is_reported_once_and_in_file_order():
    found = problems(
        f"""{HEAD}tenants:
  zeta:
    port: x
    buckets: {{logs: {{quota: x}}}}
    users:
      app:
        read:
          - logs
          - other
  beta: {{env: {{MINIO_ROOT_USER: x}}, drives: /b}}
  alpha:
  gamma: {{drives: /c}}
  delta: {{drives: /d}}
defaults:
  topology: standalone
  hosts: node1
  drives: /etc
  env: {{MINIO_ROOT_PASSWORD: x}}
ports: x
"""
    )
    assert [problem.where.removeprefix("fleet.yml:") for problem in found] == [
        "6: tenants.zeta.port",
        "7: tenants.zeta.buckets.logs.quota",
        "12: tenants.zeta.users.app.read",
        "13: tenants.beta.env.MINIO_ROOT_USER",
        "20: defaults.drives",
        "21: defaults.env.MINIO_ROOT_PASSWORD",
        "22: ports",
    ]


@pytest.mark.parametrize("keys", ["topology: distributed", "gateway: {hosts: localhost}"])
def test_what_the_local_inventory_cannot_run(keys):
    [problem] = problems(ACME + keys, inventory="local")
    assert "inventory: local" in problem.problem


def test_a_missing_spec_points_to_init():
    with pytest.raises(Refusal, match=r"^sub/fleet\.yml: .*s3fleet init"):
        load_spec(Path("sub/fleet.yml"))


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b" \n", "is empty"),
        (b'{\n"Statement": [\n{"a": 1 "b": 2}]}', "p.json:3 is not valid JSON"),
        (b'{"Statement": []}', "no `Statement`"),
        (b'{"Statement": [{"Effect": "Deny"}, {"Effect": "allow"}]}', "statement 2 of p.json"),
        (b'{"Version": "17.10.2012", "Statement": [{"Effect": "Deny"}]}', "unknown `Version`"),
        (b'{"Statement": [{"Effect": "Allow", "Condtion": {}}]}', "unknown key `Condtion`"),
        (b'{"Statement": [{"Effect": "Allow"}], "Statements": []}', "unknown key `Statements`"),
        (b'{"Statement": [{"Effect": "Deny", "NotAction": "s3:GetObject"}]}', "has `NotAction`"),
        (b"[]", "no `Statement`"),
        (b'{"Statement": [{"Effect": "Deny", "Effect": "Allow"}]}', "`Effect` twice"),
        (b'{"Statement": [{"a": NaN}]}', "out of range"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{\n"Id": "caf\xe9"}', "line 2 of `p.json` is neither UTF-8 nor UTF-16"),
        (b"$ANSIBLE_VAULT;1.1;AES256\n3030", "Ansible Vault"),
        (b"first\nsecond\x1b", "line 2 of `p.json` holds a control character"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_in_a_named_file(content, says):
    Path("p.json").write_bytes(content)
    [problem] = problems(ACME + "users: {u: {policy: p.json}}")
    assert problem.where == "fleet.yml:7: tenants.acme.users.u.policy"
    assert says in problem.problem


@pytest.mark.parametrize(
    ("slip", "says"),
    [
        ({"Action": "s3:ListObjects"}, "did you mean `s3:ListBucket`"),
        ({"Action": ["s3:GetObject", "s3:putobject"]}, "did you mean `s3:PutObject`"),
        ({"Action": "GetObject"}, "did you mean `s3:GetObject`"),
        ({"Action": "s3:get*"}, "case matters"),
        ({"Action": "s3:PutObjectAcl"}, "remove it"),
        ({"Action": "s3:GetObject, s3:PutObject"}, "write a list"),
        ({"Action": ["s3:GetObject", "admin:ServerInfo"]}, "its own statement"),
        ({"Action": []}, "no `Action`"),
        ({"Action": [1]}, "not text"),
        ({"Resource": "*"}, "write `arn:aws:s3:::*`"),
        ({"Resource": "s3://logs/*"}, "write `arn:aws:s3:::logs/*`"),
        ({"Resource": "arn:aws:s3::logs"}, "write `arn:aws:s3:::logs`"),
        ({"Resource": None}, "needs either"),
        ({"Condition": {"StringEqual": {"s3:prefix": "a"}}}, "did you mean `StringEquals`"),
        ({"Condition": {"IpAddress": {"aws:SourceIP": "192.0.2.1"}}}, "did you mean `aws:SourceIp`"),
        ({"Condition": {"aws:SecureTransport": True}}, "malformed"),
    ],
)
def test_a_policy_that_the_server_would_refuse(slip, says):
    Path("p.json").write_text(json.dumps({"Statement": [STATEMENT, STATEMENT | slip]}))
    [problem] = problems(ACME + "users: {u: {policy: p.json}}")
    assert "statement 2 of p.json" in problem.problem and says in str(problem)


@pytest.mark.parametrize(
    "keys",
    [
        "root: {secret_key: hunter2}",
        "root: {secret_key:hunter2}",
        "root: hunter2",
        "env: [A=hunter2]",
        "env: {A=hunter2}",
        "env: {A: {hunter2: 1}}",
        "env: {A: *hunter2}",
        "env: {A: !hunter2 }",
        "env: {A: !hunter2!x }",
        "env: {A: 'hunter2}",
        "binary: {url: 'https://me:hunter2@example.com/m'}",
        "binary: {url: 'https://me:hunter2/x@example.com/m'}",
        f"binary: {{url: 'https://hunter2@example.com/m', sha256: {'a' * 64}}}",
        "tls: {cert: id, key: -----BEGIN hunter2}",
    ],
)
def test_messages_never_repeat_a_secret(keys):
    assert "hunter2" not in str(problems(ACME + keys))


_SLIPS = [*"\n\t:-,[]{}&*!|>'\"#%~?", "", "  ", "<<: ", "null", "[[]]", "{a: b}", "é", "\u2028"]


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.integers(0, len(EXAMPLE)), st.integers(0, 12), st.sampled_from(_SLIPS))
def test_a_slip_of_the_hand_is_read_or_refused_with_its_line(start, length, typed):
    Path("fleet.yml").write_text(EXAMPLE[:start] + typed + EXAMPLE[start + length :], encoding="utf-8")
    try:
        assert all(tenant.pools for tenant in load_spec(Path("fleet.yml")).tenants.values())
    except Refusal as refusal:
        assert all(problem.where.startswith("fleet.yml:") for problem in refusal.problems)
        assert all(str(problem).isprintable() for problem in refusal.problems)
