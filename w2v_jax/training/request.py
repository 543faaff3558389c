"""What the caller of `train` asked for: flags, and perhaps a model, optimizer or schedule."""

import dataclasses
from typing import Any, NamedTuple

import optax

from w2v_jax import config as flags
from w2v_jax.config import Config
from w2v_jax.errors import UserError
from w2v_jax.models import settings as models
from w2v_jax.models.base import Model
from w2v_jax.models.registry import DEFAULT
from w2v_jax.training import optimizers, recipe
from w2v_jax.training.optimizers import Optimizer


class Request(NamedTuple):
    given: Config
    config: Config
    """The same, with the model's defaults."""
    model: Model
    optimizer: Optimizer | None
    schedule: optax.Schedule | None

    @property
    def ignored(self) -> list[str]:
        """The flags that were given, but that the model does not use."""
        return [name for name in self.given.changes() if name in recipe.unused(self.model)]

    def settings(self, config: Config) -> dict[str, Any]:
        """What a run stores: the flags, and the model's own hyper-parameters."""
        own = models.settings_of(self.model).items()
        return vars(config) | {name: value for name, value in own if name not in flags.DEFAULTS}


def read(settings: dict[str, Any]) -> Request:
    """Sorts out `train`'s keyword arguments."""
    settings = {name: value for name, value in settings.items() if value is not None}
    model = models.instance(settings.pop("model", DEFAULT))
    optimizer = schedule = None
    if not isinstance(settings.get("optimizer", ""), str):
        optimizer = settings.pop("optimizer")
        optimizer = optimizer if isinstance(optimizer, Optimizer) else optimizers.rowwise(optimizer)
    if callable(settings.get("learning_rate")):
        schedule = settings.pop("learning_rate")

    loss, has_output = Config(loss=settings.get("loss")).loss, model.output is not None
    if has_output and loss not in (None, model.with_output().output.name):
        raise UserError("the model comes with another output layer; leave loss out")
    model = models.configured(model, {"loss": loss})
    fields = vars(model.config).keys() - flags.DEFAULTS
    own = {name: settings.pop(name) for name in fields & settings.keys()}
    for name in settings.keys() - flags.DEFAULTS:
        if name in vars(type(model)):
            raise UserError(f"{name} is not a field of the model; give it a type annotation there")
    given = Config.of(settings, also=fields)
    model = models.configured(model, own | {name: getattr(given, name) for name in settings})
    chosen = {n: v for n, v in models.settings_of(model).items() if n in flags.DEFAULTS}
    given = dataclasses.replace(given, model=chosen["model"])

    defaults: dict[str, Any] = {"sample": 1e-4 if model.subwords else 1e-3}
    defaults["optimizer"] = "adam" if chosen["loss"] == "softmax" else "sgd"
    defaults |= model.defaults
    if optimizer:
        defaults = {n: value for n, value in defaults.items() if n not in _OF_OPTIMIZER}
    defaults = {n: value for n, value in defaults.items() if n not in recipe.unused(model)}
    request = Request(given, Config.of(defaults | settings | chosen), model, optimizer, schedule)
    _check(request)
    return request


_OF_SGD = ("clip", "full_steps")
_OF_OPTIMIZER = ("optimizer", "learning_rate", "final_learning_rate", "weight_decay", *_OF_SGD)


def _check(request: Request) -> None:
    given, model = request.given, request.model
    model.check()
    named = [*request.ignored, *["optimizer"] * ("optimizer" in model.unused and any(request[3:]))]
    for name in named:
        if not isinstance(getattr(given, name), int | float) or getattr(given, name) is True:
            # A needless size does no harm.
            raise UserError(f"--{name} has no meaning for --model={given.model}; leave it out")
    twice = [name for name in _OF_OPTIMIZER if name in given.changes()]
    if request.optimizer and (twice or request.schedule):
        name = twice[0] if twice else "learning_rate"
        raise UserError(f"an optax optimizer sets its own {name}; give it there, and not here")
    if request.schedule and given.final_learning_rate:
        raise UserError("a schedule sets its own final rate; leave final_learning_rate out")
    for name in _OF_SGD:
        if getattr(given, name) and request.config.optimizer != "sgd":
            raise UserError(f"--{name} has a meaning only for --optimizer=sgd; leave it out")
