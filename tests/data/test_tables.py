import csv
import gzip
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import feather, parquet

import w2v_jax as w2v
from w2v_jax.data import blocks
from w2v_jax.data.corpus import END, read
from w2v_jax.errors import UserError
from w2v_jax.io import dialects, frames, tables
from w2v_jax.io import text as decoding

TEXTS = ['the café, "they" said', None, "two\nlines; here", "007 x\ty", "город река"] * 30
LINES = [line.split() for text in TEXTS if text for line in text.split("\n")]


def lines_of(source, **options):
    corpus = read(source, **options)
    parts = np.split(corpus.ids, np.flatnonzero(corpus.ids == END) + 1)[:-1]
    return [corpus.words.take(part[:-1]).to_pylist() for part in parts]


@pytest.fixture
def saved(saved):
    return lambda content, name="a.csv": saved(content, name)


@pytest.fixture
def small_batches(monkeypatch):
    for module, name, size in [
        (tables, "BATCH_ROWS", 16),
        (frames, "BATCH_ROWS", 16),
        (tables, "BATCH_BYTES", 300),
        (decoding, "READ_SIZE", 97),
        (decoding, "HEAD_SIZE", 500),
        (dialects, "BLOCK_SIZE", 150),
        (blocks, "BLOCK_CHARACTERS", 200),
    ]:
        monkeypatch.setattr(module, name, size)


