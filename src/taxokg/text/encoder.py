"""A text model, held as the bytes of its files so that a model folder can carry it."""

from __future__ import annotations

import hashlib
import io
import logging
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tokenizers import Tokenizer

from taxokg.arrays import Floats
from taxokg.errors import InputError
from taxokg.text.cache import Halves, cached

if TYPE_CHECKING:
    from taxokg.text.bert import Bert

log = logging.getLogger("taxokg")

NO_TEXT_MODEL = "none"
ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The default models are pinned, so that a change on the hub cannot change what the same command trains.
_REVISIONS = {
    ENGLISH_MODEL: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL_MODEL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
# Weights come as safetensors only: the other formats can hold code.
_FILES = ["*.json", "*.safetensors", "*.model", "vocab.txt", "merges.txt"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*"]
_WORTH_CACHING = 200
_SPELLING_WIDTH = 256
_TOKENIZER = "tokenizer.json"


class TextEncoder:
    """Gives unit vectors. Without an `archive` they hold only a phrase's spelling."""

    def __init__(self, archive: bytes = b"") -> None:
        self.archive = archive

    @classmethod
    def fetch(cls, name: str) -> TextEncoder:
        """A sentence-transformers model from a folder or the Hugging Face hub."""
        if name == NO_TEXT_MODEL:
            return cls()
        try:
            encoder = cls(_zipped(Path(name) if Path(name).is_dir() else _downloaded(name)))
            encoder.vectors(["test"])
        except Exception as error:  # the hub's clients and the model loaders share no class of error
            reason = str(error).strip().partition("\n")[0]
            raise InputError(
                f"The text model {name!r} cannot be had ({reason}). Give a folder that holds a sentence-transformers "
                "model in safetensors with --set text_model=FOLDER, or train without one, at a cost in quality, with "
                f"--set text_model={NO_TEXT_MODEL}."
            ) from error
        return encoder

    def vectors(self, phrases: Sequence[str]) -> Halves:
        distinct = list(dict.fromkeys(phrases))
        if self.archive and len(distinct) >= _WORTH_CACHING:
            vectors = cached(self._digest, distinct, self._unit_vectors)
        elif self.bert or not self.archive:
            vectors = self._unit_vectors(distinct)
        else:
            # One by one, since a matrix product rounds differently from batch to batch.
            vectors = np.concatenate([self._unit_vectors([phrase]) for phrase in distinct])
        places = {phrase: place for place, phrase in enumerate(distinct)}
        return vectors[[places[phrase] for phrase in phrases]]

    def _unit_vectors(self, phrases: Sequence[str]) -> Halves:
        """As far as the model has no pieces for a phrase, its spelling stands in. Else all such would be one."""
        worded = [as_words(phrase) for phrase in phrases]
        vectors, shares = unit(self._encode(worded)), self.unknown_shares(worded)
        if len(rows := np.flatnonzero(shares)):
            spelled = unit(_spelling([worded[row] for row in rows], vectors.shape[1]))
            vectors[rows] = unit(vectors[rows] + shares[rows, None] ** 0.5 * (spelled - vectors[rows]))
        return vectors.astype(np.float16)

    def unknown_shares(self, phrases: Sequence[str]) -> Floats:
        """For each phrase, the share of its pieces that the model does not know."""
        shares, rows = np.zeros(len(phrases), np.float32), [n for n, text in enumerate(phrases) if not text.isascii()]
        if rows and self.tokenizer:
            unknown = {self.tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>")}
            pieces = self.tokenizer.encode_batch_fast([phrases[row] for row in rows], add_special_tokens=False)
            shares[rows] = [sum(piece in unknown for piece in own.ids) / max(len(own), 1) for own in pieces]
        return shares

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(self.archive).hexdigest()

    @cached_property
    def tokenizer(self) -> Tokenizer | None:
        if self.bert:
            return self.bert.tokenizer
        if not self.archive or _TOKENIZER not in (archive := zipfile.ZipFile(io.BytesIO(self.archive))).namelist():
            return None
        tokenizer = Tokenizer.from_buffer(archive.read(_TOKENIZER))
        tokenizer.no_padding()
        return tokenizer

    @cached_property
    def bert(self) -> Bert | None:
        """The model in the form that can be tuned, if it is a mean-pooled BERT."""
        from taxokg.text.bert import Bert, is_plain_bert

        if not self.archive:
            return None
        archive = zipfile.ZipFile(io.BytesIO(self.archive))
        files = {name: archive.read(name) for name in archive.namelist()}
        return Bert(files) if is_plain_bert(files) else None

    @cached_property
    def _encode(self) -> Callable[[Sequence[str]], Floats]:
        from taxokg.text.bert import MOST_PIECES

        if self.bert or not self.archive:
            return self.bert or _spelling
        from sentence_transformers import SentenceTransformer

        archive = zipfile.ZipFile(io.BytesIO(self.archive))
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            archive.extractall(folder, [name for name in archive.namelist() if _is_model_file(Path(name))])
            model = SentenceTransformer(folder, device="cpu", local_files_only=True)
        model.max_seq_length = min(model.max_seq_length or MOST_PIECES, MOST_PIECES)
        return lambda phrases: np.asarray(model.encode(list(phrases), show_progress_bar=False), np.float32)


def unit(vectors: Floats) -> Floats:
    """Rows of length 1. A row of zeros stays so."""
    return vectors / np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-9)[:, None]


def on_grid(vectors: Floats) -> Floats:
    """Unit vectors in steps of 2^-11. Their dot products are then exact in float32, so none depends on its batch."""
    return (np.rint(vectors * 2048) / 2048).astype(np.float32, copy=False)


def _downloaded(name: str) -> Path:
    """The hub is asked only for a model that its cache lacks, so training works offline and behind a captive portal."""
    from huggingface_hub import snapshot_download

    repository = name if "/" in name else f"sentence-transformers/{name}"
    patterns = {"allow_patterns": _FILES, "ignore_patterns": _OTHER_RUNTIMES}
    snapshot = partial(snapshot_download, repository, revision=_REVISIONS.get(repository), **patterns)
    with suppress(FileNotFoundError):  # the hub's errors for a missing or incomplete snapshot
        folder = Path(snapshot(local_files_only=True))
        if any(folder.glob("*.safetensors")):  # older clients do not notice an interrupted download
            return folder
    log.info("Downloading the text model %s, once.", repository)
    return Path(snapshot())


def _is_model_file(path: Path) -> bool:
    return any(map(path.match, _FILES)) and not any(map(path.match, _OTHER_RUNTIMES))


def _zipped(folder: Path) -> bytes:
    """The same files give the same bytes, whatever their dates."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path in sorted([*folder.glob("*"), *folder.glob("*/*")]):
            if _is_model_file(path):
                archive.writestr(zipfile.ZipInfo(path.relative_to(folder).as_posix()), path.read_bytes())
    return content.getvalue()


def as_words(phrase: str) -> str:
    """`part_of` and `CreativeWork` as a text model has met them."""
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|_", " ", phrase)


def _spelling(phrases: Sequence[str], width: int = _SPELLING_WIDTH) -> Floats:
    """Words and their letter trigrams, hashed with a sign. A Chinese or Japanese character is a word."""
    vectors = np.zeros((len(phrases), width), np.float32)
    for vector, phrase in zip(vectors, phrases, strict=True):
        for word in (f"<{word}>" for word in re.findall(r"[^\W\u2e80-\u9fff]+|\S", phrase.casefold())):
            for part in (word, *(word[start : start + 3] for start in range(len(word) - 2))):
                code = zlib.crc32(part.encode())
                vector[code % width] += 1 if code & 2**31 else -1
    return vectors
