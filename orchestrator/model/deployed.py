"""What the lock file remembers of a tenant's hosts, beside the layout that it is to have."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from orchestrator.model.layout import Layout


@dataclass(frozen=True)
class Deployed:
    """For a tenant that is only locked, what its first deploy will give it."""

    region: str
    trust: str  # a digest of the CAs that its clients need
    machines: Mapping[str, str] = field(default_factory=dict)  # each host's lasting identity
    # What the servers had, while a change that clients would notice is locked or under way.
    # `deploy --frozen` may have made that change since, so then only the hosts can say.
    outgoing: Layout | None = None
