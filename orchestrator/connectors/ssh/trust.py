"""Decides whether paramiko can follow a route just as OpenSSH would, and with which keys."""

import os
import subprocess
from pathlib import Path

from orchestrator.connectors.ssh.route import Route

# Settings that paramiko lacks, each with the values of `ssh -G` that mean it is not in use.
_UNUSED = {
    "addressfamily": ("any",),
    "bindaddress": (),
    "bindinterface": (),
    "certificatefile": (),
    "checkhostip": ("no", "false"),
    "forwardagent": ("no", "false"),
    "identityagent": ("SSH_AUTH_SOCK",),
    "knownhostscommand": (),
    "permitlocalcommand": ("no", "false"),
    "pkcs11provider": (),
    "pubkeyauthentication": ("yes", "true"),
    "requiredrsasize": ("1024",),
    "revokedhostkeys": (),
    "setenv": (),
    "verifyhostkeydns": ("no", "false"),
}


class FallBackToOpenSsh(Exception):
    """paramiko might not do what OpenSSH does here, so the ssh program decides."""


class Unreachable(Exception):
    """The network gave paramiko its answer, and asking ssh too would only double the wait."""


class TimedOut(Unreachable):
    """Nothing answered, not even with a refusal."""


def check_settings(route: Route) -> None:
    if route.program != "ssh":
        raise FallBackToOpenSsh("it has its own ssh program")
    if route.proxied and not route.jump:
        raise FallBackToOpenSsh("it has a ProxyCommand")
    if "publickey" not in route.get("preferredauthentications", "publickey"):
        raise FallBackToOpenSsh("it does not log in by key")
    for key, harmless in _UNUSED.items():
        if key in route.config and route.get(key) not in harmless:
            raise FallBackToOpenSsh(f"its ssh settings use {key}")


def identity_files(route: Route) -> list[Path]:
    files = []
    for name in route.config.get("identityfile", ()):
        path = route.folder / os.path.expanduser(name)
        if "%" in name or "$" in name or os.path.exists(f"{path}-cert.pub"):
            raise FallBackToOpenSsh("its key has a certificate or a computed name")
        # ssh refuses a key that others can read.
        if os.path.isfile(path) and not path.stat().st_mode & 0o077:
            files.append(path)
    return files


def host_keys(route: Route, known_hosts: Path | None) -> set[tuple[str, str]]:
    """(type, base64) of each known key. ssh-keygen does the matching: hashes, wildcards and negations."""
    name = route.get("hostkeyalias") or (
        route.hostname if route.port == 22 else f"[{route.hostname}]:{route.port}"
    )
    listed = f"{route.get('userknownhostsfile')} {route.get('globalknownhostsfile')}".split()
    files = [os.path.expanduser(file) for file in listed if file != "none"]
    if not all(map(os.path.isabs, files)):
        raise FallBackToOpenSsh("the name of a known_hosts file is relative or has a space")
    keys = set()
    for file in filter(os.path.isfile, [*files, str(known_hosts or "")]):
        found = subprocess.run(
            ["ssh-keygen", "-F", name, "-f", file],
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        for words in map(str.split, found.stdout.splitlines()):
            if words and words[0].startswith("@"):
                raise FallBackToOpenSsh(f"known_hosts has a {words[0]} line for it")
            if len(words) >= 3 and not words[0].startswith("#"):
                keys.add((words[1], words[2]))
    if not keys:
        raise FallBackToOpenSsh("its host key is not listed")
    return keys
