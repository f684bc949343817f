"""Ansible Vault's file format, versions 1.1 and 1.2."""

import hmac
import os
import re
from collections.abc import Callable

from cryptography.hazmat.primitives import hashes, padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.kdf.pbkdf2 import PBKDF2HMAC

from orchestrator.spec.files import as_text

_HEADER = re.compile(rb"\$ANSIBLE_VAULT;1\.[12];AES256(;.*)?")
_CONFLICT = re.compile(rb"\n(<{7}|={7}|>{7})")
_LINE_LENGTH = 80


class Damaged(Exception):
    """The text is not a whole vault."""


class Conflicted(Damaged):
    """git left both sides of a merge in the text."""


class WrongPassphrase(Exception):
    """Or altered content: the format cannot tell the two apart."""


def derive(passphrase: bytes, salt: bytes) -> bytes:
    """Slow by design, but other threads run meanwhile. hashlib's took twice as long."""
    return PBKDF2HMAC(hashes.SHA256(), length=80, salt=salt, iterations=10_000).derive(passphrase)


def encrypt(plaintext: bytes, passphrase: bytes, label: str | None = None) -> bytes:
    """`label` is Ansible's vault id."""
    salt = os.urandom(32)
    cipher, signing_key = _split(derive(passphrase, salt))
    padder, encryptor = padding.PKCS7(128).padder(), cipher.encryptor()
    ciphertext = encryptor.update(padder.update(plaintext) + padder.finalize()) + encryptor.finalize()
    signature = hmac.digest(signing_key, ciphertext, "sha256")
    body = "\n".join(part.hex() for part in (salt, signature, ciphertext)).encode().hex()
    header = f"$ANSIBLE_VAULT;1.2;AES256;{label}" if label else "$ANSIBLE_VAULT;1.1;AES256"
    lines = [body[start : start + _LINE_LENGTH] for start in range(0, len(body), _LINE_LENGTH)]
    return "\n".join([header, *lines, ""]).encode()


def decrypt(vault: bytes, passphrase: bytes, derive: Callable[[bytes, bytes], bytes] = derive) -> bytes:
    salt, signature, ciphertext = _parse(vault)
    cipher, signing_key = _split(derive(passphrase, salt))
    if not hmac.compare_digest(signature, hmac.digest(signing_key, ciphertext, "sha256")):
        raise WrongPassphrase
    unpadder, decryptor = padding.PKCS7(128).unpadder(), cipher.decryptor()
    try:
        return unpadder.update(decryptor.update(ciphertext) + decryptor.finalize()) + unpadder.finalize()
    except ValueError:
        raise Damaged("it is damaged") from None


def _parse(vault: bytes) -> tuple[bytes, bytes, bytes]:
    # Its text is ASCII, however an editor or a Windows shell has saved it since.
    text = as_text(vault, "replace").encode().replace(b"\r", b"\n").strip()
    if _CONFLICT.search(b"\n" + text):
        raise Conflicted("it has merge-conflict markers")
    header, _, body = text.partition(b"\n")
    if not _HEADER.fullmatch(header.strip()):
        raise Damaged("it is not an Ansible Vault file" if text else "it is empty")
    try:
        fields = bytes.fromhex(b"".join(body.split()).decode()).decode().split("\n")
        salt, signature, ciphertext = map(bytes.fromhex, fields)
    except ValueError:
        raise Damaged("it is damaged") from None
    if len(signature) != 32 or not ciphertext or len(ciphertext) % 16:
        raise Damaged("it is damaged")
    return salt, signature, ciphertext


def _split(key: bytes) -> tuple[Cipher[modes.CTR], bytes]:
    return Cipher(algorithms.AES(key[:32]), modes.CTR(key[64:])), key[32:64]
