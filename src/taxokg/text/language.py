"""Whether a knowledge base is written in a language that the English text model cannot read."""

import re
from collections import Counter
from collections.abc import Sequence

from tokenizers import Tokenizer

_SAMPLED_TEXTS, _LONGEST_TEXT, _TEXTS_A_VOTE = 600, 200, 20
_ENOUGH_WHOLE_WORDS = 0.4  # English sets have .5 to .8, and other languages .1 to .25
_LEAST_CONFIDENCE = 0.3
# English and Nigerian Pidgin, which is often taken for it; Latin, as in the names of species; and no language.
_READ_AS_ENGLISH = ("en", "pcm", "la", "zxx")


def other_language(texts: Sequence[str], english: Tokenizer) -> str | None:
    """The code of the living language that most of `texts` are in, unless that is English.

    Jargon is as strange to the `english` tokenizer as German is. It stays English because a language identifier
    finds no one language in it: parts of the sample get different answers, or unsure ones.
    """
    sample = [text[:_LONGEST_TEXT].lower() for text in texts[:: len(texts) // _SAMPLED_TEXTS + 1]]
    if _whole_word_share(sample, english) >= _ENOUGH_WHOLE_WORDS:
        return None
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    parts = max(len(sample) // _TEXTS_A_VOTE, 1)
    guesses = (identifier.classify(" ".join(sample[part::parts])) for part in range(parts))
    votes = Counter(code for code, confidence in guesses if confidence >= _LEAST_CONFIDENCE)
    return next((code for code, count in votes.items() if count > parts / 2 and code not in _READ_AS_ENGLISH), None)


def _whole_word_share(texts: list[str], tokenizer: Tokenizer) -> float:
    """The share of the words that are one piece of the tokenizer's vocabulary. Words of two letters say little."""
    words = re.findall(r"[^\W\d_]{3,}", " ".join(texts))
    return sum(tokenizer.token_to_id(word) is not None for word in words) / max(len(words), 1)
