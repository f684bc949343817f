"""Past each limit in docs/spec.md comes a refusal, within a cap on memory and CPU time."""

import subprocess
import sys

import pytest

from tests.unit.test_spec_load import DEFAULTS, HEAD

# Far more than a refusal needs, and far less than doing the work would.
CAPPED = """
import pathlib, resource
resource.setrlimit(resource.RLIMIT_AS, (600 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
from orchestrator.connectors.inventory import load_inventory
from orchestrator.model.errors import Refusal
from orchestrator.spec.load import load_spec
try:
    load_inventory(load_spec(pathlib.Path("fleet.yml")), {("all",): "fleet.yml"})
except Refusal as refusal:
    print(refusal)
"""
FILES = {"large": "a" * 2_000_000, "numbers": "[" + "1," * 900_000}


def tenants(count, keys=lambda number: "", defaults=DEFAULTS):
    return f"{HEAD}{defaults}tenants:\n" + "".join(f"  t{n}: {keys(n)}\n" for n in range(count))


def one_tenant(keys):
    return tenants(1, lambda _: f"{{{keys}}}")


def listed(pattern, count):
    return ", ".join(pattern % number for number in range(count))


ALIASES = "x-0: &a0 [x]\n" + "".join(f"x-{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
PAST_A_LIMIT = {
    "larger than 2 MiB": lambda: HEAD + "#" * 2**21,
    "`/dev/zero` is larger than 2 MiB": lambda: one_tenant("env: {A: {file: /dev/zero}}"),
    "more than 64 MiB": lambda: tenants(500, lambda n: f"{{tls: {{key: large, cert: {'./' * n}large}}}}"),
    "A.file: the value is longer than 120 KiB": lambda: one_tenant("env: {A: {file: large}}"),
    "A: the value is longer than 120 KiB": lambda: one_tenant(f"env: {{A: {'é' * 70_000}}}"),
    "more than 20 levels": lambda: HEAD + "x-deep: " + "[" * 100_000,
    "once aliases are expanded": lambda: HEAD + ALIASES,
    "once defaults are applied": lambda: tenants(
        1000, defaults=f"defaults: {{env: {{{listed('V%d: 1', 300)}}}}}\n"
    ),
    "more than 2,000 tenants": lambda: tenants(2001),
    "more than 1,024 directories": lambda: one_tenant(f"drives: '{'/{1...999}' * 50}'"),
    "more than 200,000 directories": lambda: tenants(201, lambda _: "{drives: '/d{1...1000}'}"),
    "longer than 1024 characters": lambda: one_tenant("drives: " + "/a" * 500_000),
}
MANY_MISTAKES = {
    "keys": lambda: one_tenant(listed("prot%d: 1", 120_000)),
    "nested keys": lambda: one_tenant(f"kubernetes: {{{listed('imag%d: 1', 120_000)}}}"),
    "grants": lambda: one_tenant(
        f"buckets: {{{listed('bucket%d: ', 200)}}}, users: {{u: {{read: [{listed('b%d', 100_000)}]}}}}"
    ),
    "a shared file": lambda: tenants(2000, lambda _: "{users: {u: {policy: numbers}}}"),
}


def refusal(folder, spec):
    for name, text in {**FILES, "fleet.yml": spec}.items():
        (folder / name).write_text(text, encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "-c", CAPPED], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("says", PAST_A_LIMIT)
def test_past_a_limit(tmp_path, says):
    assert says in refusal(tmp_path, PAST_A_LIMIT[says]())


@pytest.mark.parametrize(
    ("hosts", "says"),
    [
        ("node[1:6000]", "match 6,000 hosts, and the limit is 5,000"),
        ("a\nn[1:99999999]", "with 'n[1:99999999]', its ranges come to more than 200,000 hosts"),
        ("r[a:z]c[001:999]n[1:999]", "more than 200,000 hosts"),
    ],
)
def test_an_inventory_past_a_limit(tmp_path, hosts, says):
    (tmp_path / "hosts.ini").write_text(hosts)
    assert says in refusal(tmp_path, tenants(1))


@pytest.mark.full
@pytest.mark.parametrize("kind", MANY_MISTAKES)
def test_the_list_of_mistakes_has_an_end(tmp_path, kind):
    *mistakes, last = refusal(tmp_path, MANY_MISTAKES[kind]()).splitlines()
    assert len(mistakes) == 200
    assert "stopped after 200 mistakes" in last
