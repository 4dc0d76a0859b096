"""The changes alone, through `export`."""

import csv

import pytest
from fastapi.testclient import TestClient
from kgcl_schema.datamodel import kgcl
from kgcl_schema.grammar.parser import parse
from ontology_files import EX, PREFIXES

import taxokg
from taxokg import InputError
from taxokg.kb.edits import AddEdge, AddSynonym, AddTerm, MarkObsolete, Move, RemoveSynonym, SetDefinition, SetLabel
from taxokg.review.server.app import create_app
from taxokg.review.workspace import Workspace

OBO = """[Term]
id: ZOO:1
name: mammal
[Term]
id: ZOO:2
name: otter
def: "It swims." []
synonym: "lutra" EXACT []
is_a: ZOO:1
relationship: part_of ZOO:1
[Term]
id: ZOO:3
name: sea otter
is_a: ZOO:1
[Term]
id: ZOO:4
name: water dog
[Typedef]
id: part_of
name: part of
xref: BFO:0000050
"""


def reviewed(folder, name, content, *edits):
    (folder / name).write_text(content)
    taxokg.train(folder / name, folder / "model", model="frequency")
    if edits:
        Workspace(folder / "model").edit(edits)
    return folder / "model"


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    return reviewed(
        tmp_path_factory.mktemp("zoo"),
        "zoo.obo",
        OBO,
        *(AddTerm("mole", "ZOO:5", "It digs.", ("talpa", "a|b")), AddEdge("ZOO:5", "is_a", "ZOO:1")),
        *(AddEdge("ZOO:5", "part_of", "ZOO:1"), Move("ZOO:3", "ZOO:2"), SetLabel("ZOO:2", "true otter")),
        *(SetDefinition("ZOO:2", "It dives."), RemoveSynonym("ZOO:2", "lutra"), MarkObsolete("ZOO:4", "ZOO:2")),
        AddSynonym("ZOO:3", "Steller's otter", "narrow"),
    )


def rows(path):
    return list(csv.reader(path.read_text().splitlines(), delimiter="\t"))


def test_kgcl_is_read_by_its_own_parser(zoo, tmp_path, run):
    ran = run("export", zoo, "-o", tmp_path / "changes.kgcl")
    changes = parse((tmp_path / "changes.kgcl").read_text())
    fields = (
        "about_node",
        "name",
        "subject",
        "predicate",
        "object",
        "old_value",
        "new_value",
        "has_direct_replacement",
    )
    said = [(type(each), *filter(None, (getattr(each, name, None) for name in fields))) for each in changes]
    assert said == [
        (kgcl.NodeRename, "ZOO:2", "otter", "true otter"),
        (kgcl.NodeTextDefinitionChange, "ZOO:2", "It dives."),
        (kgcl.RemoveSynonym, "ZOO:2", "lutra"),
        (kgcl.NewSynonym, "ZOO:3", "Steller\u2019s otter"),
        (kgcl.NodeCreation, "ZOO:5", "mole"),
        (kgcl.NewTextDefinition, "ZOO:5", "It digs."),
        (kgcl.NewSynonym, "ZOO:5", "talpa"),
        (kgcl.NewSynonym, "ZOO:5", "a|b"),
        (kgcl.RemoveUnder, "ZOO:3", "rdfs:subClassOf", "ZOO:1"),
        (kgcl.PlaceUnder, "ZOO:3", "rdfs:subClassOf", "ZOO:2"),
        (kgcl.PlaceUnder, "ZOO:5", "rdfs:subClassOf", "ZOO:1"),
        (kgcl.EdgeCreation, "ZOO:5", "BFO:0000050", "ZOO:1"),
        (kgcl.NodeObsoletionWithDirectReplacement, "ZOO:4", "ZOO:2"),
    ]
    assert changes[3].qualifier == "narrow"
    assert "cannot hold an apostrophe" in ran.err


def test_a_robot_template_has_the_additions_and_counts_the_rest(zoo, tmp_path, caplog):
    assert taxokg.export(zoo, tmp_path / "new.tsv", changes="robot") == 2
    exact, narrow = "A oboInOwl:hasExactSynonym", "A oboInOwl:hasNarrowSynonym"
    assert rows(tmp_path / "new.tsv")[1:] == [
        ["ID", "TYPE", "LABEL", "A IAO:0000115", exact, exact, narrow, "SC %", "SC BFO:0000050 some %"],
        ["ZOO:5", "owl:Class", "mole", "It digs.", "talpa", "a|b", "", "ZOO:1", "ZOO:1"],
        ["ZOO:3", "owl:Class", "", "", "", "", "Steller's otter", "ZOO:2", ""],
    ]
    assert "leaves out 1 removed edge(s) and other changes to 2 term(s)" in caplog.text


