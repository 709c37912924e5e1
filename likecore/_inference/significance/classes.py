"""The classes into which samples are sorted, with their observed and expected counts.

Samples are counted a block at a time, and one fit is a block of one. Arrays have a first axis over the samples.
"""

import math
import numbers
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from likecore._base.types import Doubles, Indices, Label, Numbers, Value
from likecore._data.inputs import are_counts, as_doubles, require_all, require_whole, show
from likecore._engine.records import Records
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._models.covariates.regression import Regression, family_of
from likecore._models.custom.categorical import Labelled
from likecore._models.distribution import Discrete
from likecore._models.domains import NONNEGATIVE
from likecore._models.univariate import Univariate

MOST_CLASSES = 100_000
ROUNDING = 1e-9  # so that an expected count of exactly 5 is not taken for less
_MOST_PROBABILITIES = 10**8
_PROBABILITIES_PER_CHUNK = 2**18
_SAMPLES_PER_BLOCK = 512
_MOST_CLASSES_IN_BLOCK = 2000  # beyond this, one sample is enough work for a block
_FEW_CUTS = 24  # comparing with so many is quicker than a search in each sample


class Binning(NamedTuple):
    """The options of `Fit.frequencies`."""

    bins: ArrayLike | None = None
    min_expected: float | None = None


class Block(NamedTuple):
    """Fits to samples of one size, with the same known constants."""

    records: Records
    x: Numbers
    weights: Doubles
    known: dict[str, Doubles]  # over the rows of a sample

    @property
    def nobs(self) -> float:
        return float(self.records.nobs.flat[0])

    @property
    def rows_differ(self) -> bool:
        """Whether trials, bounds, exposure or covariates give the rows different distributions."""
        return any((values != values[0]).any() for values in self.known.values())

    def fitted(self, known: dict[str, Doubles] | None = None) -> Univariate:
        """The fitted distributions, as a column. By default, at the known constants of the first row."""
        model, layout, points = self.records.model, self.records.layout, self.records.point
        if known is None:
            known = {label: values[0] for label, values in self.known.items()}
        if points.ndim == 1:
            return model._at(layout, points)._with_known(known)
        points = points[:, None].copy()
        for group in layout.groups:
            points[..., group] /= points[..., group].sum(axis=-1, keepdims=True)
        return model.fix(**{name: points[..., layout.slots[name]] for name in layout.free})._with_known(known)


