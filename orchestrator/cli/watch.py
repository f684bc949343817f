"""`status --watch`: the picture again and again, over the same connections."""

import itertools
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from orchestrator.cli.screen import Screen
from orchestrator.cli.text import Span, styled
from orchestrator.cli.views.status.picture import checked_at
from orchestrator.cli.views.status.terminal import draw, headline, width_of
from orchestrator.commands.status import status
from orchestrator.model.errors import FleetError
from orchestrator.model.events import Outcome
from orchestrator.run import Fleet

_PAUSE_SECONDS = 2


class _FrameReporter(Screen):
    """Progress would tear the picture, and a warning belongs to the frame that it is true of."""

    frame: Outcome

    def step(self, text: str, tenant: str | None = None) -> None:
        self.detail(text)

    def warn(self, text: str) -> None:
        if text not in self.frame.warnings:
            self.frame.warnings.append(text)


def watch_status(screen: Screen, publish: Callable[[Outcome], None]) -> None:
    """Until Ctrl-C, which is its normal end. `publish` gets each frame's outcome."""
    reporter = _FrameReporter(screen.options, Outcome(), as_json=False, verbose=screen.verbose)
    try:
        with Fleet(screen.options, reporter, Outcome()) as fleet, _display(screen) as show:
            for number in itertools.count():
                fleet.outcome = reporter.frame = frame = Outcome()
                try:
                    status(fleet)
                except FleetError as error:
                    if number == 0:  # bad input, which waiting will not mend
                        raise
                    frame.fail(*error.problems)
                publish(frame)
                show(frame)
                time.sleep(_PAUSE_SECONDS)
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def _lines(frame: Outcome, width: int) -> Iterator[list[Span]]:
    # The verdict comes first, since a short window cuts off the end.
    yield [(f"{checked_at(frame):%H:%M:%S} UTC  ", "dim"), *headline(frame)]
    yield from map(list, draw(frame, width))
    for problem in frame.errors:
        yield [("error: ", "bold red"), (problem.where, "bold"), f": {problem.problem}"]
    for warning in frame.warnings:
        yield [("warning: ", "bold yellow"), warning]


@contextmanager
def _display(screen: Screen) -> Iterator[Callable[[Outcome], None]]:
    from rich.console import Group
    from rich.live import Live

    def append(frame: Outcome) -> None:
        for line in _lines(frame, width_of(screen)):
            screen.say(*line)
        screen.say()

    def redraw(frame: Outcome) -> None:
        live.update(Group(*(styled(*line) for line in _lines(frame, width_of(screen)))), refresh=True)

    if not sys.stdout.isatty() or screen.out.is_dumb_terminal:
        yield append
        return
    with Live(styled(("Reading the hosts", "dim")), console=screen.out, auto_refresh=False) as live:
        yield redraw
