"""PyTorch-BigGraph's jobs. It saves a checkpoint after each pass over a file; that time is left off its clock."""

import tempfile
import time
from collections.abc import Iterator

import numpy as np
import torch
from timing import Pace, Race, complex_scores, run, translation_scores
from torchbiggraph import train as library
from torchbiggraph.config import parse_config
from torchbiggraph.edgelist import EdgeList
from torchbiggraph.entitylist import EntityList
from torchbiggraph.graph_storages import EDGE_STORAGES, ENTITY_STORAGES, RELATION_TYPE_STORAGES
from torchbiggraph.model import make_model
from torchbiggraph.types import Side


def epochs(data: dict, operator: str, before_pass, **settings) -> Iterator[torch.nn.Module]:
    """Yields after each epoch. `before_pass` is called as its workers are about to start."""
    with tempfile.TemporaryDirectory() as folder:
        for storages, arguments in (
            (ENTITY_STORAGES, ("all", 0, data["entities"])),
            (RELATION_TYPE_STORAGES, (data["relations"],)),
        ):
            storages.make_instance(folder).save_count(*arguments)
        heads, relations, tails = torch.tensor(data["train"].T.copy())
        edges = EdgeList(EntityList.from_tensor(heads), EntityList.from_tensor(tails), relations)
        EDGE_STORAGES.make_instance(folder).save_edges(0, 0, edges)
        fixed = {
            "entity_path": folder,
            "edge_paths": [folder],
            "checkpoint_path": f"{folder}/model",
            "entities": {"all": {"num_partitions": 1}},
            "relations": [{"name": "all", "lhs": "all", "rhs": "all", "operator": operator}],
            "dynamic_relations": True,
            "global_emb": False,
            "comparator": "l2" if operator == "translation" else "dot",
            "loss_fn": "softmax",
            "num_epochs": 10**6,
            "eval_fraction": 0,
            "hogwild_delay": 0,
            "workers": torch.get_num_threads(),
        }
        config, split = parse_config(fixed | settings), library.split_almost_equally
        library.split_almost_equally = lambda *args, **named: before_pass() or split(*args, **named)
        model = make_model(config)
        for _ in library.train_and_report_stats(config, model):
            yield model


def training(data: dict, **settings) -> dict:
    pace = Pace(len(data["train"]))

    def resume() -> None:
        if pace.ticks:
            pace.ticks[:] = np.add(pace.ticks, time.perf_counter() - pace.ticks[-1])

    for _ in epochs(data, "diagonal", resume, **settings):
        pace()


def quality(data: dict, race: dict, operator: str, **settings) -> dict:
    clock = Race(data, **race)
    for model in epochs(data, operator, clock.start, **settings):
        entities = model.get_embeddings("all", Side.LHS).detach()
        tails, heads = model.lhs_operators[0], model.rhs_operators[0]
        if operator == "translation":
            clock.check(translation_scores(entities, tails.translations, heads.translations, 2))
        else:
            directions = (torch.complex(own.real, own.imag) for own in (tails, heads))
            clock.check(complex_scores(torch.complex(*entities.chunk(2, 1)), *directions))


if __name__ == "__main__":
    run(training, quality)
