"""The public functional core, under the user's own jit, grad and vmap."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import w2v_jax as w2v
from w2v_jax.models.cbow import CBOW
from w2v_jax.models.nnlm import NNLM
from w2v_jax.models.outputs import HierarchicalSoftmax, NegativeSampling
from w2v_jax.models.rnnlm import RNNLM
from w2v_jax.models.skipgram import SkipGram

KEY = jax.random.key(0)
step = jax.jit(w2v.step)


@pytest.fixture(scope="module")
def data(text):
    return w2v.Windows(text, window=3, sample=0, shape=(1, 16, 16))


@pytest.fixture(scope="module")
def batches(data):
    return list(data.batches())


def trained(model, optimizer, batches, key=KEY):
    state = w2v.init(model, optimizer, key)
    stacked = jax.tree.map(lambda *x: jnp.stack(x), *batches)
    return jax.lax.scan(lambda s, batch: w2v.step(model, optimizer, s, batch), state, stacked)


def test_an_own_loop_gives_the_vectors_of_train(text, data, batches):
    model = SkipGram(dim=8, window=3).build(data)
    optimizer = w2v.sgd(model, data, optax.linear_schedule(0.05, 0, 2 * data.steps), 0.01)
    state = w2v.init(model, optimizer, KEY)
    for batch in [*batches, *data.batches(1)]:
        state, metrics = step(model, optimizer, state, batch)
    flags = {"batch_size": 256, "group_size": 16, "run_length": 16, "sample": 0, "epochs": 2}
    expected = w2v.train(text, dim=8, window=3, learning_rate=0.05, weight_decay=0.01, **flags)
    found = model.vectors(state.weights, data)
    assert (found.words, state.step, len(batches)) == (expected.words, 48, data.steps)
    np.testing.assert_allclose(found.matrix, expected.matrix, atol=1e-4)
    assert metrics.loss < 6 * np.log(2)


@pytest.mark.parametrize("kind", ["sgd", "adam"])
def test_vmap_over_seeds_and_rates_equals_each_run_alone(data, batches, kind):
    model = CBOW(dim=4, window=3, output=HierarchicalSoftmax()).build(data)

    def run(seed, rate):
        optimizer = w2v.sgd(model, data, rate) if kind == "sgd" else w2v.rowwise(optax.adam(rate))
        return trained(model, optimizer, batches[:4], jax.random.key(seed))[0].tables["input"]

    together = jax.jit(jax.vmap(run))(jnp.arange(2), jnp.array([0.01, 0.05]))
    np.testing.assert_allclose(together[1], jax.jit(run)(1, 0.05), atol=1e-5)
    assert not np.allclose(together[0], together[1], atol=1e-2)


@pytest.mark.parametrize("kind", ["sgd", "momentum"])
def test_grad_passes_through_steps(data, batches, kind):
    model = SkipGram(dim=4, window=3).build(data)

    @jax.jit
    def final_loss(rate):
        own = w2v.rowwise(optax.sgd(rate / 4, 0.5))
        state = trained(model, w2v.sgd(model, data, rate) if kind == "sgd" else own, batches[:6])[0]
        return w2v.loss(model, state.weights, batches[6]).total

    slope = (final_loss(0.0101) - final_loss(0.0099)) / 0.0002
    assert jax.grad(final_loss)(0.01) == pytest.approx(float(slope), rel=0.02)


@pytest.mark.parametrize(
    "optimizer",
    [
        optax.sgd(0.01, momentum=0.9),
        optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(0.01, weight_decay=0.1)),
        optax.inject_hyperparams(optax.rmsprop)(optax.linear_schedule(0.01, 0, 5)),
        optax.partition(
            {"a": optax.adam(0.1), "b": optax.sgd(0.01)}, {"tables": "a", "dense": "b"}
        ),
        optax.adafactor(0.1, min_dim_size_to_factor=2),
        optax.MultiSteps(optax.adam(0.1), 2),
    ],
    ids=["momentum", "clipped adamw", "injected", "partition", "adafactor", "accumulating"],
)
def test_rowwise_equals_plain_optax_where_every_row_is_used(data, batches, optimizer):
    model = CBOW(dim=4, window=3, position_weights=True).build(data)
    weights = w2v.init(model, w2v.rowwise(optimizer), KEY).weights

    @jax.jit
    def plain(weights, state, batch):
        gradient = jax.grad(lambda w: w2v.loss(model, w, batch).total)(weights)
        steps, state = optimizer.update(gradient, state, weights)
        return optax.apply_updates(weights, steps), state

    state = optimizer.init(weights)
    for batch in batches[:4]:
        assert len(np.unique(batch.tokens[batch.real])) == 30
        weights, state = plain(weights, state, batch)
    found = jax.jit(trained)(model, w2v.rowwise(optimizer), batches[:4])[0].weights
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-4), found, weights)


@pytest.mark.parametrize(("sparse", "optimizer"), [(True, optax.adamw), (False, optax.novograd)])
def test_unused_rows_stay_only_where_the_state_is_per_element(data, batches, sparse, optimizer):
    model = SkipGram(dim=4, window=3).build(data)
    optimizer = w2v.rowwise(optimizer(0.1, weight_decay=0.1))
    start = w2v.init(model, optimizer, KEY)
    after = step(model, optimizer, start, batches[0]._replace(tokens=batches[0].tokens % 5))[0]
    moved = np.any(after.tables["input"] != start.tables["input"], axis=1)
    assert moved.tolist() == [True] * 5 + [not sparse] * 25


@pytest.mark.parametrize("base", [SkipGram, CBOW])
@pytest.mark.parametrize("output", [NegativeSampling(), HierarchicalSoftmax()], ids=["ns", "hs"])
def test_a_prediction_s_weight_has_its_gradient(data, batches, base, output):
    class Weighted(base):
        def predict(self, params, batch):
            prediction = super().predict(params, batch)
            return prediction._replace(weight=prediction.weight * params.dense["scale"])

    model = Weighted(dim=4, window=3, output=output).build(data)
    tables = w2v.init(model, w2v.sgd(model, data, 0.1), KEY).tables

    def loss(scale):
        return w2v.loss(model, {"tables": tables, "dense": {"scale": scale}}, batches[0]).total

    value, slope = jax.jit(jax.value_and_grad(loss))(1.0)
    assert slope == pytest.approx(float(value), rel=1e-5)  # the loss is linear in it


def test_a_language_model_sees_the_frequencies_of_its_stream():
    data = w2v.Histories([["a"] * 900 + ["b"] * 99], history=2)
    output = NNLM(window=2, output=NegativeSampling(noise_power=1)).build(data).output
    assert data.vocabulary.words == ["</s>", "<unk>", "a", "b"]
    np.testing.assert_allclose(data.share, [0.001, 0, 0.9, 0.099])
    np.testing.assert_allclose(output.importance, [1, 0, 1, 1], rtol=1e-6)


def test_parts_that_do_not_fit_together_are_named(text, data):
    model = SkipGram(window=3)
    for message, mistake in {
        "model.build": lambda: w2v.init(model, w2v.rowwise(optax.adam(0.1)), KEY),
        "rowwise": lambda: w2v.init(model.build(data), optax.adam(0.1), KEY),
        "window=9": lambda: SkipGram(window=9).build(data),
        "Histories": lambda: NNLM().build(data),
        "Windows": lambda: model.build(w2v.Histories(text)),
        "history=1 and ordered=True": lambda: RNNLM().build(w2v.Histories(text)),
    }.items():
        with pytest.raises(w2v.UserError, match=message):
            mistake()
