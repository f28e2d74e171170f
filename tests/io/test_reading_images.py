import io
import json
import struct
import subprocess
import sys
import tracemalloc
import zlib

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile
from scipy.optimize import linear_sum_assignment

import springcut
from springcut import read_image
from springcut.core.image import TooLargeError

pytestmark = pytest.mark.filterwarnings("ignore:Dataset has no geotransform")

RNG = np.random.default_rng(0)
RGB = RNG.integers(1, 256, (20, 30, 3), np.uint8)
DEEP = RNG.integers(1000, 1200, (20, 30, 3), np.uint16)
STACK = RNG.integers(0, 256, (5, 20, 30), np.uint8)
GREY = RGB[..., 0]
VALID = RNG.random((20, 30)) > 0.2
ALPHA = VALID * np.uint8(255)


def tiff(pixels, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, pixels, **options)
    return buffer.getvalue()


def picture(pixels, kind, **options):
    buffer = io.BytesIO()
    PIL.Image.fromarray(pixels).save(buffer, kind, **options)
    return buffer.getvalue()


def npy(pixels):
    buffer = io.BytesIO()
    np.save(buffer, pixels)
    return buffer.getvalue()


def nodata(value):
    return {"extratags": [(42113, "s", 0, value, True)]}


def frames(kind):
    rest = [PIL.Image.fromarray(each) for each in STACK[1:]]
    return picture(STACK[0], kind, save_all=True, append_images=rest)


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "named.jpg").write_bytes(content)  # The name must not matter.
        return read_image(tmp_path / "named.jpg", **options)

    return read


EIGHT_BANDS = np.dstack([DEEP, DEEP + 1, DEEP[..., :2]])
INKS = np.dstack([255 - RGB, 0 * GREY])
PLAIN = {
    "png": (picture(RGB, "PNG"), RGB),
    "png 48-bit": (imagecodecs.png_encode(DEEP), DEEP),
    "png 16-bit grey": (picture(DEEP[..., 0], "PNG"), DEEP[..., 0]),
    "webp": (picture(RGB, "WEBP", lossless=True), RGB),
    "bmp": (picture(RGB, "BMP"), RGB),
    "ppm 48-bit": (b"P6 30 20 65535\n" + DEEP.astype(">u2").tobytes(), DEEP),
    "jpeg 2000 48-bit": (imagecodecs.jpeg2k_encode(DEEP, reversible=True), DEEP),
    "npy": (npy(DEEP.astype(">f8")), DEEP),
    "tiff big-endian": (tiff(DEEP, byteorder=">"), DEEP),
    "tiff tiled": (tiff(RGB, tile=(16, 16), compression="lzw"), RGB),
    "tiff planar": (tiff(RGB.transpose(2, 0, 1), photometric="rgb"), RGB),
    "tiff white is zero": (tiff(255 - GREY, photometric="miniswhite"), GREY),
    "tiff cmyk": (tiff(INKS, photometric="separated"), RGB),
    "tiff bands saved as pages": (tiff(EIGHT_BANDS), EIGHT_BANDS),
    "tiff infrared tagged as alpha": (tiff(EIGHT_BANDS[..., :4]), EIGHT_BANDS[..., :4]),
    "imagej channels": (tiff(STACK, imagej=True), STACK.transpose(1, 2, 0)),
}


@pytest.mark.parametrize("kind", PLAIN)
def test_pixels_keep_their_full_depth(read, kind):
    content, expected = PLAIN[kind]
    image = read(content)
    np.testing.assert_array_equal(image.pixels, expected)
    assert image.valid.all()
    assert image.pixels.dtype.isnative


HOLED = {
    "png alpha": picture(np.dstack([GREY, ALPHA]), "PNG"),
    "png key": picture(GREY * VALID, "PNG", transparency=0),
    "tiff alpha": tiff(np.dstack([GREY] * 3 + [ALPHA]), extrasamples=["unassalpha"]),
    "tiff premultiplied": tiff(
        np.dstack([GREY * VALID] * 3 + [ALPHA]), extrasamples=["assocalpha"]
    ),
    "nan": tiff(np.where(VALID, GREY, np.nan)),
    "no-data": tiff(np.where(VALID, GREY, np.int16(-9999)), **nodata("-9999")),
    "rounded no-data": tiff(
        np.where(VALID, GREY, np.float32(-3.4e38)), **nodata("-3.39999999999999996e+38")
    ),
}


