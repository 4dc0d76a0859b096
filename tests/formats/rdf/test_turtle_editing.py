"""A Turtle or N-Triples export is the source with the edits, and nothing else."""

from dataclasses import replace

import pyoxigraph as ox
import pytest
from ontology_files import EX, PREFIXES, changed_lines, exported, graph_of, loaded, with_edits

from taxokg.formats.writing import write_edited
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

SKOS = f'''{PREFIXES}
:animal a skos:Concept ;
    skos:inScheme :zoo ;
    skos:narrower :fish,
        :otter ;
    skos:prefLabel "animal"@en .

# Mind the ; and the , and the .
:fish a skos:Concept ;
    skos:broader :animal ; # since 2.0
    skos:inScheme :zoo ;
    skos:prefLabel "fish"@en .  # and eels

:otter a skos:Concept ;
    skos:altLabel 'lutra'@en ;
    skos:broader :animal ;
    skos:definition """It "swims" ; # and dives.
Daily."""@en ;
    skos:inScheme :zoo ;
    skos:notation 1.5 ;
    skos:prefLabel "otter"@en,
        "Otter"@de .
'''
OWL = f"""{PREFIXES}PREFIX oio: <http://www.geneontology.org/formats/oboInOwl#>

###  {EX}mammal
:mammal a owl:Class ;
        rdfs:label "mammal" .


###  {EX}otter
:otter a owl:Class ;
       rdfs:subClassOf :mammal ,
                       [ owl:onProperty :eats ;
                         owl:someValuesFrom :crab
                       ] ;
       oio:hasExactSynonym "lutra" ;
       rdfs:label "otter" .

[ a owl:Axiom ;
  owl:annotatedSource :otter ;
  owl:annotatedProperty rdfs:label ;
  owl:annotatedTarget "otter" ;
  oio:hasDbXref "BOOK:1"
] .

[] a owl:Axiom ; owl:annotatedSource :otter ; owl:annotatedProperty rdfs:subClassOf ; oio:hasDbXref "BOOK:2" ;
  owl:annotatedTarget [ owl:onProperty :eats ; owl:someValuesFrom :crab ] .


###  {EX}seaOtter
:seaOtter a owl:Class ;
          owl:equivalentClass [ owl:intersectionOf ( :otter [ owl:onProperty :in ; owl:someValuesFrom :sea ] ) ] ;
          rdfs:label "sea otter" .


###  {EX}tarka
:tarka a :seaOtter .
"""
ANIMAL, FISH, OTTER, MAMMAL, MOLE = (EX + name for name in ("animal", "fish", "otter", "mammal", "mole"))


@pytest.fixture
def export(tmp_path, caplog):
    def export(source, *edits, name="zoo.ttl"):
        edited = exported(tmp_path / name, source, *edits)
        assert "is written anew" not in caplog.text
        return edited

    return export


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_new_concept_follows_the_files_order_and_style(export, newline):
    source = SKOS.replace("\n", newline)
    assert export(source) == source
    concept = """:mole a skos:Concept ;
    skos:altLabel "talpa"@en ;
    skos:broader :animal ;
    skos:definition "It \\"digs\\"."@en ;
    skos:inScheme :zoo ;
    skos:prefLabel "mole"@en .

"""
    expected = SKOS.replace(":otter a", concept + ":otter a").replace(":fish,\n", ":fish,\n        :mole,\n")
    edits = AddTerm("mole", MOLE, 'It "digs".', ("talpa",)), AddEdge(MOLE, "is_a", ANIMAL)
    assert export(source, *edits) == expected.replace("\n", newline)


@pytest.mark.parametrize(
    ("edit", "lines"),
    [
        (
            SetLabel(OTTER, "river otter"),
            ['-     skos:prefLabel "otter"@en,', '+     skos:prefLabel "river otter"@en,'],
        ),
        (SetDefinition(FISH, "Gilled."), ['+     skos:definition "Gilled."@en ;']),
        (SetDefinition(OTTER, ""), ['-     skos:definition """It "swims" ; # and dives.', '- Daily."""@en ;']),
        (AddSynonym(FISH, "Pisces"), ['+     skos:altLabel "Pisces"@en ;']),
        (RemoveSynonym(OTTER, "lutra"), ["-     skos:altLabel 'lutra'@en ;"]),
        (
            RemoveEdge(FISH, "is_a", ANIMAL),
            [
                *("-     skos:narrower :fish,", "-         :otter ;", "+     skos:narrower :otter ;"),
                *("-     skos:broader :animal ; # since 2.0", "+       # since 2.0"),
            ],
        ),
    ],
)
def test_an_edit_changes_only_its_lines(export, edit, lines):
    assert sorted(changed_lines(SKOS, export(SKOS, edit))) == sorted(lines)


