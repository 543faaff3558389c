"""Reads an edge list into the names of its nodes and arrays of indices."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v_jax.errors import UserError, listing
from w2v_jax.graphs import inputs
from w2v_jax.graphs.columns import choose_columns, get_stem, suggest_two_kinds
from w2v_jax.graphs.inputs import EdgeSource
from w2v_jax.io import arrays, formats
from w2v_jax.io.options import InputOptions
from w2v_jax.io.sources import find_files
from w2v_jax.io.tables import Table, locate_batch_errors


class Edges(NamedTuple):
    node_names: pa.Array
    """Sorted, so that the walks do not depend on the order of the edges."""
    endpoints: np.ndarray
    """`[2, edge_count]` indices into `node_names`: the sources, then the targets."""
    weights: np.ndarray | None
    directed: bool


def read_edges(
    edges: Any,
    options: InputOptions,
    columns: Sequence[str | int] | None = None,
    weighted: bool | None = None,
    directed: bool | None = None,
    bipartite: bool | None = None,
) -> Edges:
    """Reads a graph. The arguments are those of `walks`, with those for files in `options`."""
    columns = columns.split(",") if isinstance(columns, str) else columns
    sides: tuple[list[pa.Array], list[pa.Array]] = [], []
    weights, origins = [], []
    for source in _open_sources(edges, options, list(map(str, columns or ())), directed):
        table = source.table.add_partition_columns(columns or ())
        if not table.schema:  # an empty list
            continue
        selected = choose_columns(table, source.has_names, weighted, columns)
        names = [table.schema.names[index] for index in selected[:2]]
        for batch in table.read(selected):
            with table.locate_errors(batch.positions):
                for side, column in zip(sides, batch.columns, strict=False):
                    side.append(arrays.to_ids(column))
            weights += batch.columns[2:]
            origins.append((table, batch.positions))
    name = os.fspath(edges) if isinstance(edges, str | os.PathLike) else "the edge list"
    if not origins:
        raise UserError(f"{name} has no edges; give a source and a target in each row")
    if len(weights) not in (0, len(origins)):
        raise UserError(f"only some files of {name} have weights; add them, or give --noweighted")

    is_untyped = any(table.is_untyped for table, _ in origins)
    edge_count = sum(map(len, sides[0]))
    with locate_batch_errors(origins * 2):
        indices, tokens = arrays.encode_ids(
            [*sides[0], *sides[1], *(source.nodes or ())], is_untyped
        )
        if (is_missing := indices[: 2 * edge_count] < 0).any():
            values = pa.chunked_array(chunk.cast(arrays.TEXT) for side in sides for chunk in side)
            arrays.require_all(~is_missing, values, "is not a node; drop such rows")
        weight_values = _parse_weights(weights) if weights else None
    if weight_values is not None and not weight_values.any():
        raise UserError(f"{name} has no edges: every weight is 0")
    is_target = np.repeat(
        [False, True, False, True], [edge_count, edge_count, *map(len, source.nodes or ("", ""))]
    )
    if columns is None:
        _check_targets(name, tokens, indices[~is_target], indices[is_target])

    bipartite = source.bipartite if bipartite is None else bipartite
    if bipartite is None and suggest_two_kinds(*names):
        _check_disjoint(name, names, tokens, indices[~is_target], indices[is_target])
    if bipartite:  # each token becomes two, of which the unused ones are dropped
        kinds = [get_stem(name) for name in names]
        if not (source.has_names and all(kinds) and len(set(kinds)) == 2):
            kinds = ["source", "target"]
        used, indices = np.unique(indices + len(tokens) * is_target, return_inverse=True)
        prefixed = [pc.utf8_replace_slice(tokens, 0, 0, f"{kind}:") for kind in kinds]
        tokens = pa.concat_arrays(prefixed).take(used)
    order = pc.sort_indices(tokens).to_numpy()
    endpoints = order.argsort().astype(np.int32)[indices[: 2 * edge_count]].reshape(2, -1)
    directed = source.directed if directed is None else directed
    return Edges(tokens.take(order), endpoints, weight_values, bool(directed))


def _open_sources(
    edges: Any, options: InputOptions, columns: list[str], directed: bool | None
) -> Iterator[EdgeSource]:
    if not isinstance(edges, str | os.PathLike):
        yield inputs.open_edge_object(edges, options.header, directed)
        return
    if not (files := find_files(os.fspath(edges))):
        raise UserError(f"there is no file at {edges}; check the path")
    for content in formats.open_files(files, options.encoding):
        yield (
            EdgeSource(content)
            if isinstance(content, Table)
            else inputs.open_edge_file(content, options, columns, directed)
        )


def _check_disjoint(
    name: str, column_names: list[str], tokens: pa.Array, sources: np.ndarray, targets: np.ndarray
) -> None:
    """Raises UserError if an integer id is both a source and a target."""
    shared = tokens.take(np.intersect1d(sources, targets))
    if (is_integer := arrays.match_regex(shared, r"^\d+$")).any():
        raise UserError(
            f"the columns {listing(column_names)} of {name} both have the id "
            f"{shared[is_integer.argmax()]}; give --bipartite if those are different nodes, or "
            "--nobipartite if they are one"
        )


def _check_targets(name: str, tokens: pa.Array, sources: np.ndarray, targets: np.ndarray) -> None:
    """Raises UserError if the sources are names or integers, and the targets are fractions."""
    is_fraction = arrays.match_regex(tokens, r"^-?\d*[.,]\d+$")
    if is_fraction.any() and is_fraction[targets].mean() > 1 / 2 and not is_fraction[sources].any():
        raise UserError(
            f"{name} has no target column: its second holds fractions such as "
            f"{tokens[is_fraction.argmax()]}; if those are nodes, give --columns=1,2"
        )


def _parse_weights(chunks: list[pa.Array]) -> np.ndarray:
    if any(chunk.type == arrays.TEXT for chunk in chunks):
        column = pa.concat_arrays([chunk.cast(arrays.TEXT) for chunk in chunks])
        # 1,234 may be over a thousand, unless another weight shows that commas are decimal.
        has_comma = np.asarray(pc.match_substring(column, ",").fill_null(False))
        if has_comma.any() and not arrays.match_regex(column, r"^0,\d|^\d+,(\d\d?|\d{4,})$").any():
            arrays.require_all(~has_comma, column, "is an ambiguous weight; write it like 1234.5")
    else:
        column = pa.concat_arrays([chunk.cast(pa.float64(), safe=False) for chunk in chunks])
    values = arrays.to_floats(column, pa.float64())
    problem = "is a weight that is missing, negative or infinite; fix it, or give --noweighted"
    arrays.require_all(np.isfinite(values) & (values >= 0), column, problem)
    return values
