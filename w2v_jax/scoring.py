"""A trained model as a judge of text: perplexity, and the scores of candidate sentences."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from w2v_jax.data import corpus as corpora
from w2v_jax.data import lexicon
from w2v_jax.data.batches import PAD, Batch, Shape
from w2v_jax.data.chunks import Strips
from w2v_jax.data.datasets import Stream
from w2v_jax.data.sources import Source
from w2v_jax.data.tokenizer import tokenize
from w2v_jax.errors import UserError
from w2v_jax.models.base import Counted, Model
from w2v_jax.models.parts import Params
from w2v_jax.models.registry import MODELS
from w2v_jax.training.step import gather

SCORES_AT_ONCE = 2**23


class Scorer:
    """A built model, its vocabulary and its whole weights."""

    def __init__(self, model: Model, data: Stream, weights: dict[str, Any]) -> None:
        self.model, self.weights = model.replace(training=False), weights
        self.vocabulary, self.tokenizer = data.vocabulary, data.tokenizer
        self.separator = data.separator

    def __repr__(self) -> str:
        name = MODELS.name(type(self.model))
        return f"{type(self).__name__}({name}, {len(self.vocabulary):,} words)"

    def tokens(self, text: str) -> list[str]:
        return tokenize(text, self.tokenizer, self.separator)

    @cached_property
    def _on_device(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return jax.device_put((self.weights["tables"], self.weights["dense"]))


class ContextModel(Scorer):
    """A model of the words around a word, as the paper uses one to complete sentences."""

    def context_log_probs(self, words: list[str], contexts: list[list[str]]) -> np.ndarray:
        """For each word, Σ log p(c | word) over the known words c of its context.

        An unknown word predicts from the zero vector.
        """
        get = self.vocabulary.get
        rows = np.array([get(word, PAD) for word in words], np.int32)
        known = [[at for word in each if (at := get(word, PAD)) != PAD] for each in contexts]
        targets = np.full((len(words), max(1, *map(len, known))), PAD, np.int32)
        for row, context in zip(targets, known, strict=True):
            row[: len(context)] = context

        parts = [slice(start, start + 64) for start in range(0, len(rows), 64)]
        score = partial(_context_log_probs, self.model, *self._on_device)
        return np.hstack([score(rows[part], targets[part]) for part in parts])


class LanguageModel(Scorer):
    """Gives each token, and each line's end, a probability that sums to one over the vocabulary.

    Words outside the vocabulary are scored as <unk>.
    """

    def perplexity(
        self, source: Source | corpora.Corpus, encoding: str = "utf-8", **options: Any
    ) -> dict[str, Any]:
        """The perplexity's `value`, the `tokens` scored, and how many of them were `unknown`."""
        corpus, rows = self._read(source, encoding=encoding, **options)
        total = sum(float(part.sum(dtype=np.float64)) for part in self._stream(corpus.ids, rows))
        unknown = corpus.counts[rows[:-1] == self.vocabulary.index[lexicon.UNKNOWN]].sum()
        tokens = len(corpus.ids)
        return {"value": float(np.exp(-total / tokens)), "tokens": tokens, "unknown": int(unknown)}

    def log_probs(
        self, source: Source | corpora.Corpus, encoding: str = "utf-8", **options: Any
    ) -> np.ndarray:
        """The natural log-probability of every token and line end of a text, read in order."""
        corpus, rows = self._read(source, encoding=encoding, **options)
        return np.concatenate(list(self._stream(corpus.ids, rows)))

    def score(self, sentences: list[str] | list[list[str]]) -> np.ndarray:
        """The log-probability of each sentence by itself, its end included."""
        if isinstance(sentences, str):
            raise UserError("score takes a list of sentences; write score([sentence])")
        index, get = self.vocabulary.index, self.vocabulary.get
        end, unknown = index[lexicon.LINE_END], index[lexicon.UNKNOWN]
        split = (self.tokens(s) if isinstance(s, str) else s for s in sentences)
        lines = [[*(get(str(word), unknown) for word in words), end] for words in split]
        return self._sentences(lines, end) if lines else np.zeros(0)

    def _read(
        self, source: Source | corpora.Corpus, **options: Any
    ) -> tuple[corpora.Corpus, np.ndarray]:
        options["separator"] = options.get("separator") or self.separator
        corpus = corpora.read(source, tokenizer=self.tokenizer, **options)
        return corpus, lexicon.word_rows(self.vocabulary, corpus, marks=True)

    def _stream(self, ids: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
        model = self.model
        shape = Shape(1, 1, min(len(ids), max(16, SCORES_AT_ONCE // model.size), 1024))
        strips = Strips(ids, rows, model.history, shape, True, shape.tokens, seed=0)
        carry = model.carry(shape)
        for number in range(len(strips)):
            each, carry = _log_probs(model, *self._on_device, carry, strips.chunk(0, number)[0])
            yield np.asarray(each).ravel()[: len(ids) - number * shape.time]

    def _sentences(self, lines: list[list[int]], end: int) -> np.ndarray:
        model, time = self.model, max(map(len, lines))
        shape = Shape(1, min(len(lines), max(1, SCORES_AT_ONCE // (model.size * time))), time)
        count = len(lines) + -len(lines) % shape.strips
        text = np.full((count, model.history + time), PAD, np.int32)
        text[:, : model.history] = end
        for row, line in zip(text, lines, strict=False):
            row[model.history :][: len(line)] = line
        parts = text.reshape(-1, 1, shape.strips, text.shape[1])
        each = [_log_probs(model, *self._on_device, model.carry(shape), p)[0] for p in parts]
        return np.concatenate(each).sum(-1).ravel()[: len(lines)]


class CountedModel(LanguageModel):
    model: Counted

    def _stream(self, ids: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
        yield self.model.log_probs(self.weights, rows[ids])

    def _sentences(self, lines: list[list[int]], end: int) -> np.ndarray:
        each = self.model.log_probs(self.weights, np.concatenate(lines).astype(np.int32))
        return np.add.reduceat(each, np.cumsum([0, *map(len, lines[:-1])]))


@jax.jit
def _context_log_probs(model: Model, tables: Any, dense: Any, rows: Any, targets: Any) -> jax.Array:
    hidden = tables["input"].at[rows].get(mode="fill", fill_value=0)
    each = model.output.log_probs({**tables, **dense}["output"], hidden, targets)
    return jnp.sum(each, -1, where=targets != PAD)


@jax.jit
def _log_probs(model: Model, tables: Any, dense: Any, carry: Any, text: Any) -> tuple[Any, Any]:
    """Of each token of strips that start with their history; 0 for padding."""
    history, tokens = text[..., : model.history], text[..., model.history :]
    batch = Batch(tokens, jnp.zeros_like(tokens, jnp.uint32), history=history)
    prediction = model.predict(
        Params(gather(model, tables, model.rows(batch)), dense, carry), batch
    )
    hidden = prediction.hidden.reshape(tokens.size, -1)
    each = model.output.log_probs({**tables, **dense}["output"], hidden, tokens.reshape(-1, 1))
    return jnp.where(batch.real, each.reshape(tokens.shape), 0), prediction.carry


def scorer(model: Model, data: Stream, weights: dict[str, Any]) -> Scorer:
    """The kind of scorer that suits the model."""
    if model.scores is None:
        name = MODELS.name(type(model))
        raise UserError(f"a {name} model gives text no probability; train a language model")
    if model.scores == "context":
        return ContextModel(model, data, weights)
    return (CountedModel if isinstance(model, Counted) else LanguageModel)(model, data, weights)
