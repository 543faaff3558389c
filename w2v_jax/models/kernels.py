"""The operations that the fast models spend their time in, written so that a CPU runs them well.

Plain `@` and autodiff give the same numbers at about half the speed: XLA's CPU back end is slow on
products whose left matrix is transposed, and on loops into which it has fused a broadcast or a sum.
"""

import functools
import math
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

T = TypeVar("T")


def _on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def stored(arrays: T) -> T:
    """On a CPU, has an array, or a tree of them, written out and not fused into what reads it."""
    return jax.lax.optimization_barrier(arrays) if _on_cpu() else arrays


def _transposed(array: Array) -> Array:
    """Stored with its rows merged, or XLA would only relabel the axes."""
    if not _on_cpu():
        return array.mT
    return stored(array.mT.reshape(-1, array.shape[-2])).reshape(array.mT.shape)


@jax.custom_vjp
def dots(a: Float[Array, "*b i d"], b: Float[Array, "*b j d"]) -> Float[Array, "*b i j"]:
    """a · bᵀ."""
    return a @ b.mT


dots.defvjp(lambda a, b: (dots(a, b), (a, b)), lambda ab, g: (g @ ab[1], _across(g, ab[0])))


@jax.custom_vjp
def mix(
    weights: Float[Array, "*b i j"], back: Float[Array, "*b i j"], rows: Float[Array, "*b j d"]
) -> Float[Array, "*b i d"]:
    """weights · rows. The rows get the gradient of back · rows, for a constant `back`."""
    return stored(weights.astype(rows.dtype)) @ rows


def _mix_backward(saved: tuple, g: Array) -> tuple:
    weights, back, rows = saved
    return dots(g, rows).astype(weights.dtype), None, _across(back.astype(g.dtype), g)


mix.defvjp(lambda *arguments: (mix(*arguments), arguments), _mix_backward)


def _across(weights: Array, rows: Array) -> Array:
    """weightsᵀ · rows."""
    return _transposed(stored(weights)) @ rows


@jax.custom_vjp
def by_position(rows: Float[Array, "g strip time d"]) -> Float[Array, "g time strip d"]:
    """`swapaxes(1, 2)` as a gather, which moves a whole row at a time."""
    order = np.arange(math.prod(rows.shape[:3])).reshape(rows.shape[:3]).swapaxes(1, 2)
    return rows.reshape(order.size, -1).at[order].get(mode="promise_in_bounds")


by_position.defvjp(
    lambda rows: (by_position(rows), None),
    lambda _, g: (by_position(g) if _on_cpu() else g.swapaxes(1, 2),),
)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def shifted_sum(
    shifts: tuple[int, ...],
    masks: Float[Array, "shift g strip time"],
    weights: Float[Array, "shift d"],
    rows: Float[Array, "g strip time d"],
) -> Float[Array, "g strip time d"]:
    """Σ_s masks[s, t] · weights[s] · rows[(t + s) mod time]."""
    terms = zip(stored(masks), weights, _rolled(rows, shifts), strict=True)
    return stored(jnp.asarray(sum(m[..., None] * x * w[None, None, None] for m, w, x in terms)))


def _rolled(rows: Array, shifts: tuple[int, ...]) -> list[Array]:
    """Slices of one wrapped copy."""
    reach, time = max(map(abs, shifts)), rows.shape[2]
    wrapped = stored(rows[:, :, np.arange(-reach, time + reach) % time])
    return [wrapped[:, :, reach + shift :][:, :, :time] for shift in shifts]


def _shifted_backward(shifts: tuple[int, ...], saved: tuple, g: Array) -> tuple:
    masks, weights, rows = saved
    back = jnp.stack([jnp.roll(mask, s, -1) for mask, s in zip(masks, shifts, strict=True)])
    products = [stored(g * rolled).reshape(-1, g.shape[-1]) for rolled in _rolled(rows, shifts)]
    slopes = [mask.ravel() @ product for mask, product in zip(masks, products, strict=True)]
    of_masks = jnp.stack([product @ w for product, w in zip(products, weights, strict=True)])
    of_rows = shifted_sum(tuple(-s for s in shifts), back, weights, g)
    return of_masks.reshape(masks.shape), jnp.stack(slopes), of_rows


shifted_sum.defvjp(lambda shifts, *rest: (shifted_sum(shifts, *rest), rest), _shifted_backward)


@jax.custom_vjp
def logistic_loss(margins: Array, weight: Array) -> Float[Array, ""]:
    """−Σ weight · log σ(margin), for two arrays of one shape."""
    return _logistic_forward(margins, weight)[0]


def _logistic_forward(margins: Array, weight: Array) -> tuple[Array, tuple[Array, Array]]:
    """One exponential serves the loss and its gradients. XLA drops a gradient that is not used."""
    capped = stored(jnp.minimum(jnp.float32(margins), 30)).ravel()  # beyond 30, both are 0
    weight, odds = stored(weight).ravel(), 1 + jnp.exp(capped)
    slope = stored(-weight / odds).reshape(margins.shape).astype(margins.dtype)
    each = jnp.log(odds) - capped
    return stored(weight * each).sum(), (slope, each.reshape(margins.shape))


logistic_loss.defvjp(
    _logistic_forward, lambda slopes, g: tuple(g.astype(s.dtype) * s for s in slopes)
)
