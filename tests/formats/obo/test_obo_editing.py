"""An OBO export is the source with the edits, and nothing else."""

import re
from dataclasses import replace

import fastobo
import pytest
from conftest import knowledge_base
from ontology_files import changed_lines, exported, loaded, with_edits

from taxokg.formats.writing import write, write_edited
from taxokg.kb.edits import (
    AddEdge,
    AddSynonym,
    AddTerm,
    MarkObsolete,
    Merge,
    Move,
    RemoveEdge,
    RemoveSynonym,
    SetDefinition,
    SetLabel,
)

OBO = """format-version: 1.2
ontology: zoo

[Term]
id: ZOO:1
name: mammal
namespace: land

[Term]
id: ZOO:2
name: otter {checked="May"}
namespace: water
def: "It swims." [PMID:1] ! from a book
synonym: "lutra" EXACT latin [BOOK:Field Guide]
synonym: "water dog" RELATED []
is_a: ZOO:1 {source="a book"} ! mammal
relationship: eats FISH:1
relationship: has_part ZOO:9 {cardinality="0"}
created_by: someone

! Wild ones follow.
[Term]
id: ZOO:4
name: sea otter
namespace: water
intersection_of: ZOO:2 ! otter
intersection_of: lives_in SEA:1
disjoint_from: ZOO:5

[Term]
id: ZOO:5
name: river otter
namespace: water
is_a: ZOO:1 ! mammal

[Term]
id: ZOO:6
name: obsolete dragon
def: "OBSOLETE. It flies." []
is_obsolete: true

[Typedef]
id: hunts
name: goes after"""


@pytest.fixture
def diff(tmp_path, caplog):
    def diff(*edits, source=OBO, **reading):
        lines = changed_lines(source, exported(tmp_path / "zoo.obo", source, *edits, **reading))
        assert "is written anew" not in caplog.text
        return lines

    return diff


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_new_term_takes_its_place_in_order_and_no_other_byte_changes(tmp_path, newline):
    source = "\ufeff" + OBO.replace("\n", newline)
    assert exported(tmp_path / "zoo.obo", source) == source
    edits = AddTerm("giant otter!", "ZOO:3", 'A "big" one.', ("ariranha",)), AddEdge("ZOO:3", "is_a", "ZOO:2")
    frame = """[Term]
id: ZOO:3
name: giant otter\\!
namespace: water
def: "A \\"big\\" one." []
synonym: "ariranha" EXACT []
is_a: ZOO:2 ! otter

"""
    assert len(fastobo.loads(frame)) == 1
    assert exported(tmp_path / "zoo.obo", source, *edits) == source.replace(
        "! Wild", frame.replace("\n", newline) + "! Wild"
    )


def test_a_file_in_another_order_gets_new_terms_last_and_in_its_style(tmp_path):
    source = "[Term]\nid: A:9\nis_a: A:1\nname: b\n\n[Term]\nid: A:1\nname: a\n"
    edited = exported(tmp_path / "a.obo", source, AddTerm("c", "A:5"), AddEdge("A:5", "is_a", "A:1"))
    assert edited == source + "\n[Term]\nid: A:5\nis_a: A:1\nname: c\n"


@pytest.mark.parametrize(
    ("edit", "lines"),
    [
        (AddEdge("ZOO:5", "is_a", "ZOO:2"), ["+ is_a: ZOO:2 ! otter"]),
        (AddEdge("ZOO:5", "eats", "FISH:1"), ["+ relationship: eats FISH:1"]),
        (RemoveEdge("ZOO:2", "eats", "FISH:1"), ["- relationship: eats FISH:1"]),
        (Move("ZOO:5", "ZOO:2"), ["- is_a: ZOO:1 ! mammal", "+ is_a: ZOO:2 ! otter"]),
        (SetLabel("ZOO:2", "true otter"), ['- name: otter {checked="May"}', '+ name: true otter {checked="May"}']),
        (SetDefinition("ZOO:1", "It has fur."), ['+ def: "It has fur." []']),
        (SetDefinition("ZOO:2", ""), ['- def: "It swims." [PMID:1] ! from a book']),
        (
            SetDefinition("ZOO:2", "It dives."),
            ['- def: "It swims." [PMID:1] ! from a book', '+ def: "It dives." [PMID:1] ! from a book'],
        ),
        (AddSynonym("ZOO:2", "mustelid", "broad"), ['+ synonym: "mustelid" BROAD []']),
        (RemoveSynonym("ZOO:2", "lutra"), ['- synonym: "lutra" EXACT latin [BOOK:Field Guide]']),
        (AddEdge("FISH:1", "is_a", "ZOO:1"), ["+ [Term]", "+ id: FISH:1", "+ is_a: ZOO:1 ! mammal", "+ "]),
    ],
)
def test_an_edit_changes_only_its_lines(diff, edit, lines):
    assert sorted(diff(edit)) == sorted(lines)


def test_only_a_relation_that_the_file_lacks_gets_a_typedef(diff):
    declared = AddTerm("hunts", "hunts", is_relation=True), AddEdge("ZOO:5", "hunts", "FISH:1")
    assert diff(*declared) == ["+ relationship: hunts FISH:1"]
    new = AddTerm("plays with", "plays_with", is_relation=True), AddEdge("ZOO:5", "plays_with", "ZOO:2")
    assert diff(*new) == [
        "+ relationship: plays_with ZOO:2 ! otter",
        "+ ",
        "+ [Typedef]",
        "+ id: plays_with",
        "+ name: plays with",
    ]


