"""The performance measures of a simulation study, after Morris, White and Crowther (2019)."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from likecore._base.types import Indices
from likecore._studies.study import Study
from likecore.plot.canvas import GUIDE, Axes, Panels, Style, plain
from likecore.plot.charts import Chart, Series, Target, Where, require_among, require_study

if TYPE_CHECKING:
    import pandas as pd

Drawn: TypeAlias = "Axes | Panels | Any"  # Any, since the arguments tell which, and users should not have to narrow it

_MOST_TICKS = 8  # levels of a number that each get one
_MOST_LOLLIPOPS = 150
_MOST_WORDS = 70  # characters, in the list of a factor's levels
_TRACK = 0.14  # the height of a factor's steps and name, as a share of the data's


def performance(
    study: Study,
    measure: str | Sequence[str],
    factor: str,
    *,
    where: Where = None,
    row: str | None = None,
    col: str | None = None,
    undefined: Literal["miss", "drop"] = "miss",
    level: float = 0.95,
    ax: Target = None,
) -> Drawn:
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
    row, col : str, optional
        ``"estimand"``, ``"model"`` or a factor, each value of which has its own row or column of panels.
    undefined : {"miss", "drop"}
        As for `Study.summary`.
    level : float
        The coverage of the error bars.
    ax : matplotlib.axes.Axes, or with panels an array of them, optional

    Returns
    -------
    matplotlib.axes.Axes, or with panels an array of them

    Examples
    --------
    >>> study = lc.sweep(lc.Poisson(), {"mu": 1, "n": [5, 10, 20]}, reps=1000, seed=1)
    >>> lc.plot.performance(study, "coverage_wald", "n").get_ylabel()
    'coverage_wald'
    """
    chart = Chart(study, [measure] if isinstance(measure, str) else measure, where, undefined, level)
    return chart.draw(partial(_curves, chart, factor, _lines(chart, factor, row, col), chart.title), row, col, ax)


def power(
    study: Study,
    factor: str | None = None,
    *,
    test: str | Sequence[str] | None = None,
    target: float | None = None,
    where: Where = None,
    row: str | None = None,
    col: str | None = None,
    undefined: Literal["miss", "drop"] = "miss",
    level: float = 0.95,
    ax: Target = None,
) -> Drawn:
    """Draw power curves, with Monte Carlo error bars. A grey line marks the tests' size.

    Parameters
    ----------
    study : Study
    factor : str, optional
        The key of the grid to draw along. By default, the one with the most values.
    test : str or sequence of str, optional
        Such as ``"lr"``. By default, all of the study's.
    target : float, optional
        A power to mark.
    where, row, col, undefined, level, ax
        As for `performance`.

    Returns
    -------
    matplotlib.axes.Axes, or with panels an array of them

    Examples
    --------
    >>> study = lc.sweep(lc.Poisson(), {"mu": [1, 1.2, 1.5], "n": [20, 80]}, null={"mu": 1}, reps=1000, seed=1)
    >>> lc.plot.power(study, target=0.8).get_xlabel()
    'mu'
    """
    columns = require_study(study).summary().columns
    tests = [name.removeprefix("untested_") for name in columns if name.startswith("untested_")]
    if not tests:
        raise ValueError("the study has no test, and so no power; run the sweep with null= or tests=")
    chosen = tests if test is None else [test] if isinstance(test, str) else list(test)
    for name in chosen:
        require_among(name, tests, "test")
    if target is not None and not 0 < target < 1:
        raise ValueError(f"target must be a probability strictly between 0 and 1, not {target!r}")
    chart = Chart(study, [f"rejection_{name}" for name in chosen], where, undefined, level)
    free = [name for name in reversed(chart.factors) if name not in (row, col)]
    along = factor or max(free, key=lambda name: (chart.is_numeric(name), len(chart.levels(name))), default="")
    lines = _lines(chart, along, row, col)

    def panel(ax: Axes, rows: "pd.DataFrame") -> None:
        _curves(chart, along, lines, "power", ax, rows)
        ax.set_ylim(0, 1.02)
        if target is not None:
            ax.axhline(target, linestyle="--", **GUIDE)

    return chart.draw(panel, row, col, ax)


