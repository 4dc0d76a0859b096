"""Reading RDF and OWL, and writing them again."""

import http.server
import json
import logging
import threading

import pyoxigraph as ox
import pytest
from conftest import knowledge_base
from ontology_files import EX, PREFIXES, by_label, graph_of, loaded

import taxokg
from taxokg import InputError
from taxokg.formats.stored import kb_files, kb_from_files
from taxokg.formats.writing import write

SKOS = f"""{PREFIXES}
:scheme a skos:ConceptScheme, :Discipline .
:c1 a skos:Concept, :Facet ; skos:prefLabel "animal"@en, "Tier"@de ; skos:narrower :c2, :c3 ; skos:notation 1 .
:c2 a skos:Concept ; skos:broader :c1 ; skos:inScheme :scheme ; skos:prefLabel "otter"@en, "Otter"@de ;
    skos:altLabel "lutra"@en-GB, "Wassermarder"@de ; skos:scopeNote "A note."@en ; skos:definition "Swims."@en .
:c3 a skos:Concept ; skos:broader :c1 ; skos:prefLabel "Aal"@de ; owl:deprecated true .
:c4 a skos:Concept ; xl:prefLabel :c4label . :c4label a xl:Label ; xl:literalForm "alone"@en .
:c5 a skos:Concept ; skos:broader :c4 .
"""
OWL = f"""{PREFIXES}
: a owl:Ontology ; owl:imports <{EX}other> ; rdfs:label "Animals" .
:eats a owl:ObjectProperty ; rdfs:label "feeds on" .
:Animal a owl:Class ; rdfs:subClassOf owl:Thing .
:SeaOtter a owl:Class ; rdfs:subClassOf :Animal, [a owl:Restriction ; owl:onProperty :eats ; owl:someValuesFrom :Crab],
    [a owl:Restriction ; owl:onProperty :eats ; owl:allValuesFrom :Animal] .
:Crab a owl:Class ; rdfs:subClassOf :Animal .
:tarka a :SeaOtter, owl:NamedIndividual ; :partOf :zoo .
"""
RDF_XML = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'


@pytest.fixture
def read(tmp_path, caplog):
    caplog.set_level(logging.INFO, "taxokg")

    return lambda content, name="source.ttl", **reading: loaded(tmp_path / name, content, **reading)


@pytest.mark.parametrize("syntax", ["ttl", "nt", "rdf", "jsonld"])
def test_skos_in_every_syntax(read, caplog, syntax):
    content = ox.serialize(ox.parse(SKOS, ox.RdfFormat.TURTLE), format=ox.RdfFormat.from_extension(syntax)).decode()
    kb = read(content.replace("UTF-8", "UTF-16").encode("utf-16"), f"source.{syntax}")
    taxonomy = {("otter", "is_a", "animal"), ("Aal", "is_a", "animal"), ("c5", "is_a", "alone")}
    assert by_label(kb) == {*taxonomy, ("otter", "in Scheme", "scheme")}
    assert kb.entities.ids == tuple(EX + name for name in ("c1", "c2", "c3", "c4", "c5", "scheme"))
    assert (kb.entities.synonyms[1], kb.entities.definitions[1]) == (("lutra",), "Swims.")
    assert kb.obsolete.nonzero()[0].tolist() == [2]
    assert "left out 5 literal(s), 10 statement(s) of vocabulary" in caplog.text


def test_the_language_can_be_chosen(read):
    names = read(SKOS, language="DE").entities
    assert (names.labels[:4], names.synonyms[1]) == (("Tier", "Otter", "Aal", "alone"), ("Wassermarder",))
    assert read(SKOS.replace('"animal"@en', '"bête"@fr').replace("@en", "@de")).entities.labels[0] == "Tier"
    with pytest.raises(InputError, match="one of: en, de"):
        read(SKOS, language="fr")


def test_owl(read, caplog):
    kb = read(OWL, "source.owl")
    taxonomy = {("Sea Otter", "is_a", "Animal"), ("Crab", "is_a", "Animal"), ("tarka", "is_a", "Sea Otter")}
    assert by_label(kb) == {*taxonomy, ("Sea Otter", "feeds on", "Crab"), ("tarka", "part Of", "zoo")}
    assert (len(kb.entities), kb.entities.ids[kb.entities.find("SeaOtter")]) == (5, f"{EX}SeaOtter")
    assert "4 statement(s) with blank nodes" in caplog.text
    assert ("tarka", "is_a", "zoo") in by_label(read(OWL, is_a=":partOf"))


