"""`recover`: rebuilds lost vault files from what the hosts and servers hold. Changes no host."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from orchestrator.engines import engine_named
from orchestrator.model.errors import Faults, Problem, Refusal, refuse_if
from orchestrator.model.generation import Generation
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Installed, Observation
from orchestrator.model.paths import EDGE, SERVER
from orchestrator.model.provisioning import METRICS, user_title
from orchestrator.model.results import Result, TenantRecovery
from orchestrator.model.secrets import HeldSecrets, SecretPlaces, TenantSecrets, joined_trust
from orchestrator.model.spec import SuppliedTls
from orchestrator.model.wording import listed
from orchestrator.phases.clients import probe_for
from orchestrator.phases.edge import silent_edges
from orchestrator.phases.observe import observe_for_change
from orchestrator.planning import recovery
from orchestrator.planning.encryption import in_force
from orchestrator.run import Run
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError
from orchestrator.state import generate
from orchestrator.tls.certificates import is_generated

T = TypeVar("T")
_ANYWAY = "or add --accept-loss to go without"


@dataclass(frozen=True)
class Recover:
    tenant: str | None = None  # None means every one whose file is missing, and the edge
    accept_loss: bool = False


def recover(run: Run, request: Recover) -> Result[TenantRecovery]:
    project, name = run.project, request.tenant
    project.claim_folder()
    if name and name != EDGE:
        project.require(name)
    if name and project.vault.has(name):
        raise Refusal(_in_the_way(run, name))
    try:
        project.vault.check_can_save()
    except Refusal as refusal:
        fix = f"if the passphrase is lost for good, move {project.vault.folder.name}/ away"
        raise Refusal(*(replace(each, fix=f"{each.fix}; {fix}") for each in refusal.problems)) from None
    known = [name] if name else [*project.known_tenants(()), EDGE]
    names = [each for each in known if not project.vault.has(each)]
    seen = observe_for_change(run, [each for each in names if each != EDGE]) if names else Observation()
    if not name:  # the others are new, and their first deploy makes their secrets
        locked = {*project.lock, *[EDGE] * bool(project.locked_edge and project.locked_edge.layout.hosts)}
        doubtful = bool(seen.unreachable) and not project.lock
        names = [each for each in names if each in locked or seen.newest(each) or (doubtful and each != EDGE)]
    result, faults = run.reporter.so_far(Result[TenantRecovery]()), Faults()
    for each in names:
        run.reporter.step("reading its secrets", each)
        with faults.of(each):
            rebuild = _rebuild_edge if each == EDGE else _rebuild
            secrets, report = rebuild(run, each, seen.seen_by(each), request.accept_loss)
            project.vault.save(each, secrets)
            result.tenants[each] = report
    faults.refuse_if_all(names)
    run.reporter.fail(*faults.problems)
    return result


def _in_the_way(run: Run, name: str) -> Problem:
    where = str(run.project.vault.path(name))
    try:
        run.project.vault.load(name)
    except Refusal as refusal:  # perhaps only for a mistyped passphrase
        fault = refusal.problems[0]
        fix = f"{fault.fix}; if it is lost for good, move it away and run this again"
        return replace(fault, problem=f"{fault.problem}, and no vault file is ever overwritten", fix=fix)
    fix = "if it is stale and the newest is lost for good, move it away and run this again"
    return Problem(where, "it still opens, so it is left as it is", fix, "conflict")


def _rebuild_edge(
    run: Run, name: str, seen: Observation, accept_loss: bool
) -> tuple[TenantSecrets, TenantRecovery]:
    """It keeps its key, which every route's certificate needs until that tenant is next deployed."""
    newest, locked = seen.newest(EDGE), run.project.locked_edge
    if not (layout := newest.layout if newest else locked and locked.layout):
        refuse_if(seen.unreachable[host] for host in silent_edges(run, seen))
        raise Refusal.at("the edge", "it is not deployed", "run `s3fleet deploy`", "not-deployed")
    secrets = replace(generate.new_secrets(run.project.spec.name, "edge", run.now), id=layout.id)
    answers = run.connections.hosts.held_secrets(EDGE, dict.fromkeys(seen.members(EDGE), SecretPlaces()))
    report = TenantRecovery(
        lost=["its metrics token: after the next deploy, run `s3fleet metrics-config` again"]
    )
    if key := next((held.server_key for held in answers.replies.values() if held.server_key), None):
        secrets = replace(secrets, server_key=key)
        report.recovered.append("its certificates' key")
    elif silent := [
        *(seen.unreachable[host] for host in silent_edges(run, seen)),
        *answers.problems.values(),
    ]:
        refuse_if(replace(each, fix=f"{each.fix}; {_ANYWAY} it") for each in silent if not accept_loss)
        report.lost.append("its certificates' key: reinstall its silent hosts before they serve again")
    if not ((edge := run.project.spec.edge) and (edge.tls or edge.acme)):
        report.lost.append("its CA: once a published tenant is deployed, its clients need the new bundle")
    return secrets, report


