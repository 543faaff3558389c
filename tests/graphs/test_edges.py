import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from w2v_jax import UserError
from w2v_jax.graphs.edges import read_edges
from w2v_jax.io.options import InputOptions

PAIRS = [("1", "2"), ("2", "3"), ("3", "1")]
TRIPLES = [("1", "2", 0.5), ("2", "3", 2.0), ("3", "1", 1.0)]
NAMES = [("ann", "bo"), ("bo", "cy")]
TABLE = {"weight": [0.5, 2, 1], "Target": [2, 3, 1], "Source": ["1", "2", "3"]}


@pytest.fixture
def rows(tmp_path):
    def read(source, weighted=None, columns=None, header=None, **options):
        if isinstance(source, str):
            (tmp_path / "edges.txt").write_bytes(source.encode())
            source = tmp_path / "edges.txt"
        input_options = InputOptions(header=header)
        names, ends, weights, _ = read_edges(source, input_options, columns, weighted, **options)
        columns = [names.take(end).to_pylist() for end in ends]
        return list(zip(*columns, *([] if weights is None else [weights]), strict=True))

    return read


@pytest.mark.parametrize(
    "text, settings, expected",
    [
        ("1 2\n2 3\n3 1", {}, PAIRS),
        ("# Directed graph\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n#4\t5\n3\t1\n", {}, PAIRS),
        ("% sym unweighted\n%3 3 3\n  1   2 \n\n2\t3\n3 1\n", {}, PAIRS),
        ("\ufeffa,b\r\n1,2\r\n2,3\r\n,\r\n3,1\r\n", {}, PAIRS),
        ("1, 2\r2, 3\r3, 1\r", {}, PAIRS),
        ("My graph,,\n\na,b,\n1,2,\n2,3,\na,b,\n3,1,\n", {}, PAIRS),
        (",a,b\n0,1,2.0\n1,2,3.0\n2,3,1.0\n", {}, PAIRS),
        ("1 2 {}\n2 3 {}\n3 1 {}\n", {}, PAIRS),
        ("1 2 99\n2 3 98\n3 1 97\n", {"weighted": False}, PAIRS),
        ("x|1|2\ny|2|3\nz|3|1\n", {"columns": [2, 3], "header": False}, PAIRS),
        ("3 3\n1 2\n2 3\n3 1\n", {"header": True}, PAIRS),
        ("1 2 .5 7\n2 3 2e0 8\n3 1 1 9\n", {"weighted": True}, TRIPLES),
        ("1 2 0,5\n2 3 2\n3 1 1,0\n", {"weighted": True}, TRIPLES),
        ("a;b;Weight\n1;2;0,5\n2;3;2\n3;1;1\n", {}, TRIPLES),
        ("Id,Target,Source,Weight\n0,2,1,.5\n1,3,2,2\n2,1,3,1\n", {}, TRIPLES),
        ("t,u,v,n\n9,1,2,.5\n9,2,3,2\n9,3,1,1\n", {"columns": ["u", "v", "n"]}, TRIPLES),
        (
            "1 2 {'weight': 0.5}\n2 3 {'a': 1, 'weight': 2}\n3 1 {'weight': 1, 'b': 2}\n",
            {},
            TRIPLES,
        ),
        ("1 2 {'weight': 4}\n2 3 {'weight': 1}\n3 1 {'weight': 2}\n", {"weighted": False}, PAIRS),
        ("T,U,V\n9,1,2\n9,2,3\n9,3,1\n", {"columns": "u,v"}, PAIRS),
        ('from,to,note\n1,2,"two\nlines"\n2,3,5" nail\n3,1,"a"\n', {}, PAIRS),
        ("ann bo\nbo cy\n", {}, NAMES),
        ("#from_id\tto_id\nann\tbo\nbo\tcy\n", {}, NAMES),
        ("who,whom\nann,bo\nbo,cy\n", {"header": True}, NAMES),
        ('"Li, A", "NA"\nNA,New York\n', {}, [("Li, A", "NA"), ("NA", "New York")]),
        ("#ai #ml\n#ml #py\n", {}, [("#ai", "#ml"), ("#ml", "#py")]),
        ("007 7\n7 1.10\n1.1 7\n", {}, [("007", "7"), ("7", "1.10"), ("1.1", "7")]),
    ],
)
def test_text_as_people_save_it(text, settings, expected, rows):
    assert rows(text, **settings) == expected


