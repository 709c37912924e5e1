"""Censors resamples as a sample was censored."""

from typing import NamedTuple, Self

import numpy as np

from likecore._base.types import Doubles, Mask
from likecore._engine.records import Records
from likecore._engine.samples import Samples
from likecore._inference.checking.observations import Observations, just_below


class Censoring(NamedTuple):
    """The conditional bootstrap of Davison and Hinkley (1997), for censoring on one side.

    A censored row keeps its limit. An exact one draws a limit beyond its value, from the reverse Kaplan-Meier estimate.
    """

    sign: int  # -1 for censoring on the left. The times are multiplied by it, so that it is always on the right
    times: Doubles  # of the rows
    exact: Mask
    weights: Doubles
    hides_ties: bool  # whether a value that equals its limit is censored, as a count is on the left

    @classmethod
    def of(cls, fit: Records, cure: str) -> Self:
        """A range that starts at the end of the support is as good as open."""
        rows, support = Observations.of(fit, "censoring"), fit.model.specification.support
        if rows.is_delayed:
            raise ValueError(
                f"the parametric bootstrap cannot resample delayed entry, since it is not known who was missed; {cure}"
            )
        if (rows.exact | (rows.upper == np.inf)).all():
            return cls(1, np.where(rows.exact, rows.upper, rows.lower), rows.exact, rows.weights, False)
        if (rows.exact | (rows.lower <= just_below(np.array(float(support.domain.low)), support))).all():
            return cls(-1, -rows.upper, rows.exact, rows.weights, bool(support.discrete or support.atoms))
        raise ValueError(
            "the parametric bootstrap takes censoring on the right or on the left, but not on both sides or in "
            f"intervals: the data do not say at which other times each value would have been inspected; {cure}"
        )

    def apply(self, samples: Samples, rng: np.random.Generator) -> Samples:
        """To samples whose rows are these, with any weights spelled out."""
        values = self.sign * samples.x
        limits = self._draw_limits(rng, len(values))
        is_hidden = values >= limits if self.hides_ties else values > limits
        ends = np.stack([np.minimum(values, limits), np.where(is_hidden, np.inf, values)], axis=-1)
        return samples._replace(x=ends if self.sign > 0 else -ends[..., ::-1], event_shape=(2,), censored=True)

    def _draw_limits(self, rng: np.random.Generator, count: int) -> Doubles:
        # An exact row comes first in a tie, since its limit may be that very time, unless that would have hidden it.
        order = np.lexsort([self.exact == self.hides_ties, self.times])
        weights = self.weights[order]
        uncensored = np.cumprod(1 - ~self.exact[order] * weights / np.cumsum(weights[::-1])[::-1])
        rows = np.repeat(np.arange(len(order)), self.weights.astype(np.intp))
        chances = uncensored[np.argsort(order)[rows]] * (1 - rng.random((count, len(rows))))
        drawn = np.append(self.times[order], np.inf)[np.searchsorted(-uncensored, -chances, "right")]
        return np.where(self.exact[rows], drawn, self.times[rows])
