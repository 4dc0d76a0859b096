"""`export --with-kb` to the source's own format: tables and category paths change only where they were edited."""

import gzip
import random

import pytest

import taxokg
from taxokg import InputError
from taxokg.formats.writing import write_edited
from taxokg.kb.edited import EditedKB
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
from taxokg.review.workspace import Workspace


@pytest.fixture
def export(tmp_path, caplog):
    def export(content, edits, name="kb.csv", in_place=True, **reading):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        edited = EditedKB(taxokg.load(tmp_path / name, **reading).train)
        for edit in edits(edited) if callable(edits) else edits:
            edited.apply(edit)
        caplog.clear()
        write_edited(edited.source, edited.knowledge_base(), output := tmp_path / f"new-{name}")
        assert ("written anew" not in caplog.text) == in_place, caplog.text
        return output.read_bytes() if isinstance(content, bytes) else output.read_bytes().decode()

    return export


def new_term(label, *parents, **text):
    return [AddTerm(label, **text), *(AddEdge(text.get("id", label), "is_a", parent) for parent in parents)]


def changed(text, *pairs):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


TERMS = """\
# Zoo terms, 2nd "draft
id,label,parent,synonyms,definition,obsolete
T1,animal,NULL,,,
T2,  otter ,T3,lutra|river dog,"Swims,
and dives.",
T3,mammal,T1,,Has fur.,
T4,sea otter,T2,,,
T4,sea otter,T1,,,
"""


@pytest.mark.parametrize(
    ("edits", "pairs"),
    [
        ([], []),
        (
            new_term("=mole", "T3", id="T10", definition='Digs, "deep".', synonyms=("talpa", "moldwarp")),
            ["T1,,,\n", 'T1,,,\nT10,\'=mole,T3,talpa|moldwarp,"Digs, ""deep"".",\n'],
        ),
        (new_term("plant", id="T5"), ["T1,,,\n", "T1,,,\nT5,plant,NULL,,,\n"]),
        ([Move("T2", "T1")], ["otter ,T3", "otter ,T1"]),
        ([RemoveEdge("T3", "is_a", "T1")], ["mammal,T1", "mammal,NULL"]),
        ([RemoveEdge("T4", "is_a", "T2")], ["T4,sea otter,T2,,,\n", ""]),
        ([AddEdge("T4", "is_a", "T3")], ["T1,,,\n", "T1,,,\nT4,sea otter,T3,,,\n"]),
        ([SetLabel("T4", "kalan")], ["sea otter,T2", "kalan,T2", "sea otter,T1", "kalan,T1"]),
        ([SetDefinition("T2", "Swims.")], ['"Swims,\nand dives."', "Swims."]),
        ([AddSynonym("T2", "loutre"), RemoveSynonym("T2", "lutra")], ["lutra|river dog", "river dog|loutre"]),
        ([MarkObsolete("T3")], ["T1,,Has fur.,", "NULL,,Has fur.,true", "otter ,T3", "otter ,T1"]),
        (
            [Merge("T3", "T1")],
            [
                *("obsolete\n", "obsolete,replaced_by\n", "NULL,,,", "NULL,mammal,Has fur.,"),
                *("T1,,Has fur.,", "NULL,,Has fur.,true,T1", "otter ,T3", "otter ,T1"),
            ],
        ),
    ],
)
def test_each_edit_changes_only_its_cells(export, edits, pairs):
    assert export(TERMS, edits) == changed(TERMS, *pairs)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("end", "last"), [("\r\n", "\r\n"), ("\n", ""), ("\r", "\r")])
def test_encoding_line_ends_and_quotes_stay(export, encoding, end, last):
    lines = ['"Parent";"Child";Note', '"thé";"tisane";x', "", '"boisson";"thé";']
    content = (end.join(lines) + last).encode(encoding)
    assert export(content, []) == content
    expected = end.join([*lines, '"boisson";"café";']) + last
    assert export(content, new_term("café", "boisson")) == expected.encode(encoding)


def test_parents_stay_labels_and_lists(export):
    text = "id\tname\tparents\n1\tswimmer\t\n2\tmammal\t\n3\totter\tswimmer; mammal\n4\tmole\tmammal\n"
    edits = [SetLabel("2", "beast"), AddEdge("4", "is_a", "1"), *new_term("seal", "1", "2", id="5")]
    assert export(text, edits, "kb.tsv") == (
        "id\tname\tparents\n1\tswimmer\t\n2\tbeast\t\n3\totter\tswimmer; beast\n4\tmole\tbeast; swimmer\n"
        "5\tseal\tswimmer; beast\n"
    )


