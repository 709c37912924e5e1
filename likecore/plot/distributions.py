"""Distributions, beside their data or their approximations."""

import math
from collections.abc import Sequence
from typing import Literal, cast

import numpy as np
from numpy.typing import ArrayLike

from likecore._api.estimates import records_of
from likecore._api.results import Fit, Likelihood
from likecore._base.checks import require_choice
from likecore._base.types import Doubles, Numbers
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._models.composed.mixture import components_of, weights_of
from likecore._models.distribution import as_distribution
from likecore._models.families.continuous import Normal
from likecore._models.kinds import Composed
from likecore._models.model import Model, require_model
from likecore.plot import canvas
from likecore.plot.canvas import LEVELS, Axes, Axis, Style, axes, finish, plain
from likecore.plot.ranges import likelihood_of

_MOST_BARS = 200
_MOST_TICKS = 11
_MOST_POINTS = 5000


def frequencies(
    source: Fit | Likelihood,
    *,
    bins: ArrayLike | None = None,
    min_expected: float | None = None,
    labels: Sequence[str] | None = None,
    ax: "Axes | None" = None,
) -> Axes:
    """Draw the observed frequency of each class as a bar, and the expected one as a point.

    Parameters
    ----------
    source : Fit or Likelihood
    bins, min_expected
        The classes, as for `Fit.frequencies`.
    labels : sequence of str, optional
        A name for each class.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = lc.plot.frequencies(lc.fit(lc.Poisson(), lc.datasets.horse_kicks()))
    >>> [int(bar.get_height()) for bar in ax.patches]
    [109, 65, 22, 3, 1, 0]
    """
    fit = _fit_of(source)
    table = fit.frequencies(bins=bins, min_expected=min_expected)
    places = np.arange(len(table))
    names = canvas.check_labels(list(table.index) if labels is None else labels, len(table))

    ax = axes(ax)
    _draw_bars(ax, places, table["observed"].to_numpy(), "observed")
    size = 5 if len(places) <= 40 else 2
    ax.plot(places, table["expected"].to_numpy(), "o", color="C1", markersize=size, label="expected", clip_on=False)
    # Ordered classes can be read between ticks. Cells and names cannot, so they keep theirs while they fit.
    most = _MOST_TICKS if labels is None and not fit.model.specification.support.ndim else 4 * _MOST_TICKS
    ticks = places[:: math.ceil(len(places) / most)]
    crowded = sum(len(names[tick]) for tick in ticks) > 26
    slant: Style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(ticks, [plain(names[tick]) for tick in ticks], **slant)
    return finish(ax, xlabel=table.index.name or "class", ylabel="frequency")


def normal_approximation(
    source: Model | Fit | Likelihood,
    *,
    kind: Literal["pmf", "cdf"] = "pmf",
    continuity: bool = False,
    ax: "Axes | None" = None,
) -> Axes:
    """Draw a count distribution with the normal of the same mean and variance.

    Parameters
    ----------
    source : distribution, Fit or Likelihood
        Of a fit, the fitted distribution is drawn.
    kind : {"pmf", "cdf"}
    continuity : bool
        For the cdf, whether to draw the normal's at x + 1/2.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> lc.plot.normal_approximation(lc.Binomial(trials=10, p=0.515), kind="cdf").get_ylabel()
    'P(X ≤ x)'
    """
    require_choice(kind, ("pmf", "cdf"), "kind")
    if continuity and kind == "pmf":
        raise ValueError('continuity= is for kind="cdf": the normal density needs no shift to match the pmf')
    counts = _distribution_of(source)
    support = counts.specification.support
    if not support.discrete or support.ndim or np.ndim(counts.mean()):
        raise ValueError(f"a normal approximation is drawn for one distribution of counts, not {counts!r}")
    mean, spread = float(counts.mean()), float(counts.std())
    if not spread > 0:
        raise ValueError(f"{counts!r} has no spread, and so no normal approximation")
    normal = Normal(mu=mean - 0.5 if continuity else mean, sigma=spread)
    low = min(counts.ppf(0.001) - 1, mean - 3.5 * spread)
    high = max(counts.isf(0.001) + 1, mean + 3.5 * spread)
    smooth = np.union1d(np.linspace(low, high, 201), np.linspace(mean - 3.5 * spread, mean + 3.5 * spread, 201))
    first, last = max(math.ceil(low), 0), math.floor(high)
    x = np.arange(first, last + 1, math.ceil((last - first + 1) / _MOST_POINTS), dtype=float)

    ax = axes(ax)
    if kind == "pmf":
        _draw_bars(ax, x, counts.pmf(x), "exact")
        ax.plot(smooth, normal.pdf(smooth), color="C1", label="normal")
    else:
        x = np.union1d(x, [low, high])
        ax.step(x, counts.cdf(x), where="post", label="exact")
        ax.plot(smooth, normal.cdf(smooth), color="C1", label="normal at x + ½" if continuity else "normal")
    ax.locator_params(axis="x", integer=True)
    return finish(ax, xlabel="x", ylabel="P(X = x)" if kind == "pmf" else "P(X ≤ x)")


