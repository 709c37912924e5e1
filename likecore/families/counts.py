"""Distributions of counts."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from _likecore.families import beta_binomial, binomial, negative_binomial, poisson
from likecore.domains import NONNEGATIVE, UNIT
from likecore.families.univariate import Discrete
from likecore.frozen import FrozenDict
from likecore.inputs import MAX_COUNT, require_all

_NO_TRIALS = "there are no trials, so every p is equally likely"


class Poisson(Discrete):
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
    mu: Any

    def __init__(self, mu: ArrayLike | None = None) -> None:
        super().__init__(mu=mu)

    def _require_drawable(self) -> None:
        _require_exact_draws(self.mu, "mu")


class Binomial(Discrete):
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
    _constants = ("trials",)
    _no_mle = _NO_TRIALS
    trials: Any
    p: Any

    def __init__(self, trials: ArrayLike | None = None, p: ArrayLike | None = None) -> None:
        super().__init__(trials=trials, p=p)


class NegativeBinomial(Discrete):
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
    _no_mle = "every count is 0, so at the fixed mu the likelihood rises for ever with the dispersion"
    mu: Any
    dispersion: Any

    def __init__(self, mu: ArrayLike | None = None, dispersion: ArrayLike | None = None) -> None:
        super().__init__(mu=mu, dispersion=dispersion)

    def _require_drawable(self) -> None:
        with np.errstate(over="ignore"):
            _require_exact_draws(self.mu + 35 * (self.mu * self.dispersion), "mu * (1 + 35 * dispersion)")


class BetaBinomial(Discrete):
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
    _constants = ("trials",)
    _no_mle = _NO_TRIALS
    trials: Any
    p: Any
    rho: Any

    def __init__(
        self, trials: ArrayLike | None = None, p: ArrayLike | None = None, rho: ArrayLike | None = None
    ) -> None:
        super().__init__(trials=trials, p=p, rho=rho)


def _require_exact_draws(reach: ArrayLike, name: str) -> None:
    """Keeps the chance of a draw above 2**53 below 1e-20."""
    values = np.asarray(reach)
    require_all(values <= MAX_COUNT / 2, values, f"for sampling, {name}", "at most 2**52")
