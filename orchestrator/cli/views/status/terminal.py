"""The fleet's state on a terminal. It is all ASCII, and colour only repeats what the text says."""

import signal
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from orchestrator.cli.runner import Report, open_fleet
from orchestrator.cli.screen import Screen
from orchestrator.cli.text import Span, styled
from orchestrator.cli.views.status import picture
from orchestrator.cli.views.status.picture import Cell, HostRow, Value
from orchestrator.model.results import Result, StatusResult

Words = list[tuple[str, str]]  # text and style

_STYLES = {"good": "green", "warn": "yellow", "bad": "bold red", "quiet": "dim", "plain": ""}
_MARKS = {
    "ok": ("#", "green"),
    "healing": ("~", "yellow"),
    "offline": ("x", "bold red"),
    "unmounted": ("!", "bold red"),
    "full": ("F", "bold red"),
    "read-only": ("r", "bold red"),
    "unknown": ("?", "yellow"),
}
_GAP = 2
_MOST_MARKS = 8
_HOST_WIDTH = 30
_LOG_WIDTH = 80


def _width_of(screen: Screen) -> int:
    return screen.out.width if sys.stdout.isatty() else _LOG_WIDTH


def show_status(screen: Screen, result: StatusResult) -> None:
    for line in draw(result, _width_of(screen)):
        screen.say(*line)
    if result.tenants or not result.errors:
        screen.closing = [*_headline(result), f" ({screen.elapsed})."]


def _headline(result: StatusResult) -> list[Span]:
    size, counts = picture.tally(result.tenants)
    spans: list[Span] = [size]
    for index, count in enumerate(counts):
        spans += [", " if index else ": ", *_words(count)]
    return spans


def draw(result: StatusResult, width: int) -> Iterator[Words]:
    if not result.tenants:
        return
    yield from _summary(result, width)
    columns = {name: found for name, entry in result.tenants.items() if (found := picture.cells(entry))}
    for band in _bands(columns, width):
        yield []
        yield from _grid(band, width)
    yield []
    shown = {drive for column in columns.values() for cell in column.values() for drive in cell.drives}
    if legend := [f"{mark} {state}" for state, (mark, _) in _MARKS.items() if state in shown]:
        yield [(f"Drives: {', '.join(legend)}.", "dim")]
    yield [(picture.SPARE_NOTE, "dim")]


def _words(value: Value) -> Words:
    return [(value.text, _STYLES[value.tone])]


def _length(words: Words) -> int:
    return sum(len(text) for text, _ in words)


def _aligned(rows: Sequence[Sequence[Words]], width: int) -> Iterator[Words]:
    """A first column that does not fit beside the rest gets a line to itself."""
    first, *rest = (max(map(_length, column)) for column in zip(*rows, strict=True))
    first = min(first, max(width - sum(rest) - _GAP * len(rest), 0))
    for head, *others in rows:
        line = list(head)
        if _length(head) > first:
            yield line
            line = []
        start = first + _GAP
        for words, size in zip(others, rest, strict=True):
            if words:
                line += [(" " * (start - _length(line)), ""), *words]
            start += size + _GAP
        if line:
            yield line


def _summary(result: StatusResult, width: int) -> Iterator[Words]:
    now, headings = result.checked_at, picture.headings(result.tenants)
    rows = [[[(heading.upper(), "dim")] for heading in (*headings, "Endpoint")]]
    for name, entry in result.tenants.items():
        values = (*picture.facts(name, entry, now)[: len(headings)], Value(entry.endpoint or "-"))
        rows.append([_words(value) for value in values])
    needed = sum(max(map(_length, column)) + _GAP for column in zip(*rows, strict=True)) - _GAP
    return _aligned(rows if needed <= width else [row[:-1] for row in rows], width)


def _cell(cell: Cell) -> Words:
    marks = [_MARKS.get(drive, _MARKS["unknown"]) for drive in cell.drives]
    if len(marks) > _MOST_MARKS:
        counts = enumerate(Counter(marks).items())
        marks = [(f"{' ' if index else ''}{n}{mark}", style) for index, ((mark, style), n) in counts]
    parts = [[("[", "dim"), *marks, ("]", "dim")]] if marks else []
    parts += [_words(value) for value in (cell.node, *cell.proxies) if value]
    return [word for part in parts for word in ((" ", ""), *part)][1:] or [(".", "dim")]


def _bands(columns: Mapping[str, Mapping[str, Cell]], width: int) -> list[dict[str, Mapping[str, Cell]]]:
    """As many tenants side by side as fit."""
    hosts = {host for column in columns.values() for host in column}
    names = max(map(len, ("HOST", *hosts))) if len(hosts) <= picture.MOST_SINGLE_ROWS else _HOST_WIDTH
    bands: list[dict[str, Mapping[str, Cell]]] = []
    room = 0
    for name, column in columns.items():
        needed = _GAP + max(len(name), *(_length(_cell(cell)) for cell in column.values()))
        if needed > room:
            bands.append({})
            room = width - min(names, _HOST_WIDTH)
        bands[-1][name] = column
        room -= needed
    return bands


def _labels(row: HostRow) -> list[str]:
    """Every troubled host is named."""
    if row.is_well and len(row.hosts) > 2:
        return [f"{row.hosts[0]} and {len(row.hosts) - 1} more"]
    return textwrap.wrap(", ".join(row.hosts), _HOST_WIDTH, break_long_words=False, break_on_hyphens=False)


def _grid(band: Mapping[str, Mapping[str, Cell]], width: int) -> Iterator[Words]:
    rows: list[list[Words]] = [[[("HOST", "dim")], *([(name, "bold")] for name in band)]]
    for row in picture.host_rows(list(band.values())):
        first, *more = _labels(row)
        rows.append([[(first, "")], *map(_cell, row.cells)])
        rows += [[[(label, "")], *([] for _ in band)] for label in more]
    return _aligned(rows, width)


def watch_status(screen: Screen, report: Report | None) -> Result[None]:
    """The picture again and again, until Ctrl-C, which is its normal end."""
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
    yield [(f"{frame.checked_at:%H:%M:%S} UTC  ", "dim"), *_headline(frame)]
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
        for line in _lines(frame, _width_of(screen)):
            screen.say(*line)
        screen.say()

    def redraw(frame: StatusResult) -> None:
        live.update(Group(*(styled(*line) for line in _lines(frame, _width_of(screen)))), refresh=True)

    if not sys.stdout.isatty() or screen.out.is_dumb_terminal:
        yield append
        return
    with Live(styled(("Reading the hosts", "dim")), console=screen.out, auto_refresh=False) as live:
        yield redraw
