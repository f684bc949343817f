"""Which of several hosts a new standalone tenant goes to."""

from orchestrator.model.observation import Observation
from orchestrator.model.spec import Tenant
from orchestrator.planning.drive_checks import new_drive_faults
from orchestrator.planning.ledger import Ledger


def choose_host(tenant: Tenant, hosts: tuple[str, ...], ledger: Ledger, observation: Observation) -> str:
    """The host whose scarcer resource, disk or memory, leaves the tenant the largest share."""
    directories = tenant.pools[0].directories

    def is_usable(host: str) -> bool:
        facts = observation.hosts.get(host)
        return (
            (tenant.port is None or ledger.is_free([host], tenant.port))
            and not any(ledger.overlap(host, ledger.real_path(host, path)) for path in directories)
            and not (facts and any(found.maintenance for found in facts.tenants.values()))
            and not (facts and new_drive_faults(tenant, host, directories, facts))
        )

    # With none usable, the checks that follow explain what is wrong with the one chosen.
    usable = [host for host in hosts if is_usable(host)] or list(hosts)
    disk = dict.fromkeys(usable, 1.0)
    memory = dict.fromkeys(usable, 1.0)
    for host in usable:
        if facts := observation.hosts.get(host):
            disk[host] = min(facts.directories[path].free_bytes for path in directories)
            memory[host] = max(facts.memory_total - ledger.memory[host], 1)
        disk[host] /= ledger.tenant_count[host] + 1
    most_disk, most_memory = max(disk.values()) or 1, max(memory.values())
    # Rounded, so that a few bytes' difference between like hosts does not decide.
    return max(usable, key=lambda host: round(min(disk[host] / most_disk, memory[host] / most_memory), 2))
