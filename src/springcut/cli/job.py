"""The work on one file, as plain functions of a request that can be sent anywhere."""

from dataclasses import dataclass
from pathlib import Path

from springcut.api import Analysis, analyse
from springcut.classes.clustering import Appearance, Classes
from springcut.cli.saving import Outcome, Result
from springcut.core.arrays import Ints
from springcut.core.image import Image
from springcut.io.markers import read_markers
from springcut.io.masks import read_mask
from springcut.io.reading import read_image
from springcut.methods import Method


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What the command line asks of every image."""

    method: Method
    save: tuple[str, ...]
    n_segments: int | None = None
    level: float | None = None
    min_size: int = 1
    n_classes: int | None = None
    plane: int | None = None
    bands: tuple[int, ...] | None = None
    tiled: bool = False
    zarr: bool = False


@dataclass(frozen=True, kw_only=True)
class Request:
    """One image to segment. Its results are named `name` and a suffix."""

    source: Path
    name: str
    settings: Settings
    mask: Path | None = None
    markers: Path | None = None
    in_tiles: bool = False
    classes: Classes | None = None  # What `fit_classes` found in the whole batch.


def segment_file(request: Request, folder: Path) -> Outcome:
    """Segment one image and write its results into `folder`."""
    settings = request.settings
    image = _read(request)
    markers = _read_markers(request, image)
    analysis = _analyse(request, image)
    labels = analysis.segment(
        n_segments=settings.n_segments,
        level=settings.level,
        min_size=settings.min_size,
        n_classes=settings.n_classes if request.classes is None else None,
        markers=markers,
        classes=request.classes,
    )
    result = Result(
        title=request.source.name,
        labels=labels,
        are_classes=markers is not None or settings.n_classes is not None,
        hierarchy=analysis.hierarchy,
        metadata=image.metadata,
        image=analysis.image,
        boundaries=analysis.boundaries if "boundaries" in settings.save else None,
    )
    del analysis  # The scene is the largest thing in memory.
    return result.save(settings.save, folder, request.name)


def describe_file(request: Request) -> Appearance:
    """Return the small summary of one image from which shared classes are fitted."""
    return _analyse(request, _read(request)).appearance()


def _read(request: Request) -> Image:
    settings = request.settings
    return read_image(request.source, plane=settings.plane, bands=settings.bands)


def _read_markers(request: Request, image: Image) -> Ints | None:
    if request.markers is None:
        return None
    return read_markers(request.markers, image)


def _analyse(request: Request, image: Image) -> Analysis:
    mask = None if request.mask is None else read_mask(request.mask, image.valid.shape)
    return analyse(image, method=request.settings.method, mask=mask)
