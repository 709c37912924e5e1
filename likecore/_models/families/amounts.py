"""Amounts whose variance is a power of their mean, such as claims and rainfall."""

import numpy as np
from numpy.typing import ArrayLike

from _likecore.families import inverse_gaussian, tweedie
from likecore._base.types import Value, Values
from likecore._models.distribution import Continuous
from likecore._models.domains import NONNEGATIVE, POSITIVE, OpenBelow
from likecore._models.families import scipy_twins
from likecore._models.families.continuous import Exponential, Gamma
from likecore._models.specification import Parameter, Role, SpecialCase, Specification, Support
from likecore._models.univariate import Univariate


class InverseGaussian(Univariate, Continuous):
    """The inverse Gaussian or Wald distribution, with variance ``dispersion * mu**3``.

    Parameters
    ----------
    mu : array_like, optional
        The mean, which is positive.
    dispersion : array_like, optional
        Positive. The shape, often called lambda, is ``1 / dispersion``.

    Examples
    --------
    >>> fit = lc.fit(lc.InverseGaussian(), [1, 1, 4])
    >>> fit.params
    {'mu': 2.0, 'dispersion': 0.25}
    """

    specification = Specification(
        name="InverseGaussian",
        parameters=(Parameter("mu", POSITIVE, Role.MEAN), Parameter("dispersion", POSITIVE, Role.SHAPE)),
        support=Support(POSITIVE),
        unit_powers=(1, -1),
        kernel=inverse_gaussian.InverseGaussian,
        no_mle="all values are equal, so the likelihood grows without bound as the dispersion goes to 0",
        log_constants=lambda x, known: -np.log(2 * np.pi) / 2 - 1.5 * np.log(x),
        sufficient_statistics=lambda x, weights, known, mu, dispersion: (
            {"nobs": weights.sum(), "sum": weights @ x}
            | ({"sum_of_reciprocals": weights @ (1 / x)} if dispersion is None else {})
        ),
        scipy_twin=scipy_twins.inverse_gaussian,
    )
    mu: Value
    dispersion: Value

    def __init__(self, mu: ArrayLike | None = None, dispersion: ArrayLike | None = None) -> None:
        super().__init__(mu=mu, dispersion=dispersion)

    def _traced_at_moving_x(self, x: Value) -> Value:
        return InverseGaussian(self.mu / x, self.dispersion * x).logpdf(1) - np.log(x)


def _from_gamma(shape: Value, scale: Value) -> Values:
    return {"scale": None if scale is None else shape * scale, "dispersion": 1 / shape}


class Tweedie(Univariate, Continuous):
    """The sum of a Poisson number of gamma amounts, with variance ``dispersion * mu**power``.

    With no amounts the sum is 0, so ``logpdf(0)`` is the logarithm of a probability.

    Parameters
    ----------
    mu : array_like, optional
        The mean, which is positive.
    dispersion : array_like, optional
        Positive.
    power : array_like, optional
        Between 1 and 2. The edge 2 is the gamma distribution, and can be a ``boundary`` result for data with no zero.

    Examples
    --------
    >>> round(float(lc.Tweedie(mu=4, dispersion=2, power=1.5).logcdf(0)), 9)
    -2.0
    """

    specification = Specification(
        name="Tweedie",
        parameters=(
            Parameter("mu", POSITIVE, Role.MEAN),
            Parameter("dispersion", POSITIVE, Role.SHAPE),
            Parameter("power", OpenBelow(1, 2, True, "above 1 and at most 2"), Role.SHAPE, regular_edges=(2,)),
        ),
        support=Support(NONNEGATIVE, atoms=(0,)),
        kernel=tweedie.Tweedie,
        special_cases=(
            SpecialCase(Gamma.specification, {"power": 2}, _from_gamma, renames=(("scale", "mu"),), tied="shape"),
            SpecialCase(Exponential.specification, {"dispersion": 1, "power": 2}, renames=(("scale", "mu"),)),
        ),
        row_cost=1024,
        no_mle="all values are equal, so the likelihood rises for ever as the variance goes to 0",
    )
    mu: Value
    dispersion: Value
    power: Value

    def __init__(
        self, mu: ArrayLike | None = None, dispersion: ArrayLike | None = None, power: ArrayLike | None = None
    ) -> None:
        super().__init__(mu=mu, dispersion=dispersion, power=power)
