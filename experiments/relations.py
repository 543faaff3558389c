"""Relations carried over to other words, right or wrong (Mikolov et al. 2013, Table 8).

python -m experiments.relations --corpus=text8
"""

from absl import flags

import w2v_jax as w2v
from experiments.study import Study, launch

RELATIONS = flags.DEFINE_multi_string("relation", None, "A B C...: A is to B as each C is to what?")
ARROWS = flags.DEFINE_list("arrows", [], "analogy sections to draw; by default, the plot's own")
PRESET = flags.DEFINE_string("preset", None, "the flag file to train")


def experiment(study: Study) -> None:
    (run,) = study.sweep({"model": study.preset(PRESET.value)})
    vectors = w2v.load(run)
    rows = []
    for a, b, *others in map(str.split, RELATIONS.value or []):
        if a in vectors and b in vectors:
            answers = [f"{c}: {vectors.analogy(a, b, c)[0][0]}" for c in others if c in vectors]
            rows.append({"relation": f"{a} → {b}", "answers": ", ".join(answers)})
    study.report(rows, w2v.plots.relations(vectors, *ARROWS.value))


if __name__ == "__main__":
    launch(__file__, experiment)
