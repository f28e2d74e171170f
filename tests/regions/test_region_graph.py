"""The region graph and the labelling under it, against their slow definitions."""

from collections import Counter

import numpy as np
import PIL.Image
import pytest
import skimage
from scipy import ndimage

from springcut.core.grid import Grid, whole
from springcut.core.morphology import opened
from springcut.core.resampling import resample
from springcut.regions.chunked import ChunkedLabels, Packed
from springcut.regions.graph import RegionGraph
from springcut.regions.labels import connected_regions
from springcut.regions.pieces import connected_pieces

SHAPES = [(13, 17), (1, 9), (9, 1), (5, 7, 6), (1, 4, 5), (4, 1, 1)]
every_shape = pytest.mark.parametrize("shape", SHAPES)


def scraps(shape):
    rng = np.random.default_rng(0)
    return connected_regions(rng.integers(0, 4, shape)), rng.random((*shape, 2))


@every_shape
def test_connected_regions_match_scikit_image(shape):
    labels = np.random.default_rng(1).integers(0, 3, shape)
    expected = skimage.measure.label(labels, connectivity=1)
    np.testing.assert_array_equal(connected_regions(labels), expected)


@every_shape
def test_a_graph_holds_the_sums_over_pixels_and_cracks(shape):
    labels, values = scraps(shape)
    coarse = values[..., ::4, :]
    graph = RegionGraph.of(labels, {"fine": values, "coarse": coarse}, {"v": values})
    for region in range(labels.max()):
        inside = labels == region + 1
        assert graph.area[region] == inside.sum()
        assert graph.mean("fine")[region] == pytest.approx(values[inside].mean(0))
        repeated = coarse.repeat(4, -2)[..., : shape[-1], :]
        assert graph.mean("coarse")[region] == pytest.approx(repeated[inside].mean(0))
    expected = Counter()
    for here in np.ndindex(shape):
        for there in map(tuple, here + np.eye(len(shape), dtype=int)):
            if all(np.less(there, shape)):
                low, high = sorted((labels[here] - 1, labels[there] - 1))
                if 0 <= low < high:
                    expected[low, high] += (values[here][0] + values[there][0]) / 2
    assert list(map(tuple, graph.pairs)) == sorted(expected)
    assert graph.borders["v"][:, 0] == pytest.approx(
        [expected[k] for k in sorted(expected)]
    )


@every_shape
def test_merging_a_graph_equals_measuring_the_merged_labels(shape):
    labels, values = scraps(shape)
    group = np.arange(labels.max()) % 5 - 1
    merged, direct = (
        RegionGraph.of(each, {"v": values}, {"v": values})
        for each in (labels, np.append(0, group + 1)[labels])
    )
    merged = merged.merged(group)
    for name in ("area", "pairs", "length"):
        np.testing.assert_array_equal(getattr(merged, name), getattr(direct, name))
    np.testing.assert_allclose(merged.regions["v"], direct.regions["v"], rtol=1e-5)
    np.testing.assert_allclose(merged.borders["v"], direct.borders["v"], rtol=1e-5)


def test_an_image_without_regions_has_an_empty_graph():
    graph = RegionGraph.of(np.zeros((4, 5), int), {"v": np.ones((4, 5))})
    assert graph.area.size == graph.pairs.size == graph.mean("v").size == 0


@pytest.mark.parametrize("shape", [(7, 90), (40, 13), (1, 1)])
def test_resampling_matches_pillow(shape):
    plane = np.random.default_rng(0).random((31, 47), np.float32)
    picture = PIL.Image.fromarray(plane)
    expected = picture.resize(shape[::-1], PIL.Image.LANCZOS, (2.5, 1, 40, 30.25))
    found = resample(plane, shape, box=[(1, 30.25), (2.5, 40)])
    np.testing.assert_allclose(found, expected, atol=1e-5)


@every_shape
def test_chunked_labels_have_the_same_parts_and_areas(shape):
    labels = np.random.default_rng(2).integers(0, 3, shape)
    grid = Grid.over(whole(shape), 3)
    chunked = ChunkedLabels(grid, [Packed.of(labels[w]) for w in grid.windows])
    parts, source = connected_pieces(chunked.read, grid)
    np.testing.assert_array_equal(parts.read(), connected_regions(labels))
    np.testing.assert_array_equal(source[parts.read()], labels)
    np.testing.assert_array_equal(chunked.areas(), np.bincount(labels.ravel()))


@every_shape
def test_opening_matches_scipy(shape):
    values = np.random.default_rng(0).random(shape)
    np.testing.assert_array_equal(opened(values, 2, 2), ndimage.grey_opening(values, 5))