@pytest.mark.parametrize("source", [SKOS, OWL], ids=["SKOS", "OWL"])
@pytest.mark.parametrize("ending", ["ttl", "nt"])
def test_rdf_comes_back_whole_even_from_a_model_folder(read, tmp_path, source, ending):
    write(kb_from_files(kb_files(read(source, is_a="partOf"))), tmp_path / f"out.{ending}")
    assert graph_of(tmp_path / f"out.{ending}") == graph_of(tmp_path / "source.ttl")


@pytest.mark.parametrize("table", ["tsv", "csv", "xlsx", "parquet"])
def test_predicates_survive_a_table(read, tmp_path, table):
    write(read(SKOS).union(read(OWL)), tmp_path / f"edges.{table}")
    write(taxokg.load(tmp_path / f"edges.{table}").train, tmp_path / "out.nt")
    written = (tmp_path / "out.nt").read_text()
    counts = [
        written.count(word) for word in ("#broader", "#narrower", "#subClassOf", f"#type> <{EX}", "someValuesFrom")
    ]
    assert counts == [3, 2, 3, 1, 1]


@pytest.mark.parametrize("alone", [False, True])
def test_a_new_term_joins_a_skos_file(read, tmp_path, alone):
    source = read(SKOS)
    kb, added = source.locate(knowledge_base([("c5", "is_a", f"{EX}c4")]))
    write(kb.only(added) if alone else kb.with_edges(kb.edges).union(kb.only(added)), tmp_path / "out.ttl")
    triples = [quad.triple for quad in ox.parse(path=tmp_path / "out.ttl")]
    [new] = {triple.subject for triple in triples if triple.object == ox.Literal("c5", language="en")}
    assert new.value.startswith(EX)
    assert new.value not in source.entities.ids
    said = {
        (own.predicate.value.split("#")[1], own.object.value.split("#")[-1]) for own in triples if own.subject == new
    }
    assert said == {("type", "Concept"), ("prefLabel", "c5"), ("broader", f"{EX}c4")}
    assert sum(triple.object == new for triple in triples) == 1  # this source mostly states narrower too


MORE_PREFIXES = f"""{PREFIXES}@prefix dct: <http://purl.org/dc/terms/> . @prefix foaf: <http://xmlns.com/foaf/0.1/> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix oio: <http://www.geneontology.org/formats/oboInOwl#> .
"""
IN_RIVER = "[ owl:onProperty :in ; owl:someValuesFrom :river ]"
IS_MAMMAL, LIVES = ("otter", "is_a", "mammal"), ("otter", "in", "river")
RULES = {
    "definition": (f":otter owl:equivalentClass [ owl:intersectionOf (:mammal {IN_RIVER}) ] .", {IS_MAMMAL, LIVES}),
    "reversed": (f"[ owl:intersectionOf (:mammal {IN_RIVER}) ] owl:equivalentClass :otter .", {IS_MAMMAL, LIVES}),
    "nested": (":otter rdfs:subClassOf [ owl:intersectionOf ([ owl:intersectionOf (:mammal) ]) ] .", {IS_MAMMAL}),
    "union": (
        f":otter rdfs:subClassOf :mammal, [ owl:intersectionOf ([ owl:unionOf (:a {IN_RIVER}) ] "
        "[ owl:complementOf :b ]) ] .",
        {IS_MAMMAL},
    ),
    "endless list": (
        ":otter rdfs:subClassOf [ owl:intersectionOf _:a ] . _:a rdf:first :mammal ; rdf:rest _:a .",
        {IS_MAMMAL},
    ),
    "sub-property": (
        ":p rdfs:subPropertyOf skos:broader . :q rdfs:subPropertyOf :p . :otter :q :mammal .",
        {IS_MAMMAL},
    ),
    "narrower": (":p rdfs:subPropertyOf skos:narrower . :mammal :p :otter .", {IS_MAMMAL}),
    "ISO 25964": (":mammal <http://purl.org/iso25964/skos-thes#narrowerGeneric> :otter .", {IS_MAMMAL}),
    "Biolink": (":otter <https://w3id.org/biolink/vocab/subclass_of> :mammal .", {IS_MAMMAL}),
    "mapping": (
        "skos:broadMatch rdfs:subPropertyOf skos:broader . :otter skos:broadMatch :mammal .",
        {("otter", "broad Match", "mammal")},
    ),
    "kinds of concept": (
        ":Taxon a owl:Class ; rdfs:subClassOf skos:Concept . :Genus rdfs:subClassOf :Taxon . "
        ":otter a :Genus ; skos:broader :mammal . :mammal a :Taxon .",
        {IS_MAMMAL},
    ),
    "classes under Concept": (":mammal rdfs:subClassOf skos:Concept . :otter rdfs:subClassOf :mammal .", {IS_MAMMAL}),
    "schema": (
        ":otter rdfs:subClassOf :mammal ; owl:disjointWith :fish ; rdfs:seeAlso :page . "
        ":in a owl:ObjectProperty ; rdfs:domain :otter ; :rangeIncludes :river .",
        {IS_MAMMAL},
    ),
    "provenance": (
        ":otter skos:broader :mammal ; dct:creator :editor ; skos:changeNote :note . "
        ':editor a foaf:Person ; foaf:name "E" .'
        ':note rdf:value "Moved." ; dct:creator :editor .',
        {IS_MAMMAL},
    ),
    "books": (
        ':tarka dct:creator :henry ; :title :sir . :sir rdfs:label "sir" .',
        {("tarka", "creator", "henry"), ("tarka", "title", "sir")},
    ),
}


