"""The command `match`."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import taxokg
from taxokg.cli.options import Columns, Encoding, IsA, Language

log = logging.getLogger("taxokg")

TextModel = Annotated[
    str | None,
    Option(metavar="NAME", help="A sentence-transformers name or folder, or `none`.  [default: by the language]"),
]


def match(
    source: Annotated[Path, Argument(metavar="SOURCE", help="The taxonomy whose terms are to be mapped.")],
    target: Annotated[Path, Argument(metavar="TARGET", help="The taxonomy to map them to.")],
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="FILE", help="A new .sssom.tsv, .tsv, .csv, .xlsx, .jsonl or .parquet file."),
    ],
    min_probability: Annotated[float, Option(metavar="P", help="Leave out what is less probable.")] = 0,
    text_model: TextModel = None,
    columns: Columns = None,
    is_a: IsA = None,
    encoding: Encoding = None,
    language: Language = None,
) -> None:
    """Map each term of one taxonomy to the same term of another, or to the nearest above it."""
    reading: dict[str, Any] = {"columns": columns, "is_a": is_a, "encoding": encoding, "language": language}
    mapping = taxokg.match(source, target, output, min_probability=min_probability, text_model=text_model, **reading)
    log.info("Wrote %s: %s rows.", output, f"{len(mapping):,}")
