from xml.etree import ElementTree

import numpy as np
import pytest

from w2v_jax.cli.main import main
from w2v_jax.vectors.vectors import Vectors

WORDS = ["big", "bigger", "low", "lower", "he", "she"]


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Vectors(WORDS, np.random.default_rng(0).normal(size=(6, 4))).save("m.txt")


@pytest.mark.parametrize(
    ("flags", "shown"),
    [
        ("", WORDS),
        ("--words=he,low --neighbours=0", ["low", "he"]),
        ("--kind=relations", WORDS[:4]),
        ("--pairs=low:lower --relation=family", WORDS[2:]),
    ],
)
def test_flags_choose_the_plot(tmp_path, flags, shown):
    main(["plot", "m.txt", "--out=plot.svg", *flags.split()])
    drawing = (tmp_path / "plot.svg").read_text(encoding="utf-8")
    assert [word for word in WORDS if f"<!-- {word} -->" in drawing] == shown


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "--out must name"),
        ("--out=m.txt", "--out must name"),
        ("--out=p.png --pairs=big", "not a pair"),
        ("--out=p.png --words=he --accuracy", "one at a time"),
        ("--out=p.png --words=he m.txt", "draws one model"),
        ("--out=p.png --kind=curves", "not a run"),
    ],
)
def test_mistakes_are_named_and_write_nothing(tmp_path, flags, message):
    with pytest.raises(SystemExit, match=message):
        main(["plot", "m.txt", *flags.split()])
    assert [path.name for path in tmp_path.iterdir()] == ["m.txt"]


@pytest.mark.parametrize("kind", ["--kind=map", "--pairs=a\x1bb:--><x>"])
def test_svg_is_well_formed_for_any_word(tmp_path, kind):
    words = ["a\x1bb", "--><x>", "\0", "\uffff", "\ud800", "$\\x$"]
    Vectors(words, np.random.default_rng(0).normal(size=(6, 4))).save("symbols.npz")
    main(["plot", "symbols.npz", "--out=plot.svg", kind])
    ElementTree.parse("plot.svg")
    assert r"a\x1bb" in (tmp_path / "plot.svg").read_text("utf-8")
