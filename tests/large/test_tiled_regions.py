"""Tiles give the regions of the whole image: seamless, connected, exactly masked."""

from functools import partial

import dask.array
import numpy as np
import pytest
from large_images import covering, fields, materials, seam_ratio
from texture_mosaics import band_noise

import springcut
from springcut import large
from springcut.core import blocks
from springcut.core.blocks import InMemory
from springcut.core.grid import Grid, whole
from springcut.core.image import as_image
from springcut.core.reduction import WorkingImage
from springcut.learned import tiles, views
from springcut.learned.model import Model
from springcut.learned.oversegmentation import Evidence
from springcut.learned.recipe import oversegment
from springcut.learned.views import Views
from springcut.methods import Auto
from springcut.regions.chunked import ChunkedLabels, Packed
from springcut.regions.labels import connected_regions, touching_pairs


@pytest.fixture(scope="module")
def image():
    return fields((430, 530), 130).compute()


def in_tiles(image, detail, mask=None, tile_size=160):
    return large.analyse(
        image, method=Auto(detail=detail), mask=mask, tile_size=tile_size
    )


def assert_connected(labels):
    assert (
        connected_regions(labels).max()
        == labels.max()
        == len(np.unique(labels[labels > 0]))
    )


@pytest.mark.parametrize("detail", [1, 1.7, None])
def test_tiles_agree_with_the_whole(image, detail):
    tiled = in_tiles(image, detail).segment().read()
    expected = springcut.segment(image, method=Auto(detail=detail))
    assert expected.max() > 5
    assert covering(tiled, expected) > 0.9


def test_many_bands_agree_with_the_whole(image):
    noise = np.random.default_rng(0).normal(0, 2, (*image.shape[:2], 7))
    bands = image @ np.random.default_rng(1).random((3, 7)) + noise
    expected = springcut.segment(bands, method=Auto(detail=1.5))
    assert covering(in_tiles(bands, 1.5).segment().read(), expected) > 0.9


def test_texture_finer_than_the_working_size_is_kept():
    rng, shape = np.random.default_rng(0), (900, 1200)
    truth = 1 + (np.add.outer(np.arange(900) / 3, np.arange(1200)) > 700)
    image = np.choose(truth - 1, [band_noise(rng, shape, 3, a) for a in (0, np.pi / 2)])
    assert covering(in_tiles(image, 5, tile_size=64).segment().read(), truth) > 0.9


@pytest.mark.parametrize("most_unmerged", [10**9, 0])
def test_the_joined_graph_has_the_sums_of_its_leaves(image, monkeypatch, most_unmerged):
    monkeypatch.setattr(tiles, "_MOST_UNMERGED", most_unmerged)
    working, model = WorkingImage.of(InMemory(as_image(image))), Model.load("auto")

    leaves, graph, _ = oversegment(working, model, tile_size=192)

    assert len(leaves.chunks) == 9
    assert_connected(leaves.read())
    expected = Evidence.of(model, Views.of(working, False).kept[0]).graph(leaves.read())
    np.testing.assert_array_equal(graph.pairs, expected.pairs)
    np.testing.assert_array_equal(graph.length, expected.length)
    np.testing.assert_array_equal(graph.area, expected.area)
    for kind in ("regions", "borders"):
        for name, sums in getattr(expected, kind).items():
            error = abs(getattr(graph, kind)[name] - sums).sum() / abs(sums).sum()
            # The half-size pass sees farther than the halo, and so less in a tile.
            most = 0.3 if name == "wide" else 0.1
            assert error < (1e-4 if name.startswith("colour") else most)


@pytest.mark.parametrize("most_unmerged", [10**9, 0])
def test_seams_have_no_more_borders_than_other_lines(image, monkeypatch, most_unmerged):
    monkeypatch.setattr(tiles, "_MOST_UNMERGED", most_unmerged)
    analysis = in_tiles(image, 1, tile_size=128)
    edges = analysis.hierarchy.leaves.grid.edges
    assert len(analysis.hierarchy.leaves.chunks) == 20
    # So few seams scatter by a sixth; if they were not joined, this would be near 10.
    assert 0.5 < seam_ratio(analysis.hierarchy.leaves.read(), *edges) < 1.5
    usual = seam_ratio(springcut.segment(image, method=Auto(detail=1)), *edges)
    assert seam_ratio(analysis.segment().read(), *edges) == pytest.approx(usual, 0.1)


def test_one_texture_over_many_tiles_is_one_region():
    assert in_tiles(materials()[0, :400, :400], 1).segment().highest == 1


@pytest.mark.parametrize("detail", [None, 2.5])
def test_an_array_and_a_dask_array_get_the_same_labels(image, detail):
    hidden, method = np.full((900, 2100, 3), np.nan), Auto(detail=detail)
    hidden[400:830, 900:1430] = image
    tiled = large.analyse(dask.array.from_array(hidden, (512, 512, 3)), method=method)
    held = springcut.analyse(hidden, method=method)
    np.testing.assert_array_equal(tiled.segment().read(), held.segment())
    window = np.s_[300:600, 1000:1500]
    found = tiled.regions.boundaries(window) * held.image.valid[window]
    np.testing.assert_allclose(found, held.boundaries[window], atol=1e-4)


@pytest.mark.parametrize("most_reduced", [0, 10**9])
def test_a_working_image_too_large_to_keep_gives_the_same_regions(
    image, monkeypatch, most_reduced
):
    expected = in_tiles(image, 1.5).segment().read()
    monkeypatch.setattr(views, "_MOST_KEPT", 0)
    monkeypatch.setattr(views, "_MOST_REDUCED", most_reduced)
    monkeypatch.setattr(blocks, "_BLOCK_VALUES", 4 * 200**2)
    labels = in_tiles(image, 1.5).segment().read()
    assert_connected(labels)
    assert covering(labels, expected) > 0.97
    np.testing.assert_array_equal(labels, connected_regions(labels))  # Reading order