@pytest.mark.parametrize("kind", HOLED)
def test_hidden_pixels_become_the_mask(read, kind):
    image = read(HOLED[kind])
    np.testing.assert_array_equal(image.valid, VALID)
    np.testing.assert_array_equal(image.bands[VALID, 0], GREY[VALID])


def test_zero_in_one_band_is_a_reading_and_a_sentinel_is_not(read):
    pixels = DEEP.copy()
    pixels[0, 0], pixels[1, 1, 0], pixels[2, 2, 1] = 0, 0, 65535
    assert np.argwhere(~read(tiff(pixels, **nodata("0"))).valid).tolist() == [[0, 0]]
    assert np.argwhere(~read(tiff(pixels, **nodata("65535"))).valid).tolist() == [
        [2, 2]
    ]


def test_gdal_internal_mask(tmp_path):
    size = {"width": 30, "height": 20, "count": 3, "dtype": "uint8"}
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
        rasterio.open(tmp_path / "a.tif", "w", **size) as file,
    ):
        file.write(RGB.transpose(2, 0, 1))
        file.write_mask(ALPHA)
        file.build_overviews([2])
    image = read_image(tmp_path / "a.tif")
    np.testing.assert_array_equal(image.valid, VALID)
    np.testing.assert_array_equal(image.pixels, RGB)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_as_viewers_do(read, orientation):
    from PIL import ImageOps

    exif = PIL.Image.Exif()
    exif[274] = orientation
    content = picture(RGB, "PNG", exif=exif)
    expected = ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(content)))
    np.testing.assert_array_equal(read(content).pixels, expected)
    tagged = tiff(RGB, extratags=[(274, "H", 1, orientation, True)])
    np.testing.assert_array_equal(read(tagged).pixels, expected)


STACKS = {
    "tiff": tiff(STACK),
    "compressed tiff": tiff(STACK, compression="zlib", metadata=None),
    "gif": frames("GIF"),
    "apng": frames("PNG"),
    "npy": npy(STACK),
}


@pytest.mark.parametrize("kind", STACKS)
def test_a_stack_needs_a_plane(read, kind):
    with pytest.raises(ValueError, match=r"named\.jpg: .*stack of 5 .*--plane"):
        read(STACKS[kind])
    with pytest.raises(ValueError, match="no plane 6"):
        read(STACKS[kind], plane=6)
    np.testing.assert_array_equal(read(STACKS[kind], plane=4).bands[..., 0], STACK[3])
    np.testing.assert_array_equal(read(STACKS[kind], volume=True).bands[..., 0], STACK)


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_plane_of_a_hyperstack_keeps_its_channels(read, compression):
    stack = RNG.integers(0, 256, (2, 3, 4, 20, 30), np.uint8)
    names = {"Name": ["DAPI", "GFP", "RFP"]}
    metadata = {"axes": "TCZYX", "Channel": names, "PhysicalSizeX": 0.25}
    content = tiff(
        stack, ome=True, metadata=metadata, compression=compression, photometric=1
    )
    image = read(content, plane=6, bands=[3, 1])
    np.testing.assert_array_equal(image.pixels, stack[1, [2, 0], 1].transpose(1, 2, 0))
    assert image.metadata == {
        "pixel_size": [0.25, 0.25],
        "unit": "µm",
        "band_names": ["RFP", "DAPI"],
        "stack": {
            "frame": 2,
            "n_frames": 2,
            "time": 2,
            "planes": [2, 2],
            "n_planes": 4,
        },
    }


@pytest.mark.parametrize("content", [tiff(STACK), npy(STACK)], ids=["tiff", "npy"])
def test_unnamed_planes_can_be_bands(read, content):
    expected = np.dstack([STACK[4], STACK[1]])
    np.testing.assert_array_equal(read(content, bands=[5, 2]).pixels, expected)
    with pytest.raises(ValueError, match=r"no band 0.*numbered from 1"):
        read(content, bands=[0])


