"""Bare arrays on disk: NPY files, and Zarr and OME-Zarr stores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from springcut.core.arrays import Array
from springcut.io.axes import named_roles, size_of
from springcut.io.conventions import describe_array, masked, missing_values
from springcut.io.paths import ContentError, require_extra
from springcut.io.series import Index, Series
from springcut.io.units import scale_of


@dataclass(frozen=True, eq=False, kw_only=True)
class NpySeries(Series):
    """An NPY file, mapped anew for each read."""

    path: Path

    def load(self, index: Index) -> Array:
        return np.array(np.load(self.path, mmap_mode="r")[index])


@dataclass(frozen=True, eq=False, kw_only=True)
class ZarrSeries(Series):
    """A Zarr array, or the largest level of a pyramid."""

    array: Any

    def load(self, index: Index) -> Array:
        return masked(self.array.oindex[index], self.nodata)


def find_npy_series(path: Path) -> list[Series]:
    """Describe an NPY file's array."""
    shape = np.load(path, mmap_mode="r").shape
    return [
        NpySeries(
            shape=shape, axes="Q" * len(shape), chunk=(1,) * len(shape), path=path
        )
    ]


def find_zarr_series(path: Path) -> list[Series]:
    """Describe an array, the one in a group, or each image of an OME-Zarr store."""
    require_extra("large", "reading Zarr", "zarr")
    import zarr

    node = zarr.open(path, mode="r")
    if isinstance(node, zarr.Group):
        return list(_series_in(node))
    has_group = any((path.parent / name).is_file() for name in (".zgroup", "zarr.json"))
    return [_plain(node, zarr.open_group(path.parent, mode="r") if has_group else {})]


def _series_in(group: Any) -> Iterator[Series]:
    notes = dict(group.attrs.get("ome", group.attrs))
    listed = notes.get("plate", {}).get("wells") or notes.get("well", {}).get("images")
    if "multiscales" in notes:
        yield _pyramid(group, notes)
        return
    members = {
        name: member
        for name, member in group.members()
        if name != "OME" and getattr(member, "ndim", 2) >= 2
    }
    if listed:
        chosen = [group[each["path"]] for each in listed]
    elif len(members) == 1 or "bioformats2raw.layout" in notes:
        chosen = [members[name] for name in sorted(members, key=lambda n: (len(n), n))]
    else:
        names = ", ".join(sorted(members)[:8]) or "nothing"
        raise ContentError(f"give the path of one image in the store; it holds {names}")
    for each in chosen:
        yield from [_plain(each, group)] if hasattr(each, "shape") else _series_in(each)


def _pyramid(group: Any, notes: Mapping[str, Any]) -> ZarrSeries:
    pyramid = notes["multiscales"][0]
    array = group[pyramid["datasets"][0]["path"]]
    # The first versions of OME-Zarr had five axes and did not name them.
    described = [
        axis if isinstance(axis, dict) else {"name": axis}
        for axis in pyramid.get("axes", "tczyx")
    ]
    axes = named_roles(axis["name"] for axis in described) or ""
    metadata = describe_array(group.attrs, {}, 1)
    if len(axes) != array.ndim:
        axes = "Q" * array.ndim
    elif not metadata:
        size = np.ones(array.ndim)
        for owner in (pyramid, pyramid["datasets"][0]):
            for step in owner.get("coordinateTransformations", ()):
                size *= step.get("scale", 1)
        spatial = [axes.index(role) for role in "ZYX" if role in axes]
        units = [described[n].get("unit") for n in spatial]
        metadata = scale_of(size[spatial].tolist(), units)
        if not any(units) and size.min() > 0:
            metadata = {"pixel_size": size[spatial].tolist()}
    names = [each.get("label") for each in notes.get("omero", {}).get("channels", ())]
    if names and all(names):
        metadata["band_names"] = list(map(str, names))
    return ZarrSeries(
        shape=array.shape,
        axes=axes,
        chunk=array.chunks,
        metadata=metadata,
        is_listed=True,
        array=array,
    )


def _plain(array: Any, group: Any) -> ZarrSeries:
    """Describe an array by the conventions of xarray and GDAL."""
    attributes = dict(array.attrs)
    names = getattr(array.metadata, "dimension_names", None)
    names = names or attributes.get("_ARRAY_DIMENSIONS", ())
    axes = named_roles(names) if len(names) == array.ndim else None
    centres = {
        role: (name, group[name][:])
        for role, name in zip(axes or "", names, strict=False)
        if role in "YX" and name in group
    }
    if (mapping := attributes.get("grid_mapping", "spatial_ref")) in group:
        attributes = dict(group[mapping].attrs) | attributes
    metadata = describe_array(
        attributes, centres, size_of("B", array.shape, axes) if axes else 1
    )
    fill = array.fill_value if array.metadata.fill_value is not None else None
    # Zarr itself fills with 0, which says nothing. GDAL and xarray choose their fill.
    is_chosen = "_CRS" in attributes or "_ARRAY_DIMENSIONS" in attributes or bool(fill)
    nodata = [*missing_values(attributes), fill if is_chosen else None][0]
    return ZarrSeries(
        shape=array.shape,
        axes=axes or "Q" * array.ndim,
        chunk=array.chunks,
        metadata=metadata,
        nodata=nodata,
        array=array,
    )