def test_a_merged_concept_is_deprecated_and_points_to_the_other(export):
    fish, otter = export(SKOS, Merge(FISH, OTTER)).split("\n\n")[-2:]
    assert "owl:deprecated true" in fish and "/isReplacedBy> :otter" in fish
    assert "skos:broader" not in fish and fish.endswith("# and eels")
    assert '"fish"@en' in otter


def test_a_class_in_protege_style(export):
    edits = (
        AddTerm("mole", MOLE, synonyms=("talpa",)),
        AddEdge(MOLE, "is_a", MAMMAL),
        AddEdge(MOLE, f"{EX}eats", f"{EX}crab"),
    )
    edited = export(OWL, *edits)
    added = edited[edited.index(f"###  {MOLE}") : edited.index(f"###  {OTTER}")]
    assert edited.replace(added, "") == OWL
    assert " ".join(added.split()[2:]) == (
        ":mole a owl:Class ; rdfs:subClassOf :mammal , [ a owl:Restriction ; owl:onProperty :eats ; "
        'owl:someValuesFrom :crab ] ; oio:hasExactSynonym "talpa" ; rdfs:label "mole" .'
    )


def test_axiom_annotations_follow_their_statements(export):
    assert export(OWL, SetLabel(OTTER, "true otter")) == OWL.replace('"otter"', '"true otter"')
    edited = export(OWL, RemoveEdge(OTTER, f"{EX}eats", f"{EX}crab"))
    assert ":crab" not in edited and "BOOK:2" not in edited and "BOOK:1" in edited
    assert "rdfs:subClassOf :mammal ;\n" in edited


def test_a_logical_definition_goes_whole_when_it_loses_an_edge(export, caplog):
    edited = export(OWL, Move(f"{EX}seaOtter", MAMMAL))
    assert "intersectionOf" not in edited and "owl:onProperty :in ; owl:someValuesFrom :sea" in edited
    assert "seaOtter: its logical definition lost an edge" in caplog.text


def test_an_instance_stays_an_instance(export):
    assert changed_lines(OWL, export(OWL, Move(f"{EX}tarka", OTTER))) == [
        "- :tarka a :seaOtter .",
        "+ :tarka a :otter .",
    ]


def test_labels_of_skos_xl(export):
    source = f"""{PREFIXES}
:fish a skos:Concept ; xl:prefLabel :name ; xl:altLabel :other .
:name xl:literalForm "fish" ; :since 1990 .
:other xl:literalForm "Pisces" .
:otter a skos:Concept ; xl:prefLabel [ xl:literalForm "otter" ; :since 2000 ] ; skos:broader :fish .
"""
    edits = SetLabel(FISH, "fishes"), RemoveSynonym(FISH, "Pisces"), SetLabel(OTTER, "eel"), AddSynonym(OTTER, "elver")
    assert export(source, *edits).removeprefix(PREFIXES).splitlines()[1:] == [
        ":fish a skos:Concept ; xl:prefLabel :name .",
        ':name xl:literalForm "fishes" ; :since 1990 .',
        ':otter a skos:Concept ; xl:prefLabel [ xl:literalForm "eel" ; :since "2000"^^<http://www.w3.org/2001/XMLSchema#'
        'integer> ] ; skos:broader :fish ; xl:altLabel [ a xl:Label ; xl:literalForm "elver" ] .',
    ]


@pytest.mark.parametrize("source", [SKOS, OWL], ids=["SKOS", "OWL"])
def test_n_triples_get_the_same_statements_and_keep_their_other_lines(export, tmp_path, source):
    parent = ANIMAL if source == SKOS else MAMMAL
    edits = AddTerm("mole", MOLE), AddEdge(MOLE, "is_a", parent), MarkObsolete(OTTER, MOLE)
    lines = ox.serialize(ox.parse(source, ox.RdfFormat.TURTLE), format=ox.RdfFormat.N_TRIPLES).decode()
    edited = export(lines, *edits, name="zoo.nt")
    export(source, *edits)
    assert graph_of(tmp_path / "in-place.nt") == graph_of(tmp_path / "in-place.ttl")
    kept = [line for line in lines.splitlines() if line in edited]
    assert kept == [line for line in edited.splitlines() if line in lines]


