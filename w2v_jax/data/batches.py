"""The batch that every model reads, and how a chunk of ids becomes batches, on the device.

A batch is groups of strips of nearby tokens. The strips of a group come from places far apart,
so the tokens at one position of a group can serve as each other's negatives.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, UInt32

from w2v_jax.pytrees import Part, traced

PAD = 2**30
"""The id of no token. It lies outside every table, so an update for it is dropped."""
LINE_GAP = 2**15
"""What a line end adds to a token's place. No strip spans this many tokens."""


class Shape(NamedTuple):
    groups: int
    strips: int
    time: int

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Shape":
        """The batch that a run's flags describe. It holds whole groups, so it may be smaller."""
        size, strips, time = (settings[n] or 1 for n in ("batch_size", "group_size", "run_length"))
        return cls(size // (strips * time), strips, time)

    @property
    def tokens(self) -> int:
        return self.groups * self.strips * self.time


class Batch(NamedTuple):
    tokens: Int[Array, "group strip time"]
    noise: UInt32[Array, "group strip time"]
    """Random bits for the model's own draws: the same however the groups are shared out."""
    place: Int[Array, "group strip time"] | None = None
    """For models of a window: rises by 1 a token, and by LINE_GAP at a line end. Padding is 0."""
    history: Int[Array, "group strip history"] | None = None
    """For language models: the tokens before each strip."""

    @property
    def real(self) -> Bool[Array, "group strip time"]:
        return self.tokens != PAD

    def distances(self) -> Float[Array, "group strip time time"]:
        """Between a strip's tokens; infinite to itself, to padding and across a line end."""
        assert self.place is not None
        distance = jnp.abs(jnp.float32(self.place[..., None, :] - self.place[..., :, None]))
        return jnp.where((distance > 0) & (distance < LINE_GAP), distance, jnp.inf)

    def text(self) -> Int[Array, "group strip history+time"]:
        """Each strip with its history before it."""
        assert self.history is not None
        return jnp.concatenate([self.history, self.tokens], -1)


class Dealer(Part):
    """Turns a chunk into batches, stacked on a first axis, and says how many hold tokens."""

    shape: Shape
    stride: int = 1
    """That number is a multiple of this."""

    def __call__(self, chunk: Array, salt: Any) -> tuple[Batch, Int[Array, ""]]:
        raise NotImplementedError


class SegmentDealer(Dealer):
    """Subsamples a chunk of corpus ids, [segment, length], and deals it out in strips."""

    spread: int = 1
    """This many strips share a stretch of consecutive tokens, each with a random part of it."""
    rows: Int[Array, " word"] = traced()
    """The table row of each corpus id. The last entry, here and in `keep`, is the line end's."""
    keep: Float[Array, " word"] = traced()
    """Each corpus id's chance to stay."""

    def __call__(self, chunk: Array, salt: Any) -> tuple[Batch, Int[Array, ""]]:
        ids, shape, stride = chunk.ravel(), self.shape, math.lcm(self.stride, self.spread)
        most = stride * -(-ids.size // (stride * shape.tokens))

        kept = (random_bits([*salt, 1], ids.shape) >> 8) < self.keep[ids] * 2**24
        cut = (chunk < 0).at[:, 0].set(True).ravel()
        count = jnp.cumsum(kept)
        slot = jnp.where(kept, count - 1, PAD)
        tokens = jnp.full(most * shape.tokens, PAD).at[slot].set(self.rows[ids], mode="drop")
        places = count + LINE_GAP * jnp.cumsum(cut)
        place = jnp.zeros_like(tokens).at[slot].set(places, mode="drop")

        # Strips are dealt like cards, to steps first, so each group draws on the whole chunk.
        steps = stride * jnp.maximum(1, -(-count[-1] // (stride * shape.tokens)))
        step, group, strip, time = jnp.indices((most, *shape), sparse=True)
        stretch, part = jnp.divmod((strip * shape.groups + group) * steps + step, self.spread)
        span, offset = self.spread * shape.time, part * shape.time + time
        bits = random_bits([*salt, 2], stretch.shape)[step.ravel() // self.spread * self.spread]
        if self.spread > 1:  # an odd factor shuffles a stretch whose length is a power of two
            offset *= jnp.int32(bits >> 16) | 1
        # Turning each stretch at random keeps periodic data (user, item, user...) from lining up.
        index = stretch * span + (offset + jnp.int32(bits % span)) % span
        return Batch(tokens[index], random_bits([*salt, 3], index.shape), place[index]), steps


class StripDealer(Dealer):
    """Splits ready-cut strips, [step, group, strip, history + time], from their history."""

    def __call__(self, chunk: Array, salt: Any) -> tuple[Batch, Int[Array, ""]]:
        history, tokens = chunk[..., : -self.shape.time], chunk[..., -self.shape.time :]
        batches = Batch(tokens, random_bits(salt, tokens.shape), history=history)
        return batches, jnp.maximum(1, batches.real.any((1, 2, 3)).sum())


def random_bits(salt: Sequence[Any], shape: tuple[int, ...]) -> UInt32[Array, "..."]:
    """A counter, hashed with each word of `salt` by MurmurHash3's mixer.

    It is far cheaper than `jax.random`, both to run and to compile.
    """
    bits = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)
    for word in salt:
        bits = bits * jnp.uint32(0x9E3779B1) + jnp.uint32(word)
        bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
        bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)
