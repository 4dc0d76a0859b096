"""Which term each request is: one that the knowledge base has, or a new one with the request's text."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from taxokg.errors import InputError
from taxokg.formats.requests import Request
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.vocabulary import NO_DETAILS, Details, Vocabulary, distinct, folded
from taxokg.matching.matcher import Matcher
from taxokg.numbering import Numbering
from taxokg.scorer import Reason

log = logging.getLogger("taxokg")

LIKELY_SAME = 0.5
_PROBLEMS_SHOWN = 20


class Numbered(NamedTuple):
    numbering: Numbering  # with the new terms and the call's facts
    numbers: list[int | InputError]  # of each request's term, or why it has none


class Match(NamedTuple):
    """A term that a request may be."""

    entity: int
    probability: float
    reasons: list[Reason]


def number_requests(
    kb: KnowledgeBase, requests: list[Request | InputError], facts: KnowledgeBase, *, forgiving: bool
) -> Numbered:
    """Only a bare name, and only if `forgiving`, is taken for a known term that it is merely close to.

    New terms are numbered in the order of their ids, so that no result depends on the order of the rows.
    """
    described: dict[str, Request] = {}
    names: list[str | InputError] = []
    for request in requests:
        try:
            names.append(request if isinstance(request, InputError) else _identify(kb, request, forgiving, described))
        except InputError as error:
            names.append(error)
    if described:
        new = _vocabulary([described[key] for key in sorted(described)])
        kb = kb.extended(kb.entities.joined(new)[0], kb.relations)
    numbering, numbers = Numbering(kb, facts), dict[str | InputError, int | InputError]()
    for name in sorted({name for name in names if isinstance(name, str)}):
        try:
            numbers[name] = numbering.entity(name)
        except InputError as error:
            numbers[name] = error
    return Numbered(numbering, [name if isinstance(name, InputError) else numbers[name] for name in names])


def _identify(kb: KnowledgeBase, request: Request, forgiving: bool, described: dict[str, Request]) -> str:
    """The id of a request's term. A new term joins `described`, unless it is a bare name that facts may describe."""
    if request.id in kb.entities.numbers:
        label, details = kb.entities.label_of(request.id), kb.entities.details.get(request.id, NO_DETAILS)
        if request.label and folded(request.label) not in map(folded, (label, *details.synonyms)):
            raise InputError(f"{request.label!r}: its id {request.id!r} is that of {label!r}. Give it another.")
        return request.id
    if not request.label:
        raise InputError(f"{request.id!r} is no known id, and its row has no label. Fill the label in.")
    is_bare = not (request.id or request.definition or request.synonyms)
    if not request.id:
        known = (kb.resolver.find if forgiving and is_bare else kb.resolver.find_exact)(request.label)
        # A request may take up the label of an obsolete term.
        if known is not None and (forgiving or not kb.obsolete[kb.entities.numbers[known]] or known == request.label):
            return known
    if not is_bare or kb.resolver.matches(request.label):
        described[request.key] = merged_rows(described.get(request.key, request), request)
    return request.key


def merged_rows(first: Request, second: Request) -> Request:
    """A term may have several rows, for its synonyms, as long as they agree."""
    if first.label != second.label or len({first.definition, second.definition} - {""}) > 1:
        raise InputError(f"{second.key!r} is in the list twice, with different text. Give each row an id of its own.")
    synonyms = distinct(first.synonyms + second.synonyms)
    return replace(first, definition=first.definition or second.definition, synonyms=synonyms)


def _vocabulary(requests: list[Request]) -> Vocabulary:
    details = {each.key: Details(each.synonyms, each.definition) for each in requests}
    details = {key: own for key, own in details.items() if own != NO_DETAILS}
    return Vocabulary(tuple(each.key for each in requests), tuple(each.label for each in requests), details)


def same_terms(matcher: Matcher, kb: KnowledgeBase, terms: Iterable[int | InputError]) -> dict[int, list[Match]]:
    """For each of `terms` that only `kb` has, and not the matcher, the known or listed terms that it may be."""
    new = sorted({term for term in terms if isinstance(term, int) and term >= len(matcher.kb.entities)})
    found = matcher.same_terms(kb.entities.take(np.array(new, np.int64)))
    return {
        term: [Match(kb.entities.numbers[same.id], same.probability, same.reasons) for same in own]
        for term, own in zip(new, found, strict=True)
    }


def chance_of_being_new(matches: list[Match]) -> float:
    """What the probabilities of a request's edges are multiplied by: one that is likely to exist is no safe addition.

    Its parents keep their order, so that a wrong match hides no right parent.
    """
    return 1 - matches[0].probability if matches and matches[0].probability >= LIKELY_SAME else 1.0


def report_problems(problems: list[InputError], rows: int) -> None:
    """Say which of a list's rows are not answered. If that is all of them, the first problem is an error."""
    if problems and len(problems) == rows:
        raise problems[0]
    for problem in problems[:_PROBLEMS_SHOWN]:
        log.warning("Not answered: %s", problem)
    if len(problems) > _PROBLEMS_SHOWN:
        log.warning("In all, %d of the %d rows are not answered.", len(problems), rows)
