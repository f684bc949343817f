import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from orchestrator.model.errors import Refusal
from orchestrator.state import passphrase, vault
from orchestrator.state.passphrase import find_passphrases, generate_passphrase, generated_path
from tests.unit.test_vault import ansible_vault


def isolate(tmp_path, monkeypatch):
    """Hides the developer's own passphrases and Ansible settings."""
    for name in list(os.environ):
        if name.startswith(("ANSIBLE_", "S3FLEET_", "XDG_")):
            monkeypatch.delenv(name)
    for name in ("home", "spec", "cwd", "etc", "named"):
        (tmp_path / name).mkdir(mode=0o755)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(passphrase, "SYSTEM_CONFIG", tmp_path / "etc" / "ansible.cfg")
    monkeypatch.chdir(tmp_path / "cwd")


@pytest.fixture
def found(tmp_path, monkeypatch):
    isolate(tmp_path, monkeypatch)
    return lambda: [one.secret for one in find_passphrases("prod", tmp_path / "spec")]


def write(path, text, mode=0o600):
    path.write_bytes(text.encode())
    path.chmod(mode)
    return str(path)


def test_sources_in_order(found, tmp_path, monkeypatch):
    assert found() == []
    assert os.listdir(tmp_path / "home") == []
    generated, _ = generate_passphrase("prod")
    assert found() == [generated.secret]
    monkeypatch.setenv("ANSIBLE_CONFIG", str(tmp_path / "named"))
    for place in ("etc", "home", "cwd", "spec", "named"):
        write(tmp_path / place / "pw", place)
        name = ".ansible.cfg" if place == "home" else "ansible.cfg"
        write(tmp_path / place / name, "\ufeff[defaults]\r\nvault_password_file = 'pw' ; 100%\r\n")
        assert found() == [place.encode()]
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", write(tmp_path / "pw", "variable"))
    assert found() == [b"variable"]
    monkeypatch.setenv("S3FLEET_PASSPHRASE", "ours\n")
    assert found() == [b"ours"]


@pytest.mark.parametrize(
    ("name", "text", "mode"),
    [
        ("file", " \tin side \r\n\n", 0o600),
        ("script", "#!/bin/sh\nprintf '\\n in side \\r\\n'", 0o700),
        ("keyring-client.sh", '#!/bin/sh\necho "got $*"', 0o700),
    ],
)
def test_ansible_reads_the_same_passphrase(found, tmp_path, monkeypatch, name, text, mode):
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", write(tmp_path / name, text, mode))
    (tmp_path / "sealed").write_bytes(vault.encrypt(b"text", *found()))
    assert ansible_vault(tmp_path, "decrypt", "--output", "-", "sealed") == b"text"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_saved_on_windows_gives_what_was_typed(found, monkeypatch, encoding):
    saved = "\ufeffpässe\r\n".encode(encoding)
    generate_passphrase("prod")
    generated_path("prod").write_bytes(saved)
    assert found()[0] == "pässe".encode()
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", str(generated_path("prod")))
    assert found() == [saved.strip(), "pässe".encode()]


def test_identity_list(found, tmp_path, monkeypatch):
    write(tmp_path / "home" / "dev", "one")
    write(tmp_path / "cwd" / "a-client", '#!/bin/sh\necho "$2"', 0o700)
    monkeypatch.setenv("ANSIBLE_VAULT_IDENTITY_LIST", "dev@~/dev, gone@nowhere, me@prompt, live@a-client")
    assert found() == [b"one", b"live"]
    monkeypatch.setenv("ANSIBLE_VAULT_ENCRYPT_IDENTITY", "live")
    assert [one.label for one in find_passphrases("prod", tmp_path)] == ["live", "dev"]


def test_a_config_in_a_world_writable_folder_is_ignored(found, tmp_path):
    write(tmp_path / "spec" / "pw", "planted")
    write(tmp_path / "spec" / "ansible.cfg", "[defaults]\nvault_identity_list = pw")
    assert found() == [b"planted"]
    (tmp_path / "spec").chmod(0o777)
    assert found() == []


@pytest.mark.parametrize(
    ("variable", "value", "text", "mode", "message"),
    [
        ("S3FLEET_PASSPHRASE", "", "", 0o600, "set but empty"),
        ("S3FLEET_PASSPHRASE", " \n", "", 0o600, "set but empty"),
        ("ANSIBLE_VAULT_IDENTITY_LIST", "me@prompt", "", 0o600, "asks for a prompt"),
        ("ANSIBLE_VAULT_PASSWORD_FILE", "gone", "", 0o600, "No such file"),
        ("ANSIBLE_VAULT_PASSWORD_FILE", ".", "", 0o600, "Is a directory"),
        ("ANSIBLE_VAULT_PASSWORD_FILE", "x.cfg", "\n", 0o600, "is empty"),
        ("ANSIBLE_VAULT_PASSWORD_FILE", "x.cfg", "marker", 0o700, "chmod -x"),
        ("ANSIBLE_VAULT_PASSWORD_FILE", "x.cfg", "#!/bin/sh\necho marker; exit 3", 0o700, "status 3"),
        ("ANSIBLE_VAULT_PASSWORD_FILE", "x.cfg", "#!/bin/sh\necho", 0o700, "printed nothing"),
        ("ANSIBLE_CONFIG", "x.cfg", "marker", 0o600, "not a readable INI file"),
    ],
)
def test_a_broken_source_never_falls_through(
    found, tmp_path, monkeypatch, variable, value, text, mode, message
):
    generate_passphrase("prod")
    write(tmp_path / "cwd" / "x.cfg", text, mode)
    monkeypatch.setenv(variable, value)
    with pytest.raises(Refusal, match=message) as raised:
        found()
    assert "marker" not in str(raised.value)


def test_rivals_generate_one_private_passphrase(found):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(generate_passphrase, ["prod"] * 8))
    assert [one.secret for one, _ in results] == found() * 8
    assert sum(created for _, created in results) == 1
    assert stat.S_IMODE(generated_path("prod").stat().st_mode) == 0o600
    assert generate_passphrase("staging")[0].secret not in found()
