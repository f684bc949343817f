"""Text from the spec arrives as written, as each format's real reader sees it, or is refused.

The server's environment, the clients' configs and the status page have such tests of their own.
"""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest
import yaml

from orchestrator.cli.arguments import Call
from orchestrator.cli.screen import Screen
from orchestrator.cli.views.credentials import printer
from orchestrator.cli.views.smoke import junit
from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.layout import Origin
from orchestrator.model.results import Check, Credentials, Result, TenantSmoke
from orchestrator.planning.generations import ENV, UNIT
from orchestrator.planning.render import render_tenant
from orchestrator.platforms.kubernetes.planning.workload import render_pods
from orchestrator.platforms.kubernetes.platform import tenant_manifests
from orchestrator.spec.syntax import as_yaml
from orchestrator.state.generate import new_secrets
from orchestrator.tls.certificates import issue
from tests.binaries import caddy, installed
from tests.cases.world import FOUR, ONE, World, pem
from tests.unit.test_kube_planning import make  # noqa: F401 - a fixture

WORDS = [
    *("it's", 'say "x"', "$HOME", "$$", "$(id)", "`id`", "%h", "100%", "%41", "a #b", "a;b", "a:b", "a=b"),
    *("a\\b", "a\\", "\\n", "\\x41", "[bold]x", "<b>&amp;", ":smile:", "é雪😀", "*?", "off", "010", "1e3"),
]
LINES = [*WORDS, "${HOME}", "{{ 7 * 7 }}", "{% raw %}", " a ", "~", "null", "1:30", "2024-01-01", "<<", "="]
TEXTS = [*LINES, "", "a\tb", "a\nb\n", "a\\\nb", "'\nB='x", "a\n...\nb", "a\n---\nb", "%YAML 1.1\nb"]
VARIABLES = {f"V{number}": text for number, text in enumerate(TEXTS)}


def rendered(folder, tenant):
    world = World(folder, {"a": tenant})
    return render_tenant(world.instance("a", world.lay_out()["a"]), pem("CA"))


def sourced_by_sh(folder, text):
    (folder / "given").write_text(text, encoding="utf-8")
    show = "import json, os; print(json.dumps(dict(os.environ)))"
    command = ["sh", "-ac", '. ./given && exec "$0" -X utf8 -c "$1"', sys.executable, show]
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)


def test_an_environment_file_as_a_shell_reads_it(tmp_path):
    """systemd documents its quoting as the shell's."""
    server = rendered(tmp_path, {**ONE, "env": VARIABLES})["n1", "server"]
    assert VARIABLES.items() <= sourced_by_sh(tmp_path, server.contents[ENV]).items()


def test_shell_exports(tmp_path, capsys):
    for text in LINES:
        keys = dict.fromkeys(("access_key", "secret_key", "region", "endpoint", "ca_bundle"), text)
        printer("env", None)(None, Result({"a": Credentials(**keys, endpoints=[], creates_buckets=True)}))
        command = ["sh", "-c", f'{capsys.readouterr().out}printf %s "$AWS_SECRET_ACCESS_KEY$AWS_CA_BUNDLE"']
        assert subprocess.run(command, capture_output=True, check=True).stdout.decode() == text * 2


def test_no_backslash_stands_in_single_quotes(tmp_path):
    """There, systemd 240 and earlier would drop it."""
    server = rendered(tmp_path, {**ONE, "env": {"A": r"a\b"}})["n1", "server"]
    assert r'A="a\\b"' in server.contents[ENV].splitlines()


def loaded_by_systemd(tmp_path, server):
    (tmp_path / "a.service").write_text(server.contents[UNIT], encoding="utf-8")
    done = subprocess.run(
        [installed("systemd-analyze", "systemd"), "verify", "--man=no", tmp_path / "a.service"],
        env={**os.environ, "SYSTEMD_LOG_LEVEL": "debug"},  # which prints the unit as it was understood
        capture_output=True,
        check=False,  # the programs that it names are not installed here
    )
    assert not re.search(rb"a\.service:\d+: (?!Failed to parse system call|Accepting user)", done.stderr)
    return done.stdout.decode()


def test_an_adopted_account_as_systemd_reads_a_unit(tmp_path):
    world = World(tmp_path, {"a": ONE})
    instance = world.instance("a", world.lay_out()["a"])
    origin = Origin("minio.service", r"corp\minio", "domain users", "", groups=(r"corp\disks", "o'neil"))
    adopted = replace(instance, layout=replace(instance.layout, origin=origin))
    shown = loaded_by_systemd(tmp_path, render_tenant(adopted, pem("CA"))["n1", "server"])
    expected = {r"User: corp\minio", "Group: domain users", r"SupplementaryGroups: corp\disks o'neil"}
    assert expected <= set(map(str.strip, shown.splitlines()))


