"""A random table in a random dialect is read back equal or rejected, never different."""

import collections
import csv
import io
import random

import numpy as np
import pytest

import w2v_jax as w2v
from w2v_jax.data.corpus import read
from w2v_jax.graphs.edges import read_edges
from w2v_jax.io import dialects, text
from w2v_jax.io.options import InputOptions

WORDS = ["tea", "whole milk", "café", "a,b", "x;y", '5" nail', '"hi" there', "p|q", "007", "город"]
TITLES = [[], [], ["Export"], ["Sales in May", ""], ["Shop 12", "made on 2024-01-31", ""]]


def write_table(rng, path, header, rows):
    """Writes `rows` as a spreadsheet or a script might."""
    delimiter, line_end = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"])
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
    writer = csv.writer(
        buffer := io.StringIO(), delimiter=delimiter, quoting=quoting, lineterminator="\r\n"
    )
    padding = rng.choice([[], [], [""]])
    for title in rng.choice(TITLES):
        writer.writerow([title, *[""] * rng.choice([0, len(header) - 1])] if title else [])
    if rng.random() < 0.7:
        writer.writerow([*map(rng.choice([str, str.upper, str.title]), header), *padding])
    for row in rows:
        writer.writerow([*row, *padding])
        if rng.random() < 0.05:
            writer.writerow(rng.choice([[], [""] * len(row)]))
    content = buffer.getvalue().replace("\r\n", line_end).removesuffix(rng.choice(["", line_end]))
    path.write_bytes(content.encode(rng.choice(["utf-8", "utf-8-sig"])))
    return path


def make_text_case(rng, path, row_count):
    texts = [
        rng.choice(" \n").join(rng.choices(WORDS, k=rng.randint(2, 9))) for _ in range(row_count)
    ]
    write_table(rng, path, ["id", "text"], enumerate(texts))
    expected = [line.split() for text in texts for line in text.split("\n")]
    return lambda: list(read(path, column=rng.choice(["text", 2, None]))), expected


def make_log_case(rng, path, row_count):
    rows = [
        (f"u{rng.randrange(5)}", rng.choice(WORDS), rng.randrange(99)) for _ in range(row_count)
    ]
    write_table(rng, path, ["user", "item", "time"], rows)
    columns = rng.choice([("user", "item", "time"), (1, 2, 3)])
    options = dict(zip(["group_by", "column", "order_by"], columns, strict=True))
    ordered = sorted(rows, key=lambda row: row[2])
    users = dict.fromkeys(user for user, *_ in rows)
    return lambda: list(read(path, **options)), [
        [r[1] for r in ordered if r[0] == u] for u in users
    ]


def make_edge_case(rng, path, row_count):
    nodes = rng.choice([WORDS, list(map(str, range(2, 40)))])
    rows = [(*rng.sample(nodes, 2), rng.choice([0.5, 1.0, 12.25])) for _ in range(row_count)]
    write_table(rng, path, ["source", "target", "weight"], rows)

    def read_rows():
        names, endpoints, weights, _ = read_edges(path, InputOptions(), weighted=True)
        return list(
            zip(*(names.take(side).to_pylist() for side in endpoints), weights, strict=True)
        )

    return read_rows, rows


def make_vector_case(rng, path, row_count):
    words = [rng.choice(WORDS) + "x" * index for index in range(row_count)]
    matrix = np.float32([[rng.gauss() for _ in range(3)] for _ in words]).tolist()
    header = rng.choice([["word", "V1", "V2", "V3"], ["", "0", "1", "2"], ["word", "x", "y", "z"]])
    write_table(rng, path, header, [[word, *row] for word, row in zip(words, matrix, strict=True)])
    return lambda: ((v := w2v.load(path)).words, v.matrix.tolist()), (words, matrix)


@pytest.mark.parametrize(
    "make_case", [make_text_case, make_log_case, make_edge_case, make_vector_case]
)
def test_random_tables_are_read_equal_or_rejected(make_case, tmp_path, monkeypatch, seed_count=120):
    outcomes = collections.Counter()
    for seed in range(seed_count):
        rng = random.Random(seed)
        monkeypatch.setattr(text, "READ_SIZE", rng.choice([50, 1 << 20]))
        monkeypatch.setattr(text, "HEAD_SIZE", rng.choice([500, 1 << 16]))
        monkeypatch.setattr(dialects, "BLOCK_SIZE", rng.choice([1, 200, 1 << 20]))
        read_back, expected = make_case(rng, tmp_path / "table.csv", rng.choice([4, 10, 80]))
        try:
            actual = read_back()
        except w2v.UserError as error:
            outcomes["no header" if "no columns named" in str(error) else "rejected"] += 1
        else:
            assert actual == expected, f"seed {seed}"
    assert outcomes["rejected"] < seed_count / 20


def test_fast_parser_agrees_with_the_strict_one(tmp_path, monkeypatch):
    """Random bytes of the alphabet of CSV, most of them malformed."""
    monkeypatch.setattr(dialects, "BLOCK_SIZE", 1)
    monkeypatch.setattr(text, "READ_SIZE", 7)
    monkeypatch.setattr(text, "HEAD_SIZE", 1)
    options = {"column": 2, "delimiter": ",", "header": True, "skip_lines": 0, "separator": " "}
    rng, accepted_count = random.Random(0), 0
    for _ in range(200):
        fields = ("".join(rng.choices('ab" ,\n', [9, 9, 2, 1, 1, 1], k=3)) for _ in range(4))
        body = "{},{}\n{},{}\n".format(*(rng.choice([field, f'"{field}"']) for field in fields))
        (path := tmp_path / "a.csv").write_text("x,y\n" + "c,d\n" * 30 + body)
        try:
            actual = list(read(path, **options))[30:]
        except w2v.UserError:
            continue
        rows = csv.reader(io.StringIO(body), strict=True, skipinitialspace=True)
        texts = "\n".join(row[1] for row in rows if row[1:])
        assert actual == [line.split() for line in texts.split("\n") if line.split()], repr(body)
        accepted_count += 1
    assert accepted_count > 30
