"""The values that pass between the step, an architecture and its output layer."""

from typing import Any, NamedTuple

from jaxtyping import Array, Float


class Table(NamedTuple):
    """A matrix of which a step touches only some rows."""

    rows: int
    width: int
    scale: float
    """It starts uniform in ±scale."""
    use: Any
    """How many times each row is gathered for one token, on average."""


class Params(NamedTuple):
    """All that a loss reads besides its batch."""

    rows: dict[str, Float[Array, "group strip ... width"]]
    """The rows that the model asked for, by table."""
    dense: dict[str, Any]
    carry: Float[Array, "group strip width"] | None = None
    """What the step before handed on."""


class Prediction(NamedTuple):
    """What an architecture gives its output layer."""

    hidden: Float[Array, "group strip time width"]
    weight: Float[Array, "group strip time"] | Float[Array, "group strip time time"]
    """How much hidden vector i predicts token i or, with one more axis, token j of its strip."""
    carry: Float[Array, "group strip width"] | None = None

    @property
    def pairwise(self) -> bool:
        return self.weight.ndim == self.hidden.ndim

    @property
    def made(self) -> Float[Array, "group strip time"]:
        """How many predictions each hidden vector makes."""
        return self.weight.sum(-1) if self.pairwise else self.weight


class Loss(NamedTuple):
    total: Float[Array, ""]
    predictions: Float[Array, ""]
    """How many the total sums over."""
    carry: Float[Array, "group strip width"] | None = None
