"""What the Python functions take besides arrays: paths, Pillow images, DataArrays."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from springcut import io
from springcut.core.image import Image, as_image, is_dask, orient_bands
from springcut.io.axes import named_roles
from springcut.io.conventions import describe_array, is_missing, missing_values
from springcut.io.placement import even_step, plain_metadata
from springcut.io.raster import has_data
from springcut.io.units import scale_of

_KEPT_ATTRIBUTES = "crs", "transform", "grid_mapping"


@dataclass(frozen=True, eq=False)
class Given:
    """An image as a caller gave it, with the way back to the caller's type.

    Attributes
    ----------
    image : array_like or Image
        What `as_image` and `large.as_source` take.
    frame : xarray.DataArray, optional
        One band of a DataArray, with its spatial dimensions in the caller's order.
    dims : tuple
        Those dimensions in the order of `image`.
    """

    image: Any
    frame: Any = None
    dims: tuple[Any, ...] = ()

    @classmethod
    def of(
        cls,
        image: Any,
        channel_axis: int | None = None,
        spacing: Sequence[float] | None = None,
    ) -> "Given":
        """Read a path, or unwrap a Pillow image or a DataArray; leave an array be."""
        is_volume = spacing is not None and np.size(spacing) == 3
        if isinstance(image, str | os.PathLike):
            return cls(
                io.read_image(image, volume=is_volume, channel_axis=channel_axis)
            )
        if isinstance(image, Image):
            return cls(replace(image, metadata=plain_metadata(image.metadata)))
        if _is_from("PIL", image):
            return cls(_from_pillow(image))
        if _is_from("xarray", image):
            return _from_data_array(image, channel_axis, is_volume=is_volume)
        return cls(image)

    @property
    def is_lazy(self) -> bool:
        """Whether the pixels are a Dask array."""
        image = self.image
        return is_dask(image.pixels if isinstance(image, Image) else image)

    def mask(self, mask: Any) -> Any:
        """Return a mask, which may be a path, as an array on the axes of `image`."""
        if not isinstance(mask, str | os.PathLike):
            return self._alike(mask)
        is_bare = not isinstance(self.image, Image)
        return io.read_mask(mask, None if is_bare else self.image)

    def markers(self, markers: Any) -> Any:
        """Return markers, which may be a path, as an array on the axes of `image`."""
        if not isinstance(markers, str | os.PathLike):
            return self._alike(markers)
        is_image = isinstance(self.image, Image) or np.shape(self.image)[2:] in (
            (),
            (3,),
        )
        return io.read_markers(markers, self.image if is_image else None)

    def like(self, result: Any) -> Any:
        """Return labels or a map as a DataArray, if the image was one."""
        if self.frame is None:
            return result
        frame = self.frame
        attributes = {k: frame.attrs[k] for k in _KEPT_ATTRIBUTES if k in frame.attrs}
        if result.dtype.kind in "ui":
            attributes["nodata"] = 0
        turned = result.transpose([self.dims.index(name) for name in frame.dims])
        wrapped = type(frame)(turned, frame.coords, frame.dims, attrs=attributes)
        if "grid_mapping" in frame.encoding:
            wrapped.encoding["grid_mapping"] = frame.encoding["grid_mapping"]
        return wrapped

    def _alike(self, values: Any) -> Any:
        if _is_from("xarray", values):
            return self._aligned(values)
        if self.frame is None or np.shape(values) != self.frame.shape:
            return values
        return np.transpose(values, [self.frame.dims.index(name) for name in self.dims])

    def _aligned(self, values: Any) -> Any:
        """Return a DataArray's values, hidden ones as 0, if it lies on the image."""
        alone = [d for d in values.dims if d not in self.dims and values.sizes[d] == 1]
        hidden, values = missing_values(values.attrs), values.squeeze(alone).fillna(0)
        for nodata in hidden:
            values = values.where(~is_missing(values, nodata), 0)
        if self.frame is None or set(values.dims) != set(self.dims):
            return self._alike(values.data)
        for name in set(self.dims) & set(values.coords) & set(self.frame.coords):
            ours, theirs = self.frame[name].values, values[name].values
            slack = abs(even_step(ours)) / 10
            if ours.shape != theirs.shape or not np.allclose(ours, theirs, 0, slack):
                raise ValueError(
                    f"the mask or markers have other {name} coordinates than the "
                    "image: align them first, as with reindex_like"
                )
        return values.transpose(*self.dims).data


