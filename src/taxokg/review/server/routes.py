"""The JSON API. Each route checks its arguments and calls the library."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import polars as pl
from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse, Response
from pydantic import BaseModel, Field

from taxokg.evaluation.report import sections
from taxokg.formats.loading import Data
from taxokg.formats.text import tidied_name
from taxokg.queries import Result
from taxokg.review.exporting import export
from taxokg.review.server import browsing
from taxokg.review.server.state import Desk, Queue, Summary
from taxokg.review.store import Edge
from taxokg.review.updating import Changes, update
from taxokg.tasks.suggestions import Kind, Wanted

MOST_ANSWERS = 1000

Count = Annotated[int, Query(ge=1, le=MOST_ANSWERS)]
Offset = Annotated[int, Query(ge=0)]
Edges = Annotated[list[Edge], Field(max_length=1000, description="Rows of head, relation and tail: ids or labels")]
Format = Literal["tsv", "csv", "xlsx", "parquet", "jsonl", "ttl", "nt", "obo", "txt"]


class Placement(BaseModel, extra="forbid"):
    term: str
    facts: Edges = []
    top: Annotated[int, Field(ge=1, le=MOST_ANSWERS)] = 10

    def table(self) -> Data:
        rows = [[tidied_name(name) for name in fact] for fact in self.facts]
        return pl.DataFrame(rows, schema=["head", "relation", "tail"], orient="row") if rows else None


class Decisions(BaseModel, extra="forbid"):
    accept: Edges = []
    reject: Edges = []


@dataclass(frozen=True)
class Done:
    action: int


def model_routes(desk: Desk) -> APIRouter:
    router, space = APIRouter(tags=["Ask the model"]), desk.workspace

    @router.get("/classify")
    def classify(term: str, top: Count = 10, include_known: bool = False) -> Result:
        """The concepts of a term: the same object as a line of `taxokg classify --json`."""
        return space.model().classify(term, top=top, include_known=include_known)[0]

    @router.post("/classify")
    def classify_with_facts(body: Placement) -> Result:
        """The same, with facts that count for this call only."""
        return space.model().classify(body.term, top=body.top, facts=body.table())[0]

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


def review_routes(desk: Desk) -> APIRouter:
    router, space = APIRouter(tags=["Review"]), desk.workspace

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
        return desk.suggestions(Wanted(kind, (relation,) if relation else (), under, about), count, min_probability)

    @router.get("/terms")
    def terms(under: str | None = None, count: Count = 50) -> Queue:
        """The best parent for each term of `serve --terms` that has no accepted parent yet."""
        return desk.waiting_terms(under, count)

    @router.post("/place")
    def place(body: Placement) -> Queue:
        """Parents for one term, without any that is rejected, implied or obsolete, or that makes a cycle."""
        return desk.place(body.term, body.table(), body.top)

    @router.get("/decisions")
    def decisions(offset: Offset = 0, count: Count = 100) -> list[browsing.Entry]:
        """The actions that are not undone, newest first."""
        return browsing.history(space.state()[1], offset, count)

    @router.post("/decisions")
    def decide(body: Decisions) -> Done:
        """Accept and reject edges, as one action. It is on the disk before the reply."""
        return Done(space.decide(body.accept, body.reject))

    @router.delete("/decisions/{action}")
    def undo(action: int) -> Done:
        """Undo one action."""
        space.undo(action)
        return Done(action)

    @router.post("/update")
    def update_model() -> Changes:
        """Take the decisions into the model, as `taxokg update` does."""
        return update(space.folder)

    @router.get("/export", response_class=Response)
    def download(format: Format = "tsv", with_kb: bool = False) -> Response:
        """The accepted edges as a file, alone or with the knowledge base."""
        name = f"{'reviewed' if with_kb else 'accepted'}.{format}"
        with tempfile.TemporaryDirectory() as scratch:
            export(space.folder, Path(scratch, name), with_kb=with_kb)
            content = Path(scratch, name).read_bytes()
        headers = {"content-disposition": f'attachment; filename="{name}"'}
        return Response(content, media_type="application/octet-stream", headers=headers)

    return router


def browsing_routes(desk: Desk) -> APIRouter:
    router, space = APIRouter(tags=["Browse"]), desk.workspace

    @router.get("/summary")
    def summary() -> Summary:
        """The model, and counts of its edges and of the decisions."""
        return desk.summary()

    @router.get("/search")
    def search(text: str, top: Count = 10) -> list[browsing.Hit]:
        """Entities by id, or by words of a label or synonym."""
        return browsing.search(space.state()[1], text, top)

    @router.get("/children")
    def children(parent: str | None = None, offset: Offset = 0, count: Count = 100) -> browsing.Branch:
        """A page of a concept's children. Without a parent, the roots."""
        return browsing.branch(space.state()[1], parent, offset, count)

    @router.get("/entity")
    def entity(name: str) -> browsing.Entity:
        """An entity's text, its path from a root, and its edges."""
        return browsing.entity(space.state()[1], name)

    return router
