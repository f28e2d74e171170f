"""The kinds of result, and what their files are called."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from unicodedata import normalize

# A kind's first suffix is its usual one; PNG holds no volume or tiled scene.
SUFFIXES = {
    "labels": (".labels.png", ".labels.tif", ".labels.zarr"),
    "overlay": (".overlay.png",),
    "boundaries": (".boundaries.png", ".boundaries.tif"),
    "hierarchy": (".hierarchy.npz",),
    "csv": (".regions.csv",),
    "geojson": (".regions.geojson",),
    "gpkg": (".regions.gpkg",),
    "sheet": (".sheet.png",),
    "html": (".html",),
    "probabilities": (".probabilities.tif",),
    "uncertainty": (".uncertainty.png", ".uncertainty.tif"),
}
KIND_OF_SUFFIX = {each: kind for kind, some in SUFFIXES.items() for each in some}
CLASS_KINDS = {"probabilities", "uncertainty"}
MANIFEST_NAME = "springcut.jsonl"
HISTOGRAM = "size-histogram"


def split_result(file: str) -> tuple[str, str | None]:
    """Return a file's name without its suffix, and the kind of result that it names."""
    for suffix, kind in KIND_OF_SUFFIX.items():
        if file.endswith(suffix):
            return file.removesuffix(suffix), kind
    return file, None


def is_result(path: Path) -> bool:
    """Whether a file is named as this command names what it writes."""
    return bool(split_result(path.name)[1]) or path.name.startswith(HISTOGRAM)


def resolve_kinds(asked: Collection[str], barred: Mapping[str, str]) -> tuple[str, ...]:
    """Spell out "all", and refuse a kind that is barred, with the reason given.

    A GeoPackage needs an extra, so it is saved only when asked for by name.
    """
    for kind in filter(barred.get, asked):
        raise ValueError(f"--save {kind} cannot be used: {barred[kind]}")
    every = {*SUFFIXES} - {*barred, "gpkg"} if "all" in asked else set()
    return tuple(kind for kind in SUFFIXES if kind in {*asked, *every})


def barred_kinds(n_axes: int, *, in_tiles: bool, has_classes: bool) -> dict[str, str]:
    """Return the kinds of result that an image cannot have, each with the reason."""
    barred = {} if has_classes else dict.fromkeys(CLASS_KINDS, "it has no classes")
    if in_tiles:
        barred |= dict.fromkeys(("sheet", "html"), "it goes in tiles; try --crop")
    if n_axes > 2:
        flat = "geojson", "gpkg", "sheet", "html"
        barred |= dict.fromkeys(flat, "it is a volume; --plane takes single planes")
    return barred


def folded(name: str) -> str:
    """Return a name as the file systems of macOS and Windows compare it."""
    return normalize("NFC", name).casefold()


def candidates(path: Path, part: Mapping[str, object]) -> list[str]:
    """Return the names that an image's results could take, the plainest first.

    To the stem are added the part of the file, then its suffix, then its folders.
    """
    return list(dict.fromkeys(_candidates(path, part)))


def _candidates(path: Path, part: Mapping[str, object]) -> Iterator[str]:
    path = path.resolve() if path.name in ("", "..") else path
    folders = path.parent.resolve().parts[1:]
    stem, kind = split_result(path.name)
    tail = "".join(f"_{axis}{number}" for axis, number in part.items())
    for depth in range(len(folders) + 1):
        for name in [stem] if kind == "hierarchy" else [path.stem, path.name]:
            name = "_".join([*folders[len(folders) - depth :], name])
            yield from (name, name + tail)


def next_door(output: Path) -> Path:
    """Return a folder for further cuts, so that they replace none of these results."""
    return output.parent / f"{output.resolve().name}-cut"


def some_of(paths: Sequence[Path], most: int = 3) -> str:
    """Return the names of the first few files."""
    return ", ".join(
        [path.name for path in paths[:most]] + ["..."] * (len(paths) > most)
    )


def counted(number: int, one: str, many: str | None = None) -> str:
    """Return a number with its noun."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"
