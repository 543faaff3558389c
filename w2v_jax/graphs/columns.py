"""Chooses the source, target and weight columns of an edge list. What is unclear is an error."""

import re
from collections.abc import Sequence

import pyarrow as pa

from w2v_jax.errors import UserError, listing
from w2v_jax.io import arrays
from w2v_jax.io.spec import INDEX_NAME
from w2v_jax.io.tables import Table

# Names are compared as `get_stem` returns them.
ENDPOINT_NAMES = [
    ("source", "target"),
    ("source", "destination"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("from", "to"),
    ("origin", "destination"),
]
WEIGHT_NAMES = {"weight", "weights", "edgeweight"}
NODE_KIND = re.compile(
    "user|customer|client|member|visitor|buyer|student|patient|author|actor|person|session|order"
    "|basket|playlist|item|product|sku|movie|film|book|song|track|artist|album|game|video|article"
    "|paper|course|tag|group|venue|business|store|drug|gene|disease"
)
RELATION = re.compile(
    "source|target|src|dst|dest|tgt|origin|^from|^to$|parent|child|friend|follow|trust|cit(ing|ed)"
    "|refer|neighbo|manager|send|receiv|recipient|similar|related|other|next|prev|start|end$"
)
"""A name for a role in an edge, which says nothing about the kind of node."""
MAX_UNNAMED_COLUMNS = 4  # a source, a target, a weight and a time; more suggests a matrix


def get_stem(name: str) -> str:
    """Returns a column's name in lower case, without punctuation or the words "node" and "id"."""
    return re.sub(r"[\W_]|node|^id|id$", "", name.lower())


def find_endpoints(names: Sequence[str]) -> list[int]:
    """Returns the indices of the source and the target, if `names` include a usual pair."""
    stems = list(map(get_stem, names))
    pairs = (pair for pair in ENDPOINT_NAMES if all(stems.count(name) == 1 for name in pair))
    return [stems.index(name) for name in next(pairs, ())]


def suggest_two_kinds(source_name: str, target_name: str) -> bool:
    """Returns whether two names, such as user and movie_id, suggest two kinds of node."""
    names = source_name, target_name
    stems = [re.sub(r"\d+$", "", get_stem(name)) for name in names]
    if stems[0] == stems[1] or any(map(RELATION.search, stems)):
        return False
    source_kinds, target_kinds = (set(NODE_KIND.findall(stem)) for stem in stems)
    are_ids = all(name.lower().endswith("id") for name in names)
    return source_kinds.isdisjoint(target_kinds) and bool(source_kinds or target_kinds or are_ids)


def choose_columns(
    table: Table, has_names: bool, weighted: bool | None, requested: Sequence[str | int] | None
) -> list[int]:
    """Returns the indices of the source, the target and any weight.

    Args:
        table: The edge list.
        has_names: Whether the names of its columns come from the user, and are not positions.
        weighted: Whether the edges have weights; None if the user did not say.
        requested: The columns that the user gave, by name or by position from 1.
    """
    if requested is None:
        return _infer_columns(table, has_names, weighted)
    indices = [
        int(name) - 1
        if name.isdecimal() and 0 < int(name) <= len(table.schema)
        else table.find_column(name)
        for name in map(str, requested)
    ]
    counts = {None: (2, 3), False: (2,), True: (3,)}[weighted]
    if len(set(indices)) != len(indices) or len(indices) not in counts:
        raise UserError("--columns takes the source, the target and any weight, each once")
    return indices


def _infer_columns(table: Table, has_names: bool, weighted: bool | None) -> list[int]:
    names, types = table.schema.names, table.schema.types
    # An empty column is a spreadsheet's padding, and unnamed numbers beside names are an index.
    indices = [
        index
        for index, field in enumerate(table.schema)
        if field.type != pa.null()
        if not (INDEX_NAME.fullmatch(field.name) and arrays.is_number(field.type))
    ]
    endpoints = find_endpoints(names)
    others = [index for index in indices if index not in (endpoints or indices[:2])]
    weights = [index for index in indices if get_stem(names[index]) in WEIGHT_NAMES]
    description = (
        f"{table.name} has {len(indices)} columns ({listing([names[i] for i in indices])})"
    )
    remedy = "name or number the source, the target and any weight, as in --columns=1,2,3"
    if not endpoints:
        endpoints = [index for index in indices if index not in weights][:2]
        others = [index for index in indices if index not in endpoints]
        if len(endpoints) < 2:
            raise UserError(f"{description} and no target column; give each row two nodes")
        if len(indices) > MAX_UNNAMED_COLUMNS:
            raise UserError(f"{description}; {remedy}, or if each column is an edge, transpose it")
        if others != weights and weighted is None:
            raise UserError(
                f"{description}; give --weighted if the third is the weight, or --noweighted; "
                f"or {remedy}"
            )
    candidates = weights or [index for index in others if arrays.is_number(types[index])]
    if weighted is False or not (weighted or candidates):
        return endpoints
    if len(weights) == 1 or (weighted and len(candidates) == 1):
        return [*endpoints, *candidates]
    if weighted and others and not has_names:
        return [*endpoints, others[0]]
    if len(candidates) == 1:
        remedy = f"give --weighted if it is {names[candidates[0]]!r}, or --noweighted; or {remedy}"
    raise UserError(f"{description}, and none is surely the weight; {remedy}")
