import pickle

import numpy as np
import pytest
from material_scenes import SHAPE, discs, painted, textured
from texture_mosaics import accuracy

import springcut
from springcut.io import read_labels
from springcut.methods import METHODS
from springcut.regions.labels import connected_regions

THREE = discs((2, 30, 30, 22), (2, 90, 130, 22), (3, 30, 125, 22), (3, 88, 45, 24))
HALVES = discs((2, 60, 0, 70))
# A batch in which no image has every material.
LACKING = [np.choose(HALVES - 1, pair) for pair in ((1, 2), (2, 3), (3, 1), (2, 2))]


def shared(images, n_classes):
    analyses = [springcut.analyse(image, channel_axis=-1) for image in images]
    classes = springcut.fit_classes([a.appearance() for a in analyses], n_classes)
    return [analysis.segment(classes=classes) for analysis in analyses]


def assert_close(results, truths, share=0.97):
    for labels, truth in zip(results, truths, strict=True):
        assert np.mean(labels == truth) > share


@pytest.mark.parametrize("method", METHODS)
def test_like_regions_share_an_id_and_the_darkest_is_first(method):
    labels = springcut.segment(
        painted(THREE, [0.5, 0.8, 0.2]), method=method, n_classes=3
    )
    assert np.mean(labels == np.array([0, 2, 3, 1])[THREE]) > 0.95


def test_textures_of_equal_histogram_are_told_apart():
    assert accuracy(springcut.segment(textured(THREE), n_classes=3), THREE) > 0.9


def test_a_large_shaded_phase_is_not_split_in_place_of_a_small_one():
    truth = discs((2, 30, 60, 11), (2, 85, 100, 11))
    image = painted(truth, [0.4, 0.65]) + np.linspace(-0.12, 0.12, SHAPE[1])
    assert np.mean(springcut.segment(image, n_classes=2) == truth) > 0.99


def test_there_are_exactly_as_many_ids_as_asked_for():
    analysis = springcut.analyse(textured(THREE))
    for n_classes in (1, 2, 5, 40):
        labels = analysis.segment(n_classes=n_classes)
        assert set(labels.flat) == set(range(1, n_classes + 1))


@pytest.mark.parametrize("value", [0, 7.5, (10, 200, 30), (1, 2, 3, 4)])
def test_a_constant_image_is_one_class(value):
    image = np.full((40, 50, np.size(value)), value)
    assert (springcut.segment(image, n_classes=3) == 1).all()


def test_min_size_clears_small_pieces():
    analysis = springcut.analyse(
        painted(discs((2, 36, 38, 20), (2, 82, 120, 10)), [0, 1])
    )
    pieces = [
        connected_regions(analysis.segment(n_classes=2, min_size=size)).max()
        for size in (1, 500, 10**6)
    ]
    assert pieces == [3, 2, 1]


@pytest.mark.parametrize(
    "tones",
    [
        [0.2, 0.5, 0.8],
        [[0.5, 0.2, 0.2], [0.3, 0.6, 0.3], [0.5, 0.5, 0.9]],
        [[0.1, 0.2, 0.2, 0.3], [0.1, 0.2, 0.2, 0.6], [0.5, 0.5, 0.2, 0.6]],
        np.linspace([0.1, 0.6, 0.5], [0.4, 0.3, 0.9], 40).T,
    ],
    ids=["grey", "colour", "4 bands", "40 bands"],
)
def test_a_material_has_one_id_though_images_lack_others(tones):
    images = [painted(truth, tones, seed) for seed, truth in enumerate(LACKING)]
    assert_close(shared(images, 3), LACKING)


def test_a_texture_has_one_id_in_images_of_any_size():
    truths = [*LACKING[:3], np.kron(LACKING[0], np.ones((6, 6), int))]
    results = shared([textured(truth, seed) for seed, truth in enumerate(truths)], 3)
    names = np.zeros(4, int)
    names[[results[0][60, 150], results[0][60, 9], results[1][60, 9]]] = 1, 2, 3
    assert_close([names[labels] for labels in results], truths, 0.92)


def test_a_batch_may_mix_depths_and_ways_of_saving_grey():
    a, b, c, d = (painted(truth, [0.2, 0.5, 0.8]) for truth in LACKING)
    images = (a * 255).astype("u1"), (b * 65535).astype("u2"), np.dstack([c] * 3), d
    assert_close(shared(images, 3), LACKING)


def test_a_band_that_is_constant_in_one_image_still_counts():
    tones = np.array([0.2, 0.8])
    images = [
        np.dstack([painted(HALVES, tones), np.full(SHAPE, level)]) for level in (0, 0.1)
    ]
    assert (
        len({labels[60, col] for labels in shared(images, 4) for col in (9, 150)}) == 4
    )


def test_summaries_are_small_and_their_order_does_not_matter():
    analyses = [springcut.analyse(textured(truth)) for truth in LACKING[:3]]
    saved = [pickle.dumps(analysis.appearance()) for analysis in analyses]
    assert max(map(len, saved)) < 250_000
    one, other = (
        springcut.fit_classes(map(pickle.loads, order), 4)
        for order in (saved, saved[::-1])
    )
    for analysis in analyses:
        np.testing.assert_array_equal(
            analysis.segment(classes=one),
            analysis.segment(classes=pickle.loads(pickle.dumps(other))),
        )


def test_classes_serve_an_image_that_they_were_not_fitted_on():
    tones = [0.2, 0.5, 0.8]
    fitted = springcut.analyse(painted(THREE, tones)).appearance()
    other = springcut.analyse(painted(LACKING[1], tones))
    assert_close(
        [other.segment(classes=springcut.fit_classes([fitted], 3))], LACKING[1:2]
    )


def test_unlike_bands_and_wrong_arguments_are_refused():
    rng = np.random.default_rng(0)
    grey, colour = (springcut.analyse(rng.random((30, 30, n))) for n in (1, 3))
    with pytest.raises(ValueError, match="same number of bands, got 1 and 3"):
        springcut.fit_classes([grey.appearance(), colour.appearance()], 2)
    with pytest.raises(ValueError, match="same number of bands, got 3 and 1"):
        colour.segment(classes=springcut.fit_classes([grey.appearance()], 2))
    for wrong in ([], [grey]):
        with pytest.raises(ValueError, match="appearance"):
            springcut.fit_classes(wrong, 2)
    with pytest.raises(ValueError, match="use n_classes"):
        grey.segment(classes=3)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "floor"), [("uhcs", 0.78), ("dubai", 0.62)])
def test_classes_beat_one_class_on_real_images(data, name, floor):
    scores = []
    for path in sorted((data / name / "images").iterdir()):
        truth = read_labels(data / name / "labels" / f"{path.stem}.png")
        n_classes = len(np.unique(truth[truth > 0]))
        labels = springcut.segment(springcut.read_image(path), n_classes=n_classes)
        scores.append(accuracy(labels[truth > 0], truth[truth > 0]))
    assert np.mean(scores) > floor
