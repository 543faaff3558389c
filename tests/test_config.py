import copy
import dataclasses
import pickle

import pytest

import w2v_jax as w2v
from w2v_jax.models.skipgram import SkipGram


@pytest.mark.parametrize(
    ("config", "expected_window"),
    [
        (w2v.Config(window=5), 5),
        (copy.deepcopy(w2v.Config(window=5)), 5),
        (pickle.loads(pickle.dumps(w2v.Config(window=5))), 5),
        (w2v.Config(), 9),
        (dataclasses.replace(w2v.Config(), seed=1), 9),
    ],
)
def test_explicit_value_overrides_a_model_instance(lines, config, expected_window):
    vectors = w2v.train(lines, config=config, model=SkipGram(window=9), dim=4, epochs=1)
    assert vectors.settings["window"] == expected_window
