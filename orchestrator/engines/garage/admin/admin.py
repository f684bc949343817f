"""Garage's health endpoint and admin API."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from orchestrator.engines.garage.admin import access, heal, roles
from orchestrator.engines.garage.admin.api import call
from orchestrator.engines.garage.admin.heal import Progress
from orchestrator.engines.garage.front import HEALTH_PATH
from orchestrator.model.health import DriveReport, Move, ServerReport, Service
from orchestrator.model.layout import Layout
from orchestrator.model.provisioning import BucketStep, Provisioned, ProvisioningPlan, user_title
from orchestrator.model.secrets import TenantSecrets
from orchestrator.model.spec import Tenant
from orchestrator.model.wording import plural
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError

_PAUSE = 0.3


class GarageAdmin:
    path_keys = None

    def __init__(self, layout: Layout, nodes: Mapping[str, Client]) -> None:
        self._layout, self._nodes = layout, nodes
        self._moving: Progress | None = None
        self._used_before = 0
        self._rebalancing = False

    def assemble(self, client: Client) -> None:
        with client.attempt():
            roles.assemble(self._layout, self._nodes)
            access.install_root(client)
            for node in self._nodes.values():
                # A node that was emptied, or away, would learn of the keys only later.
                if node.request("GET", "/").status == 403:
                    heal.repair(node, ["self"], "tables")

    def service(self, client: Client) -> Service:
        with client.attempt():
            reply = client.request("GET", HEALTH_PATH, signed=False)
        if reply.status not in (200, 503):
            raise reply.error().during("health check")
        return "read-write" if reply.status == 200 else "offline"

    def safe_to_stop(self, client: Client) -> bool:
        with client.attempt():
            healthy = call(client, "GetClusterHealth")["status"] == "healthy"
            return healthy and len(self._layout.nodes) > 1 and roles.is_settled(client)

    def unseen_drives(self, client: Client, drive_count: int) -> list[DriveReport]:
        return [drive for drive in self.report(client).drives if drive.state == "offline"]

    def report(self, client: Client) -> ServerReport:
        with client.attempt():
            members, drives = roles.members(client), []
            client.fetch("GET", "/")  # the admin token proves only the secret key
            # With a node down nothing settles, and whoever waited for that would wait for ever.
            whole = len(members) > 1 and all(member.up for member in members.values())
            moving = whole and not roles.is_settled(client)
            lacking = heal.lacking_blocks(client, ["self"], tries=2)
        for host, node in self._nodes.items():
            address = node.endpoint.address.lower() if self._layout.topology == "distributed" else None
            member, paths = members.get(host), self._layout.slots(host)
            for path in paths:
                if member and member.up:
                    used, total = member.used_bytes // len(paths), member.total_bytes // len(paths)
                    drives.append(DriveReport(address, path, "healing" if moving else "ok", used, total))
                else:
                    drives.append(DriveReport(address, path, "offline"))
        return ServerReport(tuple(drives), fault=heal.cannot_fetch(lacking) if lacking else None)

    drive_report = report

    def heal(self, client: Client, progress: Callable[[str], None]) -> None:
        self._follow(client, heal.fetch_blocks(client, set(self._nodes)), progress)

    def catch_up(self, client: Client, progress: Callable[[str], None]) -> None:
        """A node fetches the blocks by itself once it knows of them, and reads find them meanwhile."""
        self._follow(client, heal.sync_tables(client, set(self._nodes)), progress)

    def _follow(self, client: Client, work: Progress, progress: Callable[[str], None]) -> None:
        with client.attempt("heal"):
            for queued in work:
                progress(f"{plural(queued, 'item')} queued")
                time.sleep(_PAUSE)

    def drains(self, client: Client) -> list[Move]:
        with client.attempt():
            members = roles.members(client)
            if not members:
                raise ProbeError("it has no layout yet", status=503)
            pools = [[members[h] for h in pool.hosts if h in members] for pool in self._layout.pools]
        return list(map(_drain_of, pools))

    def start_drain(self, client: Client, index: int) -> None:
        with client.attempt():
            self._used_before = self._used_by_others(client, index)
            roles.stop_storing(client, self._layout.pools[index].hosts)

    def _used_by_others(self, client: Client, index: int) -> int:
        leaving = self._layout.pools[index].hosts
        return sum(m.used_bytes for host, m in roles.members(client).items() if host not in leaving)

    def follow_drain(self, client: Client, index: int) -> Move:
        move = self._advance(client)
        with client.attempt():
            if move.state == "complete":
                roles.stop_storing(client, self._layout.pools[index].hosts, drained=True)
            gained = self._used_by_others(client, index) - self._used_before
        return replace(move, moved_bytes=max(gained, 0) // (self._layout.parity + 1))

    def _advance(self, client: Client) -> Move:
        # After an error the proof begins again.
        work, self._moving = self._moving or heal.fetch_blocks(client, set(self._nodes)), None
        try:
            with client.attempt():
                if next(work, None) is None:
                    return Move("complete")
        except ProbeError as error:
            if error.code == heal.BLOCKS_MISSING:
                return Move("failed", reason=str(error))
            raise
        self._moving = work
        return Move("running")

    def rebalancing(self, client: Client) -> Move:
        """Garage spreads the data over new nodes as they join, so there is only that to wait for."""
        return self._advance(client) if self._rebalancing else Move("idle")

    def start_rebalance(self, client: Client) -> None:
        self._rebalancing = True

    def end_rebalance(self, client: Client) -> None:
        self._rebalancing = False

    def access_keys(self, client: Client) -> set[str]:
        with client.attempt("users"):
            return {key["id"] for key in call(client, "ListKeys")}

    def warnings(self, client: Client) -> tuple[str, ...]:
        return ()

    def read_provisioned(self, client: Client, tenant: Tenant, secrets: TenantSecrets) -> Provisioned:
        with client.attempt("buckets and users"):
            return access.read(client, tenant, secrets)

    def provision(self, client: Client, plan: ProvisioningPlan, secrets: TenantSecrets) -> None:
        for step in plan.steps:
            subject = f"bucket {step.bucket}" if isinstance(step, BucketStep) else user_title(step.label)
            with client.attempt(subject):
                access.apply(client, step, secrets)


def _drain_of(pool: list[roles.Member]) -> Move:
    """A node without a role is not among them: it has never stored anything, or was drained and removed."""
    if all(member.drained for member in pool):
        return Move("complete")
    return Move("idle" if all(member.stores for member in pool) else "running")
