"""Detects whether a corpus file holds prose, baskets, a table or JSON lines."""

import collections
import dataclasses
import logging
import re

from w2v_jax.errors import UserError
from w2v_jax.io import formats
from w2v_jax.io.dialects import DELIMITERS, MAX_TITLE_ROWS, Record, detect_dialect
from w2v_jax.io.options import PLAIN_TEXT_HINT, InputOptions
from w2v_jax.io.spec import (
    INDEX_NAME,
    NUMBER,
    InputSpec,
    detect_table,
    get_columns,
    raise_ambiguous_header,
    strip_empty_fields,
)
from w2v_jax.io.text import TextFile

# Neither <unk> nor <s> and </s> count: they are tokens of many corpora.
TAG = re.compile(r"""<\w+\s+[\w:-]+=["'][^<>]*>|</(?!s>)\w+>|<\w+ ?/>|<br>""")
JSON = re.compile(r"""\s*(\[\s*)*(\{\s*["'][^\n]*?["']\s*:|\[\s*"[^"\n]*"\s*[,\]])""")
LIST = re.compile(r"""\s*[\[(](["'].*["']|-?\d+([, ] *-?\d+)+)[\])],?\s*""")
# Prose has a space after its first comma, unless that marks thousands.
DELIMITED_LINE = re.compile(r"\w+::\w|[^,;|]*+(?!(?<=\d),\d{3}\b)[,;|][^\s|]")
MAX_TAG_SHARE, MAX_ROW_SHARE = 0.1, 0.8  # of the characters, and of the lines
MIN_EVIDENCE = 3  # fewer tags, or fewer lines that look like rows, may be chance
MAX_LOG_COLUMNS = 6
SEPARATOR_HINT = f"check --separator, which --init_from may have supplied; {PLAIN_TEXT_HINT}"


def detect_format(file: TextFile, options: InputOptions) -> InputSpec:
    """Returns how to read `file` as a corpus.

    Raises:
        UserError: The file holds markup, or could be read in two ways.
    """
    input_format, separator = options.input_format, options.separator
    if input_format is None and separator == " " and not options.columns:
        input_format = "text"
    if input_format in ("text", "jsonl"):
        return InputSpec(input_format, skip_lines=options.skip_lines or 0)
    head = file.head
    if formats.HTML_PAGE.match(head) or (
        formats.JSON_ARRAY.match(head) and formats.is_json_lines(file)
    ):
        check_prose(file)
    if input_format is None and formats.is_json_lines(file):
        return InputSpec("jsonl")
    names_table = options.columns or options.delimiter or file.suffix in formats.DELIMITED_SUFFIXES
    if not (input_format or names_table or separator or options.header is not None):
        check_prose(file)
        return InputSpec("text", skip_lines=options.skip_lines or 0)

    spec = detect_table(file, options, options.columns)
    if options.header is None and spec.records and are_positions(spec.records[0].fields):
        spec = dataclasses.replace(spec, header=True)
    may_be_baskets = (
        input_format is None and separator and not (options.columns or options.delimiter)
    )
    if input_format == "baskets" or (may_be_baskets and not _has_basket_column(spec, separator)):
        return _detect_baskets(file, options)
    if not (input_format or options.columns or separator) and (line := _find_ragged_line(spec)):
        raise UserError(
            f"{file.name}:{line}: the rows differ in their number of fields. If each is a basket "
            f"of items, give --separator={_get_delimiter(spec)!r}; or {PLAIN_TEXT_HINT}"
        )
    if spec.header is not None:
        return spec
    # Short words above a table are likelier to be names, unless its columns are given by position.
    row = spec.records[0].fields
    has_spaces = any(" " in field for field in row)
    is_unclear = not has_spaces if options.columns else len(row) == 1 and has_spaces
    if is_unclear or any(map(NUMBER.fullmatch, row)):
        raise_ambiguous_header(file.name, row)
    return dataclasses.replace(spec, header=not options.columns)


def are_positions(names: list[str]) -> bool:
    """Returns whether columns are only numbered, as 0, 1 or step1, step2, step3."""
    names = [name for name in names if not INDEX_NAME.fullmatch(name)]
    if not names or not (first := re.fullmatch(r"(\D*)([01])", names[0])):
        return False
    stem, start = first[1], int(first[2])
    has_enough = len(names) > 2 if stem else len(names) > 1 and start == 0
    return has_enough and names == [f"{stem}{start + index}" for index in range(len(names))]


def _get_delimiter(spec: InputSpec) -> str:
    return spec.dialect.delimiter if spec.dialect else ""


def _find_ragged_line(spec: InputSpec) -> int | None:
    """Returns the first line of another width than the table's, if there are many such."""
    width = len(spec.column_names)
    lines = [
        line
        for line, row in spec.records[1:]
        if width not in (len(row), len(strip_empty_fields(row)))
    ]
    return lines[0] if len(lines) > (1 - MAX_ROW_SHARE) * len(spec.records) else None


