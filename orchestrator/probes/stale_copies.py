"""Replaces the metadata of a drive that missed a change of tags, retention, a hold or a bucket's settings.

No heal of MinIO's replaces that, but any heal replaces what a drive lacks, so the copy is set aside first.
Setting the value again over S3 could undo a client's change at the same moment, so that is done only where
the drives are out of reach.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import takewhile

from orchestrator.model import Json
from orchestrator.model.stored import LEGAL_HOLD, RETAIN_UNTIL, RETENTION_MODE, TAGS
from orchestrator.platforms.base import Proof
from orchestrator.probes.drive_search import Copy, Drive, DriveSearch, batched
from orchestrator.probes.server_search import ServerSearch
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError

_MOST_STALE = 8  # drives of one erasure set
_SET_BY_CLIENTS = frozenset((TAGS, LEGAL_HOLD, RETENTION_MODE, RETAIN_UNTIL))
_IN_FLIGHT = 2.0  # seconds for a client's change to reach every drive


def next_to_replace(copies: Mapping[Drive, Copy], set_size: int) -> list[Drive]:
    """One drive that a majority outvotes, provided that the others can rebuild all that it holds.

    A heal copies from the first drive of the set, so any at its start go together. So do those whose
    data has been overwritten since, which is of no use.
    """
    held = {drive: copy or [] for drive, copy in copies.items()}
    everything = [(v["id"], v["modified"], v["headers"]) for copy in held.values() for v in copy]
    usual = {each[0]: each[1:] for each in everything if 2 * everything.count(each) > set_size}

    def is_stale(drive: Drive) -> bool:
        """A later time may be that of a write which is under way."""
        pairs = (((v["modified"], v["headers"]), usual[v["id"]]) for v in held[drive] if v["id"] in usual)
        return any(own != most and own[0] <= most[0] for own, most in pairs)

    def is_superseded(drive: Drive) -> bool:
        return all(v["modified"] < usual.get(v["id"], (0,))[0] for v in held[drive])

    stale = list(filter(is_stale, held))
    chosen = list(filter(is_superseded, stale)) or list(takewhile(is_stale, held)) or stale[:1]
    others = [(v["id"], v["modified"]) for d in held if d not in chosen for v in held[d] if not v["lacking"]]
    for version in (version for drive in chosen for version in held[drive]):
        current = max(version["modified"], usual.get(version["id"], (0,))[0])
        if others.count((version["id"], current)) < (version["data_shards"] or set_size // 2 + 1):
            return []
    return chosen


def replace_stale(
    search: DriveSearch, proof: Proof, names: Sequence[str], heal: Callable[[list[str]], Collection[str]]
) -> None:
    """`heal` returns those that stay short. They get their old copies back, in case another shard is bad."""
    for batch in map(list, batched(names)):
        for _ in range(_MOST_STALE):
            stale: dict[str, Json] = defaultdict(lambda: defaultdict(dict))
            taken: list[str] = []
            for name, pool, copies in search.copies(batch):
                for host, directory in next_to_replace(copies, pool.set_size):
                    stale[host][directory][name] = copies[host, directory]
                    taken.append(name)
            if not taken:
                break
            short: Collection[str] = taken
            try:
                search.hosts.set_aside(proof, stale)
                short = heal(list(dict.fromkeys(taken)))
            finally:
                search.hosts.settle(proof, stale, put_back=list(short))
            batch[:] = (name for name in batch if name not in short)


def set_stale_again(search: ServerSearch, client: Client) -> set[str]:
    """Names the objects on which the drives still disagree."""
    left = set()
    for found in search.outvoted():
        time.sleep(_IN_FLIGHT)
        for held in found:
            version, stale = held.version, held.outvoted & _SET_BY_CLIENTS
            # Looking again just before the write leaves a client only an instant in which to be undone.
            if stale and held in search.holdings([version.name]):
                try:
                    search.keys.set_again(client, version, stale)
                except ProbeError:
                    left.add(version.name)
                if held in search.holdings([version.name]):
                    left.add(version.name)
    return left
