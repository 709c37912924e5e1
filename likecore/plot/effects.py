"""The random effects of a fit's clusters."""

import numpy as np

from likecore._api.estimates import records_of
from likecore._api.results import Fit
from likecore._inference.intervals import critical_value
from likecore._models.covariates.random_intercept import random_intercept_of
from likecore.plot.canvas import Axes, axes, finish, percent, plain

_MOST_NAMED = 40
_MOST_DRAWN = 500


def random_effects(fit: Fit, *, level: float = 0.95, ax: "Axes | None" = None) -> Axes:
    """Draw each cluster's effect in order of size, with its normal interval given the estimates.

    Of more than 500 clusters, 500 are drawn, evenly spaced in rank.

    Parameters
    ----------
    fit : Fit
        With a random intercept.
    level : float
        The intervals' coverage.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> data = {"y": [1, 2, 3, 7, 8, 9], "pen": list("aaabbb")}
    >>> lc.plot.random_effects(lc.fit(lc.Normal(), "y ~ 1 + (1 | pen)", data=data)).get_ylabel()
    'pen'
    """
    if not isinstance(fit, Fit):
        raise TypeError(f"lc.plot.random_effects takes one result of lc.fit, not a {type(fit).__name__}")
    effects, intercept = fit.random_effects().sort_values("mode"), random_intercept_of(records_of(fit).model)
    assert intercept is not None
    ranks = np.unique(np.linspace(1, len(effects), _MOST_DRAWN).round().astype(np.intp))
    drawn, ax = effects.iloc[ranks - 1], axes(ax)
    margins, is_named = critical_value(level) * drawn["se"], len(effects) <= _MOST_NAMED
    ax.axvline(0, color="0.5", linewidth=0.8)
    width, label = 1.5 if is_named else 0.5, f"{percent(level)} interval"
    ax.hlines(ranks, drawn["mode"] - margins, drawn["mode"] + margins, linewidth=width, alpha=0.6, label=label)
    ax.plot(drawn["mode"], ranks, "o", markersize=4 if is_named else 1.5, label="mode")
    if is_named:
        ax.set_yticks(ranks, [plain(each) for each in drawn.index])
        points = ax.bbox.height * 72 / ax.figure.dpi / (1.1 * len(ranks))  # of one row, within the margins
        ax.tick_params(axis="y", labelsize=min(points, ax.get_yticklabels()[0].get_fontproperties().get_size()))
    xlabel = f"effect on the predictor of {intercept.parameter}"
    return finish(ax, "lower right", xlabel=xlabel, ylabel=intercept.grouping.name + ("" if is_named else ", by rank"))
