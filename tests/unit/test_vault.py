import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.state import vault

SEALED = vault.encrypt(b"marker " * 9, b"pass")
quick = settings(derandomize=True, database=None, deadline=None, max_examples=25)


def ansible_vault(folder, *arguments, **env):
    done = subprocess.run(
        [sys.executable, "-m", "ansible.cli.vault", *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"LC_ALL": "C.UTF-8"} | env,
        input=b"",
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("label", [None, "prod"])
def test_ansible_opens_ours(tmp_path, label):
    (tmp_path / "pw").write_bytes("pässe phrase\n".encode())
    (tmp_path / "file").write_bytes(vault.encrypt(b"sixteen bytes...", "pässe phrase".encode(), label))
    identity = f"{label or 'default'}@pw"
    arguments = ("decrypt", "--vault-id", identity, "--output", "-", "file")
    assert ansible_vault(tmp_path, *arguments, ANSIBLE_VAULT_ID_MATCH="1") == b"sixteen bytes..."


def test_we_open_what_ansible_edited_and_rekeyed(tmp_path):
    file = tmp_path / "file"
    file.write_bytes(vault.encrypt(b"before\n", b"old"))
    (tmp_path / "old").write_text("old\n")
    (tmp_path / "new").write_text("new\n")
    ansible_vault(tmp_path, "edit", "--vault-id", "old", file, EDITOR="sed -i s/before/after/")
    assert vault.decrypt(file.read_bytes(), b"old") == b"after\n"
    ansible_vault(tmp_path, "rekey", "--vault-id", "old", "--new-vault-id", "prod@new", file)
    assert file.read_bytes().startswith(b"$ANSIBLE_VAULT;1.2;AES256;prod\n")
    assert vault.decrypt(file.read_bytes().replace(b"\n", b"\r\n"), b"new") == b"after\n"


@quick
@given(st.binary(max_size=100), st.binary(min_size=1, max_size=100))
def test_round_trip(plaintext, passphrase):
    assert vault.decrypt(vault.encrypt(plaintext, passphrase), passphrase) == plaintext


@quick
@given(st.integers(0, len(SEALED) - 1), st.binary(max_size=2), st.booleans())
def test_damage_never_gives_other_content(position, replacement, cut):
    damaged = SEALED[:position] + replacement + (b"" if cut else SEALED[position + 1 :])
    try:
        opened = vault.decrypt(damaged, b"pass")
    except (vault.Damaged, vault.WrongPassphrase):
        return
    assert opened == b"marker " * 9


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encodings_and_line_ends_change_nothing(encoding, newline):
    assert vault.decrypt(SEALED.decode().replace("\n", newline).encode(encoding), b"pass") == b"marker " * 9


def test_wrong_passphrase():
    with pytest.raises(vault.WrongPassphrase):
        vault.decrypt(SEALED, b"other")


def test_each_file_has_its_own_salt():
    assert vault.encrypt(b"marker " * 9, b"pass") != SEALED