@pytest.mark.parametrize(
    "source, message",
    [
        ("who,whom\nann,bo\nbo,cy\n", "'who', 'whom', may be a header"),
        ("word,next\nword,of\nof,next\n", "may be a header"),
        ("root,9\n1,2\n2,3\n", "may be a header"),
        ("0,1\nann,bo\nbo,cy\n", "may be a header"),
        ("3 3\n1 2\n2 3\n3 1\n", "may be a header"),
        ("1 2 1700000000\n2 3 1700000001\n", "--weighted if the third"),
        ("source,target,year\n1,2,1999\n", "surely the weight; give --weighted if it is 'year'"),
        ("a b\n#b c\nb d\n", "comment or an edge"),
        ("1 2\n2 3 4\n", "edges.txt:2: expected 2 fields, found 3"),
        ("1,2\n2,\n3,1\n", "edges.txt:2: '' is not a node"),
        ("1,2\n2,NA\n3,1\n", "edges.txt:2: 'NA' is not a node"),
        ('a,b\nb,"c\nc,d\nd,e"\n', "quotes"),
        ('source,target,note\n1,2,"a\n2,3,b\n', "edges.txt:2: stray quote"),
        ('from,to,note\n0,1,a\n1,2,"a\n2,3,"b"\n3,1,c\n', "edges.txt:3: stray quote"),
        ("a,b,weight\n1,2,-1\n", "negative"),
        ("a;b;weight\n1;2;1,234\n", "'1,234'"),
        ("a,b,weight\n1,2,0\n", "no edges"),
        ('[{"source": 1, "target": 2}]\n', "JSON"),
        ("1\n2\n", "no target column"),
        ("# nothing\n", "no edges"),
        ("source,target\n", "no edges"),
        ([], "no edges"),
        (["ab", "cd"], "not a row"),
        ([(1, 2), (2, None)], "row 2: None is not a node"),
        ([(1, 2, {})], "dictionaries"),
        ([((0, 0), (0, 1))], "neither text nor an integer"),
        (np.arange(20).reshape(2, 10), "transpose"),
        (np.array([[1, 2.5]]), "exact integer"),
        (np.array([[1, 2**24 + 1]], np.float32), "exact integer"),
        ({"ann": ["bo", "cy"], "bo": ["ann", "cy"]}, "nodes to their neighbours"),
        ({1: [2], 3: [4]}, "nodes to their neighbours"),
        (",u,v,t\n0,1,2,9\n", r"3 columns \('u', 'v', 't'\)"),
        ({"a": [1, 2, 3], "b": [1, 2]}, "differ in length"),
    ],
)
def test_what_is_unclear_or_wrong_is_named(source, message, rows):
    with pytest.raises(UserError, match=message):
        rows(source)


def test_a_header_that_is_just_like_an_edge_is_pointed_out(rows, caplog):
    assert rows("0,1\n1,2\n") == [("0", "1"), ("1", "2")]
    assert "--header" in caplog.text


def test_tables_arrays_and_lists(rows):
    numbers = np.array(TRIPLES, float)
    assert rows(TABLE) == rows(pa.table(TABLE)) == rows(numbers, weighted=True) == TRIPLES
    assert rows(numbers[:, :2].astype(np.uint8)) == rows(np.array(PAIRS)) == PAIRS
    assert rows(iter([(1, "2"), (2.0, 3), (np.int8(3), 1)])) == PAIRS
    assert rows([["source", "target"], *NAMES]) == NAMES
    assert rows({"from": ["to"], "to": ["from"], "shape": [b"\xff"]}, False) == [("to", "from")]
    assert rows([("a", "b"), ("c", "d")]) == [("a", "b"), ("c", "d")]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_data_frames(library, rows):
    frame = pytest.importorskip(library).DataFrame(TABLE)
    if library == "pandas":
        frame = frame.astype({"Source": "category"}).set_axis([7, 1, 4])
    assert rows(frame) == TRIPLES


def test_other_files(rows, tmp_path):
    pq.write_table(pa.table(TABLE), tmp_path / "edges.parquet")
    np.savetxt(tmp_path / "floats.txt", np.array(TRIPLES, float))
    assert rows(tmp_path / "edges.parquet") == rows(tmp_path / "floats.txt", True) == TRIPLES
    feather.write_feather(pa.table(TABLE), tmp_path / "edges.feather")
    assert rows(tmp_path / "edges.feather") == TRIPLES
    pq.write_table(pa.table(TABLE | {"note": ["7 8"] * 3}), tmp_path / "part-0", row_group_size=2)
    (tmp_path / "part-0.gz").write_bytes(gzip.compress((tmp_path / "part-0").read_bytes()))
    assert rows(tmp_path / "part-0") == rows(tmp_path / "part-0.gz") == TRIPLES
    (parts := tmp_path / "parts").mkdir()
    (parts / "a.csv.gz").write_bytes(gzip.compress(b"src,dst\n1,2\n2,3\n"))
    (parts / "b.csv").write_text("dst,src\n1,3\n")
    (parts / "_SUCCESS").write_text('{"committer": "magic"}')
    assert rows(parts) == PAIRS
