"""The kinds of class into which observations are sorted. Arrays have a first axis over the samples of a block."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from likecore._base.types import Doubles, Indices, Label, Numbers, Value
from likecore._inference.checking.observations import just_below, log_between
from likecore._inference.significance.blocks import Block, UnsuitedSample, search_rows
from likecore._models.covariates.regression import varying_parts
from likecore._models.kinds import Composed
from likecore._models.specification import Support

_MOST_PROBABILITIES = 10**8
_PROBABILITIES_PER_CHUNK = 2**18
_TIE = 1e-9  # of a class's probability


@dataclass(frozen=True)
class Ranges:
    """Classes of one variable. Each cut is the least value of a class, and the end classes take the tails."""

    cuts: Doubles  # a row for each sample, or one for all. Equal or infinite ones pad a row with empty classes
    support: Support
    least: Doubles  # of the support, as a column
    greatest: Doubles

    @property
    def size(self) -> int:
        return int(self.cuts.shape[1]) + 1

    def sizes(self) -> Indices:
        """How many classes each sample has, without its padding."""
        is_new = self.cuts > np.column_stack([np.full(len(self.cuts), -np.inf), self.cuts])[:, :-1]
        return np.asarray(1 + np.count_nonzero(is_new & (self.cuts < np.inf), axis=1))

    def observed(self, block: Block) -> Doubles:
        return add_up(block.weights, self._places(block), self.size)

    def log_expected(self, block: Block) -> Doubles:
        """In logarithms, which tell an impossible class from one whose probability underflows."""
        from scipy.special import logsumexp

        size = self.size
        if not block.rows_differ:
            return np.broadcast_to(self._log_probabilities(block.fitted()) + np.log(block.nobs), (len(block.x), size))
        distinct, log_sizes = _distinct_rows(block)
        if len(log_sizes) * size > _MOST_PROBABILITIES:
            raise UnsuitedSample(
                f"{size:,} classes for each of {len(log_sizes):,} different rows exceed the limit of "
                f"{_MOST_PROBABILITIES:,} probabilities; choose wider classes with bins="
            )
        total, step = np.full((len(block.x), size), -np.inf), max(_PROBABILITIES_PER_CHUNK // size // len(block.x), 1)
        for first in range(0, len(log_sizes), step):
            rows = block.fitted(dict(zip(block.known, distinct[:, first : first + step], strict=True)))
            logs = self._log_probabilities(rows) + log_sizes[first : first + step]
            total = np.logaddexp(total, logsumexp(logs, axis=0))
        return total

    def pooling_order(self, expected: Doubles) -> Indices:
        """Neighbours are merged, from the top class down."""
        return np.broadcast_to(np.arange(expected.shape[1])[::-1], expected.shape)[:, None]

    def totals(self, observed: Doubles) -> Indices:
        """How many sums of classes the sampling fixes."""
        return np.ones(len(observed), dtype=np.intp)

    def labels(self, merged_into: Indices) -> list[str]:
        """For one fit."""
        cuts = self.cuts[0, np.diff(merged_into) != 0].tolist()
        if names := self.support.labels:  # of ordered levels, which the values number
            return [" + ".join(map(str, names[int(a) : int(b)])) for a, b in pairwise([0, *cuts, len(names)])]
        if self.support.discrete:
            return [_count_label(*ends) for ends in pairwise([self.least.item(), *cuts, self.greatest.item() + 1])]
        for digits in range(4, 18):
            ends = [f"{cut:.{digits}g}" for cut in cuts]
            if len(set(ends)) == len(ends):
                break
        inner = (f"[{low}, {high})" for low, high in pairwise(ends))
        return [f"<{ends[0]}", *inner, f">={ends[-1]}"] if ends else ["all"]

    def _places(self, block: Block) -> Indices:
        return search_rows(self.cuts, block.x)

    def _log_probabilities(self, distribution: Composed) -> Doubles:
        ends, infinity = just_below(self.cuts, self.support), np.full((len(self.cuts), 1), np.inf)
        low, high = np.hstack([-infinity, ends]), np.hstack([ends, infinity])  # a class is low < X <= high
        single = (low + 1 == high) & (low < high) & self.support.discrete
        has_wide, has_single = ~single.all(axis=0), single.any(axis=0)
        wide = log_between(distribution, low[:, has_wide], high[:, has_wide])
        logs = np.empty((*wide.shape[:-1], self.size))
        logs[..., has_wide] = wide
        if has_single.any():
            masses = distribution.logpmf(high[:, has_single])
            logs[..., has_single] = np.where(single[:, has_single], masses, logs[..., has_single])
        return logs


@dataclass(frozen=True)
class WholeNumbers(Ranges):
    """A class for each count from a sample's `low` to its `high`, which are columns."""

    low: Numbers
    high: Numbers

    def sizes(self) -> Indices:
        return np.asarray(self.high - self.low + 1, np.intp).ravel()

    def _places(self, block: Block) -> Indices:
        return np.asarray(np.clip(block.x - self.low, 0, self.size - 1), np.intp)

    def _log_probabilities(self, distribution: Composed) -> Doubles:
        low, high = self.low, self.high
        values = np.hstack([low, self.cuts])
        ends = [values > high, low == high, values == low, values == high]
        tails: list[Value] = [-np.inf, 0, distribution.logcdf(low), distribution.logsf(high - 1)]
        return np.select(ends, tails, distribution.logpmf(values))


