"""Every setting of a run, with its default. The flags of `w2v train` are generated from here."""

import dataclasses
import difflib
import functools
import math
import numbers
import os
import typing
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from w2v_jax.errors import UserError
from w2v_jax.models.registry import DEFAULT, MODELS

MOST_POWER = 4
DETECTED = ("delimiter", "quoting", "header", "skip_lines")
"""The settings that override what is detected of a delimited file."""
READING = (
    "tokenizer",
    "encoding",
    "column",
    "group_by",
    "order_by",
    "separator",
    "input_format",
    *DETECTED,
)


def _setting(default: Any, help: str, *, least: float | None = None, of: str = "run") -> Any:
    """A field with its help and lowest value.

    It is `of` the "model" if it only counts where the model or its output layer has a field of its
    name, and of the "launch" if it may change when a run is resumed.
    """
    return dataclasses.field(default=default, metadata={"help": help, "least": least, "of": of})


_of_model = functools.partial(_setting, of="model")
_of_launch = functools.partial(_setting, of="launch")


class _RecordsArguments:
    """Remembers the keyword arguments of its constructor, in a slot that `vars` does not list."""

    __slots__ = ("_argument_names",)
    _argument_names: frozenset[str]

    def __new__(cls, *_: Any, **arguments: Any) -> Any:
        instance = super().__new__(cls)
        # `dataclasses.replace` passes every field, which does not make them the user's choice.
        names = frozenset(arguments if len(arguments) < len(DEFAULTS) else ())
        object.__setattr__(instance, "_argument_names", names)
        return instance


