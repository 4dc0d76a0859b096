import taxokg
from taxokg.kb.difference import Difference


def table(tmp_path, rows):
    path = tmp_path / "terms.csv"
    path.write_text("id,label,parent,synonyms,definition,obsolete\n" + rows)
    return taxokg.load(path).train


def test_the_order_of_rows_and_synonyms_is_no_difference(tmp_path):
    before = table(tmp_path, "1,animal,,beast|creature,,\n2,otter,1,,,\n")
    assert not Difference.between(before, table(tmp_path, "2,otter,1,,,\n1,animal,,creature|beast,,\n"))


def test_every_kind_of_change_is_listed(tmp_path):
    before = table(tmp_path, "1,animal,,beast,,\n2,otter,1,,,\n3,dodo,1,,,\n5,stone,,,,\n")
    after = table(tmp_path, "1,animal,,creature,Alive.,\n2,river otter,4,,,\n3,dodo,,,,true\n4,mammal,1,,,\n")
    difference = Difference.between(before, after)
    assert sorted(difference.added) == [("2", "", "4"), ("4", "", "1")]
    assert sorted(difference.removed) == [("2", "", "1"), ("3", "", "1")]
    assert difference.dropped_terms == ["5"]
    animal, otter, dodo, mammal = sorted(difference.terms, key=lambda term: term.id)
    assert (animal.added_synonyms, animal.removed_synonyms) == (["creature"], ["beast"])
    assert animal.definition_changed and not animal.label_changed
    assert (otter.old_label, otter.label) == ("otter", "river otter")
    assert dodo.made_obsolete and mammal.is_new
    assert difference.label("5") == "stone"
