"""Turns an edge list into random walks, as DeepWalk and node2vec do. They serve as --corpus."""

from absl import flags

from w2v_jax.cli import prepare, train
from w2v_jax.config import DETECTED
from w2v_jax.graphs.walks import LENGTH, PER_NODE, walks

ARGUMENTS = "EDGES"
FLAGS = {
    "out": (flags.DEFINE_string, None, "the folder to write: new or empty"),
    "per_node": (flags.DEFINE_integer, PER_NODE, "walks that start from each node"),
    "length": (flags.DEFINE_integer, LENGTH, "nodes in a walk"),
    "p": (flags.DEFINE_float, 1.0, "above 1, a walk seldom steps straight back"),
    "q": (flags.DEFINE_float, 1.0, "above 1, a walk stays close; below 1, it moves outward"),
    "directed": (flags.DEFINE_bool, None, "follow edges only from source to target"),
    "bipartite": (flags.DEFINE_bool, None, "sources and targets are two kinds, as user:5, item:5"),
    "weighted": (flags.DEFINE_bool, None, "whether edges have weights, if the file leaves it open"),
    "columns": (flags.DEFINE_list, None, "source,target[,weight], by name or by position from 1"),
    "encoding": (flags.DEFINE_string, "utf-8", "the text's encoding"),
    "seed": (flags.DEFINE_integer, 0, "seed of all randomness"),
}
FOREIGN_FLAGS = {
    "num_walks": "here it is --per_node",
    "walk_length": "here it is --length",
    "corpus": "name the edge list without a flag",
}


def define(values: flags.FlagValues) -> None:
    for name, (definer, default, meaning) in FLAGS.items():
        definer(name, default, meaning, flag_values=values)  # type: ignore[operator]
    train.define_settings(values, DETECTED)


def run(values: flags.FlagValues, edges: str) -> None:
    prepare.required(values, "out")
    corpus = walks(edges, **values.flag_values_dict())
    print(
        f"{values.out}: {corpus.lines:,} walks over {len(corpus.words):,} nodes, "
        f"{corpus.tokens:,} tokens"
    )
