"""Draws samples like a fit's own, and fits its model to them."""

import math

import numpy as np

from likecore._base.parallel import Stop
from likecore._base.status import STATUSES, Status
from likecore._base.types import Array, Doubles, Indices, Mask, Numbers
from likecore._data.inputs import MAX_COUNT, are_counts
from likecore._engine.drawing.clusters import ClusterSource
from likecore._engine.drawing.sources import (
    MOST_VALUES,
    ROWS_PER_FIT,
    WORK_PER_CHUNK,
    ModelSource,
    source_of,
    spelled_out,
)
from likecore._engine.fitting import record_fits
from likecore._engine.messages import require_estimates
from likecore._engine.records import Records, status_codes
from likecore._engine.samples import Samples
from likecore._inference.bootstrap.censoring import Censoring
from likecore._models.covariates.fitted_rows import with_fitted_rows
from likecore._models.covariates.random_intercept import random_intercept_of
from likecore._models.covariates.regression import family_of, varying_parts
from likecore._models.distribution import arguments_of
from likecore._models.model import with_known, without_constants

_VALUES_PER_CHUNK = 2**20
_DOUBLES_PER_CHUNK = 2**22  # as a `ModelSource` has it


def whole_weights(fit: Records) -> Doubles:
    """Of the rows that count."""
    sample = fit.samples
    weights = np.broadcast_to(1.0 if sample.weights is None else sample.weights, sample.rows)[sample.used()]
    if not are_counts(weights).all() or weights.sum() > MAX_COUNT:
        raise ValueError(
            "the bootstrap needs whole freq_weights that sum to at most 2**53: "
            "fractional ones do not say how many observations to draw"
        )
    return weights


def needs_start(fits: Records) -> Mask:
    """Whose refits start at their estimates. A user's family may have needed a start, which a fit does not keep."""
    is_converged = status_codes(fits.rows) == STATUSES.index(Status.CONVERGED)
    return np.asarray(is_converged & (not fits.model.specification.draws_natively))


class Refitter:
    """Fits a fit's model to resamples, whose known constants are `known`."""

    def __init__(self, fit: Records, known: dict[str, Doubles]) -> None:
        self._model = without_constants(fit.model) if varying_parts(fit.model) else with_known(fit.model, known)
        self._penalty = fit.samples.penalty
        estimates = {name: fit.estimates[fit.layout.slots[name]] for name in fit.layout.free}
        self._start = estimates if needs_start(fit) else None

    def refit(self, samples: Samples, stop: Stop) -> Records:
        return record_fits(self._model, samples._replace(penalty=self._penalty), start=self._start, threads=stop)[0]


class Design:
    """What every resample shares with a fit's sample: its size, its known constants, and any open class or censoring.

    `cure` is for a sample whose censoring cannot be drawn.
    """

    def __init__(self, fit: Records, cure: str = "use method='chi2'") -> None:
        require_estimates(fit, "estimates to draw resamples from")
        self.fit, sample = fit, fit.samples
        self._used, self._weights = sample.used(), whole_weights(fit)
        self.censoring = Censoring.of(fit, cure) if sample.censored else None
        self.nobs, self.event_shape = int(self._weights.sum()), sample.event_shape
        self.open_from = float(sample.x[-1]) if sample.open_ended else None
        known = {label: np.broadcast_to(each, sample.rows)[self._used] for label, each in sample.constants().items()}
        self.rows_differ = any((values != values[0]).any() for values in known.values())
        self.known: dict[str, Doubles] = {
            label: self._spelled_out(values) if self.rows_differ else np.array(values[0])
            for label, values in known.items()
        }
        self._refitter = Refitter(fit, self.known)

    def values(self) -> Numbers:
        """The observed ones, in the order of a resample's rows."""
        return self._spelled_out(self.fit.samples.x[self._used])

    def refit(self, samples: Samples, stop: Stop) -> Records:
        return self._refitter.refit(samples._replace(known=self.known), stop)

    def _spelled_out(self, rows: Array) -> Array:
        if self.nobs > MOST_VALUES:
            raise ValueError(f"the bootstrap draws at most {MOST_VALUES:,} rows that differ, not {self.nobs:,}")
        return np.repeat(rows, self._weights.astype(np.intp), axis=0)


