"""A fit as the core records it, with what is needed to interpret and continue it."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from _likecore.drivers.inference import Fitted
from _likecore.interrupt import Interrupt
from _likecore.outcome import Field
from _likecore.profiler import Remark
from likecore._base.parallel import Stop, Threads, run_batch
from likecore._base.status import STATUSES, FitWarning
from likecore._data.inputs import Doubles
from likecore._engine import messages
from likecore._engine.samples import Samples
from likecore._models.layout import Layout

# As plain ints, which index several times faster than enums.
OUTCOME, LOGLIK, NOBS, ITERATIONS, FAULT_ROW, FIRST_BLOCK = map(int, Field)
ESTIMATES, ERRORS, POINT, COVARIANCE = range(4)

_REMARKS = {
    Remark.HIGHER_MAXIMUM: "the search met a higher maximum than the fit's; refit with a start near it",
    Remark.IN_PIECES: "a confidence set is in pieces, and the interval spans them all",
    Remark.UNRESOLVED: "a restricted fit failed, so some results are NaN",
}


class Records(NamedTuple):
    """One row for each sample, or a single row for one fit."""

    model: Any
    layout: Layout
    samples: Samples
    rows: Doubles
    threads: Threads = None

    def block(self, block: int) -> Doubles:
        """With one entry per slot on the last axis."""
        return block_of(self.rows, block, self.layout.family.n_parameters)

    def model_at(self, point: Doubles) -> Any:
        """For one fit: its distribution at a flat point, or with covariates the model that has the coefficients."""
        model = self.model._at(self.layout, point)
        return model if hasattr(model, "given") else model._with_known(self.samples.constants())

    def covariance(self) -> Doubles:
        size = self.layout.family.n_parameters
        return self.rows[..., FIRST_BLOCK + COVARIANCE * size :].reshape(*self.rows.shape[:-1], size, size)

    def revisit(self, action: Callable[[Fitted], int], fits_each: int) -> None:
        """Runs `action` natively over every sample, each of which takes about `fits_each` restricted fits."""
        batch, layout = self.samples.native(), self.layout
        chunk = partial(Fitted, layout.family, layout.given, self.samples.omit_missing, batch, self.rows)

        def task(first: int, last: int, interrupt: Interrupt) -> int:
            return action(chunk(first, last, interrupt))

        remarks = run_batch(task, self.samples, batch.size, self.model._row_cost * fits_each, self.threads)
        if not isinstance(self.threads, Stop):  # a simulation counts its undefined results instead
            report(int(np.bitwise_or.reduce(remarks, initial=0)), stacklevel=5)


def block_of(rows: Doubles, block: int, size: int) -> Doubles:
    return rows[..., FIRST_BLOCK + block * size : FIRST_BLOCK + (block + 1) * size]


def status_codes(rows: Doubles) -> NDArray[np.intp]:
    return np.minimum(rows[..., OUTCOME], len(STATUSES) - 1).astype(np.intp)


def status_names(rows: Doubles) -> NDArray[np.str_]:
    return np.array([status.value for status in STATUSES])[status_codes(rows)]


def report(remarks: int, stacklevel: int) -> None:
    if remarks & Remark.DATA_CHANGED:
        raise ValueError(f"{messages.DATA_CHANGED}; it is not copied, so leave it alone or fit again")
    if texts := [text for bit, text in _REMARKS.items() if remarks & bit]:
        warnings.warn("; ".join(texts), FitWarning, stacklevel=stacklevel)
