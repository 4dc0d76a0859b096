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


def require_free(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path}: already exists and is not an empty folder. Remove it or choose another path.")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, whose files go to `path` once they are all written."""
    require_free(path)
    path = path.resolve()
    # An existing folder may be a mount point or someone's working directory, so it is filled, not replaced.
    existed = path.exists()
    aside = _aside(path / path.name if existed else path)
    aside.mkdir(parents=True)
    try:
        yield aside
        if existed:
            for file in aside.iterdir():
                file.rename(path / file.name)
        else:
            aside.rename(path)
    finally:
        shutil.rmtree(aside, ignore_errors=True)


def _aside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid4().hex[:8]}.partial")
