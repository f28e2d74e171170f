"""The size, shape, place and values of each region, in pixels and real units."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from springcut.core.arrays import Array, Bools, Floats, Ints
from springcut.core.grid import Grid, Window, padded, within
from springcut.core.image import Image
from springcut.core.threads import map_items
from springcut.regions.hulls import measure_hulls
from springcut.regions.outlines import HALO, OUTSIDE, Outlines
from springcut.regions.scale import Scale, ground_scale, stated_scale, to_map
from springcut.regions.sums import RegionSums, Runs, run_starts

Table: TypeAlias = dict[str, Array]

_AXES = "plane", "row", "col"
_BLOCK_VALUES = 2**20  # A block's temporary arrays stay near the processor.


class Measurements(NamedTuple):
    """All that the table is made from, for an image or for any part of one."""

    sums: RegionSums
    outlines: Outlines

    @classmethod
    def of(
        cls, labels: Ints, image: Image, window: Window, outer: Window
    ) -> "Measurements":
        """Measure a window, from the labels and the image in `outer`.

        `outer` is the window with a `HALO`, as far as the whole image reaches.
        """
        ndim, n_bands = labels.ndim, image.bands.shape[-1]
        side = round((_BLOCK_VALUES / max(n_bands, 4)) ** (1 / ndim))
        origin = np.array([part.start for part in outer])

        def measure(block: Window) -> Measurements:
            near = padded(block, HALO, labels.shape)
            corner = origin + [part.start for part in block]
            runs = Runs.of(labels[block], corner)
            framed = _framed(labels[near], image.valid[near], within(block, near))
            sums = RegionSums.of(runs, image.bands[block], image.valid[block])
            return cls(sums, Outlines.of(runs, framed))

        blocks = Grid.over(within(window, outer), side).windows
        return cls.total(map_items(measure, blocks))

    @classmethod
    def total(cls, parts: Iterable["Measurements"]) -> "Measurements":
        """Add up the measurements of windows that do not overlap."""
        sums, outlines = zip(*parts, strict=True)
        return cls(RegionSums.total(sums), Outlines.total(outlines))

    def table(self, metadata: Mapping[str, Any], classes: Ints | None = None) -> Table:
        """Return the columns, given the metadata and perhaps each row's class."""
        sums, ndim = self.sums, self.sums.centres.shape[1]
        centroids = sums.centres / sums.areas[:, None]
        stated = stated_scale(metadata, centroids)
        ground = ground_scale(metadata, centroids)
        size, axes = "area" if ndim == 2 else "volume", _AXES[-ndim:]
        columns: Table = {"label": sums.labels}
        if classes is not None:
            columns["class"] = classes
        columns[f"{size}_px"] = sums.areas
        columns[f"{size}_fraction"] = sums.areas / max(sums.areas.sum(), 1)
        if stated.unit != "px":
            columns[f"{size}_{stated.unit}{ndim}"] = sums.areas * stated.size
        columns |= _named("centroid", axes, centroids)
        if "transform" in metadata:
            x, y = to_map(metadata["transform"], *(centroids.T[-2:] + 0.5))
            columns |= {"centroid_x": x, "centroid_y": y}
        if ground:
            columns["ground_area_m2"] = sums.areas * ground.size
        columns |= _named("min", axes, sums.starts) | _named("max", axes, sums.stops)
        columns |= _value_columns(sums, metadata)
        shape_columns = self._flat_shapes if ndim == 2 else self._solid_shapes
        columns |= shape_columns(ground or stated)
        columns["touches_edge"] = self.outlines.at_edge.astype(np.int32)
        columns["n_neighbours"] = self.outlines.n_neighbours()
        return columns

    def _flat_shapes(self, scale: Scale) -> Table:
        spacing, unit = scale.spacing, scale.unit
        area, crofton = self.sums.areas * scale.size, self.outlines.crofton(spacing)
        hull_area, longest, narrowest = measure_hulls(self.outlines.hulls, spacing)
        spread = self._covariances(spacing)
        angle = np.arctan2(2 * spread[:, 0, 1], spread[:, 0, 0] - spread[:, 1, 1]) / 2
        return {
            f"equivalent_diameter_{unit}": np.sqrt(4 * area / np.pi),
            f"perimeter_{unit}": self.outlines.perimeter(spacing),
            f"perimeter_crofton_{unit}": crofton,
            f"feret_diameter_max_{unit}": longest,
            f"feret_diameter_min_{unit}": narrowest,
            **_axis_lengths(spread, unit),
            "orientation_rad": angle,
            "circularity": 4 * np.pi * area / crofton**2,
            "solidity": self.sums.areas / hull_area,
        }

    def _solid_shapes(self, scale: Scale) -> Table:
        diameter = np.cbrt(6 * self.sums.areas * scale.size / np.pi)
        surface = self.outlines.crofton(scale.spacing)
        return {
            f"equivalent_diameter_{scale.unit}": diameter,
            f"surface_area_{scale.unit}2": surface,
            **_axis_lengths(self._covariances(scale.spacing), scale.unit),
            "sphericity": np.pi * diameter**2 / surface,
        }

    def _covariances(self, spacing: Floats) -> Floats:
        return self.sums.covariances() * spacing[:, :, None] * spacing[:, None, :]


