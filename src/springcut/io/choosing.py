"""Which of a file's images, time points and planes are read, and as what."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass, replace
from math import isclose
from typing import Any

import numpy as np

from springcut.core.checks import check_number
from springcut.io.axes import guess_roles
from springcut.io.paths import ContentError
from springcut.io.raster import from_one
from springcut.io.series import Series
from springcut.io.units import parse_pixel_size


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file. The fields are the keywords of `read_image`."""

    plane: int | Sequence[int] | None = None
    bands: Sequence[int] | None = None
    series: int | None = None
    time: int | None = None
    volume: bool = False
    channel_axis: int | None = None
    pixel_size: str | None = None
    crop: Sequence[int] | None = None
    keep_caption: bool = False

    def __post_init__(self) -> None:
        lists = {"bands": self.bands, "plane": self.planes, "crop": self.crop}
        for name, numbers in lists.items():
            if numbers is not None and not (
                isinstance(numbers, Sized) and len(numbers)
            ):
                raise ValueError(f"{name} must list whole numbers, got {numbers!r}")
        if self.pixel_size is not None:
            parse_pixel_size(self.pixel_size)
        if (crop := self.crop) is not None:
            for value in crop:
                check_number("each side of crop", value, 0, whole=True)
            if len(crop) != 4 or crop[0] >= crop[2] or crop[1] >= crop[3]:
                raise ValueError(
                    "crop must be (min_row, min_col, max_row, max_col), with each "
                    f"maximum past its minimum, got {tuple(crop)}"
                )

    @property
    def planes(self) -> Sequence[int] | None:
        """The numbers in `plane`, even if it is one."""
        plane: Any = self.plane
        return [plane] if np.isscalar(plane) else plane  # type: ignore[list-item]


@dataclass(frozen=True)
class Part:
    """One image or volume of a file.

    Attributes
    ----------
    series : Series
        With a role for each axis.
    time, planes : int, range
        Its place in the series, from 0.
    options : ReadOptions
        Options that pick it alone.
    index : dict
        The numbers, from 1, that tell it from the file's other images.
    metadata : dict
        Its place in the stack, by which a stack of strokes is matched to it.
    """

    series: Series
    time: int
    planes: range
    options: ReadOptions
    index: dict[str, int]
    metadata: dict[str, Any]


def list_parts(found: Sequence[Series], options: ReadOptions) -> list[Part]:
    """Return each image or volume that the options leave."""
    numbers = _main_series(found)
    passed_over = sum(each.is_listed for each in found) - len(numbers)
    if options.series is not None:
        passed_over, chosen = 0, from_one("series", options.series, len(found))
        numbers = numbers if chosen in numbers else [chosen]
    frames = [
        (n, series, time)
        for n in numbers
        for series in [_with_roles(found[n], options)]
        for time in range(series.size("T"))
    ]
    parts = []
    for place, (n, series, time) in enumerate(frames, 1):
        index = {}
        if len(found) > 1 and (len(numbers) > 1 or options.series):
            index["series"] = n + 1
        if series.size("T") > 1:
            index["time"] = time + 1
        if options.time is not None:
            from_one("time point", options.time, series.size("T"))
        if options.series in (None, n + 1) and options.time in (None, time + 1):
            depth = series.size("Z")
            stack = {
                "frame": place,
                "n_frames": len(frames),
                "time": time + 1,
                "n_planes": depth,
            }
            metadata = {"stack": stack, "other_images": max(passed_over, 0)}
            own = replace(options, series=n + 1, time=time + 1)
            parts.append(Part(series, time, range(depth), own, index, metadata))
    return [_finished(part) for part in _pick_planes(parts, options)]


def only_part(found: Sequence[Series], options: ReadOptions) -> Part:
    """Return the one image or volume that the options pick, or say how to pick."""
    first, *others = list_parts(found, options)
    if not others:
        return first
    if "plane" in first.index:
        raise ContentError(
            "several planes are one image only as a volume: add --volume (volume=True "
            "in Python)"
        )
    name = (
        "series"
        if first.index.get("series") != others[-1].index.get("series")
        else "time"
    )
    what = "images" if name == "series" else "time points"
    count = len({part.index[name] for part in (first, *others)})
    raise ContentError(
        f"the file holds {count} {what}, and one is needed: pick it with --{name} N "
        f"({name}=N in Python), or one 2-D image with --plane N"
    )


