"""Input that would be dropped or misread is refused."""

from pathlib import Path

import numpy as np
import pytest

import w2v_jax as w2v
from w2v_jax.cli.main import main


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "arguments",
    [
        "compare a b --control=c --control=d",
        "compare a b --control c -control d",
        "compare a b --similarity=c --similarity=d",
        "eval a --analogies=c --analogies=d",
        "train --workdir=a --corpus=c --corpus=d",
        "train --workdir=a --corpus=b --valid=c --valid=d",
        "train --workdir=a --corpus=b --init_from=c --init_from=d",
        "prepare --corpus=a --out=c --out=d",
        "plot a --out=p.png --words=c --words=d",
    ],
)
def test_a_second_input_or_output_is_not_dropped(arguments):
    with pytest.raises(SystemExit, match="takes one value, but got 'c' and 'd'"):
        main(arguments.split())


def test_the_command_line_overrides_a_flag_file_and_a_setting_its_earlier_self(capsys):
    Path("flags").write_text("--corpus=missing\n--out=ids\n")
    Path("a.txt").write_text("A a\n")
    settings = ["--tokenizer=whitespace", "--tokenizer=words"]
    main(["prepare", "--flagfile=flags", "--corpus=a.txt", *settings])
    assert "2 tokens, 1 distinct" in capsys.readouterr().out


def test_a_token_has_a_limit():
    longest = "a" * 10_000_000
    Path("fits.txt").write_text(f"b {longest} b")
    assert w2v.prepare("fits.txt", "fits").tokens == 3
    Path("long.txt").write_text(f"b {longest}a b")
    with pytest.raises(w2v.UserError, match=r"long\.txt has over 10,000,000 characters"):
        w2v.prepare("long.txt", "ids")
    with pytest.raises(w2v.UserError, match="over 10,000,000 characters"):
        w2v.prepare([["b", f"{longest}a"]], "ids")
    assert not Path("ids").exists()


@pytest.mark.parametrize("header", [f"{10**12} 1", f"{10**12} 2", f"1 {10**12}", f"{10**40} 1"])
@pytest.mark.parametrize("row", [b"a 0.5\n", b"a " + np.float32(0.5).tobytes()], ids=["txt", "bin"])
def test_a_header_has_a_limit(header, row):
    Path("vectors").write_bytes(f"{header}\n".encode() + row)
    with pytest.raises(w2v.UserError, match=r"header claims .* limit is 2,147,483,647"):
        w2v.load("vectors", limit=1)


@pytest.mark.parametrize("function", [w2v.load, w2v.load_scorer, w2v.evaluate])
def test_what_is_no_model_is_named(function):
    with pytest.raises(w2v.UserError, match="the type ndarray"):
        function(np.eye(2))


def test_a_list_of_models_must_be_unpacked():
    with pytest.raises(w2v.UserError, match="argument of its own"):
        w2v.compare(["a", "b"])
