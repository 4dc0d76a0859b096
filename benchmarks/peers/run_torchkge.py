"""TorchKGE's jobs. It leaves the training loop to its user, so it gets the softmax loss that suits the others."""

import time

import numpy as np
import torch
from timing import Pace, Race, complex_scores, run, translation_scores
from torchkge import KnowledgeGraph, LinkPredictionEvaluator, models
from torchkge.sampling import UniformNegativeSampler


def graph(data: dict, edges: np.ndarray, **known) -> KnowledgeGraph:
    columns = dict(zip(("heads", "relations", "tails"), torch.tensor(edges).T, strict=True))
    entities, relations = ({n: n for n in range(data[kind])} for kind in ("entities", "relations"))
    return KnowledgeGraph(kg=columns, ent2ix=entities, rel2ix=relations, **known)


def built(data: dict, model: str, dim: int, **settings) -> torch.nn.Module:
    return getattr(models, model)(dim, int(data["entities"]), int(data["relations"]), **settings)


def fit(
    data: dict, model, batch: int, negatives: int, rate: float, after_step, after_epoch, start=lambda: None
) -> None:
    sampler = UniformNegativeSampler(graph(data, data["train"]), n_neg=negatives)
    optimizer, edges = torch.optim.Adagrad(model.parameters(), rate, fused=True), torch.tensor(data["train"])
    start()
    while True:
        for rows in torch.randperm(len(edges)).split(batch):
            heads, relations, tails = edges[rows].T
            right, wrong = model(heads, tails, relations, *sampler.corrupt_batch(heads, tails, relations))
            scores = torch.cat([right[: len(rows)], wrong]).view(-1, len(rows))
            (-scores.log_softmax(0)[0].mean()).backward()
            optimizer.step()
            optimizer.zero_grad()
            after_step()
        after_epoch()


def training(data: dict, batch: int, negatives: int, **settings) -> dict:
    fit(data, built(data, **settings), batch, negatives, 0.1, Pace(batch), lambda: None)


def quality(data: dict, race: dict, batch: int, negatives: int, rate: float, **settings) -> dict:
    model, clock = built(data, **settings), Race(data, **race)

    def check() -> None:
        parts = model.get_embeddings()
        if isinstance(model, models.TransEModel):
            clock.check(translation_scores(*parts, -parts[1], int(settings["dissimilarity_type"][1])))
        else:
            entities, relations = torch.complex(*parts[:2]), torch.complex(*parts[2:])
            clock.check(complex_scores(entities, relations, relations.conj()))

    fit(data, model, batch, negatives, rate, lambda: None, check, clock.start)


@torch.no_grad()
def ranking(data: dict, triples: int, batch: int, **settings) -> dict:
    whole = graph(data, np.concatenate([data[split] for split in ("train", "valid", "test")]))
    known = {name: getattr(whole, name) for name in ("dict_of_heads", "dict_of_tails", "dict_of_rels")}
    evaluator = LinkPredictionEvaluator(built(data, **settings), graph(data, data["test"][:triples], **known))
    started = time.perf_counter()
    evaluator.evaluate(batch, verbose=False)
    return {"rate": 2 * triples / (time.perf_counter() - started)}


if __name__ == "__main__":
    run(training, quality, ranking)
