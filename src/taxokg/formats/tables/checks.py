"""Signs that a table without a known header is not the pairs or triples that its width suggests."""

import logging
from collections.abc import Callable

import polars as pl

from taxokg.errors import InputError
from taxokg.formats.tables.headers import PAIR, SKIP, TRIPLE, is_column_name, role_of
from taxokg.kb.spellings import means_is_a

log = logging.getLogger("taxokg")

REMEDY = (
    "Name the columns head, relation and tail, or child and parent, "
    "or say which is which: --columns child=NAME,parent=NAME."
)
_FEWEST_ROWS = 8  # below which any shape can come about by chance
_SAMPLED_ROWS, _LOOKED_UP_ROWS = 20_000, 200
_CODE = r"^\S*\d\S*$"


def check_first_row(cells: list[str], place: str, is_header: bool = False) -> None:
    """Refuse or point out a first row with usual names of columns that make no table."""
    names = [cell for cell in cells if cell]
    usual = sum(len(name) > 1 for name in names if role_of(name))
    if len(names) < 2 or (not is_header and len(names) == len(TRIPLE) and means_is_a(names[1])):
        return
    if usual and all(map(role_of, names)):
        raise InputError(f"{place}: has usual column names, but they make no table. {REMEDY}")
    if is_header and len(names) == len(PAIR) and all(map(is_column_name, names)):
        raise InputError(f"{place}: the columns {' and '.join(names)} do not say which is the parent. {REMEDY}")
    # "tail, part of, dog" is a fair first edge, so one usual name among three cells is no sign of a header.
    mostly_usual = usual >= len(names) - 1
    if (usual >= 2 and len(names) > len(TRIPLE)) or ((mostly_usual or is_header) and _misplaced(names)):
        raise InputError(f"{place}: is partly a header. {REMEDY}")
    if mostly_usual and not is_header:
        log.warning("%s: read as an edge: %s. If it is a header, give --columns.", place, " | ".join(names))


def _misplaced(cells: list[str]) -> bool:
    """Whether reading the columns by position would go against a usual name among `cells`."""
    order = PAIR if len(cells) == len(PAIR) else TRIPLE
    return any(role_of(cell) in order and role_of(cell) != role for cell, role in zip(cells, order, strict=False))


def starts_with_header(rows: pl.DataFrame, roles: list[str], place: str) -> bool:
    """Whether the first row names the columns. Where it only stands apart from the others, the user must say."""
    cells = [cell for cell in rows["cells"][0] if cell]
    if all(map(role_of, cells)) and any(len(cell) > 1 for cell in cells):
        return True
    table = _sample(rows, roles, is_whole=False).select(pl.exclude("^confidence.*$"))
    if table.width < 2 or len(table) < 2:
        return False
    names = pl.concat(table.get_columns())
    repeated = names.filter(names.is_duplicated() & (names != "")).implode()
    is_repeated = table.select(pl.any_horizontal(pl.all().is_in(repeated))).to_series()
    if is_repeated[0]:
        return False
    # Some taxonomies are full of names such as "Gene ID".
    like_names = [all(map(is_column_name, row)) for row in table.head(50).rows()]
    if (like_names[0] and not any(like_names[1:])) or cells[0].startswith("# "):
        return True
    if len(table) < _FEWEST_ROWS:
        return False
    if any((~column.str.contains(_CODE)).arg_true().to_list() == [0] and column[0] for column in table):
        return True  # a word above nothing but codes
    if is_repeated[1:].all():
        raise InputError(
            f"{place}: is the only row that shares no name with another, so it may be a header. "
            "If it is, give its names: --columns child=NAME,parent=NAME. If not, add a header."
        )
    return False


def check_shape(rows: pl.DataFrame, roles: list[str], source: object, is_known: Callable[[str], bool] | None) -> None:
    """Refuse pairs that make no taxonomy, and triples whose middle column holds no relations."""
    held = [role for role in roles if role != SKIP]
    table = _sample(rows, roles, is_whole=True)
    if len(table) < _FEWEST_ROWS:
        return
    if held == PAIR and _are_codes_and_titles(*table) and not (is_known and _extend_a_taxonomy(table, is_known)):
        raise InputError(
            f"{source}: its pairs make no taxonomy, as hardly a name repeats. Say what the columns hold: --columns "
            "id,label; or tree,label where the codes spell the hierarchy (01, 01.1); or child,parent."
        )
    if held != TRIPLE or any(map(means_is_a, table[:, 1].unique().head(1000))):
        return
    first, middle, last = table
    if _are_levels(first, middle, last) or _are_levels(last, middle, first):
        raise InputError(
            f"{source}: its columns look like the levels of a tree, not like triples. "
            "Give --columns path,path,path (the top level first) or --columns head,relation,tail."
        )
    holds_terms = _share_in(middle, first) > 0.5 or _share_in(middle, last) > 0.5
    holds_labels = middle.n_unique() > 0.9 * len(table) and _share_in(last, first) > 0.8 and _are_codes(first)
    if (holds_terms and _share_in(last, first) < 0.1) or holds_labels:
        raise InputError(
            f"{source}: its middle column holds no relations. Say what the columns hold, "
            "such as --columns head,tail,relation or --columns id,label,parent."
        )


def _sample(rows: pl.DataFrame, roles: list[str], is_whole: bool) -> pl.DataFrame:
    """The used columns of the first rows. With `is_whole`, only of rows that fill them all."""
    table = rows.head(_SAMPLED_ROWS).select(
        pl.col("cells").list.get(column, null_on_oob=True).fill_null("").alias(f"{role}:{column}")
        for column, role in enumerate(roles)
        if role != SKIP
    )
    return table.filter(pl.all_horizontal(pl.all() != "")) if is_whole else table


def _are_codes_and_titles(left: pl.Series, right: pl.Series) -> bool:
    if not pl.concat([left, right]).is_duplicated().any():
        return True
    # Titles do repeat, where a class has one subclass or stands in two places.
    is_one_to_one = min(left.n_unique(), right.n_unique()) > 0.4 * len(left) and not _share_in(right, left)
    return is_one_to_one and _are_codes(left) != _are_codes(right)


def _extend_a_taxonomy(pairs: pl.DataFrame, is_known: Callable[[str], bool]) -> bool:
    """Most parents are known terms, and the pairs do not merely give a code to each known label."""
    children, parents = pairs.head(_LOOKED_UP_ROWS)
    gives_codes = _are_codes(children) and not _are_codes(parents)
    return not gives_codes and 2 * sum(map(is_known, parents)) > len(parents)


def _are_levels(top: pl.Series, middle: pl.Series, bottom: pl.Series) -> bool:
    """Each name of the middle column lies under one top name, and above several bottom names of its own."""
    groups = middle.n_unique()
    branches = 2 < groups <= len(middle) / 2 and groups > top.n_unique()
    is_nested = pl.DataFrame([top, middle]).n_unique() <= 1.02 * groups and bottom.n_unique() >= 0.9 * len(bottom)
    return branches and is_nested and top.n_unique() > 1 and _share_in(bottom, top) < 0.1


def _are_codes(column: pl.Series) -> bool:
    """Distinct ones, apart from a header."""
    return bool(column[1:].str.contains(_CODE).all()) and column.n_unique() == len(column)


def _share_in(column: pl.Series, other: pl.Series) -> float:
    return float(column.is_in(other.implode()).sum()) / len(column)
