import numpy as np
import PIL.Image
import pytest
import skimage.data
import tifffile
from PIL import ImageDraw
from scipy import ndimage

from springcut import io

PHOTO = skimage.data.astronaut()[:400:2, 100:400:2]
MICROGRAPH = skimage.data.gravel()[:200, :150]
LINES = [
    (10, 20, 70, 45, 140, 15),
    (15, 90, 130, 120),
    (30, 185, 120, 170),
    (9, 60, 60, 70),
]
# A paint program's own red, green and blue, and red again.
PAINTS = [(237, 28, 36), (34, 177, 76), (63, 72, 204), (237, 28, 36)]
IDS = [1, 2, 3, 1]


def coverage(line, width, soft):
    zoom = 4 if soft else 1
    layer = PIL.Image.new("L", (150 * zoom, 200 * zoom))
    ImageDraw.Draw(layer).line([zoom * x for x in line], 255, zoom * width)
    return np.asarray(layer.reduce(zoom)) / 255


def paint(canvas, *, width=5, soft=True, opacity=1.0, paints=PAINTS):
    picture = np.broadcast_to(np.atleast_3d(canvas), (200, 150, 3)).astype(float)
    for line, colour in zip(LINES, paints, strict=True):
        picture += opacity * coverage(line, width, soft)[..., None] * (colour - picture)
    return PIL.Image.fromarray(np.rint(picture).astype(np.uint8))


def assert_strokes(markers, ids=IDS, width=5, share=0.25):
    assert set(np.unique(markers)) == {0, *ids}
    allowed = np.zeros_like(markers)
    for line, number in zip(LINES, ids, strict=True):
        covered = coverage(line, width, True)
        allowed[ndimage.binary_dilation(covered > 0, np.ones((3, 3)))] = number
        assert np.sum(markers[covered > 0] == number) > share * covered.sum()
    np.testing.assert_array_equal(markers[markers > 0], allowed[markers > 0])


@pytest.fixture
def read(tmp_path):
    def read(picture, image=None, suffix="png"):
        picture.save(tmp_path / f"strokes.{suffix}", quality=90)
        return io.read_markers(tmp_path / f"strokes.{suffix}", image)

    return read


@pytest.mark.parametrize(
    ("canvas", "image"),
    [
        (0, PHOTO),
        (255, PHOTO),
        (0, PHOTO // 60),
        (PHOTO, PHOTO),
        (MICROGRAPH, MICROGRAPH),
    ],
    ids=["black", "white", "black, dark image", "photo", "micrograph"],
)
@pytest.mark.parametrize(
    ("width", "soft", "suffix"),
    [(5, False, "png"), (5, True, "png"), (2, True, "png"), (7, True, "jpg")],
)
def test_coloured_strokes(read, canvas, image, width, soft, suffix):
    markers = read(paint(canvas, width=width, soft=soft), image, suffix)
    assert_strokes(markers, width=width)


@pytest.mark.parametrize("canvas", [0, 255, MICROGRAPH], ids=range(3))
def test_hairlines_that_never_reach_their_full_colour(read, canvas):
    assert_strokes(read(paint(canvas, width=1), MICROGRAPH), width=1, share=0.1)


@pytest.mark.parametrize("changed", [0.01, 0.3, 0.9])
@pytest.mark.parametrize("soft", [False, True])
def test_the_copy_may_come_from_another_jpeg_decoder(read, changed, soft):
    error = np.random.default_rng(0).random((200, 150, 1)) < changed
    assert_strokes(read(paint(PHOTO ^ np.uint8(3) * error, soft=soft), PHOTO))


def test_two_reds_stay_two_classes(read):
    paints = [*PAINTS[:3], (136, 0, 21)]
    assert_strokes(read(paint(0, paints=paints)), [1, 2, 3, 11])


@pytest.mark.parametrize("opacity", [1, 0.5])
def test_strokes_on_a_transparent_layer_may_be_black(read, opacity):
    paints = [*PAINTS[:3], (0, 0, 0)]
    layer = paint(0, width=9, soft=False, paints=paints)
    alpha = sum(coverage(line, 5, True) for line in LINES) * 255 * opacity
    layer.putalpha(PIL.Image.fromarray(alpha.astype(np.uint8)))
    assert_strokes(read(layer, PHOTO), [1, 2, 3, 10])


@pytest.mark.parametrize("opacity", [1, 0.5])
def test_strokes_on_an_8_bit_export_of_a_deep_image(read, opacity):
    deep = MICROGRAPH.astype(np.uint16) ** 2
    assert_strokes(read(paint(MICROGRAPH, opacity=opacity), deep))


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_grey_ids_are_kept(read, soft, mode):
    ids = [30, 70, 255, 30] if soft else [3, 7, 4, 3]
    picture = paint(0, soft=soft, paints=[(n, n, n) for n in ids]).convert(mode)
    assert_strokes(read(picture, PHOTO), ids)


def test_black_ink_on_white_is_one_class(read):
    picture = paint(255, paints=[(0, 0, 0)] * 4).convert("L")
    assert_strokes(read(picture), [255] * 4)


@pytest.mark.parametrize("kind", ["seeds", "dense", "deep", "palette", "blank"])
def test_arrays_of_ids_come_back_unchanged(read, kind):
    ids = np.zeros((200, 150), np.uint16 if kind == "deep" else np.uint8)
    if kind == "dense":
        ids += 1 + np.arange(150, dtype=np.uint8) // 20
    elif kind != "blank":
        ids[5::20, 5::20] = np.arange(1, 81).reshape(10, 8) * (
            9 if kind == "deep" else 1
        )
    picture = PIL.Image.fromarray(ids)
    if kind == "palette":
        picture.putpalette(np.random.default_rng(0).bytes(768))
    np.testing.assert_array_equal(read(picture, PHOTO), ids)


def test_an_optimised_palette_goes_by_colour(read):
    picture = paint(0, soft=False).quantize(4)
    first = picture.getpixel((0, 0))
    picture = picture.remap_palette([n for n in range(4) if n != first] + [first])
    assert_strokes(read(picture))


def test_a_colour_has_one_id_whatever_else_is_painted(read):
    assert_strokes(read(paint(0, paints=[PAINTS[2]] * 4)), [3] * 4)


def test_strokes_in_a_copy_of_a_deep_image(read):
    deep = MICROGRAPH.astype(np.uint16) * 9 + 1
    painted = deep.copy()
    for line, value in zip(LINES, [0, 4095, 65535, 0], strict=True):
        painted[coverage(line, 5, False) > 0] = value
    assert_strokes(read(PIL.Image.fromarray(painted), deep, "tif"))


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (paint(PHOTO[::-1]), "cannot be told from their background"),
        (PIL.Image.fromarray(MICROGRAPH), "cannot be told from their background"),
        (paint(PHOTO, opacity=0.5), "opaque brush"),
        (PIL.Image.new("L", (9, 8)), "8×9 pixels, and the image has 200×150"),
    ],
)
def test_what_cannot_be_understood_is_refused(read, picture, cause):
    with pytest.raises(ValueError, match=rf"strokes\.png: .*{cause}"):
        read(picture, PHOTO)


