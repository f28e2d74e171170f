"""What the command line asks of every image, and the words that would ask it again."""

import ast
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from math import ceil
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from springcut import io
from springcut.cli.names import SUFFIXES
from springcut.io.paths import require_extra
from springcut.io.sizes import pixels_in
from springcut.methods import METHODS, Auto, Method, as_method

_WORDS = {"true": True, "false": False, "none": None}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options that decide the results. A size is a number of pixels, or text."""

    method: Method = field(default_factory=Auto)
    diameter: int | str | None = None
    n_segments: int | None = None
    level: float | None = None
    mean_size: int | str | None = None
    min_size: int | str = 1
    superpixels: int | str | None = None
    n_classes: int | None = None
    class_field: str | None = None
    names: Mapping[int, str] | None = None
    simplify: float | None = None
    tiled: bool = False
    zarr: bool = False

    def __post_init__(self) -> None:
        if self.diameter and not hasattr(self.method, "diameter"):
            raise ValueError("--diameter goes with --method particles or grains")

    def check_saving(self, kinds: Collection[str]) -> None:
        """Refuse, before any work, what could not be written."""
        if self.zarr:
            require_extra("large", "--zarr", "zarr", "ome_zarr")
        polygons = {"geojson", "gpkg", "all"} & {*kinds}
        if self.simplify and not polygons:
            raise ValueError("--simplify goes with --save geojson or gpkg")
        for kind in polygons:
            io.check_polygon_extra(
                SUFFIXES.get(kind, SUFFIXES["geojson"])[0], self.simplify
            )

    def cut(
        self, metadata: Mapping[str, Any], shape: tuple[int, ...]
    ) -> dict[str, Any]:
        """Return the given options of `Hierarchy.cut`, with sizes in pixels."""
        cut = {
            "n_segments": self.n_segments,
            "level": self.level,
            "mean_size": self.mean_size and pixels_in(self.mean_size, metadata, shape),
            "min_size": ceil(pixels_in(self.min_size, metadata, shape)),
        }
        return {name: value for name, value in cut.items() if value is not None}

    def words(self) -> list[str]:
        """Return the options that choose this method."""
        name = next(n for n, kind in METHODS.items() if type(self.method) is kind)
        usual = vars(as_method(name))
        changes = {k: v for k, v in vars(self.method).items() if v != usual[k]}
        words = as_words({"method": None if name == "auto" else name})
        for key, value in changes.items():
            words += ["--set", f"{key}={value}"]
        return words + as_words({"diameter": self.diameter})


def given(options: Any) -> dict[str, Any]:
    """Return the fields of a dataclass, less those that are None or False."""
    values = {f.name: getattr(options, f.name) for f in fields(options)}
    return {k: v for k, v in values.items() if v is not None and v is not False}


def recipe_of(options: Any) -> dict[str, Any]:
    """Return the given fields of a dataclass, as the manifest records them."""
    return {name: repr(value) for name, value in given(options).items()}


def as_words(options: Mapping[str, Any]) -> list[str]:
    """Spell options as they are typed: {"bands": (4, 3)} is --bands 4,3."""
    words = []
    for name, value in options.items():
        if isinstance(value, tuple | list):
            value = ",".join(map(str, value))
        if value is not None and value is not False:
            flag = "--" + name.replace("_", "-")
            words += [flag] if value is True else [flag, str(value)]
    return words


def configured_method(name: str, settings: Sequence[str]) -> Method:
    """Return the named method with each FIELD=VALUE applied."""
    method: Any = as_method(name)
    hints = get_type_hints(type(method))
    defaults = {f.name: getattr(method, f.name) for f in fields(method)}
    changes = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        key = key.replace("-", "_")
        if key not in defaults or not equals:
            known = ", ".join(f"{k}={value}" for k, value in defaults.items())
            raise ValueError(f"cannot set {setting!r}: {name} has {known}")
        changes[key] = _parse(text)
        if not _fits(changes[key], hints[key]):
            expected = hints[key] if get_args(hints[key]) else hints[key].__name__
            raise ValueError(f"{key} must be {expected}, got {text!r}")
    return replace(method, **changes)


def _parse(text: str) -> Any:
    try:
        return (
            _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
        )
    except (ValueError, SyntaxError):
        return text


def _fits(value: Any, hint: Any) -> bool:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if origin is Literal:
        return value in parts
    if origin is tuple:
        return type(value) is tuple and all(_fits(each, parts[0]) for each in value)
    return type(value) is hint or (hint is float and type(value) is int)
