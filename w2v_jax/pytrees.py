"""The base of models, output layers and optimizers: frozen dataclasses that JAX can take apart."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self, dataclass_transform

import jax


def traced(default: Any = None) -> Any:
    """A field that holds arrays. Their values may change without a new compilation."""
    return dataclasses.field(default=default, repr=False, metadata={"kind": "traced"})


def derived(default: Any = None) -> Any:
    """A constant that is worked out from the data, and so is not a hyper-parameter."""
    return dataclasses.field(default=default, repr=False, metadata={"kind": "derived"})


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Part:
    """A subclass is a frozen dataclass and a pytree. A plain field is a hyper-parameter."""

    def __init_subclass__(cls) -> None:
        # `dim = 50` in a subclass is meant as a new default, though it lacks an annotation.
        inherited: Any = cls._fields() if dataclasses.is_dataclass(cls) else ()
        cls.__annotations__ |= {f.name: f.type for f in inherited if f.name in vars(cls)}
        dataclasses.dataclass(cls, frozen=True, kw_only=True)
        names = [field.name for field in cls._fields()]
        arrays = [name for name in names if "traced" in cls._kinds(name)]
        jax.tree_util.register_dataclass(cls, arrays, [n for n in names if n not in arrays])

    @classmethod
    def _fields(cls) -> tuple[dataclasses.Field, ...]:
        return dataclasses.fields(cls)  # type: ignore[arg-type]

    @classmethod
    def _kinds(cls, name: str) -> frozenset[str]:
        """A field that is given a new default keeps its kind."""
        fields = (vars(base).get("__dataclass_fields__", {}).get(name) for base in cls.__mro__)
        return frozenset(f.metadata["kind"] for f in fields if f and "kind" in f.metadata)

    @property
    def hyperparameters(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in self._fields() if not self._kinds(f.name)}

    def set(self, settings: Mapping[str, Any]) -> Self:
        """With those of the settings that are its hyper-parameters, and are not None."""
        names = [name for name in self.hyperparameters if settings.get(name) is not None]
        return self.replace(**{name: settings[name] for name in names})

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]
