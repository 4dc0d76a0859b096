"""A model's folder: JSON and safetensors, named by content, with `model.json` to say which files are current.

A save writes the new files beside the old ones and then replaces `model.json`, so a kill at any moment leaves one
whole model. Other files in the folder are left alone.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from taxokg.errors import InputError
from taxokg.formats.output import Content, write_file, written_beside

FORMAT = 2  # format 1 differs in its reranker, which is fitted again, and lacks what has a default
MANIFEST = "model.json"
_KIND = "taxokg model"
_OWN_FILE = re.compile(
    r"(names|graph|tokens|weights|phrases|reranker|columns|judge|text|source)-[0-9a-f]{16}\.(json|safetensors|zip|gz)"
    r"|\..+\.[0-9a-f]{8}\.partial"
)
_LOCK, _CHECKPOINT = ".lock", ".checkpoint.safetensors"
_READ_ATTEMPTS = 3


def checkpoint_path(folder: Path) -> Path:
    """Beside the folder, so that an interrupted run does not look like a model, unless only the folder is writable."""
    folder = folder.resolve()
    if folder.is_dir() and not os.access(folder.parent, os.W_OK):
        return folder / _CHECKPOINT
    return folder.with_name(f"{folder.name}{_CHECKPOINT}")


def require_replaceable(folder: Path) -> None:
    """Allow no folder, a model, or a folder with nothing but what a killed save leaves."""
    if folder.exists() and not (folder.is_dir() and all(map(_is_ours, folder.iterdir()))):
        try:
            _manifest(folder)
        except InputError as error:
            message = f"{folder}: exists and is not a model that this version can replace. Choose another path."
            raise InputError(message) from error


def write_folder(folder: Path, description: dict[str, Any], files: Mapping[str, Content]) -> None:
    require_replaceable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        try:
            digests = {name: _store(folder, name, content) for name, content in files.items()}
            manifest = {"kind": _KIND, "format": FORMAT, "sha256": digests, **description}
            write_file(folder / MANIFEST, json.dumps(manifest | {"checksum": _checksum(manifest)}, indent=1).encode())
        finally:
            _remove_unused(folder)


def _store(folder: Path, name: str, content: Content) -> str:
    with written_beside(folder / name, content) as aside:
        with aside.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        aside.replace(folder / _stored_name(name, digest))
    return digest


def _remove_unused(folder: Path) -> None:
    """The old model's files after a save that worked, and the new one's after one that failed."""
    digests = _manifest(folder)["sha256"] if (folder / MANIFEST).exists() else {}
    used = {_LOCK, _CHECKPOINT, *(_stored_name(name, digest) for name, digest in digests.items())}
    for path in folder.iterdir():
        if _is_ours(path) and path.name not in used:
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def _checksum(manifest: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


def read_folder(folder: Path, only: Collection[str] | None = None) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The description and the files that `write_folder` was given, or `only` some of the files."""
    for _ in range(_READ_ATTEMPTS):  # a save in another process may switch the files between two reads
        manifest = _manifest(folder)
        if manifest.pop("checksum", None) != _checksum(manifest):
            raise InputError(f"{folder / MANIFEST}: has been altered. Restore the folder, or train again.")
        with suppress(FileNotFoundError):
            digests = [(name, digest) for name, digest in manifest["sha256"].items() if only is None or name in only]
            files = {name: (folder / _stored_name(name, digest)).read_bytes() for name, digest in digests}
            if all(hashlib.sha256(files[name]).hexdigest() == digest for name, digest in digests):
                return manifest, files
    raise InputError(f"{folder}: a file of this model is missing or altered. Restore the folder, or train again.")


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        unfinished = checkpoint_path(folder).exists()
        remedy = (
            "Its training was interrupted: run it again with --resume."
            if unfinished
            else "Give a folder that `taxokg train` wrote."
        )
        raise InputError(f"{folder}: is not a model. {remedy}") from None
    except ValueError as error:
        raise InputError(
            f"{folder / MANIFEST}: is damaged ({error}). Restore the folder, or remove it and train again."
        ) from error
    if not isinstance(manifest, dict) or manifest.get("kind") != _KIND or not isinstance(manifest.get("sha256"), dict):
        raise InputError(f"{folder}: is not a taxokg model. Give a folder that `taxokg train` wrote.")
    if manifest.get("format") not in range(1, FORMAT + 1):
        raise InputError(
            f"{folder}: has format {manifest.get('format')}, and this version reads up to {FORMAT}. Upgrade taxokg."
        )
    return manifest


def _is_ours(path: Path) -> bool:
    return path.name in (_LOCK, _CHECKPOINT) or bool(_OWN_FILE.fullmatch(path.name))


def _stored_name(name: str, digest: str) -> str:
    path = Path(name)
    return f"{path.stem}-{str(digest)[:16]}{path.suffix}"


@contextmanager
def locked(folder: Path) -> Iterator[Path]:
    """Keep other writers out of a model's folder. A thread that has the lock may take it again."""
    with FileLock(folder.resolve() / _LOCK, is_singleton=True):
        yield folder
