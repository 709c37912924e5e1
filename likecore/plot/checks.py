"""Whether a fit describes its data: four views of the sample, or of a regression's residuals."""

import math
from collections.abc import Sequence

import numpy as np

from likecore._api.results import Fit
from likecore._base.types import Doubles, Seed
from likecore._inference.checking.empirical import Empirical, empirical_distribution
from likecore._inference.checking.observations import Observations, just_below
from likecore._inference.checking.residuals import quantile_residuals
from likecore._inference.intervals import critical_value
from likecore._models.families.continuous import Normal
from likecore._models.kinds import Composed
from likecore._models.univariate import Univariate
from likecore.plot.canvas import BAND, GUIDE, Axes, Panels, Style, finish, panels, percent
from likecore.plot.samples import Sample, dots, span, staircase, thinned

_MOST_BARS = 60
_ROWS_PER_MEAN = 15  # at least, in a residual plot's running means
_MOST_MEANS = 12


def diagnostics(
    fit: Fit, *, level: float = 0.95, rng: Seed = 0, axes: "Sequence[Axes] | Panels | None" = None
) -> Panels:
    """Draw four checks of a fit to one variable.

    They are the density, the distribution function, a QQ plot with its envelope, and a PP plot. Censored data are
    represented by the Kaplan-Meier or Turnbull estimate. If the rows differ in distribution, as in a regression, they
    are of the quantile residuals: against the fitted median, their spread against it, a QQ plot and their density.

    Parameters
    ----------
    fit : Fit
    level : float
        The envelope's coverage, at each point separately. It takes the fitted distribution for the truth, and so
        is wider than one that allowed for the estimates.
    rng : int or numpy.random.Generator, optional
        Seeds the residuals of counts and censored values. By default, a fit always gives the same picture.
    axes : four matplotlib.axes.Axes, optional

    Returns
    -------
    ndarray of matplotlib.axes.Axes
        Two by two, or of the shape of `axes`.

    Examples
    --------
    >>> [ax.get_title() for ax in lc.plot.diagnostics(lc.fit(lc.Gamma(), [3, 9, 10, 25, 14])).flat]
    ['Density', 'Distribution function', 'QQ plot', 'PP plot']
    """
    critical_value(level)
    sample = Sample.of(fit, "lc.plot.diagnostics")
    if sample.rows.rows_differ:
        return _check_residuals(sample, level, rng, axes)
    estimate, fitted = empirical_distribution(sample.rows), sample.given_entry()
    if not estimate.upper.size:
        raise ValueError("every value is censored on the right, so there is no sample distribution to draw")
    grid = panels(axes, (2, 2))
    _draw_density(grid.flat[0], sample.rows, estimate, fitted, "x")
    _draw_distribution_function(grid.flat[1], sample.rows, estimate, fitted)
    _draw_quantiles(grid.flat[2], estimate, fitted, level, "fitted quantile", "observed")
    _draw_probabilities(grid.flat[3], estimate, fitted)
    return grid


def _check_residuals(sample: Sample, level: float, rng: Seed, axes: "Sequence[Axes] | Panels | None") -> Panels:
    rows, fitted = sample.spelled_out()
    scores = quantile_residuals(rows, fitted, rng)
    # The median of counts moves in steps, and a heavy tail may have no mean.
    by_mean = fitted.specification.support.discrete or bool(fitted.specification.support.atoms)
    centres = np.broadcast_to(fitted.mean() if by_mean else fitted.median(), scores.shape)
    name = "fitted mean" if by_mean else "fitted median"
    if np.ptp(centres) == 0:  # only the spread varies
        centres, name = np.broadcast_to(fitted.ppf(0.75) - fitted.ppf(0.25), scores.shape), "fitted interquartile range"
    shown = np.isfinite(scores)  # a value at an end of the support has no score
    centres, scores, weights, exact = centres[shown], scores[shown], rows.weights[shown], rows.exact[shown]
    residuals = Observations(scores, scores, np.ones(len(scores), bool), np.full(len(scores), -np.inf), weights, {})
    estimate, normal, label = empirical_distribution(residuals), Normal(mu=0, sigma=1), "quantile residual"

    grid = panels(axes, (2, 2))
    views = [("Residuals", label, scores, 0), ("Spread", f"|{label}|", abs(scores), math.sqrt(2 / math.pi))]
    for ax, (title, ylabel, heights, expected) in zip(grid.flat, views, strict=False):
        ax.axhline(expected, **GUIDE)
        style = dots(len(scores))
        ax.plot(centres[exact], heights[exact], **style)
        if not exact.all():
            ax.plot(centres[~exact], heights[~exact], **style | {"color": "0.6", "label": "censored, so drawn"})
        ax.plot(*_running_means(centres, heights, weights), color="C1", label="running mean")
        if centres.min() > 0 and centres.max() > 100 * centres.min():
            ax.set_xscale("log")
        ax.set_ylim(top=heights.max() + (np.ptp(heights) or 1) / 4)  # a strip for the legend
        finish(ax, "upper left", title=title, xlabel=name, ylabel=ylabel)
    _draw_quantiles(grid.flat[2], estimate, normal, level, "normal quantile", label)
    _draw_density(grid.flat[3], residuals, estimate, normal, label)
    return grid


