"""The parts of a deploy that only an adopted tenant has: last checks, its binary, and the way back."""

import time
from collections.abc import Iterable
from dataclasses import replace

from orchestrator.engines import engine_named
from orchestrator.engines.minio.adoption.node import read_formats, restart_hazards
from orchestrator.model.build import Build
from orchestrator.model.errors import Failure, FleetError, Problem, Refusal, refuse_if
from orchestrator.model.generation import Instance
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.phases import minio_reading
from orchestrator.phases.observe import survey
from orchestrator.planning.takeover import early_edits, plan_giving_back
from orchestrator.platforms.unmanaged import UnmanagedService, copy_program
from orchestrator.probes.old_minio import OldServer
from orchestrator.rollout.steps import Job, roll_out
from orchestrator.rollout.writer import Verdict, Writer
from orchestrator.run import Fleet
from orchestrator.s3.errors import ProbeError


def recheck(fleet: Fleet, instance: Instance, held: Layout, observation: Observation) -> Observation:
    """Refuses a server that is no longer the one adopted. Otherwise its ports and drives are the tenant's."""
    name, secrets, origin = instance.tenant.name, instance.secrets, held.origin
    assert origin and secrets.inherited
    refuse_if(early_edits(instance, held))
    service = UnmanagedService(fleet.hosts, held.nodes, origin.unit)
    begun = observation.installed(name)
    nodes = minio_reading.read_nodes(
        service, [h for h in held.nodes if h not in begun or service.units[h].processes]
    )
    changed = [
        h for h, node in nodes.items() if secrets.mask(node.fingerprint) != secrets.inherited.fingerprints[h]
    ]
    if len(nodes) == len(held.nodes) and not changed:
        report = minio_reading.read_report(fleet.hosts, nodes)
        changed = list(nodes) if secrets.mask(repr(report)) != secrets.inherited.report else []
    if changed:
        problem = f"the settings, certificate or binary of {origin.unit} have changed since it was adopted"
        fix = f"run `s3fleet destroy {name}`, " if begun else ""
        fix += f"remove {name} from the spec, and run `s3fleet adopt` again"
        raise Refusal(Problem(f"{name} on {', '.join(changed)}", problem, fix, "adoption"))
    fix = "a failed takeover restarts it from its files: put them back, and run `systemctl daemon-reload`"
    refuse_if(
        [
            Problem(f"{name} on {host}", why, fix, "adoption")
            for host, node in nodes.items()
            for why in restart_hazards(node)
        ]
    )
    formats = minio_reading.on_each(
        service, nodes, lambda host: read_formats(list(held.slots(host)), service.files[host])
    )
    hosts = dict(observation.hosts)
    for host, node in nodes.items():
        facts = hosts[host]
        drives = {
            path: replace(facts.directories[path], deployment_id=found.deployment_id, closed_parent=None)
            for path, found in formats[host].items()
        }
        listening = facts.listening.difference(node.process.ports)
        hosts[host] = replace(facts, directories={**facts.directories, **drives}, listening=listening)
    return replace(observation, hosts=hosts)


def recover_binary(fleet: Fleet, instance: Instance, build: Build, observation: Observation) -> None:
    """The copy that `adopt` made is not committed, so another checkout takes its own from the hosts."""
    layout, origin = instance.layout, instance.layout.origin
    if not origin or build.sha256 != origin.sha256 or layout.binary.kind != "path":
        return
    path = fleet.spec.resolve(layout.binary.location)
    if path.exists() or not path.is_relative_to(fleet.scratch()):
        return
    installed = instance.paths.program(build.sha256, engine_named(layout.engine).executable)
    sources = {host: installed for host, facts in observation.hosts.items() if build.sha256 in facts.binaries}
    if origin.pending and not sources:
        units = UnmanagedService(fleet.hosts, layout.nodes, origin.unit).units
        sources = {host: f"/proc/{found.pid}/exe" for host, unit in units.items() for found in unit.processes}
    if sources:
        fleet.reporter.step(f"Copying the binary of {instance.tenant.name} from its hosts")
        copy_program(fleet.hosts, sources, build.sha256, path)


def give_back(fleet: Fleet, writer: Writer, job: Job) -> Verdict:
    """After a failed takeover: restores the old unit, and proves that it serves."""
    name, layout = job.plan.name, job.plan.record.layout
    assert layout.origin
    unit = layout.origin.unit
    try:
        observation = survey(fleet, [name])
        writer.refresh(observation)
        undo = Job(plan_giving_back(name, job.plan.record, observation))
        roll_out(writer, [undo], fleet.reporter)
        silent = [observation.unreachable[host] for host in observation.missing(layout.hosts)]
        if undo.problems or silent:
            raise Failure(*undo.problems, *silent)
        await_old_service(fleet, name, layout, layout.nodes)
    except FleetError as error:
        job.problems += [
            Problem(p.where, f"while restoring {unit}: {p.problem}", p.fix, p.code) for p in error.problems
        ]
        return Verdict(job.plan, "failed")
    problem = f"the takeover failed, so {unit} was restored, and serves as before"
    job.problems.append(Problem(name, problem, "correct the cause, then deploy again", "adoption"))
    return Verdict(job.plan, "rolled-back")


def await_old_service(fleet: Fleet, name: str, layout: Layout, hosts: Iterable[str]) -> None:
    assert layout.origin and layout.deployment_id
    unit = layout.origin.unit
    fleet.reporter.step(f"waiting for S3 through {unit}", name)
    deadline, waiting = time.monotonic() + fleet.options.timeout, list(hosts)
    while waiting:
        try:
            nodes = minio_reading.read_nodes(UnmanagedService(fleet.hosts, waiting, unit), waiting)
            for host, node in nodes.items():
                OldServer(fleet.hosts, host, node).round_trip(layout.deployment_id)
                waiting.remove(host)
        except (ProbeError, Refusal) as error:
            fault = error.problems[0].problem if isinstance(error, Refusal) else str(error)
            if time.monotonic() > deadline:
                fix = f"see `journalctl -u {unit}` there"
                raise Failure(
                    Problem(f"{name} on {waiting[0]}", f"it does not serve S3: {fault}", fix, "unhealthy")
                ) from None
            fleet.reporter.tick(f"waiting for {', '.join(waiting)}: {fault}", name)
            time.sleep(0.5)
