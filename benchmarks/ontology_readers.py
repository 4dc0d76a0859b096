"""Compare the is-a edges that taxokg reads from ontology files with those of independent readers.

    python benchmarks/ontology_readers.py FILE...

OBO is read by obonet, RDF by rdflib, OWL's own syntaxes through py-horned-owl's axioms, and OBO Graphs as plain JSON.
Each of docs/ontologies.md's rules is worked out again here, and counted. Exits 1 if any other edge differs.
"""

import argparse
import gzip
import json
import re
import sys
from pathlib import Path

import obonet
import pyhornedowl
import rdflib
from pyhornedowl import model as owl
from rdflib.namespace import OWL, RDF, RDFS, SKOS, XSD

import taxokg
from taxokg.formats.iris import iri_in

VOCABULARY = (*map(str, (OWL, RDF, RDFS, SKOS, XSD)), "http://www.w3.org/2008/05/skos-xl#")


def from_obo(path):
    """Like each reader here, returns the stated edges, those that the rules add, and those that they take away."""
    terms = obonet.read_obo(path, ignore_obsolete=False).nodes(data=True)
    stated = {(name, parent) for name, data in terms for parent in data.get("is_a", [])}
    genera = {(name, part) for name, data in terms for part in data.get("intersection_of", []) if " " not in part}
    # obonet drops qualifiers, so the edges that hold only in some context are found in the text.
    plain, conditional = set(), set()
    for frame in path.read_text(encoding="utf-8").split("[Term]")[1:]:
        name = re.search(r"^id: *(\S+)", frame, re.MULTILINE)[1]
        for parent, rest in re.findall(r"^is_a: *(\S+)(.*)", frame, re.MULTILINE):
            (conditional if "gci_" in rest else plain).add((name, parent))
    return stated, genera, conditional - plain - genera


def from_rdf(path, text):
    name = path.name.removesuffix(".gz")
    graph = rdflib.Graph().parse(data=text, format=rdflib.util.guess_format(name), publicID=f"file:///{name}")

    def pairs(query):
        rows = graph.query(f"SELECT ?child ?parent {{ {query} FILTER (isIRI(?child) && isIRI(?parent)) }}")
        named = {(str(child), str(parent)) for child, parent in rows}
        return {pair for pair in named if not any(end.startswith(VOCABULARY) for end in pair)}

    hierarchy = pairs("?child rdfs:subClassOf|skos:broader|^skos:narrower ?parent")
    stated = hierarchy | pairs("?child a ?parent")
    added = pairs(
        "?child rdfs:subClassOf|owl:equivalentClass|^owl:equivalentClass ?expression FILTER isBlank(?expression)"
        "?expression (owl:intersectionOf/rdf:rest*/rdf:first)+ ?parent"
    )
    own = f"FILTER (!STRSTARTS(STR(?link), '{SKOS}'))"
    added |= pairs(f"?link rdfs:subPropertyOf+ skos:broader {own} ?child ?link ?parent")
    added |= pairs(f"?link rdfs:subPropertyOf+ skos:narrower {own} ?parent ?link ?child")
    kinds = {
        kind for top in ("Concept", "ConceptScheme") for kind in graph.transitive_subjects(RDFS.subClassOf, SKOS[top])
    }
    concepts = {str(node) for kind in kinds for node in graph.subjects(RDF.type, kind)}
    types_of_concepts = {(child, parent) for child, parent in stated - hierarchy if child in concepts}
    return stated, added, types_of_concepts | {pair for pair in stated if concepts and rdflib.URIRef(pair[0]) in kinds}


def from_owl(text):
    stated, added = set(), set()

    def conjuncts(expression):
        if isinstance(expression, owl.ObjectIntersectionOf):
            return [name for part in expression.first for name in conjuncts(part)]
        is_named = isinstance(expression, owl.Class) and not str(expression.first).startswith(VOCABULARY)
        return [str(expression.first)] if is_named else []

    for axiom in (annotated.component for annotated in pyhornedowl.open_ontology_from_string(text).get_axioms()):
        if isinstance(axiom, owl.SubClassOf) and isinstance(axiom.sub, owl.Class):
            edges = stated if isinstance(axiom.sup, owl.Class) else added
            edges.update((str(axiom.sub.first), parent) for parent in conjuncts(axiom.sup))
        elif isinstance(axiom, owl.ClassAssertion) and isinstance(axiom.ce, owl.Class):
            stated.update((str(axiom.i.first), parent) for parent in conjuncts(axiom.ce))
        elif isinstance(axiom, owl.EquivalentClasses):
            names = [str(each.first) for each in axiom.first if isinstance(each, owl.Class)]
            parents = [name for each in axiom.first if not isinstance(each, owl.Class) for name in conjuncts(each)]
            added.update((name, parent) for name in names for parent in parents)
    return stated, added, set()


def from_obographs(text):
    graphs = json.loads(text)["graphs"]
    edges = [edge for graph in graphs for edge in graph.get("edges", [])]
    definitions = [each for graph in graphs for each in graph.get("logicalDefinitionAxioms", [])]
    stated = {(edge["sub"], edge["obj"]) for edge in edges if edge["pred"] in ("is_a", "type")}
    return (
        stated,
        {(each["definedClassId"], genus) for each in definitions for genus in each.get("genusIds", [])},
        set(),
    )


def reference(path):
    raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    if path.suffix == ".obo":
        return "obonet", *from_obo(path)
    if path.suffix == ".json" and b'"graphs"' in raw[:100]:
        return "json", *from_obographs(raw)
    if path.suffix in (".ofn", ".owx", ".omn") or raw.lstrip().startswith(b"Prefix("):
        return "py-horned-owl", *from_owl(raw.decode())
    return "rdflib", *from_rdf(path, raw)


def main(paths):
    print("| File | Reader | Its is-a edges | Added by the rules | Removed by them | taxokg | Other differences |")
    print("|---|---|---|---|---|---|---|")
    all_equal = True
    for path in paths:
        reader, stated, added, removed = reference(path)
        kb = taxokg.load(path).train
        # An OWL file's terms may have their OBO ids.
        ids = kb.entities.ids if reader == "obonet" else [iri_in(kb, name) for name in kb.entities.ids]
        ours = {(ids[child], ids[parent]) for child, _, parent in kb.taxonomy.tolist()}
        different = ours ^ ((stated | added) - removed)
        counts = (len(stated), len(added - stated), len(removed), len(ours), len(different))
        print("|", " | ".join([path.name, reader, *(f"{count:,}" for count in counts)]), "|")
        for edge in sorted(different)[:5]:
            print("only taxokg:" if edge in ours else f"only {reader}:", *edge, file=sys.stderr)
        all_equal &= not different
    return 0 if all_equal else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    sys.exit(main(parser.parse_args().files))