def test_a_new_row_follows_the_tree_and_its_text_gets_a_column(export, caplog):
    text = "id,label,parent\n9,animal,\n4,bird,9\n7,wren,4\n2,mammal,9\n8,mole,2\n3,otter,2\n1,plant,\n"
    edits = new_term("fish", "9", id="11", definition="Swims.") + new_term("eel", "11", id="10")
    assert export(text, edits) == changed(
        text, "parent\n", "parent,definition\n", "2,mammal", "11,fish,9,Swims.\n10,eel,11\n2,mammal"
    )
    assert "new column, definition" in caplog.text


TRIPLES = "Otter\teats\tfish\tp. 4\nmole\tIs A\tmammal\tp. 1\nmole\teats\tworm\tp. 2\notter\tIs A\tmammal\tp. 3\n"
HEADED = "subject\tpredicate\tobject\tpage\n" + TRIPLES


@pytest.mark.parametrize(
    ("edits", "pairs"),
    [
        (new_term("newt", "mammal"), ["otter\tIs", "newt\tIs A\tmammal\t\notter\tIs"]),
        ([RemoveEdge("mole", "eats", "worm")], ["mole\teats\tworm\tp. 2\n", ""]),
        ([Merge("Otter", "otter")], ["Otter", "otter"]),
        ([SetLabel("fish", "trout")], ["fish", "trout"]),
    ],
)
def test_edits_of_triples(export, edits, pairs):
    assert export(HEADED, edits, "kb.tsv") == changed(HEADED, *pairs)


def test_a_new_triple_runs_the_way_of_the_others(export):
    text = "s;p;o;score\nb;narrower;a;0,5\nc;narrower;b;0,25\n"
    edits = [AddTerm("d"), AddEdge("d", "is_a", "c", confidence=0.75)]
    assert export(text, edits) == text + "c;narrower;d;0,75\n"


PATHS = """\
# Version 1
Pets
Pets > Birds
Pets > Birds > Cages
Pets > Fish, Frogs
Toys
Toys > Dolls
Toys > Kites
"""


@pytest.mark.parametrize(
    ("edits", "pairs"),
    [
        (new_term("Dogs > 5 kg", "Pets"), ["Pets > Fish", "Pets > Dogs \\> 5 kg\nPets > Fish"]),
        (new_term("Seed", "Pets > Birds"), ["Cages\n", "Cages\nPets > Birds > Seed\n"]),
        (new_term("Art"), ["Pets\n", "Art\nPets\n"]),
        ([SetLabel("Pets > Birds", "Aviary")], ["Birds\n", "Aviary\n", "Birds >", "Aviary >"]),
        (
            [Move("Pets > Birds", "Toys")],
            ["Pets > Birds\nPets > Birds > Cages\n", "", "Toys\n", "Toys\nToys > Birds\nToys > Birds > Cages\n"],
        ),
        ([AddEdge("Toys > Kites", "is_a", "Pets")], ["Toys\n", "Pets > Kites\nToys\n"]),
        ([MarkObsolete("Pets > Birds")], ["Pets > Birds\nPets > Birds > Cages\n", "Pets > Cages\n"]),
        ([Merge("Toys > Kites", "Toys > Dolls")], ["Toys > Kites\n", ""]),
    ],
)
def test_edits_of_paths(export, edits, pairs):
    assert export(PATHS, edits, "kb.txt") == changed(PATHS, *pairs)


@pytest.mark.parametrize(
    ("text", "name", "line"),
    [
        ("7 - B\n12 - B > Z\n9 - B > C\n", "13", "13 - B > N\n"),
        ("s/7   : B\ns/7-1 : B > Z\ns/7-2 : B > C\n", "s/9", "s/9   : B > N\n"),
        ("id,path\n7,B\n12,B>Z\n9,B>C\n", "13", "13,B>N\n"),
        ("id,Level 1,Level 2\n7,B,\n12,B,Z\n9,B,C\n", "13", "13,B,N\n"),
    ],
)
def test_a_new_path_has_its_id_as_the_others_do(export, text, name, line):
    assert export(text, lambda kb: new_term("N", kb.resolver.find("B"), id=name), "kb.txt") == text + line


