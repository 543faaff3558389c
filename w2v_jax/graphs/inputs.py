"""Opens a graph, in any of the forms that users have, as a table with a row for each edge."""

import dataclasses
import io
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from w2v_jax.errors import UserError
from w2v_jax.graphs.columns import find_endpoints
from w2v_jax.io import arrays, delimited, formats, frames, jsonlines, spec
from w2v_jax.io.dialects import DELIMITERS, SAMPLE_SIZE
from w2v_jax.io.options import InputOptions
from w2v_jax.io.tables import Table
from w2v_jax.io.text import TextFile
from w2v_jax.io.tokens import to_token

COMMENT = re.compile(r"(?m)^ *(#|%|//)([ \t#%/].*)?$")
MARKED_LINE = re.compile(r"(?m)^[#%].*")
NETWORKX_DATA = re.compile(r"(?m)\{(?:.*'weight': (?:np\.\w+\()?([^,})]*))?.*\}$")
UNSUPPORTED_FORMATS = {
    r"\{|<[?!]|\[\s*[\[{]|\[$|\(.*\),?$|\[.*\],?$": "JSON, XML or code",
    r"(?i)\*(vertices|network)": "a Pajek file",
    r"(?i)(graph\s*\[|creator \"|graph$)": "a GML file",
}
ADJACENCY_HINT = "; if the file is an adjacency list, pass networkx.read_adjlist(path) to w2v.walks"


class EdgeSource(NamedTuple):
    table: Table
    has_names: bool = True
    """False if the names of the table's columns are only their positions."""
    nodes: tuple[pa.Array, pa.Array] | None = None
    """All possible sources and targets, where the form can hold nodes without an edge."""
    directed: bool | None = None
    bipartite: bool | None = None


def open_edge_file(
    file: TextFile, options: InputOptions, columns: Sequence[str], directed: bool | None
) -> EdgeSource:
    """Opens a text file. The graph must fit in memory, so the text is read whole."""
    if formats.is_json_lines(file) and not formats.JSON_ARRAY.match(file.head):
        return EdgeSource(jsonlines.open_table(file))
    text = "".join(file.chunks)
    if text.startswith("%%MatrixMarket"):
        from scipy.io import mmread

        try:
            return _open_matrix(mmread(io.StringIO(text)), directed, first_id=1)
        except ValueError as error:
            raise UserError(f"{file.name} is not a valid Matrix Market file: {error}") from None
    konect_type = re.match(r"%\s*(bip|asym|sym)\b", text)
    text = _erase_comments(file.name, text.replace("\x1a", ""))  # with the end mark of DOS
    first_line = text.lstrip()[:1000].partition("\n")[0].strip()
    for pattern, description in UNSUPPORTED_FORMATS.items():
        if re.match(pattern, first_line):
            raise UserError(
                f"{file.name} is {description}; save its edges as CSV, or pass a networkx graph"
            )
    if file.suffix == ".adjlist":
        raise UserError(f"{file.name} does not have an edge on each line{ADJACENCY_HINT}")
    has_networkx_weights = first_line.endswith("}") and "'weight': " in text
    if first_line.endswith("}"):  # an edge without a weight has 1, as in networkx
        text = NETWORKX_DATA.sub(lambda match: match[1] or "1" * has_networkx_weights, text)
    file = TextFile(file.name, iter([text]))

    table_spec = spec.detect_table(file, options, columns, (*DELIMITERS, " "))
    if not table_spec.records:
        raise UserError(f"{file.name} has no edges; give a source and a target in each row")
    if len({len(row) for row in table_spec.rows}) > 2:
        raise UserError(f"the rows of {file.name} differ in their number of fields{ADJACENCY_HINT}")
    if options.header is None:
        header = _check_header(file.name, table_spec, text)
        table_spec = dataclasses.replace(table_spec, header=header)
    table = delimited.open_table(file, table_spec, ADJACENCY_HINT)
    if has_networkx_weights and len(table.schema) == 3:
        names = "source", "target", "weight"
        schema = pa.schema(zip(names, table.schema.types, strict=True))
        table = dataclasses.replace(table, schema=schema)
    is_bipartite = konect_type[1] == "bip" if konect_type else None
    return EdgeSource(table, bool(table_spec.header), bipartite=is_bipartite)


def _erase_comments(name: str, text: str) -> str:
    """Returns `text` with comment lines left empty.

    A mark with no space after it may also start a node's name, such as a hashtag, or the header.
    """
    if not any(mark in text for mark in ("#", "%", "//")):
        return text
    text = COMMENT.sub("", text)
    if not (marked := list(MARKED_LINE.finditer(text))):
        return text
    if re.search(r"(?m)^.[^\t;|, \n]*[\t;|, ]+[#%]\w", text):  # a target starts with a mark too
        return text
    unmarked = MARKED_LINE.sub("", text)
    if not re.search(r'\n[ \t"]*[^-\d\s"]', unmarked.lstrip()):  # the nodes are numbers
        return unmarked
    for match in marked:
        if text[: match.start()].strip():
            line = 1 + text.count("\n", 0, match.start())
            raise UserError(
                f"{name}:{line}: {match[0]!r:.60} may be a comment or an edge; "
                "put a space after a comment's mark, or quotes around a name"
            )
    return text


