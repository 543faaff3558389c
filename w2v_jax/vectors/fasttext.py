"""fastText's .bin: settings, a dictionary, the rows of words and then of buckets, and outputs."""

import mmap
import re
import struct
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from w2v_jax.errors import UserError
from w2v_jax.kinds import FASTTEXT_MAGIC
from w2v_jax.models.registry import DEFAULT, FASTTEXT_IDS
from w2v_jax.vectors.blocks import slices
from w2v_jax.vectors.contents import Contents
from w2v_jax.vectors.ngrams import Composed, Hashing, Ngrams

VERSION = 12
NEGATIVE_SAMPLING = 2  # among fastText's losses
SUPERVISED = 3  # among its models, of which FASTTEXT_IDS has the others
SHARED_SETTINGS = ("window", "min_count", "negative")  # named alike here and in `Config`
TOKENIZER_TAGS = {"whitespace": b"W", "words": b"w"}
MAX_SEPARATOR_BYTES = 3
ENTRY = rb"([^\0]*+)\0(.{8})."  # a word, its count, and whether it is a label
VALUES_AT_ONCE = 1 << 22
DAMAGED = "it is a fastText model that is damaged or cut short; copy it again"


class Settings(NamedTuple):
    """The header's fields, in the file's order, with fastText's defaults."""

    dim: int
    window: int = 5
    epochs: int = 5
    min_count: int = 5
    negative: int = 5
    word_ngrams: int = 1
    loss: int = NEGATIVE_SAMPLING
    model: int = FASTTEXT_IDS[DEFAULT]
    buckets: int = 0
    min_n: int = 0
    max_n: int = 0
    rate_update: bytes = struct.pack("<i", 100)
    """An int32 that only fastText's training reads. The format has no field for a tokenizer, and
    gensim rejects trailing data, so this holds the separator and then one of TOKENIZER_TAGS."""
    sample: float = 1e-4


SETTINGS = "<11i4sd"


def read(path: Path, limit: int | None) -> tuple[Composed, dict[str, Any]]:
    """Returns the first `limit` vectors, memory-mapped, and the other arguments of `Vectors`."""
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    recent = data[:4] == FASTTEXT_MAGIC  # files from before 2017 have none, and no flags
    if recent and (version := _unpack(data, "<4xi")[0]) > VERSION:
        raise UserError(f"it is in version {version} of fastText's format; give its .vec file")
    settings = Settings(*_unpack(data, SETTINGS))
    entries, size, _labels, _tokens = _unpack(data, "<3iq")
    pruned = _unpack(data, "<q")[0] if recent else 0
    if not 0 < size <= entries or settings.dim < 1 or settings.buckets < 0:
        raise UserError(DAMAGED)

    kept, start = min(size, limit or size), data.tell()
    found = re.compile(ENTRY, re.DOTALL).findall(data, start, _skip(data, kept))
    _skip(data, entries - kept)
    _unpack(data, f"{8 * max(pruned, 0)}x")  # skips the index of a pruned model
    quantised = recent and _unpack(data, "?")[0]
    if quantised or settings.model == SUPERVISED:
        raise UserError(
            f"it is a {'quantised, ' * quantised}supervised fastText model, which labels text; "
            "give an unsupervised model, or the .vec file of its words"
        )
    inputs = _matrix(data, size + settings.buckets, settings.dim)
    _unpack(data, "x" * recent)  # skips the flag for quantised outputs
    outputs = _matrix(data, size, settings.dim)[:kept]

    hashing = Hashing(settings.min_n, settings.max_n, settings.buckets)
    has_ngrams = settings.buckets and settings.max_n >= max(settings.min_n, 1)
    ngrams = Ngrams(hashing, None, inputs[size:]) if has_ngrams else None
    counts = np.frombuffer(b"".join([count for _, count in found]), "<i8")
    has_outputs = settings.loss == NEGATIVE_SAMPLING and outputs[:1000].any()
    rows = Composed([key for key, _ in found], inputs[:kept], ngrams)
    extras = {"counts": counts, "outputs": outputs if has_outputs else None, "ngrams": ngrams}
    return rows, extras | _parse_metadata(settings)


