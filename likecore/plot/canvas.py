"""What all the figures share: axes, text, units and contour lines."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from likecore._base.checks import import_extra, require_all
from likecore._base.types import Doubles
from likecore._data.inputs import as_doubles

if TYPE_CHECKING:
    import matplotlib.axes

Axes: TypeAlias = "matplotlib.axes.Axes"
Style: TypeAlias = dict[str, Any]  # matplotlib's keyword arguments
Panels: TypeAlias = NDArray[Any]  # of axes, as matplotlib gives them

GUIDE: Style = {"color": "0.55", "linewidth": 0.8, "zorder": 1}
BAND: Style = {"color": "0.88", "linewidth": 0, "zorder": 0}
LEVELS = (0.5, 0.9, 0.99)


class Axis(NamedTuple):
    """The values along one axis of a figure."""

    name: str
    values: Doubles
    scale: str = "linear"
    linear_within: float = 0  # of zero, on a symlog scale

    @property
    def unit(self) -> float:
        """1, unless the values are so near the ends of the doubles that matplotlib would lose them."""
        largest = abs(self.values).max()
        return 1 if largest == 0 or 1e-250 < largest < 1e250 else 10.0 ** max(math.floor(math.log10(largest)), -307)

    @property
    def drawn(self) -> Doubles:
        return self.values / self.unit

    @property
    def title(self) -> str:
        return self.name if self.unit == 1 else f"{self.name} / {self.unit:.0e}"

    def label(self, ax: Axes, axis: Literal["x", "y"]) -> None:
        getattr(ax, f"set_{axis}label")(plain(self.title))
        if self.scale != "linear":
            options = {"linthresh": self.linear_within / self.unit} if self.scale == "symlog" else {}
            getattr(ax, f"set_{axis}scale")(self.scale, **options)
        if self.scale == "symlog":
            ax.locator_params(axis=axis, numticks=6)
        elif getattr(ax, f"get_{axis}scale")() == "linear":
            ax.locator_params(axis=axis, nbins=5)  # estimates often have long labels


def axes(ax: "Axes | None") -> Axes:
    kind: type[Axes] = import_extra("matplotlib.axes", "plot").Axes
    if ax is None:
        import matplotlib.pyplot as plt

        return plt.subplots(layout="constrained")[1]
    if not isinstance(ax, kind):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}")
    return ax


def panels(given: "Sequence[Axes] | Panels | None", shape: tuple[int, int]) -> Panels:
    """The user's axes, or those of a new figure."""
    kind, count = import_extra("matplotlib.axes", "plot").Axes, math.prod(shape)
    if given is None:
        import matplotlib.pyplot as plt

        return np.asarray(plt.subplots(*shape, figsize=(4.2 * shape[1], 3.4 * shape[0]), layout="constrained")[1])
    grid = np.asarray(given, dtype=object)
    if grid.size != count or not all(isinstance(ax, kind) for ax in grid.flat):
        raise TypeError(f"axes must be {count} matplotlib Axes, as from plt.subplots{shape}")
    return grid


def plain(text: object) -> str:
    """Escapes dollars. Unlike ``parse_math=False``, this lasts when a legend or a tick is made again."""
    import matplotlib

    return str(text).replace("$", r"\$") if matplotlib.rcParams["text.parse_math"] else str(text)


def finish(ax: Axes, legend_at: Literal["best", "lower right", "upper left"] = "best", **labels: object) -> Axes:
    """Sets any `title`, `xlabel` and `ylabel`, and adds a legend if anything is named."""
    ax.set(**{which: plain(text) for which, text in labels.items()})
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc=legend_at, fontsize="small", edgecolor="none")
    return ax


def finish_contours(ax: Axes, y: Doubles) -> Axes:
    """Contours fill their picture, so the legend gets a strip of its own above the values `y`."""
    scale = ax.yaxis.get_transform()
    bottom, top = scale.transform(np.array([y.min(), y.max()]))
    with np.errstate(over="ignore"):
        ceiling = scale.inverted().transform(np.array([top + (top - bottom) / 10]))[0]
    ax.update_datalim([(0, ceiling)], updatex=False)
    ax.autoscale_view()
    compact: Style = {"handlelength": 1, "handletextpad": 0.4, "columnspacing": 1, "borderaxespad": 0.2}
    ax.legend(loc="upper center", ncols=4, fontsize="small", frameon=False, **compact)
    return ax


def percent(level: float) -> str:
    return f"{100 * level:.10g}%"


def check_labels(labels: Sequence[str], count: int) -> list[str]:
    if isinstance(labels, str) or not np.iterable(labels) or len(labels) != count:
        raise ValueError(f"labels must be a sequence of {count} names, not {labels!r}")
    return [str(label) for label in labels]


def check_levels(levels: ArrayLike) -> Doubles:
    values = np.ravel(as_doubles(levels, "levels"))
    require_all((values > 0) & (values < 1), values, "levels", "strictly between 0 and 1")
    if not values.size:
        raise ValueError("levels must hold at least one probability")
    return np.unique(values)


def points_across(correlation: float, least: int) -> int:
    """The side of a grid that resolves a ridge with this correlation, within reason."""
    if not abs(correlation) <= 1:
        return least
    return max(least, int(16 / math.sqrt(max(1 - correlation**2, 0.001))))


def draw_regions(ax: Axes, x: Doubles, y: Doubles, drop: Doubles, cuts: Doubles, levels: Doubles) -> None:
    """Outlines where `drop`, a fall in a logarithm from its peak, equals each of `cuts`, named by `levels`."""
    from matplotlib import colormaps

    # The root of a drop is nearly a cone, which linear interpolation follows well. The cap closes impossible parts.
    radii = np.sqrt(cuts)
    heights = np.sqrt(np.clip(drop, 0, 9 * cuts[-1]))
    colours = colormaps["Blues"](np.linspace(1, 0.5, len(cuts)))
    ax.contour(x, y, heights, levels=radii, colors=colours)
    for colour, level in zip(colours, levels, strict=True):
        ax.plot([], [], color=colour, label=percent(level))
