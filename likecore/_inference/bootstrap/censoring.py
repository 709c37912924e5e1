"""Censors resamples as a sample was censored."""

from typing import NamedTuple, Self

import numpy as np

from likecore._base.types import Array, Doubles, Indices, Integers, Mask
from likecore._engine.records import Records
from likecore._engine.samples import Samples
from likecore._inference.checking.observations import Observations, just_below
from likecore._inference.significance.blocks import search_rows
from likecore._models.specification import Support


class Censoring(NamedTuple):
    """The conditional bootstrap of Davison and Hinkley (1997), for censoring on one side.

    A censored row keeps its limit. An exact one draws a limit beyond its value, from the reverse Kaplan-Meier estimate.
    """

    sign: int  # -1 for censoring on the left. The times are multiplied by it, so that it is always on the right
    times: Doubles  # of the rows, for each of some samples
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
        ends = np.stack([np.where(rows.exact, rows.upper, rows.lower), rows.upper], axis=-1)[None]
        if sign := int(censored_sides(ends, support)[0]):
            return cls.on_side(sign, ends, rows.weights[None], support)
        raise ValueError(
            "the parametric bootstrap takes censoring on the right or on the left, but not on both sides or in "
            f"intervals: the data do not say at which other times each value would have been inspected; {cure}"
        )

    @classmethod
    def on_side(cls, sign: int, ends: Doubles, weights: Doubles, support: Support) -> Self:
        hides_ties = sign < 0 and bool(support.discrete or support.atoms)
        return cls(sign, sign * ends[..., int(sign < 0)], ends[..., 0] == ends[..., 1], weights, hides_ties)

    def apply(self, samples: Samples, uniforms: Doubles, owners: Indices | int = 0) -> Samples:
        """To resamples of the samples `owners`, with any weights spelled out. Each value has a uniform."""
        values, limits = self.sign * samples.x, self._limits(uniforms, np.atleast_1d(owners))
        is_hidden = values >= limits if self.hides_ties else values > limits
        ends = np.stack([np.minimum(values, limits), np.where(is_hidden, np.inf, values)], axis=-1)
        return samples._replace(x=ends if self.sign > 0 else -ends[..., ::-1], event_shape=(2,), censored=True)

    def _limits(self, uniforms: Doubles, owners: Indices) -> Doubles:
        # An exact row comes first in a tie, since its limit may be that very time, unless that would have hidden it.
        order = np.lexsort([self.exact == self.hides_ties, self.times])
        times, weights = (np.take_along_axis(each, order, 1) for each in (self.times, self.weights))
        uncensored = np.cumprod(1 - np.take_along_axis(~self.exact, order, 1) * shares_at_risk(weights), axis=1)
        observations = observation_rows(self.weights)

        def by_value(rows: Array) -> Array:
            return np.asarray(np.take_along_axis(rows, observations, 1)[owners])

        chances = by_value(np.take_along_axis(uncensored, np.argsort(order), 1)) * (1 - uniforms)
        places = search_rows(np.asarray(-uncensored), -chances, owners)
        drawn = np.column_stack([times, np.full(len(times), np.inf)])[owners[:, None], places]
        return np.where(by_value(self.exact), drawn, by_value(self.times))


def censored_sides(ends: Doubles, support: Support) -> Integers:
    """For each sample: 1 if it is censored only on the right, -1 if only on the left, and otherwise 0."""
    lower, upper = ends[..., 0], ends[..., 1]
    is_left = (lower == upper) | (lower <= just_below(np.array(float(support.domain.low)), support))
    return np.where(((lower == upper) | (upper == np.inf)).all(axis=1), 1, -is_left.all(axis=1).astype(np.int64))


def shares_at_risk(weights: Doubles) -> Doubles:
    """Each weight, over the sum of it and the later ones in its row."""
    at_risk = np.cumsum(weights[:, ::-1], axis=1)[:, ::-1]
    return np.asarray(np.divide(weights, at_risk, out=np.zeros(weights.shape), where=weights > 0))


def observation_rows(weights: Doubles) -> Indices:
    """Each sample's row numbers, repeated by their whole weights. A smaller sample goes on with its last."""
    ends = np.cumsum(weights, axis=1)
    return search_rows(ends, np.minimum(np.arange(ends[:, -1].max()), ends[:, -1:] - 1))
