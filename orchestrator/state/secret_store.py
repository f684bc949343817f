"""The folder beside the spec that holds each tenant's secrets, encrypted."""

import contextlib
import dataclasses
import fcntl
import functools
import hashlib
import itertools
import json
import os
import re
import threading
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from orchestrator.model.errors import Failure, Faults, Refusal
from orchestrator.model.paths import EDGE
from orchestrator.model.secrets import BackupKey, TenantSecrets
from orchestrator.model.spec import Spec
from orchestrator.spec.values import NAME
from orchestrator.state import vault
from orchestrator.state.files import write_atomically, writing
from orchestrator.state.key_cache import KeyCache
from orchestrator.state.passphrase import (
    VARIABLE,
    Passphrase,
    find_passphrases,
    generate_passphrase,
    generated_path,
)
from orchestrator.threads import in_parallel

T = TypeVar("T")
VERSION = 2
_MANY = 16  # files; fewer open so soon that their keys are not worth keeping
_NAME = re.compile(f"{NAME}|{EDGE}")
_SHAPE = TypeAdapter(TenantSecrets)
_RESTORE = "restore it from version control or a backup"


@dataclasses.dataclass(frozen=True)
class _Kept:
    backup: BackupKey | None = None


@dataclasses.dataclass(frozen=True)
class _Opened:
    digest: bytes  # of the file
    passphrase: Passphrase
    secrets: TenantSecrets


