"""How to read a source. Every function that takes one accepts these as keyword arguments."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

from w2v_jax.config import READING, Config
from w2v_jax.errors import UserError
from w2v_jax.io.text import parse_encoding

PLAIN_TEXT_HINT = "--separator=' ' reads it as plain text"


def parse_separator(separator: str | None) -> str | None:
    """Returns the string between items that a value of --separator names; None for whitespace."""
    return (separator or "").replace("\\t", "\t").strip(" ") or None


@dataclasses.dataclass
class InputOptions:
    """The settings of `config.READING`, which explains them. None leaves one to be detected."""

    tokenizer: str = "whitespace"
    encoding: str = "utf-8"
    input_format: str | None = None
    delimiter: str | None = None
    quoting: str | None = None
    header: bool | None = None
    skip_lines: int | None = None
    column: str | None = None
    group_by: str | None = None
    order_by: str | None = None
    separator: str | None = None

    def __post_init__(self) -> None:
        for name in "column", "group_by", "order_by":  # a column's name may be an integer
            setattr(self, name, None if getattr(self, name) is None else str(getattr(self, name)))
        Config(**vars(self))  # checks the types and the choices
        parse_encoding(self.encoding)
        if self.order_by is not None and self.group_by is None:
            raise UserError("--order_by orders the rows of each group; give --group_by too")
        for name in "delimiter", "separator":
            if (value := getattr(self, name)) is not None:
                if not value or {"\n", "\r", '"'} & set(value):
                    raise UserError(f"--{name} cannot be {value!r}; try , or ; or \\t")
                setattr(self, name, parse_separator(value) or " ")

    @classmethod
    def from_kwargs(cls, options: Mapping[str, Any]) -> Self:
        """Builds the options from keyword arguments, in which None stands for the default."""
        if unknown := options.keys() - READING:
            raise UserError(
                f"{min(unknown)} is not an argument; those for reading are {', '.join(READING)}"
            )
        return cls(**{name: value for name, value in options.items() if value is not None})

    @property
    def columns(self) -> list[str]:
        """The columns that the options name."""
        return [name for name in (self.column, self.group_by, self.order_by) if name is not None]
