"""Opening rasters with GDAL, so that nothing in a file leads to a network."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import rasterio
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import DatasetReader

from springcut.io.paths import ContentError

# The drivers of services, and of indexes whose entries may be addresses.
_REMOTE_DRIVERS = {
    *("DAAS", "EEDA", "EEDAI", "HTTP", "NGW", "OGCAPI", "PLMOSAIC", "WCS", "WMS"),
    *("WMTS", "GeoRaster", "PostGISRaster", "TileDB"),
    *("DERIVED", "GDALG", "GTI", "KMLSUPEROVERLAY", "MRF", "STACIT", "STACTA"),
}
_ADDRESS = re.compile(
    r"\w://|/vsi(curl|s3|gs|az|adls|oss|swift|hdfs|webhdfs)(_streaming)?[/?]", re.I
)
# The elements, attributes, keys and arguments by which a VRT names another raster.
_SOURCE = re.compile(r"source(filename|dataset)|dempath|[xy]_dataset|.*_filename.*")
_SYSTEM_ADDRESS = re.compile(r"\s*(/vsi|https?://(?!www\.opengis\.net/def/crs/))", re.I)
_BESIDE = ".ovr", ".OVR", ".msk", ".MSK"  # GDAL opens these with any driver.
_WARNINGS = threading.Lock()


def offline() -> rasterio.Env:
    """Return settings under which GDAL's requests fail before they connect."""
    return rasterio.Env(
        CPL_VSIL_CURL_ALLOWED_FILENAME="none",
        CPL_VSIL_CURL_ALLOWED_EXTENSIONS=".none",
        GDAL_HTTP_PROXY="none://",
        GDAL_HTTPS_PROXY="none://",
        GDAL_DISABLE_READDIR_ON_OPEN="TRUE",  # Only the usual spellings of sidecars.
        GDAL_VRT_ENABLE_PYTHON="NO",
    )


@contextmanager
def unplaced_quietly() -> Iterator[None]:
    """Silence rasterio's warning that a dataset lies on no map."""
    with _WARNINGS, warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        yield


@contextmanager
def open_local(name: str) -> Iterator[Any]:
    """Open a raster, which `check_local` has passed, with a driver of local files."""
    with offline():
        with unplaced_quietly():
            dataset = DatasetReader(name, driver=_local_drivers())
        with dataset:
            yield dataset


def check_local(name: str, seen: set[Path] | None = None) -> bool:
    """Refuse a raster that draws, at any depth, on anything but local files.

    Return whether a driver of local files knows its format.
    """
    seen = set() if seen is None else seen
    seen.add(Path(name).resolve())
    beside = [name + suffix for suffix in _BESIDE if Path(name + suffix).is_file()]
    for source, is_raster in [*((each, True) for each in beside), *vrt_sources(name)]:
        _check_source(source, seen if is_raster else None)
    try:
        with open_local(name) as dataset:
            is_unread = dataset.driver == "VRT" and not _is_vrt(name)  # In an archive.
            overviews = dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS")
    except rasterio.RasterioIOError as error:
        if "not recognized as" in str(error):
            return False
        raise
    if overviews:
        _check_source(overviews.replace(":::BASE:::", f"{Path(name).parent}/"), seen)
    return not is_unread


def _check_source(source: str, seen: set[Path] | None) -> None:
    """Refuse an address and, unless `seen` is None, what is no local raster."""
    if not (_ADDRESS.search(source) or source.lstrip().startswith("<")):
        if seen is None or Path(source).resolve() in seen:
            return
        with suppress(rasterio.RasterioIOError):
            if check_local(source, seen):
                return
    raise ContentError(
        f"it draws on {source[:200]}, which is missing or no local raster"
    )


def _is_vrt(name: str) -> bool:
    if not Path(name).is_file():
        return False
    with Path(name).open("rb") as file:
        return b"<VRTDataset" in file.read(1024)


def vrt_sources(name: str) -> Iterator[tuple[str, bool]]:
    """Yield what a VRT names, and whether that is a raster and not raw bytes."""
    if not _is_vrt(name):
        return
    for parent in ElementTree.parse(name).iter():
        is_raster = parent.get("subClass") != "VRTRawRasterBand"
        for child in parent:
            fields = {key.lower(): value for key, value in child.items()}
            tag = child.tag.rpartition("}")[2]
            role = fields.get("key", "") if parent.get("domain") else fields.get("name")
            texts = [value for key, value in fields.items() if _SOURCE.fullmatch(key)]
            if any(_SOURCE.fullmatch(each.lower()) for each in (tag, role or "")):
                texts.append((child.text or "").strip())
            if tag.lower().endswith("srs") and _SYSTEM_ADDRESS.match(child.text or ""):
                yield child.text or "", False
            for text in filter(None, texts):
                is_relative = fields.get("relativetovrt", "0") != "0"
                yield _beside(name, text) if is_relative else text, is_raster


def _beside(vrt: str, source: str) -> str:
    """Resolve a file, or a name such as NETCDF:"file":variable, from a VRT's folder."""
    if _ADDRESS.search(source) or source.startswith("<"):
        return source
    parts = re.fullmatch(r'(\w\w+:(?:\d+:)?"?)([^":]+)(.*)', source)
    before, file, after = parts.groups() if parts else ("", source, "")
    return f"{before}{Path(vrt).resolve().parent / file}{after}"


@cache
def _local_drivers() -> list[str]:
    with rasterio.Env() as env:
        return [name for name in env.drivers() if name not in {*_REMOTE_DRIVERS, "MEM"}]
