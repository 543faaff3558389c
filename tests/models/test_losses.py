"""Every loss and its gradient, against loops over single predictions in float64."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from w2v_jax.data.batches import LINE_GAP, PAD, Batch, Shape
from w2v_jax.data.datasets import Stream
from w2v_jax.data.vocabulary import Vocabulary
from w2v_jax.models import huffman
from w2v_jax.models.parts import Params, Prediction
from w2v_jax.models.registry import MODELS
from w2v_jax.models.settings import configured, settings_of

COUNTS = np.array([90.0, 40, 22, 15, 9, 5, 3])
SHARE = np.sqrt(COUNTS) / np.sqrt(COUNTS).sum()
NOISE = COUNTS**0.75 / np.sum(COUNTS**0.75)
SHAPE, WINDOW, NEGATIVE = Shape(2, 3, 6), 3, 4


def build(model, **settings):
    small = {"dim": 4, "hidden": 5, "window": WINDOW, "negative": NEGATIVE, "path_nodes": 0}
    data = Stream(Vocabulary(list("abcdefg"), COUNTS), "whitespace", SHAPE)
    data.share = SHARE
    return configured(MODELS[model](), small | settings).build(data).replace(training=False)


def random_case(model):
    random = np.random.default_rng(1)
    tokens = random.integers(len(COUNTS), size=SHAPE)
    tokens[1, 2, 4:] = tokens[0, 1, 5:] = PAD
    line = (random.random(SHAPE) < 0.2).cumsum(-1)
    place = np.where(tokens == PAD, 0, np.arange(SHAPE.time) + LINE_GAP * (line + 1))
    history = random.integers(len(COUNTS), size=(*SHAPE[:2], model.history))
    batch = Batch(tokens, random.integers(2**32, size=SHAPE, dtype=np.uint32), place, history)
    tables = {name: np.zeros(table[:2]) for name, table in model.tables(SHARE).items()}
    weights = tables, model.dense(jax.random.key(0)), model.carry(SHAPE)
    return batch, line, jax.tree.map(lambda x: random.normal(0, 0.5, x.shape), weights)


def loss_of(model, batch, tables, dense, carry):
    batch = jax.tree.map(jnp.asarray, batch)
    rows = {name: jnp.asarray(tables[name])[ids] for name, ids in model.rows(batch).items()}
    return model.loss(Params(rows, dense, carry), batch)


def softplus(x):
    return np.logaddexp(0, x)


def naive_output(config, weights, hidden, word, others):
    loss = config.loss
    if loss == "softmax":
        return np.logaddexp.reduce(weights @ hidden) - weights[word] @ hidden
    if loss == "hs":
        path = zip(*(part[word] for part in huffman.paths(COUNTS)), strict=True)
        return sum(softplus(-sign * weights[node] @ hidden) for node, sign in path if sign)
    shift = config.score_shift or 0
    chance = COUNTS**config.noise_power / np.sum(COUNTS**config.noise_power)
    noise = [
        chance[n] / SHARE[n] * softplus(weights[n] @ hidden - shift) for n in others if n != PAD
    ]
    return softplus(shift - weights[word] @ hidden) + NEGATIVE * np.mean(noise)


def naive_predictions(config, batch, line, at, weights, fixed):
    """(weight, hidden vector, word) for all that is predicted at one token."""
    (tables, dense, carry), (run, i) = weights, (at[:2], at[2])
    tokens, u = batch.tokens[run], tables.get("input")
    near = [
        j for j in range(SHAPE.time) if j != i and tokens[j] != PAD and line[run][j] == line[at]
    ]
    past = [*batch.history[run], *tokens[:i]]
    if config.model == "skipgram":
        for radius in [WINDOW] * WINDOW if config.fixed_window else range(1, WINDOW + 1):
            yield from ((1 / WINDOW, u[tokens[i]], tokens[j]) for j in near if abs(j - i) <= radius)
    elif config.model == "cbow":
        radius = WINDOW if config.fixed_window else batch.noise[at] % WINDOW + 1
        context = [j for j in near if abs(j - i) <= radius]

        def total(tables, dense, _):
            positions = dense.get("positions", np.ones((2 * WINDOW, 1)))
            slots = [j - i + WINDOW - (j > i) for j in context]
            return (tables["input"][tokens[context]] * positions[slots]).sum(0)

        if context:  # the mean, but moving as the sum does
            yield 1, total(*fixed) / len(context) + total(*weights) - total(*fixed), tokens[i]
    elif config.model == "nnlm":
        layer = dense["hidden"]["params"]
        hidden = np.tanh(u[past[-WINDOW:]].ravel() @ layer["kernel"] + layer["bias"])
        yield 1, np.append(hidden, 1), tokens[i]
    else:
        state, layer = carry[run], dense["entry"]["params"]
        for word in past:
            entry = u[word] @ layer["kernel"] + layer["bias"] + state @ dense["loop"]
            state = 1 / (1 + np.exp(-entry)) - 0.5
        yield 1, np.append(state, 1), tokens[i]


def naive_loss(config, batch, line, weights, fixed):
    total = count = 0
    tables, dense, _ = weights
    for at in map(tuple, np.argwhere(batch.tokens != PAD)):
        (group, run, i), word = at, batch.tokens[at]
        text = [*batch.history[group, run], *batch.tokens[group, run, : i + 1]]
        if config.model == "ranking":
            first, second = dense["network"]["params"].values()
            true, scores = text[-WINDOW:], []
            for words in (true, [true[0], batch.noise[at] % len(COUNTS), true[2]]):
                hidden = tables["input"][words].ravel() @ first["kernel"] + first["bias"]
                scores.append(np.clip(hidden, -1, 1) @ second["kernel"][:, 0])
            total, count = total + max(0, 1 - scores[0] + scores[1]), count + 1
        elif config.model == "onehot":
            context = np.eye(len(COUNTS))[text[-WINDOW - 1 : -1]].ravel()
            logits = context @ tables["context"] + dense["output"][0]
            total, count = total + np.logaddexp.reduce(logits) - logits[word], count + 1
        else:
            others, output = np.delete(batch.tokens[group], run, 0), (tables | dense)["output"]
            others = others.ravel() if vars(config).get("noise_from") == "group" else others[:, i]
            for weight, *prediction in naive_predictions(config, batch, line, at, weights, fixed):
                total += weight * naive_output(config, output, *prediction, others)
                count += weight
    return total, count


@pytest.fixture(params=["group", "position"])
def negatives(request):
    return {"noise_from": request.param}


NEGATIVE_CASES = [
    {"model": "skipgram"},
    {"model": "cbow"},
    {"model": "cbow", "position_weights": True},
    {"model": "skipgram", "fixed_window": True, "noise_power": 0, "score_shift": 1.5},
    {"model": "cbow", "fixed_window": True, "noise_power": -0.5},
    {"model": "nnlm", "loss": "ns"},
]
CASES = [
    *({"model": m, "loss": loss} for m in ("skipgram", "cbow") for loss in ("hs", "softmax")),
    {"model": "nnlm"},
    {"model": "rnnlm", "loss": "hs"},
    {"model": "ranking"},
    {"model": "onehot"},
]


@pytest.mark.parametrize("settings", NEGATIVE_CASES, ids=str)
def test_negative_sampling_equals_a_naive_loop(settings, negatives):
    assert_equal_to_a_naive_loop(settings | negatives)


@pytest.mark.parametrize("settings", CASES, ids=str)
def test_other_losses_equal_a_naive_loop(settings):
    assert_equal_to_a_naive_loop(settings)


def assert_equal_to_a_naive_loop(settings):
    model = build(**settings)
    config = SimpleNamespace(**settings_of(model))
    batch, line, weights = random_case(model)
    both = jax.value_and_grad(lambda w: loss_of(model, batch, *w)[:2], has_aux=True)
    loss, gradient = jax.jit(both)(weights)
    np.testing.assert_allclose(loss, naive_loss(config, batch, line, weights, weights), 1e-5)

    leaves, tree = jax.tree.flatten(weights)
    for number, slope in enumerate(jax.tree.leaves(gradient)):
        direction, ends = np.random.default_rng(number).normal(size=slope.shape), []
        for step in (1e-6, -1e-6):
            moved = tree.unflatten(
                [x + (n == number and step * direction) for n, x in enumerate(leaves)]
            )
            ends.append(naive_loss(config, batch, line, moved, weights)[0])
        assert np.sum(slope * direction) == pytest.approx((ends[0] - ends[1]) / 2e-6, 1e-3, 1e-3)


def mean_loss(model, weights, tokens):
    """Over many random batches."""
    noise = np.random.default_rng(0).integers(2**32, size=tokens.shape, dtype=np.uint32)
    batch = Batch(tokens, noise, np.broadcast_to(LINE_GAP + np.arange(2), tokens.shape))
    total, count, _ = jax.jit(lambda b: loss_of(model, b, *weights))(batch)
    return float(total / count)


def test_weighted_negatives_are_unbiased(negatives):
    model = build(model="skipgram", window=1, **negatives)
    weights = random_case(model)[2]
    tokens = np.random.default_rng(0).choice(len(COUNTS), (20000, 4, 2), p=SHARE)
    scores = 4 * weights[0]["input"] @ weights[0]["output"].T
    weights[0]["input"] *= 4
    true, wrong = (
        SHARE @ (softplus(-scores) @ SHARE + NEGATIVE * softplus(scores) @ noise)
        for noise in (NOISE, SHARE)
    )
    assert mean_loss(model, weights, tokens) == pytest.approx(true, rel=0.005)
    assert wrong != pytest.approx(true, rel=0.02)


@pytest.mark.parametrize("name", ["skipgram", "cbow"])
def test_sampled_path_nodes_are_unbiased(name):
    whole, sampled = (build(model=name, loss="hs", path_nodes=n) for n in (0, 2))
    weights, tokens = random_case(whole)[2], np.tile([[[6, 0], [3, 5]]], (20000, 1, 1))
    assert sampled.rows(Batch(tokens[:1], np.zeros((1, 2, 2), np.uint32)))["output"].shape[-1] == 2
    exact = mean_loss(whole, weights, tokens)
    assert mean_loss(sampled, weights, tokens) == pytest.approx(exact, rel=0.005)


@pytest.mark.parametrize("loss", ["ns", "hs", "softmax"])
def test_probabilities_sum_to_one(loss):
    model = build(model="skipgram", loss=loss)
    tables, dense, _ = jax.tree.map(jnp.asarray, random_case(model)[2])
    every = np.tile(np.arange(len(COUNTS)), (len(COUNTS), 1))
    each = model.output.log_probs((tables | dense)["output"], tables["input"], every)
    np.testing.assert_allclose(np.exp(each).sum(1), 1, rtol=1e-5)


def test_cost_is_the_papers():
    levels, size = np.log2(len(COUNTS)), len(COUNTS)
    assert build(model="skipgram", loss="hs").cost() == pytest.approx(3 * (4 + 4 * levels))
    assert build(model="cbow", loss="hs").cost() == pytest.approx(6 * 4 + 4 * levels)
    assert build(model="nnlm").cost() == 3 * 4 + 3 * 4 * 5 + 5 * size
    assert build(model="rnnlm").cost() == 5 * 5 + 5 * size


def test_a_mask_may_stand_for_weights():
    class Masked(MODELS["skipgram"]):
        def predict(self, params, batch):
            return Prediction(params.rows["input"], batch.distances() <= self.window)

    data = Stream(Vocabulary(list("abcd"), np.arange(4, 0, -1)), "whitespace", Shape(1, 2, 4))
    tokens = np.arange(8).reshape(data.shape) % 4
    batch = Batch(tokens, np.uint32(tokens), LINE_GAP + tokens)
    rows = dict.fromkeys(["input", "output"], np.sin(np.arange(24.0)).reshape(1, 2, 4, 3))
    models = Masked(dim=3), MODELS["skipgram"](dim=3, fixed_window=True)
    masked, plain = (jax.jit(m.build(data).loss)(Params(rows, {}), batch).total for m in models)
    assert masked == plain
