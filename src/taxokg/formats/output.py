"""Writing that a kill cannot leave half done."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from taxokg.errors import InputError


def write_file(path: Path, content: bytes) -> None:
    """Write beside `path`, reach the disk, then switch."""
    aside = _aside(path)
    try:
        with aside.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def is_free(path: Path) -> bool:
    """Whether writing a folder here would replace nothing."""
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


def require_free(path: Path) -> None:
    if not is_free(path):
        raise InputError(f"{path}: already exists and is not an empty folder. Remove it or choose another path.")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, whose files go to `path` once they are all written."""
    require_free(path)
    path = path.resolve()
    aside = _aside(path)
    aside.mkdir(parents=True)
    try:
        yield aside
        if path.exists():  # it may be a mount point or someone's working directory, so it has to stay
            for file in aside.iterdir():
                shutil.move(file, path)
        else:
            aside.rename(path)
    finally:
        shutil.rmtree(aside, ignore_errors=True)


def _aside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid4().hex[:8]}.partial")
