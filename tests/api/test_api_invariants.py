"""Results that hold for every method, whatever form the image comes in."""

from functools import cache

import numpy as np
import pytest
from texture_mosaics import crossed_stripes

import springcut
from springcut.methods import METHODS

SHAPE = 44, 60
TEXTURE_METHODS = "auto", "points", "texton", "adaptive"
every_method = pytest.mark.parametrize("method", METHODS)
without_a_ground = pytest.mark.parametrize(
    "method", [name for name in METHODS if name != "particles"]
)


def picture():
    """Return four noisy paints as uint8."""
    rows, cols = np.indices(SHAPE)
    paints = np.array([[200, 60, 50], [40, 170, 90], [30, 50, 130], [230, 220, 120]])
    clean = paints[2 * (rows > 19) + (cols > 33)]
    return (clean + np.random.default_rng(0).integers(-9, 10, clean.shape)).astype("u1")


def islands():
    mask = np.zeros(SHAPE, bool)
    mask[2:40, 3:28] = mask[8:36, 31:52] = mask[41, 57] = True
    mask[10:14, 10:15] = False
    return mask


def strokes():
    markers = np.zeros(SHAPE, int)
    markers[5, 5:20], markers[30, 36:48] = 3, 7
    return markers


def answers(image, method, **options):
    """Return every kind of labelling, and the boundaries."""
    analysis = springcut.analyse(image, method=method, **options)
    labels = [
        analysis.segment(),
        analysis.segment(n_segments=5),
        analysis.segment(n_classes=3),
        analysis.segment(markers=strokes()),
    ]
    return np.array(labels), analysis.boundaries


@cache
def expected(method, masked=False):
    return answers(picture(), method, mask=islands() if masked else None)


def assert_same(found, wanted):
    np.testing.assert_array_equal(found[0], wanted[0])
    np.testing.assert_allclose(found[1], wanted[1], atol=1e-5)


@every_method
@pytest.mark.parametrize(
    ("dtype", "gain"), [("u2", 257), ("f4", 1 / 255), ("f8", 1 / 255), ("f4", 1)]
)
def test_dtype_and_range_change_nothing(method, dtype, gain):
    image = (picture() * float(gain)).astype(dtype)
    assert_same(answers(image, method), expected(method))


@every_method
@pytest.mark.parametrize("hidden", [0, np.nan, 1e9])
def test_values_under_the_mask_change_nothing(method, hidden):
    image = np.where(islands()[..., None], picture().astype(float), hidden)
    assert_same(answers(image, method, mask=islands()), expected(method, masked=True))


@every_method
def test_nan_and_masked_arrays_act_as_the_mask(method):
    hidden = np.repeat(~islands()[..., None], 3, axis=2)
    for image in (
        np.where(hidden, np.nan, picture()),
        np.ma.array(picture(), mask=hidden),
    ):
        assert_same(answers(image, method), expected(method, masked=True))


@without_a_ground
def test_zero_is_exactly_the_masked_pixels(method):
    labellings, boundaries = expected(method, masked=True)
    for labels in labellings:
        np.testing.assert_array_equal(labels > 0, islands())
    assert not boundaries[~islands()].any()
    assert expected(method)[0].min() == 1


def test_no_particle_lies_under_the_mask():
    assert not expected("particles", masked=True)[0][:, ~islands()].any()


@without_a_ground
def test_an_island_of_one_pixel_is_a_region(method):
    default, five = expected(method, masked=True)[0][:2]
    assert five.max() == 5
    for labels in (default, five):
        assert np.sum(labels == labels[41, 57]) == 1


@every_method
def test_an_image_with_nothing_left_is_refused(method):
    with pytest.raises(ValueError, match="every pixel is masked"):
        springcut.segment(picture(), method=method, mask=np.zeros(SHAPE, bool))
    with pytest.raises(ValueError, match="every pixel is masked"):
        springcut.segment(np.full(SHAPE, np.nan), method=method, markers=strokes())


@pytest.mark.parametrize("method", TEXTURE_METHODS)
@pytest.mark.parametrize(("column", "period"), [(52, 8), (75, 6)])
def test_crossed_stripes_part_at_their_seam(method, column, period):
    analysis = springcut.analyse(
        crossed_stripes((96, 128), column, period), method=method
    )
    for labels in (analysis.segment(n_segments=2), analysis.segment(n_classes=2)):
        left = labels == labels[48, 0]
        assert left[:, : column - period].all()
        assert not left[:, column + period :].any()
        assert abs(left.sum(axis=1).mean() - column) <= period / 2


@every_method
def test_bands_first_needs_channel_axis(method):
    bands_first = np.moveaxis(picture(), 2, 0).copy()
    assert_same(answers(bands_first, method, channel_axis=0), expected(method))
    with pytest.raises(ValueError, match="channel_axis=0"):
        springcut.segment(bands_first, method=method)


def strided(image):
    return np.repeat(image[::-1], 2, axis=1)[::-1, ::2]


def big_endian(image):
    return image.astype(">u2")


@every_method
@pytest.mark.parametrize("arrange", [strided, big_endian, np.asfortranarray])
def test_memory_layout_changes_nothing(method, arrange):
    image = arrange(picture())
    image.flags.writeable = False
    assert_same(answers(image, method), expected(method))


@every_method
def test_inputs_are_not_modified(method):
    image = picture().astype(np.float32) / 255
    image[20, 20] = np.nan
    inputs = image, islands(), strokes()
    before = [array.copy() for array in inputs]
    springcut.segment(image, method=method, mask=inputs[1], markers=inputs[2])
    np.testing.assert_equal(list(inputs), before)


@every_method
def test_thread_count_changes_nothing(method):
    with springcut.thread_limit(1):
        assert_same(answers(picture(), method), expected(method))


@every_method
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (37, 1), (2, 2), (5, 7)])
def test_tiny_images_take_markers_and_classes(method, shape):
    analysis = springcut.analyse(np.random.default_rng(0).random(shape), method=method)
    markers = np.zeros(shape, int)
    markers[0, 0], markers[-1, -1] = 4, 9
    labels = analysis.segment(markers=markers)
    assert set(labels.flat) == set(markers.flat) - {0}
    assert set(analysis.segment(n_classes=2).flat) in ({1}, {1, 2})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_segments": 2, "markers": strokes()}, "n_segments or markers"),
        ({"level": 0.5, "n_classes": 2}, "level or n_classes"),
        ({"n_classes": 2, "markers": strokes()}, "n_classes or markers"),
        ({"n_classes": 0}, "n_classes must be"),
        ({"n_classes": 2.5}, "n_classes must be"),
        ({"n_classes": 256}, "from 1 to 255"),
        ({"markers": strokes().T}, "image's shape"),
        ({"markers": strokes() * 0}, "are all 0"),
        ({"markers": strokes(), "mask": strokes() == 0}, "outside the mask"),
        ({"markers": -strokes()}, "got -7"),
        ({"markers": strokes() / 2}, "got 1.5"),
        ({"markers": np.where(strokes(), np.nan, 0)}, "got nan"),
    ],
)
def test_bad_options_are_refused_before_the_solve(options, message):
    class Unreachable(springcut.methods.Method):
        def find_regions(self, scene):
            pytest.fail("the image was solved")

    with pytest.raises(ValueError, match=message):
        springcut.segment(picture(), method=Unreachable(), **options)
