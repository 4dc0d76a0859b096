"""The JSON API. Each route checks its arguments and calls the library."""

import json
from dataclasses import dataclass
from typing import Annotated

import fastapi
from fastapi import APIRouter, Depends, Query
from fastapi.responses import HTMLResponse, Response

from taxokg.formats.changes.writing import ChangeForm
from taxokg.formats.text import tidied_name
from taxokg.kb.graph import Link
from taxokg.queries import Result
from taxokg.review.history import HeldBack
from taxokg.review.report import sections
from taxokg.review.server import browsing
from taxokg.review.server import changes as pending
from taxokg.review.server.bodies import (
    Count,
    Decisions,
    FileName,
    Format,
    Key,
    ManyTerms,
    Offset,
    OneTerm,
    Revision,
    Rewording,
    TypedTerm,
    as_request,
    as_terms,
)
from taxokg.review.server.request_list import Intake, read_upload
from taxokg.review.server.request_review import facts_table, namesakes, unused_name
from taxokg.review.server.search import qualifiers, search
from taxokg.review.server.state import PlacementQueue, Queue, RequestQueue, ReviewState
from taxokg.review.server.summary import Summary, stamp, summarise
from taxokg.review.updating import Changes, update
from taxokg.tasks.suggestions import Kind, Wanted

_MOST_WARNING_BYTES = 3000  # proxies refuse replies with much longer headers
_FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}


@dataclass(frozen=True)
class Done:
    action: int
    text: str  # the action in words
    revision: int


@dataclass(frozen=True)
class Undone(Done):
    staying: list[Link]  # edges of the action that another action adds too


@dataclass(frozen=True)
class Namesakes:
    terms: list[browsing.Hit]
    request: str  # a free name to request a further term with this label by


async def _content(request: fastapi.Request) -> bytes:
    return await request.body()


def model_routes(state: ReviewState) -> APIRouter:
    router, space = APIRouter(tags=["Ask the model"]), state.workspace

    @router.get("/classify")
    def classify(term: str, top: Count = 10, include_known: bool = False, leaves: bool = False) -> Result:
        """The parents of a term: the same object as a line of `taxokg classify --json`."""
        return space.model().classify(term, top=top, include_known=include_known, leaves=leaves)[0]

    @router.post("/classify")
    def classify_with_facts(body: OneTerm) -> Result:
        """The same, with a definition, synonyms or facts, which count for this call only."""
        request, facts = as_request(body.term), facts_table(body.facts)
        return space.model().classify(request, top=body.top, facts=facts, leaves=body.leaves)[0]

    @router.get("/predict")
    def predict(
        head: str = "?", relation: str = "?", tail: str = "?", top: Count = 10, include_known: bool = False
    ) -> Result:
        """What fills the position left out, as `taxokg predict --json` gives it. A whole triple is scored."""
        return space.model().predict((head, relation, tail), top=top, include_known=include_known)[0]

    @router.get("/quality", response_class=HTMLResponse)
    def quality() -> str:
        """The validation figures and plots, as HTML."""
        model = space.model()
        return sections(model, model.validation)

    return router


def suggestion_routes(state: ReviewState) -> APIRouter:
    router = APIRouter(tags=["Suggestions"])

    @router.get("/suggestions")
    def suggestions(
        kind: Kind = "missing",
        relation: str | None = None,
        under: str | None = None,
        about: str | None = None,
        min_probability: Annotated[float, Query(ge=0, le=1)] = 0,
        count: Count = 50,
    ) -> Queue:
        """The best undecided suggestions, as `taxokg complete` finds them. `about` keeps those of one entity."""
        return state.suggestions(Wanted(kind, (relation,) if relation else (), under, about), count, min_probability)

    @router.get("/terms")
    def terms(under: str | None = None, count: Count = 50) -> PlacementQueue:
        """For each unanswered request of `serve --terms`, the term that it is likely to be, or else its best parent."""
        return state.waiting_terms(under, count)

    @router.post("/place")
    def place(body: OneTerm) -> PlacementQueue:
        """Parents for one term, without any that is rejected, implied or obsolete, or that makes a cycle."""
        return state.place(as_request(body.term), facts_table(body.facts), body.top, body.leaves)

    @router.post("/complete")
    def complete(body: ManyTerms) -> PlacementQueue:
        """Place a sheet of requests together, as `taxokg complete --terms` does."""
        options = body.model_dump(exclude={"terms", "facts"})
        return state.complete(list(map(as_terms, body.terms)), facts_table(body.facts), **options)

    return router


def request_routes(state: ReviewState) -> APIRouter:
    router = APIRouter(tags=["Requests"])

    @router.get("/requests")
    def requests() -> RequestQueue:
        """The listed requests. Each that waits has its best parents, and the terms that it may be."""
        return state.request_queue()

    @router.post("/requests", openapi_extra=_FILE_BODY)
    def add_requests(content: Annotated[bytes, Depends(_content)], name: FileName = "pasted.txt") -> Intake:
        """Add the rows of a file to the list. Adding the same file again changes nothing."""
        return state.request_list.add(read_upload(content, name))

    @router.put("/requests", status_code=204)
    def reword_request(body: Rewording) -> None:
        """Change the label, definition or synonyms of a request."""
        state.request_list.reword(body.name, as_request(body.seen), as_request(body.wanted))

    @router.delete("/requests", status_code=204)
    def clear_requests(waiting: bool = False) -> None:
        """Take the answered requests off the list, and with `waiting` the others too. Decisions stay."""
        state.clear_requests(waiting)

    @router.post("/requests/try")
    def try_request(body: TypedTerm) -> RequestQueue:
        """The same for one new term that is not listed, with the names that its facts mean."""
        return state.try_request(as_request(body.term), body.facts)

    return router


