"""Build the music, general-reverb and commonsense sets from their sources, with `taxokg.align`.

DATA holds semeval2018-task9/ as its organisers released it, and sources/{reverb,opiec,conceptnet}.tsv.gz with a head,
a relation and a tail a line.
"""

import argparse
from pathlib import Path

import polars as pl
from runner import table

import taxokg


def semeval_pairs(root: Path, subtask: str) -> pl.DataFrame:
    """Line i of a data file is a term and its type. Line i of the gold file lists that term's hypernyms."""
    pairs = []
    for split in ("training", "trial", "test"):
        terms, golds = (
            (root / split / kind / f"{subtask}.{split}.{kind}.txt").read_text("utf-8").splitlines()
            for kind in ("data", "gold")
        )
        for term, gold in zip(terms, golds, strict=True):
            pairs += [(term.split("\t")[0], parent) for parent in gold.split("\t") if parent]
    return pl.DataFrame(pairs, schema=["child", "parent"], orient="row")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--output", "-o", type=Path, default=Path("runs/sets"))
    options = parser.parse_args()
    reverb, opiec, conceptnet = (
        options.data / "sources" / f"{name}.tsv.gz" for name in ("reverb", "opiec", "conceptnet")
    )
    concepts = taxokg.load(conceptnet).train
    is_a, other = concepts.only(concepts.taxonomy), concepts.only(concepts.facts)
    semeval = options.data / "semeval2018-task9"
    sources = {
        "music": ([semeval_pairs(semeval, "2B.music")], [reverb, opiec, other]),
        "general-reverb": ([semeval_pairs(semeval, "1A.english"), is_a], [reverb]),
        "commonsense": ([is_a], [other]),
    }
    rows = []
    for name, (taxonomy, facts) in sources.items():
        built = taxokg.align(taxonomy, facts, options.output / name, min_concept=3, min_entity=2)
        splits = taxokg.inspect(built)["splits"].values()
        rows.append([name, *("/".join(f"{split[key]:,}" for split in splits) for key in ("terms", "facts"))])
    table("Sets built", ["Set", "Terms, train/dev/test", "Facts, train/dev/test"], rows)


if __name__ == "__main__":
    main()
