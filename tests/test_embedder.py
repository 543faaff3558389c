import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from w2v_jax.embedder import Embedder
from w2v_jax.errors import UserError
from w2v_jax.vectors.vectors import Vectors

WORDS = ["the", "good", "fine", "bad", "poor"]
USEFUL = Vectors(WORDS, [[0, 1], [1, 0], [1, 0.1], [-1, 0], [-1, 0.1]])
USELESS = Vectors(WORDS, np.ones((5, 3)))
TEXTS = ["the good", "the bad", "fine", "poor the"] * 4
LABELS = [1, 0] * 8


def test_a_grid_search_finds_the_better_model(tmp_path):
    USEFUL.save(path := tmp_path / "useful.txt")
    grid = {"embedder__model": [USELESS, path], "embedder__sif": [None, 0.01]}
    pipeline = make_pipeline(Embedder(), LogisticRegression())
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(TEXTS, LABELS)
    assert (search.best_params_["embedder__model"], search.best_score_) == (path, 1)
    path.unlink()
    assert pickle.loads(pickle.dumps(search)).predict(["fine good", "bad"]).tolist() == [1, 0]


def test_a_column_of_a_frame_becomes_named_columns():
    frame = pytest.importorskip("pandas").DataFrame({"text": ["good", None]}, index=[7, 3])
    for column in "text", ["text"]:
        step = make_column_transformer((Embedder(USEFUL), column)).set_output(transform="pandas")
        rows = step.fit_transform(frame)
        assert rows["embedder__embedder0"].to_dict() == {7: 1, 3: 0}


def test_without_a_model_it_trains_on_its_documents(lines):
    texts = [None, *(" ".join(line).upper() + "." for line in lines)]
    embedder = Embedder(settings={"dim": 6, "epochs": 1, "tokenizer": "words", "devices": 1})
    rows = embedder.fit_transform(iter(texts))
    assert sorted(embedder.vectors_) == sorted({word for line in lines for word in line})
    np.testing.assert_allclose(rows[:2], [np.zeros(6), embedder.vectors_.mean(lines[0])], atol=1e-6)


def test_a_clone_shares_the_model_and_is_not_fitted():
    twin = clone(Embedder(USEFUL, sif=0.1).fit(TEXTS))
    assert twin.model is USEFUL and twin.sif == 0.1
    with pytest.raises(NotFittedError):
        twin.transform(TEXTS)


def test_settings_are_not_ignored_beside_a_model():
    with pytest.raises(UserError, match="init_from"):
        Embedder(USEFUL, settings={"dim": 6}).fit(TEXTS)
