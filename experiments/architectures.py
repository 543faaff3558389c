"""The architectures side by side, on one text (Mikolov et al. 2013, Tables 3 and 4).

python -m experiments.architectures --corpus=text8
"""

from absl import flags

import w2v_jax as w2v
from experiments.study import Study, bars, launch, scored

MODELS = flags.DEFINE_list("models", None, "the models to train", required=True)


def experiment(study: Study) -> None:
    variants = {m: {"model": m} | ({"loss": None} if m == "ranking" else {}) for m in MODELS.value}
    runs = {}
    for model, run in zip(variants, study.sweep(variants), strict=True):
        summary = w2v.Run(run).summary()
        runs[run] = {"model": model, "parameters": summary["parameters"], "Q": summary["cost"]}
    rows = scored(runs)
    study.report(rows, bars(rows, "model", ["semantic", "syntactic", "seconds"]))


if __name__ == "__main__":
    launch(__file__, experiment)
