"""Far tails must not take the contrast of everything else."""

import numpy as np
import pytest
import skimage
from texture_mosaics import band_noise

import springcut
from springcut.core.scene import as_scene


def ground(seed=0, n_bands=1):
    rng = np.random.default_rng(seed)
    bands = [band_noise(rng, (160, 200), 30) for _ in range(n_bands)]
    values = np.dstack(bands) / np.std(bands)
    return (2000 + 300 * values + rng.normal(0, 10, values.shape)).astype("u2")


OUTLIERS = {
    "column": (np.s_[:, 5], 65535),
    "glint": (np.s_[:14, :14], 65535),
    "cloud": (np.s_[:45, :45], 16000),
    "unflagged fill": (np.s_[:12], -99999),
}


@pytest.mark.parametrize("n_bands", [1, 3, 5])
@pytest.mark.parametrize("kind", OUTLIERS)
def test_outliers_leave_the_rest_its_contrast(kind, n_bands):
    clean, (where, value) = ground(n_bands=n_bands), OUTLIERS[kind]
    spoilt = clean.astype(float)
    spoilt[where] = value
    before, after = (as_scene(image).values for image in (clean, spoilt))
    assert after[60:, 60:].std() > 0.8 * before[60:, 60:].std()
    assert np.all(after[where] == (value > 0))


def test_the_compressed_range_keeps_the_order_in_any_dtype():
    image = ground()[..., 0]
    image[:40, :40] = np.linspace(9000, 60000, 40)
    values = as_scene(image).values[..., 0]
    assert np.all(np.diff(values.ravel()[image.argsort(axis=None)]) >= 0)
    assert values[0, 30] > values[0, 0] > values[60:].max()
    np.testing.assert_allclose(as_scene(image / 7).values[..., 0], values, atol=5e-4)


def test_a_small_object_on_a_plain_ground_stays_linear():
    image = np.random.default_rng(0).normal(100, 2, (600, 600))
    image[100:112, 100:112], image[300:312, 100:112] = 1100, 600
    values = as_scene(image).values
    assert values[305, 105] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("name", ["camera", "coffee", "coins", "moon", "rocket"])
def test_photographs_stay_linear(name):
    assert as_scene(getattr(skimage.data, name)()).intensity.tone is None


@pytest.mark.parametrize("looks", [1, 4.4])
def test_dark_water_shows_in_linear_radar_power(looks):
    rng, (rows, cols) = np.random.default_rng(0), np.indices((256, 256))
    water = abs(rows - 150 - 30 * np.sin(cols / 40)) < 30
    town = np.where(
        (rows < 60) & (cols > 160), 10 ** rng.normal(0.6, 0.6, rows.shape), 1
    )
    power = np.where(water, 0.006, 0.1) * town * rng.gamma(looks, 1 / looks, rows.shape)
    labels = springcut.segment(power)
    found = labels == labels[150, 0]
    assert (found & water).sum() > 0.9 * (found | water).sum()
