"""Markers, as people save them from label tools and paint programs."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from springcut.core.arrays import Array, Bools, Ints
from springcut.core.image import Image, ImageLike, as_image
from springcut.draw.colours import to_rgb
from springcut.io.companions import open_companion
from springcut.io.labels import is_grey, stored_labels
from springcut.io.paints import (
    NOISE,
    contrast,
    find_paints,
    name_paints,
    pack,
    stroke_cores,
    widen_cores,
)
from springcut.io.paths import ContentError, PathLike, naming
from springcut.io.placement import Target
from springcut.io.raster import Raster, RasterFile
from springcut.io.vectors import burn, is_vector, read_shapes, shape_ids

_BLACK, _WHITE = np.zeros(3, np.uint8), np.full(3, 255, np.uint8)
_DECODER_NOISE = 10
_FEWEST_BLENDS = 4
_MID_GREYS = np.arange(96, 161)  # A trimap's "unknown": 128, 127 or a palette's grey.
_FLAT_COLOURS, _FLAT_SHARE = 16, 0.3  # So many colours make up so much of opaque paint.


def read_markers(
    path: PathLike,
    image: ImageLike | None = None,
    *,
    field: str | None = None,
    names: Mapping[int, str] | None = None,
) -> Ints:
    """Read marker ids in the image's shape; 0 is unmarked.

    Grey values and palette indices are kept. Coloured strokes may be on black, on
    white, on transparency or on a copy of `image`, and may have soft edges. Their
    ids go by hue: red 1, green 2, blue 3, yellow 4, magenta 5, cyan 6, orange 7,
    purple 8, white 9 and black 10. In a trimap, black is 1 and white 2.

    A placed raster or a vector file is aligned to the image, and a stack gives the
    image's planes.

    Parameters
    ----------
    path : str or path
    image : array_like or Image, optional
    field : str, optional
        The field of a vector file that holds the class, as a number or as text.
    names : mapping of int to str, optional
        The ids of classes that are text; by default `class_names([path], field)`.

    Examples
    --------
    >>> markers = springcut.io.read_markers("strokes.png", image)
    >>> labels = springcut.segment(image, markers=markers)
    """
    target = None
    if image is not None:
        is_bare, image = not isinstance(image, Image), as_image(image)
        shape = image.valid.shape
        target = Target(shape) if is_bare else Target.of(shape, image.metadata)
    raster = open_marker_file(path, target, field, names).read()
    with naming(path):
        return marker_ids(raster, image)


def open_marker_file(
    path: PathLike,
    target: Target | None,
    field: str | None,
    names: Mapping[int, str] | None,
) -> RasterFile:
    """Return a raster or vector file on the pixels of an image."""
    with naming(path):
        if is_vector(path):
            shapes = read_shapes(path)
            return burn(path, shapes, shape_ids(shapes, field, names), target)
    file = open_companion(path, target)
    with naming(path):
        if file.n_bands not in (1, 3):
            raise ContentError("markers must be grey or RGB")
        if target is not None and len(file.shape) < len(target.shape):
            raise ContentError(
                f"it has one plane, and the volume has {target.shape[0]}: save the "
                "strokes as a stack, blank where there are none"
            )
    return file


def marker_ids(raster: Raster, image: Image | None) -> Ints:
    """Return the ids that a decoded file means."""
    if raster.valid.ndim == 3:  # Its planes, one below another, are one drawing.
        shape = raster.valid.shape
        tall = raster.mapped(lambda values: values.reshape(-1, *values.shape[2:]))
        if image is not None:
            valid = image.valid.reshape(tall.valid.shape)
            image = Image(image.bands.reshape(*valid.shape, -1), valid)
        return _drawn_ids(tall, image, is_painted=False).reshape(shape)
    return _drawn_ids(raster, image, is_painted="transform" not in raster.metadata)


def _drawn_ids(raster: Raster, image: Image | None, *, is_painted: bool) -> Ints:
    """Unless it `is_painted`, a grey file comes from a label tool and is exact."""
    if is_grey(raster.bands):
        if (trimap := _trimap_ids(raster)) is not None:
            return trimap
        if raster.bands.dtype != np.uint8 or not (is_painted or raster.lossy):
            return _deep_ids(raster, image)
    if raster.indices is not None and (
        not is_painted or _has_palette_ids(raster.indices)
    ):
        return stored_labels(raster)
    colours = _as_rgb(raster.bands)
    return _read_drawing(
        raster, colours, None if image is None else to_rgb(image, keep_bytes=True)
    )


def _trimap_ids(raster: Raster) -> Ints | None:
    """Return 1 for black and 2 for white, if one mid-grey keeps them apart."""
    values = raster.bands[..., :1]
    is_ids = values.dtype.kind != "f" and values.max() < 255 - NOISE
    if is_ids or not raster.valid.all():
        return None
    grey = _as_rgb(values)[..., 0]
    counts = np.bincount(grey.ravel(), minlength=256)
    middle = _MID_GREYS[counts[_MID_GREYS].argmax()]
    noise = _DECODER_NOISE if raster.lossy else 0
    levels = [np.abs(np.arange(256) - level) <= noise for level in (0, middle, 255)]
    n_black, n_unknown, n_white = (counts[level].sum() for level in levels)
    if min(n_black, n_white, 3 * n_unknown + 2 * (n_black + n_white - grey.size)) <= 0:
        return None
    ids = np.digitize(np.arange(256), [middle / 2, (middle + 255) / 2]).astype("u1")[
        grey
    ]
    if not ndimage.binary_erosion(ids == 1, np.ones((2, 2))).any():
        return None  # It is only the soft edge of white strokes.
    pairs = [(each[1:] + each[:-1])[each[1:] != each[:-1]] for each in (ids, ids.T)]
    black_grey, black_white, grey_white = np.bincount(
        np.concatenate(pairs), minlength=4
    )[1:]
    if 4 * black_white >= min(black_grey, grey_white):
        return None
    return np.array([1, 0, 2], np.int32)[ids] * np.any(levels, axis=0)[grey]


def _deep_ids(raster: Raster, image: Image | None) -> Ints:
    """Keep the values of a grey file, less those of an image that lies beneath."""
    if image is not None and image.bands.shape == raster.bands.shape:
        same = (image.bands == raster.bands).all(axis=2)
        if same.mean() > max(0.5, np.mean(raster.bands == 0)):
            ids = np.zeros(same.shape, np.int32)
            ids[~same] = np.unique(raster.bands[~same, 0], return_inverse=True)[1] + 1
            return ids
    return stored_labels(raster)


def _has_palette_ids(indices: Ints) -> bool:
    """Whether index 0 is the background; an optimiser's palette is in any order."""
    return bool(np.mean(indices == 0) > 0.5) and _is_crisp(indices, indices > 0)


