"""Imports run one way, as in docs/internals/architecture.md, and no file is in a circle."""

import ast
import functools
import graphlib
import re
from pathlib import Path

from w2v_jax.models.registry import MODELS

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs" / "internals" / "architecture.md").read_text()
TABLE = PAGE.partition("## The code")[2].partition("\n## ")[0]
ROWS = [re.findall(r"`([\w/]+?)(?:/|\.py)`", row) for row in re.findall(r"(?m)^\|(.*?)\|", TABLE)]
ORDER = [name.replace("/", ".") for row in ROWS for name in row]
FILES = {
    ".".join(path.relative_to(ROOT / "w2v_jax").with_suffix("").parts): path
    for path in (ROOT / "w2v_jax").rglob("*.py")
    if not path.name.startswith("__")
}


def imported(file):
    """The package's modules that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{file} has a relative import"
            module = getattr(node, "module", "")
            names = [module, *(f"{module}.{alias.name}".strip(".") for alias in node.names)]
            yield from {n.removeprefix("w2v_jax.") for n in names if "w2v_jax." in n} & set(FILES)


def rank(module):
    return ORDER.index(module if module in ORDER else module.partition(".")[0])


def test_imports_point_up_the_table():
    uses = {(name, used) for name, file in FILES.items() for used in imported(file)}
    assert {(a, b) for a, b in uses if rank(b) > rank(a)} == set()


def test_no_file_is_in_a_circle():
    graph = {name: set(imported(file)) for name, file in FILES.items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(FILES)


def test_only_its_own_file_and_the_registry_name_a_model():
    for model in MODELS:
        names = re.compile(rf"\b({model}|{MODELS[model].__name__})\b")
        naming = {name for name, file in FILES.items() if names.search(code_of(file))}
        assert naming <= {"models.registry", MODELS[model].__module__.removeprefix("w2v_jax.")}


@functools.cache
def code_of(file):
    """Its strings and imports. A variable may be called `ranking`."""
    nodes = list(ast.walk(ast.parse(file.read_bytes())))
    strings = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    modules = [n.module for n in nodes if isinstance(n, ast.ImportFrom)]
    return " ".join([*strings, *modules]).replace("Ranking", "")
