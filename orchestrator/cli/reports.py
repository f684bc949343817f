"""Report files, which are wanted most when the command fails."""

from collections.abc import Callable
from pathlib import Path
from typing import cast

from orchestrator.cli.arguments import Call
from orchestrator.cli.runner import View, attempt, run
from orchestrator.cli.screen import Screen
from orchestrator.model.events import Outcome, Reporter

Work = Callable[[Screen, Outcome], object]


def save(path: Path, content: bytes) -> None:
    from orchestrator.state.files import write_atomically, writing

    with writing(path):
        if path.is_symlink() or (path.exists() and not path.is_file()):
            path.write_bytes(content)  # such as /dev/stdout, which a rename would replace
        else:
            write_atomically(path, content, 0o644)


def run_then(call: Call, work: Work, afterwards: Callable[[Outcome], None], view: View) -> int:
    """`afterwards` runs however the work ended, and its own failure joins the outcome."""

    def both(reporter: Reporter, outcome: Outcome) -> None:
        screen = cast(Screen, reporter)
        attempt(lambda: work(screen, outcome), outcome, screen)
        afterwards(outcome)

    return run(call, both, view)
