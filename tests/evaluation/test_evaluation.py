import csv
import math

import numpy as np
import pytest
from conftest import knowledge_base, random_rows, toy_rows, write_rows
from scipy.stats import binomtest

import taxokg
from taxokg import scorer
from taxokg.errors import NotFiniteError
from taxokg.evaluation.metrics import evenness, interval
from taxokg.evaluation.protocol import Evaluator
from taxokg.scorer import Scorer


class Table(Scorer):
    """Scores looked up by (head, relation, tail)."""

    def __init__(self, scores):
        self.scores = scores.astype(np.float32)

    def _scores(self, given, relations, inverse, candidates):
        scores = self.scores.transpose(2, 1, 0) if inverse else self.scores
        return scores[given[:, None], relations[:, None], candidates]


def shape(evaluator):
    return len(evaluator.kb.entities), len(evaluator.kb.relations), len(evaluator.kb.entities)


def random_exam(seed):
    rows = random_rows(seed, entities=40, relations=2, edges=120) + [("e0", "is_a", f"c{n}") for n in range(60)]
    rows = [rows[n] for n in np.random.default_rng(seed).permutation(len(rows))]
    train, valid, test = rows[:60], rows[60:80], rows[80:]
    return Evaluator(knowledge_base(train), knowledge_base(test), [knowledge_base(valid)]), train, valid, test


@pytest.mark.parametrize("seed", range(4))
def test_fact_metrics_match_counting_by_hand(seed):
    evaluator, train, valid, test = random_exam(seed)
    scores = np.random.default_rng(seed).integers(6, size=shape(evaluator))  # many ties
    entity, relation = evaluator.kb.entities.numbers, evaluator.kb.relations.numbers
    facts = {row for row in train + valid + test if row[1] != "is_a"}
    candidates = {end for head, _, tail in facts for end in (head, tail)}
    trained = {name for row in train for name in row}
    ranks = {True: [], False: []}
    for h, r, t in facts & set(test):
        for rivals in ({(h, r, other) for other in candidates}, {(other, r, t) for other in candidates}):
            gaps = [
                scores[entity[a], relation[r], entity[b]] - scores[entity[h], relation[r], entity[t]]
                for a, _, b in rivals - facts
            ]
            ranks[{h, r, t} <= trained].append(1 + sum(gap > 0 for gap in gaps) + gaps.count(0) / 2)
    report = evaluator.evaluate(Table(scores))[0]["facts"]
    for figures, own in (
        (report, ranks[True] + ranks[False]),
        (report["seen"], ranks[True]),
        (report["unseen"], ranks[False]),
    ):
        assert figures["queries"] == len(own)
        assert figures["mr"] == pytest.approx(np.mean(own))
        assert figures["mrr"] == pytest.approx(np.mean([1 / rank for rank in own]))
        assert figures["hits@10"] == pytest.approx(np.mean([rank <= 10 for rank in own]))


@pytest.mark.parametrize("seed", range(4))
def test_concept_metrics_match_counting_by_hand(seed):
    evaluator, train, valid, test = random_exam(seed)
    scores, entity = np.random.default_rng(seed).random(shape(evaluator)), evaluator.kb.entities.numbers
    concepts = {tail for _, relation, tail in train + valid + test if relation == "is_a"}
    precisions, at_three, top_five = [], [], []
    for term in {head for head, relation, _ in test if relation == "is_a"}:
        gold, known = ({t for h, r, t in rows if (h, r) == (term, "is_a")} for rows in (test, train + valid))
        ranked = sorted(concepts - known, key=lambda concept: -scores[entity[term], 0, entity[concept]])
        hits = [concept in gold for concept in ranked[:15]]
        precisions.append(sum(sum(hits[: k + 1]) / (k + 1) for k in range(15) if hits[k]) / min(15, len(gold)))
        at_three.append(sum(hits[:3]) / 3)
        top_five += hits[:5]
    report = evaluator.evaluate(Table(scores))[0]["concepts"]
    assert report["queries"] == len(precisions)
    assert report["map"] == pytest.approx(np.mean(precisions))
    assert report["p@3"] == pytest.approx(np.mean(at_three))
    assert report["freshness"] == pytest.approx(1 - np.mean(top_five))