def _has_basket_column(spec: InputSpec, separator: str | None) -> bool:
    """Returns whether a file is a table with `separator` inside its fields, or of walks."""
    if spec.header is False or len(spec.column_names) < 2 or _find_ragged_line(spec):
        return False
    if _get_delimiter(spec) not in str(separator):
        return str(separator) not in "".join(spec.column_names)
    counts = [sum(str(separator) in value for value in c) for c in get_columns(spec.rows)]
    is_in_one_column = sum(counts) == max(counts, default=0) > len(spec.rows) / 4
    return is_in_one_column or are_positions(spec.column_names)


def _detect_baskets(file: TextFile, options: InputOptions) -> InputSpec:
    separator, head = options.separator or options.delimiter or ",", file.head
    if separator not in head and (head.count("\n") > MAX_TITLE_ROWS or re.search("[,;|\t]", head)):
        raise UserError(f"{file.name} has no {separator!r} in its first lines; {SEPARATOR_HINT}")
    dialect, records = detect_dialect(file, [separator], options)
    if (
        f'{separator}"{separator}' in head and not options.quoting
    ):  # a quote that is a token, as in segmented text
        dialect = dataclasses.replace(dialect, quoting="none")
    start = _count_basket_titles(records) if options.skip_lines is None else 0
    if not records[start:]:
        return InputSpec("baskets", dialect, options.skip_lines or 0)
    line, row = records[start]
    # item1, item2, item3 is a header, but 0, 1, 2 may be a basket.
    header = (
        are_positions(row) and not row[0].isdigit() if options.header is None else options.header
    )
    return InputSpec("baskets", dialect, line - 1, header, records[start:], records[:start])


def _count_basket_titles(records: list[Record]) -> int:
    """Returns the number of leading records that are titles.

    A title is no id, and its items never recur. It either stands above the file's only blank
    line, or is a single item that no other basket resembles.
    """
    baskets = [[" ".join(field.split()) for field in fields if field] for _, fields in records]
    counts = collections.Counter(item for basket in baskets for item in basket)
    unseen = [all(counts[item] == 1 for item in b) and not NUMBER.fullmatch(b[0]) for b in baskets]
    gaps = [i + 1 for i in range(len(records) - 1) if records[i + 1].line > records[i].line + 1]
    if len(gaps) == 1 and gaps[0] <= min(3, len(records) - gaps[0]) and all(unseen[: gaps[0]]):
        return gaps[0]
    count = next((i for i, basket in enumerate(baskets) if len(basket) > 1 or not unseen[i]), 0)
    rest = baskets[count:]
    if not 0 < count <= min(MAX_TITLE_ROWS, len(rest)):
        return 0
    has_single_items = any(len(basket) == 1 for basket in rest)
    is_longest = len(baskets[0][0]) > max(len(item) for basket in rest for item in basket)
    return count if is_longest or not has_single_items else 0


def check_prose(file: TextFile) -> None:
    """Raises UserError if the tokens of `file` would be tags, brackets or the fields of a table."""
    head = file.head
    tags = TAG.findall(head)
    lines = [line for line in head.split("\n") if line.strip()]
    if formats.HTML_PAGE.match(head) or sum(map(len, tags)) > MAX_TAG_SHARE * len(head):
        problem = (
            "HTML or XML; extract its text first, or if it is a sign-in page, download the "
            "corpus in a browser"
        )
    elif JSON.match(head):
        problem = "JSON; save it as JSON lines, with one record on each line, in a .jsonl file"
    elif sum(bool(LIST.fullmatch(line)) for line in lines) > MAX_ROW_SHARE * len(lines):
        problem = "lists written out as text; save them as Parquet or JSON lines, or join them"
    elif _looks_delimited(lines):
        delimiter = detect_dialect(TextFile(file.name, iter([head])), (*DELIMITERS, " "))[
            0
        ].delimiter
        problem = (
            f"fields delimited by {delimiter!r}; for a table, give --delimiter={delimiter!r} and "
            f"--column, with --group_by for a log; for items, give --separator={delimiter!r}"
        )
    else:
        if len(tags) >= MIN_EVIDENCE:
            message = "%s has tags such as %.40r, which are trained as text; remove them first"
            logging.getLogger(__name__).warning(message, file.name, tags[0])
        return
    raise UserError(f"{file.name} holds {problem}. If that is wrong, {PLAIN_TEXT_HINT}")


def _looks_delimited(lines: list[str]) -> bool:
    min_count = max(MIN_EVIDENCE, MAX_ROW_SHARE * len(lines))
    tab_counts = collections.Counter(s.count("\t") for s in map(str.strip, lines) if " " in s)
    if any(tabs and count >= min_count for tabs, count in tab_counts.items()):
        return True
    if sum(bool(DELIMITED_LINE.match(line)) for line in lines) >= min_count:
        return True
    # Walks of one length are alike in every column, while a log has one of times or of ratings.
    rows = [line.split(None, MAX_LOG_COLUMNS) for line in lines[1:-1]]
    if len(rows) < min_count - 2 or len(set(map(len, rows))) != 1 or len(rows[0]) > MAX_LOG_COLUMNS:
        return False
    columns = get_columns(rows)
    shortest = min(max(map(len, column)) for column in columns)
    return len(columns) > 2 and any(
        min(map(len, column)) > shortest + 2
        or 10 * len(set(column)) <= max(len(set(c)) for c in columns)
        for column in columns[1:]
        if all(map(NUMBER.fullmatch, column))
    )
