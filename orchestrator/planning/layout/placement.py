"""Which of several hosts a new standalone tenant goes to, and which automatic ports are tried first."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain

from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.spec import Tenant, Topology
from orchestrator.planning.checks.drives import new_drive_faults
from orchestrator.planning.layout.ledger import Ledger


def choose_host(
    tenant: Tenant, hosts: tuple[str, ...], ledger: Ledger, observation: Observation, room: int = 0
) -> str:
    """The host whose scarcer resource, disk or memory, leaves the tenant the largest share.

    `room` is what it reserves for each of its drives.
    """
    directories = tenant.pools[0].directories

    def unpromised(host: str) -> int:
        """For each of its directories, some of which may share a drive."""
        seen = [observation.hosts[host].directories[path] for path in directories]
        sharing = Counter(found.device for found in seen) if room else Counter[str]()
        return min((f.free_bytes - ledger.promised[host, f.device]) // (sharing[f.device] or 1) for f in seen)

    @cache
    def is_usable(host: str) -> bool:
        facts = observation.hosts.get(host)
        return (
            (tenant.port is None or ledger.is_free([host], tenant.port))
            and not any(ledger.overlap(host, ledger.real_path(host, path)) for path in directories)
            and not (facts and any(found.maintenance for found in facts.tenants.values()))
            and not (facts and room and unpromised(host) < room)
            and not (facts and new_drive_faults(tenant, host, directories, facts))
        )

    disk = {host: 1 / (ledger.tenant_count[host] + 1) for host in hosts}
    memory = dict.fromkeys(hosts, 1.0)
    for host in hosts:
        if facts := observation.hosts.get(host):
            disk[host] = max(unpromised(host), 0) / (ledger.tenant_count[host] + 1)
            memory[host] = max(facts.memory_total - ledger.memory[host], 1)
    # With none usable, the checks that follow explain what is wrong with the one chosen.
    none_usable = not any(map(is_usable, hosts))

    def best(scores: Mapping[str, float]) -> str:
        """Checking a host costs far more than scoring it, so only the leaders are checked."""
        ranked = sorted(hosts, key=scores.__getitem__, reverse=True)
        return next(host for host in ranked if none_usable or is_usable(host))

    most_disk, most_memory = disk[best(disk)] or 1, memory[best(memory)]
    # Rounded, so that a few bytes' difference between like hosts does not decide.
    return best({host: round(min(disk[host] / most_disk, memory[host] / most_memory), 2) for host in hosts})


class PortOrder:
    """A distributed tenant may come to any host, by a new pool or a replacement, and keeps its ports.

    So while the range lasts, it shares a port with no other tenant, even one on other hosts.
    """

    def __init__(self, ports: range, layouts: Iterable[Layout]) -> None:
        self._ports = ports
        self._unused = dict.fromkeys(ports)
        self._not_distributed = dict.fromkeys(ports)
        for layout in layouts:
            self.note(layout)

    def note(self, layout: Layout) -> None:
        for port in layout.ports.values() if layout.platform.own_ports else ():
            self._unused.pop(port, None)
            if layout.topology == "distributed":
                self._not_distributed.pop(port, None)

    def for_topology(self, topology: Topology) -> Iterator[int]:
        return chain(self._unused if topology == "distributed" else self._not_distributed, self._ports)
