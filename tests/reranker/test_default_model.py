"""The default model, on a world whose rules are known. It reads spelling only, so nothing is downloaded."""

import copy
import re
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import EVIDENCE, interrupt_at, knowledge_base, rows_of, same_weights, toy_rows

import taxokg
from taxokg import Dataset, InputError, Model
from taxokg.evaluation.metrics import reliability
from taxokg.kb.vocabulary import Details, Vocabulary
from taxokg.numbering import Numbering
from taxokg.tasks.doubtful import doubtful_edges
from taxokg.tasks.missing import missing_edges

TRADES = ["baker", "sailor", "miner", "farmer", "painter", "doctor"]


def world_rows():
    """People are citizens of their town's land, and four times in five use a tool of their trade."""
    rng = np.random.default_rng(0)
    rows = [(f"town {n}", "lies in", f"land {n % 20}") for n in range(60)]
    for n in range(400):
        trade, town = rng.choice(TRADES), rng.integers(60)
        rows += [(f"person {n}", "is_a", str(trade)), (f"person {n}", "lives in", f"town {town}")]
        rows += [(f"person {n}", "citizen of", f"land {town % 20}")]
        owners = [trade if rng.random() < 0.8 else rng.choice(TRADES) for _ in range(3)]
        rows += [(f"person {n}", "uses", f"tool {10 * TRADES.index(owner) + rng.integers(4)}") for owner in owners]
    return sorted(set(rows))


@pytest.fixture(scope="module")
def world():
    return taxokg.split(knowledge_base(world_rows()), valid=0.05, test=0.12)


@pytest.fixture(scope="module")
def trained(world):
    return taxokg.train(world, **EVIDENCE)


def test_it_finds_the_rules_and_its_probabilities_hold(trained, world):
    report, usual = taxokg.evaluate(trained, world), taxokg.evaluate(taxokg.train(world, model="frequency"), world)
    assert report["concepts"]["map"] > 0.75 > 0.55 > usual["concepts"]["map"]
    assert report["facts"]["mrr"] > 1.5 * usual["facts"]["mrr"]
    assert report["facts"]["ece"] < 0.05
    assert report["facts"]["recall"] > 0.8


def test_reliability_by_hand():
    report = reliability(np.array([0.02, 0.08, 0.9, 1.0], np.float32), np.array([False, False, True, False]))
    assert report["ece"] == pytest.approx((2 * 0.05 + 2 * 0.45) / 4)
    assert [(each["observed"], each["answers"]) for each in report["reliability"]] == [(0, 2), (0.5, 2)]


def test_removing_the_cited_edges_lowers_the_score(trained, world):
    queries = sorted({(head, relation, "?") for head, relation, _ in rows_of(world.test) if head.startswith("person")})
    falls = []
    for result in trained.predict(queries[::4], top=1):
        [answer] = result.answers
        cited = {edge for reason in answer.evidence for edge in reason.edges}
        assert cited <= rows_of(trained.kb)
        if cited:
            rest = trained.kb.locate(knowledge_base(sorted(rows_of(trained.kb) - cited)))[1]
            [again] = trained.updated(trained.kb.with_edges(rest)).predict(result.query, candidates=[answer.id])
            falls.append(answer.score - again.answers[0].score)
    assert len(falls) > 20
    assert np.mean(np.array(falls) > 0) > 0.75
    assert np.mean(falls) > 0.5


def test_a_reason_names_the_path_in_the_users_words(trained):
    facts = pd.DataFrame([("Ada", "lives in", "town 3")], columns=["head", "relation", "tail"])
    [answer] = trained.predict(("Ada", "citizen of", "?"), facts=facts, top=1)[0].answers
    assert answer.id == "land 3"
    assert any("“Ada” lives in “town 3”" in reason.text for reason in answer.evidence)


def test_answers_do_not_depend_on_the_batch_or_on_top(trained):
    queries = [("person 7", "uses", "?"), ("?", "lives in", "town 5"), ("a new person", "is_a", "?"), ("x", "y", "?")]
    for query, together in zip(queries, trained.predict(queries, top=1000), strict=True):
        [alone] = trained.predict(query, top=5)
        assert [a.id for a in alone.answers] == [a.id for a in together.answers[:5]]
        assert [a.score for a in alone.answers] == pytest.approx([a.score for a in together.answers[:5]], abs=1e-4)


