"""Fit the weights of the matching network, and write them to src/taxokg/matching/weights.json.

It needs `zstandard`, and the wheels that `matching_sets.WHEELS` fetches. None of its data is a test set of
benchmarks/matching.py, but for the fixed parts of two keys that `matching_sets.is_fitted` chooses.
"""

import argparse
import json
import random
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import matching_exercises as exercises
import matching_sets as sets
import numpy as np
import torch
from matching_sets import Ontology
from rapidfuzz import fuzz

import taxokg
from taxokg.kb.graph import KnowledgeBase
from taxokg.matching import duplicates, mapping
from taxokg.matching.comparison import Comparison
from taxokg.matching.matcher import Matcher
from taxokg.text.encoder import TextEncoder

WEIGHTS = Path(taxokg.__file__).parent / "matching/weights.json"
TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
UNKNOWN = -1
_OF_EDGES = "neighbours|directed|children|same_parent|ancestors_shared|_is_|linked|for_relations"
_NETWORKS, _HIDDEN, _STEPS, _BATCH = 3, 32, 2500, 1024
_EASY_SHARE = 0.15  # of the plainly different pairs, which are kept with a weight that makes up for the rest


class Examples(NamedTuple):
    name: str
    features: dict[str, np.ndarray]
    answers: np.ndarray  # for each pair and output: 1, 0 or UNKNOWN
    weights: np.ndarray


def examples(
    name: str, comparison: Comparison, same: np.ndarray, broader: np.ndarray | None = None, weight: float = 1
) -> Examples:
    answers = np.column_stack([same, np.full(len(same), UNKNOWN) if broader is None else broader]).astype(np.float32)
    features = comparison.features
    is_easy = (
        (answers <= 0).all(axis=1) & (features["left_rival_meaning"] < -0.1) & (features["left_rival_spelling"] < -0.1)
    )
    kept = (same != UNKNOWN) & (~is_easy | (np.random.default_rng(0).random(len(same)) < _EASY_SHARE))
    weights = weight * np.where(is_easy, 1 / _EASY_SHARE, 1).astype(np.float32)
    print(f"{name}: {kept.sum():,} pairs, {(same == 1).sum():,} the same", flush=True)
    return Examples(name, {name: values[kept] for name, values in features.items()}, answers[kept], weights[kept])


def id_pairs(comparison: Comparison) -> list[tuple[str, str]]:
    left, right = comparison.left.vocabulary.ids, comparison.right.vocabulary.ids
    return [(left[one], right[other]) for one, other in comparison.pairs.tolist()]


def of_requests(
    name: str, exercise: tuple[Ontology, Ontology, dict[str, str]], encoder: TextEncoder, weight: float = 2
) -> Examples:
    rest, asked, key = exercise
    comparison = next(Matcher(sets.knowledge_base(rest), encoder).compare(sets.vocabulary(asked)))
    return examples(
        name, comparison, np.array([key.get(one) == other for one, other in id_pairs(comparison)], int), weight=weight
    )


def of_duplicates(
    name: str,
    kb: KnowledgeBase,
    entities: dict,
    relations: dict | None,
    encoder: TextEncoder,
    seen: np.ndarray | None = None,
) -> Iterator[Examples]:
    """`entities` and `relations` give names their true names. Only pairs that start with a `seen` entity count."""

    def are_same(comparison: Comparison, truth: dict) -> np.ndarray:
        return np.array([truth.get(one, one) == truth.get(other, other) for one, other in id_pairs(comparison)], int)

    matcher = Matcher(kb, encoder)
    phrases = matcher.phrases()
    comparison = duplicates.compare_entities(matcher, phrases)
    same = are_same(comparison, entities)
    if seen is not None:
        same[~seen[comparison.pairs[:, 0]]] = UNKNOWN
    # A rule stands in for the first round, which needs the weights that are being fitted.
    plain = comparison.features["same_core"] + comparison.features["acronym"] * comparison.features["neighbours_shared"]
    inside = comparison.features["left_inside"] * (comparison.features["neighbours_shared"] > 0.3)
    groups = duplicates.regroup(comparison, (plain + inside) * (1 - comparison.features["own_ids"]), phrases)
    yield examples(name, comparison, same, weight=1 if len(kb.entities) > 1500 else 4)
    if relations is not None:
        comparison = duplicates.compare_relations(matcher, groups, phrases)
        yield examples(f"{name}, relations", comparison, are_same(comparison, relations), weight=4)


