"""Tests of whether a fitted model describes its data."""

import math

import numpy as np
from numpy.typing import ArrayLike

from likecore._base.checks import warn
from likecore._base.parallel import Stop
from likecore._base.status import Status
from likecore._base.types import Doubles, Indices, Mask
from likecore._engine.records import Records
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.significance.blocks import Block, block_of_one, blocks
from likecore._inference.significance.classes import ROUNDING, Binning, Frequencies, frequencies_in, frequencies_of
from likecore._inference.significance.result import (
    SMALL_EXPECTED_RULE,
    STATISTICS,
    ApproximationWarning,
    TestResult,
    chi_squared_tail,
)
from likecore._models.covariates.regression import family_of, varying_parts
from likecore._models.model import Model
from likecore._models.specification import Composition, Role

_TOO_FEW = f"{SMALL_EXPECTED_RULE} (min_expected= pools classes)"
_UNEQUAL_ROWS = (
    "with unequal trials, bounds or exposure the counts vary less than it assumes, so it tends to be too large"
)


def chi_squared_test_of_fit(likelihood: SampleLikelihood, statistic: str, binning: Binning) -> TestResult[float]:
    model, records = likelihood.model, likelihood.records
    _require_chi_squared_reference(model)
    counts = frequencies_of(likelihood, binning)
    require_test_of_fit(model)
    name = f"{STATISTICS[statistic]} test of fit"
    value, df = float(discrepancy(counts, statistic)), int(_degrees(records, counts))
    if df < 1:
        raise ValueError(_no_degrees(records, int(counts.totals), df))
    faults, note = [], ""
    if _expects_too_few(counts):
        faults.append(_TOO_FEW)
    if _varies_too_little(block_of_one(likelihood)).any():
        faults.append(_UNEQUAL_ROWS)
    grouped = any(option is not None for option in binning) or not model.specification.support.discrete
    if faults:
        note = f"the chi-squared p-value is unreliable: {'; '.join(faults)}"
        warn(note, ApproximationWarning)
    elif records.layout.dimension and (grouped or records.status == Status.BOUNDARY):
        cause = "the estimates come from the ungrouped data" if grouped else "the maximum is on an edge"
        most_df = df + records.layout.dimension
        bound = chi_squared_tail(value, most_df)
        note = f"{cause}, so the p-value may be too small; with df {most_df} it would be {bound:.4g}"
    return TestResult(name, value, df, float(chi_squared_tail(value, df)), reliable=not faults, note=note)


def chi_squared_tests_of_fit(records: Records, statistic: str, binning: Binning) -> TestResult[Doubles]:
    """For a batch. The p-value is NaN for a sample with no estimates, or with no degrees of freedom left."""
    _require_testable(records)
    statistics, df = np.full(len(records.rows), np.nan), np.zeros(len(records.rows), np.int64)
    too_few, unequal = np.zeros((2, len(records.rows)), bool)
    for positions, block in blocks(records):
        unequal[positions] = _varies_too_little(block)
        for places, counts in frequencies_in(block, binning):
            own = positions[places]
            statistics[own], df[own] = discrepancy(counts, statistic), _degrees(records, counts)
            too_few[own] = _expects_too_few(counts)
    tested, note = df > 0, ""
    doubtful = tested & (too_few | unequal)
    if doubtful.any():
        faults = "; ".join(text for text, has in [(_TOO_FEW, too_few), (_UNEQUAL_ROWS, unequal)] if has[tested].any())
        note = f"the chi-squared p-value is unreliable for {doubtful.sum():,} of {len(df):,} samples: {faults}"
        warn(note, ApproximationWarning)
    name, pvalues = f"{STATISTICS[statistic]} test of fit", np.where(tested, chi_squared_tail(statistics, df), np.nan)
    return TestResult(name, statistics, np.maximum(df, 0), pvalues, reliable=tested & ~doubtful, note=note)


def statistics_in(block: Block, statistic: str, binning: Binning) -> tuple[Doubles, Indices, str]:
    """For the bootstrap, whose degrees of freedom count every class. Also why the first with none left has no test."""
    records, cause = block.records, ""
    require_test_of_fit(records.model)
    statistics, (df, totals) = np.empty(len(block.x)), np.empty((2, len(block.x)), np.intp)
    for places, counts in frequencies_in(block, binning):
        statistics[places], totals[places] = discrepancy(counts, statistic), counts.totals
        df[places] = counts.sizes - counts.totals - _estimated(records)
    if (is_spent := df < 1).any():
        cause = _no_degrees(records, int(totals[is_spent][0]), int(df[is_spent][0]))
    return np.where(is_spent, np.nan, statistics), df, cause


