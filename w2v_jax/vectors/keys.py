"""Words, ids and vectors, as people pass them and as they want them back."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from w2v_jax.errors import UserError
from w2v_jax.io.tokens import is_null, to_token

Key = str | int  # an integer is the id that was trained on, never a row number
Term = Key | np.ndarray | Sequence[float]  # a word or a vector
Terms = Term | Iterable[Term]

INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
FLOATS = (float, np.floating)


def spelled(key: Any) -> str | None:
    """Returns `to_token(key)` for a query, in which a number that is no id is an unknown word."""
    if isinstance(key, str):
        return key
    if isinstance(key, list | tuple | bytes) or np.ndim(key):
        raise UserError(
            f"{key!r:.40} is not one word; give a string or an integer, "
            "or to weigh words, a sum of vectors"
        )
    try:
        return to_token(key)
    except UserError:
        return str(key)


def is_one(keys: Any) -> bool:
    """Whether it is a single word or id, and not a collection of them."""
    return (
        isinstance(keys, str | bytes)
        or not isinstance(keys, Iterable)
        or getattr(keys, "ndim", None) == 0
    )


def listed(keys: Any) -> list[Any]:
    """One item as a list of one, and a column of numpy, pandas, polars or Arrow as a list."""
    if is_one(keys):
        return [keys]
    if hasattr(keys, "columns"):
        names = getattr(keys, "column_names", keys.columns)
        if len(names) != 1:
            raise UserError(f"got a table of {len(names)} columns; give one column of it")
        return listed(keys[names[0]])
    for method in "to_pylist", "to_list", "tolist":
        if hasattr(keys, method):
            return getattr(keys, method)()
    return list(keys)


def terms(given: Terms | Iterable[Terms], known: Container[str], dim: int) -> list[Any]:
    """A list of words and arrays, for a model with the `known` words. Integers are ids."""
    shape = getattr(given, "shape", ())
    is_one_column = hasattr(given, "columns") and shape[1:] == (1,) and dim > 1
    if len(shape) == 2 and not is_one_column and (array := np.asarray(given)).dtype.kind == "f":
        return list(array)
    items = listed(given)
    if _is_vector(items if isinstance(given, Iterator) else given, known, dim):
        return [np.array(items, np.float32)]
    return [_term(item, known, dim) for item in items]


def _term(item: Any, known: Container[str], dim: int) -> Any:
    if is_null(item):
        return None
    if isinstance(item, FLOATS) and item.is_integer():
        return int(item)
    return np.array(listed(item), np.float32) if _is_vector(item, known, dim) else item


def _is_vector(values: Any, known: Container[str], dim: int) -> bool:
    """Returns whether a collection of numbers is one vector, and not several ids.

    Integers are ids and fractions make a vector. Whole floats could be either, since pandas holds
    ids as floats in a column that has had a null. Zeros and ones are a vector. Other whole floats
    are ids, unless they are a list or numpy array of `dim` values, none of them a known id.
    """
    if is_one(values) or isinstance(values, Iterator):
        return False
    is_column = not isinstance(values, Sequence) and not hasattr(values, "__array_namespace__")
    values = listed(values)
    if not all(isinstance(value, int | float | np.number) for value in values):
        return False
    floats = np.array([value for value in values if isinstance(value, FLOATS)])
    is_nan = np.isnan(floats)
    if not (floats == floats.round())[~is_nan].all():
        return True
    if not len(floats) or is_nan.any() or (is_column and len(values) != dim):
        return False
    large_values = floats[np.abs(floats) > 1]
    if not len(large_values):
        return True
    is_known = any(spelled(value) in known for value in large_values)
    return len(values) == dim and not (is_column or is_known)


def integers(words: Sequence[str]) -> np.ndarray | None:
    """The words as int64, or None unless all are integers that print the same. 007 does not."""
    if all(map(INTEGER.fullmatch, words)):
        ids = list(map(int, words))
        if max(map(abs, ids), default=0) < 2**63:
            return np.array(ids, np.int64)
    return None
