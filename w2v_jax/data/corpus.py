"""A corpus as ids on disk: in a temporary file, or in a prepared folder that runs can share."""

import collections
import contextlib
import dataclasses
import functools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, TypeGuard

import numpy as np
import pyarrow as pa

from w2v_jax import destinations, files
from w2v_jax.data import blocks, sources
from w2v_jax.data.blocks import END
from w2v_jax.data.merging import merge
from w2v_jax.data.sources import Name, Source
from w2v_jax.errors import UserError
from w2v_jax.folders import IDS, MANIFEST, PREPARED, WORDS
from w2v_jax.io.options import InputOptions, parse_separator

__all__ = ["END", "Corpus", "prepare", "read"]

FORMAT = 1
SCAN_BLOCK_SIZE, ITERATION_BLOCK_SIZE = 1 << 22, 1 << 16


@dataclasses.dataclass(frozen=True, eq=False)
class Corpus:
    words: pa.Array  # every distinct token, in order of first appearance
    counts: np.ndarray  # int64
    ids: np.ndarray  # int32, memory-mapped: indices into words, and one END after each line
    tokenizer: str
    fingerprint: str  # a hash of words and ids
    lines: int  # not counting the empty ones
    separator: str | None = None  # between the items of the source's lines; None for whitespace

    @property
    def tokens(self) -> int:
        return len(self.ids) - self.lines

    @functools.cached_property
    def line_lengths(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct line lengths in tokens, ascending, and the number of lines of each."""
        histogram: collections.Counter[int] = collections.Counter()
        last_end = -1
        for start in range(0, len(self.ids), SCAN_BLOCK_SIZE):
            ends = start + np.flatnonzero(self.ids[start : start + SCAN_BLOCK_SIZE] == END)
            lengths, counts = np.unique(np.diff(ends, prepend=last_end) - 1, return_counts=True)
            histogram.update(dict(zip(lengths.tolist(), counts.tolist(), strict=True)))
            last_end = ends.max(initial=last_end)
        histogram[len(self.ids) - last_end - 1] += 1  # `head` may end within a line
        lengths, counts = np.array(sorted(histogram.items())).T
        return lengths, counts

    @property
    def max_line_length(self) -> int:
        return int(self.line_lengths[0][-1])

    def head(self, tokens: int) -> "Corpus":
        """The first `tokens` tokens and line ends, as a corpus that shares this one's file."""
        if tokens >= self.tokens:
            return self
        ids = self.ids[:tokens]
        parts = np.array_split(ids, 1 + tokens // 2**24)
        counts = np.sum([np.bincount(part + 1, minlength=len(self.words) + 1) for part in parts], 0)
        fingerprint, lines = f"{tokens}:{self.fingerprint}", int(counts[0])
        return dataclasses.replace(
            self, counts=counts[1:], ids=ids, fingerprint=fingerprint, lines=lines
        )

    def __iter__(self) -> Iterator[list[str]]:
        """Yields each line as a list of tokens."""
        words = self.words.to_numpy(zero_copy_only=False)
        line: list[str] = []
        for start in range(0, len(self.ids), ITERATION_BLOCK_SIZE):
            ids = self.ids[start : start + ITERATION_BLOCK_SIZE]
            tokens, line_start = words[ids].tolist(), 0
            for end in np.flatnonzero(ids == END).tolist():
                yield line + tokens[line_start:end]
                line, line_start = [], end + 1
            line += tokens[line_start:]
        if line:
            yield line

    def __repr__(self) -> str:
        return f"<Corpus: {self.tokens:,} tokens, {len(self.words):,} words, {self.lines:,} lines>"


def read(source: Source | Corpus, *, known: str | None = None, **options: Any) -> Corpus:
    """Tokenises a source into a file that vanishes with the process, or opens a prepared folder.

    The `options` are those of `InputOptions`. The default tokenizer is a prepared folder's own.
    `known` is the fingerprint of the run that is being resumed; see `merge`.
    """
    reading, tokenizer = InputOptions.from_kwargs(options), options.get("tokenizer")
    if _is_prepared(source):
        source = _open(Path(source).expanduser())
    if isinstance(source, Corpus):
        if tokenizer not in (None, source.tokenizer):
            raise UserError(
                f"the corpus was prepared with --tokenizer={source.tokenizer}, not {tokenizer}; "
                "leave the flag out, or prepare the text again"
            )
        separator = source.separator or parse_separator(reading.separator)
        if separator != source.separator:
            return dataclasses.replace(source, separator=separator)
        return source
    with files.scratch() as file:
        corpus = _write(source, blocks.make_jobs(source, reading), file, reading, known)
    return _match_stored_corpus(corpus, source, reading, known)


def _match_stored_corpus(
    corpus: Corpus, source: Source, options: InputOptions, known: str | None
) -> Corpus:
    """Returns `corpus`, unless `source` has the `known` fingerprint as release 0.2.0 read it.

    That release read every file as plain text, markers such as _SUCCESS included.
    """
    if known in (None, corpus.fingerprint) or not isinstance(source, str | os.PathLike | list):
        return corpus
    names = sources.peek_names(source)[0]
    sizes = {
        sum(f.size for n in names for f in sources.find_corpus_files(n, x)) for x in (True, False)
    }
    if len(sizes) == 1:
        return corpus
    jobs = blocks.make_jobs(source, dataclasses.replace(options, input_format="text"), True)
    with contextlib.suppress(UserError), files.scratch() as file:
        if (stored := _write(source, jobs, file, options, known)).fingerprint == known:
            return stored
    return corpus


def prepare(source: Source, out: Name, **options: Any) -> Corpus:
    """Tokenises a source into the folder `out`, which is then a source that opens at once.

    The `options` are those of `InputOptions`.
    """
    folder = Path(out).expanduser()
    if isinstance(source, Corpus) or _is_prepared(source):
        raise UserError(f"{source} is already prepared; use it as the corpus, or name its text")
    reading = InputOptions.from_kwargs(options)
    jobs, tokenizer = blocks.make_jobs(source, reading), reading.tokenizer
    with destinations.folder(out, PREPARED):
        if _is_prepared(folder) and "fingerprint" in _manifest(folder):
            old = _open(folder)
            with files.scratch() as scratch:
                *_, fingerprint = merge(jobs, scratch, old.fingerprint)
            if (tokenizer, fingerprint) == (old.tokenizer, old.fingerprint):
                return old
            raise UserError(f"{folder} holds another corpus; delete it, or choose another --out")
        try:
            _fill(folder, source, jobs, reading)
        except BaseException:
            for name in (IDS, WORDS, MANIFEST):
                (folder / name).unlink(missing_ok=True)
            raise
    return _open(folder)


def _write(
    source: Source,
    jobs: blocks.Jobs,
    file: IO[bytes],
    reading: InputOptions,
    known: str | None = None,
) -> Corpus:
    words, counts, fingerprint = merge(jobs, file, known)
    if not len(words):
        if isinstance(source, str | os.PathLike):
            raise UserError(f"the corpus {source} is empty; give text with words in it")
        raise UserError("the corpus is empty; if it is a generator, it can be read only once")
    file.flush()
    ids = np.memmap(file, np.int32, "r")
    lines, separator = len(ids) - int(counts.sum()), parse_separator(reading.separator)
    return Corpus(words, counts, ids, reading.tokenizer, fingerprint, lines, separator)


def _fill(folder: Path, source: Source, jobs: blocks.Jobs, reading: InputOptions) -> None:
    """The manifest comes first, to mark the files as ours, and is completed last."""
    files.write_json(folder / MANIFEST, {"format": FORMAT})
    with (folder / IDS).open("w+b") as ids:
        corpus = _write(source, jobs, ids, reading)
        os.fsync(ids.fileno())
    batch = pa.record_batch({"word": corpus.words, "count": corpus.counts})
    with files.atomic(folder / WORDS) as file, pa.ipc.new_file(file, batch.schema) as writer:
        writer.write(batch)
    names = "tokenizer", "separator", "fingerprint", "lines", "tokens"
    facts = {name: getattr(corpus, name) for name in names}
    files.write_json(folder / MANIFEST, {"format": FORMAT, **facts}, indent=2)


def _is_prepared(source: object) -> TypeGuard[Name]:
    return (
        isinstance(source, str | os.PathLike)
        and source != ""
        and sources.has_file(source, MANIFEST)
    )


def _manifest(folder: Path) -> dict[str, Any]:
    with _intact(folder):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        version = manifest["format"]
    if version != FORMAT:
        raise UserError(
            f"{folder} has corpus format {version}, and this version reads {FORMAT}; "
            "upgrade w2v_jax, or prepare the text into a new folder"
        )
    return manifest


def _open(folder: Path) -> Corpus:
    facts = _manifest(folder)
    if "fingerprint" not in facts:
        raise UserError(f"{folder} is only partly prepared; run the same `w2v prepare` again")
    with _intact(folder):
        batch = pa.ipc.open_file(pa.memory_map(str(folder / WORDS))).get_batch(0)
        ids = np.memmap(folder / IDS, np.int32, "r", shape=facts["tokens"] + facts["lines"])
        words, counts = batch["word"], batch["count"].to_numpy()
        fields = {name: facts[name] for name in ("tokenizer", "fingerprint", "lines")}
        return Corpus(words, counts, ids, **fields, separator=facts.get("separator"))


@contextlib.contextmanager
def _intact(folder: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{folder} is damaged ({error}); delete it and prepare it again") from None
