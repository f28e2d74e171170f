"""Work that is done off the window's thread, one job at a time."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from qtpy.QtCore import QCoreApplication, QObject, QTimer, Signal

from springcut.core.threads import checkpoints

_POLL = 10  # Milliseconds.


class Job(NamedTuple):
    """`work` runs in the background; `then` gets its result on the window's thread."""

    text: str
    work: Callable[[], Any]
    then: Callable[[Any], object]


class Jobs(QObject):
    """A queue in which a new job takes the place of a waiting one with its key.

    The window polls the thread, which touches nothing of Qt's and so may outlive it.
    """

    progressed = Signal(str, int, int)  # What is being done, and how much of how much.
    failed = Signal(Exception)
    idle = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._waiting: dict[Hashable, Job] = {}
        self._running: tuple[Job, Future] | None = None
        self._cancelled = threading.Event()
        self._progress = "", 0, 0
        self._thread = ThreadPoolExecutor(1, "springcut-window")
        self._clock = QTimer(self, interval=_POLL)
        self._clock.timeout.connect(self._poll)
        QCoreApplication.instance().aboutToQuit.connect(self.cancel)

    @property
    def busy(self) -> bool:
        """Whether any job has yet to finish."""
        return self._running is not None

    def submit(
        self,
        key: Hashable,
        text: str,
        work: Callable[[], Any],
        then: Callable[[Any], object],
    ) -> None:
        """Queue a job."""
        self._waiting[key] = Job(text, work, then)
        if not self.busy:
            self._start_next()

    def cancel(self) -> None:
        """Drop the waiting jobs, and stop the running one at its next checkpoint."""
        self._waiting.clear()
        self._cancelled.set()

    def report(self, stage: str, done: int, total: int) -> None:
        """Take the progress of a solve, from any thread."""
        self._check()
        self._progress = stage, done, total

    def _check(self) -> None:
        if self._cancelled.is_set():
            raise CancelledError

    def _start_next(self) -> None:
        if not self._waiting:
            self._running = None
            self.idle.emit()
            return
        job = self._waiting.pop(next(iter(self._waiting)))
        self._cancelled.clear()
        self._progress = job.text, 0, 0
        self._running = job, self._thread.submit(self._run, job)
        self._clock.start()

    def _run(self, job: Job) -> Any:
        with checkpoints(self._check):
            return job.work()

    def _poll(self) -> None:
        assert self._running is not None
        job, outcome = self._running
        if not outcome.done():
            self.progressed.emit(*self._progress)
            return
        self._clock.stop()
        try:
            self._check()
            job.then(outcome.result())
        except Exception as error:
            self.failed.emit(error)
        self._start_next()
