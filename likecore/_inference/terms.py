"""Tests of a regression's coefficients, one by one and by term. Each is a restricted fit of the same model."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from likecore._base.kinds import kinds_of
from likecore._base.types import Doubles
from likecore._engine.messages import require_supremum
from likecore._engine.records import Records
from likecore._inference.significance.parameters import run_test
from likecore._models.covariates.regression import varying_parts


class TermTest(NamedTuple):
    statistic: float
    df: int
    pvalue: float


def coefficients_of(records: Records) -> dict[str, int]:
    """The slots of the free ones, by label."""
    slots = records.layout.family.declaration.slots
    return {label: slot for label, slot in records.layout.estimands.items() if slots[slot].is_coefficient}


def coefficient_pvalues(records: Records, method: str) -> Doubles:
    """Of each estimand's being 0. NaN unless it is a coefficient, on which the data have a say."""
    coefficients, pvalues = coefficients_of(records), np.full(len(records.layout.estimands), np.nan)
    for row, (label, slot) in enumerate(records.layout.estimands.items()):
        if label in coefficients and not np.isnan(records.estimates[slot]):
            pvalues[row] = run_test(records, method, {label: 0}).pvalue
    return pvalues


def term_tests(records: Records, method: str | None) -> dict[str, TermTest]:
    """Of dropping each term that no other term of its parameter contains."""
    terms = _terms(records)
    require_supremum(records, "likelihood to test against")
    rows = {term: _tests_of(records, method, coefficients)[0].tolist() for term, coefficients in terms.items()}
    return {term: TermTest(statistic, int(df), pvalue) for term, (statistic, df, pvalue) in rows.items()}


def batch_term_tests(records: Records, method: str | None) -> dict[str, Doubles]:
    """The same, with a row for each sample, and a column for each field of a `TermTest`."""
    return {term: _tests_of(records, method, coefficients) for term, coefficients in _terms(records).items()}


def _terms(records: Records) -> dict[str, dict[str, int]]:
    """The slots of each one's free coefficients, by label."""
    parts = {name: part for name, part in varying_parts(records.model).items() if part.terms}
    if not parts:
        raise ValueError(f"{records.model!r} has no terms to test; give it a formula, as in 'y ~ x', or use fit.test")
    free = coefficients_of(records)
    terms: dict[str, dict[str, int]] = {}
    for name, part in parts.items():
        labels = part.coefficients(name)
        for term, places in part.terms.outermost().items() if part.terms else ():
            tested = terms.setdefault(f"{name.partition('[')[0]}.{term}", {})  # a multinomial's levels go together
            tested |= {labels[place]: free[labels[place]] for place in places if labels[place] in free}
    return {term: coefficients for term, coefficients in terms.items() if coefficients}


def _tests_of(records: Records, method: str | None, coefficients: dict[str, int]) -> Doubles:
    """A row for each fit. A column that the others span has no degree of freedom."""
    slots, tests = list(coefficients.values()), np.empty((records.loglik.size, len(TermTest._fields)))
    is_aliased = np.ravel(records.count_redundant() - records.count_redundant(slots)) == len(slots)
    # Beside a maximum, a coefficient with no estimate has no data, and restricts nothing.
    is_idle = np.atleast_2d(np.isnan(records.estimates[..., slots]) & records.has_estimates[..., None])
    tests[is_aliased] = TermTest(0.0, 0, np.nan)
    for first, block, places in records.blocks_with(~is_aliased):
        for alike in kinds_of(places, [is_idle[first : first + len(block.rows)]]):
            null = dict.fromkeys(compress(coefficients, ~is_idle[first + alike[0]]), 0)
            result = run_test(block.take(alike) if records.is_batch else records, method, null)
            for column, name in enumerate(TermTest._fields):
                tests[first + alike, column] = np.ravel(getattr(result, name))
    return tests
