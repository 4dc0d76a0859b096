import numpy as np
import polars as pl
import pytest
from conftest import knowledge_base
from hypothesis import given
from hypothesis import strategies as st

import taxokg
from taxokg import KnowledgeBase
from taxokg.formats.stored import kb_files, kb_from_files
from taxokg.kb import taxonomy
from taxokg.kb.provenance import Provenance
from taxokg.kb.splits import split_edges
from taxokg.kb.vocabulary import Details, Vocabulary


def noted(*rows):
    schema = {"head": str, "relation": str, "tail": str, "weight": float, "predicate": str}
    return KnowledgeBase.from_table(pl.DataFrame(rows, schema, orient="row"))


def notes_of(kb):
    names, codes = kb.predicates
    rows = zip(kb.to_table().rows(), kb.weights, codes, strict=True)
    return {edge: (float(weight), names[code]) for edge, weight, code in rows}


def test_weights_and_predicates_follow_their_edges():
    first = noted(("m", "", "z", 0.5, "broader"), ("m", "", "z", 0.25, None), ("m", "r", "n", None, None))
    second = noted(("a", "", "m", 2.0, "type"), ("m", "", "z", None, "type"))
    expected = {("m", "", "z"): (0.5, "broader"), ("m", "r", "n"): (1, ""), ("a", "", "m"): (2, "type")}
    both = first.union(second)
    assert notes_of(both) == expected
    assert notes_of(both.only(both.edges[-1:])) == {("a", "", "m"): (2, "type")}
    widened, edges = first.locate(second)
    assert widened.with_edges(edges).weights.tolist() == [0.5, 2]
    assert both.with_edges(both.edges[:, ::-1]).weights.tolist() == [1, 1, 1]


def test_splits_keep_weights():
    kb = noted(*[(f"e{n}", "r", f"e{n * 7 % 40}", n + 1.0, None) for n in range(40)])
    assert notes_of(split_edges(kb, "paper", None, None, 0).whole()) == notes_of(kb)


def test_text_from_both_files_is_kept():
    first = Vocabulary(("1", "2"), ("1", "otter"), {"2": Details(("lutra",))})
    second = Vocabulary(("3", "2", "1"), ("eel", "loutre", "cod"), {"2": Details(definition="Swims.", obsolete=True)})
    names, numbers = first.joined(second)
    assert (names.labels, numbers.tolist()) == (("cod", "otter", "eel"), [2, 1, 0])
    assert (names.synonyms, names.definitions) == (((), ("lutra", "loutre"), ()), ("", "Swims.", ""))
    assert KnowledgeBase(names.take(np.array([1, 0]))).obsolete.tolist() == [True, False]
    assert names.joined(second)[0] is names


@pytest.mark.parametrize("kb", [KnowledgeBase(), noted(("a", "", "b", 0.5, "p"), ("b", "r", "a", None, None))])
def test_stored_files_hold_everything(kb):
    entities = Vocabulary(("a",), ("é",), {"a": Details(("x",), "y", True, ("rdf",), ("obo",))})
    provenance = Provenance((), {"ex": "urn:ex:"}, "fr", "urn:type", "urn:ex:", "EX:01", ("r",), ("o",))
    kb = kb.union(KnowledgeBase(entities, provenance=provenance))
    again = kb_from_files(kb_files(kb))
    assert (again.entities, again.relations, notes_of(again)) == (kb.entities, kb.relations, notes_of(kb))
    assert vars(again.provenance) | {"notes": ()} == vars(kb.provenance) | {"notes": ()}


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), min_size=1, max_size=14))
def test_taxonomy_functions_agree_with_the_closure(pairs):
    kb = knowledge_base([(str(child), "is_a", str(parent)) for child, parent in pairs])
    step = np.zeros((len(kb.entities),) * 2, int)
    step[kb.edges[:, 0], kb.edges[:, 2]] = 1
    reach = sum(np.linalg.matrix_power(step, length) for length in range(1, 9)) > 0
    for entity, above in enumerate(reach):
        assert set(taxonomy.ancestors(kb, entity)) == set(np.flatnonzero(above)) - {entity}
    mutual = {tuple(np.flatnonzero(row)) for row in reach & reach.T if row.any()}
    assert set(map(tuple, taxonomy.cycles(kb))) == mutual
    strictly = reach & ~reach.T
    by_way_of_another = strictly.astype(int) @ strictly > 0
    assert taxonomy.redundant_edges(kb).tolist() == [[c, 0, p] for c, _, p in kb.edges if by_way_of_another[c, p]]
    longest = sum(np.linalg.matrix_power(strictly.astype(int), length).any(axis=1) for length in range(1, 9))
    assert taxonomy.depths(kb).tolist() == longest.tolist()


def test_near_duplicates():
    labels = ["Sea-Otter", "sea otters", "café", "Cafe", "C", "C++", "1.5", "15", "gas", "ga", "?", "_"]
    assert taxonomy.near_duplicates(Vocabulary.of(labels)) == [[0, 1], [2, 3]]


def test_inspect_reports_the_taxonomys_health():
    pairs = ["ab", "bc", "ac", "xy", "yx"]
    kb = knowledge_base([*((child, "is_a", parent) for child, parent in pairs), ("a", "r", "A")])
    health = taxokg.inspect(kb)["health"]
    found = {kind: ["".join(name["id"] for name in one) for one in own] for kind, own in health["examples"].items()}
    assert found == {
        "roots": ["c"],
        "orphans": ["A"],
        "obsolete": [],
        "cycles": ["xy"],
        "redundant_edges": ["ac"],
        "near_duplicates": ["Aa"],
    }
    assert (health["depth"], health["roots"], health["obsolete"]) == (2, 1, 0)
