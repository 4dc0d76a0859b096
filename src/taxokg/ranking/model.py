"""A trained model, with the knowledge base that it answers about."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import numpy as numpy_files
from safetensors import torch as torch_files

from taxokg.errors import InputError
from taxokg.evaluation.protocol import Report
from taxokg.formats.loading import Data, load
from taxokg.formats.queries import read_names
from taxokg.kb.base import IS_A, KnowledgeBase
from taxokg.kb.names import Names
from taxokg.models.config import Config, checked
from taxokg.models.network import Network, NetworkScorer
from taxokg.models.scorer import Scorer
from taxokg.ranking.folder import read_folder, write_folder
from taxokg.ranking.naming import OPEN, Naming
from taxokg.ranking.queries import Ranker, Result, candidates_for

log = logging.getLogger("taxokg")


@dataclass(eq=False, repr=False)
class Model:
    """Get one from `train` or `Model.load`."""

    config: Config
    kb: KnowledgeBase
    network: Network | None  # None for the models that only count
    validation: Report | None = None
    history: list[dict[str, Any]] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"Model({self.config.model!r}, {self.kb!r})"

    def classify(
        self,
        terms: str | Iterable[str] | Path,
        *,
        top: int = 10,
        facts: Data = None,
        candidates: Iterable[str] | Path | None = None,
        include_known: bool = False,
    ) -> list[Result]:
        """Rank the concepts of each term. `facts` informs this call only; `candidates` replaces the known concepts."""
        naming, asked = self._naming(facts), _listed(terms)
        rows = [[naming.entity(term), IS_A, OPEN] for term in asked]
        return self._answer(naming, asked, rows, candidates, top, include_known)

    def predict(
        self,
        queries: Sequence[str] | Iterable[Sequence[str]],
        *,
        top: int = 10,
        facts: Data = None,
        candidates: Iterable[str] | Path | None = None,
        include_known: bool = False,
    ) -> list[Result]:
        """Rank what fills the "?" of each (head, relation, tail). A query without one is scored as it stands."""
        naming, given = self._naming(facts), _listed(queries)
        asked = [given] if given and np.ndim(given[0]) == 0 else given
        rows = [naming.row(query) for query in asked]
        return self._answer(naming, [tuple(query) for query in asked], rows, candidates, top, include_known)

    def scorer(self, kb: KnowledgeBase) -> Scorer:
        """Scores over `kb`, which must start with this model's names and may have more names and edges."""
        if kb is self.kb:
            return self._own_scorer
        return self._new_scorer(kb)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model's folder. It may replace a model, and nothing else."""
        kb = self.kb
        names = {
            "entities": {"ids": kb.entities.ids, "labels": kb.entities.labels},
            "relations": {"ids": kb.relations.ids, "labels": kb.relations.labels},
            "has_text": kb.has_text,
            "tokens": self.network.vocabulary if self.network else (),
        }
        files = {
            "names.json": json.dumps(names, ensure_ascii=False).encode(),
            "graph.safetensors": numpy_files.save({"edges": kb.edges.astype(np.int32)}),
        }
        if self.network:
            files["weights.safetensors"] = torch_files.save(self.network.state_dict())
        description = {"config": self.config.model_dump(), "validation": self.validation, "history": self.history}
        write_folder(Path(folder), description, files)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Model:
        description, files = read_folder(Path(folder))
        try:
            config, names = checked(description["config"]), json.loads(files["names.json"])
            entities, relations = (
                Names(tuple(names[kind]["ids"]), tuple(names[kind]["labels"])) for kind in ("entities", "relations")
            )
            edges = numpy_files.load(files["graph.safetensors"])["edges"].astype(np.int64)
            kb = KnowledgeBase(entities, relations, has_text=names["has_text"]).with_edges(edges)
            network = None
            if "weights.safetensors" in files:
                with torch.random.fork_rng(devices=[]):
                    network = Network(config, kb, tuple(names["tokens"]))
                network.load_state_dict(torch_files.load(files["weights.safetensors"]))
            return cls(config, kb, network, description["validation"], description["history"])
        except (KeyError, TypeError, RuntimeError, InputError) as error:
            raise InputError(
                f"{folder}: model.json does not fit the model. Restore the folder, or train again."
            ) from error

    @cached_property
    def _own_scorer(self) -> Scorer:
        return self._new_scorer(self.kb)

    def _new_scorer(self, kb: KnowledgeBase) -> Scorer:
        if self.network:
            return NetworkScorer(self.network, self.network.view(kb))
        from taxokg.models.counting import COUNTING

        return COUNTING[self.config.decoder](kb)

    def _naming(self, facts: Data) -> Naming:
        if facts is None:
            return Naming(self.kb, KnowledgeBase())
        if self.network and not self.config.layers:
            log.warning("%s has no graph layers: the facts given count as known, but move no score.", self.config.model)
        return Naming(self.kb, load(facts, find_is_a=not self.kb.keeps_is_a_as_fact).whole())

    def _answer(
        self,
        naming: Naming,
        queries: list[Any],
        rows: list[list[int]],
        candidates: Iterable[str] | Path | None,
        top: int,
        include_known: bool,
    ) -> list[Result]:
        if top < 1:
            raise InputError("top must be at least 1.")
        table = np.array(rows, np.int64).reshape(-1, 3)
        pools = candidates_for(table, naming, None if candidates is None else _listed(candidates))
        kb = naming.widened()
        return Ranker(self.kb, kb, self.scorer(kb), pools, top, include_known).results(queries, table)


def _listed(items: Any) -> list[Any]:
    """One text, a file's lines, the cells of a frame with one column, another frame's rows, or a collection."""
    if isinstance(items, str):
        return [items]
    if isinstance(items, Path):
        return read_names(items)
    if hasattr(items, "columns"):
        return [row[0] if len(row) == 1 else row for row in items.to_numpy().tolist()]
    return list(items)
