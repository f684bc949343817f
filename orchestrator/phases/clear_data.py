"""How much of a tenant that its server encrypts is in clear. Listings would miss some, so drives say."""

from typing import NamedTuple

from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.wording import format_size, plural
from orchestrator.run import Run


class ClearData(NamedTuple):
    bytes: int
    objects: int  # with old versions and unfinished uploads
    complete: bool

    def warning(self, name: str) -> str | None:
        if self.complete and not self.objects:
            return None
        amount = f"{format_size(self.bytes)} in {plural(self.objects, 'object')}"
        found = f"{name} has {amount} from before `encryption`, still in clear"
        if not self.complete:
            found = f"{name}'s drives were read only in part, and that part has {amount} still in clear"
        return f"{found}. Giving it a `size` encrypts them all."


def count_clear(run: Run, layout: Layout, observation: Observation) -> ClearData:
    nodes = [node for node in layout.nodes if node in observation.hosts]
    requests = {node: {"directories": list(layout.slots(node))} for node in nodes}
    replies = run.connections.hosts.ask("clear-data", requests).replies
    size, objects, complete = 0, 0, True
    for pool in layout.pools:
        for drives in pool.sets:
            read = [replies[host]["drives"][path] for host, path in drives if host in replies]
            data_drives = pool.set_size - layout.parity
            size += max((each["bytes"] + each["part_bytes"] * data_drives for each in read), default=0)
            objects += max((each["objects"] for each in read), default=0)
            complete &= sum(each["complete"] for each in read) > layout.parity  # no object misses more
    return ClearData(size, objects, complete)
