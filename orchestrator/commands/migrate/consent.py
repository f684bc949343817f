"""Tells the operator what a migration would do and lose, and stops unless they agree."""

from orchestrator.commands.migrate.migration import Migration
from orchestrator.model.errors import Problem
from orchestrator.model.migration import Tally
from orchestrator.model.wording import format_size, plural
from orchestrator.phases.consent import ask
from orchestrator.planning.migration import LOSSES

TO_COPY = ("new", "differs", "newer")

_NAMED = 3
_FINDINGS = {
    "new": "to copy",
    "same": "already there",
    "differs": "to replace, as they differ",
    "newer": "to replace, though the destination's are newer",
    "only_at_destination": "only at the destination, and kept",
    "expired": "expired at the source, and not copied",
    "failed": "could not be examined",
}


def _examples(tally: Tally) -> str:
    named = tally.examples[:_NAMED]
    more = ", ..." if tally.count > len(named) else ""
    return ", ".join(name if name.isprintable() else repr(name) for name in named) + more


def some(tally: Tally) -> str:
    return f"{plural(tally.count, 'object')} ({_examples(tally)})"


def show_findings(migration: Migration) -> None:
    whole = migration.counts["source"]
    held = f"{plural(whole.count, 'object')}, {format_size(whole.bytes)}"
    buckets = plural(len(migration.buckets), "bucket")
    lines = [f"From {migration.copier.source.name} to {migration.tenant.name}: {held}, in {buckets}"]
    if migration.missing_buckets:
        lines.append(f"  buckets to create: {', '.join(migration.missing_buckets)}")
    for name, words in _FINDINGS.items():
        if (tally := migration.counts[name]).count:
            named = "" if name in ("new", "same") else f" ({_examples(tally)})"
            lines.append(f"  {words}: {tally.count}, {format_size(tally.bytes)}{named}")
    if migration.left_behind:
        lines.append("Left behind (-v names every object):")
        for name, words in LOSSES.items():
            if name in migration.left_behind:
                tally = migration.left_behind[name]
                lines.append(f"  {words}: {tally.count} ({_examples(tally)})")
    searched = migration.search is not None and not migration.search.unread()
    if not searched and (not migration.source_can or migration.source_can.keys_are_paths):
        lines.append(
            "Not seen: any key `a/b` that the source hides behind an object `a`, even a deleted one. "
            "Not all of its drives can be searched."
        )
    migration.reporter.notice("\n".join(lines))


def get_consent(migration: Migration, leave_behind: bool, overwrite: bool) -> None:
    name, newer, grave = migration.tenant.name, migration.counts["newer"], []
    if migration.left_behind and not leave_behind:
        kinds = ", ".join(kind.replace("_", " ") for kind in LOSSES if kind in migration.left_behind)
        problem = f"this would leave behind: {kinds}"
        grave.append(Problem(migration.copier.source.name, problem, "add --leave-behind", "consent"))
    if newer.count and not overwrite:
        problem = f"it has other bytes, written later than the source's, in {some(newer)}"
        grave.append(Problem(name, problem, "save what you need of them, then add --overwrite", "consent"))
    writes = migration.missing_buckets or any(migration.counts[verdict].count for verdict in TO_COPY)
    if writes or grave:
        question = "Go ahead, with the losses above?" if grave else "Go ahead?"
        doing = f"write to {name}" if writes else None
        ask(migration.reporter, "migrate", question, name if grave else None, grave, doing)
