import random
from dataclasses import replace

import polars as pl
import pytest
from conftest import knowledge_base, rows_of

import taxokg
from taxokg import InputError
from taxokg.kb import edits
from taxokg.kb.edited import EditedKB
from taxokg.kb.edits import AddEdge, AddTerm, Insert, KeepApart, MarkObsolete, Merge, Move
from taxokg.kb.taxonomy import cycles


def edited_from(pairs, *changes, facts=()):
    edited = EditedKB(knowledge_base([*((child, "is_a", parent) for child, parent in pairs.split()), *facts]))
    for change in changes:
        edited.apply(change)
    return edited


def pairs_of(edited):
    return " ".join(sorted(head + tail for head, link, tail in rows_of(edited.knowledge_base()) if link == "is_a"))


def test_a_move_replaces_one_parent_or_all():
    assert pairs_of(edited_from("xa xb cr", Move("x", "c", old_parent="a"))) == "cr xb xc"
    assert pairs_of(edited_from("xa xb cr", Move("x", "c"))) == "cr xc"


def test_an_insertion_removes_only_the_edges_that_it_makes_redundant():
    # y lies below c and also had its own way to f. z's edge to r was redundant before, and is not ours to remove.
    new = AddTerm("n"), AddEdge("n", "is_a", "f"), Insert("n", ("b", "c"))
    assert pairs_of(edited_from("fr bf bo cr yc yf zb zr", *new)) == "bn bo cn fr nf yc zb zr"


def test_a_merge_and_a_retirement_remove_only_the_edges_that_they_make_redundant():
    # x and y are one, so its way to r and c's to m lead through other terms. z's edge to r was redundant before.
    assert pairs_of(edited_from("mr xm yr cy cm zx zr", Merge("x", "y"))) == "cy mr ym zr zy"
    assert pairs_of(edited_from("or mr co cm do", MarkObsolete("o"))) == "cm dr mr"
    assert pairs_of(edited_from("ab ba ar xa", Merge("x", "a"))) == "ab ar ba"


def test_a_merge_moves_edges_with_their_confidences_and_keeps_the_name():
    rows = [("Apple Inc.", "makes", "iPad", 0.5), ("Apple Inc.", "aka", "Apple", 1.0), ("Apple", "in", "US", 1.0)]
    edited = EditedKB(taxokg.load(pl.DataFrame(rows, ["head", "relation", "tail", "confidence"], orient="row")).train)
    edited.apply(Merge("Apple Inc.", "Apple"))
    kb = edited.knowledge_base()
    assert dict(zip(kb.edge_ids(kb.edges), kb.weights, strict=True)) == {
        ("Apple", "in", "US"): 1,
        ("Apple", "makes", "iPad"): 0.5,
    }
    assert "Apple Inc." not in kb.entities.ids and kb.resolver.find("Apple Inc.") == "Apple"


def test_a_published_id_stays_as_obsolete_with_its_last_replacement():
    source = knowledge_base([(name, "is_a", "X:0") for name in ("X:1", "X:2", "X:3")])
    edited = EditedKB(replace(source, entities=source.entities.labelled({"X:1": "one", "X:2": "uno", "X:3": "eins"})))
    edited.apply(Merge("X:1", "X:2"))
    edited.apply(Merge("X:2", "X:3"))
    kb = edited.knowledge_base()
    assert rows_of(kb) == {("X:3", "is_a", "X:0")}
    assert [(own.obsolete, own.replaced_by) for own in kb.entities.all_details[1:3]] == [(True, "X:3")] * 2
    assert kb.entities.details["X:3"].scoped_synonyms == [("uno", "exact"), ("one", "exact")]


def test_relations_merge_too():
    facts = [("a", "was founded by", "b"), ("a", "founded by", "b"), ("c", "was founded by", "d")]
    kb = edited_from("", Merge("was founded by", "founded by", is_relation=True), facts=facts).knowledge_base()
    assert rows_of(kb) == {("a", "founded by", "b"), ("c", "founded by", "d")}
    assert kb.relation_resolver.find("was founded by") == "founded by"


def test_a_merge_never_makes_a_cycle():
    assert pairs_of(edited_from("ab bc", Merge("a", "b"))) == "bc"
    for merge in (Merge("a", "c"), Merge("c", "a")):
        with pytest.raises(InputError, match="own ancestor"):
            edited_from("ab bc", merge)


def test_no_chain_of_merges_joins_what_was_kept_apart():
    edited = edited_from("ar br cr dr", KeepApart("a", "d"), Merge("a", "b"), Merge("d", "c"))
    for merge in (Merge("b", "c"), Merge("c", "b")):
        with pytest.raises(InputError, match="kept apart"):
            edited.apply(merge)


def test_the_children_of_an_obsolete_term_keep_a_parent():
    assert pairs_of(edited_from("ar br xa", MarkObsolete("a"))) == "br xr"
    assert pairs_of(edited_from("ar br xa", MarkObsolete("a", replaced_by="b"))) == "br xb"
    assert pairs_of(edited_from("ar xa ya", MarkObsolete("a", replaced_by="x"))) == "xr yx"


def test_no_series_of_edits_makes_a_cycle_and_a_refused_one_changes_nothing():
    generator, names = random.Random(0), "abcdefgh"
    for _ in range(40):
        edited = edited_from("ba ca db eb fc gf hf he")
        for _ in range(12):
            one, other, third = generator.choices(names, k=3)
            kinds = [AddEdge(one, "is_a", other), edits.RemoveEdge(one, "is_a", other), Move(one, other)]
            kinds += [Insert(one, (other, third)), Merge(one, other), MarkObsolete(one, other)]
            before, snapshot = pairs_of(edited), edited.copy()
            try:
                edited.apply(generator.choice(kinds))
            except InputError:
                assert pairs_of(edited) == before
            kb = edited.knowledge_base()
            assert not cycles(kb) and pairs_of(snapshot) == before
            assert not (kb.obsolete & (kb.degrees > 0)).any()
            assert all(sorted(edited.parents(name)) == kb.parent_ids(name) for name in kb.entities.ids)
