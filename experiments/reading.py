"""Time and memory of `w2v prepare` on one text, saved as plain text and as each kind of table.

python -m experiments.reading --corpus=wiki17m.txt --copies=1,10
"""

import csv
import itertools
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
from absl import app, flags
from pyarrow import parquet

from experiments.processes import W2V, timed
from experiments.study import Row, table
from w2v_jax.data.corpus import read

Lines = Iterator[str]


def save_text(lines: Lines, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(line + "\n" for line in lines)


def save_jsonl(lines: Lines, path: Path) -> None:
    save_text((json.dumps({"id": n, "text": line}) for n, line in enumerate(lines)), path)


def save_csv(lines: Lines, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(itertools.chain([("id", "text")], enumerate(lines)))


def save_parquet(lines: Lines, path: Path) -> None:
    """In row groups of pyarrow's and pandas's default size."""
    with parquet.ParquetWriter(path, pa.schema({"text": pa.large_string()})) as writer:
        while group := list(itertools.islice(lines, 2**20)):
            writer.write_table(pa.table([group], schema=writer.schema))


SAVERS = {"txt": save_text, "parquet": save_parquet, "jsonl": save_jsonl, "csv": save_csv}

CORPUS = flags.DEFINE_string("corpus", None, "a file of plain UTF-8 text", required=True)
COPIES = flags.DEFINE_list("copies", ["1", "10"], "the sizes, in copies of the text")
FORMATS = flags.DEFINE_list("formats", list(SAVERS), "the others are compared with the first")
REPEATS = flags.DEFINE_integer("repeats", 3, "the fastest of this many is kept", lower_bound=1)


def repeated(text: Path, copies: int) -> Lines:
    for _ in range(copies):
        with text.open(encoding="utf-8") as file:
            yield from (line.rstrip("\n") for line in file)


def measure(path: Path) -> tuple[float, int, str]:
    """The seconds, the peak bytes and the corpus's fingerprint."""
    out, timings = path.with_name("ids"), []
    for _ in range(REPEATS.value):
        shutil.rmtree(out, ignore_errors=True)
        os.sync()  # or the command would wait for earlier files to reach the disk
        timings.append(timed(*W2V, "prepare", f"--corpus={path}", f"--out={out}"))
    seconds, peak = min(t.seconds for t in timings), max(t.peak_bytes for t in timings)
    return seconds, peak, read(out).fingerprint


def compare(copies: int) -> Iterator[Row]:
    first = None
    for suffix in FORMATS.value:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"corpus.{suffix}")
            SAVERS[suffix](repeated(Path(CORPUS.value), copies), path)
            seconds, peak, fingerprint = measure(path)
            first = first or (seconds, fingerprint)
            yield {
                "copies": copies,
                "format": suffix,
                "file MB": round(path.stat().st_size / 1e6),
                "seconds": seconds,
                "times the first": seconds / first[0],
                "peak MB": round(peak / 1e6),
                "same ids": "yes" if fingerprint == first[1] else "NO",
            }


def main(_: Sequence[str]) -> None:
    print(table([row for copies in COPIES.value for row in compare(int(copies))]))


if __name__ == "__main__":
    app.run(main)
