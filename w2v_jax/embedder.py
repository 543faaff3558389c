"""`Vectors.embed` as a scikit-learn transformer."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np

from w2v_jax import loading
from w2v_jax.errors import UserError
from w2v_jax.io.options import parse_separator
from w2v_jax.vectors import documents, keys
from w2v_jax.vectors.vectors import Vectors

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise ImportError("w2v.Embedder needs scikit-learn; run `pip install scikit-learn`") from error


class Embedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turns each document into the mean of its words' vectors.

    `fit` opens `model` or, without one, trains on its documents with the `settings` of `w2v.train`.
    The result is `vectors_`. `sif` and `unit` are as for `Vectors.embed`.
    """

    def __init__(
        self,
        model: loading.Loadable | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        sif: float | None = None,
        unit: bool = True,
    ) -> None:
        self.model, self.settings, self.sif, self.unit = model, settings, sif, unit

    def fit(self, X: documents.Documents, y: Any = None) -> Self:
        if self.model is None:
            self.vectors_ = _trained(X, self.settings or {})
        elif self.settings:
            raise UserError(
                "got both a model and settings; leave one out, or to train the model further, "
                "give it as init_from among the settings"
            )
        else:
            self.vectors_ = loading.load_vectors(self.model)
        self._n_features_out = self.vectors_.dim
        return self

    def transform(self, X: documents.Documents) -> np.ndarray:
        check_is_fitted(self)
        return self.vectors_.embed(X, sif=self.sif, unit=self.unit)

    def fit_transform(self, X: documents.Documents, y: Any = None) -> np.ndarray:
        texts = list(X) if isinstance(X, Iterator) else X
        return self.fit(texts).transform(texts)

    def __sklearn_clone__(self) -> Self:
        """Shares the model, which scikit-learn would copy for every fold of a search."""
        clone = copy.copy(self)
        clone.model = None
        return BaseEstimator.__sklearn_clone__(clone).set_params(model=self.model)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _trained(texts: documents.Documents, settings: Mapping[str, Any]) -> Vectors:
    from w2v_jax.launch import requested, train  # JAX is not needed otherwise

    separator = parse_separator(requested(dict(settings))[0].config.separator)
    lines = (documents.tokens(text, "whitespace", separator) for text in documents.column(texts))
    corpus = (list(filter(None, map(keys.spelled, line))) for line in lines)
    return loading.load_vectors(train(corpus, **settings))
