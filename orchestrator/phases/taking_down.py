"""What `stop` and `destroy` must check beyond their plans."""

from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.events import Reporter
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.phases.secrets import required_secrets
from orchestrator.planning.checks.hosts import port_faults
from orchestrator.project import Project


def keep_last_keys(project: Project, name: str, observation: Observation) -> None:
    """Without the vault, the services' files are the only copy of the keys, and no deploy renews them."""
    try:
        if any(found.services for found in observation.installed(name).values()):
            required_secrets(project, name, observation)
    except Refusal as refusal:
        fault = refusal.problems[0]
        problem = f"it could not be deployed again without its secrets ({fault.where}: {fault.problem})"
        fix = f"`s3fleet stop {name}` needs none, and neither does --purge-data"
        raise Refusal(Problem(name, problem, fix, "unsafe")) from None


def warn_of_survivors(reporter: Reporter, name: str, layout: Layout, observation: Observation) -> None:
    """A server whose records were deleted is out of reach, and must not pass for stopped."""
    has_served = layout.deployment_id and not layout.awaits_takeover
    for fault in port_faults(name, layout, observation) if has_served else ():
        reporter.warn(
            f"{fault.where}: {fault.problem}, which is left running. It may be a server of {name} "
            "whose files were deleted; `ss -ltnp` there names it."
        )
