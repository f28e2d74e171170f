import hashlib
import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
import skimage.data
from texture_mosaics import accuracy, crossed_stripes, mosaic

import springcut
from springcut.evaluate import read_bsds_truths, score_image, summarise
from springcut.io import read_labels
from springcut.methods import METHODS, Adaptive, Hsv, Luminance, Points, Rgb, Texton
from springcut.regions.labels import connected_regions

PLAIN = ["luminance", "rgb", "hsv"]
TEXTURED = ["points", "texton", "adaptive"]
every_method = pytest.mark.parametrize("name", PLAIN + TEXTURED)
PHOTO = skimage.data.astronaut()[:240:5, 100:400:5]


def quick(name, **settings):
    """Return the method with few pieces, for tests that are not about detail."""
    return METHODS[name](n_pieces=150, **settings)


def noisy(image, sigma=0.01):
    return image + np.random.default_rng(0).normal(0, sigma, image.shape)


def shapes(height, width):
    rows, cols = np.indices((height, width)) / height
    return 1 + (np.hypot(rows - 0.5, cols - 0.45) < 0.3) + 2 * (cols > 0.9 + rows / 5)


@pytest.mark.parametrize("name", [*PLAIN, "points", "adaptive"])
def test_borders_found_at_a_smaller_size_are_exact_at_full_size(name):
    truth = shapes(200, 290)
    method = quick(name, working_pixels=6000)
    analysis = springcut.analyse(noisy(truth / 4), method=method)
    assert accuracy(analysis.segment(), truth) > 0.999
    on_border = truth != np.roll(truth, 1, axis=1)
    on_border[:, 0] = False
    assert analysis.boundaries[on_border].mean() > 3 * analysis.boundaries.mean()


@pytest.mark.parametrize("name", TEXTURED)
@pytest.mark.parametrize(("column", "period"), [(53, 8), (80, 6)])
def test_crossed_stripes_are_split_at_the_right_column(name, column, period):
    labels = springcut.segment(
        crossed_stripes((96, 128), column, period), method=name, n_segments=2
    )
    assert (labels[:, : column - 2] == 1).all()
    assert (labels[:, column + 2 :] == 2).all()


def test_area_completion_makes_polka_dots_one_region():
    rows, cols = np.indices((96, 144))
    dots = np.hypot(rows % 8 - 3.5, cols % 8 - 3.5) < 2.5
    image, truth = np.where(cols < 72, 0.2 + 0.7 * dots, 0.55), 1 + (cols >= 72)
    assert accuracy(springcut.segment(image, method="points"), truth) > 0.98
    bare = Points(merge=False, refine=False)
    counts = [
        len(np.unique(springcut.segment(image, method=method)[8:-8, 8:64]))
        for method in (bare, replace(bare, length=0))
    ]
    assert counts[0] <= 2 < counts[1]


@pytest.mark.parametrize("colour", [True, False])
def test_the_tigers_body_is_one_region(data, colour):
    image = np.array(PIL.Image.open(data / "bsds500/images/train/108073.jpg"))
    truth = read_bsds_truths(data / "bsds500/groundTruth/train/108073.mat")[0]
    labels = springcut.segment(image, method=Points(colour=colour))
    tiger, found = truth == truth[170, 200], labels == labels[170, 200]
    assert found[150:200, 135:290].mean() > 0.98
    assert (tiger & found).sum() / (tiger | found).sum() > 0.6


def test_textons_succeed_where_colours_fail():
    image, truth = mosaic(1, 4)

    def score(method):
        return accuracy(springcut.segment(image, method=method, n_segments=4), truth)

    rgb, smeared = score("rgb"), score(Texton(refine=False))
    # One region has a neck thinner than the window, which some seeds cut through.
    texton = np.mean([score(Texton(seed=seed)) for seed in range(3)])
    assert rgb < 0.7
    assert texton > max(0.93, smeared + 0.01)