def decision_routes(state: ReviewState) -> APIRouter:
    router, space = APIRouter(tags=["Decisions"]), state.workspace

    @router.get("/decisions")
    def decisions(offset: Offset = 0, count: Count = 100, undone: bool = False) -> list[browsing.Entry]:
        """The actions in force, or the undone ones, newest first."""
        return browsing.history(space.replay(), offset, count, undone)

    @router.get("/held-back")
    def held_back() -> list[HeldBack]:
        """The edits that no longer fit the source, each with the reason."""
        return space.held_back()

    @router.post("/decisions")
    def decide(body: Decisions) -> Done:
        """Accept and reject edges, and make other edits, as one action. It is on the disk before the reply."""
        action = space.decide(
            body.accept,
            body.reject,
            terms=[*state.expected_terms(), *body.terms],
            then=body.edits,
            revision=body.revision,
            key=body.key,
        )
        return Done(action, space.describe(action), space.revision())

    @router.delete("/decisions/{action}")
    def undo(action: int, revision: Revision = None, key: Key = None) -> Undone:
        """Undo one action."""
        text, replay = space.undo(action, revision=revision, key=key), space.replay()
        return Undone(action, text, replay.revision, browsing.still_added(replay, action))

    @router.post("/decisions/{action}/redo")
    def redo(action: int, revision: Revision = None, key: Key = None) -> Done:
        """Bring back an undone action."""
        return Done(action, space.redo(action, revision=revision, key=key), space.revision())

    @router.post("/update")
    def update_model() -> Changes:
        """Take the decisions into the model, as `taxokg update` does."""
        return update(space.folder)

    @router.get("/changes")
    def changes(count: Count = 200) -> pending.PendingChange:
        """The difference between the source and the reviewed knowledge base."""
        return pending.pending_change(space.edited(), count)

    @router.get("/diff")
    def diff() -> pending.FileDiff:
        """The same, as a unified diff of the source file."""
        return pending.file_diff(space)

    @router.get("/export", response_class=Response)
    def download(format: Format = "tsv", with_kb: bool = False, changes: ChangeForm | None = None) -> Response:
        """The accepted edges as a file, alone or with the knowledge base. With `changes`, every change.

        The header `taxokg-warnings` is a JSON list of what the file lacks.
        """
        name = f"{'reviewed' if with_kb else 'changes' if changes or format == 'kgcl' else 'accepted'}.{format}"
        content, warnings = pending.exported(space, name, with_kb=with_kb, changes=changes)
        headers = {"content-disposition": f'attachment; filename="{name}"', "taxokg-warnings": _as_header(warnings)}
        return Response(content, media_type="application/octet-stream", headers=headers)

    return router


def _as_header(warnings: list[str]) -> str:
    kept = list(warnings)
    while len(json.dumps(kept)) > _MOST_WARNING_BYTES:
        kept.remove(max(kept, key=len))
    left_out = len(warnings) - len(kept)
    return json.dumps([*kept, f"{left_out} more: see the server's messages."] if left_out else kept)


def browsing_routes(state: ReviewState) -> APIRouter:
    router, space = APIRouter(tags=["Browse"]), state.workspace

    @router.get("/summary")
    def summary() -> Summary:
        """The model, and counts of its edges and of the decisions."""
        return summarise(state)

    @router.get("/stamp")
    def current_stamp() -> str:
        """A text that changes with the decisions, the requests and the model. It is cheap to ask for."""
        return stamp(state)

    @router.get("/search")
    def search_terms(text: str, top: Count = 10, requests: bool = False) -> list[browsing.Hit]:
        """Entities by id, or by words of their names and their ancestors'. With `requests`, waiting requests too."""
        edited = space.edited()
        hits = [browsing.hit(edited, entity) for entity in search(edited, text, top)]
        return browsing.with_requests(hits, state.unplaced_terms(), text)[:top] if requests else hits

    @router.get("/namesakes")
    def terms_called(label: str) -> Namesakes:
        """The terms that a new one with this label may be."""
        edited, label = space.edited(), tidied_name(label)
        hits = [browsing.hit(edited, entity) for entity in namesakes(label, edited)]
        return Namesakes(hits, unused_name(label, edited, space.model_kb()))

    @router.get("/qualifiers")
    def label_qualifiers() -> dict[str, str]:
        """By id, what sets a term apart from the others with its label."""
        return qualifiers(space.edited())

    @router.get("/children")
    def children(parent: str | None = None, offset: Offset = 0, count: Count = 100) -> browsing.Branch:
        """A page of a concept's children. Without a parent, the roots."""
        return browsing.branch(space.edited(), parent, offset, count)

    @router.get("/entity")
    def entity(name: str) -> browsing.Entity:
        """An entity's text, its path from a root, and its edges."""
        return browsing.entity(space.edited(), name)

    return router


ROUTERS = model_routes, suggestion_routes, request_routes, decision_routes, browsing_routes
