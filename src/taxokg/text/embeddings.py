"""The phrase vectors of all the names of a knowledge base."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.vocabulary import Vocabulary
from taxokg.text.encoder import TextEncoder, on_grid, unit

_FEW_NAMES = 50  # the mean of so few says as much about them as about text in general
_MOST_OPAQUE = 0.9
_OPAQUE = re.compile(r"\S*\d\S*")


@dataclass(frozen=True, eq=False)
class TextEmbeddings:
    """Unit vectors, with what all names have in common taken out, on axes in the order of their variance."""

    entities: Floats
    relations: Floats
    frames: Floats  # for entities and for relations: the centre, then the axes
    encoder: TextEncoder | None  # None where names mean nothing

    @classmethod
    def of(cls, kb: KnowledgeBase, encoder: TextEncoder | None) -> TextEmbeddings:
        raw = [_read(names, encoder) for names in (kb.entities, kb.relations)]
        frames = np.stack([_frame(vectors) for vectors in raw])
        return cls(_framed(raw[0], frames[0]), _framed(raw[1], frames[1]), frames, encoder)

    def read(self, names: Vocabulary, kind: int) -> Floats:
        """The vectors of any names, as entities (0) or as relations (1)."""
        return _framed(_read(names, self.encoder), self.frames[kind])

    def widened(self, kb: KnowledgeBase) -> TextEmbeddings:
        """For a knowledge base that starts with the same names."""

        def longer(old: Floats, names: Vocabulary, kind: int) -> Floats:
            new = np.arange(len(old), len(names))
            return np.concatenate([old, self.read(names.take(new), kind)]) if len(new) else old

        return replace(
            self, entities=longer(self.entities, kb.entities, 0), relations=longer(self.relations, kb.relations, 1)
        )

    def reread(self, entities: Vocabulary, changed: Ints) -> TextEmbeddings:
        """With new vectors for the entities whose text has changed."""
        vectors = self.entities.copy()
        if len(changed):
            vectors[changed] = self.read(entities.take(changed), 0)
        return replace(self, entities=vectors)


def names_have_meaning(kb: KnowledgeBase) -> bool:
    """False for ids such as Q42 or /m/06rf7."""
    return kb.has_text and sum(bool(_OPAQUE.fullmatch(text)) for text in texts(kb.entities)) < _MOST_OPAQUE * len(
        kb.entities
    )


def texts(names: Vocabulary) -> list[str]:
    """Each name's label, then its synonyms and its definition."""
    parts = zip(names.labels, names.synonyms, names.definitions, strict=True)
    return [", ".join(filter(None, (label, *synonyms, definition))) for label, synonyms, definition in parts]


def _read(names: Vocabulary, encoder: TextEncoder | None) -> Floats:
    """A label counts as much as the whole text, since a new term often comes with a label alone."""
    if encoder is None:
        return np.zeros((len(names), 1), np.float32)
    return unit(np.add(*np.split(encoder.vectors([*names.labels, *texts(names)]), 2), dtype=np.float32))


def _frame(vectors: Floats) -> Floats:
    centre = vectors.sum(0) / (len(vectors) + _FEW_NAMES)
    offsets = vectors - centre
    return np.vstack([centre, np.linalg.eigh(offsets.T @ offsets)[1].T[::-1]]).astype(np.float32)


def _framed(vectors: Floats, frame: Floats) -> Floats:
    return on_grid(unit((vectors - frame[0]) @ frame[1:].T.astype(np.float64)))
