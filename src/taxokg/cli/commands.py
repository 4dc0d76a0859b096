"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

import taxokg
from taxokg.cli import STARTED, display
from taxokg.cli.options import Candidates, Facts, IncludeKnown, Json, ModelFolder, NewFolder, Seed, Sources, Top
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
    device: Annotated[str | None, Option(metavar="D", help="The PyTorch device.  [default: cpu]")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from an interrupted run's checkpoint.")] = False,
) -> None:
    """Train a model."""
    from taxokg.models.config import checked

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
            trained = taxokg.train(data, output, config, resume=resume, on_progress=on_progress, started=STARTED)
    except KeyboardInterrupt:
        display.interrupted(output)
        raise typer.Exit(130) from None
    display.trained(trained, output)


@app.command()
def classify(
    model: ModelFolder,
    terms: Annotated[list[str] | None, Argument(metavar="[TERM...]", help="Terms, seen or unseen.")] = None,
    file: Annotated[Path | None, Option("--input", metavar="FILE", help="More terms, one a line.")] = None,
    facts: Facts = None,
    candidates: Candidates = None,
    top: Top = 10,
    include_known: IncludeKnown = False,
    json: Json = False,
) -> None:
    """Rank the concepts of terms."""
    asked = [*(terms or []), *(_names(file) or [])]
    if not asked:
        raise InputError(f"{file}: has no terms." if file else "Give a TERM, or a file of them with --input.")
    results = taxokg.Model.load(model).classify(
        asked, top=top, facts=facts, candidates=_names(candidates), include_known=include_known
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
    from taxokg.formats.queries import read_queries

    asked = [*([query] if query else []), *(read_queries(file) if file else [])]
    if not asked:
        raise InputError(f"{file}: has no queries." if file else "Give HEAD RELATION TAIL, or a file with --input.")
    results = taxokg.Model.load(model).predict(
        asked, top=top, facts=facts, candidates=_names(candidates), include_known=include_known
    )
    display.results(results, json)


@app.command()
def evaluate(
    model: ModelFolder,
    data: Annotated[
        Path | None, Argument(metavar="[DATA]", help="Held-out edges. Without it: the figures kept from training.")
    ] = None,
    split: Annotated[str, Option(metavar="test|valid", help="The part of a folder to ask.")] = "test",
    sheet: Annotated[Path | None, Option(metavar="FILE", help="Write top-5 answers as CSV, to be judged.")] = None,
    sample: Annotated[int, Option(min=1, metavar="N", help="Queries of each task in the sheet.")] = 100,
    judged: Annotated[Path | None, Option(metavar="FILE", help="A filled-in sheet: report its validity.")] = None,
    json: Json = False,
) -> None:
    """Measure a model on held-out edges."""
    report = taxokg.evaluate(taxokg.Model.load(model), data, split=split, sheet=sheet, sample=sample, judged=judged)
    display.figures(report, json)


@app.command()
def inspect(data: Sources, json: Json = False) -> None:
    """Count what data holds."""
    display.statistics(taxokg.inspect(data), json)


@app.command()
def split(
    data: Sources,
    output: NewFolder,
    kind: Annotated[str, Option(metavar="paper|unseen-entity|transductive", help="What is held out.")] = "paper",
    valid: Annotated[float | None, Option(metavar="SHARE", help="Share for validation.")] = None,
    test: Annotated[float | None, Option(metavar="SHARE", help="Share for testing.")] = None,
    seed: Seed = 0,
) -> None:
    """Split data into training, validation and test files."""
    display.written(taxokg.split(data, output, kind=kind, valid=valid, test=test, seed=seed), output)


class _ListOptions(TyperCommand):
    """Reads `--facts a b` as `--facts a --facts b`, so that a shell pattern can follow the option."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled: list[str] = []
        for word in args:
            if len(spelled) > 1 and spelled[-2] in ("--taxonomy", "--facts") and not word.startswith("-"):
                spelled.append(spelled[-2])
            spelled.append(word)
        return super().parse_args(ctx, spelled)


@app.command(cls=_ListOptions)
def align(
    taxonomy: Annotated[list[Path], Option(metavar="FILE...", help="Rows of child and parent, or is_a triples.")],
    facts: Annotated[list[Path], Option(metavar="FILE...", help="Triples. None of them is taken as is-a.")],
    output: NewFolder,
    min_concept: Annotated[int, Option(min=1, metavar="N", help="Fewest entities under a concept.")] = 3,
    min_entity: Annotated[int, Option(min=1, metavar="N", help="Fewest facts about an entity.")] = 2,
    min_relation: Annotated[int, Option(min=1, metavar="N", help="Fewest facts with a relation.")] = 1,
    sample: Annotated[float, Option(metavar="SHARE", help="Share of the matching facts to keep.")] = 1.0,
    seed: Seed = 0,
) -> None:
    """Build a benchmark folder from taxonomies and open triples."""
    thresholds = {"min_concept": min_concept, "min_entity": min_entity, "min_relation": min_relation}
    display.written(taxokg.align(taxonomy, facts, output, sample=sample, seed=seed, **thresholds), output)


@app.command()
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
) -> None:
    """Cluster entities by structure, and write the graph of the clusters."""
    if output is None and not similar:
        raise InputError("Give a folder to write with -o, or an entity with --similar.")
    loaded = taxokg.load(data)
    display.similar([(entity, taxokg.similar(loaded, entity, top=top)) for entity in similar or []], json)
    if output is not None:
        display.written(taxokg.build_metagraph(loaded, output, ratio=ratio, seed=seed).data, output)


def _parsed(settings: list[str]) -> dict[str, str]:
    for setting in settings:
        if "=" not in setting:
            raise InputError(f"--set takes KEY=VALUE, such as dim=128, not {setting!r}.")
    return dict(setting.split("=", 1) for setting in settings)


def _names(path: Path | None) -> list[str] | None:
    from taxokg.formats.queries import read_names

    return read_names(path) if path else None
