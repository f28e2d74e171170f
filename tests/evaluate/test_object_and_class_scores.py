import numpy as np
import PIL.Image
import pytest
from scipy import ndimage

from springcut.evaluate import (
    score_class_files,
    score_classes,
    score_object_files,
    score_objects,
)


def blobs(seed, shape):
    """True objects, and a prediction that is a little off."""
    noise = np.random.default_rng(seed).normal(size=(2, *shape))
    fields = [ndimage.gaussian_filter(noise[0] + k * noise[1], 1) for k in (0.2, 0)]
    return [ndimage.label(field > field.std())[0] for field in fields]


def iou(one, other):
    return np.sum(one & other) / np.sum(one | other)


@pytest.mark.parametrize("shape", [(40, 50), (9, 14, 17)])
def test_object_f1_matches_its_definition(shape):
    pairs = [blobs(seed, shape) for seed in range(2)]
    ious = [
        iou(labels == i + 1, truth == j + 1)
        for labels, truth in pairs
        for i in range(labels.max())
        for j in range(truth.max())
    ]
    n_objects = sum(each.max() for pair in pairs for each in pair)

    scores = score_objects(*zip(*pairs, strict=True))

    assert 0 < scores.f1[0.9] < scores.f1[0.5] < 1
    for threshold, f1 in scores.f1.items():
        assert f1 == pytest.approx(2 * np.sum(np.array(ious) > threshold) / n_objects)


def test_a_mask_is_its_pieces_and_ignored_objects_do_not_count():
    labels = np.array([[1, 1, 0, 2, 0, 3]])
    assert score_objects(labels, labels > 0).mean_f1 == 1
    assert score_objects(labels, np.array([[9, 9, 0, 9, 0, 2]]), ignore=2).mean_f1 == 1


def test_finding_nothing_is_right_only_in_an_empty_field():
    empty = np.zeros((2, 2), int)
    assert score_objects(empty, empty).f1[0.5] == 1
    assert score_objects(empty, empty + 1).f1[0.5] == 0


def test_classes_pool_their_pixels_and_pair_once_for_the_set():
    rng = np.random.default_rng(0)
    truths = rng.integers(0, 4, (3, 8, 9))
    labels = np.where(rng.random(truths.shape) < 0.8, truths, 1)
    known = truths > 0
    expected = np.mean([iou(labels[known] == k, truths[known] == k) for k in (1, 2, 3)])

    plain = score_classes(list(labels), list(truths), ignore=0)
    renamed = score_classes(list(9 - labels), list(truths), ignore=0)

    assert plain.mean_iou == pytest.approx(expected)
    assert plain.accuracy == pytest.approx(np.mean(labels[known] == truths[known]))
    assert (renamed.mean_iou, renamed.pairing) == (0, {1: 8, 2: 7, 3: 6})
    assert renamed.paired_mean_iou == pytest.approx(expected)


def test_a_colour_is_one_class_in_every_file(tmp_path):
    colours = np.array([[0, 0, 0], [0, 0, 200], [0, 200, 0], [200, 0, 0]], np.uint8)
    folders = tmp_path / "out", tmp_path / "truth"
    for name, row in ("a.png", [1, 1, 2, 0]), ("b.png", [2, 3, 3, 0]):
        labels = np.array([row], np.uint8)
        for folder, pixels in zip(folders, (labels, colours[labels]), strict=True):
            folder.mkdir(exist_ok=True)
            PIL.Image.fromarray(pixels).save(folder / name)
    for other in "size-histogram.png", "a.uncertainty.png", "steel.classes.npz":
        (folders[0] / other).touch()

    scores = score_class_files(*folders, ignore=0)

    assert scores.paired_mean_iou == 1
    assert scores.pairing == {0x0000C8: 1, 0x00C800: 2, 0xC80000: 3}
    assert score_object_files(*folders).n_true == 4


def test_unequal_sets_are_refused():
    image = np.ones((2, 3), int)
    with pytest.raises(ValueError, match="as many predictions as truths"):
        score_objects([image], [image, image])
    with pytest.raises(ValueError, match="of one shape"):
        score_classes(image, image.T)
