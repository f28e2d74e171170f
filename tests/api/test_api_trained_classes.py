import pickle
from dataclasses import replace
from pathlib import Path

import dask.array
import numpy as np
import pytest
import skimage
from material_scenes import SHAPE, discs, painted, textured
from scipy import ndimage
from texture_mosaics import accuracy

import springcut
from springcut import large
from springcut.classes import tiling
from springcut.classes.labelling import uncertainty
from springcut.learned.model import Model
from springcut.regions.labels import connected_regions

FIRST = discs((2, 30, 30, 22), (2, 90, 130, 22), (3, 30, 125, 22), (3, 88, 45, 24))
OTHER = discs((3, 40, 50, 30), (2, 80, 115, 32))
TONES = [0.2, 0.5, 0.8]
STORED = Path(__file__).with_name("version_1.classes.npz")


def lines(truth):
    markers = np.zeros_like(truth)
    markers[..., 30::58, :] = truth[..., 30::58, :]
    return markers


def placed(pixels, **metadata):
    return springcut.Image(pixels, np.ones(SHAPE, bool), metadata)


@pytest.fixture(scope="module")
def classes():
    return springcut.train_classes([textured(FIRST)], [lines(FIRST)], names={2: "β"})


def test_textures_learned_on_one_image_are_found_in_another(classes):
    labels = springcut.segment(textured(OTHER, 1), classes=classes)
    assert np.mean(labels == OTHER) > 0.93


def test_each_image_may_teach_some_classes_or_none():
    images = (painted(truth, TONES) for truth in (FIRST, OTHER, OTHER, OTHER))
    markers = lines(FIRST) * (FIRST < 3), lines(OTHER) * (OTHER == 3), 0 * OTHER, None
    found = springcut.train_classes(images, markers)
    labels = springcut.segment(painted(OTHER, TONES, 1), classes=found)
    assert np.mean(labels == OTHER) > 0.995


def test_a_change_of_exposure_is_undone_but_not_a_missing_phase():
    found = springcut.train_classes([painted(FIRST, TONES)], [lines(FIRST)])
    for truth, shift in (OTHER, 0.3), (OTHER.clip(2), 0), (0 * OTHER + 3, 0):
        labels = springcut.segment(painted(truth, TONES) + shift, classes=found)
        assert np.mean(labels == truth) > 0.99


def test_probabilities_agree_with_the_labels_and_are_unsure_at_borders(classes):
    mask = np.indices(SHAPE)[1] > 9
    analysis = springcut.analyse(textured(OTHER, 1), mask=mask)
    found = analysis.probabilities(classes)
    np.testing.assert_allclose(found.sum(axis=2), mask, atol=1e-5)
    labels = classes.ids[found.argmax(axis=2)] * mask
    np.testing.assert_array_equal(labels, analysis.segment(classes=classes))
    doubt, border = uncertainty(found), skimage.segmentation.find_boundaries(OTHER)
    assert doubt[border].mean() > 3 * doubt[~border].mean()


def test_saved_classes_give_the_same_labels(classes, tmp_path):
    image, path = textured(OTHER, 1), tmp_path / "a.classes.npz"
    fitted = springcut.fit_classes([springcut.analyse(image).appearance()], 3)
    for each in classes, fitted.named({1: "dark"}):
        springcut.write_classes(path, each)
        read = pickle.loads(pickle.dumps(springcut.read_classes(path)))
        assert (read.names, read.fingerprint) == (each.names, each.fingerprint)
        np.testing.assert_array_equal(
            *(springcut.segment(image, classes=c) for c in (read, each))
        )


def test_a_stored_file_of_version_1_still_works():
    read = springcut.read_classes(STORED)
    assert read.names == {2: "β"}
    assert np.mean(springcut.segment(textured(OTHER, 1), classes=read) == OTHER) > 0.9


def test_classes_survive_other_weights(classes, tmp_path, monkeypatch):
    springcut.write_classes(tmp_path / "a.npz", classes)
    weights = dict(Model.load("auto").weights)
    weights["descriptor"] = -50 * weights["descriptor"][:, :5]
    changed = replace(Model.load("auto"), weights=weights, name=None)
    monkeypatch.setattr(Model, "load", lambda name: changed)
    read = springcut.read_classes(tmp_path / "a.npz")
    assert np.mean(springcut.segment(textured(OTHER, 1), classes=read) == OTHER) > 0.92


def test_a_damaged_file_is_refused(classes, tmp_path):
    path = tmp_path / "a.npz"
    springcut.write_classes(path, classes)
    arrays = dict(np.load(path))
    for change, message in (
        ({"labels": arrays["labels"] + 1}, "damaged"),
        ({"points": arrays["points"][:, 1:]}, "damaged"),
        ({"springcut_classes": 2}, "upgrade"),
    ):
        np.savez(path, **arrays | change)
        with pytest.raises(ValueError, match=message):
            springcut.read_classes(path)