def test_an_edit_that_cannot_be_made_in_place_is_written_anew(tmp_path, caplog):
    edited = exported(tmp_path / "zoo.ttl", SKOS + "( :a :b ) :c :d .\n", SetLabel(FISH, "fishes"))
    assert "is written anew" in caplog.text and "a list or a triple as a subject" in caplog.text
    assert '"fishes"@en' in edited and '"fish"@en' not in edited


def test_a_further_rdf_file_brings_its_statements_along(tmp_path):
    source = loaded(tmp_path / "zoo.ttl", SKOS)
    more = ':pike a skos:Concept ; skos:notation "7" ; skos:prefLabel "pike"@en, "Hecht"@de ; skos:broader :fish .'
    both = source.union(loaded(tmp_path / "more.ttl", PREFIXES + more))
    both = replace(both, provenance=replace(both.provenance, source=source.provenance.source))
    write_edited(source, both, tmp_path / "out.ttl")
    lines = changed_lines(SKOS, (tmp_path / "out.ttl").read_text())
    assert " ".join(line[2:].strip() for line in lines).strip() == (
        ':pike a skos:Concept ; skos:broader :fish ; skos:inScheme :zoo ; skos:notation "7" ; '
        'skos:prefLabel "Hecht"@de, "pike"@en .'
    )


def test_what_the_file_says_of_outside_terms_does_not_stop_an_edit_in_place(export):
    outside = "http://example.com/"
    source = f"{SKOS}:fish skos:exactMatch <{outside}a>, <{outside}b> .\n"
    lost_edge = RemoveEdge(FISH, "http://www.w3.org/2004/02/skos/core#exactMatch", f"{outside}a")
    edited = export(source, lost_edge, MarkObsolete(f"{outside}b", OTTER))
    assert f"{outside}a" not in edited and f"<{outside}b> owl:deprecated true" in edited


def test_a_note_stays_when_the_definition_goes_or_comes(tmp_path):
    source = f'{SKOS}:fish skos:scopeNote "Not whales."@en .\n:otter skos:scopeNote "Not beavers."@en .\n'
    kb = loaded(tmp_path / "zoo.ttl", source)
    write_edited(kb, with_edits(kb, SetDefinition(OTTER, ""), SetDefinition(FISH, "Gilled.")), tmp_path / "out.ttl")
    assert changed_lines(source, (tmp_path / "out.ttl").read_text()) == [
        '+     skos:definition "Gilled."@en ;',
        '-     skos:definition """It "swims" ; # and dives.',
        '- Daily."""@en ;',
    ]


@pytest.mark.parametrize(
    ("source", "new"),
    [
        (
            ":a\n  a skos:Concept ;\n  skos:broader :b ;\n.\n",
            ':c\n  a skos:Concept ;\n  skos:prefLabel "c" ;\n  skos:broader :a ;\n.\n',
        ),
        (
            ":a a skos:Concept .\n:a skos:broader :b .\n",
            ':c a skos:Concept .\n:c skos:prefLabel "c" .\n:c skos:broader :a .\n',
        ),
        (
            ":a a skos:Concept;skos:broader :b,:b.1;:p (),[],1.5,true.",
            '\n:c a skos:Concept;skos:prefLabel "c";skos:broader :a.',
        ),
    ],
    ids=["last semicolon", "a triple a line", "no spaces"],
)
def test_other_layouts(export, source, new):
    edits = AddTerm("c", f"{EX}c"), AddEdge(f"{EX}c", "is_a", f"{EX}a")
    assert export(PREFIXES + source, *edits) == PREFIXES + source + new


def test_relative_iris_stay_relative(export):
    source = f"@base <{EX}zoo> .\n<#a> <http://www.w3.org/2004/02/skos/core#broader> <#b> .\n"
    assert (
        export(source, SetLabel(f"{EX}zoo#b", "bee"))
        == source + '<#b> <http://www.w3.org/2004/02/skos/core#prefLabel> "bee" .\n'
    )
