"""OBO as the specification has it, and as people write it."""

import logging
import time

import fastobo
import pytest
from conftest import knowledge_base, rows_of
from ontology_files import by_label, details_of, loaded

import taxokg
from taxokg import InputError
from taxokg.formats.stored import kb_files, kb_from_files
from taxokg.formats.writing import write

OBO = """format-version: 1.2
ontology: zoo

[Term]
id: ZOO:0000001
name: animal
alt_id: ZOO:0000041

[Term]
id: ZOO:0000002
name: otter
def: "It \\"swims\\"." [PMID:1]
synonym: "lutra" EXACT []
xref: NCBI:9657
is_a: ZOO:0000001 {source="a book"} ! animal
relationship: part_of ENV:7

[Term]
id: ZOO:0000003
name: dragon
is_obsolete: true

[Typedef]
id: part_of
name: part of
is_transitive: true

[Typedef]
id: unused

[Instance]
id: ZOO:tarka
instance_of: ZOO:0000002
"""
PURL = "http://purl.obolibrary.org/obo/"


@pytest.fixture
def read(tmp_path, caplog):
    caplog.set_level(logging.INFO, "taxokg")
    return lambda content, **reading: loaded(tmp_path / "zoo.obo", content, **reading)


@pytest.fixture
def term(read):
    return lambda clauses: read(f"[Term]\nid: A:1\n{clauses}\nis_a: A:0\n")


def test_obo(read, caplog):
    commented = "! by hand\n\n" + OBO.replace("xref", "! a remark\n\nxref")
    kb = read(commented.replace("\n", "\r\n").encode("utf-8-sig").strip())
    assert by_label(kb) == {("otter", "is_a", "animal"), ("otter", "part of", "ENV:7")}
    otter = details_of(kb, "otter")
    assert (otter.scoped_synonyms, otter.definition) == ([("lutra", "exact")], 'It "swims".')
    assert kb.obsolete.nonzero()[0].tolist() == [kb.find_entity("dragon")]
    assert "2 other clause(s), such as xref, 1 comment(s) or line(s) without a tag, 1 instance(s)" in caplog.text


@pytest.mark.parametrize(
    ("clause", "edges"),
    [
        ('relationship: has_part A:2 {cardinality="0"} ! wing', set()),
        ('relationship: has_part A:2 {maxCardinality="2"}', set()),
        ("relationship: has_part A:2 {minCardinality=0, maxCardinality=1}", set()),
        ('relationship: has_part A:2 {all_only="true"}', set()),
        ('is_a: A:2 {source="x!", gci_relation="in", gci_filler="A:3"} ! otter', set()),
        ('relationship: has_part A:2 {cardinality="2"}', {("has_part", "A:2")}),
        ('relationship: has_part A:2 {comment="not cardinality=0"}', {("has_part", "A:2")}),
        ("intersection_of: A:2 ! genus\nintersection_of: in A:3", {("is_a", "A:2"), ("in", "A:3")}),
        ("union_of: A:2\ndisjoint_from: A:3", set()),
        ("  IS_A :A:2!no space", {("is_a", "A:2")}),
        ("is_a: http://a.org/b#c ! see {this}", {("is_a", "http://a.org/b#c")}),
        ("is_a: \\\nA:2", {("is_a", "A:2")}),
    ],
)
def test_edges(term, clause, edges):
    assert {row[1:] for row in rows_of(term(clause))} == {("is_a", "A:0"), *edges}


@pytest.mark.parametrize(
    ("value", "label"),
    [
        ("X!Tandem", "X!Tandem"),
        (r"X\!Tandem ! a program", "X!Tandem"),
        (r'furry\Wmammal {source="guide"} ! checked', "furry mammal"),
        ("sea \\\notter", "sea otter"),
        ("N-{2-[ethyl]}", "N-{2-[ethyl]}"),
        ('5" pipe ! inches', '5" pipe'),
    ],
)
def test_names(term, value, label):
    assert term(f"name: {value}").entities.labels[1] == label


def test_synonyms_keep_their_scopes(term):
    kb = term(
        'synonym: "a ! b" NARROW plural [BOOK:Field Guide]\nsynonym: "c" []\nbroad_synonym: "d"\nsynonym: e EXACT []'
    )
    assert details_of(kb, "A:1").scoped_synonyms == [
        ("a ! b", "narrow"),
        ("c", "related"),
        ("d", "broad"),
        ("e", "exact"),
    ]


@pytest.mark.parametrize("value", ['"Swims."', '"Swims.', "Swims. [me]", '"Swi\\\nms." [a b, {c}] ! remark'])
def test_definitions(term, value):
    assert details_of(term(f"def: {value}"), "A:1").definition == "Swims."


@pytest.mark.parametrize(
    "clause",
    [
        "xref NCBI 9657",
        'xref: a b "c',
        "shelf_mark: B12",
        "creation_date: May",
        "[Not a frame] x",
        "comment: C:\\",
        "is_a:",
    ],
)
def test_a_clause_that_we_do_not_learn_from_is_only_kept(term, tmp_path, clause):
    kb = term(clause)
    assert rows_of(kb) == {("A:1", "is_a", "A:0")}
    write(kb, tmp_path / "out.obo")
    assert f"\n{clause}\nis_a: A:0\n" in (tmp_path / "out.obo").read_text()


