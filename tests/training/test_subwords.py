import itertools

import jax
import numpy as np
import pytest
from gensim.models.fasttext import ft_ngram_hashes, load_facebook_vectors

import w2v_jax as w2v
from w2v_jax.models import subwords
from w2v_jax.models.subwords import Spill
from w2v_jax.vectors.ngrams import Hashing

STEMS, ENDINGS = ["walk", "jump", "ход", "食べ", "paint", "cook"], ["", "s", "ed", "ing"]
WORDS = [stem + ending for stem in STEMS for ending in ENDINGS]
SMALL = {"dim": 8, "epochs": 2, "sample": 0, "batch_size": 128, "progress": False}
SMALL |= {"subwords": True, "buckets": 5000, "chunk_size": 512}


@pytest.fixture(scope="module")
def forms():
    """Each line holds forms of one stem."""
    random = np.random.default_rng(0)
    return [[stem + e for e in random.choice(ENDINGS, 8)] for stem in random.choice(STEMS, 600)]


def skipgram_pairs(count):
    random = np.random.default_rng(1)
    words = random.integers(len(WORDS), size=count)
    near, noise = words // 4 * 4 + random.integers(4, size=count), random.permutation(words)
    return zip(words, near, noise, strict=True)


def move(hidden, outputs, near, noise):
    """Of a word's vector, by negative sampling. The outputs are updated in place."""
    rows = outputs[[near, noise]]
    slopes = 0.05 * ([1, 0] - 1 / (1 + np.exp(-rows @ hidden)))
    np.add.at(outputs, [near, noise], np.outer(slopes, hidden))
    return slopes @ rows


def test_deferring_the_spill_approaches_fasttexts_update_as_it_gets_more_frequent():
    hashing, random = Hashing(3, 5, 200), np.random.default_rng(0)
    rows_of = [[200 + n, *ft_ngram_hashes(word, *hashing)] for n, word in enumerate(WORDS)]
    rows, first_outputs = random.normal(size=(224, 4)), random.normal(size=(24, 4))
    start, outputs = np.array([rows[own].mean(0) for own in rows_of]), first_outputs.copy()
    for word, *others in skipgram_pairs(512):  # fastText: each of a word's rows takes its move
        np.add.at(rows, rows_of[word], move(rows[rows_of[word]].mean(0), outputs, *others))
    expected = np.array([rows[own].mean(0) for own in rows_of])

    errors, call = [], jax.jit(Spill.__call__)
    for every in (256, 32, 4, 1):
        spill = Spill.of(WORDS, hashing, np.full(24, every / 24), parts=2)
        table, before, outputs = start.copy(), start.copy(), first_outputs.copy()
        for number, (word, *others) in enumerate(skipgram_pairs(512), 1):
            table[word] += move(table[word], outputs, *others)
            if number % every == 0:
                table += np.asarray(call(spill, table - before))
                before = table.copy()
        errors.append(np.linalg.norm(table - expected) / np.linalg.norm(expected - start))
    assert all(later < earlier / 2 for earlier, later in itertools.pairwise(errors))
    assert errors[-1] < 1e-3


def test_an_ngram_of_many_settled_words_moves_them_no_further_than_a_few_would():
    def spilled(count):
        words = [chr(0x4E00 + n) + "ing" for n in range(count)]
        spill = Spill.of(words, Hashing(4, 4, 10**9), np.full(count, 1000))
        return np.asarray(spill(np.ones((count, 1), np.float32)))

    assert spilled(500).max() == pytest.approx(spilled(subwords.FULL_WORDS).max(), abs=1e-3)
    assert spilled(1).max() == 0  # a word that shares nothing moves as in word2vec


@pytest.mark.parametrize(
    "settings",
    [{"model": "cbow", "loss": "hs"}, {"loss": "softmax", "learning_rate": 0.05}],
    ids=str,
)
def test_an_unseen_form_lies_with_its_stem(forms, settings):
    vectors = w2v.train(forms, **SMALL | settings)
    for stem in STEMS:
        assert stem + "er" not in vectors
        assert vectors.most_similar(stem + "er", top=1)[0][0].startswith(stem)


@pytest.mark.parametrize(
    "spread", [{"tables": "sharded"}, {"tables": "copied"}, {"replicas": 4}], ids=str
)
def test_the_devices_do_not_change_the_result(forms, spread):
    alone = w2v.train(forms, **SMALL, replicas=spread.get("replicas"), devices=1)
    shared = w2v.train(forms, **SMALL | spread, devices=2)
    np.testing.assert_allclose(shared[[*WORDS, "walker"]], alone[[*WORDS, "walker"]], atol=1e-3)


def test_a_run_resumes_and_keeps_its_ngrams(forms, tmp_path, interrupt):
    asked = ["walker", "ходить", "walks"]
    expected = w2v.train(forms, **SMALL)[asked]
    with interrupt(12):
        w2v.train(forms, tmp_path / "run", **SMALL)
    np.testing.assert_array_equal(w2v.train(forms, tmp_path / "run", **SMALL)[asked], expected)
    run = w2v.Run(tmp_path / "run")
    assert [run.settings[name] for name in Hashing._fields] == [3, 6, 5000]
    for name in run.path, f"{run}@{run.steps()[-1]}":
        np.testing.assert_array_equal(w2v.load(name)[asked], expected)

    w2v.load(run.path).save(tmp_path / "model.bin", format="fasttext")
    theirs = load_facebook_vectors(str(tmp_path / "model.bin"))
    np.testing.assert_allclose(theirs[asked], expected, atol=1e-5)


def test_a_fasttext_model_is_continued_and_its_new_words_start_from_its_ngrams(forms, tmp_path):
    w2v.train(forms, **SMALL, min_n=2).save(path := tmp_path / "old.bin", format="fasttext")
    old, text = w2v.load(path), [["walker", "cooker", "walks"]] * 50
    new = w2v.train(text, init_from=path, freeze=True, learning_rate=1e-9, progress=False)
    assert new.ngrams.hashing == Hashing(2, 6, 5000)
    np.testing.assert_array_equal(new[old.words], old.matrix)
    np.testing.assert_allclose(new["walker"], old["walker"], atol=1 / 8)  # the random first values
    assert new.most_similar("painter", top=1)[0][0].startswith("paint")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_n": 2}, "--min_n needs --subwords"),
        ({"subwords": True, "min_n": 7}, "above --max_n=6"),
        ({"subwords": True, "model": "nnlm"}, "--subwords has no meaning"),
    ],
)
def test_refusals(forms, settings, message):
    with pytest.raises(w2v.UserError, match=message):
        w2v.train(forms, **settings)


def test_words_too_short_for_any_ngram_train_as_plain_words():
    vectors = w2v.train([list("abcd")] * 100, **SMALL, min_n=5)
    assert np.isfinite(vectors.matrix).all() and vectors.ngrams.matrix.shape == (0, 8)
