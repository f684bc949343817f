"""Keeps clients of a tenant's gateways away from nodes that are about to restart."""

import time
from collections.abc import Callable

from orchestrator.model import Json
from orchestrator.model.plan import SetGatewayTraffic, TenantPlan
from orchestrator.rollout.writer import Writer

# How long requests in flight get to finish. Held requests wait meanwhile, so a hold allows less.
_DRAIN_SECONDS = 60
_HOLD_DRAIN_SECONDS = 15
_RETURN_SECONDS = 5
# A hold ends by itself after this, should the controller die.
_HOLD_SECONDS = 90


def steer(writer: Writer, plan: TenantPlan, step: SetGatewayTraffic, tick: Callable[[str], None]) -> None:
    layout = plan.record.layout
    gateways = [host for host in layout.gateways if host not in plan.unreached]

    def send(drain: tuple[str, ...], hold: bool) -> list[tuple[str, Json]]:
        request = {"tenant": plan.name, "drain": list(drain), "hold": _HOLD_SECONDS * hold}
        replies = writer.hosts.ask("steer", {host: writer.leases.proof(host) | request for host in gateways})
        return [node for reply in replies.complete().values() for node in reply["nodes"].items()]

    if step.hold or step.drain:
        deadline = time.monotonic() + (_HOLD_DRAIN_SECONDS if step.hold else _DRAIN_SECONDS)
        while busy := sum(
            node["requests"] for name, node in send(step.drain, step.hold) if step.hold or name in step.drain
        ):
            if time.monotonic() > deadline:
                break
            tick(f"letting {busy} requests finish")
            time.sleep(0.05)
        return
    # Held requests go on only once the gateway's own checks have seen the nodes return.
    deadline = time.monotonic() + _RETURN_SECONDS
    # It may still list nodes that have just been replaced or retired.
    awaited = set(layout.nodes) - set(step.away)
    while (
        not all(node["up"] or name not in awaited for name, node in send((), step.held))
        and time.monotonic() < deadline
    ):
        time.sleep(0.1)
    if step.held:
        send((), False)
