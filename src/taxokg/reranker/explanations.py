"""Why an answer scores as it does: the families whose removal lowers it most, in their own words."""

import numpy as np
import torch

from taxokg.arrays import Floats, Ints
from taxokg.reranker.batch import SHORTLIST, QueryBatch
from taxokg.reranker.feature_batch import COLUMNS, FeatureBatch
from taxokg.reranker.features import FAMILIES
from taxokg.reranker.ranker import Ranker
from taxokg.scorer import Reason

MOST_REASONS, _LEAST_WEIGHT = 3, 0.05
_MOST_EXPLAINED = 32  # answers at once, for each query
_EXPLAINED = [family for family in FAMILIES if family.explain]
_COLUMNS = [[COLUMNS.index(f"{family.name}: {column}") for column in family.columns] for family in _EXPLAINED]


def reasons(ranker: Ranker, batch: QueryBatch, features: FeatureBatch, places: Ints) -> list[list[list[Reason]]]:
    """For each query, the weightiest reasons for the candidates at its `places`. A place of -1 has none."""
    parts = torch.from_numpy(places).split(_MOST_EXPLAINED, 1)
    weights = np.concatenate([_weights(ranker, features, part) for part in parts], 1)
    candidates, values = features.candidates.numpy(), features.features.numpy()
    return [
        [
            _best_reasons(batch, row, int(candidates[row, place]), values[row, place], weight) if place >= 0 else []
            for place, weight in zip(places[row], weights[row], strict=True)
        ]
        for row in range(len(places))
    ]


def _weights(ranker: Ranker, features: FeatureBatch, places: torch.Tensor) -> Floats:
    """Query x place x family. Each variant of a candidate is scored as an extra one, which changes no other score."""
    rows, variants = torch.arange(len(places))[:, None], 1 + len(_EXPLAINED)
    masks = torch.ones(variants, len(COLUMNS))
    for variant, columns in enumerate(_COLUMNS, 1):
        masks[variant, columns] = 0
    extra = (features.features[rows, places][:, :, None] * masks).flatten(1, 2)
    widened = features._replace(
        candidates=torch.cat([features.candidates[:, :SHORTLIST], torch.zeros(extra.shape[:2], dtype=torch.long)], 1),
        features=torch.cat([features.features[:, :SHORTLIST], extra], 1),
        offsets=torch.cat([features.offsets[:, :SHORTLIST], torch.zeros(extra.shape[:2])], 1),
    )
    with torch.no_grad():
        scores = ranker(widened).scores[:, SHORTLIST:].unflatten(1, (places.shape[1], variants))
    return (scores[..., :1] - scores[..., 1:]).numpy()


def _best_reasons(batch: QueryBatch, row: int, candidate: int, values: Floats, weights: Floats) -> list[Reason]:
    found: list[Reason] = []
    for number in np.argsort(-weights, kind="stable"):
        if weights[number] < _LEAST_WEIGHT or len(found) == MOST_REASONS:
            break
        family = _EXPLAINED[number]
        own = dict(zip(family.columns, values[_COLUMNS[number]].tolist(), strict=True))
        # The ranker can also profit from evidence being absent, and then the family has nothing true to say.
        if family.explain and (explanation := family.explain(batch, row, candidate, own)):
            edges = batch.kb.edge_ids(explanation.edges)
            if not edges or all(edges != earlier.edges for earlier in found):
                found.append(Reason(explanation.text, round(float(weights[number]), 2), edges))
    return found