def require_test_of_fit(model: Model) -> None:
    if _mixes_multinomials(model):
        raise ValueError(
            "a mixture of multinomials has no test of fit: its cell totals are not multinomial, "
            "and do not show how the rows differ"
        )


def fit_pvalues(
    records: Records, statistic: str, stop: Stop, bins: ArrayLike | None = None, min_expected: float | None = None
) -> Doubles:
    """For a batch. NaN for a sample with no estimates, or with no degrees of freedom left."""
    _require_testable(records)
    statistics, df = np.full((2, len(records.rows)), np.nan)
    for positions, block in blocks(records):
        for places, counts in frequencies_in(block, Binning(bins, min_expected)):
            stop.check()
            own = positions[places]
            statistics[own], df[own] = discrepancy(counts, statistic), _degrees(records, counts)
    return np.where(df > 0, chi_squared_tail(statistics, df), np.nan)


def discrepancy(counts: Frequencies, statistic: str) -> Doubles:
    """Pearson's X² or G. An empty class adds nothing if it is impossible."""
    observed, expected = counts.observed, np.exp(counts.log_expected)
    gaps = observed - expected
    with np.errstate(all="ignore"):
        if statistic == "pearson":
            terms = np.where(observed > 0, gaps**2 / expected, expected)
        else:
            close = abs(gaps) < expected / 2
            log_ratios = np.where(close, np.log1p(gaps / expected), np.log(observed) - counts.log_expected)
            # The gaps sum to 0, so taking them off changes nothing but leaves no term negative.
            terms = 2 * np.where(observed > 0, np.maximum(observed * log_ratios - gaps, 0), expected)
        return np.asarray(terms.sum(axis=-1))


def _expects_too_few(counts: Frequencies) -> Mask:
    possible, expected = counts.log_expected > -np.inf, np.exp(counts.log_expected)
    below_one, below_five = ((possible & (expected < limit * (1 - ROUNDING))).sum(axis=-1) for limit in (1, 5))
    return np.asarray((below_one > 0) | (5 * below_five > possible.sum(axis=-1)))


def _mixes_multinomials(model: Model) -> bool:
    """Over components, or over a Dirichlet distribution, whose spread is the only shape that rows of counts have."""
    family = model.specification
    while family.composition is Composition.REPARAMETERIZATION:
        (family,) = family.parts
    is_mixed = family.composition is Composition.MIXTURE or any(each.role is Role.SHAPE for each in family.parameters)
    return family.support.counts_trials and is_mixed


def _varies_too_little(block: Block) -> Mask:
    return block.uneven & (not block.records.model.specification.support.counts_trials)


def _degrees(records: Records, counts: Frequencies) -> Indices:
    return np.asarray(np.count_nonzero(counts.log_expected > -np.inf, axis=-1) - counts.totals - _estimated(records))


def _estimated(records: Records) -> int:
    """The degrees of freedom that the estimates take from the classes."""
    # Coefficients mostly describe how rows differ, which the classes do not show.
    model = records.model
    return len(family_of(model).free) if varying_parts(model) else records.layout.dimension


def _no_degrees(records: Records, totals: int, df: int) -> str:
    free, cure = _estimated(records), "; to test whether rows share their probabilities, use homogeneity_test"
    return (
        f"no degrees of freedom are left to test the fit: possible classes ({df + totals + free}) "
        f"- fixed totals ({totals}) - free parameters ({free}) = {df}"
        + (cure if records.model.specification.support.counts_trials else "")
    )


def _require_testable(records: Records) -> None:
    model, shape = records.model, records.layout.event_shape
    _require_chi_squared_reference(model)
    saturated = records.layout.dimension >= math.prod(shape) - math.prod(shape[:-1])
    if (model.specification.support.counts_trials and saturated) or _mixes_multinomials(model):
        raise ValueError(f"{model!r} has no test of fit: give fit= a multinomial with the probabilities to test")


def _require_chi_squared_reference(model: Model) -> None:
    if any(part.terms for part in varying_parts(model).values()):
        raise ValueError(
            "with predictors, a test of fit has no chi-squared reference, since a coefficient does not take "
            "a whole degree of freedom from the classes; use fit.gof(method='bootstrap')"
        )
