import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from hypothesis import given, settings
from hypothesis import strategies as st

from w2v_jax.errors import UserError
from w2v_jax.vectors import geometry
from w2v_jax.vectors.vectors import Vectors


@pytest.fixture(scope="module")
def peer():
    return KeyedVectors.load_word2vec_format(datapath("word2vec_pre_kv_c"))


@pytest.fixture(scope="module")
def vectors(peer):
    return Vectors(peer.index_to_key, peer.vectors)


def assert_same_ranking(ours, theirs):
    assert [word for word, _ in ours] == [word for word, _ in theirs]
    assert [s for _, s in ours] == pytest.approx([s for _, s in theirs], abs=1e-5)


@pytest.mark.filterwarnings("ignore:Call to deprecated")
def test_queries_agree_with_gensim(vectors, peer):
    assert_same_ranking(vectors.most_similar("war"), peer.most_similar("war"))
    assert_same_ranking(vectors.most_similar(vectors["war"]), peer.most_similar(peer["war"]))
    assert_same_ranking(vectors.most_similar([], "war"), peer.most_similar(negative="war"))
    query = {"positive": ["his", "she"], "negative": ["he"]}
    assert_same_ranking(vectors.most_similar(**query), peer.most_similar(**query))
    assert_same_ranking(vectors.analogy("he", "his", "she"), peer.most_similar(**query))
    multiplied = vectors.analogy("he", "his", "she", method="mul")
    assert_same_ranking(multiplied, peer.most_similar_cosmul(**query))
    assert vectors.similarity("war", "the") == pytest.approx(peer.similarity("war", "the"), 1e-5)
    words = ["war", "police", "government", "cricket"]
    assert vectors.odd_one_out(words) == peer.doesnt_match(words)
    np.testing.assert_allclose(
        vectors.mean("the war  xyzzy"), peer.get_mean_vector(["the", "war"]), atol=1e-6
    )


def test_a_batch_over_several_blocks_agrees_with_gensim(vectors, peer, monkeypatch):
    monkeypatch.setattr(geometry, "SCORES_AT_ONCE", 1)
    words = vectors.words[:40]
    rankings = vectors.neighbours(words, ["war"] * 40, top=3)
    for word, ranking in zip(words, rankings, strict=True):
        assert_same_ranking(ranking, peer.most_similar(word, "war", topn=3))
    assert vectors.neighbours([]) == []


def test_a_relation_is_the_mean_of_its_examples(vectors, peer):
    weighted = [("his", 0.5), ("their", 0.5), ("he", -0.5), ("they", -0.5), ("she", 1.0)]
    ours = vectors.analogy(["he", "they"], ["his", "their"], "she")
    assert_same_ranking(ours, peer.most_similar(weighted))


def test_an_integer_is_an_id_and_never_a_row():
    items = Vectors([7, 0, 42], [[1, 0], [0, 1], [1, 1]])
    assert items[0].tolist() == items[np.int64(0)].tolist() == items["0"].tolist() == [0, 1]
    assert items[np.array([42, 7])].tolist() == [[1, 1], [1, 0]]
    assert 42 in items and 1 not in items and list(items) == ["7", "0", "42"]
    assert [word for word, _ in items.most_similar(np.array([7, 0]))] == ["42"]
    with pytest.raises(KeyError):
        items[1]


def test_queries_follow_a_new_matrix():
    vectors = Vectors("ab", [[3, 4], [1, 0]])
    assert vectors.most_similar("b") == [("a", pytest.approx(vectors.unit[0, 0]))]
    vectors.matrix *= np.float32([4, 1.25])
    assert vectors.most_similar("b") == [("a", pytest.approx(12 / 13))]
    assert vectors.unit[0] == pytest.approx([12 / 13, 5 / 13])


def test_queries_are_spelled_as_in_training():
    folded = Vectors(["king", "don't", "<unk>"], np.eye(3), tokenizer="words")
    assert folded[["KING,", "Don’t", "<unk>"]].tolist() == np.eye(3).tolist()
    assert folded.mean("“King!” Don't.").tolist() == [0.5, 0.5, 0]
    assert "KING" not in Vectors(["king"], [[1.0]])


