import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from orchestrator.model.errors import Failure, Refusal, collecting
from orchestrator.model.spec import Spec
from orchestrator.state import vault
from orchestrator.state.generate import new_keys, new_secrets
from orchestrator.state.passphrase import generated_path
from orchestrator.state.secret_store import SecretStore
from tests.unit.test_passphrase import isolate, write
from tests.unit.test_vault import ansible_vault

NOW = datetime(2030, 1, 1, tzinfo=UTC)
SECRETS = replace(
    new_secrets("prod", "acme", NOW), users={"äpp": new_keys()}, retired_authorities="old", rotating=("ca",)
)


@pytest.fixture
def notices():
    return []


@pytest.fixture
def store(tmp_path, monkeypatch, notices):
    """Each call is a new run."""
    isolate(tmp_path, monkeypatch)
    monkeypatch.setenv("S3FLEET_PASSPHRASE", "pass")
    return lambda fleet="prod": SecretStore(Spec(tmp_path / "spec" / "site.yml", fleet, {}), notices.append)


def test_save_load_and_delete(store, tmp_path, notices):
    run = store()
    run.save("acme", SECRETS)
    (run.folder / "notes.txt").touch()
    assert run.path("acme") == tmp_path / "spec" / "site.secrets" / "acme.vault"
    assert SECRETS.root.secret_key not in run.path("acme").read_text()
    assert (store().load("acme"), store().tenants(), store().has("acme")) == (SECRETS, ["acme"], True)
    run.delete("acme")
    assert (run.load("acme"), run.tenants(), run.has("acme"), notices) == (None, [], False, [])


def test_an_edit_with_ansible_vault_is_read(store, tmp_path):
    store().save("acme", SECRETS)
    editor = f"sed -i s/{SECRETS.root.secret_key}/edited-by-hand/"
    password = write(tmp_path / "pw", "pass\n")
    ansible_vault(tmp_path, "edit", "--vault-id", password, store().path("acme"), EDITOR=editor)
    assert store().load("acme").root.secret_key == "edited-by-hand"


def test_only_the_first_save_generates_a_passphrase(store, tmp_path, monkeypatch, notices):
    monkeypatch.delenv("S3FLEET_PASSPHRASE")
    run, before = store(), set(tmp_path.rglob("*"))
    run.check_can_save()
    assert run.load("acme") is None
    assert set(tmp_path.rglob("*")) == before
    run.save("acme", SECRETS)
    store().save("globex", SECRETS)
    [notice] = notices
    assert str(generated_path("prod")) in notice and "Back it up" in notice
    assert generated_path("prod").read_text().strip() not in notice
    assert store().load("globex") == SECRETS


@pytest.mark.parametrize(
    ("given", "message"), [(None, "no passphrase was found"), ("other", "does not open")]
)
def test_a_missing_or_wrong_passphrase_changes_nothing(store, monkeypatch, given, message):
    store().save("acme", SECRETS)
    monkeypatch.delenv("S3FLEET_PASSPHRASE")
    if given:
        monkeypatch.setenv("S3FLEET_PASSPHRASE", given)
    run = store()
    for action in (lambda: run.load("acme"), run.check_can_save, lambda: run.save("globex", SECRETS)):
        with pytest.raises(Refusal, match=message):
            action()
    assert run.tenants() == ["acme"]
    assert not generated_path("prod").exists()


def test_a_wrong_passphrase_is_one_error_unless_it_opens_other_files(store):
    def places():
        problems, run = [], store()
        for name in ("a", "b"):
            with collecting(problems):
                run.load(name)
        return {problem.where for problem in problems}

    store().save("a", SECRETS)
    right = store().path("a").read_bytes()
    for name in ("a", "b"):
        store().path(name).write_bytes(vault.encrypt(b"{}", b"other"))
    assert places() == {str(store().folder)}
    store().path("a").write_bytes(right)
    assert places() == {str(store().path("b"))}


