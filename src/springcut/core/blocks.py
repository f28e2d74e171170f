"""An image that is worked on a window at a time, in memory or elsewhere."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple, Protocol, TypeAlias

from springcut.core.grid import Shape, Window
from springcut.core.image import Image
from springcut.core.threads import map_items, serial_blas

# Is told a stage's name, and how many of how many of its jobs are done. It may raise
# an exception to stop the work.
Progress: TypeAlias = Callable[[str, int, int], None]

_BLOCK_VALUES = 2**23  # 32 MB as floats: small beside a tile's feature maps.
_FEWEST_BANDS = 4  # Labels and masks take about as much as this many bands.


def quietly(stage: str, done: int, total: int) -> None:
    """Show no progress."""


class Job(NamedTuple):
    """A call of `work` with each input: a window's `Image`, or another job's result.

    It may be sent to another machine, so `work` must be picklable and small.
    """

    work: Callable[..., Any]
    inputs: Sequence["Window | Job"] = ()


class Blocks(Protocol):
    """An image, with a way to run jobs on its windows."""

    @property
    def shape(self) -> Shape:
        """The sides, without the bands."""

    @property
    def n_bands(self) -> int:
        """The number of bands."""

    @property
    def metadata(self) -> Mapping[str, Any]:
        """As in `Image`."""

    @property
    def progress(self) -> Progress:
        """Is told how far the work has come."""

    def run(self, stage: str, jobs: Sequence[Job]) -> list[Any]:
        """Return the jobs' results in order. `stage` names them to the user."""


def block_side(blocks: Blocks) -> int:
    """Return the side of the windows in which to read an image."""
    n_pixels = _BLOCK_VALUES / max(blocks.n_bands, _FEWEST_BANDS)
    if len(blocks.shape) == 3:
        n_pixels *= 4  # In a smaller cube, margins would be most of the work.
    return round(n_pixels ** (1 / len(blocks.shape)))


@dataclass(frozen=True, eq=False)
class InMemory:
    """The `Blocks` of an image in memory, whose jobs run on the thread pool."""

    image: Image
    progress: Progress = quietly

    @property
    def shape(self) -> Shape:
        """The sides, without the bands."""
        return self.image.valid.shape

    @property
    def n_bands(self) -> int:
        """The number of bands."""
        return self.image.bands.shape[-1]

    @property
    def metadata(self) -> Mapping[str, Any]:
        """As in `Image`."""
        return self.image.metadata

    def run(self, stage: str, jobs: Sequence[Job]) -> list[Any]:
        """Return the jobs' results in order."""
        done = count(1)

        def report(job: Job) -> Any:
            result = self._result(job)
            self.progress(stage, next(done), len(jobs))
            return result

        self.progress(stage, 0, len(jobs))
        with serial_blas:
            return map_items(report, jobs)

    def _result(self, part: Window | Job) -> Any:
        if isinstance(part, Job):
            return part.work(*map(self._result, part.inputs))
        return Image(self.image.pixels[part], self.image.valid[part])
