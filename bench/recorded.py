"""Plans from recorded observations, for scale.py: `python -m bench.recorded record|replan FOLDER`."""

import hashlib
import json
import sys
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from orchestrator.model import DEFAULT_FORKS, DEFAULT_TIMEOUT
from orchestrator.model.events import Reporter
from orchestrator.model.observation import Claim, Directory, HostFacts, Installed, Mark, Observation, Service
from orchestrator.phases.decide import Decision, Decisions, decide
from orchestrator.phases.preflight import preflight
from orchestrator.phases.save import save
from orchestrator.planning import goals
from orchestrator.planning.converge.steps import converge
from orchestrator.planning.goals import Goal
from orchestrator.planning.render import render_tenant
from orchestrator.run import Run, open_run
from orchestrator.spec.load import load_spec

_TIB = 1024**4
_FACTS = TypeAdapter(HostFacts)
_RECORDING = "observations.jsonl"


def _goal(decision: Decision, observation: Observation) -> Goal:
    return goals.from_spec(decision.instance, observation, render_tenant, decision.tls, decision.renewal)


def _blank_hosts(run: Run) -> dict[str, HostFacts]:
    drives: dict[str, dict[str, Directory]] = {host: {} for host in run.connections.inventory.hosts}
    for pool in (pool for tenant in run.project.spec.tenants.values() for pool in tenant.pools):
        for host in run.connections.inventory.matches[pool.hosts]:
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


def _decide(run: Run, hosts: dict[str, HostFacts]) -> Decisions:
    return decide(run, Observation(hosts), ())


def record(run: Run) -> None:
    """Writes the secrets, the lock file and the hosts' replies of a deployed fleet."""
    hosts = _blank_hosts(run)
    decisions = _decide(run, dict(hosts))
    save(run.project, decisions)
    for decision in decisions.tenants.values():
        goal = _goal(decision, decisions.observation)
        for host in goal.record.layout.hosts:
            hosts[host] = _with_tenant(hosts[host], host, run.project.spec.name, goal)
    run.project.save_lock(
        {name: replace(layout, deployment_id=name) for name, layout in run.project.lock.items()}
    )
    replies = b"\n".join(_FACTS.dump_json(facts) for facts in hosts.values())
    (run.project.spec.folder / _RECORDING).write_bytes(replies)


def replan(run: Run) -> None:
    """Reads the spec, inventory, lock file, secrets and replies, then checks, renders and compares."""
    with (run.project.spec.folder / _RECORDING).open() as replies:
        seen = [_FACTS.validate_python(json.loads(reply)) for reply in replies]
    decisions = _decide(run, {facts.machine: facts for facts in seen})
    preflight(run, decisions)
    observation = decisions.observation
    plans = [converge(_goal(decision, observation), observation) for decision in decisions.tenants.values()]
    changes = [change for plan in plans for change in plan.changes]
    if changes or len(plans) != len(run.project.spec.tenants):
        raise SystemExit(f"the recording is not that of a deployed fleet: {changes[:3]}")


def main(work: str, folder: str) -> None:
    spec = load_spec(Path(folder, "fleet.yml"), isolating=True)
    with open_run(spec, Reporter(), DEFAULT_FORKS, DEFAULT_TIMEOUT) as run:
        {"record": record, "replan": replan}[work](run)


if __name__ == "__main__":
    main(*sys.argv[1:])
