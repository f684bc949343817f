"""What the operator sees: live progress on a terminal, plain lines elsewhere. Text is never markup."""

import re
import shlex
import sys
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from orchestrator.model.events import Json, Outcome
from orchestrator.workflows.options import Options

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.live import Live
    from rich.text import Text

Span = str | tuple[str, str]  # text, or text and style

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_TICK_SECONDS = 10
_LIVE_ROWS = 12


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def styled(*spans: Span) -> "Text":
    from rich.text import Text

    return Text.assemble(*(printable(s) if isinstance(s, str) else (printable(s[0]), s[1]) for s in spans))


def _console(stderr: bool) -> "Console":
    from rich.console import Console

    # In a log, a line is never wrapped: people search it.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 1000
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


class Screen:
    def __init__(self, options: Options, outcome: Outcome, as_json: bool, verbose: bool) -> None:
        self.options, self.verbose = options, verbose
        self.began = time.monotonic()
        self.closing: list[Span] = []  # the last line, after any errors
        self._outcome, self._as_json = outcome, as_json
        self._lock = threading.RLock()
        self._doing: dict[str | None, str] = {}
        self._said_at: dict[str | None, float] = {}
        self._live: Live | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pause()

    @cached_property
    def err(self) -> "Console":
        return _console(stderr=True)

    @cached_property
    def out(self) -> "Console":
        return self.err if self._as_json else _console(stderr=False)

    @property
    def elapsed(self) -> str:
        return f"{time.monotonic() - self.began:.1f} s"

    def suggest(self, words: str) -> Span:
        """A command to type next, for this same spec."""
        options = self.options
        extra = ["-f", str(options.file)] if options.file != Path("fleet.yml") else []
        extra += ["-i", options.inventory] if options.inventory else []
        return f"s3fleet {words} {shlex.join(extra)}".strip(), "bold"

    def say(self, *spans: Span) -> None:
        self.pause()
        self.out.print(styled(*spans), soft_wrap=True)

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[Span]]) -> None:
        """Never cuts a cell, as people copy endpoints: on a narrow terminal each row becomes a block."""
        from rich.text import Text

        cells = [list(map(styled, row)) for row in rows]
        if not cells:
            return
        self.pause()
        titles = [styled((header, "dim")) for header in headers]
        widths = [max(cell.cell_len for cell in column) for column in zip(titles, *cells, strict=True)]
        if sum(widths) + 2 * (len(widths) - 1) <= self.out.width:
            lines = [
                Text("  ").join(cell + " " * (w - cell.cell_len) for cell, w in zip(row, widths, strict=True))
                for row in (titles, *cells)
            ]
        else:
            lines = []
            for first, *others in cells:
                pairs = zip(headers[1:], others, strict=True)
                lines += [first, *(styled((f"  {h.lower()}: ", "dim")) + cell for h, cell in pairs if cell)]
        for line in lines:
            line.rstrip()
            self.out.print(line, soft_wrap=True)

    def _note(self, *spans: Span) -> None:
        with self._lock:
            self.err.print(styled(*spans), soft_wrap=True)

    def _line(self, text: str, tenant: str | None) -> None:
        self._said_at[tenant] = time.monotonic()
        self._note((f"[{self.elapsed:>7}] ", "dim"), f"{tenant}: {text}" if tenant else text)

    def _animate(self, text: str, tenant: str | None) -> None:
        from rich.live import Live

        if tenant:
            self._doing.pop(None, None)
        self._doing[tenant] = text
        if self._live is None:
            self._live = Live(
                console=self.err, get_renderable=self._frame, transient=True, redirect_stdout=False
            )
            self._live.start()

    def _frame(self) -> "RenderableType":
        from rich.console import Group

        mark = "|/-\\"[int(time.monotonic() * 4) % 4]
        doing = list(self._doing.copy().items())
        rows = [
            styled((f"{mark} ", "cyan"), (f"{who}: " if who else "", "bold"), text) for who, text in doing
        ]
        more = f"{len(rows) - _LIVE_ROWS} more; " if len(rows) > _LIVE_ROWS else ""
        return Group(*rows[:_LIVE_ROWS], styled((f"  {more}{self.elapsed}", "dim")))

    def pause(self) -> None:
        with self._lock:
            if self._live:
                self._live.stop()
                self._live = None
                self._doing.clear()

    def step(self, text: str, tenant: str | None = None) -> None:
        with self._lock:
            if sys.stderr.isatty() and not self.verbose:
                self._animate(text, tenant)
            else:
                self._line(text, tenant)

    def tick(self, text: str, tenant: str | None = None) -> None:
        with self._lock:
            quiet_for = time.monotonic() - self._said_at.setdefault(tenant, time.monotonic())
            if self._live or quiet_for > (1 if self.verbose else _TICK_SECONDS):
                self.step(text, tenant)

    def finished(self, text: str, tenant: str, ok: bool = True) -> None:
        with self._lock:
            self._doing.pop(tenant, None)
            self._note((f"[{self.elapsed:>7}] ", "dim"), f"{tenant}: ", (text, "green" if ok else "red"))

    def notice(self, text: str) -> None:
        self._note(text)

    def warn(self, text: str) -> None:
        with self._lock:
            if text not in self._outcome.warnings:
                self._outcome.warnings.append(text)
                self._note(("warning: ", "bold yellow"), text)

    def detail(self, text: str) -> None:
        if self.verbose:
            self._note((f"[{self.elapsed:>7}] {text}", "dim"))

    def show_plan(self, tenants: Mapping[str, Json]) -> None:
        from orchestrator.cli.plan_view import show_plan

        # With --json too if there may be a prompt: nobody should consent to what they have not seen.
        if not self._as_json or (self._can_ask and not self.options.yes):
            show_plan(self, tenants)

    @property
    def _can_ask(self) -> bool:
        return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()

    def ask(self, question: str, expected: str | None = None) -> bool | None:
        if not self._can_ask:
            return None
        self.pause()
        asked_at = time.monotonic()
        hint = f" Type {expected} to confirm: " if expected else " [y/N] "
        typed = ""
        try:
            self.err.print(styled((question, "bold"), hint), end="", soft_wrap=True)
            typed = sys.stdin.readline()
        finally:
            if not typed.endswith("\n"):  # Ctrl-C and Ctrl-D leave the cursor on the question's line
                self.err.print()
        answer = typed.strip()
        self.began += time.monotonic() - asked_at
        return answer == expected if expected else answer.lower() in ("y", "yes")

    def conclude(self) -> None:
        for problem in self._outcome.errors:
            self._note(("error: ", "bold red"), (problem.where, "bold"), f": {problem.problem}")
            self._note(("  fix: ", "dim"), problem.fix.replace("\n", "\n       "))
        if self.closing:
            self.say(*self.closing)