@dataclass
class _Search:
    """One tenant's secrets, as far as they have been found."""

    run: Run
    name: str
    seen: Observation
    newest: Installed
    secrets: TenantSecrets
    generations: Mapping[str, Generation]  # what each node runs, or would start with
    held: Mapping[str, HeldSecrets]  # by each host that answered
    report: TenantRecovery = field(default_factory=TenantRecovery)
    obstacles: list[Problem] = field(default_factory=list)  # for which more could be found another time

    @property
    def servers(self) -> list[str]:
        """Those with the root keys that most have come first, should a rotation have been cut short."""
        roots = {
            host: each.anchors.get(recovery.ROOT_KEYS)
            for host, each in self.generations.items()
            if host in self.held and self.held[host].env
        }
        counts = Counter(roots.values())
        return sorted(roots, key=lambda host: -counts[roots[host]])

    def ask(self, what: str, question: Callable[[str, Client], T]) -> T | None:
        """The first answer from any node, to the root keys that are known so far."""
        clients = probe_for(self.run, self.name, self.newest.layout, self.secrets, self.seen).clients
        fault = "its services were removed"
        for host in self.servers:
            try:
                return question(host, clients[host, SERVER])
            except ProbeError as error:
                fault = str(error)
        problem = f"{what} cannot be read from its servers: {fault}"
        fix = f"have it serve again, as with `s3fleet start {self.name}`; {_ANYWAY}"
        self.obstacles.append(Problem(self.name, problem, fix, "unhealthy"))
        return None


def _rebuild(
    run: Run, name: str, seen: Observation, accept_loss: bool
) -> tuple[TenantSecrets, TenantRecovery]:
    locked = run.project.lock.get(name)
    if locked and locked.deployment_id and not seen.newest(name) and not seen.missing(locked.hosts):
        return _start_afresh(run, name, locked, accept_loss)
    search = _read_hosts(run, name, seen)
    source = _find_root(search)
    _find_users(search, has_root=bool(source))
    _find_backup_key(search)
    _find_encryption_key(search)
    _keep_certificate(search)
    _keep_derived(search, source)  # last, since it depends on all the keys
    refuse_if([] if accept_loss else search.obstacles)
    return search.secrets, search.report


def _start_afresh(
    run: Run, name: str, locked: Layout, accept_loss: bool
) -> tuple[TenantSecrets, TenantRecovery]:
    """Its hosts were reinstalled too. Its drives serve under new keys, unless their data needs the old."""
    bound = locked.encryption or locked.origin or engine_named(locked.engine).recovery().NODE_KEY_FILE
    if bound or not accept_loss:
        fix = "restore the vault file from version control or a backup"
        fix += ", since its data depends on them" if bound else f"; {_ANYWAY} them"
        raise Refusal.at(
            name, "its hosts have lost its secrets too, and its drives are untouched", fix, "unsafe"
        )
    secrets = replace(generate.new_secrets(run.project.spec.name, name, run.now), id=locked.id)
    return secrets, TenantRecovery(lost=[f"every key and the CA: `s3fleet heal {name}` sets new ones"])