def of_mapping(
    name: str,
    source: Ontology,
    target: Ontology,
    key: dict[str, str],
    above: dict[str, tuple],
    encoder: TextEncoder,
    seen: set[str] | None = None,
) -> Examples:
    phrases = Matcher(KnowledgeBase(), encoder).phrases()
    comparison = mapping.compare(sets.knowledge_base(source), sets.knowledge_base(target), phrases)
    pairs = id_pairs(comparison)
    same = np.array([key.get(one) == other if seen is None or one in seen else UNKNOWN for one, other in pairs], int)
    broader = np.array([other in above[one] if one in above else UNKNOWN for one, other in pairs], int)
    # The relatives' matches are those of equal names, and some of the others, as in a later round.
    matched = mapping.equal_labels(comparison)
    found = np.flatnonzero((same == 1) & (np.random.default_rng(0).random(len(same)) < 0.4))
    matched[comparison.pairs[found, 0]] = found
    mapping.look_at_relatives(comparison, matched, phrases)
    return examples(name, comparison, same, broader, weight=1 if seen is None else 3)


def labelled_facts(path: Path) -> exercises.Facts:
    kb = taxokg.load(path, find_is_a=False).train
    entities, relations = kb.entities.labels, kb.relations.labels
    return [(entities[head], relations[relation], entities[tail]) for head, relation, tail in kb.facts.tolist()]


