"""Runs a command, and turns however it ends into a result, a Refusal or a Failure."""

from collections.abc import Callable
from typing import Any, TypeVar

from orchestrator.model.errors import Failure, FleetError, Interrupted, Problem, Refusal, unexpected
from orchestrator.model.events import Reporter
from orchestrator.model.results import Result

R = TypeVar("R", bound=Result[Any])


class Cancelled(Failure):
    """`Fleet.cancel` stopped the call. The same call, made again, finishes its work."""


def execute(command: Callable[[], R], reporter: Reporter, strict: bool = True) -> R:
    """Unless `strict`, a command that reaches its end returns its errors in the result."""
    cause: Exception | None = None
    error: FleetError | Interrupted | None = None
    try:
        result = reporter.so_far(command())
        if strict and reporter.errors:
            error = Failure(*reporter.errors)
    except FleetError as failure:
        reporter.fail(*failure.problems)
        error = (Refusal if isinstance(failure, Refusal) else Failure)(*reporter.errors)
    except Interrupted:
        reporter.fail(Problem("s3fleet", "cancelled", "make the call again to finish", "interrupted"))
        error = Cancelled(*reporter.errors)
    except KeyboardInterrupt:
        error = Interrupted()  # still a KeyboardInterrupt, and one that can carry the result
    except Exception as fault:
        if isinstance(fault.__context__, KeyboardInterrupt):  # Ctrl-C can break one of threading's locks
            error = Interrupted()
        else:
            reporter.fail(unexpected(cause := fault))
            error = Failure(*reporter.errors)
    finally:
        reporter.ended = True
    if reporter.callback_error:
        raise reporter.callback_error
    if reporter.result:
        reporter.result.errors, reporter.result.warnings = reporter.errors, reporter.warnings
    if error:
        error.result = reporter.result
        raise error from cause
    return result
