"""Train the default model on each placing set, place its new terms as one batch, and score the first suggestions.

A set is a folder with taxonomy.csv and new-terms.csv. A real release has answers.csv, and is scored by the first
parent. A benchmark has positions.csv, and is scored by the first parent (followed upwards while it is new) together
with the first child that would move under the term.
"""

import argparse
import json
import shutil
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from runner import figure, remembered, table, taxokg

# The best published Hit@1 of each benchmark.
PUBLISHED = {"Environment": 0.673, "Science": 0.647, "SemEval-Food": 0.628, "MeSH": 0.369, "WordNet-Verb": 0.270}
PARENT_ONLY = ("Environment", "Science")
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.15, 500


def read(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, infer_schema=False).fill_null("")


def files_of(folder: Path, valid: bool, scratch: Path) -> tuple[Path, Path, Path]:
    """The taxonomy, the new terms and their answers."""
    if valid and (folder / "valid-new-terms.csv").exists():
        return folder / "taxonomy.csv", folder / "valid-new-terms.csv", folder / "valid-positions.csv"
    if valid:
        return hold_out(folder / "taxonomy.csv", scratch)
    answers = folder / "answers.csv" if (folder / "answers.csv").exists() else folder / "positions.csv"
    return folder / "taxonomy.csv", folder / "new-terms.csv", answers


def hold_out(taxonomy: Path, scratch: Path) -> tuple[Path, Path, Path]:
    """Imitate a release: random leaves, and the terms whose children are then all gone, each by the same chance."""
    rows, rng = read(taxonomy), np.random.default_rng(0)
    wanted, held = min(int(_HELD_OUT_SHARE * rows["id"].n_unique()), _MOST_HELD_OUT), set[str]()
    parents, children = defaultdict(set), defaultdict(set)
    for child, parent in rows.filter(pl.col("parent") != "").select("id", "parent").rows():
        parents[child].add(parent)
        children[parent].add(child)
    leaves = sorted(term for term in parents if not children[term])
    while leaves and len(held) < wanted:
        held.add(term := leaves.pop(rng.integers(len(leaves))))
        leaves += sorted(parent for parent in parents[term] if children[parent] <= held and parents[parent])
    new = rows.filter(pl.col("id").is_in(held))
    parts = {
        "taxonomy.csv": rows.filter(~pl.col("id").is_in(held)),
        "new-terms.csv": new.drop("parent").unique("id", maintain_order=True),
        "answers.csv": new.select(child="id", parent="parent"),
    }
    for name, part in parts.items():
        part.write_csv(scratch / name)
    return scratch / "taxonomy.csv", scratch / "new-terms.csv", scratch / "answers.csv"


def first_lines(output: str) -> dict[str, dict]:
    """Each term's best is-a line."""
    lines = [line for line in map(json.loads, output.splitlines()) if line["relation"]["id"] == "is_a"]
    return {line["head"]["id"]: line for line in reversed(lines)}


def share_right(
    firsts: dict[str, tuple[str, str]], terms: list[str], answers: pl.DataFrame, parent_only: bool
) -> float:
    """`firsts` has each term's first parent, and its first child or ""."""
    if "term" not in answers:
        edges = set(answers.select("child", "parent").rows())
        return float(np.mean([term in firsts and (term, firsts[term][0]) in edges for term in terms]))
    width = 2 if parent_only else 3
    positions = {row[:width] for row in answers.select("term", "parent", "child").rows()}

    def position(term: str) -> tuple[str, str, str]:
        parent, child = firsts[term]
        while parent in firsts:
            parent = firsts[parent][0]
        return term, parent, child

    return float(np.mean([term in firsts and position(term)[:width] in positions for term in terms]))


def searches(model: Path, terms: pl.DataFrame) -> tuple[dict[str, tuple[str, str]], ...]:
    """By the cosine of the labels under the untuned text model: the nearest term, and the nearest term's parent."""
    from taxokg import Model
    from taxokg.evaluation.placing import nearest_terms, parents_of_all
    from taxokg.kb.vocabulary import Vocabulary
    from taxokg.text.encoder import TextEncoder

    trained = Model.load(model)
    kb = trained.kb.with_names(Vocabulary(tuple(terms["id"]), tuple(terms["label"])))
    vectors = TextEncoder.fetch(trained.config.text_model).vectors(kb.entities.labels).astype(np.float32)
    nearest = nearest_terms(kb, vectors, np.array([kb.entities.numbers[term] for term in terms["id"]]))
    return tuple(
        {term: (kb.entities.ids[own[0]], "") for term, own in zip(terms["id"], ranking, strict=True)}
        for ranking in (nearest, [parents_of_all(kb, own) for own in nearest])
    )


def measure(folder: Path, scratch: Path, options: argparse.Namespace) -> dict:
    scratch.mkdir(parents=True, exist_ok=True)
    taxonomy, new_terms, answer_file = files_of(folder, options.valid, scratch)
    model, terms, answers = scratch / "model", read(new_terms), read(answer_file)
    if not model.exists():
        (scratch / "training.json").unlink(missing_ok=True)
    training = remembered(
        scratch / "training.json", lambda: taxokg(["train", taxonomy, "-o", model], options.threads)[1:]
    )
    output, *placing = taxokg(["complete", model, "--terms", new_terms, "--json"], options.threads)
    lines, ids = first_lines(output), terms["id"].to_list()
    firsts = {
        term: (line["tail"]["id"], "".join(c["id"] for c in line["children"][:1])) for term, line in lines.items()
    }
    parent_only = folder.name in PARENT_ONLY
    result = {
        "terms": len(ids),
        "hit": share_right(firsts, ids, answers, parent_only),
        "parent_right": share_right(firsts, ids, answers, parent_only=True),
        "searches": [share_right(each, ids, answers, parent_only) for each in searches(model, terms)],
        "probability": float(np.mean([lines[term]["probability"] if term in lines else 0 for term in ids])),
        "training": training,
        "placing": placing,
    }
    if options.keep:
        (scratch / "suggestions.jsonl").write_text(output)
    else:
        shutil.rmtree(scratch)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("--sets", nargs="+", metavar="NAME", help="only these")
    parser.add_argument("--valid", action="store_true", help="use the valid-* files, or else terms held out")
    parser.add_argument("--keep", action="store_true", help="keep each model and its suggestions, and reuse the model")
    parser.add_argument("--results", type=Path, default=Path("runs/placing"), help="where finished sets are kept")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    rows, results = [], options.results / ("valid" if options.valid else "test")
    for name in options.sets or sorted(path.parent.name for path in options.data.glob("*/taxonomy.csv")):
        own = remembered(results / f"{name}.json", partial(measure, options.data / name, results / name, options))
        shares = [own["hit"], *own["searches"], None if options.valid else PUBLISHED.get(name)]
        shares += [own["probability"], own["parent_right"]]
        costs = [f"{seconds:,.0f} s, {megabytes:,.0f} MB" for seconds, megabytes in (own["training"], own["placing"])]
        rows.append([name, own["terms"], *(figure([share]) for share in shares), *costs])
    header = ["Set", "New terms", "taxokg", "Nearest label", "Its parent", "Published"]
    header += ["Mean probability", "First parent right", "`train`", "`complete`"]
    table("Hit@1 on validation terms" if options.valid else "Hit@1", header, rows)


if __name__ == "__main__":
    main()
