"""Scores flag files of configs/. Tune on one half of the relation types, and believe the other.

python -m experiments.presets --corpus=text8
"""

from absl import flags

import w2v_jax as w2v
from experiments.study import Study, bars, launch

PRESETS = flags.DEFINE_list("presets", None, "the flag files to train", required=True)


def halves(result: dict) -> dict[str, float | None]:
    """Accuracy in % on the 1st, 3rd, 5th… relation type, on the others, and on all."""
    sections = list(result["sections"].values())
    scores = {}
    for name, part in (
        ("tuning", sections[::2]),
        ("held-out", sections[1::2]),
        ("total", sections),
    ):
        right, asked = (sum(section[n] for section in part) for n in ("correct", "covered"))
        scores[name] = 100 * right / asked if asked else None
    return scores


def experiment(study: Study) -> None:
    variants, rows = {name: study.preset(name) for name in PRESETS.value}, []
    for name, run in zip(variants, study.sweep(variants), strict=True):
        result = w2v.evaluate(run)
        similarity = {test: scores["spearman"] for test, scores in result["similarity"].items()}
        seconds = w2v.Run(run).summary()["seconds"]
        rows.append(
            {"preset": name, **halves(result["analogies"]), **similarity, "seconds": seconds}
        )
    study.report(rows, bars(rows, "preset", ["tuning", "held-out"]))


if __name__ == "__main__":
    launch(__file__, experiment)
