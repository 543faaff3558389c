"""A corpus as a model meets it: a vocabulary, the words' frequencies, and batches."""

import math
from collections.abc import Iterator
from typing import Any, Protocol

import jax
import numpy as np

from w2v_jax.data import lexicon
from w2v_jax.data.batches import LINE_GAP, Batch, Dealer, SegmentDealer, Shape, StripDealer
from w2v_jax.data.chunks import Segments, Strips
from w2v_jax.data.corpus import Corpus, read
from w2v_jax.data.sources import Source
from w2v_jax.data.vocabulary import Vocabulary
from w2v_jax.errors import UserError

CHUNK_STEPS, LONGEST_STRIP = 128, 128
MAX_WINDOW = 10_000
"""The limit on a window in lines longer than this. Its span must stay below LINE_GAP."""
MIN_SPAN_RATIO = 1.25
"""A span holds the longest line or this many windows, so that a window's most distant pairs are
often within one. A longer span would pair fewer tokens in each epoch."""


class Needs(Protocol):
    """What a model says of the batches that it reads."""

    @property
    def reads(self) -> str: ...
    @property
    def window(self) -> int: ...
    @property
    def history(self) -> int: ...
    @property
    def consecutive(self) -> bool: ...


class Stream:
    """All that a model knows of its text. It is the only source of the words' frequencies."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        tokenizer: str,
        shape: Shape,
        sample: float | None = None,
        separator: str | None = None,
    ) -> None:
        self.separator = separator
        self.vocabulary, self.tokenizer, self.shape = vocabulary, tokenizer, shape
        self.counts = vocabulary.counts
        self.keep = lexicon.keep_chances(self.counts, sample)
        """Each word's chance to survive subsampling."""
        self.share = self.counts * self.keep / (self.counts @ self.keep)
        """Each word's share of the tokens that do."""

    def check(self, needs: Needs) -> None:
        """Refuses a model that needs other batches."""


class Dataset(Stream):
    """The host cuts an epoch into `chunks`, and on a device the `dealer` makes batches of each."""

    corpus: Corpus
    chunks: Segments | Strips
    dealer: Dealer
    steps: int
    """About how many batches an epoch has."""

    def salt(self, epoch: int, number: int) -> np.ndarray:
        """The source of all the randomness in a chunk's batches."""
        return np.array([self.chunks.seed, epoch, number], np.uint32)

    def batches(self, epoch: int = 0) -> Iterator[Batch]:
        """One epoch's batches. They depend only on the seed and the epoch."""
        dealer = jax.device_put(self.dealer)
        for number in range(len(self.chunks)):
            chunk, salt = self.chunks.chunk(epoch, number), self.salt(epoch, number)
            batches, steps = jax.device_get(_deal(dealer, chunk, salt))
            for step in range(steps):
                yield Batch._make(x if x is None else x[step] for x in batches)


