"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import taxokg
from taxokg.cli import STARTED, data_commands, display, match_command, review_commands
from taxokg.cli.options import (
    Candidates,
    Columns,
    Encoding,
    Facts,
    IncludeKnown,
    IsA,
    Json,
    Language,
    Leaves,
    ModelFolder,
    Sources,
    Top,
)
from taxokg.errors import InputError

app = typer.Typer(
    help="Complete a taxonomy and a knowledge graph together, for terms never seen before too.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


@app.command()
def train(
    data: Sources,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model folder to write or replace.")],
    model: Annotated[str | None, Option(metavar="NAME", help="The preset.  [default: evidence]")] = None,
    pretrain: Annotated[str | None, Option(metavar="metagraph", help="Train on the metagraph first.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Seeds every random choice.  [default: 0]")] = None,
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="For the whole command.")] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="Most passes over the edges.")] = None,
    settings: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any other setting.")] = None,
    device: Annotated[
        str | None, Option(metavar="D", help="The PyTorch device.  [default: CUDA if there is one]")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from an interrupted run's checkpoint.")] = False,
    columns: Columns = None,
    is_a: IsA = None,
    encoding: Encoding = None,
    language: Language = None,
) -> None:
    """Train a model."""
    from taxokg.config import checked
    from taxokg.train import train_together

    options = {
        "model": model,
        "seed": seed,
        "time_limit": time_limit,
        "epochs": epochs,
        "device": device,
        "pretrain": pretrain,
    }
    config = checked({key: value for key, value in options.items() if value is not None} | _parsed(settings or []))
    try:
        with display.progress() as on_progress:
            loaded = taxokg.load(data, columns=columns, is_a=is_a, encoding=encoding, language=language)
            if int(os.environ.get("WORLD_SIZE", 1)) > 1 and "RANK" in os.environ:  # as torchrun sets them
                trained = train_together(loaded, output, config, resume, on_progress, STARTED)
            else:
                trained = taxokg.train(loaded, output, config, resume=resume, on_progress=on_progress, started=STARTED)
    except KeyboardInterrupt:
        display.interrupted(output)
        raise typer.Exit(130) from None
    if trained:
        display.trained(trained, output)


@app.command()
def classify(
    model: ModelFolder,
    terms: Annotated[list[str] | None, Argument(metavar="[TERM...]", help="Terms, seen or unseen.")] = None,
    file: Annotated[Path | None, Option("--input", metavar="FILE", help="More terms: a table, or one a line.")] = None,
    facts: Facts = None,
    candidates: Candidates = None,
    leaves: Leaves = False,
    top: Top = 10,
    include_known: IncludeKnown = False,
    json: Json = False,
) -> None:
    """Rank the parents of terms."""
    from taxokg.formats.requests import read_requests

    asked = read_requests([*(terms or []), *([file] if file else [])])
    if not asked:
        raise InputError(f"{file}: has no terms." if file else "Give a TERM, or a file of them with --input.")
    results = taxokg.Model.load(model).classify(
        asked, top=top, facts=facts, candidates=candidates, include_known=include_known, leaves=leaves
    )
    display.results(results, json)


@app.command()
def predict(
    model: ModelFolder,
    query: Annotated[
        list[str] | None,
        Argument(metavar="[HEAD RELATION TAIL]", help="With '?' in one position, or in none to score the triple."),
    ] = None,
    file: Annotated[Path | None, Option("--input", metavar="FILE", help="More queries, tab-separated.")] = None,
    facts: Facts = None,
    candidates: Candidates = None,
    top: Top = 10,
    include_known: IncludeKnown = False,
    json: Json = False,
) -> None:
    """Rank the missing head, relation or tail of a fact."""
    from taxokg.formats.requests import read_queries

    asked = [*([query] if query else []), *(read_queries(file) if file else [])]
    if not asked:
        raise InputError(f"{file}: has no queries." if file else "Give HEAD RELATION TAIL, or a file with --input.")
    results = taxokg.Model.load(model).predict(
        asked, top=top, facts=facts, candidates=candidates, include_known=include_known
    )
    display.results(results, json)


@app.command()
def evaluate(
    model: ModelFolder,
    data: Annotated[
        list[Path] | None,
        Argument(metavar="[DATA...]", help="Held-out edges, or terms with their right parents.  [default: validation]"),
    ] = None,
    split: Annotated[str, Option(metavar="test|valid", help="The part of a folder to ask.")] = "test",
    sheet: Annotated[Path | None, Option(metavar="FILE", help="Write top-5 answers as CSV, to be judged.")] = None,
    sample: Annotated[int, Option(min=1, metavar="N", help="Queries of each task in the sheet.")] = 100,
    judged: Annotated[Path | None, Option(metavar="FILE", help="A filled-in sheet: report its validity.")] = None,
    html: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write the figures, training curve and reliability plot as one page."),
    ] = None,
    json: Json = False,
    columns: Columns = None,
    is_a: IsA = None,
    encoding: Encoding = None,
    language: Language = None,
) -> None:
    """Measure a model on held-out edges or terms."""
    trained = taxokg.Model.load(model)
    asked: Path | taxokg.Dataset | None = data[0] if data else None
    if data and (encoding or len(data) > 1 or not data[0].is_dir()):
        find_is_a = not trained.kb.keeps_is_a_as_fact
        asked = taxokg.load(data, find_is_a=find_is_a, columns=columns, is_a=is_a, encoding=encoding, language=language)
    report = taxokg.evaluate(trained, asked, split=split, sheet=sheet, sample=sample, judged=judged)
    display.figures(report, json)
    if html is not None:
        from taxokg.review.report import write_report

        write_report(trained, report, html)


app.command()(review_commands.complete)
app.command()(review_commands.serve)
app.command()(review_commands.update)
app.command()(review_commands.edits)
app.command()(review_commands.export)
app.command()(match_command.match)
app.command()(data_commands.inspect)
app.command()(data_commands.convert)
app.command()(data_commands.split)
app.command(cls=data_commands.ListOptions)(data_commands.align)
app.command()(data_commands.metagraph)


def _parsed(settings: list[str]) -> dict[str, str]:
    for setting in settings:
        if "=" not in setting:
            raise InputError(f"--set takes KEY=VALUE, such as dim=128, not {setting!r}.")
    return dict(setting.split("=", 1) for setting in settings)
