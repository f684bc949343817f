"""`smoke`: S3 checks on every node and gateway, as a client with the tenant's credentials sees them."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from orchestrator.engines import engine_named
from orchestrator.model.capabilities import Capabilities
from orchestrator.model.errors import Faults, FleetError, Problem, Refusal
from orchestrator.model.keys import Keys
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.paths import GATEWAY, SERVER
from orchestrator.model.results import Check, Result, TenantSmoke
from orchestrator.model.secrets import TenantSecrets
from orchestrator.model.wording import merged
from orchestrator.phases.certificates import expiry_warnings
from orchestrator.phases.clients import clients_for, served_region
from orchestrator.phases.edge import Edge, public_probe, read_edge, warn_if_unresolved
from orchestrator.phases.in_use import in_use, observe_if_unsure
from orchestrator.phases.observe import layout_of, observe, unreachable_hosts
from orchestrator.phases.secrets import as_served, stored_secrets
from orchestrator.planning.checks.tenants import is_unguarded
from orchestrator.planning.generations import Key
from orchestrator.probes.public import PublicProbe
from orchestrator.probes.smoke.access import check_access, check_console
from orchestrator.probes.smoke.operations import check_endpoint, check_old_encrypted
from orchestrator.probes.smoke.run import Series, failures
from orchestrator.project import Project
from orchestrator.run import Run, Selection
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError
from orchestrator.threads import in_parallel

_ENDPOINTS_AT_ONCE = 4  # of one tenant; each holds a multipart upload in memory
_EDGE = "edge"  # among the roles
_WRONG_REGION = "AuthorizationHeaderMalformed"


@dataclass
class _Subject:
    name: str
    secrets: TenantSecrets | None = None
    stranger: Keys | None = None
    unguarded: bool = False
    layout: Layout | None = None
    clients: dict[Key, Client] = field(default_factory=dict)
    checks: dict[Key, list[Check]] = field(default_factory=dict)
    obstacles: list[Problem] = field(default_factory=list)  # why it could not be checked, or not wholly
    public: PublicProbe | None = None
    state: str | None = None  # set when it is not meant to be running

    @property
    def connected(self) -> list[Key]:
        """The first check on each endpoint is the handshake."""
        return [key for key, checks in self.checks.items() if key[1] != _EDGE and not checks[0].failure]

    @property
    def has_silent_port(self) -> bool:
        """Whether none of its nodes answers, or none of its gateways."""
        return bool({role for _, role in self.checks} - {role for _, role in self.connected} - {_EDGE})

    @property
    def signs_for_another_region(self) -> bool:
        return any(_WRONG_REGION in (c.failure or "") for checks in self.checks.values() for c in checks)

    def rest(self, state: str) -> None:
        fix = f"start {self.name}" if state == "stopped" else f"deploy -t {self.name}"
        self.state = state
        problem = f"it is {state.replace('-', ' ')}"
        self.obstacles = [Problem(self.name, problem, f"run `s3fleet {fix}`", "wrong-state")]


def smoke(run: Run, request: Selection) -> Result[TenantSmoke]:
    names = run.project.select(request.tenants)
    faults, prepared = Faults(), {}
    run.reporter.fail(*run.project.unread(request.tenants).problems)
    edge = read_edge(run) if any(run.project.spec.tenants[name].publish for name in names) else None
    for name in names:
        with faults.of(name):
            run.project.vault.load(name)
    observation = observe_if_unsure(run, [name for name in names if name not in faults])
    for name in [name for name in names if name not in faults]:
        with faults.of(name):
            prepared[name] = _prepare(run, name, observation, edge)
    faults.refuse_if_all(names)
    subjects = _checked(run, [prepared.get(name) or _Subject(name, obstacles=faults[name]) for name in names])
    puzzling = [each for each in subjects.values() if each.has_silent_port or each.signs_for_another_region]
    subjects |= _ask_hosts(run, puzzling, edge)
    warn_if_unresolved(run, [each.public.public.name for each in subjects.values() if each.public])
    return Result({name: _report(run, subject) for name, subject in subjects.items()})


def _checked(run: Run, subjects: list[_Subject]) -> dict[str, _Subject]:
    in_parallel(lambda subject: _check(run, subject), subjects, run.connections.forks)
    return {subject.name: subject for subject in subjects}


def _prepare(run: Run, name: str, observation: Observation, edge: Edge | None) -> _Subject:
    observation = observation.seen_by(name)
    stored = stored_secrets(run.project, name, observation)
    subject = _Subject(name, stored and as_served(stored, name, observation))
    layout = layout_of(run.project, name, observation)
    if layout is None or subject.secrets is None:
        missing = unreachable_hosts(run, name, observation, following_spec=False) if subject.secrets else []
        subject.obstacles = [observation.unreachable[host] for host in missing]
        if not missing:
            subject.rest("not-deployed")
        return subject
    try:
        access = in_use(run, name, observation).as_root
    except Refusal as error:  # one tenant's expired certificate must not hide the others' results
        subject.obstacles = list(error.problems)
        return subject
    subject.layout = layout
    subject.clients = clients_for(run.connections, layout, access)
    if edge and (tenant := run.project.spec.tenants[name]).publish:
        subject.public = public_probe(
            run, name, edge.publishing(tenant), edge.hosts, subject.secrets, access.region
        )
    subject.unguarded = is_unguarded(run.project.spec.tenants[name], layout)
    subject.stranger = _stranger(run, name, subject.secrets.root)
    subject.obstacles = [
        Problem(f"{name} on {host}", "the host is not in the inventory", "put it back there", "inventory")
        for host in layout.hosts
        if host not in run.connections.inventory.hosts
    ]
    return subject


def _stranger(run: Run, name: str, own: Keys) -> Keys | None:
    """The next tenant's root keys, so that each tenant's are tried somewhere."""
    for other in sorted(run.project.spec.tenants.keys() - {name}, key=lambda other: (other < name, other)):
        with suppress(FleetError):  # a tenant that was not chosen must not stop the run
            if secrets := run.project.vault.load(other):
                if secrets.root != own:
                    return secrets.root
                pair = " and ".join(sorted((name, other)))
                run.reporter.warn(f"{pair} have the same root keys, so each can read the other's data.")
    return None


def _check(run: Run, subject: _Subject) -> None:
    if not subject.clients or subject.secrets is None:
        return
    name, clients = subject.name, subject.clients
    run.reporter.step("Checking S3", name)
    tenant = run.project.spec.tenants[name]
    can = engine_named(tenant.engine).capabilities
    results = in_parallel(
        lambda c: check_endpoint(c, subject.stranger, can, tenant.domain, subject.unguarded),
        clients.values(),
        _ENDPOINTS_AT_ONCE,
    )
    subject.checks = dict(zip(clients, results, strict=True))
    for host, role in subject.connected:
        if role == SERVER and subject.layout and "console" in subject.layout.ports:
            subject.checks[host, role] += _console_checks(run, subject.layout, clients[host, role])
        if role == SERVER and subject.layout and subject.layout.encryption:
            subject.checks[host, role] += check_old_encrypted(clients[host, role], subject.layout.encryption)
    # Every node applies the same grants, so they are checked once, where clients come in.
    if entrance := min(subject.connected, key=lambda key: key[1] != GATEWAY, default=None):
        client = clients[entrance]
        subject.checks[entrance] += check_access(
            run.connections.network, client.endpoint, client.access, tenant, subject.secrets
        )
        with suppress(ProbeError):
            for warning in expiry_warnings(run, name, client.served_certificate(), subject.secrets):
                run.reporter.warn(warning)
    for host in subject.public.clients if subject.public else ():
        subject.checks[host, _EDGE] = _edge_checks(subject, host, can)
    ok = not (subject.obstacles or any(c.failure for checks in subject.checks.values() for c in checks))
    run.reporter.finished("passed" if ok else "failed", name, ok)


def _edge_checks(subject: _Subject, host: str, can: Capabilities) -> list[Check]:
    assert subject.public
    client = subject.public.clients[host]
    series = Series(client)
    if subject.public.public.access == "open":
        series.checks = check_endpoint(client, subject.stranger, can, unguarded=subject.unguarded)
    else:
        series.check("certificate", client.served_certificate)
    series.cut_off = "no verified connection" if series.checks[0].failure else None
    for name, check in subject.public.checks(client).items():
        series.check(name, check)
    return series.checks


def _console_checks(run: Run, layout: Layout, node: Client) -> list[Check]:
    at = replace(node.endpoint, port=layout.ports["console"])
    bound = layout.origin.console_listen.get(at.host) if layout.origin else None
    elsewhere = bound not in (None, "0.0.0.0", "::", at.address)
    skip = f"it listens only on {bound}" if elsewhere else None
    return check_console(run.connections.network.client(at, node.access), skip)


def _ask_hosts(run: Run, puzzling: list[_Subject], edge: Edge | None) -> dict[str, _Subject]:
    """Only they know whether a tenant was stopped, or has yet to take the locked ports or the spec's region.

    Returns those that were checked again as they run. Without SSH, the failed checks speak alone.
    """
    try:
        observation = observe(run, [subject.name for subject in puzzling]) if puzzling else Observation()
        elsewhere = []
        for subject in puzzling:
            name, state = subject.name, observation.state(subject.name)
            missing = unreachable_hosts(run, name, observation, following_spec=False)
            if state == "active" and (behind := _behind(run.project, name, observation)):
                run.reporter.warn(
                    f"{name} is checked {behind}. What `credentials` gives works only after "
                    f"`s3fleet deploy -t {name}`."
                )
                elsewhere.append(_prepare(run, name, observation, edge))
            elif not subject.connected and state != "active" and (state or not missing):
                subject.rest("stopped" if state == "stopped" else "not-deployed")
    except FleetError:
        return {}
    return _checked(run, elsewhere)


def _behind(project: Project, name: str, observation: Observation) -> str | None:
    locked, deployed = project.lock.get(name), observation.newest(name)
    if locked and deployed and locked.ports != deployed.layout.ports:
        return "on its deployed ports, not the locked ones"
    region = served_region(project, name, observation)
    if region != project.spec.tenants[name].region:
        return f"in its deployed region {region}, not the spec's"
    return None


def _report(run: Run, subject: _Subject) -> TenantSmoke:
    name, problems = subject.name, list(subject.obstacles)
    checks = {} if subject.state else subject.checks
    fix = f"see `s3fleet status -t {name}` and `s3fleet plan -t {name}`"
    for (host, role), found in checks.items():
        front = f" {subject.layout.platform.gateway}" if subject.layout and role == GATEWAY else ""
        front = " at the edge" if role == _EDGE else front
        problems += failures(f"{name}{front} on {host}", found, fix)
    run.reporter.fail(*merged(problems))
    return TenantSmoke(
        ok=not problems,
        checks=[replace(c, host=host, role=role) for (host, role), found in checks.items() for c in found],
        topology=run.project.spec.tenants[name].topology,
        state=subject.state,
        reason="; ".join(map(str, subject.obstacles)) or None,
        tunnelled=any(client.tunnelled for client in subject.clients.values()),
    )
