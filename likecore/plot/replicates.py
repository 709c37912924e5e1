"""Figures of the replicates that a simulation study kept."""

import math
from typing import TYPE_CHECKING

import numpy as np

from likecore._base.checks import require_choice, require_whole
from likecore._base.types import Doubles, Label
from likecore._studies.study import Study, replicates_of
from likecore.plot.canvas import GUIDE, Axes, axes, finish, percent
from likecore.plot.charts import require_study

if TYPE_CHECKING:
    import pandas as pd

_MOST_INTERVALS = 1000
_MOST_BINS = 80


def zip_plot(
    study: Study,
    estimand: str | None = None,
    *,
    scenario: int | None = None,
    model: str | None = None,
    method: str | None = None,
    ax: "Axes | None" = None,
) -> Axes:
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
    methods = [each for each in methods if row[f"undefined_{each}"] or not math.isnan(row[f"coverage_{each}"])]
    if not methods or not math.isfinite(truth):
        raise ValueError(f"a zip plot needs intervals and a finite true value, and {name!r} lacks one or the other")
    method = _only(method, methods, "method")
    low, high = (replicates[f"{name}_{method}_{end}"].to_numpy() for end in ("low", "high"))
    estimates = replicates[name].to_numpy() if name in replicates else (low + high) / 2
    defined, covers = ~np.isnan(low) & ~np.isnan(high), (low <= truth) & (truth <= high)
    with np.errstate(all="ignore"):  # how far the truth is towards the end on its side: for Wald's, |z| to a factor
        distance = np.nan_to_num(abs((truth - estimates) / (np.where(truth > estimates, high, low) - estimates)))
    order = np.lexsort((distance, ~covers, ~defined))[: np.count_nonzero(defined)]
    ranks = np.unique(np.linspace(0, len(order) - 1, min(len(order), _MOST_INTERVALS)).round().astype(np.intp))
    shown, heights = order[ranks], 100 * (ranks + 0.5) / len(low)
    left, right = _span(np.concatenate([low[shown], high[shown]]), truth, 0.002)
    ax = axes(ax)
    for label, group, colour in (("covers", covers, "C0"), ("misses", defined & ~covers, "C3")):
        if group.any():
            x0, x1 = (np.clip(end[shown][group[shown]], left, right) for end in (low, high))
            ax.hlines(heights[group[shown]], x0, x1, colors=colour, lw=0.6, label=f"{label}: {group.mean():.1%}")
    if not defined.all():
        ax.axhspan(100 * defined.mean(), 100, color="0.85", label=f"undefined: {1 - defined.mean():.1%}")
    ax.axvline(truth, color="black", linewidth=0.8)
    ax.axhline(100 * study.level, **GUIDE | {"zorder": 3})
    ax.set(xlim=(left, right), ylim=(0, 100))
    return finish(ax, "lower right", xlabel=name, ylabel=f"centile of the {percent(study.level)} {method} intervals")


def sampling_distribution(
    study: Study,
    estimand: str | None = None,
    *,
    scenario: int | None = None,
    model: str | None = None,
    bins: int | None = None,
    ax: "Axes | None" = None,
) -> Axes:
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
    return finish(ax, xlabel=name, ylabel="density")


def _only(choice: Label, choices: list[Label], name: str) -> Label:
    if choice is None and len(choices) == 1:
        return choices[0]
    if isinstance(choices[0], str):
        require_choice(choice, choices, name)
    elif choice not in choices:
        raise ValueError(f"{name} must be a number from 0 to {len(choices) - 1}, not {choice!r}")
    return choice


def _one_row(
    study: Study, estimand: str | None, scenario: int | None, model: str | None
) -> tuple["pd.Series", "pd.DataFrame"]:
    """A row of the summary, and the replicates behind it."""
    rows = require_study(study).summary()
    for name, choice in (("scenario", scenario), ("model", model), ("estimand", estimand)):
        rows = rows[rows[name] == _only(choice, rows[name].unique().tolist(), name)]
    row = rows.iloc[0]
    replicates = replicates_of(study, [row["scenario"]])
    return row, replicates[replicates["model"] == row["model"]]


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
