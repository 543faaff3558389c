import json

import numpy as np
import pytest

import w2v_jax as w2v
from w2v_jax.cli.main import main

SETTINGS = {"dim": 8, "epochs": 1, "devices": 1, "progress": False}
FLAGS = [f"--{name}={value}" for name, value in SETTINGS.items()]


def test_members_without_the_bootstrap_are_plain_runs_of_successive_seeds(text):
    _, second = w2v.ensemble(text, members=2, bootstrap=False, seed=4, **SETTINGS).members
    assert np.array_equal(second.matrix, w2v.train(text, seed=5, **SETTINGS).matrix)


def test_the_command_adds_members_and_answers(text, tmp_path, capsys):
    first, second = w2v.ensemble(text, tmp_path, members=2, **SETTINGS).members
    assert sorted(first.counts) != sorted(second.counts)
    command = ["ensemble", str(text), f"--workdir={tmp_path}", "--members=3", *FLAGS]
    main([*command, "--words=w5", "--pairs=w1:w2", "--top=4", "--json"])
    printed = json.loads(capsys.readouterr().out)
    members = [first, second, w2v.load(tmp_path / "3")]
    cosine = w2v.train(text, **SETTINGS).similarity("w1", "w2")
    assert printed["similarities"]["w1:w2"]["cosine"] == pytest.approx(cosine)
    nearest = [dict(member.most_similar("w5", top=4)) for member in members]
    neighbours = printed["neighbours"]["w5"]
    assert len(neighbours) == 4
    for near in neighbours:
        assert near["share"] == np.mean([near["word"] in found for found in nearest])

    main([*command, "--words=w5", "--pairs=w1:w2", "--top=4"])
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].split()[:2] == [neighbours[0]["word"], f"{neighbours[0]['share']:.0%}"]
    assert lines[-1].split()[:2] == ["w1:w2", f"{cosine:.2f}"]
    for flag, message in {
        "--nobootstrap": "same corpus and bootstrap",
        "--members=1": "2 members or more",
        "--pairs=w1": "not a pair",
    }.items():
        with pytest.raises(SystemExit, match=message):
            main([*command, flag])
