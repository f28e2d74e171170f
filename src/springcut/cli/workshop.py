"""Running jobs on every core, with progress, so that only whole results appear."""

import os
import shutil
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from typing import TypeVar

import click
from numba.core import event
from rich import progress
from rich.console import Console

from springcut.cli.saving import Outcome
from springcut.core.threads import thread_count, thread_limit
from springcut.io.paths import move_into_place

Value = TypeVar("Value")

_PIXELS_AT_ONCE = 16_000_000  # Of three bands; they need about 2 GB.
_INTERRUPTED = 130
_COMPILING_ONCE = "Compiling the steps that have not run here before, once for each."
_COMPILING_ALWAYS = (
    "Compiling, as every run will until NUMBA_CACHE_DIR names a writable folder."
)


@dataclass
class Workshop:
    """Jobs write into `drafts`, and `publish` moves their files to `folder`."""

    folder: Path
    drafts: Path
    n_threads: int
    bar: progress.Progress
    failed: list[Path] = field(default_factory=list)

    def run(
        self,
        title: str,
        jobs: Mapping[Path, Callable[[], Value]],
        sizes: Mapping[Path, int],
        cluster: Executor | None = None,
    ) -> Iterator[tuple[Path, Value]]:
        """Yield each source with its job's value as it ends, and report failures.

        Small images run side by side, a thread each. Large ones, by their `sizes`
        in pixels, share the threads among as few as fit in memory. On a `cluster`,
        each takes one thread of a worker.
        """
        task = self.bar.add_task(title, total=len(jobs))
        groups: dict[int, list[Path]] = {}
        for source in jobs:
            fitting = max(1, _PIXELS_AT_ONCE // max(1, sizes.get(source, 0)))
            most = self.n_threads if cluster else min(fitting, self.n_threads)
            groups.setdefault(most, []).append(source)
        for most, sources in groups.items():
            n_workers = min(most, len(sources))
            pool, each = ThreadPoolExecutor(n_workers), self.n_threads // n_workers
            try:
                submit, each = (cluster.submit, 1) if cluster else (pool.submit, each)
                futures = {submit(_limited, jobs[s], each): s for s in sources}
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
    def reporting(self, source: Path) -> Iterator[None]:
        """Name the source and the cause if the block fails, and carry on."""
        try:
            yield
        except Exception as error:  # Not even a bug may cost the rest of the batch.
            expected = isinstance(error, ValueError | OSError)
            cause = str(error) if expected else f"{type(error).__name__}: {error}"
            for name in (source, source.absolute()):
                cause = cause.removeprefix(f"{name}: ")
            if isinstance(error, OSError) and error.filename == str(source):
                cause = str(error.strerror)
            self.failed.append(source)
            self.say(f"Error: {source}: {cause}")

    def publish(self, source: Path, outcome: Outcome) -> None:
        """Move a finished job's files into place."""
        for name in outcome.files:
            move_into_place(self.drafts / name, self.folder / name)
        more = f" and {len(outcome.files) - 1} more" * (len(outcome.files) > 1)
        found = counted(outcome.n_regions, "region", "regions")
        if outcome.class_areas:
            found += " in " + counted(len(outcome.class_areas), "class", "classes")
        self.say(f"{source}: {found} -> {self.folder / outcome.files[0]}{more}")

    def say(self, message: str) -> None:
        """Print above the progress bar, on standard error."""
        self.bar.console.print(click.format_filename(message))


def counted(number: int, one: str, many: str) -> str:
    """Return a number with its noun."""
    return f"{number} {one if number == 1 else many}"


@contextmanager
def open_workshop(folder: Path, n_threads: int | None) -> Iterator[Workshop]:
    """Yield a workshop; at the end, fail the command if any of its jobs failed."""
    folder.mkdir(parents=True, exist_ok=True)
    drafts = Path(mkdtemp(prefix=".unfinished-", dir=folder.absolute()))
    shop = Workshop(folder, drafts, n_threads or thread_count(), _progress_bar())
    try:
        notice = event.install_listener("numba:compile", _CompileNotice(shop.say))
        with _sigterm_as_ctrl_c(), thread_limit(n_threads), shop.bar, notice:
            yield shop
    except KeyboardInterrupt:
        _abandon(shop)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
    if shop.failed:
        if len(shop.failed) > 1:
            shop.say(f"{len(shop.failed)} files failed.")
        raise click.exceptions.Exit(1)


def _abandon(shop: Workshop) -> None:
    """Exit now: threads inside kernels cannot be stopped, and have nothing to save."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        # Once it is renamed, no job can put another file in it.
        shutil.rmtree(shop.drafts.rename(f"{shop.drafts}-abandoned"))
        shop.say("Stopped. The results so far are whole.")
    finally:
        os._exit(_INTERRUPTED)


@contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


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
