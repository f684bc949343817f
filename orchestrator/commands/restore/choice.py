"""Which backup a restore uses. After a disaster, the timer goes on taking backups of what is left."""

from dataclasses import dataclass
from datetime import datetime

from orchestrator.backup.job import readable
from orchestrator.backup.repository import Repository
from orchestrator.commands.restore import notes
from orchestrator.copier.store import Store
from orchestrator.model import Json
from orchestrator.model.backup import Snapshot
from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.wording import listed
from orchestrator.phases import backups
from orchestrator.run import Run

BEGUN = "_begun"  # no bucket's name has an underscore


@dataclass(frozen=True)
class Restore:
    tenant: str
    source: str | None = None
    at: str | datetime | None = None
    buckets: tuple[str, ...] = ()
    prefix: str = ""
    overwrite: bool = False
    leave_behind: bool = False

    @property
    def identity(self) -> Json:
        return {"source": self.source or self.tenant, "asked": repr((self.at, self.buckets, self.prefix))}


def choose(run: Run, request: Restore, places: dict[str, Repository], target: Store) -> Snapshot:
    """The same command goes on with the same backup, though newer ones were taken of its half-done work."""
    source, begun = request.source or request.tenant, notes.read(target, BEGUN)
    is_resumed = begun.get("request") == request.identity and begun["id"] in places
    chosen = begun["id"] if is_resumed else backups.choose(run, source, list(places), request.at)
    snapshot = places[chosen].snapshot(chosen)
    if is_resumed:
        run.reporter.notice(
            f"Going on with the restore of {chosen}, which did not finish; --at chooses another."
        )
    elif request.at is None:
        _refuse_if_in_doubt(source, request.buckets, snapshot, places)
    fix = f"it has {listed(sorted(snapshot.buckets)) or 'none'}; --at chooses another backup"
    refuse_if(
        Problem("--bucket", f"backup {chosen} has no bucket {name}", fix, "not-found")
        for name in request.buckets
        if name not in snapshot.buckets
    )
    return snapshot


def _refuse_if_in_doubt(
    source: str, buckets: tuple[str, ...], newest: Snapshot, places: dict[str, Repository]
) -> None:
    def has_objects(each: Snapshot) -> bool:
        return any(each.buckets[name].objects for name in buckets or each.buckets if name in each.buckets)

    def last_with_objects(ids: list[str]) -> str | None:
        found = (each for i in reversed(ids) for each in readable(places[i], [i]))
        return next((each.id for each in found if has_objects(each)), None)

    if not has_objects(newest):
        if better := last_with_objects(list(places)):
            problem = f"its newest backup, {newest.id}, holds no object{' there' * bool(buckets)}"
            raise Refusal.at(source, problem, f"the last that does is --at {better}", "not-found")
    elif former := last_with_objects([each for each in places if each < newest.since]):
        problem = "it has backups from before it was made anew, and from after"
        raise Refusal.at(source, problem, f"choose --at {former} or --at {newest.id}", "usage")