def nested_loop(
    study: Study,
    measure: str = "bias",
    *,
    where: Where = None,
    row: str | None = None,
    col: str | None = None,
    undefined: Literal["miss", "drop"] = "miss",
    level: float = 0.95,
    ax: Target = None,
) -> Drawn:
    """Draw a measure over all the scenarios of a factorial study, in nested order, with Monte Carlo bands.

    There is a line for each model and estimand. The steps below show each factor's value, the grid's first outermost.

    Parameters
    ----------
    study : Study
    measure : str
        A column of `Study.summary`.
    where, row, col, undefined, level, ax
        As for `performance`.

    Returns
    -------
    matplotlib.axes.Axes, or with panels an array of them

    Examples
    --------
    >>> study = lc.sweep(lc.Gamma(), {"shape": [1, 4], "scale": [1, 2], "n": [20, 80]}, reps=500, seed=1)
    >>> lc.plot.nested_loop(study, col="estimand").shape
    (1, 2)
    """
    chart = Chart(study, [measure], where, undefined, level)
    factors = chart.telling(but=(row, col))
    lines, (codes, places) = (
        chart.series(chart.varying(["model", "estimand"], but=(row, col))),
        _ordered(chart, factors),
    )
    edges, errors = np.arange(len(codes) + 1) + 0.5, chart.errors(chart.rows, measure)
    values, spread = chart.rows[measure].to_numpy(float), 0 if errors is None else np.nan_to_num(errors)
    ends = np.concatenate([values - spread, values + spread, chart.ideals()])
    low, high = ends[np.isfinite(ends)].min(initial=np.inf), ends[np.isfinite(ends)].max(initial=-np.inf)
    low, high = (low, high) if low < high else (min(low, 0) - 1, max(high, 0) + 1)
    track = _TRACK * (high - low)

    def panel(ax: Axes, rows: "pd.DataFrame") -> None:
        for each in lines:
            own, heights, halves = each.among(rows), *np.full((2, len(edges)), np.nan)
            at, own_errors = places[own.index].to_numpy(), chart.errors(own, measure)
            heights[at], halves[at] = own[measure], 0 if own_errors is None else own_errors
            steps = [np.repeat(edges, 2)[1:-1], *(np.repeat(column[:-1], 2) for column in (heights, halves))]
            ax.fill_between(
                steps[0], steps[1] - steps[2], steps[1] + steps[2], color=each.style["color"], alpha=0.2, lw=0
            )
            ax.plot(*steps[:2], label=each.label, linewidth=1.2, **each.style_with(marker=""))
        for index, name in enumerate(factors):
            levels, base = chart.levels(name), low - track * (index + 1.2)
            ax.stairs(
                base + 0.45 * track * codes[:, index] / (len(levels) - 1), edges, baseline=None, color="0.4", lw=0.8
            )
            listed = ", ".join(levels)
            listed = listed if len(listed) <= _MOST_WORDS else f"{levels[0]}, ..., {levels[-1]}"
            ax.text(
                edges[0] + len(codes) / 100,
                base + 0.56 * track,
                plain(f"{name}: {listed}"),
                fontsize="x-small",
                color="0.25",
            )
        for ideal in chart.ideals():
            ax.axhline(ideal, **GUIDE)
        ax.set(xlim=edges[[0, -1]], xticks=[], yticks=_ticks(low, high), xlabel="scenario", ylabel=plain(measure))
        ax.set_ylim(low - track * (len(factors) + 0.4), high + track / 3)

    return chart.draw(panel, row, col, ax, size=(4.5, 2.6 + 0.35 * len(factors)), is_crowded=True)


