import tracemalloc

import dask.array
import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import regionprops, regionprops_table

import springcut
from springcut import draw, io, large
from springcut.core.grid import Grid, padded, whole
from springcut.regions.chunked import ChunkedLabels, Packed
from springcut.regions.measurements import Measurements

AS_IN_SCIKIT_IMAGE = {
    "label": "label",
    "area_px": "area",
    "centroid_row": "centroid-0",
    "centroid_col": "centroid-1",
    "min_row": "bbox-0",
    "max_col": "bbox-3",
    "mean_band2": "intensity_mean-1",
    "std_band2": "intensity_std-1",
    "equivalent_diameter_px": "equivalent_diameter_area",
    "perimeter_px": "perimeter",
    "perimeter_crofton_px": "perimeter_crofton",
    "feret_diameter_max_px": "feret_diameter_max",
    "axis_major_length_px": "axis_major_length",
    "axis_minor_length_px": "axis_minor_length",
    "solidity": "solidity",
}


def random_labels(seed, shape=(41, 53)):
    """Blobs on a ground, or labels in many pieces with holes and diagonal contacts."""
    rng = np.random.default_rng(seed)
    if seed % 2:
        return 5 * ndimage.median_filter(rng.integers(0, 9, shape), seed % 4)
    field = ndimage.gaussian_filter(rng.normal(size=shape), 0.6 + seed / 4)
    return ndimage.label(field > 0.4 * field.std())[0]


def in_microns(labels, *spacing):
    return io.region_table(labels, metadata={"pixel_size": spacing, "unit": "µm"})


def ellipsoid(radii, spacing):
    axes = [np.arange(-70, 70, side) + 0.13 for side in spacing]
    places = np.meshgrid(*axes, indexing="ij", sparse=True)
    return sum((x / r) ** 2 for x, r in zip(places, radii, strict=True)) <= 1


@pytest.mark.parametrize("seed", range(6))
def test_columns_match_regionprops(seed):
    labels = random_labels(seed)
    pixels = np.random.default_rng(seed).random((*labels.shape, 2))
    asked = {name.split("-")[0] for name in AS_IN_SCIKIT_IMAGE.values()}
    expected = regionprops_table(labels, pixels, [*asked, "orientation"])
    pixels[labels == 0] = np.nan

    table = io.region_table(labels, pixels)

    for ours, theirs in AS_IN_SCIKIT_IMAGE.items():
        np.testing.assert_allclose(table[ours], expected[theirs], 0, 1e-6, err_msg=ours)
    is_long = table["axis_major_length_px"] > table["axis_minor_length_px"] + 1e-6
    turn = table["orientation_rad"] - expected["orientation"]
    np.testing.assert_allclose(np.sin(turn[is_long]), 0, atol=1e-6)
    assert table["area_fraction"].sum() == pytest.approx(1)


def test_unequal_pixel_sides_match_regionprops():
    labels = random_labels(2)
    lengths = "feret_diameter_max", "axis_major_length", "axis_minor_length"
    expected = regionprops_table(labels, None, ["area", *lengths], spacing=(0.5, 2.5))
    table = in_microns(labels, 0.5, 2.5)
    np.testing.assert_allclose(table["area_um2"], expected["area"])
    for name in lengths:
        np.testing.assert_allclose(table[f"{name}_um"], expected[name], atol=1e-6)


@pytest.mark.parametrize("spacing", [(1, 1), (0.5, 1.5)])
def test_a_disc_and_an_ellipse_have_their_true_figures(spacing):
    disc = in_microns(ellipsoid((60, 60), spacing), *spacing)
    assert disc["perimeter_crofton_um"] == pytest.approx(120 * np.pi, 0.005)
    box = in_microns(np.ones((21, 11), int), *spacing)
    assert box["perimeter_um"] == pytest.approx(np.dot(spacing, (40, 20)))
    assert disc["circularity"] == pytest.approx(1, 0.01)
    ellipse = in_microns(ellipsoid((60, 25), spacing), *spacing)
    assert ellipse["feret_diameter_min_um"] == pytest.approx(50, abs=1.5)


def test_the_least_feret_diameter_is_across_the_narrow_way():
    labels, angles = random_labels(2), np.linspace(0, np.pi, 4000)
    ways = np.array([np.cos(angles), np.sin(angles)]) * [[0.5], [2]]
    widths = [
        np.ptp(np.argwhere(region.image_convex) @ ways, axis=0) + abs(ways).max(axis=0)
        for region in regionprops(labels)
    ]
    found = in_microns(labels, 0.5, 2)["feret_diameter_min_um"]
    np.testing.assert_allclose(found, np.min(widths, axis=1), atol=0.01)


@pytest.mark.parametrize("spacing", [(2, 2, 2), (6, 1.5, 1.5)])
def test_a_ball_has_its_volume_and_surface(spacing):
    table = in_microns(ellipsoid((60, 60, 60), spacing), *spacing)
    assert table["volume_um3"] == pytest.approx(4 / 3 * np.pi * 60**3, 0.01)
    assert table["surface_area_um2"] == pytest.approx(4 * np.pi * 60**2, 0.01)
    for name in "equivalent_diameter_um", "axis_minor_length_um":
        assert table[name] == pytest.approx(120, 0.01)
    assert table["sphericity"] == pytest.approx(1, 0.01)


@pytest.mark.parametrize("shape", [(19, 23), (7, 8, 9)])
def test_neighbours_and_edges_match_their_definition(shape):
    rng = np.random.default_rng(0)
    labels, valid = rng.integers(0, 150, shape), rng.random(shape) > 0.03
    labels[~valid] = 0
    table = io.region_table(labels, springcut.Image(labels, valid))
    beside_edge = ~ndimage.binary_erosion(valid)
    for row, label in enumerate(table["label"]):
        near = labels[ndimage.binary_dilation(labels == label)]
        assert table["n_neighbours"][row] == len(set(near) - {0, label})
        assert table["touches_edge"][row] == beside_edge[labels == label].any()


