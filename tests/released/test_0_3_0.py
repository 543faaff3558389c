"""What release 0.3.0 stored still opens and resumes.

The archive holds a prepared corpus, runs of two epochs on it, a sweep and exported vectors, all
written by that release. Its facts.json has each run's settings, and the release's perplexities.
"""

import numpy as np
import optax
import pytest

import w2v_jax as w2v

ARCHIVE = "0.3.0.tar.xz"
RUN_NAMES = ["skipgram", "cbow", "replicas", "subwords", "hs", "adam", "wide", "rnnlm", "ranking"]
RUN_NAMES += ["tuned", "frozen"]
OPTAX_SETTINGS = {
    "schedule": {"learning_rate": optax.piecewise_constant_schedule(0.1, {8: 0.1})},
    "optax": {"optimizer": optax.adam(optax.linear_schedule(0.01, 0.001, 20))},
}


def test_runs_and_checkpoints_open(facts, lines):
    for name in RUN_NAMES:
        expected, last_step = np.load(f"{name}/vectors.npy"), w2v.Run(name).steps()[-1]
        np.testing.assert_array_equal(w2v.load(name).matrix, expected)
        np.testing.assert_allclose(w2v.load(f"{name}@{last_step}").matrix, expected, atol=1e-6)
        relaunched = w2v.train(lines, name, **facts["settings"][name])
        np.testing.assert_array_equal(relaunched.matrix, expected)
    for name, perplexity in facts["perplexity"].items():
        assert w2v.load_scorer(name).perplexity(lines[:50])["value"] == pytest.approx(perplexity)


def test_exports_open(facts):
    expected = w2v.load("skipgram")
    for suffix in "npz", "csv", "tsv", "parquet", "txt", "bin":
        loaded = w2v.load(f"vectors.{suffix}")
        assert loaded.words == expected.words
        np.testing.assert_array_equal(loaded.matrix, expected.matrix)
    for name in "subwords.npz", "subwords.bin":
        words = ["w1", "w123"]
        np.testing.assert_allclose(w2v.load(name)[words], w2v.load("subwords")[words], atol=1e-6)
    for name in "symbols.csv", "symbols.tsv":
        assert w2v.load(name).words == w2v.load("symbols.npz").words


@pytest.mark.parametrize("name", [*RUN_NAMES, *OPTAX_SETTINGS])
def test_run_resumes_to_released_vectors(facts, rewind_run, name, capsys):
    expected = np.load(f"{name}/vectors.npy")
    settings = facts["settings"].get(name) or {"dim": 8, "epochs": 2, **OPTAX_SETTINGS[name]}
    rewind_run(name)
    resumed = w2v.train("corpus", name, **settings)
    assert "resuming from step" in capsys.readouterr().err
    np.testing.assert_allclose(resumed.matrix, expected, atol=2e-4)


def test_sweep_reuses_its_runs(facts):
    result = w2v.sweep(
        "corpus", "sweep", dim=[4, 8], epochs=1, score=lambda v: {"norm": np.linalg.norm(v.matrix)}
    )
    assert [row["norm"] for row in result.rows] == pytest.approx([7.0542006, 7.0049572])
