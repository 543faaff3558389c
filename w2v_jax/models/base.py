"""What the step asks of a model. A model knows nothing of devices, optimizers or files."""

import math
from collections import ChainMap
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, ClassVar, Literal, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from w2v_jax.data.batches import Batch, Shape, random_bits
from w2v_jax.data.datasets import Stream
from w2v_jax.errors import UserError
from w2v_jax.models import subwords
from w2v_jax.models.outputs import OUTPUTS, Output
from w2v_jax.models.parts import Loss, Params, Prediction, Table
from w2v_jax.pytrees import Part, derived, traced
from w2v_jax.vectors.geometry import unit
from w2v_jax.vectors.ngrams import Hashing
from w2v_jax.vectors.vectors import Vectors

Reads = Literal["windows", "histories", "streams"]
Scores = Literal["text", "context"] | None


class Model(Part):
    """A table of word vectors, an architecture (`predict`) and an output layer.

    A subclass adds a hyper-parameter by adding a field.
    """

    reads: ClassVar[Reads] = "windows"
    """Subsampled strips with `place`; or every token with `history`, shuffled or in order."""
    has_vectors: ClassVar[bool] = True
    scores: ClassVar[Scores] = None
    """What it gives a probability to: a text, or the words around a word."""
    defaults: ClassVar[Mapping[str, Any]] = {"loss": "ns"}
    """Defaults for flags of `w2v train` that are not among its fields. A subclass adds to them."""
    unused: ClassVar[frozenset[str]] = frozenset()
    """Flags, and inherited fields, that mean nothing to it."""
    longest_window: ClassVar[int] = 2**24

    dim: int = 100
    window: int = 5
    center: bool | None = None
    add_outputs: bool = False
    output_weight: float = 1.0
    subwords: bool = False
    min_n: int | None = None
    max_n: int | None = None
    buckets: int | None = None
    precision: Literal["float32", "bfloat16"] | None = None
    """Of the rows that `loss` gets; float32 if None."""
    output: Output = traced()
    """If it is left out, `output_layer` gives it."""

    size: int = derived()
    """Of the vocabulary."""
    shape: Shape = derived()
    table_shapes: tuple[tuple[str, Table], ...] = derived()
    training: bool = derived(True)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.defaults = ChainMap(*(vars(base).get("defaults", {}) for base in cls.__mro__))

    @classmethod
    def output_layer(cls, loss: str) -> type[Output]:
        """The output layer that a value of --loss stands for."""
        return OUTPUTS[loss]

    def with_output(self, loss: str | None = None) -> Self:
        """With the output layer that `loss` names; or else the one it has, or its default."""
        if not isinstance(self.output, Output | None):
            raise UserError("a model's output must be an instance, such as NegativeSampling()")
        if self.output and loss in (None, self.output.name):
            return self
        return self.replace(
            output=self.output_layer(loss or self.defaults["loss"])().set(self.defaults)
        )

    @property
    def config(self) -> SimpleNamespace:
        """Its hyper-parameters and those of its output layer, which a run stores."""
        both = self.hyperparameters | self.with_output().output.hyperparameters
        return SimpleNamespace(**{name: both[name] for name in both if name not in self.unused})

    @property
    def hashing(self) -> Hashing | None:
        """Which character n-grams a word has, if any."""
        given = {name: size for name in Hashing._fields if (size := getattr(self, name))}
        if given and not self.subwords:
            raise UserError(f"--{next(iter(given))} needs --subwords")
        return Hashing(**given) if self.subwords else None

    def check(self) -> None:
        """Refuses hyper-parameters that make no sense."""
        if (hashing := self.hashing) and hashing.min_n > hashing.max_n:
            raise UserError(f"--min_n={hashing.min_n} is above --max_n={hashing.max_n}")
        if self.window > self.longest_window:
            raise UserError(f"this model's --window is at most {self.longest_window:,}; lower it")

    def build(self, data: Stream) -> Self:
        """The model for a dataset's vocabulary and batches."""
        self.check()
        data.check(self)
        output = self.with_output().output.build(data.counts, data.share)
        model = self.replace(size=len(data.counts), shape=data.shape, output=output)
        tables = model.tables(data.share).items()
        return model.replace(table_shapes=tuple((n, t._replace(use=None)) for n, t in tables))

    def vectors(self, weights: Mapping[str, Any], data: Stream) -> Vectors:
        """The word vectors among the weights. The nodes of a Huffman tree are not words."""

        if not self.has_vectors:
            raise UserError("this model has no word vectors")

        def centered(rows: np.ndarray) -> np.ndarray:
            return rows - rows.mean(0) if self.center else rows.copy()

        matrix = centered(np.asarray(weights["tables"]["input"]))
        outputs: Any = {**weights["tables"], **weights["dense"]}.get("output")
        of_words = self.with_output().output.name != "hs" and np.shape(outputs) == matrix.shape
        outputs = np.asarray(outputs) if of_words else None
        if outputs is not None and self.add_outputs:
            matrix = unit(matrix) + self.output_weight * unit(centered(outputs))
        words = data.vocabulary.words
        return Vectors(
            words,
            matrix,
            counts=data.vocabulary.total_counts,
            outputs=outputs,
            tokenizer=data.tokenizer,
            separator=data.separator,
            ngrams=self.hashing and subwords.fit(words, matrix, self.hashing),
            copy=False,
        )

    @property
    def width(self) -> int:
        """Of the hidden vectors that `predict` returns."""
        return self.dim

    @property
    def history(self) -> int:
        """How many tokens before each strip a batch holds."""
        return 0

    @property
    def consecutive(self) -> bool:
        """Whether a strip must hold consecutive tokens, and not a sample of a longer stretch."""
        return False

    def tables(self, share: np.ndarray) -> dict[str, Table]:
        words = Table(self.size, self.dim, 1 / self.dim, share)
        return {"input": words, **self.output.tables(self.width, share)}

    def dense(self, key: PRNGKeyArray) -> dict[str, Any]:
        """The first values of the parameters that every step uses whole."""
        return self.output.dense(self.width, self.size)

    def carry(self, shape: Shape) -> Float[Array, "group strip width"] | None:
        """The first value of what each step hands to the next."""
        return None

    def rows(self, batch: Batch) -> dict[str, Int[Array, "group strip ..."]]:
        """The rows of each table that the loss on this batch needs."""
        return {"input": batch.tokens, **self.output.rows(batch)}

    def predict(self, params: Params, batch: Batch) -> Prediction:
        raise UserError(f"{type(self).__name__} needs a `predict` method, or a `loss` of its own")

    def loss(self, params: Params, batch: Batch) -> Loss:
        prediction = self.predict(params, batch)
        prediction = prediction._replace(weight=jnp.float32(prediction.weight))  # it may be a mask
        total = self.output.loss(params, batch, prediction)
        return Loss(total, prediction.weight.sum(), prediction.carry)

    def chance(self) -> float:
        """About the loss of blind guessing, which shows divergence; unknown for an own loss."""
        return self.output.chance(self.size) if type(self).loss is Model.loss else math.inf

    def cost(self) -> float:
        """The paper's Q: the parameters used in training on one word."""
        return self.dim + self.width * self.output.cost(self.size)