def _as_rgb(bands: Array) -> Array:
    if bands.dtype != np.uint8:
        top = 1 if bands.max() <= 1 else 255 if bands.max() <= 255 else 65535
        bands = np.rint(np.nan_to_num(bands) * (255 / top)).clip(0, 255)
    return np.broadcast_to(bands.astype(np.uint8), (*bands.shape[:2], 3))


def _read_drawing(raster: Raster, colours: Array, photo: Array | None) -> Ints:
    """Find what the strokes were painted on, which is what most pixels still are."""
    canvases = [_BLACK, _WHITE] if photo is None else [_BLACK, _WHITE, photo]
    strengths = [contrast(colours, canvas) for canvas in canvases]
    shares = [np.mean((each == 0) & raster.valid) for each in strengths]
    is_exact = not raster.lossy and max(shares) > 0.5
    best = int(np.argmax(shares)) if is_exact else 0
    if np.mean(~raster.valid) > shares[best]:
        return _read_layer(raster, colours)
    # Two programs' decoders differ a little on the same JPEG photograph.
    noise = _DECODER_NOISE if canvases[best] is photo else 0
    strokes = raster.valid & (strengths[best] > noise)
    if not raster.lossy and _is_crisp(pack(colours), strokes):
        return _crisp_ids(raster, colours, strokes)
    canvas = canvases[best]
    if not is_exact:
        canvas, noise = _noisy_canvas(colours, canvases, strengths), NOISE
    strength = contrast(colours, canvas) * raster.valid
    cores = stroke_cores(strength, noise)
    return _blended_ids(colours, canvas, cores, strength > noise, noisy=raster.lossy)


