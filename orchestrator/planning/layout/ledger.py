"""Who holds each port and directory on each machine. MinIO itself locks neither."""

from collections import Counter
from collections.abc import Iterable

from orchestrator.model.inventory import Inventory
from orchestrator.model.observation import Observation
from orchestrator.model.paths import parents


class Ledger:
    def __init__(self, inventory: Inventory, observation: Observation) -> None:
        self._observation = observation
        # Two inventory names can be one machine: seen from the hosts, or else from their addresses.
        routes = {name: f"{host.address} {host.ssh_port}" for name, host in inventory.hosts.items()}
        seen = {routes[name]: facts.machine for name, facts in observation.hosts.items() if name in routes}
        self._machines = {name: seen.get(route, route) for name, route in routes.items()}
        self._machines.update((name, facts.machine) for name, facts in observation.hosts.items())
        self._ports: dict[tuple[str, int], str] = {}
        self._directories: dict[tuple[str, str], str] = {}
        self._above: dict[tuple[str, str], tuple[str, str]] = {}
        self.tenant_count: Counter[str] = Counter()  # by host
        self.memory: Counter[str] = Counter()
        self.promised: Counter[tuple[str, str]] = Counter()  # bytes of new volumes, by host and device

    def machine(self, host: str) -> str:
        return self._machines.get(host, host)

    def take_port(self, host: str, port: int, owner: str) -> str | None:
        """Returns the other owner, if there is one."""
        holder = self._ports.setdefault((self.machine(host), port), owner)
        return None if holder == owner else holder

    def is_free(self, hosts: Iterable[str], port: int) -> bool:
        for host in hosts:
            facts = self._observation.hosts.get(host)
            if (self.machine(host), port) in self._ports or (facts and port in facts.listening):
                return False
            # A tenant that the spec moves away keeps its port until the move is made.
            if facts and any(port in claim.ports for claim in facts.claims):
                return False
        return True

    def promise(self, host: str, directory: str, size: int) -> None:
        if found := self._observation.directory(host, directory):
            self.promised[host, found.device] += size

    def real_path(self, host: str, directory: str) -> str:
        found = self._observation.directory(host, directory)
        return found.real_path if found else directory

    def overlap(self, host: str, real_path: str) -> tuple[str, str] | None:
        """The path and owner of a directory that equals, contains or lies inside this one."""
        machine = self.machine(host)
        for path in (real_path, *parents(real_path)):
            if owner := self._directories.get((machine, path)):
                return path, owner
        return self._above.get((machine, real_path))

    def take_directory(self, host: str, real_path: str, owner: str) -> None:
        machine = self.machine(host)
        self._directories.setdefault((machine, real_path), owner)
        for parent in parents(real_path):
            self._above.setdefault((machine, parent), (real_path, owner))