@pytest.mark.parametrize(
    "content",
    [picture(RGB, kind) for kind in ("PNG", "JPEG", "WEBP", "BMP")]
    + [imagecodecs.png_encode(DEEP), tiff(RGB), tiff(RGB, compression="lzw"), npy(RGB)],
    ids=range(8),
)
def test_a_file_cut_short_is_refused_by_name(read, content):
    for length in (0, 3, 9, 40, len(content) // 2, len(content) * 9 // 10):
        with pytest.raises(
            ValueError, match=r"named\.jpg: .*(empty|truncated|damaged)"
        ):
            read(content[:length])


def test_a_huge_header_is_refused_before_allocating(read):
    png = bytearray(picture(RGB, "PNG"))
    png[16:24] = struct.pack(">II", 9000, 9000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    buffer = io.BytesIO(tiff(GREY, metadata=None))
    with tifffile.TiffFile(buffer) as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages.first.tags[tag].overwrite(9000)
    tracemalloc.start()
    for content in (png, buffer.getvalue()):
        with pytest.raises(TooLargeError, match=r"named\.jpg: .*64,000,000"):
            read(content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 9000 * 9000 / 4


def test_too_many_bands_can_be_picked_from(read):
    content = tiff(np.ones((4, 5, 600), np.uint8), photometric=1, planarconfig="contig")
    with pytest.raises(ValueError, match=r"600 bands.*--bands"):
        read(content)
    assert read(content, bands=[1, 600]).pixels.shape == (4, 5, 2)


def test_public_geotiffs_read_as_gdal_reads_them(data):
    for path in (data / "formats" / "geotiff").glob("*.tif"):
        image = read_image(path)
        with rasterio.open(path) as file:
            bands = file.read().transpose(1, 2, 0)[..., : image.bands.shape[2]]
            np.testing.assert_array_equal(image.bands, bands)
            np.testing.assert_array_equal(image.valid, file.dataset_mask() > 0)
            np.testing.assert_allclose(image.metadata["transform"], file.transform[:6])


def test_public_samples_of_one_picture_agree(data):
    folder = data / "formats"
    for path in (folder / "png").glob("???n*.png"):
        interlaced = path.with_name(f"{path.name[:3]}i{path.name[4:]}")
        if interlaced.exists():
            one, other = read_image(path), read_image(interlaced)
            np.testing.assert_array_equal(one.pixels, other.pixels)
    shapes = read_image(folder / "tiff" / "shapes_lzw.tif").pixels.ravel()
    for path in (folder / "tiff").glob("shapes_*.tif"):
        pixels = read_image(path, plane=1).pixels[..., :3]
        assert np.corrcoef(shapes, pixels.ravel())[0, 1] > 0.97, path
    one, six = (read_image(folder / "exif" / f"Landscape_{n}.jpg") for n in (1, 6))
    assert np.corrcoef(one.pixels[::9].ravel(), six.pixels[::9].ravel())[0, 1] > 0.97


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_every_variant_of_one_scene_gives_its_regions(data, tmp_path, seed):
    generator = data.parent / "tools" / "make_image_variants.py"
    if not generator.exists():
        pytest.skip("no generator of image variants beside the data sets")
    subprocess.run([sys.executable, generator, tmp_path, f"--seed={seed}"], check=True)
    truth, poor = springcut.io.read_labels(tmp_path / "truth.png"), {}
    for entry in json.loads((tmp_path / "manifest.json").read_text("utf-8")):
        if entry["expect"] == "refuse":
            with pytest.raises(ValueError, match=entry["file"]):
                read_image(tmp_path / entry["file"])
            continue
        labels = springcut.segment(read_image(tmp_path / entry["file"]), n_segments=4)
        counted = (
            ~springcut.io.read_mask(tmp_path / entry["mask"]) if entry["mask"] else ...
        )
        pairs = np.bincount((truth * 5 + labels)[counted].ravel(), minlength=20)
        pairs = pairs.reshape(4, 5)
        agreement = pairs[linear_sum_assignment(-pairs)].sum() / pairs.sum()
        if agreement < 0.95:
            poor[entry["file"]] = round(agreement, 3)
    assert not poor
