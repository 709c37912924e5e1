"""The steps that a minimiser took, from its trace."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from likecore._base import display
from likecore._base.checks import require_whole
from likecore._base.types import Doubles
from likecore.plot.canvas import GUIDE, Axes, axes, check_labels, finish

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult


def newton(
    result: "OptimizeResult",
    fun: Callable[[Doubles], ArrayLike],
    *,
    steps: int | None = None,
    label: str = "x",
    ax: "Axes | None" = None,
) -> Axes:
    """Draw Newton's steps as tangents to the derivative of a function of one coordinate.

    A full step follows its tangent to zero. One that the line search shortened or doubled ends elsewhere on it.

    Parameters
    ----------
    result : OptimizeResult
        From `lc.optimize.newton` with ``trace=True``.
    fun : callable
        The function that was minimised, as a Python function of the vector alone.
    steps : int, optional
        How many steps to draw. By default, all.
    label : str
        The coordinate's name.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> def fun(v):
    ...     return np.exp(v[0]) - 2 * v[0]
    >>> lc.plot.newton(lc.optimize.newton(fun, [2], trace=True), fun).get_ylabel()
    'derivative'
    """
    hessians = _trace(result, "hessians", "newton", 1)
    shown = slice(None if steps is None else require_whole(steps, "steps", 0) + 1)
    path, slopes, curvatures = result["path"][shown, 0], result["gradients"][shown, 0], hessians[shown, 0, 0]
    x = _span(np.append(path, result["x"]), 801)
    with np.errstate(invalid="ignore"):
        derivative = np.diff(_evaluate(fun, x[:, None])) / np.diff(x)
    reached = slopes[:-1] + curvatures[:-1] * np.diff(path)

    ax = axes(ax)
    ax.axhline(0, **GUIDE)
    ax.plot((x[1:] + x[:-1]) / 2, derivative, color="C0", label="derivative")
    for step, end in enumerate(reached):
        ax.plot(path[step : step + 2], [slopes[step], end], color="C1", linewidth=1, label=None if step else "tangent")
        ax.plot([path[step + 1]] * 2, [end, slopes[step + 1]], color="C1", linewidth=1, linestyle=":")
    ax.plot(path, slopes, "o", color="C1", markersize=4, label="iterate")
    offset = (8, -8) if (reached > slopes[1:])[:1].all() else (-8, 8)  # across the curve from the tangents
    apart = abs(np.diff(path, prepend=math.inf)) > np.ptp(x) / 30  # other numbers would overlap
    for step in np.flatnonzero(apart).tolist():
        ax.annotate(str(step), (path[step], slopes[step]), offset, textcoords="offset points", ha="center", va="center")
    if spread := np.ptp(heights := np.concatenate([slopes, reached, [0]])):  # a pole in the margin must not set it
        ax.set_ylim(heights.min() - 0.15 * spread, heights.max() + 0.15 * spread)
    return finish(ax, xlabel=label, ylabel="derivative")


def nelder_mead(
    result: "OptimizeResult",
    fun: Callable[[Doubles], ArrayLike] | None = None,
    *,
    steps: int | None = None,
    labels: Sequence[str] = ("x[0]", "x[1]"),
    ax: "Axes | None" = None,
) -> Axes:
    """Draw the triangles of a Nelder-Mead search in two coordinates, from light to dark.

    Parameters
    ----------
    result : OptimizeResult
        From `lc.optimize.nelder_mead` with ``trace=True``.
    fun : callable, optional
        The function that was minimised, as a Python function of the vector alone. Its contours are drawn behind.
    steps : int, optional
        How many steps to draw. By default, until a triangle has closed on the result; later restarts only confirm it.
    labels : pair of str
        The coordinates' names.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> result = lc.optimize.nelder_mead(lambda v: (v[0] - 1) ** 2 + (v[1] - 2) ** 2, [0, 0], trace=True)
    >>> len(lc.plot.nelder_mead(result, steps=5).patches)
    6
    """
    triangles, labels = _trace(result, "simplexes", "nelder_mead", 2), check_labels(labels, 2)
    if triangles.shape[1] != 3:
        raise ValueError("the bounds fix a coordinate, so this search has no triangles")
    if steps is None:
        arrived = (abs(triangles - result["x"]) <= np.ptp(triangles, axis=(0, 1)) / 100).all(axis=(1, 2))
        steps = int(arrived.argmax()) if arrived.any() else len(triangles)
    triangles = triangles[: require_whole(steps, "steps", 0) + 1]
    x, y = (_span(np.append(triangles[..., index], result["x"][index]), 61) for index in (0, 1))
    values = None if fun is None else _evaluate(fun, np.stack(np.meshgrid(x, y), axis=-1))

    ax = axes(ax)
    from matplotlib import colormaps

    if values is not None and len(finite := np.unique(values[np.isfinite(values)])) > 1:
        heights = np.unique(np.quantile(finite, np.linspace(0.1, 0.95, 8) ** 2))  # evenly spaced rings, for a bowl
        ax.contour(x, y, values, levels=heights, colors="0.75", linewidths=0.7, linestyles="solid", zorder=0)
    for triangle, colour in zip(triangles, colormaps["Blues"](np.linspace(0.45, 1, len(triangles))), strict=True):
        ax.fill(*triangle.T, facecolor=(*colour[:3], 0.12), edgecolor=colour, linewidth=1)
    ax.plot(*triangles[0, [0, 1, 2, 0]].T, color="C2", label="first triangle")
    ax.plot(*result["x"], "o", color="C1", markersize=5, label="minimum" if result["success"] else "last point")
    return finish(ax, xlabel=labels[0], ylabel=labels[1])


def _trace(result: object, field: str, method: str, size: int) -> Doubles:
    if not isinstance(result, Mapping) or field not in result:
        raise ValueError(f"this plot needs the result of lc.optimize.{method} with trace=True")
    if len(result["x"]) != size:
        raise ValueError(f"this plot is of a search in {display.plural(size, 'coordinate')}, not {len(result['x'])}")
    return np.asarray(result[field])


def _span(visited: Doubles, points: int) -> Doubles:
    margin = (np.ptp(visited) or abs(visited[0]) or 1) / 10
    return np.linspace(visited.min() - margin, visited.max() + margin, points)


def _evaluate(fun: Callable[[Doubles], ArrayLike], points: Doubles) -> Doubles:
    """The picture is wider than the search, so it may leave the function's domain. That part stays blank."""
    rows, failures = points.reshape(-1, points.shape[-1]), []
    values = np.full(len(rows), np.nan)
    for index, row in enumerate(rows):
        try:
            with np.errstate(all="ignore"):
                values[index] = np.asarray(fun(row.copy())).item()
        except (ValueError, ArithmeticError) as error:
            failures.append(error)
    if len(failures) == len(rows):
        raise failures[0]
    return values.reshape(points.shape[:-1])
