"""Work on daemon threads, unlike an executor's, so that Ctrl-C need not wait for a host to time out."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from typing import TypeVar

T = TypeVar("T")


def in_background(job: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def start_each(jobs: Mapping[str, Callable[[], T]], at_once: int) -> dict[str, Future[T]]:
    slots = threading.Semaphore(at_once)

    def in_turn(job: Callable[[], T]) -> T:
        with slots:
            return job()

    return {name: in_background(partial(in_turn, job)) for name, job in jobs.items()}


def results(futures: Mapping[str, Future[T]]) -> dict[str, T]:
    return {name: future.result() for name, future in futures.items()}
