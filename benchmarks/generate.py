"""A seeded knowledge base of any size, with a planted taxonomy and heavy-tailed degrees.

Every entity is under one leaf concept. Its members use a few relations, each to the members of one other concept.
Within a concept, how often an entity takes part falls off as a power of its rank.
"""

import argparse
import re
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl

_MEMBERS, _BRANCHES, _RELATIONS, _USED, _NOISE = 100, 10, 50, 4, 0.05


def generate(entities: int, facts: int, seed: int = 0, words: bool = False) -> pl.DataFrame:
    """Rows of (head, relation, tail). Names are ids, or with `words` phrases that end in their concept's word."""
    rng = np.random.default_rng(seed)
    leaves = max(entities // _MEMBERS, 2)
    concepts = leaves + (leaves - 2) // (_BRANCHES - 1) + 1
    members = (entities - concepts) // leaves
    children = np.arange(1, entities)
    parents = np.where(
        children < concepts, (children - 1) // _BRANCHES, concepts - leaves + (children - concepts) % leaves
    )

    def ranks(count: int, size: int, skew: float) -> np.ndarray:
        return (count * rng.random(size) ** skew).astype(np.int64)

    targets, keys = ranks(leaves, leaves * _RELATIONS, 3).reshape(leaves, -1), np.empty(0, np.int64)
    while len(keys) < facts:
        size = 2 * (facts - len(keys))
        kinds = rng.integers(leaves, size=size)
        relations = (kinds // _BRANCHES + ranks(_USED, size, 2)) % _RELATIONS
        aims = np.where(rng.random(size) < _NOISE, rng.integers(leaves, size=size), targets[kinds, relations])
        heads, tails = (concepts + kind + leaves * ranks(members, size, skew) for kind, skew in ((kinds, 2), (aims, 4)))
        keys = np.sort(np.concatenate([keys, (heads * _RELATIONS + relations) * entities + tails]))
        keys = keys[np.diff(keys, prepend=-1) > 0]
    heads, relations, tails = np.unravel_index(rng.permutation(keys)[:facts], (entities, _RELATIONS, entities))
    names = _phrases(parents, rng) if words else "e" + pl.Series(np.arange(entities)).cast(pl.String)
    links = pl.Series(["is_a", *(f"r{number}" for number in range(_RELATIONS))])
    columns = (names, [children, heads]), (links, [children * 0, relations + 1]), (names, [parents, tails])
    return pl.DataFrame([own.gather(np.concatenate(numbers)).alias(str(n)) for n, (own, numbers) in enumerate(columns)])


def _phrases(parents: np.ndarray, rng: np.random.Generator) -> pl.Series:
    text = (files("taxokg") / "demo" / "wordnet.tsv").read_text("utf-8")
    vocabulary = pl.Series(sorted(set(re.findall(r"[a-z]{4,}", text))))
    first, second = (
        vocabulary.gather(each)
        for each in np.divmod(rng.choice(len(vocabulary) ** 2, len(parents) + 1, replace=False), len(vocabulary))
    )
    return first + " " + second + " " + first.gather(np.append(0, parents))


def write(path: Path, entities: int, facts: int, seed: int = 0, words: bool = False) -> None:
    generate(entities, facts, seed, words).write_csv(path, separator="\t", include_header=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="the .tsv file to write")
    parser.add_argument("--entities", type=int, default=1_000_000)
    parser.add_argument("--facts", type=int, default=10_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--words", action="store_true", help="name entities with words")
    write(**vars(parser.parse_args()))
