"""Files in the layouts in which logs, graphs and vectors are published."""

import logging
import struct
import uuid

import fsspec
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse

import w2v_jax as w2v
from w2v_jax.cli.main import main
from w2v_jax.data.corpus import read

LOG = {"column": "item", "group_by": "user", "order_by": "time"}
MATRIX = np.float32([[-0.41, 0.22, 0.93], [0.18, -0.67, 0.35], [0.76, 0.04, -0.59]])


def get_edges(edges, **options):
    """Returns the pairs of nodes that walks step between."""
    walks = w2v.walks(edges, per_node=30, length=2, **options)
    return {"-".join(walk if options.get("directed") else sorted(walk)) for walk in walks}


def format_rows(template, keys):
    return "".join(template.format(k, *map(str, MATRIX[n]), n=n) + "\n" for n, k in enumerate(keys))


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("user,item,time\nZo\u00eb,a,1\nZoe\u0308,b,2\n", LOG, ["a b"]),
        ("user,item,time\nNA,a,1\nann,x,1\nNULL,c,1\nann,y,NA\n", LOG, ["x"]),
        ("user,item,time\n1,7.0,1\n1.0,NA,2\n1,1e+05,3\n", LOG, ["7 100000"]),
        ("user,item,time\nu,b,2019/10/1 9:05\nu,a,2019/9/30 10:05\n", LOG, ["a b"]),
        ("user,item,time\nu,b,10:05\nu,a,9:05\n", LOG, ["a b"]),
        (
            "1::20::4::1002\n1::10::5::1001\n",
            {"column": 2, "group_by": 1, "order_by": 4},
            ["10 20"],
        ),
        ('id,text\n1,"a \\"b\\" c"\n2,"d, e"\n', {"column": "text"}, ['a "b" c', "d, e"]),
        ("label,text\npos,a b\nneg,c d\n", {"column": 2}, ["a b", "c d"]),
        ("id\ttext\n1\ta b\t\n2\tc d\n", {"column": "text"}, ["a b", "c d"]),
        ("x" * 70_000 + ",text\n1,a b\n", {"column": "text"}, ["a b"]),
        ("id,text\n1," + "a " * 40_000, {}, [" ".join("a" * 40_000)]),
        ('a|"|b|c|"|d\ne|f\n', {"separator": "|"}, ['a " b c " d', "e f"]),
        (
            "Sales in May\nmilk,eggs\ntea\nmilk,tea\n",
            {"separator": ","},
            ["milk eggs", "tea", "milk tea"],
        ),
        ("Sales, May\n\nmilk,eggs\nmilk,tea\n", {"separator": ","}, ["milk eggs", "milk tea"]),
        ("tea\nmilk,eggs\nmilk,tea\n", {"separator": ","}, ["tea", "milk eggs", "milk tea"]),
        ("caviar\nmilk,eggs\n", {"separator": ",", "skip_lines": 0}, ["caviar", "milk eggs"]),
        ("label,text\n1,a\n", {"column": 2, "header": False}, ["text", "a"]),
        ("x\ny\n1^a,b\n", {"column": 2, "delimiter": "^", "skip_lines": 2}, ["a,b"]),
        ("0,1,2\n118,120,119\n104,109,\n", {}, ["118 120 119", "104 109"]),
        ("0,1,2\nmilk,eggs,\ntea,milk,jam\n", {"separator": ","}, ["milk eggs", "tea milk jam"]),
        ("1,A|B|C\n2,D|E|F\n", {"column": 2, "separator": "|"}, ["A B C", "D E F"]),
        ("id\ttext\n" + "1\ta\n" * 300 + '2\t"b" c', {"quoting": "none"}, [*"a" * 300, '"b" c']),
        ("a,b\nc,d\n", {"input_format": "text"}, ["a,b", "c,d"]),
    ],
    ids=lambda value: str(value)[:24],
)
def test_corpus_files(saved, content, options, expected):
    assert list(map(" ".join, read(saved(content, "a.csv"), **options))) == expected


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("user,item,time\n1,5,1\n1,8.85012E+12,2\n", LOG, ":3: .* rounded to scientific notation"),
        ("user,item,time\n1,a,2024-01-31\n1,b,1/2/2024\n", LOG, ":3: cannot order by '1/2/2024'"),
        ("id,text,note\n1,a,\n2,b, c,\n", {"column": "text"}, ":3: expected 3 fields, found 4"),
        (
            "".join(f"{n % 7}\t{n}\t4\t{9 * 10**8 + n}\n" for n in range(20)),
            {},
            "--column.*--group_by",
        ),
        ("1::20::4\n" * 5, {}, "delimited by '::'"),
        ("ann,tea\nbo,rice\n", {"column": 2, "group_by": 1}, "--header or --noheader"),
        ('a,b\na,"b\nc,d",e\n', {"separator": ","}, ":2: an item spans lines"),
        (b"ORC\n\x01", {}, "an ORC file"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_rejected_corpus_files(saved, content, options, message):
    with pytest.raises(w2v.UserError, match=message):
        read(saved(content), **options)


def test_unsegmented_text_is_rejected():
    random, words = np.random.default_rng(0), ["ราคา", "ชอบ", "อร่อย", "กิน", "ข้าว", "ร้าน"]
    lines = [["".join(random.choice(words, 8)), "ดีมาก", "ครับ"] for _ in range(50)]
    with pytest.raises(w2v.UserError, match="segment the text"):
        w2v.train(lines)


def test_command_prints_the_specification_once(saved, tmp_path, caplog):
    for name in "1.csv", "2.csv":
        saved("Reviews\nid;text\n1;a b\n", name)
    with caplog.at_level(logging.INFO):
        main(["prepare", f"--corpus={tmp_path}/*.csv", f"--out={tmp_path}/ids"])
    assert "1.csv: read as table --delimiter=';' --skip_lines=1 --header; columns" in caplog.text


@pytest.mark.parametrize(
    "groups",
    [
        [uuid.UUID(int=1), uuid.UUID(int=2), uuid.UUID(int=1)],
        pd.PeriodIndex(["2024-01", "2024-02", "2024-01"], freq="M"),
        pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-01"]),
        [0.5, 1.0, 0.5],
        [7, "x", 7.0],
    ],
)
def test_group_columns_of_any_type(groups, tmp_path):
    frame = pd.DataFrame({"user": groups, "item": ["a", "b", "c"], "unused": [1, "x", {}]})
    assert list(read(frame, column="item", group_by="user")) == [["a", "c"], ["b"]]


def test_unusual_arrow_and_polars_types():
    frame = pl.DataFrame({"source": ["a b"], "target": pl.Series([2**100], dtype=pl.Int128)})
    assert list(read(frame, column="source")) == [["a", "b"]]
    assert list(read(frame, column="target", group_by="source")) == [[str(2**100)]]
    assert list(read(pa.array([["a", "b"], ["c"]], pa.list_view(pa.string())))) == [
        ["a", "b"],
        ["c"],
    ]
    edges = pd.DataFrame({"source": [1, 2], "target": [2, 3], "note": [1, "x"]})
    assert get_edges(edges, weighted=False) == {"1-2", "2-3"}


def test_partitioned_directory(tmp_path):
    for user, items in (
        ("u%201", ["b", "a"]),
        ("u2", ["y", "x"]),
        ("__HIVE_DEFAULT_PARTITION__", "pq"),
    ):
        (directory := tmp_path / f"user={user}").mkdir()
        parquet.write_table(pa.table({"item": list(items), "time": [2, 1]}), directory / "part-0")
    (tmp_path / "_committed_1").write_text('{"added": []}')
    assert list(read(tmp_path, **LOG)) == [["a", "b"], ["x", "y"]]


def test_url_listing_is_not_cached(monkeypatch):
    class CachingFileSystem(fsspec.get_filesystem_class("memory")):
        protocol, store, pseudo_dirs = "caching", {}, [""]

        @classmethod
        def _strip_protocol(cls, path):
            return super()._strip_protocol(path.removeprefix("caching://"))

        def ls(self, path, detail=True, **options):
            return self.dircache.setdefault(path, super().ls(path, detail, **options))

        find = fsspec.AbstractFileSystem.find

        def invalidate_cache(self, path=None):
            self.dircache.clear()

    fsspec.register_implementation("caching", CachingFileSystem, clobber=True)
    for count in 1, 2:
        fsspec.filesystem("caching").pipe(f"/books/{count}.txt", b"a b")
        assert read("caching://books").lines == count


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("userId,movieId\n1,2\n2,2\n", {"bipartite": True}, "movie:2-user:1 movie:2-user:2"),
        ("user,item\n1,2\n2,3\n", {"bipartite": False}, "1-2 2-3"),
        ("1 2 {}\n2 3 {'weight': 2}\n", {}, "1-2 2-3"),
        ("item1,item2\n1,2\n2,3\n", {}, "1-2 2-3"),
        ("user,friend\n1,2\n2,3\n", {}, "1-2 2-3"),
        ("% bip unweighted\n% 2 2 1\n1 1 \n2 1 \n", {}, "source:1-target:1 source:2-target:1"),
        ("source,target\nZo\u00eb,a\nZoe\u0308,b\n", {}, "Zo\u00eb-a Zo\u00eb-b"),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n", {}, "1-2 2-3"),
        (
            "%%MatrixMarket matrix coordinate real general\n1 2 2\n1 1 .5\n1 2 2\n",
            {},
            "source:1-target:1 source:1-target:2",
        ),
        ('{"source": 1, "target": 2}\n', {}, "1-2"),
    ],
)
def test_edge_files(saved, content, options, expected):
    assert get_edges(saved(content), **options) == set(expected.split())


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (
            "user,item,rating\n1,2,5\n2,1,3\n",
            {"columns": "user,item,rating"},
            "--bipartite.*--nobip",
        ),
        ("uid,iid\n5,5\n7,9\n", {}, "--bipartite"),
        ("user_id,anime_id\n5,5\n7,9\n", {}, "--bipartite"),
        (",b,n\nx,y,1\ny,z,2\n", {}, "--weighted"),
        ("source,weight\na,1.5\nb,2.5\n", {}, "no target column"),
        ("a,1.5\nb,2.5\n", {}, "no target column"),
        ("1 2 3 4\n2 1 3\n3 1 2\n4 1\n", {}, "adjacency list"),
        ("*Vertices 2\n1 a\n2 b\n", {}, "Pajek"),
    ],
)
def test_rejected_edge_files(saved, content, options, message):
    with pytest.raises(w2v.UserError, match=message):
        w2v.walks(saved(content), **options)


