"""What the tests of the review loop share."""

import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import cache

import httpx
from conftest import knowledge_base, toy_rows

import taxokg

MARKUP = '<img src=x onerror="document.title=1">'


@cache
def evidence_model():
    """The toy knowledge base with two edges missing, one wrong, one name twice, and one name that is markup."""
    missing = [("drib2", "is_a", "bird"), ("hsif3 fish", "swims in", "river")]
    extra = [("loot5 tool", "is_a", "fish"), ("tiurf1-fruit", "is_a", "fruit"), (MARKUP, "nests in", "tree")]
    rows = [row for row in toy_rows() if row not in missing] + extra
    return taxokg.train(knowledge_base(rows), text_model="none", epochs=5)


def counting_model(rows, folder):
    taxokg.train(knowledge_base(rows), folder, model="frequency")
    return folder


@contextmanager
def served(*arguments):
    """`taxokg serve` in a process of its own, which is killed at the end, and a client of it."""
    command = [sys.executable, "-m", "taxokg", "serve", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"http://127\S+", line)))
            with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
                yield client
        finally:
            process.kill()


PLANTS = {1: ("plant part", None), 2: ("leaf", 1), 3: ("root", 1), 4: ("simple leaf", 2), 5: ("root hair", 3)}


def obo_text(terms):
    """`terms` has a label and a parent for each number."""
    frames = (
        f"\n[Term]\nid: PX:{number:07}\nname: {label}\n" + (f"is_a: PX:{parent:07}\n" if parent else "")
        for number, (label, parent) in terms.items()
    )
    return "format-version: 1.4\n" + "".join(frames)


def plant_model(place, terms=PLANTS):
    place.mkdir(exist_ok=True)
    (place / "plants.obo").write_text(obo_text(terms))
    taxokg.train(place / "plants.obo", place / "model", model="frequency")
    return place / "model"


def exported(folder, ending="tsv", with_kb=True):
    """What `export` writes, read again."""
    with tempfile.TemporaryDirectory() as scratch:
        taxokg.export(folder, f"{scratch}/export.{ending}", with_kb=with_kb)
        return taxokg.load(f"{scratch}/export.{ending}").train
