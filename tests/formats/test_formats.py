import gzip
import tempfile
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from conftest import knowledge_base, rows_of, write_rows
from hypothesis import given
from hypothesis import strategies as st

import taxokg
from taxokg import Dataset, InputError
from taxokg.formats.benchmarks import write_benchmark
from taxokg.formats.requests import read_names, read_queries

CLEAN = "crème brûlée\tis_a\tdessert\nNA\tfollows\t007\n"
EDGES = {("crème brûlée", "is_a", "dessert"), ("NA", "follows", "007")}
SAVED_AS = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("è", "e\u0300").encode(),
    "no-break spaces": CLEAN.replace(" ", "\xa0").encode(),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "blank rows and cells": ("\n" + CLEAN.replace("\n", "\t\n\t\t\t\n")).encode(),
    "padding": CLEAN.replace("\t", " \t\xa0").encode(),
    "commas": CLEAN.replace("\t", ",").encode(),
    "semicolons, title and header": (
        "Menu, spring;;\n;;\nSubject;Predicate;Object\n" + CLEAN.replace("\t", ";")
    ).encode(),
    "quoted": '"crème brûlée"\t"Is A"\t"dessert"\n"NA"\t"follows"\t"007"'.encode(),
    "other order": "Relation\tHead\tTail\nIsA\tcrème brûlée\tdessert\nfollows\tNA\t007\n".encode(),
    "title without a header": ("Menu\n\n" + CLEAN).encode(),
    "title of two cells": ("Menu,2024\nhead,relation,tail\n" + CLEAN.replace("\t", ",")).encode(),
    "empty first column": ("\t" + CLEAN.replace("\n", "\n\t")).encode(),
    "row numbers": ",head,relation,tail\n0,crème brûlée,is_a,dessert\n1,NA,follows,007\n".encode(),
    "two files end to end": (("head\trelation\ttail\n" + CLEAN) * 2).encode(),
    "repeated rows": (CLEAN * 2).encode(),
}


