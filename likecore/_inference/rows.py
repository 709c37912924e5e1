"""Each row's own log-likelihood and score, for the records of one fit or many."""

import numpy as np

from likecore._base.types import Doubles
from likecore._engine.records import Records


def require_rows(records: Records, purpose: str) -> None:
    if records.model.specification.opaque:
        raise ValueError(
            f"{purpose} needs each row's own score, but a family with trace=False takes a whole sample at a time"
        )


def row_terms(records: Records) -> tuple[Doubles, Doubles]:
    """The log-likelihoods and scores at each fit's point, unweighted, for the rows as the user gave them.

    The rows have the axes (samples, rows) in a rectangular batch, and otherwise one. The scores have one more, over the
    slots, in which shares count as free of each other. A row that does not count, or has no fit, is all 0.
    """
    require_rows(records, "this")
    samples = records.samples
    leading = records.rows.shape[:-1] if samples.offsets is None else ()
    terms = np.zeros((*leading, samples.rows, 1 + len(records.layout.given)))
    if terms.size:
        records.revisit(lambda fitted: fitted.row_terms(terms.ravel()), 1)
    return terms[..., 0], terms[..., 1:]
