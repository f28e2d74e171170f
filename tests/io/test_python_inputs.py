"""Paths, Pillow images and DataArrays mean what their files would."""

import numpy as np
import PIL.Image
import pytest
import rasterio
import xarray
from numpy.testing import assert_array_equal
from rasters import GRID, read_in_windows, save_placed

import springcut
from springcut import large
from springcut.core.image import as_image
from springcut.io.inputs import Given

RNG = np.random.default_rng(0)
RGB = RNG.integers(1, 256, (20, 30, 3), np.uint8)
VALID = RNG.random((20, 30)) > 0.2
WKT = rasterio.CRS.from_epsg(32633).to_wkt()


def scene():
    """Return a DataArray as rioxarray opens a file."""
    values = np.where(VALID, np.moveaxis(RGB, 2, 0).astype("f4"), -99999)
    coordinates = {
        "band": ["red", "green", "nir"],
        "y": 5e6 - 5 - 10 * np.arange(20),
        "x": 5e5 + 5 + 10 * np.arange(30),
        "spatial_ref": ((), 0, {"crs_wkt": WKT, "GeoTransform": "0 1 0 0 0 -1"}),
    }
    attributes = {"_FillValue": -99999.0, "scale_factor": 0.5}
    return xarray.DataArray(values, coordinates, ("band", "y", "x"), attrs=attributes)


@pytest.mark.parametrize("mode", ["P", "RGBA", "LA", "CMYK", "1"])
def test_a_pillow_image_and_its_path_are_its_file(tmp_path, mode):
    picture = PIL.Image.fromarray(np.dstack([RGB, VALID * np.uint8(255)])).convert(mode)
    picture.save(path := tmp_path / ("a.jpg" if mode == "CMYK" else "a.png"))
    expected = springcut.read_image(path)
    with PIL.Image.open(path) as opened:
        for image in (Given.of(each).image for each in (opened, path, str(path))):
            assert_array_equal(image.bands > 0, expected.bands > 0)
            assert_array_equal(image.bands, expected.bands.astype(image.bands.dtype))
            assert_array_equal(image.valid, expected.valid)


@pytest.mark.parametrize("order", [("band", "y", "x"), ("x", "band", "y")])
@pytest.mark.parametrize("lazy", [False, True])
def test_a_data_array_goes_by_its_names(order, lazy):
    array = scene().transpose(*order).expand_dims(time=[7])
    given = Given.of(array.chunk(9) if lazy else array)
    assert given.is_lazy == lazy
    image, source = as_image(given.image), large.as_source(given.image)
    assert_array_equal(image.valid, VALID)
    assert_array_equal(read_in_windows(source)[1], VALID)
    assert_array_equal(image.pixels[VALID], RGB[VALID])
    assert image.metadata == {
        "transform": list(GRID[:6]),
        "crs": "EPSG:32633",
        "pixel_size": [10, 10],
        "unit": "m",
        "band_names": ["red", "green", "nir"],
        "band_scales": [0.5] * 3,
        "band_offsets": [0] * 3,
    }
    back = given.like(VALID * 1)
    assert back.dims == tuple(name for name in order if name != "band")
    assert (back.time, back.spatial_ref.attrs["crs_wkt"]) == (7, WKT)
    for mask in (back, back.values, back.T):
        assert_array_equal(given.mask(mask), VALID)
    with pytest.raises(ValueError, match="other x coordinates"):
        given.mask(back.assign_coords(x=back.x + 10))


def test_other_dimensions_are_depth_bands_or_refused():
    steps = {"z": 2, "y": 0.5, "x": 0.5}
    coordinates = {
        name: (name, step * np.arange(size), {"units": "um"})
        for (name, step), size in zip(steps.items(), RGB.shape, strict=True)
    }
    volume = xarray.DataArray(RGB, coordinates, tuple(steps))
    image = Given.of(volume).image
    assert (image.valid.ndim, image.metadata) == (
        3,
        {"pixel_size": [2, 0.5, 0.5], "unit": "µm"},
    )
    with pytest.raises(ValueError, match="20 entries along 'time'"):
        Given.of(volume.rename(z="time"))
    assert Given.of(volume.rename(z="time"), 0).image.bands.shape == (30, 3, 20)
    assert Given.of(xarray.DataArray(RGB)).like(VALID).dims == ("dim_0", "dim_1")


def test_a_data_array_saved_as_zarr_reads_alike(tmp_path):
    array = scene().drop_vars("band")
    array.encoding["_FillValue"] = array.attrs.pop("_FillValue")
    array.attrs = {"grid_mapping": "spatial_ref"}
    for version in (2, 3):
        path = tmp_path / f"{version}.zarr"
        array.to_dataset(name="a").to_zarr(
            path, zarr_format=version, consolidated=False
        )
        image = springcut.read_image(path)
        assert_array_equal(image.valid, VALID)
        assert image.metadata["transform"] == list(GRID[:6])


def test_a_path_as_mask_is_aligned(tmp_path):
    path = save_placed(tmp_path / "m.tif", np.uint8(VALID))
    assert_array_equal(Given.of(scene()[:, 5:, 3:]).mask(path), VALID[5:, 3:])
