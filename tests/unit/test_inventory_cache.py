"""When Ansible's reading of an inventory is remembered, and when it must not be."""

import subprocess

import pytest

from tests.unit.test_inventory import load, vaulted, write

PLAIN = {"hosts.ini": "[web]\na ansible_host=10.0.0.1\nb\n", "group_vars/web/main.yml": "ansible_port: 23\n"}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "cache/s3fleet/inventories"


@pytest.fixture
def readings(monkeypatch):
    """One entry for each time that Ansible is really run."""
    seen, run = [], subprocess.run

    def counting(argv, **options):
        seen.extend(word for word in argv if str(word).endswith("read_inventory.py"))
        return run(argv, **options)

    monkeypatch.setattr(subprocess, "run", counting)
    return seen


def test_a_reading_serves_every_question_that_it_covers(tmp_path, cache, readings):
    first = load(tmp_path, PLAIN, "web", "a").inventory
    assert load(tmp_path, PLAIN, "web", "a", names=["b", "gone"]).inventory == first
    assert list(load(tmp_path, PLAIN, "a").inventory.hosts) == ["a"]
    assert len(readings) == 1
    assert list(load(tmp_path, PLAIN, "b").inventory.hosts) == ["b"]
    assert list(load(tmp_path, PLAIN, "b", names=["a"]).inventory.hosts) == ["a", "b"]
    assert len(readings) == 3


@pytest.mark.full
def test_each_thing_that_it_depends_on_is_noticed(tmp_path, cache, monkeypatch):
    def host(files):
        found = load(tmp_path, files, "a", source="inv/hosts.ini").inventory.hosts["a"]
        return found.user, found.ssh_port

    assert host({"inv/hosts.ini": "a\n", "home/.ansible.cfg": "[defaults]\nremote_user=u1\n"}) == ("u1", 22)
    assert host({"home/.ansible.cfg": "[defaults]\nremote_user=u2\n"}) == ("u2", 22)
    assert host({"ansible.cfg": "[defaults]\nremote_user=u3\n"}) == ("u3", 22)
    monkeypatch.setenv("ANSIBLE_REMOTE_USER", "u4")
    assert host({}) == ("u4", 22)
    assert host({"inv/group_vars/all/x.yml": "ansible_port: 23\n"}) == ("u4", 23)
    assert host({"inv/hosts.ini": "a ansible_port=24\n"}) == ("u4", 24)
    assert host({"host_vars/a.yml": "ansible_port: 25\n"}) == ("u4", 25)


def test_ssh_config_is_always_read_afresh(tmp_path, cache, readings):
    files = {"hosts.ini": "a ansible_ssh_common_args='-F config'\n"}
    for name in ("one.example", "two.example"):
        inventory = load(tmp_path, files | {"config": f"HostName {name}\n"}, "a").inventory
        assert inventory.hosts["a"].address == name
    assert len(readings) == 1


@pytest.mark.parametrize(
    "files",
    [
        {"inv/script": '#!/bin/sh\necho \'{"g": ["a"], "_meta": {"hostvars": {}}}\'\n'},
        {"inv/more.yml": "plugin: constructed\n"},
        {"host_vars/a.yml": "ansible_host: '{{ x }}'\nx: \"{{ lookup('pipe', 'echo here') }}\"\n"},
        {"host_vars/a.yml": "ansible_password: hunter2\n"},
        {"host_vars/a.yml": "ansible_become_password: hunter2\n"},
        {"host_vars/a.yml": "ansible_ssh_common_args: -o 'ProxyCommand=tunnel -k hunter2 %h'\n"},
        {"vars_plugins/README": ""},
        {"ansible.cfg": "[defaults]\nvars_plugins = elsewhere\n"},
    ],
    ids=["script", "plugin", "lookup", "login", "become", "proxy", "vars plugin", "plugin path"],
)
def test_what_could_change_or_be_secret_is_not_kept(tmp_path, cache, files):
    assert "a" in load(tmp_path, {"inv/hosts": "a\n", **files}, "a", source="inv").inventory.hosts
    assert not cache.exists()


def test_a_vaulted_value_is_not_kept(tmp_path, cache, monkeypatch):
    monkeypatch.setenv("S3FLEET_PASSPHRASE", "right")
    files = {"hosts.ini": "a\n", "host_vars/a.yml": vaulted(tmp_path, "ansible_host: 10.0.0.9\n", "right")}
    assert load(tmp_path, files, "a").inventory.hosts["a"].address == "10.0.0.9"
    assert not cache.exists()


def test_a_damaged_or_unwritable_cache_is_ignored(tmp_path, cache):
    expected = load(tmp_path, PLAIN, "web").inventory
    (file,) = cache.iterdir()
    for damaged in (file.read_bytes().replace(b"10.0.0.1", b"10.0.0.7"), b"\xff\x00"):
        file.write_bytes(damaged)
        assert load(tmp_path, PLAIN, "web").inventory == expected
    file.unlink()
    write(file, {"in the way": ""})
    assert load(tmp_path, PLAIN, "web").inventory == expected