DISC = np.hypot(*np.ogrid[-100:100, -75:75]) < 60
WHITE = DISC * np.uint8(255)
MASKS = {
    "bits.png": DISC,
    "ones.png": DISC.astype(np.uint8),
    "floats.tif": DISC.astype(np.float32),
    "lossy.jpg": WHITE,
    "red.png": np.dstack([WHITE, 0 * WHITE, 0 * WHITE]),
    "black on clear.png": np.dstack([0 * WHITE, WHITE]),
    "cut out.png": np.dstack([PHOTO // 64 * 64, WHITE]),
}


@pytest.mark.parametrize("name", MASKS)
def test_masks(tmp_path, name):
    PIL.Image.fromarray(MASKS[name]).save(tmp_path / name)
    np.testing.assert_array_equal(io.read_mask(tmp_path / name, DISC.shape), DISC)


def test_masks_that_merely_display_inverted_keep_their_values(tmp_path):
    tifffile.imwrite(tmp_path / "booleans.tif", DISC)
    imagej = {"description": "ImageJ=1.54f\n", "metadata": None}
    tifffile.imwrite(tmp_path / "imagej.tif", WHITE, photometric="miniswhite", **imagej)
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(io.read_mask(path), DISC)


RADIUS = np.hypot(*np.ogrid[-100:100, -75:75])


@pytest.mark.parametrize("suffix", ["png", "jpg"])
@pytest.mark.parametrize("unknown", [(40, 50), (6, 100)], ids=["band", "scribbles"])
def test_a_trimap_has_two_classes_and_an_unknown(read, unknown, suffix):
    zone = np.digitize(RADIUS, unknown)
    markers = read(PIL.Image.fromarray(np.uint8([255, 128, 0])[zone]), PHOTO, suffix)
    expected = np.array([2, 0, 1])[zone]
    checked = markers > 0 if suffix == "jpg" else ...
    np.testing.assert_array_equal(markers[checked], expected[checked])
    assert np.mean(markers == expected) > 0.98


def test_grey_and_white_strokes_are_no_trimap(read):
    ids = [128, 255, 128, 255]
    assert_strokes(read(paint(0, soft=False, paints=[(n, n, n) for n in ids])), ids)
