"""Draining and rebalancing MinIO's pools, and marking those moves until they are proved."""

import time
from contextlib import suppress
from typing import Any

from orchestrator.engines.minio.admin.api import ADMIN_TIMEOUT, call
from orchestrator.engines.minio.admin.moved_objects import put_tags
from orchestrator.model import PROBE_BUCKET
from orchestrator.model.health import Move
from orchestrator.s3.client import Client
from orchestrator.s3.documents import parse_xml
from orchestrator.s3.errors import ProbeError, tolerating
from orchestrator.s3.probe import create_bucket

_SPACE_CACHED_FOR = 1.0  # seconds


def _pools(client: Client) -> Any:
    return call(client, "GET", "pools/list", {})


def parse_drain(pool: Any) -> Move:
    info = pool.get("decommissionInfo") or {}
    moved = info.get("bytesDecommissioned", 0)
    if info.get("failed") or info.get("canceled"):
        return Move("failed", moved)
    if info.get("complete"):
        return Move("complete", moved)
    return Move("idle" if info.get("startTime", "0001").startswith("0001") else "running", moved)


def drains(client: Client) -> list[Move]:
    with client.attempt():
        return [parse_drain(pool) for pool in _pools(client)]


def start_drain(client: Client, index: int) -> None:
    with client.attempt():
        pool = _pools(client)[index]
        # Starting again would clear `complete`, and removing the pool then stops the server from starting.
        if parse_drain(pool).state in ("idle", "failed"):
            end_rebalance(client)  # the run that began one may not have seen it end
            call(client, "POST", "pools/decommission", {"pool": pool["cmdline"]})


def halt(client: Client, index: int | None) -> None:
    with client.attempt():
        if index is None:
            if rebalancing(client).state == "running":
                call(client, "POST", "rebalance/stop", {})
        elif parse_drain(pool := _pools(client)[index]).state == "running":
            call(client, "POST", "pools/cancel", {"pool": pool["cmdline"]})


def rebalancing(client: Client) -> Move:
    with tolerating("XMinioAdminRebalanceNotStarted"), client.attempt():
        pools = call(client, "GET", "rebalance/status", {})["pools"]
        moved = sum(pool.get("progress", {}).get("bytes", 0) for pool in pools)
        states = {pool["status"] for pool in pools}
        if "Started" in states:
            return Move("running", moved)
        return Move("failed" if states & {"Failed", "Stopped"} else "complete", moved)
    return Move("idle")


def start_rebalance(client: Client) -> None:
    time.sleep(_SPACE_CACHED_FOR)  # MinIO picks the pools to move data from once, by their free space
    # Without asking first: once a pool is gone, the status of an earlier rebalance cannot be read.
    with tolerating("XMinioAdminRebalanceAlreadyStarted"):
        call(client, "POST", "rebalance/start", {})


def end_rebalance(client: Client) -> None:
    """Until it is stopped, the other nodes write nothing to a pool that a finished rebalance has emptied."""
    state = "unknown"
    with suppress(ProbeError):
        state = rebalancing(client).state
    if state in ("complete", "failed"):
        call(client, "POST", "rebalance/stop", {})


def unproved(client: Client) -> dict[str, str]:
    """Marks that every checkout sees: tags of the probe bucket, which can be read while a pool is down."""
    with client.attempt(f"bucket {PROBE_BUCKET}", ADMIN_TIMEOUT):
        tags = parse_xml(client.read_setting(PROBE_BUCKET, "tagging") or b"<none/>").iter("Tag")
        return {tag.findtext("Key", ""): tag.findtext("Value", "") for tag in tags}


def mark(client: Client, move: str, token: str | None) -> None:
    marks = unproved(client)
    if marks.get(move) == token:
        return
    with client.attempt(f"bucket {PROBE_BUCKET}", ADMIN_TIMEOUT):
        create_bucket(client, PROBE_BUCKET)
        if pairs := [(name, value) for name, value in {**marks, move: token}.items() if value]:
            put_tags(client, f"/{PROBE_BUCKET}", {}, pairs)
        else:
            client.fetch("DELETE", f"/{PROBE_BUCKET}", {"tagging": ""})
