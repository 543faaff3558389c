"""What release 0.2.0 stored still opens and resumes.

The archive holds a prepared corpus, runs of two epochs on it, and exported vectors, all written by
that release. Its facts.json has each run's settings, and the perplexities that the release gave.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import w2v_jax as w2v

ARCHIVE = "0.2.0.tar.xz"
WITH_VECTORS = ["skipgram", "lean", "cbow", "few", "rnnlm", "tuned"]


def test_runs_checkpoints_and_exports_open(facts, lines):
    for name in WITH_VECTORS:
        stored, last = np.load(f"{name}/vectors.npy"), w2v.Run(name).steps()[-1]
        np.testing.assert_array_equal(w2v.load(name).matrix, stored)
        np.testing.assert_array_equal(w2v.load(f"{name}@{last}").matrix, stored)
        np.testing.assert_array_equal(
            w2v.train(lines, name, **facts["settings"][name]).matrix, stored
        )
    np.testing.assert_array_equal(w2v.load("vectors.npz").matrix, w2v.load("skipgram").matrix)
    for name, perplexity in facts["perplexity"].items():
        assert w2v.load_scorer(name).perplexity(lines[:50])["value"] == pytest.approx(perplexity)


@pytest.mark.parametrize("name", WITH_VECTORS)
def test_a_run_resumes_to_the_vectors_of_the_release(facts, rewind_run, name, capsys):
    stored = np.load(f"{name}/vectors.npy")
    rewind_run(name)
    resumed = w2v.train("corpus", name, **facts["settings"][name])
    assert "resuming from step" in capsys.readouterr().err
    np.testing.assert_allclose(resumed.matrix, stored, atol=2e-2 if name == "few" else 2e-4)
    assert w2v.Run(name).record["format"] == 2
    assert w2v.load(f"{name}@{w2v.Run(name).steps()[0]}").words == resumed.words


def test_a_language_model_resumes_to_its_perplexity(facts, rewind_run, lines):
    rewind_run("onehot")
    model = w2v.train("corpus", "onehot", **facts["settings"]["onehot"])
    expected = pytest.approx(facts["perplexity"]["onehot"], rel=1e-4)
    assert model.perplexity(lines[:50])["value"] == expected


def test_a_run_of_0_1_0_had_no_precision(facts, rewind_run):
    path, stored = Path("skipgram/w2v-run.json"), np.load("skipgram/vectors.npy")
    record = json.loads(path.read_text())
    del record["settings"]["precision"], record["given"]["precision"]
    path.write_text(json.dumps(record))
    assert w2v.load_scorer("skipgram").context_log_probs(["w1"], [["w2"]]) < 0
    rewind_run("skipgram")
    resumed = w2v.train("corpus", "skipgram", **facts["settings"]["skipgram"])
    np.testing.assert_allclose(resumed.matrix, stored, atol=2e-4)


def test_run_that_read_a_success_marker_as_text_resumes(facts, rewind_run, lines):
    """That release skipped no _SUCCESS file, so here one holds the corpus's first line."""
    Path("text").mkdir()
    Path("text/_SUCCESS").write_text(" ".join(lines[0]))
    Path("text/part-0").write_text("\n".join(map(" ".join, lines[1:])))
    expected = np.load("skipgram/vectors.npy")
    rewind_run("skipgram")
    resumed = w2v.train("text", "skipgram", **facts["settings"]["skipgram"])
    np.testing.assert_allclose(resumed.matrix, expected, atol=2e-4)
