"""The log-likelihood of one sample, at the core's flat vectors."""

import math
import threading
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from _likecore.drivers.surface import Quantity, Surface
from likecore._base.frozen import computed_once, refrozen
from likecore._base.parallel import run_in_order
from likecore._base.status import REASONS, STATUSES, Reason, Status
from likecore._base.types import Doubles, Value
from likecore._engine.faults import describe_fault
from likecore._engine.fitting import record_fit, require_information
from likecore._engine.messages import require_supremum
from likecore._engine.records import REASON, STATUS, Records, reason_names, report, status_names
from likecore._engine.samples import ENTRY, Samples
from likecore._engine.scheduling import runs_here
from likecore._models.layout import invert_information, symmetric_slots
from likecore._models.model import Model, sufficient_statistics

SHARE_ROUNDING = 4e-16  # how far from 1 the sum of shares can be by rounding alone


class Rows(NamedTuple):
    """The rows that count, tabulated where the core does so. An open class with any weight is the last."""

    x: Doubles
    weights: Doubles
    known: Doubles  # a row for each constant


class SampleLikelihood:
    """Points are on the last axis. Derivatives are in the layout's independent parameters."""

    def __init__(self, model: Model, sample: Samples) -> None:
        self.model, self.sample, self.layout = model, sample, sample.layout(model)
        self._surface = Surface(self.layout.family, sample.omit_missing, sample.native())
        self._lock = threading.Lock()  # the surface has one set of scratch memory
        if self._surface.fault is not None:
            raise ValueError(describe_fault(model, sample, REASONS[self._surface.fault], self._surface.fault_row))

    @classmethod
    def of(cls, records: Records) -> Self:
        """That of one fit, once it is sure that the data are still those that were fitted."""
        records.samples.require_unchanged()
        self = cls(records.model, records.samples)
        self.records = records
        return self

    @computed_once
    def records(self) -> Records:
        """The maximum-likelihood fit."""
        return record_fit(self.model, self.sample)

    @property
    def maximum(self) -> float:
        return float(self.records.loglik)

    @computed_once
    def rows(self) -> Rows:
        with self._lock:
            x, weights, known = self._surface.rows()
        return Rows(x.reshape(-1, *self.sample.event_shape), weights, known)

    @computed_once
    def given_rows(self) -> Samples:
        """The rows that count, not tabulated, so that fits with different covariates have the same ones."""
        used = self.sample.used()
        return self.sample.select(lambda each, event_ndim=0: np.broadcast_to(each, used.shape + each.shape[1:])[used])

    @property
    def known(self) -> dict[str, Doubles]:
        """The known columns by label, over the rows that count."""
        return dict(zip(self.sample.known, self.rows.known, strict=True))

    @property
    def open_weight(self) -> float:
        """The count of an open class, unless that is the last of the support and so is exact."""
        sample = self.sample
        if not sample.open_ended or sample.weights is None:
            return 0
        return float(sample.weights[-1]) if sample.x[-1] < greatest_value(self.model, self.known) else 0

    @computed_once
    def log_constant(self) -> float:
        """What the kernel leaves out of the log-likelihood. Only exact observations have any."""
        x, weights, known = self.rows
        exact = np.ones(len(x), dtype=bool)
        if self.sample.censored:
            x, exact = x[:, 0], x[:, 0] == x[:, 1]
        elif self.open_weight:
            exact[-1] = False
        log_constants = self.model.specification.log_constants
        return float(weights[exact] @ log_constants(x[exact], known[:, exact])) if exact.any() else 0.0

    def sufficient_statistics(self) -> dict[str, Value]:
        x, weights, known = self.rows
        all_exact = not (self.open_weight or self.sample.censored)
        if all_exact and (sums := sufficient_statistics(self.model, x, weights, known)) is not None:
            return sums
        rows, inverse = np.unique(np.column_stack([x.reshape(len(x), -1), known.T]), axis=0, return_inverse=True)
        values, constants = np.split(rows, [x[0].size], axis=1)
        table = {"values": values.reshape(-1, *x.shape[1:]), "counts": np.bincount(inverse.ravel(), weights)}
        known_values = dict(zip(self.sample.known, constants.T, strict=True))
        if ENTRY[0] in known_values and "entry" not in known_values:  # by the name that `Censored` gives it
            known_values["entry"] = known_values.pop(ENTRY[0])
        return table | known_values

    def loglik(self, points: Doubles) -> Doubles:
        return self._evaluate(Quantity.LOGLIK_ONLY, points)[..., 0]

    def log_relative(self, loglik: Doubles, points: Doubles) -> Doubles:
        """`loglik` less the maximum, with the digits that subtraction would lose."""
        rises = np.array(loglik - self.maximum).ravel()
        with self._lock:
            self._surface.refine(rises, np.ascontiguousarray(points).ravel(), self.records.rows)
        return rises.reshape(np.shape(loglik))

    def expansion(self, points: Doubles) -> tuple[Doubles, Doubles, Doubles]:
        """The log-likelihood, the score and the observed information."""
        terms, size = self._evaluate(Quantity.DERIVATIVES, points), points.shape[-1]
        score, hessian = terms[..., 1 : 1 + size], terms[..., 1 + size :]
        return terms[..., 0], self.layout.constrain(score, -1), 0 - self.layout.constrained_matrices(hessian)

    def expected_information(self, points: Doubles) -> Doubles:
        require_information(self.layout, "this")
        return self.layout.constrained_matrices(self._evaluate(Quantity.EXPECTED_INFORMATION, points))

    def cramer_rao(self, points: Doubles) -> Doubles:
        bounds, layout = invert_information(self.expected_information(points)), self.layout
        slots = list(layout.independent.values())
        for group in layout.groups:  # an empty last share makes every entry infinite
            for index in map(tuple, np.argwhere(points[..., group[-1]] == 0)):
                triangle = self._evaluate(Quantity.EXPECTED_INFORMATION, points[index])
                bound = layout.covariance_bound(triangle[symmetric_slots(len(layout.given))], points[index])
                bounds[index] = bound[np.ix_(slots, slots)]
        return bounds

    def profile(self, slots: list[int], values: Doubles) -> tuple[Records, Doubles, Doubles]:
        """With `slots` held at `values`: the fits, without covariances, and the log-likelihood, whole and relative."""
        givens = np.tile(self.layout.given, (*values.shape[:-1], 1))
        givens[..., slots] = values
        fits, remarks = self.maximize(givens, slots)
        report(remarks)
        loglik = np.where(reason_names(fits.rows) == Reason.IMPOSSIBLE, -np.inf, fits.loglik)
        if self.maximum == 0:  # data of probability 1 can still approach it along a ridge
            loglik = np.where(status_names(fits.rows) == Status.NO_MLE, 0, loglik)
        return fits, loglik, self.log_relative(loglik, fits.point)

    def maximize(self, givens: Doubles, slots: list[int]) -> tuple[Records, int]:
        """Restricted fits, and the core's remarks on them. Shares that cannot sum to 1 are impossible."""
        layout, record = self.layout, self.records.rows
        shape, givens = givens.shape[:-1], givens.reshape(-1, givens.shape[-1])
        rows = np.full((len(givens), len(record) - len(layout.given) ** 2), np.nan)
        rows[:, STATUS], rows[:, REASON] = STATUSES.index(Status.INVALID_DATA), REASONS.index(Reason.IMPOSSIBLE)
        feasible = np.ones(len(givens), dtype=bool)
        for group in layout.groups:
            totals, any_free = np.nansum(givens[:, group], axis=1), np.isnan(givens[:, group]).any(axis=1)
            feasible &= (totals <= 1 + SHARE_ROUNDING) & ((totals >= 1 - SHARE_ROUNDING) | any_free)
        paths = [np.flatnonzero(feasible)]
        if not layout.family.has_sure_starts:  # each path leads away from the maximum, so that it is not lost
            require_supremum(self.records, "maximum to follow")
            offsets = givens[:, slots] - self.records.point[slots]
            outwards = paths[0][np.argsort(abs(offsets[paths[0], -1]))]
            keys = np.column_stack([offsets[outwards, :-1], offsets[outwards, -1] > 0])
            paths = [outwards[(keys == key).all(axis=1)] for key in np.unique(keys, axis=0)]
        remarks = 0
        for path in paths:
            rows[path], remark = self._follow(givens[path], record)
            remarks |= remark
        return self.records._replace(rows=rows.reshape(*shape, rows.shape[-1])), remarks

    def __getstate__(self) -> tuple[Model, Samples, Records | None]:
        """Neither the core's surface nor the lock can be pickled."""
        return self.model, self.sample, self.__dict__.get("records")

    def __setstate__(self, state: tuple[Model, Samples, Records | None]) -> None:
        model, sample, records = state
        SampleLikelihood.__init__(self, model, refrozen(sample))
        if records is not None:
            self.records = refrozen(records)

    def _follow(self, givens: Doubles, record: Doubles) -> tuple[Doubles, int]:
        """Long fits get a thread, and a surface that Ctrl-C may leave in any state."""
        if runs_here(self.model, self.sample, 1, 1):
            with self._lock:
                return self._surface.maximize(givens, record)
        surface = partial(Surface, self.layout.family, self.sample.omit_missing, self.sample.native())
        results: list[tuple[Doubles, int]] = []
        run_in_order([lambda stop: surface(stop).maximize(givens, record)], 1, results.append)
        return results[0]

    def _evaluate(self, quantity: Quantity, points: Doubles) -> Doubles:
        with self._lock:
            values = self._surface.evaluate(quantity, np.ascontiguousarray(points.reshape(-1, points.shape[-1])))
        return values.reshape(*points.shape[:-1], values.shape[-1])


def greatest_value(model: Model, known: dict[str, Doubles]) -> float:
    """The greatest that the known constants allow in any row."""
    bounds = (known[name] for name in model.specification.support.upper if name in known)
    return min((float(bound.max()) for bound in bounds), default=math.inf)
