"""Chooses the classes of a test of fit, and gives their observed and expected counts."""

import math
import numbers
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from likecore._base.checks import require_all, require_whole, show
from likecore._base.kinds import kinds_of
from likecore._base.types import Doubles, Indices, Value
from likecore._data.inputs import are_counts, as_doubles
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.significance.blocks import Block, UnsuitedSample, block_of_one, pieces
from likecore._inference.significance.partitions import Cells, Percentiles, Ranges, WholeNumbers, add_up
from likecore._models.categorical import levels_of
from likecore._models.domains import NONNEGATIVE

MOST_CLASSES = 100_000
ROUNDING = 1e-9  # so that an expected count of exactly 5 is not taken for less
_FEW_CLASSES = 64  # padding to so many is quicker than counting samples apart


class Binning(NamedTuple):
    """The options of `Fit.frequencies`."""

    bins: ArrayLike | None = None
    min_expected: float | None = None


class Frequencies(NamedTuple):
    """Where a sample has fewer classes than others of its block, the rest are empty and impossible."""

    classes: Ranges | Cells
    observed: Doubles
    log_expected: Doubles
    merged_into: Indices  # where the counts of each of `classes` are, after pooling
    totals: Indices  # how many sums of classes the sampling fixes
    sizes: Indices  # how many classes there are, after pooling and without that padding


def frequencies_of(likelihood: SampleLikelihood, binning: Binning) -> Frequencies:
    """For one fit, so without the first axis."""
    classes, *arrays = _count(block_of_one(likelihood), binning)
    observed, log_expected, merged_into, totals, size = (each[0] for each in arrays)
    in_order = list(dict.fromkeys(merged_into.tolist()))
    return Frequencies(classes, observed[in_order], log_expected[in_order], merged_into, totals, size)