def _main_series(found: Sequence[Series]) -> list[int]:
    """Return the largest images and those at their scale: no overview or thumbnail."""

    def area(series: Series) -> int:
        return series.size("Y") * series.size("X")

    def scale(series: Series) -> float:
        return series.metadata.get("pixel_size", [0])[-1] * series.is_listed

    largest = max(found, key=area)
    return [
        n
        for n, each in enumerate(found)
        if area(each) == area(largest)
        or (scale(each) and isclose(scale(each), scale(largest), rel_tol=1e-3))
    ]


def _with_roles(series: Series, options: ReadOptions) -> Series:
    """Give unnamed axes their roles, or refuse a stack that could be many things."""
    axes, shape, volume = series.axes, series.shape, options.volume
    if 0 in shape:
        raise ContentError(f"the image is empty: its shape is {shape}")
    is_unsaid = options.plane is None and not volume
    pick_bands = is_unsaid and options.bands is not None
    if "Y" not in axes or (
        set(axes) == set("QYX") and options.channel_axis is not None
    ):
        axes = guess_roles(
            shape, options.channel_axis, volume=volume, pick_bands=pick_bands
        )
    elif axes == "QYX" and pick_bands:
        axes = "BYX"
    axes = "".join(
        "T" if (r, n) == ("Q", 1) else r for r, n in zip(axes, shape, strict=True)
    )
    if "Q" in axes and "Z" not in axes:
        if is_unsaid:
            raise ContentError(_ambiguity(shape, axes))
        axes = "Z".join(axes.rsplit("Q", 1))
    elif volume and axes in ("TYX", "TBYX", "TYXB", "BYX") and shape[0] > 1:
        # Stacks are often saved with their depth called time or channels.
        is_said = "transform" in series.metadata or options.channel_axis is not None
        axes = axes if is_said else "Z" + axes[1:]
    return replace(series, axes=axes.replace("Q", "T"))


def _ambiguity(shape: Sequence[int], axes: str) -> str:
    count = shape[axes.rindex("Q")]
    bands = (
        f"; if they are bands, --channel-axis N (channel_axis=N) names their axis in "
        f"{tuple(shape)}, from 0"
    )
    return (
        f"the file is a stack of {count} planes, and does not say what they are: "
        "--volume (volume=True in Python) takes them as a volume, and --plane N "
        f"(plane=N) picks one, from 1 to {count}" + bands * ("B" not in axes)
    )


def _pick_planes(parts: list[Part], options: ReadOptions) -> list[Part]:
    """Return each numbered plane as an image or, of a volume, the range of them."""
    if (numbers := options.planes) is None:
        return parts
    if options.volume and len(numbers) > 1:
        if list(numbers) != list(range(numbers[0], numbers[-1] + 1)):
            raise ContentError("the planes of a volume must follow one another")
        index = {"first_plane": numbers[0], "last_plane": numbers[-1]}
        ranges = (
            [from_one("plane", n, len(part.planes)) for n in index.values()]
            for part in parts
        )
        return [
            replace(part, planes=range(first, last + 1), index=part.index | index)
            for part, (first, last) in zip(parts, ranges, strict=True)
        ]
    planes = [(part, z) for part in parts for z in part.planes]
    if 0 <= parts[0].series.axes.find("Z") < parts[0].series.axes.rfind("T"):
        planes.sort(key=lambda each: (each[0].options.series, each[1]))
    picked = []
    for number in dict.fromkeys(numbers):
        part, z = planes[from_one("plane", number, len(planes))]
        index = {k: v for k, v in part.index.items() if getattr(options, k)}
        index |= {"plane": int(number)} if len(planes) > 1 else {}
        own = replace(options, plane=number)
        picked.append(replace(part, planes=range(z, z + 1), options=own, index=index))
    return picked


def _finished(part: Part) -> Part:
    """Keep only the metadata that says something."""
    stack = part.metadata["stack"] | {"planes": [part.planes[0] + 1, part.planes.stop]}
    is_whole = stack["n_frames"] * stack["n_planes"] == len(part.planes)
    metadata = part.metadata | {"stack": None if is_whole else stack}
    return replace(part, metadata={k: v for k, v in metadata.items() if v})