def _read_hosts(run: Run, name: str, seen: Observation) -> _Search:
    newest, locked = seen.newest(name), run.project.lock.get(name)
    if newest is None:
        refuse_if(
            seen.unreachable[h] for h in (locked.hosts if locked else seen.unreachable) if h not in seen.hosts
        )
        fix = f"if it was never deployed, `s3fleet destroy {name} --purge-data` forgets it"
        raise Refusal.at(name, "no host has it, so there is nothing to rebuild from", fix, "not-deployed")
    if newest.layout.awaits_takeover:
        fix = f"call it off with `s3fleet destroy {name}`, and adopt the server again"
        raise Refusal.at(name, "its takeover was cut short", fix, "wrong-state")
    layout, members = newest.layout, seen.members(name)
    generations = {
        host: generation
        for host, found in members.items()
        if found.server
        and (generation := found.server.generation(found.server.running or found.server.active))
    }
    asked, key_file = {}, engine_named(layout.engine).recovery().NODE_KEY_FILE
    for host in (host for host in layout.nodes if host in seen.hosts):
        drive = seen.directory(host, first := next(iter(layout.slots(host))))
        is_its_own = (
            drive
            and drive.mark
            and (drive.mark.id, drive.mark.slot) == (layout.id, layout.slots(host)[first])
        )
        generation_id = generations[host].id if host in generations else None
        asked[host] = SecretPlaces(generation_id, (first, key_file) if key_file and is_its_own else None)
    answers = run.connections.platforms.of(layout).held_secrets(name, asked)
    fresh = generate.new_secrets(run.project.spec.name, name, run.now)
    secrets = recovery.succeeding(fresh, seen.installed(name).values(), layout.id)
    search = _Search(run, name, seen, newest, secrets, generations, answers.replies)
    silent = {**{host: seen.unreachable[host] for host in seen.missing(layout.nodes)}, **answers.problems}
    search.obstacles += (replace(each, fix=f"{each.fix}; {_ANYWAY} it") for each in silent.values())
    return search


def _find_root(search: _Search) -> str | None:
    """Returns the node that had them."""
    reader = engine_named(search.newest.layout.engine).recovery()
    found = search.ask("its root keys", lambda host, client: (host, reader.root(search.held[host], client)))
    if found is None:
        search.report.lost.append("the root keys: the next deploy sets new ones, which is an outage")
        return None
    search.secrets = replace(search.secrets, root=found[1])
    search.report.recovered.append("the root keys")
    return found[0]


def _find_users(search: _Search, has_root: bool) -> None:
    reader = engine_named(search.newest.layout.engine).recovery()
    found = search.ask("its users' keys", lambda _, client: reader.users(client)) if has_root else None
    users, doubtful = recovery.sole_keys(found or ())
    metrics = users.pop(METRICS, search.secrets.metrics)
    search.secrets = replace(search.secrets, users=users, metrics=metrics)
    search.report.recovered += [f"the keys of {user_title(label)}" for label in users]
    tenant = search.run.project.spec.tenants.get(search.name)
    deployed = {each.user for each in search.newest.exposures if each.kind == "user"}
    expected = {*deployed, *doubtful, *(tenant.users if tenant and found is None else ())}
    for label in sorted(expected - {METRICS, *users}):
        search.report.lost.append(f"the keys of {user_title(label)}: the next deploy replaces them")
    if found is None or METRICS in doubtful:
        search.report.lost.append(
            "the metrics token: after the next deploy, run `s3fleet metrics-config` again"
        )
    else:
        search.report.recovered.append("the metrics token")


def _find_backup_key(search: _Search) -> None:
    on_hosts = next((each.backup for each in search.held.values() if each.backup), None)
    if key := on_hosts or search.run.project.vault.kept_backup_key(search.name):
        search.secrets = replace(search.secrets, backup=key)
        search.report.recovered.append(f"the key of its backups in store {key.stores[0]}")
    elif search.newest.layout.rclone:  # so it has had backups
        fix = f"restore the vault file from version control or a backup; {_ANYWAY} its backups"
        search.obstacles.append(Problem(search.name, "no host has its backup key", fix, "unsafe"))
        search.report.lost.append(
            "the backup key, which no host has: its backups so far cannot be read, and new ones get a new key"
        )


