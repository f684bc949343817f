"""A tenant's buckets and users: compared with the spec for the plan, and set up once its servers serve."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import as_completed
from contextlib import suppress
from dataclasses import replace
from functools import partial

from orchestrator.engines import engine_named
from orchestrator.model import PROBE_BUCKET
from orchestrator.model.errors import Problem, refuse_if
from orchestrator.model.events import Reporter
from orchestrator.model.health import Reading
from orchestrator.model.orders import Manifest, Order, Services
from orchestrator.model.plan import Plan, Record, Verify, Write
from orchestrator.model.provisioning import (
    Provisioned,
    ProvisioningPlan,
    RemoveUser,
    RetiredPolicy,
    policy_name,
)
from orchestrator.model.results import Change
from orchestrator.model.secrets import TenantSecrets
from orchestrator.model.spec import Tenant
from orchestrator.phases.decide import Decision
from orchestrator.planning.exposures import former_keys, reverts, with_exposures
from orchestrator.planning.generations import Key
from orchestrator.planning.layout.lay_out import known_buckets
from orchestrator.planning.provisioning import bucket_gone, plan_provisioning, undoing
from orchestrator.probes.probe import Answer, Probe
from orchestrator.project import Project
from orchestrator.s3.client import Client
from orchestrator.s3.documents import parse_xml
from orchestrator.s3.errors import ProbeError
from orchestrator.s3.probe import PLAIN, has_plain_witness
from orchestrator.threads import start_each

_NODES_AT_ONCE = 32
_AFTER_TAKEOVER = (
    "then add its metrics user, and set up the spec's buckets and users; all others stay as they are"
)
_WITNESS_GONE = f"{PLAIN} existed and is gone, so other objects may be lost too"
_UNCOMPARED = "then bring its buckets and users in line with the spec; they cannot be compared now"


def _read(
    probe: Probe, tenant: Tenant, secrets: TenantSecrets, former: Mapping[str, str] | None = None
) -> Provisioned:
    """A key among `former` is found even if the policy that bore its name was deleted by hand."""

    def through(client: Client) -> Provisioned:
        live = probe.admin.read_provisioned(client, tenant, secrets)
        traced = {secrets.mask(old.access_key) for old in live.retired if old.access_key}
        untraced = {mask: label for mask, label in (former or {}).items() if mask not in traced}
        found = (
            RetiredPolicy(policy_name(label, key), label, key)
            for key in (sorted(probe.admin.access_keys(client)) if untraced else ())
            if (label := untraced.get(secrets.mask(key)))
        )
        return replace(live, retired=(*live.retired, *found))

    return _through_any(probe, through)


def _through_any(probe: Probe, ask: Callable[[Client], Answer]) -> Answer:
    if not probe.nodes:
        raise ProbeError("all its hosts are in maintenance")
    *others, last = (probe.clients[key] for key in probe.nodes)
    for client in others:
        with suppress(ProbeError):
            return ask(client)
    return ask(last)


def _ask_for_witness(probe: Probe) -> Callable[[], bool]:
    """Of the other nodes, while the first is read. That also connects to them for the probes that follow."""
    others = {key: partial(has_plain_witness, probe.clients[key]) for key in probe.nodes[1:]}
    asked = start_each(others, _NODES_AT_ONCE)

    def answer() -> bool:
        for future in as_completed(asked.values()):
            with suppress(ProbeError):
                return future.result()
        return has_plain_witness(probe.clients[probe.nodes[0]])

    return answer


def with_access_changes(
    reporter: Reporter, plan: Plan, decision: Decision, before: Probe
) -> tuple[Plan, str | None]:
    """Also says why they could not be compared, if they could not."""
    tenant, secrets, layout = decision.instance.tenant, decision.instance.secrets, decision.instance.layout
    if layout.awaits_takeover:
        return replace(plan, changes=(*plan.changes, Change(None, _AFTER_TAKEOVER, reversible=False))), None
    try:
        former = former_keys(plan.record, tenant, secrets)
        has_witness = _ask_for_witness(before) if layout.deployment_id else None
        live = _read(before, tenant, secrets, former) if has_witness else None
        lacks_witness = has_witness is not None and not has_witness()
    except ProbeError as error:
        if plan.changes:
            at_stake = tenant.buckets or tenant.users or (decision.stored and decision.stored.users)
            plan = replace(plan, changes=(*plan.changes, Change(None, _UNCOMPARED, reversible=not at_stake)))
            plan = _with_history(reporter, plan, decision, None, None)
        return plan, str(error)
    access = plan_provisioning(tenant, secrets, live, layout.buckets)
    refuse_if(access.problems)
    for warning in access.warnings:
        reporter.warn(f"{tenant.name}: {warning}")
    changes = plan.changes + access.changes
    if lacks_witness:
        gone = f"{_WITNESS_GONE}; " if PROBE_BUCKET in layout.buckets else ""
        changes += (Change(None, f"{gone}leave a small object in {PROBE_BUCKET}, for `status` to read"),)
    steps = plan.steps or ((Verify(final=True),) if access.changes or lacks_witness else ())
    record = with_buckets(plan.record, [*layout.buckets, *(live.buckets if live else ())])
    plan = replace(plan, changes=changes, steps=steps, record=record)
    return _with_history(reporter, plan, decision, live, access), None


def _with_history(
    reporter: Reporter,
    plan: Plan,
    decision: Decision,
    live: Provisioned | None,
    access: ProvisioningPlan | None,
) -> Plan:
    record = with_exposures(plan.record, decision.instance.tenant, decision.instance.secrets, live)
    returning = reverts(plan.record, record, live, access)
    if returning:
        reporter.warn(f"{plan.name} goes back to what a later deploy replaced: {', '.join(returning)}.")
    orders = [order for step in plan.steps if isinstance(step, Write) for order in step.orders.values()]
    removes = access and any(isinstance(step, RemoveUser) for step in access.steps)
    revokes = removes or decision.instance.secrets.rotating
    steps = plan.steps
    if steps and (revokes or set(record.superseded) - set(plan.record.superseded)):
        # The hosts hear of it first, or a run that is killed would leave an old checkout free to undo it.
        hosts = [] if any(order[Services].activate for order in orders) else record.layout.hosts
        notes = {host: Order(Manifest(note=True)) for host in hosts if host not in plan.unreached}
        steps = (*steps, Write("updating the manifests", notes)) if notes else steps
    return replace(plan, record=record, steps=steps, reverts=returning)


def with_buckets(record: Record, names: Iterable[str]) -> Record:
    return replace(record, layout=replace(record.layout, buckets=tuple(sorted(set(names)))))


def lost_buckets(project: Project, probe: Probe, readings: Mapping[Key, Reading]) -> list[Problem]:
    """Declared buckets that the tenant has had, and a node that serves does not list."""
    name, tenant = probe.name, project.spec.tenants.get(probe.name)
    declared = tenant.buckets if tenant else ()
    expected = known_buckets(probe.layout, project.lock.get(name)).intersection(declared)
    serving = [key for key, reading in readings.items() if reading.service == "read-write" and reading.report]
    if not (expected and serving):
        return []
    client = probe.clients[serving[0]]
    try:
        with client.attempt():
            listed = {each.findtext("Name") for each in parse_xml(client.fetch("GET", "/")).iter("Bucket")}
    except ProbeError as error:
        problem = f"its buckets could not be listed: {error}"
        return [Problem(name, problem, f"see `s3fleet logs {name}`", "unhealthy")]
    fix = f"`s3fleet deploy -t {name}` makes it again, empty; or remove it from the spec"
    return [Problem(name, bucket_gone(bucket), fix, "unhealthy") for bucket in sorted(expected - listed)]


def lost_witness(project: Project, probe: Probe, readings: Mapping[Key, Reading]) -> list[Problem]:
    had_one = PROBE_BUCKET in known_buckets(probe.layout, project.lock.get(probe.name))
    if not (had_one and any(reading.lacks_witness for reading in readings.values())):
        return []
    fix = f"check its drives and its objects; then `s3fleet deploy -t {probe.name}` leaves a new one"
    return [Problem(probe.name, _WITNESS_GONE, fix, "unhealthy")]


def late_access_faults(probe: Probe, tenant: Tenant, secrets: TenantSecrets) -> list[Problem]:
    """For servers that answered only after the plan was made. What no plan showed is not applied."""
    try:
        access = plan_provisioning(tenant, secrets, _read(probe, tenant, secrets))
    except ProbeError as error:
        problem = f"it serves now, but its buckets and users could not be read: {error}"
        return [Problem(tenant.name, problem, "run the command again", "unhealthy")]
    if access.changes and not access.problems:
        problem = "it answered only after the plan was made, and its buckets or users differ from the spec"
        return [Problem(tenant.name, problem, "run the command again", "unhealthy")]
    return list(access.problems)


def provision_access(probe: Probe, tenant: Tenant, secrets: TenantSecrets, standing: Record) -> list[str]:
    """Returns the buckets to miss if they go."""
    client, seen = probe.clients[probe.nodes[0]], []

    def attempt() -> None:
        seen.append(_read(probe, tenant, secrets, former_keys(standing, tenant, secrets)))
        steps = plan_provisioning(tenant, secrets, seen[-1])
        refuse_if(steps.problems)
        probe.admin.provision(client, steps, secrets)

    try:
        probe.patiently(attempt)
    except ProbeError:
        if seen:
            with suppress(ProbeError):  # the first fault is the one to report
                now, can = _read(probe, tenant, secrets), engine_named(tenant.engine).capabilities
                probe.admin.provision(client, undoing(seen[0], now, secrets, can), secrets)
        raise
    return [*tenant.buckets, *[PROBE_BUCKET] * probe.leave_witnesses()]
