import numpy as np

from springcut import draw


def test_the_key_has_each_class_colour_and_hides_little():
    labels = np.tile(np.repeat([3, 7], 200), (300, 1))
    image, names = np.full(labels.shape, 128, np.uint8), {3: "matrix", 7: "細孔"}
    keyed = draw.overlay(image, labels, class_names=names)
    hidden = (keyed != draw.overlay(image, labels)).any(axis=2)
    assert 0 < hidden.mean() < 0.06
    top = hidden[:, 0].argmax()
    swatches = keyed[[top, -1], 0]
    np.testing.assert_array_equal(swatches, draw.label_colours([3, 7]) // 2 + 64)

    small = image[:30, 180:220], labels[:30, 180:220]
    np.testing.assert_array_equal(
        draw.overlay(*small, class_names=names), draw.overlay(*small)
    )


def test_each_class_has_a_histogram_of_its_own():
    sizes, ids = np.array([3.0, 4, 50, 60]), np.array([1, 1, 2, 2])
    both = draw.size_histogram({"class": ids, "equivalent_diameter_um": sizes})
    for chart, own in zip(np.split(both, 2), np.split(sizes, 2), strict=True):
        alone = draw.size_histogram({"equivalent_diameter_um": own})
        np.testing.assert_array_equal(chart[50:], alone[50:])  # Below the title.
