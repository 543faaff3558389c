import itertools

import numpy as np
import pytest

import w2v_jax as w2v
from w2v_jax import scoring
from w2v_jax.analysis.evaluation import completion

SMALL = {"dim": 12, "hidden": 12, "window": 2, "epochs": 6, "devices": 1, "learning_rate": 0.05}
CASES = [("ngram", None), ("onehot", None), ("nnlm", "ns"), ("nnlm", "hs"), ("rnnlm", "softmax")]


@pytest.fixture(scope="module", params=CASES, ids=str)
def folder(request, text, tmp_path_factory):
    (model, loss), folder = request.param, tmp_path_factory.mktemp("run")
    w2v.train(
        text,
        folder,
        model=model,
        loss=loss,
        **SMALL | ({"learning_rate": 0.5} if model == "onehot" else {}),
    )
    return folder


@pytest.fixture
def challenge(tmp_path):
    """Ten questions in which the right word is the one between its neighbours."""
    paths = tmp_path / "questions.txt", tmp_path / "answers.txt"
    form = "<s> W{} w{} w{} , w{} w{} </s> \r\n".format
    wrong = [
        [form(n, n + 2, (n + 4 + k) % 30, n + 6, n + 8) for k in (12, 0, 17)] for n in range(10)
    ]
    paths[0].write_text("".join(itertools.chain(*wrong)))
    paths[1].write_text("".join(three[1] for three in wrong))
    return paths


def test_the_next_token_has_probabilities_that_sum_to_one(folder):
    model = w2v.load_scorer(folder)
    after = [model.log_probs([["w1", "w3", word]])[2] for word in model.vocabulary.words]
    assert np.exp(after).sum() == pytest.approx(1, abs=1e-4)


def test_perplexity_scores_each_token_and_line_end_once(folder, lines, monkeypatch):
    model, sample = w2v.load_scorer(folder), [*lines[:30], ["w1", "never-seen"]]
    each, result = model.log_probs(sample), model.perplexity(sample)
    assert (len(each), result["tokens"], result["unknown"]) == (333, 333, 1)
    assert result["value"] == pytest.approx(np.exp(-each.mean()), rel=1e-5)
    assert result["value"] < 15  # of 32 words, a good model hesitates among about 5
    monkeypatch.setattr(scoring, "SCORES_AT_ONCE", 1)
    np.testing.assert_allclose(model.log_probs(sample), each, atol=1e-4)


def test_a_sentence_scores_the_same_alone_and_among_others(folder, lines):
    model = w2v.load_scorer(folder)
    alone = [model.log_probs([line]).sum() for line in lines[:3]]
    np.testing.assert_allclose(
        model.score([" ".join(line) for line in lines[:3]]), alone, rtol=1e-4
    )


def test_language_models_complete_sentences(folder, challenge):
    result = w2v.evaluate(folder, completion=challenge)
    assert result == {"completion": {"accuracy": 1, "covered": 10, "total": 10, "coverage": 1}}


def test_skipgram_completes_sentences_but_has_no_perplexity(text, tmp_path, challenge):
    w2v.train(text, tmp_path / "run", dim=12, window=2, sample=0, devices=1, center=False)
    assert w2v.evaluate(tmp_path / "run", completion=challenge)["completion"]["accuracy"] == 1
    vectors = w2v.load(tmp_path / "run")
    odds = np.exp(vectors.outputs @ vectors["w4"]) * vectors.counts**0.75
    expected = np.log(odds / odds.sum())[[vectors.row("w2"), vectors.row("w9")]].sum()
    found = w2v.load_scorer(tmp_path / "run").context_log_probs(["w4"], [["w2", "?", "w9"]])
    assert found == pytest.approx([expected], rel=1e-4)
    with pytest.raises(w2v.UserError, match="no perplexity"):
        w2v.evaluate(tmp_path / "run", perplexity=text)


def test_ties_earn_no_more_than_chance_and_mismatched_files_are_refused(challenge):
    questions = completion.read(*challenge)
    np.testing.assert_allclose(completion.credit(np.ones((10, 3)), questions), 1 / 3)
    with pytest.raises(w2v.UserError, match="QUESTIONS,ANSWERS"):
        completion.read(*challenge[::-1])
    challenge[1].write_text("other words\n" * 10)
    with pytest.raises(w2v.UserError, match="answer 1 "):
        completion.read(*challenge)


def test_what_a_model_cannot_do_is_said(text, tmp_path):
    w2v.train(text, tmp_path / "ranking", model="ranking", epochs=1, devices=1)
    with pytest.raises(w2v.UserError, match="ranking model gives text no probability"):
        w2v.evaluate(tmp_path / "ranking", perplexity=text)
    trained = w2v.train(text, tmp_path / "ngram", model="ngram")
    assert w2v.load(tmp_path / "ngram").perplexity(text) == trained.perplexity(text)
    with pytest.raises(w2v.UserError, match="no word vectors"):
        w2v.evaluate(tmp_path / "ngram")
    with pytest.raises(w2v.UserError, match="vectors alone"):
        w2v.evaluate(w2v.load(tmp_path / "ranking"), perplexity=text)
