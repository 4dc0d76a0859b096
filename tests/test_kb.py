import numpy as np
import polars as pl
import pytest

from taxokg import KnowledgeBase
from taxokg.formats.stored import kb_files, kb_from_files
from taxokg.kb.names import Details, Names
from taxokg.kb.origin import Origin
from taxokg.kb.splits import split_edges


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
    first = Names(("1", "2"), ("1", "otter"), {"2": Details(("lutra",))})
    second = Names(("3", "2", "1"), ("eel", "loutre", "cod"), {"2": Details(definition="Swims.", obsolete=True)})
    names, numbers = first.joined(second)
    assert (names.labels, numbers.tolist()) == (("cod", "otter", "eel"), [2, 1, 0])
    assert (names.synonyms, names.definitions) == (((), ("lutra", "loutre"), ()), ("", "Swims.", ""))
    assert KnowledgeBase(names.take(np.array([1, 0]))).obsolete.tolist() == [True, False]
    assert names.joined(second)[0] is names


@pytest.mark.parametrize("kb", [KnowledgeBase(), noted(("a", "", "b", 0.5, "p"), ("b", "r", "a", None, None))])
def test_stored_files_hold_everything(kb):
    entities = Names(("a",), ("é",), {"a": Details(("x",), "y", True, ("rdf",), ("obo",))})
    kb = kb.union(KnowledgeBase(entities, origin=Origin((), {"ex": "urn:ex:"}, "fr", "urn:type", ("r",), ("o",))))
    again = kb_from_files(kb_files(kb))
    assert (again.entities, again.relations, notes_of(again)) == (kb.entities, kb.relations, notes_of(kb))
    assert vars(again.origin) | {"notes": ()} == vars(kb.origin) | {"notes": ()}