def lollipop(
    study: Study,
    measure: str = "bias",
    *,
    where: Where = None,
    row: str | None = None,
    col: str | None = None,
    undefined: Literal["miss", "drop"] = "miss",
    level: float = 0.95,
    ax: Target = None,
) -> Drawn:
    """Draw a measure in each scenario as a point on a stem from its ideal value, with its Monte Carlo interval.

    Parameters
    ----------
    study : Study
    measure : str
        A column of `Study.summary`. Where it has no ideal value, the stems start at 0.
    where, row, col, undefined, level, ax
        As for `performance`.

    Returns
    -------
    matplotlib.axes.Axes, or with panels an array of them

    Examples
    --------
    >>> study = lc.sweep(lc.Gamma(), {"shape": 2, "scale": 1, "n": [20, 80]}, reps=500, seed=1)
    >>> [each.get_text() for each in lc.plot.lollipop(study, "coverage_wald").get_yticklabels()]
    ['n = 20', 'n = 80']
    """
    chart = Chart(study, [measure], where, undefined, level)
    factors, names = chart.telling(but=(row, col)), chart.varying(["model", "estimand"], but=(row, col))
    factors, names = (factors, names) if factors else (names, [])  # with one scenario, the axis names the fits
    points, (codes, places) = chart.series(names), _ordered(chart, factors)
    if (count := len(codes) * len(points)) > _MOST_LOLLIPOPS:
        raise ValueError(
            f"that makes {count:,} lollipops, and the limit is {_MOST_LOLLIPOPS}; "
            "choose some with where=, or use nested_loop"
        )
    [root], levels = chart.ideals() or [0], [chart.levels(name) for name in factors]
    labels = [
        ", ".join(chart.caption(k, own[code]) for k, own, code in zip(factors, levels, each, strict=True))
        for each in codes
    ]

    def panel(ax: Axes, rows: "pd.DataFrame") -> None:
        for index, each in enumerate(points):
            own, colour = each.among(rows), each.style["color"]
            x, y = own[measure].to_numpy(float), places[own.index].to_numpy() + (index + 1) / (len(points) + 1) - 0.5
            ax.hlines(y, root, x, color=colour, linewidth=0.8)
            ax.plot(x, y, label=each.label, markersize=4, **each.style_with(linestyle="none"))
            if (errors := chart.errors(own, measure)) is not None:
                for sign, bracket in ((-1, "$($"), (1, "$)$")):
                    ax.plot(x + sign * errors, y, linestyle="none", marker=bracket, markersize=7, color=colour, mew=0.1)
        ax.axvline(root, **GUIDE)
        ax.set_yticks(range(len(labels)), map(plain, labels), fontsize="small")
        ax.set_yticks(np.arange(1, len(labels)) - 0.5, minor=True)
        ax.tick_params(axis="y", which="both", length=0)
        ax.grid(axis="y", which="minor", color="0.9")
        ax.locator_params(axis="x", nbins=5)
        ax.set(ylim=(len(labels) - 0.5, -0.5), xlabel=plain(measure))

    return chart.draw(panel, row, col, ax, size=(3.6, 1 + 0.14 * (count + len(codes))), is_crowded=True)


def _lines(chart: Chart, factor: str, row: str | None, col: str | None) -> list[Series]:
    require_among(factor, chart.factors, "factor")
    if factor in (row, col):
        raise ValueError(f"{factor!r} is along the axis, so it cannot also make the panels")
    return chart.series(chart.telling(but=(factor, row, col)) + chart.varying(["model", "estimand"], but=(row, col)))


def _curves(chart: Chart, factor: str, lines: list[Series], title: str, ax: Axes, rows: "pd.DataFrame") -> None:
    levels, numeric = chart.levels(factor), chart.is_numeric(factor)
    rows = rows.sort_values(factor, kind="stable") if numeric else rows
    for index, each in enumerate(lines):
        own = each.among(rows)
        dodge = 0.5 * ((index + 1) / (len(lines) + 1) - 0.5)
        x = (
            own[factor].to_numpy()
            if numeric
            else [levels.index(text) + dodge for text in chart.labels.loc[own.index, factor]]
        )
        style = each.style if numeric else each.style_with(linestyle="none")
        y, errors = own[each.measure].to_numpy(), chart.errors(own, each.measure)
        ax.errorbar(x, y, errors, label=each.label, markersize=3.5, linewidth=1, capsize=2, **style)
    for ideal in chart.ideals():
        ax.axhline(ideal, **GUIDE)
    ax.set(xlabel=plain(factor), ylabel=plain(title))
    if not numeric:
        slant: Style = {"rotation": 25, "ha": "right"} if sum(map(len, levels)) > 30 else {}
        ax.set_xticks(range(len(levels)), map(plain, levels), **slant)
        ax.set_xlim(-0.5, len(levels) - 0.5)
        return
    values = np.unique(chart.rows[factor])
    if values[0] > 0 and values[-1] >= 20 * values[0] and np.median(values) < values[-1] / 3:
        ax.set_xscale("log")
        if len(values) <= _MOST_TICKS:
            ax.set_xticks(values, levels)
            ax.set_xticks([], minor=True)


def _ordered(chart: Chart, factors: list[str]) -> tuple[Indices, "pd.Series"]:
    """The combinations of these factors' levels that occur, in nested order; and each row's place among them."""
    import pandas as pd

    codes = np.zeros((len(chart.rows), len(factors) + 1), np.intp)  # a spare column, for when there is no factor
    for index, name in enumerate(factors):
        codes[:, index] = pd.Index(chart.levels(name)).get_indexer(pd.Index(chart.labels[name]))
    distinct, places = np.unique(codes, axis=0, return_inverse=True)
    return distinct[:, :-1], pd.Series(places.ravel(), index=chart.rows.index)


def _ticks(low: float, high: float) -> list[float]:
    from matplotlib.ticker import MaxNLocator

    margin = (high - low) / 50
    return [
        each
        for each in MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)
        if low - margin <= each <= high + margin
    ]
