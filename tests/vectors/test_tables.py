import csv

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import w2v_jax as w2v
from w2v_jax.errors import UserError
from w2v_jax.io import dialects, tables, text
from w2v_jax.vectors.reading import read
from w2v_jax.vectors.vectors import Vectors

WORDS = ["null", "café", "new york", "word", "007"]
MATRIX = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)


def table(header, row):
    rows = (row.format(w, *map(str, MATRIX[n]), n=n) for n, w in enumerate(WORDS))
    return "\n".join([header, *rows]).lstrip("\n")


CLEAN = table("word,0,1,2", "{},{},{},{}")


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(dialects, "BLOCK_SIZE", 150)
    monkeypatch.setattr(text, "READ_SIZE", 50)
    monkeypatch.setattr(tables, "BATCH_ROWS", 2)
    return tmp_path / "vectors"


def assert_loads(path):
    for limit in None, 3:
        vectors = read(path, limit)
        assert vectors.words == WORDS[:limit]
        np.testing.assert_array_equal(vectors.matrix, MATRIX[:limit])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        "Our vectors, 2024,,\n,,,\n" + CLEAN + "\n,,,\n",
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        table("", "{},{},{},{}"),
        table("", "{}\t{}\t{}\t{}"),
        table(",0,1,2", "{},{},{},{}"),
        table("word,0.0,1.0,2.0", "{},{},{},{}"),
        table('"V1","V2","V3"', '"{}",{},{},{}'),
        table(",Word,x,y,z", "{n},{},{},{},{}"),
        table("d2|d10|d1|token|count", "{2}|{3}|{1}|{0}|{n}"),
        table(",V1,V2,V3,remarks", "{},{},{},{},ok"),
        table("text,embedding", '{},"[{}, {}, {}]"'),
        table("word,vector", '{},"[ {} {}\n {}]"'),
    ],
)
def test_csv_as_people_save_it(path, content):
    path.write_bytes(content.encode())
    assert_loads(path)


@pytest.mark.parametrize(
    "content, fault",
    [
        (CLEAN + "\ndog,1,2", ":7: expected 4 fields, found 3"),
        (CLEAN + "\ndog,1,,3", ":7: '' is not a number"),
        (CLEAN + "\ndog,1,nan,3", ":7: a value is missing or not finite"),
        (CLEAN + "\n,1,2,3", ":7: '' is not a word"),
        (CLEAN.replace("null", '"null').replace("007", '007"'), "quote|no vectors"),
        (table("", "{1},{2},{3}"), "numbers without words"),
        (table("movieId,title,V1,V2", "{n},{},{},{}"), "any of 'movieId', 'title'"),
        (table("word,a1,a2,b1,b2", "{},{},{},{},1"), "several sets of vectors"),
        (table("word,vector", '{},"[{}, {}, {}]"') + '\ndog,"[1, 2]"', ":7: 2 values, where 3"),
    ],
)
def test_faults_in_csv_are_placed(path, content, fault):
    path.write_bytes(content.encode())
    with pytest.raises(UserError, match=fault):
        read(path)


def test_ids_that_were_written_as_floats_are_ids(path):
    path.write_text(table("item_id,x,y,z", "{n}.0,{1},{2},{3}"))
    assert read(path).words == list("01234")


def test_columns_that_are_left_out_are_named(path, caplog):
    path.write_text(table("word,V1,V2,V3,score", "{},{},{},{},0.5"), "utf-8")
    assert_loads(path)
    assert "left out 'score'" in caplog.text


def test_pandas_files_both_ways(path):
    pd = pytest.importorskip("pandas")
    wide = pd.DataFrame(MATRIX, index=WORDS)
    for frame in wide, pd.DataFrame({"token": WORDS, "embedding": list(MATRIX)}):
        frame.to_parquet(path)
        assert_loads(path)
    wide.to_csv(path)
    assert_loads(path)
    Vectors(WORDS, MATRIX).save(ours := path.with_suffix(".csv"))
    frame = pd.read_csv(ours, index_col="word", keep_default_na=False)
    assert list(frame.index) == WORDS
    np.testing.assert_array_equal(frame.to_numpy(np.float32), MATRIX)


