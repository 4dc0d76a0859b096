"""Headers, reading options, term tables, category paths, and the table formats that are not text."""

import gzip
import io
import zipfile

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from conftest import rows_of

import taxokg
from taxokg import InputError
from taxokg.formats.tables import delimited


def labels_of(kb):
    return dict(zip(kb.entities.ids, kb.entities.labels, strict=True))


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("mammal,7,otter\n", "parent,-,child"),
        ("source,target\notter,mammal\n", "child,parent"),
        ("Tiere\nOben,Notiz,Unten\nmammal,x,otter\n", "child=unten,parent=Oben"),
        ("Oben,Unten\nmammal,otter\n", ["Unten", "Oben"]),
        ("Child,Parent\notter,mammal\n", "tail,relation,head"),
    ],
)
def test_columns_settle_what_the_header_does_not(read, content, columns):
    assert rows_of(read(content, columns=columns)) == {("otter", "is_a", "mammal")}


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        ({"columns": "head,head,tail"}, "is no table"),
        ({"columns": "child=x,parent=y"}, "no header with the columns x, y"),
        ({"encoding": "klingon"}, "no text encoding"),
        ({"encoding": "ascii"}, "line 2: is not text in ascii"),
    ],
)
def test_wrong_options(read, reading, message):
    with pytest.raises(InputError, match=message):
        read("a,r,b\né,r,b\n", **reading)


def test_rows_that_may_be_misread_are_pointed_out(read, caplog):
    assert ("Term", "is_a", "Kind") in rows_of(read("Term,Kind\notter,mammal\n"))
    read("Animals\notter,mammal,0.9\n")
    warnings = [record.message for record in caplog.records if record.levelname == "WARNING"]
    assert len(warnings) == 3
    assert all(word in line for word, line in zip(["Term | Kind", "Animals", "confidence"], warnings, strict=True))


def test_a_named_encoding(read, tmp_path):
    assert rows_of(read("\t".join(["выдра", "зверь"]).encode("cp1251"), encoding="cp1251")) == {
        ("выдра", "is_a", "зверь")
    }
    (tmp_path / "train.txt").write_text("выдра" + "\tr\tb\n", "cp1251")
    assert "выдра" in taxokg.load(tmp_path, encoding="cp1251").train.entities.ids


def test_spellings_of_is_a(read):
    relations = ["subClassOf", "http://www.w3.org/2004/02/skos/core#broader", "Instance of", "/r/IsA", "Art von"]
    content = "".join(f"c{n}\t{relation}\tp\n" for n, relation in enumerate(relations)) + "p\tnarrower\tc5\n"
    assert rows_of(read(content, is_a="art von")) == {(f"c{n}", "is_a", "p") for n in range(6)}
    assert len(read(content).facts) == 1


@pytest.mark.parametrize(
    "content", ["Score;Child;Parent\n0,5;a;b\n;b;c\n25 %;c;d\n", "a,r,b,0.5\nb,r,c\nc,r,d,0.25\nc,r,d,0.1\n"]
)
def test_confidences_are_weights(read, content):
    assert read(content).weights.tolist() == [0.5, 1, 0.25]


def test_a_table_of_terms(read):
    kb = read(
        "ID,Name,Parent,Synonym 1,Synonym 2,Definition,Obsolete\n"
        "1,animal,,,,,\n2,otter,1,lutra|river dog,loutre,Swims.,no\n2,otter,swimmer,,,,\n3,swimmer,animal,,,,TRUE\n"
    )
    assert rows_of(kb) == {("2", "is_a", "1"), ("2", "is_a", "3"), ("3", "is_a", "1")}
    assert (kb.entities.labels, kb.obsolete.tolist()) == (("animal", "otter", "swimmer"), [False, False, True])
    assert (kb.entities.synonyms[1], kb.entities.definitions[1]) == (("lutra", "river dog", "loutre"), "Swims.")


def test_labels_come_from_another_file_for_relations_too():
    edges = pl.DataFrame({"head": ["Q1"], "relation": ["P1"], "tail": ["Q2"]})
    labels = pd.DataFrame(
        {"id": ["P1", "Q1", "Q9"], "label": ["eats", "otter", "eel"], "synonyms": [[], ["a|b"], None]}
    )
    for sources in ([edges, labels], [labels, edges]):
        kb = taxokg.load(sources).train
        assert (rows_of(kb), labels_of(kb)) == ({("Q1", "P1", "Q2")}, {"Q1": "otter", "Q2": "Q2", "Q9": "eel"})
        assert (kb.relations.labels[1], kb.entities.details["Q1"].synonyms) == ("eats", ("a|b",))


def test_names_differ_by_case_and_are_found_in_another(read):
    names = read("Turkey\tcountry\nturkey\tbird\n").entities
    assert [names.ids[names.find(text)] for text in ("turkey", "Turkey", "BIRD")] == ["turkey", "Turkey", "bird"]
    with pytest.raises(InputError, match="fits several"):
        names.find("TURKEY")


def test_lines_count_across_blocks(read, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 30)
    content = "tail\trelation\thead\n" + "".join(f"b{n}\tis a\ta{n}\n\n" for n in range(20))
    assert rows_of(read(content)) == {(f"a{n}", "is_a", f"b{n}") for n in range(20)}
    with pytest.raises(InputError, match="line 42"):
        read(content + "short\trow")


