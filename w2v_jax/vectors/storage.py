"""A model's matrix, with a cache of derived arrays that stays correct under in-place edits."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from w2v_jax.vectors.ngrams import Composed


class MatrixStorage:
    """Owns a matrix. Other code can modify it only through a view from `get_view`.

    Every array that shares memory with such a view keeps the view alive, so a derived array is
    cached only while no view exists.
    """

    def __init__(self, rows: np.ndarray | Composed) -> None:
        self.rows = rows
        self._views: weakref.WeakValueDictionary[str, np.ndarray] = weakref.WeakValueDictionary()
        self._derived: dict[Callable, np.ndarray] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.rows,)

    def get_array(self) -> np.ndarray:
        """Returns the matrix, for reading only. A fastText file's is composed on first use."""
        self.rows = np.asarray(self.rows)
        return self.rows

    def get_view(self, writeable: bool) -> np.ndarray:
        """Returns a view of the matrix that may be passed to the user."""
        view = as_strided(self.get_array(), writeable=writeable)
        if not writeable:
            return view
        self._derived.clear()
        return self._views.setdefault("writeable", view)

    def derive(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Returns `function(matrix)` for the current values of the matrix."""
        if (result := self._derived.get(function)) is None:
            result = function(self.get_array())
            if not self._views:
                self._derived[function] = result
        return result