def frequencies_in(block: Block, binning: Binning) -> Iterator[tuple[Indices, Frequencies]]:
    """For samples with about as many classes at a time, with their places in the block."""
    _require_uncensored(block)
    sizes = _usual_sizes(block).ravel()
    if has_whole_numbers(block, binning):
        low, high = listed_counts(block)
        sizes = (high - low + 1).ravel()
    elif binning.bins is not None and not block.records.model.specification.support.ndim:
        bins = binning.bins
        sizes[:] = np.size(bins) + 1 if np.ndim(bins) else min(require_whole(bins, "bins", 1), MOST_CLASSES)
    for kind in kinds_of(np.arange(len(sizes)), [block.uneven, np.frexp(sizes // _FEW_CLASSES)[1]]):
        for places in pieces(kind, int(sizes[kind].max())):
            yield places, _count(block.among(places), binning)


def has_whole_numbers(block: Block, binning: Binning) -> bool:
    """Whether each count is a class."""
    model = block.records.model
    support = model.specification.support
    return binning.bins is None and support.discrete and not (support.ndim or levels_of(model))


def listed_counts(block: Block) -> tuple[Doubles, Doubles]:
    """The least and the greatest of each sample, as columns."""
    x, listed, sample = block.x, block.weights > 0, block.records.samples
    if sample.from_table:  # its empty classes count too, but the core has not checked them
        x = x if block.records.rows.ndim > 1 else sample.x[None]
        listed = are_counts(x) & (x <= block.greatest)
    low, high = np.where(listed, x, np.inf).min(axis=1), np.where(listed, x, -np.inf).max(axis=1)
    return low[:, None], high[:, None]


def _count(block: Block, binning: Binning) -> Frequencies:
    _require_uncensored(block)
    model = block.records.model
    classes = _cells(block, binning.bins) if model.specification.support.ndim else _ranges(block, binning)
    observed = classes.observed(block)
    places = np.broadcast_to(np.arange(observed.shape[1]), observed.shape)
    sizes = np.broadcast_to(classes.sizes(), len(observed))
    counts = Frequencies(classes, observed, classes.log_expected(block), places, classes.totals(observed), sizes)
    return counts if binning.min_expected is None else _pooled(counts, binning.min_expected)


def _require_uncensored(block: Block) -> None:
    if block.records.samples.censored:
        raise ValueError(
            "censored values have no classes: how many to expect depends on how they came to be censored, "
            "which the data do not say; use gof(statistic='ks'), 'ad' or 'cvm', or compare with a larger model"
        )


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


def _ranges(block: Block, binning: Binning) -> Ranges:
    model, bins, greatest = block.records.model, binning.bins, block.greatest
    support = model.specification.support
    if names := levels_of(model):
        if bins is not None:
            raise ValueError("each ordered level is a class, so there are no bins; min_expected= pools them")
        return Ranges(np.arange(1.0, len(names))[None], support, np.zeros((1, 1)), greatest)
    rows = block.fitted(block.known if block.rows_differ else None)
    least = np.atleast_2d(rows.ppf(0)).min(axis=1, keepdims=True) + support.discrete
    if has_whole_numbers(block, binning):
        return _whole_numbers(block, least, greatest)
    if bins is None or isinstance(bins, numbers.Number):
        levels = _equiprobable_levels(block, bins)
        if block.records.rows.ndim > 1 and not (support.discrete or support.atoms):
            return Percentiles(levels, support, least, greatest)
        cuts = rows.ppf(levels) + support.discrete
        cuts = np.where(cuts <= block.censored_from, cuts, np.inf)
    else:  # resamples make do with the cuts that suited the table
        open_from = block.censored_from.min() if block.records.samples.from_table else math.inf
        cuts = _given_cuts(bins, support.discrete, open_from)[None]
    cuts = np.sort(np.where(cuts <= least, -np.inf, np.where(cuts <= greatest, cuts, np.inf)))
    if (cuts == cuts[0]).all():
        cuts = np.unique(cuts[0, np.isfinite(cuts[0])])[None]
    return Ranges(cuts, support, least, greatest)


def _whole_numbers(block: Block, least: Doubles, greatest: Doubles) -> WholeNumbers:
    low, high = listed_counts(block)
    low = np.maximum(low, least)
    first, last = (int(each[(high - low).argmax(), 0]) for each in (low, high))
    if last - first >= MOST_CLASSES:
        raise UnsuitedSample(
            f"the counts from {first:,} to {last:,} make more than {MOST_CLASSES:,} classes; "
            "choose wider ones with bins="
        )
    cuts = low + np.arange(1, last - first + 1)
    return WholeNumbers(cuts, block.records.model.specification.support, least, greatest, low, high)


def _usual_sizes(block: Block) -> Doubles:
    """As a column: 2 n**0.4 classes, but each is to expect 5, and a degree of freedom is to be left."""
    sizes = np.minimum(np.minimum(np.ceil(2 * block.nobs**0.4), block.nobs // 5), MOST_CLASSES)
    return np.asarray(np.maximum(sizes, block.records.layout.dimension + 2))


def _equiprobable_levels(block: Block, bins: object) -> Doubles:
    """A row for each sample, or one for all, which is padded with inf."""
    if bins is None:
        sizes = _usual_sizes(block)
    else:
        _require_few(size := require_whole(bins, "bins", 1))
        sizes = np.full((1, 1), size)
    if block.rows_differ:
        raise ValueError(
            "with unequal trials, bounds or covariates no classes are equiprobable, "
            "so give bins as the cuts between classes"
        )
    steps = np.arange(1, sizes.max())
    return np.where(steps < sizes, steps / sizes, np.inf)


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
    observed, expected = (add_up(values, into, into.max() + 1) for values in (counts.observed, expected))
    sizes = 1 + np.count_nonzero(np.diff(np.sort(into)), axis=1)
    with np.errstate(divide="ignore"):
        return counts._replace(observed=observed, log_expected=np.log(expected), merged_into=into, sizes=sizes)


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
