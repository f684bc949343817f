"""A tenant's buckets and users: compared with the spec for the plan, and set up once its servers serve."""

from dataclasses import replace

from orchestrator.adapters.s3.errors import ProbeError
from orchestrator.model.errors import Problem, refuse_if
from orchestrator.model.plan import Change, TenantPlan, Verify
from orchestrator.model.provisioning import Provisioned
from orchestrator.model.secrets import TenantSecrets
from orchestrator.model.spec import Tenant
from orchestrator.planning.provisioning import plan_provisioning
from orchestrator.targets.probing import Probe
from orchestrator.workflows.fleet import Fleet
from orchestrator.workflows.steps.decide import Decision

_AFTER_TAKEOVER = (
    "then add its metrics user, and set up the spec's buckets and users; all others stay as they are"
)
_UNCOMPARED = "then bring its buckets and users in line with the spec; they cannot be compared now"


def _read(probe: Probe, tenant: Tenant, secrets: TenantSecrets) -> Provisioned:
    if not probe.nodes:
        raise ProbeError("all its hosts are in maintenance")
    *others, last = (probe.clients[key] for key in probe.nodes)
    for client in others:
        try:
            return probe.admin.read_provisioned(client, tenant, secrets)
        except ProbeError:
            continue
    return probe.admin.read_provisioned(last, tenant, secrets)


def with_access_changes(
    fleet: Fleet, plan: TenantPlan, decision: Decision, before: Probe
) -> tuple[TenantPlan, str | None]:
    """Also says why they could not be compared, if they could not."""
    tenant, secrets, layout = decision.instance.tenant, decision.instance.secrets, decision.instance.layout
    if layout.awaits_takeover:
        return replace(plan, changes=(*plan.changes, Change(None, _AFTER_TAKEOVER, reversible=False))), None
    try:
        live = _read(before, tenant, secrets) if layout.deployment_id else None
    except ProbeError as error:
        if plan.changes:
            at_stake = tenant.buckets or tenant.users or (decision.stored and decision.stored.users)
            plan = replace(plan, changes=(*plan.changes, Change(None, _UNCOMPARED, reversible=not at_stake)))
        return plan, str(error)
    access = plan_provisioning(tenant, secrets, live)
    refuse_if(list(access.problems))
    for warning in access.warnings:
        fleet.reporter.warn(f"{tenant.name}: {warning}")
    steps = plan.steps or ((Verify(final=True),) if access.changes else ())
    return replace(plan, changes=plan.changes + access.changes, steps=steps), None


def late_access_faults(probe: Probe, tenant: Tenant, secrets: TenantSecrets) -> list[Problem]:
    """For servers that answered only after the plan was made. What no plan showed is not applied."""
    try:
        access = plan_provisioning(tenant, secrets, _read(probe, tenant, secrets))
    except ProbeError as error:
        problem = f"it serves now, but its buckets and users could not be read: {error}"
        return [Problem(tenant.name, problem, "run the command again")]
    if access.changes and not access.problems:
        problem = "it answered only after the plan was made, and its buckets or users differ from the spec"
        return [Problem(tenant.name, problem, "run the command again")]
    return list(access.problems)


def provision_access(probe: Probe, tenant: Tenant, secrets: TenantSecrets) -> None:
    def attempt() -> None:
        steps = plan_provisioning(tenant, secrets, _read(probe, tenant, secrets))
        refuse_if(list(steps.problems))
        probe.admin.provision(probe.clients[probe.nodes[0]], steps, secrets)

    probe.patiently(attempt)
