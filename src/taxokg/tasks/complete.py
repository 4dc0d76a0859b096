"""`complete`: suggestions as a list, and as a file."""

import gzip
import logging
import os
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from taxokg.errors import InputError
from taxokg.formats.files import is_gzipped
from taxokg.formats.loading import Data, load
from taxokg.formats.output import write_file
from taxokg.formats.queries import read_names
from taxokg.formats.tables.headers import TRIPLE
from taxokg.formats.tables.writing import TABLES, table_bytes
from taxokg.formats.text import MOST_CHARACTERS, tidied_name
from taxokg.kb.edited import EditedKB
from taxokg.model import Model
from taxokg.review.exporting import require_new
from taxokg.review.workspace import Folder, Workspace
from taxokg.tasks.place import Placer
from taxokg.tasks.suggestions import Finder, Kind, Suggestion, Wanted

log = logging.getLogger("taxokg")

_COUNT, _PARENTS = 1000, 3


def complete(
    model: Folder | Model,
    output: str | os.PathLike[str] | None = None,
    *,
    kind: Kind = "missing",
    count: int | None = None,
    min_probability: float = 0,
    relations: str | Iterable[str] = (),
    under: str | None = None,
    terms: str | Iterable[str] | Path | None = None,
    facts: Data = None,
) -> list[Suggestion]:
    """The best `count` suggestions (1,000), or with `terms` the best `count` parents (3) of each term.

    `output` names a new table to write them to. Decisions are kept in a model's folder, so give the folder: a
    `Model` in memory has none.
    """
    relations = (relations,) if isinstance(relations, str) else tuple(relations)
    if (count is not None and count < 1) or not 0 <= min_probability <= 1:
        raise InputError("The count must be at least 1, and the least probability from 0 to 1.")
    if terms is not None and (relations or kind not in ("missing", "parents")):
        raise InputError("A list of terms is given parents only. Leave out the kind and the relations.")
    if output is not None:
        require_new(Path(output), TABLES)
    model, edited = (model, EditedKB(model.kb)) if isinstance(model, Model) else Workspace(model).state()
    facts = loaded_facts(edited, facts, terms)
    if terms is None:
        found = Finder(model).find(edited, Wanted(kind, relations, under), count or _COUNT, min_probability)
    else:
        asked = listed_terms(edited, terms)
        parents = list(Placer(model, facts).place(edited, asked, count or _PARENTS, under, min_probability))
        if unplaced := [term for term, each in zip(asked, parents, strict=True) if not each]:
            log.warning("No parent to suggest for %d of the terms, such as %r.", len(unplaced), unplaced[0])
        found = [suggestion for each in parents for suggestion in each]
    if output is not None:
        content = table_bytes({"suggestions": _table(found)}, Path(output))
        write_file(Path(output), gzip.compress(content) if is_gzipped(Path(output)) else content)
    return found


def listed_terms(edited: EditedKB, terms: str | Iterable[str] | Path) -> list[str]:
    """The ids of the distinct terms in a file or a collection."""
    given = read_names(terms) if isinstance(terms, Path) else [terms] if isinstance(terms, str) else list(terms)
    if not given:
        raise InputError("The list of terms is empty. Give one term a line.")
    if not len(edited.source.taxonomy):
        raise InputError("This model has no taxonomy to place terms in.")
    return list(dict.fromkeys(edited.resolver.find(name) or name for name in map(tidied_name, given)))


def loaded_facts(edited: EditedKB, facts: Data, terms: object) -> Data:
    if facts is not None and terms is None:
        raise InputError("Facts describe the terms to place, so give --terms too. To keep facts, use `taxokg update`.")
    return None if facts is None else load(facts, find_is_a=not edited.source.keeps_is_a_as_fact)


def _table(suggestions: list[Suggestion]) -> pl.DataFrame:
    rows = [
        (
            *each.edge,
            each.probability,
            each.head.label,
            each.relation.label,
            each.tail.label,
            " > ".join(term.label for term in each.path)[:MOST_CHARACTERS],
            "; ".join(reason.text for reason in each.evidence)[:MOST_CHARACTERS],
        )
        for each in suggestions
    ]
    names = *TRIPLE, "probability", "head_label", "relation_label", "tail_label", "tail_path", "evidence"
    schema = {name: pl.Float64 if name == "probability" else pl.String for name in names}
    return pl.DataFrame(rows, schema=schema, orient="row")