def density(
    source: Model | Fit | Likelihood,
    *,
    levels: ArrayLike = LEVELS,
    labels: Sequence[str] = ("x[0]", "x[1]"),
    ax: "Axes | None" = None,
) -> Axes:
    """Draw contours of a bivariate normal density, or of a mixture of them.

    Parameters
    ----------
    source : distribution, Fit or Likelihood
        Of a fit, the fitted distribution is drawn over the data.
    levels : array_like
        The probability that each contour encloses.
    labels : pair of str
        The names of the two variables.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> lc.plot.density(lc.BivariateNormal(0, 0, 1, 1.2, 0.5), levels=[0.95]).get_legend_handles_labels()[1]
    ['95%']
    """
    joint, coverages, labels = _distribution_of(source), canvas.check_levels(levels), canvas.check_labels(labels, 2)
    support = joint.specification.support
    if support.discrete or support.ndim != 1 or np.shape(joint.mean()) != (2,):
        raise ValueError(f"density contours need one continuous distribution of two variables, not {joint!r}")
    weights = weights_of(joint)
    parts = [(1.0, joint)] if weights is None else list(zip(weights.tolist(), components_of(joint), strict=True))
    parts = [(weight, part) for weight, part in parts if weight > 0]
    radius = math.sqrt(-2 * math.log1p(-coverages[-1])) + 0.7
    points = 2 * max(canvas.points_across(part.corr()[0, 1], 51) for _, part in parts)
    spans = np.concatenate(
        [part.mean() + part.std() * np.linspace(-radius, radius, points)[:, None] for _, part in parts]
    )
    x, y = (Axis(label, np.unique(values)) for label, values in zip(labels, spans.T, strict=True))
    logs = joint.logpdf(np.stack(np.meshgrid(x.values, y.values), axis=-1))
    heights = _enclosing_heights(joint, parts, coverages)
    peak = max(logs.max(), *(joint.logpdf(part.mean()) for _, part in parts))

    ax = axes(ax)
    canvas.draw_regions(ax, x.drawn, y.drawn, peak - logs, peak - heights, coverages)
    if isinstance(source, Fit | Likelihood):
        rows = SampleLikelihood.of(records_of(_fit_of(source))).rows.x
        size = np.clip(100 / math.sqrt(len(rows)), 1, 12)
        across, up = (rows / [x.unit, y.unit]).T
        ax.scatter(across, up, s=size, color="C1", alpha=0.6, linewidths=0, rasterized=True)
        ax.use_sticky_edges = False  # so that an outlying point is not cut by the frame
    x.label(ax, "x")
    y.label(ax, "y")
    return canvas.finish_contours(ax, np.array(ax.dataLim.intervaly))


def _fit_of(source: object) -> Fit:
    """A robust one has no likelihood to go through."""
    return source if isinstance(source, Fit) else likelihood_of(source).fit


def _distribution_of(source: Model | Fit | Likelihood) -> Composed:
    model = _fit_of(source).distribution if isinstance(source, Fit | Likelihood) else require_model(source)
    return cast(Composed, as_distribution(model))


def _draw_bars(ax: Axes, places: Numbers, heights: Doubles, label: str) -> None:
    if len(places) <= _MOST_BARS:
        ax.bar(places, heights, color="C0", alpha=0.5, label=label)
    else:
        ax.fill_between(places, heights, step="mid", color="C0", alpha=0.5, linewidth=0, label=label)


def _enclosing_heights(joint: Composed, parts: list[tuple[float, Composed]], coverages: Doubles) -> Doubles:
    """The log-densities that are exceeded with each probability, from a spiral of points over each component."""
    edges = np.linspace(0, 8.6, 20_001)  # radii in standard units, out to a probability of 1e-16
    radii, masses = (edges[1:] + edges[:-1]) / 2, -np.diff(np.exp(-(edges**2) / 2))
    spiral = radii * np.exp(1j * math.pi * (3 - math.sqrt(5)) * np.arange(len(radii)))
    standard = np.column_stack([spiral.real, spiral.imag])
    logs = np.concatenate(
        [joint.logpdf(part.mean() + part.std() * (standard @ np.linalg.cholesky(part.corr()).T)) for _, part in parts]
    )
    order = np.argsort(logs)
    masses = np.concatenate([weight * masses for weight, _ in parts])[order]
    return np.asarray(np.interp(1 - coverages, np.cumsum(masses) - masses / 2, logs[order]))