def test_networkx_graphs_and_sparse_matrices():
    graph = nx.karate_club_graph()
    graph.add_edge(3, 3, weight=5)
    expected = w2v.walks(graph.edges(data="weight"), weighted=True).fingerprint
    assert w2v.walks(graph).fingerprint == expected
    assert w2v.walks(nx.to_scipy_sparse_array(graph)).fingerprint == expected
    directed = nx.DiGraph([("a", "b")])
    directed.add_node("c")
    assert set(map(tuple, w2v.walks(directed))) == {("a", "b"), ("b",), ("c",)}
    assert get_edges(sparse.coo_matrix([[0, 1], [0, 0]]), directed=True) == {"0-1", "1"}


@pytest.mark.parametrize(
    "content",
    [
        format_rows("{}:{} {} {}", [17, 5, 230]),
        format_rows("{n}\t{}\t{},{},{}", [17, 5, 230]),
        format_rows('"{}" {} {} {}', [17, 5, 230]),
        '"V1" "V2" "V3"\n' + format_rows('"{}" {} {} {}', [17, 5, 230]),
        format_rows('{{"id": {}, "vector": [{}, {}, {}]}}', [17, 5, 230]),
    ],
)
def test_vector_files(saved, content):
    vectors = w2v.load(saved(content))
    assert vectors.words == ["17", "5", "230"]
    np.testing.assert_array_equal(vectors.matrix, MATRIX)