class Sequential(Model):
    """A model of each token given those before it. It sees every token, and line ends too."""

    reads: ClassVar[Reads] = "histories"
    scores: ClassVar[Scores] = "text"
    unused = frozenset({"sample", "spread", "stride", "replicas", "precision"}).union(
        {"add_outputs", "output_weight", "subwords"}, Hashing._fields
    )
    longest_window = 1000

    hidden: int = 100
    dropout: float = 0.0

    @property
    def width(self) -> int:
        return self.hidden + 1

    @property
    def history(self) -> int:
        return self.window

    def tables(self, share: np.ndarray) -> dict[str, Table]:
        tables = super().tables(share)
        return {**tables, "input": tables["input"]._replace(scale=0.1)}

    def rows(self, batch: Batch) -> dict[str, Int[Array, "group strip ..."]]:
        return {"input": batch.text()[..., :-1], **self.output.rows(batch)}

    def histories(self, text: Array, time: int) -> list[Array]:
        """For each history position, oldest first, what stands there before each token."""
        return [text[:, :, start : start + time] for start in range(self.history)]

    def dropped(self, values: Array, batch: Batch, layer: int) -> Array:
        rate = self.dropout
        if not (rate and self.training):
            return values
        salt = [batch.noise[..., :1, None], layer]  # one for each strip
        kept = random_bits(salt, (1, 1, *values.shape[2:])) >> 8 >= rate * 2**24
        return values * kept / (1 - rate)

    def next_word(self, hidden: Array, batch: Batch, carry: Array | None = None) -> Prediction:
        """Each hidden vector predicts its token. A last unit of 1 gives the output layer a bias."""
        biased = jnp.concatenate([hidden, jnp.ones_like(hidden[..., :1])], -1)
        return Prediction(biased, jnp.float32(batch.real), carry)


class Counted(Model):
    """A language model that is fitted by counting, on the host, and not by gradients."""

    reads = "histories"
    scores = "text"
    has_vectors = False
    unused = Sequential.unused | {
        *("dim", "center", "loss", "init_from", "optimizer", "epochs", "learning_rate"),
        *("final_learning_rate", "weight_decay", "clip", "batch_size", "run_length"),
        *("group_size", "chunk_size", "full_steps"),
    }

    @classmethod
    def output_layer(cls, loss: str) -> type[Output]:
        return Output

    def fit(self, ids: np.ndarray, end: int) -> dict[str, np.ndarray]:
        """The weights, from a stream of rows that has the row `end` after each line."""
        raise NotImplementedError

    def log_probs(self, weights: dict[str, np.ndarray], ids: np.ndarray) -> np.ndarray:
        """Of each token of such a stream."""
        raise NotImplementedError
