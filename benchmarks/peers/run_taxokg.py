"""taxokg's jobs."""

import time

import numpy as np
import torch
from timing import Pace, Race, run

import taxokg
from taxokg.embedding.network import Network
from taxokg.embedding.presets import resolve
from taxokg.embedding.scoring import NetworkScorer
from taxokg.embedding.training.checkpoint import RunIdentity
from taxokg.embedding.training.plan import Stage
from taxokg.embedding.training.trainer import Trainer
from taxokg.kb.vocabulary import Vocabulary


def knowledge_base(data: dict, split: str) -> taxokg.KnowledgeBase:
    relations = Vocabulary.of(["", *map(str, range(data["relations"]))])  # relation 0 is the taxonomy
    names = taxokg.KnowledgeBase(Vocabulary.of(map(str, range(data["entities"]))), relations, has_text=False)
    return names.with_edges(data[split] + [0, 1, 0])


def fit(kb: taxokg.KnowledgeBase, settings: dict, after_step) -> None:
    """The library's loop, without validation of its own."""
    config = resolve(taxokg.Config(**settings, schedule="constant", device="cpu"), kb.has_text)
    network = Network(config, kb, ())
    stage = Stage("", network.view(kb), config, lambda *_: 2**62, 1)
    trainer = Trainer(network, RunIdentity(config, taxokg.Dataset(kb), kb), None, time.monotonic(), None)
    trainer.fit([stage], lambda *_: after_step(trainer.state.step, lambda: NetworkScorer(network, stage.view)))


def training(data: dict, **settings) -> dict:
    kb = knowledge_base(data, "train")
    fit(kb, settings, Pace(len(kb) / -(-len(kb) // settings["batch"])))


def quality(data: dict, race: dict, **settings) -> dict:
    kb, everyone = knowledge_base(data, "train"), np.arange(data["entities"])
    taxokg.train(kb.only(kb.edges[:2000]), epochs=1, **settings)  # loads the kernels, as the peers' imports do theirs
    clock = Race(data, **race)

    def after_step(step: int, scorer) -> None:
        if step % -(-len(kb) // settings["batch"]) == 0:
            own = scorer()
            clock.check(
                lambda anchors, relations, inverse: torch.from_numpy(
                    own.score_candidates(anchors.numpy(), relations.numpy() + 1, inverse, everyone)
                )
            )

    fit(kb, settings, after_step)


def ranking(data: dict, **settings) -> dict:
    parts = taxokg.Dataset(*(knowledge_base(data, split) for split in ("train", "valid", "test")))
    model = taxokg.train(parts, epochs=1, **settings)
    started = time.perf_counter()
    queries = taxokg.evaluate(model, parts)["facts"]["queries"]
    return {"rate": queries / (time.perf_counter() - started)}


if __name__ == "__main__":
    run(training, quality, ranking)
