"""Whether a name without edges means anything, as far as this knowledge base can tell."""

import string
from functools import cached_property

import numpy as np
import torch
from scipy.special import expit

from taxokg.arrays import Bools, Floats, Ints
from taxokg.kb.vocabulary import Vocabulary
from taxokg.scorer import SCORES_AT_ONCE
from taxokg.text.embeddings import TextEmbeddings

_SAMPLE = 256
_ALPHABETS = (string.ascii_lowercase,) * 3 + ("bcdfghjklmnpqrstvwxz", string.ascii_lowercase + string.digits)
# On a scale where the knowledge base's own names average 0 and random letters 1:
_THRESHOLD, _SOFTNESS = 0.52, 0.06


def nonsense_tests(text_embeddings: TextEmbeddings, seed: int) -> Floats:
    """For entities and for relations: the mean vector of random letters, then how strange real names and those are."""
    rng = np.random.default_rng(seed)

    def phrase(alphabet: str) -> str:
        return " ".join("".join(rng.choice(list(alphabet), rng.integers(4, 11))) for _ in range(rng.integers(1, 4)))

    letters, tests = Vocabulary.of(phrase(_ALPHABETS[n % len(_ALPHABETS)]) for n in range(_SAMPLE)), []
    for kind, known in enumerate((text_embeddings.entities, text_embeddings.relations)):
        noise, own = text_embeddings.read(letters, kind), rng.permutation(len(known))[:_SAMPLE]
        cosines = known[own] @ known.T
        cosines[np.arange(len(own)), own] = 0
        centre = noise.mean(0)
        real, random = _strangeness(known[own], cosines, centre), _strangeness(noise, noise @ known.T, centre)
        tests.append([*centre, real.mean(), random.mean()])
    return np.array(tests, np.float32)


class Senses:
    """For each name, from 0 for nonsense to 1. A name with edges has 1, and any other is tested when first met."""

    def __init__(self, test: Floats, vectors: Floats, has_edges: Bools) -> None:
        self.centre, self.real, self.random, self.vectors, self.has_edges = test[:-2], *test[-2:], vectors, has_edges
        self.chances = np.where(has_edges | (self.random <= self.real), 1, np.nan).astype(np.float32)

    def __call__(self, names: Ints) -> Floats:
        new = np.unique(names[np.isnan(self.chances[names])])
        step = max(SCORES_AT_ONCE // max(len(self._known), 1), 1) if len(new) else 1
        for start in range(0, len(new), step):
            own = self.vectors[new[start : start + step]]
            cosines = (torch.from_numpy(own) @ self._known.T).numpy()
            strangeness = (_strangeness(own, cosines, self.centre) - self.real) / (self.random - self.real)
            self.chances[new[start : start + step]] = np.maximum(expit((_THRESHOLD - strangeness) / _SOFTNESS), 1e-3)
        return self.chances[names]

    @cached_property
    def _known(self) -> torch.Tensor:
        return torch.from_numpy(self.vectors[self.has_edges])


def _strangeness(vectors: Floats, cosines: Floats, centre: Floats) -> Floats:
    """High for a vector near random letters and far from every known name."""
    return 2 * vectors @ centre - cosines.max(1, initial=0)
