"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Sources = Annotated[
    list[Path], Argument(metavar="DATA...", help="Tables, category paths, RDF, OBO, or benchmark folders.")
]
ModelFolder = Annotated[Path, Argument(metavar="MODEL", help="A folder that `train` wrote.")]
NewFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The new folder to write.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="Seeds every random choice.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Facts = Annotated[Path | None, Option(metavar="FILE", help="Facts about the new terms, for this call only.")]
Candidates = Annotated[Path | None, Option(metavar="FILE", help="The possible answers, one a line, seen or unseen.")]
Leaves = Annotated[bool, Option("--leaves", help="Only leaves as parents, with probabilities among those.")]
Top = Annotated[int, Option(min=1, metavar="K", help="Answers a query.")]
IncludeKnown = Annotated[bool, Option("--include-known", help="Also give the answers already stated, first.")]

# How to read DATA. A command names these parameters columns, is_a, encoding and language, as `load` does.
Columns = Annotated[
    str | None, Option(metavar="A,B,...", help="What a table's columns hold, such as child,-,parent; - skips one.")
]
IsA = Annotated[list[str] | None, Option(metavar="RELATION", help="Another relation that means is-a. Can be repeated.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Of text that is not UTF-8, UTF-16 or Windows-1252.")]
Language = Annotated[str | None, Option(metavar="TAG", help="Of the labels in RDF.  [default: the most used]")]