def test_the_table_has_labels(zoo, tmp_path, run):
    run("export", zoo, "-o", tmp_path / "changes.tsv", "--changes", "table")
    table = rows(tmp_path / "changes.tsv")
    assert table[:2] == [
        ["change", "label", "relation", "old", "new", "id", "old_id", "new_id"],
        ["new term", "mole", "", "", "mole", "ZOO:5", "", ""],
    ]
    assert ["move", "sea otter", "is a", "mammal", "true otter", "ZOO:3", "ZOO:1", "ZOO:2"] in table
    assert ["add fact", "mole", "part of", "", "mammal", "ZOO:5", "", "ZOO:1"] in table
    assert ["obsolete", "water dog", "replaced by", "", "true otter", "ZOO:4", "", "ZOO:2"] in table
    assert len(table) == 13


def test_the_server_gives_the_same_files(zoo, tmp_path):
    client = TestClient(create_app(zoo), base_url="http://localhost:8000")
    for ending, form in (("kgcl", None), ("tsv", "robot"), ("csv", "table")):
        taxokg.export(zoo, tmp_path / f"changes.{ending}", changes=form)
        reply = client.get("/api/export", params={"format": ending} | ({"changes": form} if form else {}))
        assert reply.content == (tmp_path / f"changes.{ending}").read_bytes()


def test_a_thesaurus_keeps_its_prefixes_predicates_and_language(tmp_path):
    source = f'{PREFIXES}@prefix zoo: <{EX}> . :otter a skos:Concept ; skos:prefLabel "Otter"@de ; skos:broader :tier .'
    model = reviewed(tmp_path, "zoo.ttl", source, AddTerm("Aal", f"{EX}aal"), AddEdge(f"{EX}aal", "is_a", f"{EX}tier"))
    taxokg.export(model, tmp_path / "changes.kgcl")
    commands = (tmp_path / "changes.kgcl").read_text()
    assert commands == "create node zoo:aal 'Aal'@de\ncreate edge zoo:aal skos:broader zoo:tier\n"
    assert parse(commands)[0].language == "de"
    taxokg.export(model, tmp_path / "new.tsv", changes="robot")
    assert rows(tmp_path / "new.tsv")[1:] == [
        ["ID", "TYPE", "AL skos:prefLabel@de", "AI skos:broader"],
        [f"{EX}aal", "skos:Concept", "Aal", f"{EX}tier"],
    ]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.kgcl", {}, "Nothing has been changed"),
        ("a.tsv", {"changes": "robot"}, "Nothing has been added"),
        ("a.kgcl", {"with_kb": True}, "a file of their own"),
        ("a.tsv", {"changes": "diff"}, "kgcl, robot or table"),
        ("a.xlsx", {"changes": "robot"}, r"\.tsv, \.csv"),
    ],
)
def test_refusals(tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        taxokg.export(reviewed(tmp_path, "zoo.obo", OBO), tmp_path / name, **options)
    assert not (tmp_path / name).exists()


def test_an_instance_stays_an_instance(tmp_path):
    source = f"{PREFIXES}@prefix zoo: <{EX}> . :otter rdfs:subClassOf :mammal ."
    source += " :mole rdfs:subClassOf :mammal . :tarka a :mole ."
    model = reviewed(tmp_path, "zoo.ttl", source, Move(f"{EX}tarka", f"{EX}otter"))
    taxokg.export(model, tmp_path / "changes.kgcl")
    assert (tmp_path / "changes.kgcl").read_text().splitlines() == [
        "delete edge zoo:tarka rdf:type zoo:mole",
        "create edge zoo:tarka rdf:type zoo:otter",
    ]
    taxokg.export(model, tmp_path / "new.tsv", changes="robot")
    assert rows(tmp_path / "new.tsv")[1:] == [
        ["ID", "TYPE", "TI %"],
        [f"{EX}tarka", "owl:NamedIndividual", f"<{EX}otter>"],
    ]
