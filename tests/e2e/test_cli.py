"""The command line before any server runs: exit codes, JSON, refusals, and what is left on disk."""

import hashlib
import http.server
import json
import os
import re
import socket
import struct
import subprocess
import threading

import pytest

from tests.binaries import OLD_MINIO, minio
from tests.driver import PROGRAM, LocalProject, Project, Terminal

PORTS = "21020-21039"


@pytest.fixture
def project(tmp_path):
    with LocalProject(tmp_path, PORTS, "acme", "acme-2", "globex") as project:
        yield project


def refusal(project, *arguments):
    """The errors of a command that must exit 2, say why in JSON and in words, and write nothing."""
    project.save()
    before = project.files()
    result = project.run(*arguments, "--json", code=2)
    assert project.files() == before
    assert (result.json["version"], result.json["ok"]) == (1, False) and "tenants" in result.json
    for error in result.json["errors"]:
        assert list(error) == ["where", "problem", "fix", "code"] and all(error.values())
        assert error["problem"] in result.err
    return "\n".join(": ".join(error.values()) for error in result.json["errors"])


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("dploy", "Did you mean 'deploy'"),
        ("deploy --yse", "--yes"),
        ("-f fleet.yml plan", "options follow the command"),
        ("deploy --forks 0", "--forks"),
        ("deploy --timeout inf", "--timeout"),
        ("stop", "TENANT"),
        ("rotate acme", "s3fleet rotate: say what to rotate"),
        ("logs acme --follow", "cannot --follow"),
        ("destroy acme -t globex --yes", "-t does not apply"),
        ("init new --topology cloud", "'--topology': 'cloud' is not one of"),
        ("init --topology local", "fleet.yml: it exists already"),
        ("init fleet.yml/new", "fleet.yml: it is not a folder"),
        ("render --out fleet.yml", "fleet.yml: it is not a folder"),
        ("plan -f other.yml", "other.yml: there is no such spec"),
        ("plan -t 'x*'", "there is no tenant"),
        ("stop globx --yes", "did you mean globex?"),
        ("credentials acme", "s3fleet deploy -t acme"),
        ("logs acme", "not deployed"),
        ("status acme", "`s3fleet status -t acme`"),
        ("stop acme globex", "see `s3fleet stop --help`"),
        ("deploy --dry-run", "`s3fleet plan`"),
        ("help", "run `s3fleet --help`"),
        ("rotate acme --user a --user b", "--user takes one user"),
        ("deploy --yes --frozen", "s3fleet lock"),
    ],
)
def test_bad_input_is_refused(project, command, said):
    assert said in refusal(project, *command.split())


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("dploy", "usage"),
        ("plan -f other.yml", "file"),
        ("stop globx --yes", "not-found"),
        ("logs acme", "not-deployed"),
        ("deploy --yes --frozen", "frozen"),
        ("deploy", "consent"),
    ],
)
def test_errors_keep_their_codes(project, command, code):
    assert {error["code"] for error in project.run(*command.split(), "--json", code=2).json["errors"]} == {
        code
    }


@pytest.mark.parametrize("topology", ["standalone", "distributed", "local"])
def test_what_init_writes_is_valid(tmp_path, topology):
    project = Project(tmp_path)
    assert "cd 'my fleet' && s3fleet plan" in project.run("init", "my fleet", "--topology", topology).out
    tenants = project.run("validate", "-f", "my fleet/fleet.yml", "--json").json["tenants"]
    assert topology.replace("local", "standalone") in {entry["topology"] for entry in tenants.values()}


