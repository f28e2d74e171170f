"""Volumes take the same path as images, and get regions that are connected in 3-D."""

import dask.array
import numpy as np
import pytest

import springcut
from springcut import large
from springcut.methods import Auto
from springcut.regions.labels import connected_regions

ISOTROPIC = 1, 1, 1


def phases(shape=(40, 48, 56), spacing=ISOTROPIC):
    """Return a ball above a slanting floor, and the true labels."""
    z, y, x = (np.indices(shape).T * spacing).T
    truth = np.where(z + 0.2 * x > 36, 2, 1)
    truth[(z - 14) ** 2 + (y - 24) ** 2 + (x - 24) ** 2 < 11**2] = 3
    noise = np.random.default_rng(0).normal(0, 6, shape)
    return np.choose(truth - 1, (110, 50, 190)) + noise, truth


def accuracy(labels, truth):
    counts = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(counts, (labels, truth), 1)
    return counts.max(axis=0).sum() / labels.size


@pytest.mark.parametrize("detail", [None, 1.5])
def test_phases_are_regions_connected_in_three_dimensions(detail):
    volume, truth = phases()
    labels = springcut.segment(volume, spacing=ISOTROPIC, method=Auto(detail=detail))
    assert labels.max() == 3
    assert accuracy(labels, truth) > 0.99
    np.testing.assert_array_equal(labels, connected_regions(labels))


@pytest.mark.parametrize("axis", range(3))
def test_a_coarse_axis_may_be_any(axis):
    volume, truth = (np.moveaxis(x, 0, axis) for x in phases((11, 48, 56), (4, 1, 1)))
    labels = springcut.segment(volume, spacing=np.roll([4, 1, 1], axis), n_segments=3)
    assert accuracy(labels, truth) > 0.98


def test_layers_that_no_plane_shows_are_parted():
    truth = np.broadcast_to(1 + (np.arange(24) > 9)[:, None, None], (24, 32, 32))
    volume = truth + np.random.default_rng(0).normal(0, 0.05, truth.shape)
    assert accuracy(springcut.segment(volume, spacing=ISOTROPIC), truth) > 0.99


@pytest.mark.parametrize("step", [1, 2, 4])
def test_touching_balls_are_counted(step):
    centres = [(z, y, x) for z in (14, 38) for y in (12, 34) for x in (12, 27, 48)]
    points = np.moveaxis(np.indices((52, 48, 60)), 0, -1)[::step, ..., None, :]
    inside = (np.linalg.norm(points - centres, axis=-1) < 8).any(axis=-1)
    volume = inside + np.random.default_rng(0).normal(0, 0.1, inside.shape)
    labels = springcut.segment(volume, spacing=(step, 1, 1), method="particles")
    assert labels.max() == len(centres)
    assert (labels > 0).sum() == pytest.approx(inside.sum(), rel=0.15)


def test_bands_and_masks():
    volume, truth = phases()
    bands, mask = np.stack([volume, -volume, 0.5 * volume]), np.ones(truth.shape, bool)
    mask[:, :5] = mask[30:, 30:, 30:] = False
    analysis = springcut.analyse(bands, spacing=ISOTROPIC, channel_axis=0, mask=mask)
    labels = analysis.segment(n_segments=3)
    np.testing.assert_array_equal(labels > 0, mask)
    assert accuracy(labels, truth * mask) > 0.99
    assert analysis.boundaries[14, 24].max() > 0.5 > analysis.boundaries[14, 24, 24]


def test_tiles_leave_no_seams():
    volume, truth = phases()
    lazy = dask.array.from_array(volume, 30)
    analysis = large.analyse(lazy, spacing=ISOTROPIC, tile_size=192)
    assert len(analysis.hierarchy.leaves.chunks) == 8
    labels = large.to_dask(analysis.segment()).compute()
    assert labels.max() == 3
    assert accuracy(labels, truth) > 0.99


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 20, 30), (2, 1, 9), (30, 2, 2)])
def test_flat_slivers_are_one_region(shape):
    labels = springcut.segment(np.zeros(shape), spacing=(5, 1, 1))
    np.testing.assert_array_equal(labels, np.ones(shape))


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((31, 61, 57), {}, "channel_axis=-1.*spacing"),
        ((145, 145, 200), {}, "channel_axis=-1"),
        ((9, 20, 20, 3), {}, "spacing"),
        ((20, 20), {"spacing": ISOTROPIC}, r"\(D, H, W\)"),
        ((9, 20, 20), {"spacing": (0, 1, 1)}, "above 0"),
        (
            (9, 20, 20),
            {"spacing": ISOTROPIC, "method": "rgb"},
            "'rgb' takes no volumes",
        ),
        ((999, 999, 999), {"spacing": ISOTROPIC}, "140,000,000 voxels"),
    ],
)
def test_refusals(shape, options, message):
    with pytest.raises(ValueError, match=message):
        springcut.segment(np.broadcast_to(0, shape), **options)
