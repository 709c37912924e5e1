"""The classes into which samples are sorted, with their observed and expected counts.

Samples are counted a block at a time, and one fit is a block of one. Arrays have a first axis over the samples.
"""

import math
import numbers
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from likecore._base.checks import require_all, require_whole, show
from likecore._base.types import Doubles, Indices, Label, Numbers, Value
from likecore._data.inputs import are_counts, as_doubles
from likecore._engine.records import Records
from likecore._inference.checking.observations import log_between
from likecore._inference.sample_likelihood import SampleLikelihood, greatest_value
from likecore._models.categorical import levels_of
from likecore._models.covariates.regression import varying_parts
from likecore._models.domains import NONNEGATIVE
from likecore._models.kinds import Composed

MOST_CLASSES = 100_000
ROUNDING = 1e-9  # so that an expected count of exactly 5 is not taken for less
_MOST_PROBABILITIES = 10**8
_PROBABILITIES_PER_CHUNK = 2**18


class Binning(NamedTuple):
    """The options of `Fit.frequencies`."""

    bins: ArrayLike | None = None
    min_expected: float | None = None


class Block(NamedTuple):
    """Fits to samples that can share their classes."""

    records: Records
    x: Numbers
    weights: Doubles
    known: dict[str, Doubles]  # over the rows of one fit. In a batch one value for all, or a row for each sample

    @property
    def nobs(self) -> Doubles:
        """As a column."""
        return self.records.nobs.reshape(-1, 1)

    @property
    def rows_differ(self) -> bool:
        """Whether trials, bounds, exposure or covariates give the rows different distributions."""
        return any((values != values[..., :1]).any() for values in self.known.values())

    def fitted(self, known: dict[str, Doubles] | None = None) -> Composed:
        """The fitted distributions, as a column. By default, at the known constants of the first row."""
        return self.records.distribution(known or {label: values[0] for label, values in self.known.items()})