@dataclasses.dataclass(frozen=True)
class Config(_RecordsArguments):
    """None stands for a default that follows the model, the corpus or the hardware."""

    model: str = _setting(DEFAULT, f"{', '.join(MODELS)}; or a class of yours, as MODULE:CLASS")
    loss: Literal["ns", "hs", "softmax"] | None = _setting(
        None, "negative sampling, hierarchical softmax or full softmax"
    )
    dim: int | None = _of_model(None, "dimensions of a word vector; mostly 100", least=1)
    window: int = _of_model(5, "words on each side, or a language model's history", least=1)
    fixed_window: bool = _of_model(False, "weigh far words in the window like near ones")
    negative: int = _of_model(5, "ns: noise words for each true one", least=1)
    noise_power: float = _of_model(0.75, "ns: noise words follow count^this", least=-MOST_POWER)
    noise_from: Literal["position", "group"] | None = _of_model(
        None, "ns: the noise is the group's tokens at the same position, or all of them"
    )
    score_shift: float | None = _of_model(
        None, "ns: take this off every score; log(negative) for very wide contexts", least=0
    )
    path_nodes: int | None = _of_model(
        None, "hs: train this many nodes of a longer path, drawn without bias; 0 for all", least=0
    )
    hidden: int | None = _of_model(None, "units of the hidden layer", least=1)
    dropout: float | None = _of_model(None, "dropout rate around the hidden layer", least=0)
    position_weights: bool = _of_model(False, "learn a weight for each context position")
    center: bool | None = _of_model(
        None, "subtract the mean vector; on for subwords, wide contexts"
    )
    add_outputs: bool = _of_model(False, "a word's vector is its unit input + unit output vector")
    output_weight: float = _of_model(1.0, "add_outputs: times this", least=0.01)
    subwords: bool = _of_model(False, "learn from character n-grams too, as fastText does")
    min_n: int | None = _of_model(None, "subwords: characters in the shortest n-gram; 3", least=1)
    max_n: int | None = _of_model(None, "subwords: characters in the longest n-gram; 6", least=1)
    buckets: int | None = _of_model(None, "subwords: n-grams hash to this many; 2,000,000", least=1)

    tokenizer: Literal["whitespace", "words"] | None = _of_launch(
        None, "`words` folds case and splits off punctuation; `whitespace` if not given"
    )
    encoding: str = _of_launch("utf-8", "encoding of the text files")
    column: str | None = _of_launch(None, "tables: the column with the text, tokens or items")
    group_by: str | None = _of_launch(None, "tables: make a line of each value of this column")
    order_by: str | None = _of_launch(None, "tables: the column that orders a group's rows")
    separator: str | None = _of_launch(None, "the string between the items of a line or a field")
    input_format: Literal["text", "baskets", "table", "jsonl"] | None = _of_launch(
        None, "what a text file holds; detected if not given"
    )
    delimiter: str | None = _of_launch(None, "tables: the string between fields; detected")
    quoting: Literal["doubled", "backslash", "none"] | None = _of_launch(
        None, "tables: how a quote is written inside a quoted field; detected"
    )
    header: bool | None = _of_launch(None, "tables: whether a row names the columns; detected")
    skip_lines: int | None = _of_launch(None, "title lines at the top of a file; detected", least=0)
    min_count: int = _setting(5, "leave out words seen fewer times", least=1)
    max_vocab: int | None = _setting(None, "keep only this many most frequent words", least=2)
    sample: float | None = _setting(
        None, "thin out words more frequent than this, mostly 1e-3; 0 keeps all", least=0
    )

    optimizer: Literal["sgd", "adagrad", "adam"] | None = _setting(None, "update rule")
    epochs: int = _setting(5, "passes over the corpus", least=1)
    learning_rate: float | None = _setting(None, "the first rate", least=0)
    final_learning_rate: float = _setting(0.0, "the rate moves linearly to this", least=0)
    weight_decay: float | None = _setting(None, "decay of the weights that a step uses", least=0)
    clip: Literal["length", "coordinate"] | None = _setting(None, "sgd: what is limited in a step")
    full_steps: float | None = _setting(
        None, "sgd: a row's uses in a batch are damped to this many steps' worth", least=1e-3
    )
    batch_size: int | None = _setting(None, "tokens in a step", least=4)
    run_length: int | None = _setting(None, "tokens in a strip of nearby text", least=2)
    spread: int | None = _setting(None, "a strip samples a stretch N times as long", least=1)
    group_size: int | None = _setting(None, "strips that serve as each other's negatives", least=1)
    chunk_size: int | None = _setting(None, "tokens that are shuffled and sent together", least=4)
    stride: int | None = _setting(None, "a chunk has a multiple of this many steps", least=1)
    replicas: int | None = _setting(None, "copies that train side by side; one a device", least=1)
    merges: int | None = _setting(None, "replicas: merges of the frequent rows in a chunk", least=1)
    caution: float | None = _setting(None, "replicas: higher merges closer to a mean", least=0)
    precision: Literal["float32", "bfloat16"] | None = _of_model(
        None, "of the products within a step; bfloat16 on an accelerator"
    )
    seed: int = _setting(0, "seed of all randomness", least=0)
    init_from: str | None = _of_launch(None, "start from this run or vector file")
    anchor: float | None = _setting(
        None, "how much the text behind --init_from counts against the new text", least=0
    )
    freeze: bool = _setting(False, "keep the vectors from --init_from as they are")

    checkpoint_seconds: float = _of_launch(600.0, "seconds between checkpoints", least=0)
    keep_checkpoints: int | None = _of_launch(
        None, "keep only the newest N; otherwise 2, and up to 10 epochs' ends", least=1
    )
    devices: int | None = _of_launch(None, "use only this many local devices", least=1)
    tables: Literal["sharded", "copied"] | None = _of_launch(
        None, "whether each device holds a slice of the tables' columns, or all of them"
    )
    progress: bool = _of_launch(True, "show the settings and a progress bar")
    tensorboard: bool = _of_launch(False, "also write curves and settings for TensorBoard")

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))
        for wrong, message in (
            (self.learning_rate == 0, "--learning_rate must be above 0"),
            (
                max(self.learning_rate or 0, self.final_learning_rate) > 1e4,
                "training would diverge at a --learning_rate above 10,000; try one below 1",
            ),
            (self.noise_power > MOST_POWER, f"--noise_power must be at most {MOST_POWER}"),
            ((self.dropout or 0) >= 1, "--dropout must be below 1"),
            (self.seed >= 2**32, "--seed must be below 2**32"),
            ((self.buckets or 0) >= 2**31, "--buckets must be below 2**31"),
            (self.freeze and not self.init_from, "--freeze needs --init_from"),
            (self.anchor and not self.init_from, "--anchor needs --init_from"),
            (
                self.freeze and (self.center or self.add_outputs),
                "--center and --add_outputs would move frozen vectors; leave them out",
            ),
            (
                self.output_weight != 1 and not self.add_outputs,
                "--output_weight needs --add_outputs",
            ),
            (self.add_outputs and self.loss == "hs", "--loss=hs has no output vector to add"),
        ):
            if wrong:
                raise UserError(message)

    @classmethod
    def of(cls, settings: Mapping[str, Any], also: Iterable[str] = ()) -> "Config":
        """A Config from keyword arguments, with a suggestion for a name that is not ours.

        A suggestion may `also` be one of these.
        """
        for name in settings:
            if name not in DEFAULTS:
                near = difflib.get_close_matches(name, [*DEFAULTS, *also], n=1)
                remedy = f"did you mean {near[0]}?" if near else "`w2v train --help` lists them"
                raise UserError(f"{name} is not a setting; {GENSIM_NAMES.get(name, remedy)}")
        return cls(**settings)

    def changes(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        return {name: value for name, value in vars(self).items() if value != DEFAULTS[name]}

    def get_explicit_settings(self) -> dict[str, Any]:
        """Returns the settings that were given, including those that equal their default."""
        return {name: getattr(self, name) for name in self._argument_names} | self.changes()

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **self.get_explicit_settings()), ()

    def reading(self) -> dict[str, Any]:
        """What was given of the settings that say how to read a source."""
        return {name: value for name in READING if (value := getattr(self, name)) is not None}

    def filled(self, **defaults: Any) -> "Config":
        """A copy with these values for the settings that are still None."""
        missing = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return dataclasses.replace(self, **missing)