def _find_encryption_key(search: _Search) -> None:
    layout = search.newest.layout
    if not in_force(search.name, layout, search.seen):
        return
    if key := recovery.encryption_key(layout, search.held.values()):
        search.secrets = replace(search.secrets, encryption_key=key)
        search.report.recovered.append("its encryption key")
    else:
        fix = f"restore the vault file from version control or a backup; {_ANYWAY} the data"
        search.obstacles.append(Problem(search.name, "no host has its encryption key", fix, "unsafe"))
        search.report.lost.append("the encryption key: it cannot be deployed again, only purged and restored")


def _keep_certificate(search: _Search) -> None:
    """The old CA stays in the clients' bundle until the new one is deployed, as in a rotation."""
    spec, newest, secrets = search.run.project.spec, search.newest, search.secrets
    tenant, kept = spec.tenants.get(search.name), None
    supplied = bool(tenant and tenant.tls)
    engine = engine_named(newest.layout.engine)
    if newest.layout.origin and search.servers:
        held, served = (
            search.held[host := search.servers[0]],
            search.seen.members(search.name)[host].certificate,
        )
        if served and held.server_key and not (supplied or is_generated(served, spec.name)):
            kept = SuppliedTls(served, held.server_key, newest.trust)
        env = recovery.secret_env(held, search.generations[host])
        given = [
            *(tenant.env if tenant else ()),
            *[engine.key_variable] * newest.layout.server_has_key,
        ]
        env = {name: text for name, text in env.items() if name not in given}
        inherited = engine.recovery().inheritance(held, secrets.root, env)
        secrets = replace(secrets, inherited=replace(inherited, tls=kept))
        what = [*inherited.env, *["its certificate"] * bool(kept)]
        search.report.recovered += [f"what it was adopted with: {', '.join(what)}"] * bool(what)
    elif newest.layout.origin:
        search.report.lost.append("the secret variables and the certificate that it was adopted with")
    if not (supplied or kept):
        old = joined_trust(*(found.trust for found in search.seen.members(search.name).values()))
        secrets = replace(secrets, retired_authorities=old, rotating=("ca",))
        search.report.lost.append("the CA's key: give its clients the new bundle, and then deploy")
    search.secrets = secrets


def _keep_derived(search: _Search, source: str | None) -> None:
    """The salt never leaves the controller, so what was made from it is kept in its place."""
    layout, fresh, servers = search.newest.layout, search.secrets, search.servers
    engine = engine_named(layout.engine)
    reader, kept, strangers = engine.recovery(), dict[str, str](), []
    for host in layout.nodes:
        own = reader.identity(search.held.get(host, HeldSecrets()), host, fresh)
        kept |= own or {}
        strangers += [host] * (own is None)
    if strangers:
        problem = f"the node keys of {listed(strangers)} are not on hand"
        if (
            engine.tolerance(
                layout, [(host, path) for host in strangers for path in layout.slots(host)]
            ).reads
            < 0
        ):
            fix = "bring their hosts back, or restore the vault file from version control or a backup"
            raise Refusal.at(search.name, f"{problem}, and its data depends on them", fix, "unsafe")
        search.report.lost.append(f"the node key of {strangers[0]}: `s3fleet heal` has it join as a new node")
    pairs = [(search.held[host], search.generations[host]) for host in reversed(servers)]
    kept |= recovery.masks(fresh, pairs, search.seen.members(search.name).values())
    if source:
        kept |= reader.derived(search.held[source], fresh)
        kept[fresh.mask_keys(fresh.root)] = search.generations[source].anchors[recovery.ROOT_KEYS]
        search.report.recovered.append("its servers' own secrets")
    search.secrets = replace(fresh, recovered=kept)