def test_adaptive_is_best_on_paints_and_textures_together():
    image, truth = mosaic(2, 4, n_flat=2, shape=(160, 160))
    rgb, texton, adaptive = (
        accuracy(springcut.segment(image, method=name, n_segments=4), truth)
        for name in ("rgb", "texton", "adaptive")
    )
    assert adaptive >= max(rgb, texton, 0.97)


def test_points_sees_colour_unless_told_not_to():
    truth = 1 + (np.indices((48, 64))[1] >= 23)
    image = noisy(np.array([[0, 0, 0], [0.8, 0.3, 0.5], [0.213, 0.599, 0.5]])[truth])
    assert accuracy(springcut.segment(image, method="points"), truth) == 1
    assert springcut.segment(image, method=Points(colour=False)).max() == 1


@pytest.mark.parametrize("space", ["hsv", "hsl"])
def test_reds_on_both_sides_of_zero_hue_are_one_region(space):
    image = np.tile([1, 0.0, 0.03], (40, 60, 1))
    image[:, 20:], image[:, 40:] = [1, 0.03, 0], [1, 1, 0]
    labels = springcut.segment(image, method=Hsv(space=space), n_segments=2)
    np.testing.assert_array_equal(labels, 1 + (image[..., 1] == 1))


@pytest.mark.parametrize(
    "method",
    [
        Luminance(window=5),
        Rgb(radius=2),
        Rgb(feature_scale=0.5),
        Rgb(spatial_scale=2),
        Hsv(space="hsl"),
        Texton(n_textons=5),
        Texton(seed=1),
        Adaptive(window=5),
        Points(symmetry="min"),
        Points(intensity_variance=1),
    ],
)
def test_settings_change_the_graph(method):
    changed, usual = (
        springcut.pixel_graph(PHOTO[:20, :30], method=m)
        for m in (method, type(method)())
    )
    assert abs(changed - usual).max() > 0.01


@every_method
def test_merging_makes_a_flat_sky_whole_again(name):
    sky = noisy(np.zeros((40, 640)))
    assert springcut.segment(sky, method=quick(name, merge=False)).max() > 1
    assert springcut.segment(sky, method=quick(name)).max() == 1


@every_method
def test_a_constant_image_is_one_region_or_any_number(name):
    tree = springcut.region_hierarchy(np.full((50, 70), 7), method=name)
    assert tree.cut().max() == 1
    assert tree.cut(n_segments=500).max() == 500
    assert np.bincount(tree.cut(n_segments=4).ravel())[1:].min() > 200


@every_method
def test_cuts_are_exact_connected_and_nested(name):
    tree = springcut.region_hierarchy(PHOTO, method=quick(name))
    coarse, fine = tree.cut(n_segments=5), tree.cut(n_segments=40)
    assert (coarse.max(), connected_regions(fine).max()) == (5, 40)
    assert len(np.unique(fine * 10 + coarse)) == 40
    assert np.bincount(tree.cut(min_size=300).ravel())[1:].min() >= 300


@every_method
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (33, 1, 3), (2, 2, 2), (9, 11, 7)])
def test_any_shape_gets_an_answer(name, shape):
    image = np.random.default_rng(0).random(shape)
    analysis = springcut.analyse(image, method=name, channel_axis=-1)
    assert analysis.segment().shape == analysis.boundaries.shape == shape[:2]
    assert analysis.segment().min() == 1
    assert 0 <= analysis.boundaries.min() <= analysis.boundaries.max() <= 1
    weights = springcut.pixel_graph(image, method=name, channel_axis=-1)
    assert weights.shape == (shape[0] * shape[1],) * 2


