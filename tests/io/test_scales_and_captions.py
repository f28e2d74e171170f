"""A scale is true or absent, and a caption bar is not specimen."""

import numpy as np
import PIL.Image
import pytest
import skimage.data
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ImageDraw, ImageFont
from rasters import read_in_windows

from springcut import io, large, read_image
from springcut.io.units import METRES, parse_pixel_size

SPECIMEN = skimage.data.gravel()[:300, :400]


def microns(metadata):
    if "unit" not in metadata:
        return []
    return np.multiply(metadata["pixel_size"], METRES[metadata["unit"]] * 1e6)


def tag(code, text, kind="s"):
    data = text.encode("latin-1") if kind == "B" else text
    return {
        "extratags": [(code, kind, len(data), data, True)],
        "resolution": (600, 600),
    }


def imagej(unit, resolution, **more):
    return {
        "imagej": True,
        "resolution": resolution,
        "metadata": {"unit": unit, **more},
    }


def ome(**sizes):
    return {"ome": True, "metadata": {f"PhysicalSize{k}": v for k, v in sizes.items()}}


FEI = "[Scan]\r\nPixelWidth=2e-007\r\nPixelHeight=2e-007\r\n"
FEI += "[Image]\r\nResolutionX={}\r\nResolutionY=280\r\n"
JEOL_TEM = (
    "<EosMode>eosTEM</EosMode><ImageFormingSystem><ModeString>MAG</ModeString>"
    "<SelectorValue>5000</SelectorValue></ImageFormingSystem>"
)
SCALES = {
    "fei": (tag(34682, FEI.format(400)), [0.2, 0.2]),
    "fei, resized since": (tag(34682, FEI.format(800)), []),
    "zeiss": (
        tag(34118, "0\r\nAP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 2,5 nm\r\n"),
        [0.0025] * 2,
    ),
    "tescan": (tag(50431, "\0PixelSizeX=3e-7\r\nPixelSizeY=4e-7\r\n", "B"), [0.4, 0.3]),
    "phenom": (tag(34683, '<a><pixelWidth unit="nm">50</pixelWidth></a>'), [0.05] * 2),
    "jeol's camera": (tag(271, "JEOL Ltd."), []),
    "jeol's magnified camera": (
        tag(271, "JEOL Ltd.") | {"description": JEOL_TEM, "metadata": None},
        [25400 / 600 / 5000] * 2,
    ),
    "gatan": (
        {
            "extratags": [(code, "s", 0, "nm", True) for code in (65003, 65004)]
            + [(65009, "d", 1, 3.0, True), (65010, "d", 1, 4.0, True)]
        },
        [0.004, 0.003],
    ),
    "aperio": (
        {"description": "Aperio v1\r\n|MPP = 0,25", "metadata": None},
        [0.25] * 2,
    ),
    "two units": (ome(X=0.5, Y=250, YUnit="nm"), [0.25, 0.5]),
    "imagej's two units": (imagej("um", (2, 0.004), yunit="nm"), [0.25, 0.5]),
    "angstrom": (imagej(r"\u212B", (0.5, 0.5)), [2e-4] * 2),
    "screen dpi through imagej": (imagej("inch", (150, 150)), []),
    "screen dpi through ome": (ome(X=352.7778, Y=352.7778), []),
    "no length": (imagej("1/nm", (5, 5)), []),
    "print": ({"resolution": (118, 118), "resolutionunit": "CENTIMETER"}, []),
    "scanner": ({"resolution": (1270, 1270), "resolutionunit": "INCH"}, [20, 20]),
}


@pytest.mark.parametrize("kind", SCALES)
def test_the_scale_is_true_or_absent_and_reaches_the_labels(tmp_path, kind):
    options, expected = SCALES[kind]
    tifffile.imwrite(tmp_path / "a.tif", SPECIMEN, **options)
    metadata = read_image(tmp_path / "a.tif").metadata
    assert_allclose(microns(metadata), expected, rtol=1e-6)
    io.write_labels(tmp_path / "b.tif", SPECIMEN, metadata)
    kept = read_image(tmp_path / "b.tif").metadata
    assert_allclose(microns(kept), expected, rtol=1e-6)
    assert kept.get("unit") == metadata.get("unit")


@pytest.mark.parametrize(
    ("notes", "encoding"),
    [
        (
            "$CM_FULL_SIZE 400 280\n$$SM_MICRON_BAR 50\n$$SM_MICRON_MARKER 1µm\n",
            "latin-1",
        ),
        ("[SemImageFile]\r\nDataSize=400x280\r\nPixelSize=20.0\r\n", "utf-16"),
    ],
)
@pytest.mark.parametrize("suffix", ["tif", "bmp"])
def test_notes_beside_the_image_outrank_its_dpi(tmp_path, notes, encoding, suffix):
    PIL.Image.fromarray(SPECIMEN).save(tmp_path / f"a.{suffix}", dpi=(508, 508))
    (tmp_path / "a.txt").write_text(notes, encoding)
    image = read_image(tmp_path / f"a.{suffix}")
    assert_allclose(microns(image.metadata), [0.02, 0.02])
    assert image.valid.all(axis=1).tolist() == [True] * 280 + [False] * 20


