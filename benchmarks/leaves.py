"""Place held-out leaves of real taxonomies from their label alone, beside two nearest-label searches."""

import argparse
from pathlib import Path

import numpy as np
from runner import figure, table

import taxokg
from taxokg.kb.vocabulary import Vocabulary
from taxokg.text.encoder import TextEncoder

_SHARE, _MOST = 0.1, 1000


def measure(path: Path) -> list[object]:
    kb = taxokg.load(path).train
    leaves = np.setdiff1d(kb.taxonomy[:, 0], [*kb.concepts, *np.flatnonzero(kb.obsolete)])
    held = np.random.default_rng(0).permutation(leaves)[: min(int(_SHARE * len(leaves)), _MOST)]
    model = taxokg.train(kb.only(kb.edges[~np.isin(kb.edges[:, ::2], held).any(axis=1)]))
    parents = [{kb.entities.ids[n] for n in kb.taxonomy[kb.taxonomy[:, 0] == leaf, 2]} for leaf in held]
    # Under an id of its own, a leaf is not taken for another category with the same label.
    new = Vocabulary(tuple(f"new {n}" for n in held), kb.entities.take(held).labels)
    results = model.classify(new.ids, facts=taxokg.KnowledgeBase(new))
    known, encoder = model.kb, TextEncoder.fetch(model.config.text_model)
    cosines = (
        encoder.vectors(new.labels).astype(np.float32) @ encoder.vectors(known.entities.labels).astype(np.float32).T
    )
    by_child = np.zeros_like(cosines) - 1
    np.maximum.at(by_child.T, known.taxonomy[:, 2], cosines[:, known.taxonomy[:, 0]].T)
    searches = (known.concepts[np.argsort(-scores[:, known.concepts])[:, :10]] for scores in (cosines, by_child))
    rankings = [[known.entities.take(row).ids for row in best] for best in searches]
    rankings.append([[answer.id for answer in result.answers] for result in results])

    def hits(ranking: list, top: int) -> str:
        return figure([np.mean([bool(right & set(own[:top])) for right, own in zip(parents, ranking, strict=True)])])

    return [path.name, len(held), *(f"{hits(ranking, 1)} / {hits(ranking, 10)}" for ranking in rankings)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    header = ["File", "Leaves", "Nearest concept", "Parent of the nearest label", "taxokg"]
    table("Hits@1 / Hits@10", header, [measure(path) for path in parser.parse_args().files])
