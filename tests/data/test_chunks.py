import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from w2v_jax.data.batches import PAD, Shape
from w2v_jax.data.chunks import Segments, Strips

quick = settings(derandomize=True, deadline=None, max_examples=60)


def epoch(chunks, number=0):
    return np.stack([chunks.chunk(number, n) for n in range(len(chunks))])


@quick
@given(st.integers(1, 500), st.integers(1, 40), st.integers(1, 200), st.integers(0, 9))
def test_segments_hold_each_token_once(size, length, chunk_tokens, seed):
    ids = epoch(Segments(np.arange(size), min(length, size), chunk_tokens, seed))
    assert sorted(ids[ids >= 0]) == list(range(size))
    assert ((np.diff(ids) == 1) | (ids[..., 1:] == -1)).all()


def test_a_chunk_draws_on_the_whole_corpus_and_the_cuts_move():
    segments = Segments(np.arange(100_000), 100, 10_000, seed=0)
    assert np.histogram(segments.chunk(0, 3), 4, (0, 100_000))[0].min() > 1000
    assert len({np.median(segments.chunk(number, 0)[:, 0] % 100) for number in range(5)}) > 2


def test_positions_past_32_bits(tmp_path):
    size = 2**32 + 2**26
    ids = np.memmap(tmp_path / "sparse", np.int8, "w+", shape=size)
    ids[2**32 + 5 :: 2**16] = 1
    chunk = Segments(ids, 2**16, 2**25, seed=0).chunk(0, 0)
    assert 1 <= np.sum(chunk == 1) <= 24  # a 65th of its 512 segments lie past 2**32
    strips = Strips(ids, np.arange(3), 0, Shape(1, 65, 2**16), True, 1, seed=0)
    assert np.sum(strips.chunk(0, 7) == 1, -1).ravel().tolist() == [0] * 64 + [1]


@quick
@given(st.integers(1, 300), st.integers(0, 4), st.booleans(), st.integers(1, 100))
def test_runs_hold_each_token_once_after_its_history(size, history, ordered, chunk_tokens):
    rows = np.append(np.arange(size), -1)
    strips = epoch(Strips(np.arange(size), rows, history, Shape(2, 3, 4), ordered, chunk_tokens, 0))
    tokens = strips[..., history:]
    assert sorted(tokens[tokens != PAD]) == list(range(size))
    for run in strips.reshape(-1, history + 4):
        if run[history] != PAD:
            expected = np.arange(run[history] - history, min(size, run[history] + 4))
            assert run[run != PAD].tolist() == np.maximum(expected, -1).tolist()
    if ordered:
        steps = tokens.reshape(-1, 6, 4)
        assert ((steps[1:, :, 0] == steps[:-1, :, -1] + 1) | (steps[1:, :, 0] == PAD)).all()