@every_method
@pytest.mark.parametrize("working_pixels", [900, 9000])
def test_masks_hide_their_pixels_entirely(name, working_pixels):
    mask = np.zeros(PHOTO.shape[:2], bool)
    mask[2:40, :25] = mask[10:30, 45:] = mask[46, 33] = True
    method = quick(name, working_pixels=working_pixels)
    zeros, huge = (
        springcut.segment(
            np.where(mask[..., None], PHOTO, fill), method=method, mask=mask
        )
        for fill in (0, 1e9)
    )
    np.testing.assert_array_equal(zeros > 0, mask)
    np.testing.assert_array_equal(zeros, huge)
    assert connected_regions(zeros).max() == zeros.max()
    degree = springcut.pixel_graph(PHOTO, method=method, mask=mask).sum(axis=1)
    assert not degree[~mask.ravel()].any()


@every_method
def test_dtype_and_range_change_nothing(name):
    expected = springcut.segment(PHOTO, method=quick(name))
    for image in (PHOTO / 255, (PHOTO.astype(">u2") * 257).astype(">u2")):
        image.flags.writeable = False
        np.testing.assert_array_equal(
            springcut.segment(image, method=quick(name)), expected
        )


def fingerprint(name):
    image = skimage.data.astronaut()[:300:3, :400:3]
    tree = springcut.region_hierarchy(image, method=quick(name))
    return hashlib.sha256(tree.cut().tobytes() + tree.ucm().tobytes()).hexdigest()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif(sys.platform != "linux", reason="fork is only safe on Linux")
def test_results_are_identical_in_threads_forks_and_new_processes():
    names = ["points", "adaptive"]
    expected = list(map(fingerprint, names))
    with springcut.thread_limit(1):
        assert list(map(fingerprint, names)) == expected
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(fingerprint, names)) == expected
    with multiprocessing.get_context("fork").Pool(2) as processes:
        assert processes.map_async(fingerprint, names).get(300) == expected
    script = f"import sys; sys.path[:0] = {sys.path}; import {__name__} as tests;"
    script += f"print(*map(tests.fingerprint, {names}))"
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
        == expected
    )


@pytest.mark.parametrize(
    ("method", "field", "value"),
    [
        (Points, "radius", 0),
        (Points, "symmetry", "mean"),
        (Points, "n_modes", 2.5),
        (Points, "max_ncut", float("nan")),
        (Rgb, "feature_scale", 0),
        (Rgb, "merge", "no"),
        (Hsv, "space", "lab"),
        (Luminance, "window", 4),
        (Texton, "n_textons", 1),
        (Adaptive, "working_pixels", "many"),
    ],
)
def test_bad_settings_are_refused_by_name(method, field, value):
    with pytest.raises(ValueError, match=field):
        method(**{field: value})


def test_a_small_mask_in_a_large_image_keeps_its_detail():
    image, mask = np.zeros((2, 900, 900))
    box = np.s_[500:564, 100:196]
    image[box], mask[box] = crossed_stripes((64, 96), 40), 1
    analysis = springcut.analyse(image, method="points", mask=mask)
    truth = 1 + (np.indices((64, 96))[1] >= 40)
    assert accuracy(analysis.segment(n_segments=2)[box], truth) > 0.98
    assert analysis.boundaries[510:550, 110:186].mean(axis=0).argmax() in range(26, 34)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["texton", "adaptive"])
def test_outex_accuracy(data, name):
    scores = [
        accuracy(
            springcut.segment(springcut.read_image(path), method=name, n_segments=5),
            read_labels(data / "outex/labels" / path.name),
        )
        for path in sorted(data.glob("outex/images/*.png"))
    ]
    assert np.mean(scores) >= 0.75


@pytest.mark.slow
@every_method
def test_covering_of_the_default_cut_on_bsds(data, name):
    scores = [
        score_image(
            springcut.segment(springcut.read_image(path), method=name),
            read_bsds_truths(data / f"bsds500/groundTruth/val/{path.stem}.mat"),
            boundaries=False,
        )
        for path in sorted(data.glob("bsds500/images/val/*.jpg"))[::10]
    ]
    assert summarise(scores).ods_covering >= 0.4
