"""Derive the demo knowledge base from WordNet 3.0 (on Debian: `apt-get install wordnet-base`).

python scripts/make_demo.py /usr/share/wordnet
"""

import argparse
from pathlib import Path
from typing import NamedTuple

DEMO = Path(__file__).parents[1] / "src" / "taxokg" / "demo"
TOPICS = {5: "animal", 6: "artifact", 8: "body", 13: "food", 20: "plant", 27: "substance"}  # see lexnames(5WN)
POINTERS = {"#p": "part of", "#m": "member of", "%s": "made of"}
FEWEST_CHILDREN = 8


class Synset(NamedTuple):
    word: str
    topic: int
    links: list[tuple[str, str]]  # (pointer symbol, offset)


def read_nouns(path: Path) -> dict[str, Synset]:
    """The layout is in wndb(5WN)."""
    synsets = {}
    for line in path.read_text().splitlines():
        if not line.startswith(" "):
            offset, topic, _, word_count, *rest = line.partition("|")[0].split()
            pointers = rest[2 * int(word_count, 16) + 1 :]
            synsets[offset] = Synset(rest[0], int(topic), list(zip(pointers[::4], pointers[1::4], strict=True)))
    return synsets


def read_senses(path: Path) -> dict[str, list[str]]:
    """Each word's synsets, commonest first."""
    rows = (line.split() for line in path.read_text().splitlines() if not line.startswith(" "))
    return {row[0]: row[-int(row[2]) :] for row in rows}


def derive(wordnet: Path) -> list[tuple[str, str, str]]:
    synsets, senses = read_nouns(wordnet / "data.noun"), read_senses(wordnet / "index.noun")
    # A word stands for its commonest sense within the topics, so that no name means two things. Capitals mark
    # Latin and proper names.
    topical = {offset for offset, synset in synsets.items() if synset.topic in TOPICS and synset.word.islower()}
    names = {
        offset: synsets[offset].word.replace("_", " ")
        for offset in topical
        if next(sense for sense in senses[synsets[offset].word] if sense in topical) == offset
    }
    links = [(head, symbol, tail) for head in names for symbol, tail in synsets[head].links if tail in names]
    facts = [(head, POINTERS[symbol], tail) for head, symbol, tail in links if symbol in POINTERS]
    in_facts = {end for head, _, tail in facts for end in (head, tail)}
    children: dict[str, list[str]] = {}
    for child, symbol, parent in links:
        if symbol == "@":
            children.setdefault(parent, []).append(child)
    taxonomy = [
        (child, "is_a", parent)
        for parent, family in children.items()
        for child in family
        if child in in_facts or (len(family) >= FEWEST_CHILDREN and parent in in_facts)
    ]
    return sorted({(names[head], relation, names[tail]) for head, relation, tail in facts + taxonomy})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wordnet", type=Path, help="the folder that holds data.noun and index.noun")
    wordnet = parser.parse_args().wordnet
    rows = [("head", "relation", "tail"), *derive(wordnet)]
    (DEMO / "wordnet.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    notice = [line for line in (wordnet / "data.noun").read_text().splitlines() if line.startswith(" ")]
    (DEMO / "LICENSE").write_text("".join(line.strip().partition(" ")[2] + "\n" for line in notice))


if __name__ == "__main__":
    main()
