"""The choice of a text model by the language of the names."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

from tokenizers import Tokenizer

from taxokg.text.encoder import ENGLISH_MODEL, MULTILINGUAL_MODEL, TextEncoder

log = logging.getLogger("taxokg")

_MOST_UNKNOWN = 0.1  # share of the pieces of names
_SAMPLED_TEXTS, _LONGEST_TEXT, _TEXTS_A_VOTE = 600, 200, 20
_ENOUGH_WHOLE_WORDS = 0.4  # English sets have .5 to .8, and other languages .1 to .25
_LEAST_CONFIDENCE = 0.3
# English and Nigerian Pidgin, which is often taken for it; Latin, as in the names of species; and no language.
_READ_AS_ENGLISH = ("en", "pcm", "la", "zxx")


def encoder_for(texts: Sequence[str], name: str | None = None) -> tuple[str, TextEncoder]:
    """The text model for `texts`, by name and loaded. Unless `name` is given, it follows their language."""
    encoder = TextEncoder.fetch(name or ENGLISH_MODEL)
    if name is None and encoder.tokenizer and (language := other_language(texts, encoder.tokenizer)):
        log.info("The names are not English (%s), so the multilingual text model reads them.", language)
        return MULTILINGUAL_MODEL, TextEncoder.fetch(MULTILINGUAL_MODEL)
    name = name or ENGLISH_MODEL
    if encoder.unknown_shares(_sample(texts)).mean() > _MOST_UNKNOWN and not MULTILINGUAL_MODEL.endswith(name):
        log.warning(
            "The text model cannot read many of these names, so their spelling stands in. For their meaning, "
            "add --set text_model=%s.",
            MULTILINGUAL_MODEL,
        )
    return name, encoder


def other_language(texts: Sequence[str], english: Tokenizer) -> str | None:
    """The code of the living language that most of `texts` are in, unless that is English.

    Jargon is as strange to the `english` tokenizer as German is. It stays English because a language identifier
    finds no one language in it: parts of the sample get different answers, or unsure ones.
    """
    sample = _sample(texts)
    if _whole_word_share(sample, english) >= _ENOUGH_WHOLE_WORDS:
        return None
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    parts = max(len(sample) // _TEXTS_A_VOTE, 1)
    guesses = (identifier.classify(" ".join(sample[part::parts])) for part in range(parts))
    votes = Counter(code for code, confidence in guesses if confidence >= _LEAST_CONFIDENCE)
    return next((code for code, count in votes.items() if count > parts / 2 and code not in _READ_AS_ENGLISH), None)


def _sample(texts: Sequence[str]) -> list[str]:
    return [text[:_LONGEST_TEXT].lower() for text in texts[:: len(texts) // _SAMPLED_TEXTS + 1]] or [""]


def _whole_word_share(texts: list[str], tokenizer: Tokenizer) -> float:
    """The share of the words that are one piece of the tokenizer's vocabulary. Words of two letters say little."""
    words = re.findall(r"[^\W\d_]{3,}", " ".join(texts))
    return sum(tokenizer.token_to_id(word) is not None for word in words) / max(len(words), 1)
