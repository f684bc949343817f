"""`rotate`: a deploy of one tenant with new secrets, gated, verified and resumed like any other."""

from dataclasses import dataclass

from orchestrator.model.errors import Refusal
from orchestrator.model.results import ChangeResult
from orchestrator.model.secrets import joined_trust
from orchestrator.phases.carry_out import carry_out
from orchestrator.phases.decide import Decisions, decide
from orchestrator.phases.observe import observe_deployed
from orchestrator.phases.plan import plan
from orchestrator.phases.preflight import preflight
from orchestrator.phases.secrets import Rotation
from orchestrator.planning.checks.tenants import is_unguarded
from orchestrator.run import ChangeRequest, Run


@dataclass(frozen=True, kw_only=True)
class Rotate(Rotation, ChangeRequest):
    tenant: str

    @property
    def words(self) -> list[str]:
        return ["rotate", "--user", self.user] if self.user else ["rotate"]


def rotate(run: Run, request: Rotate) -> ChangeResult:
    name = request.tenant
    if not (request.root or request.user or request.certs or request.ca) or request.access_key > request.root:
        problem = "say what to rotate: --root [--access-key], --user LABEL, --certs or --ca"
        raise Refusal.at("s3fleet rotate", problem, "see `s3fleet rotate --help`", "usage")
    seen = observe_deployed(run, name)
    _refuse_other_changes(run, decide(run, seen, [name]))
    wanted = decide(run, seen, [name], rotation=request)
    for instance in (decision.instance for decision in wanted.tenants.values()):
        if request.root and not request.access_key and is_unguarded(instance.tenant, instance.layout):
            run.reporter.warn(
                f"Whoever knows {name}'s access key can still write. After a leak, add --access-key."
            )
    if request.ca:
        run.reporter.warn(
            f"Clients of {name} that trust only its old CA will fail once the new one is in use."
        )
    preflight(run, wanted)
    return carry_out(run, request, plan(run, wanted))


def _refuse_other_changes(run: Run, decisions: Decisions) -> None:
    """New secrets cannot be rolled back, so a bad setting that went out with them could not be either."""
    for name, decision in decisions.tenants.items():
        if decision.instance.secrets.rotating:
            continue  # it is being finished, so the hosts are behind in any case
        platform = run.connections.platforms.of(decision.instance.layout)
        generations = platform.render(decision.instance, joined_trust(decision.tls.trust))
        for (host, role), wanted in generations.items():
            installed = decisions.observation.installed(name).get(host)
            service = installed.services.get(role) if installed else None
            if service is None or service.active != wanted.id:
                problem = "the spec has changes to its servers that are not deployed"
                fix = f"deploy or revert them first; see `s3fleet plan -t {name}`"
                raise Refusal.at(name, problem, fix, "wrong-state")
