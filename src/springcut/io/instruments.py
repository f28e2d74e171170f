"""The scale and the caption bar that microscope makers record in their own ways.

Each reader returns None for another maker's file. For its own it returns what is
known, even if that is nothing: the dpi of such a file is a screen's or a camera's.
"""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path
from typing import Any, TypeAlias

from springcut.io.paths import signature
from springcut.io.units import METRES, as_number, scale_of, unit_named

Found: TypeAlias = dict[str, Any] | None

_PHENOM, _TESCAN = 34683, 50431
_GATAN_UNITS, _GATAN_SIZES = (65004, 65003), (65010, 65009)
_ZEISS_SCREEN = 1024  # Its "Pixel Size" is that of an image so many pixels wide.
_MOST_NOTES = 2**16
_NUMBER = r"([\d.,]+(?:[eE][-+]?\d+)?)"


def describe_instrument(page: Any) -> Found:
    """Return `pixel_size`, `unit` and `caption_bar` from a TIFF page's own tags."""
    for read in (_fei, _zeiss, _tescan, _phenom, _jeol_tem, _gatan, _olympus, _lsm):
        if (found := read(page)) is not None:
            return found
    return {} if page.is_tvips else None


def describe_notes(path: Path, shape: tuple[int, int]) -> Found:
    """Return the same from the notes that JEOL, Hitachi and Tescan save beside it."""
    names = (f"{path.stem}{end}" for end in (".txt", ".TXT", f"-{path.suffix[1:]}.hdr"))
    for notes in filter(Path.is_file, map(path.with_name, names)):
        data = signature(notes, _MOST_NOTES)
        is_wide = data.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
        text = data.decode("utf-16" if is_wide else "latin-1", "replace")
        if "$CM_" in text or "$$SM_" in text:
            return _jeol_notes(text, shape)
        if "[SemImageFile]" in text:
            size = re.search(r"DataSize=(\d+)x(\d+)", text)
            return _scanned(_field(r"\bPixelSize=", text) * 1e-9, size, shape)
        if notes.suffix == ".hdr" and "PixelSizeX=" in text:
            return _tescan_notes(text)
    return None


def _found(height: object, width: object, n_rows: object = 0) -> dict[str, Any]:
    """Return the metadata of a pixel's sides in metres, and a bar's rows."""
    unit = "µm" if as_number(width) >= 1e-7 else "nm"
    sizes = [as_number(side) / METRES[unit] for side in (height, width)]
    bar = int(as_number(n_rows))
    return scale_of(sizes, [unit] * 2) | ({"caption_bar": bar} if bar > 0 else {})


def _field(before: str, text: str) -> float:
    match = re.search(before + r"\s*" + _NUMBER, text)
    return as_number(match[1]) if match else 0.0


def _metres(value: object, unit: object) -> float:
    return as_number(value) * METRES.get(unit_named(unit) or "", 0)


def _scanned(metres: float, size: Any, shape: tuple[int, int]) -> dict[str, Any]:
    """Return the metadata of a scan of `size` (columns, rows), with a bar under it."""
    if size is not None and as_number(size[1]) != shape[1]:
        return {}  # It was cropped or resized since, and there is no telling which.
    return _found(metres, metres, 0 if size is None else shape[0] - as_number(size[2]))


def _fei(page: Any) -> Found:
    if not page.is_fei:
        return None
    notes = page.parent.fei_metadata or {}
    scan, image = notes.get("Scan", {}), notes.get("Image", {})
    if image.get("ResolutionX", page.imagewidth) != page.imagewidth:
        return {}
    rows = notes.get("PrivateFei", {}).get("DatabarHeight", 0)
    if scanned := as_number(image.get("ResolutionY")):
        rows = page.imagelength - scanned
    width = scan.get("PixelWidth")
    return _found(scan.get("PixelHeight", width), width, rows)


def _zeiss(page: Any) -> Found:
    if not page.is_sem:
        return None
    notes = page.parent.sem_metadata or {}
    for key, factor in (
        ("ap_image_pixel_size", 1),
        ("ap_width", 1 / page.imagewidth),
        ("ap_pixel_size", _ZEISS_SCREEN / page.imagewidth),
    ):
        # A value with a decimal comma is left as text, with its unit.
        text = " ".join(map(str, notes.get(key, ())[1:]))
        if (match := re.match(_NUMBER + r"\s*(\S+)", text)) and unit_named(match[2]):
            return _found(*[_metres(*match.groups()) * factor] * 2)
    return {}


def _tescan(page: Any) -> Found:
    notes = page.tags.valueof(_TESCAN)
    text = notes.decode("latin-1") if isinstance(notes, bytes) else str(notes)
    return _tescan_notes(text) if "PixelSizeX=" in text else None


def _tescan_notes(text: str) -> dict[str, Any]:
    names = "PixelSizeY=", "PixelSizeX=", "ImageStripSize="
    return _found(*(_field(name, text) for name in names))


def _phenom(page: Any) -> Found:
    if _PHENOM not in page.tags:
        return None
    text = str(page.tags.valueof(_PHENOM))
    match = re.search(r'<pixelWidth unit="(\w+)">' + _NUMBER, text)
    metres = _metres(match[2], match[1]) if match else 0
    return _found(metres, metres, _field("<databarHeight>", text))


def _jeol_tem(page: Any) -> Found:
    """The resolution is the camera's, on which the specimen is magnified."""
    if not str(page.tags.valueof("Make")).upper().startswith("JEOL"):
        return None
    forming = page.description.rpartition("<ImageFormingSystem")[2]
    magnification = _field("<SelectorValue>", forming)
    is_image = "eosTEM<" in page.description and "<ModeString>MAG<" in forming
    if not (is_image and magnification and min(page.resolution) > 0):
        return {}
    unit = METRES["inch" if page.resolutionunit == 2 else "cm"]
    return _found(*(unit / dots / magnification for dots in page.resolution[::-1]))


def _jeol_notes(text: str, shape: tuple[int, int]) -> dict[str, Any]:
    marker = re.search(r"SM_MICRON_MARKER\s+" + _NUMBER + r"\s*(\S+)", text)
    pixels = _field("SM_MICRON_BAR", text)
    metres = _metres(*marker.groups()) / pixels if marker and pixels else 0
    return _scanned(metres, re.search(r"CM_FULL_SIZE\s+(\d+)\s+(\d+)", text), shape)


def _gatan(page: Any) -> Found:
    if not all(code in page.tags for code in _GATAN_SIZES):
        return None
    sizes, units = (
        list(map(page.tags.valueof, c)) for c in (_GATAN_SIZES, _GATAN_UNITS)
    )
    return scale_of(sizes, units)


def _olympus(page: Any) -> Found:
    if not page.is_sis:
        return None
    notes = page.parent.sis_metadata or {}
    return _found(notes.get("pixelsizey"), notes.get("pixelsizex"))


def _lsm(page: Any) -> Found:
    if not page.is_lsm:
        return None
    notes = page.parent.lsm_metadata or {}
    sizes = [as_number(notes.get(f"VoxelSize{axis}")) * 1e6 for axis in "ZYX"]
    return scale_of(sizes, ["µm"] * 3)
