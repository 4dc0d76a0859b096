"""Tables, JSON and outlines in the shapes that other tools and people give them."""

import json

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from conftest import rows_of

import taxokg
from taxokg import InputError
from taxokg.formats.tables.sheets import read_records, read_sheet
from taxokg.formats.writing import write


def edges(text):
    """`a<b` is an is-a edge, and `a<r<b` a fact."""
    rows = (edge.split("<") for edge in text.split("; ") if edge)
    return {(row[0], row[1] if len(row) == 3 else "is_a", row[-1]) for row in rows}


COMMENTS = '# Made by "us, in spring\n#version: 2\n' * 20
TABLES = {
    "KGX": (
        "id,subject,predicate,object,relation,negated\n1,a,biolink:subclass_of,b,RO:1,\n2,a,eats,c,RO:2,True\n"
        "3,a,eats,d,RO:2,False",
        "a<b; a<eats<d",
    ),
    "SSSOM": (
        COMMENTS
        + "subject_id\tsubject_label\tpredicate_id\tpredicate_modifier\tobject_id\na\tx\tr\tNot\tb\na\tx\tr\t\tc"
        "\nd\tx\tr\t\tsssom:NoTermFound",
        "a<r<c",
    ),
    "type rows": ("a,type,b\nc,has type,b\nd,HAS_TYPE,b", "a<b; c<b; d<b"),
    "Neo4j edges": (":START_ID(Zoo),since:int,:END_ID(Zoo),:TYPE\na,1999,b,EATS", "a (Zoo)<EATS<b (Zoo)"),
    "Neo4j nodes": (
        "petId:ID(Zoo),name:string,:LABEL\n1,Rex,Dog;Pet\n2,Tom,Cat",
        "1 (Zoo)<Dog; 1 (Zoo)<Pet; 2 (Zoo)<Cat",
    ),
    "Neo4j nodes with parents": (":ID(Zoo),name,parent_id\n1,pet,\n2,dog,1", "2 (Zoo)<1 (Zoo)"),
    "Gephi": ("Source,Target,Type,Id,Label,Weight\na,b,Directed,0,eats,1", "a<eats<b"),
    "source, target, type": ("Source,Target,Type\na,b,eats\nb,c,is a", "a<eats<b; b<c"),
    "a source beside a subject": ("source,subject,predicate,object\nbook,a,r,b", "a<r<b"),
    "a relation between child and parent": ("child,parent,relation\na,b,part of\na,c,is_a", "a<part of<b; a<c"),
    "GraphRAG edges": ("id,human_readable_id,source,target,description\nu1,0,A,B,A met B.", "A<related to<B"),
    "GraphRAG nodes": ("id,human_readable_id,title,type,description\nu1,0,A,PERSON,Tall.", "A<PERSON"),
    "comments": (COMMENTS + "child,parent\na,b\n# birds\n# of legs,count", "a<b; # of legs<count"),
    "comments without a header": (COMMENTS + "a\tr\tb\n#tag\tr\tb\n# end", "a<r<b; #tag<r<b"),
    "a header as the last comment": ("# Zoo\n# parent,child\nb,a", "a<b"),
    "a header in two rows": ("Term,,Parent,\nID,Name,ID,Name\n2,otter,1,mammal", "2<1"),
    "names below words": ("Nummer,Wort,Oben\nid,label,parent\n2,otter,1", "2<1"),
    "a long cell that is skipped": ("child,parent,notes\na,b," + "x" * 20_000, "a<b"),
    "bars": ("id|name|parent_id\n1|Food, drink|\n2|Tea|1", "2<1"),
    "the parent's code": ("id,code,name,parent_code\n1,A,x,\n2,B,y,A", "B<A"),
    "a table's own words": ("topic_id,topic_name,parent_id,parent_name\n1,x,,\n2,y,1,x", "2<1"),
    "category and its parent": ("Category,Parent Category,Count\nTea,Drink,4", "Tea<Drink"),
    "is_a as a column": ("id,name,is_a\nZ:1,x,\nZ:2,y,Z:1", "Z:2<Z:1"),
    "an edge with two usual names": (
        "term,related to,concept\nx,related to,y",
        "term<related to<concept; x<related to<y",
    ),
    "numbered parents": ("name,parent 1,parent 2\na,b,c\nd,b,", "a<b; a<c; d<b"),
    "lists of parents": (
        'id,label,parents\nT1,x,[]\nT2,y,\nT3,z,"T1, T2"\nT4,v,x|y\nT5,w,"[""T1"", ""T2""]"\nT6,u,T1;EX:9\nT7,t,T1 T2',
        "T3<T1; T3<T2; T4<T1; T4<T2; T5<T1; T5<T2; T6<T1; T6<EX:9; T7<T1; T7<T2",
    ),
    "commas in a parent's name": (
        'child,parent\nFood,"Food, Drink"\nDrink,"Food, Drink"\nx,"Paris, Texas"\nParis,city',
        "Food<Food, Drink; Drink<Food, Drink; x<Paris, Texas; Paris<city",
    ),
    "marks of roots": ("id,name,parent_id\n1,a,NULL\n2,b,0\n3,c,nan\n4,d,4\n5,e,-1\n6,f,\\N\n7,g,1", "7<1"),
    "a mark of roots among pairs": ("child,parent\nanimal,None\notter,animal", "otter<animal"),
    "names that look like such marks": ("child,parent\nWindhoek,NA\nDurban,ZA", "Windhoek<NA; Durban<ZA"),
    "a term with the id 0": ("id,name,parent\n0,all,\n1,a,0", "1<0"),
    "numbers that changed their form": ("id,name,parent\n01,a,\n2,b,1\n3,c,2.0\n4,d,9.0", "2<01; 3<2; 4<9"),
    "dotted codes": ("Code,Description\n1,a\n1.1,b\n1.10,c\n1.1.1,d\n10,e", "1.1<1; 1.10<1; 1.1.1<1.1"),
    "a digit for each level": ("code,title\n01,a\n01.1,b\n01.11,c\n01.2,d", "01.1<01; 01.11<01.1; 01.2<01"),
    "tree numbers": (
        "id,name,tree numbers\nD1,a,A01\nD2,b,A01.236;C02.1\nD3,c,C02\nD4,d,A01.236.5",
        "D2<D1; D2<D3; D4<D2",
    ),
    "levels with blanks for repeats": (
        "Tier 1,Tier 2,Tier 3\nA,B,C\n,,D\n,E,",
        "A > B<A; A > B > C<A > B; A > B > D<A > B; A > E<A",
    ),
    "items below their paths": ("id,title,category path,price\n7,Mug,A > B,3", "7<A > B; A > B<A"),
    "arrows": ("A -> B\nA -> B -> C", "A > B<A; A > B > C<A > B"),
    "a sign that is no separator": ("A > B (>5 l)\nA > C", "A > B (\\>5 l)<A; A > C<A"),
    "an outline with tabs": ("a\n\tb, c\n\t\td\n\te\nf", "b, c<a; d<b, c; e<a"),
    "an outline with bullets": ("- a\n  - Other\n  - b\n    - Other", "a > Other<a; b<a; a > b > Other<b"),
    "an outline from a spreadsheet": ("a,,\n,b,\n,,c\n,d,", "b<a; c<b; d<a"),
    "ROBOT": (
        "Id,Name,Kind,Parents,Home,Same\nID,LABEL,TYPE,SC % SPLIT=|,SC 'lives in' some %,EC %\n,A note,,,,\n"
        "Z:1,sea mammal,,,,\nZ:2,bay,owl:Class,,,\nR:1,lives in,object property,,,\n"
        "Z:3,otter,,'sea mammal'|eats only Z:9,bay,\nZ:4,kelp,,,,Z:8 and ('lives in' some bay)"
        "\nZ:5,life,,,,otter or kelp",
        "Z:3<Z:1; Z:3<R:1<Z:2; Z:4<Z:8; Z:4<R:1<Z:2",
    ),
}


