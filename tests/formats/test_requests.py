import pandas as pd
import polars as pl
import pytest

from taxokg import InputError
from taxokg.formats.requests import Request, read_requests
from taxokg.formats.tables.writing import TABLES, table_bytes

SHEET = {
    "ID": ["N:1", ""],
    "Term": ["pepo", "awn, long"],
    "Definition": ['A berry; "hard".', ""],
    "Synonyms": ["gourd | melon", ""],
    "Asked by": ["lab 2", "=lab"],
}
REQUESTS = [
    Request("pepo", "N:1", 'A berry; "hard".', ("gourd", "melon"), {"Asked by": "lab 2"}),
    Request("awn, long", columns={"Asked by": "=lab"}),
]


@pytest.mark.parametrize("ending", TABLES)
def test_a_sheet_reads_the_same_in_every_format(tmp_path, ending):
    path = tmp_path / f"requests{ending}"
    path.write_bytes(table_bytes({"requests": pl.DataFrame(SHEET)}, path))
    assert read_requests(path) == REQUESTS


def test_frames_dictionaries_and_requests():
    first = {"id": "N:1", "label": " pepo", "definition": 'A berry; "hard".', "synonyms": "gourd|melon"}
    assert read_requests([first | {"Asked by": "lab 2"}, REQUESTS[1]]) == REQUESTS
    assert read_requests(pd.DataFrame(SHEET).replace("", None)) == read_requests(pl.DataFrame(SHEET)) == REQUESTS
    assert read_requests(pd.DataFrame({"wanted": ["a"]})) == read_requests(pd.Series(["a"])) == [Request("a")]


@pytest.mark.parametrize("lines", [["title", "name"], ["entity, legal", 'pipe 5", long; thin', '"open'], ["label"]])
def test_every_line_of_a_plain_list_is_a_term(tmp_path, lines):
    (tmp_path / "terms.txt").write_text("\n".join(lines))
    assert read_requests(tmp_path / "terms.txt") == list(map(Request, lines))


def test_a_bad_row_is_an_error_in_its_place(tmp_path):
    (tmp_path / "terms.txt").write_text("label,definition\na,One.\n,No label.\nb,Two, unquoted.\nc,\n")
    first, unlabelled, long, last = read_requests(tmp_path / "terms.txt")
    assert (first, last) == (Request("a", definition="One."), Request("c"))
    assert "line 3: has no label" in str(unlabelled) and "line 4: has more cells" in str(long)


def test_a_table_without_labels_is_not_taken_for_a_list(tmp_path):
    (tmp_path / "terms.csv").write_text("wanted,why\npepo,missing\n")
    with pytest.raises(InputError, match="none of labels"):
        read_requests(tmp_path / "terms.csv")
