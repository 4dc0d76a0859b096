import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from conftest import rows_of
from reviewing import counting_model

from taxokg import InputError
from taxokg.review.server import browsing
from taxokg.review.server.search import search
from taxokg.review.store import FILE, VERSION
from taxokg.review.workspace import Workspace

ROWS = [
    ("otter", "is_a", "mammal"),
    ("mammal", "is_a", "animal"),
    ("fish", "is_a", "animal"),
    ("otter", "eats", "fish"),
]
SEAL = ("seal", "is_a", "mammal")


@pytest.fixture
def space(tmp_path):
    return Workspace(counting_model(ROWS, tmp_path / "model"))


def graph_of(space):
    return space.state()[1]


def test_decisions_lie_over_the_knowledge_base(space):
    odd = ("x'); DROP TABLE decisions; --", "hides from", "otter")
    space.decide(accept=[("seal", "Is A", "Mammal"), odd], reject=[ROWS[3], ("fish", "is_a", "mammal")])
    graph = graph_of(Workspace(space.folder))
    assert rows_of(graph.knowledge_base()) == {*ROWS[:3], SEAL, odd}
    assert graph.knowledge_base().entities.ids[:4] == space.model().kb.entities.ids
    assert [term.id for term in graph.path("seal")] == ["animal", "mammal", "seal"]


def test_undo_takes_back_one_action_and_brings_back_the_earlier_word(space):
    first, second = space.decide(accept=[SEAL]), space.decide(accept=[("seal", "is_a", "fish")], reject=[SEAL])
    assert graph_of(space).parents("seal") == ["fish"]
    space.undo(second)
    assert graph_of(space).verdicts == {SEAL: True}
    with pytest.raises(InputError, match="no action"):
        space.undo(second)
    assert [entry.action for entry in browsing.history(space.replay(), 0, 10)] == [first]


def test_a_refused_action_stores_nothing(space):
    space.decide(accept=[SEAL])
    for accept, reject in [([("animal", "is_a", "seal")], [ROWS[3]]), ([("a", "is_a", "a")], []), ([SEAL], [SEAL])]:
        with pytest.raises(InputError):
            space.decide(accept, reject)
    assert graph_of(space).verdicts == {SEAL: True}


def test_undo_cannot_close_a_cycle(space):
    removal = space.decide(reject=[ROWS[0]])
    space.decide(accept=[("mammal", "is_a", "otter")])
    with pytest.raises(InputError, match="own ancestor"):
        space.undo(removal)


def test_writers_take_turns(space):
    def accept(edge):
        try:
            return Workspace(space.folder).decide(accept=[edge])
        except InputError:
            return None

    ring = [(f"n{n}", "is_a", f"n{(n + 1) % 8}") for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(accept, ring)).count(None) == 1
    assert len(graph_of(space).added) == 7


def test_decisions_survive_training_into_the_same_folder(space):
    space.decide(accept=[SEAL], reject=[("fish", "is_a", "mammal")])
    counting_model([("aardvark", "is_a", "mammal"), *ROWS], space.folder)
    graph = graph_of(space)
    assert graph.children("mammal") == ["seal", "aardvark", "otter"]
    assert graph.verdicts["fish", "is_a", "mammal"] is False


def test_reading_makes_no_file_and_a_newer_or_damaged_one_is_refused(space):
    assert not graph_of(space).verdicts and not (space.folder / FILE).exists()
    space.decide(accept=[SEAL])
    with closing(sqlite3.connect(space.folder / FILE)) as connection:
        connection.execute(f"PRAGMA user_version = {VERSION + 1}")
    with pytest.raises(InputError, match="Upgrade"):
        space.decide(reject=[SEAL])
    (space.folder / FILE).write_text("no database")
    with pytest.raises(InputError, match="damaged"):
        space.state()


def test_the_tree_reaches_cycles_and_comes_in_pages(tmp_path):
    ring = [("egg", "is_a", "hen"), ("hen", "is_a", "egg"), ("chick", "is_a", "hen"), ("fluff", "is_a", "chick")]
    graph = graph_of(Workspace(counting_model(ROWS + ring, tmp_path / "model")))
    [animal, looped] = browsing.branch(graph, None, 0, 10).nodes
    assert (animal.id, animal.children) == ("animal", 2)
    assert graph.path("fluff")[0].id == looped.id
    page = browsing.branch(graph, "animal", 1, 1)
    assert (page.total, [node.id for node in page.nodes]) == (2, ["mammal"])


def test_search_and_the_entity_view_follow_decisions(space):
    space.decide(accept=[("sea otter", "is_a", "otter"), ("otter", "likes", "potter")], reject=[ROWS[3]])
    graph = graph_of(space)
    assert search(graph, "OTTER", 10) == ["otter", "sea otter", "potter"]
    assert search(graph, ".*", 10) == []
    assert {link.edge: link.accepted for link in browsing.entity(graph, "otter").edges} == {
        ROWS[0]: False,
        ("sea otter", "is_a", "otter"): True,
        ("otter", "likes", "potter"): True,
    }
