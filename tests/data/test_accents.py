import shutil

import numpy as np
import pytest

import w2v_jax as w2v
from w2v_jax.data import merging
from w2v_jax.data.corpus import read
from w2v_jax.data.vocabulary import Vocabulary

ONE, TWO = "caf\u00e9", "cafe\u0301"
SETTINGS = {"dim": 8, "epochs": 2, "devices": 1, "progress": False}


def test_composed_and_decomposed_accents_are_one_word(tmp_path):
    (tmp_path / "a.txt").write_text(f"un {TWO} noir\nun {ONE}\n", "utf-8")
    corpus = read(tmp_path / "a.txt")
    assert (corpus.words.to_pylist(), corpus.counts.tolist()) == (["un", ONE, "noir"], [2, 2, 1])
    assert corpus.fingerprint == read([["un", ONE, "noir"], ["un", ONE]]).fingerprint


def test_a_run_that_holds_both_answers_for_each_and_resumes(lines, tmp_path):
    names = {"w1": ONE, "w2": TWO, "w3": "the\u0301"}
    lines = [[names.get(word, word) for word in line] for line in lines]
    with pytest.MonkeyPatch.context() as patch:  # as release 0.2.0 read text
        patch.setattr(merging, "compose_strings", lambda words: words)
        stored = w2v.train(lines, tmp_path / "run", **SETTINGS)
        w2v.prepare(lines, tmp_path / "ids")

    vectors = w2v.load(tmp_path / "run")
    for word in names.values():
        np.testing.assert_array_equal(vectors[word], stored.matrix[stored.words.index(word)])
    assert TWO in w2v.prepare(lines, tmp_path / "ids").words.to_pylist()

    run = w2v.Run(tmp_path / "run")
    (tmp_path / "run" / "summary.json").unlink()
    shutil.rmtree(run.checkpoint(run.steps()[-1]))
    resumed = w2v.train(lines, tmp_path / "run", **SETTINGS)
    np.testing.assert_array_equal(resumed.matrix, stored.matrix)


def test_a_decomposed_word_of_a_stored_vocabulary_is_found_in_new_text():
    vocabulary = Vocabulary(["the\u0301", TWO, ONE], np.array([9, 8, 7]))
    assert vocabulary.lookup(read([["the\u0301", TWO, "x"]]), -1).tolist() == [0, 2, -1]
    assert [vocabulary.get(word, -1) for word in ("the\u0301", TWO, ONE)] == [0, 1, 2]
