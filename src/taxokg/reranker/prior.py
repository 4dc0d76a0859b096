"""The weights that every ranker starts from, fitted on many taxonomies by `scripts/fit_prior.py`.

They are what lets a small knowledge base have sound probabilities. Columns are matched by name, and one that the
prior lacks starts with no weight, so adding a feature needs no new prior.
"""

import json
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file

from taxokg.reranker.feature_batch import COLUMNS, QUERY_COLUMNS
from taxokg.reranker.ranker import Ranker

FILE = Path(__file__).with_name("prior.safetensors")
_INPUTS = {"linear.weight": COLUMNS, "first.weight": COLUMNS, "query.weight": QUERY_COLUMNS}


def prior_ranker() -> Ranker:
    ranker = Ranker()
    weights = ranker.state_dict()
    with safe_open(FILE, "pt") as file:
        for name in file.keys():  # noqa: SIM118 (the file is not a dict)
            values = file.get_tensor(name)
            if name in _INPUTS:
                by_column = dict(zip(json.loads(file.metadata()[name]), values.T, strict=True))
                unknown = values.new_zeros(len(values))
                values = torch.stack([by_column.get(column, unknown) for column in _INPUTS[name]], 1)
            weights[name].copy_(values)
    return ranker


def save_prior(ranker: Ranker) -> None:
    """Without the weights of single relations, which mean nothing in another knowledge base."""
    weights = {name: values.half() for name, values in ranker.state_dict().items() if not name.startswith("relation")}
    save_file(weights, FILE, {name: json.dumps(columns) for name, columns in _INPUTS.items()})
