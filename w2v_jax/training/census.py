"""What a run is about to train: its settings, its size, and the fate of every token."""

from typing import Any

from w2v_jax.config import Config
from w2v_jax.data import lexicon
from w2v_jax.data.corpus import Corpus
from w2v_jax.data.datasets import Stream


def take(
    config: Config, corpus: Corpus, data: Stream, parameters: int, cost: float
) -> dict[str, Any]:
    outside, rare = data.vocabulary.lookup(corpus, -1) < 0, corpus.counts < config.min_count
    return {
        "tokens_read": corpus.tokens,
        "under_min_count": int(corpus.counts[outside & rare].sum()),
        "over_max_vocab": int(corpus.counts[outside & ~rare].sum()),
        "subsampled": round(data.counts @ (1 - data.keep)),
        "vocabulary": len(data.counts),
        "parameters": parameters,
        "cost": round(cost),
    }


def describe(settings: dict[str, Any], census: dict[str, Any], marks: bool) -> str:
    """The first line holds the flags that train the same model on any machine."""
    flags = (f"--{name}={value}" for name, value in settings.items() if value is not None)
    tokens = (
        "read {tokens_read:,} tokens; {fate}: {under_min_count:,} under --min_count, "
        "{over_max_vocab:,} past --max_vocab"
    )
    tokens += ", about {subsampled:,} an epoch by --sample" if settings.get("sample") else ""
    size = "{vocabulary:,} words, {parameters:,} parameters, cost Q = {cost:,} a word"
    fate = f"taken as {lexicon.UNKNOWN}" if marks else "dropped"
    return "\n".join([" ".join(flags), tokens.format(**census, fate=fate), size.format(**census)])
