"""Names as lower-case words, for the token encoder and for lexical features."""

from collections.abc import Sequence

import polars as pl

MOST_TOKENS = 64
# A Chinese or Japanese character, a run of other letters and digits, or one symbol (which keeps C++ apart from C#).
_TOKEN = r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\w&&[^_\p{Han}\p{Hiragana}\p{Katakana}]]+|[^\w\s]"


def tokenize(texts: Sequence[str]) -> pl.Series:
    spaced = pl.Series(texts, dtype=pl.String).str.normalize("NFKC").str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
    tokens = spaced.str.to_lowercase().str.extract_all(_TOKEN).list.head(MOST_TOKENS).to_frame("tokens")
    return tokens.select(pl.when(pl.col("tokens").list.len() > 0).then("tokens").otherwise(pl.lit(["_"]))).to_series()
