"""`w2v.train` with a researcher's own model, optimizer, schedule and callbacks."""

import gc
import subprocess
import sys

import jax
import numpy as np
import optax
import pytest

import w2v_jax as w2v
from w2v_jax.cli.main import main
from w2v_jax.models.base import Sequential
from w2v_jax.models.outputs import NegativeSampling
from w2v_jax.models.registry import MODELS
from w2v_jax.models.skipgram import SkipGram
from w2v_jax.training import devices

SMALL = {"dim": 8, "epochs": 2, "devices": 1, "progress": False}
SCALE = 1.0


class Tempered(SkipGram):
    alpha: float = 1.0  # one of gensim's names, which must not matter
    sizes: tuple[int, ...] = (1, 2)

    def predict(self, params, batch):
        prediction = super().predict(params, batch)
        return prediction._replace(hidden=prediction.hidden * self.alpha * SCALE)


def stop_after_an_epoch(event):
    if event.epoch_end:
        event.stop()


@pytest.fixture(scope="module")
def plain(text):
    return w2v.train(text, **SMALL).matrix


@pytest.mark.parametrize("name", ["skipgram", "cbow", "rnnlm", "ngram"])
def test_a_subclass_that_changes_nothing_gives_its_parent_s_bytes(text, name):
    parent, child = (
        w2v.train(text, model=model, **SMALL) for model in (name, type("Mine", (MODELS[name],), {}))
    )
    results = [x.log_probs(text) if name == "ngram" else x.matrix for x in (parent, child)]
    assert results[0].tobytes() == results[1].tobytes()


def test_a_config_an_instance_and_flags_say_the_same(text):
    class Narrow(SkipGram):
        window = 2
        defaults = {"negative": 3}

    expected = w2v.train(text, window=2, negative=3, **SMALL).matrix
    for found in (
        w2v.train(text, config=w2v.Config(window=2, negative=9, **SMALL), negative=3),
        w2v.train(text, config=w2v.Config(window=2, negative=3, **SMALL)),
        w2v.train(text, model=SkipGram(window=2, output=NegativeSampling(negative=3)), **SMALL),
        w2v.train(text, model=Narrow, **SMALL),
    ):
        np.testing.assert_array_equal(found.matrix, expected)


def test_own_hyperparameters_are_stored_and_bind_the_run(text, tmp_path, plain, monkeypatch):
    found = w2v.train(text, tmp_path, model=Tempered(alpha=2), **SMALL).matrix
    run = w2v.Run(tmp_path)
    assert not np.allclose(found, plain)
    assert [run.settings[n] for n in ("model", "alpha", "sizes")] == ["Tempered", 2, [1, 2]]
    again = w2v.train(text, tmp_path, model=Tempered, alpha=2, **SMALL)
    np.testing.assert_array_equal(again.matrix, found)
    assert w2v.load_scorer(tmp_path).model.config.alpha == 2
    for model, message in (Tempered, "--alpha was 2 and is now 1"), (SkipGram, "--model was Temp"):
        with pytest.raises(w2v.UserError, match=message):
            w2v.train(text, tmp_path, model=model, **SMALL)

    monkeypatch.setitem(globals(), "SCALE", 0.5)  # as good as an edit of the code
    with pytest.raises(w2v.UserError, match="model computed something else"):
        w2v.train(text, tmp_path, model=Tempered(alpha=2), **SMALL)
    with pytest.raises(w2v.UserError, match="Tempered has changed"):
        w2v.load_scorer(tmp_path)
    np.testing.assert_allclose(w2v.train(text, model=Tempered(alpha=2), **SMALL).matrix, plain)


