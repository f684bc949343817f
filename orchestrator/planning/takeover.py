"""Plans for putting s3fleet's service in an adopted server's place, and for giving that place back."""

from collections.abc import Mapping
from dataclasses import replace

from orchestrator.engines import engine_named
from orchestrator.model.errors import Problem
from orchestrator.model.generation import Instance
from orchestrator.model.layout import Layout
from orchestrator.model.observation import HostFacts, Observation
from orchestrator.model.orders import Certificate, Directories, Manifest, Order, Orders, Services, Takeover
from orchestrator.model.plan import Heal, Plan, Record, Step, Verify, Write
from orchestrator.model.results import Change
from orchestrator.model.secrets import TenantSecrets
from orchestrator.model.spec import EnvValue, Tenant
from orchestrator.planning.converge.host_setup import missing_programs
from orchestrator.planning.goals import Goal


def inheriting(tenant: Tenant, secrets: TenantSecrets) -> Tenant:
    """With what its vault keeps of an adopted server. What the spec says comes first."""
    if secrets.inherited is None:
        return tenant
    env = {name: EnvValue(text, secret=True) for name, text in secrets.inherited.env.items()}
    return replace(tenant, env={**env, **tenant.env}, tls=tenant.tls or secrets.inherited.tls)


def needs_shared_drives(layout: Layout, facts: Mapping[str, HostFacts]) -> bool:
    for host in layout.nodes if layout.drive_count > 1 else ():
        found = [facts[host].directories[path] for path in layout.slots(host)]
        if any(drive.on_root for drive in found) or len({drive.device for drive in found}) < len(found):
            return True
    return False


def consequences(layout: Layout, secrets: TenantSecrets, same_certificate: bool) -> list[str]:
    """What its clients will notice."""
    inherited, port, found = secrets.inherited, layout.ports["s3"], []
    assert inherited
    trust = "trust the CA bundle that `s3fleet credentials` names"
    if not inherited.had_tls:
        found.append(f"clients must switch to HTTPS, and {trust}: port {port} stops answering plain HTTP")
    elif not same_certificate:
        why = f" ({inherited.tls_fault})" if inherited.tls_fault else ""
        found.append(f"its certificate will be replaced{why}: clients must {trust}")
    if secrets.root != inherited.root:
        was_default = inherited.root.secret_key == "minioadmin"
        which = "default root credentials" if was_default else "root credentials"
        same_name = "; the access key stays" if secrets.root.access_key == inherited.root.access_key else ""
        found.append(f"the {which} will be replaced{same_name}: `s3fleet credentials` prints the new ones")
        found.append(
            "temporary credentials will stop working, and so will service accounts that an old release "
            "signed with the root secret key"
        )
    return found


def early_edits(instance: Instance, held: Layout) -> list[Problem]:
    """The old unit must be able to come back, so a takeover changes nothing that its data depends on."""
    tenant, layout, inherited = instance.tenant, instance.layout, instance.secrets.inherited
    assert held.origin and inherited
    edited = {
        "binary": any(build.sha256 != held.origin.sha256 for build in layout.builds.values()),
        "pools": layout.pools != held.pools or set(layout.nodes) != inherited.fingerprints.keys(),
        "env": any(
            tenant.env[name].text != inherited.env[name]
            for name in engine_named(tenant.engine).data_variables
            if name in inherited.env and name in tenant.env
        ),
    }
    fix = f"restore it and deploy, which takes over from {held.origin.unit}; then make that change"
    problem = "this cannot change until the adopted server has been taken over"
    return [
        Problem(tenant.where(key), problem, fix, "adoption") for key, changed in edited.items() if changed
    ]


def plan_takeover(goal: Goal, instance: Instance, observation: Observation) -> Plan:
    """The same steps from any state that an earlier attempt left, so that a rerun needs no journal."""
    layout, origin, inherited = instance.layout, instance.layout.origin, instance.secrets.inherited
    assert origin and inherited
    staging, switch, changes = Orders(), Orders(), []
    for (host, role), generation in goal.generations.items():
        slots, seen = layout.slots(host), observation.hosts[host].directories
        mounts = {directory: seen[directory].mount for directory in slots}
        staging.add(host, Directories(slots, mounts), Certificate(goal.tls), Services({role: generation}))
        switch.add(host, Services(activate={role: generation.id}, restart=(role,)))
    for host in layout.nodes:
        switch.add(host, Takeover(displace=origin.unit))
        program = instance.builds[host].label + " behind a front" * (host in instance.fronts)
        what = (
            f"take over from {origin.unit}: stop and disable it, then run {program} "
            f"as {origin.user} on port {layout.ports['s3']}, with the data in {', '.join(layout.slots(host))}"
        )
        changes.append(Change(host, what, "downtime", reversible=False))
    changes += [Change(host, "install and start the gateway") for host in layout.gateways]
    same_certificate = inherited.tls is not None and instance.tenant.tls == inherited.tls
    changes += [
        Change(None, what, "downtime", reversible=False)
        for what in consequences(layout, instance.secrets, same_certificate)
    ]
    steps: list[Step] = [Write("staging", staging), Write(f"taking over from {origin.unit}", switch)]
    # Recorded before the heal, which may be long: from here on, no rerun stops it or gives it back.
    settle = dict.fromkeys(layout.hosts, Order(Takeover(done=True)))
    steps += [Verify(final=True), Write("recording the takeover", settle)]
    if len(layout.nodes) > 1:  # they stop a moment apart, so some may have missed writes
        steps.append(Heal(after_restart=True))
    uploads = missing_programs(goal, observation)
    return Plan(goal.name, goal.record, tuple(changes), tuple(steps), uploads, live=True)


def plan_giving_back(name: str, record: Record, observation: Observation) -> Plan:
    """Puts the old unit back on the hosts that answer, and removes the tenant's services and marks there."""
    layout = record.layout
    assert layout.origin
    unit, orders, changes = layout.origin.unit, Orders(), []
    for host, installed in observation.installed(name).items():
        is_node = host in layout.nodes
        orders.add(host, Services(remove=tuple(installed.services)), Manifest(forget=True))
        if is_node:
            orders.add(host, Takeover(reinstate=unit))
        what = f"call the takeover off, and restore {unit}" if is_node else "remove its services"
        changes.append(Change(host, what, "downtime" if installed.services else "none"))
    steps = (Write(f"restoring {unit}", orders),) if orders else ()
    unreached = frozenset(observation.missing(layout.hosts))
    return Plan(name, record, tuple(changes), steps, live=True, unreached=unreached)
