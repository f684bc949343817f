"""How a command speaks to its caller while it runs, and how the caller stops it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from orchestrator.model.errors import Interrupted, Problem
from orchestrator.model.results import ChangeResult, Result

T = TypeVar("T")
R = TypeVar("R", bound=Result[Any])


@dataclass(frozen=True)
class Event:
    kind: Literal["step", "progress", "finished", "failed", "notice", "warning", "detail", "plan"]
    text: str
    tenant: str | None = None
    plan: ChangeResult | None = None  # with that kind only


@dataclass(frozen=True)
class Question:
    text: str
    word: str | None = None  # for a person to type, where a yes is too easy


class Reporter:
    """One for each run, shared by its threads. Every step and every wait is a place to be cancelled."""

    def __init__(
        self,
        on_event: Callable[[Event], object] | None = None,
        confirm: Callable[[Question], bool | None] | None = None,
        cancelled: threading.Event | None = None,
    ) -> None:
        self.confirm, self._on_event = confirm, on_event
        self._cancelled = cancelled or threading.Event()
        self._turn = threading.RLock()
        self.errors: list[Problem] = []
        self.warnings: list[str] = []
        self.result: Result[Any] | None = None
        self.callback_error: Exception | None = None
        self.ended = False  # a thread that outlives the run stops at its next step

    def so_far(self, result: R) -> R:
        """What a failure from here on will carry."""
        self.result = result
        return result

    def call_back(self, callback: Callable[[Any], T], value: object) -> T:
        """Its exception cancels the run, so that no handler takes it for a host's fault."""
        try:
            return callback(value)
        except Exception as error:
            self.callback_error = self.callback_error or error
            raise Interrupted from error

    def _emit(self, event: Event) -> None:
        with self._turn:
            if self._on_event and not (self.ended or self.callback_error):
                self.call_back(self._on_event, event)

    def stop_if_cancelled(self) -> None:
        if self._cancelled.is_set() or self.ended or self.callback_error:
            raise Interrupted

    def pause(self, seconds: float) -> None:
        self._cancelled.wait(seconds)
        self.stop_if_cancelled()

    def step(self, text: str, tenant: str | None = None) -> None:
        """The run, or one tenant, begins something."""
        self._emit(Event("step", text, tenant))
        self.stop_if_cancelled()

    def tick(self, text: str, tenant: str | None = None) -> None:
        """Progress within a step."""
        self._emit(Event("progress", text, tenant))
        self.stop_if_cancelled()

    def show_plan(self, plan: ChangeResult) -> None:
        self._emit(Event("plan", "The plan is ready", plan=plan))
        self.stop_if_cancelled()

    def finished(self, text: str, tenant: str, ok: bool = True) -> None:
        self._emit(Event("finished" if ok else "failed", text, tenant))

    def notice(self, text: str) -> None:
        self._emit(Event("notice", text))

    def detail(self, text: str) -> None:
        self._emit(Event("detail", text))

    def warn(self, text: str) -> None:
        with self._turn:
            if text not in self.warnings:
                self.warnings.append(text)
                self._emit(Event("warning", text))

    def fail(self, *problems: Problem) -> None:
        """The command goes on, and fails at its end."""
        with self._turn:
            self.errors += [problem for problem in dict.fromkeys(problems) if problem not in self.errors]

    def ask(self, text: str, word: str | None = None) -> bool | None:
        """None if there is nobody to ask."""
        answer = self.call_back(self.confirm, Question(text, word)) if self.confirm else None
        self.stop_if_cancelled()
        return answer
