import json
from dataclasses import replace

import pytest

from orchestrator.model.errors import Refusal
from orchestrator.model.spec import Spec
from orchestrator.state import vault
from orchestrator.state.secret_store import SecretStore
from tests.unit.test_passphrase import isolate, write
from tests.unit.test_secret_store import SECRETS

NAMES = [f"t{number:02}" for number in range(20)]
WANTED = {name: replace(SECRETS, id=name) for name in NAMES}


class Fleet:
    def __init__(self, folder):
        self.folder, self.derived = folder, []

    def store(self):
        return SecretStore(Spec(self.folder / "spec" / "site.yml", "prod", {}), print)

    def run(self, names=NAMES):
        self.derived.clear()
        store = self.store()
        store.open_ahead(names)
        return {name: store.load(name) for name in names}

    def rekey(self, name, passphrase):
        path = self.store().path(name)
        path.write_bytes(vault.encrypt(vault.decrypt(path.read_bytes(), b"pass"), passphrase))

    @property
    def caches(self):
        return list((self.folder / "cache").glob("s3fleet/vault-keys/*"))

    def cached(self, passphrase=b"pass"):
        [cache] = self.caches
        return json.loads(vault.decrypt(cache.read_bytes(), passphrase))


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    isolate(tmp_path, monkeypatch)
    monkeypatch.setenv("S3FLEET_PASSPHRASE", "pass")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    fleet, real = Fleet(tmp_path), vault.PBKDF2HMAC

    def counted(*arguments, **keys):
        fleet.derived.append(keys["salt"])
        return real(*arguments, **keys)

    monkeypatch.setattr(vault, "PBKDF2HMAC", counted)
    store = fleet.store()
    for name, secrets in WANTED.items():
        store.save(name, secrets)
    return fleet


def test_a_second_run_derives_one_key_and_writes_nothing(fleet):
    assert fleet.run() == WANTED
    [cache] = fleet.caches
    written = cache.read_bytes()
    assert fleet.run() == WANTED
    assert (len(fleet.derived), cache.read_bytes()) == (1, written)


def test_the_cache_is_a_private_vault_under_the_same_passphrase(fleet):
    fleet.run()
    [cache] = fleet.caches
    assert (cache.stat().st_mode & 0o777, cache.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert sorted(fleet.cached()) == [f"{name}.vault" for name in NAMES]


def test_a_few_tenants_get_no_cache(fleet):
    fleet.run(NAMES[:3])
    assert (len(fleet.derived), fleet.caches) == (3, [])


def test_it_follows_files_that_change_or_go_and_keeps_those_that_were_not_asked_for(fleet):
    fleet.run()
    fleet.store().save("t00", edited := replace(SECRETS, serial=2))
    fleet.store().delete("t19")
    assert fleet.run(NAMES[:17])["t00"] == edited
    assert len(fleet.derived) == 3  # the cache's to read it, the file's, and the cache's to write it
    assert sorted(fleet.cached()) == [f"{name}.vault" for name in NAMES[:19]]


def test_it_opens_nothing_for_another_passphrase(fleet, monkeypatch):
    fleet.run()
    before = fleet.cached()
    monkeypatch.setenv("S3FLEET_PASSPHRASE", "wrong")
    with pytest.raises(Refusal, match="does not open with the passphrase"):
        fleet.run()
    assert fleet.cached() == before


def test_it_follows_a_new_passphrase(fleet, monkeypatch):
    fleet.run()
    for name in NAMES:
        fleet.rekey(name, b"new")
    with pytest.raises(Refusal, match="does not open with the passphrase"):
        fleet.run()
    monkeypatch.setenv("S3FLEET_PASSPHRASE", "new")
    assert fleet.run() == WANTED
    assert len(fleet.cached(b"new")) == len(NAMES)


def test_one_passphrase_never_guards_the_keys_of_another(fleet, monkeypatch, tmp_path):
    fleet.rekey("t19", b"other")
    monkeypatch.delenv("S3FLEET_PASSPHRASE")
    identities = (f"{word}@{write(tmp_path / word, word)}" for word in ("other", "pass"))
    monkeypatch.setenv("ANSIBLE_VAULT_IDENTITY_LIST", ",".join(identities))
    assert fleet.run() == fleet.run() == WANTED
    assert len(fleet.derived) < 8
    for salt, key in fleet.cached().values():
        assert vault.derive(b"pass", bytes.fromhex(salt)).hex() == key


def test_adding_a_tenant_uses_it_to_check_the_others(fleet):
    fleet.run()
    fleet.derived.clear()
    fleet.store().check_can_save()
    assert len(fleet.derived) == 1


def test_a_damaged_file_stops_only_its_tenant(fleet):
    fleet.run()
    fleet.store().path("t00").write_text("damaged")
    store = fleet.store()
    store.open_ahead(NAMES)
    assert store.load("t01") == WANTED["t01"]
    with pytest.raises(Refusal, match="not an Ansible Vault file"):
        store.load("t00")


@pytest.mark.parametrize("kept", [0, 100, -90])
def test_a_damaged_cache_is_written_anew(fleet, kept):
    fleet.run()
    [cache] = fleet.caches
    cache.write_bytes(cache.read_bytes()[:kept])
    assert fleet.run() == WANTED
    assert len(fleet.cached()) == len(NAMES)


def test_a_cache_that_cannot_be_written_costs_only_time(fleet, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null")
    assert fleet.run() == WANTED
