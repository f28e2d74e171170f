"""The one recipe of the learned methods, for images and volumes of any size.

A U-Net marks boundaries, a watershed of them gives superpixels, and an edge classifier
merges their graph into a hierarchy, which is redrawn at full size.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from springcut.core.arrays import Array, Floats
from springcut.core.blocks import Job
from springcut.core.grid import Window, corner_of, padded, shape_of, shifted, within
from springcut.core.reduction import WorkingImage
from springcut.core.resampling import LANCZOS, resample
from springcut.core.threads import serial_blas
from springcut.learned.agglomeration import Agglomeration, EdgeClassifier
from springcut.learned.contours import CONTOUR_REACH, soft_contours
from springcut.learned.edge_classifier import border_probabilities
from springcut.learned.feature_maps import with_feature_maps
from springcut.learned.ground import without_false_objects
from springcut.learned.model import Model
from springcut.learned.tiles import BOUNDARY_STEPS, TILE_SIZE, Tiling
from springcut.learned.views import Views
from springcut.learned.ward import with_ward
from springcut.regions.chunked import ChunkedLabels
from springcut.regions.graph import RegionGraph
from springcut.regions.hierarchy import ChunkedHierarchy, stand_in
from springcut.regions.redrawing import upsample_chunks


@dataclass(frozen=True, eq=False)
class Regions:
    """A solved image: its hierarchy, and what its boundary map is made from."""

    hierarchy: ChunkedHierarchy
    working: WorkingImage
    found: ChunkedHierarchy  # At the working size
    boundary: ChunkedLabels  # The network's, at the working size

    @property
    def detail(self) -> float:
        """How many pixels, each way, counted as one."""
        return max(np.divide(self.working.reduction.full_shape, self.working.shape))

    def boundaries(self, window: Window) -> Floats:
        """Return the boundary strength in a window of the full image."""
        box, reduction = self.working.sample.box, self.working.reduction
        strength, part = np.zeros(shape_of(window), np.float32), within(window, box)
        if any(at.start >= at.stop for at in part):
            return strength
        scales = np.divide(reduction.shape, reduction.full_shape)
        ends = np.array([(at.start, at.stop) for at in part]) * scales[:, None]
        near = tuple(slice(int(start), int(np.ceil(stop))) for start, stop in ends)
        near = padded(near, CONTOUR_REACH + int(LANCZOS.reach), reduction.shape)
        roots = self.boundary.read(near) / np.float32(BOUNDARY_STEPS)
        leaves = self.found.leaves.read(near)
        lines = soft_contours(self.found.tree, leaves, roots)
        shown = (ends - np.array(corner_of(near))[:, None]).tolist()
        index = within(shifted(part, corner_of(box)), window)
        strength[index] = resample(lines, shape_of(part), box=shown).clip(0, 1)
        return strength


def find_regions(
    working: WorkingImage,
    model: Model,
    tile_size: int = TILE_SIZE,
    features: Array | None = None,
) -> Regions:
    """Return the nested regions that a model sees in a working image.

    Given the user's `features`, an edge classifier that reads them merges.
    """
    with serial_blas:
        leaves, graph, boundary = oversegment(working, model, tile_size)
        working.blocks.progress("Merging", 0, 1)
        if features is not None:
            place = working.sample.box, working.blocks.shape
            graph = with_feature_maps(graph, leaves.read(), features, *place)
        if "features" in graph.regions:
            model = Model.load(f"{model.name}_with_features")
        merging = Agglomeration.start(graph)
        merging.finish(_classifier(model, working))
    tree = merging.hierarchy(stand_in(graph), model.default_level, graph.pairs + 1)
    tree = replace(tree, has_ground=model.foreground is not None)
    found = ChunkedHierarchy(leaves, np.append(0, graph.area).astype(np.int64), tree)
    if tree.has_ground:
        found = without_false_objects(found, graph, model)
    full = upsample_chunks(found, working).in_reading_order()
    leaves = full.leaves.placed(working.sample.box, working.blocks.shape)
    return Regions(replace(full, leaves=leaves), working, found, boundary)


def oversegment(
    working: WorkingImage, model: Model, tile_size: int = TILE_SIZE
) -> tuple[ChunkedLabels, RegionGraph, ChunkedLabels]:
    """Return the superpixels, their graph, and the boundary map that they follow."""
    views = Views.of(working, model.sees_fine_texture)
    tiling = Tiling(
        model,
        _classifier(model, working),
        working.shape,
        working.spacing.tolist(),
        tile_size,
    )
    # Tiles share no job. Halos are thus read twice, but nothing waits in memory.
    jobs = [
        Job(partial(tiling.oversegment, tile), [views.job(tiling.with_halo(tile))])
        for tile in tiling.grid.windows
    ]
    tiles = working.blocks.run("Finding superpixels", jobs)
    boundary = ChunkedLabels(tiling.grid, [tile.boundary for tile in tiles])
    return *tiling.join(tiles), boundary


def _classifier(model: Model, working: WorkingImage) -> EdgeClassifier:
    classify = partial(border_probabilities, model)
    is_no_picture = "crs" in working.blocks.metadata or len(working.shape) == 3
    if is_no_picture and model.favours_large_regions:
        return partial(with_ward, classify)
    return classify