def test_candidates_beyond_the_shortlist_follow_with_no_probability(trained):
    answers = trained.predict(("?", "lives in", "town 5"), top=1000)[0].answers
    reranked = sum(answer.probability > 0 for answer in answers)
    assert reranked == 128 < 450 < len(answers)
    assert not any(answer.probability or answer.evidence for answer in answers[reranked:])
    outsider = answers[-1].id
    assert trained.predict(("?", "lives in", "town 5"), candidates=[outsider])[0].answers[0].probability > 0


def test_a_whole_fact_scores_the_mean_of_its_two_questions(trained, world):
    homes = {person for person, relation, _ in rows_of(world.train) if relation == "lives in"}
    head, relation, tail = min(row for row in rows_of(world.test) if row[1] == "citizen of" and row[0] in homes)
    asked = [(head, relation, tail), (head, relation, "?"), ("?", relation, tail), (head, "?", tail)]
    whole, tails, heads, relations = (result.answers for result in trained.predict(asked, top=100))
    ends = [answer.score for answers, end in ((tails, tail), (heads, head)) for answer in answers if answer.id == end]
    assert whole[0].score == pytest.approx(sum(ends) / 2, abs=0.1)  # the lists also offer names without facts
    assert relations[0].id == relation
    assert sum(answer.probability for answer in relations) <= 1


def test_a_known_edge_is_certain_and_cites_itself(trained):
    edge = min(rows_of(trained.kb))
    [answer] = trained.predict(edge)[0].answers
    assert (answer.probability, answer.evidence[0].edges) == (1, [edge])


def test_obsolete_terms_are_no_candidates(trained):
    old = Vocabulary(
        ("baker", "land 3"), ("baker", "land 3"), dict.fromkeys(("baker", "land 3"), Details(obsolete=True))
    )
    model = trained.updated(trained.kb.with_names(old))
    results = model.predict([("a baker", "is_a", "?"), ("town 23", "citizen of", "?")], top=1000)
    assert not {answer.id for result in results for answer in result.answers} & set(old.ids)


def test_missing_edges_are_mostly_the_held_out_ones(trained, world):
    edges, probabilities = missing_edges(trained, 30)
    assert not trained.kb.states(edges).any()
    assert (np.diff(probabilities) <= 0).all()
    assert len(rows_of(trained.kb.with_edges(edges)) & rows_of(world.valid.union(world.test))) > 15


def test_a_planted_error_is_doubted(trained):
    person, _, land = min(row for row in rows_of(trained.kb) if row[1] == "citizen of")
    wrong = person, "citizen of", f"land {(int(land.split()[1]) + 1) % 20}"
    model = trained.updated(trained.kb.union(knowledge_base([wrong])))
    doubted = [rows_of(model.kb.with_edges(edge[None])).pop() for edge in doubtful_edges(model, 100)[0]]
    assert wrong in [row for row in doubted if row[1] == "citizen of"][:5]


def test_an_updated_model_saves_and_uses_new_names_at_once(trained, tmp_path):
    more = knowledge_base(
        [("Ada", "lives in", "Atlantis"), ("Atlantis", "lies in", "Ocean"), ("Ada", "owns", "tool 1")]
    )
    trained.updated(trained.kb.union(more)).save(tmp_path / "model")
    [result] = Model.load(tmp_path / "model").predict(("Ada", "citizen of", "?"), top=3)
    assert (result.unseen, "Ocean" in [answer.id for answer in result.answers]) == ([], True)
    assert "Ada" not in trained.kb.entities.ids


@pytest.mark.parametrize(
    ("rows", "query", "answer"),
    [
        ([row for row in toy_rows() if row[1] == "is_a"], ("giant fish", "is_a", "?"), "fish"),
        ([row for row in toy_rows() if row[1] != "is_a"], ("giant fish", "swims in", "?"), "river"),
        (
            [row for row in toy_rows() if row[0][4:].split(" ")[0] in ("0", "1", "2", "3", "5")],
            ("a fish", "is_a", "?"),
            "fish",
        ),
    ],
    ids=["no facts", "no taxonomy", "30 rows"],
)
def test_half_a_knowledge_base_or_a_tiny_one_serves(rows, query, answer):
    [best] = taxokg.train(knowledge_base(rows), **EVIDENCE).predict(query, top=1)[0].answers
    assert (best.id, 0 < best.probability < 1, bool(best.evidence)) == (answer, True, True)


