"""Opens files by their signature: archives, Parquet and Arrow tables, and text."""

import contextlib
import re
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from tqdm import tqdm
from tqdm.utils import CallbackIOWrapper

from w2v_jax import files, folders
from w2v_jax.errors import UserError
from w2v_jax.io import compression, frames, tables
from w2v_jax.io.sources import MARKER_NAME, File
from w2v_jax.io.tables import Table
from w2v_jax.io.text import TextFile, decode_file
from w2v_jax.kinds import PARQUET_MAGIC

ARROW_FILE_MAGIC, ARROW_STREAM_MAGIC = b"ARROW1\0\0", b"\xff\xff\xff\xff"
JSON_SUFFIXES, DELIMITED_SUFFIXES = (".json", ".jsonl", ".ndjson"), (".csv", ".tsv")
UNSUPPORTED_FORMATS = {
    rb"ORC[\n\x11]": "an ORC file",
    rb"Obj\x01": "an Avro file",
    rb"SQLite format 3\0": "an SQLite database",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook",
    rb"\x89HDF": "an HDF5 file",
    rb"FEA1\0": "a Feather V1 file",
}
HTML_PAGE = re.compile(r"(?i)\s*<(!doctype|!--|\?xml|html|head|body|script|\w+\s+[\w:-]+=)")
JSON_RECORD = re.compile(r'\s*\{\s*"[^\n]*?"\s*:')
JSON_ARRAY = re.compile(r"\s*\[\s*[{\[]")


def open_files(sources: Sequence[File], encoding: str) -> Iterator[Table | TextFile]:
    """Yields the contents of `sources`. Each must be read before the next is taken."""
    total = sum(source.size for source in sources) or None
    with tqdm(
        desc="reading", total=total, unit="B", unit_scale=True, disable=None, leave=False
    ) as progress:
        for source in sources:
            with source.open() as file:
                label = _choose_label(source)
                counted: Any = CallbackIOWrapper(progress.update, file)
                counted.wrapper_setattr("read1", counted.read)  # which TextIOWrapper calls
                yield from open_file(source.name, counted, label, encoding)


def _choose_label(source: File) -> Path:
    """Returns the name of `source` that says most about its format."""
    if not source.served_names:
        return Path(source.name)
    # A server may have decompressed a download, so only its bytes show its compression.
    names = map(
        compression.strip_compression_suffix, map(Path, (source.name, *source.served_names))
    )
    return max(names, key=lambda name: name.suffix.lower() in JSON_SUFFIXES + DELIMITED_SUFFIXES)


def open_file(name: str, file: IO[bytes], label: Path, encoding: str) -> Iterator[Table | TextFile]:
    """Yields the contents of `file`, or of each file in it if it is an archive.

    Messages use `name`, and `label` is the file name whose suffix suggests the format.
    """
    file = compression.unread_bytes(name, file, signature := file.read(16))
    suffix = compression.detect_compression(signature)
    for pattern, description in UNSUPPORTED_FORMATS.items():
        if re.match(pattern, signature):
            raise UserError(f"{name} is {description}; save it as Parquet or CSV")
    if signature.startswith((PARQUET_MAGIC, ARROW_FILE_MAGIC, ARROW_STREAM_MAGIC)):
        with _make_seekable(file) as file:
            yield _open_columnar(name, file, signature)
    elif suffix == ".zip":
        with _make_seekable(file) as file:
            yield from _open_members(name, file, encoding)
    elif suffix:
        with compression.open_codec(compression.open_sequential(name, file), "rb", suffix) as codec:
            file = compression.open_sequential(name, codec)
            yield from open_file(name, file, compression.strip_compression_suffix(label), encoding)
    else:
        chunks = decode_file(name, file, encoding)
        text = TextFile(name, chunks, label.suffix.lower())
        if not HTML_PAGE.match(text.head):  # such as a sign-in page, which has an error of its own
            compression.check_uncompressed_name(name, text.suffix)
        if text.head.strip() or not text.peek(0)[1]:
            yield text


def is_json_lines(file: TextFile) -> bool:
    """Returns whether the first record of `file`, or its suffix, shows JSON lines."""
    return bool(JSON_RECORD.match(file.head)) or file.suffix in JSON_SUFFIXES


def _open_members(name: str, file: IO[bytes], encoding: str) -> Iterator[Table | TextFile]:
    with compression.report_damage(name):
        archive = zipfile.ZipFile(file)
    if {"[Content_Types].xml", "META-INF/manifest.xml"} & set(archive.namelist()):
        raise UserError(f"{name} is a spreadsheet or an office document; save it as CSV or text")
    for member in sorted(archive.infolist(), key=lambda member: Path(member.filename)):
        label, path = Path(member.filename), f"{name}/{member.filename}"
        if not (
            member.is_dir() or folders.is_clutter(str(label)) or MARKER_NAME.fullmatch(label.name)
        ):
            with compression.report_damage(path):
                extracted = compression.open_sequential(path, archive.open(member))
            yield from open_file(path, extracted, label, encoding)


def _open_columnar(name: str, file: IO[bytes], signature: bytes) -> Table:
    def read_batches(indices: list[int]) -> Iterator[tables.Batch]:
        with compression.report_damage(name):
            yield from table.read_batches(indices)

    with compression.report_damage(name):
        if signature.startswith(PARQUET_MAGIC):
            table = _open_parquet(name, file)
        elif signature.startswith(ARROW_STREAM_MAGIC):
            stream = pa.ipc.open_stream(file)
            table = frames.open_batches(name, stream.schema, stream)
        else:
            reader = pa.ipc.open_file(file)
            batches = map(reader.get_batch, range(reader.num_record_batches))
            table = frames.open_batches(name, reader.schema, batches)
    return Table(name, table.schema, read_batches)


def _open_parquet(name: str, file: IO[bytes]) -> Table:
    from pyarrow import parquet

    reader = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    schema = reader.schema_arrow

    def read(indices: list[int]) -> Iterator[list[pa.Array]]:
        names = [schema.names[index] for index in indices]
        for index in range(reader.num_row_groups):
            group = reader.metadata.row_group(index)
            row_count = tables.BATCH_BYTES * group.num_rows // max(1, group.total_byte_size)
            # A group whose values repeat is far larger once it is decoded.
            row_count = max(1, min(row_count, tables.BATCH_ROWS // 8))
            for batch in reader.iter_batches(row_count, [index], names, use_threads=False):
                yield [batch[column] for column in names]

    return Table.from_columns(name, schema, read)


@contextlib.contextmanager
def _make_seekable(file: IO[bytes]) -> Iterator[IO[bytes]]:
    if file.seekable():
        yield file
        return
    with files.scratch() as copy:
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        yield copy
