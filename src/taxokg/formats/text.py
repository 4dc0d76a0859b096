"""The one form that names take, whichever file they came from."""

import re
import unicodedata
from collections.abc import Sequence

from taxokg.errors import InputError

MOST_CHARACTERS = 10_000
SPACE, NO_BREAK = " \t\n\r\ufeff", "\xa0"
_SURROGATE = re.compile("[\ud800-\udfff]")  # what Python makes of an argument that is not UTF-8


def tidied_text(text: str) -> str:
    """In one Unicode form, and without the space around it."""
    return in_one_form(text).strip(SPACE)


def in_one_form(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace(NO_BREAK, " "))


def tidied_name(text: object) -> str:
    """A name that came from no file, as a file's would be read."""
    if not isinstance(text, str) or _SURROGATE.search(text):
        raise InputError(f"A name must be valid text, which {text!r} is not.")
    name = tidied_text(text)
    if not 0 < len(name) <= MOST_CHARACTERS:
        raise InputError(f"A name needs 1 to {MOST_CHARACTERS:,} characters, but one has {len(name):,}.")
    return name


def require_short(names: Sequence[str], source: object) -> None:
    if len(longest := max(names, key=len, default="")) > MOST_CHARACTERS:
        raise InputError(f"{source}: {longest[:40]!r}... is over {MOST_CHARACTERS:,} characters. Shorten it.")