@pytest.mark.parametrize("kind", TABLES)
def test_tables(read, kind):
    content, expected = TABLES[kind]
    assert rows_of(read(content)) == edges(expected)


def test_one_id_in_two_neo4j_id_spaces_is_two_terms(tmp_path):
    files = {
        "roles.csv": ":START_ID(Person),:END_ID(Film),:TYPE\n1,1,ACTED_IN\n1,Heat,SAW",
        "people.csv": "id:ID(Person),name,:LABEL\n1,Ann,Actor",
        "films.csv": ":ID(Film),:LABEL\n1,Film\nHeat,Film",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    kb = taxokg.load([tmp_path / name for name in files]).train
    facts = "1 (Person)<ACTED_IN<1 (Film); 1 (Person)<SAW<Heat (Film)"
    assert rows_of(kb) == edges(f"{facts}; 1 (Person)<Actor; 1 (Film)<Film; Heat (Film)<Film")
    assert [kb.resolver.find(label) for label in ("Ann", "Heat")] == ["1 (Person)", "Heat (Film)"]


TREE = {"name": "a", "children": [{"name": "b", "size": {"cm": 3}, "children": [{"name": "c"}]}]}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ([{"head": "a", "relation": "r", "tail": ["b", "c"], "meta": {"page": 1}}], "a<r<b; a<r<c"),
        ({"count": 1, "triples": [["a", "r", "b"]]}, "a<r<b"),
        ([{"source": {"id": "a"}, "target": {"id": "b"}, "type": "r"}], "a<r<b"),
        ([{"id": 1, "name": "x", "parents": []}, {"id": 2, "name": "y", "parents": [1, 9]}], "2<1; 2<9"),
        ({"1": {"name": "x"}, "2": {"name": "y", "parent": 1}}, "2<1"),
        ({"nodes": [{"id": "a", "type": "t"}], "links": [{"source": "a", "target": "b", "label": "r"}]}, "a<t; a<r<b"),
        ({"nodes": [{"id": "a"}, {"id": "b"}], "edges": [{"from": "a", "to": "b", "type": "r"}]}, "a<r<b"),
        ({"name": "a", "kids": [{"name": "b", "kids": [{"name": "c"}]}]}, "b<a; c<b"),
        (TREE, "b<a; c<b"),
        ({"version": 2, "name": "Zoo list", "categories": [TREE]}, "b<a; c<b"),
        ({"version": 2, "root": TREE}, "b<a; c<b"),
        ({"data": {"items": [TREE]}}, "b<a; c<b"),
        ([{"id": 1, "title": "x", "subcategories": [{"id": 2, "title": "x"}]}], "2<1"),
        ([{"id": 1, "name": "x", "children": [2]}, {"id": 2, "name": "y", "children": []}], "2<1"),
        (
            [{"name": "a", "children": ["b", "Other"]}, {"name": "b", "children": ["Other"]}],
            "b<a; a > Other<a; b > Other<b",
        ),
        ({"a": {"b": ["c"], "d": {}}}, "b<a; c<b; d<a"),
        ([{"id": 7, "path": ["A", "B"]}], "7<A"),
    ],
)
def test_json(read, value, expected):
    assert rows_of(read(json.dumps(value, indent=1), "kb.json")) == edges(expected)