@pytest.mark.parametrize(("seed", "detail"), [(0, 1), (1, 1.3), (2, 2), (3, 6.5)])
def test_cuts_are_connected_and_exactly_masked(image, seed, detail):
    rng = np.random.default_rng(seed)
    mask = band_noise(rng, image.shape[:2], 150) > 0.35
    mask ^= rng.random(mask.shape) < 0.001
    mask[:200, :220] = False
    n_islands = connected_regions(mask).max()
    analysis = in_tiles(image, detail, mask, tile_size=160 if detail < 2 else 64)

    for options in ({}, {"level": 0}, {"n_segments": n_islands + 7}, {"level": 1}):
        labels = analysis.segment(**options).read()
        np.testing.assert_array_equal(labels > 0, mask)
        assert_connected(labels)
        assert labels.max() == options.get("n_segments", labels.max())
    assert labels.max() == n_islands
    labels = analysis.segment(level=0, min_size=700).read()
    assert np.bincount(labels.ravel())[touching_pairs(labels)[0]].min() >= 700


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 2), (3, 40_000)])
@pytest.mark.parametrize("detail", [1, 3])
def test_flat_slivers_are_one_region(shape, detail):
    labels = in_tiles(np.zeros(shape), detail, tile_size=4096).segment().read()
    np.testing.assert_array_equal(labels, np.ones(shape))


def test_a_speck_of_valid_pixels_is_found():
    image = np.full((700, 800), np.nan)
    image[600:612, 700:720] = np.arange(20) >= 10
    labels = in_tiles(image, 1).segment(n_segments=2).read()
    np.testing.assert_array_equal(labels > 0, np.isfinite(image))
    assert labels[605, 702] != labels[605, 717]


def test_labels_do_not_depend_on_threads_or_chunks(image):
    with springcut.thread_limit(1):
        expected = in_tiles(image, 2).segment().read()
    lazy = dask.array.from_array(image, (77, 200, 1))
    np.testing.assert_array_equal(in_tiles(lazy, 2).segment().read(), expected)


def test_segment_takes_and_returns_a_dask_array(image):
    hidden = np.ma.masked_array(image, np.zeros(image.shape, bool))
    hidden[:40] = np.ma.masked
    lazy = dask.array.from_array(np.moveaxis(hidden, 2, 0), 200, asarray=False)
    mask = dask.array.ones(image.shape[:2], chunks=150).cumsum(axis=1) > 30

    labels = springcut.segment(lazy, channel_axis=0, mask=mask, n_segments=9)

    assert isinstance(labels, dask.array.Array)
    labels = labels.compute()
    assert labels.max() == 9
    np.testing.assert_array_equal(labels > 0, mask & ~hidden.mask[..., 0])


def test_each_chunk_is_made_once_in_each_stage(image):
    made, counts = [], []

    def make(chunk):
        made.append(chunk.shape)
        return chunk

    def count(stage, done, total):
        if done == 0:
            counts.append(len(made))

    lazy = dask.array.from_array(image, ((0, 300, 130), 530, 3))
    lazy = lazy.map_blocks(make, meta=image[:0])
    large.analyse(lazy, method=Auto(detail=2), tile_size=96, progress=count)
    assert 2 <= np.diff([*counts, len(made)]).max() <= 3


def test_other_calls_compute_a_dask_array_only_if_it_fits(image):
    lazy = dask.array.from_array(image[:90, :90], 50)
    expected = springcut.boundary_map(image[:90, :90])
    np.testing.assert_array_equal(springcut.boundary_map(lazy), expected)
    huge = dask.array.zeros((10**5, 10**5), chunks=10**4)
    for call in (springcut.region_hierarchy, partial(springcut.segment, method="rgb")):
        with pytest.raises(ValueError, match="only `segment` takes a Dask array"):
            call(huge)


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.full((50, 50), np.nan), {}, "every pixel is masked"),
        (np.zeros((0, 50)), {}, "empty"),
        (np.zeros((3, 50, 50)), {}, "bands first"),
        (np.zeros((50, 50), complex), {}, "real numbers"),
        (np.zeros((50, 50)), {"mask": np.ones((50, 40))}, "mask must have"),
        (np.zeros((50, 50)), {"method": "rgb"}, "only the methods 'auto'"),
        (np.zeros((50, 50)), {"tile_size": 100}, "multiple of"),
        (np.broadcast_to(0, (10**6, 10**6)), {}, "too large even for tiles"),
    ],
)
def test_refusals(image, options, message):
    with pytest.raises(ValueError, match=message):
        large.analyse(image, **options)


def test_chunked_labels_read_like_an_array():
    rng = np.random.default_rng(0)
    labels = rng.integers(70_000, size=(41, 57))
    grid = Grid.over(whole(labels.shape), 13)
    chunked = ChunkedLabels(grid, [Packed.of(labels[w]) for w in grid.windows])
    for _ in range(50):
        window = tuple(
            slice(*np.sort(rng.choice(n + 1, 2, False))) for n in labels.shape
        )
        np.testing.assert_array_equal(
            chunked.around(window).read(window), labels[window]
        )


def test_basins_that_differ_across_a_seam_do_not_chain():
    """Staggered like bricks, each overlaps two on the other side."""
    places = np.arange(40)
    ends = np.stack([places // 10, 10 + (places + 2) // 10], axis=1)
    linked = ends[tiles._matched(ends, np.ones(40, bool))]
    assert np.unique(linked, axis=0).tolist() == [[0, 10], [1, 11], [2, 12], [3, 13]]
