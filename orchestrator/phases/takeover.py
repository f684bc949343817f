"""The parts of a deploy that only an adopted tenant has: last checks, its binary, and the way back."""

import base64
import hashlib
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from orchestrator.engines import engine_named
from orchestrator.engines.adoption import Adoption
from orchestrator.model.errors import Failure, FleetError, Problem, Refusal, refuse_if
from orchestrator.model.generation import Instance
from orchestrator.model.layout import Build, Layout
from orchestrator.model.observation import Observation
from orchestrator.model.plan import Plan
from orchestrator.phases.observe import observe
from orchestrator.planning.takeover import early_edits, plan_giving_back
from orchestrator.platforms.hosts import Hosts
from orchestrator.rollout.steps import Job, roll_out
from orchestrator.rollout.writer import Writer
from orchestrator.run import Run
from orchestrator.s3.errors import ProbeError
from orchestrator.state.files import writing


def _adoption(layout: Layout) -> Adoption:
    adoption = engine_named(layout.engine).adoption()
    assert adoption
    return adoption


def recheck(run: Run, instance: Instance, held: Layout, observation: Observation) -> Observation:
    assert held.origin
    refuse_if(early_edits(instance, held))
    found = run.connections.hosts.unmanaged(held.nodes, held.origin.unit)
    return _adoption(held).recheck(found, instance, held, observation)


def _read_program(hosts: Hosts, host: str, path: str, offset: int) -> bytes:
    asked = hosts.ask("unmanaged-program", {host: {"path": path, "offset": offset}})
    return base64.b64decode(asked.complete()[host]["data"])


def copy_program(hosts: Hosts, sources: Mapping[str, str], sha256: str, target: Path) -> None:
    """From the first host that has it at its path in `sources`."""
    draft, problems = target.with_name(f".{target.name}.partial"), []
    for host, path in sources.items():
        digest = hashlib.sha256()
        try:
            with writing(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                with draft.open("wb") as stream:
                    while piece := _read_program(hosts, host, path, stream.tell()):
                        digest.update(piece)
                        stream.write(piece)
                if digest.hexdigest() == sha256:
                    draft.chmod(0o755)
                    draft.replace(target)
                    return
            problem = "its binary changed while it was copied"
            problems.append(Problem(host, problem, "run the command again", "binary"))
        except Failure as failure:
            problems += failure.problems
        finally:
            draft.unlink(missing_ok=True)
    raise Failure(*problems)


def recover_binary(run: Run, plan: Plan, build: Build, observation: Observation) -> None:
    """The copy that `adopt` made is not committed, so another checkout takes its own from the hosts."""
    layout, origin = plan.record.layout, plan.record.layout.origin
    if not origin or build.sha256 != origin.sha256 or layout.binary.kind != "path":
        return
    path = run.project.spec.resolve(layout.binary.location)
    if path.exists() or not path.is_relative_to(run.project.scratch()):
        return
    installed = run.project.paths(plan.name).program(build.sha256, engine_named(layout.engine).executable)
    sources = {host: installed for host, facts in observation.hosts.items() if build.sha256 in facts.binaries}
    if origin.pending and not sources:
        units = run.connections.hosts.unmanaged(layout.nodes, origin.unit).units
        sources = {host: f"/proc/{found.pid}/exe" for host, unit in units.items() for found in unit.processes}
    if sources:
        run.reporter.step(f"Copying the binary of {plan.name} from its hosts")
        copy_program(run.connections.hosts, sources, build.sha256, path)


def give_back(run: Run, writer: Writer, job: Job) -> None:
    """After a failed takeover: restores the old unit, and proves that it serves."""
    name, layout = job.plan.name, job.plan.record.layout
    assert layout.origin
    unit = layout.origin.unit
    try:
        observation = observe(run, [name])
        writer.refresh(observation)
        undo = Job(plan_giving_back(name, job.plan.record, observation))
        roll_out(writer, [undo], run.reporter)
        silent = [observation.unreachable[host] for host in observation.missing(layout.hosts)]
        if undo.problems or silent:
            raise Failure(*undo.problems, *silent)
        await_old_service(run, name, layout, layout.nodes)
    except FleetError as error:
        job.problems += [
            Problem(p.where, f"while restoring {unit}: {p.problem}", p.fix, p.code) for p in error.problems
        ]
        return
    problem = f"the takeover failed, so {unit} was restored, and serves as before"
    job.problems.append(Problem(name, problem, "correct the cause, then deploy again", "adoption"))
    job.rolled_back = True


def await_old_service(run: Run, name: str, layout: Layout, hosts: Iterable[str]) -> None:
    assert layout.origin and layout.deployment_id
    unit = layout.origin.unit
    run.reporter.step(f"waiting for S3 through {unit}", name)
    deadline, waiting = time.monotonic() + run.connections.timeout, list(hosts)
    while waiting:
        try:
            found = run.connections.hosts.unmanaged(waiting[:1], unit)
            _adoption(layout).prove(found, waiting[0], layout.deployment_id)
            del waiting[0]
        except (ProbeError, Refusal) as error:
            fault = error.problems[0].problem if isinstance(error, Refusal) else str(error)
            if time.monotonic() > deadline:
                fix = f"see `journalctl -u {unit}` there"
                problem = f"it does not serve S3: {fault}"
                raise Failure.at(f"{name} on {waiting[0]}", problem, fix, "unhealthy") from None
            run.reporter.tick(f"waiting for {', '.join(waiting)}: {fault}", name)
            time.sleep(0.5)
