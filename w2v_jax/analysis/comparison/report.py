"""A comparison as one HTML page that needs nothing else."""

import itertools
from collections.abc import Sequence

import jinja2

from w2v_jax.analysis.comparison import tables
from w2v_jax.analysis.comparison.atlas import atlas
from w2v_jax.analysis.comparison.findings import Findings
from w2v_jax.analysis.comparison.intervals import Contest
from w2v_jax.analysis.drawing import charts
from w2v_jax.kinds import CREATOR

_COLOURS = ["#2f80c8", "#e0772b", "#2f9e62", "#d1495b", "#9272cc", "#a07a5c", "#d671b5", "#7f8794"]


def render(comparison: Findings) -> str:
    names = list(comparison.models)
    curves = charts.charts(comparison.histories())
    colours = dict(zip(dict.fromkeys(names + comparison.runs), itertools.cycle(_COLOURS)))
    lines = [
        [{"run": run, "colour": colours[run], "x": x, "y": y} for run, (x, y) in c.curves.items()]
        for c in curves
    ]
    *sections, changes = tables.tables(comparison, neighbours=5)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("report.html").render(
        creator=CREATOR,
        title=_title(names),
        sections=sections,
        changes=changes,
        relations={name: test for name, test in comparison.relations.items() if test.scores},
        verdict=_verdict,
        many=len(names) > len(_COLOURS),
        colours=colours,
        charts=curves,
        apart=charts.APART if any(chart.setting for chart in curves) else "",
        data={
            "names": [names[0], names[-1]],
            "charts": lines,
            "map": atlas(comparison.alignment, [change.word for change in comparison.moved]),
        },
    )


def _title(names: Sequence[str]) -> str:
    if len(names) > len(_COLOURS):
        names = [names[0], f"{len(names) - 2} more", names[-1]]
    return " → ".join(names)


def _verdict(contest: Contest) -> str:
    if contest.winner:
        return f"Winner: {contest.winner}"
    few = any(score.low is None and 0 < score.value < 1 for score in contest.scores.values())
    return "Too few word pairs to call" if few else "Too close to call"
