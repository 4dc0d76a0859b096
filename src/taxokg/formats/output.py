"""Writing that a kill cannot leave half done."""

import glob
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from taxokg.errors import InputError

Content = bytes | Callable[[Path], None]  # or what writes it, where it is too large to hold twice


def write_file(path: Path, content: Content) -> None:
    """Write beside `path`, reach the disk, then switch."""
    with written_beside(path, content) as aside:
        aside.replace(path)


@contextmanager
def written_beside(path: Path, content: Content) -> Iterator[Path]:
    """A file that holds `content` on the disk, in a hidden folder. It goes, unless the block renames it."""
    # A folder, because safetensors makes a file of its own beside its target, which only its owner can read.
    folder = _aside(path)
    folder.mkdir()
    try:
        aside = folder / path.name
        aside.touch()
        mode = aside.stat().st_mode
        aside.write_bytes(content) if isinstance(content, bytes) else content(aside)
        if aside.stat().st_mode != mode:
            aside.chmod(mode)
        with aside.open("r+b") as file:
            os.fsync(file.fileno())
        yield aside
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def tensor_file(tensors: Mapping[str, Any], metadata: dict[str, str] | None = None) -> Content:
    """PyTorch tensors as safetensors, written from where they lie."""
    from safetensors import SafetensorError
    from safetensors.torch import save_file

    def write(path: Path) -> None:
        try:
            save_file({name: value.cpu().contiguous() for name, value in tensors.items()}, path, metadata)
        except SafetensorError as error:
            raise OSError(f"{path.parent}: {error}") from error

    return write


def remove_leavings(path: Path) -> None:
    """What killed writers of `path` have left beside it."""
    for aside in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        shutil.rmtree(aside, ignore_errors=True)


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
