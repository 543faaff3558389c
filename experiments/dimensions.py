"""Accuracy against dimensions and amount of text (Mikolov et al. 2013, Table 2).

python -m experiments.dimensions --corpus=text8
"""

from absl import flags

import w2v_jax as w2v
from experiments.study import Study, launch, lines, scored

DIMS = flags.DEFINE_list("dims", None, "the dimensions to try", required=True)
SHARES = flags.DEFINE_list("shares", None, "the shares of the corpus to try", required=True)


def experiment(study: Study) -> None:
    shares = {share: study.head(float(share)) for share in study.grid(SHARES.value)}
    runs = study.sweep(shares, dim=[int(dim) for dim in study.grid(DIMS.value)])
    rows = scored({run: {"dim": w2v.Run(run).settings["dim"]} for run in runs})
    study.report(rows, lines(rows, "dim", ["total"], by="words"))


if __name__ == "__main__":
    launch(__file__, experiment)