def test_a_logical_definition_goes_whole_when_it_loses_an_edge(diff, caplog):
    assert sorted(diff(Move("ZOO:4", "ZOO:1"))) == [
        "+ is_a: ZOO:1 ! mammal",
        "+ relationship: lives_in SEA:1",
        "- intersection_of: ZOO:2 ! otter",
        "- intersection_of: lives_in SEA:1",
    ]
    assert caplog.text.count("ZOO:4: its logical definition lost an edge") == 2  # in place, and anew


def test_a_merged_term_is_obsolete_as_the_files_others_are(tmp_path):
    edited = exported(tmp_path / "zoo.obo", OBO, Merge("ZOO:2", "ZOO:5"))
    assert 'name: obsolete otter {checked="May"}\nnamespace: water\ndef: "OBSOLETE. It swims." [PMID:1]' in edited
    assert "created_by: someone\nis_obsolete: true\nreplaced_by: ZOO:5\n\n! Wild" in edited
    assert "intersection_of: ZOO:5 ! river otter\nintersection_of: lives_in SEA:1\n" in edited
    assert (
        'synonym: "otter" EXACT []\nsynonym: "water dog" RELATED []\nis_a: ZOO:1 ! mammal\nrelationship: eats' in edited
    )


def test_an_obsolete_term_loses_its_axioms_and_those_of_others_are_named(diff, caplog):
    assert "- disjoint_from: ZOO:5" in diff(MarkObsolete("ZOO:4"))
    assert "- disjoint_from: ZOO:5" not in diff(MarkObsolete("ZOO:5"))
    assert "ZOO:4 still has `disjoint_from: ZOO:5`" in caplog.text


def test_an_edge_of_a_further_is_a_relation_is_removed(diff):
    assert diff(RemoveEdge("ZOO:2", "is_a", "FISH:1"), is_a="eats") == ["- relationship: eats FISH:1"]


def test_an_edit_that_cannot_be_made_in_place_is_written_anew(tmp_path, caplog):
    edited = exported(
        tmp_path / "zoo.obo", OBO + "\n\n[Term]\nid: ZOO:5\nxref: A:1\n", SetLabel("ZOO:5", "brook otter")
    )
    assert "ZOO:5 has several frames, at lines 30 and 46" in caplog.text
    assert "id: ZOO:5\nname: brook otter\nnamespace: water\nis_a: ZOO:1 ! mammal\nxref: A:1\n" in edited


def test_a_further_obo_file_brings_its_clauses_along(tmp_path):
    source = loaded(tmp_path / "zoo.obo", OBO)
    frame = "[Term]\nid: ZOO:7\nname: mole\nnamespace: soil\nxref: NCBI:9375\nis_a: ZOO:1 ! mammal\n\n"
    both = source.union(loaded(tmp_path / "more.obo", frame))
    both = replace(both, provenance=replace(both.provenance, source=source.provenance.source))
    write_edited(source, both, tmp_path / "out.obo")
    assert (tmp_path / "out.obo").read_text() == OBO.replace("[Typedef]", frame + "[Typedef]")


def test_what_an_older_reader_passed_over_is_not_taken_for_removed(tmp_path):
    """Models of format 1 have no edge for `intersection_of`, and one for a cardinality of 0."""
    kb = loaded(tmp_path / "zoo.obo", OBO)
    edges = [
        ("ZOO:2", "is_a", "ZOO:1"),
        ("ZOO:2", "eats", "FISH:1"),
        ("ZOO:2", "has_part", "ZOO:9"),
        ("ZOO:5", "is_a", "ZOO:1"),
    ]
    old = knowledge_base(edges).with_names(kb.entities)
    write(replace(old, provenance=replace(kb.provenance, reader_version=1)), tmp_path / "out.obo")
    changed = changed_lines(OBO, (tmp_path / "out.obo").read_text())
    assert not [line for line in changed if re.match(r". (is_a|relationship|intersection_of):", line)]


def test_a_file_of_some_edges_keeps_the_logical_definitions_of_their_terms(tmp_path, caplog):
    kb = with_edits(loaded(tmp_path / "zoo.obo", OBO), AddEdge("ZOO:5", "is_a", "ZOO:4"))
    write_edited(kb, kb.only(kb.rows([("ZOO:5", "is_a", "ZOO:4")])), tmp_path / "out.obo")
    assert "intersection_of: lives_in SEA:1" in (tmp_path / "out.obo").read_text()
    assert "keeps no single source file" in caplog.text and "logical definition" not in caplog.text


def test_only_the_plain_names_of_a_table_get_ids(tmp_path):
    source = "[Term]\nid: A:1\nis_a: thing\n"
    assert exported(tmp_path / "a.obo", source) == source
    kb = loaded(tmp_path / "a.obo", source).union(knowledge_base([("sea otter", "is_a", "thing")]))
    write_edited(kb, kb, tmp_path / "out.obo")
    assert (tmp_path / "out.obo").read_text() == source + "\n[Term]\nid: A:2\nname: sea otter\nis_a: thing\n"
