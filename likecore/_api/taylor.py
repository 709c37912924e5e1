"""The Taylor polynomial of a log-likelihood of one parameter."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from likecore._base.checks import require_whole
from likecore._base.frozen import read_only
from likecore._base.types import Doubles, Value
from likecore._data.inputs import as_doubles
from likecore._engine.messages import require_estimates
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.series import power_series

_MOST_ORDERS = 1000
_TOWARDS_AN_EDGE = 0.8  # the share of the way over which the score is sampled
_TOLERANCE = 1e-3  # of a term, beside the largest of those around it
_NEGLIGIBLE = 1e-9  # beside the largest of all


@dataclass(frozen=True, eq=False)
class Taylor:
    """A Taylor polynomial of the log-likelihood, with all its constants. Call it with values of the parameter.

    Attributes
    ----------
    name : str
        The parameter.
    about : float
    coefficients : ndarray
        Entry k is the k-th derivative over k!, and multiplies ``(value - about)**k``.
    errors : ndarray
        An estimate of each one's numerical error. The first three come from the family's own derivatives, and have 0.

    Examples
    --------
    >>> cubic = lc.Likelihood(lc.Poisson(), [1, 1, 1]).taylor(3)
    >>> cubic.coefficients.round(9), cubic([1, 2]).round(9)
    (array([-3. ,  0. , -1.5,  1. ]), array([-3. , -3.5]))
    """

    name: str
    about: float
    coefficients: Doubles
    errors: Doubles = field(repr=False)
    _loglik: Callable[..., Value] = field(repr=False)

    def __call__(self, value: ArrayLike) -> Value:
        return np.polynomial.polynomial.polyval(as_doubles(value, self.name) - self.about, self.coefficients)[()]

    def remainder(self, value: ArrayLike) -> Value:
        """The log-likelihood less the polynomial.

        Examples
        --------
        >>> round(float(lc.Likelihood(lc.Poisson(), [1, 1, 1]).taylor(3).remainder(2)), 6)
        -0.420558
        """
        return self._loglik(**{self.name: value}) - self(value)


def expand(likelihood: SampleLikelihood, loglik: Callable[..., Value], order: int, about: float | None) -> Taylor:
    layout, order = likelihood.layout, require_whole(order, "order", 0)
    if len(layout.free) != 1 or np.ndim(layout.slots[layout.free[0]]):
        raise ValueError(
            f"a Taylor polynomial is of one scalar parameter, but {likelihood.model!r} has "
            f"{', '.join(layout.estimands) or 'none'} free; fix the others, or use quadratic"
        )
    if order > _MOST_ORDERS:
        raise ValueError(f"order must be at most {_MOST_ORDERS:,}, not {order:,}")
    (name,) = layout.free
    slot, domain = int(layout.slots[name]), likelihood.model.specification.domains[name]
    if about is None:
        require_estimates(likelihood.records, "maximum to expand about")
        about = float(likelihood.records.point[slot])
    if not isinstance(about := domain.check(about, "about"), float):
        raise ValueError(f"about must be one value of {name}")

    def expansion(values: Doubles) -> tuple[Doubles, Doubles, Doubles]:
        points = np.tile(layout.given, (len(values), 1))
        points[:, slot] = values
        return likelihood.expansion(points)

    value, score, information = (each.item() for each in expansion(np.array([about])))
    coefficients, errors = np.zeros((2, max(order, 2) + 1))
    coefficients[:3] = value, score, -information / 2
    if not np.isfinite([about, *coefficients[: order + 1]]).all():
        raise ValueError(f"the log-likelihood or its derivatives are not finite at {name} = {about:g}")
    if order > 2:
        # With no edge to go by, the range is that over which a few observations tell values apart.
        nobs = float(likelihood.rows.weights.sum())
        reach = 4 * math.sqrt(nobs / abs(information)) if information else abs(about) or 1
        gaps = _TOWARDS_AN_EDGE * np.array([about - domain.low, domain.high - about])
        widest = max([reach, *gaps[np.isfinite(gaps)]])
        # A near edge may be a pole, which a wide range would blur, or regular, and then a narrow one says little.
        widths = {widest, min(widest, 4 * gaps[gaps > 0].min())}
        tries = [
            _higher(lambda x: expansion(x)[1][:, 0], about, np.minimum(gaps, each), order) for each in sorted(widths)
        ]
        found = max(tries[::-1], key=len)
        if len(found) < order - 2:
            raise ValueError(
                f"the series of this log-likelihood about {name} = {about:g} can be found only up to order "
                f"{len(found) + 2}: it is not smooth there, or double precision does not determine more"
            )
        coefficients[3:], errors[3:] = found.T
    return Taylor(name, about, read_only(coefficients[: order + 1]), read_only(errors[: order + 1]), loglik)


def _higher(score: Callable[[Doubles], Doubles], about: float, room: Doubles, order: int) -> Doubles:
    """A row of the coefficient and its error, from the third order on and as far as they are determined."""
    series = power_series(score, about, room[0], room[1], order + 1)
    if series is None:
        return np.empty((0, 2))
    sizes, orders = abs(series.terms), np.arange(3, order + 1)
    around = np.maximum.reduce([sizes[1:-2], sizes[2:-1], sizes[3:]])  # since symmetry can make every other one 0
    is_known = series.errors[2:-1] <= np.maximum(_TOLERANCE * around, _NEGLIGIBLE * sizes.max())
    with np.errstate(all="ignore"):
        found = np.array([series.terms[2:-1], series.errors[2:-1]]) / orders / series.radius ** (orders - 1.0)
    return np.asarray(found.T[np.logical_and.accumulate(is_known & np.isfinite(found[0]))])
