"""Adding to some rows of a table, so that the order of the additions does not matter."""

from typing import NamedTuple

import jax
from jaxtyping import Array, Float, Int

GRID = 2.0**20
"""Float32 sums of multiples of 1/GRID are exact below 16, so their order does not matter."""


class Rows(NamedTuple):
    """Values for some rows of a table. An id may repeat."""

    ids: Int[Array, " n"]
    values: Float[Array, "n column"]


@jax.custom_jvp
def on_grid(values: Array) -> Array:
    """Rounded to multiples of 1/GRID. A gradient passes as if nothing were done."""
    return (values * GRID).round() / GRID


on_grid.defjvps(lambda tangent, *_: tangent)


def add_rows(table: Array, rows: Rows) -> Array:
    """`table.at[ids].add(values)` in XLA's canonical form, which saves a copy of the values."""
    axes = jax.lax.ScatterDimensionNumbers((1, 2), (), (0,))
    return jax.lax.scatter_add(table, rows.ids[:, None], rows.values[:, None], axes, mode="drop")
