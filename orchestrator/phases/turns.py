"""Gives a command its run, and a fresh one once it has waited for another to end."""

import random
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from orchestrator.connections import WrongFiles
from orchestrator.model.errors import Busy, Faults, Refusal
from orchestrator.model.events import Reporter
from orchestrator.model.spec import Spec
from orchestrator.rollout.lease import are_free
from orchestrator.run import Run
from orchestrator.state.run_lock import place_in_queue, sole_run

R = TypeVar("R")
_FOLDER_PAUSE, _HOST_PAUSE = 0.1, 1.0


def in_turn(
    command: Callable[[Run], R],
    load: Callable[[], Spec],
    open_run: Callable[[Spec, bool], AbstractContextManager[Run]],
    reporter: Reporter,
    wait: float,
) -> R:
    """Nothing that was read before a wait is used after it. `open_run` is told whether the folder is held."""
    deadline, claimed, wrong = time.monotonic() + wait, False, Faults()

    def wait_until(is_over: Callable[[], bool], busy: Busy, pause: float) -> None:
        waiting = f"Waiting: {busy.problems[0].problem}"
        if wait:
            reporter.step(waiting)
        while (left := deadline - time.monotonic()) > 0:
            reporter.pause(min(left, random.uniform(0.5, 1.5) * pause))  # or two would meet again and again
            if is_over():
                return
            reporter.tick("Waiting for its turn")
        fix = "wait for that run to end, or add --wait SECONDS"
        fix = f"it waited for {wait:g} s; try again, or raise --wait" if wait else fix
        raise Refusal(*(replace(each, fix=fix) if each.code == "busy" else each for each in busy.problems))

    def claim(path: Path, is_first: Callable[[], bool]) -> bool:
        with suppress(Busy):
            if is_first():
                held.enter_context(sole_run(path))
                return True
        return False

    with ExitStack() as held:
        while True:
            spec = load().setting_aside(wrong)
            for problem in spec.misnamed:
                reporter.warn(f"{problem.where}: {problem.problem}.")
            with open_run(spec, claimed) as run:
                try:
                    return command(run)
                except WrongFiles as found:
                    wrong |= found.faults
                except Busy as busy:
                    wrong = Faults()
                    if busy.hosts:
                        run.project.keep_claim(held)  # so that it does not lose its place
                        wait_until(
                            partial(are_free, run.connections.platforms, busy.hosts), busy, _HOST_PAUSE
                        )
                    else:
                        with place_in_queue(spec.path) as is_first:
                            wait_until(partial(claim, spec.path, is_first), busy, _FOLDER_PAUSE)
                    claimed = run.project.is_claimed or not busy.hosts
            reporter.errors, reporter.result = [], None
