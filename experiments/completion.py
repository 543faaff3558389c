"""Sentence completion by skip-gram, a language model, and both (Mikolov et al. 2013, Table 7).

python -m experiments.completion --corpus=holmes.txt --questions=Q.txt --answers=A.txt
"""

import numpy as np
from absl import flags

import w2v_jax as w2v
from experiments.study import Study, bars, launch
from w2v_jax.analysis.evaluation import completion

QUESTIONS = flags.DEFINE_string("questions", None, "each question's sentences", required=True)
ANSWERS = flags.DEFINE_string("answers", None, "the right sentence of each", required=True)
PARTNER = flags.DEFINE_string(
    "partner", None, "a language model with a holmes-NAME.flags", required=True
)


def experiment(study: Study) -> None:
    questions = completion.read(QUESTIONS.value, ANSWERS.value)
    half, tables = len(questions) // 2, {}
    variants = {name: study.preset(f"holmes-{name}") for name in (PARTNER.value, "skipgram")}
    for name, run in zip(variants, study.sweep(variants), strict=True):
        tables[name] = completion.scores(w2v.load_scorer(run), questions)

    def mixed(weight: float) -> np.ndarray:
        return weight * tables["skipgram"] + (1 - weight) * tables[PARTNER.value]

    weights = np.linspace(0, 1, 21)
    best = max(weights, key=lambda w: completion.credit(mixed(w), questions)[:half].mean())
    tables[f"both, skipgram × {best:.2f}"] = mixed(best)
    rows = []
    for name, table in tables.items():
        right = 100 * completion.credit(table, questions)
        parts = {"first half": right[:half], "last half": right[half:], "all": right}
        rows.append({"model": name} | {part: float(of.mean()) for part, of in parts.items()})
    study.report(rows, bars(rows, "model", ["last half", "all"]))


if __name__ == "__main__":
    launch(__file__, experiment)