class Windows(Dataset):
    """Subsampled strips of tokens, for models of the words around a word.

    `window` is the widest that a model may use. A given `vocabulary` replaces `min_count` and
    `max_vocab`; pass that of the training set for held-out text. The `options` are those of
    `InputOptions`.
    """

    def __init__(
        self,
        source: Source | Corpus,
        *,
        window: int = 5,
        sample: float | None = 1e-3,
        min_count: int = 5,
        max_vocab: int | None = None,
        vocabulary: Vocabulary | None = None,
        shape: tuple[int, int, int] | None = None,
        spread: int | None = None,
        chunk_size: int | None = None,
        stride: int = 1,
        parts: int = 1,
        seed: int = 0,
        **options: Any,
    ) -> None:
        self.corpus = corpus = read(source, **options)
        vocabulary = vocabulary or _choose(corpus, min_count, max_vocab, marks=False)
        time = int(np.clip(power_of_two(6 * window), 16, LONGEST_STRIP))
        shape = Shape(*shape or (256 // time, 16, time))
        spread = spread or choose_spread(window, corpus.max_line_length, shape.time)
        span = spread * shape.time
        if span >= LINE_GAP or (spread > 1 and span != power_of_two(span)):
            raise UserError(
                f"--run_length times --spread is {span:,}; keep it below {LINE_GAP:,}, and a "
                "power of two unless --spread is 1"
            )
        super().__init__(vocabulary, corpus.tokenizer, shape, sample, corpus.separator)
        self.window, self.spread = window, spread

        # Segments are long enough to cut few windows and, in a large corpus, to read well.
        size, chunk_size = len(corpus.ids), chunk_size or CHUNK_STEPS * shape.tokens
        length = min(size, max(32 * span, min(size // 2**16, chunk_size // 128)))
        self.chunks = Segments(corpus.ids, length, parts * chunk_size, seed, parts)
        rows = lexicon.word_rows(vocabulary, corpus, marks=False)
        keep: Any = np.append(self.keep, 0).astype(np.float32)[rows]
        self.dealer = SegmentDealer(shape=shape, stride=stride, spread=spread, rows=rows, keep=keep)  # type: ignore
        stride = parts * math.lcm(stride, spread)
        strides = corpus.counts @ keep[:-1] / (len(self.chunks) * stride * shape.tokens)
        self.steps = len(self.chunks) * stride * int(np.ceil(strides))

    def check(self, needs: Needs) -> None:
        if needs.reads != "windows":
            raise UserError("this model reads each token's history; give it Histories")
        if (window := needs.window) > self.window:
            raise UserError(f"the model looks further than its data; give Windows {window=}")
        if needs.consecutive and self.spread > 1:
            raise UserError("this model needs strips of consecutive tokens, so --spread=1")


class Histories(Dataset):
    """Every token and line end, after the `history` tokens before it, for language models.

    If `ordered`, each strip goes on where that of the batch before ended; otherwise they are
    shuffled. A word outside the vocabulary becomes <unk>. The `options` are those of
    `InputOptions`.
    """

    def __init__(
        self,
        source: Source | Corpus,
        *,
        history: int = 5,
        ordered: bool = False,
        min_count: int = 5,
        max_vocab: int | None = None,
        vocabulary: Vocabulary | None = None,
        shape: tuple[int, int, int] = (1, 32, 16),
        chunk_size: int | None = None,
        seed: int = 0,
        **options: Any,
    ) -> None:
        self.corpus = corpus = read(source, **options)
        vocabulary = vocabulary or _choose(corpus, min_count, max_vocab, marks=True)
        super().__init__(
            vocabulary, corpus.tokenizer, shape := Shape(*shape), None, corpus.separator
        )
        self.history, self.ordered = history, ordered

        rows = lexicon.word_rows(vocabulary, corpus, marks=True)
        chunk_size = chunk_size or CHUNK_STEPS * shape.tokens
        self.chunks = Strips(corpus.ids, rows, history, shape, ordered, chunk_size, seed)
        self.dealer = StripDealer(shape=shape)
        self.steps = -(-len(corpus.ids) // shape.tokens)

    def check(self, needs: Needs) -> None:
        ordered, history = needs.reads == "streams", needs.history
        if needs.reads == "windows":
            raise UserError("this model reads the words around each word; give it Windows")
        if ordered > self.ordered or history != self.history:
            raise UserError(f"this model needs Histories with {history=} and {ordered=}")


def _choose(corpus: Corpus, min_count: int, max_vocab: int | None, marks: bool) -> Vocabulary:
    vocabulary = lexicon.choose(corpus, min_count, max_vocab, marks)
    lexicon.check_kept(corpus, vocabulary, min_count)
    return vocabulary


def get_max_distance(window: float, max_line_length: int) -> int:
    """Returns the largest distance between two tokens of one line that `window` covers."""
    return max(1, int(min(window, max_line_length - 1)))


def choose_spread(window: int, max_line_length: int, sequence_length: int) -> int:
    """Returns how many sequences must share a span of text for it to cover `window`.

    Raises:
        UserError: The window and a line both exceed MAX_WINDOW, or the window needs a spread
            above 1 and `sequence_length` is not a power of two.
    """
    max_distance = get_max_distance(window, max_line_length)
    if max_distance > MAX_WINDOW:
        raise UserError(
            f"--window is limited to {MAX_WINDOW:,} where lines are longer than that; lower it"
        )
    span = 2 * power_of_two(get_max_distance(MIN_SPAN_RATIO * window, max_line_length))
    if sequence_length == power_of_two(sequence_length):
        return max(1, span // sequence_length)
    if sequence_length <= max_distance:
        raise UserError(
            f"--run_length={sequence_length} must be a power of two or longer than the window, "
            f"which pairs tokens up to {max_distance:,} apart"
        )
    return 1


def power_of_two(number: float) -> int:
    """The largest one that is not above `number`."""
    return 1 << max(0, int(number).bit_length() - 1)


@jax.jit
def _deal(dealer: Dealer, chunk: jax.Array, salt: jax.Array) -> tuple[Batch, jax.Array]:
    return dealer(chunk, salt)
