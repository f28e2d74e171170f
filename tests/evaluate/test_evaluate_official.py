"""The outputs that ship with the official BSDS500 benchmark."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.io import loadmat

from springcut.evaluate import read_bsds_truths, score_files
from springcut.evaluate.thinning import label_edges, thin

REGION_TOLERANCE = 1e-4
BOUNDARY_TOLERANCE = 3e-3  # The official matcher is randomised.


@pytest.fixture
def reference(data):
    return data / "bsds500-reference"


def run(reference, predictions):
    return score_files(reference / predictions, reference / "groundTruth", thresholds=5)


def columns(curves, *names):
    return np.transpose([curves[name] for name in names])


@pytest.mark.parametrize(
    ("output", "predictions"),
    [("test_1", "ucm2"), ("test_2", "png"), ("test_3", "segs"), ("test_4", "segs")],
)
def test_boundary_outputs(reference, output, predictions):
    evaluation = run(reference, predictions)
    found, images = evaluation.summary, evaluation.as_dict()["images"]
    outputs = {
        "eval_bdry": [
            found.ods_thresholds["f"],
            *(found.ods_recall, found.ods_precision, found.ods_f),
            *(found.ois_recall, found.ois_precision, found.ois_f),
            found.ap,
        ],
        "eval_bdry_thr": columns(found.curves, "threshold", "recall", "precision", "f"),
        "eval_bdry_img": [
            [number, one["thresholds"]["f"], one["recall"], one["precision"], one["f"]]
            for number, one in enumerate(images, 1)
        ],
    }
    for name, values in outputs.items():
        official = np.loadtxt(reference / output / f"{name}.txt")
        assert_allclose(values, official, rtol=0, atol=BOUNDARY_TOLERANCE, err_msg=name)


@pytest.mark.parametrize(
    ("output", "predictions"),
    [("test_1", "ucm2"), ("test_4", "segs"), ("test_5", "segs")],
)
def test_region_outputs(reference, output, predictions):
    evaluation = run(reference, predictions)
    found, at = evaluation.summary, evaluation.summary.ods_thresholds
    per_image = []
    for number, score in enumerate(evaluation.scores, 1):
        covering, reverse = score.regions.covering, score.regions.reverse_covering
        best = covering.argmax()
        per_image.append(
            [number, score.thresholds[best], covering[best], reverse[best]]
        )
    outputs = {
        "eval_cover": [
            at["covering"],
            *(found.ods_covering, found.ois_covering, found.best_covering),
        ],
        "eval_cover_th": columns(found.curves, "threshold", "covering"),
        "eval_cover_img": per_image,
        "eval_RI_VOI": [
            *(at["pri"], found.ods_pri, found.ois_pri),
            *(at["vi"], found.ods_vi, found.ois_vi),
        ],
        "eval_RI_VOI_thr": columns(found.curves, "threshold", "pri", "vi"),
    }
    for name, values in outputs.items():
        official = np.loadtxt(reference / output / f"{name}.txt")
        assert_allclose(values, official, rtol=0, atol=REGION_TOLERANCE, err_msg=name)


def test_boundaries_drawn_from_labels_are_those_that_bsds_stores(reference):
    path = reference / "groundTruth" / "2018.mat"
    stored = [person["Boundaries"].item() for person in loadmat(path)["groundTruth"][0]]

    drawn = [thin(label_edges(labels)) for labels in read_bsds_truths(path)]

    np.testing.assert_array_equal(drawn, stored)


@pytest.mark.parametrize("name", ["outex", "uhcs", "dubai"])
def test_class_maps_match_themselves_without_a_flag(data, name):
    found = score_files(data / name / "labels", data / name / "labels").summary

    assert (found.ods_f, found.ods_accuracy, found.ods_vi) == (1, 1, 0)
