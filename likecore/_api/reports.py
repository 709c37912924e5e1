"""How fits are shown."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from likecore._base import display
from likecore._base.document import Document, Table
from likecore._base.status import STATUSES, Status, describe_counts
from likecore._data.inputs import Doubles
from likecore._engine.records import ERRORS, ESTIMATES, LOGLIK, NOBS, Records, status_codes, status_names

if TYPE_CHECKING:
    from likecore._api.results import Fit

_SAMPLES_SHOWN = 5
_ESTIMATES_SHOWN = 40


def columns(records: Records) -> dict[str, NDArray[Any]]:
    """A batch, with one row per sample."""
    estimates, errors, rows = records.block(ESTIMATES), records.block(ERRORS), records.rows
    table: dict[str, NDArray[Any]] = {}
    for label, slot in records.layout.estimands.items():
        table[label], table[f"{label}_se"] = estimates[:, slot], errors[:, slot]
    dropped = {} if records.samples.dropped is None else {"dropped": records.samples.dropped[: len(rows)]}
    return table | {"loglik": rows[:, LOGLIK], "nobs": rows[:, NOBS], **dropped, "status": status_names(rows)}


def fit_heading(fit: "Fit") -> str:
    return f"{fit.model!r} fitted to {display.count(fit.nobs)} observation{'s' * (fit.nobs != 1)}"


def batch_heading(records: Records) -> str:
    size = len(records.rows)
    return f"{records.model!r} fitted to {size:,} sample{'s' * (size != 1)}"


def status_counts(records: Records) -> list[int]:
    return [int(count) for count in np.bincount(status_codes(records.rows), minlength=len(STATUSES))]


def criteria(fit: "Fit") -> str:
    return f"log-likelihood {fit.loglik:.3f}, AIC {fit.aic:.3f}, BIC {fit.bic:.3f}"


def fit_report(fit: "Fit") -> Document:
    heading = f"{fit_heading(fit)}: {fit.status}"
    parts: list[str | Table] = [heading if fit.status == Status.CONVERGED else f"{heading}\n{fit.message}"]
    if fit.status in (Status.CONVERGED, Status.BOUNDARY):
        labels = fit._records.layout.estimands
        estimates, errors = (fit._records.block(block)[list(labels.values())] for block in (ESTIMATES, ERRORS))
        parts += [_estimates(labels, estimates, errors)] if labels else []
        parts.append(criteria(fit))
    return Document(parts)


def derived_report(fit: "Fit", estimate: Doubles, se: Doubles) -> Document:
    labels = (f"[{','.join(map(str, index))}]" if index else "value" for index in np.ndindex(np.shape(estimate)))
    return Document([f"Derived from {fit_heading(fit)}", _estimates(labels, np.ravel(estimate), np.ravel(se))])


def batch_report(records: Records) -> Document:
    size, labels = len(records.rows), records.samples.labels
    shown = columns(records._replace(rows=records.rows[:_SAMPLES_SHOWN]))
    rows = [
        [
            str(row if labels is None else labels[row]),
            *(str(cells[row]) if name == "status" else display.number(cells[row]) for name, cells in shown.items()),
        ]
        for row in range(min(size, _SAMPLES_SHOWN))
    ]
    rows += [["...", *[""] * len(shown)]] * (size > _SAMPLES_SHOWN)
    return Document([f"{batch_heading(records)}: {describe_counts(status_counts(records))}", [["", *shown], *rows]])


def _estimates(labels: Iterable[str], estimates: Doubles, errors: Doubles) -> Table:
    rows = [
        [label, display.number(estimate, error), display.number(error)]
        for label, estimate, error in zip(labels, estimates[:_ESTIMATES_SHOWN], errors, strict=False)
    ]
    return [["", "estimate", "std. error"], *rows, *[["...", "", ""]] * (len(estimates) > _ESTIMATES_SHOWN)]
