import collections

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import w2v_jax as w2v
from w2v_jax.data.corpus import read
from w2v_jax.data.vocabulary import Vocabulary
from w2v_jax.errors import UserError


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text("abcdefgé"), st.integers(1, 3), st.none() | st.integers(1, 9))
def test_agrees_with_counter(text, min_count, max_vocab):
    tokens = [*text, *"zzz"]
    common = collections.Counter(tokens).most_common(max_vocab)
    vocabulary = Vocabulary.of(read([tokens]), min_count, max_vocab)
    assert list(zip(vocabulary.words, vocabulary.counts, strict=True)) == [
        (word, count) for word, count in common if count >= min_count
    ]


def test_lookup_in_another_corpus():
    vocabulary = Vocabulary.of(read([["a", "b", "b"]]))
    assert vocabulary.index == {"b": 0, "a": 1}
    assert vocabulary.lookup(read([["a", "new", "b"]]), unknown=-2).tolist() == [1, -2, 0]


def test_no_word_left():
    corpus = read([["a", "b", "b"]])
    with pytest.raises(UserError, match=r"--min_count=5.*count of 2"):
        Vocabulary.of(corpus, min_count=5)
    with pytest.raises(UserError, match="--max_vocab=0"):
        Vocabulary.of(corpus, max_vocab=0)


def test_text_that_would_nearly_all_be_dropped_is_refused():
    unsegmented = [[f"天气很好我们喜欢学校{n}"] for n in range(100)] + [["第一", "章"]] * 5
    for use in (w2v.train, w2v.Windows):
        with pytest.raises(UserError, match=r"rarer than --min_count.*segment"):
            use(unsegmented)
    assert len(w2v.Windows(unsegmented, min_count=1).vocabulary) == 102
