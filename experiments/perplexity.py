"""The language models' perplexity on the Penn Treebank. Their settings are configs/ptb-*.flags.

python -m experiments.perplexity --corpus=ptb.train.txt --valid=ptb.valid.txt --test=ptb.test.txt
"""

from absl import flags

import w2v_jax as w2v
from experiments.study import Study, bars, launch

MODELS = flags.DEFINE_list("models", None, "the models to train", required=True)
VALID = flags.DEFINE_string("valid", None, "the text that settings are chosen on", required=True)
TEST = flags.DEFINE_string("test", None, "the text that is reported", required=True)


def experiment(study: Study) -> None:
    texts = {"train": study.corpus.head(80_000), "valid": VALID.value, "test": TEST.value}
    variants, rows = {name: study.preset(f"ptb-{name}") for name in MODELS.value}, []
    for name, run in zip(variants, study.sweep(variants, valid=VALID.value), strict=True):
        model, summary = w2v.load_scorer(run), w2v.Run(run).summary()
        scores = {part: model.perplexity(text)["value"] for part, text in texts.items()}
        rows.append({"model": name, **scores} | {n: summary[n] for n in ("parameters", "seconds")})
    study.report(rows, bars(rows, "model", ["train", "test"]))


if __name__ == "__main__":
    launch(__file__, experiment)
