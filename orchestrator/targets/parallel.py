"""Runs blocking work side by side."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item], limit: int = 32) -> list[Result]:
    pending = list(items)
    if len(pending) < 2:
        return [work(item) for item in pending]
    pool = ThreadPoolExecutor(min(limit, len(pending)))
    try:
        return list(pool.map(work, pending))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait out a probe's deadline
