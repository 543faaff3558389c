"""What makes a launch the same run as the one in its folder."""

import dataclasses
import hashlib
from typing import Any

import numpy as np

from w2v_jax import config as flags
from w2v_jax.config import Config
from w2v_jax.data.corpus import Corpus
from w2v_jax.errors import UserError
from w2v_jax.runs import STEP_VALUES, Run, get_result_settings
from w2v_jax.training import behaviour
from w2v_jax.training.request import Request
from w2v_jax.vectors.vectors import Vectors


def inputs(corpus: Corpus, start: Vectors | None) -> dict[str, Any]:
    """The contents, not the names, of what a run reads."""
    facts = {
        name: getattr(corpus, name) for name in ("tokens", "lines", "tokenizer", "fingerprint")
    }
    if start is None:
        return {"corpus": facts, "init_from": None}
    digest = hashlib.sha256(repr(start.words).encode())
    digest.update(np.ascontiguousarray(start.matrix).data)
    return {"corpus": facts, "init_from": digest.hexdigest()}


def resumed_config(run: Run, request: Request) -> Config:
    """The run's settings, if the request asks for the same; with the request's for the launch."""
    asked, given, then = request.settings(request.config), run.record["given"], run.settings
    differences = [
        f"--{name} was {_shown(then.get(name))} and is now {_shown(asked.get(name))}"
        for name in get_result_settings(then | asked)
        if asked.get(name) not in (then.get(name), given.get(name, then.get(name)))
    ]
    if differences:
        raise _refusal(run, ", ".join(differences))
    stored = {name: then[name] for name in get_result_settings(flags.DEFAULTS)}
    return dataclasses.replace(request.config, **stored)


def check_inputs(run: Run, now: dict[str, Any]) -> None:
    old, new = run.record["corpus"], now["corpus"]
    if old["tokenizer"] != new["tokenizer"]:
        raise _refusal(run, f"--tokenizer was {old['tokenizer']} and is now {new['tokenizer']}")
    if old != new:
        sizes = f"{old['tokens']:,} tokens then, {new['tokens']:,} now"
        raise _refusal(run, f"its corpus had other text ({sizes})")
    if run.record["init_from"] != now["init_from"]:
        raise _refusal(run, "it started from other vectors (--init_from)")


def check_behaviour(run: Run, now: dict[str, list[float]]) -> None:
    then = run.record.get("behaviour", now)  # format 1 has none
    for name in behaviour.differences(then, now):
        raise _refusal(run, f"its {name} computed something else than this one does")


def check_step_values(run: Run, name: str, values: np.ndarray) -> None:
    """Raises UserError if the schedule or optimizer `name` differs from the run's at any step."""
    stored = run.array(STEP_VALUES)
    step_count = min(len(stored), len(values))
    stored, values = stored[:step_count], values[:step_count]
    differs = ~np.isclose(stored, values, 1e-4, 1e-6 * np.abs(stored).max(), equal_nan=True)
    if differs.any():
        raise _refusal(run, f"its {name} differs from this one at step {differs.argmax():,}")


def _shown(value: Any) -> str:
    return "unset" if value is None else str(value)


def _refusal(run: Run, difference: str) -> UserError:
    return UserError(f"{run} holds another run: {difference}; undo that, or use a new --workdir")
