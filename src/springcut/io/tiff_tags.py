"""TIFF tags to an image's metadata, and metadata back to tags."""

import re
from collections.abc import Mapping
from typing import Any
from xml.etree import ElementTree

import numpy as np
from tifffile import RESUNIT

from springcut.io.geokeys import describe_placement

GDAL_METADATA, GDAL_NODATA = 42112, 42113
# Scale, tie points, matrix, keys, their numbers and texts, and a satellite's RPCs.
_GEOTIFF_TYPES = {
    33550: "d",
    33922: "d",
    34264: "d",
    34735: "H",
    34736: "d",
    34737: "s",
    50844: "d",
}
_UNITS = {RESUNIT.INCH: "inch", RESUNIT.CENTIMETER: "cm"}
_PLACEHOLDER_DPI = (1, 72, 96)
_MICRONS = ("micron", "microns", "um", "μm", r"\u00B5m", r"\u00b5m")


def read_metadata(page: Any, transposed: bool) -> tuple[dict[str, Any], dict[int, str]]:
    """Return a page's pixel size and placement, and the names of its samples."""
    geotiff = {
        str(code): np.ravel(value).tolist() if kind != "s" else _ascii(value)
        for code, kind in _GEOTIFF_TYPES.items()
        if (value := page.tags.valueof(code)) is not None
    }
    ome = _parse(page.parent.ome_metadata).find(".//{*}Pixels")
    if geotiff:
        metadata = {"geotiff": geotiff, **describe_placement(geotiff)}
    else:
        metadata = _ome_scale(ome) or _resolution_scale(page)
    if transposed and "pixel_size" in metadata:
        metadata["pixel_size"].reverse()
    return metadata, _band_names(page, ome)


def placement_options(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `tifffile.imwrite` options that give labels this size and place."""
    options: dict[str, Any] = {"metadata": None, "photometric": "minisblack"}
    if "geotiff" in metadata:
        options["extratags"] = [(GDAL_NODATA, "s", 0, "0", True)] + [
            (code, kind, len(value), value, True)
            for code, kind in _GEOTIFF_TYPES.items()
            if (value := metadata["geotiff"].get(str(code)))
        ]
    elif "pixel_size" in metadata:
        (height, width), unit = metadata["pixel_size"], metadata["unit"]
        options["resolution"] = 1 / width, 1 / height
        options["resolutionunit"] = next(
            (code for code, name in _UNITS.items() if name == unit), RESUNIT.NONE
        )
        if unit not in _UNITS.values():  # TIFF has no other units; ImageJ has.
            unit = "micron" if unit == "µm" else _ascii(unit)
            options["description"] = f"ImageJ=1.11a\nunit={unit}\n"
    return options


def _ascii(text: str | bytes) -> str:
    """Replace other characters byte for byte, since GeoTIFF keys hold offsets."""
    encoded = text.encode() if isinstance(text, str) else text
    return re.sub(rb"[\x80-\xff]", b"?", encoded).decode()


def _parse(xml: str | None) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(xml or "<none/>")
    except ElementTree.ParseError:  # Damaged notes do not spoil the pixels.
        return ElementTree.Element("none")


def _ome_scale(pixels: ElementTree.Element | None) -> dict[str, Any]:
    if pixels is None or not float(pixels.get("PhysicalSizeX", 0)) > 0:
        return {}
    width = float(pixels.attrib["PhysicalSizeX"])
    height = float(pixels.get("PhysicalSizeY", width)) or width
    return {
        "pixel_size": [height, width],
        "unit": pixels.get("PhysicalSizeXUnit", "µm"),
    }


def _resolution_scale(page: Any) -> dict[str, Any]:
    if microns := re.search(r"^Aperio.*\|MPP = ([\d.]+)", page.description, re.DOTALL):
        return {"pixel_size": [float(microns[1])] * 2, "unit": "µm"}
    fractions = [page.tags.valueof(tag) for tag in ("YResolution", "XResolution")]
    if not all(isinstance(each, tuple) and min(each) > 0 for each in fractions):
        return {}
    size = [each[1] / each[0] for each in fractions]
    unit = (page.parent.imagej_metadata or {}).get("unit")
    if unit is None:
        unit = _UNITS.get(page.resolutionunit)
        if round((2.54 if unit == "cm" else 1) / size[1]) in _PLACEHOLDER_DPI:
            return {}
    if unit in (None, "", "pixel", "pixels"):
        return {}
    return {"pixel_size": size, "unit": "µm" if unit in _MICRONS else str(unit)}


def _band_names(page: Any, ome: ElementTree.Element | None) -> dict[int, str]:
    if ome is not None:
        channels = enumerate(ome.iterfind("{*}Channel"))
        named = {n: each.attrib["Name"] for n, each in channels if each.get("Name")}
        return named if page.samplesperpixel == 1 else {}
    items = _parse(page.tags.valueof(GDAL_METADATA))
    return {
        int(item.attrib["sample"]): item.text.lower() if role[0] == "c" else item.text
        for role in ("colorinterp", "description")  # A description is the better name.
        for item in items.iterfind(f"Item[@role='{role}'][@sample]")
        if item.text and item.text not in ("Undefined", "Gray")
    }
