"""Why a host gave no reply, in the same words whichever route was tried."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from orchestrator.model.errors import Problem

Kind = Literal["unreachable", "host-key", "privilege", "python", "newer", "failed"]


@dataclass(frozen=True)
class HostError:
    kind: Kind
    problem: Problem
    silent: bool = False  # nothing answered, as opposed to something that said no


Reply = dict[str, Any] | HostError
# What ssh says of a host that goes away after the login.
CONNECTION_LOST = re.compile("Timeout, server|closed by remote host|Broken pipe|Connection reset")
_LOGIN_DENIED = re.compile(r"(\S+: )?Permission denied (\(.*\)|.*again)|Too many authentication failures")


class NoReply(Exception):
    def __init__(self, error: HostError) -> None:
        super().__init__(str(error.problem))
        self.error = error


def last_line(text: str) -> str:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return "".join(filter(str.isprintable, lines[-1]))[:300].rstrip(".") if lines else "no reason given"


def unreachable(host: str, reason: str) -> HostError:
    fix = "check that it is up, and that `ansible -m ping` reaches it"
    silent = not re.search("refused|reset|closed|lost", reason)
    return HostError("unreachable", Problem(host, f"unreachable: {reason}", fix, "unreachable"), silent)


def no_python(host: str, python: str | None) -> HostError:
    problem = f"{python} is missing or older than Python 3.9" if python else "has no Python 3.9 or newer"
    fix = "install Python 3.9 or later, such as python3.12 on RHEL 8, or set ansible_python_interpreter"
    return HostError("python", Problem(host, problem, fix, "unfit-host"))


def no_privilege(host: str, said: str) -> HostError:
    fix = "allow the SSH user to run sudo, or set ansible_become_password"
    return HostError("privilege", Problem(host, f"cannot become root: {last_line(said)}", fix, "privilege"))


def failed(host: str, reason: str) -> HostError:
    fix = "run the command again, with -v for more"
    return HostError("failed", Problem(host, reason, fix, "host-failed"))


def cancelled(host: str) -> HostError:
    return failed(host, "the run was cancelled")


def ssh_failure(host: str, said: str) -> HostError:
    """ssh exits 255 for every failure, so its words are all there is to go by."""
    if bad := re.search(r"[Hh]ost key for (\S+) (has changed|is marked as revoked|was revoked)", said):
        state = "has changed" if bad[2] == "has changed" else "is revoked"
        fix = "find out why; if the host was reinstalled, replace its line in known_hosts"
        return HostError("host-key", Problem(host, f"the SSH host key of {bad[1]} {state}", fix, "host-key"))
    if "Host Key checking is enabled" in said:  # all that Ansible passes on for a password login
        fix = "run `ssh` to it to see which, and check its fingerprint before you add it to known_hosts"
        problem = "its SSH host key is unknown or has changed"
        return HostError("host-key", Problem(host, problem, fix, "host-key"))
    if "Host key verification failed" in said:
        key = re.search(r"host key is known for (\S+)", said)
        problem = f"the SSH host key of {key[1]} is unknown" if key else "an SSH host key was not accepted"
        fix = "check its fingerprint, then add it to ~/.ssh/known_hosts or the spec's known_hosts file"
        return HostError("host-key", Problem(host, problem, fix, "host-key"))
    if denied := _LOGIN_DENIED.search(said):
        problem = f"SSH login refused: {last_line(denied[0])}"
        fix = "check ansible_user, and its key or password; an encrypted key must be in an agent"
        return HostError("unreachable", Problem(host, problem, fix, "unreachable"))
    # A bastion's own complaint comes first, and says more than the closed pipe that follows it.
    cause = re.search(r"ssh: (connect to|Could not resolve).*", said)
    if not cause and "stdio forwarding failed" in said:
        return unreachable(host, "its bastion cannot connect to it")
    return unreachable(host, last_line(cause[0] if cause else re.sub(r".*UNKNOWN port 65535.*", "", said)))