def loaded(folder, content, name="edges.txt"):
    (folder / name).write_bytes(content)
    return taxokg.load(folder / name).train


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, way):
    kb = loaded(tmp_path, SAVED_AS[way])
    assert (rows_of(kb), len(kb.taxonomy)) == (EDGES, 1)


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ('"old town\tr\tb\npipe 5"\tr\t"a ""b"""\n', {('"old town', "r", "b"), ('pipe 5"', "r", 'a "b"')}),
        ('head,relation,tail\n"Paris, Texas",r,b\n', {("Paris, Texas", "r", "b")}),
        ("Parent,Child\nmammal,otter\n", {("otter", "is_a", "mammal")}),
        ("a,r,b\nc,r,d\te\nf,r,g\n", {("a", "r", "b"), ("c", "r", "d\te"), ("f", "r", "g")}),
        ("otter\tmammal\n", {("otter", "is_a", "mammal")}),
        ("tail\tpart of\tdog\n", {("tail", "part of", "dog")}),
        ("head\tpart of\tbody\n", {("head", "part of", "body")}),
    ],
)
def test_quotes_pairs_and_rows_that_resemble_a_header(tmp_path, text, edges):
    assert rows_of(loaded(tmp_path, gzip.compress(text.encode()), "edges.csv.gz")) == edges


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a\tr\tb\n\nc\tr\n", "line 3"),
        (b"a\tr\tb\nc\tr\td\te\n", "line 2"),
        (b"a\t\tb\n", "line 1"),
        (b'a,r,b\n"c,r,d\ne,r,f\n', "line 2"),
        (b"a r b\n", "line 1"),
        (b"a,b;c,d;e\n", "commas and semicolons"),
        (b"a\tr\t" + b"x" * 10_001, "line 1: a cell is over"),
        (b"source,target,art\na,b,r\n", "line 1: is partly a header"),
        (b"parent,animal\nmammal,otter\n", "line 1: is partly a header"),
        (b"head,relation,end,notes\na,r,b,c\n", "line 1: is partly a header.*--columns"),
        (b"source,target\na,b\n", "line 1: has usual column names, but"),
        (b"a\tr\tb\t2021\n", "line 1: expected 3"),
        (b"child,parent,weight\na,b,1\nb,c,high\n", "line 3: the confidence must be"),
        (b"child,parent,weight\na,b,-1\n", "line 2: the confidence must be"),
        (b"child,parent,weight\na,b,nan\n", "line 2: the confidence must be"),
        (b"child;parent;weight\na;b;1,234\n", "line 2: the confidence's comma"),
        (b"id,label\n,otter\n", "line 2: the id is empty"),
        (b"id,label,parent\n1,bank,\n2,bank,\n3,shore,bank\n", "line 4: several terms"),
        (b"id,label,obsolete\n1,a,maybe\n", "line 2: write true or false"),
        (b"head,relation,tail,stated as\na,r,b,by hand\n", "line 2: 'stated as'"),
        (b"A > B\nA >  > C\n", "line 2: a level"),
        (b"1 - A\n2 - A > B\nA > C\n", "line 3: has no id"),
        (b"1 - A\n2 - A > B\n2 - A > C\n", "line 3: gives an earlier id"),
        (b"A > " * 300 + b"B", "line 1: a path has over"),
        (b"a\tr\tb\nb\tr\t\x81\x8d\n", "is not text in .*--encoding"),
        (b"\xef\xbb\xbf", "no rows"),
        (b"", "no rows"),
        (b"head\trelation\ttail\n", "no rows"),
        (b"PK\x03\x04\x00\x00\x81", "not text"),
    ],
)
def test_bad_input_names_the_file_and_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"edges\.txt.*{message}"):
        loaded(tmp_path, content)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames(frame):
    assert rows_of(taxokg.load(frame({"tail": ["b"], "head": [7], "relation": ["IsA"]})).train) == {("7", "is_a", "b")}
    assert rows_of(taxokg.load(frame({"x": ["a"], "y": ["r"], "z": ["b"]})).train) == {("a", "r", "b")}
    with pytest.raises(InputError, match=r"partly a header.*--columns"):
        taxokg.load(frame({"source": ["a"], "target": ["b"], "art": ["r"]}))
    with pytest.raises(InputError, match="line 2"):
        taxokg.load(frame({"head": ["a", None], "relation": ["r", "r"], "tail": ["b", "c"]}))


@pytest.mark.parametrize("name", ["oie_triples.train.txt", "train.txt"])
def test_a_benchmarks_own_is_a_stays_a_fact(tmp_path, name):
    write_rows(tmp_path / name, [("a", "is_a", "b"), ("a", "IsA", "c")])
    data = taxokg.load(tmp_path)
    assert (len(data.train.facts), len(data.train.taxonomy), len(data.test)) == (2, 0, 0)
    facts = write_rows(tmp_path / "more.tsv", [("x", "is_a", "b")])
    [result] = taxokg.train(data, model="frequency").predict(("a", "is_a", "b"), facts=facts)
    assert result.answers[0].known


def test_taxokg_bench_with_one_half(tmp_path):
    write_rows(tmp_path / "cg_pairs.train.txt", [("otter", "mammal", "swimmer"), ("cod", "swimmer")])
    write_rows(tmp_path / "cg_pairs.dev.txt", [("seal", "mammal")])
    data = taxokg.load(tmp_path)
    assert (len(data.train.taxonomy), rows_of(data.valid)) == (3, {("seal", "is_a", "mammal")})
    write_rows(tmp_path / "cg_pairs.test.txt", [("eel", "swimmer"), ("alone",)])
    with pytest.raises(InputError, match=r"cg_pairs\.test\.txt, line 2"):
        taxokg.load(tmp_path)


def test_a_folders_unread_splits_are_named(tmp_path, caplog):
    for name in ("train.txt", "validation.txt", "notes.txt"):
        write_rows(tmp_path / name, [("a", "r", "b")])
    taxokg.load(tmp_path)
    assert caplog.text.endswith("layout: validation.txt.\n")


