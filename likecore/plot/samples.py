"""What the figures of a fit beside its sample share."""

import math
from typing import NamedTuple, Self

import numpy as np

from likecore._api.estimates import records_of
from likecore._api.results import Fit
from likecore._base.types import Doubles, Indices
from likecore._data.inputs import are_counts
from likecore._engine.messages import require_supremum
from likecore._engine.records import Records
from likecore._inference.checking.empirical import Empirical
from likecore._inference.checking.observations import Observations
from likecore._inference.checking.residuals import fitted_rows
from likecore._models.composed.wrappers import Truncated
from likecore._models.kinds import Composed
from likecore._models.model import constants_of
from likecore._models.univariate import Univariate
from likecore.plot.canvas import Style

_MOST_DOTS = 1500
_MOST_SPELLED_OUT = 100_000


class Sample(NamedTuple):
    records: Records
    rows: Observations
    fitted: Composed  # an array over the rows, if they differ

    @classmethod
    def of(cls, fit: object, purpose: str) -> Self:
        if not isinstance(fit, Fit):
            raise TypeError(f"{purpose} takes a Fit, such as fits[i] of a batch, not {type(fit).__name__}")
        records = records_of(fit)
        require_supremum(records, "distribution to draw")
        rows = Observations.of(records, purpose)
        return cls(records, rows, fitted_rows(records, rows.known))

    def given_entry(self) -> Composed:
        """The distribution that the sample shows: with delayed entry, that beyond the earliest."""
        fitted, entry = self.fitted, self.rows.entry.min()
        if not fitted.logsf(entry) < 0:
            return fitted
        low = entry + fitted.specification.support.discrete
        if not isinstance(fitted, Truncated):
            return Truncated(fitted, low=low)
        *_, cut_low, cut_high = constants_of(fitted).values()
        return Truncated(fitted.model, max(low, cut_low), cut_high)

    def spelled_out(self) -> tuple[Observations, Composed]:
        """With a row for each observation that a weight stands for, so that each draws its own residual."""
        rows = self.rows
        if not are_counts(rows.weights).all():
            return rows, self.fitted
        copies = np.ceil(rows.weights * min(_MOST_SPELLED_OUT / rows.weights.sum(), 1))
        index = np.repeat(np.arange(len(copies)), copies.astype(np.intp))
        known = {label: values[index] if values.ndim else values for label, values in rows.known.items()}
        ranges = rows.lower[index], rows.upper[index], rows.exact[index], rows.entry[index]
        return Observations(*ranges, (rows.weights / copies)[index], known), fitted_rows(self.records, known)


def staircase(estimate: Empirical, rows: Observations | None, discrete: bool = False) -> tuple[Doubles, Doubles]:
    """The corners of the survival function. Given the `rows`, it runs on to the last at which any is censored."""
    lower = estimate.lower + discrete
    x, survival = np.column_stack([lower, estimate.upper]).ravel(), np.repeat(np.append(1, estimate.survival), 2)[1:-1]
    x, survival = x[x > -math.inf], survival[x > -math.inf]  # below every limit on the left, nothing is known
    if rows is not None and rows.lower.max() > x.max(initial=-math.inf):
        return np.append(x, rows.lower.max()), np.append(survival, survival.min(initial=1))
    return x, survival


def span(x: Doubles, fitted: Univariate, margin: float) -> tuple[float, float]:
    """The range of `x`, with this share of it on each side as far as the support allows."""
    least, greatest = np.min(fitted.ppf(0)), np.max(fitted.ppf(1))
    room = margin * (np.ptp(x) or 1)
    return float(max(x.min() - room, least)), float(min(x.max() + room, greatest))


def thinned(count: int) -> Indices:
    """Which of so many sorted points to draw: all those in the tails, where they can be told apart."""
    if count <= _MOST_DOTS:
        return np.arange(count)
    half = np.geomspace(1, count / 2, _MOST_DOTS // 2).astype(np.intp)
    return np.union1d(half - 1, count - half)


def dots(count: int) -> Style:
    size = float(np.clip(40 / math.sqrt(count), 1.5, 4.5))
    return {"linestyle": "", "marker": "o", "markersize": size, "markeredgewidth": 0, "rasterized": count > 5000}
