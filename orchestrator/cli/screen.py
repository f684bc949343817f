"""What the operator sees: live progress on a terminal, plain lines elsewhere."""

import os
import shlex
import sys
import threading
import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.cli.arguments import Call
from orchestrator.cli.plan import plan_lines
from orchestrator.cli.text import Span, plain, styled, table_lines
from orchestrator.model.errors import Problem
from orchestrator.model.events import Event, Question
from orchestrator.model.paths import spoken

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.live import Live


_TICK_SECONDS = 10
_LIVE_ROWS = 12
_LOG_WIDTH = 1000  # in a log, a line is never wrapped: people search it


def _console(stderr: bool) -> "Console":
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _LOG_WIDTH
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


class Screen:
    def __init__(self, call: Call) -> None:
        self.call, self.verbose, self._as_json = call, call.verbose, call.as_json
        self.began = time.monotonic()
        self.closing: list[Span] = []  # the last line, after any errors
        self.asking = False  # a question has had no answer yet
        self.warnings: list[str] = []
        self.exit_code = 0  # if nothing fails
        self.quiet = False  # progress and warnings would tear a picture that is being redrawn
        self._lock = threading.RLock()
        self._doing: dict[str | None, str] = {}
        self._said_at: dict[str | None, float] = {}
        self._live: Live | None = None

    @cached_property
    def err(self) -> "Console":
        return _console(stderr=True)

    @cached_property
    def out(self) -> "Console":
        return self.err if self._as_json else _console(stderr=False)

    @property
    def elapsed(self) -> str:
        return f"{time.monotonic() - self.began:.1f} s"

    @property
    def _stamp(self) -> Span:
        return f"[{self.elapsed:>7}] ", "dim"

    def suggest(self, words: str) -> Span:
        """A command to type next, for this same spec."""
        extra = ["-f", str(self.call.file)] if self.call.file != Path("fleet.yml") else []
        extra += ["-i", self.call.inventory] if self.call.inventory else []
        return f"s3fleet {words} {shlex.join(extra)}".strip(), "bold"

    def _is_log(self, stderr: bool) -> bool:
        forced = "FORCE_COLOR" in os.environ or "TTY_COMPATIBLE" in os.environ
        return not (forced or self._live or (sys.stderr if stderr else sys.stdout).isatty())

    def _print(self, spans: Sequence[Span], stderr: bool) -> None:
        text = plain(*spans)
        with self._lock:
            if self._is_log(stderr) and "\t" not in text:  # Rich would add only the time it takes to load
                print(text, file=sys.stderr if stderr else sys.stdout, flush=True)
            else:
                (self.err if stderr else self.out).print(styled(*spans), soft_wrap=True)

    def say(self, *spans: Span) -> None:
        self.pause()
        self._print(spans, stderr=self._as_json)

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[Span]]) -> None:
        if cells := list(rows):
            room = _LOG_WIDTH if self._is_log(self._as_json) else self.out.width
            for line in table_lines(headers, cells, room):
                self.say(*line)

    def note(self, *spans: Span) -> None:
        self._print(spans, stderr=True)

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

    def show(self, event: Event) -> None:
        text, tenant = event.text, event.tenant and spoken(event.tenant)
        with self._lock:
            match "detail" if self.quiet else event.kind:
                case "step":
                    self._step(text, tenant)
                case "progress":  # on a terminal; in a log, only now and then
                    quiet_for = time.monotonic() - self._said_at.setdefault(tenant, time.monotonic())
                    if self._live or quiet_for > (1 if self.verbose else _TICK_SECONDS):
                        self._step(text, tenant)
                case "finished" | "failed":
                    self._doing.pop(tenant, None)
                    colour = "red" if event.kind == "failed" else "green"
                    self.note(self._stamp, f"{tenant}: ", (text, colour))
                case "notice":
                    self.note(text)
                case "warning":
                    self.warnings.append(text)
                    self.note(("warning: ", "bold yellow"), text)
                case "detail":
                    self.detail(text)
                # With --json too if there may be a prompt: nobody should consent to what they have not seen.
                case "plan" if event.plan and (not self._as_json or (self._can_ask and not self.call.yes)):
                    for line in plan_lines(event.plan, asked=self.call.command == "plan"):
                        self.say(*line)

    def _step(self, text: str, tenant: str | None) -> None:
        if sys.stderr.isatty() and not self.verbose:
            self._animate(text, tenant)
        else:
            self._said_at[tenant] = time.monotonic()
            self.note(self._stamp, f"{tenant}: {text}" if tenant else text)

    def detail(self, text: str) -> None:
        if self.verbose:
            self.note(self._stamp, (text, "dim"))

    @property
    def _can_ask(self) -> bool:
        return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()

    def ask(self, question: Question) -> bool | None:
        if not self._can_ask:
            return None
        self.pause()
        asked_at, expected = time.monotonic(), question.word
        hint = f" Type {expected} to confirm: " if expected else " [y/N] "
        typed, self.asking = "", True
        try:
            self.err.print(styled((question.text, "bold"), hint), end="", soft_wrap=True)
            typed = sys.stdin.readline()
        finally:
            if not typed.endswith("\n"):  # Ctrl-C and Ctrl-D leave the cursor on the question's line
                self.err.print()
        answer, self.asking = typed.strip(), False
        self.began += time.monotonic() - asked_at
        return answer == expected if expected else answer.lower() in ("y", "yes")

    def conclude(self, errors: Iterable[Problem]) -> None:
        for problem in errors:
            self.note(("error: ", "bold red"), (problem.where, "bold"), f": {problem.problem}")
            self.note(("  fix: ", "dim"), problem.fix.replace("\n", "\n       "))
        if self.closing:
            self.say(*self.closing)
