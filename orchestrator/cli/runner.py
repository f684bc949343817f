"""Calls the API and reports how that ended, for people or as JSON. No error leaves as a traceback."""

import json
import signal
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import s3fleet
from orchestrator.cli.arguments import Call
from orchestrator.cli.screen import Screen
from orchestrator.model import Json
from orchestrator.model.errors import FleetError, Problem, unexpected
from orchestrator.model.results import Result, to_json

R = TypeVar("R", bound=Result[Any])
_JSON_VERSION = 1
INTERRUPTED = 130


@dataclass(frozen=True)
class Report:
    """A file about the run, which is wanted most when the run fails."""

    key: str  # that names it in the JSON
    path: Path
    draw: Callable[[Any], bytes]

    def save(self, result: Result[Any]) -> None:
        from orchestrator.state.files import write_atomically, writing

        with writing(self.path):
            if self.path.is_symlink() or (self.path.exists() and not self.path.is_file()):
                self.path.write_bytes(self.draw(result))  # such as /dev/stdout, which a rename would replace
            else:
                write_atomically(self.path, self.draw(result), 0o644)


def print_json(result: Result[Any], code: int, extra: Json) -> None:
    print(json.dumps({"version": _JSON_VERSION, "ok": code == 0, **to_json(result), **extra}, indent=2))


def open_fleet(screen: Screen) -> "s3fleet.Fleet":
    call = screen.call
    return s3fleet.open(
        call.file,
        inventory=call.inventory,
        forks=call.forks,
        timeout=call.timeout,
        wait=call.wait,
        on_event=screen.show,
        confirm=None if call.yes else screen.ask,
    )


def run_on_fleet(call: Call, work: "Callable[[s3fleet.Fleet], R]", view: Callable[[Screen, R], None]) -> int:
    return run(call, lambda screen: work(open_fleet(screen)), view)


@dataclass
class _Ending:
    screen: Screen
    result: Any = None
    errors: list[Problem] = field(default_factory=list)
    code: int = 0

    @contextmanager
    def catching(self) -> Iterator[None]:
        try:
            yield
        except FleetError as error:
            if error.__cause__:
                self.screen.detail("".join(traceback.format_tb(error.__cause__.__traceback__)))
            self.result, self.code = self.result or error.result, error.exit_code
            self.errors += error.problems
        except KeyboardInterrupt as interrupt:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            self.result, self.code = self.result or getattr(interrupt, "result", None), INTERRUPTED
            fix = "nothing was changed" if self.screen.asking else "run the command again to finish"
            self.errors.append(Problem(self.screen.call.command, "interrupted", fix, "interrupted"))
        except BrokenPipeError:
            raise
        except Exception as error:  # of a view
            self.errors, self.code = [*self.errors, unexpected(error)], 1
        finally:
            self.screen.pause()


def run(
    call: Call, work: Callable[[Screen], R], view: Callable[[Screen, R], None], report: Report | None = None
) -> int:
    ending = _Ending(screen := Screen(call))
    with ending.catching():
        ending.result = work(screen)
    result = ending.result or Result()
    result.errors = ending.errors = list(dict.fromkeys([*result.errors, *ending.errors]))
    result.warnings, written = screen.warnings, {}
    ending.code = ending.code or (screen.exit_code if result.ok else 1)
    if report:
        with ending.catching():
            report.save(result)
            written[report.key] = str(report.path)
    if call.as_json:
        print_json(result, ending.code, {**written, "seconds": round(time.monotonic() - screen.began, 2)})
    elif ending.result and ending.code not in (2, INTERRUPTED):
        with ending.catching():
            view(screen, ending.result)
            for path in written.values():
                screen.say(f"Wrote {path}.")
    screen.conclude(ending.errors)
    return ending.code


def show_nothing(screen: Screen, result: Result[Any]) -> None:
    """For a command that has printed as it went."""
