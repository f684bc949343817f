"""The order in which automatic ports are tried.

A distributed tenant may come to any host, by a new pool or a replacement, and keeps its ports. So while
the range lasts, it shares a port with no other tenant, even one on other hosts.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

from orchestrator.model.layout import Layout
from orchestrator.model.spec import Topology


class PortOrder:
    def __init__(self, ports: range, layouts: Iterable[Layout]) -> None:
        self._ports = ports
        self._unused = dict.fromkeys(ports)
        self._not_distributed = dict.fromkeys(ports)
        for layout in layouts:
            self.note(layout)

    def note(self, layout: Layout) -> None:
        for port in () if layout.cluster else layout.ports.values():
            self._unused.pop(port, None)
            if layout.topology == "distributed":
                self._not_distributed.pop(port, None)

    def for_topology(self, topology: Topology) -> Iterator[int]:
        return chain(self._unused if topology == "distributed" else self._not_distributed, self._ports)
