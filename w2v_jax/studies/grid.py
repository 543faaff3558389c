"""From settings, some of which have several values, to every combination and its folder's name."""

import dataclasses
import hashlib
import itertools
import math
import numbers
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from w2v_jax import config as flags
from w2v_jax.errors import UserError

VARIANT, SEED = "variant", "seed"
MOST_RUNS, LONGEST_NAME = 10_000, 200
NUMBERED = "#{}"  # the label of a value that has no name, by its place from 1
FIELDS = {field.name: field for field in dataclasses.fields(flags.Config)}

Settings = dict[str, Any]


class Point(NamedTuple):
    settings: Settings
    labels: dict[str, Any]
    """What the table shows of each setting that varies, and of the seed."""
    name: str
    """Of the run's folder."""


def points(settings: Settings, variants: Mapping[str, Settings] | None) -> list[Point]:
    """Every combination, in the order given, with the seed changing fastest."""
    settings = {name: value for name, value in settings.items() if value is not None}
    settings[SEED] = settings.pop(SEED, flags.DEFAULTS[SEED])
    axes = {name: _axis(name, value) for name, value in settings.items()}
    varied = [name for name, axis in axes.items() if len(axis) > 1]
    for label, variant in (variants or {}).items():
        if both := variant.keys() & {*varied, SEED}:
            raise UserError(f"the grid sets {min(both)}, and so does the variant {label}; keep one")
    if variants is not None:
        axes = {VARIANT: _axis("variants", variants), **axes}
    if math.prod(map(len, axes.values())) > MOST_RUNS:
        raise UserError(f"the grid has too many runs; keep it to {MOST_RUNS:,}")

    deciding = [n for n in sorted(settings) if n != SEED and (n in varied or _binds(n, axes[n]))]
    named = [*deciding, SEED] if variants is None else [VARIANT, *deciding, SEED]
    found = []
    for choice in itertools.product(*axes.values()):
        labels = dict(zip(axes, choice, strict=True))
        values = {name: axes[name][label] for name, label in labels.items()}
        variant = values.pop(VARIANT) if variants is not None else {}
        shown = {n: label for n, label in labels.items() if n in (*varied, VARIANT, SEED)}
        found.append(Point(values | dict(variant), shown, _folder({n: labels[n] for n in named})))
    return found


def _axis(name: str, given: Any) -> dict[Any, Any]:
    """A setting's values by label. A tuple is one value for a model's own hyper-parameter."""
    if isinstance(given, Mapping):
        pairs = [(str(label), value) for label, value in given.items()]
    else:
        given = given.tolist() if isinstance(given, np.ndarray) else given
        several = isinstance(given, list | range) or (type(given) is tuple and name in FIELDS)
        values = given[: MOST_RUNS + 1] if several else [given]
        pairs = [(_label(name, value, place), value) for place, value in enumerate(values, 1)]
    if not pairs:
        raise UserError(f"--{name} has no values; give one or more")
    seen = set()
    for label, _ in pairs:
        if label in seen:
            raise UserError(f"--{name} has the value {label} twice; give each once")
        seen.add(label)
    return dict(pairs)


def _label(name: str, value: Any, place: int) -> Any:
    """A plain value is its own label. An object, such as an optax optimizer, has a number."""
    value = value.item() if isinstance(value, np.generic) else value
    if name in FIELDS and flags.kind(FIELDS[name]) is float and isinstance(value, numbers.Real):
        return float(value)  # 1 and 1.0 name one folder
    if isinstance(value, type):
        return value.__name__
    if isinstance(value, os.PathLike) or type(value) is tuple:
        return str(value)
    return value if isinstance(value, str | numbers.Real | None) else NUMBERED.format(place)


def _binds(name: str, axis: dict[Any, Any]) -> bool:
    """Whether a setting with one value belongs in a folder's name, to tell it from other sweeps'.

    Those that leave the result alone do not, and nor does an object that has only a number.
    """
    return name not in flags.names("launch") and NUMBERED.format(1) not in axis


def _folder(labels: dict[str, Any]) -> str:
    """A name that any disk accepts. One that had to be changed ends in a hash of the whole."""
    whole = ",".join(str(v) if name == VARIANT else f"{name}={v}" for name, v in labels.items())
    safe = re.sub(r"[^\w=,.+-]|^[.-]", "_", whole, flags=re.ASCII)[:LONGEST_NAME]
    return safe if safe == whole else f"{safe}-{hashlib.sha256(whole.encode()).hexdigest()[:8]}"
