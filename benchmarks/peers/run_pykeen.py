"""PyKEEN's jobs."""

import time

import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import model_resolver
from pykeen.training import LCWATrainingLoop, SLCWATrainingLoop, TrainingCallback
from pykeen.triples import CoreTriplesFactory
from timing import Pace, Race, complex_scores, run, translation_scores


def built(data: dict, model: str, inverses: bool = False, **settings):
    triples = CoreTriplesFactory.create(
        torch.tensor(data["train"]), int(data["entities"]), int(data["relations"]), create_inverse_triples=inverses
    )
    return triples, model_resolver.make(model, triples_factory=triples, random_seed=0, **settings)


def fit(triples, model, callback: TrainingCallback, batch: int, negatives: int | None, rate: float = 0.1) -> None:
    """Without `negatives`, every entity is one."""
    optimizer = {"optimizer": "adagrad", "optimizer_kwargs": {"lr": rate}, "automatic_memory_optimization": False}
    if negatives:
        sampling = {"num_negs_per_pos": negatives}
        loop = SLCWATrainingLoop(model=model, triples_factory=triples, negative_sampler_kwargs=sampling, **optimizer)
    else:
        loop = LCWATrainingLoop(model=model, triples_factory=triples, **optimizer)
    loop.train(triples, num_epochs=10**6, batch_size=batch, callbacks=callback, use_tqdm=False, pin_memory=False)


def training(data: dict, batch: int, negatives: int, **settings) -> dict:
    triples, model = built(data, **settings)
    pace = Pace(batch / (1 + triples.create_inverse_triples))  # with inverses, each triple is in two rows

    class Tick(TrainingCallback):
        def post_batch(self, *_, **__) -> None:
            pace()

    fit(triples, model, Tick(), batch, negatives)


def quality(data: dict, race: dict, batch: int, negatives: int | None, rate: float, scale: float, **settings) -> dict:
    def start(values: torch.Tensor) -> torch.Tensor:
        return torch.nn.init.normal_(values, std=scale)

    triples, model = built(data, entity_initializer=start, relation_initializer=start, **settings)
    clock = Race(data, **race)

    class Check(TrainingCallback):
        def post_epoch(self, *_, **__) -> None:
            entities, links = (each[0](None) for each in (model.entity_representations, model.relation_representations))
            inverses = links.conj() if links.is_complex() else -links
            both = (links[::2], links[1::2]) if triples.create_inverse_triples else (links, inverses)
            clock.check(
                complex_scores(entities, *both) if links.is_complex() else translation_scores(entities, *both, 1)
            )

    fit(triples, model, Check(), batch, negatives, rate)


def ranking(data: dict, triples: int, batch: int, **settings) -> dict:
    model, asked = built(data, **settings)[1], torch.tensor(data["test"][:triples])
    known = [torch.tensor(data[split]) for split in ("train", "valid", "test")]
    started = time.perf_counter()
    RankBasedEvaluator().evaluate(model, asked, batch_size=batch, additional_filter_triples=known, use_tqdm=False)
    return {"rate": 2 * triples / (time.perf_counter() - started)}


if __name__ == "__main__":
    run(training, quality, ranking)
