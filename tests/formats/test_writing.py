"""Every writer against its reader, and `convert`."""

import json
import tempfile
import zipfile
from pathlib import Path

import polars as pl
import pytest
from conftest import knowledge_base, rows_of, write_rows
from hypothesis import example, given
from hypothesis import strategies as st

import taxokg
from taxokg import InputError
from taxokg.formats.operations import convert
from taxokg.formats.writing import write
from taxokg.kb.vocabulary import Details, Vocabulary

AWKWARD = ["=1+1", "'=x", "-5", "007", "NA", "head", "GO:1", "http://a.org/b#c", "urn:taxokg:a", "<r>a</r>", "_x0041_"]
PLAIN = st.text("ab1\"'=+@,;#!{}[]\\|:%/&<. é位", min_size=1, max_size=6).map(str.strip).filter(bool)
TEXTS = st.sampled_from(AWKWARD) | PLAIN
ROWS = st.lists(st.tuples(TEXTS, st.just("is_a") | TEXTS, TEXTS), min_size=1, max_size=6)
DETAILS = st.builds(Details, st.lists(TEXTS, unique=True, max_size=2).map(tuple), st.just("") | TEXTS, st.booleans())


def round_trip(kb, ending, terms=False):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{name}.{ending}" for name in ("edges", "terms")[: 1 + terms]]
        write(kb, *paths)
        return taxokg.load(paths).train


def texts_of(kb):
    names = kb.entities
    return set(
        zip(names.ids, names.labels, map(frozenset, names.synonyms), names.definitions, kb.obsolete, strict=True)
    )


@pytest.mark.parametrize("ending", ["tsv", "csv.gz", "xlsx", "parquet", "jsonl", "ttl", "nt", "obo"])
@given(rows=ROWS, details=DETAILS, label=TEXTS)
@example(rows=[(name, "is_a", name) for name in AWKWARD], details=Details(definition="a\\"), label="a\\")
def test_edges_and_text_read_back(ending, rows, details, label):
    ids = rows[0][0], "no edges"
    kb = knowledge_base(rows).with_names(Vocabulary(ids, (f"{label} x", label), dict.fromkeys(ids, details)))
    again = round_trip(kb, ending, terms=ending in ("tsv", "csv.gz", "parquet", "jsonl"))
    assert rows_of(again) == set(rows)
    # RDF and OBO drop a synonym that only repeats the label, and RDF names an unlabelled IRI after its end.
    compared = [
        {own for own in texts_of(each) if own[0] in ids[: 2 - (label in details.synonyms)]} for each in (kb, again)
    ]
    assert compared[0] == compared[1]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1), st.lists(PLAIN, min_size=6, max_size=6))
def test_paths_read_back_with_several_parents_equal_labels_and_cycles(pairs, labels):
    kb = knowledge_base([(f"id {child}", "is_a", f"id {parent}") for child, parent in pairs])
    kb = kb.with_names(Vocabulary(tuple(f"id {n}" for n in range(6)), tuple(labels)))
    again = round_trip(kb, "txt")
    assert (rows_of(again), texts_of(again)) == (rows_of(kb), texts_of(kb))


def test_paths_keep_their_form_when_a_term_is_added(tmp_path):
    for front, parent, last in (("", "A, B > =C", "A, B > =C > new"), ("7 - ", "17", "new : A, B > =C > new")):
        source = f"{front}A, B\n{front and '1'}{front}A, B > =C\n"
        (tmp_path / "in.txt").write_text(source)
        assert convert(tmp_path / "in.txt", tmp_path / "out.txt")
        assert (tmp_path / "out.txt").read_text() == source
        convert([tmp_path / "in.txt", knowledge_base([("new", "is_a", parent)])], tmp_path / "out.txt")
        assert (tmp_path / "out.txt").read_text().splitlines()[-1] == last


@pytest.mark.parametrize("ending", ["tsv", "csv", "xlsx", "parquet", "jsonl"])
def test_confidences_read_back(ending):
    kb = taxokg.load(pl.DataFrame({"child": ["a", "b"], "parent": ["b", "c"], "score": [0.9, None]})).train
    assert round_trip(kb, ending).weights.tolist() == kb.weights.tolist() == [pytest.approx(0.9), 1]


def test_no_spreadsheet_runs_a_name(tmp_path):
    kb = knowledge_base([("=cmd()", "@r", "+1")])
    for ending in ("tsv", "csv", "xlsx"):
        write(kb, tmp_path / f"out.{ending}")
    assert (tmp_path / "out.tsv").read_text().splitlines()[1] == "'=cmd()\t'@r\t'+1"
    assert '"\'=cmd()","\'@r","\'+1"' in (tmp_path / "out.csv").read_text()
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize(
    ("ending", "losses"),
    [
        ("tsv", ["1 name(s) with text"]),
        ("jsonl", ["1 original predicate", "1 name(s) with text"]),
        ("ttl", ["1 confidence"]),
        ("obo", ["1 confidence", "1 predicate"]),
        ("txt", ["1 confidence", "1 fact", "1 predicate", "the synonyms"]),
        ("xlsx", []),
    ],
)
def test_what_a_format_cannot_hold_is_reported(tmp_path, caplog, ending, losses):
    edges = pl.DataFrame({"h": ["a", "a"], "r": ["skos:broader", "eats"], "t": ["b", "c"], "weight": [0.5, None]})
    convert([edges, pl.DataFrame({"id": ["a"], "definition": ["The first."]})], tmp_path / f"out.{ending}")
    reported = caplog.text.partition("cannot hold ")[2].split("; ") if caplog.text else []
    assert len(reported) == len(losses)
    assert all(map(str.startswith, reported, losses))


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [
        ("out.tsv", ("a\nb", "is_a", "c"), "line break"),
        ("out.txt", ("a\tb", "is_a", "c"), "a path cannot hold"),
        ("out.txt", ("a", "r", "c"), "need is-a edges"),
        ("out.docx", ("a", "r", "c"), "must name a format"),
    ],
)
def test_a_refused_write_leaves_the_old_file(tmp_path, name, row, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match=message):
        write(knowledge_base([row]), tmp_path / name)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]


def test_convert_and_the_reading_options_on_the_command_line(run, tmp_path):
    source = write_rows(tmp_path / "in.tsv", [("Tier", "Art von", "Otter"), ("Otter", "Art von", "Tier")])
    reading = ["--columns", "tail,relation,head", "--is-a", "Art von", "--encoding", "ascii", "--language", "de"]
    run("convert", source, "-o", tmp_path / "out.jsonl", *reading)
    first = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert first == {"head": "Otter", "relation": "is_a", "tail": "Tier"}
    assert run("inspect", source, "--json", *reading).json[0]["health"]["cycles"] == 1
    assert "Otter ~ Tier" in run("inspect", source, *reading).out
    run("train", source, "-o", tmp_path / "model", "--model", "frequency", *reading)
    page = tmp_path / "report.html"
    unseen = write_rows(tmp_path / "new.tsv", [("Tier", "Art von", "Biber"), ("Otter", "Art von", "Seeotter")])
    [report] = run("evaluate", tmp_path / "model", unseen, "--json", "--html", page, *reading).json
    assert (report["concepts"]["queries"], page.exists()) == (2, True)
    with pytest.raises(InputError, match="also an input"):
        convert(source, source)
