import numpy as np
import pytest

from springcut import draw, features

STEP = np.tile(np.repeat([-1.0, 1.0], 10), (12, 1))


def count(picture, colour):
    assert picture.dtype == np.uint8
    return (picture == colour).all(axis=2).sum()


def test_each_filter_gets_a_panel():
    one, bank = (draw.filter_sheet(features.point_filters()[:n]) for n in (1, 14))
    assert count(bank, (128, 128, 128)) < 0.4 * bank[..., 0].size
    np.testing.assert_array_equal(bank[4:69, 4:69], one[4:69, 4:69])


def test_bars_point_the_way_of_their_values():
    chart = draw.descriptor_chart(np.array([0.5, -1]), n_filters=1)
    blue, red = (33, 102, 172), (178, 24, 43)
    assert count(chart[:80], blue) == count(chart, blue) == 400
    assert count(chart[80:], red) == count(chart, red) == 790


def test_weights_and_texture_share_one_scale():
    amount = (STEP + 1) / 2
    picture = draw.texture_picture(amount)
    assert count(picture[:, :10], 0) == count(picture, 0) == 120
    np.testing.assert_array_equal(
        draw.weight_sheet(0 * amount, amount)[4:-4, 28:-4], picture
    )


def test_modes_are_red_where_positive():
    sheet = draw.mode_sheet(STEP.reshape(-1, 1), STEP.shape)
    assert count(sheet[:, 14:], (178, 24, 43)) == 120
    with pytest.raises(ValueError, match="row for each pixel"):
        draw.mode_sheet(STEP.reshape(-1, 1), (5, 5))


def test_the_surface_vibrates_with_the_modes_period():
    start, half, whole = (
        draw.vibration(STEP.reshape(-1, 1), np.array([4.0]), STEP.shape, time)
        for time in (0, np.pi / 2, np.pi)
    )
    np.testing.assert_array_equal(start, whole)
    assert (start != half).mean() > 0.1
