"""Reads a vector file, telling its format from its contents."""

import codecs
import contextlib
import io
import itertools
import logging
import os
import re
import shutil
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from w2v_jax import destinations, files
from w2v_jax.config import DETECTED
from w2v_jax.errors import UserError
from w2v_jax.io import compression
from w2v_jax.io.options import InputOptions
from w2v_jax.kinds import FASTTEXT_MAGIC, PARQUET_MAGIC, VECTOR_HEADER
from w2v_jax.vectors import binary, fasttext, geometry, npz
from w2v_jax.vectors.lookup import check_limit
from w2v_jax.vectors.vectors import Vectors

HEAD_BYTES = 1 << 16
MOST_IN_HEADER = 2**31 - 1
TEXT_VALUE = re.compile(rb"(?i)[-+]?([.,]?\d[-+.,\de]*|nan|inf)")
# Files from before 2017 begin with their settings: six sizes, a loss, a model, buckets and lengths.
FASTTEXT = re.compile(
    FASTTEXT_MAGIC + rb"|(...\0){6}[\1-\4]\0\0\0[\1-\3]\0\0\0.{4}(.\0\0\0){2}", re.DOTALL
)

# What people give in place of vectors, by the bytes that it begins with.
OTHER_FILES = {
    rb"\x80[\x02-\x05]": "it is a pickle, such as a saved gensim model, and those are never "
    "loaded; in gensim, write it out with save_word2vec_format",
    FASTTEXT_MAGIC + rb".{48}[\1\2]\0\0\0[\1-\4]\0\0\0": "it is a floret model, which is "
    "not supported; give the .vec file that floret writes beside it",
    rb"\x93NUMPY": "it is a numpy array, without words; use np.savez(words=..., vectors=...)",
    rb"\xff\xfe|\xfe\xff": "it is UTF-16 text; save it as UTF-8",
    rb"version https://git-lfs": "it is a Git LFS pointer; fetch the file with `git lfs pull`",
    rb"PK\x03\x04.{26}(\[Content_Types|_rels/|docProps/|xl/|mimetype)|\xd0\xcf\x11\xe0": "it is a "
    "workbook; save it as CSV, in UTF-8",
}


def read(path: str | os.PathLike[str], limit: int | None = None, **options: Any) -> Vectors:
    """Returns the first `limit` vectors of a file, or of a directory of tables such as Spark's.

    The `options` are `encoding`, and for a table those of `config.DETECTED`.
    """
    check_limit(limit)
    input_options = InputOptions.from_kwargs(options)
    if destinations.URL.match(os.fspath(path)):
        raise UserError(
            f"there is no run at {path}; check the URL, or download a vector file first"
        )
    path = Path(path).expanduser()
    if not path.exists():
        raise UserError(f"there is no file {path}; check the path")
    try:
        if path.is_dir():
            vectors = _read_tables(path, None, limit, input_options)
        else:
            with compression.open_decompressed(path) as file:
                vectors = _parse(path, file, limit, input_options)
    except UserError as error:
        raise UserError(str(error) if str(path) in str(error) else f"{path}: {error}") from None
    return _without_repeats(vectors, path)


def is_table_directory(path: str | os.PathLike[str]) -> bool:
    """Returns whether `path` is a directory of part files, or a Spark model that has one."""
    directory = Path(path).expanduser()
    return any(any(directory.glob(pattern)) for pattern in ("part[-.]*", "data/part-*"))


def _read_tables(
    path: Path, file: IO[bytes] | None, limit: int | None, options: InputOptions
) -> Vectors:
    from w2v_jax.io import formats, sources  # pyarrow is slow to import
    from w2v_jax.vectors import parquet, tables

    if file is None:
        directory = path / "data" if (path / "metadata").is_dir() else path
        contents = formats.open_files(sources.find_files(str(directory)), options.encoding)
    else:
        contents = formats.open_file(str(path), file, Path(), options.encoding)
    first = list(itertools.islice(contents, 1))
    metadata = parquet.parse_metadata(getattr(first[0], "schema", None)) if first else {}
    words, matrix = tables.read_tables(itertools.chain(first, contents), options, limit)
    return Vectors(words, matrix, **metadata, copy=False)


def _parse(path: Path, file: IO[bytes], limit: int | None, options: InputOptions) -> Vectors:
    head, encoding = file.read(HEAD_BYTES) + file.readline(64 * HEAD_BYTES), options.encoding
    for signature, message in OTHER_FILES.items():
        if re.match(signature, head, re.DOTALL):
            raise UserError(message)
    if FASTTEXT.match(head):
        with _on_disk(path, head, file) as plain:
            rows, extras = fasttext.read(plain, limit)
        words = _escaped(rows.keys, path) if encoding == "utf-8" else _decode(rows.keys, encoding)
        return Vectors(words, rows, **extras)
    if head.startswith(b"PK\3\4"):
        file = file if file.seekable() else io.BytesIO(head + file.read())
        file.seek(0)
        with compression.report_damage(path):
            return _finite(Vectors(**npz.read(file)._asdict(), copy=False).first(limit))
    body = head.removeprefix(codecs.BOM_UTF8)
    has_table_options = any(getattr(options, name) is not None for name in DETECTED)
    if head.startswith(PARQUET_MAGIC) or has_table_options or not _is_word2vec(body):
        return _read_tables(path, compression.unread_bytes(path, file, head), limit, options)
    return _word2vec(body, file, limit, encoding)


