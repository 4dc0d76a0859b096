"""The JSON API. Each route checks its arguments and calls the library."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import polars as pl
from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse, Response
from pydantic import BaseModel, Field

from taxokg.errors import InputError
from taxokg.formats.changes.writing import ChangeForm
from taxokg.formats.loading import Data
from taxokg.formats.queries import Request, Terms, read_requests
from taxokg.formats.text import tidied_name
from taxokg.kb.edits import AddTerm, UserEdit
from taxokg.kb.graph import Edge
from taxokg.queries import Result
from taxokg.review.exporting import export
from taxokg.review.report import sections
from taxokg.review.reporting import HeldBack
from taxokg.review.server import browsing
from taxokg.review.server.state import PlacementQueue, Queue, ReviewState, Summary
from taxokg.review.updating import Changes, update
from taxokg.tasks.suggestions import Kind, Wanted

MOST_ANSWERS = 1000

Count = Annotated[int, Query(ge=1, le=MOST_ANSWERS)]
Revision = Annotated[int | None, Query(ge=0, lt=2**63)]
Key = Annotated[str | None, Query(max_length=200)]
Offset = Annotated[int, Query(ge=0)]
Edges = Annotated[list[Edge], Field(max_length=1000, description="Rows of head, relation and tail: ids or labels")]
Format = Literal["tsv", "csv", "xlsx", "parquet", "jsonl", "ttl", "nt", "obo", "txt", "kgcl"]


class Row(BaseModel, extra="allow"):
    """A row of a sheet of requests. Other fields travel to the results."""

    label: str = ""
    id: str = ""
    definition: str = ""
    synonyms: list[str] | str = []


def _as_term(term: str | Row) -> Terms:
    return term if isinstance(term, str) else term.model_dump()


class Asking(BaseModel, extra="forbid"):
    facts: Edges = []
    leaves: bool = False

    def table(self) -> Data:
        rows = [[tidied_name(name) for name in fact] for fact in self.facts]
        return pl.DataFrame(rows, schema=["head", "relation", "tail"], orient="row") if rows else None


class OneTerm(Asking):
    term: str | Row
    top: Annotated[int, Field(ge=1, le=MOST_ANSWERS)] = 10

    def request(self) -> Request:
        [request] = read_requests(_as_term(self.term))
        if isinstance(request, InputError):
            raise request
        return request


class ManyTerms(Asking):
    terms: list[str | Row]
    count: Annotated[int, Field(ge=1, le=100)] = 3
    min_probability: Annotated[float, Field(ge=0, le=1)] = 0
    under: str | None = None
    relations: list[str] = []


class Decisions(BaseModel, extra="forbid"):
    accept: Edges = []
    reject: Edges = []
    terms: list[AddTerm] = Field([], max_length=1000, description="The text of the requests that the edges name")
    edits: list[Annotated[UserEdit, Field(discriminator="op")]] = Field([], max_length=1000, description="Made last")
    revision: int | None = Field(None, ge=0, lt=2**63, description="Refuse if these terms have changed since")
    key: str | None = Field(None, max_length=200, description="A repeat with the same key changes nothing")


@dataclass(frozen=True)
class Done:
    action: int
    text: str  # the action in words
    revision: int


def model_routes(state: ReviewState) -> APIRouter:
    router, space = APIRouter(tags=["Ask the model"]), state.workspace

    @router.get("/classify")
    def classify(term: str, top: Count = 10, include_known: bool = False, leaves: bool = False) -> Result:
        """The parents of a term: the same object as a line of `taxokg classify --json`."""
        return space.model().classify(term, top=top, include_known=include_known, leaves=leaves)[0]

    @router.post("/classify")
    def classify_with_facts(body: OneTerm) -> Result:
        """The same, with a definition, synonyms or facts, which count for this call only."""
        return space.model().classify(body.request(), top=body.top, facts=body.table(), leaves=body.leaves)[0]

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


def review_routes(state: ReviewState) -> APIRouter:
    router, space = APIRouter(tags=["Review"]), state.workspace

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
        return state.place(body.request(), body.table(), body.top, body.leaves)

    @router.post("/complete")
    def complete(body: ManyTerms) -> PlacementQueue:
        """Place a sheet of requests together, as `taxokg complete --terms` does."""
        options = body.model_dump(exclude={"terms", "facts"})
        return state.complete(list(map(_as_term, body.terms)), body.table(), **options)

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
        given = {term.id or term.label for term in body.terms}
        served = [
            AddTerm(r.label, r.id, r.definition, r.synonyms) for r in state.requests if r.label and r.key not in given
        ]
        action = space.decide(
            body.accept,
            body.reject,
            terms=[*served, *body.terms],
            then=body.edits,
            revision=body.revision,
            key=body.key,
        )
        return Done(action, space.describe(action), space.revision())

    @router.delete("/decisions/{action}")
    def undo(action: int, revision: Revision = None, key: Key = None) -> Done:
        """Undo one action."""
        return Done(action, space.undo(action, revision=revision, key=key), space.revision())

    @router.post("/decisions/{action}/redo")
    def redo(action: int, revision: Revision = None, key: Key = None) -> Done:
        """Bring back an undone action."""
        return Done(action, space.redo(action, revision=revision, key=key), space.revision())

    @router.post("/update")
    def update_model() -> Changes:
        """Take the decisions into the model, as `taxokg update` does."""
        return update(space.folder)

    @router.get("/export", response_class=Response)
    def download(format: Format = "tsv", with_kb: bool = False, changes: ChangeForm | None = None) -> Response:
        """The accepted edges as a file, alone or with the knowledge base. With `changes`, every change."""
        name = f"{'reviewed' if with_kb else 'changes' if changes or format == 'kgcl' else 'accepted'}.{format}"
        with tempfile.TemporaryDirectory() as scratch:
            export(space.folder, Path(scratch, name), with_kb=with_kb, changes=changes)
            content = Path(scratch, name).read_bytes()
        headers = {"content-disposition": f'attachment; filename="{name}"'}
        return Response(content, media_type="application/octet-stream", headers=headers)

    return router


def browsing_routes(state: ReviewState) -> APIRouter:
    router, space = APIRouter(tags=["Browse"]), state.workspace

    @router.get("/summary")
    def summary() -> Summary:
        """The model, and counts of its edges and of the decisions."""
        return state.summary()

    @router.get("/search")
    def search(text: str, top: Count = 10) -> list[browsing.Hit]:
        """Entities by id, or by words of a label or synonym."""
        return browsing.search(space.edited(), text, top)

    @router.get("/children")
    def children(parent: str | None = None, offset: Offset = 0, count: Count = 100) -> browsing.Branch:
        """A page of a concept's children. Without a parent, the roots."""
        return browsing.branch(space.edited(), parent, offset, count)

    @router.get("/entity")
    def entity(name: str) -> browsing.Entity:
        """An entity's text, its path from a root, and its edges."""
        return browsing.entity(space.edited(), name)

    return router