def test_edits_of_rows_and_vectors_are_noticed(text, tmp_path):
    def edited(modulus=30, factor=2, order=1):
        class Edited(SkipGram):
            def rows(self, batch):
                return super().rows(batch) | {"input": batch.tokens % modulus}

            def vectors(self, weights, data):
                plain = super().vectors(weights, data)
                return w2v.Vectors(plain.words[::order], factor * plain.matrix[::order])

        return Edited

    found = w2v.train(text, tmp_path, model=(kept := edited()), **SMALL).matrix
    last = w2v.load(f"{tmp_path}@{w2v.Run(tmp_path).steps()[-1]}")
    assert kept and np.array_equal(last.matrix, found)
    for change, message in {"modulus": "its model", "factor": "its vec", "order": "order"}.items():
        with pytest.raises(w2v.UserError, match=message):
            w2v.train(text, tmp_path, model=edited(**{change: 7}), **SMALL)


def test_an_own_loss_of_any_size_is_not_taken_for_divergence(text, plain):
    class Offset(SkipGram):
        def loss(self, params, batch):
            loss = super().loss(params, batch)
            return loss._replace(total=loss.total + 100 * loss.predictions)

    np.testing.assert_allclose(w2v.train(text, model=Offset, **SMALL).matrix, plain, atol=1e-5)


def test_the_command_takes_a_class_and_its_run_opens_without_it(text, tmp_path, plain):
    code = "from w2v_jax.models.skipgram import SkipGram\nclass Outside(SkipGram):\n    x: int = 3"
    (tmp_path / "mine.py").write_text(code)
    flags = [f"--{name}={value}" for name, value in SMALL.items()]
    command = [sys.executable, "-P", "-m", "w2v_jax", "train", "--model=mine:Outside", *flags]
    subprocess.run([*command, f"--corpus={text}", "--workdir=run"], cwd=tmp_path, check=True)
    run = w2v.Run(tmp_path / "run")
    for name in (run.path, f"{run}@{run.steps()[-1]}"):
        np.testing.assert_array_equal(w2v.load(name).matrix, plain)
    with pytest.raises(w2v.UserError, match="class Outside"):
        w2v.load_scorer(run.path)


def test_a_new_language_model_learns_its_stream_s_frequencies():
    class Unigram(Sequential):
        def predict(self, params, batch):
            return self.next_word(0 * params.rows["input"][:, :, : batch.tokens.shape[-1]], batch)

    words = np.random.default_rng(0).choice(list("abc"), (1, 20_000), p=[0.9, 0.09, 0.01])
    flags = {"dim": 2, "hidden": 2, "loss": "ns", "learning_rate": 0.02}
    outputs = []
    w2v.train(words.tolist(), model=Unigram, callbacks=[lambda e: outputs.append(e.state)], **flags)
    odds = np.exp(outputs[-1].tables["output"][2:, -1]) * np.array([0.9, 0.09, 0.01]) ** 0.75
    np.testing.assert_allclose(odds / odds.sum(), [0.9, 0.09, 0.01], rtol=0.15)


def test_a_schedule_sets_the_rate_of_each_step(text, tmp_path):
    flags = SMALL | {"sample": 0, "batch_size": 128}  # 47 steps an epoch
    flat = w2v.train(text, learning_rate=0.05, final_learning_rate=0.05, **flags)
    found = w2v.train(text, tmp_path, learning_rate=optax.constant_schedule(0.05), **flags)
    np.testing.assert_allclose(found.matrix, flat.matrix, atol=1e-5)
    halted = w2v.train(text, learning_rate=lambda step: 0.05 * (step < 47), **flags)
    first = w2v.load(f"{tmp_path}@47")
    np.testing.assert_allclose(halted.matrix, first.matrix, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "same", "others"),
    [
        (
            "optimizer",
            lambda: optax.adamw(0.01),
            [optax.adamw(0.02), optax.adamw(0.01, b2=0.99), optax.adam(0.01), "adam", None],
        ),
        (
            "learning_rate",
            lambda: optax.cosine_decay_schedule(0.05, 100),
            [optax.cosine_decay_schedule(0.05, 101), 0.05, None],
        ),
    ],
)
def test_a_run_resumes_only_with_the_same_optimizer(text, tmp_path, name, same, others):
    w2v.train(text, tmp_path, callbacks=[stop_after_an_epoch], **{name: same()}, **SMALL)
    for other in others:
        with pytest.raises(w2v.UserError, match=f"another run.*{name}"):
            w2v.train(text, tmp_path, **{name: other}, **SMALL)
    resumed, whole = (w2v.train(text, to, **{name: same()}, **SMALL) for to in (tmp_path, None))
    np.testing.assert_array_equal(resumed.matrix, whole.matrix)
    losses = [row["epoch_loss"] for row in w2v.Run(tmp_path).metrics()]
    assert losses[1] < losses[0]


