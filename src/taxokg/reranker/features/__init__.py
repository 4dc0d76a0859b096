"""The feature families. To add one, write a module that defines `FAMILY`, and name it here."""

from importlib import import_module

from taxokg.reranker.family import Family

_MODULES = (
    "votes",
    "loose_votes",
    "relatives",
    "links",
    "paths",
    "fact_rules",
    "frequency",
    "answers",
    "similarity",
    "lexical",
    "hierarchy",
    "counts",
    "embedding",
)

FAMILIES: list[Family] = [import_module(f"{__name__}.{module}").FAMILY for module in _MODULES]
