"""The file that a knowledge base was read from, kept so that an export can change only what was edited."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from taxokg.formats.files import is_gzipped, read_bytes
from taxokg.formats.reading import Reading
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.provenance import Source

MOST_SOURCE_BYTES = 2**26


class NotInPlace(Exception):
    """An edit cannot be made within the source's text. The message gives the reason."""


def with_source(kb: KnowledgeBase, path: Path, reading: Reading) -> KnowledgeBase:
    """`kb` with the bytes of the text file that it was read from, unless that is a pipe or is too large."""
    if not path.is_file() or path.stat().st_size > MOST_SOURCE_BYTES:
        return kb
    content = read_bytes(path)
    if len(content) > MOST_SOURCE_BYTES:
        return kb
    options = {name: value for name, value in reading.items() if value is not None}
    source = Source(path.stem if is_gzipped(path) else path.name, content, options)
    return replace(kb, provenance=replace(kb.provenance, source=source))


def source_reading(kb: KnowledgeBase) -> Reading:
    """The options that the source was read with."""
    return cast(Reading, dict(kb.provenance.source.reading) if kb.provenance.source else {})
