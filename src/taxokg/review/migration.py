"""Decisions of format 1, which were verdicts on edges of names, as a log of edits."""

from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from taxokg.errors import InputError
from taxokg.formats.stored import kb_files
from taxokg.kb import edits
from taxokg.kb.edited import EditedKB
from taxokg.kb.graph import Edge, KnowledgeBase
from taxokg.kb.spellings import means_is_a
from taxokg.kb.vocabulary import Resolver, local_name
from taxokg.review.ids import IdMinter, is_global_id
from taxokg.review.staleness import basis_of, fingerprint
from taxokg.review.store import Action, Log


class _Decision(NamedTuple):
    edge: Edge
    accepted: bool
    known: bool  # the model had the edge when this was decided


def migrate(log: Log, kb: KnowledgeBase) -> None:
    """`kb` is that of the model in the folder. An accepted `same_as` stays the fact that it was."""
    actions = log.run("SELECT id, time, undone FROM actions ORDER BY id").fetchall()
    decisions = defaultdict(list)
    for action, *edge, accepted, known in log.run("SELECT * FROM decisions ORDER BY rowid").fetchall():
        decisions[action].append(_Decision(_with_ids(kb, *edge), bool(accepted), bool(known)))
    log.run("DROP TABLE decisions")
    log.run("DROP TABLE actions")
    log.create_tables()

    source = _source(kb, [each for action, _, undone in actions if not undone for each in decisions[action]])
    if source is not kb:
        log.keep_source(fingerprint(kb), kb_files(source))
    edited, source_fingerprint = EditedKB(source), fingerprint(source)
    for action, time, undone in actions:
        made = _as_edits(edited.copy() if undone else edited, decisions[action])
        log.insert(Action(action, time, made, basis_of(made, edited, source_fingerprint), undone=bool(undone)))

    # Format 1 knew new terms by name, and numbered them in this order when it wrote an ontology.
    minter = IdMinter(source, ())
    named = sorted(name for name in edited.new_entities() if not is_global_id(name))
    log.add_ids({minter.mint(name): name for name in named} if minter.is_for_ontology else {})


def _with_ids(kb: KnowledgeBase, head: str, relation: str, tail: str) -> Edge:
    is_a = relation == kb.is_a or (kb.is_a and means_is_a(relation))
    return _id(kb.resolver, head), kb.is_a if is_a else _id(kb.relation_resolver, relation), _id(kb.resolver, tail)


def _id(resolver: Resolver, name: str) -> str:
    """A term that was accepted by name may since have been given an id. A synonym did not count."""
    found = resolver.matches(name)
    if len(found) != 1:
        return name
    spellings = found[0], resolver.names.label_of(found[0]), local_name(found[0])
    return found[0] if name.casefold() in map(str.casefold, spellings) else name


def _source(kb: KnowledgeBase, decisions: list[_Decision]) -> KnowledgeBase:
    """The model's knowledge base without what `update` took in from the decisions."""
    was_known: dict[Edge, bool] = {}
    for edge, _, known in decisions:
        was_known.setdefault(edge, known)
    taken_in = kb.rows([edge for edge, known in was_known.items() if not known and kb.has(edge)])
    taken_out = kb.rows([edge for edge, known in was_known.items() if known and not kb.has(edge)])
    edges = kb.edges[~np.isin(kb.keys(kb.edges), kb.keys(taken_in))]
    source = kb.with_edges(np.concatenate([edges, taken_out[(taken_out >= 0).all(axis=1)]]))
    accepted = {end for edge, is_right, known in decisions if is_right and not known for end in edge[::2]}
    names = kb.entities
    brought = [
        number
        for name in accepted
        if (number := names.numbers.get(name)) is not None
        and not source.degrees[number]
        and names.labels[number] == name
        and name not in names.details
    ]
    if not (len(taken_in) or len(taken_out) or brought):
        return kb
    return source.without_entities(np.array(brought, np.int64))


def _as_edits(edited: EditedKB, decisions: list[_Decision]) -> list[edits.Edit]:
    made: list[edits.Edit] = []
    for edge, accepted, _ in sorted(decisions, key=lambda decision: decision.accepted):
        steps: list[edits.Edit]
        if edited.has(edge):
            steps = [edits.KeepEdge(*edge) if accepted else edits.RemoveEdge(*edge)]
        elif accepted:
            added = edits.AddEdge(*edge)
            new = [name for name in dict.fromkeys(edits.names_in(added)) if not edited.has_term(*name)]
            steps = [*(edits.AddTerm(name, name, request=name, is_relation=kind) for name, kind in new), added]
        elif edge[1] == edits.SAME_AS and edge[0] != edge[2]:
            steps = [edits.KeepApart(edge[0], edge[2])]
        else:
            steps = [edits.RejectEdge(*edge)]
        for step in steps:
            with suppress(InputError):  # it stays in the log, as a conflict
                edited.apply(step)
        made += steps
    return made