def lines(rows):
    return "\n".join(",".join(map(str, row)) for row in rows)


CODES = lines((code, f"title {code}") for code in (11, 111, 1111, 112, 21, 211, 212, 2121))
LEVELS = lines((f"top {n // 4}", f"group {n // 2}", f"leaf {n}") for n in range(8))
PAIRS = lines((f"t {n}", f"t {n // 2}") for n in range(2, 12))


@pytest.mark.parametrize(
    ("content", "columns", "edge"),
    [
        (CODES, "tree,label", "2121<212"),
        ("Sector Code,Sector Title\n11,a\n111,b", "tree,label", "111<11"),
        ("Nummer,Wort\n" + CODES, "tree=Nummer,label=Wort", "1111<111"),
        ("Nummer,Wort\n" + CODES, "tree,label", "112<11"),
        (
            lines((f"{n}000000"[:6], f"title {n}") for n in (10, 1010, 101010, 1011, 11, 1110, 20, 2010)),
            "tree,label",
            "101100<100000",
        ),
        ("Segment,Family,Class\n" + LEVELS, "path,path,path", "top 0 > group 1<top 0"),
        (LEVELS, "path,path,path", "top 0 > group 0 > leaf 0<top 0 > group 0"),
        ("Category,Subcategory,Item\nA,B,C", "path,path,path", "A > B > C<A > B"),
        ("Unten,Oben\n" + PAIRS, "child=Unten,parent=Oben", "t 2<t 1"),
        (lines((f"n {n}", f"n {n + 1}", "eats") for n in range(8)), "head,tail,relation", "n 0<eats<n 1"),
        (lines((f"T{n}", f"word {n}", f"T{n // 2}") for n in range(1, 12)), "id,label,parent", "T4<T2"),
        ("id,name,under\n1,a,\n2,b,1\n3,c,1", "id,label,parent", "3<1"),
        ("source,target\na,b", "head,tail", "a<related to<b"),
        ("a,r\nb,r,c", "head,relation,tail", None),
    ],
)
def test_a_table_that_cannot_be_what_it_seems_is_refused_until_its_columns_are_named(read, content, columns, edge):
    with pytest.raises(InputError, match="--columns"):
        read(content)
    if edge:
        kb = read(content, columns=columns)
        assert rows_of(kb) >= edges(edge)
        assert {"Nummer", "Sector Code", "Segment", "Category", "Unten", "id", "source"}.isdisjoint(kb.entities.ids)


