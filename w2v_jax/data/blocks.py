"""Cuts a source into blocks that threads can tokenise independently, each with its own words."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Generator, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v_jax.data import sources
from w2v_jax.data.lines import Chunk, LineReader, get_last_token
from w2v_jax.data.tokenizer import LONGEST_TOKEN, only_words
from w2v_jax.errors import UserError
from w2v_jax.io import arrays, formats, frames
from w2v_jax.io.options import InputOptions

END = -1  # the id of a line end
BLOCK_CHARACTERS = 1 << 22
BLOCK_TOKENS = 1 << 19


@dataclasses.dataclass(frozen=True)
class Block:
    words: pa.Array  # in order of first appearance; a word may repeat, which merging resolves
    counts: np.ndarray
    ids: np.ndarray  # indices into words, and END, never twice in a row


Jobs = Generator[Callable[[], Block], None, None]


@dataclasses.dataclass(frozen=True)
class Ready:
    """A source that makes its own blocks."""

    jobs: Jobs


def make_jobs(
    source: sources.Source | Ready, options: InputOptions, include_markers: bool = False
) -> Jobs:
    """Finds `source` now, and reads it as the jobs are taken. Any thread may run a job."""
    if isinstance(source, Ready):
        return source.jobs
    names, rows = sources.peek_names(source)
    if names:
        files = [f for name in names for f in sources.find_corpus_files(name, include_markers)]
        contents = formats.open_files(files, options.encoding)
    elif frames.is_table(rows):
        contents = iter([frames.open_table(rows)])
    elif options.group_by is not None:
        raise UserError("--group_by needs a table with named columns, such as a DataFrame")
    else:
        return _row_jobs(rows, options.tokenizer)
    return _piece_jobs(LineReader(options).read(contents), options.tokenizer)


def _piece_jobs(pieces: Generator[Chunk, None, None], tokenizer: str) -> Jobs:
    """Cuts text after whitespace, whether or not it ends a line."""
    held: list[str] = []
    size = 0
    with contextlib.closing(pieces):
        for piece in filter(len, pieces):
            if not isinstance(piece, str):
                if held:
                    yield functools.partial(_from_text, "".join(held), tokenizer)
                    held, size = [], 0
                ends = np.cumsum(arrays.get_lengths(piece))
                yield functools.partial(_from_tokens, piece.flatten(), ends, tokenizer)
                continue
            size += len(piece)
            if size >= BLOCK_CHARACTERS:
                tail = get_last_token(piece)
                if cut := len(piece) - len(tail):
                    yield functools.partial(_from_text, "".join([*held, piece[:cut]]), tokenizer)
                    held, size, piece = [], len(tail), tail
            held.append(piece)
    yield functools.partial(_from_text, "".join(held), tokenizer)


def _from_text(text: str, tokenizer: str) -> Block:
    """Cuts after each ASCII space without copying. Only the distinct pieces are then split."""
    data = text.encode()
    codes = np.frombuffer(data, np.uint8)
    spaces = np.flatnonzero((codes == ord(" ")) | ((codes >= ord("\t")) & (codes <= ord("\r"))))
    kinds = codes.take(spaces)
    ends = np.flatnonzero((kinds == ord("\n")) | (kinds == ord("\r"))) + 1
    offsets = np.concatenate([[0], spaces + 1, [len(data)]])
    pieces = pa.LargeStringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, (offsets, data)))
    return _block(pieces, ends, _split_words if tokenizer == "words" else pc.utf8_split_whitespace)


def _row_jobs(rows: Iterable[Any], tokenizer: str) -> Jobs:
    tokens: list[Any] = []
    ends: list[int] = []

    def make_job() -> Callable[[], Block]:
        array = arrays.to_token_array(tokens)
        return functools.partial(_from_tokens, array, np.array(ends), tokenizer)

    for row in rows:
        tokens.extend(row if isinstance(row, list | tuple) else arrays.list_tokens(row))
        ends.append(len(tokens))
        if len(tokens) + len(ends) >= BLOCK_TOKENS:
            yield make_job()
            tokens, ends = [], []
    if tokens:
        yield make_job()


def _from_tokens(tokens: pa.Array, ends: np.ndarray, tokenizer: str) -> Block:
    if arrays.is_text(tokens.type) and _longest(tokens) > LONGEST_TOKEN:
        raise UserError(
            f"a token has over {LONGEST_TOKEN:,} characters, which is the limit; "
            "split it into words, or leave it out"
        )
    return _block(tokens, ends, _split_words if tokenizer == "words" else _whole)


def _longest(tokens: pa.Array) -> int:
    return pc.max(pc.utf8_length(tokens)).as_py() or 0


def _block(pieces: pa.Array, ends: np.ndarray, split: Callable[[pa.Array], pa.ListArray]) -> Block:
    """`split` gives the words in each piece; `ends` counts the pieces before each line end.

    Each distinct piece is split once, and its words' ids are then repeated wherever it stands.
    """
    pieces = pieces.dictionary_encode()
    parts = split(pieces.dictionary.cast(pa.large_string()))
    real = pc.binary_length(parts.values).to_numpy() > 0
    words = parts.values.filter(real)
    offsets = np.append(0, np.cumsum(real))[parts.offsets.to_numpy()]
    rows = np.arange(len(words), dtype=np.int32)
    tokens = pa.ListArray.from_arrays(offsets, rows).take(pieces.indices)
    ids, ends = tokens.values.to_numpy(), tokens.offsets.to_numpy()[ends]
    ids_and_ends = np.insert(ids, ends[np.diff(ends, prepend=-1) > 0], END)
    return Block(words, np.bincount(ids), ids_and_ends)


def _whole(tokens: pa.Array) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.arange(len(tokens) + 1), tokens)


def _split_words(tokens: pa.Array) -> pa.ListArray:
    """The words in each token, among empty strings. The tokens pass as one text, one a line."""
    tokens = pc.replace_substring(tokens.cast(pa.string()), "\n", " ")
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(tokens)], tokens), "\n")[0].as_py()
    lines = pc.split_pattern(pa.array([only_words(text)], pa.large_string()), "\n").values
    return pc.split_pattern(lines, " ")
