"""The performance measures of a simulation study, after Morris, White and Crowther (2019)."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from likecore._base import display
from likecore._base.checks import suggestion
from likecore._base.types import Label
from likecore._inference.intervals import critical_value
from likecore._studies.study import Study
from likecore.plot.canvas import GUIDE, Axes, axes, finish, plain

if TYPE_CHECKING:
    import pandas as pd

_MOST_LINES = 30
_LINE_STYLES = ("-", "--", ":")  # one for each round of the ten colours


def performance(
    study: Study,
    measure: str | Sequence[str],
    factor: str,
    *,
    where: Mapping[str, Label] | None = None,
    undefined: Literal["miss", "drop"] = "miss",
    level: float = 0.95,
    ax: "Axes | None" = None,
) -> Axes:
    """Draw a measure against a factor of the grid, with Monte Carlo error bars.

    There is a line for each measure, and each combination of the other factors, models and estimands. A grey
    line marks the ideal value, where there is one.

    Parameters
    ----------
    study : Study
    measure : str or sequence of str
        Columns of `Study.summary`, such as ``"bias"`` or ``["coverage_wald", "coverage_score"]``.
    factor : str
        A key of the grid.
    where : mapping, optional
        From ``"estimand"``, ``"model"`` or a factor to the one value to draw.
    undefined : {"miss", "drop"}
        As for `Study.summary`.
    level : float
        The coverage of the error bars.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> study = lc.sweep(lc.Poisson(), {"mu": 1, "n": [5, 10, 20]}, reps=1000, seed=1)
    >>> lc.plot.performance(study, "coverage_wald", "n").get_ylabel()
    'coverage_wald'
    """
    rows, critical = require_study(study).summary(undefined=undefined), critical_value(level)
    columns = list(rows.columns)
    factors, keys = columns[1 : columns.index("model")], columns[1 : columns.index("truth")]
    measures = [measure] if isinstance(measure, str) else list(measure)
    _require_among(factor, factors, "factor")
    for name in measures or [""]:
        _require_among(name, columns[columns.index("truth") :], "measure")
    for name, value in (where or {}).items():
        _require_among(name, keys, "factor")
        rows = _matching(rows, name, value)
    rows = rows[rows[measures].notna().any(axis=1)]
    if rows.empty:
        raise ValueError(f"{' and '.join(measures)} is NaN in every one of these scenarios")
    numeric = rows[factor].dtype.kind in "iuf"
    rows = rows.sort_values(factor, kind="stable") if numeric else rows
    lines = _lines(rows, factor, [name for name in keys if name != factor])
    if len(lines) * len(measures) > _MOST_LINES:
        raise ValueError(
            f"that makes {len(lines) * len(measures):,} lines, and the limit is {_MOST_LINES}; choose some with where="
        )
    ax, levels = axes(ax), list(dict.fromkeys(rows[factor]))
    for index, (name, (names, line)) in enumerate((name, line) for name in measures for line in lines):
        ax.errorbar(
            line[factor].to_numpy() if numeric else [levels.index(value) for value in line[factor]],
            line[name].to_numpy(),
            critical * line[f"{name}_mcse"].to_numpy() if f"{name}_mcse" in line else None,
            label=plain(", ".join([name, *names] if len(measures) > 1 else names)),
            marker="o",
            markersize=3,
            linestyle=_LINE_STYLES[index // 10] if numeric else "none",
            linewidth=1,
            capsize=2,
        )
    for ideal in {_ideal(name, study.level) for name in measures}:
        if ideal is not None:
            ax.axhline(ideal, **GUIDE)
    if not numeric:
        ax.set_xticks(range(len(levels)), [plain(_text(value)) for value in levels])
        ax.set_xlim(-0.5, len(levels) - 0.5)
    elif levels[0] > 0 and levels[-1] >= 20 * levels[0] and np.median(levels) < levels[-1] / 3:
        ax.set_xscale("log")
    return finish(ax, xlabel=factor, ylabel=measures[0] if len(measures) == 1 else _shared_word(measures))


def require_study(study: object) -> Study:
    if not isinstance(study, Study):
        raise TypeError(f"study must be the result of lc.sweep or lc.load_study, not a {type(study).__name__}")
    return study


def _require_among(name: str, names: list[str], kind: str) -> None:
    if name not in names:
        raise ValueError(f"the study has no {kind} {name!r}; {suggestion(name, names)}")


def _matching(rows: "pd.DataFrame", name: str, value: Label) -> "pd.DataFrame":
    matches = np.array([np.array_equal(each, value) for each in rows[name]])
    if not matches.any():
        raise ValueError(f"no row has {name} = {value!r}; there is {', '.join(dict.fromkeys(map(_text, rows[name])))}")
    return rows.loc[matches]


def _lines(rows: "pd.DataFrame", factor: str, others: list[str]) -> list[tuple[list[str], "pd.DataFrame"]]:
    """The rows of each line, and what tells it from the others."""
    varying = [name for name in others if rows[name].nunique(dropna=False) > 1]
    if not varying or not rows[factor].duplicated().any():  # others may change in step with the factor
        return [([], rows)]
    groups = rows.groupby(varying, sort=False, dropna=False)
    return [(list(map(_caption, varying, values)), line) for values, line in groups]


def _caption(column: str, value: Label) -> str:
    return _text(value) if column in ("model", "estimand") else f"{column} = {_text(value)}"


def _text(value: Label) -> str:
    return value if isinstance(value, str) else display.brief(value.item() if isinstance(value, np.generic) else value)


def _shared_word(measures: list[str]) -> str:
    words = {name.partition("_")[0] for name in measures}
    return words.pop() if len(words) == 1 else ", ".join(measures)


def _ideal(measure: str, level: float) -> float | None:
    ideals = {"bias": 0, "efficiency": 1, "coverage": level, "miss": (1 - level) / 2, "rejection": 1 - level}
    return None if measure.endswith("_mcse") else ideals.get(measure.partition("_")[0])
