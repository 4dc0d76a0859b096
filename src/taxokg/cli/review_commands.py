"""The curator's commands: complete, serve, update, edits and export."""

import json
import logging
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Option

from taxokg.cli import display
from taxokg.cli.options import Columns, Encoding, Facts, IsA, Json, Language, Leaves, ModelFolder

log = logging.getLogger("taxokg")

Terms = Annotated[
    Path | None, Option(metavar="FILE", help="Terms to place: a table with labels and definitions, or one a line.")
]
Ids = Annotated[
    str | None,
    Option(metavar="RANGE", help="Ids for new terms from now on: PO:0090000..0090999, a prefix or a namespace."),
]


def complete(
    model: ModelFolder,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A new .tsv, .csv, .xlsx, .jsonl or .parquet file.")
    ] = None,
    kind: Annotated[str, Option(metavar="missing|parents|facts|doubtful|duplicates", help="What to list.")] = "missing",
    count: Annotated[
        int | None,
        Option("--count", "--top", min=1, metavar="N", help="How many.  [default: 1000, or 3 for each term]"),
    ] = None,
    min_probability: Annotated[float, Option(metavar="P", help="Leave out what is less probable.")] = 0,
    relation: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only this relation; with --terms, its facts too. Can be repeated."),
    ] = None,
    under: Annotated[str | None, Option(metavar="CONCEPT", help="Only in this concept's subtree.")] = None,
    terms: Terms = None,
    facts: Facts = None,
    leaves: Leaves = False,
    as_json: Json = False,
) -> None:
    """Suggest missing edges, parents for new terms, doubtful edges or duplicates."""
    from taxokg.tasks.complete import complete

    filters: dict[str, Any] = {"kind": kind, "min_probability": min_probability, "relations": relation or ()}
    filters |= {"count": count, "under": under, "leaves": leaves}
    with display.progress() as on_progress:
        found = complete(model, output, terms=terms, facts=facts, on_progress=on_progress, **filters)
    if as_json:
        for suggestion in found:
            print(json.dumps(asdict(suggestion)))
    elif output is None:
        display.suggestions(found)
    if output is not None:
        log.info("Wrote %s: %s suggestions.", output, f"{len(found):,}")


def serve(
    model: ModelFolder,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8000,
    host: Annotated[str, Option(metavar="ADDRESS", help="One beyond loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, Option(envvar="TAXOKG_TOKEN", metavar="TEXT", help="A secret that every request must carry.")
    ] = None,
    terms: Terms = None,
    facts: Facts = None,
    ids: Ids = None,
) -> None:
    """Review suggestions in a browser, and answer queries as JSON."""
    from taxokg.review.server.app import serve

    serve(model, host=host, port=port, token=token, terms=terms, facts=facts, ids=ids)


def update(
    model: ModelFolder,
    data: Annotated[list[Path] | None, Argument(metavar="[DATA...]", help="New edges and terms.")] = None,
    columns: Columns = None,
    is_a: IsA = None,
    encoding: Encoding = None,
    language: Language = None,
    similar: Annotated[
        str, Option(metavar="refuse|same|new", help="A name that is a known one's synonym, or in other letter case.")
    ] = "refuse",
    ids: Ids = None,
) -> None:
    """Take new files and your decisions into a model, without training it again."""
    from taxokg.review.updating import update

    options: dict[str, Any] = {"columns": columns, "is_a": is_a, "encoding": encoding, "language": language}
    changes = update(model, data or None, ids=ids, similar=cast(Any, similar), **options)
    counts = [f"{name.replace('_', ' ')}: {count:,}" for name, count in asdict(changes).items() if count]
    log.info("%s: %s.", model, ", ".join(counts) or "nothing new")


def edits(
    model: ModelFolder,
    undo: Annotated[int | None, Option(metavar="ACTION", help="Take back this action.")] = None,
    redo: Annotated[int | None, Option(metavar="ACTION", help="Bring back this undone action.")] = None,
    as_json: Json = False,
) -> None:
    """Show the log of edits, and those that no longer fit the source."""
    from taxokg.review.workspace import Workspace

    workspace = Workspace(model)
    if undo is not None:
        log.info("Undone: %s.", workspace.undo(undo))
    if redo is not None:
        log.info("Redone: %s.", workspace.redo(redo))
    actions, held_back = workspace.history(), workspace.held_back()
    if as_json:
        lists = {"actions": [asdict(each) for each in actions], "held_back": [asdict(each) for each in held_back]}
        print(json.dumps({"counts": asdict(workspace.counts()), **lists}))
    elif undo is None and redo is None:
        rows = [(each.action, each.time, each.text, "undone" if each.undone else each.note) for each in actions]
        display.print_table("Actions", ["action", "time", "edits", "note"], rows)
        if held_back:
            display.print_table("Held back", ["action", "edit", "state", "reason"], map(astuple, held_back))
        log.info("%s: %s.", model, workspace.counts() if str(workspace.counts()) else "no edits")


def export(
    model: ModelFolder,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A new file. Its ending sets the format.")],
    with_kb: Annotated[bool, Option("--with-kb", help="The whole source, with every edit.")] = False,
    vectors: Annotated[bool, Option("--vectors", help="The entities' vectors instead: .parquet or .npz.")] = False,
    changes: Annotated[
        str | None,
        Option(metavar="FORM", help="Every change instead: kgcl, robot (a template of additions) or table."),
    ] = None,
    terms: Annotated[
        Path | None, Option(metavar="FILE", help="A second new file: a table of labels, synonyms and definitions.")
    ] = None,
) -> None:
    """Write the accepted edges, the reviewed knowledge base, the changes, or the vectors."""
    from taxokg.review.exporting import export

    rows = export(model, output, with_kb=with_kb, vectors=vectors, changes=changes, terms=terms)
    unit = "vectors" if vectors else "rows" if changes or ".kgcl" in output.suffixes else "edges"
    log.info("Wrote %s: %s %s.", output, f"{rows:,}", unit)