@pytest.mark.parametrize("typed, meant", [("goverment", "government"), ("WAR", "war")])
def test_an_unknown_word_gets_suggestions(vectors, typed, meant):
    with pytest.raises(UserError, match=f"^'{typed}' is not .* did you mean '{meant}'"):
        vectors.most_similar(typed)


@pytest.mark.parametrize(
    "typed, meant",
    [("tea_cup", "/c/en/tea_cup"), ("Tea cup", "/c/en/tea_cup"), ("город", "город_NOUN")],
)
def test_keys_with_a_prefix_or_a_part_of_speech_are_suggested(typed, meant):
    with pytest.raises(UserError, match=f"did you mean '{meant}'"):
        Vectors(["/c/en/tea_cups", "/c/en/tea_cup", "город_NOUN"], np.eye(3))[typed]


def test_a_word_is_found_in_a_model_that_holds_its_accent_apart():
    assert Vectors(["cafe\u0301"], [[1.0]])["caf\u00e9"] == 1


def test_get_and_rows_allow_unknown_words():
    vectors = Vectors(["a", "7", "None"], [[1, 2], [3, 4], [5, 6]])
    assert vectors.get("a").tolist() == [1, 2]
    assert vectors.get("b") is None and vectors.get("b", 0) == 0
    np.testing.assert_array_equal(vectors.get([7, "b", None]), [[3, 4], *[[np.nan] * 2] * 2])
    assert vectors.get(iter(["b", "a"]), 0).tolist() == [[0, 0], [1, 2]]
    assert vectors.rows(["b", 7, 7.0, None]).tolist() == [-1, 1, 1, -1]
    assert vectors[[]].shape == (0, 2)


def test_a_list_of_floats_is_a_vector(vectors):
    war = vectors["war"]
    assert vectors.most_similar(war.tolist()) == vectors.most_similar(war)
    assert vectors.most_similar([war.tolist(), "the"]) == vectors.most_similar([war, "the"])
    assert vectors.neighbours([war.tolist()] * 2) == vectors.neighbours(np.stack([war] * 2))
    assert Vectors("ab", np.eye(2)).most_similar([0, 0.5], top=1) == [("b", 1)]


def test_changing_a_looked_up_vector_leaves_the_model_alone():
    vectors = Vectors(["a"], [[1.0]])
    vectors["a"][0] = 5
    assert vectors.matrix[0, 0] == 1


def test_a_zero_vector_has_cosine_zero():
    vectors = Vectors(["a", "pad", "b"], [[1, 0], [0, 0], [-2, 0]])
    assert vectors.most_similar("a") == [("pad", 0), ("b", -1)]


def test_classes_recover_planted_clusters():
    planted = np.arange(200) % 5
    matrix = np.eye(8)[planted] + np.random.default_rng(0).normal(0, 0.02, (200, 8))
    classes = Vectors(range(200), matrix).classes(5)
    assert len(set(zip(planted, classes.values(), strict=True))) == len(set(classes.values())) == 5


@pytest.mark.parametrize(
    "mistake",
    [
        lambda v: v.most_similar([]),
        lambda v: v.most_similar("war", top=0),
        lambda v: v.most_similar(np.ones(3)),
        lambda v: v.neighbours(["war", "the"], ["he"]),
        lambda v: v.analogy(["he", "they"], "his", "she"),
        lambda v: v.analogy("he", "his", "she", method="sub"),
        lambda v: v.odd_one_out("he she"),
        lambda v: v.mean("xyzzy"),
        lambda v: v.classes(0),
        lambda v: v.first(0),
        lambda v: Vectors(["one"], v.matrix),
    ],
)
def test_mistakes_are_refused(vectors, mistake):
    with pytest.raises(UserError):
        mistake(vectors)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 5), min_size=1), st.integers(1, 20))
def test_highest_is_the_start_of_a_stable_sort(scores, count):
    expected = sorted(range(len(scores)), key=lambda i: -scores[i])[:count]
    assert geometry.highest(np.array(scores), count).tolist() == expected
