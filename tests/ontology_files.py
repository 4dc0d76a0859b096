"""Read small ontologies, and edit them as a review would."""


import pyoxigraph as ox

import taxokg

EX = "http://example.org/"
PREFIXES = f"""@prefix : <{EX}> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
"""


def loaded(path, content, **reading):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return taxokg.load(path, **reading).train


def by_label(kb):
    entities, relations = kb.entities.labels, kb.relations.labels
    return {(entities[head], relations[relation], entities[tail]) for head, relation, tail in kb.edges}


def details_of(kb, name):
    return kb.entities.details[kb.entities.ids[kb.find_entity(name)]]


def graph_of(path):
    graph = ox.Dataset(ox.parse(path=path))
    graph.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(map(str, graph))