class Resampler:
    """Draws from a fitted distribution. Counts may come as frequency tables, unless `as_rows`."""

    def __init__(self, design: Design, *, as_rows: bool = False) -> None:
        if design.censoring and design.nobs > MOST_VALUES:
            raise ValueError(f"the parametric bootstrap censors at most {MOST_VALUES:,} rows, not {design.nobs:,}")
        as_rows = as_rows or design.censoring is not None
        self._source = _source(design)
        self._design, self._open_from, self._as_rows = design, design.open_from, as_rows
        if self._open_from is not None and (as_rows or design.rows_differ):
            raise ValueError(
                "the bootstrap cannot resample a table with an open class whose rows have their own constants"
            )
        self.chunk_size = int(self._shortened(np.array(self._source.chunk_size), np.array(design.nobs)))

    def chunk_sizes(self, sizes: Indices, tables: Indices) -> Indices:
        """The `chunk_size` of like samples of these sizes, which are drawn as tables with so many rows, or 0."""
        assert isinstance(self._source, ModelSource)
        truth, width = self._source.truth, math.prod(self._source.event_shape)
        by_time = WORK_PER_CHUNK // truth.specification.row_cost // (np.where(tables, 8 * tables, sizes) + ROWS_PER_FIT)
        doubles = np.where(tables, tables, sizes) * width + arguments_of(truth).family.n_parameters ** 2
        return self._shortened(np.maximum(np.minimum(by_time, _DOUBLES_PER_CHUNK // doubles), 1), sizes)

    def draw(self, rng: np.random.Generator, count: int, stop: Stop) -> Samples:
        samples = self._source.draw(rng, count, stop)
        if self._open_from is not None:
            return with_open_class(samples, self._open_from)
        if self._as_rows and samples.weights is not None:
            samples = samples._replace(x=spelled_out(samples, rng), weights=None)
        censoring = self._design.censoring
        return samples if censoring is None else censoring.apply(samples, rng.random(samples.x.shape))

    def refits(self, rng: np.random.Generator, count: int, stop: Stop) -> Records:
        return self._design.refit(self.draw(rng, count, stop), stop)

    def _shortened(self, chunk_sizes: Indices, sizes: Indices) -> Indices:
        """A source's chunks, for the time and memory that the refits take."""
        model, classes = self._design.fit.model, 1 if self._open_from is None else int(self._open_from) + 1
        slowdown = max(model.specification.row_cost // family_of(model).specification.row_cost, 1)
        most = _VALUES_PER_CHUNK // (sizes if self._as_rows else classes)
        return np.asarray(np.maximum(np.minimum(chunk_sizes // slowdown, most), 1))


def _source(design: Design) -> ModelSource | ClusterSource:
    fit = design.fit
    if random_intercept_of(fit.model):
        return ClusterSource(with_fitted_rows(fit.model_at(fit.point), design.known), design.nobs)
    return source_of(fit.distribution(design.known), design.nobs)


def with_open_class(samples: Samples, open_from: float) -> Samples:
    """As frequency tables whose last class is `open_from` or more."""
    censored = np.minimum(samples.x, open_from)
    values = np.union1d(censored, [open_from])
    count = len(samples.x if samples.weights is None else samples.weights)
    cells = np.searchsorted(values, censored) + len(values) * np.arange(count)[:, None]
    weights = None if samples.weights is None else samples.weights.ravel()
    counts = np.bincount(cells.ravel(), weights, count * len(values)).reshape(count, -1)
    return samples._replace(x=values, weights=counts.astype(np.float64), open_ended=True)
