"""The options that say how to read a user's files."""

from collections.abc import Callable, Sequence
from typing import TypedDict


class Reading(TypedDict, total=False):
    """The keywords of `load`. None, or leaving one out, lets the file decide."""

    find_is_a: bool  # False keeps every row of a table as a fact
    is_known: Callable[[str], bool] | None  # whether a name is a term of the model that the file adds to
    columns: str | Sequence[str] | None  # what each column of a table holds, such as "child,-,parent"
    is_a: str | Sequence[str] | None  # further relations that mean is-a
    encoding: str | None  # of text files
    language: str | None  # of the labels to take from RDF


def further_is_a(reading: Reading) -> set[str]:
    """The relations that `is_a` names, in lower case."""
    named = reading.get("is_a") or []
    return {name.casefold() for name in ([named] if isinstance(named, str) else named)}