class Percentiles(Ranges):
    """Equiprobable classes of a density. The cuts are probabilities, since tails are quicker than quantiles."""

    def _places(self, block: Block) -> Indices:
        sizes, fitted = self.sizes()[:, None], block.fitted()
        scaled = np.asarray(fitted.cdf(block.x))
        scaled *= sizes
        np.clip(scaled, 0.5, sizes - 0.5, out=scaled)
        scaled += _TIE
        places = scaled.astype(np.intp)
        scaled -= places
        if scaled.min() > 2 * _TIE:
            return places
        cuts = fitted.ppf(self.cuts)  # a value may lie on a cut, as a median does, and rounding must not place it
        return search_rows(np.where(np.isnan(cuts), np.inf, cuts), block.x)

    def _log_probabilities(self, distribution: Composed) -> Doubles:
        sizes = self.sizes()[:, None]
        return np.where(np.arange(self.size) < sizes, -np.log(sizes), -np.inf)


class Cells(NamedTuple):
    """The cells of a multinomial, summed over the observations. No class spans two rows of a table."""

    places: Indices  # of the cells among the classes, shaped like an observation
    names: tuple[Label, ...]  # of the cells, if the model has any

    def sizes(self) -> Indices:
        return np.array([self.places.size])

    def observed(self, block: Block) -> Doubles:
        return np.asarray(np.einsum("sr,src->sc", block.weights, block.x.reshape(*block.weights.shape, -1)))

    def log_expected(self, block: Block) -> Doubles:
        if varying_parts(block.records.model):
            means = np.broadcast_to(block.fitted(block.known).mean(), block.x.shape)
            expected: Doubles = np.einsum("sr,src->sc", block.weights, means)
        else:
            totals = self.observed(block).reshape(-1, 1, *self.places.shape).sum(axis=-1, keepdims=True)
            one_trial = dict.fromkeys(block.records.model.specification.constant_names, 1)
            expected = totals * block.fitted().fix(**one_trial).mean()
        with np.errstate(divide="ignore"):
            return np.log(expected).reshape(len(block.x), -1)

    def pooling_order(self, expected: Doubles) -> Indices:
        """Cells have no order, so the smallest of each row are merged first."""
        rows = np.atleast_2d(self.places)
        return rows[:, :1] + np.argsort(expected[:, rows], kind="stable")

    def totals(self, observed: Doubles) -> Indices:
        """How many sums of classes the sampling fixes: one for each row with any trials."""
        return np.asarray(observed[:, np.atleast_2d(self.places)].any(axis=-1).sum(axis=-1))

    def labels(self, merged_into: Indices) -> list[str]:
        members: dict[int, list[str]] = {}
        for index, place in np.ndenumerate(self.places):
            name = str(self.names[index[0]]) if self.names else ",".join(map(str, index))
            members.setdefault(merged_into[place], []).append(name)
        return [" + ".join(cells) for cells in members.values()]


def add_up(values: Doubles, places: Indices, size: int) -> Doubles:
    """Each sample's sums of the values that have the same place."""
    cells = places + size * np.arange(len(places))[:, None]
    return np.asarray(np.bincount(cells.ravel(), values.ravel(), size * len(places)), np.float64).reshape(-1, size)


def _distinct_rows(block: Block) -> tuple[Doubles, Doubles]:
    """The known columns, and the logs of the rows' weights. Each is by row and sample, with an axis for classes."""
    known, weights = np.array(np.broadcast_arrays(*block.known.values())), block.weights.T
    if (known == known[:, :1]).all():
        known, first, groups = np.unique(known[:, 0], axis=1, return_index=True, return_inverse=True)
        places = np.broadcast_to(groups.ravel(), block.weights.shape)
        known, weights = known[:, None], add_up(block.weights, places, len(first)).T
    with np.errstate(divide="ignore"):
        return known.swapaxes(1, 2)[..., None], np.log(weights)[..., None]


def _count_label(first: float, beyond: float) -> str:
    if beyond - first == 1:
        return f"{first:.0f}"
    return f"{first:.0f}+" if beyond == math.inf else f"{first:.0f}-{beyond - 1:.0f}"