def test_first_row_of_a_vector_table(saved):
    assert w2v.load(saved("\t0\t1\nthe\t0.1\t0.2\n")).words == ["the"]
    with pytest.raises(w2v.UserError, match=":1: 'NA' is not a number"):
        w2v.load(saved("the,NA,NA\nof,0.3,0.4\nto,0.5,0.6\n"))


def test_spark_model_directory(tmp_path):
    (tmp_path / "metadata").mkdir(), (tmp_path / "data").mkdir()
    (tmp_path / "metadata" / "part-00000").write_text('{"class": "Word2VecModel"}')
    structs = [{"type": 1, "size": None, "indices": None, "values": row} for row in MATRIX.tolist()]
    table = pa.table({"word": ["oak", "elm", "ash"], "vector": structs})
    parquet.write_table(table[:2], tmp_path / "data" / "part-00000.snappy.parquet")
    parquet.write_table(table[2:], tmp_path / "data" / "part-00001.snappy.parquet")
    (tmp_path / "data" / "_SUCCESS").touch()
    for path in tmp_path, tmp_path / "data":
        assert w2v.load(path).words == ["oak", "elm", "ash"]
        np.testing.assert_array_equal(w2v.load(path).matrix, MATRIX)


def test_floret_model_is_named(saved):
    header = struct.pack("<15id", 793712314, 12, 6, 5, 1, 5, 5, 1, 2, 1, 200, 3, 4, 2, 2, 1e-4)
    with pytest.raises(w2v.UserError, match="floret"):
        w2v.load(saved(header))