def test_a_constant_scorer_over_five_candidates_gives_rank_three():
    train = knowledge_base([("a", "q", "b"), ("c", "q", "d")] + [("z", "is_a", name) for name in "abcde"])
    evaluator = Evaluator(train, knowledge_base([("a", "r", "e"), ("y", "is_a", "c")]))
    report = evaluator.evaluate(Table(np.zeros(shape(evaluator))))[0]
    assert (report["facts"]["mr"], report["facts"]["hits@1"]) == (3, 0)
    assert (report["concepts"]["map"], report["concepts"]["p@1"]) == (1 / 3, 0)


def test_nan_is_an_error():
    evaluator = random_exam(0)[0]
    scores = np.zeros(shape(evaluator))
    scores[:, :, evaluator.asked.facts[0, 0]] = np.nan
    with pytest.raises(NotFiniteError):
        evaluator.evaluate(Table(scores))


def test_results_do_not_depend_on_the_chunk_size(model, monkeypatch):
    test = knowledge_base([(f"new {head}", relation, tail) for head, relation, tail in toy_rows()])
    whole = taxokg.evaluate(model, test)
    monkeypatch.setattr(scorer, "SCORES_AT_ONCE", 150)
    assert taxokg.evaluate(model, test) == whole
    assert whole["concepts"]["unseen"]["queries"] == 52


def test_evenness():
    assert evenness(np.array([4, 7, 9, 4, 7, 9])) == pytest.approx(1)
    assert evenness(np.array([1, 1, 1, 2])) == pytest.approx(-(0.75 * math.log2(0.75) + 0.25 * math.log2(0.25)))
    assert evenness(np.array([3, 3])) == 0


def test_a_sheet_goes_out_and_comes_back(run, tmp_path):
    rows = [(head, relation, tail.replace("bird", "=1+1")) for head, relation, tail in toy_rows()]
    taxokg.train(knowledge_base(rows[:-20]), tmp_path / "model", model="frequency")
    arguments = "evaluate", tmp_path / "model", write_rows(tmp_path / "test.tsv", rows[-20:])
    sheet = tmp_path / "sheet.csv"
    assert run(*arguments, "--sheet", sheet, "--sample", 2).code == 0
    header, *proposed = csv.reader(sheet.read_text("utf-8-sig").splitlines())
    assert [row[0] for row in proposed].count("facts") == 10
    assert "'=1+1" in {row[3] for row in proposed}

    facts = [row for row in proposed if row[0] == "facts"]
    for row, verdict in zip(facts, ["Yes", "no", "y", "TRUE"], strict=False):
        row[4] = verdict
    sheet.write_text("\r\n".join(";".join(row) for row in [header, *proposed]), "utf-16")
    assert run(*arguments, "--sheet", sheet).code == 2  # the verdicts are not overwritten
    [report] = run(*arguments, "--judged", sheet, "--json").json
    assert [report["facts"][key] for key in ("validity", "judged", "unjudged")] == [0.75, 4, 6]
    assert report["concepts"]["validity"] is None

    sheet.write_text("task,valid\nfacts,perhaps\n")
    assert "line 2" in run(*arguments, "--judged", sheet).err


def test_edges_that_the_model_has_are_left_out_and_counted(run, tmp_path):
    rows, new = toy_rows(), [("wren", "is_a", "bird"), ("wren", "nests in", "tree")]
    files = write_rows(tmp_path / "train.tsv", rows), write_rows(tmp_path / "valid.tsv", rows[:5] + new)
    trained = run("train", *files, "-o", tmp_path / "model", "--model", "frequency")
    assert "5 of the 7 validation edges" in trained.err
    asked = write_rows(tmp_path / "asked.tsv", rows[:5] + new)
    for data in ([], [asked]):
        [report] = run("evaluate", tmp_path / "model", *data, "--json").json
        assert [(report[task]["queries"], report[task]["overlap"]) for task in ("concepts", "facts")] == [
            (1, 3),
            (2, 2),
        ]
    assert "already has all" in run("evaluate", tmp_path / "model", files[0]).err

    shown = "({:.3f} to {:.3f})".format(*report["concepts"]["intervals"]["map"])
    assert shown in trained.err
    assert shown in run("evaluate", tmp_path / "model", "--html", tmp_path / "report.html").out
    assert shown in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(("right", "count"), [(0, 5), (3, 4), (7, 7), (420, 1000)])
def test_intervals_are_wilsons(right, count):
    expected = binomtest(right, count).proportion_ci(method="wilson")
    assert interval(right / count, count) == pytest.approx(list(expected), abs=1e-4)
