"""Make a review's changes within the text of an OBO file. The frames of other terms are not touched."""

import logging
from bisect import bisect
from collections import defaultdict

from taxokg.formats.conventions import KeyOrder, is_sorted, line_ending, most_common, with_obsolete_marks
from taxokg.formats.iris import edges_with_predicates
from taxokg.formats.obo.clauses import EDGE_TAGS, SINGLE_TAGS, Target, holds, target
from taxokg.formats.obo.revising import AXIOM_TAGS, STANDARD_ORDER, FrameReviser
from taxokg.formats.obo.syntax import Clause, Frame, frames_of, written_id
from taxokg.formats.reading import further_is_a
from taxokg.formats.source import NotInPlace, source_reading
from taxokg.kb.difference import Difference
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.taxonomy import reach
from taxokg.kb.vocabulary import NO_DETAILS

log = logging.getLogger("taxokg")


def edit_obo(text: str, difference: Difference) -> str:
    newline = line_ending(text)
    lacks_last_ending = not text.endswith(("\n", "\r"))
    frames = frames_of(text + newline * lacks_last_ending)
    reviser = _reviser(frames, difference, newline)
    by_id: dict[tuple[str, str], list[Frame]] = defaultdict(list)
    for frame in frames:
        by_id[frame.kind, frame.id].append(frame)

    new_frames = _revise_terms(by_id, difference, reviser) + _revise_typedefs(by_id, difference, reviser)
    _warn_of_axioms(frames, {term.id for term in difference.terms if term.made_obsolete})
    dropped = set(difference.dropped_terms)
    frames = [frame for frame in frames if not dropped or frame.kind != "term" or frame.id not in dropped]
    edited = _joined(frames, new_frames, newline)
    return edited.removesuffix(newline) if lacks_last_ending else edited


def _reviser(frames: list[Frame], difference: Difference, newline: str) -> FrameReviser:
    terms = [frame.clauses for frame in frames if frame.kind == "term"]
    order = KeyOrder(([clause.tag for clause in own if clause.tag] for own in terms), STANDARD_ORDER)
    commented = most_common(("!" in clause.line for own in terms for clause in own if clause.tag == "is_a"), True)
    return FrameReviser(difference.after, order, further_is_a(source_reading(difference.before)), newline, commented)


def _revise_terms(
    by_id: dict[tuple[str, str], list[Frame]], difference: Difference, reviser: FrameReviser
) -> list[Frame]:
    """Change the frames of the terms that have one, and return frames for the others."""
    texts = {term.id: term for term in with_obsolete_marks(difference)}
    heads = {head for head, _, _ in difference.added + difference.removed} - {*difference.dropped_terms}
    edges: dict[str, dict[Target, list[str]]] = {head: {} for head in heads}
    for (head, relation, tail), predicates in edges_with_predicates(difference.after):
        if head in heads:
            edges[head][relation, tail] = predicates

    new_frames = []
    brought = _brought_clauses(difference)
    for name in sorted(heads | texts.keys() | brought.keys()):
        frame = _only_frame(by_id, "term", name) or _new_frame("Term", name, reviser.newline)
        for clause in brought.get(name, []):
            if clause.tag not in SINGLE_TAGS or all(own.tag != clause.tag for own in frame.clauses):
                reviser.add(frame.clauses, clause.tag, clause.text.partition(":")[2].lstrip())
        if name in texts:
            reviser.revise_text(frame.clauses, name, texts[name].label, texts[name].new)
        if name in heads:
            reviser.revise_edges(frame.clauses, name, edges[name])
        # A bare id that edges only point to is a term of another ontology.
        if not frame.line and (len(frame.clauses) > 1 or not _has_edges(difference.after, name)):
            is_own = name in texts and texts[name].is_new and all(own.tag != "namespace" for own in frame.clauses)
            if is_own and (namespace := _namespace_above(difference, name)):
                reviser.add(frame.clauses, "namespace", namespace)
            new_frames.append(frame)
    return new_frames


