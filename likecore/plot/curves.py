"""The likelihood along one parameter. Any others are profiled out."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from likecore._api.results import Fit, Likelihood
from likecore._base.types import Doubles
from likecore._engine.messages import require_estimates
from likecore._inference.checking.observations import Observations
from likecore._inference.intervals import critical_value
from likecore._models.covariates.regression import varying_parts
from likecore._models.model import values_of
from likecore._models.specification import Role
from likecore.plot.canvas import GUIDE, Axes, Axis, Style, axes, finish, percent, plain
from likecore.plot.ranges import Estimand, axis_for, choose, likelihood_of, quantity_of

_POINTS = 201
_MARGIN = 1.3  # in standard errors, beyond the interval


class _Curve(NamedTuple):
    lik: Likelihood
    estimand: Estimand
    axis: Axis
    level: float
    rug: Doubles | None

    @classmethod
    def of(cls, source: object, name: str | None, grid: ArrayLike | None, level: float, rug: bool = False) -> "_Curve":
        lik = likelihood_of(source)
        (estimand,) = choose(lik, name, 1)
        axis = axis_for(estimand, grid, critical_value(level), _MARGIN, _POINTS)
        values = _observations_under(estimand) if rug else None
        if values is not None and grid is None:  # each observation may have a peak of its own
            whole = np.concatenate([axis.values, values])
            room = np.ptp(whole) / 20
            wide = np.linspace(whole.min() - room, whole.max() + room, 2 * _POINTS)
            wide = np.concatenate([wide, axis.values, values[:: math.ceil(len(values) / _POINTS)]])
            axis = axis._replace(values=np.unique(wide[estimand.domain.contains(wide)]))
        return cls(lik, estimand, axis, level, values)

    @property
    def cut(self) -> float:
        return critical_value(self.level) ** 2 / 2

    def loglik(self, values: Doubles | None = None) -> Doubles:
        return self.lik.profile(self.axis.name, self.axis.values if values is None else values).loglik

    def maximum(self) -> float:
        require_estimates(self.estimand.records, "maximum to compare with")
        return self.lik.fit.loglik

    def quantity(self, noun: str, relative: bool) -> str:
        noun = quantity_of(self.lik, noun, 1)
        return f"relative {noun}" if relative else noun

    def draw(self, ax: "Axes | None", heights: Doubles, top: float, cut: float, title: str, label: str | None) -> Axes:
        """The curve, with its maximum at the height `top` and its interval at the height `cut`."""
        ax, axis, fit = axes(ax), self.axis, self.lik.fit
        first = not ax.lines
        (line,) = ax.plot(axis.drawn, heights, label=None if label is None else plain(label))
        if math.isfinite(fit.loglik):
            style: Style = {"color": line.get_color()}
            estimate = self.estimand.estimate_and_error()[0]
            if axis.values[0] <= estimate <= axis.values[-1]:
                ax.plot(estimate / axis.unit, top, "o", label="maximum" if first else None, **style)
            ends = np.array(fit.confint(axis.name, level=self.level)[axis.name])
            shown = np.clip(ends, axis.values[0], axis.values[-1]) / axis.unit
            if shown[0] < shown[1]:
                named = f"{percent(self.level)} interval" if first else None
                ax.plot(shown, [cut, cut], linewidth=1, linestyle="--", label=named, **style)
                beyond = (ends[0] < axis.values[0], ends[1] > axis.values[-1])
                for place, arrow, runs_on in zip(shown, "<>", beyond, strict=True):
                    ax.plot(place, cut, marker=arrow if runs_on else "|", **style)
        if self.rug is not None:
            shown = self.rug[(axis.values[0] <= self.rug) & (self.rug <= axis.values[-1])] / axis.unit
            ticks: Style = {"color": "0.2", "linewidth": 0.8, "transform": ax.get_xaxis_transform()}
            ax.vlines(shown, 0, 0.035, label="observations" if first else "", **ticks)
        axis.label(ax, "x")
        return finish(ax, ylabel=title)

    def draw_logs(self, ax: "Axes | None", relative: bool, label: str | None) -> Axes:
        shift = self.maximum() if relative else 0
        top, title = self.lik.fit.loglik - shift, self.quantity("log-likelihood", relative)
        return self.draw(ax, self.loglik() - shift, top, top - self.cut, title, label)

    def overlay(self, ax: Axes, heights: Doubles, label: str) -> Axes:
        """Adds a curve to compare with, which may leave the picture rather than flatten the first."""
        bottom, top = ax.get_ylim()
        ax.plot(self.axis.drawn, heights, linestyle="-.", label=label)
        highest = heights[np.isfinite(heights)].max(initial=top)
        ax.set_ylim(bottom, min(highest, top + (top - bottom) / 2), auto=None)
        return finish(ax)


def _observations_under(estimand: Estimand) -> Doubles:
    """The distinct exact values."""
    model, name = estimand.records.model, estimand.name
    if varying_parts(model) or model.specification.roles.get(name) is not Role.LOCATION:
        raise ValueError(f"a rug needs a location that all the observations share, and {name} is not one")
    rows = Observations.of(estimand.records, "a rug")
    if not rows.exact.any():
        raise ValueError("a rug marks exact values, and all of these are censored")
    return np.unique(rows.upper[rows.exact])


def likelihood(
    source: Fit | Likelihood,
    name: str | None = None,
    *,
    relative: bool = False,
    rug: bool = False,
    level: float = 0.95,
    grid: ArrayLike | None = None,
    label: str | None = None,
    ax: "Axes | None" = None,
) -> Axes:
    """Draw the likelihood, with its maximum and profile interval marked.

    One too small or large for a double is drawn in units of a power of ten, which the axis names.

    Parameters
    ----------
    source : Fit or Likelihood
    name : str, optional
        A free parameter, or an entry such as ``"p[0]"``. Needed if there are several: the others are profiled out.
    relative : bool
        Whether to compare with the maximum.
    rug : bool
        For a location, whether to mark the exact observations along the axis, which then spans them.
    level : float
        The interval's coverage. An end beyond the picture is drawn as an arrow.
    grid : array_like, optional
        The parameter's values. By default, they span the interval and a margin.
    label : str, optional
        The curve's name in the legend.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> lc.plot.likelihood(lc.fit(lc.Binomial(trials=12), lc.datasets.geissler_boys())).get_ylabel()
    'likelihood / 1e-5444'
    """
    curve = _Curve.of(source, name, grid, level, rug)
    logs, top, title = curve.loglik(), curve.lik.fit.loglik, curve.quantity("likelihood", relative)
    shift, peak = curve.maximum() if relative else 0, np.fmax.reduce(logs, initial=top)
    if not relative and 200 < abs(peak) < math.inf:
        power = math.floor(peak / math.log(10))
        shift, title = power * math.log(10), f"{title} / 1e{power}"
    return curve.draw(ax, np.exp(logs - shift), math.exp(top - shift), math.exp(top - shift - curve.cut), title, label)


def loglik(
    source: Fit | Likelihood,
    name: str | None = None,
    *,
    relative: bool = False,
    rug: bool = False,
    level: float = 0.95,
    grid: ArrayLike | None = None,
    label: str | None = None,
    ax: "Axes | None" = None,
) -> Axes:
    """Draw the log-likelihood, with its maximum and profile interval marked.

    Parameters
    ----------
    source, name, relative, rug, level, grid, label, ax
        As for `likelihood`. A fit with no maximum can be drawn over a `grid`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> lc.plot.loglik(lc.Likelihood(lc.Binomial(trials=10), [3]), relative=True).get_ylabel()
    'relative log-likelihood'
    """
    return _Curve.of(source, name, grid, level, rug).draw_logs(ax, relative, label)


def profile(
    source: Fit | Likelihood,
    name: str | None = None,
    *,
    with_slice: bool = False,
    level: float = 0.95,
    grid: ArrayLike | None = None,
    label: str | None = "profile",
    ax: "Axes | None" = None,
) -> Axes:
    """Draw the relative profile log-likelihood, with its maximum and interval marked.

    Parameters
    ----------
    source, name, level, grid, label, ax
        As for `likelihood`.
    with_slice : bool
        Whether to add the narrower curve that holds the other parameters at their estimates.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> lc.plot.profile(lc.fit(lc.Normal(), lc.datasets.bottles()), "mu", with_slice=True).get_ylabel()
    'relative profile log-likelihood'
    """
    curve = _Curve.of(source, name, grid, level)
    if not with_slice:
        return curve.draw_logs(ax, True, label)
    lik, name, free = curve.lik, curve.axis.name, curve.estimand.records.layout.free
    if name not in free:
        raise ValueError(f"a slice is along a scalar parameter, not an entry such as {name}")
    held = {each: values_of(lik.fit.distribution)[each] for each in free}
    heights = lik.log_relative(**held | {name: curve.axis.values})
    return curve.overlay(curve.draw_logs(ax, True, label), heights, "slice")


def quadratic(
    source: Fit | Likelihood,
    name: str | None = None,
    *,
    about: float | None = None,
    level: float = 0.95,
    grid: ArrayLike | None = None,
    label: str | None = "exact",
    ax: "Axes | None" = None,
) -> Axes:
    """Draw the relative log-likelihood with its second-order Taylor polynomial, on which Wald intervals rest.

    Parameters
    ----------
    source, name, level, grid, label, ax
        As for `likelihood`.
    about : float, optional
        Where to expand, if not at the maximum. This, and a maximum on an edge, need a model of one scalar parameter.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> lc.plot.quadratic(lc.fit(lc.Binomial(trials=20), [2])).get_legend_handles_labels()[1]
    ['exact', 'maximum', '95% interval', 'quadratic']
    """
    curve = _Curve.of(source, name, grid, level)
    lik, name, values = curve.lik, curve.axis.name, curve.axis.values
    estimate, error = curve.estimand.estimate_and_error()
    if about is None and error > 0:
        heights = -(((values - estimate) / error) ** 2) / 2
    elif curve.estimand.records.layout.free == (name,):
        heights = lik.quadratic(about=None if about is None else {name: about}, **{name: values})
    else:
        raise ValueError(f"with other free parameters, {name} can be expanded only about a maximum inside its range")
    return curve.overlay(curve.draw_logs(ax, True, label), heights, "quadratic")


def taylor(
    source: Fit | Likelihood,
    orders: int | Sequence[int] = (2, 3, 4),
    *,
    about: float | None = None,
    level: float = 0.95,
    grid: ArrayLike | None = None,
    label: str | None = "exact",
    ax: "Axes | None" = None,
) -> Axes:
    """Draw the log-likelihood of a model's one free parameter, with its Taylor polynomials.

    Parameters
    ----------
    source, level, grid, label, ax
        As for `likelihood`.
    orders : int or sequence of int
    about : float, optional
        Where to expand, if not at the maximum.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> lc.plot.taylor(lc.fit(lc.Binomial(trials=20), [6]), [2, 5]).get_legend_handles_labels()[1][-2:]
    ['order 2', 'order 5']
    """
    lik = likelihood_of(source)
    polynomials = {order: lik.taylor(order, about=about) for order in np.ravel(orders).tolist()}
    curve = _Curve.of(lik, None, grid, level)
    ax = curve.draw_logs(ax, False, label)
    limits = ax.get_ylim()
    for order, polynomial in polynomials.items():
        ax.plot(curve.axis.drawn, polynomial(curve.axis.values), linestyle="-.", linewidth=1, label=f"order {order}")
    ax.set_ylim(limits[0], limits[1] + (limits[1] - limits[0]) / 10)  # they may leave the picture, but not flatten it
    return finish(ax)


def score_linearity(
    source: Fit | Likelihood,
    name: str | None = None,
    *,
    grid: ArrayLike | None = None,
    label: str | None = "score",
    ax: "Axes | None" = None,
) -> Axes:
    """Draw minus the standardised score against the standardised parameter. A quadratic gives the line of slope 1.

    Parameters
    ----------
    source, name, label, ax
        As for `likelihood`. With other free parameters, the score is the profile's slope.
    grid : array_like, optional
        The parameter's values. By default, those within two standard errors and the 95% profile interval.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> lc.plot.score_linearity(lc.fit(lc.Binomial(trials=10), [3])).get_xlabel()
    '(p - estimate) / se'
    """
    lik = likelihood_of(source)
    (estimand,) = choose(lik, name, 1)
    name, domain = estimand.name, estimand.domain
    estimate, error = estimand.estimate_and_error()
    if not error > 0:
        raise ValueError(f"{name} has no standard error to scale the score by: {lik.fit.message}")
    if grid is None:
        low, high = lik.fit.confint(name)[name]
        grid = np.linspace(np.fmax(low, estimate - 2 * error), np.fmin(high, estimate + 2 * error), _POINTS)[1:-1]
    curve = _Curve.of(lik, name, grid, 0.95)
    values = curve.axis.values
    values = values[(domain.low < values) & (values < domain.high)]
    # A difference of profiles stays right where a nuisance parameter meets its edge, or shares must sum to 1.
    room = np.minimum(error, np.minimum(values - domain.low, domain.high - values))
    step = np.maximum(room / 1000, np.spacing(abs(values)))
    below, above = values - step, values + step
    with np.errstate(invalid="ignore"):
        scores = (curve.loglik(above) - curve.loglik(below)) / ((above - below) / error)

    ax = axes(ax)
    if not ax.lines:
        ax.axline((0, 0), slope=1, linestyle="--", label="slope 1", **GUIDE)
    ax.plot((values - estimate) / error, -scores, label=None if label is None else plain(label))
    return finish(ax, xlabel=f"({name} - estimate) / se", ylabel="-score \N{MULTIPLICATION SIGN} se")
