"""Three epochs on half the text against one on all of it (Mikolov et al. 2013, Table 5).

python -m experiments.more_text --corpus=text8
"""

from experiments.study import Study, bars, launch, scored

DIETS = {"3 epochs on half": (3, 0.5), "1 epoch on all": (1, 1.0)}


def experiment(study: Study) -> None:
    variants = {
        f"{model}, {diet}": {"model": model, "epochs": epochs} | study.head(share)
        for model in ("cbow", "skipgram")
        for diet, (epochs, share) in DIETS.items()
    }
    runs = zip(study.sweep(variants), variants, strict=True)
    rows = scored({run: {"run": name} for run, name in runs})
    study.report(rows, bars(rows, "run", ["total", "seconds"]))


if __name__ == "__main__":
    launch(__file__, experiment)
