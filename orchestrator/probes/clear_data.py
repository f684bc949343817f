"""How much of a tenant that its server encrypts is still in clear, from before that began."""

import time
from dataclasses import dataclass

from orchestrator.model import PROBE_BUCKET
from orchestrator.model.wording import format_size, plural
from orchestrator.probes.probe import Probe
from orchestrator.s3.errors import ProbeError

_COUNTING_SECONDS = 10


@dataclass
class ClearData:
    bytes: int = 0
    versions: int = 0
    complete: bool = False

    def warning(self, name: str) -> str | None:
        if self.complete and not self.versions:
            return None
        amount = f"{format_size(self.bytes)} in {plural(self.versions, 'object')}"
        found = f"{name} has {amount} from before `encryption`, still in clear"
        if not self.complete:
            found = (
                f"Not all of {name}'s objects could be listed; of those that were, {amount} is still in clear"
            )
        return f"{found}. Giving it a `size` encrypts them all."


def count_clear(probe: Probe) -> ClearData:
    """Old versions count too. A large tenant is counted in part."""
    found, deadline = ClearData(), time.monotonic() + _COUNTING_SECONDS
    for client in (probe.clients[key] for key in probe.nodes):
        found = ClearData()
        try:
            for bucket in (name for name in probe.path_keys.buckets(client) if name != PROBE_BUCKET):
                for sizes in probe.path_keys.clear_sizes(client, bucket):
                    found.bytes, found.versions = found.bytes + sum(sizes), found.versions + len(sizes)
                    if time.monotonic() > deadline:
                        return found
            found.complete = True
            return found
        except ProbeError:
            if time.monotonic() > deadline:
                break
    return found
