"""What the routes take."""

from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, Field

from taxokg.errors import InputError
from taxokg.formats.requests import Request, Terms, read_requests
from taxokg.kb.edits import AddTerm, UserEdit
from taxokg.kb.graph import Edge

MOST_ANSWERS = 1000

Count = Annotated[int, Query(ge=1, le=MOST_ANSWERS)]
Revision = Annotated[int | None, Query(ge=0, lt=2**63)]
Key = Annotated[str | None, Query(max_length=200)]
Offset = Annotated[int, Query(ge=0)]
FileName = Annotated[str, Query(max_length=200, pattern=r"^[^/\\\x00]+$", description="Its ending gives the format")]
Edges = Annotated[list[Edge], Field(max_length=1000, description="Rows of head, relation and tail: ids or labels")]
Format = Literal["tsv", "csv", "xlsx", "parquet", "jsonl", "ttl", "nt", "obo", "txt", "kgcl"]


class Row(BaseModel, extra="allow"):
    """A row of a sheet of requests. Other fields travel to the results."""

    label: str = ""
    id: str = ""
    definition: str = ""
    synonyms: list[str] | str = []


def as_terms(term: str | Row) -> Terms:
    return term if isinstance(term, str) else term.model_dump()


def as_request(term: str | Row) -> Request:
    [request] = read_requests(as_terms(term))
    if isinstance(request, InputError):
        raise request
    return request


class Asking(BaseModel, extra="forbid"):
    facts: Edges = []
    leaves: bool = False


class OneTerm(Asking):
    term: str | Row
    top: Annotated[int, Field(ge=1, le=MOST_ANSWERS)] = 10


class ManyTerms(Asking):
    terms: list[str | Row]
    count: Annotated[int, Field(ge=1, le=100)] = 3
    min_probability: Annotated[float, Field(ge=0, le=1)] = 0
    under: str | None = None
    relations: list[str] = []


class TypedTerm(BaseModel, extra="forbid"):
    term: Row
    facts: list[tuple[str, str]] = Field([], max_length=100, description="Pairs of a relation and a tail")


class Rewording(BaseModel, extra="forbid"):
    name: str = Field(description="The id or label that the request came with")
    seen: Row = Field(description="Refuse if its text is no longer this")
    wanted: Row


class Decisions(BaseModel, extra="forbid"):
    accept: Edges = []
    reject: Edges = []
    terms: list[AddTerm] = Field([], max_length=1000, description="The text of the requests that the edges name")
    edits: list[Annotated[UserEdit, Field(discriminator="op")]] = Field([], max_length=1000, description="Made last")
    revision: int | None = Field(None, ge=0, lt=2**63, description="Refuse if these terms have changed since")
    key: str | None = Field(None, max_length=200, description="A repeat with the same key changes nothing")
