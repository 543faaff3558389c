"""Starting from vectors that were trained before. Their words are the vocabulary's first."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from w2v_jax.config import DEFAULTS
from w2v_jax.data.vocabulary import Vocabulary
from w2v_jax.errors import UserError
from w2v_jax.models import settings as models
from w2v_jax.models.base import Model
from w2v_jax.models.outputs import Output
from w2v_jax.models.registry import MODELS
from w2v_jax.models.rows import GRID
from w2v_jax.training.optimizers import Optimizer
from w2v_jax.training.step import State
from w2v_jax.vectors.geometry import lengths, unit
from w2v_jax.vectors.vectors import Vectors

RAREST = 5
"""The count that is assumed of the last word of a vector file."""
USUAL_LENGTH = 2.5
"""About the least that training leaves a typical word's vector."""
TEXT_SETTINGS = ("min_count", "sample")
WINDOW_SETTINGS = ("window", "fixed_window", "negative", "noise_power")
ARCHITECTURE_SETTINGS = ("loss", "path_nodes", "hidden", "dropout", "position_weights", "optimizer")
"""These are inherited only by the same model class."""


def inherit_settings(
    settings: dict[str, Any], start: Vectors, base_settings: Mapping[str, Any]
) -> dict[str, Any]:
    """Returns `settings`, with those that it leaves out taken from the starting model.

    Args:
        settings: The arguments of `train`. None stands for a setting that was left out.
        start: The vectors of --init_from, which decide the dimension, tokenizer and n-grams.
        base_settings: The run settings to inherit the model and its hyperparameters from.

    Raises:
        UserError: `dim` differs from that of `start`, or the inherited class is not defined.
    """
    given = {name: value for name, value in settings.items() if value is not None}
    if given.get("dim", start.dim) != start.dim:
        raise UserError(
            f"--init_from has {start.dim} dimensions, not --dim={given['dim']}; leave --dim out"
        )
    inherited: dict[str, Any] = {"dim": start.dim}
    if "group_by" not in given:  # a log has one item in each row
        inherited["separator"] = start.separator
    if start.tokenizer == "words":
        inherited["tokenizer"] = "words"
    if start.ngrams and given.get("subwords", True):
        inherited |= {"subwords": True, **start.ngrams.hashing._asdict()}
    if base_settings:
        inherited |= _inherit_model_settings(given, base_settings, start.outputs is not None)
    return inherited | given


def _inherit_model_settings(
    given: dict[str, Any], base: Mapping[str, Any], has_outputs: bool
) -> dict[str, Any]:
    if "model" not in given:
        if not (model_class := models.find(base["model"])):
            raise UserError(
                f"--init_from was trained by the class {base['model']}, which is not defined here; "
                "import it, or give --model, which takes MODULE:CLASS"
            )
        given = given | {"model": model_class}
    model = models.instance(given["model"])
    names = [*TEXT_SETTINGS]
    inherited = {"model": given["model"]}
    if model is not given["model"]:  # an instance specifies all its own fields
        names += WINDOW_SETTINGS
        if MODELS.name(type(model)) == base["model"]:
            own_names = [name for name in base if name not in DEFAULTS and name != "output"]
            names += [*ARCHITECTURE_SETTINGS, *own_names]
            if "output" in base and "loss" not in given:
                output = models.get_defined_class(base["output"], Output)()
                inherited["model"] = model = model.replace(output=output)
        # Carried output vectors were trained against the shift; centering changed the inputs.
        if has_outputs and not (
            base.get("center") or base.get("add_outputs") or "negative" in given
        ):
            names.append("score_shift")
    inherited |= {name: base[name] for name in names if base.get(name) is not None}
    if given.get("loss", base.get("loss")) != base.get("loss"):
        inherited.pop("optimizer", None)
    model = model.with_output(None if model.output else (inherited | given).get("loss"))
    used_names = {"model", "loss", "optimizer", *TEXT_SETTINGS, *vars(model.config)} - model.unused
    return {name: value for name, value in inherited.items() if name in used_names}


def add_prior_counts(vocabulary: Vocabulary, start: Vectors | None) -> Vocabulary:
    """Returns `vocabulary` with the counts of `start` as its `prior_counts`, if there are any."""
    if start is None or start.counts is None:
        return vocabulary
    prior_counts = np.pad(start.counts.astype(np.int64), (0, len(vocabulary) - len(start)))
    return dataclasses.replace(vocabulary, prior_counts=prior_counts)


def get_carried_tables(start: Vectors, model: Model) -> list[str]:
    """Returns the names of the model's tables whose first rows come from `start`."""
    is_compatible = model.output.name == "ns" and model.reads == "windows"
    if start.outputs is None or not is_compatible or _is_sum(start.matrix, start.outputs):
        return ["input"]
    return ["input", "output"]


def seeded(state: State, start: Vectors, model: Model, words: list[str], exact: bool) -> State:
    """A new state with the old vectors in it, and with what their n-grams make of the new words."""
    carried = {"input": start.matrix}
    if start.ngrams:
        new = start.ngrams.vectors(words[len(start) :]) + state.tables["input"][len(start) :]
        carried["input"] = np.concatenate([start.matrix, _on_grid(new)])
    if start.outputs is not None and "output" in get_carried_tables(start, model):
        carried["output"] = start.outputs
    tables: dict[str, Any] = dict(state.tables)
    for name, old in carried.items():
        rows = old if exact else _on_grid(old)
        tables[name] = np.concatenate([rows, tables[name][len(old) :]], dtype=np.float32)
    return state._replace(tables=tables)


def anchored(
    optimizer: Optimizer, start: Vectors, counts: np.ndarray, anchor: float, tables: Collection[str]
) -> Optimizer:
    """Scales an old word's steps in `tables` by new count / (new count + anchor · old count).

    Vectors with no counts, or with only those of their latest text, are taken to follow Zipf's law.
    Vectors that were made shorter get long outputs, so their steps are scaled down twice over.
    """
    old = RAREST * len(start) / np.arange(1, len(start) + 1)
    old = old if start.counts is None else np.maximum(old, start.counts)
    new, share = np.maximum(1, counts[: len(start)]), np.ones(len(counts), np.float32)
    short = min(1, np.median(lengths(start.matrix)) / USUAL_LENGTH) if anchor else 1
    share[: len(start)] = short**2 * new / (new + anchor * old)
    gains = dict(optimizer.gains or {})
    for name in tables:
        gains[name] = share * np.asarray(gains.get(name, np.float32(1)))
    return optimizer.replace(gains=gains)


def is_centered(start: Vectors | None) -> bool:
    """Trained vectors share a mean of about half their length, unless it was taken off."""
    if start is None:
        return False
    return bool(np.linalg.norm(start.matrix.mean(0)) < 0.2 * np.median(lengths(start.matrix)))


def _on_grid(rows: np.ndarray) -> np.ndarray:
    """On the host, where a large table stays."""
    return np.round(rows * GRID) / GRID


def _is_sum(matrix: np.ndarray, outputs: np.ndarray) -> bool:
    """Whether --add_outputs made these vectors. The outputs were not trained against such sums."""
    for mean in 0, outputs.mean(0):
        rows, added = matrix[:100], unit(outputs[:100] - mean)
        # If row − w·added has length 1, then |row|² = w·2 row·added + a constant.
        terms = np.stack([2 * np.vecdot(rows, added), np.ones(len(rows))], 1)
        weight = np.linalg.lstsq(terms, np.vecdot(rows, rows))[0][0]
        if weight > 0.005 and np.allclose(lengths(rows - weight * added), 1, atol=1e-3):
            return True
    return False
