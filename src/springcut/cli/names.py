"""What results are called, so that no two inputs ever share a name."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path
from unicodedata import normalize

SUFFIXES = {
    "labels": ".labels.png",
    "overlay": ".overlay.png",
    "boundaries": ".boundaries.png",
    "hierarchy": ".hierarchy.npz",
    "csv": ".regions.csv",
    "geojson": ".regions.geojson",
    "sheet": ".sheet.png",
    "html": ".html",
}
TILED_SUFFIXES = ".labels.tif", ".labels.zarr"
ALL_SUFFIXES = (*SUFFIXES.values(), *TILED_SUFFIXES)
DEFAULT_KINDS = ("labels", "overlay")


def is_result(path: Path) -> bool:
    """Whether a file is named as this command names what it writes."""
    return path.name.endswith(ALL_SUFFIXES)


def folded(name: str) -> str:
    """Return a name as the file systems of macOS and Windows compare it."""
    return normalize("NFC", name).casefold()


def result_names(
    sources: Sequence[Path],
    folder: Path,
    inputs: Sequence[Path],
    is_free: Callable[[str, Path], bool] = lambda name, source: True,
) -> list[str]:
    """Give each source the shortest free name that fits no other source.

    The name is the stem; then with its suffix; then with its folders before it.
    None of its files in `folder` would replace one of the `inputs`.
    """
    folder = folder.resolve()
    reserved = {
        folded(path.name).removesuffix(suffix)
        for path in map(Path.resolve, inputs)
        for suffix in ALL_SUFFIXES
        if path.parent == folder and folded(path.name).endswith(suffix)
    }
    wanted = Counter(
        name for source in sources for name in set(map(folded, _candidates(source)))
    )
    chosen: dict[str, str] = {}
    for source in sources:
        numbered = (f"{source.stem}-{number}" for number in count(2))
        name = next(
            name
            for name in chain(_candidates(source), numbered)
            if wanted[folded(name)] <= 1
            and folded(name) not in chosen
            and folded(name) not in reserved
            and is_free(name, source)
        )
        chosen[folded(name)] = name
    return list(chosen.values())


def _candidates(source: Path) -> Iterator[str]:
    folders = source.parent.resolve().parts[1:]
    stem = source.name.removesuffix(SUFFIXES["hierarchy"])
    names = (source.stem, source.name) if stem == source.name else (stem,)
    for depth in range(len(folders) + 1):
        for name in names:
            yield "_".join([*folders[len(folders) - depth :], name])
