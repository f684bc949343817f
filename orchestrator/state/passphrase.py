"""Where the passphrase of the secrets folder comes from."""

import configparser
import contextlib
import os
import secrets
import stat
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

import platformdirs

from orchestrator.model.errors import Problem, Refusal, collecting
from orchestrator.spec.files import as_text, mark_of
from orchestrator.state.files import create_atomically

VARIABLE = "S3FLEET_PASSPHRASE"
SYSTEM_CONFIG = Path("/etc/ansible/ansible.cfg")
SCRIPT_SECONDS = 300.0  # long enough for a script that asks a person


@dataclass(frozen=True)
class Passphrase:
    secret: bytes = field(repr=False)
    origin: str  # for messages: a variable's name or a file's path
    label: str | None = None  # Ansible's vault id


def find_passphrases(fleet: str, folder: Path, given: str | None = None) -> list[Passphrase]:
    """Those of the first source that is set up, the one for new files first. Writes nothing."""
    for origin, text in (("the `passphrase` argument", given), (VARIABLE, os.environ.get(VARIABLE))):
        if text is not None:
            # Stripped as a password file is, so that the same text works in both.
            if not (secret := os.fsencode(text).strip()):
                fix = "give it the passphrase (is the CI secret set?), or unset it"
                raise Refusal.at(origin, "it is set but empty", fix, "passphrase")
            return [Passphrase(secret, origin)]
    if from_ansible := _from_ansible(folder):
        # Ansible takes a byte-order mark for part of the passphrase, so new files must too.
        return list(dict.fromkeys([*from_ansible, *map(_as_typed, from_ansible)]))
    path = generated_path(fleet)
    return list(dict.fromkeys([_as_typed(saved := _read(path)), saved])) if os.path.lexists(path) else []


def _as_typed(saved: Passphrase) -> Passphrase:
    """Without what Notepad or PowerShell adds to a file: a byte-order mark, and perhaps UTF-16."""
    if not mark_of(saved.secret):
        return saved
    typed = as_text(saved.secret, "ignore").encode().strip()
    return replace(saved, secret=typed or saved.secret)


def generated_path(fleet: str) -> Path:
    """One for each fleet, so that handing one to a CI system gives away no other fleet."""
    return platformdirs.user_config_path("s3fleet") / f"{fleet}.passphrase"


def generate_passphrase(fleet: str) -> tuple[Passphrase, bool]:
    """The passphrase in the config folder, and whether this call, not a rival run, made it."""
    path = generated_path(fleet)
    created = create_atomically(path, f"{secrets.token_hex(32)}\n".encode(), 0o600)
    return _read(path), created


def _from_ansible(folder: Path) -> list[Passphrase]:
    config = _find_config(folder)
    defaults = _read_defaults(config) if config else {}

    def setting(key: str) -> tuple[str, Path]:
        """Its text, and the folder where its relative paths start."""
        from_environment = os.environ.get(f"ANSIBLE_{key.upper()}")
        if from_environment or not config:
            return from_environment or "", Path()
        return _unquote(defaults.get(key, "")), config.parent

    identities: list[tuple[str | None, str, Path]] = []
    listed, base = setting("vault_identity_list")
    for entry in filter(None, map(_unquote, listed.split(","))):
        name, source = entry.split("@", 1) if "@" in entry else ("", entry)
        # Ansible starts these at the working directory, even when a config file names them.
        start = Path() if os.path.exists(_expand(source, Path())) else base
        identities.append((name or None, source, start))
    password_file, base = setting("vault_password_file")
    if password_file:
        identities.append((setting("vault_identity")[0] or "default", password_file, base))
    preferred = setting("vault_encrypt_identity")[0]
    identities.sort(key=lambda identity: identity[0] != preferred)

    found: list[Passphrase] = []
    problems: list[Problem] = []
    for label, source, start in identities:
        with collecting(problems):  # as in Ansible, one identity that works is enough
            found.append(_load_identity(label, source, start))
    if problems and not found:
        raise Refusal(*problems)
    return found


def _find_config(folder: Path) -> Path | None:
    candidates = []
    if named := os.environ.get("ANSIBLE_CONFIG"):
        path = _expand(named, Path())
        candidates.append(path / "ansible.cfg" if os.path.isdir(path) else path)
    for place in (folder, Path()):
        # Like Ansible, distrust a folder where anyone could plant a config that names a script.
        with contextlib.suppress(OSError):
            if not place.stat().st_mode & stat.S_IWOTH:
                candidates.append(place.absolute() / "ansible.cfg")
    candidates += [Path(os.path.expanduser("~/.ansible.cfg")), SYSTEM_CONFIG]
    return next((path for path in candidates if os.path.isfile(path) and os.access(path, os.R_OK)), None)


def _read_defaults(config: Path) -> dict[str, str]:
    parser = configparser.ConfigParser(inline_comment_prefixes=(";",), interpolation=None)
    try:
        parser.read_string(as_text(config.read_bytes(), "surrogateescape"))
    except (OSError, UnicodeError, configparser.Error):
        # The parser's message quotes the line, which could hold a token.
        fix = "`ansible-config dump` shows what is wrong"
        raise Refusal.at(str(config), "it is not a readable INI file", fix, "passphrase") from None
    return dict(parser["defaults"]) if parser.has_section("defaults") else {}


def _unquote(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _expand(text: str, start: Path) -> Path:
    text = os.path.expanduser(os.path.expandvars(text))
    return (start / text.replace("{{CWD}}", os.getcwd()) if "{{CWD}}" in text else start / text).absolute()


def _load_identity(label: str | None, source: str, start: Path) -> Passphrase:
    if source in ("prompt", "prompt_ask_vault_pass"):
        problem = "it asks for a prompt, which s3fleet does not show"
        raise Refusal.at("vault_identity_list", problem, f"set {VARIABLE}", "passphrase")
    path = _expand(source, start)
    is_script = os.path.isfile(path) and path.stat().st_mode & 0o111
    secret = _run(path, label) if is_script else _read(path).secret
    return Passphrase(secret, str(path), None if label == "default" else label)


def _read(path: Path) -> Passphrase:
    fix = f"put the passphrase in it, or set {VARIABLE}"
    try:
        secret = path.read_bytes().strip()
    except OSError as error:
        problem = f"the passphrase file cannot be read: {error.strerror}"
        raise Refusal.at(str(path), problem, fix, "passphrase") from None
    if not secret:
        raise Refusal.at(str(path), "the passphrase file is empty", fix, "passphrase")
    return Passphrase(secret, str(path))


def _run(script: Path, label: str | None) -> bytes:
    command = [str(script)]
    if label and script.stem.endswith("-client"):
        command += ["--vault-id", label]
    fix = f"repair it, or set {VARIABLE}"
    try:
        # Standard error stays the user's, for scripts that ask something.
        done = subprocess.run(command, stdout=subprocess.PIPE, timeout=SCRIPT_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        problem = f"gave no answer in {SCRIPT_SECONDS:g} seconds"
    except OSError as error:
        problem, fix = f"cannot be run: {error.strerror}", "if it is not a script, `chmod -x` it"
    else:
        secret = done.stdout.strip(b"\r\n")
        if secret and done.returncode == 0:
            return secret
        problem = f"exited with status {done.returncode}" if done.returncode else "printed nothing"
    raise Refusal.at(str(script), f"the passphrase script {problem}", fix, "passphrase")
