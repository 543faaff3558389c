import json
import subprocess
import sys

import pytest

from w2v_jax.cli.main import main
from w2v_jax.vectors.vectors import Vectors

ROYALS = Vectors(
    ["man", "woman", "king", "queen", "\x1b[2J"],
    [[1, 0, 0], [0, 1, 0], [3, 0, 4], [0, 3, 4], [0, 0, -1]],
)


@pytest.fixture
def model(tmp_path):
    ROYALS.save(tmp_path / "royals.bin")
    return str(tmp_path / "royals.bin")


def test_similar_ranks_for_each_word(model, capsys):
    main(["similar", model, "king", "woman", "--top=1"])
    assert capsys.readouterr().out == "king\n   0.640  queen\nwoman\n   0.600  queen\n"


def test_limit_keeps_the_first_words(model, capsys):
    main(["similar", model, "king", "--limit=3", "--json"])
    assert [x["word"] for x in json.loads(capsys.readouterr().out)["king"]] == ["man", "woman"]


@pytest.mark.parametrize(
    "command, words, expected",
    [
        ("similar", "king --plus=woman --minus=man", ROYALS.analogy("man", "king", "woman")),
        (
            "analogy",
            "man king woman --method=mul",
            ROYALS.analogy("man", "king", "woman", 9, "mul"),
        ),
        (
            "analogy",
            "man king man --example=woman,queen",
            ROYALS.analogy(["man", "woman"], ["king", "queen"], "man"),
        ),
    ],
)
def test_flags_reach_the_query(model, capsys, command, words, expected):
    main([command, model, *words.split(), "--json"])
    (ranking,) = json.loads(capsys.readouterr().out).values()
    assert {x["word"]: x["score"] for x in ranking} == pytest.approx(dict(expected), abs=1e-6)


def test_a_word_cannot_drive_the_terminal(model, capsys):
    main(["analogy", model, "man", "king", "woman"])
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[-1] for line in lines[1:]] == ["queen", r"'\x1b[2J'"]


def test_an_unknown_word_gets_one_line(model, capsys):
    with pytest.raises(SystemExit, match=r"^w2v: 'quen' .* did you mean 'queen'\?$"):
        main(["similar", model, "king", "quen"])
    assert not capsys.readouterr().out


def test_a_query_imports_nothing_heavy(model):
    script = f"""
import sys
from w2v_jax.cli.main import main
main(["similar", {model!r}, "king"])
sys.exit(", ".join({{"jax", "scipy", "pyarrow"}} & set(sys.modules)) or 0)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