def _is_word2vec(head: bytes) -> bool:
    """Returns whether `head` starts a word2vec or GloVe file. "\\t0\\t1" is pandas' header."""
    if VECTOR_HEADER.match(head):
        return not head.startswith(b"\t0\t1")
    from w2v_jax.vectors import text

    return text.is_glove(head)


@contextlib.contextmanager
def _on_disk(path: Path, head: bytes, file: IO[bytes]) -> Iterator[Path]:
    """The file itself, or a copy of what is unpacked from it. A memory map outlives the copy."""
    if file.seekable():
        yield path
        return
    with files.scratch_folder() as folder:
        with (folder / path.name).with_suffix("").open("wb") as copy:
            copy.write(head)
            shutil.copyfileobj(file, copy)
        yield Path(copy.name)


def _word2vec(head: bytes, file: IO[bytes], limit: int | None, encoding: str) -> Vectors:
    """Text or binary rows, of which the text may lack its header."""
    lines: list[int] = []

    def place(row: int) -> str:
        return f"line {lines[row]}" if lines else _row(row)

    if re.match(rb"[^\0\n\r]*+(?<=[\d ])\r[^\n\r]", head):
        raise UserError("its lines end in CR alone; save it with LF or CRLF")
    header = VECTOR_HEADER.match(head)
    body = head[header.end() :] if header else head
    width = _text_width(body)  # 0 if the rows are binary
    count, dim = (_size(header[1]), _size(header[2])) if header else (None, width)
    if not dim or not body.strip():
        raise UserError(
            "it holds no vectors; give a file of word2vec, GloVe or fastText, npz, CSV or Parquet"
        )
    if width:
        from w2v_jax.vectors import text

        first_line = 1 + (header[0].count(b"\n") if header else 0)
        keys, values, lines = text.read(body, file, first_line, dim, limit)
    else:
        keys, values = binary.read(body, file, dim, limit)
    if count is not None and not min(count, limit or count) <= len(keys) <= count:
        raise UserError(
            f"its header says {count:,} words but {place(len(keys) - 1)} holds word {len(keys):,}"
            f"{'' if len(keys) == limit else ', the last'}; correct the header, or copy it again"
        )
    matrix = np.frombuffer(values, "<f4").reshape(-1, dim)
    return _finite(Vectors(_decode(keys, encoding, place), matrix, copy=False), place)


def _row(row: int) -> str:
    return f"row {row + 1:,}"


def _finite(vectors: Vectors, place: Callable[[int], str] = _row) -> Vectors:
    if (row := geometry.first_not_finite(vectors.matrix)) is not None:
        raise UserError(f"{place(row)} has a value that is not finite; mend or remove it")
    return vectors


def _size(digits: bytes) -> int:
    if (size := float(digits)) > MOST_IN_HEADER:
        raise UserError(
            f"its header claims {size:,.0f} words or dimensions, and the limit is "
            f"{MOST_IN_HEADER:,}; correct the header, or copy it again"
        )
    return int(size)


def _text_width(body: bytes) -> int:
    """How many values most lines have, or 0 unless most are a word followed by decimal numbers."""
    rows = [fields for line in body.split(b"\n") if (fields := line.split())]
    widths = [len(row) - 1 for row in rows if len(row) > 1 and TEXT_VALUE.fullmatch(row[-1])]
    return min(statistics.multimode(widths)) if widths and 2 * len(widths) >= len(rows) else 0


def _decode(keys: list[bytes], encoding: str, place: Callable[[int], str] = _row) -> list[str]:
    codec = encoding.split(":", 1)
    try:
        return [key.decode(*codec) for key in keys]
    except LookupError:
        raise UserError(f"{encoding!r} is not an encoding; try latin-1 or cp1252") from None
    except UnicodeDecodeError as error:
        raise UserError(
            f"the word {error.object[:40]!r} in {place(keys.index(error.object))} is not "
            f"{encoding}; convert the file with `w2v export FILE OUT --encoding=NAME`, where NAME "
            "is its encoding, or utf-8:backslashreplace if words were cut inside a character"
        ) from None


def _escaped(keys: list[bytes], path: Path) -> list[str]:
    """fastText's words are any bytes, and a model of the web has a few that are not UTF-8."""
    try:
        return list(map(bytes.decode, keys))
    except UnicodeDecodeError as error:
        logging.getLogger(__name__).warning(
            "%s: words that are not UTF-8 are spelled like %.40s; if all are in another "
            "encoding, convert the file with `w2v export FILE OUT --encoding=NAME`",
            *(path, repr(error.object)[1:]),
        )
        return [key.decode(errors="backslashreplace") for key in keys]


def _without_repeats(vectors: Vectors, path: Path) -> Vectors:
    if len(vectors.index) == len(vectors):
        return vectors
    repeats = [word for row, word in enumerate(vectors.words) if vectors.index[word] != row]
    logging.getLogger(__name__).warning(
        "%s: kept the first vector of each word, and left out %d repeated, such as %r",
        *(path, len(repeats), repeats[0]),
    )
    return vectors.take(sorted(vectors.index.values()))
