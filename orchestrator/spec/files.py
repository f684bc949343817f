"""The spec and the files it refers to, as text."""

import codecs
import json
import os
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from orchestrator.model.wording import format_size
from orchestrator.spec.mistakes import BadFile, Invalid, printable, quoted
from orchestrator.spec.policy_checks import check_policy

MAX_FILE_BYTES = 2 * 1024 * 1024
MAX_NAMED_BYTES = 64 * 1024 * 1024
# Linux starts no program with a variable of 128 KiB, name included.
MAX_VARIABLE_BYTES = 120 * 1024
# Control characters but tab and newline; halves of surrogate pairs, which no file can store;
# and Unicode's noncharacters, for which systemd rejects a whole environment file.
_PLANE_ENDS = "".join(rf"\U{plane:04x}fffe\U{plane:04x}ffff" for plane in range(17))
CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe-\U0010ffff]"
    rf"(?<=[\x00-\ufdef{_PLANE_ENDS}])"  # as one class, it would be searched many times more slowly
)
_ENCODINGS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}

_Read = TypeVar("_Read")


def locate(written: str, folder: Path) -> Path:
    return folder / os.path.expanduser(written)


def mark_of(data: bytes) -> bytes:
    """Its byte-order mark, if it has one."""
    return next(filter(data.startswith, _ENCODINGS), b"")


def encoding_of(data: bytes) -> str:
    return _ENCODINGS.get(mark_of(data), "utf-8")


def as_text(data: bytes, errors: str = "strict") -> str:
    """For every file that a person may have saved. Only the mark decides, and nothing is guessed."""
    return data.decode(encoding_of(data), errors).removeprefix("\ufeff")


def read_text(path: Path, name: str, most_bytes: int = MAX_FILE_BYTES) -> str:
    """A file's text with Unix line ends. `name` is what messages call it."""
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except FileNotFoundError:
        problem = f"{name} does not exist"
        raise Invalid(problem, "create it, or correct the path: it starts at the spec's folder") from None
    except OSError as error:
        raise Invalid(f"{name} cannot be read: {error.strerror}", "name a file that you may read") from None
    if len(data) > most_bytes:
        problem = f"{name} is larger than {format_size(most_bytes)}"
        raise Invalid(problem, "check that it is the right file")
    problem, fix = f"{name} is neither UTF-8 nor UTF-16 with a byte-order mark", "save the file as UTF-8"
    try:
        text = as_text(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Invalid(f"line {line} of {problem}", fix) from None
    if "\0" in text:  # valid UTF-8, but no text has it
        raise Invalid(problem, fix)
    return re.sub(r"\r\n?", "\n", text)


def fitting_a_variable(text: str) -> str:
    if len(text.encode()) > MAX_VARIABLE_BYTES:
        problem = f"the value is longer than {format_size(MAX_VARIABLE_BYTES)}, too long for a variable"
        raise Invalid(problem, "check that it is the right one")
    return text


class Files:
    """Reads the files that a spec names, each once however many tenants share it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[tuple[str, str], object] = {}
        self._bytes = 0

    def secret(self, written: str) -> str:
        return self._once("secret", written, fitting_a_variable)

    def key(self, written: str) -> str:
        if "\n" in (key := self._once("key", written, lambda text: fitting_a_variable(text.strip()))):
            raise Invalid(f"{quoted(written)} has several lines", "leave only the key in the file")
        return key

    def pem(self, written: str) -> str:
        return self._once("pem", written, lambda text: text.strip() + "\n")

    def policy(self, written: str) -> dict[str, Any]:
        return self._once("policy", written, lambda text: _parse_policy(text, printable(written)))

    def _once(self, kind: str, written: str, convert: Callable[[str], _Read]) -> _Read:
        if (kind, written) not in self._known:
            try:
                self._known[kind, written] = convert(self._read(written))
            except Invalid as error:
                self._known[kind, written] = Invalid(error.problem, error.fix)
        found = self._known[kind, written]
        if isinstance(found, Invalid):
            raise BadFile(found.problem, found.fix)
        return cast(_Read, found)

    def _read(self, written: str) -> str:
        if self._bytes > MAX_NAMED_BYTES:
            problem = f"the files named up to here hold more than {format_size(MAX_NAMED_BYTES)}"
            raise Invalid(problem, "let tenants share files, or split the fleet into several specs")
        name = quoted(written)
        text = read_text(locate(written, self._folder), name)
        self._bytes += len(text)
        if not text.strip():
            raise Invalid(f"{name} is empty", "fill it in, or remove this key")
        if text.startswith("$ANSIBLE_VAULT;"):
            raise Invalid(f"{name} is encrypted with Ansible Vault", "name a decrypted copy")
        if found := CONTROL.search(text):
            line = text.count("\n", 0, found.start()) + 1
            raise Invalid(f"line {line} of {name} holds a control character", "save the file as plain text")
        # Blank lines at the end go; spaces on the last line may be part of a secret.
        return text[: (text + "\n").index("\n", len(text.rstrip()))]


def _parse_policy(text: str, name: str) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise Invalid(f"{name} has {quoted(key)} twice in one object", "keep one of them")
        return dict(pairs)

    try:
        policy = json.loads(text, object_pairs_hook=without_repeats)
        json.dumps(policy, allow_nan=False)  # Python reads NaN and Infinity; the server does not
    except Invalid:
        raise
    except json.JSONDecodeError as error:
        fix = "correct that line; JSON takes straight double quotes, and no comments or trailing commas"
        raise Invalid(f"{name}:{error.lineno} is not valid JSON: {error.msg}", fix) from None
    except (ValueError, RecursionError):
        problem = f"{name} is nested too deeply or holds a number out of range"
        raise Invalid(problem, "check that it is an IAM policy") from None
    statements = policy.get("Statement") if isinstance(policy, dict) else None
    if isinstance(statements, dict):
        statements = [statements]  # AWS allows a lone statement; MinIO wants a list
    if not (statements and isinstance(statements, list) and all(isinstance(s, dict) for s in statements)):
        problem = f"{name} has no `Statement` list"
        raise Invalid(problem, 'write an IAM policy: {"Version": "2012-10-17", "Statement": [{...}]}')
    check_policy(policy, statements, name)
    return {**policy, "Statement": statements}