def all_examples(data: Path, wheels: Path) -> Iterator[Examples]:
    encoder, rng = TextEncoder.fetch(TEXT_MODEL), random.Random(0)
    cells, uberon, mondo, (zebrafish, to_uberon) = (
        *(sets.read_packaged(wheels, name)[0] for name in ("CL", "UBERON", "MONDO")),
        sets.read_packaged(wheels, "ZFA"),
    )
    anatomy, mesh = uberon | cells, sets.read(data / "placing/MeSH/taxonomy.csv")
    ontologies = {
        "ECO": sets.read(data / "formats/eco.obo"),
        "PhySH": sets.read(data / "formats/physh.ttl"),
        "CL": cells,
        "Uberon, skeleton": sets.branch(uberon, "skeletal system"),
        "Mondo, cardiovascular": sets.branch(mondo, "cardiovascular disorder"),
        "Mondo, infections": sets.branch(mondo, "infectious disease"),
    }
    shopify, google, to_google, seen = sets.shopify_google(data)

    for name, rows in ontologies.items():
        for _ in range(4):
            yield of_requests(f"requests, {name}", exercises.requests(rows, len(rows) // 6, rng), encoder)
        for _ in range(2):
            yield of_mapping(f"mapping, {name}", *exercises.two_versions(rows, rng), encoder)
    yield of_requests("requests, Uberon", exercises.requests(uberon, 2000, rng), encoder)
    for name, foreign in (("MeSH", mesh), ("ZFA", zebrafish)):
        yield of_requests(
            f"requests, {name} to Uberon", exercises.foreign_requests(anatomy, foreign, 900, rng), encoder, 5
        )
    diseases = sets.without(ontologies["Mondo, cardiovascular"] | ontologies["Mondo, infections"], set())
    yield of_requests("requests, MeSH to Mondo", exercises.foreign_requests(diseases, mesh, 400, rng), encoder, 5)

    # Uberon has taken in most of ZFA's names and definitions, so those are hidden in part.
    renamed = {
        term: replace(row, label=rng.choice([row.label, *row.synonyms[:1]]), synonyms=(), definition="")
        for term, row in zebrafish.items()
    }
    yield of_mapping("mapping, ZFA to Uberon", renamed, anatomy, to_uberon, {}, encoder)
    yield of_mapping(
        "mapping, Shopify to Google", shopify, google, *_same_and_above(shopify, google, to_google, seen), encoder, seen
    )

    for name, rows in [*list(ontologies.items())[:4], ("Google", google)]:
        rows, key = exercises.with_duplicates(rows, 0.03, rng)
        kb = sets.knowledge_base(rows, further_parents_as_facts=True)
        for own in of_duplicates(f"duplicates, {name}", kb, key, None, encoder):
            if name in ("PhySH", "Google"):  # as in a table of child and parent, where names are ids
                own.features["own_ids"] *= np.arange(len(own.weights)) % 2
            yield own
    kb, clusters, is_seen = sets.reverb(data)
    yield from of_duplicates(
        "duplicates, ReVerb45K", kb, dict(zip(kb.entities.ids, clusters, strict=True)), None, encoder, is_seen
    )
    yield from of_duplicates("duplicates, CoDEx", taxokg.load(data / "closed/CoDEx-S").train, {}, {}, encoder)
    graphs = {
        "CoDEx": labelled_facts(data / "closed/CoDEx-S"),
        "ConceptNet": labelled_facts(data / "sources/conceptnet.tsv.gz"),
    }
    for name, count in [
        *(("CoDEx", count) for count in (30, 60, 100, 100, 200, 400, 1200) * 4),
        *(("ConceptNet", count) for count in (40, 100, 300) * 3),
    ]:
        yield from of_duplicates(f"extracted, {name}", *exercises.extracted(graphs[name], count, rng), encoder)


def _same_and_above(shopify: Ontology, google: Ontology, key: dict[str, str], seen: set[str]) -> tuple[dict, dict]:
    """The key has both. A category is the same as its target if they read alike and its parent maps elsewhere."""
    same = {
        term: key[term]
        for term in seen
        if key[term] not in map(key.get, shopify[term].parents)
        and fuzz.token_sort_ratio(shopify[term].label, google[key[term]].label) >= 65
    }
    return same, {term: () if term in same else (key[term],) for term in seen}


def fitted(every: list[Examples], names: list[str]) -> dict[str, list]:
    """The weights of a network over the features with these names. It is the mean of a few, which steadies it."""
    columns = [np.concatenate([own.features.get(name, np.zeros_like(own.weights)) for own in every]) for name in names]
    inputs = torch.tensor(np.column_stack(columns), dtype=torch.float32)
    answers, weights = (
        torch.tensor(np.concatenate([getattr(own, part) for own in every])) for part in ("answers", "weights")
    )
    typical, mean, scale = inputs[answers[:, 0] == 0].mean(0), inputs.mean(0), inputs.std(0).clamp(min=0.2)
    inputs = (inputs - mean) / scale
    torch.manual_seed(0)
    hidden, output = torch.nn.Linear(len(names), _NETWORKS * _HIDDEN), torch.nn.Linear(_NETWORKS * _HIDDEN, 2)
    optimizer = torch.optim.AdamW([*hidden.parameters(), *output.parameters()], weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=_STEPS, pct_start=0.1)
    for rows in torch.randint(len(inputs), (_STEPS, _BATCH)):
        units = hidden(inputs[rows]).relu().unflatten(1, (_NETWORKS, _HIDDEN))
        log_odds = torch.einsum("bnh,onh->nbo", units, output.weight.unflatten(1, (_NETWORKS, _HIDDEN))) + output.bias
        targets, known = (
            answers[rows].clamp(min=0).expand_as(log_odds),
            (answers[rows] != UNKNOWN) * weights[rows, None],
        )
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(log_odds, targets, known).backward()
        optimizer.step()
        schedule.step()
    first = hidden.weight.T / scale[:, None]
    arrays = {"typical": typical, "hidden": first, "hidden_bias": hidden.bias - mean @ first}
    arrays |= {"output": output.weight.T / _NETWORKS, "output_bias": output.bias}
    return {"features": names} | {
        name: values.detach().double().numpy().round(3).tolist() for name, values in arrays.items()
    }


def write_weights(every: list[Examples]) -> None:
    names = sorted({name for own in every for name in own.features})
    of_graphs = [own for own in every if own.name.startswith(("duplicates", "extracted"))]
    networks = {
        "meaning": fitted(every, names),
        "spelling": fitted(every, [name for name in names if not name.endswith("meaning")]),
        "edges": fitted(of_graphs, [name for name in names if re.search(_OF_EDGES, name)]),
    }
    WEIGHTS.write_text(json.dumps(networks, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data folders")
    parser.add_argument("--wheels", type=Path, help="default: DATA/wheels")
    options = parser.parse_args()
    write_weights(list(all_examples(options.data, options.wheels or options.data / "wheels")))