def _brought_clauses(difference: Difference) -> dict[str, list[Clause]]:
    """By term, the clauses of a further OBO file that `update` took in. Edges are written from the knowledge base."""
    before, after = difference.before, difference.after
    if any(block.startswith("[") for block in {*after.provenance.obo} - {*before.provenance.obo}):
        raise NotInPlace("another OBO file has added frames that are no terms")
    brought = {}
    for name, details in after.entities.details.items():
        known = before.entities.details.get(name, NO_DETAILS).obo
        clauses = [Clause.of(line) for line in details.obo if line not in known]
        if clauses := [own for own in clauses if own.tag not in ("", "id") and not (target(own, set()) and holds(own))]:
            brought[name] = clauses
    return brought


def _revise_typedefs(
    by_id: dict[tuple[str, str], list[Frame]], difference: Difference, reviser: FrameReviser
) -> list[Frame]:
    """Only a relation that is new to the file, or has new text, gets a new frame."""
    new_frames = []
    for relation in difference.relations:
        frame = _only_frame(by_id, "typedef", relation.id)
        if frame and relation.is_new:  # declared, but not used until now
            continue
        if not frame:
            new_frames.append(frame := _new_frame("Typedef", relation.id, reviser.newline))
        reviser.revise_text(frame.clauses, relation.id, relation.label, relation.new)
    return new_frames


def _only_frame(by_id: dict[tuple[str, str], list[Frame]], kind: str, name: str) -> Frame | None:
    frames = by_id.get((kind, name), [])
    if len(frames) > 1:
        raise NotInPlace(f"{name} has several frames, at lines {frames[0].line} and {frames[1].line}")
    return frames[0] if frames else None


def _new_frame(kind: str, name: str, newline: str) -> Frame:
    return Frame(kind.lower(), f"[{kind}]{newline}", 0, [Clause("id", f"id: {written_id(name)}{newline}")])


def _has_edges(kb: KnowledgeBase, name: str) -> bool:
    return bool(kb.degrees[kb.entities.numbers[name]])


def _namespace_above(difference: Difference, name: str) -> str:
    """A new term joins the namespace of its nearest ancestor in the file."""
    for ancestor in reach([name], difference.after.parent_ids):
        if lines := difference.before.entities.details.get(ancestor, NO_DETAILS).obo:
            return next((clause.value for clause in map(Clause.of, lines) if clause.tag == "namespace"), "")
    return ""


def _warn_of_axioms(frames: list[Frame], obsolete: set[str]) -> None:
    """What we do not learn from, we do not change: the curator must say what these should become."""
    for frame in frames if obsolete else []:
        for clause in frame.clauses:
            if clause.tag in (*AXIOM_TAGS, *EDGE_TAGS) and obsolete.intersection(clause.words):
                log.warning("%s still has `%s`, which names a term that is now obsolete.", frame.id, clause.text)


def _joined(frames: list[Frame], new_frames: list[Frame], newline: str) -> str:
    """A new frame goes among those of its kind: in the order of ids if the file keeps it, and else last."""
    followers: dict[int, list[Frame]] = defaultdict(list)
    for kind in ("term", "typedef"):
        positions = [position for position, frame in enumerate(frames) if frame.kind == kind]
        ids = [frames[position].id for position in positions]
        in_order, ranked = is_sorted(ids), sorted(zip(ids, positions, strict=True))
        for new in (frame for frame in new_frames if frame.kind == kind):
            if not positions or not in_order:
                followers[max(positions, default=len(frames) - 1)].append(new)
            else:
                place = bisect(ranked, (new.id, 0))
                followers[ranked[place - 1][1] if place else positions[0] - 1].append(new)
    parts = []
    for position, frame in enumerate(frames):
        if position not in followers:
            parts.append(frame.text)
            continue
        # Blank lines and comments after the last clause belong to what follows.
        last = max((place for place, clause in enumerate(frame.clauses, 1) if clause.tag), default=0)
        lines = [frame.opening, *(clause.line for clause in frame.clauses)]
        new_texts = [newline + new.text if last else new.text + newline for new in followers[position]]
        parts += [*lines[: last + 1], *new_texts, *lines[last + 1 :]]
    return "".join(parts)
