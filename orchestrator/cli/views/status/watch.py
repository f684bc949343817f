"""`status --watch`: the picture again and again, over the same connections."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from orchestrator.cli.runner import Report, open_fleet
from orchestrator.cli.screen import Screen
from orchestrator.cli.text import Span, styled
from orchestrator.cli.views.status.terminal import draw, headline, width_of
from orchestrator.model.results import Result, StatusResult


def watch_status(screen: Screen, report: Report | None) -> Result[None]:
    """Until Ctrl-C, which is its normal end."""
    screen.quiet = True
    with suppress(KeyboardInterrupt), _display(screen) as draw_frame:

        def show(frame: StatusResult) -> None:
            if report:
                report.save(frame)
            draw_frame(frame)

        open_fleet(screen).watch_status(show, screen.call.tenants)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    return Result()


def _lines(frame: StatusResult, width: int) -> Iterator[list[Span]]:
    # The verdict comes first, since a short window cuts off the end.
    yield [(f"{frame.checked_at:%H:%M:%S} UTC  ", "dim"), *headline(frame)]
    yield from map(list, draw(frame, width))
    for problem in frame.errors:
        yield [("error: ", "bold red"), (problem.where, "bold"), f": {problem.problem}"]
    for warning in frame.warnings:
        yield [("warning: ", "bold yellow"), warning]


@contextmanager
def _display(screen: Screen) -> Iterator[Callable[[StatusResult], None]]:
    from rich.console import Group
    from rich.live import Live

    def append(frame: StatusResult) -> None:
        for line in _lines(frame, width_of(screen)):
            screen.say(*line)
        screen.say()

    def redraw(frame: StatusResult) -> None:
        live.update(Group(*(styled(*line) for line in _lines(frame, width_of(screen)))), refresh=True)

    if not sys.stdout.isatty() or screen.out.is_dumb_terminal:
        yield append
        return
    with Live(styled(("Reading the hosts", "dim")), console=screen.out, auto_refresh=False) as live:
        yield redraw
