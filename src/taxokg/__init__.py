"""Complete a taxonomy and a knowledge graph together, for terms never seen before too."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from taxokg.config import Config
    from taxokg.errors import InputError
    from taxokg.formats.loading import load
    from taxokg.formats.operations import convert, inspect, split
    from taxokg.kb.graph import Dataset, KnowledgeBase
    from taxokg.metagraph.operations import build_metagraph, similar
    from taxokg.model import Model
    from taxokg.review.exporting import export
    from taxokg.review.server.app import serve
    from taxokg.review.updating import update
    from taxokg.tasks.complete import complete
    from taxokg.tasks.duplicates import deduplicate
    from taxokg.tasks.evaluate import evaluate
    from taxokg.tasks.match import align, match
    from taxokg.train import train

__all__ = [
    "Config",
    "Dataset",
    "InputError",
    "KnowledgeBase",
    "Model",
    "align",
    "build_metagraph",
    "complete",
    "convert",
    "deduplicate",
    "evaluate",
    "export",
    "inspect",
    "load",
    "match",
    "serve",
    "similar",
    "split",
    "train",
    "update",
]

# Each name is imported on first use, so that the command line starts without PyTorch.
_HOMES = {
    "Config": "config",
    "Dataset": "kb.graph",
    "InputError": "errors",
    "KnowledgeBase": "kb.graph",
    "Model": "model",
    "align": "tasks.match",
    "match": "tasks.match",
    "deduplicate": "tasks.duplicates",
    "build_metagraph": "metagraph.operations",
    "similar": "metagraph.operations",
    "complete": "tasks.complete",
    "export": "review.exporting",
    "serve": "review.server.app",
    "update": "review.updating",
    "convert": "formats.operations",
    "evaluate": "tasks.evaluate",
    "inspect": "formats.operations",
    "load": "formats.loading",
    "split": "formats.operations",
    "train": "train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'taxokg' has no attribute {name!r}")
    return getattr(import_module(f"taxokg.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


class _Package(ModuleType):
    """Importing the module `taxokg.train` would otherwise put it in the place of the function `taxokg.train`."""

    def __setattr__(self, name: str, value: Any) -> None:
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
