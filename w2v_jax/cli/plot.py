"""Draws a map of words and their neighbours, arrows for relations, or training curves.
The flags choose which; with none, one model gives a map and several runs give curves."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from w2v_jax import destinations
from w2v_jax.analysis.drawing.projection import METHODS
from w2v_jax.cli import queries
from w2v_jax.errors import UserError
from w2v_jax.files import atomic
from w2v_jax.kinds import CREATOR, Kind

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ARGUMENTS = "MODEL..."
# For each format, the `savefig` arguments that store the signature that `kinds` detects.
FORMATS: dict[str, dict[str, Any]] = {
    "png": {"metadata": {"Software": CREATOR}},
    "svg": {"metadata": {"Creator": CREATOR}},
    "pdf": {"metadata": {"Creator": CREATOR}},
    "jpg": {"pil_kwargs": {"comment": CREATOR}},
}
KINDS = {
    "map": ("words", "neighbours", "method"),
    "relations": ("pairs", "relation"),
    "curves": ("accuracy",),
}


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, f"the file to write: {', '.join(FORMATS)}", values)
    flags.DEFINE_enum("kind", None, list(KINDS), "what to draw", values)
    flags.DEFINE_list("words", [], "map: words to show, such as war,tax,school", values)
    flags.DEFINE_integer("neighbours", 8, "map: neighbours of each word", flag_values=values)
    flags.DEFINE_enum("method", "pca", list(METHODS), "map: the projection", values)
    flags.DEFINE_list("pairs", [], "relations: arrows, such as big:bigger,low:lower", values)
    flags.DEFINE_list("relation", [], "relations: analogy sections, such as family", values)
    flags.DEFINE_boolean("accuracy", False, "curves: also score the checkpoints", values)
    queries.define_overwrite(values)


def run(values: flags.FlagValues, *models: str) -> None:
    from w2v_jax.analysis.drawing import plots

    output_path = validate_plot_path(values.out or "", models, values.overwrite)
    kind = _kind(values, len(models))
    if kind == "curves":
        figure = plots.curves(*models, accuracy=values.accuracy)
    elif kind == "map":
        options = {"neighbours": values.neighbours, "method": values.method}
        figure = plots.word_map(models[0], values.words, **options)
    else:
        own = [[pair(text) for text in values.pairs]] if values.pairs else []
        figure = plots.relations(models[0], *own, *values.relation)
    save_figure(figure, output_path)


def validate_plot_path(name: str, inputs: Iterable[str], overwrite: bool) -> Path:
    """Returns the path for --out=`name`, after checking its suffix and any existing file."""
    if _get_format(name) not in FORMATS:
        raise UserError(f"--out must name a file that ends in one of .{', .'.join(FORMATS)}")
    return destinations.file(name, Kind.PICTURE, inputs, overwrite=overwrite)


def save_figure(figure: "Figure", path: Path, dpi: int | None = None) -> None:
    """Writes `figure` atomically, with creator metadata, in the format of `path`'s suffix."""
    format = _get_format(path)
    with atomic(path) as file:
        figure.savefig(file, format=format, dpi=dpi, **FORMATS[format])


def _get_format(path: str | Path) -> str:
    return Path(path).suffix[1:].lower()


def _kind(values: flags.FlagValues, models: int) -> str:
    given = {kind for kind, names in KINDS.items() if any(values[name].present for name in names)}
    kinds = sorted(given | {values.kind} - {None}) or ["curves" if models > 1 else "map"]
    if len(kinds) > 1:
        raise UserError(f"the flags ask for {' and '.join(kinds)}; draw one at a time")
    if models > 1 and kinds != ["curves"]:
        raise UserError(
            f"--kind={kinds[0]} draws one model, not {models}; try `w2v compare --html`"
        )
    return kinds[0]


def pair(text: str) -> tuple[str, str]:
    if text.count(":") != 1:
        raise UserError(f"{text!r} is not a pair; write --pairs=big:bigger,low:lower")
    a, b = text.split(":")
    return a.strip(), b.strip()
