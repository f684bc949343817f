"""Whether a running tenant has every node and drive, for changes that need them all."""

from orchestrator.model.errors import Problem
from orchestrator.model.plan import Gate, Step, TenantPlan, Write
from orchestrator.probes.probe import Probe
from orchestrator.s3.errors import ProbeError
from orchestrator.s3.network import Client


def roll_faults(plan: TenantPlan, probe: Probe) -> list[Problem]:
    """Refuses up front a rolling change that its first gate would stop. The gates have the last word."""
    ahead: list[Step] = []
    for step in plan.steps:
        if isinstance(step, Gate) and not step.whole:
            return []
        if isinstance(step, Gate):
            break
        ahead.append(step)
    else:
        return []
    if any(not isinstance(s, Write) or any(o.restart or o.tls for o in s.orders.values()) for s in ahead):
        return []  # the plan mends something first
    return redundancy_faults(probe, "a rolling restart")


def degraded_nodes(probe: Probe) -> dict[str, str]:
    """What each probed node finds wrong with itself, or with the drives of the probed nodes."""

    def check(client: Client) -> None:
        if probe.admin.service(client) != "read-write":
            raise ProbeError("it does not take writes")
        for drive in probe.admin.report(client).drives:
            if drive.state != "ok" and probe.covers(drive.address):
                raise ProbeError(f"drive {drive.path} of {drive.address} is {drive.state}")

    return {host: fault for (host, _), fault in probe.faults(probe.nodes, check).items()}


def redundancy_faults(probe: Probe, purpose: str) -> list[Problem]:
    fix = f"bring it back first; `s3fleet status -t {probe.name}` shows what is wrong"
    return [
        Problem(
            f"{probe.name} on {host}", f"{purpose} needs every node and drive, but {fault}", fix, "unsafe"
        )
        for host, fault in degraded_nodes(probe).items()
    ]
