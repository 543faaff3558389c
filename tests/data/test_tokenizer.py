import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from w2v_jax.data.tokenizer import normalize, tokenize
from w2v_jax.errors import UserError


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('"Well," said the KING--twice.', "well said the king twice"),
        ("New_York _emphasis_ a__b", "new_york emphasis a b"),
        ("Don’t say 'tis the kings' b2b", "don't say tis the kings b2b"),
        ("Cafe\u0301 CAFÉ co\u00adoperate", "café café cooperate"),
        ("«Привет», МИР! ΛΌΓΟΣ; İstanbul", "привет мир λόγος istanbul"),
        ("हिन्दी भाषा। தமிழ், كَتَبَ؟", "हिन्दी भाषा தமிழ் كَتَبَ"),
        ("می\u200cخواهم", "می\u200cخواهم"),
        ("你好，世界。 I ❤️ it", "你好 世界 i it"),
        ("?!", ""),
    ],
)
def test_words(text, words):
    assert tokenize(text, "words") == words.split()


def test_whitespace_only_splits():
    assert tokenize("\ufeffA,\u00a0b\tC.\r\n", "whitespace") == ["A,", "b", "C."]


def test_queries_are_spelled_as_in_training():
    assert normalize("King,", "words") == "king"
    assert normalize("King,", "whitespace") == "King,"
    assert normalize("New York", "words") == "new york"


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_tokenised_text_is_left_as_it_is(text):
    words = tokenize(text, "words")
    assert tokenize(" ".join(words), "words") == words


def test_unknown_tokenizer():
    with pytest.raises(UserError, match="choose from whitespace, words"):
        tokenize("a", "bpe")
