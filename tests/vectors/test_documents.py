import numpy as np
import pyarrow as pa
import pytest
from gensim.models import KeyedVectors
from hypothesis import given, settings
from hypothesis import strategies as st

from w2v_jax.data.tokenizer import tokenize
from w2v_jax.errors import UserError
from w2v_jax.vectors import documents
from w2v_jax.vectors.ngrams import Hashing, Ngrams
from w2v_jax.vectors.vectors import Vectors

WORDS = ["the", "cat", "don't", "город", "7", "None", "nan"]
MATRIX = np.random.default_rng(0).normal(size=(7, 4)).astype(np.float32)
VECTORS = Vectors(WORDS, MATRIX, counts=np.array([60, 20, 10, 4, 3, 2, 1]))
TEXTS = ["the cat the", None, "город xyzzy", "", "xyzzy", " 7\tcat\n"]
LISTS = [text and text.split() for text in TEXTS[:3]] + [[], ["xyzzy"], ["7", "cat"]]


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(documents, "SPLIT_AT_ONCE", 4)
    monkeypatch.setattr(documents, "ROWS_AT_ONCE", 3)


@pytest.fixture(scope="module")
def peer():
    peer = KeyedVectors(4)
    peer.add_vectors(WORDS, MATRIX)
    return peer


@pytest.mark.parametrize("unit", [True, False])
def test_rows_are_gensims_means(peer, unit):
    expected = [peer.get_mean_vector(x or ["?"], pre_normalize=unit) for x in LISTS]
    mixed = [*TEXTS[:3], (), float("nan"), [7, None, "cat"]]
    for texts in TEXTS, LISTS, mixed, iter(TEXTS), pa.array(TEXTS), pa.array(LISTS):
        rows = VECTORS.embed(texts, unit=unit)
        close(rows, expected)
        assert rows.dtype == np.float32
    assert VECTORS.embed([]).shape == (0, 4)
    assert not VECTORS.embed([None]).any() and not VECTORS.embed([[None], []]).any()


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_columns_of_data_frames(library):
    frame = pytest.importorskip(library).DataFrame({"text": TEXTS, "list": LISTS})
    for texts in frame["text"], frame["list"], frame[["text"]], frame[["text"]].to_numpy():
        close(VECTORS.embed(texts), VECTORS.embed(TEXTS))
    with pytest.raises(UserError, match="table of 2 columns"):
        VECTORS.embed(frame)


@pytest.mark.parametrize("texts", [np.array([[7, -1], [-1, -1]]), [7, None], [[7.0], [np.nan]]])
def test_documents_of_ids(texts):
    close(VECTORS.embed(texts), [VECTORS.unit[4], np.zeros(4)])


@pytest.mark.parametrize("tokenizer", ["whitespace", "words"])
@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.lists(st.sampled_from([*WORDS, "The", "Don’t", *" \n\xa0\x1c\ufeff,-"]))))
def test_strings_are_tokenized_as_in_training(peer, tokenizer, parts):
    texts = ["the", *map("".join, parts)]
    expected = [peer.get_mean_vector(tokenize(text, tokenizer) or ["?"]) for text in texts]
    close(Vectors(WORDS, MATRIX, tokenizer=tokenizer).embed(texts), expected)


def test_frequent_words_weigh_less(peer):
    zipf = 1 / np.arange(1, 8)
    for vectors, shares in (VECTORS, [0.6, 0.2]), (Vectors(WORDS, MATRIX), zipf[:2] / zipf.sum()):
        weights = 0.01 / (0.01 + np.array(shares))[[0, 1, 0]]
        close(vectors.embed(TEXTS, sif=0.01)[0], peer.get_mean_vector(LISTS[0], weights))


def test_unseen_words_count_through_their_ngrams():
    ngrams = Ngrams(Hashing(buckets=7), None, MATRIX)
    vectors = Vectors(WORDS, MATRIX, ngrams=ngrams)
    unseen = vectors["cats"] / np.linalg.norm(vectors["cats"])
    close(vectors.embed([["the", "cats", None]])[0], (vectors.unit[0] + unseen) / 2)


def test_mostly_unknown_text_is_reported(caplog):
    VECTORS.embed(TEXTS)
    assert not caplog.messages
    VECTORS.embed([" THE CAT ", None, "THE 7"])
    assert "75% of the tokens have no vector, such as 'THE'" in caplog.text


@pytest.mark.parametrize(
    "texts", ["the cat", {"a": "the"}, [{"text": "the"}], [[["the"]]], [b"the"], ["\ud800"]]
)
def test_what_is_no_list_of_documents_is_refused(texts):
    with pytest.raises(UserError):
        VECTORS.embed(texts)


@pytest.mark.parametrize("texts", [["the cat", "cat"], [["the"], ["cat"]]])
def test_mean_refuses_several_documents(texts):
    with pytest.raises(UserError, match="`embed` takes many"):
        VECTORS.mean(texts)


def test_a_basket_may_hold_an_unknown_item_with_a_space():
    basket = Vectors(["whole milk", "tea"], np.eye(2)).mean(["whole milk", "rye bread"])
    assert basket.tolist() == [1, 0]


def test_unseen_words_are_embedded_in_blocks(monkeypatch):
    monkeypatch.setattr("w2v_jax.vectors.documents.UNSEEN_BLOCK_SIZE", 3)
    random = np.random.default_rng(0)
    ngrams = Ngrams(Hashing(2, 3, 50), None, np.float32(random.normal(size=(50, 4))))
    vectors = Vectors(["w0", "w1"], random.normal(size=(2, 4)), ngrams=ngrams)
    texts = [" ".join(f"w{n}" for n in random.integers(20, size=5)) for _ in range(10)]
    np.testing.assert_allclose(vectors.embed(texts), list(map(vectors.mean, texts)), atol=1e-6)
