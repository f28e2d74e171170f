"""The thread pool that runs serial kernels on fixed blocks of work.

Blocks never depend on the number of threads and results come back in order, so
every answer has the same bits at any thread count.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_check: ContextVar[Callable[[], object]] = ContextVar("checkpoint", default=tuple)


def thread_count() -> int:
    """Return how many threads a call made here may use."""
    return _limit.get() or _usable_cores()


@contextmanager
def thread_limit(n_threads: int | None) -> Iterator[None]:
    """Use at most `n_threads` threads inside the block; None means every core."""
    if n_threads is not None and n_threads < 1:
        raise ValueError(f"n_threads must be at least 1, got {n_threads}")
    token = _limit.set(n_threads)
    try:
        yield
    finally:
        _limit.reset(token)


@contextmanager
def checkpoints(check: Callable[[], object]) -> Iterator[None]:
    """Call `check` before each item that this thread takes; it may raise to cancel."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def map_items(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return `[work(item) for item in items]`, computed on the pool.

    The caller takes items too. Calls nested inside `work` run serially.
    """
    items = list(items)
    n_helpers = min(thread_count(), len(items)) - 1

    def checked(item: Item) -> Result:
        _check.get()()
        return work(item)

    if n_helpers < 1:
        return [checked(item) for item in items]
    waiting = iter(range(len(items)))
    results: dict[int, Result] = {}

    def drain() -> None:
        try:
            with thread_limit(1):
                for index in waiting:
                    results[index] = checked(items[index])
        finally:
            list(waiting)  # After an error or Ctrl-C, leave the others nothing to do.

    helpers = [_pool().submit(drain) for _ in range(n_helpers)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[index] for index in range(len(items))]


def map_blocks(
    work: Callable[[int, int], Result], length: int, block: int
) -> list[Result]:
    """Return `work(start, stop)` for each run of `block` indices below `length`."""
    return map_items(
        lambda start: work(start, min(start + block, length)), range(0, length, block)
    )


class _SerialBlas:
    """Holds BLAS to one thread for as long as any thread is inside."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.restore = ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if self.users == 0:
                self.restore.enter_context(_blas().limit(limits=1, user_api="blas"))
            self.users += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.users -= 1
            if self.users == 0:
                self.restore.close()


# BLAS threads would fight the pool, and their number changes the last bits.
serial_blas = _SerialBlas()


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)

    return ThreadpoolController()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_usable_cores(), thread_name_prefix="springcut")


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _forget_parent_threads() -> None:
    _pool.cache_clear()
    serial_blas.lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent_threads)
