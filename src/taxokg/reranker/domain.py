"""The out-of-domain score: how far a name without edges is about this knowledge base's subject at all.

The ranker only ever sees terms that belong. So a logistic regression tells the known names from names that do not:
ordinary words, and random letters. It reads a name's cosine with its nearest known names, and a ridge regression on
its vector. Where the two kinds cannot be told apart, as in a general knowledge base, it changes nothing.
"""

import string
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import expit

from taxokg.arrays import Bools, Floats, Ints, Reals
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.vocabulary import Vocabulary
from taxokg.reranker.batch import products
from taxokg.reranker.calibration import logistic_regression
from taxokg.scorer import SCORES_AT_ONCE
from taxokg.text.embeddings import TextEmbeddings

ORDINARY_WORDS, RANDOM_ENTITIES, RANDOM_RELATIONS = TESTS = range(3)
COEFFICIENTS = 3  # of the nearest names, of the ridge regression, and the bias
_ENTITIES, _RELATIONS = range(2)
_SAMPLE, _NEAREST = 256, 3
_ALPHABETS = (string.ascii_lowercase,) * 3 + ("bcdfghjklmnpqrstvwxz", string.ascii_lowercase + string.digits)
_RIDGE = 0.0075
_ODDS_OF_BELONGING = 3.0  # before the name is read
_STIFFNESS = np.array([0.003, 0.003, 0.001])
_MOST_FOREIGN_IN_GENERAL = 0.8  # with fewer ordinary words that look foreign, the knowledge base is a general one
_LEAST = 1e-3


def fit_domain_tests(kb: KnowledgeBase, text: TextEmbeddings, seed: int) -> Floats:
    """For each of TESTS, the weights of the ridge regression, and then the coefficients."""
    tests = np.zeros((len(TESTS), text.entities.shape[1] + COEFFICIENTS), np.float32)
    if text.encoder is None:
        return tests
    rng = np.random.default_rng(seed)
    ordinary = Vocabulary.of(Path(__file__).with_name("ordinary_words.txt").read_text("utf-8").splitlines())
    letters = Vocabulary.of(_random_phrase(_ALPHABETS[n % len(_ALPHABETS)], rng) for n in range(_SAMPLE))
    of_entities = kb.entities, text.entities, kb.degrees > 0, _ENTITIES
    of_relations = kb.relations, text.relations, kb.relation_counts > 0, _RELATIONS
    cases = (ordinary, *of_entities), (letters, *of_entities), (letters, *of_relations)
    for test, (outsiders, names, vectors, has_edges, kind) in enumerate(cases):
        known = np.flatnonzero(has_edges)
        if len(known) > 1:
            sampled = rng.permutation(len(known))[:_SAMPLE]
            # A new term often comes with its label alone.
            labels = Vocabulary(tuple(map(str, sampled)), names.take(known[sampled]).labels)
            tests[test] = _fit(vectors[known], sampled, text.read(labels, kind), text.read(outsiders, kind))
    return tests


def _random_phrase(alphabet: str, rng: np.random.Generator) -> str:
    return " ".join("".join(rng.choice(list(alphabet), rng.integers(4, 11))) for _ in range(rng.integers(1, 4)))


def _fit(known: Floats, sampled: Ints, members: Floats, outsiders: Floats) -> Floats:
    """`members` are the labels of `known[sampled]`. Each name is measured as if it had been left out."""
    # Some ordinary words do belong, as "sheep" does among animals.
    looks_foreign = _ridge(members, outsiders)[1][len(members) :] < 0
    outsiders = outsiders[looks_foreign] if looks_foreign.mean() > _MOST_FOREIGN_IN_GENERAL else outsiders
    line, left_out = _ridge(members, outsiders)
    names = np.vstack([members, outsiders])
    cosines, is_member = products(names, known), np.arange(len(names)) < len(members)
    cosines[np.arange(len(members)), sampled] = -1
    inputs = _inputs(names, cosines, line)
    inputs[:, 1] = left_out
    weights = np.where(is_member, 1, len(members) / len(outsiders))
    coefficients = logistic_regression(inputs, is_member, np.zeros(COEFFICIENTS), _STIFFNESS, weights)
    return np.concatenate([line, coefficients]).astype(np.float32)


def _ridge(members: Floats, outsiders: Floats) -> tuple[Floats, Reals]:
    """Weights that give members 1 and outsiders -1, and what each name gets from the weights fitted without it."""
    inputs = np.vstack([members, outsiders]).astype(np.float64)
    targets = np.repeat([1.0, -1.0], [len(members), len(outsiders)])
    weights = np.where(targets > 0, 1 / len(members), 1 / len(outsiders))
    inverse = np.linalg.inv((inputs.T * weights) @ inputs + _RIDGE * np.eye(inputs.shape[1]))
    line = inverse @ (inputs.T @ (weights * targets))
    leverages = weights * np.einsum("ij,ij->i", inputs @ inverse, inputs)
    return line.astype(np.float32), (inputs @ line - leverages * targets) / (1 - leverages)


def _inputs(vectors: Floats, cosines: Floats, line: Floats) -> np.ndarray:
    count = min(_NEAREST, max(cosines.shape[1] - 1, 1))
    nearest = np.partition(cosines, -count, 1)[:, -count:].mean(1)
    return np.column_stack([nearest, (vectors * line).sum(1), np.ones(len(vectors))])


class DomainScores:
    """For each name, from 0 for an outsider to 1. A name with edges has 1, and any other is tested when first met."""

    def __init__(self, test: Floats, vectors: Floats, has_edges: Bools) -> None:
        self._line, self._coefficients = test[:-COEFFICIENTS], test[-COEFFICIENTS:]
        self._vectors, self._has_edges = vectors, has_edges
        self._scores = np.where(has_edges | (not test.any() or not has_edges.any()), 1, np.nan).astype(np.float32)

    def __call__(self, names: Ints) -> Floats:
        new = np.unique(names[np.isnan(self._scores[names])])
        step = max(SCORES_AT_ONCE // len(self._vectors), 1)
        for start in range(0, len(new), step):
            own = self._vectors[new[start : start + step]]
            ratios = _inputs(own, products(own, self._known), self._line) @ self._coefficients
            chances = expit(ratios + np.log(_ODDS_OF_BELONGING)) / expit(np.log(_ODDS_OF_BELONGING))
            self._scores[new[start : start + step]] = chances.clip(_LEAST, 1)
        return self._scores[names]

    @cached_property
    def _known(self) -> Floats:
        return self._vectors[self._has_edges]
