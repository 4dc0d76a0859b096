import re
import shlex
import shutil
from pathlib import Path

import polars as pl
import pyoxigraph as rdf
from reviewing import served

DOCS = Path(__file__).parents[1] / "docs"
SKOS = "http://www.w3.org/2004/02/skos/core#"
WITHOUT_DOWNLOAD = ["--set", "text_model=none", "--epochs", "5"]


def statements(path):
    return {(each.subject.value, each.predicate.value, each.object.value) for each in rdf.parse(path=path)}


def test_the_tutorial_goes_from_skos_to_reviewed_skos(tmp_path, monkeypatch, run):
    monkeypatch.chdir(shutil.copytree(DOCS / "tutorial", tmp_path / "tutorial"))
    terms, accepted = pl.read_csv("new-terms.csv"), set()
    for line in re.findall(r"^taxokg (.*)", (DOCS / "tutorial.md").read_text("utf-8"), re.MULTILINE):
        command, *arguments = shlex.split(line, comments=True)
        if command == "serve":
            with served(*arguments) as client:  # what pressing A on each term sends
                while queue := client.get("api/terms").json()["suggestions"]:
                    edge = [queue[0][part]["id"] for part in ("head", "relation", "tail")]
                    client.post("api/decisions", json={"accept": [edge]}).raise_for_status()
                    accepted.add(tuple(edge))
        else:
            ran = run(command, *arguments, *(WITHOUT_DOWNLOAD if command == "train" else []))
            assert ran.code == 0, ran.err

    source, reviewed = statements("foods.ttl"), statements("reviewed.ttl")
    labels = {subject: text for subject, predicate, text in reviewed if predicate == f"{SKOS}prefLabel"}
    new = {(labels[child], "is_a", parent) for child, link, parent in reviewed - source if link == f"{SKOS}broader"}
    texts = {text for _, _, text in reviewed - source}
    assert source <= reviewed
    assert sorted(term for term, _, _ in accepted) == sorted(terms["label"])
    assert new == {edge for edge in accepted if edge[1] == "is_a"}
    assert {*terms["label"], *terms.filter(pl.col("label").is_in([edge[0] for edge in new]))["definition"]} <= texts
    assert Path("foods.ttl").read_bytes() == (DOCS / "tutorial" / "foods.ttl").read_bytes()