def test_validate_and_render_connect_to_nothing_and_mask_secrets(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as sshd:
        port = sshd.getsockname()[1]
        hosts = f"n1 ansible_host=127.0.0.1 ansible_port={port} ansible_user=ops\nidle\n"
        (tmp_path / "other.ini").write_text(hosts)
        (tmp_path / "key").write_text("marker-0123456789\n")
        project = Project(tmp_path, inventory="absent.ini")
        project.env["S3FLEET_PASSPHRASE"] = None
        project.tenants["acme"] = {
            "topology": "standalone",
            "hosts": "n1",
            "drives": "/d{1...4}",
            "root": {"secret_key_file": "key"},
            "env": {"TOKEN": {"file": "key"}, "PLAIN": "shown"},
        }
        project.save()
        found = project.run("validate", "-i", "other.ini", "--json").json
        rendered = project.run("render", "-i", "other.ini", "--out", "review", "--json").json
        sshd.setblocking(False)
        with pytest.raises(BlockingIOError):
            sshd.accept()
    assert found["hosts"] == {"n1": {"address": "127.0.0.1", "ssh_port": port, "user": "ops"}}
    drives = [f"/d{number}/acme" for number in (1, 2, 3, 4)]
    pool = {"hosts": ["n1"], "drives": drives, "set_size": 4, "parity": 2}
    assert found["tenants"]["acme"]["pools"] == {"main": pool}
    text = "".join((tmp_path / path).read_text() for path in rendered["tenants"]["acme"]["files"])
    assert "TOKEN='<secret>'" in text and "PLAIN='shown'" in text and "marker-0123" not in text
    private = [
        p for p in (tmp_path / "review").rglob("*") if p.name in ("proxy-token", "engine-name", "private.key")
    ]
    assert [path.read_text() for path in private] == ["<secret>\n"] * 4


def test_plan_writes_nothing_and_warns_once(project):
    project.env["S3FLEET_PASSPHRASE"] = None
    result = project.run("plan", "--check", "-t", "acme*", "--json", code=3)
    assert list(result.json["tenants"]) == ["acme", "acme-2"]
    assert set(result.changes("acme")[0]) == {"host", "what", "disruption", "reversible"}
    assert result.err.count("security holes") == 1
    assert (
        "Next: s3fleet deploy -t 'acme*' -t globex" in project.run("plan", "-t", "acme*", "-t", "globex").out
    )
    assert os.listdir(project.folder) == ["fleet.yml"]
    assert os.listdir(os.environ["XDG_CONFIG_HOME"]) == []


def test_without_a_terminal_a_change_needs_yes(project):
    assert "add --yes" in project.run("deploy", code=2).err
    assert os.listdir(project.folder) == ["fleet.yml"]


@pytest.mark.parametrize(("keys", "code"), [("n\n", 2), ("\n", 2), ("\x04", 2), ("\x03", 130)])
def test_anything_but_yes_at_the_prompt_changes_nothing(project, keys, code):
    with Terminal(project, "deploy") as terminal:
        assert "install and start" in terminal.read_until("[y/N]")
        terminal.type(keys)
        shown = terminal.finish(code)
    assert "\nerror: deploy: " in shown and "nothing was changed" in shown
    assert os.listdir(project.folder) == ["fleet.yml"]


def test_a_narrow_terminal_keeps_endpoints_whole(project):
    with Terminal(project, "lock", "-t", "acme", columns=40) as terminal:
        assert "\n  endpoint: https://127.0.0.1:21020\n" in terminal.finish()


def test_a_fleet_without_tenants(tmp_path):
    project = Project(tmp_path)
    for command in ("validate", "plan --check", "lock", "deploy", "status", "history", "render --out x"):
        found = project.run(*command.split(), "--json").json
        assert (found["ok"], found["errors"], found["tenants"]) == (True, [], {})
    assert "tenants" in json.loads(project.run("schema").out)["properties"]
    assert "topology" in json.loads(project.run("schema", "--tenant-file").out)["properties"]


@pytest.mark.parametrize(
    ("words", "offered"), [("dep", ["deploy"]), ("logs ac", ["acme", "acme-2"]), ("plan -t g", ["globex"])]
)
def test_bash_completes_commands_and_tenants(project, words, offered, tmp_path_factory):
    script = """
        s3fleet --install-completion >&2
        . ~/.bashrc
        COMP_WORDS=(s3fleet "$@") COMP_CWORD=$#
        _s3fleet_completion s3fleet
        echo "${COMPREPLY[@]}"
    """
    env = os.environ | {
        "PATH": f"{PROGRAM.parent}:{os.defpath}",
        "HOME": str(tmp_path_factory.mktemp("home")),
    }
    argv = ["bash", "-c", script, "bash", *words.split()]
    done = subprocess.run(argv, cwd=project.folder, env=env, capture_output=True, text=True, check=True)
    assert done.stdout.split() == offered


def test_a_binary_that_is_gone_is_refused(project):
    class Gone(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(410)

    with http.server.HTTPServer(("127.0.0.1", 0), Gone) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/minio"
        project.tenants["globex"]["binary"] = {"url": url, "sha256": hashlib.sha256(b"gone").hexdigest()}
        assert "410" in refusal(project, "deploy", "--yes", "-t", "globex")
        server.shutdown()


def test_a_binary_with_another_digest_or_cpu_is_refused(project):
    header = b"\x7fELF\x02\x01\x01".ljust(16, b"\0") + struct.pack("<HH", 2, 243)
    (project.folder / "foreign").write_bytes(header.ljust(64, b"\0"))
    project.tenants["acme"]["binary"] = {"path": "foreign"}
    project.tenants["globex"]["binary"] = {"path": str(minio()), "sha256": "a" * 64}
    said = refusal(project, "deploy", "--yes", "-t", "acme", "-t", "globex")
    assert "built for riscv64" in said and f"{'a' * 64} is expected" in said


def test_a_server_that_exits_is_reported_with_its_last_lines(project):
    script = '#!/bin/sh\n[ "$1" = --version ] && exit\nsleep 1\necho "FATAL [bold]no luck" >&2\nexit 1\n'
    (project.folder / "dying").write_text(script)
    project.tenants["acme"]["binary"] = {"path": "dying"}
    result = project.deploy("-t", "acme", code=1)
    assert result.json["ok"] is False and result.changes("acme")
    assert "acme on localhost" in result.err and "FATAL [bold]no luck" in result.err
    assert "localhost | FATAL [bold]no luck" in project.run("logs", "acme").out
    assert project.run("history", "--json").json["tenants"]["acme"]["history"][0]["outcome"] == "failed"


def test_a_supplied_certificate_needs_its_names_and_its_ca(project):
    def make(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        argv = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.crt", *options]
        subprocess.run(argv, cwd=project.folder, check=True, capture_output=True)
        return {"cert": f"{name}.crt", "key": f"{name}.key"}

    make("ca")
    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE", "-addext"]
    project.tenants["acme"]["tls"] = {**make("a", *signed, "subjectAltName=DNS:s3.test"), "ca": "ca.crt"}
    assert "127.0.0.1" in refusal(project, "deploy", "--yes", "-t", "acme")
    project.tenants["acme"]["tls"] = make("b", *signed, "subjectAltName=IP:127.0.0.1")
    assert "CN=ca" in refusal(project, "deploy", "--yes", "-t", "acme")
    project.tenants["acme"]["tls"]["ca"] = "ca.crt"
    project.save()
    project.run("plan")


def test_a_generated_passphrase_opens_the_secrets_with_ansible_vault(project):
    project.env["S3FLEET_PASSPHRASE"] = None
    said = project.run("lock").text
    file = f"{os.environ['XDG_CONFIG_HOME']}/s3fleet/test.passphrase"
    assert said.count(f"Generated a passphrase in {file}") == 1
    assert os.stat(file).st_mode & 0o777 == 0o600
    secret, vault = project.credentials("acme")["secret_key"], project.folder / "fleet.secrets/acme.vault"
    argv = [PROGRAM.with_name("ansible-vault"), "view", "--vault-password-file", file, vault]
    viewed = subprocess.run(argv, input="", capture_output=True, text=True, check=True).stdout
    assert secret in viewed and secret not in vault.read_text() + said
    assert not project.root.exists()


def test_frozen_refuses_what_the_lock_does_not_hold(project):
    project.run("lock")
    project.tenants["acme"]["port"] = 21039
    project.tenants["globex"]["users"] = {"app": {"read": ["logs"]}}
    project.tenants["globex"]["buckets"] = {"logs": {}}
    said = refusal(project, "deploy", "--yes", "--frozen")
    assert "entry for acme is out of date" in said and "globex needs new secrets" in said


@pytest.mark.full
def test_latest_moves_only_on_upgrade(project):
    def locked(*options):
        return project.run("lock", "--json", *options).json["tenants"]["acme"]["binary"]

    project.spec["defaults"]["binary"] = {"conda": OLD_MINIO}
    project.save()
    old = locked()
    for file in (project.folder / "fleet.yml", project.folder / "fleet.lock"):  # as if locked long ago
        text = file.read_text()
        file.write_text(re.sub(rf'("(?:conda|location)": "){OLD_MINIO}(?=")', r"\1latest", text))
        assert file.read_text() != text
    assert locked() == old
    assert locked("--upgrade") > old
