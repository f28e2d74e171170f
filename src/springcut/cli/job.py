"""The work on one image, volume or tiled scene, in a form that can be sent anywhere."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

import springcut
from springcut import io, large
from springcut.analysis import Analysis
from springcut.classes.model import Classes
from springcut.cli.items import Item
from springcut.cli.names import CLASS_KINDS, barred_kinds, resolve_kinds
from springcut.cli.remarks import on_reading, on_regions
from springcut.cli.runner import Runner, Value
from springcut.cli.saving import Outcome, Result
from springcut.cli.settings import Settings
from springcut.core.blocks import Progress, quietly
from springcut.core.image import MAX_PIXELS, MAX_SAMPLES, as_image
from springcut.io.paths import require_extra
from springcut.io.sizes import pixels_across, pixels_in
from springcut.methods import Auto
from springcut.methods.learned import LearnedMethod
from springcut.methods.superpixels import ForSuperpixels


@dataclass(frozen=True, eq=False, kw_only=True)
class Job:
    """One image to segment. Its results go into `scratch`, as `name` and a suffix.

    An image in memory and one in tiles take the same steps; only the opening differs.
    """

    item: Item
    settings: Settings
    name: str = ""
    kinds: tuple[str, ...] = ()
    scratch: Path = Path()
    marker_names: Mapping[int, str] = field(default_factory=dict)
    classes: Classes | None = None  # Those that the whole batch shares.
    command: tuple[str, ...] = ()  # For the page to show.
    progress: Progress = quietly

    def __str__(self) -> str:
        return str(self.item)

    @property
    def path(self) -> Path:
        """The path that messages name."""
        return self.item.path

    @property
    def is_large(self) -> bool:
        """Whether the image is past the limits for working in memory."""
        n_pixels = prod(self.item.shape)
        return n_pixels > MAX_PIXELS or n_pixels * self.item.n_bands > MAX_SAMPLES

    @property
    def in_tiles(self) -> bool:
        """Whether the image is worked on by Dask, a tile at a time."""
        return self.is_large or self.settings.tiled

    def checked(self, *, has_classes: bool) -> "Job":
        """Refuse what cannot be done with this image, and spell out "all"."""
        if self.in_tiles:
            why = " (it is too large to hold in memory)" * self.is_large
            require_extra("large", f"working in tiles{why}", "dask", "zarr")
            if not isinstance(self.settings.method, LearnedMethod):
                raise ValueError(f"the papers' --method cannot work in tiles{why}")
        n_axes = len(self.item.shape)
        barred = barred_kinds(n_axes, in_tiles=self.in_tiles, has_classes=has_classes)
        return replace(self, kinds=resolve_kinds(self.kinds, barred))

    def save(self) -> Outcome:
        """Segment the image and write its results."""
        image = self._open()
        analysis, markers = self._analyse(image), self._markers(image)
        classes, kinds = self._classes(analysis, markers), set(self.kinds)
        labels = self._label(analysis, image.metadata, markers, classes)
        result = Result(
            title=self.path.name,
            labels=labels,
            image=image,
            metadata=image.metadata,
            n_valid=analysis.n_valid if self.in_tiles else image.valid.sum(),
            class_names=self._class_names(classes),
            hierarchy=analysis.hierarchy if kinds & {"hierarchy", "html"} else None,
            boundaries=analysis.boundaries if "boundaries" in kinds else None,
            probabilities=analysis.probabilities(classes)
            if kinds & CLASS_KINDS
            else None,
            settings=self.settings,
            command=self.command,
            progress=self.progress,
        )
        is_cut = result.class_names is None and not self.settings.superpixels
        detail = analysis.detail if is_cut else None
        del analysis  # It holds the largest arrays.
        outcome = result.save(self.kinds, self.scratch, self.name)
        remarks = [*on_reading(self.item, image.metadata, measured="csv" in kinds)]
        if detail is not None:
            remarks += on_regions(self.settings, detail, outcome.found["regions"])
        return outcome._replace(remarks=remarks)

    def examples(self) -> Any:
        """Return the little that learning classes needs of the image and its marks."""
        image = self._open()
        analysis, markers = self._analyse(image), self._markers(image)
        return analysis.appearance() if markers is None else analysis.examples(markers)

    def _open(self) -> Any:
        raster = io.open_raster(self.item.source, self.item.options)
        mask = self.item.mask
        if not self.in_tiles:
            image = raster.image()
            return as_image(image, mask=io.read_mask(mask, image)) if mask else image
        source = large.open_image(raster, **self._tiling)
        if mask:
            source = source.masked(large.open_mask(mask, source, **self._tiling))
        return source

    def _markers(self, image: Any) -> Any:
        if self.item.markers is None:
            return None
        naming: dict[str, Any] = {
            "field": self.settings.class_field,
            "names": self.marker_names,
        }
        if self.in_tiles:
            return large.open_markers(
                self.item.markers, image, **naming, **self._tiling
            )
        return io.read_markers(self.item.markers, image, **naming)

    @property
    def _tiling(self) -> dict[str, Any]:
        return {"scratch": self.scratch, "progress": self.progress}

    def _analyse(self, image: Any) -> Any:
        method: Any = self.settings.method
        if diameter := self.settings.diameter:
            across = pixels_across(diameter, image.metadata, self.item.shape)
            method = replace(method, diameter=across)
        if self.settings.superpixels and isinstance(method, Auto):
            wanted = self._superpixels(image.metadata)
            method = ForSuperpixels(**wanted, detail=method.detail)
        if self.in_tiles:
            return large.TiledAnalysis.of(image, method, progress=self.progress)
        return Analysis(image, method)

    def _superpixels(self, metadata: Mapping[str, Any]) -> dict[str, Any]:
        if isinstance(asked := self.settings.superpixels, str):
            return {"size": pixels_in(asked, metadata, self.item.shape)}
        return {"n_segments": asked}

    def _classes(self, analysis: Any, markers: Any) -> Classes | None:
        """Return the batch's classes, or else the image's own where they are needed."""
        if self.classes is not None:
            return self.classes
        if n_classes := self.settings.n_classes:
            return springcut.fit_classes([analysis.appearance()], n_classes)
        is_needed = markers is not None and CLASS_KINDS & {*self.kinds}
        return analysis.train(markers) if is_needed else None

    def _label(
        self, analysis: Any, metadata: Any, markers: Any, classes: Classes | None
    ) -> Any:
        cut = self.settings.cut(metadata, self.item.shape)
        if self.settings.superpixels:
            return analysis.superpixels(**self._superpixels(metadata))
        if markers is not None and self.classes is None:
            return analysis.segment(markers=markers, **cut)
        if classes is None:
            return analysis.segment(**cut)
        labels = analysis.segment(classes=classes, **cut)
        if markers is None or self.in_tiles:
            return labels
        return np.where((markers > 0) & (labels > 0), markers, labels)

    def _class_names(self, classes: Classes | None) -> dict[int, str] | None:
        """Return a name, perhaps empty, for each id that is known to be a class."""
        names = {**self.marker_names, **(self.settings.names or {})}
        if classes is None:
            return names if self.item.markers else None
        names |= classes.names
        return {number: names.get(number, "") for number in classes.ids.tolist()}


def run_jobs(
    title: str,
    work: Callable[[Job], Value],
    jobs: Sequence[Job],
    runner: Runner,
    cluster: Executor | None,
) -> Iterator[tuple[Job, Value]]:
    """Run the images that fit in memory, then one by one those that go in tiles."""

    def sent(job: Job) -> Job:
        return replace(job, item=job.item.from_anywhere()) if cluster else job

    def in_stages(job: Job) -> Value:
        with runner.stages(job.name or job.path.name) as progress:
            return work(replace(job, progress=progress))

    whole = {job: partial(work, sent(job)) for job in jobs if not job.in_tiles}
    yield from runner.run(title, whole, lambda job: job.item.size, cluster)
    tiled = {job: partial(in_stages, sent(job)) for job in jobs if job.in_tiles}
    yield from runner.run(f"{title} in tiles", tiled, lambda job: MAX_PIXELS)
