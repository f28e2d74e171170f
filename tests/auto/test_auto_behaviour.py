"""What the default method promises, on generated images and bundled photographs."""

import numpy as np
import PIL.Image
import pytest
from scipy import ndimage
from skimage import data as samples
from texture_mosaics import printed_page, wickerwork, wood

import springcut
from springcut.evaluate import read_bsds_truths, score_image, summarise
from springcut.methods import Auto
from springcut.regions.labels import connected_regions


def agreement(labels, truth):
    return summarise([score_image(labels, truth, boundaries=False)])


def noise(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def disc(shape, radius):
    rows, cols = np.indices(shape)
    return np.hypot(rows - 0.45 * shape[0], cols - 0.55 * shape[1]) < radius


ROWS, COLS = np.indices((200, 260))
ONE_REGION = {
    "constant": np.full((200, 260), 7),
    "noise": noise((200, 260)),
    "colour noise": np.random.default_rng(0).random((200, 260, 3)),
    "noise in 13 bands": noise((100, 120, 13)),
    "ramp": COLS,
    "slanted 8-bit ramp": (COLS / 3 + ROWS / 4).astype(np.uint8),
    "colour ramp": np.dstack([COLS, ROWS, 260 - COLS]),
    "stripes": np.sin(COLS + ROWS / 2),
    "checks": (ROWS // 6 + COLS // 6) % 2,
    "wood": wood((200, 260)),
    "wickerwork": wickerwork((200, 260)),
    "print": printed_page((200, 260)),
}


@pytest.mark.parametrize("name", ONE_REGION)
def test_an_even_image_is_one_region(name):
    assert springcut.segment(ONE_REGION[name]).max() == 1


@pytest.mark.parametrize("contrast", [1.5, 5, 1000])
def test_a_disc_in_noise_is_found_on_its_edge(contrast):
    truth = disc((160, 200), 45)
    labels = springcut.segment(contrast * truth + noise(truth.shape))
    assert labels.max() == 2
    assert agreement(labels, truth + 1).ods_accuracy > (0.998 if contrast > 2 else 0.99)


def test_many_clean_objects_are_each_a_region():
    rows, cols = np.indices((300, 400))
    truth = connected_regions(1 + (np.hypot(rows % 75 - 37, cols % 80 - 40) < 22))
    labels = springcut.segment((truth > 1) + 0.05 * noise(truth.shape))
    assert labels.max() == truth.max()


@pytest.mark.parametrize("others", ["noise", "scene", "constant"])
@pytest.mark.parametrize("cue", ["level", "texture"])
def test_a_boundary_in_band_13_alone_is_found(others, cue):
    shape = 128, 160
    rows, cols = np.indices(shape)
    inside, truth = disc(shape, 34), np.zeros(shape, int)
    image = 0.05 * noise((*shape, 13)) * (others != "constant")
    if others == "scene":  # Six materials, whose spectra fill five components.
        truth = rows // 64 * 3 + cols * 3 // 160
        image[..., :12] += np.random.default_rng(1).random((6, 12))[truth]
    stripes = np.sin(np.where(inside, rows, cols))
    image[..., 12] += 0.3 * (inside if cue == "level" else stripes)
    truth = 1 + truth * 2 + inside
    labels = springcut.segment(image, n_segments=len(np.unique(truth)))
    assert agreement(labels, truth).ods_accuracy > 0.96


@pytest.mark.parametrize("method", ["BICUBIC", "NEAREST"])
def test_an_enlarged_photograph_has_much_the_same_regions(method):
    photograph = PIL.Image.fromarray(samples.astronaut()[:340, :450])
    large = photograph.resize((450 * 4, 340 * 4), PIL.Image.Resampling[method])
    labels = springcut.segment(np.array(large))
    assert np.array_equal(connected_regions(labels), labels)
    original = springcut.segment(np.array(photograph))
    assert agreement(labels[2::4, 2::4], original).ods_covering > 0.8


def test_textures_finer_than_the_working_size_are_told_apart():
    rows, cols = np.indices((1600, 1600), np.float32)
    truth = np.where(disc(rows.shape, 350), 3, 1 + (rows + cols / 3 > 1000))
    waves = np.sin(rows * 1.7), np.sin(cols * 1.7), 0.7 * noise(rows.shape)
    labels = springcut.segment(np.choose(truth - 1, waves), method=Auto(detail=7))
    assert labels.max() == 3
    assert agreement(labels, truth).ods_accuracy > 0.98


def test_a_reduced_solve_returns_to_the_true_edge():
    truth = disc((900, 1200), 300)
    image = truth + 0.02 * noise(truth.shape)
    labels = springcut.segment(image, method=Auto(detail=6))
    assert np.array_equal(labels, truth + 1)


def test_finer_detail_finds_smaller_objects():
    rows, cols = np.indices((640, 640))
    spots = np.hypot(rows % 160 - 80, cols % 160 - 80) < 12
    image = spots + 0.05 * noise(spots.shape)
    assert springcut.segment(image, method=Auto(detail=1)).max() == 17
    assert springcut.segment(image, method=Auto(detail=12)).max() == 1


@pytest.mark.parametrize("detail", [0, 0.5, np.nan, np.inf])
def test_a_senseless_detail_is_refused(detail):
    with pytest.raises(ValueError, match="detail"):
        Auto(detail=detail)


def test_a_photograph_has_no_slivers():
    labels = springcut.segment(samples.coffee())
    core = ndimage.minimum_filter(labels, 3) == ndimage.maximum_filter(labels, 3)
    assert set(np.unique(labels[core])) == set(np.unique(labels))
    assert np.bincount(labels.ravel())[1:].min() > 30


def test_the_boundary_map_is_a_thin_line_on_the_edge():
    truth = np.indices((90, 120))[1] >= 50
    strength = springcut.boundary_map(truth + 0.05 * noise(truth.shape))
    assert strength[:, 49].min() > 0.6
    assert np.delete(strength, [48, 49, 50, 51], axis=1).max() < 0.15


@pytest.mark.slow
def test_scores_on_bsds_val_hold(data):
    scores = []
    for path in sorted((data / "bsds500/images/val").glob("*.jpg")):
        truths = read_bsds_truths(data / f"bsds500/groundTruth/val/{path.stem}.mat")
        tree = springcut.region_hierarchy(springcut.read_image(path))
        scores.append(score_image(tree, truths))
    summary = summarise(scores)
    assert summary.ods_f >= 0.765
    assert summary.ods_covering >= 0.665
    assert summary.ods_pri >= 0.835
    assert summary.ods_vi <= 1.3


def test_a_small_window_in_a_large_mask_keeps_its_detail():
    photograph = samples.coffee()[::2, ::2]
    window = np.s_[700:900, 1000:1300]
    image, mask = np.zeros((2000, 2000, 3), np.uint8), np.zeros((2000, 2000), bool)
    image[window], mask[window] = photograph, True
    labels = springcut.segment(image, mask=mask)
    assert np.array_equal(labels[window], springcut.segment(photograph))


def test_a_long_thin_strip_is_reduced_and_keeps_its_edges():
    truth = np.arange(300_000)[None].repeat(2, axis=0) // 100_001 + 1
    analysis = springcut.analyse(truth % 2 + 0.01 * noise(truth.shape))
    assert analysis.detail == pytest.approx(300_000 / 22_500)
    assert np.array_equal(analysis.segment(n_segments=3), truth)
