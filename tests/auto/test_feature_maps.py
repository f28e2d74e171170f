"""The user's own feature maps set the affinities, and the image the boundaries."""

import numpy as np
import pytest

import springcut
from springcut.learned.feature_maps import principal_components

ROWS, COLS = np.indices((150, 210))
QUARTERS = 2 * (ROWS > 66) + (COLS > 97)
IMAGE = np.array([0.1, 0.4, 0.9, 0.65])[QUARTERS]
IMAGE += np.random.default_rng(0).normal(0, 0.02, IMAGE.shape)


def segment(image, features, **options):
    return springcut.segment(image, features=features, **options)


def noisy_maps(sides, cells, n_channels):
    """Return maps whose neighbouring channels have opposite signals."""
    rows, cols = (
        ((np.arange(few) + 0.5) * many / few).astype(int)
        for few, many in zip(cells, sides.shape, strict=True)
    )
    signal = sides[np.ix_(rows, cols)][..., None] * (-1.0) ** np.arange(n_channels)
    return signal + np.random.default_rng(1).normal(0, 0.05, signal.shape)


@pytest.mark.parametrize(
    ("cells", "n_channels"), [((16, 16), 4096), ((11, 15), 768), ((300, 420), 1)]
)
@pytest.mark.parametrize("sides", [ROWS > 66, COLS > 97])
def test_the_features_choose_among_the_images_edges(sides, cells, n_channels):
    labels = segment(IMAGE, noisy_maps(sides, cells, n_channels), n_segments=2)
    assert np.mean(labels == sides + 1) > 0.998


def test_the_features_part_what_looks_alike():
    image = np.random.default_rng(0).normal(size=COLS.shape)
    labels = segment(image, noisy_maps(COLS > 97, (30, 42), 8))
    assert np.mean(labels == (COLS > 97) + 1) > 0.95


@pytest.mark.parametrize("spread", [0, 1])
def test_useless_features_leave_plain_regions_alone(spread):
    features = np.random.default_rng(0).normal(5, spread, (15, 21, 64))
    assert np.mean(segment(IMAGE, features) == QUARTERS + 1) > 0.99


def test_features_span_the_whole_image_whatever_the_mask():
    mask, features = COLS > 60, noisy_maps(COLS > 97, (30, 42), 6)
    features[:, :10] = np.nan
    labels = segment(IMAGE, features, mask=mask, n_segments=2)
    assert np.mean(labels == mask * ((COLS > 97) + 1)) > 0.998


def test_the_components_keep_distances_in_any_units():
    rng = np.random.default_rng(0)
    maps = rng.normal(size=(9, 13, 20)) @ rng.normal(size=(20, 500))
    found = principal_components(1e9 + 1e3 * maps)
    gaps = [np.linalg.norm(one - one[0, 0], axis=2) for one in (found, maps)]
    spread = np.sqrt(maps.var(axis=(0, 1)).sum())
    np.testing.assert_allclose(gaps[0], gaps[1] / spread, atol=1e-4)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (np.zeros((384, 11, 15)), "channels first"),
        (np.zeros((4, 4, 4097)), "limit is 4,096"),
        (np.zeros((1, 11, 15, 384)), r"shape \(rows, columns, channels\)"),
        (np.zeros((11, 15, 0)), "shape"),
        (np.zeros((11, 15, 2), complex), "real numbers"),
        (np.full((11, 15, 2), np.nan), "NaN"),
    ],
)
def test_unusable_features_are_refused(features, message):
    with pytest.raises(ValueError, match=message):
        segment(IMAGE, features)


def test_other_methods_take_no_features():
    with pytest.raises(ValueError, match="'rgb' takes no features"):
        segment(IMAGE, np.zeros((4, 4, 2)), method="rgb")
