"""The manual's Python examples run and print what it shows, and its flags and links exist."""

import dataclasses
import importlib
import re
import shutil
import sys
import types
from pathlib import Path

import pytest
from absl import flags

import w2v_jax as w2v
from w2v_jax.cli.main import COMMANDS

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "docs" / "reference"
RECIPES = sorted(ROOT.glob("docs/recipes/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
DECIMAL = re.compile(r"-?\d+\.\d+")


def examples(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text())


@pytest.fixture(scope="module")
def folder(speeches, tmp_path_factory):
    """What the examples assume: corpus.txt, runs/a and runs/b."""
    folder = tmp_path_factory.mktemp("docs")
    corpus = folder / "corpus.txt"
    corpus.write_bytes(b"\n".join(speeches.read_bytes().split(b"\n")[::3]))
    for seed, name in enumerate("ab"):
        w2v.train(
            corpus, folder / "runs" / name, seed=seed, epochs=2, dim=16, min_count=1, devices=1
        )
    return folder


@pytest.fixture
def module(tmp_path, monkeypatch):
    """The namespace of one page's examples, which run in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "example", types.ModuleType("example"))
    return sys.modules["example"]


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", RECIPES, ids=name_of)
def test_a_recipe_prints_what_it_shows(page, module, capsys):
    for code in examples(page):
        exec(compile(code, page.name, "exec"), vars(module))
    printed = capsys.readouterr().out
    shown = "".join(re.findall(r"(?ms)^```text\n(.*?)^```", page.read_text()))
    assert shown and DECIMAL.sub("#", printed) == DECIMAL.sub("#", shown)
    # Another processor rounds differently, and training magnifies that.
    ours, theirs = ([float(x) for x in DECIMAL.findall(text)] for text in (printed, shown))
    assert ours == pytest.approx(theirs, abs=0.03, rel=0.05)


@pytest.mark.parametrize(
    "page", list(filter(examples, sorted(REFERENCE.glob("*.md")))), ids=name_of
)
def test_examples_run(page, module, folder):
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    for code in examples(page):
        exec(compile(code, page.name, "exec"), vars(module))
    if page.name == "core.md":
        assert module.metrics.loss < 3.2 and len(module.vectors) == len(module.data.vocabulary)
        assert all(module.slopes < 0)


def test_the_only_other_example_is_the_readmes_copy_of_the_loop():
    others = [page for page in PAGES if page not in RECIPES and page.parent != REFERENCE]
    loop = examples(REFERENCE / "core.md")[0]
    assert [code for page in others for code in examples(page)] == [loop]
    assert len(loop.splitlines()) <= 15


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    listed = {index.parent / name for name in re.findall(r"\]\(([^)#]*)", index.read_text())}
    assert set(ROOT.glob("docs/*/*.md")) - listed == set()


def test_every_setting_is_documented():
    text = (REFERENCE / "training.md").read_text()
    assert [f.name for f in dataclasses.fields(w2v.Config) if f"`--{f.name}" not in text] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_is_documented_with_its_arguments_and_flags(name):
    command = importlib.import_module(f"w2v_jax.cli.{name}")
    command.define(values := flags.FlagValues())
    heading = " ".join(["## `w2v", name, *command.ARGUMENTS.split()]) + "`\n"
    section = (REFERENCE / "commands.md").read_text().split(heading)[1].partition("\n## ")[0]
    settings = {field.name for field in dataclasses.fields(w2v.Config) if "epochs" in values}
    assert set(re.findall(r"`--(\w+)", section)) == set(values) - settings
    for flag, shown in re.findall(r"`--(\w+)=([^`]+)`", section):
        if values[flag].default:
            assert values[flag].parser.parse(shown) == values[flag].default


def test_every_public_name_is_documented():
    listed = re.findall(r"(?m)^\| `w2v\.(\w+)", (REFERENCE / "api.md").read_text())
    assert sorted(listed) == sorted(w2v.__all__)
    assert all(hasattr(w2v, name) for name in listed)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (name, anchor)