@pytest.mark.parametrize("rule", RULES)
def test_which_statements_are_edges_and_that_all_come_back(read, tmp_path, rule):
    statements, edges = RULES[rule]
    kb = read(MORE_PREFIXES + statements)
    assert by_label(kb) == edges
    assert set(kb.entities.labels) == {end for edge in edges for end in edge[::2]}
    write(kb_from_files(kb_files(kb)), tmp_path / "out.ttl")
    assert graph_of(tmp_path / "out.ttl") == graph_of(tmp_path / "source.ttl")


def test_text_given_as_nodes(read):
    kb = read(f"""{MORE_PREFIXES}:otter skos:broader :mammal ; skos:definition :note ; owl:deprecated true ;
        oio:hasNarrowSynonym [ a oio:Synonym ; rdfs:label "pup" ] ; skos:altLabel :name ; dct:isReplacedBy :mammal .
        :note a :Note ; rdf:value "Swims." ; rdfs:label "Note 1" ; dct:source :book . :name rdfs:label "lutra" .""")
    otter = kb.entities.details[f"{EX}otter"]
    assert (kb.entities.labels, len(kb)) == (("mammal", "otter"), 1)
    assert (otter.definition, otter.replaced_by) == ("Swims.", f"{EX}mammal")
    assert otter.scoped_synonyms == [("lutra", ""), ("pup", "narrow")]


@pytest.mark.parametrize(("encoding", "label"), [("ISO-8859-2", "żółw"), ("Shift_JIS", "亀"), ("UTF-16", "żółw")])
def test_the_encoding_that_xml_declares(read, encoding, label):
    body = f'<rdf:Description rdf:about="urn:a"><label xmlns="{EX}">{label}</label></rdf:Description>'
    content = f'<?xml version="1.0" encoding="{encoding}"?>\n{RDF_XML}{body}</rdf:RDF>'
    assert read(content.encode(encoding), "a.rdf").entities.labels == (label,)


FUNCTIONAL = f"""# By hand (mostly
Prefix(:=<{EX}>)
Ontology(<{EX}zoo> Import(<{EX}other>)
EquivalentClasses(:c1 ObjectIntersectionOf(:mammal ObjectSomeValuesFrom(:in :river)))
AnnotationAssertion(rdfs:label :c1 "otter")
)"""
MANCHESTER = f"""Prefix: : <{EX}>
Ontology: <{EX}zoo>
ObjectProperty: :in
Class: :c1
    Annotations: rdfs:label "otter"
    SubClassOf: :mammal, :in some :river
"""
MAMMAL, NOT = '<Class IRI="#mammal"/>', "<ObjectComplementOf>"
OWL_XML = f"""<?xml version="1.0"?>
<!DOCTYPE Ontology [<!ENTITY ex "{EX}">]>
<Ontology xmlns="http://www.w3.org/2002/07/owl#" xml:base="&ex;zoo" ontologyIRI="&ex;zoo">
<Prefix name="rdfs" IRI="http://www.w3.org/2000/01/rdf-schema#"/>
<SubClassOf><Class IRI="#c1"/>{MAMMAL}</SubClassOf>
<SubClassOf><Class IRI="#c1"/>
<ObjectSomeValuesFrom><ObjectProperty IRI="#in"/><Class IRI="#river"/></ObjectSomeValuesFrom></SubClassOf>
<AnnotationAssertion><AnnotationProperty abbreviatedIRI="rdfs:label"/>
<IRI>#c1</IRI><Literal xml:lang="en">otter</Literal></AnnotationAssertion>
</Ontology>"""


@pytest.mark.parametrize("content", [FUNCTIONAL, MANCHESTER, OWL_XML], ids=["functional", "Manchester", "XML"])
def test_owl_in_its_own_syntaxes(read, content):
    assert by_label(read(content, "zoo.owl")) == {IS_MAMMAL, LIVES}


