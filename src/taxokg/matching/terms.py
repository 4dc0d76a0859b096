"""One side of a comparison: its terms' names, and what their synonyms and their hierarchy say about words."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, combinations, islice, pairwise

import numpy as np
from scipy.sparse import csr_array

from taxokg.arrays import Bools, Floats, Ints
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.vocabulary import Vocabulary
from taxokg.matching.names import Name, parse
from taxokg.text.encoder import TextEncoder

_MOST_NAMES = 24  # of one term, that are compared by meaning. All count for equality
_MOST_EXAMPLES = 40_000
_MOST_DIFFERING_WORDS = 4
_DEFINITION_WORDS = 32
_PAIRS_AT_ONCE = 20_000
_UNRELATED = ("granite", "tax law", "violin", "kidney stone", "Portugal", "sorting algorithm")

Words = frozenset[str]


class Terms:
    """The entities of a knowledge base, or its relations, with their names parsed. A term's first name is its label."""

    def __init__(self, kb: KnowledgeBase, of_relations: bool = False) -> None:
        self.kb, self.of_relations = kb, of_relations
        self.vocabulary: Vocabulary = kb.relations if of_relations else kb.entities
        self.details = self.vocabulary.all_details
        self.names_of = [
            [parse(text, of_relations) for text in (label, *details.exact_synonyms)]
            for label, details in zip(self.vocabulary.labels, self.details, strict=True)
        ]
        self.labels = [own[0] for own in self.names_of]
        self.names = [name for own in self.names_of for name in own[:_MOST_NAMES]]
        self.name_counts = np.array([min(len(own), _MOST_NAMES) for own in self.names_of], np.int64)
        self.first_names = np.cumsum(self.name_counts) - self.name_counts
        self._profiles: dict[int, Profile] = {}

    def __len__(self) -> int:
        return len(self.vocabulary)

    @cached_property
    def in_use(self) -> Bools:
        """False for what cannot be matched: obsolete terms, and among relations is-a and those without an edge."""
        in_use = np.array([not details.obsolete for details in self.details], bool)
        if self.of_relations:
            in_use &= np.bincount(self.kb.facts[:, 1], minlength=len(self)) > 0
        return in_use

    def profile(self, term: int) -> Profile:
        if term not in self._profiles:
            self._profiles[term] = Profile(self, term)
        return self._profiles[term]

    def loose_names(self, term: int, scopes: tuple[str, ...] = ("related", "broad", "narrow")) -> list[Name]:
        """Its synonyms that are not exact."""
        details = self.details[term]
        if not details.scopes:
            return []
        return [parse(text, self.of_relations) for text, scope in details.scoped_synonyms if scope in scopes]

    def edges_at(self, term: int) -> Ints:
        """The edges that an entity is an end of, or that have a relation."""
        rows = self._edge_rows
        return self.kb.edges[rows.indices[rows.indptr[term] : rows.indptr[term + 1]]]

    @cached_property
    def _edge_rows(self) -> csr_array:
        terms = self.kb.edges[:, [1] if self.of_relations else [0, 2]]
        rows = np.repeat(np.arange(len(terms)), terms.shape[1])
        return csr_array((np.ones(len(rows), bool), (terms.ravel(), rows)), (len(self), len(terms)))

    @cached_property
    def word_counts(self) -> Counter[str]:
        """How many names have each word."""
        return Counter(chain.from_iterable(name.word_set for name in self.names))

    @cached_property
    def key_counts(self) -> Counter[str]:
        """How many terms go by each name."""
        return Counter(chain.from_iterable({name.key for name in own} for own in self.names_of))

    def rarity(self, word: str) -> float:
        """Inverse document frequency, from 1 for an unseen word towards 0."""
        return 1 - math.log1p(self.word_counts[word]) / math.log(len(self.names) + 100)

    @cached_property
    def substitutions(self) -> Substitutions:
        synonyms = (pair for own in self.names_of for pair in combinations(own[:6], 2))
        return Substitutions(islice(synonyms, _MOST_EXAMPLES), islice(self._relatives(), _MOST_EXAMPLES))

    def _relatives(self) -> Iterator[tuple[Name, Name]]:
        """Labels that are close and yet name two things: a child and its parent, and siblings that sort together."""
        children = defaultdict(list)
        for child, _, parent in [] if self.of_relations else self.kb.taxonomy.tolist():
            children[parent].append(self.labels[child])
        for parent, siblings in children.items():
            yield from ((child, self.labels[parent]) for child in siblings)
            yield from pairwise(sorted(siblings, key=lambda name: name.words))
            if len(siblings) > 2:
                yield from pairwise(sorted(siblings, key=lambda name: name.words[::-1]))


