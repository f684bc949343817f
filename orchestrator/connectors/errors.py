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


class NoReply(Exception):
    def __init__(self, error: HostError) -> None:
        super().__init__(str(error.problem))
        self.error = error


def last_line(text: str) -> str:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return "".join(filter(str.isprintable, lines[-1]))[:300].rstrip(".") if lines else "no reason given"


def unreachable(host: str, reason: str) -> HostError:
    fix = "check that it is up, and that `ansible -m ping` reaches it"
    answered = re.search("refused|reset|closed|lost", reason)
    return HostError(
        "unreachable", Problem(host, f"unreachable: {reason}", fix, "unreachable"), silent=not answered
    )


def no_python(host: str, interpreter: str | None) -> HostError:
    problem = (
        f"{interpreter} is missing or older than Python 3.9" if interpreter else "has no Python 3.9 or newer"
    )
    return HostError(
        "python", Problem(host, problem, "install python3, or set ansible_python_interpreter", "unfit-host")
    )


def no_privilege(host: str, said: str) -> HostError:
    fix = "allow the SSH user to run sudo, or set ansible_become_password"
    return HostError("privilege", Problem(host, f"cannot become root: {last_line(said)}", fix, "privilege"))


def failed(host: str, reason: str) -> HostError:
    return HostError(
        "failed", Problem(host, reason, "run the command again, with -v for more", "host-failed")
    )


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
        return HostError(
            "host-key", Problem(host, "its SSH host key is unknown or has changed", fix, "host-key")
        )
    if "Host key verification failed" in said:
        unknown = re.search(r"host key is known for (\S+)", said)
        problem = (
            f"the SSH host key of {unknown[1]} is unknown" if unknown else "an SSH host key was not accepted"
        )
        fix = "check its fingerprint, then add it to ~/.ssh/known_hosts or the spec's known_hosts file"
        return HostError("host-key", Problem(host, problem, fix, "host-key"))
    if denied := re.search(
        r"(\S+: )?Permission denied (\(.*\)|.*again)|Too many authentication failures", said
    ):
        fix = "check ansible_user, and its key or password; an encrypted key must be in an agent"
        return HostError(
            "unreachable", Problem(host, f"SSH login refused: {last_line(denied[0])}", fix, "unreachable")
        )
    # A bastion's own complaint comes first, and says more than the closed pipe that follows it.
    cause = re.search(r"ssh: (connect to|Could not resolve).*", said)
    if not cause and "stdio forwarding failed" in said:
        return unreachable(host, "its bastion cannot connect to it")
    return unreachable(host, last_line(cause[0] if cause else re.sub(r".*UNKNOWN port 65535.*", "", said)))
