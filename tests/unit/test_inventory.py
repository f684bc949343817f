"""Inventories, read by the real Ansible and `ssh -G`."""

import json
import subprocess
import sys

import pytest

from orchestrator.connectors.inventory import load_inventory
from orchestrator.model.errors import Refusal
from orchestrator.model.inventory import Host
from orchestrator.model.spec import Spec

RACKS = """
[rack1]
node[01:03].example
[rack2]
alpha
[spare]
[site:children]
rack1
rack2
"""


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode())
        if content.startswith("#!"):
            path.chmod(0o755)


def load(folder, files, *patterns, source="hosts.ini", **options):
    write(folder, files)
    wanted = {(pattern,) if isinstance(pattern, str) else pattern: f"at {pattern}" for pattern in patterns}
    return load_inventory(Spec(folder / "fleet.yml", "test", {}, folder / source), wanted, **options)


def refusal(*arguments, **options):
    with pytest.raises(Refusal) as caught:
        load(*arguments, **options)
    return caught.value


def vaulted(folder, text, password):
    (folder / "password").write_text(password)
    command = [
        sys.executable,
        "-m",
        "ansible.cli.vault",
        "encrypt",
        "--vault-password-file",
        folder / "password",
    ]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def test_patterns_mean_what_they_mean_to_ansible(tmp_path):
    expected = {
        ("site",): ("node01.example", "node02.example", "node03.example", "alpha"),
        ("site:!rack1",): ("alpha",),
        ("rack2", "rack1[0]", "alpha", "spare"): ("alpha", "node01.example"),
        ("site,&~node0[23]",): ("node02.example", "node03.example"),
        ("al*a:!retired*",): ("alpha",),
    }
    assert load(tmp_path, {"hosts.ini": RACKS}, *expected).inventory.matches == expected


def test_only_used_hosts_are_read(tmp_path):
    files = {"hosts.ini": RACKS + "[other]\nwindows ansible_connection=winrm\n"}
    inventory = load(tmp_path, files, "rack2", names=["node02.example", "gone", "localhost"]).inventory
    assert set(inventory.hosts) == {"alpha", "node02.example"}
    assert "windows" in inventory.names


def test_ranges_of_every_form_are_expanded(tmp_path):
    inventory = load(tmp_path, {"hosts.ini": "r[a:b]n[:2:2]\ns[08:09]:2222\n"}, "ran0").inventory
    assert inventory.names == ("ran0", "ran2", "rbn0", "rbn2", "s08", "s09")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hosts.yml", "all:\n  hosts:\n    n[1:99999999]:\n"),
        ("hosts.json", '{"all": {\n"hosts":\n{"n[1:99999999]": null}}}'),
        ("hosts.ini", "\ufeff# was n[1:88888888]\na ports=[1:77777777]\nn[1:99999999] x=1\n"),
    ],
)
def test_a_runaway_range_is_refused_at_its_line(tmp_path, name, text):
    (problem,) = refusal(tmp_path, {f"inv/{name}": text}, "all", source="inv").problems
    assert problem.where == f"{tmp_path}/inv/{name}:3" and "with 'n[1:99999999]'" in problem.problem


def test_a_vaulted_ini_file_may_have_a_byte_order_mark(tmp_path):
    files = {"hosts.ini": vaulted(tmp_path, "\ufeff[web]\na\n", "right")}
    loaded = load(tmp_path, files, "web", passphrase="right")
    assert list(loaded.inventory.hosts) == ["a"]
    assert loaded.passphrase == "right" and "'right'" not in repr(loaded)
    assert "S3FLEET_PASSPHRASE" in refusal(tmp_path, files, "web").problems[0].fix


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"], ids=["marked", "unmarked"])
@pytest.mark.parametrize(("name", "text"), [("hosts.ini", RACKS), ("hosts.yml", "all: {hosts: {a: }}\n")])
def test_utf_16_is_named_as_the_cause(tmp_path, name, text, encoding):
    (tmp_path / name).write_text(text, encoding=encoding)
    assert "saved as UTF-16" in str(refusal(tmp_path, {}, "all", source=name))


