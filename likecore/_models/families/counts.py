"""Distributions of counts."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from _likecore.drivers.multinomial_rows import log_coefficients
from _likecore.families import beta_binomial, binomial, negative_binomial, poisson
from likecore._base.frozen import FrozenDict
from likecore._data.inputs import MAX_COUNT, Doubles, require_all
from likecore._models.distribution import Discrete
from likecore._models.domains import NONNEGATIVE, UNIT
from likecore._models.families import normal_rules
from likecore._models.families.continuous import Normal
from likecore._models.univariate import Univariate
from likecore._tracing.traced import Traced


class _Unbounded(Univariate, Discrete):
    def _log_constants(self, x: Doubles, known: Doubles) -> Doubles:
        from scipy.special import gammaln

        return np.asarray(-gammaln(x + 1))


class _Successes(Univariate, Discrete):
    _constants = ("trials",)
    _no_mle = "there are no trials, or too few classes, to single out a maximum"
    trials: Any
    p: Any

    def _traced_log_density(self, x: Any) -> Any:
        density = super()._traced_log_density(x)
        if not isinstance(self.trials, Traced):
            return density
        # These trials are a user's known constants, which no check has seen as counts.
        trials: Any = self.trials
        return np.where((np.floor(trials) == trials) & (trials <= MAX_COUNT), density, -np.inf)

    def _log_constants(self, x: Doubles, known: Doubles) -> Doubles:
        return log_coefficients(np.column_stack([x, known[0] - x]))[0]


class Poisson(_Unbounded):
    """The Poisson distribution.

    Parameters
    ----------
    mu : array_like, optional
        The mean, at least 0.

    Examples
    --------
    >>> lc.fit(lc.Poisson(), [2, 0, 1, 3]).params
    {'mu': 1.5}
    """

    _family = poisson.Poisson()
    _parameters = FrozenDict(mu=NONNEGATIVE)
    _no_mle = "every count is in the open class, so the likelihood rises for ever with mu"
    mu: Any

    def __init__(self, mu: ArrayLike | None = None) -> None:
        super().__init__(mu=mu)

    def _require_drawable(self) -> None:
        _require_exact_draws(self.mu, "mu")

    def _as_scipy(self, stats: Any) -> Any:
        return stats.poisson(self.mu)

    def _sufficient_statistics(self, x: Doubles, weights: Doubles, known: Doubles) -> dict[str, Any]:
        return {"nobs": weights.sum(), "sum": weights @ x}


class Binomial(_Successes):
    """The number of successes in independent trials.

    Parameters
    ----------
    trials : int, array_like or str, optional
        Known, and never estimated: one number, one per observation, or a column name.
        Leave it out only for a sweep whose grid supplies it.
    p : array_like, optional
        The probability of success.

    Examples
    --------
    >>> lc.fit(lc.Binomial(trials=[10, 30]), [4, 6]).params
    {'p': 0.25}
    """

    _family = binomial.Binomial()
    _parameters = FrozenDict(p=UNIT)

    def __init__(self, trials: ArrayLike | None = None, p: ArrayLike | None = None) -> None:
        super().__init__(trials=trials, p=p)

    def normal_approximation(self, *, continuity: bool = False) -> Normal:
        """The normal with the same mean and variance. `normal_rule_holds` says whether to trust it.

        Parameters
        ----------
        continuity : bool
            Whether to shift it down by a half, so that its ``cdf(x)`` and ``sf(x)`` are the
            continuity-corrected approximations at a whole number x.

        Examples
        --------
        >>> d = lc.Binomial(trials=50, p=0.515)
        >>> np.round([d.cdf(25), d.normal_approximation(continuity=True).cdf(25)], 4)
        array([0.4713, 0.4718])
        """
        spread = np.asarray(self.std())
        require_all(spread > 0, spread, "for a normal approximation, the standard deviation", "positive")
        return Normal(mu=self.mean() - 0.5 * continuity, sigma=spread)

    def normal_rule_holds(self) -> Any:
        """Whether more than 5 successes and more than 5 failures are expected.

        Examples
        --------
        >>> lc.Binomial(trials=[50, 51], p=0.1).normal_rule_holds()
        array([False,  True])
        """
        self._require_values(self._values)
        interior = (self.p > 0) & (self.p < 1)
        return interior & normal_rules.normal_rule_holds(self.trials, np.where(interior, self.p, 0.5))

    min_trials_for_normal = staticmethod(normal_rules.min_trials_for_normal)

    def _as_scipy(self, stats: Any) -> Any:
        return stats.binom(np.asarray(self.trials, dtype=np.int64)[()], self.p)

    def _sufficient_statistics(self, x: Doubles, weights: Doubles, known: Doubles) -> dict[str, Any]:
        return {"trials": weights @ known[0], "successes": weights @ x}


class NegativeBinomial(_Unbounded):
    """Overdispersed counts, with variance ``mu + dispersion * mu**2``.

    Parameters
    ----------
    mu : array_like, optional
        The mean, at least 0.
    dispersion : array_like, optional
        At least 0, which is the Poisson. R's ``size`` and SciPy's ``n`` are ``1 / dispersion``.

    Examples
    --------
    >>> fit = lc.fit(lc.NegativeBinomial(), [2, 3, 3, 4])
    >>> print(fit.status, fit.params)
    boundary {'mu': 3.0, 'dispersion': 0.0}
    """

    _family = negative_binomial.NegativeBinomial()
    _parameters = FrozenDict(mu=NONNEGATIVE, dispersion=NONNEGATIVE)
    _no_mle = "every count is 0 or in the open class, so the likelihood rises for ever as the tail grows heavier"
    _row_cost = 2
    mu: Any
    dispersion: Any

    def __init__(self, mu: ArrayLike | None = None, dispersion: ArrayLike | None = None) -> None:
        super().__init__(mu=mu, dispersion=dispersion)

    def _require_drawable(self) -> None:
        with np.errstate(over="ignore"):
            _require_exact_draws(self.mu + 35 * (self.mu * self.dispersion), "mu * (1 + 35 * dispersion)")

    def _has_regular_edge(self, name: str, value: float) -> bool:
        return name == "dispersion" and value == 0

    def _as_scipy(self, stats: Any) -> Any:
        if np.all(self.dispersion == 0) or np.all(self.mu == 0):
            return stats.poisson(self.mean())
        excess = np.asarray(self.dispersion * self.mu)
        # SciPy takes 1 / (1 + excess), whose rounding would change the mean.
        require_all((excess > 1e-9) | (self.mu == 0), excess, "for SciPy's nbinom, dispersion * mu", "above 1e-9")
        return stats.nbinom(1 / self.dispersion, 1 / (1 + self.dispersion * self.mu))


class BetaBinomial(_Successes):
    """Successes in correlated trials: a binomial whose probability is Beta(a, b).

    Parameters
    ----------
    trials : int, array_like or str, optional
        As for `Binomial`.
    p : array_like, optional
        The mean probability, ``a / (a + b)``.
    rho : array_like, optional
        The correlation between trials, ``1 / (a + b + 1)``. 0 is the binomial; 1 is all or nothing.

    Examples
    --------
    >>> fit = lc.fit(lc.BetaBinomial(trials=12), lc.datasets.geissler_boys())
    >>> round(fit.params["rho"], 6)
    0.014997
    """

    _family = beta_binomial.BetaBinomial()
    _parameters = FrozenDict(p=UNIT, rho=UNIT)
    _row_cost = 16
    rho: Any

    def __init__(
        self, trials: ArrayLike | None = None, p: ArrayLike | None = None, rho: ArrayLike | None = None
    ) -> None:
        super().__init__(trials=trials, p=p, rho=rho)

    def _has_regular_edge(self, name: str, value: float) -> bool:
        return name == "rho" and value == 0

    def _as_scipy(self, stats: Any) -> Any:
        if np.all((self.rho == 0) | (self.p == 0) | (self.p == 1)):
            return Binomial(self.trials, self.p).to_scipy()
        if np.ndim(self.trials + self.p + self.rho) == 0 and self.rho == 1 and self.trials > 0:
            return stats.rv_discrete(values=([0, self.trials], [1 - self.p, self.p]))()
        for name in self._parameters:
            values = np.asarray(self._values[name])
            require_all((values > 0) & (values < 1), values, f"for SciPy's betabinom, {name}", "off the edges")
        size = (1 - self.rho) / self.rho
        return stats.betabinom(np.asarray(self.trials, dtype=np.int64)[()], self.p * size, (1 - self.p) * size)


def _require_exact_draws(reach: ArrayLike, name: str) -> None:
    """Keeps the chance of a draw above 2**53 below 1e-20."""
    values = np.asarray(reach)
    require_all(values <= MAX_COUNT / 2, values, f"for sampling, {name}", "at most 2**52")
