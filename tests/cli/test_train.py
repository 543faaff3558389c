import subprocess
import sys

import pytest

import w2v_jax as w2v
from w2v_jax.cli.main import main


def test_a_flag_file_gives_the_bytes_of_the_python_call(text, tmp_path, capsys):
    (tmp_path / "flags").write_text("# a comment\n--model=cbow\n--dim=8\n--epochs=9\n--devices=1\n")
    main(
        [
            "train",
            f"--flagfile={tmp_path}/flags",
            "--epochs=2",
            f"--corpus={text}",
            f"--workdir={tmp_path}/run",
        ]
    )
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "read 6,000 tokens" in printed.err
    assert "480 parameters, cost Q = 128" in printed.err
    assert printed.err.count("words/s") == 2
    same = w2v.train(text, model="cbow", dim=8, epochs=2, devices=1)
    assert w2v.load(tmp_path / "run").matrix.tobytes() == same.matrix.tobytes()


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--dim=ten", "--dim=ten"),
        ("--dims=3", "Did you mean: dim"),
        ("--vector_size=3", "here it is dim"),
        ("--loss=nce", "ns|hs|softmax"),
        ("--window=0", "at least 1"),
        ("--workdir=", "needs --corpus and --workdir"),
        ("--hosts=2", "together"),
        ("--flagfile=missing", "missing"),
        ("stray", "usage: w2v train"),
    ],
)
def test_a_mistake_gets_one_line(text, tmp_path, flag, message):
    with pytest.raises(SystemExit) as stop:
        main(["train", f"--corpus={text}", f"--workdir={tmp_path}/run", flag])
    assert message in stop.value.code
    assert "\n" not in stop.value.code


def test_help_starts_without_jax():
    code = "import sys; from w2v_jax.cli.main import main; main(['train', '--help'])"
    code += "; print('jax' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "--min_count" in printed and "(default: 0)" in printed
    assert printed.endswith("False\n")