def test_bad_patterns_are_all_refused_at_once(tmp_path):
    error = refusal(
        tmp_path, {"hosts.ini": RACKS}, "rack2:rakc1", "site:!alpah", "spare", "localhost", "rack1[9]", "~("
    )
    said = {problem.where: str(problem) for problem in error.problems}
    assert "no group or host 'rakc1' (did you mean 'rack1'?)" in said.pop("at rack2:rakc1")
    assert "did you mean 'alpha'?" in said.pop("at site:!alpah")
    assert "matches no host in hosts.ini" in said.pop("at spare")
    assert "no group or host 'localhost'" in said.pop("at localhost")
    assert set(said) == {"at rack1[9]", "at ~("}


@pytest.mark.parametrize(
    ("files", "source", "place"),
    [
        ({}, "hosts.ini", "hosts.ini"),
        ({"hosts.ini": "a\n[web\nb\n"}, "hosts.ini", "hosts.ini:2"),
        ({"hosts.ini": "a\nb ansible_password='hunter2\n"}, "hosts.ini", "hosts.ini:2"),
        ({"hosts.ini": "\ufeff[x:children]\ny\n[y]\nb[1:\nc\n"}, "hosts.ini", "hosts.ini:4"),
        ({"hosts.ini": "a\n[nowhere:vars]\nx=hunter2\n"}, "hosts.ini", "hosts.ini"),
        ({"hosts.ini": "a ansible_password=my hunter2\n"}, "hosts.ini", "hosts.ini:1"),
        ({"hosts.yml": "all:\n  hosts:\n    a: {x: hunter2\n"}, "hosts.yml", "hosts.yml:4"),
        ({"inv/good": "a\n", "inv/poor": "[web\n"}, "inv", "inv/poor:1"),
        ({"hosts.sh": "#!/bin/sh\nexit 3\n"}, "hosts.sh", "hosts.sh"),
        ({"hosts.ini": "a\n", "group_vars/all.yml": "x: [hunter2\n"}, "hosts.ini", "group_vars/all.yml:2"),
    ],
)
def test_an_unreadable_inventory_is_named_but_not_quoted(tmp_path, files, source, place):
    error = refusal(tmp_path, files, "all", source=source)
    assert [problem.where for problem in error.problems] == [f"{tmp_path}/{place}"]
    assert "hunter2" not in str(error) and "failed to parse" not in str(error).lower()


def test_bad_hosts_are_all_refused_at_once(tmp_path):
    cases = {
        "a ansible_host=": "ansible_host is empty",
        "b ansible_connection=winrm": "ansible_connection is 'winrm'",
        "c ansible_host='{{ missing }}'": "'missing' is undefined",
        "d ansible_port=ssh": "port",
        "e s3fleet_address=https://e": "'https://e' is not a DNS name",
        "f ansible_host=10.0.0.300": "'10.0.0.300' is not a DNS name",
        "g ansible_ssh_common_args='-o Misspelt=1'": "misspelt",
        "h ansible_host=-h": "starts with a hyphen",
        "i ansible_ssh_executable=/missing/ssh": "/missing/ssh cannot be run",
    }
    problems = refusal(tmp_path, {"hosts.ini": "\n".join(cases)}, "all").problems
    for (line, expected), problem in zip(cases.items(), problems, strict=True):
        assert problem.where.endswith(f"hosts.ini: host {line[0]}")
        assert expected in problem.problem


def test_address_port_and_user_are_the_ones_really_used(tmp_path):
    files = {
        "ansible.cfg": "[defaults]\nremote_user = ops\n[ssh_connection]\nssh_args = -F ssh_config\n",
        "ssh_config": f"Include {tmp_path}/more\n",
        "more": "Host alias\n HostName real.example\n Port 2200\n ProxyJump gate.example\n",
        "inv/static": "\ufeff[all]\r\nalias\r\n"
        "old ansible_ssh_host=10.0.0.2 ansible_ssh_port=23 ansible_ssh_user=me\r\n",
        "inv/more.yml": "all:\n  hosts:\n    six: {ansible_host: '2001:DB8::1'}\n    made:\n",
        "inv/script": "#!/bin/sh\necho '"
        + json.dumps({"g": ["dyn"], "_meta": {"hostvars": {"dyn": {"s3fleet_address": "S3.Example."}}}})
        + "'\n",
        "inv/host_vars/made.yml": "ansible_host: '{{ inventory_hostname }}.{{ zone }}'\n",
        "group_vars/all.yml": "zone: example\n",
    }
    assert load(tmp_path, files, "all", source="inv").inventory.hosts == {
        "alias": Host("alias", "real.example", 2200, "ops"),
        "old": Host("old", "10.0.0.2", 23, "me"),
        "six": Host("six", "2001:db8::1", 22, "ops"),
        "made": Host("made", "made.example", 22, "ops"),
        "dyn": Host("dyn", "s3.example", 22, "ops"),
    }


