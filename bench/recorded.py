"""Plans from recorded observations, for scale.py: `python -m bench.recorded record|replan FOLDER`."""

import hashlib
import json
import sys
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from orchestrator.cli.screen import Screen
from orchestrator.model.events import Outcome
from orchestrator.model.observation import Claim, Directory, HostFacts, Installed, Mark, Observation, Service
from orchestrator.options import Options
from orchestrator.phases.decide import Decision, Decisions, decide
from orchestrator.phases.preflight import preflight
from orchestrator.phases.save import save
from orchestrator.planning import goals
from orchestrator.planning.converge.steps import converge
from orchestrator.planning.goals import Goal
from orchestrator.run import Fleet

_TIB = 1024**4
_FACTS = TypeAdapter(HostFacts)
_RECORDING = "observations.jsonl"


def _goal(decision: Decision, observation: Observation) -> Goal:
    return goals.from_spec(decision.instance, observation, decision.tls, decision.renewal)


def _blank_hosts(fleet: Fleet) -> dict[str, HostFacts]:
    drives: dict[str, dict[str, Directory]] = {host: {} for host in fleet.inventory.hosts}
    for pool in (pool for tenant in fleet.spec.tenants.values() for pool in tenant.pools):
        for host in fleet.inventory.matches[pool.hosts]:
            for path in pool.directories:
                drives[host][path] = Directory(path, path.split("/")[1], free_bytes=_TIB, total_bytes=_TIB)
    return {
        host: HostFacts(host, "x86_64", 128, _TIB, _TIB, _TIB, directories=found)
        for host, found in drives.items()
    }


def _with_tenant(facts: HostFacts, host: str, fleet: str, goal: Goal) -> HostFacts:
    """What the host would say once the tenant is deployed and verified."""
    assert goal.tls
    name, layout = goal.name, replace(goal.record.layout, deployment_id=goal.name)
    slots, ports = layout.slots(host), tuple(layout.ports_on(host).values())
    services = {
        role: Service(each.id, each.id, None, each.id, {each.id: replace(each, contents=None)}, pid=1)
        for (where, role), each in goal.generations.items()
        if where == host
    }
    installed = Installed(
        host,
        1,
        layout,
        newest_release=goal.record.newest_release,
        directories=tuple(slots),
        trust=goal.tls.trust,
        services=services,
        certificate=goal.tls.certificate,
        key_digest=hashlib.sha256(goal.tls.key.encode()).hexdigest(),
    )
    filled = {
        path: replace(
            facts.directories[path],
            exists=True,
            empty=False,
            owned=True,
            mark=Mark(fleet, name, layout.id, slot),
            deployment_id=layout.deployment_id,
        )
        for path, slot in slots.items()
    }
    return replace(
        facts,
        listening=facts.listening.union(ports),
        binaries=facts.binaries.union(
            b.sha256 for b in (*layout.builds.values(), *layout.caddy_builds.values())
        ),
        directories={**facts.directories, **filled},
        tenants={**facts.tenants, name: installed},
        claims=(*facts.claims, Claim(fleet, name, ports, tuple(slots))),
    )


def _decide(fleet: Fleet, hosts: dict[str, HostFacts]) -> Decisions:
    return decide(fleet, list(fleet.spec.tenants), Observation(hosts))


def record(fleet: Fleet) -> None:
    """Writes the secrets, the lock file and the hosts' replies of a deployed fleet."""
    hosts = _blank_hosts(fleet)
    decisions = _decide(fleet, dict(hosts))
    save(fleet, decisions)
    for decision in decisions.tenants.values():
        goal = _goal(decision, decisions.observation)
        for host in goal.record.layout.hosts:
            hosts[host] = _with_tenant(hosts[host], host, fleet.spec.name, goal)
    fleet.save_lock({name: replace(layout, deployment_id=name) for name, layout in fleet.lock.items()})
    replies = b"\n".join(_FACTS.dump_json(facts) for facts in hosts.values())
    (fleet.spec.folder / _RECORDING).write_bytes(replies)


def replan(fleet: Fleet) -> None:
    """Reads the spec, inventory, lock file, secrets and replies, then checks, renders and compares."""
    with (fleet.spec.folder / _RECORDING).open() as replies:
        seen = [_FACTS.validate_python(json.loads(reply)) for reply in replies]
    decisions = _decide(fleet, {facts.machine: facts for facts in seen})
    preflight(fleet, decisions.tenants, decisions)
    observation = decisions.observation
    plans = [converge(_goal(decision, observation), observation) for decision in decisions.tenants.values()]
    changes = [change for plan in plans for change in plan.changes]
    if changes or len(plans) != len(fleet.spec.tenants):
        raise SystemExit(f"the recording is not that of a deployed fleet: {changes[:3]}")


def main(work: str, folder: str) -> None:
    options, outcome = Options("plan", Path(folder, "fleet.yml")), Outcome()
    with Fleet(options, Screen(options, outcome, as_json=False, verbose=False), outcome) as fleet:
        {"record": record, "replan": replan}[work](fleet)


if __name__ == "__main__":
    main(*sys.argv[1:])
