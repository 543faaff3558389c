"""Vectors split a string as their training text was split, wherever they were stored."""

import numpy as np
import pandas as pd
import pytest

import w2v_jax as w2v

BASKET = "whole w1, whole w2 ,unknown item"


@pytest.fixture(scope="module")
def baskets(lines):
    return pd.Series([",".join(f"whole {word}" for word in line) for line in lines])


def check_basket_embedding(vectors):
    expected = vectors.unit[vectors.rows(["whole w1", "whole w2"])].mean(0)
    np.testing.assert_allclose(vectors.embed([BASKET])[0], expected, atol=1e-6)
    np.testing.assert_allclose(vectors.mean(BASKET), expected, atol=1e-6)


def test_separator_survives_runs_checkpoints_and_exports(baskets, tmp_path):
    run = tmp_path / "run"
    vectors = w2v.train(baskets, run, separator=",", dim=8, epochs=1)
    check_basket_embedding(vectors)
    check_basket_embedding(vectors.first(30))
    check_basket_embedding(w2v.load(run))
    check_basket_embedding(w2v.load(f"{run}@{w2v.Run(run).steps()[0]}"))
    for name in "vectors.npz", "vectors.fasttext", "vectors.parquet":
        vectors.save(tmp_path / name)
        check_basket_embedding(w2v.load(tmp_path / name))
    assert w2v.train(baskets, init_from=run, epochs=1).words == vectors.words


def test_separator_survives_a_prepared_corpus(baskets, tmp_path):
    w2v.prepare(baskets, tmp_path / "corpus", separator=",")
    w2v.train(tmp_path / "corpus", tmp_path / "run", dim=8, epochs=1)
    check_basket_embedding(w2v.load(tmp_path / "run"))


def test_items_of_a_log_are_not_split_by_an_inherited_separator():
    start = w2v.Vectors(["eggs"], np.ones((1, 4)), separator=",")
    log = pd.DataFrame({"user": [1, 1, 2, 2] * 5, "item": ["tea, green", "eggs"] * 10})
    assert w2v.train(log, init_from=start, group_by="user").words == ["eggs", "tea, green"]


def test_embedder_trains_on_separated_items(baskets):
    embedder = w2v.Embedder(settings={"separator": ",", "dim": 8, "epochs": 1})
    assert embedder.fit_transform(baskets).any(axis=1).all()
    check_basket_embedding(embedder.vectors_)


def test_language_model_scores_separated_items(baskets):
    model = w2v.train(baskets, model="ngram", window=2, separator=",")
    assert model.score(["whole w1,whole w2"]) == model.score([["whole w1", "whole w2"]])
    assert model.perplexity(baskets[:50])["unknown"] == 0


def test_fasttext_export_keeps_the_tokenizer(lines, tmp_path):
    from gensim.models.fasttext import load_facebook_model

    settings = {"subwords": True, "min_n": 2, "buckets": 500, "dim": 8, "epochs": 1}
    vectors = w2v.train(lines, tokenizer="words", **settings)
    vectors.save(path := tmp_path / "vectors.bin")
    text = ["W1, w2 (W33)."]
    np.testing.assert_allclose(w2v.load(path).embed(text), vectors.embed(text), atol=1e-5)
    np.testing.assert_allclose(load_facebook_model(path).wv["w33"], vectors["w33"], atol=1e-5)
