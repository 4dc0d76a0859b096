"""A name as words, and the ways in which two names can agree or clash."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NONE = _words("")
_FILLERS = _words("a an the of and")  # two names of one thing freely differ in these
_PREPOSITIONS = _words("in on at to for from by with as into")
_BEFORE_ARTICLES = _PREPOSITIONS | _words("of is and or")
_AUXILIARIES = _words("is are was were be been being has have had also")
_COMPANY_FORMS = _words(
    "inc incorporated corp corporation co company ltd limited llc llp lp plc gmbh ag se ab sa nv bv oy spa pty "
    "com group holding"
)
_NEGATIONS = _words("no non not never without cannot anti except")
_NUMBER_WORDS = {
    word: str(number)
    for words in (
        "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
        "eighteen nineteen twenty",
        "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth",
        "i ii iii iv v vi vii viii ix",
    )
    for number, word in enumerate(words.split(), 1)
}
# The words of a group exclude each other, unless they stand between the same two bars.
_OPPOSITES = """
inner internal inside interior | outer external outside exterior ; indoor | outdoor ; left | right ; open | closed
upper superior top | lower inferior bottom ; up | down ; front anterior fore | back posterior rear hind ; hot | cold
dorsal | ventral ; proximal | distal ; medial | lateral ; apical | basal ; adaxial | abaxial ; wet | dry ; hard | soft
north northern | south southern | east eastern | west western ; male men man boy | female women woman girl
increased increase increasing high elevated | decreased decrease decreasing low reduced ; positive | negative
large big major greater | small little minor lesser ; long | short ; thick | thin ; wide broad | narrow ; fast | slow
early | late ; before | after ; start begin | end ; primary | secondary | tertiary ; acute | chronic
junior jr | senior sr ; over | under
maximum max | minimum min ; present presence | absent absence ; gain | loss ; dominant | recessive ; benign | malignant
birth born | death died die ; buy bought | sell sold ; win won | lose lost ; parent | child ; father | mother
horizontal | vertical ; manual | automatic ; true | false ; black | white | red | green | blue | yellow | brown
"""
_OPPOSITE_PREFIXES = """
hyper hypo ; endo exo ecto epi meso ; intra inter extra ; pre post ; micro macro mega ; sub super supra infra
over under ; homo hetero ; mono uni bi di tri tetra poly multi ; in ex out ; up down ; ab ad ; af ef ; im ex
fore mid hind ; kilo mega giga tera centi deci milli micro nano pico femto
"""
_NEGATING_PREFIXES = ("un", "non", "in", "im", "ir", "il", "dis", "de", "anti", "a", "an", "ab")
_SHORTEST_ROOT, _STEM = 4, 5

_SIDES = {
    word: (group, side)
    for group, line in enumerate(re.split(r"[;\n]", _OPPOSITES))
    for side, words in enumerate(line.split("|"))
    for word in words.split()
}
_PREFIX_GROUPS = [tuple(line.split()) for line in re.split(r"[;\n]", _OPPOSITE_PREFIXES) if line.strip()]
_SCOPE_NOTE = re.compile(r"\s*\((\w+, )?(exact|related|narrow|broad)\)$")
_SIMPLE = re.compile(r"[A-Z]?[a-z]+(?: [A-Z]?[a-z]+)*")  # as most names are, which saves the other steps
_UNSPOKEN = re.compile(r"(?<=\d)(st|nd|rd|th)\b|['\u2019]s?\b|(?<=\d),(?=\d{3})")  # 3rd, Crohn's, 1,000
_CAMEL_CASE = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_DOTTED = re.compile(r"\b(?:[^\W\d_]\.){2,}|\b[^\W\d_](?:\.[^\W\d_])+\b")
_ACCENTS = re.compile(r"[\u0300-\u036f]")
# A number with its sign and decimals, a Chinese or Japanese character, or a run of letters as in "c++".
_WORD = re.compile(r"(?:(?<!\S)-)?\d+(?:\.\d+)*|[\u2e80-\u9fff]|[^\W\d_\u2e80-\u9fff]+[+#]*|[+<>%]")


class Name(NamedTuple):
    text: str
    words: tuple[str, ...]  # in lower case and singular, without fillers
    word_set: frozenset[str]
    key: str  # equal for names that differ only in case, accents, spaces, punctuation or a plural
    core: str  # the key without a company's legal form
    initials: frozenset[str]
    numbers: frozenset[str]  # and lone letters, as in "vitamin C"

    @property
    def conjunctions(self) -> int:
        return self.text.count("&") + self.text.count(" and ") + self.text.count(" or ")


def parse(text: str, is_relation: bool = False) -> Name:
    if text.endswith(")"):
        text = _SCOPE_NOTE.sub("", text) or text
    written = _split(text)
    words = tuple(map(singular, _content_words(written, is_relation))) or (text.casefold(),)
    core = words
    while len(core) > 1 and core[-1] in _COMPANY_FORMS:
        core = core[:-1]
    key = _key(words)
    initials = _NONE
    if len(words) > 1:
        major = [word for word in words if word not in _PREPOSITIONS]
        initials = frozenset(_initials(each) for each in (written, major, core) if len(each) > 1)
    numbers = [_NUMBER_WORDS.get(word, word) for word in words if _is_number(word)]
    return Name(
        text, words, frozenset(words), key, key if core is words else _key(core), initials, frozenset(numbers) or _NONE
    )


def _split(text: str) -> list[str]:
    if _SIMPLE.fullmatch(text):
        return text.lower().split()
    plain = _CAMEL_CASE.sub(" ", text.replace("_", " "))
    plain = _DOTTED.sub(lambda letters: letters[0].replace(".", ""), plain)
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", plain))
    return _WORD.findall(_UNSPOKEN.sub("", plain.casefold()))


def _initials(words: Sequence[str]) -> str:
    return "".join([word if word.isdigit() else word[0] for word in words])


@lru_cache(maxsize=2**18)
def _is_number(word: str) -> bool:
    return word in _NUMBER_WORDS or word[-1:].isdigit() or (len(word) == 1 and word.isascii())


def _content_words(words: list[str], is_relation: bool) -> list[str]:
    if is_relation:
        return [word for word in words if word not in _AUXILIARIES and word not in ("a", "an", "the")] or words
    if _FILLERS.isdisjoint(words):
        return words
    # "A" is an article only where one can stand, and not in "A100" or "vitamin A deficiency".
    return [
        word
        for before, word, after in zip(["of", *words], words, [*words[1:], ""], strict=False)
        if word not in _FILLERS or not after or (word == "a" and (after.isdigit() or before not in _BEFORE_ARTICLES))
    ]


def _key(words: Sequence[str]) -> str:
    """The words run together, but not "1 2" into "12"."""
    key = "".join(words)
    return key if key.isalpha() else re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words))


@lru_cache(maxsize=2**18)
def singular(word: str) -> str:
    """Near enough for comparing: both "cookie" and "cookies" become "cooky"."""
    if len(word) <= 3:
        return word
    for ending, replacement in _PLURALS:
        if word.endswith(ending):
            return word.removesuffix(ending) + replacement
    return word


_PLURALS = (
    *((ending, ending) for ending in ("ss", "us", "is")),
    *((f"{ending}es", ending) for ending in ("ss", "sh", "ch", "x", "to")),
    *(("ies", "y"), ("ie", "y"), ("eaves", "eaf"), ("lves", "lf"), ("nives", "nife"), ("ae", "a"), ("s", "")),
)


def differing_words(first: Name, second: Name) -> tuple[list[str], list[str]]:
    """The words of each name that the other lacks."""
    if first.key == second.key:
        return [], []
    only_first = [word for word in first.words if word not in second.word_set]
    return only_first, [word for word in second.words if word not in first.word_set]


def is_acronym(short: Name, long: Name) -> bool:
    """ "IBM" for "International Business Machines"."""
    return len(short.words) <= 2 and (short.core in long.initials or short.text.casefold() in long.initials)


def is_contraction(short: Name, long: Name) -> bool:
    """ "MSFT" for "Microsoft": one word that starts as the other name does, and has some of its letters in order."""
    if len(short.words) > 2 or len(short.core) < 2 or short.core[0] != long.key[0] or short.word_set <= long.word_set:
        return False
    letters = iter(long.key)
    return len(short.core) < 0.7 * len(long.key) and all(letter in letters for letter in short.core)


def numbers_clash(first: Name, second: Name) -> bool:
    """Each has a number or a letter that the other lacks: "Windows 10" and "Windows 11", "H100" and "A100"."""
    return bool(first.numbers - second.numbers and second.numbers - first.numbers) and first.key != second.key


def opposite_words(only_first: list[str], only_second: list[str]) -> tuple[str, str] | None:
    """Two opposites among the words that tell two names apart."""
    for first in only_first:
        for second in only_second:
            if _are_opposites(first, second):
                return first, second
    return None


def share_a_content_word(first: Name, second: Name) -> bool:
    """Going by the words' starts, so that "headquartered" and "headquarters" count."""
    starts = [{word[:_STEM] for word in name.word_set - _PREPOSITIONS - {"of"}} for name in (first, second)]
    return first.key == second.key or not starts[0].isdisjoint(starts[1])


