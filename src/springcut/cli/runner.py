"""Running jobs on every core, with progress, so that a bad one costs no other."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import click
from numba.core import event
from rich import progress
from rich.console import Console

from springcut.core.threads import thread_count, thread_limit

Key = TypeVar("Key")
Value = TypeVar("Value")

_PIXELS_AT_ONCE = 16_000_000  # Of three bands; they need about 2 GB.
_INTERRUPTED = 130
_COMPILING_ONCE = "Compiling the steps that have not run here before, once for each."
_COMPILING_ALWAYS = (
    "Compiling, as every run will until NUMBA_CACHE_DIR names a writable folder."
)


@dataclass
class Runner:
    """Runs jobs, each under a key that names its input, and reports their failures."""

    n_threads: int
    bar: progress.Progress
    failed: list[object] = field(default_factory=list)
    closing_remarks: list[str] = field(default_factory=list)  # Each is said once.

    def run(
        self,
        title: str,
        jobs: Mapping[Key, Callable[[], Value]],
        size: Callable[[Key], int] = lambda key: 1,
        cluster: Executor | None = None,
    ) -> Iterator[tuple[Key, Value]]:
        """Yield each key with its job's value as it ends.

        Small images run side by side, a thread each. Large ones, by their `size`
        in pixels, share the threads among as few as fit in memory. On a `cluster`,
        each takes one thread of a worker.
        """
        task = self.bar.add_task(title, total=len(jobs), visible=bool(jobs))
        groups: dict[int, list[Key]] = {}
        for key in jobs:
            fitting = max(1, _PIXELS_AT_ONCE // max(1, size(key)))
            most = self.n_threads if cluster else min(fitting, self.n_threads)
            groups.setdefault(most, []).append(key)
        for most, keys in groups.items():
            n_workers = min(most, len(keys))
            pool, each = ThreadPoolExecutor(n_workers), self.n_threads // n_workers
            try:
                submit, each = (cluster.submit, 1) if cluster else (pool.submit, each)
                futures = {submit(_limited, jobs[key], each): key for key in keys}
                for future in as_completed(futures):
                    self.bar.advance(task)
                    with self.reporting(futures[future]):
                        value = future.result()
                    if future.exception() is None:
                        yield futures[future], value
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
        self.bar.remove_task(task)

    @contextmanager
    def reporting(self, key: object) -> Iterator[None]:
        """Name the input and the cause if the block fails, and carry on."""
        try:
            yield
        except Exception as error:  # Not even a bug may cost the rest of the batch.
            expected = isinstance(error, ValueError | OSError)
            cause = str(error) if expected else f"{type(error).__name__}: {error}"
            path = getattr(key, "path", key)
            for name in (path, os.path.abspath(str(path))):  # noqa: PTH100
                cause = cause.removeprefix(f"{name}: ")
            if isinstance(error, OSError) and error.filename == str(path):
                cause = str(error.strerror)
            self.failed.append(key)
            self.say(f"Error: {key}: {cause}")

    @contextmanager
    def stages(self, title: str) -> Iterator[Callable[[str, int, int], None]]:
        """Yield a function that shows the progress through one large image."""
        line, told = self.bar.add_task(title, total=None), set()

        def show(stage: str, done: int, total: int) -> None:
            if done == 0:
                self.bar.reset(line, description=f"  {stage}")
                # A log has no bar, and this may take hours.
                if self.bar.disable and stage not in told:
                    told.add(stage)
                    self.say(f"{title}: {stage.lower()}...")
            self.bar.update(line, completed=done, total=total)

        try:
            yield show
        finally:
            self.bar.remove_task(line)

    def say(self, message: str) -> None:
        """Print above the progress bar, on standard error."""
        self.bar.console.print(click.format_filename(message))


@contextmanager
def open_runner(n_threads: int | None) -> Iterator[Runner]:
    """Yield a runner; at the end, fail the command if any of its jobs failed."""
    runner = Runner(n_threads or thread_count(), _progress_bar())
    notice = event.install_listener("numba:compile", _CompileNotice(runner.say))
    as_ctrl_c = _handling(signal.SIGTERM, signal.default_int_handler)
    try:
        with as_ctrl_c, thread_limit(n_threads), runner.bar, notice:
            yield runner
    except KeyboardInterrupt:
        try:
            runner.say("Stopped. The results so far are whole.")
        finally:
            os._exit(_INTERRUPTED)  # Threads inside kernels cannot be stopped.
    for remark in filter(None, dict.fromkeys(runner.closing_remarks)):
        runner.say(remark)
    if runner.failed:
        if len(runner.failed) > 1:
            runner.say(f"{len(runner.failed)} files failed.")
        raise click.exceptions.Exit(1)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and SIGTERM until the block ends."""
    caught = []

    def note(number: int, frame: object) -> None:
        caught.append(number)

    with _handling(signal.SIGINT, note), _handling(signal.SIGTERM, note):
        yield
    if caught:
        signal.raise_signal(caught[0])


@contextmanager
def _handling(number: int, handler: Callable[[int, Any], object]) -> Iterator[None]:
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


def _limited(job: Callable[[], Value], n_threads: int) -> Value:
    with thread_limit(n_threads):
        return job()


def _progress_bar() -> progress.Progress:
    console = Console(
        stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True
    )
    return progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )


class _CompileNotice(event.Listener):
    """Explains the first run's wait. Kernels loaded from the cache raise no event."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self.say, self.said = say, threading.Lock()

    def on_start(self, started: event.Event) -> None:
        if self.said.acquire(blocking=False):
            is_kept = started.data["dispatcher"].stats.cache_path is not None
            self.say(_COMPILING_ONCE if is_kept else _COMPILING_ALWAYS)

    def on_end(self, _: event.Event) -> None:
        pass
