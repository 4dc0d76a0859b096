"""Reading RDF and OBO, and writing them again."""

import http.server
import json
import logging
import threading

import pyoxigraph as ox
import pytest
from conftest import knowledge_base, rows_of

import taxokg
from taxokg import InputError
from taxokg.formats.stored import kb_files, kb_from_files
from taxokg.formats.writing import write

EX = "http://example.org/"
PREFIXES = f"""@prefix : <{EX}> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
"""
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
RDF_XML = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'


@pytest.fixture
def read(tmp_path, caplog):
    caplog.set_level(logging.INFO, "taxokg")

    def read(content, name="source.ttl", **reading):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return taxokg.load(tmp_path / name, **reading).train

    return read


def by_label(kb):
    entities, relations = kb.entities.labels, kb.relations.labels
    return {(entities[head], relations[relation], entities[tail]) for head, relation, tail in kb.edges}


def graph_of(path):
    graph = ox.Dataset(ox.parse(path=path))
    graph.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(map(str, graph))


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


def test_obo(read, caplog):
    commented = "! by hand\n\n" + OBO.replace("xref", "! a remark\n\nxref")
    kb = read(commented.replace("\n", "\r\n").encode("utf-8-sig").strip(), "zoo.obo")
    assert by_label(kb) == {("otter", "is_a", "animal"), ("otter", "part of", "ENV:7")}
    otter, dragon = map(kb.entities.find, ("ZOO:0000002", "dragon"))
    assert (kb.entities.synonyms[otter], kb.entities.definitions[otter]) == (("lutra",), 'It "swims".')
    assert kb.obsolete.nonzero()[0].tolist() == [dragon]
    assert "2 other clause(s), such as xref, 1 comment(s) or line(s) without a tag, 1 instance(s)" in caplog.text


@pytest.mark.parametrize("is_a", [None, "part_of"])
def test_obo_comes_back_as_it_was(read, tmp_path, is_a):
    kb = read(OBO, "zoo.obo", is_a=is_a)
    assert len(kb.taxonomy) == (2 if is_a else 1)
    write(kb_from_files(kb_files(kb)), tmp_path / "out.obo")
    assert (tmp_path / "out.obo").read_text() == OBO


def test_a_new_term_joins_an_obo_file(read, tmp_path):
    kb = read(OBO, "zoo.obo").union(knowledge_base([("sea otter", "is_a", "ZOO:0000002")]))
    write(kb.only(kb.taxonomy[-1:]), tmp_path / "out.obo")
    written = (tmp_path / "out.obo").read_text()
    assert "[Term]\nid: ZOO:0000042\nname: sea otter\nis_a: ZOO:0000002 ! otter\n" in written
    assert "ZOO:0000001" not in written


def test_obo_keeps_its_ids_through_turtle(read, tmp_path):
    kb = read(OBO, "zoo.obo")
    write(kb, tmp_path / "out.nt")
    assert "someValuesFrom> <http://purl.obolibrary.org/obo/ENV_7>" in (tmp_path / "out.nt").read_text()
    again = taxokg.load(tmp_path / "out.nt").train
    assert (rows_of(again), by_label(again), again.obsolete.sum()) == (rows_of(kb), by_label(kb), 1)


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
    "bad clause": ("a.obo", OBO.replace("is_a: ", "is_a "), "line 15: is not valid OBO: 'is_a ZOO"),
    "bad frame": ("a.obo", "[Term]\nname: a\n", "line 1: this .Term. has no id"),
    "no terms": ("a.obo", "format-version: 1.2\n", r"no \[Term\]"),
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
            assert len(read(f"import: {url}\n{OBO}", "a.obo")) == 2
        finally:
            server.shutdown()
    assert requests == []
