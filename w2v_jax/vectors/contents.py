"""What a vector file can hold."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from w2v_jax.vectors.ngrams import Ngrams


class Contents(NamedTuple):
    """The arguments of `Vectors`. Most formats store only the first two."""

    words: list[str]
    matrix: np.ndarray
    counts: np.ndarray | None
    outputs: np.ndarray | None
    tokenizer: str
    ngrams: Ngrams | None = None
    separator: str | None = None
    settings: Mapping[str, Any] | None = None
