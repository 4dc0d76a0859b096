"""Read small ontologies, and edit them as a review would."""

import difflib

import pyoxigraph as ox

import taxokg
from taxokg.formats.stored import kb_files, kb_from_files
from taxokg.formats.writing import write, write_edited
from taxokg.kb.difference import Difference
from taxokg.kb.edited import EditedKB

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


def with_edits(kb, *edits):
    edited = EditedKB(kb)
    for edit in edits:
        edited.apply(edit)
    return edited.knowledge_base()


def exported(path, content, *edits, **reading):
    """The text of a source after the edits. Writing it anew must give the same knowledge base."""
    kb = kb_from_files(kb_files(loaded(path, content, **reading)))
    edited = with_edits(kb, *edits)
    in_place, anew = path.with_stem("in-place"), path.with_stem("anew")
    write_edited(kb, edited, in_place)
    write(edited, anew)
    difference = Difference.between(taxokg.load(anew, **reading).train, edited)
    assert not (difference.added or difference.removed or [term for term in difference.terms if not term.is_new])
    return in_place.read_bytes().decode()


def changed_lines(before, after):
    """The lines that go, with "- " in front, and those that come, with "+ "."""
    return [line for line in difflib.ndiff(before.splitlines(), after.splitlines()) if line[0] in "+-"]
