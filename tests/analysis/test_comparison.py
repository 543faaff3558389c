import collections
import itertools
import json
import lzma
from pathlib import Path

import numpy as np
import pytest
from gensim.models import Word2Vec

import w2v_jax
from w2v_jax.analysis.comparison.compare import compare
from w2v_jax.analysis.evaluation import analogies, similarity
from w2v_jax.data.tokenizer import tokenize
from w2v_jax.errors import UserError
from w2v_jax.vectors.vectors import Vectors

DEMO = Path(w2v_jax.__file__).parent / "data" / "bundled" / "demo.txt.xz"


@pytest.fixture(scope="module")
def swapped():
    """Models of real text before and after 20 pairs of words trade places, and those words."""
    with lzma.open(DEMO, "rt", encoding="utf-8") as file:
        tokens = tokenize(file.read(3_000_000), "words")
    ranked = [word for word, _ in collections.Counter(tokens).most_common(900)]
    words = np.random.default_rng(0).choice(ranked[300:], 40, replace=False).tolist()
    swap = dict(zip(words, words[20:] + words[:20], strict=True))

    def train(tokens, seed):
        lines = [tokens[i : i + 1000] for i in range(0, len(tokens), 1000)]
        model = Word2Vec(lines, vector_size=32, epochs=3, alpha=0.075, workers=1, seed=seed).wv
        return Vectors(model.index_to_key, model.vectors, counts=model.expandos["count"])

    return train(tokens, 1), train([swap.get(word, word) for word in tokens], 2), set(words)


def noisy(seed, moved=(), dim=20, size=3000):
    """One space, with noise that grows as words get rarer and, for `moved` words, a real shift."""
    truth, shifts = np.random.default_rng(0).normal(size=(2, size, dim))
    counts = 10**6 // np.arange(1, size + 1)
    matrix = (
        truth + np.random.default_rng(seed).normal(size=truth.shape) * 12 / counts[:, None] ** 0.5
    )
    matrix[list(moved)] += 1.5 * shifts[list(moved)]
    return Vectors([f"w{i}" for i in range(size)], matrix, counts=counts)


@pytest.mark.parametrize("counts", [True, False])
def test_swapped_words_are_found(swapped, counts):
    *models, words = swapped
    models = models if counts else [Vectors(model.words, model.matrix) for model in models]
    found = compare(*models).most_changed
    assert len(found) == 50
    assert len(words & {change.word for change in found}) >= 36
    for model, neighbours in zip(models, (found[0].before, found[0].after), strict=True):
        assert neighbours == [word for word, _ in model.most_similar(found[0].word)]


def test_a_rotated_copy_shows_no_change(swapped):
    model = swapped[0]
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(32, 32)))[0]
    copy = Vectors(model.words, model.matrix @ turn)
    untouched = copy.matrix.copy()
    result = compare(model, copy, names=["old", "new"])
    assert {change.distance for change in result.most_changed} == {0}
    assert result.spaces[0].similarity == pytest.approx(1)
    assert result.spaces[0].neighbour_overlap == pytest.approx(1, abs=1e-3)
    assert not any(test.winner for test in result.scores.values())
    assert "No word moved" in str(result)
    np.testing.assert_array_equal(result.aligned["old"].matrix, model.matrix)
    np.testing.assert_allclose(result.aligned["new"].matrix, model.matrix, atol=1e-3)
    np.testing.assert_array_equal(copy.matrix, untouched)


def test_scores_use_only_what_every_model_covers(swapped):
    full, small = swapped[0], swapped[1].first(2000)
    result = compare(full, small, names=["full", "small"])
    questions = analogies.read_questions()
    asked = [q for q in questions if all(word.lower() in small for word in q[1:])]
    right = [full.analogy(*map(str.lower, q[1:4]), top=1)[0][0] == q.d.lower() for q in asked]
    test = result.scores["analogies"]
    assert (test.covered, test.total) == (len(asked), len(questions))
    assert test.scores["full"].value == pytest.approx(np.mean(right))
    assert sum(relation.covered for relation in result.relations.values()) == len(asked)
    alone = similarity.score(small, similarity.BUNDLED["simlex999"])
    assert result.scores["simlex999"].scores["small"].value == pytest.approx(alone["spearman"])


def test_frequent_words_that_moved_outrank_rare_words_that_moved_further_by_chance():
    result = compare(noisy(1), noisy(2, moved=range(50, 150, 10)), control=noisy(3))
    top, rest = result.most_changed[:10], result.most_changed[10:]
    assert {change.word for change in top} == {f"w{i}" for i in range(50, 150, 10)}
    assert max(change.distance for change in rest) > max(change.distance for change in top)
    assert [change.beyond_noise for change in result.most_changed] == [True] * 10 + [False] * 40


def test_another_seed_stays_within_noise():
    result = compare(noisy(4), noisy(5), control=noisy(6))
    assert {change.beyond_noise for change in result.most_changed} == {False}


def test_a_seed_judges_no_move_between_corpora_but_another_sample_does():
    first, last, control = noisy(1), noisy(2, moved=[50]), noisy(3)
    last.counts = last.counts + 1
    result = compare(first, last, control=control)
    assert {change.beyond_noise for change in result.most_changed} == {None}
    assert "w2v changes" in str(result)
    control.counts = control.counts - 1
    changes = compare(first, last, control=control).most_changed
    assert [change.word for change in changes if change.beyond_noise] == ["w50"]


def test_several_models_of_different_sizes():
    a, b = noisy(1, size=300), noisy(2, size=300).first(200)
    wide = Vectors(a.words, np.pad(a.matrix, [(0, 0), (4, 0)]))
    result = compare(a, b, wide, names="abc", top=1000)
    found = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert found["settings"] == {
        "vocabulary": {"a": 300, "b": 200, "c": 300},
        "dim": {"a": 20, "b": 20, "c": 24},
    }
    pairs = [(space["a"], space["b"], space["shared_words"]) for space in found["spaces"]]
    assert pairs == [("a", "b", 200), ("a", "c", 300), ("b", "c", 200)]
    assert len(found["most_changed"]) == 300
    assert found["scores"]["analogies"] == {
        "covered": 0,
        "total": 19544,
        "scores": {},
        "winner": None,
    }
    for x, y in itertools.combinations(result.aligned.values(), 2):
        assert x["w0"] == pytest.approx(y["w0"], abs=0.2)


def test_control_characters_do_not_reach_the_terminal():
    a, b = noisy(1, size=30), noisy(2, size=30)
    words = ["\x1b[2J", *a.words[1:]]
    text = str(compare(Vectors(words, a.matrix), Vectors(words, b.matrix)))
    assert "\x1b" not in text and r"\x1b[2J" in text


A, B = noisy(1, size=30), noisy(2, size=30)


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ((), {}, "two models or more"),
        ((A,), {}, "two models or more"),
        ((A, B.matrix), {}, "cannot be of the type ndarray"),
        ((A, Vectors("xyz", np.eye(3))), {}, "share 0 words"),
        ((A, Vectors(A.words, A.matrix * np.nan)), {}, "model 2 holds NaN"),
        ((A, B), {"control": A}, "another seed"),
        ((A, B), {"names": ["x", "x"]}, "all different"),
        ((A, B), {"top": 0}, "at least one"),
    ],
)
def test_mistakes_are_named(models, options, message):
    with pytest.raises(UserError, match=message):
        compare(*models, **options)