@dataclass(frozen=True)
class Ranges:
    """Classes of one variable. Each cut is the least value of a class, and the end classes take the tails."""

    cuts: Doubles
    discrete: bool
    least: float  # of the support
    greatest: float
    names: tuple[Label, ...] = field(default=(), kw_only=True)  # of ordered levels, which the values number

    def observed(self, block: Block) -> Doubles:
        return _add_up(block.weights, self._places(block), len(self.cuts) + 1)

    def log_expected(self, block: Block) -> Doubles:
        """In logarithms, which tell an impossible class from one whose probability underflows."""
        from scipy.special import logsumexp

        size = len(self.cuts) + 1
        if not block.rows_differ:
            return np.broadcast_to(self._log_probabilities(block.fitted()) + np.log(block.nobs), (len(block.x), size))
        distinct, log_sizes = _distinct_rows(block)
        if len(log_sizes) * size > _MOST_PROBABILITIES:
            raise ValueError(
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
        cuts = self.cuts[np.diff(merged_into) != 0].tolist()
        if self.names:
            return [" + ".join(map(str, self.names[int(a) : int(b)])) for a, b in pairwise([0, *cuts, len(self.names)])]
        if self.discrete:
            return [_count_label(*ends) for ends in pairwise([self.least, *cuts, self.greatest + 1])]
        for digits in range(4, 18):
            ends = [f"{cut:.{digits}g}" for cut in cuts]
            if len(set(ends)) == len(ends):
                break
        inner = (f"[{low}, {high})" for low, high in pairwise(ends))
        return [f"<{ends[0]}", *inner, f">={ends[-1]}"] if ends else ["all"]

    def _places(self, block: Block) -> Indices:
        return self.cuts.searchsorted(block.x, side="right")

    def _log_probabilities(self, distribution: Composed) -> Doubles:
        ends = np.concatenate([[-np.inf], self.cuts - self.discrete, [np.inf]])  # a class is low < X <= high
        single = (np.diff(ends) == 1) & self.discrete
        low, high = ends[:-1][~single], ends[1:][~single]
        wide = log_between(distribution, low, high)
        logs = np.empty((*wide.shape[:-1], len(single)))
        logs[..., ~single] = wide
        if single.any():
            logs[..., single] = distribution.logpmf(ends[1:][single])
        return logs


@dataclass(frozen=True)
class WholeNumbers(Ranges):
    """A class for each count. The cuts span the block, but a sample's own classes end at its `low` and `high`."""

    low: Numbers
    high: Numbers

    def _places(self, block: Block) -> Indices:
        return np.asarray(np.clip(block.x - self.low.min(), 0, len(self.cuts)), np.intp)

    def _log_probabilities(self, distribution: Composed) -> Doubles:
        values, low, high = np.append(self.low.min(), self.cuts), self.low, self.high
        ends = [(values < low) | (values > high), low == high, values == low, values == high]
        tails: list[Value] = [-np.inf, 0, distribution.logcdf(low), distribution.logsf(high - 1)]
        return np.select(ends, tails, distribution.logpmf(values))


class Percentiles(Ranges):
    """Equiprobable classes, with cuts on the scale of each sample's own distribution function."""

    def _places(self, block: Block) -> Indices:
        return np.asarray(np.minimum((len(self.cuts) + 1) * block.fitted().cdf(block.x), len(self.cuts)), np.intp)

    def _log_probabilities(self, distribution: Composed) -> Doubles:
        return np.array(-math.log(len(self.cuts) + 1))


class Cells(NamedTuple):
    """The cells of a multinomial, summed over the observations. No class spans two rows of a table."""

    places: Indices  # of the cells among the classes, shaped like an observation
    names: tuple[Label, ...]  # of the cells, if the model has any

    def observed(self, block: Block) -> Doubles:
        return np.asarray(np.einsum("sr,src->sc", block.weights, block.x.reshape(*block.weights.shape, -1)))

    def log_expected(self, block: Block) -> Doubles:
        if varying_parts(block.records.model):
            expected: Doubles = block.weights @ np.asarray(block.fitted(block.known).mean())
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


class Frequencies(NamedTuple):
    """Where a sample has fewer classes than others of its block, the rest are empty and impossible."""

    classes: Ranges | Cells
    observed: Doubles
    log_expected: Doubles
    merged_into: Indices  # where the counts of each of `classes` are, after pooling
    totals: Indices  # how many sums of classes the sampling fixes


def frequencies_of(likelihood: SampleLikelihood, binning: Binning) -> Frequencies:
    """For one fit, so without the first axis."""
    classes, observed, log_expected, merged_into, totals = count(block_of_one(likelihood), binning)
    in_order = list(dict.fromkeys(merged_into[0].tolist()))
    return Frequencies(classes, observed[0, in_order], log_expected[0, in_order], merged_into[0], totals[0])


def block_of_one(likelihood: SampleLikelihood) -> Block:
    x, weights, _ = likelihood.rows
    return Block(likelihood.records, x[None], weights[None], likelihood.known)


def count(block: Block, binning: Binning) -> Frequencies:
    if block.records.samples.censored:
        raise ValueError(
            "censored values have no classes: how many to expect depends on how they came to be censored, "
            "which the data do not say; use gof(statistic='ks'), 'ad' or 'cvm', or compare with a larger model"
        )
    model = block.records.model
    classes = _cells(block, binning.bins) if model.specification.support.ndim else _ranges(block, binning.bins)
    observed = classes.observed(block)
    places = np.broadcast_to(np.arange(observed.shape[1]), observed.shape)
    counts = Frequencies(classes, observed, classes.log_expected(block), places, classes.totals(observed))
    return counts if binning.min_expected is None else _pooled(counts, binning.min_expected)


def _distinct_rows(block: Block) -> tuple[Doubles, Doubles]:
    """The known columns, and the logs of the rows' weights. Each is by row and sample, with an axis for classes."""
    known = np.array(list(block.known.values())).reshape(len(block.known), *block.weights.shape)
    weights = block.weights.T
    if (known == known[:, :1]).all():
        known, first, groups = np.unique(known[:, 0], axis=1, return_index=True, return_inverse=True)
        places = np.broadcast_to(groups.ravel(), block.weights.shape)
        known, weights = known[:, None], _add_up(block.weights, places, len(first)).T
    with np.errstate(divide="ignore"):
        return known.swapaxes(1, 2)[..., None], np.log(weights)[..., None]


def _cells(block: Block, bins: ArrayLike | None) -> Cells:
    model, shape = block.records.model, block.records.layout.event_shape
    if not model.specification.support.counts_trials:
        raise ValueError(
            f"{model!r} describes several continuous variables, which have no natural classes; "
            "fit and check each variable on its own"
        )
    if bins is not None:
        raise ValueError("the classes of a multinomial are its cells, so it takes no bins; min_expected= pools them")
    return Cells(np.arange(math.prod(shape)).reshape(shape), model.specification.support.labels)


def _ranges(block: Block, bins: ArrayLike | None) -> Ranges:
    model, sample = block.records.model, block.records.samples
    discrete, greatest = model.specification.support.discrete, greatest_value(model, block.known)
    if names := levels_of(model):
        if bins is not None:
            raise ValueError("each ordered level is a class, so there are no bins; min_expected= pools them")
        return Ranges(np.arange(1.0, len(names)), True, 0, len(names) - 1, names=names)
    rows = block.fitted(block.known if block.rows_differ else None)
    least = float(np.min(rows.ppf(0))) + discrete
    open_from = float(sample.x[-1]) if sample.has_open_class and sample.x[-1] < greatest else math.inf
    if bins is None and discrete:
        return _whole_numbers(block, least, greatest)
    if bins is None or isinstance(bins, numbers.Number):
        levels = _equiprobable_levels(block, bins)
        if block.records.rows.ndim > 1:
            return Percentiles(levels, discrete, 0, 1)
        cuts = np.unique(rows.ppf(levels)) + discrete
        cuts = cuts[cuts <= open_from]
    else:  # resamples make do with the cuts that suited the table
        cuts = _given_cuts(bins, discrete, open_from if sample.from_table else math.inf)
    return Ranges(cuts[(least < cuts) & (cuts <= greatest) & np.isfinite(cuts)], discrete, least, greatest)


def _whole_numbers(block: Block, least: float, greatest: float) -> WholeNumbers:
    x, listed, sample = block.x, block.weights > 0, block.records.samples
    if sample.from_table:  # its empty classes count too, but the core has not checked them
        x = x if block.records.rows.ndim > 1 else sample.x[None]
        listed = are_counts(x) & (x <= greatest)
    low = np.maximum(np.where(listed, x, np.inf).min(axis=1, keepdims=True), least)
    high = np.where(listed, x, -np.inf).max(axis=1, keepdims=True)
    first, last = int(low.min()), int(high.max())
    if last - first >= MOST_CLASSES:
        raise ValueError(
            f"the counts from {first:,} to {last:,} make more than {MOST_CLASSES:,} classes; "
            "choose wider ones with bins="
        )
    return WholeNumbers(np.arange(first + 1, last + 1).astype(np.float64), True, least, greatest, low, high)


def usual_classes(nobs: Doubles) -> Doubles:
    """For continuous data: 2 n**0.4, but each is to expect 5."""
    return np.minimum(np.minimum(np.ceil(2 * nobs**0.4), nobs // 5), MOST_CLASSES)


def _equiprobable_levels(block: Block, bins: object) -> Doubles:
    if bins is None:  # enough to leave a degree of freedom
        bins = max(int(usual_classes(block.nobs)[0, 0]), block.records.layout.dimension + 2)
    size = require_whole(bins, "bins", 1)
    _require_few(size)
    if block.rows_differ:
        raise ValueError(
            "with unequal trials, bounds or covariates no classes are equiprobable, "
            "so give bins as the cuts between classes"
        )
    return np.arange(1, size) / size


def _given_cuts(bins: ArrayLike, discrete: bool, open_from: float) -> Doubles:
    cuts = as_doubles(bins, "bins")
    if cuts.ndim != 1:
        raise ValueError(f"bins must be a number of classes or a vector of cuts, not {show(bins)}")
    _require_few(len(cuts) + 1)
    require_all(~np.isnan(cuts), cuts, "each of bins", "a number")
    require_all(np.insert(cuts[1:] > cuts[:-1], 0, True), cuts, "each of bins", "above the one before")
    if discrete:
        require_all(cuts == np.floor(cuts), cuts, "for counts, each of bins", "a whole number")
    rule = f"at most {open_from:.0f}, since the open class cannot be split"
    require_all((cuts <= open_from) | np.isinf(cuts), cuts, "each of bins", rule)
    return cuts


def _require_few(size: int) -> None:
    if size > MOST_CLASSES:
        raise ValueError(f"bins gives {size:,} classes; the limit is {MOST_CLASSES:,}")


def _pooled(counts: Frequencies, min_expected: float) -> Frequencies:
    least = NONNEGATIVE.check(min_expected, "min_expected")
    if not isinstance(least, float):
        raise ValueError(f"min_expected must be one number, but has shape {least.shape}")
    if least == 0:
        return counts
    expected = np.exp(counts.log_expected)
    order = counts.classes.pooling_order(expected)  # by sample, row of the table, and turn
    samples, rows = np.arange(len(order))[:, None, None], order.shape[1]
    into = np.empty(expected.shape, dtype=np.intp)
    into[samples, order] = rows * _runs(expected[samples, order], least) + np.arange(rows)[:, None]
    observed, expected = (_add_up(values, into, into.max() + 1) for values in (counts.observed, expected))
    with np.errstate(divide="ignore"):
        return counts._replace(observed=observed, log_expected=np.log(expected), merged_into=into)


def _runs(expected: Doubles, least: float) -> Indices:
    """On the last axis, numbers consecutive runs that each expect at least `least`. What is left joins the last."""
    columns = expected.reshape(-1, expected.shape[-1]).T
    runs: list[Value] = []
    complete: Value = 0
    total: Value = 0.0
    for column in columns if columns.shape[1] > 1 else columns.ravel().tolist():  # floats are quicker than short arrays
        total = total + column
        is_full = total >= least * (1 - ROUNDING)
        complete, total = complete + is_full, total - total * is_full
        runs.append(complete - is_full)
    return np.minimum(runs, np.maximum(complete - 1, 0)).T.reshape(expected.shape)


def _add_up(values: Doubles, places: Indices, size: int) -> Doubles:
    """Each sample's sums of the values that have the same place."""
    cells = places + size * np.arange(len(places))[:, None]
    return np.asarray(np.bincount(cells.ravel(), values.ravel(), size * len(places)), np.float64).reshape(-1, size)


def _count_label(first: float, beyond: float) -> str:
    if beyond - first == 1:
        return f"{first:.0f}"
    return f"{first:.0f}+" if beyond == math.inf else f"{first:.0f}-{beyond - 1:.0f}"
