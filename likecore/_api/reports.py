"""How fits are shown."""

from collections.abc import Iterable

import numpy as np

from likecore._base import display
from likecore._base.display import Document, Table
from likecore._base.status import Status, describe_counts
from likecore._base.types import Array, Doubles, Value
from likecore._engine.messages import describe
from likecore._engine.records import Records, count_statuses, status_names

_SAMPLES_SHOWN = 5
_ESTIMATES_SHOWN = 40


def columns(records: Records) -> dict[str, Array]:
    """A batch, with one row per sample."""
    table: dict[str, Array] = {}
    for label, slot in records.layout.estimands.items():
        table[label], table[f"{label}_se"] = records.estimates[:, slot], records.errors[:, slot]
    dropped = {} if records.samples.dropped is None else {"dropped": records.samples.dropped[: len(records.rows)]}
    return table | {"loglik": records.loglik, "nobs": records.nobs, **dropped, "status": status_names(records.rows)}


def heading(records: Records) -> str:
    if records.rows.ndim > 1:
        return f"{records.model!r} fitted to {display.plural(len(records.rows), 'sample')}"
    nobs = float(records.nobs)
    return f"{records.model!r} fitted to {display.count(nobs)} {'observation' if nobs == 1 else 'observations'}"


def criteria(records: Records) -> str:
    return f"log-likelihood {records.loglik:.3f}, AIC {records.aic:.3f}, BIC {records.bic:.3f}"


def fit_report(records: Records) -> Document:
    title = f"{heading(records)}: {records.status}"
    parts: list[str | Table] = [title if records.status == Status.CONVERGED else f"{title}\n{describe(records)}"]
    if records.has_estimates:
        if records.layout.free:
            parts.append(_estimates(*records.estimands()))
        parts.append(criteria(records))
    return Document(parts)


def derived_report(records: Records, estimate: Value, se: Value) -> Document:
    labels = (f"[{','.join(map(str, index))}]" if index else "value" for index in np.ndindex(np.shape(estimate)))
    return Document([f"Derived from {heading(records)}", _estimates(labels, np.ravel(estimate), np.ravel(se))])


def batch_report(records: Records) -> Document:
    size, labels = len(records.rows), records.samples.labels
    shown = columns(records._replace(rows=records.rows[:_SAMPLES_SHOWN]))
    table = [["", *shown]]
    for row in range(min(size, _SAMPLES_SHOWN)):
        *numbers, status = (cells[row] for cells in shown.values())
        table.append([str(row if labels is None else labels[row]), *map(display.number, numbers), str(status)])
    if size > _SAMPLES_SHOWN:
        table.append(["...", *[""] * len(shown)])
    return Document([f"{heading(records)}: {describe_counts(count_statuses(records.rows))}", table])


def _estimates(labels: Iterable[str], estimates: Doubles, errors: Doubles) -> Table:
    table = [["", "estimate", "std. error"]]
    for label, estimate, error in zip(labels, estimates[:_ESTIMATES_SHOWN], errors, strict=False):
        table.append([label, display.number(estimate, error), display.number(error)])
    if len(estimates) > _ESTIMATES_SHOWN:
        table.append(["...", "", ""])
    return table
