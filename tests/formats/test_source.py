import gzip

import taxokg
from taxokg.formats import source
from taxokg.formats.stored import kb_files, kb_from_files

PAIRS = b"otter\tmammal\r\nmole\tmammal\r\nmammal\tanimal\r\n"
OBO = "format-version: 1.2\n\n[Term]\nid: {0}:1\nis_a: {0}:2\n"


def test_the_source_is_stored_with_its_reading_options(tmp_path):
    (tmp_path / "zoo.tsv.gz").write_bytes(gzip.compress(PAIRS))
    kb = taxokg.load(tmp_path / "zoo.tsv.gz", columns=("child", "parent"), language=None).train
    kept = kb_from_files(kb_files(kb)).provenance.source
    assert (kept.name, kept.content, kept.reading) == ("zoo.tsv", PAIRS, {"columns": ["child", "parent"]})
    assert kb.only(kb.edges[:1]).provenance.source is None


def test_a_large_source_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MOST_SOURCE_BYTES", len(PAIRS) - 1)
    (tmp_path / "zoo.tsv").write_bytes(PAIRS)
    assert taxokg.load(tmp_path / "zoo.tsv").train.provenance.source is None


def test_an_ontology_takes_in_a_table_but_not_another_ontology(tmp_path):
    table, zoo, pets = (tmp_path / name for name in ("more.tsv", "zoo.obo", "pets.obo"))
    table.write_bytes(PAIRS)
    zoo.write_text(OBO.format("ZOO"))
    pets.write_text(OBO.format("PET"))
    assert taxokg.load([table, zoo]).train.provenance.source.name == "zoo.obo"
    assert taxokg.load([zoo, table]).train.provenance.source.name == "zoo.obo"
    assert taxokg.load([zoo, pets, table]).train.provenance.source is None
