"""The laws of block maxima, and of excesses over a threshold."""

from numpy.typing import ArrayLike

from _likecore.families import extreme_value
from likecore._base.types import Value
from likecore._models.distribution import Continuous
from likecore._models.domains import POSITIVE, REAL
from likecore._models.families import scipy_twins
from likecore._models.families.continuous import EQUAL_VALUES, Exponential
from likecore._models.families.location_scale import LOCATION_AND_SCALE, LocationAndScale
from likecore._models.specification import Constant, Parameter, Role, SpecialCase, Specification, Support
from likecore._models.univariate import Univariate

_XI = Parameter("xi", REAL, Role.SHAPE, regular_above=-0.5)


class Gumbel(LocationAndScale):
    """The Gumbel distribution of maxima, with ``cdf = exp(-exp(-(x - mu) / sigma))``. For minima, fit ``-x``.

    Parameters
    ----------
    mu, sigma : array_like, optional
        The mode and the scale.

    Examples
    --------
    >>> float(lc.Gumbel(mu=3, sigma=2).logcdf(3))
    -1.0
    """

    specification = Specification(
        name="Gumbel",
        parameters=LOCATION_AND_SCALE,
        support=Support(REAL),
        kernel=extreme_value.Gumbel,
        row_cost=32,
        no_mle=EQUAL_VALUES + "sigma goes to 0",
        scipy_twin=lambda stats, mu, sigma: stats.gumbel_r(mu, sigma),
    )


class GEV(Univariate, Continuous):
    """The generalised extreme value distribution, with ``cdf = exp(-(1 + xi * (x - mu) / sigma) ** (-1 / xi))``.

    The likelihood is unbounded where an end of the support meets the data. A fit gives the regular maximum if there
    is one, and otherwise ``no_mle``.

    Parameters
    ----------
    mu, sigma : array_like, optional
        The location and scale.
    xi : array_like, optional
        The shape: positive for a heavy tail, 0 for the Gumbel, and negative for an upper end. SciPy's ``c`` is ``-xi``.

    Examples
    --------
    >>> lc.GEV(mu=30, sigma=10, xi=[-0.2, 0, 0.2]).isf(1 / 100).round(1)
    array([ 60.1,  76. , 105.5])
    """

    specification = Specification(
        name="GEV",
        parameters=(*LOCATION_AND_SCALE, _XI),
        support=Support(REAL),
        kernel=extreme_value.GEV,
        row_cost=128,
        no_mle=EQUAL_VALUES + "sigma goes to 0",
        special_cases=(SpecialCase(Gumbel.specification, {"xi": 0}),),
        scipy_twin=scipy_twins.extreme_value,
    )
    mu: Value
    sigma: Value
    xi: Value

    def __init__(
        self, mu: ArrayLike | None = None, sigma: ArrayLike | None = None, xi: ArrayLike | None = None
    ) -> None:
        super().__init__(mu=mu, sigma=sigma, xi=xi)

    def _traced_at_moving_x(self, x: Value) -> Value:
        return self.fix(mu=self.mu - x).logpdf(0)


class GeneralizedPareto(Univariate, Continuous):
    """Values above a threshold, with ``sf = (1 + xi * (x - threshold) / sigma) ** (-1 / xi)``.

    The likelihood is unbounded where the upper end of the support meets the data. A fit gives the regular maximum if
    there is one, and otherwise ``no_mle``.

    Parameters
    ----------
    sigma : array_like, optional
        The scale.
    xi : array_like, optional
        The shape: positive for a heavy tail, 0 for the exponential, and negative for an upper end.
    threshold : array_like or str, default 0
        Known: one number, a value for each observation, or the name of a column. No value may be below it.

    Examples
    --------
    >>> lc.GeneralizedPareto(sigma=2, xi=[0, 1], threshold=10).logsf(12).round(4)
    array([-1.    , -0.6931])
    """

    specification = Specification(
        name="GeneralizedPareto",
        parameters=(Parameter("sigma", POSITIVE, Role.SCALE), _XI),
        constants=(Constant("threshold", REAL, Role.LOWER_END),),
        support=Support(REAL, lower=("threshold",)),
        jumps_at_ends=True,
        kernel=extreme_value.GeneralizedPareto,
        row_cost=128,
        no_mle="every value is at the threshold, so the likelihood grows without bound as sigma goes to 0",
        special_cases=(
            SpecialCase(Exponential.specification, {"xi": 0, "threshold": 0}, renames=(("scale", "sigma"),)),
        ),
        scipy_twin=scipy_twins.generalized_pareto,
    )
    sigma: Value
    xi: Value
    threshold: Value

    def __init__(
        self, sigma: ArrayLike | None = None, xi: ArrayLike | None = None, threshold: ArrayLike | str = 0
    ) -> None:
        super().__init__(sigma=sigma, xi=xi, threshold=threshold)
