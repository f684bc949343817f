"""What a host's distribution or its hardening puts in the way of a service, and the remedy."""

from collections.abc import Collection, Iterator

from orchestrator.model.errors import Problem
from orchestrator.model.observation import HostFacts

# The units' sandbox allows `@system-service`, which an earlier one does not know.
_FIRST_SYSTEMD = 239


def system_faults(host: str, facts: HostFacts, local: bool) -> Iterator[Problem]:
    if not (facts.has_systemd or local):
        yield Problem(host, "systemd is not running", "use a host that boots with systemd", "unfit-host")
    if facts.systemd_version and facts.systemd_version < _FIRST_SYSTEMD:
        problem = f"it has systemd {facts.systemd_version}, and the services need {_FIRST_SYSTEMD} or later"
        fix = "use a newer release, such as Debian 11, Ubuntu 20.04 or RHEL 8"
        yield Problem(host, problem, fix, "unfit-host")
    if facts.noexec and local:
        problem = "the spec's folder is on a `noexec` mount, so no server can start from it"
        yield Problem(host, problem, "move the folder to another filesystem", "unfit-host")
    elif facts.noexec:
        problem = "/opt/s3fleet is on a `noexec` mount, so no server can start from it"
        # From another filesystem: a bind that only clears the flag can get it back in a unit's sandbox.
        fix = "put `/usr/local/s3fleet /opt/s3fleet none bind` in fstab, make both folders, and mount it"
        yield Problem(host, problem, fix, "unfit-host")


def opening(facts: HostFacts, ports: Collection[int]) -> str | None:
    """The command for the host's own firewall."""
    if facts.firewall == "firewalld":
        added = " ".join(f"--add-port={port}/tcp" for port in sorted(ports))
        return f"firewall-cmd --permanent {added} && firewall-cmd --reload"
    return f"ufw allow {','.join(map(str, sorted(ports)))}/tcp" if facts.firewall else None


def arrival_warnings(host: str, facts: HostFacts, ports: Collection[int]) -> Iterator[str]:
    """For ports that are new there. Probes go through SSH where they must, so they would not tell."""
    if ports and (command := opening(facts, ports)):
        yield f"{host} runs {facts.firewall}, which by default keeps clients out. To let all in: `{command}`."
    if ports and facts.has_fapolicyd:
        yield (
            f"{host} runs fapolicyd, which by default stops programs that no package installed. Put the rule "
            "`allow perm=any all : dir=/opt/s3fleet/`, and one for /etc/s3fleet/, in "
            "/etc/fapolicyd/rules.d/20-s3fleet.rules, and restart fapolicyd."
        )
