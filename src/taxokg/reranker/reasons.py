"""Why an answer scores as it does: the signals whose removal lowers it most, and the edges that they rest on."""

import numpy as np
import torch

from taxokg.arrays import Ints
from taxokg.kb.adjacency import oriented
from taxokg.kb.graph import IS_A, IS_A_NAME, KnowledgeBase
from taxokg.reranker import tally
from taxokg.reranker.judge import blended
from taxokg.reranker.profiles import FRONT
from taxokg.reranker.scorer import EvidenceScorer
from taxokg.reranker.sheets import Batch, Sheets, embedded, sheets_of, without
from taxokg.reranker.shortlist import OWN_COSINE, SHARED_NEIGHBOURS, SHARED_WORDS, Shortlists
from taxokg.scorer import Reason

_MOST_REASONS, _LEAST_WEIGHT = 3, 0.05
_ALIKE_FROM, _SHARED_FROM = 0.25, 0.5

# The families of signals behind each kind of reason, and its sentence.
_KINDS = (
    (("votes",), "{other} is like {given}, and {edges}."),
    (("loose votes",), "{other} is like {given}, and {edges}."),
    (("taxonomy",), "Relatives in the taxonomy: {edges}."),
    (("links",), "The two are linked already: {edges}."),
    (("paths",), "Such a path often implies it: {edges}."),
    (("fact rules",), "A fact in common: {edges}."),
    (("frequency",), "It is a common answer, as in: {edges}."),
    (("answers",), "It is like a known answer: {edges}."),
    (("wording",), "{given} and {answer} are alike in their words or meaning."),
    (("likeness",), "{given} and {answer} have neighbours in common."),
    (("embedding",), "The embedding model ranks it high."),
)
_SIGNALS = [[n for n, (_, family) in enumerate(tally.SIGNALS) if family in families] for families, _ in _KINDS]


def reasons(
    scorer: EvidenceScorer, batch: Batch, found: Shortlists, sheets: Sheets, answers: list[list[int]]
) -> list[list[list[Reason]]]:
    """For each question, the weightiest reasons for each of its `answers`, which are on its shortlist."""
    places = np.zeros((len(answers), max(map(len, answers))), np.int64)
    for row, own in enumerate(answers):
        places[row, : len(own)] = (found.candidates[row] == np.array(own)[:, None]).argmax(1)
    weights = _weights(scorer, sheets.at(torch.from_numpy(places)))
    return [
        [
            _reasons(scorer, batch.given[row], answer, weight, found.features[row, place], found.cited[row, place])
            for answer, place, weight in zip(own, places[row], weights[row], strict=False)
        ]
        for row, own in enumerate(answers)
    ]


def _one_sided(scorer: EvidenceScorer, edges: Ints, inverse: bool) -> list[list[Reason]]:
    (given, relations, answers), index = oriented(edges, inverse).T, scorer.index
    found_for: dict[int, list[list[Reason]]] = {}
    for rows, batch in scorer.batches(given, relations, inverse):
        found = index.shortlists(*batch, FRONT, answers[rows, None], citing=True)
        sheets = sheets_of(index, batch, found, embedded(scorer.embedding, index, batch))
        found_for.update(
            zip(rows.tolist(), reasons(scorer, batch, found, sheets, answers[rows, None].tolist()), strict=True)
        )
    return [found_for[row][0] for row in range(len(edges))]


def edge_reasons(scorer: EvidenceScorer, edges: Ints) -> list[list[Reason]]:
    """The reasons for whole edges: those from the head, and for a fact those from the tail too."""
    found, facts = _one_sided(scorer, edges, False), np.flatnonzero(edges[:, 1] != IS_A)
    for row, more in zip(facts, _one_sided(scorer, edges[facts], True), strict=True):
        both = found[row] + [new for new in more if all(sorted(new.edges) != sorted(old.edges) for old in found[row])]
        found[row] = sorted(both, key=lambda reason: -reason.weight)[:_MOST_REASONS]
    kb = scorer.index.kb
    return [
        [stated(kb, edge)] if known else own for edge, known, own in zip(edges, kb.states(edges), found, strict=True)
    ]


def stated(kb: KnowledgeBase, edge: Ints) -> Reason:
    return Reason("The knowledge base states it.", 0.0, [_ids(kb, edge)])


def _weights(scorer: EvidenceScorer, sheets: Sheets) -> np.ndarray:
    """Question x place x kind of reason."""
    variants = Sheets.joined([sheets, *(without(sheets, families) for families, _ in _KINDS)])
    scores = blended(scorer.judge.blends[1], scorer.judge.scores(variants), variants).unflatten(
        0, (len(_KINDS) + 1, -1)
    )
    return torch.movedim(scores[0] - scores[1:], 0, -1).numpy()


def _reasons(
    scorer: EvidenceScorer, given: int, answer: int, weights: np.ndarray, features: np.ndarray, cited: Ints
) -> list[Reason]:
    kb = scorer.index.kb
    found: list[Reason] = []
    labels, sums = kb.entities.labels, features[1 : 1 + tally.COUNT]
    # A network can also profit from a signal's absence, and then its sentence would be false.
    shares_words = scorer.index.text_embeddings.encoder is not None and features[SHARED_WORDS].max() >= _SHARED_FROM
    holds = {
        "wording": features[OWN_COSINE] >= _ALIKE_FROM or shares_words,
        "likeness": features[SHARED_NEIGHBOURS] > 0,
    }
    for kind in np.argsort(-weights, kind="stable"):
        if weights[kind] < _LEAST_WEIGHT or len(found) == _MOST_REASONS:
            break
        if not holds.get(_KINDS[kind][0][0], True):
            continue
        words, edges = {"given": f"“{labels[given]}”", "answer": f"“{labels[answer]}”"}, np.empty((0, 3), np.int64)
        if _SIGNALS[kind]:
            signal = _SIGNALS[kind][sums[_SIGNALS[kind]].argmax()]
            edges = scorer.index.tables.links.edges(cited[signal][cited[signal] >= 0])
            if not len(edges):
                continue
            other = edges[-1, 0] if edges[-1, 2] == answer else edges[-1, 2]
            words |= {"other": f"“{labels[other]}”", "edges": "; ".join(_said(kb, edge) for edge in edges)}
        ids = [_ids(kb, edge) for edge in edges]
        if not ids or all(ids != earlier.edges for earlier in found):
            found.append(Reason(_KINDS[kind][1].format_map(words), float(weights[kind]), ids))
    return found


def _said(kb: KnowledgeBase, edge: Ints) -> str:
    relation = "is under" if edge[1] == IS_A else kb.relations.labels[edge[1]]
    return f"“{kb.entities.labels[edge[0]]}” {relation} “{kb.entities.labels[edge[2]]}”"


def _ids(kb: KnowledgeBase, edge: Ints) -> tuple[str, str, str]:
    return kb.entities.ids[edge[0]], kb.relations.ids[edge[1]] or IS_A_NAME, kb.entities.ids[edge[2]]
