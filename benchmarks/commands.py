"""Every command's seconds through the command line, Python and HTTP, on generated data of two sizes."""

import argparse
import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from generate import generate
from runner import remembered, seconds_of, served, table
from runner import taxokg as command

import taxokg
from taxokg.embedding.presets import PRESETS
from taxokg.text.embeddings import TextEmbeddings
from taxokg.text.encoder import TextEncoder

Rows = Iterator[tuple[str, float]]


def typical(work: Callable[[str], object], terms: list[str]) -> float:
    return float(np.median([seconds_of(partial(work, term)) for term in terms]))


def measure(entities: int, folder: Path) -> Rows:
    os.environ["XDG_CACHE_HOME"] = str(folder)  # so that every phrase is new
    data, more, terms, model = (folder / name for name in ("data.tsv", "more.tsv", "terms.txt", "model"))
    rows = generate(entities, 10 * entities, words=True).sample(fraction=1, shuffle=True, seed=0)
    for path, part in ((more, rows[: len(rows) // 100]), (data, rows[len(rows) // 100 :])):
        part.write_csv(path, separator="\t", include_header=False)
    known = rows["0"][-20:].to_list()
    unseen = [f"small {name}" for name in rows["0"].unique(maintain_order=True)[:1000]]
    terms.write_text("\n".join(unseen))
    yield "Python: `load`", seconds_of(partial(taxokg.load, data))
    kb, encoder = taxokg.load(data).train, TextEncoder.fetch(PRESETS["evidence"]["text_model"])
    for state in ("encoding phrases", "the same from the cache"):
        yield f"Python: {state}", seconds_of(partial(TextEmbeddings.of, kb, encoder))
    for title, *words in (
        ("`--help`", "--help"),
        ("`inspect`", "inspect", data),
        ("`convert` to Turtle", "convert", data, "-o", folder / "data.ttl"),
        ("`split`", "split", data, "-o", folder / "split"),
        ("`metagraph`", "metagraph", data, "--ratio", 0.7, "-o", folder / "metagraph"),
        ("`train`", "train", data, "-o", model),
        ("`evaluate`, 1% of the edges", "evaluate", model, more),
        ("`classify`, one unseen term", "classify", model, unseen[0]),
        ("`classify`, 1,000 unseen terms", "classify", model, "--input", terms, "--json"),
        ("`predict`", "predict", model, known[0], "r0", "?"),
        ("`complete`", "complete", model, "--json"),
        ("`update` with 1%", "update", model, more),
        ("`export --with-kb`", "export", model, "--with-kb", "-o", folder / "out.tsv"),
    ):
        yield f"Command: {title}", command(words, os.cpu_count() or 1)[1]
    yield "Python: `Model.load`", seconds_of(partial(taxokg.Model.load, model))
    loaded = taxokg.Model.load(model)
    yield "Python: `save`", seconds_of(partial(loaded.save, folder / "copy"))
    yield "Python: `classify`, known term", typical(loaded.classify, known)
    yield "Python: `classify`, unseen term", typical(loaded.classify, unseen[:20])
    yield "Python: `predict` a tail", typical(lambda term: loaded.predict((term, "r0", "?")), known)
    yield "Python: `predict` a relation", typical(lambda term: loaded.predict((term, "?", known[0])), known[:5])
    with served(model) as client:

        def get(route: str, key: str) -> Callable[[str], object]:
            return lambda text: client.get(f"api/{route}", params={key: text}).raise_for_status()

        def decide(term: str) -> None:
            client.post("api/decisions", json={"accept": [[term, "is_a", known[0]]]}).raise_for_status()

        yield "HTTP: classify, known term", typical(get("classify", "term"), known)
        yield "HTTP: classify, unseen term", typical(get("classify", "term"), unseen[:20])
        yield "HTTP: search", typical(get("search", "text"), [name[:5] for name in known])
        yield "HTTP: first queue of suggestions", typical(get("suggestions", "kind"), ["missing"])
        yield "HTTP: a decision", typical(decide, unseen[:20])


def in_scratch(entities: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        return dict(measure(entities, Path(folder)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, nargs=2, default=[2000, 50_000], help="each has ten facts")
    parser.add_argument("--results", type=Path, default=Path("runs"), help="where finished sizes are kept")
    options = parser.parse_args()
    from huggingface_hub.constants import HF_HOME

    os.environ["HF_HOME"] = HF_HOME  # the text model stays where it is
    small, large = (
        remembered(options.results / f"commands-{n}.json", partial(in_scratch, n)) for n in options.entities
    )
    rows = [[job, *(f"{own[job]:.3g}" for own in (small, large)), f"{large[job] / small[job]:.1f}x"] for job in small]
    header = ["Job", *(f"{10 * n:,} facts" for n in options.entities), "Growth"]
    table("Seconds", header, sorted(rows, key=lambda row: row[0].partition(":")[0]))


if __name__ == "__main__":
    main()
