"""From a name and flat settings to a model, and back."""

import pkgutil
from collections.abc import Iterator, Mapping
from typing import Any

from w2v_jax.errors import UserError
from w2v_jax.models.base import Model
from w2v_jax.models.outputs import Output
from w2v_jax.models.registry import MODELS


def instance(model: Any) -> Model:
    """What `model=` stands for: a registered name, MODULE:CLASS, a class or an instance."""
    if isinstance(model, str) and model in MODELS:
        model = MODELS[model]
    elif isinstance(model, str) and ":" in model:
        try:
            model = pkgutil.resolve_name(model)
        except (ImportError, AttributeError, ValueError) as error:
            raise UserError(f"cannot import --model={model} ({error}); check its name") from error
    if isinstance(model, type) and issubclass(model, Model):
        return model()
    if not isinstance(model, Model):
        raise UserError(
            f"--model must be one of {', '.join(MODELS)}, or a Model as MODULE:CLASS, "
            f"not {model!r:.60}"
        )
    return model


def configured(model: Model, settings: Mapping[str, Any]) -> Model:
    """The model with those of the settings that are its own or its output layer's."""
    used = {name: _tupled(value) for name, value in settings.items() if name not in model.unused}
    model = model.with_output(used.get("loss")).set(used)
    return model.replace(output=model.output.set(used))


def settings_of(model: Model) -> dict[str, Any]:
    """The plain values from which `model_of` makes the model again."""
    output, settings = model.with_output().output, vars(model.config)
    for name, value in settings.items():
        settings[name] = _plain(name, value)
    if type(output) is not model.output_layer(output.name or model.defaults["loss"]):
        settings["output"] = type(output).__name__
    return {"model": MODELS.name(type(model)), "loss": output.name, **settings}


def model_of(settings: Mapping[str, Any]) -> Model:
    """The model of a stored run."""
    model = get_defined_class(settings["model"], Model)()
    if "output" in settings:
        model = model.replace(output=get_defined_class(settings["output"], Output)())
    return configured(model, settings)


def find(name: str, base: type = Model) -> Any:
    """The registered class of this name, or else the newest that the program has defined.

    A name in a run's folder never causes an import of its choosing.
    """
    if base is Model and name in MODELS:
        return MODELS[name]
    return {kind.__name__: kind for kind in _descendants(base)}.get(name)


def get_defined_class(name: str, base: type) -> Any:
    """Returns `find(name, base)`, and raises UserError if there is no such class."""
    if not (kind := find(name, base)):
        raise UserError(f"this needs the run's class {name}; define or import it first, in Python")
    return kind


def _descendants(base: type) -> Iterator[type]:
    kind: type
    for kind in base.__subclasses__():
        yield kind
        yield from _descendants(kind)


def _plain(name: str, value: Any) -> Any:
    """As it comes back from JSON."""
    if isinstance(value, tuple | list):
        return [_plain(name, item) for item in value]
    value = value.item() if getattr(value, "shape", None) == () else value
    if not isinstance(value, bool | int | float | str | None):
        raise UserError(
            f"the hyper-parameter {name} is {value!r:.40}, which a run cannot store; "
            "use numbers, strings and tuples of them"
        )
    return value


def _tupled(value: Any) -> Any:
    return tuple(map(_tupled, value)) if isinstance(value, list) else value
