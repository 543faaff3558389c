import collections
import itertools
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from w2v_jax.data import phrases as module
from w2v_jax.data.corpus import prepare, read
from w2v_jax.data.phrases import phrases
from w2v_jax.errors import UserError

CITY = [["new", "york", "times", str(n)] for n in range(20)]


def naive(lines, min_count, threshold):
    words = collections.Counter(word for line in lines for word in line)
    pairs = collections.Counter(pair for line in lines for pair in itertools.pairwise(line))
    scores = {
        f"{a}_{b}": score
        for (a, b), n in pairs.items()
        if (score := (n - min_count) / words[a] / words[b] * words.total()) > threshold
    }
    text = ""
    for line in lines:
        rest, joined = list(line), []
        while rest:
            size = 2 if "_".join(rest[:2]) in scores else 1
            joined.append("_".join(rest[:size]))
            del rest[:size]
        text += " ".join(joined) + "\n"
    return scores, text


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    lines=st.lists(st.text("aabcdé", min_size=1, max_size=15).map(list), min_size=1, max_size=8),
    min_count=st.integers(0, 2),
    threshold=st.sampled_from([0, 0.3, 0.9, 2.1]),
    sizes=st.tuples(st.integers(1, 20), st.integers(1, 40)),
)
def test_agrees_with_a_naive_loop(tmp_path_factory, lines, min_count, threshold, sizes):
    out = tmp_path_factory.getbasetemp() / "phrases.txt"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "CHUNK", sizes[0])
        patch.setattr(module, "BUCKET", sizes[1])
        found = phrases(iter(lines), out, min_count=min_count, threshold=threshold, overwrite=True)
    assert (found, out.read_bytes().decode()) == naive(lines, min_count, threshold)
    assert list(found.values()) == sorted(found.values(), reverse=True)


def test_agrees_with_gensim_on_real_text(tmp_path):
    from gensim.models.phrases import Phrases
    from gensim.test.utils import datapath

    source = datapath("lee_background.cor")
    lines = [line.split() for line in Path(source).read_text().splitlines()]

    def score(worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count):
        return (bigram_count - min_count) / worda_count / wordb_count * corpus_word_count

    model = Phrases(lines, min_count=5, threshold=100)
    model.scoring = score
    assert "New_York" in phrases(source, tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_text() == "".join(" ".join(model[x]) + "\n" for x in lines)


@pytest.mark.parametrize("name", ["a.txt", "a.gz", "a.bz2", "a.xz", "a.zst", "a.zip"])
def test_a_second_pass_makes_longer_phrases(tmp_path, name):
    phrases(CITY, tmp_path / name, threshold=2)
    found = phrases(tmp_path / name, tmp_path / "b.txt", threshold=2, tokenizer="words")
    assert list(found) == ["new_york_times"]


def test_never_replaces_its_corpus(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("a  b")
    for source in (path, tmp_path, f"{tmp_path}/*.txt", iter([path]), path.as_uri()):
        with pytest.raises(UserError, match="part of the input"):
            phrases(source, path)
    assert path.read_text() == "a  b"
    prepare(CITY, tmp_path / "ids")
    with pytest.raises(UserError, match="prepared corpus"):
        phrases(read(tmp_path / "ids"), tmp_path / "ids" / "words.arrow")


def test_bad_input_writes_nothing(tmp_path):
    with pytest.raises(UserError, match="holds whitespace"):
        phrases([["ice cream"]], tmp_path / "a.txt")
    with pytest.raises(UserError, match="0 or more"):
        phrases(CITY, tmp_path / "a.txt", threshold=-1)
    with pytest.raises(UserError, match="not a regular file"):
        phrases(CITY, tmp_path)
    assert not list(tmp_path.iterdir())
