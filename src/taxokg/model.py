"""A trained model, with the knowledge base that it answers about."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from taxokg.arrays import Floats
from taxokg.config import Config, checked
from taxokg.embedding.network import Network, NetworkScorer
from taxokg.errors import InputError
from taxokg.evaluation.protocol import Report
from taxokg.formats.folder import read_folder, write_folder
from taxokg.formats.loading import Data, load
from taxokg.formats.queries import Request, Terms, listed, read_requests
from taxokg.formats.stored import kb_files, kb_from_files
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.naming import OPEN, Naming
from taxokg.queries import Options, Result, Results, answer_queries, number_queries
from taxokg.requests import number_requests
from taxokg.reranker.index import Index
from taxokg.reranker.judge import Judge
from taxokg.reranker.scorer import EvidenceScorer
from taxokg.scorer import Scorer
from taxokg.storage import learned_files, learned_parts
from taxokg.text.embeddings import texts

log = logging.getLogger("taxokg")


@dataclass(eq=False, repr=False)
class Model:
    """Get one from `train` or `Model.load`."""

    config: Config
    kb: KnowledgeBase
    network: Network | None  # None for the models that only count
    judge: Judge | None = None  # of the models that weigh evidence
    validation: Report | None = None
    history: list[dict[str, Any]] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"Model({self.config.model!r}, {self.kb!r})"

    def classify(
        self,
        terms: Terms,
        *,
        top: int = 10,
        facts: Data = None,
        candidates: Iterable[str] | Path | None = None,
        include_known: bool = False,
        leaves: bool = False,
    ) -> Results:
        """Rank the parents of each term. `facts` informs this call only. `candidates` or `leaves` limit the answers."""
        requests = read_requests(terms)
        naming, numbers = number_requests(self.kb, requests, self.read_facts(facts), forgiving=True)
        blanks = [Result(each.key, request=each) if isinstance(each, Request) else Result("") for each in requests]
        rows = [number if isinstance(number, InputError) else [number, IS_A, OPEN] for number in numbers]
        options = Options(top, None if candidates is None else listed(candidates), include_known, leaves)
        return answer_queries(self.kb, self.scorer, naming, list(zip(blanks, rows, strict=True)), options)

    def predict(
        self,
        queries: Sequence[str] | Iterable[Sequence[str]],
        *,
        top: int = 10,
        facts: Data = None,
        candidates: Iterable[str] | Path | None = None,
        include_known: bool = False,
    ) -> Results:
        """Rank what fills the "?" of each (head, relation, tail). A query without one is scored as it stands."""
        naming = Naming(self.kb, self.read_facts(facts))
        options = Options(top, None if candidates is None else listed(candidates), include_known)
        return answer_queries(self.kb, self.scorer, naming, number_queries(naming, listed(queries)), options)

    def read_facts(self, facts: Data) -> KnowledgeBase:
        """The further edges and text that one call is given."""
        if facts is None:
            return KnowledgeBase()
        if self.network and not (self.config.layers or self.config.evidence):
            log.warning("%s has no graph layers: the facts given count as known, but move no score.", self.config.model)
        return load(facts, find_is_a=not self.kb.keeps_is_a_as_fact).whole()

    def scorer(self, kb: KnowledgeBase) -> Scorer:
        """Scores over `kb`, which must start with this model's names and may have more names and edges."""
        if kb is self.kb:
            return self._own_scorer
        return self._new_scorer(kb, self._own_scorer if kb.edges is self.kb.edges else None)

    def updated(self, kb: KnowledgeBase) -> Model:
        """The model for `kb`, which starts with this one's names. Nothing is trained: new edges are evidence."""
        if self.network is None:
            return replace(self, kb=kb)
        if text_embeddings := self.network.text_embeddings:
            pairs = enumerate(zip(texts(self.kb.entities), texts(kb.entities), strict=False))
            changed = np.array([number for number, (old, new) in pairs if old != new], np.int64)
            text_embeddings = text_embeddings.widened(kb).reread(kb.entities, changed)
        return replace(self, kb=kb, network=self.network.widened(kb, text_embeddings))

    def vectors(self) -> Floats:
        """The embedding of each entity, in the order of `kb.entities`."""
        if self.network is None:
            raise InputError(f"The model {self.config.model} only counts, so it has no vectors.")
        view, everyone = self.network.eval().view(self.kb), np.arange(len(self.kb.entities))
        return self.network.encode_all(view, everyone, lambda vectors: vectors).numpy()

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model's folder. It may replace a model, and nothing else."""
        description = {"config": self.config.model_dump(), "validation": self.validation, "history": self.history}
        write_folder(Path(folder), description, kb_files(self.kb) | learned_files(self.network, self.judge))

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Model:
        description, files = read_folder(Path(folder))
        try:
            config, kb = checked(description["config"]), kb_from_files(files)
            return cls(config, kb, *learned_parts(config, kb, files), description["validation"], description["history"])
        except (KeyError, TypeError, RuntimeError, InputError) as error:
            raise InputError(
                f"{folder}: model.json does not fit the model. Restore the folder, or train again."
            ) from error

    @cached_property
    def _own_scorer(self) -> Scorer:
        return self._new_scorer(self.kb, None)

    def _new_scorer(self, kb: KnowledgeBase, earlier: Scorer | None) -> Scorer:
        """`earlier` is a scorer for the same edges among fewer names."""
        if self.network is None:
            from taxokg.embedding.counting import COUNTING

            return COUNTING[self.config.decoder](kb)
        view = self.network.view(kb)
        if self.judge is None or view.text_embeddings is None:
            return NetworkScorer(self.network, view, earlier if isinstance(earlier, NetworkScorer) else None)
        if not isinstance(earlier, EvidenceScorer):
            return EvidenceScorer(Index.of(kb, view.text_embeddings), NetworkScorer(self.network, view), self.judge)
        embedding = NetworkScorer(self.network, view, earlier.embedding)
        return EvidenceScorer(earlier.index.widened(kb, view.text_embeddings), embedding, self.judge)
