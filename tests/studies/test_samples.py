import collections
import itertools

import numpy as np
import pytest

from w2v_jax.data.corpus import END, read
from w2v_jax.studies.ensembles import resampled
from w2v_jax.studies.halves import HALVES, Halves
from w2v_jax.studies.stretches import stretches


def tokens(corpus):
    return corpus.words.take(corpus.ids[corpus.ids != END]).to_pylist()


@pytest.mark.parametrize("line", [10, 50_000])
def test_stretches_cover_the_text_and_cut_only_overlong_lines(line):
    ids = np.where(np.arange(1, 100_001) % line, 0, END)
    starts, stops = stretches(ids, len(ids)).T
    assert [0, *stops] == [*starts, len(ids)] and 60 <= len(starts) <= 66
    assert (ids[stops - 1] == END).all() == (line == 10)


def test_halves_are_alike_in_size_and_in_each_words_uses(lines):
    random = np.random.default_rng(0)
    larger = [[w for w in line if w != "w3" or random.random() < 0.3] for line in lines * 3]
    halves = Halves([read([*lines, ["mine"] * 99]), read(larger)], 5, None, seed=0)
    assert sorted(halves.words) == sorted(f"w{i}" for i in range(30))
    sizes, uses = set(), []
    for corpus, half in itertools.product(range(2), HALVES):
        with halves.sample(corpus, half) as sample:
            counted = collections.Counter(tokens(sample))
            assert [counted[word] for word in halves.words] == sample.counts.tolist()
            sizes.add(len(sample.ids))
            uses.append(counted["w3"])
    assert len(sizes) == 1
    assert np.mean(uses[:6]) == pytest.approx(np.mean(uses[6:]), rel=0.2)


def test_the_halves_of_a_split_share_no_text(lines):
    first, second = Halves([read(lines), read(lines * 2)], 5, None, seed=0)._pieces
    for pieces, size in (first, 6600), (second, 13200):
        for one, other in zip(pieces[::2], pieces[1::2], strict=True):
            places = np.concatenate([np.arange(*span) for span in (*one, *other)])
            assert len(set(places)) == len(places) == pytest.approx(6600, rel=0.02)
            assert places.max() < size
        assert not np.array_equal(pieces[0], pieces[2])


def test_a_bootstrap_sample_repeats_some_lines_and_lacks_a_third():
    corpus = read([[f"a{i}", f"b{i}"] for i in range(6400)])
    with resampled(corpus, np.random.default_rng(0)) as sample:
        text = tokens(sample)
        assert sample.tokens == len(text) == pytest.approx(corpus.tokens, rel=0.03)
    assert [word[1:] for word in text[::2]] == [word[1:] for word in text[1::2]]
    assert len(set(text)) / corpus.tokens == pytest.approx(1 - 1 / np.e, abs=0.1)
