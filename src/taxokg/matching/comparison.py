"""Candidate pairs of terms, with their features, their probabilities and the reasons for them."""

from typing import Literal

import numpy as np
from scipy.special import expit

from taxokg.arrays import Bools, Ints, Reals
from taxokg.matching import network
from taxokg.matching.graph_features import Surroundings, graph_features
from taxokg.matching.network import SAME, Reading
from taxokg.matching.terms import PhraseVectors, Terms
from taxokg.matching.text_features import rival_features, text_features

# What is compared. Each use has base rates of its own, so the network is told.
Use = Literal["requests", "duplicates", "relations", "mapping"]

LIKELY = 0.5
_KNOWN_NAME, _LOOSE_NAME = 0.9, 0.15  # the least for a request that is an exact synonym, and another synonym
_INITIALS, _FEW_NAMES = 0.6, 1000
_UNRELATED_DEFINITIONS = 0.1
KEPT_APART = 0.1  # what remains of a probability where a rule says that two things differ


class Comparison:
    def __init__(
        self, use: Use, left: Terms, right: Terms, pairs: Ints, phrases: PhraseVectors, corpus: Terms | None = None
    ) -> None:
        self.left, self.right, self.pairs = left, right, pairs
        self.reading: Reading = "meaning" if phrases.has_meaning else "spelling"
        self.groups: tuple[Ints, Ints] | None = None  # by which the neighbours of each side were compared
        self.features, self.closest_names = text_features(left, right, pairs, phrases, corpus or right)
        # A request's answer must not depend on the other requests, so they are no rivals for a term.
        self.features |= rival_features(self.features, pairs, left is right, with_right=use != "requests")
        self.features[f"for_{use}"] = np.ones(len(pairs), np.float32)

    def look_at_edges(self, left: Surroundings, right: Surroundings) -> None:
        self.groups = left.groups, right.groups
        self.features |= graph_features(left, right, self.pairs)

    def probabilities(self, output: int = SAME) -> Reals:
        log_odds = network.shipped(self.reading).log_odds(self.features, np.arange(len(self.pairs)))
        probabilities = expit(log_odds[:, output].astype(np.float64))
        if output != SAME:
            return probabilities * np.where(self.objections()["names"], KEPT_APART, 1)
        probabilities = np.maximum(probabilities, _INITIALS * self._are_telling_initials())
        ruled_out = np.any(list(self.objections().values()), axis=0)
        return np.maximum(probabilities * np.where(ruled_out, KEPT_APART, 1), self._floors())

    def objections(self) -> dict[str, Bools]:
        """For each rule that keeps two terms apart, the pairs that it applies to."""
        has, reads_names = self._has, self.reading != "edges"
        return {
            "names": (has("clashing_numbers") | has("opposites") | has("one_negated"))
            & ~has("same_name")
            & reads_names,
            "inverses": has("inverse_wording") & ~has("neighbours_shared"),
            "unrelated": has("for_relations") & ~has("neighbours_shared") & ~has("word_in_common"),
            "definitions": self._are_defined_apart(),
            "scope": has("broad_or_narrow") & ~has("same_name"),
            "edges": has("linked") & ~has("alias") & ~has("same_core"),  # Uber makes Uber Eats
            "conflict": has("conflict"),
        }

    def _are_defined_apart(self) -> Bools:
        are_unrelated = self.features["definitions_meaning"] < _UNRELATED_DEFINITIONS
        return self._has("both_defined") & are_unrelated & (self.reading == "meaning")

    def _are_telling_initials(self) -> Bools:
        """Among at most a thousand plain names, three capitals are seldom another name's initials by chance."""
        is_small = self.left is self.right and len(self.left) <= _FEW_NAMES and self.reading != "edges"
        is_long = self.features["shorter_letters"] > np.log1p(2.5)
        is_plain = self._has("for_duplicates") & ~self._has("own_ids") & is_small
        return is_plain & is_long & self._has("acronym") & self._has("capitals")

    def _floors(self) -> Reals:
        """A request that has a name of just one term is that term, unless their definitions are about other things."""
        may_be = self._has("for_requests") & ~self._are_defined_apart()
        is_loose = self._has("related_synonym") | self._has("broad_or_narrow")
        return may_be * np.maximum(_KNOWN_NAME * self._has("left_rival_name"), _LOOSE_NAME * is_loose)

    def _has(self, feature: str) -> Bools:
        return self.features[feature] > 0 if feature in self.features else np.zeros(len(self.pairs), bool)


def at_most_one(probabilities: Reals, owners: Ints) -> Reals:
    """Scaled so that those of one owner sum to at most 1."""
    return probabilities / np.maximum(np.bincount(owners, probabilities), 1)[owners]
