"""Distributions of counts."""

import numpy as np
from numpy.typing import ArrayLike

from _likecore.drivers.multinomial_rows import log_coefficients
from _likecore.families import beta_binomial, binomial, negative_binomial, poisson
from likecore._base.checks import require_all
from likecore._base.types import Doubles, Value
from likecore._data.inputs import MAX_COUNT, require_counts
from likecore._models.distribution import Discrete
from likecore._models.domains import COUNT, NONNEGATIVE, UNIT
from likecore._models.families import normal_rules, scipy_twins
from likecore._models.families.continuous import Normal
from likecore._models.specification import TRIALS, Parameter, Role, SpecialCase, Specification, Support
from likecore._models.univariate import Univariate

_NO_TRIALS = "there are no trials, or too few classes, to single out a maximum"


def _log_inverse_factorials(x: Doubles, known: Doubles) -> Doubles:
    from scipy.special import gammaln

    return np.asarray(-gammaln(x + 1))


def _log_binomial_coefficients(x: Doubles, known: Doubles) -> Doubles:
    return log_coefficients(np.column_stack([x, known[0] - x]))[0]


def _require_exact_draws(mu: Value, dispersion: Value = None) -> None:
    """Keeps the chance of a draw above 2**53 below 1e-20."""
    with np.errstate(over="ignore"):
        reach = np.asarray(mu if dispersion is None else mu + 35 * (mu * dispersion))
    name = "mu" if dispersion is None else "mu * (1 + 35 * dispersion)"
    require_all(reach <= MAX_COUNT / 2, reach, f"for sampling, {name}", "at most 2**52")


class Poisson(Univariate, Discrete):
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

    specification = Specification(
        name="Poisson",
        parameters=(Parameter("mu", NONNEGATIVE, Role.MEAN),),
        support=Support(COUNT),
        kernel=poisson.Poisson,
        no_mle="every count is in the open class, so the likelihood rises for ever with mu",
        log_constants=_log_inverse_factorials,
        sufficient_statistics=lambda x, weights, known, mu: {"nobs": weights.sum(), "sum": weights @ x},
        total_suffices=True,
        scipy_twin=scipy_twins.poisson,
        check_draws=_require_exact_draws,
    )
    mu: Value

    def __init__(self, mu: ArrayLike | None = None) -> None:
        super().__init__(mu=mu)


class Binomial(Univariate, Discrete):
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

    specification = Specification(
        name="Binomial",
        parameters=(Parameter("p", UNIT, Role.MEAN),),
        constants=(TRIALS,),
        support=Support(COUNT, upper=(TRIALS.name,)),
        kernel=binomial.Binomial,
        no_mle=_NO_TRIALS,
        log_constants=_log_binomial_coefficients,
        sufficient_statistics=lambda x, weights, known, **_: {"trials": weights @ known[0], "successes": weights @ x},
        total_suffices=True,
        scipy_twin=scipy_twins.binomial,
    )
    trials: Value
    p: Value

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
        return Normal(mu=self.mean() - (0.5 if continuity else 0), sigma=spread)

    def normal_rule_holds(self) -> Value:
        """Whether more than 5 successes and more than 5 failures are expected.

        Examples
        --------
        >>> lc.Binomial(trials=[50, 51], p=0.1).normal_rule_holds()
        array([False,  True])
        """
        self._require_values()
        require_counts(np.asarray(self.trials), "trials")
        interior = np.logical_and(self.p > 0, self.p < 1)
        return interior & (self.trials >= self.min_trials_for_normal(np.where(interior, self.p, 0.5)))

    min_trials_for_normal = staticmethod(normal_rules.min_trials_for_normal)


class NegativeBinomial(Univariate, Discrete):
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

    specification = Specification(
        name="NegativeBinomial",
        parameters=(
            Parameter("mu", NONNEGATIVE, Role.MEAN),
            Parameter("dispersion", NONNEGATIVE, Role.SHAPE, regular_edges=(0,)),
        ),
        support=Support(COUNT),
        kernel=negative_binomial.NegativeBinomial,
        row_cost=2,
        no_mle="every count is 0 or in the open class, so the likelihood rises for ever as the tail grows heavier",
        log_constants=_log_inverse_factorials,
        special_cases=(SpecialCase(Poisson.specification, {"dispersion": 0}),),
        scipy_twin=scipy_twins.negative_binomial,
        check_draws=_require_exact_draws,
    )
    mu: Value
    dispersion: Value

    def __init__(self, mu: ArrayLike | None = None, dispersion: ArrayLike | None = None) -> None:
        super().__init__(mu=mu, dispersion=dispersion)


class BetaBinomial(Univariate, Discrete):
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

    specification = Specification(
        name="BetaBinomial",
        parameters=(Parameter("p", UNIT, Role.MEAN), Parameter("rho", UNIT, Role.SHAPE, regular_edges=(0,))),
        constants=(TRIALS,),
        support=Binomial.specification.support,
        kernel=beta_binomial.BetaBinomial,
        row_cost=16,
        no_mle=_NO_TRIALS,
        log_constants=_log_binomial_coefficients,
        special_cases=(SpecialCase(Binomial.specification, {"rho": 0}),),
        scipy_twin=scipy_twins.beta_binomial,
    )
    trials: Value
    p: Value
    rho: Value

    def __init__(
        self, trials: ArrayLike | None = None, p: ArrayLike | None = None, rho: ArrayLike | None = None
    ) -> None:
        super().__init__(trials=trials, p=p, rho=rho)
