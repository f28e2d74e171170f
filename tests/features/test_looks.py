import numpy as np
from scipy import ndimage

from springcut.classes.features import Looks, look_sums

SHAPE = 36, 50
HALVES = np.where(np.indices(SHAPE)[1] < 21, 1, 2)


def looks(planes, region_of=(0, 1, 2)):
    return Looks.of_sums(look_sums(planes, HALVES, np.array(region_of)))


def test_finest_bends_match_their_definition():
    plane = np.random.default_rng(0).random(SHAPE)
    padded, inner = np.pad(plane, 1, "edge"), np.s_[1:-1, 1:-1]
    bends = [
        abs(np.roll(padded, step, (0, 1)) + np.roll(padded, -step, (0, 1)) - 2 * padded)
        for step in np.array([(0, 1), (1, 1), (1, 0), (1, -1)])
    ]
    for leaf, found in enumerate(looks(plane[..., None]).means[:, 0, 0, -4:], 1):
        inside = leaf == HALVES
        weights = np.where(ndimage.binary_erosion(inside, np.ones((3, 3))), 1, 0.01)
        wanted = [np.average(bend[inner], weights=weights * inside) for bend in bends]
        np.testing.assert_allclose(found, wanted, rtol=1e-5)


def test_a_change_of_exposure_can_be_made_afterwards():
    planes = np.random.default_rng(0).random((*SHAPE, 3))
    gain, offset = np.array([0.2, 0.5, 0.9]), np.array([0.6, 0.1, 0])
    before = looks(planes * gain + offset).points(0.05, 4, np.ones(3), np.zeros(3))
    np.testing.assert_allclose(
        looks(planes).points(0.05, 4, gain, offset), before, atol=0.011
    )


def test_a_regions_outline_is_not_its_texture():
    step = HALVES[..., None] - 1.0
    apart, together = (
        looks(step, regions).means[:, 0, 0, -4:].max()
        for regions in ((0, 1, 2), (0, 1, 1))
    )
    assert apart < together / 50
