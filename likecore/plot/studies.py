"""Figures of a simulation study, after Morris, White and Crowther (2019)."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from likecore import display
from likecore.inference.intervals import critical_value
from likecore.inputs import Doubles, require_choice, require_whole, suggestion
from likecore.plot.canvas import GUIDE, axes, legend, percent, plain
from likecore.simulation.study import Study

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_MOST_LINES = 30
_MOST_INTERVALS = 1000
_MOST_BINS = 80
_LINE_STYLES = ("-", "--", ":")  # one for each round of the ten colours


def performance(
    study: Study,
    measure: str | Sequence[str],
    factor: str,
    *,
    where: Mapping[str, Any] | None = None,
    undefined: Literal["miss", "drop"] = "miss",
    level: float = 0.95,
    ax: "Axes | None" = None,
) -> "Axes":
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
    rows, critical = _require_study(study).summary(undefined=undefined), critical_value(level)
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
            label=plain(", ".join([name] * (len(measures) > 1) + names)),
            marker="o",
            markersize=3,
            linestyle=_LINE_STYLES[index // 10] if numeric else "none",
            linewidth=1,
            capsize=2,
        )
    for ideal in {_ideal(name, study.level) for name in measures} - {None}:
        ax.axhline(ideal, **GUIDE)  # type: ignore[arg-type]
    if not numeric:
        ax.set_xticks(range(len(levels)), [plain(_text(value)) for value in levels])
    elif levels[0] > 0 and levels[-1] >= 20 * levels[0] and np.median(levels) < levels[-1] / 3:
        ax.set_xscale("log")
    ax.set(xlabel=plain(factor), ylabel=plain(measures[0] if len(measures) == 1 else _shared_word(measures)))
    legend(ax)
    return ax


def zip_plot(
    study: Study,
    estimand: str | None = None,
    *,
    scenario: int | None = None,
    model: str | None = None,
    method: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Stack the replicates' intervals, from those that cover the truth best to those that miss it most.

    With the right coverage, the colour changes at the grey line. Undefined intervals are a band at the top.

    Parameters
    ----------
    study : Study
        Run with ``keep=True``.
    estimand, scenario, model : optional
        As `Study.summary` names them. Each is needed if there are several.
    method : str, optional
        The interval, such as ``"wald"``. Needed if there are several.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> study = lc.sweep(lc.Poisson(), {"mu": 1, "n": 10}, reps=500, seed=1, intervals=("wald",), keep=True)
    >>> lc.plot.zip_plot(study).get_xlabel()
    'mu'
    """
    row, replicates = _one_row(study, estimand, scenario, model)
    name, truth = row["estimand"], row["truth"]
    methods = [each.removeprefix("undefined_") for each in row.index if each.startswith("undefined_")]
    methods = [each for each in methods if f"{name}_{each}_low" in replicates]
    if not methods or not math.isfinite(truth):
        raise ValueError(f"a zip plot needs intervals and a finite true value, and {name!r} lacks one or the other")
    method = _only(method, methods, "method")
    low, high = (replicates[f"{name}_{method}_{end}"].to_numpy() for end in ("low", "high"))
    estimates = replicates[name].to_numpy() if name in replicates else (low + high) / 2
    defined, covers = ~np.isnan(low) & ~np.isnan(high), (low <= truth) & (truth <= high)
    with np.errstate(all="ignore"):  # how far the truth is towards the end on its side: for Wald's, |z| to a factor
        reach = np.nan_to_num(abs((truth - estimates) / (np.where(truth > estimates, high, low) - estimates)))
    order = np.lexsort((reach, ~covers, ~defined))[: np.count_nonzero(defined)]
    ranks = np.unique(np.linspace(0, len(order) - 1, min(len(order), _MOST_INTERVALS)).round().astype(np.intp))
    shown, heights = order[ranks], 100 * (ranks + 0.5) / len(low)
    left, right = _span(np.concatenate([low[shown], high[shown]]), truth, 0.002)
    ax = axes(ax)
    for label, group, colour in (("covers", covers, "C0"), ("misses", defined & ~covers, "C3")):
        if group.any():
            ends = (np.clip(end[shown][group[shown]], left, right) for end in (low, high))
            ax.hlines(heights[group[shown]], *ends, colors=colour, linewidth=0.6, label=f"{label}: {group.mean():.1%}")
    if not defined.all():
        ax.axhspan(100 * defined.mean(), 100, color="0.85", label=f"undefined: {1 - defined.mean():.1%}")
    ax.axvline(truth, color="black", linewidth=0.8)
    ax.axhline(100 * study.level, **GUIDE | {"zorder": 3})
    ax.set(xlim=(left, right), ylim=(0, 100), xlabel=plain(name))
    ax.set_ylabel(plain(f"centile of the {percent(study.level)} {method} intervals"))
    ax.legend(loc="lower right", fontsize="small", edgecolor="none")
    return ax