@pytest.mark.parametrize("text", ['{"mammal": ["otter"]}', '[{"name": "mammal", "members": [{"name": "otter"}]}]'])
def test_json_lists_that_do_not_say_which_way_they_run(read, text):
    with pytest.raises(InputError, match="--columns"):
        read(text, "kb.json")
    assert rows_of(read(text, "kb.json", columns="parent,child")) == edges("otter<mammal")


def test_text_beside_codes_paths_and_nulls(read):
    assert read("Code,Description\n1,Farms\n1.1,Crops\n1.2,Cattle").entities.label_of("1.1") == "Crops"
    assert read("id,path,definition\n7,A > B,Bee.").entities.details["7"].definition == "Bee."
    names = read("id,name,definition,synonyms\n1,a,NULL,\"['b, c', 'd']\"").entities
    assert (names.definitions, names.synonyms) == (("",), (("b, c", "d"),))


def test_columns_of_any_type_are_skipped_and_counted(caplog):
    caplog.set_level("INFO", "taxokg")
    columns = {"id": [1, 2], "name": ["a", "b"], "parent": [None, 9.0], "meta": [{"x": 1}] * 2, "raw": [b"\xff"] * 2}
    for frame in (pl.DataFrame, pd.DataFrame):
        assert rows_of(taxokg.load(frame(columns | {"vector": [[0.5, 1.0]] * 2})).train) == edges("2<9")
        with pytest.raises(InputError, match=r"'meta' is not text.*--columns"):
            taxokg.load(frame(columns), columns="child=name,parent=meta")
    assert "meta, raw, vector (3 in all)" in caplog.text


def test_merged_cells_and_long_numbers_in_a_workbook(tmp_path):
    def load(number):
        with xlsxwriter.Workbook(tmp_path / "kb.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.merge_range("A1:C1", "Zoo")
            sheet.write_row("A2", ["parent", "child", "barcode"])
            sheet.merge_range("A3:A5", "mammal")
            sheet.write_column("B3", ["otter", number, 0.1234567890123])
            sheet.write("C3", 10**18)
        return taxokg.load(tmp_path / "kb.xlsx").train

    assert rows_of(load(1234567890123456)) == edges("otter<mammal; 1234567890123456<mammal; 0.1234567890123<mammal")
    with pytest.raises(InputError, match="line 4: a number is too long"):
        load(123456789012345678)


def test_a_label_with_the_separator_survives_category_paths(read, tmp_path):
    write(read("over > under\tis_a\t>5 l\n>5 l\tis_a\ttank\n"), tmp_path / "paths.txt")
    assert taxokg.load(tmp_path / "paths.txt").train.entities.labels == ("tank", ">5 l", "over > under")


def test_a_sheet_of_terms_keeps_its_lines_and_other_columns(tmp_path):
    (tmp_path / "new.csv").write_text("Requests\n\nAsked by,Term,Synonyms,Description\nme,otter,a|b,Swims.\nyou,mole\n")
    sheet = read_sheet(tmp_path / "new.csv")
    assert sheet.terms() == [(4, "", "otter", "Swims.", ("a", "b")), (5, "", "mole", "", ())]
    assert read_records(tmp_path / "new.csv", ["asked_by", "term"])[1][1]["asked_by"] == "you"
    assert read_sheet(pl.DataFrame({"animal": ["otter"]})) is None
