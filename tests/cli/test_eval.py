import json
import re
from pathlib import Path

import numpy as np
import pytest

from w2v_jax.analysis.evaluation.evaluate import evaluate
from w2v_jax.cli.main import main
from w2v_jax.loading import load
from w2v_jax.vectors.ngrams import Hashing, Ngrams
from w2v_jax.vectors.vectors import Vectors


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model").write_text("man 1 0 0\nwoman 0 1 0\nking 3 0 4\nqueen 0 3 4\nsoup 0 0 -1\n")
    Path("questions").write_text("man woman king queen\nman woman king soup\nman men king kings\n")
    Path("pairs").write_text("king,queen,9\nman,woman,5\nking,soup,1\nking,rook,6\n")


def scores(capsys, *flags):
    main(["eval", "model", "--json", *flags])
    return json.loads(capsys.readouterr().out)


def test_by_default_the_bundled_tests_run(capsys):
    result = scores(capsys)
    assert result == evaluate("model")
    assert result["analogies"]["accuracy"] == 1
    assert result["analogies"]["sections"]["family"]["covered"] == 2
    assert list(result["similarity"]) == ["wordsim353", "simlex999"]


def test_the_table_gives_no_score_without_coverage(capsys):
    main(["eval", "model"])
    rows = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert rows[0].startswith("analogies, top 5 words")
    assert {"family 100.00% 2 506 0.4%", "syntactic no score 0 10,675 0.0%"} <= set(rows)


def test_only_the_named_tests_run(capsys):
    result = scores(capsys, "--analogies=questions")
    assert list(result) == ["analogies"]
    assert [result["analogies"][key] for key in ("accuracy", "covered", "total")] == [0.5, 2, 3]
    result = scores(capsys, "--similarity=pairs", "--similarity=simlex999")
    assert list(result) == ["similarity"]
    assert result["similarity"]["pairs"]["spearman"] == pytest.approx(1)
    assert result["similarity"]["simlex999"]["total"] == 999


@pytest.mark.parametrize("flag", ["--restrict_vocab=4", "--limit=4"])
def test_a_smaller_vocabulary_is_used_and_reported(capsys, flag):
    result = scores(capsys, "--analogies=questions", flag)["analogies"]
    assert (result["restrict_vocab"], result["covered"], result["accuracy"]) == (4, 1, 1)


@pytest.mark.parametrize("flag", ["--analogies=missing", "--restrict_vocab=-1", "--limit=0"])
def test_mistakes_get_one_line(flag):
    with pytest.raises(SystemExit, match=r"^w2v: .*; .*$"):
        main(["eval", "model", flag])


def test_columns_line_up_after_wide_characters(capsys):
    Path("questions").write_text(
        ": 家族\nman woman king queen\n: kin2\nman woman king queen", "utf-8"
    )
    main(["eval", "model", "--analogies=questions"])
    _, wide, narrow, _ = capsys.readouterr().out.splitlines()
    assert (
        wide.replace("家族", "kin2")
        == narrow
        == "  kin2" + " " * 19 + "100.00%        1   1    100.0%"
    )


def test_uncovered_items_count_if_asked(capsys):
    result = scores(capsys, "--analogies=questions", "--similarity=pairs", "--uncovered")
    analogies, pairs = result["analogies"], result["similarity"]["pairs"]
    assert [analogies[key] for key in ("accuracy", "scored", "covered")] == [1 / 3, 3, 2]
    assert (pairs["scored"], pairs["covered"]) == (4, 3)
    assert pairs["pearson"] == pytest.approx(np.corrcoef([9, 5, 1, 6], [0.64, 0, -0.8, 0])[0, 1])
    main(["eval", "model", "--similarity=pairs", "--uncovered"])
    assert "Uncovered analogies and pairs are scored too" in capsys.readouterr().out


def test_ngrams_stand_in_for_uncovered_words(capsys):
    vectors = load("model")
    Path("model").unlink()
    used = np.unique(Hashing()(["kings"])[0])
    ngrams = Ngrams(Hashing(), used, np.tile(vectors["king"], (len(used), 1)))
    Vectors(vectors, vectors.matrix, ngrams=ngrams).save("model", "npz")
    Path("questions").write_text("man woman Kings queen\nman woman rooks queen\n")
    Path("pairs").write_text("KINGS,queen,6.4\nman,woman,0\nkings,soup,-8\n")
    flags = "--analogies=questions", "--similarity=pairs"
    assert "give --uncovered" in scores(capsys, *flags)["similarity"]["pairs"]["why"]
    result = scores(capsys, *flags, "--uncovered")
    assert (result["analogies"]["accuracy"], result["analogies"]["covered"]) == (0.5, 0)
    assert result["similarity"]["pairs"]["pearson"] == pytest.approx(1)


@pytest.mark.parametrize(
    "spelling, flags, why",
    [
        ("/c/en/{}", [], "has 'man' as '/c/en/man'"),
        ("{}_NOUN", [], "has 'man' as 'man_NOUN'"),
        ("x{}", [], "lacks 7 of the test's 7 words, such as 'man'.* begin 'xman'"),
        ("{}", ["--restrict_vocab=2"], "past the model's first 2; give --restrict_vocab=0"),
    ],
)
def test_a_test_that_covers_nothing_says_why(capsys, spelling, flags, why):
    vectors = load("model")
    Path("model").unlink()
    Vectors(list(map(spelling.format, vectors)), vectors.matrix).save("model")
    main(["eval", "model", "--analogies=questions", *flags])
    assert re.search(why, capsys.readouterr().out.splitlines()[-1])