def test_a_new_code_goes_among_the_codes(export):
    text = "Code,Description\n1,Farms\n1.9,Crops\n1.11,Cattle\n2,Mines\n2.1,Ores\n"
    edits = [*new_term("Bees", "1", id="1.10"), SetLabel("2", "Pits")]
    assert export(text, edits) == changed(text, "1.11", "1.10,Bees\n1.11", "Mines", "Pits")


def test_a_robot_template_keeps_its_expressions(export):
    text = "Id,Name,Parents\nID,LABEL,SC % SPLIT=|\nZ:1,fish,\nZ:2,beast,\nZ:3,otter,fish|eats some fish\n"
    assert export(text, [Move("Z:3", "Z:2")]) == changed(text, "fish|", "beast|")


def test_an_edit_that_the_file_cannot_take_rewrites_it(export, caplog):
    result = export("code,title\n1,Farms\n1.1,Crops\n1.2,Cattle\n", [Move("1.2", "1.1")], "kb.tsv", in_place=False)
    assert result == "id\tlabel\tparent\n1\tFarms\t\n1.1\tCrops\t1\n1.2\tCattle\t1.1\n"
    assert "no column for parents" in caplog.text
    result = export("café\tdrink\n".encode("cp1252"), new_term("čaj", "drink"), "kb.tsv", in_place=False)
    assert "čaj\tis_a\tdrink" in result.decode()
    assert "has no 'č'" in caplog.text


def test_export_keeps_a_gzipped_source_and_its_reading_options(tmp_path):
    source, folder = tmp_path / "kb.csv.gz", tmp_path / "model"
    source.write_bytes(gzip.compress(b"Oben,Unten\r\nTier,Otter\r\nTier,Igel\r\n"))
    taxokg.train(taxokg.load(source, columns="child=Unten,parent=Oben"), output=folder, model="frequency")
    source.unlink()
    Workspace(folder).decide(accept=[("Dachs", "is_a", "Tier")])
    taxokg.export(folder, tmp_path / "new.csv", with_kb=True)
    assert (tmp_path / "new.csv").read_bytes() == b"Oben,Unten\r\nTier,Otter\r\nTier,Igel\r\nTier,Dachs\r\n"


def random_edits(seed, numbered):
    def edits(kb):
        chance, terms = random.Random(seed), list(kb.source.entities.ids)
        trial = kb.copy()
        for step in range(6):
            one, other = chance.sample(terms, 2)
            name, word = str(900 + step) if numbered else f"new {step}", f"word {step}"
            choices = [
                new_term(f"new {step}", one, id=name, definition=word),
                [Move(one, other)],
                [AddEdge(one, "is_a", other)],
                [RemoveEdge(one, "is_a", parent) for parent in trial.parents(one)[:1]],
                [SetLabel(one, word)],
                [AddSynonym(one, word), SetDefinition(other, word)],
                [Merge(one, other)],
                [MarkObsolete(one)],
            ]
            for edit in chance.choice(choices):
                try:
                    trial.apply(edit)
                except InputError:
                    break
                terms += [name] if isinstance(edit, AddTerm) else []
                yield edit

    return edits


FILES = {
    "terms.csv": TERMS + "T5,bird,T1,,,\nT6,wren,T5,,,\nT7,owl,T5,,,\nT8,plant,NULL,,,\nT9,oak,T8,,,\n",
    "labels.csv": "id,name,parent\n1,a,\n2,b,a\n3,c,a|b\n4,d,c\n5,e,c\n6,f,x\n7,g,f\n8,h,f\n",
    "pairs.csv": "child,parent\nb,a\nc,a\nd,b\nd,c\ne,d\nf,x\ng,x\nh,g\n",
    "triples.tsv": HEADED + "mammal\tIs A\tanimal\t\nworm\tIs A\tanimal\t\nfish\tIs A\tanimal\t\n",
    "paths.txt": PATHS + "Tools > Saws > Blades\nTools > Drills\n",
    "ids.txt": "1 - A\n2 - A > B\n3 - A > B > C\n4 - A > D\n5 - E\n2 - E > B\n3 - E > B > C\n6 - E > F\n7 - G\n",
}


@pytest.mark.parametrize("name", FILES)
def test_any_run_of_edits_is_made_in_place(export, name):
    """The fixture asserts that no export falls back, and an export parses its own result."""
    for seed in range(6):
        assert export(FILES[name], random_edits(seed, name in ("terms.csv", "labels.csv", "ids.txt")), name)
