"""The probabilities of all the tables that a multinomial can give."""

import math

import numpy as np

from likecore._base.types import Doubles, Integers
from likecore._models.families.multinomial import Multinomial
from likecore._models.families.product_multinomial import ProductMultinomial
from likecore.plot.canvas import Axes, axes, finish

_MOST_STEMS = 300
_MOST_NAMED = 30
_COLUMNS = 2000  # more than a picture has pixels
_CHUNK = 2**13  # tables, which then stay in the cache


def tables(distribution: Multinomial | ProductMultinomial, *, log: bool = False, ax: "Axes | None" = None) -> Axes:
    """Draw the probability of every table, in the lexicographic order of ``distribution.tables()``.

    Where there are too many to tell apart, each of 2,000 runs of tables is drawn as high as its likeliest,
    which is how their stems would look. So memory does not grow with their number, though time does.

    Parameters
    ----------
    distribution : Multinomial or ProductMultinomial
        With its trials and probabilities.
    log : bool
        Whether the axis of probability is logarithmic.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> lc.plot.tables(lc.Multinomial(trials=20, p=[0.1, 0.2, 0.3, 0.4])).get_xlabel()
    'table, of 1,771 in lexicographic order'
    """
    if not isinstance(distribution, Multinomial | ProductMultinomial):
        raise TypeError(
            "lc.plot.tables takes a Multinomial or ProductMultinomial with its values, such as fit.distribution, "
            f"not {type(distribution).__name__}"
        )
    chunks = distribution.tables(chunk_size=_CHUNK)  # first, since it refuses too many
    size = distribution.support_size()
    run = math.ceil(size / _COLUMNS)
    highest: Doubles = np.zeros(math.ceil(size / run))
    done = 0
    for _, probabilities in chunks:
        starts = np.arange(-(done % run), len(probabilities), run).clip(0)
        own = highest[done // run :][: len(starts)]
        np.maximum(own, np.maximum.reduceat(probabilities, starts), out=own)
        done += len(probabilities)

    ax, places = axes(ax), np.arange(len(highest)) * run + (run - 1) / 2
    peak = np.flatnonzero(highest >= highest.max() * (1 - 1e-12))[-1]  # of ties, `mode` gives the last
    floor = max(highest[highest > 0].min() / 10, highest[peak] * 1e-30) if log else 0
    ax.vlines(places, floor, np.maximum(highest, floor), linewidth=1.5 if size <= _MOST_STEMS else 0.6)
    ax.plot(places[peak], highest[peak], "o", color="C1", label=f"likeliest: {_name(distribution.mode())}")
    ax.set_yscale("log" if log else "linear")
    ax.set_ylim(floor, highest[peak] * ((highest[peak] / floor) ** 0.15 if log else 1.15))  # a strip for the legend
    if size <= _MOST_NAMED:
        ax.set_xticks(places, [_name(each) for counts, _ in distribution.tables() for each in counts], rotation=90)
    return finish(ax, "upper left", xlabel=f"table, of {size:,} in lexicographic order", ylabel="probability")


def _name(counts: Integers) -> str:
    text = "; ".join(", ".join(map(str, row)) for row in np.atleast_2d(counts).tolist())
    return text if len(text) <= 60 else f"{text[:57]}..."