def test_real_instrument_files(data):
    for name, size, n_rows in (
        ("FEI-Helios-Ebeam-8bits.tif", 3.3724, 29),
        ("test_tiff_Zeiss_SEM_512pix.tif", 0.01165, 34),
    ):
        image = read_image(data / "formats/instruments" / name)
        assert_allclose(microns(image.metadata), [size, size], rtol=1e-3)
        assert (image.pixels.ndim, image.metadata["caption_bar"]) == (2, n_rows)


def test_each_image_of_an_ome_tiff_has_its_own_scale_and_names(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as file:
        for side, size, names in (8, 20, "ab"), (32, 0.5, "cd"), (24, 0.5, "ef"):
            about = {
                "axes": "CYX",
                "PhysicalSizeX": size,
                "Channel": {"Name": [*names]},
            }
            file.write(np.full((2, side, side), side, "u1"), metadata=about)
    assert [each.index for each in io.list_images(path)] == [
        {"series": 2},
        {"series": 3},
    ]
    assert read_image(path, plane=1).metadata["other_images"] == 1
    for series, size, names in (1, 20, "ab"), (3, 0.5, "ef"):
        metadata = read_image(path, series=series).metadata
        assert (metadata["pixel_size"], metadata["band_names"]) == (
            [size] * 2,
            [*names],
        )
    with pytest.raises(ValueError, match=r"2 images.*--series"):
        read_image(path)


def test_a_look_up_table_is_for_display_in_a_microscopes_file_only(tmp_path):
    table = np.tile(np.arange(255, -1, -1, dtype="u2") * 257, (3, 1))
    for options, expected in ({"imagej": True}, SPECIMEN), ({}, 255 - SPECIMEN):
        tifffile.imwrite(tmp_path / "a.tif", SPECIMEN, colormap=table, **options)
        assert_array_equal(read_image(tmp_path / "a.tif").pixels, expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.5um", [0.5]),
        (" 0,5 µm ", [0.5]),
        ("5e-1 Microns", [0.5]),
        ("2 × 0,5 x 0,5 μm", [2, 0.5, 0.5]),
        ("2,0.5,0.5um", [2, 0.5, 0.5]),
        ("1um x 20nm x 20nm", [1, 0.02, 0.02]),
        ("3Å", [3e-4]),
        *(
            (bad, None)
            for bad in ("0.5", "1,5um", "-1um", "0nm", "1x2x3x4m", "1px", "")
        ),
    ],
)
def test_a_typed_pixel_size(text, expected):
    if expected is None:
        with pytest.raises(ValueError, match="pixel_size"):
            parse_pixel_size(text)
    else:
        assert_allclose(microns(parse_pixel_size(text)), expected)


def captioned(paper, ink, specimen=SPECIMEN, text="15.0kV  x2,000  WD 9mm   10 um"):
    picture = PIL.Image.new("L", (400, 332), paper)
    picture.paste(PIL.Image.fromarray(specimen))
    draw = ImageDraw.Draw(picture)
    draw.text((8, 308), text, ink, ImageFont.load_default(14))
    draw.rectangle((300, 314, 380, 317), ink)
    return picture


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
@pytest.mark.parametrize(("paper", "ink"), [(0, 255), (255, 0), (70, 230)])
def test_a_plain_caption_bar_is_masked_unless_kept(tmp_path, paper, ink, suffix):
    captioned(paper, ink).save(path := tmp_path / f"a.{suffix}", dpi=(508, 508))
    image = read_image(path)
    assert image.valid.all(axis=1).tolist() == [True] * 300 + [False] * 32
    assert (image.metadata["caption_bar"], image.metadata.get("unit")) == (32, None)
    assert_array_equal(read_in_windows(large.open_image(path), 310)[1], image.valid)
    assert read_image(path, keep_caption=True).valid.all()
    assert read_image(path, crop=(0, 0, 310, 99)).metadata["caption_bar"] == 10


def test_plain_scenes_have_no_caption_bar(tmp_path):
    rng = np.random.default_rng(0)
    layers = np.repeat([[90], [200]], [280, 52], axis=0) * np.ones(400)
    dotted = layers * (
        np.hypot(*np.ix_(np.arange(332) - 305, np.arange(400) % 40 - 20)) > 6
    )
    padded = np.pad(SPECIMEN, [(0, 32), (0, 0)])
    blobs = [255 * skimage.data.binary_blobs(200, 0.05, rng=rng) for _ in range(5)]
    samples = [
        getattr(skimage.data, n)() for n in ("text", "page", "checkerboard", "coins")
    ]
    for pixels in (layers, dotted, padded, *blobs, *samples):
        for path in (tmp_path / "a.png", tmp_path / "a.jpg"):
            PIL.Image.fromarray(pixels.astype("u1")).save(path)
            assert read_image(path).valid.all()


@pytest.mark.slow
def test_no_public_image_has_a_caption_bar(data):
    paths = list(data.glob("*/images/**/*.*"))
    assert len(paths) > 300
    assert not [
        each for each in paths if "caption_bar" in io.open_raster(each).metadata
    ]
