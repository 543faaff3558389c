"""Word embeddings as in Mikolov et al. 2013, in functional JAX.

Each name is imported on first use, so that queries start without JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from w2v_jax.analysis.comparison.compare import compare
    from w2v_jax.analysis.drawing import plots
    from w2v_jax.analysis.ensembles import Ensemble
    from w2v_jax.analysis.evaluation.evaluate import evaluate
    from w2v_jax.config import Config
    from w2v_jax.data.corpus import prepare
    from w2v_jax.data.datasets import Histories, Windows
    from w2v_jax.data.encodings import bag_of_words, one_hot
    from w2v_jax.data.phrases import phrases
    from w2v_jax.embedder import Embedder
    from w2v_jax.errors import UserError
    from w2v_jax.graphs.walks import walks
    from w2v_jax.launch import train
    from w2v_jax.loading import load, load_scorer
    from w2v_jax.runs import Run
    from w2v_jax.studies.changes import changes
    from w2v_jax.studies.ensembles import ensemble
    from w2v_jax.studies.sweep import sweep
    from w2v_jax.training.devices import compiler_options
    from w2v_jax.training.optimizers import rowwise, sgd
    from w2v_jax.training.step import init, loss, step
    from w2v_jax.training.tensorboard import TensorBoard
    from w2v_jax.vectors.vectors import Vectors

__version__ = "0.4.0"

_HOMES = {
    "Config": "config",
    "Embedder": "embedder",
    "Ensemble": "analysis.ensembles",
    "Histories": "data.datasets",
    "Run": "runs",
    "TensorBoard": "training.tensorboard",
    "UserError": "errors",
    "Vectors": "vectors.vectors",
    "Windows": "data.datasets",
    "bag_of_words": "data.encodings",
    "changes": "studies.changes",
    "compare": "analysis.comparison.compare",
    "compiler_options": "training.devices",
    "ensemble": "studies.ensembles",
    "evaluate": "analysis.evaluation.evaluate",
    "init": "training.step",
    "load": "loading",
    "load_scorer": "loading",
    "loss": "training.step",
    "one_hot": "data.encodings",
    "phrases": "data.phrases",
    "plots": "analysis.drawing.plots",
    "prepare": "data.corpus",
    "rowwise": "training.optimizers",
    "sgd": "training.optimizers",
    "step": "training.step",
    "sweep": "studies.sweep",
    "train": "launch",
    "walks": "graphs.walks",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f"{__name__}.{_HOMES[name]}")
    return module if name == "plots" else getattr(module, name)


def __dir__() -> list[str]:
    return list(_HOMES)