def test_of_several_identities_new_files_get_the_folders_own(store, tmp_path, monkeypatch):
    store().save("acme", SECRETS)
    monkeypatch.delenv("S3FLEET_PASSPHRASE")
    identities = f"dev@{write(tmp_path / 'a', 'other')},live@{write(tmp_path / 'b', 'pass')}"
    monkeypatch.setenv("ANSIBLE_VAULT_IDENTITY_LIST", identities)
    store().save("globex", SECRETS)
    path = store().path("globex")
    path.write_bytes(vault.encrypt(vault.decrypt(path.read_bytes(), b"pass"), b"other"))
    with pytest.raises(Refusal, match="one passphrase"):
        store().check_can_save()


def test_a_script_runs_once_for_many_tenants_and_threads(store, tmp_path, monkeypatch):
    names = [f"t{number}" for number in range(8)]
    monkeypatch.delenv("S3FLEET_PASSPHRASE")
    script = write(tmp_path / "script", "#!/bin/sh\necho run >> runs; echo pass", 0o700)
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", script)
    saving = store()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: saving.save(name, SECRETS), names))
        assert list(pool.map(store().load, names)) == [SECRETS] * 8
    assert (tmp_path / "cwd" / "runs").read_text() == "run\n" * 2


def edited(**changes):
    return lambda content: vault.encrypt(
        json.dumps(json.loads(vault.decrypt(content, b"pass")) | changes).encode(), b"pass"
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda _: b"", "is empty"),
        (lambda content: content[:-20], "is damaged"),
        (lambda content: vault.decrypt(content, b"pass"), "not an Ansible Vault file"),
        (lambda content: b"<<<<<<< HEAD\n" + content + b"=======\n" + content, "merge-conflict"),
        (lambda _: vault.encrypt(b"{\nmarker", b"pass"), "invalid JSON at line 2"),
        (lambda _: vault.encrypt(b"[]", b"pass"), "no valid `version`"),
        (edited(version=3), "upgrade s3fleet"),
        (edited(tenant="globex"), "belongs to tenant globex"),
        (edited(fleet="staging"), "of fleet staging"),
        (edited(root={"access_key": "marker"}), "root.secret_key"),
    ],
)
def test_a_bad_file_is_refused_and_kept(store, damage, message):
    store().save("acme", SECRETS)
    path = store().path("acme")
    path.write_bytes(damaged := damage(path.read_bytes()))
    for action in (lambda: store().load("acme"), lambda: store().save("acme", SECRETS)):
        with pytest.raises(Refusal, match=message) as raised:
            action()
        assert raised.value.problems[0].where == str(path)
        assert not re.search(r"\bmarker\b", raised.value.problems[0].problem)
    assert path.read_bytes() == damaged


def test_a_rival_runs_secrets_are_not_overwritten(store):
    slow = store()
    assert slow.load("acme") is None
    store().save("acme", SECRETS)
    with pytest.raises(Failure, match="changed during this run"):
        slow.save("acme", new_secrets("prod", "acme", NOW))
    assert store().load("acme") == SECRETS


def test_a_dangling_link_is_not_an_absent_tenant(store, tmp_path):
    store().folder.mkdir()
    store().path("acme").symlink_to(tmp_path / "unmounted")
    with pytest.raises(Refusal, match="cannot be read"):
        store().load("acme")


def test_a_name_cannot_leave_the_folder(store):
    with pytest.raises(Refusal, match="not a tenant name"):
        store().delete("../acme")


def test_new_secrets_share_nothing_and_suit_both_engines():
    one, two = new_secrets("prod", "acme", NOW), new_secrets("prod", "acme", NOW)
    keys = [one.root, one.metrics, two.root, two.metrics]
    assert all(re.fullmatch(r"GK[0-9a-f]{24} [0-9a-f]{64}", f"{k.access_key} {k.secret_key}") for k in keys)
    assert len({k.access_key for k in keys}) == len({k.secret_key for k in keys}) == 4
    assert len({v for s in (one, two) for v in (s.id, s.salt, s.server_key, s.authority.key)}) == 8
    assert (one.serial, one.users) == (1, {})
