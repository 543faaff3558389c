import subprocess
import sys
from pathlib import Path


def test_every_format_is_timed_and_gives_the_same_ids(text):
    command = [sys.executable, "-m", "experiments.reading", f"--corpus={text}"]
    printed = subprocess.check_output(
        [*command, "--copies=2", "--repeats=1"], cwd=Path(__file__).parents[2], text=True
    )
    assert printed.count("| yes |") == 4