def test_time_grows_with_the_length_of_a_line(term):
    started = time.process_time()
    term("".join(f"def: {piece * 30_000}\n" for piece in ('" ', " ", "{a=", "[", '\\"', " EXACT")))
    assert time.process_time() - started < 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (OBO.replace("is_a: ", "is_a "), "line 15: is not valid OBO: 'is_a ZOO.*colon"),
        (OBO.replace("part_of ENV:7", "ENV:7"), "line 16: .*RELATION ID"),
        (OBO.replace(' {source="a book"} !', ""), "line 15: .*a ! before"),
        (OBO.replace("[Term]\nid: ZOO:0000003", "id: ZOO:0000003"), r"line 18: .*Put \[Term\]"),
        ("[Term]\nname: a\n", "line 1: .*has no id"),
        ("format-version: 1.2\n[Thing]\nid: a\n", r"no \[Term\]"),
    ],
)
def test_a_fault_that_would_lose_an_edge_or_a_term_is_refused(read, content, message):
    with pytest.raises(InputError, match=f"zoo.obo.*{message}"):
        read(content)


@pytest.mark.parametrize("is_a", [None, "part_of"])
def test_obo_comes_back_as_it_was(read, tmp_path, is_a):
    more = 'intersection_of: ZOO:0000001\nintersection_of: eats ENV:8\nrelationship: has ENV:9 {cardinality="0"}\n'
    source = OBO.replace("relationship:", more + "relationship:").replace("name: otter", "name: X!Tandem")
    kb = read(source, is_a=is_a)
    assert len(kb.taxonomy) == (2 if is_a else 1)
    write(kb_from_files(kb_files(kb)), tmp_path / "out.obo")
    assert (tmp_path / "out.obo").read_text() == source


def test_a_new_term_joins_an_obo_file(read, tmp_path):
    kb = read(OBO).union(knowledge_base([("sea otter", "is_a", "ZOO:0000002")]))
    write(kb.only(kb.taxonomy[-1:]), tmp_path / "out.obo")
    written = (tmp_path / "out.obo").read_text()
    assert "[Term]\nid: ZOO:0000042\nname: sea otter\nis_a: ZOO:0000002 ! otter\n" in written
    assert "ZOO:0000001" not in written


def test_a_strict_parser_takes_what_we_write(tmp_path):
    write(
        knowledge_base([("X!Tandem {1}", "is_a", "http://a.org/b#c"), ("a: b", "eats at", 'c "d"')]), tmp_path / "a.obo"
    )
    assert len(fastobo.load(str(tmp_path / "a.obo"))) == 5


def test_obo_keeps_its_ids_through_turtle(read, tmp_path):
    kb = read(OBO)
    write(kb, tmp_path / "out.nt")
    assert f"someValuesFrom> <{PURL}ENV_7>" in (tmp_path / "out.nt").read_text()
    again = taxokg.load(tmp_path / "out.nt").train
    assert (rows_of(again), by_label(again), again.obsolete.sum()) == (rows_of(kb), by_label(kb), 1)
    assert details_of(again, "otter").scoped_synonyms == [("lutra", "exact")]


def test_an_obo_file_and_its_owl_twin_merge(read, tmp_path):
    iris = {
        "ZOO:2": f"{PURL}ZOO_2",
        "NCIT:C12": f"{PURL}NCIT_C12",
        "zoo:big_cat": f"{PURL}zoo#_big_cat",
        "EFO:3": "http://example.org/efo/EFO_3",
        "beast": f"{PURL}zoo#beast",
    }
    header = "ontology: zoo\nidspace: EFO http://example.org/efo/EFO_\n"
    parents = "".join(f"is_a: {name}\n" for name in iris)
    typedef = "[Typedef]\nid: part_of\nxref: OLD:1\nxref: BFO:0000050\n"
    obo = read(f"{header}[Term]\nid: ZOO:1\n{parents}relationship: part_of ZOO:2\n{typedef}")
    axioms = [f"SubClassOf(<{PURL}ZOO_1> <{iri}>)" for iri in iris.values()]
    axioms.append(f"SubClassOf(<{PURL}ZOO_1> ObjectSomeValuesFrom(<{PURL}BFO_0000050> <{PURL}ZOO_2>))")
    axioms.append(f'AnnotationAssertion(rdfs:label <{PURL}ZOO_1> "otter")')
    twin = loaded(tmp_path / "zoo.owl", f"Ontology({' '.join(axioms)})")
    assert set(iris.values()) < set(twin.entities.ids)
    for both in ([obo, twin], [twin, obo]):
        merged = taxokg.load(both).train
        assert (rows_of(merged), len(merged.entities)) == (rows_of(obo), len(obo.entities))
        assert merged.entities.labels[merged.find_entity("ZOO:1")] == "otter"
        assert not any(merged.entities.synonyms)
