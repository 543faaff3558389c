import json

import numpy as np
import pytest

from w2v_jax.cli.main import main
from w2v_jax.vectors.vectors import Vectors


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Three seeds of one space in three formats; in b.bin, w7 and w9 have traded places."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    truth = random.normal(size=(200, 20))
    a, b, c = truth + 0.1 * random.normal(size=(3, *truth.shape))
    b[[7, 9]] = b[[9, 7]]
    for name, matrix in {"a.txt": a, "b.bin": b, "c.npz": c}.items():
        Vectors([f"w{i}" for i in range(200)], matrix).save(name)
    return tmp_path


def test_json_and_report_of_vector_files(files, capsys):
    before = {path: path.read_bytes() for path in files.iterdir()}
    main(["compare", "a.txt", "b.bin", "--control=c.npz", "--top=5", "--json", "--html=r.html"])
    changed = json.loads(capsys.readouterr().out)["most_changed"]
    assert len(changed) == 5
    assert {change["word"] for change in changed[:2]} == {"w7", "w9"}
    assert {change["beyond_noise"] for change in changed} == {None}  # their corpora are unknown
    assert "<title>a.txt → b.bin</title>" in (files / "r.html").read_text(encoding="utf-8")
    assert before == {path: path.read_bytes() for path in before}


def test_tables_with_ones_own_test(files, capsys):
    (files / "pairs.csv").write_text("".join(f"w{i},w{i + 1},{i}\n" for i in range(95, 105)))
    main(["compare", "a.txt", "b.bin", "--similarity=pairs.csv", "--limit=100", "--top=2"])
    text = capsys.readouterr().out
    assert "4 of 10" in text
    assert {line.split()[0] for line in text.splitlines()[-2:]} == {"w7", "w9"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("a.txt", "two models or more"), ("--html c.npz a.txt b.bin", "not an HTML report")],
)
def test_mistakes_are_named(files, arguments, message):
    with pytest.raises(SystemExit, match=message):
        main(["compare", *arguments.split()])