@pytest.mark.parametrize(
    "content",
    [
        "# V1\nFood, Drink\nFood, Drink > Other\nToys, Games\nToys, Games > Dolls\nToys, Games > Dolls > Other\n",
        "Food, Drink>Other\nToys, Games  >  Dolls > Other",
        '"Food, Drink > Other"\n"Toys, Games > Dolls > Other"\n',
        "Category path\nFood, Drink > Other\nToys, Games > Dolls > Other",
        "Level 1;Level 2;Level 3\nFood, Drink;Other;\nToys, Games;Dolls;Other",
    ],
)
def test_a_path_is_a_node_and_its_last_name_the_label(read, content):
    kb = read(content)
    assert rows_of(kb) == {
        ("Food, Drink > Other", "is_a", "Food, Drink"),
        ("Toys, Games > Dolls", "is_a", "Toys, Games"),
        ("Toys, Games > Dolls > Other", "is_a", "Toys, Games > Dolls"),
    }
    assert kb.entities.labels == ("Food, Drink", "Other", "Toys, Games", "Dolls", "Other")


@pytest.mark.parametrize(("top", "between"), [("", " - "), ("Shop\n", "   : "), ("", "\t"), ("id,path\n", ",")])
def test_paths_with_ids(read, top, between):
    rows = [("03", "Men - Shoes > Boots"), ("1", "Men - Shoes"), ("2", "Gifts")]
    kb = read(top + "\n".join(map(between.join, rows)))
    assert (rows_of(kb), labels_of(kb)) == ({("03", "is_a", "1")}, {"03": "Boots", "1": "Men - Shoes", "2": "Gifts"})


def test_a_table_with_an_arrow_is_no_list_of_paths(read):
    assert rows_of(read("a > b,implies,c > d\n")) == {("a > b", "implies", "c > d")}


def workbook(sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for name, cells in sheets.items():
            sheet = book.add_worksheet(name)
            if name == "hidden":
                sheet.hide()
            for place, row in cells.items():
                sheet.write_row(place, row)
    return content.getvalue()


def test_every_visible_sheet_of_a_workbook(read, caplog):
    sheets = {
        "about": {"A1": ["Made in spring"], "A2": ["by the team"]},
        "edges": {"B2": ["Menu"], "B4": ["Tail", "Relation", "Head"], "B5": ["NA", "r", "007"], "B7": [7, "r", "7.0"]},
        "hidden": {"A1": ["x", "y"]},
        "empty": {},
        "names": {"A1": ["id", "label"], "A2": [7, "seven"]},
    }
    kb = read(workbook(sheets), "book.xlsx")
    assert (rows_of(kb), labels_of(kb)["7"]) == ({("007", "r", "NA"), ("7.0", "r", "7")}, "seven")
    assert "hidden sheet 'hidden'" in caplog.text
    assert "sheet 'about'" in caplog.text
    sheets["edges"]["B9"] = ["a", "r"]
    with pytest.raises(InputError, match="sheet 'edges', line 9"):
        read(workbook(sheets), "book.xlsx")


def parquet(frame):
    frame.write_parquet(content := io.BytesIO())
    return content.getvalue()


def test_json_lines_and_parquet(read, caplog):
    lines = '{"head": 7.0, "relation": "r", "tail": "007"}\n\n{"tail": "b", "relation": "r", "head": "a", "url": "x"}'
    frame = pl.DataFrame({"tail": ["007", "b"], "relation": ["r", "r"], "head": ["7.0", "a"]})
    files = {"a.jsonl.gz": gzip.compress(lines.encode()), "b.jsonl": '[7.0,"r","007"]\n["a","r","b"]'}
    for name, content in (files | {"c.parquet": parquet(frame)}).items():
        assert rows_of(read(content, name)) == {("7.0", "r", "007"), ("a", "r", "b")}
    assert "left out the column(s) url" in caplog.text


def zip_of_zeros():
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2**22))
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", lambda: '{"child": "a", "parent": "b"}\n{"child": "a",', "line 2"),
        ("a.jsonl", lambda: '{"child": "a", "parent": {"x": 1}}', "line 1"),
        ("a.jsonl", lambda: '{"child": "\\ud800", "parent": "b"}', "line 1"),
        ("a.jsonl", lambda: "[" * 100_000, "line 1"),
        ("a.jsonl", lambda: "\n", "no rows"),
        ("a.parquet", lambda: "a,b", "not a whole Parquet"),
        ("a.parquet", lambda: parquet(pl.select(a=pl.repeat("a", 10**6), b=pl.lit("b"))), "unpacks to"),
        ("a.xlsx", lambda: "a,b", "not a whole .xlsx"),
        ("a.xlsx", zip_of_zeros, "unpacks to"),
        ("a.xlsx", lambda: workbook({"s": {"A1": ["a"], "XFD1048576": ["b"]}}), "spans 1,048,576 rows"),
        ("a.xlsx", lambda: workbook({"s": {"A1": ["x" * 9000] * 500}}), "unpacks to"),
        ("a.parquet", lambda: parquet(pl.select(a=pl.repeat("x" * 9000, 500), b=pl.lit("b"))), "unpacks to"),
        ("a.xls", lambda: "a,b", "save it as .xlsx"),
        ("a.tsv.gz", lambda: gzip.compress(b"a\tb\n" * 2**20), "unpacks to"),
        ("a.tsv.gz", lambda: gzip.compress(b"a\tb\n")[:-9], "cannot be read"),
    ],
)
def test_damaged_and_outsized_files(read, monkeypatch, name, content, message):
    monkeypatch.setattr("taxokg.formats.files.ALWAYS_ALLOWED", 2**20)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(content(), name)