@pytest.mark.parametrize(
    ("seed", "shape"), [(2, (41, 53)), (3, (9, 14)), (3, (9,) * 3)]
)
def test_tiles_add_up_to_the_whole_exactly(seed, shape):
    labels = random_labels(seed, shape).astype(np.int32)
    pixels = np.random.default_rng(0).integers(0, 60_000, (*shape, 2))
    valid = pixels[..., 0] > 9000
    parts = []
    for window in Grid.in_steps(shape, [4] * len(shape)).windows:
        outer = padded(window, 2, shape)
        image = springcut.Image(pixels[outer], valid[outer])
        parts.append(Measurements.of(labels[outer], image, window, outer))
    expected = io.region_table(labels, springcut.Image(pixels, valid))
    np.testing.assert_equal(Measurements.total(parts).table({}), expected)


def test_a_large_image_gives_the_table_of_one_in_memory(monkeypatch):
    monkeypatch.setattr("springcut.large.tables.block_side", lambda _: 16)
    labels = random_labels(2)
    pixels = np.random.default_rng(0).integers(0, 256, labels.shape)
    grid, classes = Grid.over(whole(labels.shape), 20), labels % 3 + 1
    chunked, chunked_classes = (
        ChunkedLabels(grid, [Packed.of(each[window]) for window in grid.windows])
        for each in (labels, classes)
    )
    source = large.as_source(dask.array.from_array(pixels, 25))
    np.testing.assert_equal(
        large.region_table(chunked, source, classes=chunked_classes),
        io.region_table(labels, pixels, classes=classes),
    )


def test_values_are_true_ones_and_leave_out_no_data():
    pixels = np.array([[1e12 + 1, 1e12 + 3, -9999, -9999]])
    metadata = {"band_scales": [-2.0], "band_offsets": [2e12]}
    image = springcut.Image(pixels, pixels > 0, metadata)
    table = io.region_table([[1, 1, 1, 2]], image)
    np.testing.assert_equal(table["mean_band1"], [-4, np.nan])
    np.testing.assert_equal(table["std_band1"], [2, np.nan])


@pytest.mark.parametrize("shape", [(3, 4), (2, 3, 4)])
def test_an_empty_field_has_a_table_a_summary_and_a_chart(tmp_path, shape):
    table = io.region_table(np.zeros(shape, int), np.ones(shape))
    assert table.keys() == io.region_table(np.ones(shape, int), np.ones(shape)).keys()
    summary = io.summarise_objects(table, 12)
    assert (summary["count"], summary["d50_px"]) == (0, None)
    assert draw.size_histogram(table).std() > 0
    io.write_table(tmp_path / "a.csv", table)
    np.testing.assert_equal(io.read_table(tmp_path / "a.csv"), table)


def test_the_summary_is_of_the_ground_too_and_sets_cut_objects_apart():
    labels = np.zeros((10, 20), int)
    labels[:1, :1], labels[2:4, 2:4], labels[2:6, 8:12] = 1, 2, 3
    summary = io.summarise_objects(in_microns(labels, 2, 2), labels.size)
    assert (summary["count"], summary["whole_count"]) == (3, 2)
    assert summary["area_fraction"] == 21 / 200
    assert summary["d50_um"] == pytest.approx(8 / np.sqrt(np.pi))
    assert summary["whole_d50_um"] == pytest.approx(12 / np.sqrt(np.pi))


def test_a_batch_has_one_unit_and_its_text_stays_text(tmp_path):
    labels, names = np.ones((2, 2), int), {"band_names": ["緑_nm"]}
    nanometres = {"pixel_size": [500, 500], "unit": "nm"} | names
    tables = {
        "=a": in_microns(labels, 0.5, 0.5),
        "007": io.region_table(labels, labels, metadata=nanometres),
    }
    io.write_table(tmp_path / "a.csv", io.join_tables(tables))

    table = io.read_table(tmp_path / "a.csv")

    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbfimage,label")
    assert table["image"].tolist() == ["'=a", "007"]
    assert table["area_um2"] == pytest.approx([1, 1])
    np.testing.assert_equal(table["mean_緑_nm"], [np.nan, 1])


def test_the_histogram_has_a_bar_for_each_size():
    picture = draw.size_histogram({"equivalent_diameter_um": np.repeat([3, 9.0], 40)})
    is_bar = (picture[470, :, 2] > 150) & (picture[470, :, 0] < 120)
    assert ndimage.label(ndimage.binary_closing(is_bar, [1] * 4))[1] == 2


def test_a_data_array_is_measured_on_its_own_axes_without_its_no_data():
    xarray = pytest.importorskip("xarray")
    values = np.array([[[1, 3], [5, -99], [7, 9]]])
    image = xarray.DataArray(values, dims=("band", "x", "y"), attrs={"nodata": -99})
    labels = xarray.DataArray([[1, 1], [2, 2], [2, 2]], dims=("x", "y"))
    table = io.region_table(labels, image)
    assert table["mean_band1"].tolist() == [2, 7]
    assert table["centroid_col"].tolist() == [0, 1.5]


def test_huge_labels_cost_no_more_than_small_ones():
    labels = np.array([[1, 1, 2**31 - 2], [2**31 - 1] * 3])
    io.region_table(labels.clip(max=9))  # Compiling takes memory too.
    tracemalloc.start()
    table = io.region_table(labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6
    assert table["n_neighbours"].tolist() == [2, 2, 2]
    assert table["solidity"].tolist() == [1, 1, 1]