def _running_means(x: Doubles, y: Doubles, weights: Doubles) -> tuple[Doubles, Doubles]:
    """In groups of about equal size, which keep equal x together."""
    groups = np.clip(len(x) // _ROWS_PER_MEAN, 2, _MOST_MEANS)
    ordered = np.sort(x)
    ranks = (ordered.searchsorted(x) + ordered.searchsorted(x, "right")) / 2
    places = np.unique(ranks * groups // len(x), return_inverse=True)[1]
    sizes = np.bincount(places, weights)
    return np.bincount(places, weights * x) / sizes, np.bincount(places, weights * y) / sizes


def _draw_density(ax: Axes, rows: Observations, estimate: Empirical, fitted: Univariate, name: str) -> None:
    support, (x, survival) = fitted.specification.support, staircase(estimate, None)
    count = int(np.clip(2 * rows.weights.sum() ** (1 / 3), 5, _MOST_BARS))
    bars: Style = {"fill": True, "color": "C0", "alpha": 0.5, "label": estimate.name}
    if support.discrete:
        low, high = max(estimate.lower[0], -1), estimate.upper[-1]
        width = math.ceil((high - low) / _MOST_BARS)
        edges = np.arange(low, high + width, width)
        ax.stairs(-np.diff(np.interp(edges, x, survival)) / width, edges + 0.5, **bars)
        middles = edges[:-1] + (width + 1) / 2
        ax.plot(middles, np.diff(fitted.cdf(edges)) / width, "o", color="C1", markersize=4, label="fitted")
        ax.locator_params(axis="x", integer=True)
        finish(ax, title="Probabilities", xlabel=name, ylabel="P(X = x)")
        return
    has_density = np.isfinite(estimate.lower) & ~np.isin(estimate.upper, support.atoms)
    masses = np.where(has_density, estimate.masses, 0)
    low, high = span(x, fitted, 0) if np.nextafter(x[0], np.inf) < x[-1] else (x[0] - 0.5, x[0] + 0.5)
    edges = np.linspace(low, high, count + 1)
    if estimate.sizes is not None:
        heights = np.histogram(estimate.upper, edges, weights=masses)[0]
    else:  # the mass of a cell is spread over it, and no bar divides one
        if np.isfinite(estimate.lower[0]):
            low = max(rows.lower[np.isfinite(rows.lower)].min(initial=low), fitted.ppf(0))
        edges = np.union1d(low, estimate.upper[estimate.upper.searchsorted(edges[1:-1]).clip(max=len(masses) - 1)])
        edges = np.union1d(edges, high)
        heights = np.bincount(np.maximum(edges.searchsorted(estimate.upper) - 1, 0), masses, len(edges) - 1)
    ax.stairs(heights := heights / np.diff(edges), edges, **bars)
    smooth = np.linspace(*span(edges, fitted, 0.05), 401)[1:-1]
    smooth = smooth[~np.isin(smooth, support.atoms)]
    densities = fitted.pdf(smooth)  # type: ignore[attr-defined]
    ax.plot(smooth, densities, color="C1", label="normal" if name != "x" else "fitted")
    ax.set_ylim(0, 1.08 * np.clip(densities.max(), heights.max(), 2 * heights.max() or np.inf))  # there may be a pole
    finish(ax, title="Density", xlabel=name, ylabel="density")


def _draw_distribution_function(ax: Axes, rows: Observations, estimate: Empirical, fitted: Composed) -> None:
    x, survival = staircase(estimate, rows, fitted.specification.support.discrete)
    ax.plot(x, 1 - survival, label=estimate.name)
    smooth = np.union1d(np.linspace(*span(x, fitted, 0.05), 401), x[:: max(len(x) // 400, 1)])
    steps = "steps-post" if fitted.specification.support.discrete else "default"
    ax.plot(smooth, fitted.cdf(smooth), color="C1", drawstyle=steps, label="fitted")
    finish(ax, "lower right", title="Distribution function", xlabel="x", ylabel="P(X ≤ x)")


def _draw_quantiles(ax: Axes, estimate: Empirical, fitted: Univariate, level: float, xlabel: str, ylabel: str) -> None:
    from scipy.special import betaincinv

    shown = thinned(len(estimate.upper))
    # Within a cell of Turnbull's estimate the distribution function is unknown, so its end is compared.
    positions = (1 - estimate.survival if estimate.sizes is None else estimate.positions)[shown]
    quantiles = fitted.ppf(positions)
    if estimate.sizes is not None:  # the probability below the k-th of n values follows a beta law
        sizes, outside = estimate.sizes[shown], np.array([[1 - level], [1 + level]]) / 2
        low, high = fitted.ppf(betaincinv(sizes * positions + 0.5, sizes * (1 - positions) + 0.5, outside))
        half = fitted.specification.support.discrete / 2  # so that an envelope of one count has a width
        ax.fill_between(quantiles, low - half, high + half, label=f"{percent(level)} envelope", **BAND)
    ax.plot(quantiles, quantiles, **GUIDE)
    ax.plot(quantiles, estimate.upper[shown], **dots(len(shown)))
    # The envelope of a heavy tail would flatten the points.
    ends = np.concatenate([estimate.upper[[0, -1]], quantiles[np.isfinite(quantiles)]])
    room = np.ptp(ends) / 4 or 1
    ax.set_ylim(np.clip(ax.get_ylim(), ends.min() - room, ends.max() + room).tolist())
    finish(ax, "upper left", title="QQ plot", xlabel=xlabel, ylabel=ylabel)


def _draw_probabilities(ax: Axes, estimate: Empirical, fitted: Composed) -> None:
    shown = thinned(len(estimate.upper))
    x = estimate.upper[shown]
    if estimate.sizes is None:
        expected, observed = fitted.cdf(x), 1 - estimate.survival
    else:
        before = fitted.cdf(just_below(x, fitted.specification.support))
        expected, observed = (before + fitted.cdf(x)) / 2, estimate.positions
    ax.plot([0, 1], [0, 1], **GUIDE)
    ax.plot(expected, observed[shown], **dots(len(shown)))
    finish(ax, title="PP plot", xlabel="fitted probability", ylabel=f"{estimate.name} probability")
