"""Has Garage's nodes fetch what they should hold and lack, and knows when they have.

A settled layout says only that the metadata has moved. An empty resync queue would prove the rest, but
under load it never empties: so each node queues all of its blocks, and is watched until none is due.
"""

from collections.abc import Iterator

from orchestrator.engines.garage.admin import roles
from orchestrator.engines.garage.admin.api import on_node
from orchestrator.model.wording import plural
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError

# The caller pauses at each item, which is the work that is still queued.
Progress = Iterator[int]

BLOCKS_MISSING = "BlocksMissing"
_QUIET_LOOKS = 2  # a worker shows as idle until it has woken up
_BLOCK_RETRIES = 2


def _until_quiet(client: Client, nodes: list[str], named: str) -> Progress:
    quiet = 0
    while quiet < _QUIET_LOOKS:
        everyone = (worker for node in nodes for worker in on_node(client, "ListWorkers", node, {}))
        workers = [worker for worker in everyone if named in worker["name"]]
        busy = [worker for worker in workers if worker["state"] not in ("idle", "done")]
        quiet = 0 if busy else quiet + 1
        yield sum(worker["queueLength"] or 0 for worker in busy)


def repair(client: Client, nodes: list[str], what: str) -> None:
    for node in nodes:
        on_node(client, "LaunchRepairOperation", node, {"repairType": what})


def _storing(client: Client, hosts: set[str]) -> list[str]:
    return [member.id for host, member in roles.members(client).items() if member.stores and host in hosts]


def sync_tables(client: Client, hosts: set[str]) -> Progress:
    while not roles.is_settled(client):
        if down := [host for host, member in roles.members(client).items() if not member.up]:
            raise ProbeError(f"{', '.join(down)} is down, and data is on its way to or from it")
        yield 0
    nodes = _storing(client, hosts)
    yield from _until_quiet(client, nodes, " Merkle")  # the trees that a sync compares
    repair(client, nodes, "tables")
    yield from _until_quiet(client, nodes, " sync")


def lacking_blocks(client: Client, nodes: list[str], tries: int = 1) -> int:
    """Those that objects need, and that one of the nodes has failed to fetch this often."""
    errors = (error for node in nodes for error in on_node(client, "ListBlockErrors", node))
    return len({error["blockHash"] for error in errors if error["refcount"] and error["errorCount"] >= tries})


def cannot_fetch(blocks: int) -> str:
    return f"{plural(blocks, 'block')} of data cannot be fetched or stored"


def fetch_blocks(client: Client, hosts: set[str]) -> Progress:
    yield from sync_tables(client, hosts)
    nodes = _storing(client, hosts)
    repair(client, nodes, "blocks")
    for retries_left in reversed(range(_BLOCK_RETRIES + 1)):
        yield from _until_quiet(client, nodes, "Block re")  # both the repair and the resync workers
        if not (lacking := lacking_blocks(client, nodes)):
            return
        if not retries_left:
            raise ProbeError(cannot_fetch(lacking), code=BLOCKS_MISSING)
        for node in nodes:
            on_node(client, "RetryBlockResync", node, {"all": True})