def _is_from(package: str, value: object) -> bool:
    """Whether a value's type comes from a package, without importing that."""
    return any(
        kind.__module__.startswith(f"{package}.") for kind in type(value).__mro__
    )


def _from_pillow(picture: Any) -> Image:
    from springcut.io.pictures import plain_mode, samples_of

    samples = samples_of(picture, mode := plain_mode(picture))
    if not mode.endswith("A"):
        return as_image(samples, channel_axis=-1)
    return as_image(samples[..., :-1], mask=samples[..., -1] > 0, channel_axis=-1)


def _from_data_array(array: Any, channel_axis: int | None, *, is_volume: bool) -> Given:
    if not hasattr(array, "dtype"):
        raise ValueError(
            "image must be a DataArray: pick a variable, or use to_array()"
        )
    roles = _roles(array, channel_axis, is_volume=is_volume)
    alone = [d for d, role in roles.items() if role in "TZ" and array.sizes[d] == 1]
    array = array.squeeze(alone)
    dims, bands = (
        [d for r in part for d in array.dims if roles[d] == r] for part in ("ZYX", "B")
    )
    if others := [d for d in array.dims if d not in dims + bands[:1]]:
        raise ValueError(
            f"image has {array.sizes[others[0]]} entries along {others[0]!r}: pick one "
            "with isel, or name that axis in channel_axis if they are bands"
        )
    pixels = array.transpose(*dims, *bands).data
    stacked = pixels if bands else pixels[..., None]
    valid = np.ones_like(stacked[..., 0], bool)
    for nodata in set(missing_values(array.attrs)):
        valid &= has_data(is_missing(stacked, nodata), nodata, stacked.dtype)
    frame = array.isel(dict.fromkeys(bands, 0), drop=True)
    return Given(
        Image(pixels, valid, _describe(array, dims, bands)), frame, tuple(dims)
    )


def _roles(array: Any, channel_axis: int | None, *, is_volume: bool) -> dict[Any, str]:
    """Return each dimension's role, by its name or else as for a bare array."""
    names = list(array.dims)
    if (letters := named_roles(names)) is None:
        orient_bands(array.data, channel_axis, 2 + is_volume)
        letters = "ZYX"[-2 - is_volume :]
        if len(names) > len(letters):
            place = len(letters) if channel_axis is None else channel_axis % len(names)
            letters = f"{letters[:place]}B{letters[place:]}"
    roles = dict(zip(names, letters, strict=True))
    unknown = [name for name in names if roles[name] == "T" and array.sizes[name] > 1]
    if channel_axis is not None and unknown:
        name = names[normalize_axis_index(channel_axis, len(names), "channel_axis")]
        roles[name] = "B" if name in unknown else roles[name]
    for name in (name for name in unknown if roles[name] == "T"):
        if is_volume and "Z" not in roles.values():
            roles[name] = "Z"
        elif name == names[-1] and name not in ("t", "time"):
            roles[name] = "B"
    return roles


def _describe(array: Any, dims: list[Any], bands: list[Any]) -> dict[str, Any]:
    """Return the placement or the scale, and what is known of the bands."""
    attributes = dict(array.attrs)
    mapping = attributes.get("grid_mapping", array.encoding.get("grid_mapping"))
    if (mapping := mapping or "spatial_ref") in array.coords:
        attributes = array[mapping].attrs | attributes
    centres = {
        role: (str(name), array[name].values)
        for role, name in zip("XYZ", dims[::-1], strict=False)
        if name in array.coords
    }
    n_bands = array.sizes[bands[0]] if bands else 1
    metadata = describe_array(attributes, centres, n_bands)
    if "transform" not in metadata and len(centres) == len(dims):
        steps = [abs(even_step(array[name].values)) for name in dims]
        units = [array[n].attrs.get("units", array[n].attrs.get("unit")) for n in dims]
        metadata |= scale_of(steps, units)
        if len(dims) == 3 and all(steps) and not any(units):
            metadata["pixel_size"] = steps
    if len(metadata.get("pixel_size", dims)) != len(dims):
        del metadata["pixel_size"], metadata["unit"]
    names = np.ravel(attributes.get("long_name", ()))
    if bands and array[bands[0]].dtype.kind in "UO":
        names = array[bands[0]].values
    if len(names) == n_bands:
        metadata["band_names"] = list(map(str, names))
    return metadata
