"""Brings back the users, keys and policies that a tenant's clients made. The spec's own are the vault's."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from orchestrator.backup.job import readable
from orchestrator.backup.repository import Repository
from orchestrator.commands.restore import notes
from orchestrator.engines import engine_named
from orchestrator.engines.admin import Identities
from orchestrator.model import Json
from orchestrator.model.backup import Snapshot
from orchestrator.model.errors import FleetError
from orchestrator.phases.backups import LiveTenant, life_of, live_tenant
from orchestrator.run import Run
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError

_RESTORED = "_keys"  # a note


@dataclass
class IdentityPlan:
    saved: Json = field(default_factory=dict)
    present: Json = field(default_factory=dict)
    lacking: dict[str, int] = field(default_factory=dict)  # by kind
    revoked: set[str] = field(default_factory=set)  # of those
    lost: int = 0  # keys that only another engine can hold


def _read(repository: Repository, snapshot: Snapshot) -> Json:
    return dict(json.loads(b"".join(repository.lines(snapshot.identities))))


def _later_states(run: Run, name: str, snapshot: Snapshot, places: dict[str, Repository]) -> Iterator[Json]:
    """The tenant that was backed up, as it was last seen, and as it is now if it still answers."""
    later = (s for i in reversed(places) if i > snapshot.id for s in readable(places[i], [i]))
    if newest := next((each for each in later if each.life == snapshot.life and each.identities), None):
        yield _read(places[newest.id], newest)
    if name in run.project.lock and life_of(run.project.lock[name]) == snapshot.life:
        try:
            with live_tenant(run, name) as live:
                yield live.source.identities()
        except (ProbeError, FleetError):
            run.reporter.warn(
                f"{name} does not answer, so keys that it revoked after its last backup come back."
            )


def plan_identities(
    run: Run, name: str, snapshot: Snapshot, places: dict[str, Repository], target: LiveTenant
) -> IdentityPlan:
    if not snapshot.identities:
        return IdentityPlan()
    saved, secrets = _read(places[snapshot.id], snapshot), target.served.secrets
    rules: Identities = engine_named(snapshot.engine).identities()
    if absent := sorted(set(rules.labels(saved).values()) - {"", *secrets.users}):
        users = f"{name} had the users {', '.join(absent)}, which {target.source.store.name} does not declare"
        run.reporter.warn(f"{users}. Only the spec makes those, with keys from the vault.")
    keys = rules.keys(saved)
    if snapshot.engine != target.served.layout.engine:
        return IdentityPlan(lost=len(keys))
    present = target.source.identities()
    plan = IdentityPlan(saved, present, rules.lacking(saved, present, secrets))
    if coming := keys.keys() - rules.keys(present).keys():
        for state in map(rules.keys, _later_states(run, name, snapshot, places)):
            plan.revoked |= {key for key in coming if not keys[key].holds_in(state.get(key))}
        had = set(notes.read(target.source.store, _RESTORED).get("keys", ()))
        plan.revoked |= {key for key in coming if secrets.mask(key) in had}  # so it was deleted here
        vault = run.project.vault.load(name)
        if vault and snapshot.life.startswith(vault.id):  # a rotation ends the accounts of the old key
            retired = rules.labels(saved).keys() - {each.access_key for each in vault.users.values()}
            plan.revoked |= {key for key in coming if keys[key].parent in retired}
    return plan


def restore_identities(plan: IdentityPlan, target: LiveTenant, client: Client) -> None:
    store, secrets = target.source.store, target.served.secrets
    rules = engine_named(target.served.layout.engine).identities()
    if plan.lacking:
        with client.attempt(f"{store.name}: users"):
            rules.restore(client, plan.saved, plan.present, plan.revoked, secrets)
    if plan.saved and (masks := set(map(secrets.mask, rules.keys(plan.saved)))):
        notes.write(
            store, _RESTORED, {"keys": sorted(masks.union(notes.read(store, _RESTORED).get("keys", ())))}
        )