@pytest.mark.parametrize("name", ["v.csv", "v.tsv.gz", "v.parquet"])
def test_ids_stay_ids(path, name):
    Vectors([30, 1, -2, 4, 5], MATRIX).save(path := path.with_name(name))
    read(path).save(path)
    assert read(path)[-2].tolist() == MATRIX[2].tolist()
    if name == "v.parquet":
        assert pq.read_table(path)["word"].to_pylist() == [30, 1, -2, 4, 5]


@pytest.mark.parametrize(
    "columns, fault",
    [
        ({"word": ["a", None], "vector": [[1.0], [2.0]]}, "row 2: None is not a word"),
        ({"word": ["a", "b"], "vector": [[1.0], None]}, "row 2: 0 values"),
        ({"word": ["a"], "vector": [[1.0, None]]}, "not finite"),
        ({"text": ["a"]}, "holds no vectors"),
    ],
)
def test_faults_in_parquet_are_placed(path, columns, fault):
    pq.write_table(pa.table(columns), path)
    with pytest.raises(UserError, match=fault):
        read(path)


@pytest.mark.parametrize("format", ["csv", "tsv", "parquet"])
@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(
        st.text("a1.,;|\"'=+@-[]\\é", min_size=1, max_size=5) | st.sampled_from([*WORDS, "[1, 2]"]),
        min_size=1,
        max_size=4,
        unique=True,
    ),
    st.integers(1, 3),
    st.sampled_from([MATRIX, MATRIX.round(), np.arange(15).reshape(5, 3)]),
)
def test_what_is_written_loads_back(tmp_path_factory, format, words, dim, matrix):
    path = tmp_path_factory.getbasetemp() / f"round-trip.{format}"
    (vectors := Vectors(words, matrix[: len(words), :dim])).save(path)
    loaded = read(path)
    assert loaded.words == words and loaded.matrix.tobytes() == vectors.matrix.tobytes()


@pytest.mark.parametrize("format", ["csv", "tsv", "projector"])
def test_formulas_are_escaped(path, format):
    formulas = ["=1+1", "+a", "-b", "@c", "+1", "-1-1", "＝1", "'+a", "''=e"]
    plain_words = ["-1", "-0.5", "-", "=", "'d", "'-1", "a=b"]
    words = formulas + plain_words
    Vectors(words, np.full((len(words), 2), 0.5)).save(path, format)
    if format == "projector":
        cells = (path / "metadata.tsv").read_text("utf-8").splitlines()
    else:
        with path.open(encoding="utf-8", newline="") as file:
            cells = [
                row["word"]
                for row in csv.DictReader(file, dialect="excel-tab" if format == "tsv" else "excel")
            ]
        assert w2v.load(path).words == words
    assert cells == [f"'{word}" for word in formulas] + plain_words


def test_word_with_semicolon_round_trips(path):
    Vectors(["1;"], [[0]]).save(path, "csv")
    assert w2v.load(path).words == ["1;"]


def test_apostrophes_in_0_3_0_exports_are_read_unchanged(path):
    path.write_text("word,0,1\n'=1+1,0.5,1\n'+a,0.5,2\n+a,0.5,3\n'@c,0.5,4\n")
    assert w2v.load(path).words == ["=1+1", "'+a", "+a", "'@c"]


@pytest.mark.parametrize("name", ["sales.csv", "sales.parquet"])
def test_someone_elses_table_is_not_replaced(path, name):
    path = path.with_name(name)
    if name.endswith("csv"):
        path.write_text("shop,may,june\nnorth,0.5,1.5\nsouth,2.5,3.5\n")
    else:
        pq.write_table(pa.table({"shop": ["north"], "may": [0.5]}), path)
    with pytest.raises(UserError, match="is not a vector file"):
        Vectors(WORDS, MATRIX).save(path)


def test_a_row_of_totals_is_left_out_but_the_word_total_is_not(path, caplog):
    path.write_text(CLEAN + "\nTotal,{:.2f},{:.2f},{:.2f}\n".format(*MATRIX.sum(0)), "utf-8")
    assert_loads(path)
    assert "'Total', which sums the others" in caplog.text
    path.write_text(CLEAN + "\nTotal,0.5,0.25,-1\n", "utf-8")
    assert read(path)["Total"].tolist() == [0.5, 0.25, -1]