def band_names(metadata: Mapping[str, Any], n_bands: int) -> list[str]:
    """Return a distinct name for each band."""
    names = list(metadata.get("band_names", ()))
    # A GeoPackage's column names differ in more than case.
    if len({name.lower() for name in names}) == len(names) == n_bands:
        return names
    return [f"band{number + 1}" for number in range(n_bands)]


def class_pairs(labels: Ints, classes: Ints) -> Ints:
    """Return each distinct label · 2³¹ + class among the labelled pixels."""
    firsts = np.union1d(run_starts(labels), run_starts(classes))
    labels, classes = labels.ravel()[firsts], classes.ravel()[firsts]
    return np.unique((labels * np.int64(2**31) + classes)[labels > 0])


def region_classes(pairs: Ints) -> Ints:
    """Return each region's one class, from the `class_pairs` of any windows."""
    regions, classes = np.divmod(np.unique(pairs), 2**31)
    if (mixed := regions[1:][np.diff(regions) == 0]).size:
        raise ValueError(f"region {mixed[0]} has pixels of more than one class")
    return classes


def _framed(labels: Ints, valid: Bools, block: Window) -> Ints:
    """Return a block with a whole `HALO`, marking what is no part of the image."""
    if not valid.all():
        labels = np.where(valid | (labels > 0), labels, OUTSIDE)
    missing = [
        (HALO - part.start, HALO - (side - part.stop))
        for part, side in zip(block, labels.shape, strict=True)
    ]
    return np.pad(labels, missing, constant_values=OUTSIDE)


def _named(prefix: str, names: Iterable[str], rows: Array) -> Table:
    return {f"{prefix}_{n}": column for n, column in zip(names, rows.T, strict=True)}


def _value_columns(sums: RegionSums, metadata: Mapping[str, Any]) -> Table:
    means, deviations = sums.means_and_deviations()
    if not means.shape[1]:
        return {}
    names = band_names(metadata, means.shape[1])
    scales, offsets = metadata.get("band_scales", 1), metadata.get("band_offsets", 0)
    means, deviations = means * scales + offsets, deviations * np.abs(scales)
    return _named("mean", names, means) | _named("std", names, deviations)


def _axis_lengths(covariances: Floats, unit: str) -> Table:
    """Return the axes of the ellipses or ellipsoids that have these covariances."""
    ndim = covariances.shape[1]
    lengths = 2 * np.sqrt((ndim + 2) * np.linalg.eigvalsh(covariances).clip(0))
    return {
        f"axis_major_length_{unit}": lengths[:, -1],
        f"axis_minor_length_{unit}": lengths[:, 0],
    }
