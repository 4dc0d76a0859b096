"""Phrase vectors kept between runs, in the user's cache folder. It holds digests of the phrases, not their text."""

import hashlib
import logging
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

log = logging.getLogger("taxokg")

Halves = NDArray[np.float16]
_SAVED_AT_ONCE = 20_000


def cached(model: str, phrases: Sequence[str], encode: Callable[[Sequence[str]], Halves]) -> Halves:
    """The vectors of distinct `phrases`, encoding only those that the model with this digest has not met."""
    keys = [hashlib.blake2b(phrase.encode(), digest_size=16).digest() for phrase in phrases]
    found: dict[bytes, bytes] = {}
    try:
        path = user_cache_path("taxokg", ensure_exists=True) / f"phrases-1-{model[:16]}.sqlite"
        with closing(sqlite3.connect(path, timeout=60)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS vectors (phrase BLOB PRIMARY KEY, vector BLOB NOT NULL)")
            for key in keys:
                found.update(store.execute("SELECT phrase, vector FROM vectors WHERE phrase = ?", (key,)))
            missing = sorted((n for n, key in enumerate(keys) if key not in found), key=lambda n: len(phrases[n]))
            for start in range(0, len(missing), _SAVED_AT_ONCE):
                if len(missing) > _SAVED_AT_ONCE:
                    log.info("Reading phrases: %d of %d.", start, len(missing))
                batch = missing[start : start + _SAVED_AT_ONCE]
                new = dict(zip((keys[n] for n in batch), map(bytes, encode([phrases[n] for n in batch])), strict=True))
                found |= new
                with store:
                    store.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", new.items())
    except (OSError, sqlite3.Error) as error:
        log.warning("Going on without the cache of phrase vectors (%s).", error)
        return encode(phrases)
    return np.frombuffer(b"".join(found[key] for key in keys), np.float16).reshape(len(keys), -1)
