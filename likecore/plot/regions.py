"""Joint confidence regions: contours of the likelihood of two parameters."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from likecore._api.estimates import records_of
from likecore._api.results import Fit, Likelihood
from likecore._base.types import Doubles
from likecore._models.domains import SIMPLEX
from likecore.plot import canvas
from likecore.plot.canvas import LEVELS, Axes, Style, axes, plain
from likecore.plot.ranges import Estimand, axis_for, choose, likelihood_of, pair_of_axes, quantity_of

_MARGIN = 0.3  # in standard errors, beyond the outermost region
_CORNERS = np.array([[0, 0], [1, 0], [0.5, math.sqrt(3) / 2]])


def contour(
    source: Fit | Likelihood,
    names: Sequence[str] | None = None,
    *,
    levels: ArrayLike = LEVELS,
    grid: tuple[ArrayLike, ArrayLike] | None = None,
    ax: "Axes | None" = None,
) -> Axes:
    """Draw likelihood-ratio confidence regions for two parameters, with the maximum marked.

    Parameters
    ----------
    source : Fit or Likelihood
    names : pair of str, optional
        Free parameters or entries, for x and y. Needed if there are more than two: the others are profiled out.
    levels : array_like
        The regions' coverages, by chi-squared with 2 df. Each outline is where the relative likelihood is 1 - level.
    grid : pair of array_like, optional
        The values of each parameter. By default, they span the largest region.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = lc.plot.contour(lc.fit(lc.NegativeBinomial(), lc.datasets.munition_accidents()))
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('mu', 'dispersion')
    """
    lik, coverages = likelihood_of(source), canvas.check_levels(levels)
    pair, cuts, records = choose(lik, names, 2), -np.log1p(-coverages), records_of(lik.fit)
    (first, first_error), (second, second_error) = (each.estimate_and_error() for each in pair)
    with np.errstate(all="ignore"):
        correlation = records.covariance()[pair[0].slot, pair[1].slot] / first_error / second_error
    points = canvas.points_across(correlation, 81) if records.layout.family.has_sure_starts else 31  # slower refits
    x, y = pair_of_axes(pair, grid, math.sqrt(2 * cuts[-1]), _MARGIN, points)
    drop = -lik.profile((x.name, y.name), (x.values, y.values)).log_relative.T

    ax = axes(ax)
    x.label(ax, "x")
    y.label(ax, "y")
    canvas.draw_regions(ax, x.drawn, y.drawn, drop, cuts, coverages)
    if x.values[0] <= first <= x.values[-1] and y.values[0] <= second <= y.values[-1]:
        label = quantity_of(lik, "maximum")
        ax.plot(first / x.unit, second / y.unit, "o", color="C1", label=label, clip_on=False, zorder=3)
    return canvas.finish_contours(ax, y.drawn)


def simplex(
    source: Fit | Likelihood,
    *,
    levels: ArrayLike = LEVELS,
    labels: Sequence[str] = ("p[0]", "p[1]", "p[2]"),
    ax: "Axes | None" = None,
) -> Axes:
    """Draw a trinomial's confidence regions in the triangle of all its probabilities.

    The corners are (0, 0), (1, 0) and (1/2, sqrt(3)/2): at each, one cell has probability 1.

    Parameters
    ----------
    source, levels, ax
        As for `contour`, which gives a closer view.
    labels : sequence of str
        The names of the three cells.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> lc.plot.simplex(lc.fit(lc.Multinomial(), [3, 5, 12])).get_legend_handles_labels()[1]
    ['50%', '90%', '99%', 'maximum']
    """
    lik, coverages, labels = likelihood_of(source), canvas.check_levels(levels), canvas.check_labels(labels, 3)
    records, cuts = records_of(lik.fit), -np.log1p(-coverages)
    domains = [lik.model.specification.domains[name] for name in records.layout.free]
    cells = [Estimand(records, label, slot) for label, slot in records.layout.estimands.items()]
    if domains != [SIMPLEX] or len(cells) != 3:
        raise ValueError("a simplex needs the probabilities of three cells as all that is free; otherwise use contour")
    (name,) = records.layout.free
    first, second, third = (axis_for(cell, None, math.sqrt(2 * cuts[-1]), _MARGIN, 121).values for cell in cells)
    # Each row of the grid runs between the limits that the other two cells leave, so it follows the triangle's sides.
    rest = 1 - first
    starts, stops = np.maximum(second[0], rest - third[-1]), np.minimum(second[-1], rest - third[0])
    middle = np.clip(np.linspace(starts, stops, 121), 0, rest)
    shares = np.stack(np.broadcast_arrays(first, middle, rest - middle), axis=-1)
    x, y = np.moveaxis(shares @ _CORNERS, -1, 0)

    ax = axes(ax)
    _draw_triangle(ax, labels)
    canvas.draw_regions(ax, x, y, -lik.log_relative(**{name: shares}), cuts, coverages)
    ax.plot(*lik.fit.params[name] @ _CORNERS, "o", color="C1", label=quantity_of(lik, "maximum"), markersize=4)
    ax.set(xlim=(-0.1, 1.1), ylim=(-0.16, 1), aspect="equal")
    ax.set_axis_off()
    return canvas.finish_contours(ax, _CORNERS[:, 1])


def _draw_triangle(ax: Axes, labels: list[str]) -> None:
    """Each side is the axis of the cell whose corner it runs to, and that cell's grid lines end at its ticks."""

    def write(place: Doubles, offset: Doubles, text: str, size: str, rotation: float = 0) -> None:
        style: Style = {"ha": "center", "va": "center", "size": size, "rotation": rotation}
        ax.annotate(text, tuple(place), tuple(offset), textcoords="offset points", **style)

    ax.plot(*_CORNERS[[0, 1, 2, 0]].T, color="0.2", linewidth=0.8)
    for cell, label in enumerate(labels):
        own, other, start = np.roll(_CORNERS, -cell, axis=0)
        for share in (0.2, 0.4, 0.6, 0.8):
            ends = share * own + (1 - share) * np.array([start, other])
            ax.plot(*ends.T, color="0.88", linewidth=0.8, zorder=1)
            tick = ends[0] + 0.025 * (start - other)
            ax.plot(*np.column_stack([ends[0], tick]), color="0.2", linewidth=0.8)
            write(tick, 10 * (start - other), f"{share}", "x-small")
        middle = (own + start) / 2
        write(middle, 34 * (middle - other), plain(label), "medium", (60, 0, -60)[cell])