class Profile:
    """All the text of one term, as sets."""

    def __init__(self, terms: Terms, term: int) -> None:
        names = terms.names_of[term]
        self.label = names[0]
        self.keys = {name.key for name in names}
        self.related_keys = {name.key for name in terms.loose_names(term, ("related",))}
        self.broad_or_narrow_keys = {name.key for name in terms.loose_names(term, ("broad", "narrow"))}
        self.words = names[0].word_set.union(*(name.word_set for name in names[1:]))
        self.definition = " ".join(terms.details[term].definition.split()[:_DEFINITION_WORDS])
        words = parse(self.definition).words if self.definition else ()
        self.definition_words = frozenset(words)
        self.genus = frozenset(words[:5])  # "A berry fruit with ..." names the parent, not the term


class Substitutions:
    """Counts of how synonyms differ, and of how the labels of distinct terms differ.

    Where synonyms often swap "high" for "increased", other names that do so are likely one thing too.
    """

    def __init__(self, synonyms: Iterator[tuple[Name, Name]], distinct: Iterator[tuple[Name, Name]]) -> None:
        self.same: Counter[frozenset[Words]] = Counter()
        self.apart: Counter[frozenset[Words]] = Counter()
        self.kept: Counter[str] = Counter()
        for first, second in synonyms:
            self.kept.update(first.word_set & second.word_set)
            self._count(self.same, first, second)
        for first, second in distinct:
            self._count(self.apart, first, second)
        self.changed, self.telling = self._by_word(self.same), self._by_word(self.apart)

    @staticmethod
    def _count(counts: Counter[frozenset[Words]], first: Name, second: Name) -> None:
        if 0 < len(first.word_set ^ second.word_set) <= _MOST_DIFFERING_WORDS:
            counts[frozenset((first.word_set - second.word_set, second.word_set - first.word_set))] += 1

    @staticmethod
    def _by_word(counts: Counter[frozenset[Words]]) -> Counter[str]:
        by_word: Counter[str] = Counter()
        for difference, count in counts.items():
            for word in chain(*difference):
                by_word[word] += count
        return by_word

    @cached_property
    def replacements(self) -> dict[str, set[str]]:
        """For each word, those that a synonym has in its place, and "" if a synonym simply leaves it out."""
        found: dict[str, set[str]] = defaultdict(set)
        for first, second in self.same:
            if len(first) + len(second) <= 3:
                for own, other in ((first, second), (second, first)):
                    for word in own:
                        found[word].update(other or [""])
        return dict(found)


class PhraseVectors:
    """The vectors of phrases, each encoded once, when it is first needed. Row 0 is the empty phrase, all zeros."""

    def __init__(self, encoder: TextEncoder | None) -> None:
        self.encoder = encoder or TextEncoder()
        self.has_meaning = bool(self.encoder.archive)  # else the vectors hold spelling alone
        unrelated = self.encoder.vectors(_UNRELATED).astype(np.float32)
        # Text models differ in how alike they find unrelated phrases, so that is taken as zero.
        self._floor = float((unrelated @ unrelated.T)[np.triu_indices(len(unrelated), 1)].mean())
        self.table = np.zeros((1, unrelated.shape[1]), np.float32)
        self._rows = {"": 0}

    def rows(self, phrases: Sequence[str]) -> Ints:
        if new := [phrase for phrase in dict.fromkeys(phrases) if phrase not in self._rows]:
            self.table = np.concatenate([self.table, self.encoder.vectors(new)], dtype=np.float32)
            self._rows.update(zip(new, range(len(self.table) - len(new), len(self.table)), strict=True))
        return np.array([self._rows[phrase] for phrase in phrases], np.int64)

    def of(self, phrases: Sequence[str]) -> Floats:
        rows = self.rows(phrases)
        return self.table[rows]

    def cosines(self, first_rows: Ints, second_rows: Ints) -> Floats:
        return self.rescaled(paired_products(self.table, first_rows, self.table, second_rows))

    def rescaled(self, cosines: Floats) -> Floats:
        return np.maximum((cosines - self._floor) / (1 - self._floor), 0, dtype=np.float32)


def paired_products(first: Floats, first_rows: Ints, second: Floats, second_rows: Ints) -> Floats:
    products = np.empty(len(first_rows), np.float32)
    for start in range(0, len(products), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        products[part] = np.einsum("ij,ij->i", first[first_rows[part]], second[second_rows[part]])
    return products
