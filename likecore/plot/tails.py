"""The upper tail of a fit: survival curves and return levels."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from likecore._api.estimates import records_of
from likecore._api.results import Fit
from likecore._base.checks import require_all
from likecore._base.types import Doubles, Frame
from likecore._data.inputs import as_doubles
from likecore._inference.checking.empirical import Empirical, empirical_distribution
from likecore._models.covariates.regression import varying_parts
from likecore._models.domains import POSITIVE
from likecore._models.kinds import Composed
from likecore.plot import canvas
from likecore.plot.canvas import BAND, Axes, axes, finish, percent, plain
from likecore.plot.samples import Sample, dots, span, staircase, thinned

if TYPE_CHECKING:
    from matplotlib.typing import ColorType

_MOST_TICKS = 300  # of censored values
_PERIODS = 25


def survival(*fits: Fit, labels: Sequence[str] | None = None, ax: "Axes | None" = None) -> Axes:
    """Draw fitted survival functions over the Kaplan-Meier estimate, or with intervals over Turnbull's.

    A regression's curve is the mean of its rows' curves. With delayed entry, all are conditional on the earliest.

    Parameters
    ----------
    *fits : Fit
        Fits to different data, such as the groups of a batch, each get an estimate of their own.
    labels : sequence of str, optional
        A name for each. By default, its model.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> lives = lc.Censored.right([2, 3, 5, 8, 9], event=[1, 1, 0, 1, 0])
    >>> lc.plot.survival(lc.fit(lc.Weibull(), lives)).get_legend_handles_labels()[1]
    ['Kaplan-Meier', 'censored', 'Weibull()']
    """
    if not fits:
        raise TypeError("lc.plot.survival takes at least one Fit")
    samples = [Sample.of(fit, "lc.plot.survival") for fit in fits]
    names = canvas.check_labels([repr(fit.model) for fit in fits] if labels is None else labels, len(fits))
    if any(sample.rows.rows_differ and np.ptp(np.maximum(sample.rows.entry, -1e300)) for sample in samples):
        raise ValueError(
            "with delayed entry, rows that differ in distribution have no common survival curve, since which of them "
            "are seen changes with time; use lc.plot.diagnostics"
        )
    entry = samples[0].rows.entry.min()
    if any(sample.rows.entry.min() != entry for sample in samples):
        raise ValueError("each curve is conditional on its fit's earliest entry, and those differ; draw each alone")
    estimates = [empirical_distribution(sample.rows) for sample in samples]
    is_shared = all(_are_equal(estimates[0], each) for each in estimates)
    smooth = _times(samples, estimates)

    ax = axes(ax)
    if is_shared:
        _draw_estimate(ax, samples[0], estimates[0], smooth[0], "0.2", is_labelled=True)
    for sample, estimate, name in zip(samples, estimates, names, strict=True):
        steps = "steps-post" if sample.fitted.specification.support.discrete else "default"
        [curve] = ax.plot(smooth, _mean_survival(sample, smooth), drawstyle=steps, label=plain(name))
        if not is_shared:
            _draw_estimate(ax, sample, estimate, smooth[0], curve.get_color(), is_labelled=False)
    ax.set_ylim(-0.02, 1.02)
    is_conditional = bool(np.any(samples[0].fitted.logsf(entry) < 0))
    return finish(ax, xlabel="x", ylabel=f"P(X > x | X > {entry:.4g})" if is_conditional else "P(X > x)")


def return_levels(
    fit: Fit,
    *,
    periods: ArrayLike | None = None,
    rate: float = 1,
    data: Frame = None,
    level: float = 0.95,
    ax: "Axes | None" = None,
) -> Axes:
    """Draw the level that is exceeded once in each period, on average, with its profile band and the observations.

    Parameters
    ----------
    fit : Fit
        Of a continuous variable, such as annual maxima or the values over a threshold.
    periods : array_like, optional
        By default, from just over one observation's time to 1,000 observations', or ten times the sample's.
    rate : float
        The number of observations in a unit of time, such as exceedances a year. The level is
        ``isf(1 / (rate * period))``.
    data : data frame or mapping, optional
        For a regression, the one row of covariates to draw for. The observations are then left out.
    level : float
        The band's coverage, at each period separately. It is left out, with a warning, at periods whose level rests
        on an estimated end of the support.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = lc.plot.return_levels(lc.fit(lc.LogNormal(), [31, 48, 25, 60, 37]), periods=[2, 10, 100])
    >>> ax.get_legend_handles_labels()[1]
    ['95% profile band', 'fitted', 'observed']
    """
    _, rows, fitted = Sample.of(fit, "lc.plot.return_levels")
    rate, is_regression = float(POSITIVE.check(rate, "rate")), bool(varying_parts(fit.model))
    if fitted.specification.support.discrete:
        raise ValueError(f"return levels are drawn for a continuous variable, but {fit.model!r} is of counts")
    if is_regression != (data is not None):
        raise ValueError(
            "a regression's return levels depend on the covariates: give one row of them as data="
            if is_regression
            else "data= is for the covariates of a regression, and this fit has none"
        )
    if rows.rows_differ and not is_regression:
        raise ValueError("the rows have their own known constants, and so no common return level")
    if is_regression and np.size(fit.predict(data, kind="distribution").median()) != 1:
        raise ValueError("data must be one row of covariates")
    times = _periods(periods, rate, rows.weights.sum())

    def levels_of(model: Composed) -> Doubles:
        return np.asarray((model.given(data) if is_regression else model).isf(1 / (rate * times)))

    levels = fit.derive(levels_of)
    low, high = (np.asarray(end) for end in levels.confint(level))

    ax = axes(ax)
    ax.set_xscale("log")
    kind = "profile" if records_of(fit).sandwich is None else "robust Wald"
    band = ax.fill_between(times, low, high, label=f"{percent(level)} {kind} band", **BAND)
    ax.plot(times, levels.estimate, color="C1", label="fitted")
    heights = np.asarray(levels.estimate)
    if not is_regression:
        estimate = empirical_distribution(rows)
        shown = thinned(len(estimate.upper))
        chances = (estimate.survival if estimate.sizes is None else 1 - estimate.positions)[shown]
        chances, values = chances * fitted.sf(rows.entry.min()), estimate.upper[shown]
        ax.plot(1 / (rate * chances[chances > 0]), values[chances > 0], label="observed", **dots(len(shown) + 1))
        heights = np.append(heights, values)
    # The band of a heavy tail would flatten the rest. Where it has no end, it runs off the picture.
    room = np.ptp(heights)
    bottom, top = ax.set_ylim(np.clip(ax.get_ylim(), heights.min() - room / 4, heights.max() + room).tolist())
    if np.isinf([low, high]).any():
        band.remove()
        ends = np.where(np.isinf([low, high]), [[bottom], [top]], [low, high])
        ax.fill_between(times, *ends, label=band.get_label(), **BAND)
    ax.xaxis.set_major_formatter("{x:g}")
    return finish(ax, "upper left", xlabel="return period", ylabel="return level")


def _are_equal(one: Empirical, other: Empirical) -> bool:
    same_cells = np.array_equal(one.lower, other.lower) and np.array_equal(one.upper, other.upper)
    return same_cells and np.allclose(one.survival, other.survival)


def _times(samples: Sequence[Sample], estimates: Sequence[Empirical]) -> Doubles:
    """At which the fitted curves are drawn."""
    rows, support = samples[0].rows, samples[0].fitted.specification.support
    spans = [
        span(staircase(estimate, sample.rows, support.discrete)[0], sample.fitted, 0.05)
        for sample, estimate in zip(samples, estimates, strict=True)
    ]
    low, high = np.min(spans), np.max(spans)
    if rows.entry.min() > -math.inf or support.domain.low == 0:  # lifetimes start at 0
        low = max(rows.entry.min(), support.domain.low)
    times = np.linspace(low, high, 301)
    return np.unique(np.floor(times)) if support.discrete else times


def _draw_estimate(
    ax: Axes, sample: Sample, estimate: Empirical, start: float, color: "ColorType", is_labelled: bool
) -> None:
    """Its steps, with a tick for each value that is censored on the right."""
    rows = sample.rows
    x, heights = staircase(estimate, rows, sample.fitted.specification.support.discrete)
    if heights[0] == 1:
        x, heights = np.append(min(start, x[0]), x), np.append(1, heights)
    ax.plot(x, heights, color=color, linewidth=1, label=estimate.name if is_labelled else None)
    if 0 < len(limits := np.unique(rows.lower[rows.upper == np.inf])) <= _MOST_TICKS:
        levels = np.append(1, estimate.survival)[estimate.upper.searchsorted(limits, "right")]
        label = "censored" if is_labelled else None
        ax.scatter(limits, levels, s=30, marker="|", color=color, linewidths=0.8, label=label)


def _mean_survival(sample: Sample, x: Doubles) -> Doubles:
    _, rows, fitted = sample
    seen = fitted.logsf(rows.entry.min())
    if not rows.rows_differ:
        return np.asarray(np.exp(fitted.logsf(x) - seen))
    return np.array([np.average(np.exp(fitted.logsf(each) - seen), weights=rows.weights) for each in x])


def _periods(periods: ArrayLike | None, rate: float, nobs: float) -> Doubles:
    if periods is None:  # evenly spaced in Gumbel's variate, which keeps the bend at short periods smooth
        variates = np.linspace(-math.log(math.log(2 * nobs + 1)), math.log(max(1000, 10 * nobs)), _PERIODS)
        return -1 / np.expm1(-np.exp(-variates)) / rate
    times = np.unique(as_doubles(periods, "periods"))
    rule = f"finite and above {1 / rate:g}, the time of one observation"
    require_all((rate * times > 1) & (times < math.inf), times, "each of periods", rule)
    if len(times) < 2:
        raise ValueError("periods must hold at least two different values; for one, use fit.derive")
    return times