def test_a_host_may_be_described_by_another_s_variables(tmp_path):
    hosts = """[gates]
jump ansible_host="gate.{{ zone }}" zone=example ansible_port=2200
[nodes]
a ansible_port="{{ hostvars[groups['gates'][0]].ansible_port }}"
[nodes:vars]
ansible_ssh_common_args="-J ops@{{ hostvars['jump'].ansible_host }}"
"""
    loaded = load(tmp_path, {"hosts.ini": hosts}, "nodes")
    jump = loaded.access["a"].route.jump
    assert (jump.hostname, jump.get("user"), loaded.access["a"].route.port) == ("gate.example", "ops", 2200)
    assert "jmup" in str(refusal(tmp_path, {"hosts.ini": hosts.replace("'jump'", "'jmup'")}, "nodes"))


def test_which_ansible_cfg_is_read(tmp_path, monkeypatch):
    def user():
        return load(tmp_path / "spec", {"hosts.ini": "a\n"}, "a").inventory.hosts["a"].user

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LC_ALL", "C")  # under which Ansible by itself refuses to start
    write(tmp_path, {"ansible.cfg": "[defaults]\nremote_user = here\n"})
    assert user() == "here"
    write(tmp_path, {"spec/ansible.cfg": "[defaults]\nremote_user = beside\n"})
    assert user() == "beside"
    monkeypatch.setenv("ANSIBLE_CONFIG", "ansible.cfg")
    assert user() == "here"


def test_vault_opens_with_ansibles_password_or_else_the_passphrase(tmp_path, monkeypatch):
    files = {"hosts.ini": "a\n", "host_vars/a.yml": vaulted(tmp_path, "ansible_host: 10.0.0.9\n", "right")}
    monkeypatch.setenv("S3FLEET_PASSPHRASE", "wrong")
    assert "S3FLEET_PASSPHRASE" in refusal(tmp_path, files, "a").problems[0].fix
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", str(tmp_path / "password"))
    assert load(tmp_path, files, "a").inventory.hosts["a"].address == "10.0.0.9"
    monkeypatch.delenv("ANSIBLE_VAULT_PASSWORD_FILE")
    monkeypatch.setenv("S3FLEET_PASSPHRASE", "right")
    assert load(tmp_path, files, "a").inventory.hosts["a"].address == "10.0.0.9"


def test_what_only_ansible_can_do_is_left_to_it(tmp_path):
    cases = {
        "plain ansible_connection=ansible.builtin.ssh": False,
        "root ansible_user=root ansible_become_password=hunter2": False,
        "login ansible_ssh_pass=hunter2": True,
        "become ansible_become_pass=hunter2": True,
        "su ansible_become_method=su": True,
        "here ansible_connection=local": True,
    }
    loaded = load(tmp_path, {"hosts.ini": "\n".join([*cases, "[all:vars]", "ansible_user=ops"])}, "all")
    assert [access.needs_ansible for access in loaded.access.values()] == list(cases.values())
    assert "hunter2" not in repr(loaded.access)


def test_local_and_absent_inventories(tmp_path):
    local, absent = (Spec(tmp_path / "fleet.yml", "test", {}, source) for source in ("local", None))
    inventory = load_inventory(local, {("all",): "here", ("localhost",): "there"}).inventory
    assert inventory.local
    assert inventory.hosts == {"localhost": Host("localhost", "127.0.0.1")}
    assert set(inventory.matches.values()) == {("localhost",)}
    assert load_inventory(absent, {}).inventory.hosts == {}
    for spec, pattern in ((local, "node1"), (local, "all:!localhost"), (absent, "all")):
        with pytest.raises(Refusal, match=r"^here: "):
            load_inventory(spec, {(pattern,): "here"})


def test_a_host_with_a_local_connection_keeps_its_zone(tmp_path):
    loaded = load(tmp_path, {"hosts.ini": "here ansible_connection=local s3fleet_zone=east"}, "all")
    assert loaded.inventory.hosts["here"].zone == "east"
