"""A trained model, with the knowledge base that it answers about."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from taxokg.arrays import Floats
from taxokg.config import Config, checked
from taxokg.embedding.network import Network
from taxokg.embedding.scoring import NetworkScorer
from taxokg.errors import InputError
from taxokg.evaluation.protocol import Report
from taxokg.formats.folder import locked, read_folder, write_folder
from taxokg.formats.loading import Data, load
from taxokg.formats.requests import Request, Terms, listed, read_requests
from taxokg.formats.stored import kb_files, kb_from_files
from taxokg.kb.graph import IS_A, Dataset, KnowledgeBase
from taxokg.matching.matcher import Matcher
from taxokg.numbering import OPEN, Numbering
from taxokg.queries import Options, Result, Results, answer_queries, number_queries
from taxokg.request_terms import number_requests, same_terms
from taxokg.reranker.index import GraphIndex
from taxokg.reranker.scorer import Reranker, RerankerScorer
from taxokg.scorer import Scorer
from taxokg.storage import FORMAT_1_RERANKER, is_out_of_date, learned_files, learned_parts, stored_text_encoder
from taxokg.text.embeddings import texts

log = logging.getLogger("taxokg")


@dataclass(eq=False, repr=False)
class Model:
    """Get one from `train` or `Model.load`."""

    config: Config
    kb: KnowledgeBase
    network: Network | None  # None for the models that only count
    reranker: Reranker | None = None  # of the default model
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
        numbering, numbers = number_requests(self.kb, requests, self.read_facts(facts), forgiving=True)
        blanks = [Result(each.key, request=each) if isinstance(each, Request) else Result("") for each in requests]
        rows = [number if isinstance(number, InputError) else [number, IS_A, OPEN] for number in numbers]
        matches = {} if leaves else same_terms(self.matcher, numbering.widened(), numbers)
        options = Options(top, None if candidates is None else listed(candidates), include_known, leaves, matches)
        return answer_queries(self.kb, self.scorer, numbering, list(zip(blanks, rows, strict=True)), options)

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
        numbering = Numbering(self.kb, self.read_facts(facts))
        options = Options(top, None if candidates is None else listed(candidates), include_known)
        return answer_queries(self.kb, self.scorer, numbering, number_queries(numbering, listed(queries)), options)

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
        return self._own_scorer.widened(kb) if kb.edges is self.kb.edges else self._new_scorer(kb)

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
        write_folder(Path(folder), self._description(), kb_files(self.kb) | learned_files(self.network, self.reranker))

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Model:
        """A default model that was saved with other features is fitted again, once, from its own knowledge base."""
        description, files = read_folder(Path(folder))
        try:
            config, kb = checked(description["config"]), kb_from_files(files)
            if not is_out_of_date(config, files):
                network, reranker = learned_parts(config, kb, files)
                return cls(config, kb, network, reranker, description["validation"], description["history"])
        except (KeyError, TypeError, RuntimeError, InputError) as error:
            raise InputError(
                f"{folder}: model.json does not fit the model. Restore the folder, or train again."
            ) from error
        return _refitted(Path(folder), config, kb, files)

    def _description(self) -> dict[str, Any]:
        return {"config": self.config.model_dump(), "validation": self.validation, "history": self.history}

    @cached_property
    def matcher(self) -> Matcher:
        """Tells whether a name is one that the knowledge base has already."""
        return Matcher(self.kb, embeddings=self.network.text_embeddings if self.network else None)

    @cached_property
    def _own_scorer(self) -> Scorer:
        return self._new_scorer(self.kb)

    def _new_scorer(self, kb: KnowledgeBase) -> Scorer:
        if self.network is None:
            from taxokg.embedding.counting import COUNTING

            return COUNTING[self.config.decoder](kb)
        embedding = NetworkScorer(self.network, self.network.view(kb))
        if self.reranker is None:
            return embedding
        assert embedding.view.text_embeddings is not None
        return RerankerScorer(GraphIndex.of(kb, embedding.view.text_embeddings, embedding), self.reranker)


def _refitted(folder: Path, config: Config, kb: KnowledgeBase, files: dict[str, bytes]) -> Model:
    """The embedding model is fitted again too, since the ranker needs edges that it has not seen."""
    from taxokg.embedding.training.run import Job
    from taxokg.train import fit_default

    log.warning("%s was saved with other features, so it is being fitted again from its knowledge base.", folder)
    config = config.model_copy(update={"device": "cpu"})
    model = fit_default(config, stored_text_encoder(files), Dataset(kb), Job(time.monotonic()))
    assert model is not None
    try:
        with locked(folder):
            if read_folder(folder)[1] == files:  # else another process has saved a model meanwhile
                kept = {name: content for name, content in files.items() if name != FORMAT_1_RERANKER}
                write_folder(folder, model._description(), kept | learned_files(model.network, model.reranker))
    except OSError as error:
        log.warning("%s cannot be written (%s), so it will be fitted again next time too.", folder, error.strerror)
    return model
