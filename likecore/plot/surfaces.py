"""The likelihood of two parameters, in three dimensions."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from likecore._api.results import Fit, Likelihood
from likecore._base.checks import import_extra
from likecore._base.types import Doubles
from likecore.plot.canvas import Axes, Axis, plain
from likecore.plot.ranges import choose, likelihood_of, pair_of_axes, quantity_of

Axes3D: TypeAlias = Any  # matplotlib gives it no types

_Z = 2.5  # standard errors, which the picture spans
_MARGIN = 0.5
_POINTS = 41
_DEEPEST = 3  # times as far down as the profiles fall


def surface(
    source: Fit | Likelihood,
    names: Sequence[str] | None = None,
    *,
    log: bool = False,
    grid: tuple[ArrayLike, ArrayLike] | None = None,
    ax: "Axes | None" = None,
) -> Axes:
    """Draw the relative likelihood of two parameters as a surface, with each one's profile on the wall behind it.

    Parameters
    ----------
    source, names, grid
        As for `contour`. By default, the grid reaches about three standard errors each way.
    log : bool
        Whether to draw the log-likelihood. It is cut off at three times the depth that the profiles reach.
    ax : matplotlib.axes.Axes, optional
        With ``projection="3d"``.

    Returns
    -------
    mpl_toolkits.mplot3d.Axes3D

    Examples
    --------
    >>> lc.plot.surface(lc.fit(lc.Normal(), [4, 5, 6, 9, 7, 5]), log=True).get_legend_handles_labels()[1]
    ['profile of mu', 'profile of sigma', 'maximum']
    """
    lik = likelihood_of(source)
    pair = choose(lik, names, 2)
    x, y = pair_of_axes(pair, grid, _Z, _MARGIN, _POINTS)
    logs = lik.profile((x.name, y.name), (x.values, y.values)).log_relative.T
    profiles = [lik.profile(each.name, each.values).log_relative for each in (x, y)]
    depths = np.concatenate(profiles)
    floor = max(_DEEPEST * depths[np.isfinite(depths)].min(initial=-1), np.nanmin(logs)) if log else 0
    heights, along_x, along_y = (np.maximum(each, floor) if log else np.exp(each) for each in (logs, *profiles))

    box = _box(ax)
    across, deep = _places(x), _places(y)
    box.plot(across, np.full(len(across), deep[-1]), along_x, color="C1", label=plain(f"profile of {x.name}"))
    box.plot(np.full(len(deep), across[0]), deep, along_y, color="C2", label=plain(f"profile of {y.name}"))
    style = {"cmap": "Blues", "edgecolor": "0.35", "linewidth": 0.15, "alpha": 0.85, "zorder": 3}
    box.plot_surface(*np.meshgrid(across, deep), heights, rcount=2 * _POINTS, ccount=2 * _POINTS, **style)
    peak = [each.estimate_and_error()[0] for each in pair]
    if all(axis.values[0] <= value <= axis.values[-1] for axis, value in zip((x, y), peak, strict=True)):
        top = np.interp(peak[0], x.values, across), np.interp(peak[1], y.values, deep), 0 if log else 1
        box.plot(*top, "o", color="C3", markersize=4, label="maximum", zorder=4)
    noun = quantity_of(lik, "log-likelihood" if log else "likelihood", 2)
    box.set(xlim=across[[0, -1]], ylim=deep[[0, -1]], xlabel=_label(x), ylabel=_label(y), zlabel=f"relative {noun}")
    box.set_box_aspect(None, zoom=0.88)  # or the labels are cut off
    box.locator_params(nbins=4)
    box.legend(loc="upper left", fontsize="small", frameon=False)
    drawn: Axes = box
    return drawn


def _box(ax: "Axes | None") -> Axes3D:
    import_extra("matplotlib", "plot")
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained", subplot_kw={"projection": "3d"})[1]
    if getattr(ax, "name", None) != "3d":
        raise TypeError('ax must have three dimensions, as from plt.subplots(subplot_kw={"projection": "3d"})')
    box: Axes3D = ax
    box.computed_zorder = False  # the walls are always behind
    return box


def _places(axis: Axis) -> Doubles:
    """Axes of three dimensions have no logarithmic scale of their own."""
    return np.log10(axis.values) if axis.scale == "log" else axis.drawn


def _label(axis: Axis) -> str:
    return plain(f"log10({axis.name})" if axis.scale == "log" else axis.title)
