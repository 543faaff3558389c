"""The skip-gram's range against accuracy and time (Mikolov et al. 2013, section 3.2).

python -m experiments.window_range --corpus=text8
"""

from absl import flags

from experiments.study import Study, launch, lines, scored

WINDOWS = flags.DEFINE_list("windows", None, "the ranges to try", required=True)


def experiment(study: Study) -> None:
    windows = [int(window) for window in study.grid(WINDOWS.value)]
    runs = zip(study.sweep(window=windows), windows, strict=True)
    rows = scored({run: {"window": window} for run, window in runs})
    study.report(rows, lines(rows, "window", ["semantic", "syntactic", "seconds"]))


if __name__ == "__main__":
    launch(__file__, experiment)