def test_other_bands_or_another_pixel_size_are_refused_by_name():
    pixels = painted(FIRST, np.outer(TONES, [1, 0.5]))
    metadata = {"pixel_size": [0.5, 0.5], "unit": "µm", "band_names": ["red", "nir"]}
    found = springcut.train_classes([placed(pixels, **metadata)], [lines(FIRST)])
    for image in pixels, placed(pixels, pixel_size=[500, 500], unit="nm"):
        assert np.mean(springcut.segment(image, classes=found) == FIRST) > 0.99
    for image, message in (
        (pixels[..., 0], "number of bands, got 1 and 2"),
        (placed(pixels, band_names=["nir", "red"]), "nir, red and red, nir"),
        (placed(pixels, pixel_size=[1, 1], unit="µm"), "pixel size of 0.5 µm"),
    ):
        with pytest.raises(ValueError, match=message):
            springcut.segment(image, classes=found)


def test_wrong_training_input_is_refused():
    image, markers = painted(FIRST, TONES), lines(FIRST)
    for arguments, message in (
        ((image, markers), "one entry for each image"),
        (([image], [markers] * 2), "same length"),
        (([image], [0 * markers]), "all 0"),
    ):
        with pytest.raises(ValueError, match=message):
            springcut.train_classes(*arguments)


def test_thin_films_and_specks_are_classified_to_the_pixel():
    truth, rng = np.ones(SHAPE, int), np.random.default_rng(0)
    truth[:, 20::40] = truth[:, 21::40] = 2
    truth[ndimage.binary_dilation(rng.random(SHAPE) < 0.002)] = 2
    image = truth + rng.normal(0, 0.05, SHAPE)
    for option in {"markers": lines(truth)}, {"n_classes": 2}:
        assert np.mean(springcut.segment(image, **option) != truth) < 0.004


def test_noise_leaves_no_speckle():
    image = OTHER + np.random.default_rng(0).normal(0, 0.5, SHAPE)
    labels = springcut.segment(image, markers=lines(OTHER))
    assert np.mean(labels == OTHER) > 0.97
    assert connected_regions(labels).max() < 12


def test_a_plain_phase_has_its_true_share_in_uneven_light():
    phase = skimage.data.binary_blobs(256, 0.08, volume_fraction=0.3, rng=0)
    noise = np.random.default_rng(0).normal(0, 4, phase.shape)
    for image in phase, (100 + 45 * phase) * np.linspace(0.65, 1.35, 256) + noise:
        found = springcut.segment(image, n_classes=2) == 2
        assert abs(found.mean() - phase.mean()) < 0.005


def test_a_signal_in_neighbouring_bands_or_in_features_is_not_cancelled():
    noise = np.random.default_rng(0).normal(0, 0.05, (*SHAPE, 60))
    cube = noise + (OTHER > 1)[..., None] * np.eye(60)[[20, 21]].T.dot([0.3, -0.3])
    truth = OTHER.clip(1, 2)
    for image, features in (cube, None), (noise[..., :1], cube[1::4, 1::4]):
        for option in {"markers": lines(truth)}, {"n_classes": 2}:
            labels = springcut.segment(
                image, features=features, channel_axis=-1, **option
            )
            assert accuracy(labels, truth) > 0.95


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 1, 1), (5, 1, 1), (1, 1, 4)])
def test_strokes_on_one_plane_classify_a_volume(spacing):
    rng = np.random.default_rng(0)
    field = ndimage.gaussian_filter(
        rng.normal(size=(24, 48, 56)), 5 / np.array(spacing)
    )
    truth = 1 + (field > np.median(field[5]))
    markers = np.zeros_like(truth)
    markers[5, 4::10] = truth[5, 4::10]
    volume = truth + rng.normal(0, 0.15, truth.shape)
    labels = springcut.segment(volume, markers=markers, spacing=spacing)
    assert np.mean(labels == truth) > 0.97


def test_tiles_give_what_memory_does_and_leave_no_seam(classes, monkeypatch):
    truth = np.hstack([OTHER, FIRST])
    image, mask = textured(truth, 2), np.indices(truth.shape)[1] > 19
    whole = springcut.segment(image, mask=mask, classes=classes)
    monkeypatch.setattr(tiling, "_IMAGE", ((128, 96), (128, 96)))
    lazy, analysis = (
        dask.array.from_array(image, 100),
        springcut.analyse(image, mask=mask),
    )
    assert np.mean(analysis.segment(classes=classes) == whole) > 0.995
    for option in (
        {"classes": classes, "min_size": 20},
        {"markers": lines(truth)},
        {"n_classes": 3},
    ):
        tiled = springcut.segment(lazy, mask=mask, **option)
        np.testing.assert_array_equal(tiled, analysis.segment(**option))
    found = large.analyse(lazy, mask=mask).probabilities(classes)
    np.testing.assert_array_equal(found, analysis.probabilities(classes))
    trained = springcut.train_classes([lazy], [lines(truth)])
    assert np.mean(springcut.segment(image, classes=trained) == truth) > 0.95
