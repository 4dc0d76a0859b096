"""The commands that need no model."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Option
from typer.core import TyperCommand

import taxokg
from taxokg.cli import display
from taxokg.cli.match_command import TextModel
from taxokg.cli.options import Columns, Encoding, IsA, Json, Language, NewFolder, Seed, Sources, Top
from taxokg.errors import InputError

log = logging.getLogger("taxokg")


def inspect(
    data: Sources,
    json: Json = False,
    columns: Columns = None,
    is_a: IsA = None,
    encoding: Encoding = None,
    language: Language = None,
) -> None:
    """Count what data holds, and check its taxonomy."""
    display.statistics(taxokg.inspect(data, columns=columns, is_a=is_a, encoding=encoding, language=language), json)


def convert(
    data: Sources,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Ends in .tsv .csv .xlsx .parquet .jsonl .ttl .nt .obo or .txt (paths).",
        ),
    ],
    terms: Annotated[Path | None, Option(metavar="FILE", help="Also write a table of the terms' text.")] = None,
    columns: Columns = None,
    is_a: IsA = None,
    encoding: Encoding = None,
    language: Language = None,
) -> None:
    """Write data as one file of another format."""
    from taxokg.formats import operations

    kb = operations.convert(data, output, terms=terms, columns=columns, is_a=is_a, encoding=encoding, language=language)
    log.info("Wrote %s, from %s is-a edges and %s facts.", output, f"{len(kb.taxonomy):,}", f"{len(kb.facts):,}")


def split(
    data: Sources,
    output: NewFolder,
    kind: Annotated[str, Option(metavar="paper|unseen-entity|transductive", help="What is held out.")] = "paper",
    valid: Annotated[float | None, Option(metavar="SHARE", help="Share for validation.")] = None,
    test: Annotated[float | None, Option(metavar="SHARE", help="Share for testing.")] = None,
    seed: Seed = 0,
    columns: Columns = None,
    is_a: IsA = None,
    encoding: Encoding = None,
    language: Language = None,
) -> None:
    """Split data into training, validation and test files."""
    loaded = taxokg.load(data, columns=columns, is_a=is_a, encoding=encoding, language=language)
    display.written(taxokg.split(loaded, output, kind=kind, valid=valid, test=test, seed=seed), output)


class ListOptions(TyperCommand):
    """Reads `--facts a b` as `--facts a --facts b`, so that a shell pattern can follow the option."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled: list[str] = []
        for word in args:
            if len(spelled) > 1 and spelled[-2] in ("--taxonomy", "--facts") and not word.startswith("-"):
                spelled.append(spelled[-2])
            spelled.append(word)
        return super().parse_args(ctx, spelled)


def align(
    taxonomy: Annotated[list[Path], Option(metavar="FILE...", help="Rows of child and parent, or is_a triples.")],
    facts: Annotated[list[Path], Option(metavar="FILE...", help="Triples. None of them is taken as is-a.")],
    output: NewFolder,
    min_concept: Annotated[int, Option(min=1, metavar="N", help="Fewest entities under a concept.")] = 3,
    min_entity: Annotated[int, Option(min=1, metavar="N", help="Fewest facts about an entity.")] = 2,
    min_relation: Annotated[int, Option(min=1, metavar="N", help="Fewest facts with a relation.")] = 1,
    sample: Annotated[float, Option(metavar="SHARE", help="Share of the matching facts to keep.")] = 1.0,
    join: Annotated[str, Option(metavar="strings|model", help="By equal names, or by likely ones too.")] = "strings",
    text_model: TextModel = None,
    seed: Seed = 0,
    columns: Columns = None,
    is_a: IsA = None,
    encoding: Encoding = None,
    language: Language = None,
) -> None:
    """Build a benchmark folder from taxonomies and open triples."""
    thresholds: dict[str, Any] = {"min_concept": min_concept, "min_entity": min_entity, "min_relation": min_relation}
    joining: dict[str, Any] = {"join": join, "text_model": text_model}
    aligned = taxokg.align(
        taxonomy,
        facts,
        output,
        sample=sample,
        seed=seed,
        **thresholds,
        **joining,
        columns=columns,
        is_a=is_a,
        encoding=encoding,
        language=language,
    )
    display.written(aligned, output)


def metagraph(
    data: Sources,
    output: Annotated[Path | None, Option("--output", "-o", metavar="DIR", help="The new folder to write.")] = None,
    ratio: Annotated[
        float | None, Option(metavar="P", help="Clusters per entity.  [default: what leaves half of the edges]")
    ] = None,
    similar: Annotated[
        list[str] | None, Option(metavar="ENTITY", help="List this entity's most similar ones. Can be repeated.")
    ] = None,
    top: Top = 5,
    seed: Seed = 0,
    json: Json = False,
    columns: Columns = None,
    is_a: IsA = None,
    encoding: Encoding = None,
    language: Language = None,
) -> None:
    """Cluster entities by structure, and write the graph of the clusters."""
    if output is None and not similar:
        raise InputError("Give a folder to write with -o, or an entity with --similar.")
    loaded = taxokg.load(data, columns=columns, is_a=is_a, encoding=encoding, language=language)
    display.similar([(entity, taxokg.similar(loaded, entity, top=top)) for entity in similar or []], json)
    if output is not None:
        display.written(taxokg.build_metagraph(loaded, output, ratio=ratio, seed=seed).data, output)
