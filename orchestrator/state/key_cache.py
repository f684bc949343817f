"""Keeps the keys of a fleet's vault files between runs, so that one slow derivation opens them all.

The cache is itself a vault file, under the very passphrase that its keys were derived from.
So it is no easier to open than those files are, and it holds nothing of their content.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

import platformdirs

from orchestrator.model.errors import Failure
from orchestrator.state import vault
from orchestrator.state.files import write_atomically

_Keys = dict[str, list[str]]  # by file name: its salt and its key, in hex


class KeyCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._keys: dict[bytes, _Keys] = {}  # by passphrase
        self._stored: _Keys = {}
        self.passphrase: bytes | None = None  # the one that opened the cache

    @property
    def path(self) -> Path:
        name = hashlib.sha256(os.fsencode(self._folder)).hexdigest()
        return platformdirs.user_cache_path("s3fleet") / "vault-keys" / name

    def derive(self, file: str, passphrase: bytes, salt: bytes) -> bytes:
        keys = self._keys.setdefault(passphrase, {})
        if file not in keys or keys[file][0] != salt.hex():
            keys[file] = [salt.hex(), vault.derive(passphrase, salt).hex()]
        return bytes.fromhex(keys[file][1])

    def read(self, passphrases: Iterable[bytes]) -> None:
        for passphrase in passphrases:
            with contextlib.suppress(OSError, vault.Damaged, vault.WrongPassphrase):
                self._stored = json.loads(vault.decrypt(self.path.read_bytes(), passphrase))
                self.passphrase = passphrase
                self._keys[passphrase] = self._stored | self._keys.get(passphrase, {})

    def write(self, passphrase: bytes) -> None:
        """The keys from that passphrase alone, of the files that are still there."""
        with contextlib.suppress(OSError, Failure):  # a cache that cannot be written costs only time
            known = self._keys.get(passphrase, {})
            keys = {file: known[file] for file in os.listdir(self._folder) if file in known}
            if keys != self._stored:
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_atomically(self.path, vault.encrypt(json.dumps(keys).encode(), passphrase), 0o600)
                self._stored = keys
