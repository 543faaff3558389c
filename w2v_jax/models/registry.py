"""The models, by the name that --model takes. Nothing here imports JAX."""

import pkgutil
from collections import UserDict
from typing import Any


class _Registry(UserDict):
    """Holds classes, or the places that they are imported from on first use."""

    def __getitem__(self, name: str) -> Any:
        model = self.data[name]
        return pkgutil.resolve_name(model) if isinstance(model, str) else model

    def name(self, model: type) -> str:
        """What a run calls a class: its name here, or else its own."""
        place = f"{model.__module__}:{model.__qualname__}"
        return next((n for n, m in self.data.items() if m in (model, place)), model.__name__)


DEFAULT = "skipgram"
FASTTEXT_IDS = {"cbow": 1, "skipgram": 2}
"""The numbers of these models in the header of a fastText file."""
MODELS = _Registry(
    skipgram="w2v_jax.models.skipgram:SkipGram",
    cbow="w2v_jax.models.cbow:CBOW",
    nnlm="w2v_jax.models.nnlm:NNLM",
    rnnlm="w2v_jax.models.rnnlm:RNNLM",
    ranking="w2v_jax.models.ranking:Ranking",
    onehot="w2v_jax.models.onehot:OneHot",
    ngram="w2v_jax.models.ngram:NGram",
)