def test_callbacks_see_every_row_and_can_stop_the_run(text, tmp_path, plain):
    seen = []
    callbacks = [lambda event: seen.append((event.metrics, event.vectors)), stop_after_an_epoch]
    flags = SMALL | {"chunk_size": 2048}
    early = w2v.train(text, tmp_path, callbacks=callbacks, **flags)
    run = w2v.Run(tmp_path)
    assert [metrics for metrics, _ in seen] == run.metrics()
    assert len(seen) > 2 and seen[-1][0]["epoch"] == 1 and not run.finished
    assert not np.allclose(seen[0][1].matrix, early.matrix)
    for vectors in (seen[-1][1], w2v.load(f"{run}@{run.steps()[-1]}")):
        np.testing.assert_array_equal(vectors.matrix, early.matrix)
    resumed = w2v.train(text, tmp_path, **flags)
    np.testing.assert_array_equal(resumed.matrix, w2v.train(text, **flags).matrix)


@pytest.mark.parametrize("model", ["skipgram", "nnlm"])
def test_another_seed_rate_or_decay_compiles_nothing(text, caplog, model):
    w2v.train(text, model=model, weight_decay=0.1, **SMALL)
    with jax.log_compiles():
        w2v.train(text, model=model, seed=5, learning_rate=0.02, weight_decay=0.2, **SMALL)
    assert not [message for message in caplog.messages if "ompil" in message]


def test_old_programs_are_let_go(text, monkeypatch):
    monkeypatch.setattr(devices, "KEPT_PROGRAMS", 2)
    client, alive = jax.devices()[0].client, []
    for dim in (3, 4, 5, 6, 7):
        w2v.train(text, **SMALL | {"dim": dim})
        gc.collect()
        alive.append(len(client.live_executables()))
    assert alive[-1] <= alive[1]


def test_the_printed_flags_train_the_same_model(text, tmp_path, capsys):
    expected = w2v.train(text, model="cbow", dim=8, epochs=2)
    flags = capsys.readouterr().err.splitlines()[0].split()
    main(["train", f"--corpus={text}", f"--workdir={tmp_path}", *flags])
    np.testing.assert_array_equal(w2v.load(tmp_path).matrix, expected.matrix)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"vector_size": 8}, "here it is dim"),
        ({"sg": 1}, "here it is model"),
        ({"alpha": 0.1}, "here it is learning_rate"),
        ({"workers": 2}, "here it is replicas"),
        ({"model": dict}, "or a Model"),
        ({"model": "nowhere:Mine"}, "cannot import"),
        ({"model": Tempered(alpha=np.ones(2))}, "alpha is array"),
        ({"model": Tempered, "sises": 2}, "did you mean sizes"),
        ({"model": SkipGram(output=NegativeSampling()), "loss": "hs"}, "another output layer"),
        ({"model": SkipGram(output=NegativeSampling)}, "must be an instance"),
        ({"callbacks": print}, "a list of functions"),
        ({"learning_rate": lambda step: 0.1 if step < 3 else 0.01}, "cannot trace"),
        ({"optimizer": optax.adam}, "not an optimizer"),
        ({"optimizer": optax.lbfgs()}, "needs more than gradients"),
        ({"optimizer": optax.adam(0.1), "learning_rate": 0.1}, "its own learning_rate"),
        ({"optimizer": optax.adam(0.1), "model": "ngram"}, "no meaning"),
        ({"model": "ngram", "window": 10**6}, "at most 100"),
        ({"model": "onehot", "window": 10**6}, "at most 1,000"),
    ],
)
def test_a_mistake_is_named(text, mistake, message):
    with pytest.raises(w2v.UserError, match=message):
        w2v.train(text, **mistake)
