"""Keeps a move from undoing overwrites.

Without versioning, a write during a move goes to another pool, and the old object stays where it was.
When its turn comes, the server moves that over the new one. So the new one is copied aside at once, and
put back then.
"""

from collections.abc import Sequence

from orchestrator.model.stored import Happening
from orchestrator.probes.drive_search import Search
from orchestrator.probes.probe import Probe
from orchestrator.state.move_record import DELETED, MoveRecord, Overwrite
from orchestrator.threads import in_parallel

_UNKEPT = "it does not keep spare copies"


def tend(probe: Probe, record: MoveRecord, search: Search, names: Sequence[str]) -> None:
    """Saves or restores each, and forgets those that are out of danger."""
    keys, overwrites = probe.path_keys, record.overwrites(names)
    if not overwrites:
        return
    found = search.inspect(each.name for each in overwrites)

    def tended(each: Overwrite) -> Overwrite | None:
        copies = [version for version in found.get(each.name, ()) if version.id == "null"]
        if not each.at:
            return None
        if each.saved == DELETED:
            # DeleteObjects takes a key from one pool only, which uncovers the old object.
            if not copies or copies[0].deleted:
                return None
            if copies[0].modified < each.at:
                probe.ask(lambda client: keys.delete_again(client, each.name), "it does not delete")
            return each._replace(undone=False)
        if not copies or copies[0].deleted:  # its delete may be yet to be heard
            return each._replace(undone=True)
        current = copies[0]
        if current.modified < each.at:
            back = each.saved and probe.ask(lambda c: keys.restore_spare(c, each.name, each.saved), _UNKEPT)
            return each._replace(undone=not back)
        if len(copies) == 1:
            return None
        if each.saved != current.modified:
            saved = probe.ask(lambda c: keys.save_spare(c, each.name, current.modified), _UNKEPT)
            each = each._replace(at=max(each.at, current.modified), saved=current.modified * saved)
        return each._replace(undone=False)

    for before, after in zip(overwrites, in_parallel(tended, overwrites, limit=8), strict=True):
        if before.saved == DELETED:  # the old object may have been listed again
            record.hear(Happening("deleted", before.name, "null", before.at))
        if not after:
            release(probe, record, before.name)
        elif after != before:
            record.update_overwrite(after)
    record.save()


def release(probe: Probe, record: MoveRecord, name: str) -> None:
    probe.ask(lambda client: probe.path_keys.discard_spare(client, name), _UNKEPT)
    record.forget_overwrite(name)
