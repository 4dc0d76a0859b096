"""`complete`: suggestions as a list, and as a file."""

import gzip
import logging
import os
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from taxokg.embedding.training.trainer import OnProgress
from taxokg.errors import InputError
from taxokg.formats.files import is_gzipped
from taxokg.formats.loading import Data
from taxokg.formats.output import write_file
from taxokg.formats.requests import FlatList, Terms, with_requests
from taxokg.formats.tables.headers import TRIPLE
from taxokg.formats.tables.rows import joined_list
from taxokg.formats.tables.writing import TABLES, table_bytes
from taxokg.formats.text import MOST_CHARACTERS
from taxokg.kb.edited import EditedKB
from taxokg.kb.vocabulary import PATH_SEPARATOR
from taxokg.model import Model
from taxokg.review.exporting import require_new
from taxokg.review.workspace import Folder, Workspace
from taxokg.tasks.place import Placement, Placer
from taxokg.tasks.suggestions import Finder, Kind, Suggestion, Wanted

log = logging.getLogger("taxokg")

_COUNT, _PARENTS = 1000, 3


class Suggestions(FlatList[Suggestion]):
    """Suggestions, best first or term by term. As a table they can be edited and given to `update`."""

    def to_polars(self) -> pl.DataFrame:
        rows = [
            (
                *each.edge,
                each.probability,
                each.head.label,
                each.relation.label,
                each.tail.label,
                PATH_SEPARATOR.join(term.label for term in each.path)[-MOST_CHARACTERS:],
                "; ".join(reason.text for reason in each.evidence)[:MOST_CHARACTERS],
            )
            for each in self
        ]
        names = *TRIPLE, "probability", "head_label", "relation_label", "tail_label", "tail_path", "evidence"
        schema = {name: pl.Float64 if name == "probability" else pl.String for name in names}
        table = pl.DataFrame(rows, schema=schema, orient="row")
        placements = [each for each in self if isinstance(each, Placement)]
        if not placements:
            return table
        table = table.with_columns(
            children=pl.Series([joined_list(child.id for child in each.children) for each in placements]),
            children_labels=pl.Series([each.children_text[:MOST_CHARACTERS] for each in placements]),
        )
        return with_requests(table, [each.request for each in placements])


def complete(
    model: Folder | Model,
    output: str | os.PathLike[str] | None = None,
    *,
    kind: Kind = "missing",
    count: int | None = None,
    min_probability: float = 0,
    relations: str | Iterable[str] = (),
    under: str | None = None,
    terms: Terms = None,
    facts: Data = None,
    leaves: bool = False,
    on_progress: OnProgress | None = None,
) -> Suggestions:
    """The best `count` suggestions (1,000), or with `terms` the best `count` (3) for each term and relation.

    `terms` are placed together, under `leaves` only if that is set, and `relations` adds facts to their parents.
    `output` names a new table to write them to. Decisions are kept in a model's folder, so give the folder: a
    `Model` in memory has none.
    """
    relations = (relations,) if isinstance(relations, str) else tuple(relations)
    if (count is not None and count < 1) or not 0 <= min_probability <= 1:
        raise InputError("The count must be at least 1, and the least probability from 0 to 1.")
    if terms is not None and kind not in ("missing", "parents"):
        raise InputError("Terms are given parents, and facts with --relation. Leave out the kind.")
    if terms is None and leaves:
        raise InputError("--leaves says where terms may go, so give --terms too.")
    require_terms_for(facts, terms)
    if output is not None:
        require_new(Path(output), TABLES)
    model, edited = (model, EditedKB(model.kb)) if isinstance(model, Model) else Workspace(model).state()
    if terms is None:
        wanted = Wanted(kind, relations, under)
        found = Suggestions(Finder(model, on_progress).find(edited, wanted, count or _COUNT, min_probability))
    else:
        placer = Placer(model, terms, facts)
        placements = placer.suggest(
            edited, count or _PARENTS, under=under, leaves=leaves, relations=relations, min_probability=min_probability
        )
        _report_unanswered(placer, placements)
        found = Suggestions(placements)
    if output is not None:
        content = table_bytes({"suggestions": found.to_polars()}, Path(output))
        write_file(Path(output), gzip.compress(content) if is_gzipped(Path(output)) else content)
    return found


def require_terms_for(facts: Data, terms: Terms) -> None:
    if facts is not None and terms is None:
        raise InputError("Facts describe the terms to place, so give --terms too. To keep facts, use `taxokg update`.")


def _report_unanswered(placer: Placer, found: list[Placement]) -> None:
    answered = {each.request.key for each in found}
    requests = (request for own in placer.requests.values() for request in own.values())
    if left := [request.label or request.id for request in requests if request.key not in answered]:
        log.warning("Nothing to suggest for %d of the terms, such as %r.", len(left), left[0])
