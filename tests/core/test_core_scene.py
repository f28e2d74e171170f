import numpy as np
import pytest

from springcut.core.image import TooLargeError
from springcut.core.scene import as_scene
from springcut.core.threads import map_blocks, map_items, thread_count, thread_limit


@pytest.mark.parametrize("seed", range(10))
def test_one_picture_has_the_same_values_in_any_dtype(seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(
        rng.integers(90), rng.integers(150, 256), (20, 30, 3), np.uint8
    )
    expected = as_scene(pixels).values
    for same in (pixels * np.uint16(257), pixels / np.float32(255), pixels - 1000.0):
        assert np.array_equal(as_scene(same).values, expected)


def test_a_hot_pixel_does_not_set_the_range():
    pixels = np.random.default_rng(0).integers(1000, 1200, (60, 80))
    pixels[5, 5] = 65535
    assert as_scene(pixels).intensity.high[0] < 1200


def test_a_speck_on_a_large_blank_image_survives():
    pixels = np.zeros((1500, 1500), np.uint8)
    pixels[700, 700] = 9
    assert np.array_equal(as_scene(pixels).values[..., 0], pixels > 0)


def test_bands_in_unlike_units_each_get_their_own_range():
    scene = as_scene(np.random.default_rng(0).random((30, 40, 3)) * [3000, 1, 1])
    assert not scene.is_colour
    assert scene.values.std(axis=(0, 1)).min() > 0.25


def test_grey_saved_as_colour_and_opaque_alpha_collapse():
    colour = np.random.default_rng(0).random((9, 11, 3))
    opaque, grey = np.ones((9, 11)), colour[..., 0]
    assert as_scene(np.dstack([colour, opaque])).is_colour
    for bands in ([grey] * 3, [grey] * 3 + [opaque], [grey, opaque]):
        assert np.array_equal(as_scene(np.dstack(bands)).values, as_scene(grey).values)


def test_an_image_past_the_limit_is_refused_before_any_copy():
    with pytest.raises(TooLargeError, match="64,000,000 pixels"):
        as_scene(np.broadcast_to(np.uint8(0), (100_000, 100_000)))


@pytest.mark.parametrize("n_threads", [1, 2, 5])
def test_blocks_come_back_in_order_at_any_thread_count(n_threads):
    with thread_limit(n_threads):
        assert map_blocks(lambda *ends: ends, 7, 3) == [(0, 3), (3, 6), (6, 7)]
        assert map_items(lambda _: thread_count(), range(4)) == [1] * 4


def test_an_error_in_a_block_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        map_items(lambda item: 1 / item, [3, 2, 1, 0])


def test_each_of_many_bands_gets_the_range_that_it_has_alone():
    image = np.random.default_rng(0).normal(size=(40, 50, 21)) * np.arange(21)
    intensity = as_scene(image).intensity
    assert intensity.bands.tolist() == list(range(1, 21))
    for band, low, high in zip(
        intensity.bands, intensity.low, intensity.high, strict=True
    ):
        alone = as_scene(image[..., band]).intensity
        assert (low, high) == (alone.low, alone.high)
