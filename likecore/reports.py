"""How fits are shown."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from likecore import display
from likecore.records import ERRORS, ESTIMATES, LOGLIK, NOBS, Records, status_codes, status_names
from likecore.status import STATUSES, Status, describe_counts

if TYPE_CHECKING:
    from likecore.results import Fit

_SAMPLES_SHOWN = 5
_ESTIMATES_SHOWN = 40


def columns(records: Records) -> dict[str, NDArray[Any]]:
    """A batch, with one row per sample."""
    estimates, errors, rows = records.block(ESTIMATES), records.block(ERRORS), records.rows
    table: dict[str, NDArray[Any]] = {}
    for label, slot in records.layout.estimands.items():
        table[label], table[f"{label}_se"] = estimates[:, slot], errors[:, slot]
    return table | {"loglik": rows[:, LOGLIK], "nobs": rows[:, NOBS], "status": status_names(rows)}


def fit_text(fit: "Fit") -> str:
    heading = f"{fit.model!r} fitted to {display.count(fit.nobs)} observation{'s' * (fit.nobs != 1)}: {fit.status}"
    parts = [heading if fit.status == Status.CONVERGED else f"{heading}\n{fit.message}"]
    if fit.status in (Status.CONVERGED, Status.BOUNDARY):
        estimates, errors = fit._records.block(ESTIMATES), fit._records.block(ERRORS)
        rows = [
            [label, display.number(estimates[slot], errors[slot]), display.number(errors[slot])]
            for label, slot in fit._records.layout.estimands.items()
        ]
        shown = rows if len(rows) <= _ESTIMATES_SHOWN else [*rows[:_ESTIMATES_SHOWN], ["...", "", ""]]
        parts += [display.table([["", "estimate", "std. error"], *shown])] if rows else []
        parts.append(f"log-likelihood {fit.loglik:.3f}, AIC {fit.aic:.3f}, BIC {fit.bic:.3f}")
    return "\n\n".join(parts)


def batch_text(records: Records) -> str:
    size, labels = len(records.rows), records.samples.labels
    counts = np.bincount(status_codes(records.rows), minlength=len(STATUSES)).tolist()
    heading = f"{records.model!r} fitted to {size:,} sample{'s' * (size != 1)}: {describe_counts(counts)}"
    shown = columns(records._replace(rows=records.rows[:_SAMPLES_SHOWN]))
    rows = [
        [
            str(row if labels is None else labels[row]),
            *(str(cells[row]) if name == "status" else display.number(cells[row]) for name, cells in shown.items()),
        ]
        for row in range(min(size, _SAMPLES_SHOWN))
    ]
    return f"{heading}\n\n{display.table([['', *shown], *rows])}" + "\n..." * (size > _SAMPLES_SHOWN)
