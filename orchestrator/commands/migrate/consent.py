"""Tells the operator what a migration would do and lose, and stops unless they agree."""

from orchestrator.commands.migrate.run import Run
from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.migration import Tally
from orchestrator.model.units import format_size, plural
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


def show_findings(run: Run, may_hide_keys: bool) -> None:
    whole = run.counts["source"]
    held = f"{plural(whole.count, 'object')}, {format_size(whole.bytes)}"
    lines = [
        f"From {run.copier.source.name} to {run.tenant.name}: {held}, in {plural(len(run.buckets), 'bucket')}"
    ]
    if run.missing_buckets:
        lines.append(f"  buckets to create: {', '.join(run.missing_buckets)}")
    for name, words in _FINDINGS.items():
        if (tally := run.counts[name]).count:
            named = "" if name in ("new", "same") else f" ({_examples(tally)})"
            lines.append(f"  {words}: {tally.count}, {format_size(tally.bytes)}{named}")
    if run.left_behind:
        lines.append("Left behind (-v names every object):")
        found = ((words, run.left_behind[name]) for name, words in LOSSES.items() if name in run.left_behind)
        lines += [f"  {words}: {tally.count} ({_examples(tally)})" for words, tally in found]
    if may_hide_keys:
        lines.append(
            "Not seen: any key `a/b` that the source hides behind an object `a`, even a deleted one. "
            "Not all of its drives can be searched."
        )
    run.reporter.notice("\n".join(lines))


def get_consent(run: Run, yes: bool, leave_behind: bool, overwrite: bool) -> None:
    name, newer, grave = run.tenant.name, run.counts["newer"], []
    if run.left_behind and not leave_behind:
        kinds = ", ".join(kind.replace("_", " ") for kind in LOSSES if kind in run.left_behind)
        grave.append(
            Problem(
                run.copier.source.name, f"this would leave behind: {kinds}", "add --leave-behind", "consent"
            )
        )
    if newer.count and not overwrite:
        problem = f"it has other bytes, written later than the source's, in {some(newer)}"
        grave.append(Problem(name, problem, "save what you need of them, then add --overwrite", "consent"))
    writes = run.missing_buckets or any(run.counts[verdict].count for verdict in TO_COPY)
    if yes or not (writes or grave):  # with --yes, nothing prompts
        refuse_if(grave)
        return
    question = "Go ahead, with the losses above?" if grave else "Go ahead?"
    answer = run.reporter.ask(question, name if grave else None)
    if answer is False:
        raise Refusal(
            Problem("migrate", "you declined, so nothing was changed", "run it again to go ahead", "declined")
        )
    if answer is None:
        problem = f"this would write to {name}, and there is no terminal to ask on"
        raise Refusal(*grave, *[Problem("migrate", problem, "add --yes", "consent")] * bool(writes))