def _read_layer(raster: Raster, colours: Array) -> Ints:
    """Read strokes on transparency, where any colour is paint, black included."""
    strokes = raster.valid if raster.alpha is None else stroke_cores(raster.alpha, 0)
    if not raster.lossy and _is_crisp(pack(colours), strokes):
        return _crisp_ids(raster, colours, strokes)
    return _blended_ids(colours, 255 - colours, strokes, strokes, noisy=raster.lossy)


def _noisy_canvas(
    colours: Array, canvases: list[Array], strengths: list[Array]
) -> Array:
    """Return what most pixels are close to: a known canvas, or any grey picture."""
    shares = [np.mean(each <= _DECODER_NOISE) for each in strengths]
    if max(shares) > 0.5 and np.mean(strengths[np.argmax(shares)] <= NOISE) > 0.7:
        return canvases[np.argmax(shares)]
    grey = np.broadcast_to(colours.min(axis=2, keepdims=True), colours.shape)
    if 0.5 < np.mean(contrast(colours, grey) <= _DECODER_NOISE) < 1:
        return grey
    raise ContentError(
        "the strokes cannot be told from their background: paint them on black, "
        "white, transparency or an exact copy of the image, and save as PNG"
    )


def _is_crisp(values: Ints, strokes: Bools) -> bool:
    """Whether the values are ids, not blends that only lie against other values."""
    touching = np.zeros(values.shape, bool)
    for ids, marked, out in (
        (values, strokes, touching),
        (values.T, strokes.T, touching.T),
    ):
        differ = (ids[1:] != ids[:-1]) & marked[1:] & marked[:-1]
        out[1:] |= differ
        out[:-1] |= differ
    distinct, counts = np.unique(values[strokes], return_counts=True)
    which = np.searchsorted(distinct, values[touching])
    n_blends = np.sum(np.bincount(which, minlength=len(counts)) > 0.9 * counts)
    return bool(n_blends < max(_FEWEST_BLENDS, len(counts) / 2))


def _crisp_ids(raster: Raster, colours: Array, strokes: Bools) -> Ints:
    if raster.indices is not None and strokes.mean() > 0.5:  # Labels all over.
        return stored_labels(raster)
    paints, which = np.unique(pack(colours[strokes]), return_inverse=True)
    ids = np.zeros(strokes.shape, np.int32)
    ids[strokes] = _ids_of((paints[:, None] >> np.array([16, 8, 0])) & 255, colours)[
        which
    ]
    return ids


def _blended_ids(
    colours: Array, canvas: Array, cores: Bools, strokes: Bools, *, noisy: bool
) -> Ints:
    seen, beneath = colours[cores], np.broadcast_to(canvas, colours.shape)[cores]
    if canvas.ndim == 3 and not _is_flat(seen):
        if is_grey(beneath[None]):
            seen, beneath = _pure_hues(seen), np.full_like(beneath, 128)
        elif not noisy:
            raise ContentError(
                "the strokes let the image show through: paint with an opaque brush, "
                "or save the strokes' layer alone"
            )
    paints, found = find_paints(seen, beneath, cores, strokes, noisy=noisy)
    numbers = np.zeros(cores.shape, np.uint8)
    numbers[cores] = found
    widen_cores(numbers, colours, strokes)
    return np.append(0, _ids_of(paints, colours)).astype(np.int32)[numbers]


def _is_flat(colours: Array) -> bool:
    counts = np.sort(np.unique(pack(colours), return_counts=True)[1])
    return counts[-_FLAT_COLOURS:].sum() >= _FLAT_SHARE * len(colours)


def _pure_hues(colours: Array) -> Array:
    """Take out the grey that shows through translucent paint."""
    tint = colours - colours.min(axis=1, keepdims=True)
    chroma = tint.max(axis=1, keepdims=True)
    hues = np.rint(tint * (255 / np.maximum(chroma, 1))).astype(np.uint8)
    return np.where(chroma > NOISE // 2, hues, colours)


def _ids_of(paints: Array, colours: Array) -> Ints:
    """Return the ids of (K, 3) paints; a grey drawing keeps its values."""
    if not is_grey(colours):
        return name_paints(paints)
    values = np.rint(paints[:, 0]).astype(np.int32)
    return np.where(values > 0, values, 256 if 255 in values else 255)
