import numpy as np
import pytest
from gensim.models import KeyedVectors

from w2v_jax.analysis.evaluation.similarity import BUNDLED, cosines, read_pairs, score
from w2v_jax.errors import UserError
from w2v_jax.vectors.vectors import Vectors

CLEAN = "tiger\tcat\t7.35\nbook\tpaper\t7\nnull\tzero\t-0.5\n"
PAIRS = [("tiger", "cat", 7.35), ("book", "paper", 7), ("null", "zero", -0.5)]


@pytest.mark.parametrize("name, total", [("wordsim353", 353), ("simlex999", 999)])
def test_scores_agree_with_gensim(name, total):
    words = sorted({word.lower() for pair in read_pairs(BUNDLED[name]) for word in pair[:2]})[50:]
    words = [word.title() for word in words[::4]] + words
    vectors = Vectors(words, np.random.default_rng(0).normal(size=(len(words), 8)))
    peer = KeyedVectors(8)
    peer.add_vectors(words, vectors.matrix)
    pearson, spearman, missing = peer.evaluate_word_pairs(str(BUNDLED[name]))
    result = score(vectors, BUNDLED[name])
    assert result["spearman"] == pytest.approx(spearman[0], abs=1e-4)
    assert result["pearson"] == pytest.approx(pearson[0], abs=1e-6)
    assert (result["coverage"], result["total"]) == (pytest.approx(1 - missing / 100), total)


def test_too_little_coverage_gives_no_score(saved):
    vectors = Vectors(["TIGER", "cat"], [[1, 0], [3, 4]])
    np.testing.assert_allclose(cosines(vectors, PAIRS), [0.6, np.nan, np.nan], rtol=1e-6)
    result = score(vectors, saved(CLEAN))
    assert (result["spearman"], result["pearson"], result["covered"]) == (None, None, 1)
    assert score(Vectors(["other"], [[1.0]]), saved(CLEAN))["spearman"] is None


def table(header, row):
    return "\n".join([header, *(row.format(*pair, n=n) for n, pair in enumerate(PAIRS))])


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff# scored, by 2 people\r\n\r\n" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\t", ";").replace(".", ","),
        CLEAN.replace("\t", "  ").replace(".", ","),
        table("Word 1 Word 2 Human (mean)", "{} {} {}"),
        table("Our test,,\n,,\nWord 1,Word 2,Human (mean)", '"{}", "{}", {}'),
        table(",word1,word2,similarity", "{n},{},{},{}"),
        table("score,first,second", "{2},{0},{1}"),
        table("word1\tword2\tPOS\tSimLex999\tconc(w1)\tSimAssoc333", "{}\t{}\tN\t{}\t4.5\t1"),
        table("", "{}\t{}\tV\t{}\tsynonyms"),
        table("word1,word2,sd,score,note", "{},{},,{},").replace("7.35,", "7.35,big cats"),
        table("\tword1\tword2\tscore\tnote", "{n}7\t{}\t{}\t{}\t").replace("35\t", "35\tok"),
        table("Word 1,Word 2,Human (mean),1,2", "{},{},{},5,6"),
        table(",word1,word2,similarity", "{n},{},{},{}") + "\n3,,,\n",
        table("0,1,2", "{},{},{}"),
        table("", "{}\t{}\tN\t{}\tNONE").replace("7\tNONE", "7"),
        table("", "{}\t{}\tN\t{}\tNONE").replace("35\tNONE", "35"),
    ],
)
def test_files_as_people_save_them(saved, content):
    assert read_pairs(saved(content)) == PAIRS


def test_accents_match_however_they_are_composed():
    vectors = Vectors(["cafe\u0301", "th\u00e9"], [[1, 0], [3, 4]])
    assert cosines(vectors, [("CAF\u00c9", "the\u0301", 1)]) == pytest.approx([0.6])


def test_words_may_be_ids(saved):
    assert read_pairs(saved("0,17,0.5\n1,4,1\n")) == [("0", "17", 0.5), ("1", "4", 1)]


def test_a_skipped_first_row_is_reported(saved, caplog):
    assert read_pairs(saved("love\tsex\n" + CLEAN)) == PAIRS
    assert ":1: took 'love sex' for a title" in caplog.text


@pytest.mark.parametrize(
    "content, fault",
    [
        ("", "no scored pairs"),
        (CLEAN + "old\tnew\n", ":4: expected 3 fields, found 2"),
        (CLEAN + "old\tnew\tn/a\n", ":4: 'n/a' is not a number"),
        ("old\tnew\tNaN\n" + CLEAN, ":1: 'NaN' is not a number"),
        ("word1,word2,score\nold,new,\n" + CLEAN.replace("\t", ","), ":2: '' is not a number"),
        ("word1,word2,score,sd\na,b,1,2\nc,d,,3\ne,f,4,\n", ":3: '' is not a number"),
        ("word1,word2,score,POS\na,b,1,N\nc,,2,N\n", ":3: a word is empty"),
        ("tiger,cat,7,35\nbook,paper,7,46\n", "cannot tell which is the score"),
    ],
)
def test_faults_are_placed(saved, content, fault):
    with pytest.raises(UserError, match=fault):
        read_pairs(saved(content))
