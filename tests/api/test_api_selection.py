"""Picking one object by clicks or a box."""

import numpy as np
import pytest
import skimage

import springcut

CENTRES = [(30, 30), (40, 90), (90, 45), (95, 125), (95, 152)]  # The last two touch.


def iou(mask, truth):
    return np.sum(mask & truth) / np.sum(mask | truth)


def balls(shape, centres, radius, spacing=1):
    """Return a noisy image of bright balls, and the mask of each."""
    places = np.stack(np.indices(shape), axis=-1)
    masks = [
        np.linalg.norm((places - at) * spacing, axis=-1) < radius for at in centres
    ]
    noise = np.random.default_rng(0).normal(0, 0.03, shape)
    return 0.25 + 0.5 * np.any(masks, axis=0) + noise, masks


def box_of(mask):
    places = np.argwhere(mask)
    return (*places.min(axis=0), *places.max(axis=0) + 1)


@pytest.fixture(scope="module")
def photograph():
    return springcut.analyse(skimage.data.coffee()[::2, ::2])


@pytest.mark.parametrize("method", ["auto", "rgb", "particles"])
def test_one_click_or_a_box_picks_one_plain_object(method):
    image, masks = balls((130, 180), CENTRES[:4], 15)
    analysis = springcut.analyse(image, method=method)
    for centre, mask in zip(CENTRES, masks, strict=False):
        assert iou(analysis.select(inside=[centre]), mask) > 0.85
        assert iou(analysis.select(box=box_of(mask)), mask) > 0.85


def test_particles_are_picked_whole_and_a_slip_does_no_harm():
    image, _ = balls((130, 180), CENTRES, 15)
    analysis = springcut.analyse(image, method="particles")
    labels = analysis.segment()
    one, other = (labels == labels[at] for at in CENTRES[3:])
    np.testing.assert_array_equal(analysis.select(inside=CENTRES[3]), one)
    np.testing.assert_array_equal(analysis.select(inside=CENTRES[3:]), one | other)

    rim = np.argwhere(one)[0]
    beside = rim - (1, 0)
    assert iou(analysis.select(inside=[CENTRES[3], beside]), one) > 0.97
    assert iou(analysis.select(inside=[CENTRES[3]], outside=[rim]), one) > 0.97


def test_one_click_picks_one_grain():
    seeds = np.random.default_rng(1).random((12, 2)) * 160
    places = np.stack(np.indices((160, 160)), axis=-1)
    cells = np.linalg.norm(places[:, :, None] - seeds, axis=-1).argmin(axis=-1)
    image = 1.0 - skimage.segmentation.find_boundaries(cells)
    analysis = springcut.analyse(image, method="grains")
    for at in [(40, 40), (120, 80)]:
        assert iou(analysis.select(inside=[at]), cells == cells[at]) > 0.85


def test_an_empty_field_still_answers():
    analysis = springcut.analyse(np.zeros((40, 50)), method="particles")
    assert not analysis.select(box=(5, 5, 20, 20)).any()
    mask = analysis.select(inside=[(5, 5)], outside=[(30, 30)])
    assert (mask[5, 5], mask[30, 30]) == (True, False)


def test_an_object_in_a_volume():
    spacing, centres = (2, 1, 1), [(10, 20, 20), (12, 44, 48)]
    volume, masks = balls((22, 64, 72), centres, 13, spacing)
    analysis = springcut.analyse(volume, spacing=spacing)
    assert iou(analysis.select(inside=centres[:1]), masks[0]) > 0.8
    assert iou(analysis.select(box=box_of(masks[1])), masks[1]) > 0.8


def test_a_box_picks_the_cup_with_all_its_parts(photograph):
    rows, cols = np.indices((200, 300))
    mouth = ((rows - 57) / 47) ** 2 + ((cols - 145) / 58) ** 2 < 1
    assert iou(photograph.select(box=box_of(mouth)), mouth) > 0.85


def test_every_click_is_honoured_even_by_its_neighbour(photograph):
    rng = np.random.default_rng(0)
    for trial in range(30):
        side = rng.choice([3, 12, 200])
        flat = rng.choice(side**2, 8, replace=False)
        clicks = np.stack(np.divmod(flat, side), 1) + rng.integers(201 - side, size=2)
        box = (20, 30, 90, 150) if trial % 3 == 0 else None
        mask = photograph.select(inside=clicks[:4], outside=clicks[4:], box=box)
        assert (mask.dtype, mask.shape) == (bool, (200, 300))
        assert mask[tuple(clicks.T)].tolist() == [True] * 4 + [False] * 4


def test_the_answer_does_not_depend_on_earlier_calls(photograph):
    first = photograph.select(inside=[(70, 145)])
    kept = first.copy()
    first[:] = False
    photograph.select(inside=[(150, 20)], box=(100, 0, 200, 80))
    np.testing.assert_array_equal(photograph.select(inside=[(70.2, 144.6)]), kept)


def test_nothing_is_picked_off_the_box_or_under_the_mask():
    image, _ = balls((130, 180), CENTRES, 15)
    valid = np.indices(image.shape)[1] != 33
    analysis = springcut.analyse(image, mask=valid)
    mask = analysis.select(outside=[(30, 33)], box=(15, 14, 42, 47))
    assert mask[30, 25]
    assert not mask[42:].any() and not mask[~valid].any()
    assert not analysis.select(box=(10, 33, 20, 34)).any()
    with pytest.raises(ValueError, match="masked out"):
        analysis.select(inside=[(30, 33)])


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (30, 30)])
def test_flat_and_tiny_images(shape):
    analysis = springcut.analyse(np.ones(shape))
    assert analysis.select(inside=[(0, 0)])[0, 0]
    assert analysis.select(box=(-3, -3, 1, 1)).sum() == 1


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ({}, "give a click"),
        ({"outside": [(1, 1)]}, "give a click"),
        ({"inside": [(250, 10)]}, "off the image"),
        ({"inside": [(-1, 10)]}, "off the image"),
        ({"inside": [(np.nan, 10)]}, "off the image"),
        ({"inside": [(1, 2, 3)]}, r"list of \(row, col\)"),
        ({"inside": "cup"}, r"list of \(row, col\)"),
        ({"inside": [(1, 2)], "outside": [(1, 2)]}, "both inside and outside"),
        ({"box": (1, 2, 3)}, "min_row, min_col, max_row, max_col"),
        ({"box": (50, 50, 20, 80)}, "holds no pixel"),
    ],
)
def test_bad_prompts_are_named(photograph, prompt, message):
    with pytest.raises(ValueError, match=message):
        photograph.select(**prompt)