def test_opaque_ids_need_no_text_model(toy):
    numbered = toy.entities.labelled({name: f"Q{n}" for n, name in enumerate(toy.entities.ids)})
    model = taxokg.train(replace(toy, entities=numbered), **EVIDENCE | {"text_model": "no such model"})
    facts = pd.DataFrame([("Q999", "swims in", "river")], columns=["head", "relation", "tail"])
    answers = model.classify("Q999", facts=facts)[0].answers
    assert answers[0].id == "fish"
    assert not any(re.search("meaning|words|kind of", reason.text) for answer in answers for reason in answer.evidence)
    with pytest.raises(InputError, match="only counts"):
        taxokg.train(toy, model="ltcag", evidence=True)


def test_a_more_confident_edge_weighs_more(evidence_model):
    def best(fish, bird):
        rows = [("zork", "swims in", "river", fish), ("zork", "nests in", "tree", bird)]
        facts = pd.DataFrame(rows, columns=["head", "relation", "tail", "confidence"])
        answers = evidence_model.classify("zork", facts=facts)[0].answers
        scores = {answer.id: answer.score for answer in answers}
        return answers[0].id, scores["fish"] - scores["bird"]

    for_fish, even, for_bird = best(1, 0.01), best(1, 1), best(0.01, 1)
    assert (for_fish[0], for_bird[0]) == ("fish", "bird")
    assert for_fish[1] > even[1] > for_bird[1]


@pytest.mark.parametrize("step", [7, 24, 70])  # in the embedding model, among the folds, and as the edges return
def test_resuming_gives_what_an_unbroken_run_gives(toy, evidence_model, tmp_path, step):
    with pytest.raises(KeyboardInterrupt):
        taxokg.train(toy, tmp_path / "model", on_progress=interrupt_at(step), **EVIDENCE)
    assert same_weights(taxokg.train(toy, tmp_path / "model", resume=True, **EVIDENCE), evidence_model)


def test_a_time_limit_cuts_every_stage_short(world, monkeypatch):
    now, stages = [0.0], []
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def tick(stage, *_):
        now[0] += 1
        stages.append(stage)

    model = taxokg.train(Dataset(world.train), on_progress=tick, **EVIDENCE | {"time_limit": 40, "epochs": 10_000})
    assert 30 < now[0] <= 40
    assert set(stages) == {"Training", "Gathering evidence", "Fitting the ranker", "Validating"}
    assert model.validation["facts"]["queries"]


def test_complete_allows_that_nothing_is_missing(trained, world):
    """Everybody has one trade, so a second is improbable, though one of the five would have to be it."""
    placed = trained.kb.taxonomy[:, 0]
    _, second = missing_edges(trained, 20, relations=np.array([0]), entities=placed)
    unplaced = trained.kb.locate(world.test)[1]
    _, first = missing_edges(trained, 20, relations=np.array([0]), entities=unplaced[unplaced[:, 1] == 0, 0])
    assert second.max() < 0.3 < first.max()


def test_a_parent_that_is_no_concept_is_improbable(evidence_model):
    triples = [("drib1 bird", "is_a", parent) for parent in ("loot4", "something else")]
    assert max(result.answers[0].probability for result in evidence_model.predict(triples)) < 0.2


def test_a_confidence_follows_a_name_given_in_another_case(evidence_model):
    rows = [("zork", "Swims In", "RIVER", 0.01), ("zork", "nests in", "tree", 0.5)]
    facts = pd.DataFrame(rows, columns=["head", "relation", "tail", "confidence"])
    assert sorted(Numbering(evidence_model.kb, evidence_model.read_facts(facts)).kb.weights)[:2] == pytest.approx(
        [0.01, 0.5]
    )


def test_overwhelming_odds_give_a_probability(evidence_model):
    reranker = copy.deepcopy(evidence_model.reranker)
    reranker.calibration[:, 1] = 2000
    [result] = replace(evidence_model, reranker=reranker).classify("giant fish", top=1)
    assert 0 < result.answers[0].probability <= 1
