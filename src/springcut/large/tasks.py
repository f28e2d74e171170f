"""Handing work to Dask: the current client's cluster, or else threads here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

import dask
from dask.base import get_scheduler
from dask.delayed import Delayed
from dask.utils import funcname

from springcut.core.blocks import Job
from springcut.core.blocks import Progress as Progress
from springcut.core.blocks import quietly as quietly
from springcut.core.grid import Shape, Window
from springcut.core.threads import serial_blas, thread_count, thread_limit


@dataclass(frozen=True, eq=False)
class OnDask:
    """The `Blocks` of an image whose windows are read by Dask tasks."""

    shape: Shape
    n_bands: int
    read: Callable[[Window], Delayed]
    metadata: Mapping[str, Any]
    progress: Progress = quietly

    def run(self, stage: str, jobs: Sequence[Job]) -> list[Any]:
        """Return the jobs' results in order."""
        return run(stage, [self.delayed(job) for job in jobs], self.progress)

    def delayed(self, part: Window | Job) -> Delayed:
        """Return the task that reads a window, or does a job."""
        if isinstance(part, Job):
            return task(part.work)(*map(self.delayed, part.inputs))
        return self.read(part)


def task(work: Callable[..., Any], *settled: Any) -> Callable[..., Delayed]:
    """Return a maker of tasks `work(*settled, *results of other tasks)`."""
    # Dask would search the settled arguments for tasks, and take them apart.
    bound = dask.delayed(partial(_on_one_thread, work, *settled), pure=False)
    name = funcname(work).lstrip("_")
    return lambda *inputs: bound(*inputs, dask_key_name=f"{name}-{uuid4().hex}")


def _on_one_thread(work: Callable[..., Any], *arguments: Any) -> Any:
    with thread_limit(1), serial_blas:
        return work(*arguments)


def run(stage: str, tasks: Sequence[Delayed], progress: Progress) -> list[Any]:
    """Return the tasks' results in order."""
    progress(stage, 0, len(tasks))
    client = getattr(get_scheduler(), "__self__", None)
    if client is None:
        return _run_here(stage, tasks, progress)
    from distributed import as_completed

    futures = client.compute(list(tasks))
    try:
        results = {}
        for future, result in as_completed(futures, with_results=True):
            results[future.key] = result
            progress(stage, len(results), len(tasks))
        return [results[future.key] for future in futures]
    finally:
        client.cancel(futures)


def _run_here(stage: str, tasks: Sequence[Delayed], progress: Progress) -> list[Any]:
    def report(key: Any, result: Any, graph: Any, state: Any, worker: Any) -> None:
        done = len(state["finished"])
        left = sum(len(state[part]) for part in ("waiting", "ready", "running"))
        progress(stage, done, done + left)

    hooks = [(None, None, None, report, None)]
    return list(dask.compute(*tasks, num_workers=thread_count(), callbacks=hooks))