def test_text_files_give_labels_and_add_no_names(tmp_path):
    (tmp_path / "train.txt.gz").write_bytes(gzip.compress(b"01\tp\t1\n"))
    assert not taxokg.load(tmp_path).train.has_text
    write_rows(tmp_path / "entity2text.txt", [("01", "bank"), ("1", "bank"), ("2", "unused")])
    write_rows(tmp_path / "relation2text.txt", [("p", "part of")])
    kb = taxokg.load(tmp_path).train
    assert (kb.has_text, kb.entities.ids, kb.entities.labels) == (True, ("01", "1"), ("bank", "bank"))
    assert kb.relations.labels[1] == "part of"


@pytest.fixture
def openke(tmp_path):
    files = {
        "entity2id": "4\n2\t0\nnew york\t3\n0\t2\nidle\t1\n",
        "relation2id": "2\nis_a\t1\nnear 0\n",
        "train2id": "2\n0 2 1\n2\t0\t0\n",
        "test2id": "1\n3 0 0\n",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.txt").write_text(text)
    return tmp_path


def test_openke_ids_are_the_names_and_every_declared_entity_counts(openke):
    data = taxokg.load(openke)
    assert rows_of(data.train) == {("2", "is_a", "0"), ("0", "near", "2")}
    assert (rows_of(data.test), len(data.train.taxonomy), data.train.has_text) == (
        {("new york", "near", "2")},
        0,
        False,
    )
    assert taxokg.inspect(openke)["entities"] == 4
    report = taxokg.evaluate(taxokg.train(openke, model="ltcag"), openke)["facts"]
    assert (report["queries"], report["mr"]) == (2, (2.5 + 2) / 2)  # all tie: four tails, and three heads left


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("train2id", "3\n0 2 1\n", "line 1"),
        ("train2id", "1\n0 1 2\n", "line 2: the relation"),
        ("test2id", "1\n0 x 1\n", "line 2: the tail"),
        ("entity2id", "2\na\t0\nb\t0\n", "line 3: repeats"),
        ("relation2id", "1\nnear\n", "line 2"),
    ],
)
def test_bad_openke_files(openke, name, text, message):
    (openke / f"{name}.txt").write_text(text)
    with pytest.raises(InputError, match=f"{name}.txt, {message}"):
        taxokg.load(openke)


NAMES = st.text("ab\"'=,;# é位", min_size=1, max_size=5).map(str.strip).filter(bool)
ROWS = st.lists(st.tuples(NAMES, st.just("is_a") | NAMES, NAMES), min_size=1, max_size=8)


@given(ROWS, ROWS)
def test_a_written_benchmark_reads_back(train, test):
    with tempfile.TemporaryDirectory() as folder:
        write_benchmark(Dataset(knowledge_base(train), test=knowledge_base(test)), Path(folder))
        assert [rows_of(part) for part in taxokg.load(folder).parts.values()] == [set(train), set(), set(test)]


def test_lists_keep_their_order_repeats_and_commas(tmp_path):
    (tmp_path / "terms.txt").write_text("b, c\r\n\r\nterm\r\nb, c\r\n", "utf-16")
    assert read_names(tmp_path / "terms.txt") == ["b, c", "term", "b, c"]
    with pytest.raises(InputError, match="line 2"):
        read_queries(write_rows(tmp_path / "queries.tsv", [("a", "r", "?"), ("?", "r", "?")]))


@pytest.mark.parametrize("empty", [b"", b"\xef\xbb\xbf"])
def test_an_empty_file_in_a_folder_gives_no_warning(tmp_path, caplog, empty):
    (tmp_path / "cg_pairs.train.txt").write_text("otter\tmammal\n")
    (tmp_path / "oie_triples.train.txt").write_bytes(empty)
    assert len(taxokg.load(tmp_path).train) == 1
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