def sampling_distribution(
    study: Study,
    estimand: str | None = None,
    *,
    scenario: int | None = None,
    model: str | None = None,
    bins: int | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a histogram of the estimates, and the normal limit of an efficient estimator.

    That limit has the truth as its mean and the Cramér-Rao bound as its variance. Where those are unknown, as
    for a generator of your own, the curve has the estimates' own mean and variance.

    Parameters
    ----------
    study : Study
        Run with ``keep=True``.
    estimand, scenario, model : optional
        As `Study.summary` names them. Each is needed if there are several.
    bins : int, optional
        About how many bars to draw. Estimates on a lattice get the same number of its points in each.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> study = lc.sweep(lc.Gamma(), {"shape": 2, "scale": 1, "n": 20}, reps=1000, seed=1, keep=True)
    >>> lc.plot.sampling_distribution(study, "shape").get_ylabel()
    'density'
    """
    row, replicates = _one_row(study, estimand, scenario, model)
    name = row["estimand"]
    if not row["estimates"]:
        raise ValueError(f"no replicate has a finite estimate of {name!r}")
    values = replicates[name].to_numpy()
    values = values[np.isfinite(values)]
    size = min(math.ceil(2 * len(values) ** (1 / 3)), _MOST_BINS) if bins is None else require_whole(bins, "bins", 1)
    has_limit = math.isfinite(row["truth"]) and 0 < row["cramer_rao"] < math.inf
    mean, spread = (row["truth"], math.sqrt(row["cramer_rao"])) if has_limit else (row["mean"], row["empirical_se"])
    edges = _edges(values, size)
    counts = np.histogram(values, edges)[0]
    hidden = {"beyond the bars": len(values) - counts.sum(), "not finite": len(replicates) - len(values)}
    notes = "".join(f"\n{count:,} {cause}" for cause, count in hidden.items() if count)
    ax, label = axes(ax), f"{len(replicates):,} estimates{notes}"
    ax.stairs(counts / np.diff(edges) / len(values), edges, fill=True, alpha=0.5, label=label)
    if 0 < spread < math.inf:
        z = np.linspace(-4, 4, 201)
        density = np.exp(-(z**2) / 2) / (spread * math.sqrt(2 * math.pi))
        ax.plot(mean + spread * z, density, "C1", label="normal limit" if has_limit else "normal of the same moments")
    if math.isfinite(row["truth"]):
        ax.axvline(row["truth"], **GUIDE, label="truth")
    ax.set(xlabel=plain(name), ylabel="density")
    legend(ax)
    return ax


def _require_study(study: object) -> Study:
    if not isinstance(study, Study):
        raise TypeError(f"study must be the result of lc.sweep or lc.load_study, not a {type(study).__name__}")
    return study


def _require_among(name: str, names: list[str], kind: str) -> None:
    if name not in names:
        raise ValueError(f"the study has no {kind} {name!r}; {suggestion(name, names)}")


def _matching(rows: "pd.DataFrame", name: str, value: Any) -> "pd.DataFrame":
    matches = np.array([np.array_equal(each, value) for each in rows[name]])
    if not matches.any():
        raise ValueError(f"no row has {name} = {value!r}; there is {', '.join(dict.fromkeys(map(_text, rows[name])))}")
    return rows.loc[matches]


def _lines(rows: "pd.DataFrame", factor: str, others: list[str]) -> list[tuple[list[str], "pd.DataFrame"]]:
    """The rows of each line, and what tells it from the others."""
    varying = [name for name in others if rows[name].nunique(dropna=False) > 1]
    if not varying or not rows[factor].duplicated().any():  # others may change in step with the factor
        return [([], rows)]
    return [
        ([_text(value) if name in ("model", "estimand") else f"{name} = {_text(value)}" for name, value in pairs], line)
        for values, line in rows.groupby(varying, sort=False, dropna=False)
        for pairs in [zip(varying, values, strict=True)]
    ]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else display.brief(value.item() if isinstance(value, np.generic) else value)


def _shared_word(measures: list[str]) -> str:
    words = {name.partition("_")[0] for name in measures}
    return words.pop() if len(words) == 1 else ", ".join(measures)


def _ideal(measure: str, level: float) -> float | None:
    ideals = {"bias": 0, "efficiency": 1, "coverage": level, "miss": (1 - level) / 2, "rejection": 1 - level}
    return None if measure.endswith("_mcse") else ideals.get(measure.partition("_")[0])


def _only(choice: Any, choices: list[Any], name: str) -> Any:
    if choice is None and len(choices) == 1:
        return choices[0]
    if name == "scenario" and choice not in choices:
        raise ValueError(f"scenario must be a number from 0 to {len(choices) - 1}, not {choice!r}")
    if name != "scenario":
        require_choice(choice, choices, name)
    return choice


def _one_row(
    study: Study, estimand: str | None, scenario: int | None, model: str | None
) -> tuple["pd.Series[Any]", "pd.DataFrame"]:
    """A row of the summary, and the replicates behind it."""
    rows = _require_study(study).summary()
    for name, choice in (("scenario", scenario), ("model", model), ("estimand", estimand)):
        rows = rows[rows[name] == _only(choice, rows[name].unique().tolist(), name)]
    row, replicates = rows.iloc[0], study.replicates()
    return row, replicates[(replicates["scenario"] == row["scenario"]) & (replicates["model"] == row["model"])]


def _span(values: Doubles, centre: float, tail: float) -> tuple[float, float]:
    """A range with `centre` and all but the wildest finite values, and a margin."""
    low, high = np.quantile(np.append(values[np.isfinite(values)], centre), [tail, 1 - tail])
    low, high = min(low, centre), max(high, centre)
    margin = (high - low) / 25 or abs(centre) / 2 or 0.5
    return low - margin, high + margin


def _edges(values: Doubles, size: int) -> Doubles:
    """Bars that held unequal numbers of a lattice's points would show spikes that are not there."""
    low, high = _span(values, float(np.median(values)), 0.002)
    inside = np.unique(values[(low <= values) & (values <= high)])
    span = inside[-1] - inside[0]
    if not span:
        return np.array([low, high])
    gaps = np.diff(inside)
    gaps = gaps[gaps > 1e-9 * span]
    step = gaps.min()
    if span > 1e4 * step or not np.allclose(gaps / step, np.round(gaps / step), rtol=0, atol=1e-4):
        return np.linspace(inside[0], inside[-1], size + 1)
    width = step * max(round(span / size / step), 1)
    return np.asarray(inside[0] - step / 2 + width * np.arange(math.ceil((span + step / 2) / width) + 1))