WRITERS = {
    "a.parquet": lambda frame, path: frame.to_parquet(path, row_group_size=40),
    "parquet": lambda frame, path: pl.from_pandas(frame).write_parquet(path),
    "a.feather": lambda frame, path: feather.write_feather(frame, path, chunksize=40),
    "a.arrows": lambda frame, path: pl.from_pandas(frame).write_ipc_stream(path),
    "a.jsonl.bz2": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "wiki_00": lambda frame, path: pl.from_pandas(frame).write_ndjson(path),
    "a.csv.zip": lambda frame, path: frame.to_csv(path),
    "A.CSV": lambda frame, path: frame.to_csv(path, sep=";", encoding="utf-8-sig", decimal=","),
    "a.tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t", lineterminator="\r\n"),
    "quoted.csv": lambda frame, path: frame.to_csv(path, quoting=csv.QUOTE_ALL, index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_gives_the_ids_of_its_text(name, tmp_path, saved, small_batches, caplog):
    WRITERS[name](pd.DataFrame({"stars": 4.5, "Text": TEXTS}), tmp_path / name)
    text = saved("\n".join(filter(None, TEXTS)), "plain.txt")
    assert lines_of(tmp_path / name) == LINES
    assert "rows with a missing value skipped: 30" in caplog.text
    as_words = read(tmp_path / name, column="text", tokenizer="words")
    assert as_words.fingerprint == read(text, tokenizer="words").fingerprint


def test_tables_in_memory(small_batches):
    table = pa.table({"id": range(len(TEXTS)), "text": TEXTS})
    frame = table.to_pandas()
    for source in [
        table,
        table.to_reader(7),
        table["text"],
        pa.array(TEXTS).dictionary_encode(),
        frame.assign(other=object()),
        frame["text"].astype(object),
        frame["text"].astype("category"),
        pl.from_arrow(table),
        pl.Series(TEXTS, dtype=pl.Categorical),
    ]:
        assert lines_of(source) == LINES


def test_columns_of_token_lists(saved, tmp_path, small_batches):
    rows = [["ice cream", None, "-1"], None, [], ["tea"]] * 20
    parquet.write_table(pa.table({"tokens": rows}), tmp_path / "a.parquet")
    for source in [
        tmp_path / "a.parquet",
        saved("".join(json.dumps({"tokens": row}) + "\n" for row in rows), "a.jsonl"),
        saved("".join(json.dumps(row) + "\n" for row in rows), "bare.jsonl"),
        pd.Series(rows),
        pd.read_parquet(tmp_path / "a.parquet"),
        pl.DataFrame({"tokens": rows}),
    ]:
        assert lines_of(source) == [["ice cream", "-1"], ["tea"]] * 20
    assert lines_of(pd.Series([["a", 7], (7, "b")])) == [["a", "7"], ["7", "b"]]


def test_a_table_trains_to_the_bytes_of_its_text(text):
    frame = pd.DataFrame({"title": "a title", "body": text.read_text().splitlines()})
    settings = {"dim": 8, "epochs": 1, "devices": 1, "progress": False}
    vectors = w2v.train(frame, column="body", **settings)
    assert vectors.matrix.tobytes() == w2v.train(text, **settings).matrix.tobytes()
    assert w2v.Windows(frame, column="body").vocabulary.words == vectors.words


@pytest.mark.parametrize(
    "data",
    [
        "id,text\r1,a b\r2,c d\r",
        "Reviews, May\n\nid,day,text\n1,2,a b\n,,\n2,3,c d\n\n",
        "sep=;\nid;text\n1;a b\n2;c d",
        'id, TEXT \n1, "a b"\n2, c d\n',
        "id|text\n1|a b\nid|text\n2|c d\n",
        "id,text,\n1,a b,\n2,c d,\n",
        "text\na b\nc d\n",
    ],
)
def test_csv_as_people_save_it(saved, data):
    assert lines_of(saved(data)) == lines_of(saved(data), column="text") == [["a", "b"], ["c", "d"]]


def test_no_header_and_bare_quotes(saved):
    path = saved('pos\t"a fine" film\nneg\ta 5" nail\n', "a.tsv")
    assert lines_of(path, column="2") == [['"a', 'fine"', "film"], ["a", '5"', "nail"]]
    assert lines_of(saved("1,a b\n0,c d\n")) == [["a", "b"], ["c", "d"]]


def test_json_whose_types_change(saved, small_batches):
    path = saved('{"text": "a b"}\n' * 100 + '{"text": 1984}\n\n{"id": 3}\n', "a.jsonl")
    assert lines_of(path) == [["a", "b"]] * 100 + [["1984"]]


GOOD = "id,text\n" + "1,a b\n" * 300


@pytest.mark.parametrize(
    ("name", "data", "options", "message"),
    [
        ("wiki_00", '{"id": "1", "text": "a b"}', {}, "'id', 'text'; name one with --column"),
        ("a.csv", GOOD, {"column": "body"}, "no columns named 'body'.*'id', 'text'"),
        ("a.csv", GOOD, {"column": "id"}, "neither text nor lists.*--group_by"),
        ("a.csv", GOOD, {"column": "text", "separator": ","}, "delimiter needs no flag"),
        ("a.csv", GOOD, {"order_by": "id"}, "give --group_by too"),
        ("a.csv", GOOD, {"colum": "id"}, "colum is not an argument"),
        ("a.csv", GOOD + "2,a, b\n", {}, "a.csv:302: expected 2 fields, found 3"),
        ("a.csv", GOOD + '2,"a b\n3,c d\n', {}, "a.csv:302: stray quote"),
        ("a.csv", "rye bread,tea\ntea,rice,eggs\n", {}, "--separator=','"),
        ("a.csv", "rye bread;tea\ntea;rice;eggs\n", {"separator": ","}, "has no ','"),
        ("a.csv", "id,tokens\n1,\"['a', 'b']\"\n", {}, "lists written out as text"),
        ("a.jsonl", "\n" * 70_000, {}, "no column of text"),
        ("a.jsonl", '{"text": "a b"}\n{"text": "c', {}, "a.jsonl:2: not a whole JSON value"),
        ("a.parquet", b"PAR1\x15cut short", {}, "cannot read"),
        ("a.csv", "u,i,t\n1,a,3/2/2024\n", {"group_by": "u", "order_by": "t"}, "'3/2/2024'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(saved, name, data, options, message):
    with pytest.raises(UserError, match=message):
        read(saved(data, name), **options)


@pytest.mark.parametrize("times", [int, str, lambda n: pd.Timestamp(int(n), unit="h", tz="UTC")])
def test_a_log_is_grouped_and_ordered(times, tmp_path, small_batches):
    events = np.random.default_rng(0).integers([12, 50, 30], size=(200, 3)).tolist()
    by_user = {user: [] for user, *_ in events}
    for user, item, _ in sorted(events, key=lambda event: event[2]):
        by_user[user].append(f"item {item}")
    rows = [(user, f"item {item}", times(time)) for user, item, time in events]
    log = pd.DataFrame([*rows, (None, "lost", times(1))], columns=["user", "item", "time"])
    log[:90].to_csv(tmp_path / "1.csv")
    log[90:].to_csv(tmp_path / "2.csv.gz")
    for source in (log, log.set_index("user"), pl.from_pandas(log), tmp_path):
        assert lines_of(source, group_by="user", order_by="time") == list(by_user.values())
    assert lines_of(log, group_by="user", column="item")[0] == [
        item for user, item, _ in rows if user == rows[0][0]
    ]


def test_integer_items_with_a_gap_keep_their_names(saved):
    log = pd.DataFrame({"order": [1, 1, 1], "item": [7, None, 8]})
    for source in (log, saved(log.to_csv())):
        assert lines_of(source, group_by="order") == [["7", "8"]]


@pytest.mark.parametrize(
    ("data", "separator"),
    [
        ("whole milk,eggs\ntea,rice,whole milk\n", ","),
        ('"whole\xa0milk", eggs ,\r\n\r\ntea,rice,whole milk', ","),
        ("whole milk\teggs\ntea\trice\twhole milk\n", "\\t"),
        ("whole milk::eggs\ntea::rice::whole milk\n", "::"),
        ("item1,item2,item3\nwhole milk,eggs\ntea,rice,whole milk\n", ","),
        ("order,items\n1,whole milk|eggs\n2,tea|rice|whole milk\n", "|"),
        (',items\n0,"whole milk, eggs"\n1,"tea, rice, whole milk"\n', ","),
    ],
)
def test_baskets(saved, data, separator):
    expected = [["whole milk", "eggs"], ["tea", "rice", "whole milk"]]
    assert lines_of(saved(gzip.compress(data.encode()), "a.gz"), separator=separator) == expected


def test_negative_ids_are_padding(saved, small_batches, caplog):
    walks, bare = np.array([[3, 0, -1], [0, 5, 9]] * 50), io.StringIO()
    np.savetxt(bare, walks, "%d", ",")
    frame = pd.DataFrame(walks)
    for source, separator in [
        (walks, None),
        (frame, None),
        (frame.where(frame >= 0), None),
        (pl.DataFrame(walks), None),
        (pa.table({"walk": walks.tolist()}), None),
        (saved(frame.where(frame >= 0).to_csv(), "gaps.csv"), None),
        (saved(frame.to_csv()), ","),
        (saved(bare.getvalue(), "bare.csv"), ","),
    ]:
        caplog.clear()
        assert lines_of(source, separator=separator) == [["3", "0"], ["0", "5", "9"]] * 50
        assert "negative ids skipped: 50" in caplog.text


def test_the_command_reads_a_log_and_plain_text_loads_no_table_library(saved, tmp_path):
    log = saved("user,item,time\n1,a b,10\n1,c,9\n")
    arguments = ["prepare", f"--corpus={log}", f"--out={tmp_path}/ids", "--group_by=user"]
    subprocess.run([sys.executable, "-m", "w2v_jax", *arguments, "--order_by=time"], check=True)
    assert lines_of(tmp_path / "ids") == [["c", "a b"]]
    code = "import sys, w2v_jax.data.corpus as c; c.read(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, saved("a b", "a.txt")], text=True)
    assert not {"pyarrow.parquet", "pyarrow.json", "polars"} & set(loaded.split())


def test_an_item_is_not_its_own_group():
    with pytest.raises(UserError, match="both the item and its group"):
        read(pa.table({"user": [1, 1], "item": [5, 6]}), column="item", group_by="Item")
