"""What every reader and writer promises: errors name the file, writes are whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TypeAlias

from springcut.core.image import TooLargeError

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a hidden path, with the same suffix, that becomes `path` on success.

    Examples
    --------
    >>> with atomic("scores.json") as draft:
    ...     draft.write_text("{}")
    """
    path = Path(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path}: its folder does not exist")
    draft = path.with_name(f".{os.urandom(6).hex()}.part{path.suffix}")
    try:
        yield draft
        move_into_place(draft, path)
    finally:
        shutil.rmtree(draft) if draft.is_dir() else draft.unlink(missing_ok=True)


def move_into_place(draft: Path, path: Path) -> None:
    """Rename a file or a Zarr store, replacing an earlier one but no other folder."""
    if draft.is_dir() and is_zarr(path):
        old = path.replace(path.with_name(f".{os.urandom(6).hex()}.old"))
        draft.replace(path)
        old.unlink() if old.is_symlink() else shutil.rmtree(old)
    else:
        draft.replace(path)
    # GDAL keeps here a system that TIFF cannot hold; an old one would overrule it.
    new, old = (each.with_name(f"{each.name}.aux.xml") for each in (draft, path))
    if path.suffix.lower() in (".tif", ".tiff"):
        new.replace(old) if new.is_file() else old.unlink(missing_ok=True)


def is_zarr(path: PathLike) -> bool:
    """Whether the path is the folder of a Zarr array or group."""
    markers = "zarr.json", ".zarray", ".zgroup"
    return any((Path(path) / name).is_file() for name in markers)


class ContentError(ValueError):
    """A file was understood, and cannot be used as asked."""


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Say what to install, unless these modules of an extra are there."""
    if not all(map(find_spec, modules)):
        raise ContentError(
            f"{purpose} needs springcut[{extra}]: in springcut's folder, "
            f"pip install '.[{extra}]'"
        )


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Check that a file can be opened and is not empty, and name it in any error."""
    if not is_zarr(path):
        with Path(path).open("rb") as file:
            if not file.read(1):
                raise ContentError(f"{path}: the file is empty")
    with naming(path):
        yield


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Turn whatever a decoder raises into a ValueError that names the file."""
    try:
        yield
    except (ContentError, TooLargeError) as error:
        if str(error).startswith(f"{path}: "):
            raise
        raise type(error)(f"{path}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # Each decoder has error types of its own.
        cause = error.__cause__ or error
        raise ContentError(
            f"{path}: the file is truncated, damaged or of an unsupported kind "
            f"({str(cause) or type(cause).__name__})"
        ) from error


def signature(path: PathLike, length: int = 4) -> bytes:
    """Return a file's first bytes."""
    with Path(path).open("rb") as file:
        return file.read(length)
