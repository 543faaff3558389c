import re

import jax
import numpy as np
import pytest

import w2v_jax as w2v
from experiments import item_data
from w2v_jax import cgroups
from w2v_jax.models.skipgram import SkipGram
from w2v_jax.training import assembly, checkpoints, recipe, replicas

SMALL = {"dim": 8, "epochs": 2, "sample": 0, "batch_size": 128, "progress": False}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(replicas, "BLOCK", 8)


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "skipgram"},
        {"model": "cbow", "loss": "hs"},
        {"model": "cbow", "position_weights": True, "stride": 2},
    ],
    ids=str,
)
def test_the_setting_and_not_the_hardware_decides_the_result(
    text, tmp_path, interrupt, small_blocks, settings
):
    flags = SMALL | settings | {"replicas": 4, "merges": 4}
    spread = w2v.train(text, tmp_path / "a", valid=text, **flags)
    run = w2v.Run(tmp_path / "a")
    assert (run.record["devices"], run.settings["replicas"]) == ("4 × cpu", 4)
    assert run.summary()["tokens_trained"] == 12_000
    assert checkpoints.read(run, run.steps()[-1])[0]["tables"]["input"].shape == (30, 8)
    first, second = (row["valid_loss"] for row in run.metrics() if "valid_loss" in row)
    assert second < first

    with interrupt(1):
        w2v.train(text, tmp_path / "b", devices=3, **flags)  # of which two can be used
    resumed = w2v.train(text, tmp_path / "b", devices=3, **flags).matrix
    np.testing.assert_array_equal(resumed, w2v.train(text, devices=2, **flags).matrix)
    np.testing.assert_allclose(resumed, spread.matrix, atol=1e-3)


def test_a_merge_follows_its_equation(text, small_blocks):
    """One chunk and one merge, against copies that are trained apart and merged in numpy."""
    shape, flags = (1, 8, 16), {"replicas": 2, "merges": 1, "caution": 3.0, "weight_decay": 0}
    rates = {"learning_rate": 0.02, "final_learning_rate": 0.02, "noise_from": "position"}
    found = w2v.train(text, **SMALL | flags | rates | {"epochs": 1, "score_shift": 0}, window=1)

    data = w2v.Windows(text, window=1, sample=0, shape=shape, parts=2)
    model = SkipGram(dim=8, window=1).build(data)
    optimizer, step = w2v.sgd(model, data, 0.02), jax.jit(w2v.step)
    start, copies = w2v.init(model, optimizer, jax.random.key(0)), []
    for number, half in enumerate(np.split(data.chunks.chunk(0, 0), 2)):
        (batches, steps), state = data.dealer(jax.numpy.asarray(half), [0, 0, 0, number]), start
        for n in range(steps):
            state = step(model, optimizer, state, jax.tree.map(lambda x: x[n], batches))[0]  # noqa: B023
        copies.append(jax.device_get(state.tables))

    top, context = np.argsort(-data.share, kind="stable")[:8], 2 * (1 - 1 / 10) * (1 - 1 / 16)
    outputs = np.mean([copy["output"][top] for copy in copies], 0)
    mean = np.average(outputs, 0, data.share[top])
    covariance = np.cov(outputs.T, aweights=data.share[top], ddof=0)
    curvature = 0.7 * context * (2.5 * np.outer(mean, mean) + 3 * covariance)
    old = np.asarray(start.tables["input"])
    for row, changes in enumerate(sum(copy["input"] - old for copy in copies)):
        a = 0.02 * 3000 * data.share[row] * float(optimizer.gains["input"][row]) * curvature
        expected = old[row] + np.linalg.solve(np.eye(8) + 2 * a, (np.eye(8) + a) @ changes)
        np.testing.assert_allclose(found.matrix[row], expected, atol=1e-4)


@pytest.mark.parametrize("model", item_data.MODELS)
def test_eight_replicas_learn_as_well_as_one(model):
    lines, labels = item_data.walks(0, nodes=400, groups=10, noise=0.42, lines=5000)
    one, eight = (w2v.train(lines, model=model, dim=16, replicas=n, devices=1) for n in (1, 8))
    assert item_data.purity(eight.words, eight.matrix, labels) > (
        item_data.purity(one.words, one.matrix, labels) - 0.04
    )


def test_many_replicas_stay_stable_from_chunk_to_chunk(speeches, tmp_path):
    flags = {"dim": 32, "epochs": 3, "batch_size": 512, "chunk_size": 16_384, "merges": 4}
    w2v.train(speeches, tmp_path, replicas=8, devices=1, **flags)
    losses = [row["loss"] for row in w2v.Run(tmp_path).metrics()]
    assert max(losses[1:]) < losses[0]


def test_frozen_vectors_stay_exact(text):
    old = w2v.Vectors(["w1", "w2"], np.random.default_rng(0).normal(size=(2, 8)))
    tuned = w2v.train(text, init_from=old, freeze=True, replicas=2, **SMALL)
    np.testing.assert_array_equal(tuned.matrix[:2], old.matrix)


def test_a_small_corpus_gets_one_and_idle_cores_are_explained(text, tmp_path, capsys, monkeypatch):
    w2v.train(text, tmp_path, dim=8)
    assert w2v.Run(tmp_path).settings["replicas"] == 1
    assert "idle" not in capsys.readouterr().err
    monkeypatch.setattr(recipe, "REPLICA_STEPS", 10)
    monkeypatch.setattr(assembly, "CORES", 6)
    w2v.train(text, dim=8)
    assert re.search(r"(?s)--replicas=4 .*4 of the 6 cores", capsys.readouterr().err)


@pytest.mark.parametrize(
    "settings",
    [{"model": "nnlm"}, {"optimizer": "adam"}, {"loss": "softmax"}, {"tables": "sharded"}],
)
def test_what_cannot_have_replicas_is_refused(text, settings):
    with pytest.raises(w2v.UserError, match="leave --replicas out"):
        w2v.train(text, replicas=2, **settings)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/job/step",
            {"job/memory.max": "1000", "job/step/memory.max": "max", "cpu.max": "5 10"},
        ),
        (
            "4:memory:/\n3:cpu,cpuacct:/unseen",
            {
                "memory/memory.limit_in_bytes": "1000",
                "cpu,cpuacct/cpu.cfs_quota_us": "100",
                "cpu,cpuacct/cpu.cfs_period_us": "100",
            },
        ),
    ],
    ids=["v2", "v1"],
)
def test_a_container_s_limits_count(text, tmp_path, monkeypatch, membership, files):
    for name, value in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(value + "\n")
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "membership")
    assert (cgroups.cores(), cgroups.memory_limit()) == (1, 1000)
    with pytest.raises(w2v.UserError, match="need about"):
        w2v.train(text)
