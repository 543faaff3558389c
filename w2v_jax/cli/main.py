"""Finds the command, parses its flags, and turns a user's mistake into one line."""

import importlib
import itertools
import sys
from collections.abc import Sequence
from types import ModuleType

from absl import flags

from w2v_jax.cli import console
from w2v_jax.errors import UserError

COMMANDS = {
    "train": "train a model on a corpus, or resume its run",
    "sweep": "train a grid of settings and seeds, and tabulate the scores",
    "prepare": "tokenise a corpus once, for many runs",
    "phrases": "join collocations such as new_york",
    "walks": "turn an edge list into random walks, to train on",
    "eval": "score a model: analogies, similarity, completion, perplexity",
    "similar": "show the nearest neighbours of words",
    "analogy": "A is to B as C is to what?",
    "export": "write the vectors in another format",
    "compare": "compare models, or the checkpoints of one run",
    "changes": "find the words whose use differs between corpora",
    "ensemble": "train several models, for neighbours and similarities with their noise",
    "plot": "draw word maps, relation arrows and training curves",
}
# A flag that names what is read or written is refused if it is given twice with different values.
# For any other flag, the last value counts.
SOURCES = ("corpus", "valid", "perplexity")
LISTS = ("words", "pairs", "relation", "names")
FILES = ("init_from", "control", "analogies", "similarity", "completion", "workdir", "out", "html")
REMEDY_FOR_REPEATS = {
    **dict.fromkeys(SOURCES, "for several files, give their folder or a quoted glob"),
    **dict.fromkeys(LISTS, "join them with commas"),
    **dict.fromkeys(FILES, "give one of them"),
}


def main(argv: Sequence[str] | None = None) -> None:
    try:
        with console.opened():
            _dispatch(sys.argv[1:] if argv is None else argv)
    except (UserError, OSError, MemoryError, flags.Error) as error:
        sys.exit(f"w2v: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _dispatch(argv: Sequence[str]) -> None:
    if not argv or argv[0] in ("help", "--help", "-h"):
        print("usage: w2v COMMAND [--help]\n")
        print("\n".join(f"  {name:9}{summary}" for name, summary in COMMANDS.items()))
        return
    name = argv[0]
    if name not in COMMANDS:
        raise UserError(f"{name!r} is not a command; choose from {', '.join(COMMANDS)}")
    command = importlib.import_module(f"w2v_jax.cli.{name}")
    values = flags.FlagValues()
    command.define(values)
    usage = " ".join(["usage: w2v", name, *command.ARGUMENTS.split(), "[flags]"])
    if {"--help", "-h"} & set(argv):
        print(f"{usage}\n\n{command.__doc__}\n\n{_flag_help(values)}")
        return
    try:
        arguments = values(list(argv))[1:]
    except flags.UnrecognizedFlagError as error:
        if remedy := getattr(command, "FOREIGN_FLAGS", {}).get(error.flagname):
            raise UserError(f"--{error.flagname} is not a flag; {remedy}") from None
        raise
    _refuse_repeats(values, argv, REMEDY_FOR_REPEATS | getattr(command, "REMEDY_FOR_REPEATS", {}))
    if not _takes(command, len(arguments)):
        raise UserError(f"got {len(arguments)} arguments; {usage}")
    console.show_input_specs("progress" not in values or bool(values.progress))
    command.run(values, *arguments)


def _refuse_repeats(
    values: flags.FlagValues, argv: Sequence[str], remedies: dict[str, str]
) -> None:
    """Only repeats within the command line are refused, so that it can override a flag file."""
    given: dict[str, str] = {}
    for argument, following in itertools.pairwise([*argv, ""]):
        if argument == "--":
            break
        flag, equals, value = argument.partition("=")
        name, value = flag.lstrip("-"), value if equals else following
        if name == flag or name not in remedies or not value:
            continue
        may_repeat = name not in values or isinstance(values[name], flags.MultiFlag)
        if not may_repeat and given.setdefault(name, value) != value:
            raise UserError(
                f"--{name} takes one value, but got {given[name]!r} and {value!r}; {remedies[name]}"
            )


def _takes(command: ModuleType, count: int) -> bool:
    names = command.ARGUMENTS.split()
    required = sum(not name.startswith("[") for name in names)
    return required <= count and ("..." in command.ARGUMENTS or count <= len(names))


def _flag_help(values: flags.FlagValues) -> str:
    lines = []
    for flag in (values[name] for name in values):
        unset = flag.default in (None, []) or flag.default is False  # 0 is a default to show
        default = "" if unset else f" (default: {flag.default})"
        lines.append(flags.text_wrap(f"--{flag.name}: {flag.help}{default}", 100, "      ", "  "))
    return "\n".join([*lines, "  --flagfile: read flags from this file, one a line"])