class SecretStore:
    """Safe to share between threads. Looks for the passphrase only when a file needs it."""

    def __init__(self, spec: Spec, notify: Callable[[str], None], passphrase: str | None = None) -> None:
        self.folder = spec.folder / f"{spec.path.stem}.secrets"
        self._spec = spec
        self._notify, self.passphrase = notify, passphrase
        self._lock = threading.RLock()
        self._opened: dict[str, _Opened | None] = {}
        self._found: list[Passphrase] | Refusal | None = None
        self._for_saving: Passphrase | None = None
        self._keys = KeyCache(self.folder)

    def path(self, tenant: str) -> Path:
        if not _NAME.fullmatch(tenant):
            problem = "it is not a tenant name"
            raise Refusal.at(tenant, problem, "use lower-case letters, digits and hyphens", "secrets")
        return self.folder / f"{tenant}.vault"

    def has(self, tenant: str) -> bool:
        if not _NAME.fullmatch(tenant):
            return False
        try:
            self.path(tenant).lstat()
        except FileNotFoundError:
            return False
        except OSError as error:  # unreadable must not pass for absent
            raise _unreadable(self.path(tenant), error) from None
        return True

    def tenants(self) -> list[str]:
        return [name for name in self._owners() if name != EDGE]

    def _owners(self) -> list[str]:
        try:
            files = [Path(name) for name in os.listdir(self.folder)]
        except FileNotFoundError:
            return []
        except OSError as error:
            raise _unreadable(self.folder, error) from None
        return sorted(file.stem for file in files if file.suffix == ".vault" and _NAME.fullmatch(file.stem))

    def load(self, tenant: str) -> TenantSecrets | None:
        """None only when the tenant has no file."""
        opened = self._open(tenant)
        return opened.secrets if opened else None

    def open_ahead(self, tenants: Collection[str]) -> None:
        """Makes `load` quick for many tenants. A fault is left for that to report. Call without the lock."""

        def attempt(tenant: str) -> _Opened | None:
            with contextlib.suppress(Refusal):
                return self._open(tenant)
            return None

        with contextlib.suppress(Refusal):
            waiting = sorted(set(tenants).intersection(self._owners()).difference(self._opened))
            if len(waiting) < _MANY:
                return
            with self._lock:
                self._keys.read(passphrase.secret for passphrase in self._passphrases())
            if opened := next(filter(None, in_parallel(attempt, waiting, os.cpu_count() or 1)), None):
                self._keys.write(opened.passphrase.secret)

    def check_can_save(self) -> None:
        """Refuses unless the files that open share one passphrase, so that a folder never mixes them."""
        self.open_ahead(self._owners())
        self._choose_passphrase()

    def _choose_passphrase(self) -> None:
        with self._lock:
            if self._for_saving:
                return
            files, faults = {}, Faults()
            for name in self._owners():
                with faults.of(name):
                    if opened := self._open(name):
                        files[name] = opened
            faults.refuse_if_all(self._owners())  # then nothing shows that the passphrase is the right one
            chosen = next(iter([file.passphrase for file in files.values()] or self._passphrases()), None)
            for name, file in files.items():
                if chosen and file.passphrase.secret != chosen.secret:
                    problem = f"it opens with {file.passphrase.origin}, but others with {chosen.origin}"
                    fix = "give them one passphrase with `ansible-vault rekey`"
                    raise Refusal.at(str(self.path(name)), problem, fix, "passphrase")
            self._for_saving = chosen

    def save(self, tenant: str, secrets: TenantSecrets) -> None:
        path = self.path(tenant)
        with self._lock, self._excluding_other_runs():
            self._choose_passphrase()
            before = self._open(tenant)
            content = self._read(tenant)
            if (None if content is None else _digest(content)) != (before.digest if before else None):
                # Hosts may already use what the other run wrote, and this is the only copy.
                raise Failure.at(str(path), "it was changed during this run", "run the command again", "busy")
            passphrase = self._for_saving or self._generate()
            document = {"version": VERSION, "fleet": self._spec.name, "tenant": tenant}
            document |= _SHAPE.dump_python(dataclasses.replace(secrets, users=dict(secrets.users)))
            text = json.dumps(document, indent=2) + "\n"
            content = vault.encrypt(text.encode(), passphrase.secret, passphrase.label)
            write_atomically(path, content, 0o600)
            self._opened[tenant] = _Opened(_digest(content), passphrase, secrets)

    def kept_path(self, tenant: str) -> Path:
        return self.path(tenant).with_suffix(".backup.vault")

    def keep_backup_key(self, tenant: str) -> BackupKey | None:
        """Before its file is deleted. One that does not open today is kept whole, since it may tomorrow."""
        try:
            opened = self._open(tenant)
        except Refusal:
            write_atomically(self.kept_path(tenant), self._read(tenant) or b"", 0o600)
            return None
        if opened and (key := opened.secrets.backup):
            document = {"version": VERSION, "fleet": self._spec.name, "tenant": tenant}
            text = json.dumps({**document, "backup": dataclasses.asdict(key)}, indent=2) + "\n"
            content = vault.encrypt(text.encode(), opened.passphrase.secret, opened.passphrase.label)
            write_atomically(self.kept_path(tenant), content, 0o600)
            return key
        return None

    def kept_backup_key(self, tenant: str) -> BackupKey | None:
        """Of a tenant that was purged."""
        if not (_NAME.fullmatch(tenant) and os.path.lexists(path := self.kept_path(tenant))):
            return None
        plaintext = self._decrypt(path, path.read_bytes())[1]
        return _parse(TypeAdapter(_Kept), plaintext, self._spec.name, tenant, str(path)).backup

    def delete(self, tenant: str) -> None:
        path = self.path(tenant)
        with self._lock, writing(path):
            path.unlink(missing_ok=True)
            self._opened[tenant] = None

    @contextlib.contextmanager
    def _excluding_other_runs(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):  # some network filesystems cannot lock a folder
                descriptor = os.open(self._spec.folder, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield

    def _passphrases(self) -> list[Passphrase]:
        if not self._found:  # a script runs once, even if it fails
            try:
                self._found = find_passphrases(self._spec.name, self._spec.folder, self.passphrase)
            except Refusal as refusal:
                self._found = refusal
        if isinstance(self._found, Refusal):
            raise Refusal(*self._found.problems)
        return self._found

    def _generate(self) -> Passphrase:
        passphrase, created = generate_passphrase(self._spec.name)
        self._found, self._for_saving = [passphrase], passphrase
        if created:
            self._notify(
                f"Generated a passphrase in {passphrase.origin}. Back it up: {self.folder.name} cannot be "
                f"opened without it. On other machines, set {VARIABLE} to its content."
            )
        return passphrase

    def _read(self, tenant: str) -> bytes | None:
        try:
            return self.path(tenant).read_bytes() if self.has(tenant) else None
        except OSError as error:
            raise _unreadable(self.path(tenant), error) from None

    def _open(self, tenant: str) -> _Opened | None:
        # Deriving a file's key is slow by design, so threads do it side by side, without the lock.
        if tenant not in self._opened:
            content = self._read(tenant)
            opened = None
            if content is not None:
                passphrase, plaintext = self._decrypt(path := self.path(tenant), content)
                secrets = _parse(_SHAPE, plaintext, self._spec.name, tenant, str(path))
                opened = _Opened(_digest(content), passphrase, secrets)
            self._opened.setdefault(tenant, opened)
        return self._opened[tenant]

    def _decrypt(self, path: Path, content: bytes) -> tuple[Passphrase, bytes]:
        where, derive = str(path), functools.partial(self._keys.derive, path.name)
        with self._lock:
            passphrases = self._passphrases()
        if not passphrases:
            fix = f"set {VARIABLE} or ANSIBLE_VAULT_PASSWORD_FILE, or restore {self._generated}"
            problem = "it is encrypted, and no passphrase was found"
            raise Refusal.at(str(self.folder), problem, fix, "passphrase")
        for passphrase in sorted(passphrases, key=lambda each: each.secret != self._keys.passphrase):
            try:
                plaintext = vault.decrypt(content, passphrase.secret, derive)
            except vault.WrongPassphrase:
                continue
            except vault.Conflicted as error:
                fix = "keep the whole file from the side that was deployed last"
                raise Refusal.at(where, str(error), fix, "secrets") from None
            except vault.Damaged as error:
                raise Refusal.at(where, str(error), _RESTORE, "secrets") from None
            return passphrase, plaintext
        origins = [passphrase.origin for passphrase in passphrases]
        fix = f"set {VARIABLE} to the passphrase it was saved with"
        if str(self._generated) not in origins and os.path.exists(self._generated):
            fix += f", perhaps the one in {self._generated}"
        problem = f"it does not open with the passphrase from {' or '.join(origins)}"
        with self._lock:
            where = where if self._some_file_opens else str(self.folder)  # then one error speaks for all
        raise Refusal.at(where, problem, f"{fix}; if the passphrase is right, {_RESTORE}", "passphrase")

    @property
    def _generated(self) -> Path:
        return generated_path(self._spec.name)

    @functools.cached_property
    def _some_file_opens(self) -> bool:
        for tenant, passphrase in itertools.product(self._owners(), self._passphrases()):
            with contextlib.suppress(vault.WrongPassphrase, vault.Damaged, Refusal):
                derive = functools.partial(self._keys.derive, self.path(tenant).name)
                vault.decrypt(self._read(tenant) or b"", passphrase.secret, derive)
                return True
        return False


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _parse(shape: TypeAdapter[T], plaintext: bytes, fleet: str, tenant: str, where: str) -> T:
    def refusal(problem: str, fix: str = f"correct it with `ansible-vault edit`, or {_RESTORE}") -> Refusal:
        return Refusal.at(where, problem, fix, "secrets")

    try:
        document = json.loads(plaintext)
    except json.JSONDecodeError as error:
        raise refusal(f"it holds invalid JSON at line {error.lineno}") from None
    except (ValueError, RecursionError):
        raise refusal("it does not hold JSON") from None
    version = document.get("version") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise refusal("it does not hold s3fleet's secrets: it has no valid `version`")
    if version > VERSION:
        problem = f"it is in format {version}, and this s3fleet reads format {VERSION}"
        raise Refusal.at(where, problem, "upgrade s3fleet", "upgrade")
    owner = document.get("tenant"), document.get("fleet")
    if owner != (tenant, fleet):
        problem = f"it belongs to tenant {owner[0]} of fleet {owner[1]}, not to {tenant} of {fleet}"
        raise refusal(problem, "undo the rename or copy; tenants and fleets keep their names")
    try:
        return shape.validate_python(document)
    except ValidationError as error:
        # Only the keys: pydantic's own message quotes the values.
        keys = ", ".join(".".join(map(str, fault["loc"])) for fault in error.errors())
        raise refusal(f"it has a missing or invalid value at {keys}") from None


def _unreadable(path: Path, error: OSError) -> Refusal:
    problem = f"it cannot be read: {error.strerror}"
    return Refusal.at(str(path), problem, f"check its permissions, or {_RESTORE}", "secrets")