def read_as_inverses(first: Name, second: Name) -> bool:
    """Of relations: "precedes" and "preceded by", or "has part" and "part of"."""
    ends = {first.words[-1], second.words[-1]}
    starts_with_has = [bool(re.match(r"has[\s_A-Z]", name.text)) for name in (first, second)]
    return len(ends) == 2 and ("by" in ends or ("of" in ends and starts_with_has[0] != starts_with_has[1]))


def is_negated(name: Name) -> bool:
    return not name.word_set.isdisjoint(_NEGATIONS)


def _are_opposites(first: str, second: str) -> bool:
    if first in _SIDES and second in _SIDES:
        (group, side), (other_group, other_side) = _SIDES[first], _SIDES[second]
        return group == other_group and side != other_side
    if first[-_SHORTEST_ROOT:] != second[-_SHORTEST_ROOT:]:
        return False
    short, long = sorted((first, second), key=len)
    if len(short) >= _SHORTEST_ROOT and long.endswith(short) and long.removesuffix(short) in _NEGATING_PREFIXES:
        return True
    return any(
        first.startswith(one) and second.startswith(other) and first[len(one) :] == second[len(other) :]
        for group in _PREFIX_GROUPS
        if first.startswith(group) and second.startswith(group)
        for one in group
        for other in group
    )