def test_obo_graphs(read, caplog):
    meta = {
        "definition": {"val": "Swims.", "xrefs": ["ISBN:1"]},
        "synonyms": [{"pred": "hasBroadSynonym", "val": "mustelid"}],
    }
    replaced = [{"pred": "http://purl.obolibrary.org/obo/IAO_0100001", "val": "ZOO:2"}]
    graph = {
        "id": f"{EX}zoo",
        "nodes": [
            {"id": "ZOO:2", "lbl": "otter", "type": "CLASS", "meta": meta},
            {"id": "ZOO:3", "lbl": "water dog", "meta": {"deprecated": True, "basicPropertyValues": replaced}},
            {"id": f"{EX}in", "type": "PROPERTY"},
        ],
        "edges": [
            {"sub": "ZOO:2", "pred": f"{EX}in", "obj": f"{EX}river"},
            {"sub": f"{EX}in", "pred": "subPropertyOf", "obj": f"{EX}near"},
        ],
        "logicalDefinitionAxioms": [{"definedClassId": "ZOO:2", "genusIds": [f"{EX}mammal"], "restrictions": [None]}],
    }
    kb = read(json.dumps({"graphs": [graph]}), "zoo.json")
    assert (by_label(kb), len(kb.entities)) == ({IS_MAMMAL, LIVES}, 4)
    otter = kb.entities.details["ZOO:2"]
    assert (otter.definition, otter.scoped_synonyms) == ("Swims.", [("mustelid", "broad")])
    assert kb.entities.details["ZOO:3"].replaced_by == "ZOO:2"
    assert "left out 1 note(s)" in caplog.text


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
BAD = {
    "no object": ("a.ttl", PREFIXES + ":a :b .", "line 4: is not valid Turtle"),
    "nothing": ("a.ttl", PREFIXES, "has no terms"),
    "long label": ("a.ttl", f'{PREFIXES}:a rdfs:label "{"x" * 10_001}" .', "over 10,000 characters"),
    "cut short": ("a.rdf", f"{RDF_XML}\n<rdf:Description rdf:about='urn:a'/>", "line 2"),
    "entities": (
        "a.rdf",
        f'<!DOCTYPE x [<!ENTITY e0 "{"ha" * 50}">{LAUGHS}]>{RDF_XML}&e10;</rdf:RDF>',
        "amplification",
    ),
    "deep XML": ("a.rdf", RDF_XML + "<a>" * 5000 + "</a>" * 5000 + "</rdf:RDF>", "nested too deeply"),
    "deep triples": (
        "a.nt",
        "<urn:a> <urn:p> <<( " * 30_000 + "<urn:a> <urn:p> <urn:b>" + " )>>" * 30_000,
        "nested too",
    ),
    "OWL/XML": ("a.owl", '<Ontology xmlns="http://www.w3.org/2002/07/owl#"/>', "is not valid OWL/XML"),
    "deep JSON": ("a.jsonld", '{"urn:p":' * 50_000 + "1" + "}" * 50_000, "nested too deeply"),
    "JSON Lines": ("a.jsonld", "{}\n{}", r"line 2.*\.jsonl"),
    "functional": ("a.ofn", "Ontology(\nSubClassOf(<urn:a>)\n)", "line 2: is not valid OWL functional"),
    "deep OWL": ("a.owl", "Ontology(SubClassOf(<urn:a> " + "ObjectComplementOf(" * 50_000, "nested too deeply"),
    "deep OWL/XML": (
        "a.owx",
        OWL_XML.replace(MAMMAL, NOT * 5000 + MAMMAL + NOT.replace("<", "</") * 5000),
        "nested too",
    ),
    "OBO Graphs": ("a.json", '{"graphs": [{"edges": [{"sub": "A:1"}]}]}', "an entry has no 'pred'"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_ontologies(read, case):
    name, content, message = BAD[case]
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(content, name)


def test_reading_fetches_nothing(read):
    requests = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        try:
            with pytest.raises(InputError, match="never fetched"):
                read(json.dumps({"@context": url, "@id": "urn:a"}), "a.jsonld")
            with pytest.raises(InputError, match="undefined entity"):
                read(f'<!DOCTYPE x [<!ENTITY e SYSTEM "{url}">]>{RDF_XML}&e;</rdf:RDF>', "a.rdf")
            assert len(read(OWL.replace(f"{EX}other", url))) == 5
            assert len(read(f"import: {url}\n[Term]\nid: A:1\nis_a: A:2", "a.obo")) == 1
            assert len(read(FUNCTIONAL.replace(f"{EX}other", url), "a.ofn")) == 2
        finally:
            server.shutdown()
    assert requests == []
