import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from w2v_jax.errors import UserError
from w2v_jax.vectors import geometry
from w2v_jax.vectors.vectors import Vectors

MATRIX = np.random.default_rng(0).normal(size=(40, 5))
IDS = np.arange(40) * 10
ITEMS = Vectors(IDS, MATRIX)
UNIT = MATRIX / np.linalg.norm(MATRIX, axis=1, keepdims=True)
COSINES = UNIT @ UNIT.T - 9 * np.eye(40)


def test_arrays_hold_each_ids_best_others(monkeypatch):
    monkeypatch.setattr(geometry, "SCORES_AT_ONCE", 1)
    queries, words, cosines = ITEMS.nearest(IDS, top=3)
    assert queries.tolist() == IDS.tolist() and queries.dtype == words.dtype == np.int64
    np.testing.assert_array_equal(words, IDS[np.argsort(-COSINES)[:, :3]])
    np.testing.assert_allclose(cosines, -np.sort(-COSINES)[:, :3], atol=1e-6)


def test_strings_get_strings_and_vectors_their_positions():
    assert ITEMS.nearest("30", top=1).words.tolist() == [[str(IDS[COSINES[3].argmax()])]]
    found = ITEMS.nearest(MATRIX[[4, 2]], top=1)
    assert (found.queries.tolist(), found.words.tolist()) == ([0, 1], [[40], [20]])
    assert Vectors(["007", "8"], np.eye(2)).nearest([8]).words.tolist() == [["007", None]]


def test_candidates_can_be_restricted():
    order = sorted([1, 2], key=lambda row: -COSINES[0, row])
    found = ITEMS.nearest([0, 10], among=[20, 10, 10, 999], unknown="skip")
    assert found.words.tolist() == [IDS[order].tolist(), [20, -1]]
    assert found.table()["query"].to_pylist() == [0, 0, 10]


def test_unknown_queries_are_refused_skipped_or_left_empty():
    with pytest.raises(KeyError, match="'5' is not among"):
        ITEMS.nearest([10, 5])
    assert ITEMS.nearest([5, 10], unknown="skip").queries.tolist() == [10]
    assert ITEMS.nearest([5], unknown="skip").table().num_rows == 0
    assert ITEMS.nearest(ITEMS.embed(["", "10"]), unknown="skip").queries.tolist() == [1]
    assert ITEMS.nearest(ITEMS.get([5, 10]), unknown="skip").queries.tolist() == [1]
    unknown, known = ITEMS.nearest([5, 10], top=1, unknown="empty").table().to_pylist()
    assert unknown == {"query": 5, "rank": None, "neighbour": None, "cosine": None}
    assert (known["rank"], known["neighbour"]) == (1, IDS[COSINES[1].argmax()])


@pytest.mark.parametrize("dtype", ["float64", "Int64"])
def test_the_table_joins_onto_a_frame_with_null_ids(dtype):
    pd = pytest.importorskip("pandas")
    names = pd.DataFrame({"id": IDS, "name": [f"item {n}" for n in IDS]})
    table = ITEMS.nearest(pd.Series([30, None, 10], dtype=dtype), 1, unknown="skip").table()
    assert [str(table[name].type) for name in ("query", "neighbour")] == ["int64"] * 2
    joined = table.to_pandas().merge(names, left_on="neighbour", right_on="id")
    assert joined["name"].tolist() == [f"item {IDS[COSINES[row].argmax()]}" for row in (3, 1)]


@pytest.mark.parametrize(
    "options", [{"top": 0}, {"unknown": "ignore"}, {"among": [5]}, {"among": []}]
)
def test_mistakes_are_refused(options):
    with pytest.raises(UserError):
        ITEMS.nearest([10], **options)


@pytest.mark.parametrize("count", [3, ITEMS.dim])
def test_ids_that_are_still_floats_after_their_nulls_went_are_no_vector(count):
    found = ITEMS.nearest(IDS[:count].astype(float), top=1)
    assert found.queries.tolist() == IDS[:count].tolist()
    assert found.words[:, 0].tolist() == IDS[COSINES[:count].argmax(1)].tolist()
    one_hot = ITEMS.nearest(np.eye(ITEMS.dim)[0], top=1)
    assert one_hot.words.tolist() == [[IDS[UNIT[:, 0].argmax()]]]


def test_long_ids_reach_pandas_whole_beside_an_empty_row():
    ids = [2**60 + 1, 2**60 + 2]
    table = Vectors(ids, np.eye(2)).nearest([ids[0], 5], top=1, unknown="empty").table()
    frame = table.to_pandas()
    assert frame["query"].tolist() == [ids[0], 5]
    assert frame["neighbour"].dropna().tolist() == [ids[1]]


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize(
    "make_column", [pd.Series, pl.Series, pa.array, lambda ids: pd.DataFrame({"id": ids})]
)
def test_unknown_float_ids_are_not_taken_for_a_vector(make_column, dim):
    vectors = Vectors(["1", "2", "3"], np.eye(3, dim) + 1)
    assert len(vectors.nearest(make_column([700.0, 800.0]), unknown="skip").queries) == 0
    assert vectors.nearest(make_column([1.0, 800.0]), unknown="skip").queries.tolist() == [1]
    with pytest.raises(KeyError, match="'700' is not among"):
        vectors.nearest(make_column([700.0, 800.0]))
