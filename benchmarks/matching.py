"""The figures of docs/matching.md, beside simple baselines. Finished parts are kept, so a second run resumes."""

import argparse
import json
import random
import sys
import time
from collections.abc import Callable
from pathlib import Path

import matching_sets as sets
import numpy as np
import polars as pl
from runner import figure, measured, remembered, table

import taxokg
from taxokg.kb.edits import SAME_AS
from taxokg.kb.graph import KnowledgeBase
from taxokg.matching import search
from taxokg.matching.matcher import Matcher
from taxokg.tasks.duplicates import Duplicates
from taxokg.text.embeddings import TextEmbeddings
from taxokg.text.encoder import ENGLISH_MODEL, TextEncoder

PARTS = ("mapping", "species", "reverb", "requests", "curated", "scale")


def nearest_labels(queries: list[str], labels: list[str], encoder: TextEncoder) -> tuple[np.ndarray, np.ndarray]:
    """For each query the position of the nearest label, and their cosine."""
    asked, known = (encoder.vectors(texts).astype(np.float32) for texts in (queries, labels))
    best = np.concatenate([(part @ known.T).argmax(1) for part in np.array_split(asked, len(asked) // 500 + 1)])
    return best, (asked * known[best]).sum(1)


def mapped(source: sets.Ontology, target: sets.Ontology, encoder: TextEncoder) -> tuple[pl.DataFrame, dict[str, str]]:
    """taxokg's mapping, and each source term's nearest label."""
    best, _ = nearest_labels(*([row.label for row in side.values()] for side in (source, target)), encoder)
    nearest = dict(zip(source, np.array(list(target))[best].tolist(), strict=True))
    return taxokg.match(sets.knowledge_base(source), sets.knowledge_base(target)), nearest


def shopify_to_google(data: Path, encoder: TextEncoder) -> list[list]:
    shopify, google, key, seen = sets.shopify_google(data)
    mapping, nearest = mapped(shopify, google, encoder)
    found = dict(mapping.select("subject_id", "object_id").rows())
    by_label = {row.label.casefold(): term for term, row in google.items()}

    def top_down(term: str) -> str:
        inherited = (top_down(parent) for parent in shopify[term].parents)
        return by_label.get(shopify[term].label.casefold()) or next(inherited, nearest[term])

    methods = (nearest.get, top_down, found.get)
    return [
        [name, len(terms), *(figure([np.mean([method(term) == key[term] for term in terms])]) for method in methods)]
        for name, terms in (("All", list(key)), ("Branches that the fit never saw", key.keys() - seen))
    ]


def species_to_uberon(wheels: Path, encoder: TextEncoder) -> list[list]:
    """The keys are not complete, so only the terms that they map count."""
    target, rows = sets.read_packaged(wheels, "UBERON")[0] | sets.read_packaged(wheels, "CL")[0], []
    for name in ("FBbt", "WBbt"):
        source, key = sets.read_packaged(wheels, name)
        key = {term: other for term, other in key.items() if other in target}
        nearby = set(key) | {term for term, row in source.items() if key.keys() & row.parents and sets.is_fitted(term)}
        nearby |= {parent for term in key for parent in source[term].parents}
        mapping, nearest = mapped(sets.without(source, source.keys() - nearby), target, encoder)
        exact = mapping.filter(pl.col("predicate_id") == "skos:exactMatch", pl.col("subject_id").is_in(list(key)))
        right = sum(key[term] == other for term, other in exact.select("subject_id", "object_id").rows())
        shares = np.mean([nearest[term] == key[term] for term in key]), right / len(exact), right / len(key)
        rows.append([name, len(key), *(figure([share]) for share in shares)])
    return rows


def reverb(data: Path, encoder: TextEncoder) -> list[list]:
    kb, clusters, seen = sets.reverb(data)
    vectors = encoder.vectors(kb.entities.labels).astype(np.float32)
    near = np.unique(np.sort(search.nearest(vectors, vectors, 6), axis=1), axis=0)
    near = near[near[:, 0] != near[:, 1]]
    near = near[np.argsort(-(vectors[near[:, 0]] * vectors[near[:, 1]]).sum(1))]
    ranked = [(edge, chance) for edge, chance in Duplicates(Matcher(kb, encoder)).ranked if edge[1] == SAME_AS]
    ours = np.array([[kb.entities.numbers[end] for end in edge[::2]] for edge, _ in ranked])
    chances, rows = np.array([chance for _, chance in ranked]), []
    unseen_count = round(3000 * (1 - seen.mean()))
    for name, count, usable in (("All", 3000, seen | True), ("Names that the fit never saw", unseen_count, ~seen)):
        tops = [np.flatnonzero(usable[pairs].all(1))[:count] for pairs in (near, ours)]
        right = [np.equal(*clusters[pairs[top]].T).mean() for pairs, top in zip((near, ours), tops, strict=True)]
        rows.append([name, count, *(figure([share]) for share in (*right, chances[tops[1]].mean()))])
    return rows


def held_out_synonyms(name: str, rows: sets.Ontology, encoder: TextEncoder) -> list:
    """A request counts as found if its best answer has a probability of .5 or more, and as right if it is its term."""
    rest, asked, key = sets.held_out_requests(rows, min(len(rows) // 4, 1500), random.Random(0))
    kb, labels = sets.knowledge_base(rest), [row.label for row in asked.values()]

    def scores(answers: list[str], confidences: np.ndarray, least: float) -> tuple[float, float, float]:
        right = (
            (confidences >= least) & [key.get(own) == answer for own, answer in zip(asked, answers, strict=True)]
        ).sum()
        found = (confidences >= least).sum()
        return right / max(found, 1), right / len(key), 2 * right / (found + len(key))

    names = [(term, text) for term, row in rest.items() for text in (row.label, *row.synonyms)]
    best, cosines = nearest_labels(labels, [text for _, text in names], encoder)
    baseline = max(scores([names[n][0] for n in best], cosines, least)[2] for least in np.arange(0.5, 1, 0.01))
    found = Matcher(kb, embeddings=TextEmbeddings.of(kb, encoder)).same_terms(sets.vocabulary(asked), 5, 0.01)
    firsts = [next((same for same in own if not same.listed), None) for own in found]
    chances = np.array([same.probability if same else 0 for same in firsts])
    precision, recall, f1 = scores([same.id if same else "" for same in firsts], chances, 0.5)
    shares = baseline, f1, precision, recall, chances[chances >= 0.5].mean()
    return [name, len(rest), len(asked), *(figure([share], 2) for share in shares)]


def requests(data: Path, wheels: Path, results: Path, encoder: TextEncoder) -> list[list]:
    readers = {
        "PATO": lambda: sets.read(data / "formats/pato-edit.obo"),
        "Plant Ontology": lambda: sets.read(data / "formats/po.obo"),
        "Human Phenotype Ontology": lambda: sets.read_hpo(wheels, results),
    }
    return [
        remembered(results / f"{name}.json", lambda name=name: held_out_synonyms(name, readers[name](), encoder))
        for name in readers
    ]


def curated(data: Path, encoder: TextEncoder) -> list[list]:
    rows = []
    for name in ("po.obo", "pato-edit.obo"):
        kb = taxokg.load(data / "formats" / name).whole()
        ranked = Duplicates(Matcher(kb, embeddings=TextEmbeddings.of(kb, encoder))).ranked
        pairs = (" = ".join(kb.entities.label_of(end) for end in edge[::2]) for edge, chance in ranked if chance > 0.5)
        rows.append([name, len(kb.entities), figure([ranked[0][1]], 2), "; ".join(pairs) or "none"])
    return rows


def scale(wheels: Path, results: Path) -> list[list]:
    """100,000 real names, synonyms among them, each an entity under its term's parent."""
    ontologies = (
        sets.read_packaged(wheels, "UBERON")[0],
        sets.read_hpo(wheels, results),
        sets.read_packaged(wheels, "MONDO")[0],
    )
    edges = {
        name: rows[row.parents[0]].label
        for rows in ontologies
        for row in rows.values()
        for name in (row.label, *row.synonyms)
        if row.parents
    }
    path = results / "names.csv"
    pl.DataFrame(list(edges.items())[:100_000], ["child", "parent"], orient="row").write_csv(path)
    output, _, megabytes = measured([sys.executable, __file__, path, "--deduplicate"], threads=1)
    return [[*json.loads(output), f"{megabytes:,.0f}"]]


def time_deduplication(path: Path) -> None:
    kb: KnowledgeBase = taxokg.load(path).whole()
    merged = len(taxokg.deduplicate(kb).entities)
    print(json.dumps([f"{len(kb.entities):,}", f"{merged:,}", f"{time.process_time():.0f}"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data folders")
    parser.add_argument("--wheels", type=Path, help=f"default: DATA/wheels, from `{sets.WHEELS}`")
    parser.add_argument("--results", type=Path, default=Path("runs/matching"), help="where finished parts are kept")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--deduplicate", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    data, wheels, results = options.data, options.wheels or options.data / "wheels", options.results
    if options.deduplicate:
        return time_deduplication(data)
    encoder = TextEncoder.fetch(ENGLISH_MODEL)
    results.mkdir(parents=True, exist_ok=True)

    def show(part: str, title: str, header: str, work: Callable[[], list[list]]) -> None:
        if part in options.parts:
            table(title, header.split(", "), remembered(results / f"{title}.json", work))

    header = "Categories, Count, Nearest label, Equal label or the parent's match, taxokg"
    show("mapping", "Shopify to Google", header, lambda: shopify_to_google(data, encoder))
    header = "Source, Mapped terms, Nearest label, Precision, Recall"
    show("species", "Species to Uberon", header, lambda: species_to_uberon(wheels, encoder))
    header = "Pairs, Top, Nearest name, taxokg, Mean probability"
    show("reverb", "ReVerb45K", header, lambda: reverb(data, encoder))
    header = "Ontology, Terms, Requests, Nearest name F1, F1, Precision, Recall, Mean probability"
    show("requests", "Held-out synonyms", header, lambda: requests(data, wheels, results, encoder))
    show("curated", "Curated ontologies", "File, Terms, Highest, Pairs above .5", lambda: curated(data, encoder))
    show("scale", "Scale", "Names, Merged, CPU seconds, Peak MB", lambda: scale(wheels, results))
    return None


if __name__ == "__main__":
    main()
