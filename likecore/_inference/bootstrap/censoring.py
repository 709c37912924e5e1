"""Censors resamples as a sample was censored."""

from typing import NamedTuple, Self

import numpy as np

from likecore._base.types import Doubles, Mask
from likecore._engine.samples import Samples
from likecore._inference.checking.observations import Observations


class Censoring(NamedTuple):
    """The conditional bootstrap of Davison and Hinkley (1997), for censoring on one side.

    A censored row keeps its limit. An exact one draws a limit beyond its value, from the reverse Kaplan-Meier estimate.
    """

    sign: int  # -1 for censoring on the left. The times are multiplied by it, so that it is always on the right
    times: Doubles  # of the rows
    exact: Mask
    weights: Doubles

    @classmethod
    def of(cls, rows: Observations, least: float, purpose: str) -> Self:
        """A range that starts at `least`, the end of the support, is as good as open."""
        cure = "see fit.residuals() and lc.plot.survival, or compare with a larger model by lr_test"
        if rows.is_delayed:
            raise ValueError(f"{purpose} cannot resample delayed entry, since it is not known who was missed; {cure}")
        if (rows.exact | (rows.upper == np.inf)).all():
            return cls(1, rows.lower, rows.exact, rows.weights)
        if (rows.exact | (rows.lower <= least)).all():
            return cls(-1, -rows.upper, rows.exact, rows.weights)
        raise ValueError(
            f"{purpose} takes censoring on the right or on the left, but not on both sides or in intervals: "
            f"the data do not say at which other times each value would have been inspected; {cure}"
        )

    def apply(self, samples: Samples, rng: np.random.Generator) -> Samples:
        """To samples whose rows are these, with any weights spelled out."""
        values = self.sign * samples.x
        limits = self._draw_limits(rng, len(values))
        ends = np.stack([np.minimum(values, limits), np.where(values > limits, np.inf, values)], axis=-1)
        return samples._replace(x=ends if self.sign > 0 else -ends[..., ::-1], event_shape=(2,), censored=True)

    def _draw_limits(self, rng: np.random.Generator, count: int) -> Doubles:
        order = np.lexsort([~self.exact, self.times])  # in a tie, the exact value came first
        weights = self.weights[order]
        uncensored = np.cumprod(1 - ~self.exact[order] * weights / np.cumsum(weights[::-1])[::-1])
        rows = np.repeat(np.arange(len(order)), self.weights.astype(np.intp))
        chances = uncensored[np.argsort(order)[rows]] * (1 - rng.random((count, len(rows))))
        drawn = np.append(self.times[order], np.inf)[np.searchsorted(-uncensored, -chances, "right")]
        return np.where(self.exact[rows], drawn, self.times[rows])
