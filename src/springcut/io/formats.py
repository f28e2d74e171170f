"""Telling a file's format by its contents, whatever its name says."""

from dataclasses import replace
from pathlib import Path

from springcut.core.image import TooLargeError
from springcut.io.instruments import describe_notes
from springcut.io.paths import (
    ContentError,
    PathLike,
    is_zarr,
    naming,
    reading,
    signature,
)
from springcut.io.pictures import find_picture_series
from springcut.io.placement import has_placement
from springcut.io.series import Series
from springcut.io.stores import find_npy_series, find_zarr_series

_SUFFIXES = {
    *("png", "apng", "jpg", "jpeg", "jpe", "jfif", "mpo", "jp2", "j2k", "webp", "avif"),
    *("tif", "tiff", "btf", "tf2", "tf8", "gtif", "lsm", "stk", "npy"),
    *("svs", "qptiff", "ndpi", "scn", "bif", "bmp", "gif", "pbm", "pgm", "ppm", "pnm"),
    *(
        "pfm",
        "vrt",
        "img",
        "nc",
        "nc4",
        "h5",
        "hdf5",
        "bsq",
        "bil",
        "bip",
        "ntf",
        "asc",
    ),
    *("grd", "hgt", "dt1", "dt2", "rst", "sdat", "pix", "ers", "grb", "grb2", "tga"),
    # These cannot be read, and are to be named and not passed over.
    *("heic", "heif", "jxl", "czi", "nd2", "lif", "dcm", "dm3", "dm4", "mrc", "mrxs"),
    *("vsi", "oib", "oir", "ims", "nii", "nrrd", "ecw", "sid", "hdf"),
}
_SIDECARS = {
    *("tfw", "tifw", "tiffw", "pgw", "pngw", "jgw", "jpgw", "j2w", "bpw", "gfw", "wld"),
    *("aux", "msk", "ovr", "rrd", "ige", "hdr", "tab", "rpb", "prj", "stx", "sta"),
    *("dbf", "shx", "cpg", "qix", "sbn", "sbx", "qmd"),
}
_NPY_SIGNATURE = b"\x93NUM"
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def find_series(path: PathLike) -> list[Series]:
    """Describe each array in a file or a Zarr store, and decode none."""
    place = Path(path).absolute()
    with reading(path):
        if is_zarr(place):
            return find_zarr_series(place)
        if signature(place) == _NPY_SIGNATURE:
            return find_npy_series(place)
        if signature(place) in _TIFF_SIGNATURES:
            from springcut.io.tiff import find_tiff_series  # Slow to import.

            found = find_tiff_series(place)
        else:
            found = find_picture_series(place)
        if found is None or _has_gdal_sidecar(place):
            return _through_gdal(place, found)
        return _with_notes(place, found)


def _through_gdal(path: Path, plain: list[Series] | None) -> list[Series]:
    """Return GDAL's reading, unless it has nothing to add to a plain one."""
    from springcut.io.gdal import find_gdal_series  # Slow to import.

    found = find_gdal_series(path)
    if found and (plain is None or found[0].has_mask or _says_more(found[0])):
        return [*found]
    if plain is None:
        raise ContentError(
            "not an image in a format that can be read (TIFF, PNG, JPEG, WebP, AVIF, "
            "BMP, GIF, PNM, NPY, or a local raster that GDAL reads), or its header is "
            "damaged"
        )
    return _with_notes(path, plain)


def _says_more(series: Series) -> bool:
    keys = {"band_scales", "band_names"} & set(series.metadata)
    return has_placement(series.metadata) or bool(keys)


def _with_notes(path: Path, found: list[Series]) -> list[Series]:
    """Put a microscope's notes in place of the dpi, but of no better scale."""
    first = found[0]
    if first.metadata.get("unit", "inch") not in ("inch", "cm"):
        return found
    if (notes := describe_notes(path, first.upright(first.shape))) is None:
        return found
    return [replace(first, metadata=notes), *found[1:]]


def _has_gdal_sidecar(path: Path) -> bool:
    return any(each.suffix.lower() not in (".txt", ".hdr") for each in _beside(path))


def _beside(path: Path) -> list[Path]:
    suffix = path.suffix[1:].lower()
    world_files = f"{suffix}w", f"{suffix[:1]}{suffix[-1:]}w", "wld"
    ends = [
        (path.stem, end) for end in (*world_files, "tab", "hdr", "txt", "prj", "dbf")
    ]
    ends += [(path.name, end) for end in ("aux.xml", "msk", "hdr")]
    ends += [(f"{path.stem}-{suffix}", "hdr")]
    names = {f"{start}.{each}" for start, end in ends for each in (end, end.upper())}
    return sorted(filter(Path.is_file, map(path.with_name, names)))


def side_files(path: PathLike) -> list[Path]:
    """Return the files that are read with an image or a Shapefile."""
    found = _beside(path := Path(path))
    if path.suffix.lower() == ".vrt":
        from springcut.io.offline import vrt_sources

        with naming(path):
            found += filter(Path.is_file, (Path(n) for n, _ in vrt_sources(str(path))))
    return found


def is_sidecar(path: Path) -> bool:
    """Whether a file only serves another: a world file, a header, an overview."""
    name = path.name.lower()
    return name.endswith(".aux.xml") or path.suffix.lower()[1:] in _SIDECARS


def looks_like_image(path: Path) -> bool:
    """Whether a file in a folder is meant as an image, by its suffix if it has one."""
    if path.suffix.lower() in (".dat", ".raw", ".bin"):  # ENVI's, if it has a header.
        return any(each.suffix.lower() == ".hdr" for each in _beside(path))
    if path.suffix:
        return path.suffix.lower()[1:] in _SUFFIXES
    try:
        find_series(path)
    except ContentError:
        return signature(path) in _TIFF_SIGNATURES
    except (TooLargeError, OSError):
        pass
    return True