def _parse_metadata(settings: Settings) -> dict[str, Any]:
    run_settings = {name: getattr(settings, name) for name in SHARED_SETTINGS}
    run_settings = {name: value for name, value in run_settings.items() if value > 0}
    run_settings["model"] = {number: name for name, number in FASTTEXT_IDS.items()}.get(
        settings.model, DEFAULT
    )
    metadata: dict[str, Any] = {"settings": run_settings}
    for tokenizer, tag in TOKENIZER_TAGS.items():
        if settings.rate_update.endswith(tag):
            separator = settings.rate_update[:-1].rstrip(b"\0").decode(errors="replace")
            metadata |= {"tokenizer": tokenizer, "separator": separator or None}
    return metadata


def _build_settings(vectors: Contents) -> Settings:
    run_settings = vectors.settings or {}
    fields = {name: run_settings[name] for name in SHARED_SETTINGS if name in run_settings}
    fields["model"] = FASTTEXT_IDS.get(run_settings.get("model", DEFAULT), FASTTEXT_IDS[DEFAULT])
    if vectors.ngrams:
        fields |= vectors.ngrams.hashing._asdict()
    separator = (vectors.separator or "").encode()
    if len(separator) > MAX_SEPARATOR_BYTES:
        raise UserError(
            f"the fasttext format holds a separator of at most {MAX_SEPARATOR_BYTES} bytes, "
            f"not {vectors.separator!r}; use npz"
        )
    if separator or vectors.tokenizer != "whitespace":
        tag = TOKENIZER_TAGS[vectors.tokenizer]
        fields["rate_update"] = separator.ljust(MAX_SEPARATOR_BYTES, b"\0") + tag
    return Settings(vectors.matrix.shape[1], **fields)


def _unpack(data: mmap.mmap, layout: str) -> tuple:
    try:
        return struct.unpack(layout, data.read(struct.calcsize(layout)))
    except struct.error:
        raise UserError(DAMAGED) from None


def _skip(data: mmap.mmap, entries: int) -> int:
    """Moves past so many entries of the dictionary, and says where they end."""
    match = re.compile(rb"(?s)(?:[^\0]*+.{10}){%d}+" % entries).match(data, data.tell())
    if not match:
        raise UserError(DAMAGED)
    data.seek(match.end())
    return match.end()


def _matrix(data: mmap.mmap, rows: int, dim: int) -> np.ndarray:
    if _unpack(data, "<2q") != (rows, dim) or data.tell() + 4 * rows * dim > len(data):
        raise UserError(DAMAGED)
    matrix = np.frombuffer(data, "<f4", rows * dim, data.tell()).reshape(rows, dim)
    data.seek(data.tell() + matrix.nbytes)
    return matrix


def write(file: IO[bytes], vectors: Contents) -> None:
    (size, dim), ngrams = vectors.matrix.shape, vectors.ngrams
    settings = _build_settings(vectors)
    # gensim drops a word whose count is 0. Unknown counts are taken to follow Zipf's law.
    counts = 5 * size // np.arange(1, size + 1) if vectors.counts is None else vectors.counts
    counts = np.maximum(counts, 1).astype(np.int64)
    file.write(FASTTEXT_MAGIC + struct.pack("<i", VERSION) + struct.pack(SETTINGS, *settings))
    file.write(struct.pack("<3i2q", size, size, 0, counts.sum(), -1))
    entries = zip(vectors.words, counts.tolist(), strict=True)
    file.write(b"".join([word.encode() + struct.pack("<xqx", count) for word, count in entries]))

    step = 1 + VALUES_AT_ONCE // dim
    blocks = slices(size, step)
    file.write(struct.pack("<x2q", size + settings.buckets, dim))
    for block in blocks:
        rows = vectors.matrix[block]
        _write(file, ngrams.own_rows(vectors.words[block], rows) if ngrams else rows)
    if ngrams:
        for block in slices(settings.buckets, step):
            _write(file, ngrams.between(block.start, block.stop))
    file.write(struct.pack("<x2q", size, dim))
    outputs = vectors.outputs
    if outputs is None or outputs.shape != (size, dim):
        outputs = np.broadcast_to(0, (size, dim))
    for block in blocks:
        _write(file, outputs[block])


def _write(file: IO[bytes], rows: np.ndarray) -> None:
    file.write(rows.astype("<f4", copy=False).tobytes())
