"""Fits as the core records them, with what is needed to interpret and continue them."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from _likecore.base.interrupt import Interrupt
from _likecore.drivers.inference import Fitted
from _likecore.drivers.irregularities import count_dependent_columns
from _likecore.fitting.record import Field
from _likecore.inference.profiler import Remark
from likecore._base.checks import warn
from likecore._base.frozen import read_only
from likecore._base.parallel import Stop, Threads
from likecore._base.status import FIRST_FAILURE, REASONS, STATUSES, FitWarning, Reason, Status
from likecore._base.types import Array, Doubles, Indices, Integers, Mask
from likecore._data.labelling import Labelling
from likecore._engine.samples import Samples
from likecore._engine.scheduling import run_batch
from likecore._models.categorical import by_position
from likecore._models.covariates.fitted_rows import distribution_given
from likecore._models.covariates.identification import are_estimated
from likecore._models.covariates.regression import varying_parts
from likecore._models.kinds import Composed
from likecore._models.layout import Layout
from likecore._models.model import Model, model_at, with_known, without_constants

_Array = TypeVar("_Array", bound=Array)

# As plain ints, which index several times faster than enums.
STATUS, REASON, LOGLIK, NOBS, ITERATIONS, FAULT_ROW, FIRST_BLOCK = map(int, Field)
ESTIMATES, ERRORS, POINT, DIRECTION, COVARIANCE = range(5)
_EVALUATIONS_IN_A_FIT = 8

_REMARKS = {
    Remark.HIGHER_MAXIMUM: "the search met a higher maximum than the fit's; refit with a start near it",
    Remark.IN_PIECES: "a confidence set is in pieces, and the interval spans them all",
    Remark.IRREGULAR: (
        "the chi-squared law does not hold for an end of the support, so results that rest on one are NaN; "
        "if the end is known, fix it in the model"
    ),
    Remark.UNRESOLVED: "a restricted fit failed, so some results are NaN",
}


class Sandwich(NamedTuple):
    codes: Integers | None  # of each row's cluster, if there are any


class Records(NamedTuple):
    """`rows` has a row for each sample, or is a single row for one fit. The properties have its leading shape."""

    model: Model
    layout: Layout
    samples: Samples
    rows: Doubles
    threads: Threads = None
    sandwich: Sandwich | None = None  # that of a robust fit, whose errors and covariance come from it

    @property
    def is_batch(self) -> bool:
        return self.rows.ndim > 1

    @property
    def in_simulation(self) -> bool:
        """Whether they are one chunk of a simulation, which counts its undefined results in place of warnings."""
        return isinstance(self.threads, Stop)

    @property
    def loglik(self) -> Doubles:
        return self.rows[..., LOGLIK]

    @property
    def nobs(self) -> Doubles:
        return self.rows[..., NOBS]

    @property
    def has_estimates(self) -> Mask:
        """Whether there is a maximum, so that the estimates are a distribution's parameters."""
        return self.rows[..., STATUS] < FIRST_FAILURE

    @property
    def has_supremum(self) -> Mask:
        """Whether there is a maximum or a finite supremum, to which tests and intervals can refer."""
        return ~np.isnan(self.loglik)

    @property
    def ran_off(self) -> Mask:
        """Whether the likelihood rises for ever towards a finite supremum."""
        return np.asarray(self.has_supremum & (self.rows[..., REASON] == REASONS.index(Reason.RAN_OFF)))

    @property
    def dimensions(self) -> Integers:
        """The number of independent free parameters."""
        return np.asarray(self.layout.dimension - self.count_redundant())

    def count_redundant(self, held: Collection[int] = ()) -> Integers:
        """The free coefficients, but for those in the slots `held`, whose columns add nothing in a sample's rows."""
        is_free, counts = np.zeros(len(self.layout.given), dtype=bool), np.zeros(self.rows.shape[:-1])
        for name, part in varying_parts(self.model).items():
            is_free[self.layout.slots_of(part.coefficients(name))] = are_estimated(self.model, name)
        is_free[list(held)] = False
        has_gap = np.isnan(self.estimates[..., is_free]).any(axis=-1) & self.has_supremum
        if has_gap.any():
            wanted = np.array(has_gap, dtype=float)
            self.revisit(lambda fitted: count_dependent_columns(fitted, is_free.tolist(), wanted, counts), 1)
        return counts.astype(np.int64)

    def plain_loglik(self) -> Doubles:
        """At the estimates, without any penalty, which depends on the covariates' units."""
        if self.samples.penalty is None:
            return self.loglik
        samples = self.samples._replace(penalty=None)
        return self._replace(layout=samples.layout(self.model), samples=samples).terms_at(self.point, 0)[..., 0]

    def terms_at(self, points: Doubles, order: int) -> Doubles:
        """On the last axis: the log-likelihood, and at order 2 its score and the lower triangle of its Hessian.

        The points of a batch have its samples on their first axis.
        """
        size, flat = points.shape[-1], np.ascontiguousarray(points).ravel()
        terms = np.empty((*points.shape[:-1], math.comb(size + 2, 2) if order else 1))
        points_each = flat.size // size // max(self.loglik.size, 1)
        self.revisit(lambda fitted: fitted.terms(flat, order, terms.ravel()), 1 + points_each // _EVALUATIONS_IN_A_FIT)
        return terms

    @property
    def aic(self) -> Doubles:
        return 2 * self.dimensions - 2 * self.plain_loglik()

    @property
    def bic(self) -> Doubles:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(self.dimensions * np.log(self.nobs) - 2 * self.plain_loglik())

    @property
    def estimates(self) -> Doubles:
        """NaN where there is none."""
        return self.block(ESTIMATES)

    @property
    def errors(self) -> Doubles:
        return self.block(ERRORS)

    @property
    def point(self) -> Doubles:
        """Where the search ended. Unlike `estimates`, it has values for unidentified parameters too."""
        return self.block(POINT)

    @property
    def direction(self) -> Doubles:
        """The part of the way to `point` along which the likelihood has become flat. 0 where nothing ran off."""
        return self.block(DIRECTION)

    @property
    def status(self) -> Status:
        """Of one fit."""
        return STATUSES[int(self.rows.item(STATUS))]

    @property
    def reason(self) -> Reason:
        """Of one fit."""
        return REASONS[int(self.rows.item(REASON))]

    def block(self, block: int) -> Doubles:
        """With one entry per slot on the last axis."""
        size = len(self.layout.given)
        return self.rows[..., FIRST_BLOCK + block * size : FIRST_BLOCK + (block + 1) * size]

    def estimands(self) -> tuple[list[str], Doubles, Doubles]:
        """The label of each estimated number, and on the last axis their estimates and standard errors."""
        slots = list(self.layout.estimands.values())
        return list(self.layout.estimands), self.estimates[..., slots], self.errors[..., slots]

    def covariance(self, slots: Indices | None = None) -> Doubles:
        """Of these slots, or by default of all."""
        size, rebuild = len(self.layout.given), self.model.specification.covariance_from_errors
        if rebuild is not None and self.rows.shape[-1] < self.layout.record_width:
            return rebuild(self.point, self.errors, self.layout, np.arange(size) if slots is None else slots)
        whole = self.rows[..., FIRST_BLOCK + COVARIANCE * size :].reshape(*self.rows.shape[:-1], size, size)
        return whole if slots is None else whole[..., slots[:, None], slots]

    def shaped(self, values: _Array) -> _Array:
        """With the axes that the samples had, in place of the first."""
        grid = self.samples.grid
        return values if grid is None else cast(_Array, values.reshape(grid.shape + values.shape[1:]))

    def labelling(self) -> Labelling:
        return Labelling(len(self.rows), self.samples.labels, self.samples.grid) if self.is_batch else Labelling()

    def blocks(self) -> Iterator[tuple[int, "Records"]]:
        """Of a batch: as many fits at a time as have their samples in memory, each with the place of the first."""
        for first, samples in self.samples.blocks(self.threads):
            rows = self.rows[first : first + len(samples.x)] if self.samples.source else self.rows
            yield first, self._replace(samples=samples, rows=rows)

    def blocks_with(self, chosen: Mask) -> Iterator[tuple[int, "Records", Indices]]:
        """Likewise, for one fit too, with the places in each block of the chosen fits. If none is, nothing is read."""
        if chosen.any():
            for first, block in self.as_batch().blocks():
                yield first, block, np.flatnonzero(np.ravel(chosen)[first : first + len(block.rows)])

    def one(self, index: int) -> "Records":
        """A copy of one fit of a batch."""
        fit = self._replace(samples=self.samples.one(index), rows=self.rows[index])
        if self.sandwich and self.sandwich.codes is not None:
            fit = fit._replace(sandwich=Sandwich(self.sandwich.codes[self.samples.rows_of(index)]))
        if self.samples.fixed:
            model = self.samples.model_of(self.model, index)
            fit = fit._replace(model=model, layout=fit.samples.layout(model))
        head = fit.rows[: FIRST_BLOCK + COVARIANCE * len(self.layout.given)]
        return fit._replace(rows=read_only(np.concatenate([head, fit.covariance().ravel()])))

    def take(self, indices: Indices) -> "Records":
        """Some fits of a batch whose samples are in memory."""
        samples, rows = self.samples.take(indices)
        sandwich = self.sandwich
        if sandwich is not None and sandwich.codes is not None:
            sandwich = Sandwich(sandwich.codes[rows])
        return self._replace(samples=samples, rows=self.rows[indices], sandwich=sandwich)

    def as_batch(self) -> "Records":
        return self if self.is_batch else self._replace(rows=self.rows[None])

    def model_at(self, point: Doubles) -> Model:
        """For one fit: its distribution at a flat point, or with covariates the model that has the coefficients."""
        model = model_at(self.model, self.layout, point)
        return model if varying_parts(model) else with_known(model, self.samples.constants())

    def distribution(self, known: Mapping[str, Doubles]) -> Composed:
        """The fitted distribution of rows with these known columns. A batch's parameters are columns.

        Like the samples, it has ordered levels by their positions.
        """
        if not self.is_batch:
            return by_position(distribution_given(model_at(self.model, self.layout, self.point), known))
        model = without_constants(self.model) if known else self.model  # its own may be over other samples
        return by_position(distribution_given(model_at(model, self.layout, self.point[:, None]), known))

    def revisit(self, action: Callable[[Fitted], int], fits_each: int) -> None:
        """Runs `action` natively over every sample, each of which takes about `fits_each` restricted fits."""
        remarks: list[int] = []
        for origin, samples in self.samples.blocks(self.threads):
            remarks += self._revisit_block(action, fits_each, origin, samples)
        if not self.in_simulation:
            report(int(np.bitwise_or.reduce(remarks, initial=0)))

    def _revisit_block(self, action: Callable[[Fitted], int], effort: int, origin: int, samples: Samples) -> list[int]:
        batch, layout = samples.native(), self.layout
        chunk = partial(Fitted, layout.family, samples.given(layout), samples.omit_missing, batch, self.rows)

        def task(first: int, last: int, interrupt: Interrupt) -> int:
            samples.require_unchanged(first, last)
            return action(chunk(first, last, interrupt, origin))

        return run_batch(task, self.model, samples, batch.size, effort, self.threads)


def status_codes(rows: Doubles) -> Indices:
    return rows[..., STATUS].astype(np.intp)


def status_names(rows: Doubles) -> NDArray[np.str_]:
    return np.array([status.value for status in STATUSES])[status_codes(rows)]


def reason_names(rows: Doubles) -> NDArray[np.str_]:
    return np.array([reason.value for reason in REASONS])[rows[..., REASON].astype(np.intp)]


def count_statuses(rows: Doubles) -> list[int]:
    return [int(count) for count in np.bincount(status_codes(rows), minlength=len(STATUSES))]


def report(remarks: int) -> None:
    if texts := [text for bit, text in _REMARKS.items() if remarks & bit]:
        warn("; ".join(texts), FitWarning)
