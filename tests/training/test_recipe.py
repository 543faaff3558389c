from types import SimpleNamespace

import numpy as np
import pytest

from w2v_jax.data.batches import Shape
from w2v_jax.models.base import Model
from w2v_jax.models.skipgram import SkipGram
from w2v_jax.training import recipe, request
from w2v_jax.training.hardware import ACCELERATOR, CPU
from w2v_jax.training.task import Task


def resolved(tokens, hardware, line=50, **settings):
    """For a corpus of 10,000 equally frequent words."""
    asked = request.read(settings)
    line_lengths = np.array([line]), np.array([tokens // line])
    corpus = SimpleNamespace(tokens=tokens, ids=range(tokens), line_lengths=line_lengths)
    task = Task.of(asked.model, corpus, np.full(10**4, tokens // 10**4), asked.config.sample)
    return recipe.resolve(asked.config, task, hardware)


@pytest.mark.parametrize(
    ("tokens", "window", "on_cpu", "elsewhere"),
    [
        (10**5, 5, (1, 32, 16), (1, 16, 32)),
        (10**6, 5, (1, 32, 16), (2, 32, 32)),
        (2 * 10**6, 5, (1, 32, 16), (4, 32, 32)),
        (10**7, 5, (2, 16, 16), (256, 4, 32)),
        (10**10, 5, (2, 16, 16), (256, 4, 32)),
        (10**7, 60, (1, 32, 128), (8, 32, 128)),
    ],
)
def test_the_batch_follows_the_manual(tokens, window, on_cpu, elsewhere):
    for hardware, shape in (CPU, on_cpu), (ACCELERATOR, elsewhere):
        assert Shape.of(vars(resolved(tokens, hardware, window=window))) == shape


@pytest.mark.parametrize(
    ("settings", "size"),
    [({}, 512), ({"dim": 300}, 256), ({"dim": 10}, 4096), ({"loss": "hs"}, 64)],
)
def test_a_batch_is_cut_to_fit_the_cache_and_all_else_stays(settings, size):
    cut = resolved(10**7, CPU._replace(devices=2), **settings)
    whole = resolved(10**7, CPU._replace(devices=2, cached_values=np.inf), **settings)
    assert cut.batch_size == size
    assert cut.full_steps / cut.batch_size == whole.full_steps / whole.batch_size
    assert vars(cut) | {"batch_size": whole.batch_size, "full_steps": 4} == vars(whole)
    assert resolved(10**7, ACCELERATOR, **vars(cut)) == cut


def test_a_batch_that_is_given_or_that_devices_share_is_not_cut():
    assert resolved(10**7, CPU, batch_size=4096).batch_size == 4096
    assert resolved(10**7, CPU._replace(devices=2), tables="sharded").batch_size == 4096


@pytest.mark.parametrize("size", [256, 2048])
def test_a_given_batch_size_does_not_cut_the_window(size):
    config = resolved(10**7, CPU, line=1000, window=200, batch_size=size)
    assert (config.batch_size, config.run_length * config.spread) == (size, 256)


def test_resolved_settings_are_the_same_on_any_hardware():
    printed = resolved(10**8, ACCELERATOR)
    assert (printed.precision, printed.clip, printed.stride) == ("bfloat16", "coordinate", 16)
    assert resolved(10**8, CPU, **vars(printed)) == printed


def test_rate_and_decay_move_smoothly_with_the_batch():
    sizes = range(1024, 6000, 256)
    configs = [resolved(10**7, CPU, batch_size=size, group_size=16) for size in sizes]
    rates, decays = np.transpose([(c.learning_rate, c.weight_decay) for c in configs])
    assert np.abs(np.diff(np.log(rates))).max() < 0.1
    assert np.abs(np.diff(decays)).max() < 0.01
    assert (decays[0], decays[-1]) == (0, 0.04)


def test_a_model_gets_the_rules_for_what_it_predicts_and_not_for_its_name():
    class Stranger(Model):
        def predict(self, params, batch):
            return SkipGram().predict(params, batch)

    ours, theirs = (resolved(10**7, CPU, model=model) for model in (SkipGram, Stranger))
    assert vars(theirs) | {"model": "skipgram"} == vars(ours)


@pytest.mark.parametrize(
    ("tokens", "machine", "replicas"),
    [
        (10**8, CPU._replace(devices=16), 16),
        (10**5, CPU._replace(devices=16), 1),
        (10**6, CPU._replace(devices=16), 3),
        (10**8, CPU._replace(devices=16, memory=7e6), 5),  # a copy takes 8 MB
        (10**9, ACCELERATOR._replace(devices=8, hosts=2), 8),
        (2 * 10**7, ACCELERATOR._replace(devices=8, hosts=2), 4),
        (10**9, ACCELERATOR._replace(devices=8, memory=1e7), 1),
    ],
)
def test_each_device_gets_a_replica_as_far_as_length_and_memory_allow(tokens, machine, replicas):
    assert resolved(tokens, machine).replicas == replicas


def test_a_short_run_merges_its_replicas_more_often():
    short, long = (resolved(10**7, CPU, model="cbow", replicas=2, epochs=n) for n in (1, 20))
    assert short.chunk_size == long.chunk_size and short.merges > long.merges


def test_few_epochs_raise_only_a_low_rate():
    def rates(window):
        flags = {"window": window, "batch_size": 2048}
        return [resolved(10**8, CPU, epochs=n, **flags).learning_rate for n in (1, 5, 10)]

    one, five, ten = rates(10)
    assert one > 2 * five and five == ten
    assert rates(1)[0] == 0.05
