"""One fit's observations of one variable, each as the range in which it is known to lie."""

from typing import NamedTuple, Self

import numpy as np

from likecore._base.types import Doubles, Mask, Numbers
from likecore._engine.records import Records
from likecore._engine.samples import ENTRY, Samples
from likecore._models.distribution import log_density_terms
from likecore._models.kinds import Composed
from likecore._models.specification import Support


class Observations(NamedTuple):
    """The rows that count. Each lies in ``lower < X <= upper``, and was seen only because it exceeds `entry`.

    An exact value is `upper`. Its `lower` is the same, unless the value has a probability of its own.
    """

    lower: Doubles
    upper: Doubles
    exact: Mask
    entry: Doubles  # -inf where there is none
    weights: Doubles
    known: dict[str, Doubles]  # the model's own columns: over these rows, or one number if they all agree

    @classmethod
    def of(cls, records: Records, purpose: str) -> Self:
        support = records.model.specification.support
        if support.ndim:
            raise ValueError(f"{purpose} is for one variable, but {records.model!r} describes several")
        sample = used_rows(records.samples)
        x = np.asarray(sample.x, np.float64)
        lower, upper = x.T if sample.censored else (x, x.copy())
        exact = lower == upper
        lower = np.where(exact, just_below(lower, support), lower)
        if records.samples.has_open_class:
            upper[-1], exact[-1] = np.inf, False
        entry = np.broadcast_to(sample.known.get(ENTRY[0], -np.inf) - np.float64(support.discrete), len(x))
        weights = np.ones(len(x)) if sample.weights is None else sample.weights
        return cls(lower, upper, exact, entry, weights, sample.constants())

    @property
    def rows_differ(self) -> bool:
        """Whether trials, bounds, exposure or covariates give the rows different distributions."""
        return any(values.ndim for values in self.known.values())

    @property
    def is_delayed(self) -> bool:
        return bool((self.entry > -np.inf).any())

    def log_tails(self, fitted: Composed, x: Doubles) -> tuple[Doubles, Doubles]:
        """Of each row's own distribution, given its entry: log P(X <= x) and log P(X > x)."""
        below, above = fitted.logcdf(x), fitted.logsf(x)
        if not self.is_delayed:
            return below, above
        seen = fitted.logsf(self.entry)
        return log_between(fitted, self.entry, x) - seen, np.minimum(above - seen, 0)

    def loglik(self, fitted: Composed) -> Doubles:
        """Of each row."""
        terms: Doubles = log_density_terms(fitted, self.upper, 0)[0]
        if not self.exact.all():
            terms = np.where(self.exact, terms, log_between(fitted, self.lower, self.upper))
        return terms - fitted.logsf(self.entry) if self.is_delayed else terms


def used_rows(sample: Samples) -> Samples:
    """Of one sample, the rows that count. A known column that they all agree on becomes one number."""
    sample.require_unchanged()
    used = sample.used()
    sample = sample.select(lambda array, event_ndim=0: np.broadcast_to(array, used.shape + array.shape[1:])[used])
    known = {label: each if (each != each[0]).any() else np.array(each[0]) for label, each in sample.known.items()}
    return sample._replace(known=known)


def just_below(x: Numbers, support: Support) -> Doubles:
    """Where the distribution function is P(X < x)."""
    if support.discrete:
        return np.asarray(x - 1.0)
    return np.where(np.isin(x, support.atoms), np.nextafter(x, -np.inf), x)


def log_between(distribution: Composed, lower: Doubles, upper: Doubles) -> Doubles:
    """log P(lower < X <= upper). The difference is taken in the smaller tail, which keeps its digits."""
    below, above = distribution.logcdf(upper), distribution.logsf(lower)
    whole = np.minimum(below, above)
    excess = np.where(below < above, distribution.logcdf(lower), distribution.logsf(upper))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(excess < whole, whole + np.log(-np.expm1(excess - whole)), -np.inf)