def _check_header(name: str, table_spec: spec.InputSpec, text: str) -> bool:
    """Returns whether the first row is a header, and raises UserError if that is unclear."""
    row, rows = table_spec.records[0].fields, table_spec.rows
    if table_spec.header is False and all(map(str.isdecimal, row)):
        if row == list(map(str, range(len(row)))):
            message = "%s: read 0, 1 as an edge; if it is pandas' header, give --header"
            logging.getLogger(__name__).warning(message, name)
        # The first row may count the nodes and the edges below it.
        edge_count = text.strip().count("\n") - len(table_spec.titles)
        node_count = len({node for other in rows[1:] for node in other[:2]})
        if str(edge_count) in row[1:3] and int(row[0]) >= node_count > 0:
            spec.raise_ambiguous_header(name, row)
    return (
        spec.raise_ambiguous_header(name, row) if table_spec.header is None else table_spec.header
    )


def open_edge_object(edges: Any, header: bool | None, directed: bool | None) -> EdgeSource:
    """Opens a networkx graph, a sparse matrix, a table, an array or a list of rows."""
    if hasattr(edges, "adjacency"):
        rows = list(edges.edges(data="weight"))
        columns = {"source": [row[0] for row in rows], "target": [row[1] for row in rows]}
        if any(weight is not None for *_, weight in rows):
            columns["weight"] = [1.0 if weight is None else float(weight) for *_, weight in rows]
        nodes = pa.array(list(map(_to_field, edges.nodes)), arrays.TEXT)
        table = frames.open_columns(columns, list(columns.values()))
        return EdgeSource(table, nodes=(nodes, nodes[:0]), directed=edges.is_directed())
    if hasattr(edges, "tocoo"):
        return _open_matrix(edges, directed, first_id=0)
    if type(edges) is dict:
        if _is_adjacency_map(edges):
            raise UserError(
                "the dictionary maps nodes to their neighbours; give a pair for each edge"
            )
        if len(set(map(len, edges.values()))) > 1:
            raise UserError("the dictionary's columns differ in length; give a value for each edge")
        return EdgeSource(frames.open_columns(edges, [list(c) for c in edges.values()]))
    if frames.is_table(edges):
        return EdgeSource(frames.open_table(edges), not isinstance(edges, np.ndarray))

    edges = np.asarray(edges).tolist() if hasattr(edges, "__array__") else edges
    rows = list(edges) if isinstance(edges, Iterable) else [edges]
    for row in rows:
        if not isinstance(row, tuple | list | np.ndarray) or len(row) != len(rows[0]):
            raise UserError(
                f"{row!r:.40} is not a row like the others; give a file, a table, a graph, or a "
                "list of pairs or of triples"
            )
    sample = [list(map(_to_field, row)) for row in rows[:SAMPLE_SIZE]]
    if header is None:
        header = bool(rows) and spec.detect_header(sample[0], sample[1:]) is True
    fields = list(map(list, zip(*rows[bool(header) :], strict=True)))
    names = sample[0] if header and fields else range(1, len(fields) + 1)
    return EdgeSource(frames.open_columns(names, fields), bool(header))


def _open_matrix(matrix: Any, directed: bool | None, first_id: int) -> EdgeSource:
    from scipy import sparse

    matrix = sparse.csr_array(matrix)
    is_square = matrix.shape[0] == matrix.shape[1]
    entries = matrix.tocoo()
    weights = entries.data.astype(np.float64)
    if is_square and not directed and not (matrix != matrix.T).nnz:
        weights[entries.row != entries.col] /= 2  # each edge is stored in both directions
    columns = {"source": entries.row + first_id, "target": entries.col + first_id}
    columns |= {} if (entries.data == 1).all() else {"weight": weights}
    sources, targets = (pa.array(np.arange(n) + first_id) for n in matrix.shape)
    table = frames.open_columns(columns, list(columns.values()))
    return EdgeSource(table, nodes=(sources, targets), bipartite=None if is_square else True)


def _is_adjacency_map(columns: dict[Any, Any]) -> bool:
    """Returns whether the keys are nodes, and not the names of columns."""
    if not all(isinstance(key, str) for key in columns):
        return True
    lists = (values for values in columns.values() if isinstance(values, list | tuple | set | dict))
    has_keys = any(isinstance(value, str) and value in columns for row in lists for value in row)
    return has_keys and not find_endpoints(list(columns))


def _to_field(value: Any) -> str:
    if isinstance(value, Mapping):
        raise UserError("the edges hold dictionaries; pass the networkx graph itself")
    return str(value) if isinstance(value, float | np.floating) else to_token(value) or ""
