"""The scale and the channel names that a TIFF file states for each of its images."""

import re
from typing import Any
from xml.etree import ElementTree

from tifffile import RESUNIT

from springcut.io.instruments import describe_instrument
from springcut.io.units import as_number, scale_of, scanned_scale, unit_named

_RESOLUTION_UNITS = {
    RESUNIT.INCH: "inch",
    RESUNIT.CENTIMETER: "cm",
    RESUNIT.MILLIMETER: "mm",
    RESUNIT.MICROMETER: "µm",
}
_MICROSCOPES = {
    *("imagej", "ome", "lsm", "stk", "metaseries", "micromanager", "fluoview", "nih"),
    *("andor", "scanimage", "qpi", "fei", "sem", "sis", "tvips", "mediacy"),
}


def is_from_microscope(page: Any) -> bool:
    """Whether a microscope or ImageJ wrote the file, whose values are readings."""
    first = page.parent.pages.first
    return bool(first.flags & _MICROSCOPES) or describe_instrument(first) is not None


def read_metadata(file: Any) -> list[dict[str, Any]]:
    """Return the metadata of each series of an open file."""
    images: list[Any]
    try:
        images = ElementTree.fromstring(file.ome_metadata or "<a/>").findall("{*}Image")
    except ElementTree.ParseError:  # Damaged notes do not spoil the pixels.
        images = []
    if not images:
        return [_plain_metadata(series.keyframe) for series in file.series]
    if len(images) != len(file.series):  # Some have no pixels here; go by name.
        names = [image.get("Name") for image in images]
        images = [
            images[names.index(each.name)] if names.count(each.name) == 1 else None
            for each in file.series
        ]
    return [_ome_metadata(image) for image in images]


def _ome_metadata(image: Any) -> dict[str, Any]:
    if image is None or (pixels := image.find("{*}Pixels")) is None:
        return {}
    axes = "ZYX" if "PhysicalSizeY" in pixels.attrib else "ZXX"
    metadata = scale_of(
        [pixels.get(f"PhysicalSize{axis}") for axis in axes],
        [pixels.get(f"PhysicalSize{axis}Unit", "µm") for axis in axes],
    )
    names = [channel.get("Name") for channel in pixels.iterfind("{*}Channel")]
    if any(names):
        metadata["band_names"] = [name or f"band{n}" for n, name in enumerate(names, 1)]
    return metadata


def _plain_metadata(page: Any) -> dict[str, Any]:
    """Trust a user's calibration first, then the instrument, and lastly the dpi."""
    fractions = [page.tags.valueof(tag) for tag in ("YResolution", "XResolution")]
    is_sound = all(isinstance(each, tuple) and min(each) > 0 for each in fractions)
    down, across = [dots / length for dots, length in fractions] if is_sound else (1, 1)
    imagej = page.parent.imagej_metadata or {}
    instrument = describe_instrument(page)
    if scale := _imagej_scale(imagej, down, across):
        return (instrument or {}) | scale
    if instrument is not None:
        return instrument
    if microns := re.search(r"^Aperio.*\|\s*MPP = ([\d.,]+)", page.description, re.S):
        return scale_of([microns[1]] * 2, ["µm"] * 2)
    unit = _RESOLUTION_UNITS.get(page.resolutionunit)
    return scanned_scale(down, across, unit) if unit else {}


def _imagej_scale(notes: dict[str, Any], down: float, across: float) -> dict[str, Any]:
    # ImageJ leaves out a spacing of 1, and the units that are the same as x's.
    depth = abs(as_number(notes.get("spacing", 1 if "slices" in notes else 0)))
    unit, sizes = notes.get("unit"), [depth, 1 / down, 1 / across]
    if unit_named(unit) == "inch" and not scanned_scale(down, across, "inch"):
        return {}  # ImageJ takes any dpi for a calibration, and saves it so.
    if unit in (None, "pixel", "pixels") and "spacing" in notes and depth > 0:
        return {"pixel_size": sizes}
    return scale_of(sizes, [notes.get("zunit", unit), notes.get("yunit", unit), unit])
