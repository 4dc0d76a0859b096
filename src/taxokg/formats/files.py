"""A file's bytes or text, within the limits on size."""

import codecs
import gzip
import logging
import zlib
from pathlib import Path

from taxokg.errors import InputError

log = logging.getLogger("taxokg")

MOST_BYTES = 2**31
MOST_EXPANSION = 200  # times a file's size. Real tables and RDF compress by 5 to 50 times.
ALWAYS_ALLOWED = 2**26
_BLOCK = 2**24
_WITHOUT_TEXT = (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def ending(path: Path) -> str:
    """The ending that names the format: ".tsv" for a.tsv and for a.TSV.gz."""
    return (Path(path.stem) if is_gzipped(path) else path).suffix.lower()


def room_for(packed: int) -> int:
    """The most bytes that a file of `packed` bytes may take when unpacked."""
    return min(MOST_BYTES, max(ALWAYS_ALLOWED, MOST_EXPANSION * packed))


def require_room(path: Path, unpacked: int, packed: int) -> None:
    if unpacked > MOST_BYTES:
        raise InputError(f"{path}: holds more than 2 GiB. Split it into several files.")
    if unpacked > room_for(packed):
        raise InputError(f"{path}: unpacks to over {MOST_EXPANSION} times its size. If it is sound, give it as text.")


def read_bytes(path: Path) -> bytes:
    """The content of a plain or gzipped file."""
    try:
        packed, blocks, size = path.stat().st_size, [], 0
        require_room(path, packed, packed)
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as file:
            while block := file.read(max(_BLOCK, packed)):  # a plain file in one piece, which needs no joining
                blocks.append(block)
                size += len(block)
                require_room(path, size, packed or size)  # a pipe has no size
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read ({getattr(error, 'strerror', None) or error}).") from error
    return b"".join(blocks)


def read_text(path: Path, encoding: str | None = None) -> str:
    """The text of a plain or gzipped file, with every line ending as a line feed."""
    text, codec = decoded(read_bytes(path), path, encoding)
    if not encoding and not codec.startswith("utf"):
        log.warning("%s: is not all UTF-8, so it is read as %s. If that is wrong, give --encoding.", path, codec)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}, line {line}: is not text, as it holds a NUL. Remove that, or name the --encoding.")
    return with_line_feeds(text)


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decoded(raw: bytes, path: Path, encoding: str | None) -> tuple[str, str]:
    """The text without a byte-order mark, and its encoding: the one named, or else the one Beautiful Soup finds."""
    from bs4 import UnicodeDammit

    if encoding:
        return _decoded_as(raw, path, encoding).removeprefix("\ufeff"), encoding
    if raw in _WITHOUT_TEXT:  # Beautiful Soup would warn that it could not decode them
        return "", "utf-8"
    found = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"])
    codec = found.original_encoding or ""
    if (
        not found.unicode_markup
        or found.contains_replacement_characters
        or not codec.startswith(("utf", "windows-1252"))
    ):
        raise InputError(f"{path}: is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8, or give --encoding.")
    return found.unicode_markup, codec


def _decoded_as(raw: bytes, path: Path, encoding: str) -> str:
    try:
        return raw.decode(encoding)
    except LookupError as error:
        raise InputError(f"There is no text encoding called {encoding!r}. Give one such as cp1251.") from error
    except UnicodeDecodeError as error:
        line = raw[: error.start].decode(encoding).count("\n") + 1
        raise InputError(f"{path}, line {line}: is not text in {encoding}. Check --encoding.") from error
