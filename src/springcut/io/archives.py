"""Our own stored formats: NumPy's zip of arrays, with a version and no pickle."""

import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from springcut.core.image import TooLargeError
from springcut.io.paths import ContentError, PathLike, reading


@contextmanager
def open_archive(
    path: PathLike,
    kind: str,
    version: int,
    most_bytes: int,
    streamed: Collection[str] = (),
) -> Iterator[Any]:
    """Yield the arrays of a file of this kind, of this `version` or an earlier one.

    The version is the array `springcut_<kind>`. All entries but the `streamed` ones,
    whose size the caller checks, may take `most_bytes` together.
    """
    with reading(path):
        if not zipfile.is_zipfile(path):
            raise ContentError(f"not a {kind} file, or a truncated one")
        with np.load(path, allow_pickle=False) as arrays:
            if f"springcut_{kind}" not in arrays:
                raise ContentError(f"not a {kind} file")
            entries = (e for e in arrays.zip.infolist() if e.filename not in streamed)
            if sum(entry.file_size for entry in entries) > most_bytes:
                raise TooLargeError(f"the {kind} file is too large to hold in memory")
            if (found := int(arrays[f"springcut_{kind}"])) not in range(1, version + 1):
                raise ContentError(
                    f"the {kind} file has format version {found}, and this springcut "
                    f"reads up to version {version}; upgrade it"
                )
            yield arrays
