"""The conversion of one Python value to a token. `arrays` converts whole columns the same way."""

import numbers
import uuid
from typing import Any

import numpy as np

from w2v_jax.errors import UserError


def is_null(value: Any) -> bool:
    """Returns whether `value` is None, NaN or pandas' NA."""
    is_nan = isinstance(value, float | np.floating) and value != value
    return value is None or is_nan or type(value).__name__ == "NAType"


def to_token(value: Any) -> str | None:
    """Returns a word or an id as a string, or None for a null.

    A float counts as the integer that it equals, since pandas stores ids as floats among nulls.

    Raises:
        UserError: `value` is of another type, or is a float that identifies no single integer.
    """
    if isinstance(value, str):
        return value
    if is_null(value):
        return None
    if isinstance(value, numbers.Integral | uuid.UUID) and not isinstance(value, bool):
        return str(value)
    if isinstance(value, float | np.floating) and is_exact_integer(value):
        return str(int(value))
    raise UserError(f"the token {value!r:.40} is neither text nor an integer; convert or drop it")


def is_exact_integer(values: Any) -> Any:
    """Returns which floats are integers, and precise enough to differ from the next integer."""
    return (values == np.round(values)) & (np.spacing(np.abs(values)) <= 1)