def test_directories_as_systemd_reads_a_unit(tmp_path):
    paths = [f"/d{number}/{word}" for number, word in enumerate([*WORDS, "a", "b"])]
    server = rendered(tmp_path, {**ONE, "drives": None, "paths": paths})["n1", "server"]
    shown = loaded_by_systemd(tmp_path, server)
    assert re.search(r"ReadWritePaths: (.*)", shown)[1] == " ".join(f"-{path}" for path in paths)
    line = re.search(r"ExecStart:\s+Command Line: (.*)", shown)[1]
    words = subprocess.run(["sh", "-c", rf"printf '%s\n' {line}"], capture_output=True, check=True).stdout
    # Variables are expanded only at the start, when `$$` becomes `$`.
    assert words.decode().splitlines()[-len(paths) :] == [path.replace("$", "$$") for path in paths]


@pytest.mark.parametrize("text", ["{{ 7 * 7 }}", "${HOME}", "a\nb", "a\tb", "a\x1b[31m"])
def test_what_a_directory_cannot_hold_is_refused(tmp_path, text):
    with pytest.raises(Refusal, match=r"tenants\.a\.drives"):
        World(tmp_path, {"a": {**ONE, "drives": f"/d/{text}"}})


def test_host_names_as_the_gateway_reads_them(tmp_path):
    names = ["{env.HOME}", *(word for word in WORDS if word != "a:b")][:16]
    world = World(tmp_path, {"a": {**FOUR, "hosts": names, "gateway": {"hosts": "edge"}}})
    for number, name in enumerate(names, 1):
        world.addresses[name], world.hosts[name] = f"127.0.1.{number}", world.hosts["n1"]
        world.set_host(name, machine=name)
    now = datetime.now(UTC)
    secrets = new_secrets("prod", "a", now)
    instance = world.instance("a", world.lay_out()["a"])
    gateway = render_tenant(instance, secrets.authority.certificate)["edge", "gateway"]
    certificate = issue(secrets.authority, secrets.server_key, ["localhost"], now)
    files = {**gateway.contents, "server.pem": certificate, "server.pem.key": secrets.server_key}
    settings = json.loads(files["front.json"])
    assert settings["nodes"] == {name: f"{world.addresses[name]}:9001" for name in names}
    files["front.json"] = json.dumps({**settings, "caddy": str(caddy())})
    (tmp_path / "s3fleet_front").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    command = [sys.executable, *gateway.check[1:]]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "{env.HOME}" not in files["caddy.json"]  # Caddy would expand it


def test_kubernetes_manifests_as_yaml_1_1_reads_them(make):  # noqa: F811
    instance = make(env=VARIABLES, kubernetes={"annotations": VARIABLES, "service_annotations": VARIABLES})
    manifests = tenant_manifests(instance, render_pods(instance, pem("CA")))
    found = {(each["kind"], each["metadata"]["name"][:7]): each for each in yaml.safe_load_all(manifests)}
    for written in (
        found["Secret", "server-"]["stringData"],
        found["Service", "s3"]["metadata"]["annotations"],
        found["StatefulSet", "main"]["spec"]["template"]["metadata"]["annotations"],
    ):
        assert {name: written[name] for name in VARIABLES} == VARIABLES


@pytest.mark.parametrize("text", ["y", "N", "1e3", "-1.5E3", "0o17", "0X1F", "08", "off"])
def test_what_kubernetes_would_take_for_a_switch_or_a_number_is_quoted(text):
    assert as_yaml([{"text": text, "number": 17}]) == f"number: 17\ntext: '{text}'\n"


def test_the_terminal_shows_text_and_obeys_none(capsys):
    screen = Screen(Call("plan"))
    screen.conclude([Problem(text, text, text, "unhealthy") for text in (*LINES, "\x1b[2J\r\u202e")])
    screen.table(["Text", "End"], [[text, "|"] for text in LINES])
    out, err = capsys.readouterr()
    for text in LINES:
        assert f"error: {text}: {text}\n  fix: {text}\n" in err
        assert re.search(rf"^{re.escape(text)} +\|$", out, re.M)
    assert r"\x1b[2J\r\u202e" in err
    assert all(line.isprintable() for line in err.split("\n"))


def test_junit_as_an_xml_parser_reads_it():
    checks = [Check("put", "e", 0, "failed", t) for t in TEXTS if t]
    report = ElementTree.fromstring(junit(Result({"a": TenantSmoke(False, checks)})))
    assert [found.get("message") for found in report.iter("failure")] == [text for text in TEXTS if text]