def overridden(config: Config | None, settings: Mapping[str, Any]) -> dict[str, Any]:
    """What a call asks for that takes a Config, and keyword arguments on top of it."""
    return {**(config.get_explicit_settings() if config else {}), **settings}


def names(of: str) -> list[str]:
    """The settings of the "model", the "run" or the "launch"."""
    return [field.name for field in dataclasses.fields(Config) if field.metadata["of"] == of]


DEFAULTS = {field.name: field.default for field in dataclasses.fields(Config)}
GENSIM_NAMES = {
    **{
        theirs: f"here it is {ours}"
        for theirs, ours in {
            "sentences": "corpus",
            "corpus_file": "corpus",
            "vector_size": "dim",
            "size": "dim",
            "sg": f"model, one of {', '.join(MODELS)}",
            "hs": "loss=hs",
            "alpha": "learning_rate",
            "min_alpha": "final_learning_rate",
            "ns_exponent": "noise_power",
            "shrink_windows": "fixed_window, with the opposite sense",
            "iter": "epochs",
            "workers": "replicas, of which each core gets one by default",
            "max_final_vocab": "max_vocab",
            "max_vocab_size": "max_vocab",
            "batch_words": "batch_size",
        }.items()
    },
    "compute_loss": "the loss is always computed, so leave it out",
    "sorted_vocab": "the vocabulary is always sorted, so leave it out",
    "cbow_mean": "a context is always averaged, so leave it out",
}


def kind(field: dataclasses.Field) -> type | tuple[str, ...]:
    """The type of a setting's values, or the values themselves where they are a choice."""
    hint: Any = field.type
    if type(None) in typing.get_args(hint):
        hint = typing.get_args(hint)[0]
    return typing.get_args(hint) or hint


def _checked(field: dataclasses.Field, value: Any) -> Any:
    """`value` as the plain Python type of its setting."""
    if value is None and field.default is None:
        return None
    wanted, least = kind(field), field.metadata["least"]
    if isinstance(wanted, tuple):
        if value not in wanted:
            raise UserError(f"--{field.name} must be one of {', '.join(wanted)}, not {value!r}")
        return value
    accepted: Any = {int: numbers.Integral, float: numbers.Real, str: str | os.PathLike}
    if not isinstance(value, accepted.get(wanted, wanted)):
        raise UserError(f"--{field.name} takes a value of type {wanted.__name__}, not {value!r}")
    if least is not None and not least <= value < math.inf:
        raise UserError(f"--{field.name} must be finite and at least {least}, not {value}")
    return wanted(value)