class Ranges(NamedTuple):
    """Classes of one variable. Each cut is the least value of a class, and the end classes take the tails."""

    cuts: Doubles  # a row for each sample, or one for all
    discrete: bool
    least: float  # of the support
    greatest: float
    equiprobable: bool = False

    def observed(self, block: Block) -> Doubles:
        cuts, x = self.cuts, block.x
        if len(cuts) == 1:
            places = cuts[0].searchsorted(x, side="right")
        elif cuts.shape[1] <= _FEW_CUTS:
            places = (x >= cuts.T[:, :, None]).sum(axis=0, dtype=np.int8)
        else:
            places = np.array([own.searchsorted(values, side="right") for own, values in zip(cuts, x, strict=True)])
        return _add_up(block.weights, places, cuts.shape[1] + 1)

    def log_expected(self, block: Block) -> Doubles:
        """In logarithms, which tell an impossible class from one whose probability underflows."""
        size = self.cuts.shape[1] + 1
        if block.rows_differ:
            return self._log_expected_by_row(block)[None]
        logs = np.full(size, -math.log(size)) if self.equiprobable else self._log_probabilities(block.fitted())
        return np.broadcast_to(logs + math.log(block.nobs), (len(block.x), size))

    def pooling_order(self, expected: Doubles) -> Indices:
        """Neighbours are merged, from the top class down."""
        return np.broadcast_to(np.arange(expected.shape[1])[::-1], expected.shape)[:, None]

    def totals(self, observed: Doubles) -> Indices:
        """How many sums of classes the sampling fixes."""
        return np.ones(len(observed), dtype=np.intp)

    def labels(self, merged_into: Indices) -> list[str]:
        cuts = self.cuts[0, np.diff(merged_into) != 0].tolist()
        if self.discrete:
            return [_count_label(*ends) for ends in pairwise([self.least, *cuts, self.greatest + 1])]
        for digits in range(4, 18):
            ends = [f"{cut:.{digits}g}" for cut in cuts]
            if len(set(ends)) == len(ends):
                break
        inner = (f"[{low}, {high})" for low, high in pairwise(ends))
        return [f"<{ends[0]}", *inner, f">={ends[-1]}"] if ends else ["all"]

    def _log_expected_by_row(self, block: Block) -> Doubles:
        from scipy.special import logsumexp

        distinct, groups = np.unique(list(block.known.values()), axis=1, return_inverse=True)
        log_sizes, size = np.log(np.bincount(groups.ravel(), block.weights[0]))[:, None], self.cuts.shape[1] + 1
        if len(log_sizes) * size > _MOST_PROBABILITIES:
            raise ValueError(
                f"{size:,} classes for each of {len(log_sizes):,} different rows exceed the limit of "
                f"{_MOST_PROBABILITIES:,} probabilities; choose wider classes with bins="
            )
        total, step = np.full(size, -np.inf), max(_PROBABILITIES_PER_CHUNK // size, 1)
        for first in range(0, len(log_sizes), step):
            rows = block.fitted(dict(zip(block.known, distinct[:, first : first + step, None], strict=True)))
            logs = self._log_probabilities(rows) + log_sizes[first : first + step]
            total = np.logaddexp(total, logsumexp(logs, axis=0))
        return total

    def _log_probabilities(self, distribution: Univariate) -> Doubles:
        infinite = np.full((len(self.cuts), 1), np.inf)
        ends = np.hstack([-infinite, self.cuts - self.discrete, infinite])
        low, high = ends[:, :-1], ends[:, 1:]  # a class is low < X <= high
        single = (high == low + 1).all(axis=0) & np.isfinite(high).all(axis=0) & self.discrete
        wide = _log_between(distribution, low[:, ~single], high[:, ~single])
        logs = np.empty((len(wide), len(single)))
        logs[:, ~single] = wide
        if single.any():
            logs[:, single] = distribution.logpmf(high[:, single])
        return logs


class Cells(NamedTuple):
    """The cells of a multinomial, summed over the observations. No class spans two rows of a table."""

    places: Indices  # of the cells among the classes, shaped like an observation
    names: tuple[Label, ...]  # of the cells, if the model has any

    def observed(self, block: Block) -> Doubles:
        return np.asarray(np.einsum("sr,src->sc", block.weights, block.x.reshape(*block.weights.shape, -1)))

    def log_expected(self, block: Block) -> Doubles:
        if isinstance(block.records.model, Regression):
            return np.log(block.weights @ block.fitted(block.known).mean())
        totals = self.observed(block).reshape(-1, 1, *self.places.shape).sum(axis=-1, keepdims=True)
        with np.errstate(divide="ignore"):
            return np.log(totals * block.fitted().fix(trials=1).mean()).reshape(len(totals), -1)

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
    """A class that has been merged into another is left empty and impossible."""

    classes: Ranges | Cells
    observed: Doubles
    log_expected: Doubles
    merged_into: Indices  # the first of the classes that were pooled with each
    totals: Indices  # how many sums of classes the sampling fixes


def frequencies_of(likelihood: SampleLikelihood, binning: Binning) -> Frequencies:
    """For one fit: without the first axis, or the classes that were merged."""
    classes, *arrays = count(block_of_one(likelihood), binning)
    observed, log_expected, merged_into, totals = (array[0] for array in arrays)
    kept = np.unique(merged_into)
    return Frequencies(classes, observed[kept], log_expected[kept], merged_into, totals)


def block_of_one(likelihood: SampleLikelihood) -> Block:
    x, weights, _ = likelihood.rows
    return Block(likelihood.records, x[None], weights[None], likelihood.known)


def blocks(records: Records, bins: ArrayLike | None) -> Iterator[tuple[Indices, Block]]:
    """The fits of a batch that have estimates, with their positions in it."""
    samples, fitted = records.samples, np.flatnonzero(records.has_estimates)
    if not fitted.size or not _can_share_blocks(records, bins):
        for position in fitted[:, None]:
            yield position, block_of_one(SampleLikelihood.of(records.one(position[0])))
        return
    x = np.broadcast_to(samples.x, (len(records.rows), samples.rows, *samples.event_shape))
    weights = np.broadcast_to(1.0 if samples.weights is None else samples.weights, x.shape[:2])
    known = {label: values.ravel() for label, values in samples.known.items()}
    for positions in np.split(fitted, range(_SAMPLES_PER_BLOCK, len(fitted), _SAMPLES_PER_BLOCK)):
        yield positions, Block(records._replace(rows=records.rows[positions]), x[positions], weights[positions], known)


def count(block: Block, binning: Binning) -> Frequencies:
    if block.records.samples.censored:
        raise ValueError(
            "censored values have no classes: how many to expect depends on how they came to be censored, "
            "which the data do not say; check the model against a larger one, with lr_test or compare"
        )
    model = block.records.model
    classes = _cells(block, binning.bins) if model._event_ndim else _ranges(block, binning.bins)
    observed = classes.observed(block)
    places = np.broadcast_to(np.arange(observed.shape[1]), observed.shape)
    counts = Frequencies(classes, observed, classes.log_expected(block), places, classes.totals(observed))
    if block.records.rows.ndim > 1 and _is_by_value(block.records, binning.bins):
        # The classes span the whole block, but each sample's own end at its least and greatest counts.
        first, from_top = np.argmax(observed > 0, axis=1), np.argmax(observed[:, ::-1] > 0, axis=1)
        counts = _merged(counts, np.clip(places, first[:, None], places[:, -1:] - from_top[:, None]))
    return counts if binning.min_expected is None else _pooled(counts, binning.min_expected)


def _can_share_blocks(records: Records, bins: ArrayLike | None) -> bool:
    model, samples, nobs = records.model, records.samples, records.nobs[records.has_estimates]
    if isinstance(model, Regression) or samples.offsets is not None or samples.omit_missing:
        return False
    if model._counts_trials:
        return True
    same_design = np.ptp(nobs) == 0 and not any(values.ndim for values in samples.known.values())
    broadcasts = not any(np.ndim(slots) for slots in records.layout.slots.values())  # as a mixture does not
    size = np.ptp(samples.x) if _is_by_value(records, bins) else np.size(bins) if np.ndim(bins) else bins or 0
    return bool(same_design and broadcasts and not samples.from_table and size < _MOST_CLASSES_IN_BLOCK)


def _is_by_value(records: Records, bins: ArrayLike | None) -> bool:
    """Whether each whole number is a class."""
    return bins is None and not records.model._event_ndim and isinstance(family_of(records.model), Discrete)


def _cells(block: Block, bins: ArrayLike | None) -> Cells:
    model, shape = block.records.model, block.records.layout.event_shape
    if not model._counts_trials:
        raise ValueError(
            f"{model!r} describes several continuous variables, which have no natural classes; "
            "fit and check each variable on its own"
        )
    if bins is not None:
        raise ValueError("the classes of a multinomial are its cells, so it takes no bins; min_expected= pools them")
    return Cells(
        np.arange(math.prod(shape)).reshape(shape), model._extras.labels if isinstance(model, Labelled) else ()
    )


def _ranges(block: Block, bins: ArrayLike | None) -> Ranges:
    sample, discrete = block.records.samples, isinstance(family_of(block.records.model), Discrete)
    least = float(np.min(block.fitted(block.known if block.rows_differ else None).ppf(0))) + discrete
    greatest = min(
        (float(block.known[name].max()) for name in ("trials", "high") if name in block.known), default=math.inf
    )
    open_from = np.full((len(block.x), 1), np.inf)
    if sample.open_ended and sample.x[-1] < greatest:  # an open class with any weight cannot be split
        open_from[(block.x[:, -1] == sample.x[-1]) & (block.weights[:, -1] > 0)] = sample.x[-1]
    by_quantiles = isinstance(bins, numbers.Number) or (bins is None and not discrete)
    if by_quantiles:
        cuts = _quantiles(block, bins) + discrete
    elif bins is None:
        cuts = _whole_number_cuts(block, greatest)[None]
    else:  # resamples must make do with the cuts that suited the data
        cuts = _given_cuts(bins, discrete, open_from.item() if sample.from_table else math.inf)[None]
    if (cuts > open_from).any():
        cuts = np.where(cuts > open_from, np.inf, cuts)
    useful = (least < cuts) & (cuts <= greatest) & np.isfinite(cuts)
    useful[:, 1:] &= cuts[:, 1:] > cuts[:, :-1]
    equiprobable = by_quantiles and not discrete and bool(useful.all())
    return Ranges(cuts[:, useful.any(axis=0)], discrete, least, greatest, equiprobable)


def _whole_number_cuts(block: Block, greatest: float) -> Doubles:
    sample = block.records.samples
    # The core has not checked a table's empty classes.
    values = (
        sample.x[are_counts(sample.x) & (sample.x <= greatest)] if sample.from_table else block.x[block.weights > 0]
    )
    low, high = int(values.min()), int(values.max())
    if high - low >= MOST_CLASSES:
        raise ValueError(
            f"the counts from {low:,} to {high:,} make more than {MOST_CLASSES:,} classes; choose wider ones with bins="
        )
    return np.arange(low + 1, high + 1).astype(np.float64)


def _quantiles(block: Block, bins: object) -> Doubles:
    if bins is None:  # 2 n**0.4 classes, but each to expect 5, and enough to leave a degree of freedom
        most = min(math.ceil(2 * block.nobs**0.4), int(block.nobs / 5), MOST_CLASSES)
        bins = max(most, block.records.layout.dimension + 2)
    size = require_whole(bins, "bins", 1)
    _require_few(size)
    if block.rows_differ:
        raise ValueError(
            "with unequal trials, bounds or covariates no classes are equiprobable, "
            "so give bins as the cuts between classes"
        )
    return np.sort(np.atleast_2d(block.fitted().ppf(np.arange(1, size) / size)))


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


def _log_between(distribution: Univariate, low: Doubles, high: Doubles) -> Doubles:
    """The difference is taken in the smaller tail, which keeps its digits."""
    below, above = distribution.logcdf(high), distribution.logsf(low)
    whole = np.minimum(below, above)
    excess = np.where(below < above, distribution.logcdf(low), distribution.logsf(high))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(excess < whole, whole + np.log(-np.expm1(excess - whole)), -np.inf)


def _pooled(counts: Frequencies, min_expected: float) -> Frequencies:
    least = NONNEGATIVE.check(min_expected, "min_expected")
    if not isinstance(least, float):
        raise ValueError(f"min_expected must be one number, but has shape {least.shape}")
    expected = np.exp(counts.log_expected)
    order = counts.classes.pooling_order(expected)
    cells = _flat(order.reshape(expected.shape), expected.shape[1])
    runs = _runs(expected.ravel()[cells].reshape(-1, order.shape[-1]), least)
    runs = _flat(runs, order.shape[-1])
    first_of_run, merged_into = np.full(len(runs), expected.shape[1]), np.empty_like(cells)
    np.minimum.at(first_of_run, runs, order.ravel())
    merged_into[cells] = first_of_run[runs]
    return _merged(counts, merged_into.reshape(expected.shape))


def _runs(expected: Doubles, least: float) -> Indices:
    """Along each row, numbers consecutive runs that each expect at least `least`. What is left over joins the last."""
    complete: Value = 0
    total: Value = 0.0
    completed = []
    for column in expected.T if len(expected) > 1 else expected[0].tolist():  # floats are quicker than short arrays
        total = total + column
        is_full = total >= least * (1 - ROUNDING)
        complete, total = complete + is_full, total - total * is_full
        completed.append(complete - is_full)
    return np.atleast_2d(np.minimum(completed, np.maximum(complete - 1, 0)).T)


def _merged(counts: Frequencies, into: Indices) -> Frequencies:
    size = into.shape[1]
    # Each sum is taken relative to its greatest term, so that it cannot underflow.
    peaks, cells = np.full(into.size, np.finfo(float).min), _flat(into, size)
    np.maximum.at(peaks, cells, counts.log_expected.ravel())
    shares = _add_up(np.exp(counts.log_expected - peaks[cells].reshape(into.shape)), into, size)
    with np.errstate(divide="ignore"):
        log_expected = np.log(shares) + peaks.reshape(into.shape)
    return counts._replace(observed=_add_up(counts.observed, into, size), log_expected=log_expected, merged_into=into)


def _flat(places: Indices, size: int) -> Indices:
    """From places in rows of this size, to places in all the rows laid end to end."""
    return (places + size * np.arange(len(places))[:, None]).ravel()


def _add_up(values: Doubles, places: Indices, size: int) -> Doubles:
    """Each row's sums of the values that have the same place."""
    sums = np.bincount(_flat(places, size), values.ravel(), size * len(places))
    return np.asarray(sums, dtype=np.float64).reshape(-1, size)


def _count_label(first: float, beyond: float) -> str:
    if beyond - first == 1:
        return f"{first:.0f}"
    return f"{first:.0f}+" if beyond == math.inf else f"{first:.0f}-{beyond - 1:.0f}"
