"""Normal distributions of several variables."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from _likecore.families import bivariate_normal, multivariate_normal
from likecore._base.types import Doubles, Value, Values
from likecore._models.distribution import Continuous, Multivariate, arguments_of, require_index
from likecore._models.domains import CORRELATION, COVARIANCE, POSITIVE, REAL, VECTOR
from likecore._models.families.continuous import Normal
from likecore._models.layout import Arrangement, require_size, symmetric_slots
from likecore._models.specification import Parameter, Role, SpecialCase, Specification, Support


def _arrange_variables(size: int) -> Arrangement:
    require_size(size * (size + 3) // 2, f"a normal of {size} variables")
    return Arrangement({"mu": np.arange(size), "cov": size + symmetric_slots(size)})


def _as_bivariate(mu: Doubles | None, cov: Doubles | None) -> Values:
    values = {} if mu is None else {"mu1": mu[0], "mu2": mu[1]}
    if cov is not None:
        first, second = math.sqrt(cov[0, 0]), math.sqrt(cov[1, 1])
        values |= {"sigma1": first, "sigma2": second, "rho": cov[0, 1] / first / second}
    return values


class _Gaussian(Multivariate, Continuous):
    def marginal(self, index: int | Sequence[int]) -> "Normal | MultivariateNormal":
        """The distribution of one variable, or of several.

        Examples
        --------
        >>> lc.MultivariateNormal(mu=[1, 2], cov=[[4, 1], [1, 9]]).marginal(1)
        Normal(mu=2.0, sigma=3.0)
        """
        mean = self.mean()
        chosen = [require_index(each, mean.shape[-1], "variable") for each in np.ravel(index)]
        if np.ndim(index) == 0:
            return Normal(mean[..., chosen[0]], self.std()[..., chosen[0]])
        return MultivariateNormal(mean[..., chosen], self.cov()[..., chosen, :][..., chosen])

    def to_scipy(self) -> Any:
        """The same distribution as a frozen ``scipy.stats.multivariate_normal``.

        Examples
        --------
        >>> lc.MultivariateNormal(mu=[1, 2], cov=np.eye(2)).to_scipy().mean
        array([1., 2.])
        """
        from scipy import stats

        if shape := arguments_of(self).shape():
            raise ValueError(f"SciPy takes one multivariate normal, but the parameters make an array of shape {shape}")
        # Given a factor, SciPy does not mistake very different units for singularity.
        return stats.multivariate_normal(self.mean(), stats.Covariance.from_cholesky(np.linalg.cholesky(self.cov())))


class MultivariateNormal(_Gaussian):
    """The normal distribution of up to 100 variables. Data have one row per observation.

    Parameters
    ----------
    mu : array_like, optional
        The means.
    cov : array_like, optional
        Positive definite, and symmetric to the rounding of its dtype. Its estimate divides by n.

    Examples
    --------
    >>> lc.fit(lc.MultivariateNormal(), [[0, 0], [2, 0], [0, 4], [2, 4]]).params["cov"]
    array([[1., 0.],
           [0., 4.]])
    """

    specification = Specification(
        name="MultivariateNormal",
        parameters=(Parameter("mu", VECTOR, Role.LOCATION), Parameter("cov", COVARIANCE)),
        support=Support(REAL, ndim=1, shape=None),
        kernel=multivariate_normal.MultivariateNormal,
        arrange=_arrange_variables,
        row_cost=8,
        no_mle="the sample is singular, so the likelihood grows without bound as the density shrinks onto it",
        log_constants=lambda x, known: np.full(len(x), -x.shape[1] * math.log(2 * math.pi) / 2),
        sufficient_statistics=lambda x, weights, known, **_: {
            "nobs": weights.sum(),
            "sum": weights @ x,
            "sum_of_products": (x.T * weights) @ x,
        },
    )
    mu: Doubles

    def __init__(self, mu: ArrayLike | None = None, cov: ArrayLike | None = None) -> None:
        super().__init__(mu=mu, cov=cov)
        matrix = self._values["cov"]
        if self.mu is not None and matrix is not None and self.mu.shape[-1:] != np.shape(matrix)[-1:]:
            raise ValueError(f"mu has {self.mu.shape[-1]} variables, but cov has shape {np.shape(matrix)}")

    def _mean(self) -> Doubles:
        return np.asarray(self.mu)

    def _covariance(self) -> Doubles:
        return np.array(self._values["cov"])


class BivariateNormal(_Gaussian):
    """The normal distribution of two variables, any of whose five parameters can be fixed.

    Parameters
    ----------
    mu1, mu2 : array_like, optional
    sigma1, sigma2 : array_like, optional
        The standard deviations.
    rho : array_like, optional
        The correlation, strictly between -1 and 1.

    Examples
    --------
    >>> standardised = lc.BivariateNormal(mu1=0, mu2=0, sigma1=1, sigma2=1)
    >>> round(lc.fit(standardised, [[1, 1], [-1, -1], [1, 1], [1, -1]]).params["rho"], 6)
    0.5
    """

    specification = replace(
        MultivariateNormal.specification,
        name="BivariateNormal",
        parameters=(
            Parameter("mu1", REAL, Role.LOCATION),
            Parameter("mu2", REAL, Role.LOCATION),
            Parameter("sigma1", POSITIVE, Role.SCALE),
            Parameter("sigma2", POSITIVE, Role.SCALE),
            Parameter("rho", CORRELATION, Role.SHAPE),
        ),
        support=Support(REAL, ndim=1, shape=(2,)),
        kernel=bivariate_normal.BivariateNormal,
        arrange=None,
        special_cases=(SpecialCase(MultivariateNormal.specification, {}, _as_bivariate),),
    )
    mu1: Value
    mu2: Value
    sigma1: Value
    sigma2: Value
    rho: Value

    def __init__(
        self,
        mu1: ArrayLike | None = None,
        mu2: ArrayLike | None = None,
        sigma1: ArrayLike | None = None,
        sigma2: ArrayLike | None = None,
        rho: ArrayLike | None = None,
    ) -> None:
        super().__init__(mu1=mu1, mu2=mu2, sigma1=sigma1, sigma2=sigma2, rho=rho)

    def _mean(self) -> Doubles:
        return np.stack(np.broadcast_arrays(self.mu1, self.mu2), axis=-1)

    def std(self) -> Doubles:
        """Both standard deviations.

        Examples
        --------
        >>> lc.BivariateNormal(0, 0, 1e-200, 2, 0.5).std()
        array([1.e-200, 2.e+000])
        """
        return np.full(self._full_shape(), np.stack(np.broadcast_arrays(self.sigma1, self.sigma2), axis=-1))

    def corr(self) -> Doubles:
        """The correlation matrix.

        Examples
        --------
        >>> lc.BivariateNormal(0, 0, 1e-200, 2, 0.5).corr()[0]
        array([1. , 0.5])
        """
        return self.fix(sigma1=np.ones_like(self.std()[..., 0]), sigma2=1).cov()

    def _covariance(self) -> Doubles:
        shared = self.rho * self.sigma1 * self.sigma2
        entries = np.stack(np.broadcast_arrays(np.square(self.sigma1), shared, shared, np.square(self.sigma2)), axis=-1)
        return entries.reshape(*entries.shape[:-1], 2, 2)
