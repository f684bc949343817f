"""Runs a workflow and reports how it ended, for people or as JSON. No error leaves as a traceback."""

import signal
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from orchestrator.cli.arguments import Call
from orchestrator.cli.envelope import print_json
from orchestrator.cli.screen import Screen
from orchestrator.model.errors import FleetError, Problem
from orchestrator.model.events import Outcome, Reporter

if TYPE_CHECKING:
    from orchestrator.run import Fleet

View = Callable[[Screen, Outcome], None]
INTERRUPTED = 130


def attempt(work: Callable[[], object], outcome: Outcome, screen: Screen) -> None:
    command = screen.options.command
    try:
        work()
    except FleetError as error:
        outcome.fail(*error.problems, exit_code=error.exit_code)
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        fix = "nothing was changed" if screen.asking else "run the command again to finish"
        outcome.fail(Problem(command, "interrupted", fix, "interrupted"), exit_code=INTERRUPTED)
    except BrokenPipeError:
        raise
    except OSError as error:
        problem = error.strerror or str(error)
        outcome.fail(
            Problem(
                str(error.filename or command), problem, "repair that, then run the command again", "file"
            )
        )
    except Exception as error:
        import traceback

        frames = traceback.extract_tb(error.__traceback__)
        screen.detail("".join(frames.format()))
        # Without the message, which could hold a secret.
        problem = f"unexpected {type(error).__name__} at {frames[-1].filename}:{frames[-1].lineno}"
        outcome.fail(
            Problem(command, problem, "this is a bug in s3fleet; report it with the output of -v", "bug")
        )


def run(call: Call, work: Callable[[Reporter, Outcome], object], view: View) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a cancelled CI job cleans up like Ctrl-C
    outcome = Outcome()
    with Screen(call.options, outcome, call.as_json, call.verbose) as screen:
        attempt(lambda: work(screen, outcome), outcome, screen)
    if call.as_json:
        outcome.extra["seconds"] = round(time.monotonic() - screen.began, 2)
        print_json(outcome)
    elif outcome.exit_code not in (2, INTERRUPTED):
        attempt(lambda: view(screen, outcome), outcome, screen)
    screen.conclude()
    return outcome.exit_code


def run_on_fleet(call: Call, workflow: "Callable[[Fleet], None]", view: View) -> int:
    from orchestrator.run import Fleet

    def work(reporter: Reporter, outcome: Outcome) -> None:
        with Fleet(call.options, reporter, outcome) as fleet:
            workflow(fleet)

    return run(call, work, view)


def show_nothing(screen: Screen, outcome: Outcome) -> None:
    """For a command that has printed as it went."""
